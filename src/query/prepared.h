/* prepared.h: statements with parameters, for a session that speaks MySQL or PostgreSQL. Each run passes
 * through the same checks and handlers as query_run's text, but its tree, its translation and what DuckDB
 * parsed are kept. Where DuckDB cannot take a parameter, as in raw_ingest($1, $2) or SET, the values are
 * written into the text. A statement belongs to its session, and is freed before it. */
#pragma once
#include "query/dialect/dialect.h"

typedef struct query_prepared query_prepared;

/* `text` is one statement. Only its syntax is checked here. */
SMEW_CHECKED smew_status query_prepare(query_session *session, str text, query_prepared **out,
                                       smew_error *err);
void query_prepared_free(query_prepared *prepared); /* its result may outlive it */

/* For its kind and its count of parameters. */
const smew_sql_statement *query_prepared_parsed(const query_prepared *prepared);

/* Says what the client declared. Those that are UNTYPED, or past `count`, are inferred. It is cheap to repeat
 * with the same types. */
void query_declare_parameters(query_prepared *prepared, const dialect_type *types, size_t count);

typedef struct {
    const dialect_type *parameters; /* never UNTYPED */
    size_t parameter_count;
    const dialect_column *columns;
    size_t column_count; /* 0 if the statement gives no rows */
} query_description;

/* Changes nothing, but is checked and can fail as a statement does. *out lives until the next description. */
SMEW_CHECKED smew_status query_describe(query_prepared *prepared, query_description *out, smew_error *err);

/* As query_run, with a value for each parameter, borrowed for the call. A value of any type may be given as a
 * STRING, spelt as a quoted literal of the dialect would be. */
SMEW_CHECKED smew_status query_execute(query_prepared *prepared, const smew_sql_value *values, size_t count,
                                       query_result **out, smew_error *err);
