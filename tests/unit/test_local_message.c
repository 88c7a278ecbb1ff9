#include "fuzz/local_message_check.h"
#include "unit/unit.h"

enum { MOST_ROWS = 200, ROUNDS = 300 };

typedef struct {
    uint64_t validity[(MOST_ROWS + 63) / 64];
    str texts[MOST_ROWS];
    query_values values;
    query_result result;
} sample;

static void make_sample(uint64_t *seed, sample *s, buf *message) {
    static const char bytes[300] = "a\0\x80\xff\"b";
    for (size_t i = 0; i < COUNT_OF(s->validity); i++) s->validity[i] = random_next(seed);
    for (size_t i = 0; i < MOST_ROWS; i++)
        s->texts[i] = (str){bytes + i % 5, random_below(seed, i % 9 ? 6 : 290)};
    s->values = (query_values){.name = STR("n"),
                               .type_name = STR("VARCHAR"),
                               .type = DUCKDB_TYPE_VARCHAR,
                               .kind = VALUES_STRING,
                               .validity = random_below(seed, 2) ? s->validity : NULL,
                               .cast = s->texts};
    s->result =
        (query_result){QUERY_ROWS, random_next(seed), 1, &s->values, .rows = random_below(seed, MOST_ROWS)};
    message->len = 0;
    message_put_head(message, &s->result);
    message_put_chunk(message, &s->result, true);
}

static void a_result_arrives_as_it_was_sent(void **state) {
    (void)state;
    buf message = {0};
    for (uint64_t seed = 1, round = 0; round < ROUNDS; round++) {
        sample sent;
        make_sample(&seed, &sent, &message);
        message_reader in = {.rest = buf_str(&message)};
        query_result got = {0};
        smew_error err;
        assert_int_equal(message_take_head(&in, &got, &err), SMEW_OK);
        assert_int_equal(message_take_chunk(&in, &got, true, &err), SMEW_OK);
        assert_int_equal(in.rest.len, 0);
        assert_int_equal(got.changed_rows, sent.result.changed_rows);
        assert_int_equal(got.rows, sent.result.rows);
        for (size_t row = 0; row < got.rows; row++) {
            assert_int_equal(values_is_null(got.columns, row), values_is_null(&sent.values, row));
            assert_true(values_is_null(got.columns, row) ||
                        str_equal(values_text(got.columns, row, NULL), sent.texts[row]));
        }
        arena_free(&got.memory);
        arena_free(&got.chunk_memory);
    }
    buf_free(&message);
}

static void a_cut_result_is_refused_and_a_damaged_one_does_no_harm(void **state) {
    (void)state;
    buf message = {0};
    for (uint64_t seed = 2, round = 0; round < ROUNDS; round++) {
        sample sent;
        make_sample(&seed, &sent, &message);
        assert_true(check_local_message(buf_str(&message)));
        assert_false(check_local_message((str){message.ptr, random_below(&seed, message.len)}));
        for (int i = 0; i < 8; i++) {
            message.ptr[random_below(&seed, message.len)] = (char)random_next(&seed);
            check_local_message(buf_str(&message));
        }
    }
    buf_free(&message);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_arrives_as_it_was_sent),
        cmocka_unit_test(a_cut_result_is_refused_and_a_damaged_one_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
