/* catalog.h: what smew remembers about a table, in the schema _smew of the table's own database.
 * docs/architecture.md describes these tables. Users may alter a table without smew, so the rows are
 * always read beside DuckDB's catalog, which wins. */
#pragma once
#include "shred/shredder.h"
#include "store/rows.h"
#include "store/table.h"

/* Options that stay with a table. In a request, zero means as stored. */
typedef struct {
    uint32_t max_depth, max_columns;
    bool keep_types;
} table_options;

#define TABLE_DEFAULTS ((table_options){SHRED_DEFAULT_MAX_DEPTH, SHRED_DEFAULT_MAX_COLUMNS, false})

table_options catalog_overlay(table_options given, table_options base);

static inline bool catalog_options_equal(table_options a, table_options b) {
    return a.max_depth == b.max_depth && a.max_columns == b.max_columns && a.keep_types == b.keep_types;
}

/* Gives the defaults for a table that has none. */
SMEW_CHECKED smew_status catalog_read_options(duckdb_connection con, const store_table *table,
                                              table_options *out, smew_error *err);

/* A stored column's `owner`. */
typedef struct {
    str default_sql; /* its ptr is NULL if there is no default */
    bool is_native;  /* smew infers this type by itself */
    bool is_recorded, was_pinned;
    bool has_wide_value; /* that a promotion would change; only a lake notes every such column */
} catalog_column;

/* A table's columns as DuckDB has them, and as smew noted them. */
typedef struct {
    db_rows columns;
    struct column_record *records;
    size_t record_count;
} catalog_listing;

SMEW_CHECKED smew_status catalog_list_columns(duckdb_connection con, const store_table *table, arena *a,
                                              catalog_listing *out, smew_error *err);

/* Adds the columns and maps to the plan. *is_stale says if the rows in _smew need rewriting. */
SMEW_CHECKED smew_status catalog_add_columns(const catalog_listing *listing, arena *a, shred_plan *plan,
                                             bool *is_stale, smew_error *err);

SMEW_CHECKED smew_status catalog_create(duckdb_connection con, const store_name *name, smew_error *err);
/* Also gives the table a new revision, so call it whenever its notes change. */
SMEW_CHECKED smew_status catalog_write_options(duckdb_connection con, const store_name *name,
                                               table_options options, bool is_new, smew_error *err);
SMEW_CHECKED smew_status catalog_write_columns(duckdb_connection con, const store_name *name,
                                               const shred_plan *plan, smew_error *err);
SMEW_CHECKED smew_status catalog_write_rejects(duckdb_connection con, const store_name *name,
                                               const store_rows *rows, smew_error *err);

/* The last async load that is committed for a table of the current database, or with no name for any. */
SMEW_CHECKED smew_status catalog_read_journal(duckdb_connection con, const store_name *name, uint64_t *out,
                                              smew_error *err);
SMEW_CHECKED smew_status catalog_write_journal(duckdb_connection con, const store_name *name,
                                               uint64_t sequence, smew_error *err);

/* These act on every table in _smew that has the columns schema_name and table_name. Kafka's offsets go
 * with the rejects, since both may be there before their table. */
SMEW_CHECKED smew_status catalog_forget(duckdb_connection con, const store_name *name, bool with_rejects,
                                        smew_error *err);
SMEW_CHECKED smew_status catalog_rename(duckdb_connection con, const store_name *name, str new_name,
                                        smew_error *err);

/* Moves a column's retention and pin to its new name. `old` is in lower case. */
SMEW_CHECKED smew_status catalog_rename_column(duckdb_connection con, const store_table *table, str old,
                                               str new_name, smew_error *err);

/* Makes way for a table, if the name is only a short one for a view in _smew, as `logs` is. */
SMEW_CHECKED smew_status catalog_drop_alias(duckdb_connection con, const store_name *name, smew_error *err);

#define PROJECTION_SUFFIX "__proj"
#define PROJECTION_COMMENT "smew projection by " /* and the group set */

/* A projection holds its table's values, so it must go when those are meant to be gone. */
SMEW_CHECKED smew_status catalog_drop_projection(duckdb_connection con, const store_name *name,
                                                 smew_error *err);
