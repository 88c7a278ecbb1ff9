/* write.c: a load into a lake's table. DuckLake rewrites no file when a type changes, so a column that has
 * values can only be promoted, and the plan sends what would need more to _extra. */
#include <unistd.h>

#include "base/file.h"
#include "store/ducklake/internal.h"
#include "store/times.h"

bool ducklake_pause(unsigned *tries, const load_run *run) {
    enum { MOST_TRIES = 24, FIRST_MICROS = 20000, MOST_DOUBLINGS = 6 };
    if (*tries == MOST_TRIES || (run && run->cancelled)) return false;
    unsigned doublings = *tries < MOST_DOUBLINGS ? *tries : MOST_DOUBLINGS;
    ++*tries;
    usleep((useconds_t)(file_random_tag() % ((uint64_t)FIRST_MICROS << doublings)));
    return true;
}

bool ducklake_tries_again(loader *l, smew_status rc) {
    load_attempts *attempts = l->attempts;
    if (l->request->in_transaction) return false;
    if (rc ? l->has_too_many_changes && !attempts->only_columns : attempts->only_columns) {
        attempts->only_columns = l->has_too_many_changes;
        return true;
    }
    if (!rc) return false;
    if (rc == SMEW_BUSY || !l->has_tried_commit) ducklake_remove_files(l);
    if (l->has_met_variant_hazard) return attempts->omits_companions = true;
    return rc == SMEW_BUSY && (!l->request->companion || attempts->only_columns) &&
           ducklake_pause(&attempts->conflicts, l->run);
}

static smew_status has_values(loader *l, const shred_column *c, bool *out, smew_error *err) {
    *out = c->stored.typing != TYPING_NONE;
    if (*out) return SMEW_OK;
    sqlbuf sql = {0};
    int64_t count;
    sqlbuf_format(&sql, "SELECT count($i) FROM $q", c->name, l->table_sql);
    smew_status rc = loader_ask(l, &sql, &count, err);
    *out = count > 0;
    return rc;
}

/* A stream must go on, so there the stored type wins. */
static smew_status keep_pin(loader *l, const shred_pin *pin, buf *kept, smew_error *err) {
    const shred_column *c = plan_find_column(&l->plan, pin->column);
    bool is_late = false;
    if (c && c->is_stored && c->role == ROLE_FIELD && !str_equal(c->stored_type_name, pin->type_name)) {
        smew_status rc = has_values(l, c, &is_late, err);
        if (rc) return rc;
    }
    if (!is_late) buf_write(kept, pin, sizeof *pin);
    if (!is_late || l->request->companion) return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1,
             "the column \"%.*s\" is %.*s, and a lake cannot convert its values to %.*s", STR_ARG(c->name),
             STR_ARG(c->stored_type_name), STR_ARG(pin->type_name));
    err_hint(err,
             "Pin a column in its first load. ALTER TABLE can still promote it, as from DATE to TIMESTAMP.");
    return SMEW_INVALID;
}

smew_status ducklake_restrict(loader *l, shred_plan_options *options, smew_error *err) {
    options->is_for_lake = true;
    for (size_t i = 0; i < plan_column_count(&l->plan); i++) {
        shred_column *c = plan_column(&l->plan, i);
        c->is_fixed |= c->foreign_type.ptr != NULL;
    }
    buf pins = {0};
    smew_status rc = ducklake_prepare_variants(l, &pins, err);
    for (size_t i = 0; i < options->pin_count && !rc; i++) rc = keep_pin(l, &options->pins[i], &pins, err);
    options->pin_count = BUF_COUNT(pins, shred_pin);
    shred_pin *copy = arena_raw(&l->memory, options->pin_count, sizeof *copy);
    if (!rc && (!copy || pins.failed)) rc = err_no_memory(err);
    if (!rc && pins.len) memcpy(copy, pins.ptr, pins.len);
    options->pins = copy;
    buf_free(&pins);
    return rc;
}

/* A column with only nulls is replaced, since nothing is a promotion of VARCHAR. A table must keep a column,
 * so the new ones come first. */
static void put_alterations(sqlbuf *sql, const loader *l) {
    const shred_plan *plan = &l->plan;
    str table = l->storage_sql, leaving = STR("smew leaving 6c1f0e");
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        const shred_column *c = plan_column(plan, i);
        if (!c->is_stored && !c->is_dropped)
            sqlbuf_format(sql, "ALTER TABLE $q ADD COLUMN $i $q;", table, c->name, plan_type_name(c));
    }
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        const shred_column *c = plan_column(plan, i);
        if (c->is_stored && c->is_dropped)
            sqlbuf_format(sql, "ALTER TABLE $q DROP COLUMN $i;", table, c->name);
        else if (plan_retypes(c) && c->stored.typing == TYPING_NONE)
            sqlbuf_format(sql,
                          "ALTER TABLE $q RENAME COLUMN $i TO $i; ALTER TABLE $q ADD COLUMN $i $q;"
                          "ALTER TABLE $q DROP COLUMN $i;",
                          table, c->name, leaving, table, c->name, plan_type_name(c), table, leaving);
        else if (plan_retypes(c))
            sqlbuf_format(sql, "ALTER TABLE $q ALTER $i TYPE $q;", table, c->name, plan_type_name(c));
    }
}

