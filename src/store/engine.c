/* engine.c: the list of engines, and the first of them, where a table is an ordinary DuckDB table. */
#include "store/engine.h"

#include "store/loader.h"

static smew_status write_table(loader *l, smew_error *err) {
    smew_status rc = loader_evolve(l, err);
    return rc || !l->rows->count ? rc : loader_insert(l, err);
}

static smew_status delete_from_table(const table_job *job, const row_filter *filter, uint64_t *count,
                                     smew_error *err) {
    sqlbuf sql = {0};
    int64_t deleted;
    sqlbuf_format(&sql, "$q DELETE FROM ", filter->ctes);
    table_put_name(&sql, &job->table.storage);
    sqlbuf_format(&sql, " AS $q WHERE $q", filter->alias, filter->condition);
    smew_status rc = db_number(job->con, &sql, &deleted, err);
    *count = (uint64_t)deleted;
    return rc;
}

static smew_status drop_table(const table_job *job, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "DROP TABLE ");
    table_put_name(&sql, &job->table.storage);
    return db_run(job->con, &sql, err);
}

const table_engine *engine_of(const store_table *table) {
    static const table_engine ordinary = {write_table, delete_from_table, drop_table, NULL};
    static const table_engine *const engines[] = {[ENGINE_DUCKDB] = &ordinary};
    return engines[table->engine];
}
