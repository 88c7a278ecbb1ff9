/* extra_function.h: adds values to _extra in SQL, as text, since DuckDB's JSON functions would round long
 * numbers.
 *
 *   smew_extra(extra, additions)
 *
 * gives the object `extra`, which may be NULL, with the members of the object `additions`, or NULL if neither
 * has any. Two values for one name form an array. An `extra` that is no object is kept under "_extra". */
#pragma once
#include <duckdb.h>

#include "base/error.h"

SMEW_CHECKED smew_status extra_function_register(duckdb_connection con, smew_error *err);
