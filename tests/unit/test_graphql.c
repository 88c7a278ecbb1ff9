/* The GraphQL core by itself. tests/interop compares its verdicts with those of graphql-js. */
#include "fuzz/graphql_check.h"
#include "unit/unit.h"

static int set_up(void **state) { return !(*state = check_schema()); }

static int tear_down(void **state) {
    schema_free(*state);
    return 0;
}

/* The response starts with `expected`. */
static void assert_answer(void **state, const char *document, const char *expected) {
    buf out = {0};
    check_document(*state, str_of(document), &out);
    if (!str_starts_with(buf_str(&out), str_of(expected))) fail_msg("%s gave %s", document, buf_cstr(&out));
    buf_free(&out);
}

static void a_null_rises_to_the_first_place_that_may_hold_it(void **state) {
    assert_answer(state, "{ fails echo }", "{\"data\":{\"fails\":null,\"echo\":\"default\"},\"errors\"");
    assert_answer(state, "{ one { echo sure { must } } a: echo }",
                  "{\"data\":{\"one\":null,\"a\":\"default\"}");
    assert_answer(state, "{ echo sure { none { echo } } }", "{\"data\":null,\"errors\"");
    assert_answer(
        state, "{\r\n two { x: must } }",
        "{\"data\":{\"two\":null},\"errors\":[{\"message\":\"no\",\"locations\":[{\"line\":2,\"column\":8}],"
        "\"path\":[\"two\",0,\"x\"]");
}

static void fields_merge_in_the_order_that_they_first_appear(void **state) {
    assert_answer(state,
                  "{ one { b: echo } a: echo ...F one { c: echo @skip(if: true) } } fragment F on Query { "
                  "one { a: __typename b: echo } }",
                  "{\"data\":{\"one\":{\"b\":\"default\",\"a\":\"Query\"},\"a\":\"default\"}}");
}

static void a_variable_that_is_not_given_leaves_the_default(void **state) {
    assert_answer(state,
                  "query ($s: String, $t: String, $u: String = null) { a: echo(text: $s) b: echo(text: $t) "
                  "c: echo(text: $u) }",
                  "{\"data\":{\"a\":\"given\",\"b\":\"default\",\"c\":null}}");
    assert_answer(state, "query ($n: Int = null) { echo(in: {n: $n}) }",
                  "{\"data\":{\"echo\":null},\"errors\"");
    assert_answer(state, "query ($s: Int) { echo(in: {n: $s}) }",
                  "{\"errors\":[{\"message\":\"The variable $s: Expected");
}

static void strings_are_decoded(void **state) {
    assert_answer(state, "{ echo(text: \"\\u00e9\\uD83D\\uDE00\\u{1F600}\\/\\t\") }",
                  "{\"data\":{\"echo\":\"é😀😀/\\t\"}}");
    assert_answer(state, "{ echo(text: \"\"\"\r\n    a\\\"\"\"\n\n      b\\n\n  \"\"\") }",
                  "{\"data\":{\"echo\":\"a\\\"\\\"\\\"\\n\\n  b\\\\n\"}}");
    assert_answer(state, "{ echo(text: \"\\uD83D\") }", "{\"errors\":[{\"message\":\"Syntax error");
}

static void edited_documents_always_get_a_response(void **state) {
    static const char *const pieces[] = {"query",
                                         "($s: String",
                                         "$i: [In!]",
                                         ")",
                                         "{",
                                         "one {",
                                         "two {",
                                         "}",
                                         "}",
                                         "echo",
                                         "a:",
                                         "(",
                                         "text:",
                                         "in:",
                                         "$s",
                                         "$i",
                                         "[",
                                         "]",
                                         "n: 1",
                                         "\"\"\"",
                                         "\"\\",
                                         "...",
                                         "F",
                                         "fragment F on Query",
                                         "@skip(if: false)",
                                         "must",
                                         "#",
                                         "\n",
                                         "-",
                                         "1e",
                                         "é"};
    uint64_t seed = 8;
    size_t answered = 0;
    for (int round = 0; round < 20000; round++) {
        static const char *const start[] = {"query", "($s: String", ")", "{",    "one {",
                                            "...",   "F",           "}", "echo", "(",
                                            "text:", "$s",          ")", "}",    "fragment F on Query",
                                            "{",     "must",        "}"};
        buf document = {0}, out = {0};
        for (size_t i = 0; i < COUNT_OF(start); i++) {
            if (random_below(&seed, 12) == 0)
                buf_printf(&document, "%s ", pieces[random_below(&seed, COUNT_OF(pieces))]);
            if (random_below(&seed, 30)) buf_printf(&document, "%s ", start[i]);
        }
        answered += check_document(*state, buf_str(&document), &out) == GRAPHQL_ANSWERED;
        buf_free(&document);
        buf_free(&out);
    }
    assert_in_range(answered, 1000, 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_null_rises_to_the_first_place_that_may_hold_it),
        cmocka_unit_test(fields_merge_in_the_order_that_they_first_appear),
        cmocka_unit_test(a_variable_that_is_not_given_leaves_the_default),
        cmocka_unit_test(strings_are_decoded),
        cmocka_unit_test(edited_documents_always_get_a_response),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
