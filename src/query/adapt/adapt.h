/* adapt.h: what a session does around each statement so that the layout can follow the workload: it marks the
 * tables that the statement may write, and counts what it asked. docs/adapting.md says what users see. */
#pragma once
#include "query/statement.h"

/* A session's own. Zeroed, it is ready. */
typedef struct {
    smew_sql_parser *parser;
    smew_sql_emitter *emitter;
    uint64_t since; /* the watch's time before the transaction, or the lone statement, began */

    bool must_settle;
    bool is_unwatched; /* it may write anything at any time, until it closes */
    bool has_prepared_change, has_prepared_update;
    bool has_aggregate_macro; /* so count, sum, min or max may not be DuckDB's */

    struct {
        str search_path, catalog, schema;
        arena memory;
    } place;

    /* Of the statement whose result is open. */
    buf digest;
    uint64_t digest_hash;
    int64_t planning_micros;
    query_statement unobserved; /* a prepared one, whose client need not wait while it is counted */
} adapt_session;

adapt_session *adapt_of(const query_statement *s);

/* ---- The session calls these, in this order. ---- */

void adapt_open_statement(query_statement *s);
SMEW_CHECKED smew_status adapt_before_running(query_statement *s, smew_error *err);
void adapt_close_statement(query_statement *s, smew_status rc);
void adapt_end_result(query_session *session, const query_result *result);
void adapt_when_idle(query_session *session); /* it has no statement, result or transaction */
void adapt_close_session(query_session *session);

/* For a session whose connection others can use. */
void adapt_stop_watching(query_session *session);

/* ---- For the files of this folder. ---- */

/* The statement lives until the next call. NULL if the text is too long to be worth reading, or memory ran
 * out. */
const smew_sql_statement *adapt_parse(query_statement *s, str text);

/* Where a bare name is looked for first. It may run a query, so call it before the statement has a result. */
SMEW_CHECKED smew_status adapt_find_place(query_statement *s, store_name *out, smew_error *err);

SMEW_CHECKED smew_status writes_mark(query_statement *s, smew_error *err);

/* Counts the columns that a statement's tree filters and groups by. Bare names are in `place`. */
void observe_columns(query_statement *s, const smew_sql_node *tree, store_name place);
