#include "query/own.h"

#include "base/clock.h"
#include "query/session_internal.h"

smew_status query_run_own(query_session *session, bound_sql *b, query_result **out, smew_error *err) {
    *out = NULL;
    if (session->run.cancelled) {
        bound_free(b);
        return err_set(err, SMEW_CANCELLED, -1, "interrupted");
    }
    if (session->own_time_limit) session->deadline = clock_micros() + session->own_time_limit;
    duckdb_result source;
    smew_status rc = bound_start(query_connection(session), b, &source, err);
    if (rc) duckdb_destroy_result(&source);
    return rc ? rc : query_result_adopt(source, &session->link, out, err);
}

store *query_store(const query_session *session) { return session->store; }
