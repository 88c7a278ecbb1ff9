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

static void a_trail_keeps_its_ends_and_stays_dense_near_the_last(void **state) {
    (void)state;
    for (uint64_t seed = 1, round = 0; round < 20; round++) {
        kafka_trail trail = {0};
        int64_t offset = 7, step = 1 + (int64_t)random_below(&seed, 1000);
        for (uint64_t i = 0, count = 1 + random_below(&seed, 5000); i < count; i++, offset += step) {
            trail_note_time(&trail, (int64_t)random_below(&seed, 1000000));
            trail_add(&trail, (trail_mark){offset, seed | 1});
        }
        int64_t end = offset - step;
        assert_int_equal(trail.marks[0].offset, 7);
        assert_int_equal(trail.marks[trail.count - 1].offset, end);
        for (size_t i = 1; i < trail.count; i++)
            assert_in_range(trail.marks[i].offset - trail.marks[i - 1].offset, 1,
                            16 * (end - trail.marks[i].offset + step));
        buf text = {0};
        trail_put_text(&trail, &text);
        kafka_trail parsed = trail_parse(buf_cstr(&text));
        assert_memory_equal(&parsed, &trail, sizeof trail);
        text.ptr[random_below(&seed, text.len)] = 'z';
        assert_int_equal(trail_parse(text.ptr).count, 0);
        buf_free(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_to_one_message_reaches_no_other),
        cmocka_unit_test(a_trail_keeps_its_ends_and_stays_dense_near_the_last)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
