#include "store/loader.h"

#include "store/ducklake/internal.h"
#include "store/lake/lake.h"
#include "store/retype.h"
#include "store/watch.h"

smew_status loader_ask(loader *l, sqlbuf *sql, int64_t *out, smew_error *err) {
    return db_number(l->con, sql, out, err);
}

/* A pin's type is the user's text, so DuckDB gets it as a string and prints it back. */
static smew_status spell_pin(duckdb_connection con, shred_pin *pin, arena *a, smew_error *err) {
    if (column_type_parse(pin->type_name, &pin->type)) {
        pin->type_name = str_of(column_type_name(pin->type));
        return SMEW_OK;
    }
    sqlbuf sql = {0};
    db_rows spelt;
    sqlbuf_format(&sql, "SELECT typeof(from_json('null', to_json($s)))", pin->type_name);
    smew_status rc = db_query(con, &sql, a, &spelt, err);
    if (rc == SMEW_INVALID) {
        rc = err_set(err, rc, -1, "the column \"%.*s\" cannot be pinned to the unknown type %.*s",
                     STR_ARG(pin->column), STR_ARG(pin->type_name));
        err_hint(
            err,
            "Name one of DuckDB's types, such as BIGINT, DOUBLE, TIMESTAMP, VARCHAR, JSON or DECIMAL(12,2).");
    }
    if (rc) return rc;
    pin->type_name = db_cell(&spelt, 0, 0);
    if (!column_type_parse(pin->type_name, &pin->type)) retype_is_native(pin->type_name, &pin->type);
    return SMEW_OK;
}

static smew_status spell_pins(duckdb_connection con, const load_request *request, arena *a, shred_pin **out,
                              smew_error *err) {
    shred_pin *pins = *out = arena_raw(a, request->pin_count, sizeof *pins);
    smew_status rc = pins ? SMEW_OK : err_no_memory(err);
    for (size_t i = 0; i < request->pin_count && !rc; i++) {
        pins[i] = request->pins[i];
        rc = spell_pin(con, &pins[i], a, err);
    }
    return rc;
}

static smew_status choose_engine(store_table *table, const load_request *request, arena *a, smew_error *err) {
    bool is_free = !request->engine && !request->partitioning.seconds && !table->exists;
    if (table->engine == ENGINE_DUCKLAKE)
        return engine_choose(table, request->engine, request->partitioning, a, err);
    if (request->lake.variant_count)
        return err_set(err, SMEW_INVALID, -1, "only a table in a lake (--lake) can have VARIANT companions");
    return engine_choose(table, is_free ? request->default_engine : request->engine, request->partitioning, a,
                         err);
}

smew_status store_check_load(duckdb_connection con, const load_request *request, table_options *out,
                             smew_error *err) {
    arena scratch = {0};
    load_findings own = {0}, *found = request->findings ? request->findings : &own;
    shred_pin *pins;
    smew_status rc = spell_pins(con, request, &scratch, &pins, err);
    if (!rc) rc = findings_read(found, con, request->table, err);
    *out = catalog_overlay(request->options, found->options);
    store_table table = found->table;
    if (!rc) rc = choose_engine(&table, request, &scratch, err);
    findings_free(&own);
    arena_free(&scratch);
    return rc;
}

bool load_requests_agree(const load_request *a, const load_request *b) {
    return !a->pin_count && !b->pin_count && !a->companion && !b->companion && !a->lake.variant_count &&
           !b->lake.variant_count && catalog_options_equal(a->options, b->options) &&
           a->engine == b->engine && a->default_engine == b->default_engine && !a->partitioning.seconds &&
           !b->partitioning.seconds;
}

static smew_status is_wide(void *context, const shred_column *c, bool *out, smew_error *err) {
    loader *l = context;
    const catalog_column *facts = c->owner;
    if ((*out = l->table.engine == ENGINE_DUCKLAKE && facts && facts->has_wide_value)) return SMEW_OK;
    sqlbuf sql = {0}, name = {0};
    sqlbuf_ident(&name, c->name);
    sqlbuf_raw(&sql, "SELECT count(*) FROM (SELECT ");
    sqlbuf_trusted(&sql, c->stored.type.list ? STR("unnest(") : STR("("));
    retype_put_widened(&sql, sqlbuf_part(&sql, &name), c->stored_type_name, c->stored.type);
    sqlbuf_format(&sql, ") AS v FROM $q) WHERE v NOT BETWEEN ", l->table_sql);
    if (type_is_time(c->stored.type.scalar))
        sqlbuf_raw(&sql, "TIMESTAMP '1677-09-22' AND TIMESTAMP '2262-04-11 23:47:16.854774'");
    else
        sqlbuf_format(&sql, "$d AND $d", -SHRED_EXACT_DOUBLE, SHRED_EXACT_DOUBLE);
    int64_t count;
    smew_status rc = loader_ask(l, &sql, &count, err);
    *out = count > 0;
    sqlbuf_free(&name);
    return rc;
}

/* A column that had only nulls may since have been given values in SQL. Those that this load could
 * retype or drop are checked, in one scan. */
