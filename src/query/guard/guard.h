/* guard.h: checks a network client's statement before DuckDB prepares it. */
#pragma once
#include "query/statement.h"

/* Gives SMEW_DENIED for what the session's rights do not allow. */
SMEW_CHECKED smew_status guard_check(query_statement *s, smew_error *err);
