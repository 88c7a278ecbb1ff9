#include "shred/variant.h"
#include "unit.h"

static void put_digits(buf *out, unsigned __int128 value) {
    if (value >= 10) put_digits(out, value / 10);
    buf_put(out, (char)('0' + (int)(value % 10)));
}

typedef struct {
    uint64_t seed;
    buf given, expected;
    bool has_hazard;
} pair;

static void put_both(pair *p, str text) {
    buf_append(&p->given, text);
    buf_append(&p->expected, text);
}

/* Near each edge of the range, as an integer and in the forms that only look like one. */
static void put_number(pair *p) {
    static const char *const forms[][2] = {{"", ""},     {"", ""},          {"-", ""},
                                           {"", ".0"},   {"", "e0"},        {"0.", ""},
                                           {"\"", "\""}, {"\"\\\" ", "\""}, {"\"\\\\\",\"", "\""}};
    unsigned __int128 one = 1,
                      value = (one << (63 + random_below(&p->seed, 2))) + random_below(&p->seed, 5) - 2;
    if (!random_below(&p->seed, 3))
        value = (unsigned __int128)random_next(&p->seed) << random_below(&p->seed, 5);
    const char *const *form = forms[random_below(&p->seed, COUNT_OF(forms))];
    bool is_hazard = !*form[0] && !*form[1] && value >> 63 == 1;
    p->has_hazard |= is_hazard;
    put_both(p, str_of(form[0]));
    if (is_hazard) buf_put(&p->expected, '"');
    put_digits(&p->given, value);
    put_digits(&p->expected, value);
    if (is_hazard) buf_put(&p->expected, '"');
    put_both(p, str_of(form[1]));
}

static void put_array(pair *p, unsigned depth) {
    put_both(p, STR("["));
    for (uint64_t i = 0, count = random_below(&p->seed, 4); i < count; i++) {
        put_both(p, !i ? STR("") : random_below(&p->seed, 2) ? STR(",") : STR("\n,\t"));
        if (depth && !random_below(&p->seed, 3)) {
            put_both(p, STR("{\"9223372036854775808\" : "));
            put_array(p, depth - 1);
            put_both(p, STR("}"));
        } else {
            put_number(p);
        }
    }
    put_both(p, STR("]"));
}

static void exactly_the_unsigned_integers_become_strings(void **state) {
    variant_guard guard = {0};
    pair p = {.seed = 8};
    uint64_t changed = 0;
    for (int round = 0; round < 20000; round++) {
        p.given.len = p.expected.len = 0;
        p.has_hazard = false;
        put_array(&p, 4);
        changed += p.has_hazard;
        assert_str_equal(variant_guard_apply(&guard, state, buf_str(&p.given)), buf_cstr(&p.expected));
    }
    assert_true(changed > 1000);
    assert_int_equal(guard.coerced, changed);
    assert_int_equal(guard.skipped, 0);
    buf_free(&p.given);
    buf_free(&p.expected);
    variant_guard_free(&guard);
}

static void keys_are_limited_and_rivals_meet_only_in_one_place(void **state) {
    variant_guard guard = {0};
    assert_non_null(variant_guard_apply(&guard, state, STR("{\"a\":{\"A\":[{\"b\":1}]}}")).ptr);
    assert_null(variant_guard_apply(&guard, state, STR("{\"a\":{\"A\":[1,{\"B\":1}]}}")).ptr);
    assert_non_null(variant_guard_apply(&guard, &guard, STR("{\"A\":1}")).ptr);
    buf text = {0};
    for (int i = 4; i <= VARIANT_MOST_KEYS; i++, text.len = 0) {
        buf_printf(&text, "{\"k%d\":1}", i);
        assert_int_equal(!variant_guard_apply(&guard, state, buf_str(&text)).ptr, i == VARIANT_MOST_KEYS);
    }
    assert_non_null(variant_guard_apply(&guard, state, STR("{\"k4\":2}")).ptr);
    assert_int_equal(guard.skipped, 2);
    buf_free(&text);
    variant_guard_free(&guard);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_unsigned_integers_become_strings),
        cmocka_unit_test(keys_are_limited_and_rivals_meet_only_in_one_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
