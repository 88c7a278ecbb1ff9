#include <stdlib.h>

#include "base/clock.h"
#include "base/relay.h"
#include "query/dialect/dialect.h"
#include "query/guard/guard.h"
#include "query/procedure.h"
#include "query/raw_transforms.h"
#include "query/remote.h"
#include "query/session_internal.h"
#include "query/sharded/sharded.h"
#include "store/ducklake/ducklake.h"
#include "store/lake/lake.h"

smew_status query_session_open(store *s, query_session **out, smew_error *err) {
    query_session *session = calloc(1, sizeof *session);
    if (!session) return err_no_memory(err);
    session->store = s;
    session->rights = QUERY_RIGHTS_OWNER;
    session->definitions = (query_definitions){.lock = PTHREAD_MUTEX_INITIALIZER};
    session->link.interrupted = &session->run.cancelled;
    session->run.threads = store_threads(s) ? store_threads(s) : relay_core_count();
    smew_status rc = store_connect(s, &session->con, err);
    /* DuckDB's default of 10 MiB outgrows the CPU's cache: it is slower, and can take 150 MB more. */
    if (!rc)
        rc = db_run_text(session->con,
                         db_is_older() ? "SET streaming_buffer_size = '1MB'"
                                       : "SET max_streaming_buffer_size = '1MB'",
                         err);
    if (!rc) rc = caster_create(&session->link.caster, err);
    if (!rc) rc = functions_join(session, err);
    if (rc) query_session_close(session);
    *out = rc ? NULL : session;
    return rc;
}

void query_session_close(query_session *session) {
    if (!session || session->remote) return free(session);
    dialect_close_session(session);
    guard_free(session->guard);
    caster_free(session->link.caster);
    functions_leave(session);
    if (session->visit.number) {
        duckdb_query(session->con, "ROLLBACK", NULL);
        lake_end_visit(session->store, session->con, &session->visit);
    }
    adapt_close_session(session);
    duckdb_disconnect(&session->con);
    transaction_forget(session);
    buf_free(&session->transaction.savepoints);
    free(session);
}

static void begin_visit(query_session *session) {
    visit_begin(store_visits(session->store), &session->visit);
}

static void end_visit_if_idle(query_session *session) {
    if (session->in_transaction || session->statement || session->has_result) return;
    adapt_when_idle(session);
    if (!session->is_lent) lake_end_visit(session->store, session->con, &session->visit);
}

bool query_rest_transaction(query_session *session) {
    if (!session->in_transaction || !session->transaction.may_move || session->transaction.wants_snapshot ||
        session->transaction.writes || session->has_result || sharded_client(session))
        return false;
    transaction_restart(session); /* DuckDB takes the next snapshot when a statement needs one */
    if (!session->is_lent) visit_end(store_visits(session->store), &session->visit);
    return true;
}

static void forget_result(void *owner, const query_result *result) {
    query_session *session = owner;
    adapt_end_result(session, result);
    session->has_result = false;
    session->deadline = 0;
    guard_end_reading(session);
    end_visit_if_idle(session);
}

duckdb_connection query_bare_connection(const query_session *session) { return session->con; }

duckdb_connection query_connection(query_session *session) {
    session->is_lent = true;
    begin_visit(session);
    return session->con;
}

duckdb_connection query_lend_connection(query_session *session) {
    adapt_stop_watching(session);
    return query_connection(session);
}

bool query_is_overdue(const query_session *session) {
    int64_t deadline = session->deadline;
    return deadline && clock_micros() > deadline;
}

void query_interrupt(query_session *session) {
    session->run.cancelled = true;
    if (session->remote)
        session->remote->interrupted = true;
    else
        duckdb_interrupt(session->con);
}

smew_status query_fetch(query_session *session, sqlbuf *sql, arena *a, db_rows *out, smew_error *err) {
    if (session->remote) return remote_fetch(session->remote, sql, a, out, err);
    begin_visit(session);
    smew_status rc = db_query(session->con, sql, a, out, err);
    if (rc) session->link.has_failed = true;
    end_visit_if_idle(session);
    return rc;
}

/* An open stream blocks the connection, so the zone is read ahead of the statement that may need it.
 * The read fails in an aborted transaction, where no statement gives rows; the next one tries again. */
void session_refresh_zone(query_session *session) {
    if (!session->zone_may_have_changed) return;
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows found;
    smew_error ignored;
    sqlbuf_raw(&sql, "SELECT current_setting('TimeZone'), current_setting('Calendar')");
    if (!db_query(session->con, &sql, &scratch, &found, &ignored)) {
        caster_set_zone(session->link.caster, db_cell(&found, 0, 0), db_cell(&found, 0, 1));
        session->zone_may_have_changed = false;
    }
    arena_free(&scratch);
}

static bool may_change_settings(smew_sql_kind kind) {
    return kind == SMEW_SQL_SET || kind == SMEW_SQL_RESET || kind == SMEW_SQL_PRAGMA ||
           kind == SMEW_SQL_EXECUTE || kind == SMEW_SQL_EXPLAIN;
}