static smew_status put_partitioning(sqlbuf *sql, loader *l, smew_error *err) {
    const table_partitioning *by = &l->table.partitioning;
    if (l->request->lake.partition_sql.len)
        sqlbuf_format(sql, "ALTER TABLE $q SET PARTITIONED BY ($q)", l->storage_sql,
                      l->request->lake.partition_sql);
    if (!by->seconds) return SMEW_OK;
    const shred_column *c = plan_find_column(&l->plan, by->column);
    smew_status rc = times_check_column(by->column, c ? plan_type_name(c) : (str){0}, "partition by", err);
    if (rc || !c) return rc;
    sqlbuf_format(sql, "ALTER TABLE $q SET PARTITIONED BY (year($i), month($i), day($i)", l->storage_sql,
                  c->name, c->name, c->name);
    if (by->seconds == PARTITION_HOUR) sqlbuf_format(sql, ", hour($i)", c->name);
    sqlbuf_raw(sql, ")");
    return SMEW_OK;
}

static smew_status evolve(loader *l, smew_error *err) {
    sqlbuf sql = {0};
    smew_status rc = l->table.exists ? SMEW_OK : loader_evolve(l, err);
    if (l->table.exists)
        put_alterations(&sql, l);
    else if (!rc)
        rc = put_partitioning(&sql, l, err);
    if (!rc && (sql.text.len || sql.text.failed)) rc = db_run(l->con, &sql, err);
    sqlbuf_free(&sql);
    return rc;
}

static size_t alterations_of(const shred_column *c) {
    if (!c->is_stored || c->is_dropped) return c->is_stored || !c->is_dropped;
    return !plan_retypes(c) ? 0 : c->stored.typing == TYPING_NONE ? 3 : 1;
}

/* Cuts the plan down to a step, whose notes will then agree with the table. New columns are its last. */
static void postpone_changes(shred_plan *plan, size_t most) {
    size_t count = 0;
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        shred_column *c = plan_column(plan, i);
        c->misfits = 0;
        if (count >= most && !c->is_stored) {
            plan->columns.len = i * sizeof c;
        } else if (count >= most && plan_retypes(c) && !c->pin && !c->holds_objects && !c->foreign_type.ptr) {
            c->is_written = false;
            c->type = type_for_column(c->stored);
            c->typing = c->stored.typing;
        }
        count += alterations_of(c);
    }
}

/* Each ALTER copies the table's definition, at about 1 kB a column, and keeps it until the commit. So a load
 * that needs very many first commits them in steps. Should it then fail, it leaves empty columns. */
static smew_status limit_changes(loader *l, smew_error *err) {
    enum { COPIES_IN_STEP = 100000, MOST_COPIES = 1000000 };
    size_t width = plan_column_count(&l->plan), count = 0, most = COPIES_IN_STEP / width + 1;
    for (size_t i = 0; l->table.exists && i < width; i++) count += alterations_of(plan_column(&l->plan, i));
    l->has_too_many_changes = count > most + 2;
    if (l->attempts->only_columns) {
        postpone_changes(&l->plan, l->has_too_many_changes ? most : SIZE_MAX);
        return SMEW_OK;
    }
    if (!l->has_too_many_changes || (l->request->in_transaction && count * width <= MOST_COPIES))
        return SMEW_OK;
    err_fill(err, SMEW_LIMIT, -1,
             "%zu changes to a table of %zu columns are too many for one transaction on a lake", count,
             width);
    err_hint(err, "Load it with \"smew ingest\" or an HTTP insert, which make them in steps.");
    return SMEW_LIMIT;
}

/* DuckDB's writer holds a row group for each partition and thread, with room for every cell. */
static smew_status insert_in_parts(loader *l, smew_error *err) {
    enum { MOST_CELLS = 6000000, MOST_BYTES = 64 << 20 };
    smew_status rc = SMEW_OK;
    for (size_t next = 0; next < rows_batch_count(l->rows) && !rc;) {
        store_rows part =
            ducklake_take_rows(l->rows, &next, MOST_CELLS / plan_column_count(&l->plan) + 1, MOST_BYTES);
        if (part.count) rc = ducklake_insert(l, part.count == l->rows->count ? l->rows : &part, err);
    }
    return rc;
}

smew_status ducklake_write(loader *l, smew_error *err) {
    smew_status rc = ducklake_add_companions(l, err);
    if (!rc) rc = limit_changes(l, err);
    if (!rc) rc = evolve(l, err);
    if (rc || !l->rows->count || l->attempts->only_columns) return rc;
    bool is_done = false;
    rc = ducklake_add_files(l, &is_done, err);
    return rc || is_done ? rc : insert_in_parts(l, err);
}
