/* transaction.c: whether the caller is in a transaction. DuckDB's C API does not say, so the session follows
 * the statements, and asks only when in doubt. As in DuckDB, every failure aborts a transaction. */
#include "query/remote.h"
#include "query/session_internal.h"
#include "query/sharded/sharded.h"

query_transaction query_transaction_state(const query_session *session) {
    if (session->remote) return session->remote->transaction;
    if (!session->in_transaction) return QUERY_IDLE;
    return session->link.has_failed ? QUERY_ABORTED : QUERY_IN_TRANSACTION;
}

void transaction_forget(query_session *session) {
    arena_free(&session->uncommitted.memory);
    session->uncommitted.transforms = NULL;
}

static smew_status read_transaction_id(query_session *session, int64_t *id, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql, "SELECT system.main.current_transaction_id()::BIGINT");
    smew_status rc = db_query(session->con, &sql, &scratch, &found, err);
    if (!rc) *id = db_int(found.cells[0]);
    arena_free(&scratch);
    return rc;
}

/* Outside a transaction each statement has an id of its own. In an aborted one, none runs. */
void query_catch_up(query_session *session) {
    session->zone_may_have_changed = true;
    int64_t first = 0, second = 0;
    smew_error err;
    smew_status rc;
    do {
        rc = read_transaction_id(session, &first, &err);
        if (!rc) rc = read_transaction_id(session, &second, &err);
    } while (rc == SMEW_CANCELLED);
    session->link.has_failed = rc != SMEW_OK;
    session->in_transaction =
        rc ? session->in_transaction || strstr(err.message, "is aborted") : first == second;
    if (!session->in_transaction) transaction_forget(session);
}

static bool ends_transaction(smew_sql_kind kind) {
    return kind == SMEW_SQL_COMMIT || kind == SMEW_SQL_ROLLBACK;
}

smew_status transaction_admit(const query_statement *s, smew_error *err) {
    if (query_transaction_state(s->session) != QUERY_ABORTED || ends_transaction(s->head.kind) ||
        s->head.kind == SMEW_SQL_EMPTY)
        return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1,
                   "TransactionContext Error: Current transaction is aborted (please ROLLBACK)");
}

static void note_boundary(query_session *session, bool begins, bool is_read_only) {
    session->in_transaction = begins;
    session->link.has_failed = false;
    session->transaction.is_read_only = is_read_only;
    session->transaction.may_move = query_dialect(session) == SMEW_SQL_POSTGRESQL;
    session->transaction.writes = session->transaction.savepoints.len = 0;
    transaction_forget(session);
}

/* An interrupt may stop even these, and the transaction must not be left as it is. */
static void run_regardless(duckdb_connection con, const char *sql) {
    smew_error err;
    while (db_run_text(con, sql, &err) == SMEW_CANCELLED) continue;
}

void transaction_abandon(query_session *session) {
    sharded_roll_back(session);
    if (session->in_transaction) run_regardless(session->con, "ROLLBACK");
    note_boundary(session, false, false);
}

/* DuckDB's COMMIT of an aborted transaction reports success, though it rolls back. If backends were written,
 * DuckDB was not, so nothing can fail once they have committed. */
smew_status transaction_control(query_statement *s, smew_error *err) {
    query_session *session = s->session;
    bool commits = s->head.kind == SMEW_SQL_COMMIT;
    if (commits && query_transaction_state(session) == QUERY_ABORTED) {
        transaction_abandon(session);
        return err_set(err, SMEW_INVALID, -1,
                       "the transaction was rolled back, because a statement in it had failed");
    }
    bool is_backends = commits && sharded_has_written(session);
    smew_status rc = commits ? sharded_commit(session, err) : SMEW_OK;
    if (rc || is_backends) {
        transaction_abandon(session);
        return rc ? rc : query_give_nothing(s, err);
    }
    rc = query_give_text(s, err);
    if (rc)
        query_catch_up(session); /* a conflict ends it, and bad syntax does not */
    else
        note_boundary(session, s->head.kind == SMEW_SQL_BEGIN, strcasestr(s->text.ptr, "ONLY"));
    if (!session->in_transaction) sharded_roll_back(session);
    return rc;
}