static const struct {
    smew_sql_kind kind;
    query_handler *handle;
} handlers[] = {
#define QUERY_HANDLER(kind, handler) {SMEW_SQL_##kind, handler},
#include "query/handlers.def"
#undef QUERY_HANDLER
};

/* A second statement would reach DuckDB unseen by any handler. */
static smew_status read_statement(query_statement *s, str text, smew_error *err) {
    const char *nul = text.len ? memchr(text.ptr, '\0', text.len) : NULL;
    if (nul) return err_set(err, SMEW_INVALID, nul - text.ptr, "SQL cannot contain a NUL character");
    if (text.len && memchr(text.ptr, ';', text.len)) {
        smew_sql_piece first = smew_sql_split(SMEW_SQL_DUCKDB, text.ptr, text.len, 0);
        smew_sql_piece second = smew_sql_split(SMEW_SQL_DUCKDB, text.ptr, text.len, first.next);
        if (second.ending != SMEW_SQL_ENDS_EMPTY)
            return err_set(err, SMEW_INVALID, (int64_t)second.start, "give one statement at a time");
        if (first.ending == SMEW_SQL_ENDS_AT_SEMICOLON) text.len = first.end;
    }
    s->text = arena_copy(&s->memory, text);
    if (!s->text.ptr) return err_no_memory(err);
    s->head = smew_sql_classify(SMEW_SQL_DUCKDB, s->text.ptr, s->text.len);
    return SMEW_OK;
}

static smew_status dispatch(query_statement *s, smew_error *err) {
    session_refresh_zone(s->session);
    s->session->zone_may_have_changed |= may_change_settings(s->head.kind);
    smew_status rc = adapt_before_running(s, err);
    if (!rc) rc = procedures_run(s, err);
    for (size_t i = 0; i < COUNT_OF(handlers) && !rc && !s->result; i++)
        if (handlers[i].kind == s->head.kind) rc = handlers[i].handle(s, err);
    if (!rc && !s->result) rc = query_give_text(s, err);
    if (rc && !*err->hint) ingest_schema_explain(s, err);
    if (rc && !*err->hint) sharded_explain(s, err);
    return rc ? rc : raw_transforms_store_definitions(s, err);
}

void session_open_statement(query_session *session, query_statement *s) {
    *s = (query_statement){
        .session = session, .store = session->store, .con = session->con, .run = &session->run};
    session->statement = s;
    adapt_open_statement(s);
    begin_visit(session);
    session->run.cancelled = false;
    if (session->own_time_limit) session->deadline = clock_micros() + session->own_time_limit;
}

smew_status session_close_statement(query_statement *s, smew_status rc, smew_error *err) {
    if (rc == SMEW_CANCELLED && query_is_overdue(s->session))
        err_fill(err, rc, -1, "the query ran past its time limit");
    if (!s->result) s->session->deadline = 0;
    rc = transaction_end_statement(s, rc, err);
    adapt_close_statement(s, rc);
    guard_note_statement(s);
    if (!s->result) guard_end_reading(s->session);
    query_definitions *definitions = &s->session->definitions;
    definitions->are_allowed = false;
    buf_free(&definitions->list);
    arena_free(&definitions->memory);
    s->session->statement = NULL;
    arena_free(&s->memory);
    if (s->result) {
        s->result->when_freed = forget_result;
        s->result->owner = s->session;
        s->session->has_result = true;
    }
    end_visit_if_idle(s->session);
    return rc;
}

smew_status session_run_text(query_statement *s, str text, smew_error *err) {
    smew_status rc = read_statement(s, text, err);
    if (!rc) rc = transaction_admit(s, err);
    if (!rc) rc = transaction_admit_write(s, err);
    if (!rc) rc = tables_await_loads(s, err);
    if (!rc) rc = guard_check(s, err);
    return rc ? rc : dispatch(s, err);
}

smew_status session_give_result(query_statement *s, smew_status rc, query_result **out, smew_error *err) {
    rc = session_close_statement(s, rc, err);
    if (rc) query_result_free(s->result);
    *out = rc ? NULL : s->result;
    return rc;
}

bool session_repeats(const query_statement *s, smew_status rc, unsigned *tries) {
    return rc == SMEW_BUSY && s->owns_transaction && s->has_loaded && !s->has_drained &&
           store_is_lake(s->store) && ducklake_pause(tries, s->run);
}

smew_status session_run(query_session *session, str statement, query_result **out, smew_error *err) {
    query_statement s;
    smew_status rc;
    unsigned tries = 0;
    do {
        session_open_statement(session, &s);
        rc = session->dialect ? dialect_run_text(&s, statement, err) : session_run_text(&s, statement, err);
        rc = session_give_result(&s, rc, out, err);
    } while (session_repeats(&s, rc, &tries));
    return rc;
}

smew_status query_run(query_session *session, str statement, query_result **out, smew_error *err) {
    if (session->remote) return remote_run(session->remote, statement, out, err);
    *out = NULL;
    smew_status rc = transaction_make_ready(session, statement, err);
    return rc ? rc : session_run(session, statement, out, err);
}
