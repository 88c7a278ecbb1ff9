/* dotted.h: lets http.status stand for the column "http.status". */
#pragma once
#include "query/statement.h"

/* Whether quotes could be the cure for a statement that failed with this error. */
bool dotted_may_cure(const smew_error *err);

/* Quotes the dotted names that can only be columns, and runs nothing. *sql has a NUL after it, and stays as
 * it is if DuckDB accepts it or no name helps; otherwise its new text, which may have other faults, is in
 * s->memory. It fails for a name that is misspelt or has two readings, and leaves *err alone if it does not.
 */
SMEW_CHECKED smew_status dotted_resolve(query_statement *s, str *sql, smew_error *err);

/* The same for a DELETE that DuckDB cannot run, tried on a table with the same columns. It rewrites s->text.
 */
SMEW_CHECKED smew_status dotted_resolve_delete(query_statement *s, const store_name *stand_in,
                                               smew_error *err);

/* Turns main.t.id into t.id in such a DELETE, whose table has only an alias when it runs. It rewrites
 * s->text. */
SMEW_CHECKED smew_status dotted_shorten_delete(query_statement *s, const store_name *table, smew_error *err);

/* Quotes the dotted names in * RENAME (...), where DuckDB ignores an unknown one. *sql is as for
 * dotted_resolve. */
SMEW_CHECKED smew_status dotted_quote_renamed(query_statement *s, str *sql, smew_error *err);
