/* session_internal.h: the session's insides, for the files that implement session.h and statement.h. */
#pragma once
#include "ingest/transform.h"
#include "query/access.h"
#include "query/adapt/adapt.h"
#include "query/statement.h"
#include "store/visits.h"

/* What raw_transform_define has gathered in the running statement, on any of DuckDB's threads. */
typedef struct {
    pthread_mutex_t lock;
    bool are_allowed;
    buf list; /* transform */
    arena memory;
} query_definitions;

struct query_session {
    struct query_remote *remote; /* if set, nothing else is */
    store *store;
    duckdb_connection con;
    query_rights rights;
    struct query_server_host *server_host; /* NULL where raw_serve cannot run */
    struct query_guard *guard;             /* NULL for the owner */
    struct dialect_session *dialect;       /* NULL while it speaks DuckDB's SQL */
    query_link link;
    load_run
        run; /* `cancelled` outlasts DuckDB's own flag, which each step clears: parse, prepare, execute */
    bool is_reading;     /* in a transaction of the guard's, for one statement */
    bool in_transaction; /* the caller's */
    struct {
        bool is_manual, is_read_only;
        bool may_move;       /* to a later snapshot, since the client has not relied on this one */
        bool wants_snapshot; /* its level is REPEATABLE READ, so it may never move */
        uint64_t writes;     /* statements that succeeded in it, and may have written */
        buf savepoints;
    } transaction;
    int64_t time_limit_ms; /* of a statement, or 0; asking DuckDB for it is slow */
    bool zone_may_have_changed;
    int64_t own_time_limit;   /* microseconds, where DuckDB keeps no limit itself */
    _Atomic int64_t deadline; /* of the running statement by that limit, or 0 */
    adapt_session adapt;

    /* Open from a statement's start until its result is freed and its transaction over. */
    store_visit visit;
    bool has_result;
    bool is_lent; /* its connection may be in use at any time */

    /* For the functions that DuckDB calls. */
    duckdb_client_context context;
    idx_t connection_id;
    query_session *next;        /* of the same store */
    query_statement *statement; /* NULL between statements */
    int64_t last_ticket;
    query_definitions definitions;
    struct {
        const transform *transforms; /* all of them, if the caller's transaction has defined any */
        size_t transform_count;
        arena memory;
    } uncommitted;
};

/* These bracket all that a caller asks for. Closing ends what query_begin began, and returns the outcome. */
void session_open_statement(query_session *session, query_statement *s);
SMEW_CHECKED smew_status session_close_statement(query_statement *s, smew_status rc, smew_error *err);

/* Whether a closed statement should run again, after a pause that this takes: a load of its own, which lost
 * to another process on a lake. */
bool session_repeats(const query_statement *s, smew_status rc, unsigned *tries);

/* Closes the statement, and hands over its result unless it failed. */
SMEW_CHECKED smew_status session_give_result(query_statement *s, smew_status rc, query_result **out,
                                             smew_error *err);

/* query_run, without the BEGIN or COMMIT that MySQL may imply. */
SMEW_CHECKED smew_status session_run(query_session *session, str statement, query_result **out,
                                     smew_error *err);

/* In an open statement: takes DuckDB's SQL through the guard and the handlers, and sets s->result. */
SMEW_CHECKED smew_status session_run_text(query_statement *s, str text, smew_error *err);

/* Gives a hint to a failure that came of taking the schema ingest for a real one. */
void ingest_schema_explain(const query_statement *s, smew_error *err);

/* Stores the async loads of a table that the statement changes. Call it before any snapshot is taken. */
SMEW_CHECKED smew_status tables_await_loads(query_statement *s, smew_error *err);

/* Drops what the session kept for the caller's transaction. */
void transaction_forget(query_session *session);

/* Tells the caster of the session's time zone, if that may have changed. */
void session_refresh_zone(query_session *session);

/* Refuses a write to smew's own tables in a transaction that has written to a backend. */
SMEW_CHECKED smew_status transaction_admit_write(const query_statement *s, smew_error *err);

/* Rolls the caller's transaction back, and ends it. */
void transaction_abandon(query_session *session);

/* Gives the caller's transaction a fresh start in DuckDB, which undoes all its writes. */
void transaction_restart(query_session *session);

/* Before a statement opens: lets a MySQL transaction go on after a failure, if no write was lost, and runs
 * the BEGIN or COMMIT that the text implies. */
SMEW_CHECKED smew_status transaction_make_ready(query_session *session, str text, smew_error *err);

/* Whether a query holds a change, as in WITH x AS (INSERT ... RETURNING *) FROM x. */
bool query_has_nested_write(const char *sql);

/* What a prepared statement lends to each of its runs. */
typedef struct query_binding {
    const smew_sql_value *values;
    size_t count;
    const struct dialect_type *declared;
    size_t declared_count;
    duckdb_prepared_statement statement; /* DuckDB's, of `sql`; or NULL */
    buf sql;
} query_binding;

SMEW_CHECKED smew_status prepared_bind(const query_binding *binding, smew_error *err);

/* Refuses a statement that an aborted transaction cannot run. */
SMEW_CHECKED smew_status transaction_admit(const query_statement *s, smew_error *err);

/* Commits what query_begin began, or after a failure undoes it. Returns the statement's outcome. */
SMEW_CHECKED smew_status transaction_end_statement(query_statement *s, smew_status rc, smew_error *err);
