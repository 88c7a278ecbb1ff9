#include "base/json_text.h"
#include "unit.h"

/* Appends a token to both spellings, with random white space before it in one. */
static void put_token(buf *loose, buf *compact, const char *token, uint64_t *seed) {
    while (random_below(seed, 3) == 0) buf_put(loose, " \t\r\n"[random_below(seed, 4)]);
    buf_append(loose, str_of(token));
    buf_append(compact, str_of(token));
}

static void put_value(buf *loose, buf *compact, int depth, uint64_t *seed) {
    static const char *const scalars[] = {
        "0",    "-1.50", "1E+400", "123456789012345678901234567890", "true",
        "null", "NaN",   "\"\"",   "\" a \\\" , ] \\\\\"",           "\"\\u00e9é\""};
    if (depth > 0 && random_below(seed, 6) < (uint64_t)depth) {
        put_token(loose, compact, scalars[random_below(seed, COUNT_OF(scalars))], seed);
        return;
    }
    bool object = random_below(seed, 2);
    uint64_t count = random_below(seed, 4);
    put_token(loose, compact, object ? "{" : "[", seed);
    for (uint64_t i = 0; i < count; i++) {
        if (i) put_token(loose, compact, ",", seed);
        if (object) put_token(loose, compact, "\"a key\"", seed);
        if (object) put_token(loose, compact, ":", seed);
        put_value(loose, compact, depth + 1, seed);
    }
    if (count && random_below(seed, 4) == 0) buf_put(loose, ',');
    put_token(loose, compact, object ? "}" : "]", seed);
}

static void any_document_keeps_its_tokens_and_any_cut_one_is_refused(void **state) {
    (void)state;
    for (uint64_t seed = 1, round = 0; round < 5000; round++) {
        buf loose = {0}, compact = {0}, out = {0};
        put_value(&loose, &compact, 0, &seed);
        assert_false(json_put_compact(&out, (str){loose.ptr, random_below(&seed, loose.len)}));
        assert_true(json_put_compact(&out, buf_str(&loose)));
        assert_str_equal(buf_str(&out), buf_cstr(&compact));
        buf_free(&loose);
        buf_free(&compact);
        buf_free(&out);
    }
}

static void what_is_not_json_is_refused(void **state) {
    (void)state;
    static const char *const bad[] = {"",
                                      "01",
                                      "1.",
                                      "-",
                                      "1e",
                                      "+1",
                                      "tru",
                                      "-true",
                                      "[,]",
                                      "[1,,]",
                                      "[1 2]",
                                      "{1:2}",
                                      "{\"a\"}",
                                      "[1}",
                                      "1 2",
                                      "\"\\x\"",
                                      "\"\n\"",
                                      "\"\\u12g4\"",
                                      "1,\"injected\":2"};
    buf out = {0};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (json_put_compact(&out, str_of(bad[i])) || out.len) fail_msg("accepted %s", bad[i]);
    buf_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_document_keeps_its_tokens_and_any_cut_one_is_refused),
        cmocka_unit_test(what_is_not_json_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
