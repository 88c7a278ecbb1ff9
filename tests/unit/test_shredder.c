#include "shredding.h"
#include "unit.h"

static const char *const inputs[] = {
    "{\"n\":1,\"s\":\"\\u00e9\\ud83d\\ude00\",\"l\":[1,2.5,null]}\r\n{\"n\":-Infinity,\"t\":\"2025-01-02\"}"
    "\n12 true\n",
    "\xef\xbb\xbf{\"n\":1}{\"n\":2} "
    "{\"n\":3,\"n\":[]}\n{\"n\":4,\"s\":\"cut\n{\"n\":[\n{\"n\":\"\xff\"}\n404 not found\n",
    "{\"n\":1},\n{\"n\":2}, {\"n\":oops},\n{\"n\":4}\n",
    "```json\n// note\n[\n  {\"n\": 1}, /* gap */\n  {\n    \"n\": [\n      2\n  },\n  {\"n\": 3}\n  "
    "4,\n]\n```\n",
    "{\n  \"n\": 1,\n  \"a\": [\n    {\"b\": [{\"n\": 2}, 3, {}], \"m\": true},\n    {\"b\": oops},\n    "
    "{\"b\": []}\n"
    "  ],\n  \"z\": {\"late\": "
    "1}\n}\n{\"a\":{\"b\":{\"n\":5}},\"a\":null}\n{\"n\":6,\"a\":[{\"b\":[{\"n\":7},{\"n\"",
    "[{\"a\":[{\"n\":1},{\"n\":2}],\"k\":\"a long outer value\"},{\"k\":2}] [7] [INFO] up\n",
};

static shredding options_for(unsigned variant) {
    static const str path[] = {{"a", 1}, {"b", 1}};
    return (shredding){.shred = {path, variant % 3, SHRED_DEFAULT_MAX_DEPTH, variant / 3 % 2 ? 24 : 4096},
                       .plan = {.max_columns = 100},
                       .first_slice = SIZE_MAX};
}

static void assert_same(str text, shredding how, buf *whole) {
    buf sliced = transcribe(text, &how);
    if (!str_equal(buf_str(whole), buf_str(&sliced)))
        fail_msg("%.*s\nwhole:\n%s\nsliced at %zu:\n%s", STR_ARG(text), buf_cstr(whole), how.first_slice,
                 buf_cstr(&sliced));
    buf_free(&sliced);
}

static void a_transcript_shows_values_and_rejects(void **state) {
    shredding how = options_for(0);
    buf found = transcribe(STR("{\"n\":1,\"l\":[true,null]}\n{\"n\":}\n{\"n\":2.5,\"n\":3}"), &how);
    assert_str_equal(buf_str(&found), "n BIGINT 0:1 1:3\nl BOOLEAN[] 0:1,,\n_extra JSON 1:{\"n\":2.5}\n"
                                      "rejected 24+6, at 5: expected a JSON value\n"
                                      "2 rows, 2 from objects, 0 childless\n");
    buf_free(&found);
    (void)state;
}

static void a_slice_may_end_at_any_byte(void **state) {
    for (unsigned i = 0; i < 6 * COUNT_OF(inputs); i++) {
        str text = str_of(inputs[i / 6]);
        shredding how = options_for(i);
        buf whole = transcribe(text, &how);
        for (how.first_slice = 0; how.first_slice < text.len; how.first_slice++) {
            how.later_slices = how.first_slice ? text.len : 1;
            assert_same(text, how, &whole);
        }
        buf_free(&whole);
    }
    (void)state;
}

static void slices_do_not_matter_to_garbled_input(void **state) {
    static const char marks[] = "{}[],:\"\\\n\n  /*1e-";
    uint64_t seed = 1;
    for (unsigned i = 0; i < 6000; i++) {
        buf text = {0};
        for (int part = 0; part < 2; part++)
            buf_append(&text, str_of(inputs[random_below(&seed, COUNT_OF(inputs))]));
        for (int edit = 0; edit < 4; edit++)
            text.ptr[random_below(&seed, text.len)] = marks[random_below(&seed, sizeof marks)];
        shredding how = options_for(i);
        buf whole = transcribe(buf_str(&text), &how);
        how.first_slice = how.later_slices = 1 + random_below(&seed, 40);
        assert_same(buf_str(&text), how, &whole);
        buf_free(&whole);
        buf_free(&text);
    }
    (void)state;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_transcript_shows_values_and_rejects),
        cmocka_unit_test(a_slice_may_end_at_any_byte),
        cmocka_unit_test(slices_do_not_matter_to_garbled_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
