/* table.h: which table a name means, and what DuckDB's catalog says of it. */
#pragma once
#include "store/db.h"

/* As the catalog spells it, if the table exists. */
typedef struct {
    str catalog, schema, name;
} store_name;

typedef enum { ENGINE_AS_STORED, ENGINE_DUCKDB } engine_kind;

typedef struct {
    store_name name;
    engine_kind engine;
    store_name storage; /* the DuckDB table that has its columns and takes its INSERTs */
    bool exists;
    bool has_own_schema; /* its database has the schema _smew */
    bool is_plain;  /* has nothing that a copy would lose: constraint, default, index, comment or collation */
    bool has_rules; /* a key, index, check or generated column may stop a column from changing */
    uint64_t estimated_rows;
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

static inline void table_put_name(sqlbuf *sql, const store_name *name) {
    sqlbuf_format(sql, "$i.$i.$i", name->catalog, name->schema, name->name);
}

/* The same text, in the arena, which also reports a failure. */
str table_quote_name(const store_name *name, arena *a);

/* The condition for the table's rows in one of smew's own tables. */
static inline void table_put_key(sqlbuf *sql, const store_name *name) {
    sqlbuf_format(sql, " WHERE schema_name = $s AND table_name = $s", name->schema, name->name);
}
