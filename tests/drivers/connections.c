/* connections.c: several connections to one database, taking turns. Reads requests that each end in a NUL,
 * and answers each with a line of JSON, as sql_session does. A request's first word says who runs the rest:
 *
 *   0, 1, 2 SQL   a session
 *   lent SQL      the DuckDB connection under session 2
 *   unseen SQL    a connection that smew knows nothing of, which is how a test tampers with a projection
 *   writer JSON   the writer of the table t */
#include "ingest/writers.h"
#include "session_answers.h"

enum { SESSIONS = 3 };

static smew_status run_aside(store *s, query_session *lender, str who, str text, smew_error *err) {
    if (str_equal(who, STR("lent"))) return db_run_text(query_lend_connection(lender), text.ptr, err);
    if (str_equal(who, STR("writer"))) {
        ingest_request request = {.sources = &(input_source){.name = "test", .bytes = text},
                                  .source_count = 1};
        ingest_receipt receipt = {0};
        smew_status rc = writers_load(s, &(writers_target){.table = STR("t")}, &request,
                                      &(load_run){.threads = 1}, &receipt, err);
        ingest_receipt_free(&receipt);
        return rc;
    }
    duckdb_connection con;
    smew_status rc = store_connect(s, &con, err);
    if (!rc) rc = db_run_text(con, text.ptr, err);
    duckdb_disconnect(&con);
    return rc;
}

int main(int argc, char **argv) {
    store *s = NULL;
    query_session *sessions[SESSIONS] = {0};
    smew_error err;
    smew_status rc = store_open(&(store_options){.path = argc > 1 ? argv[1] : ":memory:"}, &s, &err);
    for (size_t i = 0; i < SESSIONS && !rc; i++) rc = query_session_open(s, &sessions[i], &err);
    char *request = NULL;
    size_t capacity = 0;
    while (!rc && getdelim(&request, &capacity, '\0', stdin) > 0) {
        bool has_text;
        str text = str_of(request), who = str_take_until(&text, ' ', &has_text);
        if (*who.ptr >= '0' && *who.ptr < '0' + SESSIONS)
            answer(sessions[*who.ptr - '0'], text);
        else if (!(rc = run_aside(s, sessions[SESSIONS - 1], who, text, &err)))
            answer(sessions[SESSIONS - 1], STR(""));
    }
    if (rc) fprintf(stderr, "%s\n", err.message);
    free(request);
    for (size_t i = 0; i < SESSIONS; i++) query_session_close(sessions[i]);
    store_close(s);
    return rc != SMEW_OK;
}
