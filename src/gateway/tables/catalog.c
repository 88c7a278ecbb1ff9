#include "gateway/tables/catalog.h"

#include <stdlib.h>

#include "base/hash.h"
#include "graphql/call.h"

smew_status catalog_read_version(duckdb_connection con, uint64_t *out, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows tables;
    sqlbuf_raw(&sql, "SELECT sql FROM duckdb_tables() WHERE database_name = current_database()");
    smew_status rc = db_query(con, &sql, &scratch, &tables, err);
    *out = 0;
    for (size_t i = 0; !rc && i < tables.rows; i++) *out += hash_text(hash_seed(), tables.cells[i]);
    arena_free(&scratch);
    return rc;
}

enum { CATALOG, SCHEMA, TABLE, IS_VIEW, COLUMN, TYPE };

/* Tables in the schema main come first, so that their names are never the ones to give way. */
static smew_status read_columns(duckdb_connection con, arena *a, db_rows *out, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(
        &sql,
        "SELECT database_name, schema_name, table_name, (schema_name, table_name) IN (SELECT (schema_name, "
        "view_name) FROM duckdb_views() WHERE database_name = current_database()), column_name, data_type "
        "FROM duckdb_columns() WHERE database_name = current_database() AND NOT internal "
        "ORDER BY schema_name <> '_smew', schema_name <> 'main', schema_name, table_name, column_index");
    return db_query(con, &sql, a, out, err);
}

static size_t count_columns(const db_rows *columns, size_t first) {
    size_t end = first;
    while (end < columns->rows && str_equal(db_cell(columns, end, TABLE), db_cell(columns, first, TABLE)) &&
           str_equal(db_cell(columns, end, SCHEMA), db_cell(columns, first, SCHEMA)))
        end++;
    return end - first;
}

static void add_table(graphql_schema *s, const str *row, size_t count, size_t row_size) {
    served_table *table = arena_alloc(&s->memory, 1, sizeof *table);
    table_column *columns = arena_alloc(&s->memory, count, sizeof *columns);
    if (!table || !columns) return;
    *table = (served_table){{row[CATALOG], row[SCHEMA], row[TABLE]}, db_true(row[IS_VIEW]), columns, count};
    for (size_t i = 0; i < count; i++)
        columns[i] = scalars_column(row[i * row_size + COLUMN], row[i * row_size + TYPE]);
    buf label = {0};
    if (!str_equal(row[SCHEMA], STR("main"))) buf_printf(&label, "%.*s.", STR_ARG(row[SCHEMA]));
    buf_append(&label, row[TABLE]);
    types_define_table(s, table, buf_keep(&label, &s->memory));
}

/* A view has no positions for a cursor, unless it is a Parquet table, which its staging table shows. */
static void add_tables(graphql_schema *s, const db_rows *columns, lookup *own) {
    for (size_t first = 0, count; first < columns->rows && !s->memory.failed; first += count) {
        str *row = &columns->cells[first * columns->columns];
        count = count_columns(columns, first);
        if (str_equal(row[SCHEMA], STR("_smew"))) {
            s->memory.failed = !lookup_add(own, NULL, row[TABLE], row);
            continue;
        }
        store_table table = {.name = {row[CATALOG], row[SCHEMA], row[TABLE]}};
        table_use_parquet(&table, &s->memory);
        if (!db_true(row[IS_VIEW]) || lookup_get(own, NULL, table.storage.name))
            add_table(s, row, count, columns->columns);
    }
}

smew_status catalog_build(duckdb_connection con, uint64_t version, table_catalog **out, smew_error *err) {
    graphql_schema *s = schema_new();
    table_catalog *catalog = s ? arena_alloc(&s->memory, 1, sizeof *catalog) : NULL;
    db_rows columns;
    lookup own = {0};
    smew_status rc = catalog ? read_columns(con, &s->memory, &columns, err) : err_no_memory(err);
    if (!rc) {
        types_define_shared(s);
        add_tables(s, &columns, &own);
        *catalog = (table_catalog){s, version, lookup_get(&own, NULL, STR("sorts")) != NULL, 1};
        if (s->memory.failed) rc = err_no_memory(err);
    }
    lookup_free(&own);
    if (rc) schema_free(s);
    *out = rc ? NULL : catalog;
    return rc;
}

void catalog_release(table_catalog *catalog) {
    if (catalog && --catalog->users == 0) schema_free(catalog->schema);
}
