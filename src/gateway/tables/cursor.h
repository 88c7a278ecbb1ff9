/* cursor.h: a place in a table's order: a row's sort values, and its position in the table, which settles
 * ties.
 *
 * Positions hold while rows are added, but not once rows are moved. DuckDB keeps no record of that, so a
 * cursor carries a print of the rows up to its own, and is expired when the table no longer fits it. */
#pragma once
#include "gateway/tables/print.h"

enum { CURSOR_MAX_KEYS = 16 };

typedef struct {
    const table_column *column;
    bool is_descending, has_nulls_first;
} sort_key;

typedef struct {
    sort_key keys[CURSOR_MAX_KEYS];
    size_t count;
} sort_order;

typedef struct {
    bool is_given;
    int64_t position;
    str values[CURSOR_MAX_KEYS]; /* as text; one has no ptr for a NULL */
} table_cursor;

str cursor_write(const table_read *r, const sort_order *order, const table_print *print,
                 const table_cursor *cursor, arena *a);

/* Reads the argument of this name, if there is one. */
SMEW_CHECKED smew_status cursor_read(graphql_call *call, const char *argument, const sort_order *order,
                                     table_cursor *out, smew_error *err);

/* Appends a condition that is true for the rows after the cursor, or before it, and false for all others. */
void cursor_put_condition(bound_sql *b, const sort_order *order, const table_cursor *cursor, bool is_before);
