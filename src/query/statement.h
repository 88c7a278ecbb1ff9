/* statement.h: a statement on its way through the session, for the handlers that handlers.def lists.
 *
 * The handlers for its kind run in order until one gives a result or fails. One that returns SMEW_OK with
 * no result has declined, or only rewritten the text. If none gives a result, DuckDB runs the text.
 * Invariant: after query_begin, the statement takes effect whole or not at all. */
#pragma once
#include "query/session.h"
#include "query/tokens.h"
#include "store/rows.h"
#include "store/table.h"

typedef struct {
    query_session *session;
    store *store;
    duckdb_connection con;
    load_run *run; /* query_interrupt sets its `cancelled` */
    str text;      /* one statement, with a NUL after it */
    smew_sql_class head;
    arena memory; /* freed when query_run returns, which is before the result is read */
    query_result *result;
    bool is_atomic, owns_transaction; /* set by query_begin */
    bool has_loaded, has_drained;     /* the second if some input cannot be read again */
    bool has_stand_ins; /* it is only being described, so an empty table may stand for one on backends */
    struct procedure_receipt *receipts;
    struct listing_rows *listings;
    struct query_merge *merge;     /* while a query over several shards is being started */
    struct query_binding *binding; /* of a prepared statement */
    struct {
        str text; /* as it was given; it has no ptr if the statement is not counted */
        store_name place;
        int64_t started_at;
    } observed;
} query_statement;

typedef smew_status query_handler(query_statement *s, smew_error *err);

#define QUERY_HANDLER(kind, handler) query_handler handler;
#include "query/handlers.def"
#undef QUERY_HANDLER

/* Call it before the first write, and before the reads that decide one. From then on s->con is in a
 * transaction: the caller's, which a failure aborts, or else one that ends with the statement. */
SMEW_CHECKED smew_status query_begin(query_statement *s, smew_error *err);

/* Each of these sets s->result. The first runs one statement, and frees *sql. */
SMEW_CHECKED smew_status query_give_sql(query_statement *s, sqlbuf *sql, smew_error *err);
SMEW_CHECKED smew_status query_give_count(query_statement *s, uint64_t changed_rows, smew_error *err);
SMEW_CHECKED smew_status query_give_nothing(query_statement *s, smew_error *err);

/* Runs s->text, for a handler that has more to do afterwards. */
SMEW_CHECKED smew_status query_give_text(query_statement *s, smew_error *err);

/* Starts a query for the handler itself to read, and frees *sql. The connection is busy until *out is freed.
 */
SMEW_CHECKED smew_status query_stream(query_statement *s, sqlbuf *sql, query_result **out, smew_error *err);

/* Replaces s->text and s->head, for later handlers and DuckDB, and frees *sql. */
SMEW_CHECKED smew_status query_rewrite(query_statement *s, sqlbuf *sql, smew_error *err);

/* A name or a string without its quotes, and with a NUL after it. Empty for an absent token, and if memory
 * runs out, which shows in s->memory.failed. */
str query_unquote(query_statement *s, smew_sql_token token);

static inline str query_text_before(const query_statement *s, smew_sql_token token) {
    return str_between(s->text.ptr, token.text);
}
static inline str query_text_after(const query_statement *s, smew_sql_token token) {
    return str_between(token.text + token.length, s->text.ptr + s->text.len);
}
