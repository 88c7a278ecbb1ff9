/* write.c: a load into a Parquet table. A large one becomes parts, straight from the encoder. A small one
 * goes to the staging table, since a file, two syncs and a new view would cost it far more than its rows do.
 */
#include <unistd.h>

#include "base/relay.h"
#include "store/encode.h"
#include "store/lake/partition.h"
#include "store/lake/table.h"
#include "store/loader.h"
#include "store/retype.h"
#include "store/times.h"

/* Any one of these is enough. DuckDB pays for every cell, even a NULL. */
typedef struct {
    int64_t rows, bytes, cells;
} threshold;

static const threshold large_load = {8192, 4 << 20, 1 << 20};
static const threshold full_staging = {STORE_ROW_GROUP_ROWS, 32 << 20, 8 << 20};
static const int64_t most_staged_micros = INT64_C(10) * 60 * 1000000;

static bool reaches(const threshold *limit, const loader *l, int64_t rows, int64_t bytes) {
    return rows >= limit->rows || bytes >= limit->bytes ||
           rows * (int64_t)plan_column_count(&l->plan) >= limit->cells;
}

static int64_t load_bytes(const store_rows *rows) {
    size_t bytes = 0;
    for (size_t i = 0; i < rows_batch_count(rows); i++) bytes += rows_batch_at(rows, i)->block.len;
    return (int64_t)bytes;
}

static const shred_column *column_named(const shred_plan *plan, str name) {
    for (size_t i = 0; i < plan_column_count(plan); i++)
        if (!plan_column(plan, i)->is_dropped && str_equal_fold(plan_column(plan, i)->name, name))
            return plan_column(plan, i);
    return NULL;
}

static smew_status create_table(const loader *l, table_job *job, smew_error *err) {
    table_partitioning *by = &job->table.partitioning;
    if (!by->seconds) {
        by->column = STR("");
        return lake_register(job, err);
    }
    const shred_column *c = column_named(&l->plan, by->column);
    smew_status rc = times_check_column(by->column, c ? plan_type_name(c) : (str){0}, "partition by", err);
    if (rc || !c) return rc;
    by->column = c->name;
    return lake_register(job, err);
}

static bool changes_column(const shred_column *c) {
    return !c->is_stored || c->is_dropped || plan_retypes(c);
}
static bool converts_column(const shred_column *c) { return c->pin && plan_retypes(c); }

static bool has_column(const shred_plan *plan, bool (*test)(const shred_column *c)) {
    for (size_t i = 0; i < plan_column_count(plan); i++)
        if (test(plan_column(plan, i))) return true;
    return false;
}

static smew_status note_new_version(const loader *l, smew_error *err) {
    const store_name *name = &l->table.name;
    sqlbuf sql = {0};
    sqlbuf_format(&sql,
                  "INSERT INTO $i._smew.column_changes SELECT $s, $s, "
                  "(SELECT coalesce(max(version), 0) + 1 FROM $i._smew.column_changes",
                  name->catalog, name->schema, name->name, name->catalog);
    table_put_key(&sql, name);
    sqlbuf_raw(&sql, "), col0, nullif(col1, ''), nullif(col2, '') FROM (VALUES ");
    for (size_t i = 0; i < plan_column_count(&l->plan); i++) {
        const shred_column *c = plan_column(&l->plan, i);
        if (changes_column(c) && (c->is_stored || !c->is_dropped))
            sqlbuf_format(&sql, "($s, $s, $s),", c->name, c->is_stored ? c->stored_type_name : STR(""),
                          c->is_dropped ? STR("") : plan_type_name(c));
    }
    sqlbuf_raw(&sql, ")");
    return db_run(l->con, &sql, err);
}

/* ---- A pin converts by smew's own rule, which no view may use, so it rewrites the parts. ---- */

static void put_stored_value(sqlbuf *sql, const shred_column *c, column_type as) {
    sqlbuf name = {0};
    sqlbuf_ident(&name, c->name);
    retype_put_widened(sql, sqlbuf_part(sql, &name), c->stored_type_name, as);
    sqlbuf_free(&name);
}

static void put_stored_json(sqlbuf *json, const shred_column *c) {
    json->text.len = 0;
    sqlbuf_raw(json, "(");
    put_stored_value(json, c, (column_type){COLUMN_JSON, false});
    sqlbuf_raw(json, ")::VARCHAR");
}

