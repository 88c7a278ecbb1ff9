/* session_internal.h: the session's insides, for the files that implement session.h and statement.h. */
#pragma once
#include "query/statement.h"

struct query_session {
    store *store;
    duckdb_connection con;
    query_link link;
    load_run
        run; /* `cancelled` outlasts DuckDB's own flag, which each step clears: parse, prepare, execute */
    bool in_transaction; /* the caller's */
    bool zone_may_have_changed;
};

/* Refuses a statement that an aborted transaction cannot run. */
SMEW_CHECKED smew_status transaction_admit(const query_statement *s, smew_error *err);

/* Commits what query_begin began, or after a failure undoes it. Returns the statement's outcome. */
SMEW_CHECKED smew_status transaction_end_statement(query_statement *s, smew_status rc, smew_error *err);
