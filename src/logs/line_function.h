/* line_function.h: smew_log_line(rebuilt, template, params, separators, body, template_id, template_version),
 * a row's line as a BLOB. It does in C, and to the byte, what the view `logs` does in SQL.
 * Call it in system.main, where no macro can take its place. */
#pragma once
#include "store/db.h"
#include "store/store.h"

/* Does nothing after the first time for a store. */
SMEW_CHECKED smew_status line_function_register(store *s, duckdb_connection con, smew_error *err);
