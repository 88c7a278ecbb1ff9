#include "unit/unit.h"

#include <duckdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "smew.h"

static smew_error err;

#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        if (call) fail_msg("%s", err.message);                                                               \
    } while (0)

static void assert_failed(smew_status rc, smew_status expected, const char *words) {
    assert_int_equal(rc, expected);
    if (!strstr(err.message, words)) fail_msg("\"%s\" is not in \"%s\"", words, err.message);
}

static int connect_in_memory(void **state) {
    smew_db *db;
    smew_connection *con;
    if (smew_open(":memory:", NULL, &db, &err) || smew_connect(db, &con, &err)) return 1;
    smew_close(db); /* the connection keeps it open */
    *state = con;
    return 0;
}

static int disconnect(void **state) {
    smew_disconnect(*state);
    return 0;
}

static smew_result *first_row(smew_connection *con, const char *sql) {
    smew_result *result;
    bool has_row;
    assert_ok(smew_query(con, sql, &result, &err));
    assert_ok(smew_next(result, &has_row, &err));
    assert_true(has_row);
    return result;
}

static int64_t number(smew_connection *con, const char *sql) {
    int64_t value = -1;
    smew_result *result = first_row(con, sql);
    assert_true(smew_get_int64(result, 0, &value));
    smew_result_free(result);
    return value;
}

static smew_status ingest(smew_connection *con, const char *table, const char *json, smew_error *failure) {
    return smew_ingest(con, table, json, strlen(json), NULL, NULL, failure);
}

static void a_getter_gives_the_value_or_says_that_it_cannot(void **state) {
    smew_result *r = first_row(
        *state, "SELECT true, -7::TINYINT, sum(9007199254740993), 2::HUGEINT << 70, "
                "-0.125::DECIMAL(9,3), 0.5::FLOAT, 'a' || chr(0) || 'b', [1, NULL], NULL::BIGINT AS n");
    bool flag = false;
    int64_t integer = 0;
    double real = 0;
    size_t length;
    assert_true(smew_get_bool(r, 0, &flag) && flag);
    assert_true(smew_get_int64(r, 1, &integer) && integer == -7);
    assert_true(smew_get_int64(r, 2, &integer) && integer == 9007199254740993);
    assert_true(smew_get_double(r, 3, &real) && real == 0x1p71);
    assert_true(smew_get_double(r, 4, &real) && real == -0.125);
    assert_true(smew_get_double(r, 5, &real) && real == 0.5);
    for (size_t i = 3; i < 10; i++) assert_false(smew_get_int64(r, i, &integer));
    assert_false(smew_get_bool(r, 1, &flag));
    const char *text = smew_get_text(r, 6, &length), *list = smew_get_text(r, 7, NULL);
    assert_int_equal(length, 3);
    assert_memory_equal(text, "a\0b", 4);
    assert_string_equal(list, "[1,null]");
    assert_true(smew_is_null(r, 8) && !smew_get_text(r, 8, NULL) && !smew_is_null(r, 0));
    assert_int_equal(smew_get_column(r, 7)->type, SMEW_TYPE_JSON);
    assert_string_equal(smew_get_column(r, 8)->name, "n");
    assert_string_equal(smew_get_column(r, 4)->type_name, "DECIMAL(9,3)");
    assert_null(smew_get_column(r, smew_column_count(r)));
    smew_result_free(r);
}

static void times_are_utc_instants_in_any_zone(void **state) {
    assert_ok(smew_query(*state, "SET TimeZone = 'Asia/Tokyo'", NULL, &err));
    smew_result *r =
        first_row(*state, "SELECT DATE '1969-12-31', TIMESTAMP_NS '1969-12-31 23:59:59.000000001', "
                          "TIMESTAMPTZ '1970-01-01 09:00:01.5', TIMESTAMP 'infinity'");
    static const struct timespec expected[] = {{-86400, 0}, {-1, 1}, {1, 500000000}};
    struct timespec time;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_true(smew_get_time(r, i, &time));
        assert_true(time.tv_sec == expected[i].tv_sec && time.tv_nsec == expected[i].tv_nsec);
    }
    assert_false(smew_get_time(r, 3, &time));
    smew_result_free(r);
}

