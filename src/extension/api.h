/* api.h: an extension may not link DuckDB, whose functions reach it as a table. So that the objects of the
 * program can serve here too, each duckdb_* symbol is defined as a jump through that table. */
#pragma once
#include <duckdb.h>

#include "base/error.h"

/* Call it before any other function of DuckDB's. It refuses a second DuckDB library in one process. */
SMEW_CHECKED smew_status extension_take_api(const void *table, smew_error *err);

/* A handle to connect with, which does not hold the database open. It stays where it is, and is never closed.
 */
typedef struct {
    void *wrapper[2], *owner[2];
} extension_handle;

/* Takes the one that DuckDB lends while the extension loads. */
SMEW_CHECKED smew_status extension_keep_database(duckdb_extension_info info, duckdb_database lent,
                                                 extension_handle *kept, duckdb_database *out,
                                                 smew_error *err);