static smew_status recheck_untyped(loader *l, smew_error *err) {
    sqlbuf sql = {0};
    buf checked = {0};
    for (size_t i = 0; i < plan_column_count(&l->plan); i++) {
        shred_column *c = plan_column(&l->plan, i);
        uint32_t no_type =
            1 << KIND_NULL | 1 << KIND_EMPTY_OBJECT | (c->stored.type.list ? 1 << KIND_EMPTY_LIST : 0);
        if (c->stored.typing == TYPING_KNOWN || !c->field ||
            !(c->field->kinds & ~no_type || c->field->has_members))
            continue;
        sqlbuf_trusted(&sql, checked.len ? STR(", ") : STR("SELECT "));
        if (c->stored.type.list)
            sqlbuf_format(&sql, "max(list_count($i))", c->name);
        else
            sqlbuf_format(&sql, "count($i)", c->name);
        buf_write(&checked, &c, sizeof c);
    }
    smew_status rc = buf_status(&checked, err);
    db_rows counts = {0};
    sqlbuf_format(&sql, " FROM $q", l->table_sql);
    if (!rc && checked.len) rc = db_query(l->con, &sql, &l->memory, &counts, err);
    for (size_t i = 0; i < counts.columns && !rc; i++)
        if (db_int(db_cell(&counts, 0, i)))
            BUF_ITEMS(checked, shred_column *)[i]->stored.typing = TYPING_KNOWN;
    sqlbuf_free(&sql);
    buf_free(&checked);
    return rc;
}

static bool changes_notes(const shred_plan *plan) {
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        const shred_column *c = plan_column(plan, i);
        const catalog_column *facts = c->owner;
        bool is_noted = facts && (facts->is_recorded || c->role != ROLE_FIELD);
        if (c->is_dropped || (c->pin && !(facts && facts->was_pinned)) ||
            (c->is_written && (!is_noted || plan_retypes(c) || c->typing != c->stored.typing)))
            return true;
    }
    return plan->has_new_map;
}

/* DuckLake lets one process promote a column while another adds a value that the new type would round. Both
 * then rewrite the notes, and so conflict. */
static bool brings_first_wide_value(const loader *l) {
    for (size_t i = 0; l->table.engine == ENGINE_DUCKLAKE && i < plan_written_count(&l->plan); i++) {
        const shred_column *c = plan_written(&l->plan, i);
        const catalog_column *facts = c->owner;
        if (c->field && c->field->wide_kinds && facts && !facts->has_wide_value) return true;
    }
    return false;
}

/* Other readers take a partition's folder for a column, which would hide a field of that name. */
static void reserve_partition_name(loader *l) {
    const table_partitioning *by = &l->table.partitioning;
    buf name = {0};
    buf_printf(&name, "%.*s%s", STR_ARG(by->column), table_partition_suffix(by));
    plan_reserve_name(&l->plan, buf_str(&name));
    l->plan.fields.memory.failed |= name.failed;
    buf_free(&name);
}

static smew_status make_plan(loader *l, const load_request *request, table_options options, bool *is_stale,
                             smew_error *err) {
    shred_pin *pins;
    smew_status rc = spell_pins(l->con, request, &l->memory, &pins, err);
    shred_plan_options plan_options = {
        options.max_columns, options.keep_types, pins, request->pin_count, is_wide, l, false};
    if (!rc && l->table.exists)
        rc = catalog_add_columns(&l->found->listing, &l->memory, &l->plan, is_stale, err);
    if (l->table.engine == ENGINE_PARQUET && l->table.partitioning.seconds) reserve_partition_name(l);
    if (!rc) rc = rows_survey(l->rows, &l->plan, err);
    if (!rc) rc = recheck_untyped(l, err);
    if (!rc && l->table.engine == ENGINE_DUCKLAKE) rc = ducklake_restrict(l, &plan_options, err);
    if (!rc) rc = plan_columns(&l->plan, &plan_options, err);
    if (!rc) rc = loader_settle_types(l, err);
    if (!rc) rc = rows_count_extra(l->rows, &l->plan, l->run, err);
    if (!rc) rc = plan_finish(&l->plan, l->sql_needs_extra, err);
    if (rc) return rc;
    const shred_column *extra = l->plan.extra;
    if (extra && extra->is_written && plan_retypes(extra))
        return err_set(err, SMEW_INVALID, -1,
                       "the table's column _extra is %.*s, but smew needs it to be JSON",
                       STR_ARG(extra->stored_type_name));
    return SMEW_OK;
}

/* DuckDB pays for every cell, and the Parquet engine only for values. This many cells take about a second. */
static bool is_slow_for_width(const loader *l) {
    enum { WIDE_COLUMNS = 200, SLOW_CELLS = 20000000 };
    size_t columns = plan_column_count(&l->plan);
    return l->table.engine == ENGINE_DUCKDB && columns >= WIDE_COLUMNS &&
           l->rows->count * columns >= SLOW_CELLS;
}

