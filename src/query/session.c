#include "query/session.h"

#include <stdlib.h>

#include "smew_sql.h"

struct query_session {
    duckdb_connection con;
    query_caster *caster;
    atomic_bool interrupted; /* DuckDB clears its own flag at each step: parse, prepare, execute */
    bool zone_may_have_changed;
};

smew_status query_session_open(store *s, query_session **out, smew_error *err) {
    query_session *session = calloc(1, sizeof *session);
    if (!session) return err_no_memory(err);
    smew_status rc = store_connect(s, &session->con, err);
    /* DuckDB's default of 10 MiB outgrows the CPU's cache: it is slower, and can take 150 MB more. */
    if (!rc) rc = db_run_text(session->con, "SET max_streaming_buffer_size = '1MB'", err);
    if (!rc) rc = caster_create(&session->caster, err);
    if (rc) query_session_close(session);
    *out = rc ? NULL : session;
    return rc;
}

void query_session_close(query_session *session) {
    if (!session) return;
    caster_free(session->caster);
    duckdb_disconnect(&session->con);
    free(session);
}

void query_interrupt(query_session *session) {
    session->interrupted = true;
    duckdb_interrupt(session->con);
}

smew_status query_fetch(query_session *session, sqlbuf *sql, arena *a, db_rows *out, smew_error *err) {
    return db_query(session->con, sql, a, out, err);
}

/* An open stream blocks the connection, so the zone is read ahead of the statement that may need it.
 * The read fails in an aborted transaction, where no statement gives rows; the next one tries again. */
static void refresh_zone(query_session *session) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows found;
    smew_error ignored;
    sqlbuf_raw(&sql, "SELECT current_setting('TimeZone'), current_setting('Calendar')");
    if (!db_query(session->con, &sql, &scratch, &found, &ignored)) {
        caster_set_zone(session->caster, db_cell(&found, 0, 0), db_cell(&found, 0, 1));
        session->zone_may_have_changed = false;
    }
    arena_free(&scratch);
}

static bool may_change_settings(smew_sql_kind kind) {
    return kind == SMEW_SQL_SET || kind == SMEW_SQL_RESET || kind == SMEW_SQL_PRAGMA ||
           kind == SMEW_SQL_EXECUTE || kind == SMEW_SQL_EXPLAIN;
}

static smew_status fail(query_session *session, const char *message, smew_error *err) {
    if (session->interrupted) return err_set(err, SMEW_CANCELLED, -1, "interrupted");
    return err_set(err, SMEW_INVALID, -1, "%s", message ? message : "DuckDB gave no reason for a failure");
}

static smew_status start_stream(query_session *session, duckdb_extracted_statements parsed,
                                duckdb_result *result, smew_error *err) {
    duckdb_prepared_statement prepared = NULL;
    duckdb_pending_result pending = NULL;
    smew_status rc = SMEW_OK;
    if (duckdb_prepare_extracted_statement(session->con, parsed, 0, &prepared) || session->interrupted)
        rc = fail(session, duckdb_prepare_error(prepared), err);
    else if (duckdb_pending_prepared_streaming(prepared, &pending) || session->interrupted)
        rc = fail(session, duckdb_pending_error(pending), err);
    else if (duckdb_execute_pending(pending, result))
        rc = db_fail(result, err);
    duckdb_destroy_pending(&pending);
    duckdb_destroy_prepare(&prepared);
    return rc;
}

/* A stream's transaction commits only at its last row, so one that the reader leaves early would undo the
 * write in WITH x AS (INSERT ... RETURNING *) FROM x. Such a statement runs to its end first, and so
 * does EXECUTE, which may stand for one. */
static bool has_nested_write(const char *sql) {
    static const char *const verbs[] = {"INSERT", "UPDATE", "DELETE", "MERGE", "COPY", "TRUNCATE"};
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_DUCKDB, sql, strlen(sql));
    bool after_parenthesis = false;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        for (size_t i = 0; after_parenthesis && i < COUNT_OF(verbs); i++)
            if (smew_sql_token_is(token, verbs[i])) return true;
        after_parenthesis = smew_sql_token_is(token, "(") || smew_sql_token_is(token, ")");
    }
    return false;
}

static smew_status execute(query_session *session, const char *sql, bool may_stream, duckdb_result *result,
                           smew_error *err) {
    duckdb_extracted_statements parsed;
    idx_t count = duckdb_extract_statements(session->con, sql, &parsed);
    const char *problem = duckdb_extract_statements_error(parsed);
    smew_status rc = SMEW_OK;
    if (problem)
        rc = fail(session, problem, err);
    else if (count == 1 && may_stream) /* DuckDB expands some, such as PIVOT, to several */
        rc = start_stream(session, parsed, result, err);
    else if (duckdb_query(session->con, sql, result))
        rc = db_fail(result, err);
    duckdb_destroy_extracted(&parsed);
    return rc;
}

smew_status query_run(query_session *session, str statement, query_result **out, smew_error *err) {
    *out = NULL;
    const char *nul = statement.len ? memchr(statement.ptr, '\0', statement.len) : NULL;
    if (nul) return err_set(err, SMEW_INVALID, nul - statement.ptr, "SQL cannot contain a NUL character");
    char *sql = strndup(statement.ptr, statement.len);
    if (!sql) return err_no_memory(err);
    session->interrupted = false;
    if (session->zone_may_have_changed) refresh_zone(session);
    smew_sql_kind kind = smew_sql_classify(SMEW_SQL_DUCKDB, statement.ptr, statement.len).kind;
    session->zone_may_have_changed |= may_change_settings(kind);

    duckdb_result result = {0};
    smew_status rc = execute(session, sql, kind != SMEW_SQL_EXECUTE && !has_nested_write(sql), &result, err);
    free(sql);
    if (rc) {
        duckdb_destroy_result(&result);
        return rc;
    }
    rc = query_result_adopt(result, session->caster, &session->interrupted, out, err);
    if (!rc && kind == SMEW_SQL_EXPLAIN && (*out)->column_count) (*out)->kind = QUERY_PLAN;
    return rc;
}
