/* settings.h: smew's settings, which settings.def lists. DuckDB holds their values, so SET, RESET,
 * current_setting and duckdb_settings treat them like its own. */
#pragma once
#include "query/statement.h"

SMEW_CHECKED smew_status settings_register(duckdb_connection con, smew_error *err);

/* Any of the session's settings, by its full name, as text in s->memory. It runs no query. NULL is empty. */
str settings_read(query_statement *s, const char *name);
