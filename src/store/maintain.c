#include "store/maintain.h"

#include "store/catalog.h"
#include "store/times.h"
#include "store/watch.h"

smew_status maintain_read_retention(const table_job *job, arena *a, retention *out, smew_error *err) {
    *out = (retention){0};
    if (!job->table.has_retentions) return SMEW_OK;
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql, "SELECT seconds, time_column FROM $i._smew.retention", job->table.name.catalog);
    table_put_key(&sql, &job->table.name);
    smew_status rc = db_query(job->con, &sql, a, &found, err);
    if (!rc && found.rows) *out = (retention){db_int(found.cells[0]), found.cells[1]};
    return rc;
}

/* Corrects the case of *name. *type has no ptr if there is no such column. */
static smew_status find_column(const table_job *job, arena *a, str *name, str *type, smew_error *err) {
    sqlbuf sql = {0};
    db_rows columns;
    *type = (str){0};
    sqlbuf_format(&sql, "SELECT column_name, column_type FROM (DESCRIBE $q)",
                  table_quote_name(&job->table.storage, a));
    smew_status rc = db_query(job->con, &sql, a, &columns, err);
    for (size_t i = 0; !rc && i < columns.rows; i++) {
        if (!str_equal_fold(db_cell(&columns, i, 0), *name)) continue;
        *name = db_cell(&columns, i, 0);
        *type = db_cell(&columns, i, 1);
    }
    return rc;
}

static smew_status choose_column(const table_job *job, arena *a, retention *rule, smew_error *err) {
    retention stored;
    str type;
    smew_status rc = maintain_read_retention(job, a, &stored, err);
    if (rc) return rc;
    if (!rule->column.ptr && !stored.column.ptr) {
        err_fill(err, SMEW_INVALID, -1, "a retention needs the column that tells each row's age");
        err_hint(err, "Name it with --time-column.");
        return SMEW_INVALID;
    }
    if (!rule->column.ptr) rule->column = stored.column;
    rc = find_column(job, a, &rule->column, &type, err);
    if (rc || (type.ptr && str_equal(rule->column, stored.column))) return rc;
    return times_check_column(rule->column, type, "expire rows by", err);
}

void maintain_put_notes(sqlbuf *sql, str catalog) {
    sqlbuf_format(sql,
                  "CREATE TABLE IF NOT EXISTS $i._smew.retention (schema_name VARCHAR, table_name VARCHAR, "
                  "seconds BIGINT, time_column VARCHAR);",
                  catalog);
}

static smew_status set_retention(const table_job *job, void *context, smew_error *err) {
    const store_name *name = &job->table.name;
    retention rule = *(const retention *)context;
    arena scratch = {0};
    smew_status rc = rule.seconds && !job->layout ? choose_column(job, &scratch, &rule, err) : SMEW_OK;
    if (!rc && !job->table.has_own_schema) rc = catalog_create(job->con, name, err);
    if (!rc) {
        sqlbuf sql = {0};
        maintain_put_notes(&sql, name->catalog);
        sqlbuf_format(&sql, "DELETE FROM $i._smew.retention", name->catalog);
        table_put_key(&sql, name);
        if (rule.seconds)
            sqlbuf_format(&sql, "; INSERT INTO $i._smew.retention VALUES ($s, $s, $d, $s)", name->catalog,
                          name->schema, name->name, rule.seconds, rule.column);
        rc = db_run(job->con, &sql, err);
    }
    arena_free(&scratch);
    return rc;
}

smew_status maintain_set_retention(const table_job *job, retention rule, smew_error *err) {
    return engine_transact(job, set_retention, &rule, err);
}

smew_status maintain_list(duckdb_connection con, arena *a, store_name **out, size_t *count, smew_error *err) {
    sqlbuf sql = {0};
    db_rows notes, found = {0};
    sqlbuf_raw(&sql, "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database() "
                     "AND schema_name = '_smew' AND table_name IN ('retention', 'parquet_tables')");
    smew_status rc = db_query(con, &sql, a, &notes, err);
    if (!rc) {
        sqlbuf_raw(
            &sql,
            "SELECT database_name, schema_name, table_name FROM duckdb_tables() WHERE schema_name <> '_smew' "
            "AND database_name IN (SELECT database_name FROM duckdb_databases() WHERE type = 'ducklake' "
            "AND database_name = current_database())");
        for (size_t i = 0; i < notes.rows; i++)
            sqlbuf_format(&sql,
                          " UNION SELECT current_database(), schema_name, table_name FROM _smew.$i "
                          "WHERE schema_name <> '_smew'",
                          notes.cells[i]);
        sqlbuf_raw(&sql, " ORDER BY ALL");
        rc = db_query(con, &sql, a, &found, err);
    }
    if (rc) return rc;
    if (!(*out = arena_raw(a, found.rows, sizeof **out))) return err_no_memory(err);
    for (*count = 0; *count < found.rows; ++*count)
        (*out)[*count] =
            (store_name){db_cell(&found, *count, 0), db_cell(&found, *count, 1), db_cell(&found, *count, 2)};
    return SMEW_OK;
}

typedef struct {
    arena *memory;
    retention rule;
    uint64_t rows;
    int64_t rejects;
} expiry;

smew_status maintain_expire_rejects(duckdb_connection con, const store_name *name, int64_t cutoff,
                                    int64_t *count, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "DELETE FROM $i._smew.rejects", name->catalog);
    table_put_key(&sql, name);
    sqlbuf_format(&sql, " AND loaded_at < make_timestamp($d)", cutoff);
    return db_number(con, &sql, count, err);
}

static smew_status expire(const table_job *job, void *context, smew_error *err) {
    expiry *e = context;
    str type;
    smew_status rc = maintain_read_retention(job, e->memory, &e->rule, err);
    if (rc || e->rule.seconds <= 0) return rc;
    if ((rc = find_column(job, e->memory, &e->rule.column, &type, err))) return rc;
    if (!type.ptr) {
        rc = times_check_column(e->rule.column, type, "expire rows by", err);
        err_hint(err,
                 "Name another with --retain and --time-column, or end the retention with --retain forever.");
        return rc;
    }
    sqlbuf sql = {0};
    int64_t cutoff = times_now() - e->rule.seconds * 1000000;
    times_put_is_before(&sql, e->rule.column, type, cutoff);
    row_filter filter = {
        .ctes = STR(""), .alias = STR("expiring"), .others = STR(""), .condition = buf_str(&sql.text)};
    rc = buf_status(&sql.text, err);
    if (!rc) rc = engine_of(&job->table)->delete_rows(job, &filter, &e->rows, err);
    if (e->rows) watch_mark(store_watch(job->store), job->con, WATCH_CHANGE, job->table.name.name);
    if (!rc && e->rows) rc = catalog_drop_projection(job->con, &job->table.name, err);
    sqlbuf_free(&sql);
    return rc ? rc : maintain_expire_rejects(job->con, &job->table.name, cutoff, &e->rejects, err);
}

smew_status maintain_table(const table_job *job, arena *a, upkeep *out, smew_error *err) {
    expiry e = {.memory = a};
    *out = (upkeep){0};
    smew_status rc = engine_transact(job, expire, &e, err);
    if (rc) return rc;
    *out = (upkeep){.kept_for = e.rule, .expired_rows = e.rows, .expired_rejects = (uint64_t)e.rejects};
    const table_engine *engine = engine_of(&job->table);
    return engine->compact ? engine->compact(job, &out->compacted, err) : SMEW_OK;
}
