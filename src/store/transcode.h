/* transcode.h: a query's rows as one Parquet file, by smew's encoder. DuckDB's own writer keeps room for
 * every NULL, and takes gigabytes on a wide table; this holds a few row groups' values, whatever the width.
 */
#pragma once
#include "parquet/parquet.h"
#include "store/db.h"
#include "store/rows.h"

/* The query must have the schema's columns, by name. Writes them in its order to `fd`, which stays the
 * caller's. */
SMEW_CHECKED smew_status store_transcode(duckdb_connection con, str query, const parquet_schema *schema,
                                         int fd, const load_run *run, int64_t *rows, smew_error *err);
