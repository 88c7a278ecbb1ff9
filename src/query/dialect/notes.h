/* notes.h: what a column's declared type says, where neither DuckDB's type nor a CHECK can hold it. DuckDB
 * adds no CHECK to a table that exists, and changes no type that has one. So the first line of the column's
 * comment notes it, as in "declared varchar(9)", and follows the column when it is renamed or dropped.
 *
 * A note is varchar(n), char(n), tinyint(1), json, or places(n) for the fraction of a second. */
#pragma once
#include "query/dialect/type.h"

#define NOTE_START "declared "
#define NOTE_PATTERN                                                                                         \
    "'^" NOTE_START "(?:((?:varchar|char|tinyint|places)\\(\\d+\\)|json)|nothing)(?:\\n|\\z)'"

/* SQL for the two parts of a comment. Each is NULL if it is absent. */
#define SQL_NOTE(comment) "nullif(regexp_extract(" comment ", " NOTE_PATTERN ", 1), '')"
#define SQL_REMARK(comment) "nullif(regexp_replace(" comment ", " NOTE_PATTERN ", ''), '')"

/* Ignores a note that does not fit the type, which other SQL may have changed since. */
void notes_apply(str note, dialect_type *type);
