/* catalog.h: the tables and views that a user can name, for `describe` and for completion. */
#pragma once
#include "cli/database.h"

typedef struct {
    str database, schema, name;
    str label; /* as plain text, with only the qualifiers that it needs: events, archive.events */
    bool needs_database, needs_schema;
    bool is_view;
    bool is_parquet; /* which to DuckDB is a view */
    bool is_smews;   /* in the schema _smew */
    int64_t column_count;
} catalog_table;

typedef struct {
    catalog_table *tables; /* in the order that SQL looks for a name, then by name */
    size_t count;
} catalog;

SMEW_CHECKED smew_status catalog_read(cli_database *db, arena *a, catalog *out, smew_error *err);

/* Finds a name written as plain text, with or without its schema and database, or else written as SQL. */
SMEW_CHECKED smew_status catalog_find(const catalog *c, str name, arena *a, const catalog_table **out,
                                      smew_error *err);

/* Appends the table's full name. */
void catalog_put_name(sqlbuf *sql, const catalog_table *table);

/* A row for each column: its name and its type. */
SMEW_CHECKED smew_status catalog_columns(cli_database *db, const catalog_table *table, arena *a, db_rows *out,
                                         smew_error *err);