/* The plan's columns, from the ones that the table had. */
static void put_converted(sqlbuf *sql, const shred_plan *plan) {
    sqlbuf json = {0}, misfits = {0};
    for (size_t i = 0; i < plan_written_count(plan); i++) {
        const shred_column *c = plan_written(plan, i);
        if (!converts_column(c) || !c->misfits) continue;
        put_stored_json(&json, c);
        loader_put_misfit(&misfits, c, sqlbuf_part(sql, &json));
    }
    sqlbuf_raw(sql, "SELECT ");
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        const shred_column *c = plan_column(plan, i);
        if (c->is_dropped) continue;
        sqlbuf_raw(sql, "(");
        if (c->role == ROLE_EXTRA && misfits.text.len) {
            loader_put_extra(sql, c->is_stored ? SHRED_EXTRA : STR("NULL"), sqlbuf_part(sql, &misfits));
        } else if (!c->is_stored) {
            sqlbuf_raw(sql, "NULL");
        } else if (converts_column(c)) {
            put_stored_json(&json, c);
            retype_put_fitted(sql, sqlbuf_part(sql, &json), plan_type_name(c), FIT_ROUNDS);
        } else if (plan_retypes(c)) {
            put_stored_value(sql, c, c->type);
        } else {
            sqlbuf_ident(sql, c->name);
        }
        sqlbuf_format(sql, ")::$q AS $i, ", plan_type_name(c), c->name);
    }
    sqlbuf_free(&json);
    sqlbuf_free(&misfits);
}

static smew_status convert_parts(lake_table *t, const lake_schema *before, const shred_plan *plan,
                                 smew_error *err) {
    const table_partitioning *by = &t->job.table.partitioning;
    const shred_column *time = by->seconds ? column_named(plan, by->column) : NULL;
    sqlbuf query = {0};
    put_converted(&query, plan);
    size_t select_len = query.text.len;
    smew_status rc = SMEW_OK;
    for (const lake_part *part = t->parts; part < t->parts + t->part_count && !rc; part++) {
        int64_t rows;
        query.text.len = select_len;
        sqlbuf_raw(&query, "FROM (");
        lake_put_rows(&query, before, part, 1, t->root);
        sqlbuf_raw(&query, ")");
        rc = buf_status(&query.text, err);
        if (!rc && time && converts_column(time))
            rc = lake_copy_by_partition(t, buf_str(&query.text), *part, &rows, err);
        else if (!rc)
            rc = lake_copy(t, buf_str(&query.text), part, &rows, err);
        if (!rc) rc = lake_remove_part(t, part, err);
    }
    sqlbuf_free(&query);
    return rc;
}

/* ---- New parts. ---- */

/* Its values take their final type only in SQL. */
static bool is_foreign(const shred_column *c) { return !c->is_dropped && c->foreign_type.ptr; }

static smew_status copy_part(lake_table *t, const loader *l, const store_rows *rows, str folder,
                             smew_error *err) {
    sqlbuf query = {0};
    lake_part like = {.folder = folder,
                      .position = ++t->last_position,
                      .rows = (int64_t)rows->count,
                      .bytes = load_bytes(rows) / 4};
    sqlbuf_raw(&query, "SELECT ");
    for (size_t i = 0; i < plan_column_count(&l->plan); i++) {
        const shred_column *c = plan_column(&l->plan, i);
        if (c->is_dropped) continue;
        if (c->is_written)
            sqlbuf_ident(&query, c->name);
        else
            sqlbuf_raw(&query, "NULL");
        sqlbuf_format(&query, "::$q AS $i, ", plan_type_name(c), c->name);
    }
    int fd;
    int64_t copied;
    sqlbuf_raw(&query, "FROM (");
    smew_status rc = loader_put_rows(l, rows, &query, &fd, err);
    sqlbuf_raw(&query, ")");
    if (!rc) rc = buf_status(&query.text, err);
    if (!rc) rc = lake_copy(t, buf_str(&query.text), &like, &copied, err);
    if (fd >= 0) close(fd);
    sqlbuf_free(&query);
    return rc;
}

typedef struct {
    lake_table *table;
    const loader *load;
    const partition_rows *next, *end;
} part_writing;

typedef struct {
    const store_rows *rows;
    lake_part part;
    lake_file out;
} part_worker;

static str folder_of(lake_table *t, const partition_rows *partition) {
    const table_partitioning *by = &t->job.table.partitioning;
    return by->seconds ? partition_folder(by, t->folder, partition->key, &t->memory) : t->folder;
}

static smew_status begin_part(void *context, void *worker, bool *found, smew_error *err) {
    part_writing *p = context;
    part_worker *w = worker;
    if (!(*found = p->next < p->end)) return SMEW_OK;
    w->rows = &p->next->rows;
    str folder = folder_of(p->table, p->next++);
    return lake_begin_part(p->table, folder, ++p->table->last_position, &w->part, &w->out, err);
}

