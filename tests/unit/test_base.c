#include <math.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/column.h"
#include "base/json_text.h"
#include "base/sqlbuf.h"
#include "unit/unit.h"

static void sql_keeps_user_text_inside_quotes(void **state) {
    (void)state;
    sqlbuf b = {0};
    smew_error err;
    const char *sql;
    sqlbuf_format(&b, "$i = $s, $s, $d, $1", STR("a\"; DROP TABLE t; --"), STR("it's $s"), STR("a\0b"),
                  (int64_t)-7);
    assert_int_equal(sqlbuf_finish(&b, &sql, &err), SMEW_OK);
    assert_string_equal(sql, "\"a\"\"; DROP TABLE t; --\" = 'it''s $s', concat_ws(chr(0), 'a', 'b'), -7, $1");
    sqlbuf_ident(&b, STR("a\0b"));
    assert_int_equal(sqlbuf_finish(&b, &sql, &err), SMEW_INVALID);
    sqlbuf_free(&b);
}

static void arena_refuses_what_exceeds_its_budget(void **state) {
    (void)state;
    arena a = {.budget = 1 << 20};
    assert_non_null(arena_alloc(&a, 0, 8));
    assert_non_null(arena_alloc(&a, 1000, 1000));
    assert_null(arena_alloc(&a, 1000, 1000));
    assert_null(arena_alloc(&a, SIZE_MAX / 2, 4));
    assert_true(a.failed);
    arena_reset(&a);
    assert_non_null(arena_alloc(&a, 1000, 1000));
    assert_false(a.failed);
    arena_free(&a);
}

static void doubles_have_their_shortest_text(void **state) {
    (void)state;
    static const struct {
        double value;
        const char *text;
    } cases[] = {{10, "10"},
                 {-1.5, "-1.5"},
                 {0, "0"},
                 {0.1 + 0.2, "0.30000000000000004"},
                 {1e-4, "0.0001"},
                 {1e-5, "1e-05"},
                 {1e15, "1000000000000000"},
                 {1e16, "1e+16"},
                 {1e23, "1e+23"},
                 {5e-324, "5e-324"},
                 {0x1p-44, "5.684341886080802e-14"},
                 {NAN, "NaN"},
                 {-INFINITY, "-Infinity"}};
    char text[NUMBER_TEXT_MAX];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_str_equal((str){text, number_write_double(text, cases[i].value)}, cases[i].text);
}

static void any_double_reads_back_from_its_text(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        uint64_t bits = random_next(&seed);
        double value = (double)(bits % 100000000) / pow(10, (double)random_below(&seed, 14));
        if (i % 2) memcpy(&value, &bits, sizeof value);
        char text[NUMBER_TEXT_MAX + 1];
        text[number_write_double(text, value)] = '\0';
        assert_true(isnan(value) || strtod(text, NULL) == value);
    }
}

static void json_strings_escape_only_what_they_must(void **state) {
    (void)state;
    buf out = {0};
    json_put_string(&out, STR("é/\"\\\n\x1f\0"));
    assert_str_equal(buf_str(&out), "\"é/\\\"\\\\\\n\\u001F\\u0000\"");
    buf_free(&out);
}

static void type_names_read_back(void **state) {
    (void)state;
    column_type parsed;
    for (int i = 0; i < 2 * COLUMN_SCALAR_COUNT; i++) {
        column_type type = {i / 2, i % 2};
        assert_true(column_type_parse(str_of(column_type_name(type)), &parsed));
        assert_true(column_type_equal(parsed, type));
    }
    assert_false(column_type_parse(STR("UUID"), &parsed));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sql_keeps_user_text_inside_quotes),
        cmocka_unit_test(arena_refuses_what_exceeds_its_budget),
        cmocka_unit_test(doubles_have_their_shortest_text),
        cmocka_unit_test(any_double_reads_back_from_its_text),
        cmocka_unit_test(json_strings_escape_only_what_they_must),
        cmocka_unit_test(type_names_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