/* EXPLAIN ANALYZE BEGIN does begin. */
smew_status transaction_explain(query_statement *s, smew_error *err) {
    str inner = str_skip(s->text, s->head.inner);
    smew_sql_kind kind = smew_sql_classify(SMEW_SQL_DUCKDB, inner.ptr, inner.len).kind;
    if (kind != SMEW_SQL_BEGIN && !ends_transaction(kind)) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1, "%s has no plan to explain", smew_sql_kind_name(kind));
}

smew_status query_begin(query_statement *s, smew_error *err) {
    if (s->is_atomic) return SMEW_OK;
    s->is_atomic = true;
    s->owns_transaction = !s->session->in_transaction && !s->session->is_reading;
    return s->owns_transaction ? db_run_text(s->con, "BEGIN", err) : SMEW_OK;
}

void transaction_restart(query_session *session) {
    run_regardless(session->con, "ROLLBACK");
    run_regardless(session->con, session->transaction.is_read_only ? "BEGIN READ ONLY" : "BEGIN");
    session->transaction.writes = 0;
    transaction_forget(session);
}

static bool may_have_written(const query_statement *s) {
    if (s->receipts || s->session->definitions.are_allowed) return true;
    smew_sql_kind kind = s->head.kind;
    if (kind == SMEW_SQL_EXPLAIN && s->head.inner)
        kind =
            smew_sql_classify(SMEW_SQL_DUCKDB, s->text.ptr + s->head.inner, s->text.len - s->head.inner).kind;
    switch (kind) {
    case SMEW_SQL_SELECT: return s->session->adapt.is_unwatched || query_has_nested_write(s->text.ptr);
    case SMEW_SQL_EMPTY:
    case SMEW_SQL_SHOW:
    case SMEW_SQL_DESCRIBE:
    case SMEW_SQL_SET:
    case SMEW_SQL_RESET:
    case SMEW_SQL_USE:
    case SMEW_SQL_BEGIN:
    case SMEW_SQL_SAVEPOINT:
    case SMEW_SQL_RELEASE:
    case SMEW_SQL_ROLLBACK:
    case SMEW_SQL_PREPARE:
    case SMEW_SQL_DEALLOCATE: return false;
    default: return true;
    }
}

smew_status transaction_admit_write(const query_statement *s, smew_error *err) {
    bool mixes = s->session->dialect && sharded_has_written(s->session) && s->head.kind != SMEW_SQL_COMMIT &&
                 (may_have_written(s) || query_calls_writer(s->text));
    return mixes ? sharded_refuse_mixing(err) : SMEW_OK;
}

/* Where DuckDB's own verdict is enough, a savepoint or a MySQL client may yet carry the transaction on. */
static bool must_abort_engine(const query_statement *s) {
    return !s->session->dialect || s->is_atomic || s->session->is_lent;
}

smew_status transaction_end_statement(query_statement *s, smew_status rc, smew_error *err) {
    if (s->owns_transaction) {
        if (!rc && s->run->cancelled) rc = err_set(err, SMEW_CANCELLED, -1, "interrupted");
        if (!rc) rc = db_run_text(s->con, "COMMIT", err);
        if (rc) run_regardless(s->con, "ROLLBACK");
    } else if (rc && s->session->in_transaction) {
        /* DuckDB may not have seen the failure, and others can reach its connection. */
        s->session->link.has_failed = true;
        if (must_abort_engine(s)) run_regardless(s->con, "SELECT system.main.error('a statement failed')");
    } else if (s->session->in_transaction && s->session->dialect) {
        s->session->transaction.writes += may_have_written(s);
    }
    return rc;
}
