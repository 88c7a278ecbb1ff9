/* table.h: which table a name means, and what DuckDB's catalog says of it. */
#pragma once
#include "store/db.h"

/* As the catalog spells it, if the table exists. */
typedef struct {
    str catalog, schema, name;
} store_name;

typedef enum { ENGINE_AS_STORED, ENGINE_DUCKDB, ENGINE_PARQUET, ENGINE_DUCKLAKE } engine_kind;

#define TABLE_STAGING_PREFIX "staged_"

enum { PARTITION_HOUR = 3600, PARTITION_DAY = 86400 };

typedef struct {
    str column;
    int64_t seconds; /* 0 for none, or one of those above */
} table_partitioning;

/* After the column's name, in a partition's folder. */
static inline const char *table_partition_suffix(const table_partitioning *by) {
    return by->seconds == PARTITION_DAY ? "_day" : "_hour";
}

typedef struct {
    store_name name;
    engine_kind engine;
    store_name storage; /* the DuckDB table that has its columns and takes its INSERTs */
    table_partitioning partitioning;
    bool exists;
    bool has_own_schema;           /* its database has the schema _smew */
    bool has_lake, has_retentions; /* and these notes in it, which are made when first needed */
    bool is_plain;  /* has nothing that a copy would lose: constraint, default, index, comment or collation */
    bool has_rules; /* a key, index, check or generated column may stop a column from changing */

} store_table;

/* `text` is `table`, `x.table` or `catalog.schema.table`, where x is an attached catalog or else a schema.
 * With `may_be_plain`, text that fits none of these is one name, dots and all. */
SMEW_CHECKED smew_status table_resolve(duckdb_connection con, str text, bool may_be_plain, arena *a,
                                       store_name *out, smew_error *err);

/* The same for a name already in one to three parts. */
SMEW_CHECKED smew_status table_resolve_parts(duckdb_connection con, const str *parts, size_t count, arena *a,
                                             store_name *out, smew_error *err);

SMEW_CHECKED smew_status table_find(duckdb_connection con, store_name name, arena *a, store_table *out,
                                    smew_error *err);

/* Makes *table a Parquet table, which keeps its columns in a staging table. The arena reports a failure. */
void table_use_parquet(store_table *table, arena *a);

/* Appends users' text as one harmless name in a path, which no other text gives. */
void table_put_path_text(buf *out, str text);

/* A Parquet table's folder in the lake: `table`, or `schema.table` outside the schema main. */
str table_folder_name(const store_name *name, arena *a);

static inline bool table_is_same(const store_name *a, const store_name *b) {
    return str_equal_fold(a->name, b->name) && str_equal_fold(a->schema, b->schema) &&
           str_equal_fold(a->catalog, b->catalog);
}

static inline void table_put_name(sqlbuf *sql, const store_name *name) {
    sqlbuf_format(sql, "$i.$i.$i", name->catalog, name->schema, name->name);
}

/* The same text, in the arena, which also reports a failure. */
str table_quote_name(const store_name *name, arena *a);

/* The condition for the table's rows in one of smew's own tables. */
static inline void table_put_key(sqlbuf *sql, const store_name *name) {
    sqlbuf_format(sql, " WHERE schema_name = $s AND table_name = $s", name->schema, name->name);
}
