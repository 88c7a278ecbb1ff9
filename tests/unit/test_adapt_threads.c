/* Projections and sorts while other threads commit. */
#include <pthread.h>
#include <stdlib.h>

#include "query/session.h"
#include "unit.h"

enum { ROUNDS = 40 };

typedef struct {
    store *store;
    _Atomic int64_t committed; /* the least that sum(v) can be */
    atomic_bool is_done, has_failed;
} race;

/* The first value, 0 if there is none, or -1 after a failure. */
static int64_t ask(query_session *session, const char *sql) {
    query_result *result;
    smew_error err;
    buf scratch = {0};
    if (query_run(session, str_of(sql), &result, &err)) return -1;
    int64_t value = result->column_count && query_result_next(result, &err) ? -1 : 0;
    for (str text = result->rows ? values_text(&result->columns[0], 0, &scratch) : STR("");
         text.len && ascii_is_digit(*text.ptr); text = str_skip(text, 1))
        value = value * 10 + (*text.ptr - '0');
    query_result_free(result);
    buf_free(&scratch);
    return value;
}

static query_session *join(race *r) {
    query_session *session;
    smew_error err;
    if (query_session_open(r->store, &session, &err)) abort();
    return session;
}

static void *write_rows(void *context) {
    race *r = context;
    query_session *session = join(r);
    while (r->committed < ROUNDS) {
        const char *change = r->committed % 2 ? "INSERT INTO t VALUES (1, 1)"
                                              : "UPDATE t SET v = v + 1 WHERE k = 1 AND v <> 1";
        if (ask(session, change) == 0) r->committed++;
        if (r->committed % 4 == 0) (void)ask(session, "CALL raw_project('t')");
        (void)ask(session, "SELECT count(*) FROM range(100000)");
    }
    query_session_close(session);
    r->is_done = true;
    return NULL;
}

static void *adapt_layout(void *context) {
    race *r = context;
    query_session *session = join(r);
    while (!r->is_done) {
        (void)ask(session, "CALL raw_optimize('t')");
        (void)ask(session, "CALL raw_project('t')");
    }
    query_session_close(session);
    return NULL;
}

static void no_reader_sees_less_than_was_committed_and_no_update_is_lost(void **state) {
    (void)state;
    static const char grouped[] = "SELECT sum(v) FROM t GROUP BY k";
    race r = {0};
    smew_error err;
    assert_int_equal(store_open(&(store_options){.path = ":memory:"}, &r.store, &err), SMEW_OK);
    query_session *session = join(&r);
    assert_int_equal(ask(session, "CREATE TABLE t AS SELECT 1 AS k, 2 AS v"), 0);
    assert_int_equal(ask(session, grouped), 2);
    pthread_t writer, adapter;
    pthread_create(&writer, NULL, write_rows, &r);
    pthread_create(&adapter, NULL, adapt_layout, &r);
    while (!r.is_done && !r.has_failed) {
        int64_t least = 2 + r.committed;
        r.has_failed = ask(session, grouped) < least || ask(session, "BEGIN") ||
                       ask(session, grouped) != ask(session, "SELECT sum(v) FROM t") ||
                       ask(session, "COMMIT");
    }
    pthread_join(writer, NULL);
    pthread_join(adapter, NULL);
    assert_false(r.has_failed);
    assert_int_equal(ask(session, grouped), 2 + ROUNDS);
    query_session_close(session);
    store_close(r.store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_reader_sees_less_than_was_committed_and_no_update_is_lost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
