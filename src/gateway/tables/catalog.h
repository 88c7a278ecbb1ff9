/* catalog.h: the tables as they were at one time, and the schema made from them. It is only read once it is
 * built. A field of Query has its served_table as its data, and a field that stands for a column has its
 * table_column. */
#pragma once
#include "gateway/tables/scalars.h"
#include "store/table.h"

typedef struct {
    store_name name;
    bool is_parquet;
    table_column *columns;
    size_t column_count;
} served_table;

typedef struct table_catalog {
    graphql_schema *schema; /* whose arena holds the tables */
    uint64_t version;
    bool has_sorts; /* the table _smew.sorts */
    _Atomic unsigned users;
} table_catalog;

/* A number that changes with the tables' definitions. */
SMEW_CHECKED smew_status catalog_read_version(duckdb_connection con, uint64_t *out, smew_error *err);

/* Its one user is the caller. */
SMEW_CHECKED smew_status catalog_build(duckdb_connection con, uint64_t version, table_catalog **out,
                                       smew_error *err);
void catalog_release(table_catalog *catalog);

/* In types.c: adds what all tables share, and then one table under a name. */
void types_define_shared(graphql_schema *s);
void types_define_table(graphql_schema *s, const served_table *table, str label);
