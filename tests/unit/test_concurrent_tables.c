/* Two sessions on one table, taking turns, so that each race has one outcome. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "query/session.h"
#include "store/sidecar.h"
#include "unit/unit.h"

typedef struct {
    char folder[32], path[64], lake[80];
    store *store;
    query_session *first, *second;
} fixture;

static void run(query_session *session, const char *sql) {
    query_result *result;
    smew_error err;
    if (query_run(session, str_of(sql), &result, &err)) fail_msg("%s: %s", sql, err.message);
    query_result_free(result);
}

static int64_t count_ids(query_session *session) {
    arena memory = {0};
    sqlbuf sql = {0};
    db_rows found;
    smew_error err;
    sqlbuf_raw(&sql, "SELECT count(DISTINCT id) FROM t");
    assert_int_equal(query_fetch(session, &sql, &memory, &found, &err), SMEW_OK);
    int64_t count = db_int(found.cells[0]);
    arena_free(&memory);
    return count;
}

static int open_sessions(void **state) {
    fixture *f = *state = test_calloc(1, sizeof *f);
    smew_error err;
    snprintf(f->folder, sizeof f->folder, "/tmp/smew-test-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    snprintf(f->path, sizeof f->path, "%s/test.duckdb", f->folder);
    snprintf(f->lake, sizeof f->lake, "%s.lake", f->path);
    return store_open(&(store_options){.path = f->path}, &f->store, &err) ||
           query_session_open(f->store, &f->first, &err) || query_session_open(f->store, &f->second, &err);
}

static int close_sessions(void **state) {
    fixture *f = *state;
    query_session_close(f->first);
    query_session_close(f->second);
    store_close(f->store);
    unlink(f->path);
    sidecar_remove(f->path, ".workload");
    int failed = rmdir(f->folder);
    test_free(f);
    return failed;
}

static void add_many_columns_beside_a_commit(fixture *f) {
    run(f->first, "CALL raw_ingest('t', '{\"id\": 1}')");
    run(f->first, "BEGIN");
    assert_int_equal(count_ids(f->first), 1);
    run(f->second, "CALL raw_ingest('t', '{\"id\": 2}')");
    run(f->first, "INSERT INTO ingest.t SELECT json_group_object('c' || range, 1) FROM range(100)");
    run(f->first, "COMMIT");
    assert_int_equal(count_ids(f->second), 2);
    run(f->first, "DROP TABLE t");
}

static void many_new_columns_lose_no_row_that_was_committed_meanwhile(void **state) {
    fixture *f = *state;
    add_many_columns_beside_a_commit(f);
    run(f->first, "SET smew_engine = 'parquet'");
    add_many_columns_beside_a_commit(f);
}

static void files_outlive_their_last_reader_and_no_more(void **state) {
    fixture *f = *state;
    run(f->first, "SET smew_engine = 'parquet'");
    run(f->first, "INSERT INTO ingest.t SELECT json_object('id', range) FROM range(9000)");
    run(f->second, "BEGIN");
    run(f->second, "FROM _smew.parts");
    run(f->first, "DROP TABLE t");
    assert_int_equal(count_ids(f->second), 9000);
    run(f->second, "COMMIT");
    assert_int_not_equal(access(f->lake, F_OK), 0);
}

static void a_part_of_an_open_transaction_is_not_taken_for_abandoned(void **state) {
    fixture *f = *state;
    run(f->first, "SET smew_engine = 'parquet'");
    run(f->first, "BEGIN");
    run(f->first, "INSERT INTO ingest.t SELECT json_object('id', range) FROM range(9000)");
    run(f->second, "SELECT 1");
    assert_int_equal(count_ids(f->first), 9000);
    /* The fixture closes the session in its transaction, and then finds the folder empty. */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(many_new_columns_lose_no_row_that_was_committed_meanwhile,
                                        open_sessions, close_sessions),
        cmocka_unit_test_setup_teardown(files_outlive_their_last_reader_and_no_more, open_sessions,
                                        close_sessions),
        cmocka_unit_test_setup_teardown(a_part_of_an_open_transaction_is_not_taken_for_abandoned,
                                        open_sessions, close_sessions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
