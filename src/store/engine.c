/* engine.c: the list of engines, and the first of them, where a table is an ordinary DuckDB table. */
#include "store/engine.h"

#include <unistd.h>

#include "store/ducklake/ducklake.h"
#include "store/lake/lake.h"
#include "store/loader.h"
#include "store/sort.h"
#include "store/watch.h"

static smew_status write_table(loader *l, smew_error *err) {
    smew_status rc = loader_evolve(l, err);
    return rc || !l->rows->count ? rc : loader_insert(l, err);
}

smew_status engine_delete_rows(const table_job *job, const row_filter *filter, uint64_t *count,
                               smew_error *err) {
    sqlbuf sql = {0};
    int64_t deleted;
    sqlbuf_format(&sql, "$q DELETE FROM ", filter->ctes);
    table_put_name(&sql, &job->table.storage);
    sqlbuf_format(&sql, " AS $q$q$q WHERE $q", filter->alias, filter->others.len ? STR(" USING ") : STR(""),
                  filter->others, filter->condition);
    smew_status rc = db_number(job->con, &sql, &deleted, err);
    *count = (uint64_t)deleted;
    return rc;
}

smew_status engine_drop_table(const table_job *job, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "DROP TABLE ");
    table_put_name(&sql, &job->table.storage);
    return db_run(job->con, &sql, err);
}

const table_engine engine_duckdb = {"duckdb",          write_table,   engine_delete_rows,
                                    engine_drop_table, sort_in_place, NULL};

static const table_engine *const engines[] = {
    [ENGINE_DUCKDB] = &engine_duckdb, [ENGINE_PARQUET] = &lake_engine, [ENGINE_DUCKLAKE] = &ducklake_engine};

const table_engine *engine_of(const store_table *table) { return engines[table->engine]; }

engine_kind engine_named(str name) {
    for (engine_kind kind = ENGINE_DUCKDB; kind < COUNT_OF(engines); kind++)
        if (str_equal_fold(name, str_of(engines[kind]->name))) return kind;
    return ENGINE_AS_STORED;
}

static bool same_partitioning(table_partitioning a, table_partitioning b) {
    return a.seconds == b.seconds && (!a.seconds || str_equal_fold(a.column, b.column));
}

/* A lake's own catalog knows how a table is partitioned, and ALTER TABLE can change that. */
static smew_status choose_in_lake(store_table *table, engine_kind wanted, table_partitioning by,
                                  smew_error *err) {
    if (wanted && wanted != ENGINE_DUCKLAKE)
        return err_set(err, SMEW_INVALID, -1, "every table in a lake is on the ducklake engine");
    if (str_find_placeholder(table->name.name) < table->name.name.len)
        return err_set(err, SMEW_INVALID, -1,
                       "DuckLake takes a word like {NAME} in a table's name for a variable");
    if (!table->exists) table->partitioning = by;
    return SMEW_OK;
}

smew_status engine_choose(store_table *table, engine_kind wanted, table_partitioning by, arena *a,
                          smew_error *err) {
    if (table->engine == ENGINE_DUCKLAKE) return choose_in_lake(table, wanted, by, err);
    if (wanted == ENGINE_DUCKLAKE)
        return err_set(err, SMEW_INVALID, -1, "the ducklake engine needs a lake, which --lake names");
    if (by.seconds && wanted == ENGINE_DUCKDB)
        return err_set(err, SMEW_INVALID, -1, "only a Parquet table can be partitioned");
    if (by.seconds) wanted = ENGINE_PARQUET;
    if (!table->exists) {
        table->partitioning = by;
        if (wanted == ENGINE_PARQUET) table_use_parquet(table, a);
        return a->failed ? err_no_memory(err) : SMEW_OK;
    }
    if (wanted && wanted != table->engine)
        err_fill(err, SMEW_INVALID, -1, "the table \"%.*s\" is on the %s engine, which cannot be changed",
                 STR_ARG(table->name.name), engine_of(table)->name);
    else if (by.seconds && !same_partitioning(by, table->partitioning))
        err_fill(err, SMEW_INVALID, -1,
                 "the table \"%.*s\" is not partitioned in that way, which cannot be changed",
                 STR_ARG(table->name.name));
    else
        return SMEW_OK;
    err_hint(err,
             "Leave the option out, or load a new table. \"smew export\" gives back this one's records.");
    return SMEW_INVALID;
}

static smew_status run_step(const table_job *job, engine_step step, void *context, smew_error *err) {
    arena scratch = {0};
    table_job now = *job;
    smew_status rc = db_run_text(job->con, "BEGIN", err);
    if (!rc && !job->layout) rc = table_find(job->con, job->table.name, &scratch, &now.table, err);
    if (!rc && (!now.table.exists || now.table.engine != job->table.engine ||
                !same_partitioning(now.table.partitioning, job->table.partitioning)))
        rc = err_set(err, SMEW_INVALID, -1, "the table was dropped meanwhile");
    now.table.name = job->table.name; /* text that outlives the step */
    now.table.storage = job->table.storage;
    now.table.partitioning = job->table.partitioning;
    if (!rc) rc = step(&now, context, err);
    if (!rc && job->run->cancelled) rc = err_set(err, SMEW_CANCELLED, -1, "interrupted");
    if (!rc) rc = db_run_text(job->con, "COMMIT", err);
    smew_error ignored;
    while (rc && db_run_text(job->con, "ROLLBACK", &ignored) == SMEW_CANCELLED) continue;
    arena_free(&scratch);
    return rc;
}

smew_status engine_transact(const table_job *job, engine_step step, void *context, smew_error *err) {
    enum { FIRST_PAUSE_MICROS = 2000, LAST_PAUSE_MICROS = 600000 };
    for (unsigned pause = FIRST_PAUSE_MICROS;; pause *= 2) {
        store_visit visit = {0};
        visit_begin(store_visits(job->store), &visit);
        smew_status rc = run_step(job, step, context, err);
        watch_settle(store_watch(job->store), job->con);
        visit_end(store_visits(job->store), &visit);
        if (rc != SMEW_BUSY || pause > LAST_PAUSE_MICROS) return rc;
        usleep(pause);
    }
}