static void rows_stream_and_hold_the_connection_until_they_end(void **state) {
    smew_result *r = first_row(*state, "FROM range(5000)");
    assert_failed(smew_query(*state, "SELECT 1", NULL, &err), SMEW_INVALID, "still streaming");
    int64_t count = 0, value;
    for (bool has_row = true; has_row; count++) {
        assert_true(smew_get_int64(r, 0, &value) && value == count);
        assert_ok(smew_next(r, &has_row, &err));
    }
    assert_int_equal(count, 5000);
    assert_int_equal(number(*state, "SELECT 3"), 3);
    assert_false(smew_get_int64(r, 0, &value));
    smew_result_free(r);
}

static void an_interrupt_or_a_disconnect_fails_the_stream(void **state) {
    bool has_row = true;
    smew_status rc = SMEW_OK;
    smew_result *r = first_row(*state, "FROM range(1000000000000)");
    smew_interrupt(*state);
    while (!rc && has_row) rc = smew_next(r, &has_row, &err);
    assert_failed(rc, SMEW_CANCELLED, "interrupted");
    smew_result_free(r);

    r = first_row(*state, "FROM range(1000000000000)");
    smew_disconnect(*state);
    *state = NULL;
    assert_failed(smew_next(r, &has_row, &err), SMEW_INVALID, "closed");
    smew_result_free(r);
}

static void a_load_gives_a_receipt_or_stores_nothing(void **state) {
    static const char json[] = "{\"Records\": [{\"a\": 1}, {\"a\": 2}]}\nbad\n";
    smew_receipt receipt;
    smew_ingest_options options = {.transform = "cloudtrail"};
    assert_failed(smew_ingest(*state, "t", json, strlen(json), &options, &receipt, &err), SMEW_INVALID,
                  "line 2");
    assert_true(receipt.rows == 0 && number(*state, "SELECT count(*) FROM duckdb_tables()") == 0);
    options.ignore_errors = true;
    assert_ok(smew_ingest(*state, "t", json, strlen(json), &options, &receipt, &err));
    assert_true(receipt.created && receipt.columns_added == 1 && receipt.rows == 2 && receipt.rejected == 1);
    assert_ok(smew_ingest(*state, "t", "{\"a\": 1.5} past the length", 10, NULL, &receipt, &err));
    assert_true(!receipt.created && receipt.columns_widened == 1);
    assert_ok(smew_ingest(*state, "t", NULL, 0, NULL, &receipt, &err));
    assert_ok(smew_ingest_files(*state, "t", NULL, 0, NULL, &receipt, &err));

    smew_result *r;
    assert_ok(smew_query(*state, "INSERT INTO ingest.t VALUES ('[{}, {}]'), ('{}');", &r, &err));
    assert_int_equal(smew_changed_rows(r), 3);
    assert_int_equal(number(*state, "SELECT count(*) FROM t"), 6);
    smew_result_free(r);
}

static void values_stay_values(void **state) {
    const char *values[] = {"it's", "{\"q\": \"'); DROP TABLE x; -- $1 ?\"}", NULL};
    assert_ok(smew_query_with(*state, "CALL raw_ingest(?, ?, explode := ?) -- ?", values, 3, NULL, &err));
    assert_int_equal(number(*state, "SELECT len(q) FROM \"it's\""), 25);
    assert_failed(smew_query_with(*state, "SELECT $2", values, 1, NULL, &err), SMEW_INVALID, "no value");
    assert_failed(smew_query_with(*state, "SELECT $1, $1", values, 2, NULL, &err), SMEW_INVALID, "2 values");
    assert_failed(smew_query(*state, "SELECT 1; SELECT 2", NULL, &err), SMEW_INVALID, "one statement");
}

