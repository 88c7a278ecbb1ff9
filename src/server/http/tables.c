/* tables.c: the routes that list, describe and drop tables. */
#include <inttypes.h>

#include "base/json_text.h"
#include "base/lookup.h"
#include "server/http/exchange.h"
#include "server/intake.h"
#include "store/usage.h"

#define OWNERS "\"project\":{\"name\":\"default\"},\"organization\":{\"name\":\"default\"}"

str http_type_name(str duckdb_name) {
    static const char *const names[][2] = {
        {"VARCHAR", "String"},     {"BIGINT", "Int64"},
        {"INTEGER", "Int32"},      {"UBIGINT", "UInt64"},
        {"UINTEGER", "UInt32"},    {"DOUBLE", "Float64"},
        {"FLOAT", "Float32"},      {"BOOLEAN", "Bool"},
        {"TIMESTAMP", "DateTime"}, {"TIMESTAMPTZ", "DateTime"},
        {"DATE", "Date"},          {"JSON", "Json"},
        {"BLOB", "Bytes"},         {"TIMESTAMP WITH TIME ZONE", "DateTime"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_equal(duckdb_name, str_of(names[i][0]))) return str_of(names[i][1]);
    return duckdb_name;
}

/* Leaves the object open. */
static smew_status put_table(http_exchange *x, duckdb_connection con, const store_table *table, str label,
                             smew_error *err) {
    table_usage usage;
    smew_status rc = usage_measure(con, table, &x->memory, &usage, err);
    if (rc) return rc;
    buf_append(&x->reply, STR("{\"name\":"));
    json_put_string(&x->reply, label);
    buf_append(&x->reply, STR(",\"created_at\":"));
    json_put_string(&x->reply, usage.created_at.ptr ? usage.created_at : STR("1970-01-01T00:00:00Z"));
    buf_printf(&x->reply, ",\"total_rows\":%" PRIu64 ",\"total_bytes\":%" PRIu64, usage.rows, usage.bytes);
    return SMEW_OK;
}

enum { CATALOG, SCHEMA, NAME, IS_VIEW, LABEL };

/* A table's label is the name that finds it again in a path. smew's own tables have none. */
static smew_status read_catalog(http_exchange *x, duckdb_connection con, db_rows *out, smew_error *err) {
    const char *prefix = x->server->config.ingest_prefix;
    sqlbuf sql = {0};
    sqlbuf_format(&sql,
                  "SELECT table_catalog, table_schema, table_name, table_type = 'VIEW', CASE "
                  "WHEN table_schema = '_smew' THEN NULL "
                  "WHEN table_catalog <> current_database() THEN concat_ws('.', table_catalog, table_schema, "
                  "table_name) "
                  "WHEN table_schema <> current_schema() OR $s <> '' THEN table_schema || '.' || table_name "
                  "ELSE table_name END FROM information_schema.tables WHERE table_catalog <> 'temp' "
                  "ORDER BY 5 NULLS FIRST",
                  str_of(prefix ? prefix : ""));
    return db_query(con, &sql, &x->memory, out, err);
}

/* smew's own tables come first, and show which catalogs have notes and which views are Parquet tables. */
static smew_status list(http_exchange *x, server_lease *lease, smew_error *err) {
    duckdb_connection con = query_connection(lease->session);
    db_rows found;
    lookup catalogs = {0}, own = {0};
    smew_status rc = read_catalog(x, con, &found, err);
    buf_append(&x->reply, STR("{\"tables\":["));
    for (size_t i = 0, count = 0; !rc && i < found.rows; i++) {
        str *row = &found.cells[i * found.columns];
        str *catalog = lookup_get(&catalogs, NULL, row[CATALOG]);
        if (!row[LABEL].ptr) {
            if ((!catalog && !lookup_add(&catalogs, NULL, row[CATALOG], catalog = row)) ||
                !lookup_add(&own, catalog, row[NAME], row))
                rc = err_no_memory(err);
            continue;
        }
        store_name name = {row[CATALOG], row[SCHEMA], row[NAME]};
        store_table table = {.name = name, .storage = name, .has_own_schema = catalog != NULL};
        if (store_is_lake(lease->store)) table.engine = ENGINE_DUCKLAKE;
        if (db_true(row[IS_VIEW])) table_use_parquet(&table, &x->memory);
        if (db_true(row[IS_VIEW]) && !lookup_get(&own, catalog, table.storage.name)) continue;
        if (count++) buf_put(&x->reply, ',');
        rc = put_table(x, con, &table, row[LABEL], err);
        buf_put(&x->reply, '}');
    }
    buf_append(&x->reply, STR("]," OWNERS "}"));
    lookup_free(&catalogs);
    lookup_free(&own);
    return rc;
}

static smew_status resolve(http_exchange *x, duckdb_connection con, store_name *out, smew_error *err) {
    str text = intake_qualify(x->server, x->request.table, &x->memory);
    if (x->memory.failed) return err_no_memory(err);
    return table_resolve(con, text, text.ptr == x->request.table.ptr, &x->memory, out, err);
}

static smew_status describe(http_exchange *x, server_lease *lease, smew_error *err) {
    duckdb_connection con = query_connection(lease->session);
    store_name name;
    store_table table = {0};
    smew_status rc = resolve(x, con, &name, err);
    if (!rc) rc = table_find(con, name, &x->memory, &table, err);
    if (rc && rc != SMEW_INVALID) return rc;
    if (!table.exists)
        return http_fail(
            x, MHD_HTTP_NOT_FOUND,
            err_set(err, SMEW_INVALID, -1, "the table \"%.*s\" was not found", STR_ARG(x->request.table)));
    sqlbuf sql = {0};
    db_rows columns;
    sqlbuf_format(&sql, "SELECT column_name, column_type FROM (DESCRIBE $q)",
                  table_quote_name(&table.name, &x->memory));
    rc = db_query(con, &sql, &x->memory, &columns, err);
    buf_append(&x->reply, STR("{\"table\":"));
    if (!rc) rc = put_table(x, con, &table, x->request.table, err);
    buf_append(&x->reply, STR(",\"columns\":["));
    for (size_t i = 0; !rc && i < columns.rows; i++) {
        buf_append(&x->reply, i ? STR(",{\"name\":") : STR("{\"name\":"));
        json_put_string(&x->reply, db_cell(&columns, i, 0));
        buf_append(&x->reply, STR(",\"type\":"));
        json_put_string(&x->reply, http_type_name(db_cell(&columns, i, 1)));
        buf_put(&x->reply, '}');
    }
    buf_append(&x->reply, STR("]}," OWNERS "}"));
    return rc;
}

/* It goes through the session, which knows how each engine drops a table. */
static smew_status drop(http_exchange *x, server_lease *lease, smew_error *err) {
    store_name name;
    smew_status rc = resolve(x, query_connection(lease->session), &name, err);

    if (rc) return rc;
    sqlbuf sql = {0};
    const char *text;
    query_result *result = NULL;
    sqlbuf_raw(&sql, "DROP TABLE IF EXISTS ");
    table_put_name(&sql, &name);
    rc = sqlbuf_finish(&sql, &text, err);
    if (!rc) rc = query_run(lease->session, str_of(text), &result, err);
    query_result_free(result);
    sqlbuf_free(&sql);
    buf_append(&x->reply, STR("{\"dropped\":"));
    json_put_string(&x->reply, x->request.table);
    buf_put(&x->reply, '}');
    return rc;
}

typedef smew_status table_work(http_exchange *x, server_lease *lease, smew_error *err);

static smew_status reply_after(http_exchange *x, table_work *work, smew_error *err) {
    server_lease lease;
    smew_status rc = lease_take_session(x->server, x->request.grant.rights, x->fd, &lease, err);
    if (rc) return http_fail(x, MHD_HTTP_SERVICE_UNAVAILABLE, rc);
    /* One snapshot, so that a table which is dropped meanwhile does not fail a listing. */
    if (work != drop) rc = db_run_text(query_connection(lease.session), "BEGIN TRANSACTION READ ONLY", err);
    if (!rc) rc = work(x, &lease, err);
    if (!rc && x->memory.failed) rc = err_no_memory(err);
    lease_end(x->server, &lease, rc ? err : NULL);
    if (rc) return x->request.status ? rc : http_fail_sql(x, rc, err);
    return http_reply(x, MHD_HTTP_OK, HTTP_JSON, err);
}

smew_status http_list_tables(http_exchange *x, smew_error *err) { return reply_after(x, list, err); }
smew_status http_describe_table(http_exchange *x, smew_error *err) { return reply_after(x, describe, err); }
smew_status http_drop_table(http_exchange *x, smew_error *err) { return reply_after(x, drop, err); }