static smew_status encode_part(void *context, void *worker, smew_error *err) {
    const part_writing *p = context;
    part_worker *w = worker;
    uint64_t size = 0;
    smew_status rc = store_encode(w->rows, &p->load->plan, false, w->out.file.fd, p->load->run, &size, err);
    if (!rc) rc = file_publish(&w->out.file, w->out.full_path, err);
    ledger_close_file(&w->out);
    w->part.rows = (int64_t)w->rows->count;
    w->part.bytes = (int64_t)size;
    return rc;
}

static smew_status add_part(void *context, void *worker, smew_error *err) {
    (void)err;
    lake_add_part(((part_writing *)context)->table, &((part_worker *)worker)->part);
    return SMEW_OK;
}

static void free_worker(void *worker) { ledger_close_file(&((part_worker *)worker)->out); }

static smew_status write_parts(lake_table *t, const loader *l, const partition_rows *partitions, size_t count,
                               smew_error *err) {
    static const relay_steps steps = {sizeof(part_worker), begin_part, encode_part, add_part, free_worker};
    smew_status rc = SMEW_OK;
    if (has_column(&l->plan, is_foreign)) {
        for (size_t i = 0; i < count && !rc; i++)
            rc = copy_part(t, l, &partitions[i].rows, folder_of(t, &partitions[i]), err);
        return rc;
    }
    part_writing p = {.table = t, .load = l, .next = partitions, .end = partitions + count};
    /* A part of several row groups keeps the threads busy by itself. */
    bool are_small = l->rows->count < count * STORE_ROW_GROUP_ROWS;
    return relay_run(&steps, &p, are_small ? l->run->threads : 1, &l->run->cancelled, err);
}

static smew_status write_load(lake_table *t, const loader *l, smew_error *err) {
    const table_partitioning *by = &t->job.table.partitioning;
    if (!by->seconds) return write_parts(t, l, &(partition_rows){.rows = *l->rows}, 1, err);
    partition_set set = {0};
    smew_status rc = partition_split(l->rows, &l->plan, column_named(&l->plan, by->column), by->seconds,
                                     l->run, &set, err);
    size_t count = BUF_COUNT(set.list, partition_rows);
    if (!rc && count > PARTITION_MOST_IN_LOAD) {
        rc = err_set(err, SMEW_LIMIT, -1, "the load has times in %zu partitions, and the limit is %d", count,
                     PARTITION_MOST_IN_LOAD);
        err_hint(err, "Load less at a time, or use a table that is partitioned by day, or not at all.");
    }
    if (!rc) rc = write_parts(t, l, BUF_ITEMS(set.list, partition_rows), count, err);
    partition_set_free(&set);
    return rc;
}

/* Each write adds a note, where one running total would make concurrent writers conflict. */
static smew_status stage_load(loader *l, bool *is_due, smew_error *err) {
    const store_name *name = &l->table.name;
    int64_t now = times_now();
    smew_status rc = loader_insert(l, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    db_rows staged;
    sqlbuf_format(
        &sql,
        "INSERT INTO $i._smew.staged VALUES ($s, $s, $d, $d, make_timestamp($d));"
        "SELECT sum(rows)::BIGINT, sum(bytes)::BIGINT, epoch_us(min(staged_at)) FROM $i._smew.staged",
        name->catalog, name->schema, name->name, (int64_t)l->rows->count, load_bytes(l->rows), now,
        name->catalog);
    table_put_key(&sql, name);
    rc = db_query(l->con, &sql, &l->memory, &staged, err);
    *is_due = !rc && (reaches(&full_staging, l, db_int(staged.cells[0]), db_int(staged.cells[1])) ||
                      now - db_int(staged.cells[2]) >= most_staged_micros);
    return rc;
}

smew_status lake_write(loader *l, smew_error *err) {
    table_job job = {l->store, l->con, l->run, .table = l->table};
    lake_table before = {0}, t = {0};
    bool is_large = reaches(&large_load, l, (int64_t)l->rows->count, load_bytes(l->rows)), seals = is_large;
    bool evolves = has_column(&l->plan, changes_column), converts = has_column(&l->plan, converts_column);
    int64_t sealed;

    smew_status rc = l->table.exists ? SMEW_OK : create_table(l, &job, err);
    if (!rc && converts) rc = lake_open(&before, &job, err);
    if (!rc && evolves && l->table.exists) rc = note_new_version(l, err);
    if (!rc) rc = loader_evolve(l, err);
    if (!rc && !is_large && l->rows->count) rc = stage_load(l, &seals, err);
    if (!rc && (evolves || seals)) {
        rc = lake_open(&t, &job, err);
        if (!rc && converts) rc = convert_parts(&t, &before.schema, &l->plan, err);
        if (!rc && seals && (l->table.exists || !is_large)) rc = lake_seal(&t, &sealed, err);
        if (!rc && is_large) rc = write_load(&t, l, err);
        if (!rc) rc = lake_publish(&t, err);
    }
    lake_close(&t);
    lake_close(&before);
    return rc;
}