static smew_status load_table(loader *l, const load_request *request, store_changes *changes,
                              smew_error *err) {
    table_options stored = l->found->options, options = catalog_overlay(request->options, stored);
    bool is_stale = false;
    const store_name *name = &l->table.name;
    smew_status rc = make_plan(l, request, options, &is_stale, err);
    bool revises = !l->table.exists || !catalog_options_equal(options, stored) || is_stale ||
                   changes_notes(&l->plan) || brings_first_wide_value(l);
    /* Another program may have dropped a table of this name. */
    if (!rc && !l->table.exists && l->table.has_own_schema) rc = catalog_forget(l->con, name, false, err);
    if (!rc && !l->table.exists && l->table.has_lake) rc = catalog_drop_alias(l->con, name, err);
    if (!rc) rc = engine_of(&l->table)->write(l, err);
    if (!rc && revises) rc = catalog_write_options(l->con, name, options, !l->table.exists, err);
    if (!rc && revises) rc = catalog_write_columns(l->con, name, &l->plan, err);
    changes->created = !l->table.exists;
    changes->is_slow_for_width = is_slow_for_width(l);
    changes->max_columns = options.max_columns;
    changes->max_depth = options.max_depth;
    return rc ? rc : changes_describe(changes, &l->plan, err);
}

static smew_status load(loader *l, const load_request *request, store_changes *changes, smew_error *err) {
    bool is_kept = request->findings && !request->in_transaction;
    smew_status rc = (is_kept ? findings_refresh : findings_read)(l->found, l->con, request->table, err);
    l->table = l->found->table;
    if (!rc) rc = choose_engine(&l->table, request, &l->memory, err);
    if (rc) return rc;
    l->table_sql = table_quote_name(&l->table.name, &l->memory);
    l->storage_sql = table_quote_name(&l->table.storage, &l->memory);
    if (l->memory.failed) return err_no_memory(err);

    bool has_table = !request->only_rejects && (l->rows->count || l->table.exists);
    if (!has_table && !l->rows->rejected && !l->rows->repaired) return SMEW_OK;
    if (!l->table.has_own_schema) rc = catalog_create(l->con, &l->table.name, err);
    if (!rc && has_table) rc = load_table(l, request, changes, err);
    if (l->attempts->only_columns) return rc;
    if (!rc && request->journal_sequence)
        rc = catalog_write_journal(l->con, &l->table.name, request->journal_sequence, err);
    return rc ? rc : catalog_write_rejects(l->con, &l->table.name, l->rows, err);
}

/* `l` has only what every attempt starts with. */
static smew_status attempt(loader l, load_run *run, bool *tries_again, smew_error *err) {
    const load_request *request = l.request;
    store *s = l.store;
    duckdb_connection con = l.con;
    load_findings own = {0};
    l.found = request->findings ? request->findings : &own;
    l.offer = (feed_offer){.rows = l.rows, .plan = &l.plan};
    store_visit visit = {0};
    if (!request->in_transaction) visit_begin(store_visits(s), &visit);
    smew_status rc = feed_open(store_feeds(s), &l.offer, err);
    watch_mark(store_watch(s), con, WATCH_CHANGE, request->table.name);
    if (!rc && !request->in_transaction) rc = db_run_text(con, "BEGIN", err);
    if (!rc && request->companion && !l.attempts->only_columns)
        rc = request->companion(request->context, con, err);
    if (!rc) rc = load(&l, request, l.changes, err);
    run->is_committing = !request->in_transaction;
    if (!rc && run->cancelled) rc = err_set(err, SMEW_CANCELLED, -1, "interrupted");
    if ((l.has_tried_commit = !request->in_transaction && !rc)) rc = db_run_text(con, "COMMIT", err);
    if (!request->in_transaction && rc) duckdb_query(con, "ROLLBACK", NULL);
    if (!request->in_transaction) lake_end_visit(s, con, &visit);
    if (!request->in_transaction) watch_settle(store_watch(s), con);
    feed_withdraw(store_feeds(s), &l.offer);
    *tries_again = l.table.engine == ENGINE_DUCKLAKE && ducklake_tries_again(&l, rc);
    buf_free(&l.added_files);
    plan_free(&l.plan);
    arena_free(&l.memory);
    if (rc || !request->findings) findings_free(l.found);
    return rc;
}

smew_status store_load(store *s, duckdb_connection con, const load_request *request, const store_rows *rows,
                       load_run *run, store_changes *changes, smew_error *err) {
    load_attempts attempts = {0};
    const loader start = {.request = request,
                          .changes = changes,
                          .attempts = &attempts,
                          .store = s,
                          .con = con,
                          .rows = rows,
                          .run = run,
                          .stamp = request->stamp};
    for (;;) {
        bool tries_again;
        size_t committed = changes->list.len;
        smew_status rc = attempt(start, run, &tries_again, err);
        changes->variants.fallbacks = !rc && attempts.omits_companions;
        if (!tries_again) return rc;
        run->is_committing = false;
        if (rc) changes->list.len = committed;
        *changes = (store_changes){.list = changes->list, .memory = changes->memory};
    }
}
