/* home.h: where a database's lake is, for smew and for the views. */
#pragma once
#include "store/db.h"

#define HOME_SUFFIX ".lake"

enum { HOME_CATALOG, HOME_ROOT, HOME_IS_WRITABLE, HOME_HAS_PARTS };

/* Gives those columns for each database that is a file, the one opened first before the others. */
SMEW_CHECKED smew_status home_list(duckdb_connection con, arena *a, db_rows *out, smew_error *err);

/* The lake folder as an absolute path, with a NUL after it. Refuses a database that is not a file. */
SMEW_CHECKED smew_status home_find(duckdb_connection con, str catalog, arena *a, str *root, smew_error *err);

/* Appends the statements that make the macro _smew.lake_files(list of relative paths). */
void home_put_macros(sqlbuf *sql, str catalog, str root);

/* Appends the root as DuckDB's readers need it, since they take every path for a pattern. */
void home_put_pattern(buf *out, str root);
