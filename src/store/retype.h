/* retype.h: SQL that takes a stored value from one type to another. Each `value` is trusted SQL, and each
 * type is a name as DuckDB prints it. */
#pragma once
#include "base/column.h"
#include "base/sqlbuf.h"
#include "store/fit_function.h"

/* Whether smew infers this type by itself. *nearest is then that type, and else one that holds all its
 * values. */
bool retype_is_native(str type, column_type *nearest);

/* Whether objects belong in a column of this type whole. */
bool retype_takes_objects(str type);

/* The value in a wider type, spelt as a load spells it in text and JSON. It uses only DuckDB's own
 * functions, because the write-ahead log and views keep it. */
void retype_put_widened(sqlbuf *sql, str value, str from, column_type to);

/* A value given as JSON text, in any type, or NULL if it does not fit. It needs smew_fit. */
void retype_put_fitted(sqlbuf *sql, str json, str to, fit_mode mode);
