/* fit_function.h: the shredder's rule for what fits a type, offered to SQL, so that stored values and
 * DuckDB's other types follow the same rule as a load.
 *
 *   smew_fit(json, type, mode)
 *
 * gives the JSON value as text that DuckDB casts to the type, with one spelling for each value, or NULL
 * if it does not fit. `type` is one that smew writes, or NUMBER for any exact number, or a list of either;
 * a list comes back as a JSON array of such texts. */
#pragma once
#include <duckdb.h>

#include "base/error.h"

typedef enum {
    FIT_AS_IS,    /* text stays text, and numbers numbers */
    FIT_CONVERTS, /* as a pinned column does */
    FIT_ROUNDS    /* and also takes a value that only rounds to the type */
} fit_mode;

SMEW_CHECKED smew_status fit_function_register(duckdb_connection con, smew_error *err);
