/* calls.h: the calls of raw_* functions that a statement makes directly: in its own text, where they run. One
 * in a view, a macro, PREPARE, EXPLAIN or DESCRIBE is not direct. This reads tokens, so that it serves for
 * all of DuckDB's syntax. In doubt a call is not direct, and a function that writes then fails. */
#pragma once
#include "query/functions.h"
#include "query/statement.h"

typedef struct {
    smew_sql_lexer lexer;
    smew_sql_token before; /* the last token read */
    size_t depth;          /* of brackets */
    bool in_query, has_common_tables;
} calls_finder;

typedef struct {
    str name;              /* without quotes */
    smew_sql_token before; /* what precedes the name and its schema */
    const char *start;     /* just after the opening parenthesis */
    bool may_see_common_tables;
    bool may_be_table; /* by its place; false for a table that is only named like a function */
} query_call;

calls_finder calls_start(str statement, const smew_sql_class *head);

/* Moves to the arguments of the next call. */
bool calls_next(calls_finder *finder, query_call *out);

/* Evaluates the arguments of the call just found, and moves past them. values[i] is for parameters[i], with a
 * NULL ptr if it is NULL or not given. *end is the closing parenthesis. */
SMEW_CHECKED smew_status calls_read_arguments(query_statement *s, calls_finder *finder,
                                              const query_call *call, const function_field *parameters,
                                              size_t positional_count, str *values, const char **end,
                                              smew_error *err);