static void a_load_joins_a_transaction_begun_on_the_duckdb_connection(void **state) {
    duckdb_connection lent = smew_duckdb_connection(*state);
    assert_ok(ingest(*state, "t", "{\"a\": 1}", &err));
    assert_int_equal(duckdb_query(lent, "BEGIN", NULL), DuckDBSuccess);
    assert_ok(ingest(*state, "t", "{\"b\": 2}", &err));
    assert_int_equal(duckdb_query(lent, "CALL raw_ingest('t', '{}')", NULL), DuckDBError);
    assert_failed(ingest(*state, "t", "{}", &err), SMEW_INVALID, "aborted");
    assert_int_equal(duckdb_query(lent, "ROLLBACK", NULL), DuckDBSuccess);

    assert_ok(smew_query(*state, "BEGIN", NULL, &err));
    assert_ok(ingest(*state, "t", "{\"b\": 2}", &err));
    assert_failed(ingest(*state, "t", "{", &err), SMEW_INVALID, "not valid JSON");
    duckdb_query(lent, "COMMIT", NULL);
    assert_int_equal(number(*state, "SELECT count(*) FROM t"), 1);
}

enum { THREADS = 4, LOADS = 10 };

typedef struct {
    smew_db *db;
    char table[8];
    smew_status rc;
    smew_error err;
} worker;

static void *load_own_table(void *argument) {
    worker *w = argument;
    smew_connection *con;
    const char *table = w->table;
    w->rc = smew_connect(w->db, &con, &w->err);
    for (int i = 0; i < LOADS && !w->rc; i++)
        w->rc = smew_query_with(
            con, "FROM raw_ingest($1, '{\"a\": 1}') WHERE \"table\" = $1 OR error('not its receipt')", &table,
            1, NULL, &w->err);
    smew_disconnect(con);
    return NULL;
}

static void threads_share_a_file_that_opens_only_once(void **state) {
    (void)state;
    char folder[] = "/tmp/smew-api-XXXXXX", path[64], alias[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/a.duckdb", folder);
    snprintf(alias, sizeof alias, "%s/./a.duckdb", folder);
    smew_db *db, *again;
    smew_connection *con;
    assert_ok(smew_open(path, NULL, &db, &err));
    assert_failed(smew_open(alias, NULL, &again, &err), SMEW_BUSY, "open already");
    assert_ok(smew_connect(db, &con, &err));
    assert_ok(ingest(con, "first", "{}", &err));
    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.db = db, .table = {(char)('a' + i)}};
        assert_int_equal(pthread_create(&threads[i], NULL, load_own_table, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        if (workers[i].rc) fail_msg("%s", workers[i].err.message);
    smew_disconnect(con);
    smew_close(db);

    assert_ok(smew_open(alias, &(smew_options){.read_only = true}, &db, &err));
    assert_ok(smew_connect(db, &con, &err));
    assert_int_equal(number(con, "SELECT count(*) FROM query_table(['a', 'b', 'c', 'd'])"), THREADS * LOADS);
    assert_failed(ingest(con, "a", "{\"a\": 1}", &err), SMEW_INVALID, "read-only");
    smew_disconnect(con);
    smew_close(db);
    snprintf(alias, sizeof alias, "%s/a.duckdb.workload", folder);
    assert_true(unlink(path) == 0 && unlink(alias) == 0 && rmdir(folder) == 0);
}

#define CONNECTED(test) cmocka_unit_test_setup_teardown(test, connect_in_memory, disconnect)

int main(void) {
    const struct CMUnitTest tests[] = {
        CONNECTED(a_getter_gives_the_value_or_says_that_it_cannot),
        CONNECTED(times_are_utc_instants_in_any_zone),
        CONNECTED(rows_stream_and_hold_the_connection_until_they_end),
        CONNECTED(an_interrupt_or_a_disconnect_fails_the_stream),
        CONNECTED(a_load_gives_a_receipt_or_stores_nothing),
        CONNECTED(values_stay_values),
        CONNECTED(a_load_joins_a_transaction_begun_on_the_duckdb_connection),
        cmocka_unit_test(threads_share_a_file_that_opens_only_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
