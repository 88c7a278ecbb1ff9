/* session.h: the one door for SQL. Every edge hands its text to a session, which owns one connection.
 * A session belongs to one thread at a time, and has at most one open result. */
#pragma once
#include "query/result.h"
#include "store/db.h"
#include "store/store.h"

typedef struct query_session query_session;

/* The store must outlive the session. Closing rolls back an open transaction. */
SMEW_CHECKED smew_status query_session_open(store *s, query_session **out, smew_error *err);
void query_session_close(query_session *session);

/* Starts one statement; query_result_next streams its rows. Text that holds only comments gives a
 * QUERY_NOTHING result. Free the result before the next statement. Any failure aborts a transaction. */
SMEW_CHECKED smew_status query_run(query_session *session, str statement, query_result **out,
                                   smew_error *err);

/* Whether the statement calls a function that writes, such as raw_ingest. */
bool query_calls_writer(str statement);

/* Runs one of smew's own statements, as db_query does, and frees *sql. */
SMEW_CHECKED smew_status query_fetch(query_session *session, sqlbuf *sql, arena *a, db_rows *out,
                                     smew_error *err);

typedef enum {
    QUERY_IDLE, /* each statement commits by itself */
    QUERY_IN_TRANSACTION,
    QUERY_ABORTED /* only ROLLBACK runs; COMMIT also rolls back, and then fails */
} query_transaction;

query_transaction query_transaction_state(const query_session *session);

/* For a client that has gone silent. Drivers begin transactions unasked, so one that has written nothing,
 * locked nothing and not asked for a snapshot lets go of its snapshot and stays open. False for any other. */
bool query_rest_transaction(query_session *session);

/* With autocommit off, a MySQL session begins a transaction before a statement that uses a table. */
void query_set_autocommit(query_session *session, bool is_on);
bool query_autocommits(const query_session *session);

/* For a caller who goes round the session. It stays the session's. smew cannot tell what such a caller is
 * reading, so from now on no Parquet file is deleted until the session closes. */
duckdb_connection query_connection(query_session *session);

/* The same, for a caller who makes visits of its own, and so may delete files: see store/visits.h. */
duckdb_connection query_bare_connection(const query_session *session);

/* The same for code that may write without marking the table in store/watch.h, as a user's may. No projection
 * is then read until the session closes. */
duckdb_connection query_lend_connection(query_session *session);

/* Learns what statements on that connection did to the transaction and the time zone. */
void query_catch_up(query_session *session);

/* Makes the running statement fail with SMEW_CANCELLED. Safe from any thread, and in a signal handler. */
void query_interrupt(query_session *session);
