/* merge.h: queries over several shards. The shards run the fragments that shard/plan/plan.h cuts, and DuckDB
 * runs the rest.
 *
 * Each function sets s->result, with its labels, and holds no link when it returns. A caller that wants the
 * rows itself takes the result and clears s->result. `parsed` is in the session's dialect, with the values of
 * its parameters written in, and the caller has checked that the session may read mapped tables. */
#pragma once
#include "query/statement.h"

/* The statement is a query. With `is_written` its rows are for a table, so none of their digits is rounded
 * away. */
SMEW_CHECKED smew_status merge_select(query_statement *s, const smew_sql_statement *parsed, bool is_written,
                                      smew_error *err);

/* A statement on smew's own tables, such as INSERT or CREATE TABLE AS, whose queries read mapped ones. */
SMEW_CHECKED smew_status merge_statement(query_statement *s, const smew_sql_statement *parsed,
                                         smew_error *err);

/* A row for each statement that a backend would get, and one for the merge. It runs none of them. */
SMEW_CHECKED smew_status merge_explain(query_statement *s, const smew_sql_statement *parsed,
                                       const smew_sql_node *query, smew_error *err);
