#include "fuzz/kafka_check.h"
#include "unit.h"

static void put_value(buf *out, int depth, uint64_t *seed) {
    static const char *const keys[] = {"\"a\"", "\"b\"", "\"t\"", "\"a.b\"", "\"_key\"", "\"_inserted_at\"",
                                       "\"\""};
    static const char *const scalars[] = {"1",      "-2.5",           "9223372036854775999",
                                          "null",   "true",           "\"x\"",
                                          "\"01\"", "\"\\u00e9\\n\"", "\"2024-01-01 12:00:00.123\""};
    if (random_below(seed, 4) < (uint64_t)2 * depth) {
        buf_append(out, str_of(scalars[random_below(seed, COUNT_OF(scalars))]));
        return;
    }
    bool is_object = random_below(seed, 4);
    buf_put(out, is_object ? '{' : '[');
    for (uint64_t i = 0, count = random_below(seed, 5); i < count; i++) {
        if (i) buf_append(out, STR(", "));
        if (is_object) buf_printf(out, "%s:", keys[random_below(seed, COUNT_OF(keys))]);
        put_value(out, depth + 1, seed);
    }
    buf_put(out, is_object ? '}' : ']');
}

static void damage_to_one_message_reaches_no_other(void **state) {
    (void)state;
    static const char harm[] = "\xfe\xfe\xff{}[]\",:/*\\ \n";
    for (uint64_t seed = 1, round = 0; round < 1000; round++) {
        buf text = {0};
        for (int i = 0; i < 6; i++) {
            put_value(&text, 0, &seed);
            if (random_below(&seed, 8)) buf_put(&text, '\xfe');
        }
        for (uint64_t i = random_below(&seed, 4); i; i--)
            text.ptr[random_below(&seed, text.len)] = harm[random_below(&seed, sizeof harm)];
        if (!kafka_check(buf_str(&text))) fail_msg("round %d: %s", (int)round, buf_cstr(&text));
        buf_free(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(damage_to_one_message_reaches_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
