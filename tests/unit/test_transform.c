#include "ingest/transform.h"
#include "unit/unit.h"

typedef struct {
    store *store;
    duckdb_connection con;
    arena memory;
    smew_error err;
} fixture;

static int open_fixture(void **state) {
    fixture *f = *state = test_calloc(1, sizeof *f);
    return store_open(&(store_options){.path = ":memory:"}, &f->store, &f->err) ||
           store_connect(f->store, &f->con, &f->err);
}

static int close_fixture(void **state) {
    fixture *f = *state;
    duckdb_disconnect(&f->con);
    store_close(f->store);
    arena_free(&f->memory);
    test_free(f);
    return 0;
}

static void run(fixture *f, const char *sql) { assert_int_equal(db_run_text(f->con, sql, &f->err), SMEW_OK); }

static smew_status define(fixture *f, const char *name, const char *path) {
    return transform_define(f->con, str_of(name), str_of(path), &f->err);
}

static smew_status apply(fixture *f, const char *name, ingest_request *request) {
    return transform_apply(f->con, str_of(name), &f->memory, request, &f->err);
}

static void definitions_are_replaced_listed_and_found_in_any_case(void **state) {
    fixture *f = *state;
    run(f, "BEGIN");
    assert_int_equal(define(f, "Zed's", "old"), SMEW_OK);
    assert_int_equal(define(f, "zED'S", "data.items"), SMEW_OK);
    assert_int_equal(define(f, "OTLP-tempo", "batches.scopeSpans.spans"), SMEW_OK);
    run(f, "COMMIT; ATTACH ':memory:' AS another; USE another");
    const transform *all;
    size_t count;
    assert_int_equal(transform_list(f->con, &f->memory, &all, &count, &f->err), SMEW_OK);
    assert_int_equal(count, 8);
    assert_true(all[5].is_builtin && !all[6].is_builtin);
    assert_string_equal(all[6].name.ptr, "otlp-tempo");

    ingest_request plain = {0}, otlp = {0};
    assert_int_equal(apply(f, "ZED's", &plain), SMEW_OK);
    assert_string_equal(plain.explode.ptr, "data.items");
    assert_int_equal(plain.otlp, OTLP_NONE);
    assert_int_equal(apply(f, "otlp-Tempo", &otlp), SMEW_OK);
    assert_int_equal(otlp.otlp, OTLP_TRACES);
}

static void a_rollback_undoes_a_definition(void **state) {
    fixture *f = *state;
    run(f, "BEGIN");
    assert_int_equal(apply(f, "mine", &(ingest_request){0}), SMEW_INVALID);
    assert_int_equal(define(f, "mine", "items"), SMEW_OK);
    assert_int_equal(apply(f, "mine", &(ingest_request){0}), SMEW_OK);
    run(f, "ROLLBACK");
    assert_int_equal(apply(f, "mine", &(ingest_request){0}), SMEW_INVALID);
    assert_non_null(strstr(f->err.message, "unknown transform"));
}

static void refusals_name_their_cause(void **state) {
    static const char *const cases[][3] = {{"CloudTrail", "x", "built-in transform"},
                                           {"", "x", "empty"},
                                           {"x", "", "empty"},
                                           {"x", "a..b", "empty key"},
                                           {"otlp-x", "a.b", "must end in scopeSpans.spans"}};
    fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(define(f, cases[i][0], cases[i][1]), SMEW_INVALID);
        assert_non_null(strstr(f->err.message, cases[i][2]));
    }
    assert_int_equal(apply(f, "firehose", &(ingest_request){.explode = STR("x")}), SMEW_INVALID);
    assert_non_null(strstr(f->err.message, "either transform or explode"));
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_fixture, close_fixture)
    const struct CMUnitTest tests[] = {
        TEST(definitions_are_replaced_listed_and_found_in_any_case),
        TEST(a_rollback_undoes_a_definition),
        TEST(refusals_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
