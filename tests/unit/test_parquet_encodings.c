/* Each encoding against a decoder that is written from the format's description, a bit at a time. */
#include <math.h>

#include "parquet/bounds.h"
#include "parquet/delta.h"
#include "parquet/dictionary.h"
#include "parquet/levels.h"
#include "parquet/thrift.h"
#include "unit/unit.h"

enum { MAX_VALUES = 20000 };

typedef struct {
    str bytes;
    size_t bit;
} reader;

static uint64_t read_bits(reader *r, unsigned width) {
    uint64_t value = 0;
    assert_true(width <= 64 && r->bit + width <= 8 * r->bytes.len);
    for (unsigned i = 0; i < width; i++, r->bit++)
        value |= (uint64_t)(r->bytes.ptr[r->bit / 8] >> r->bit % 8 & 1) << i;
    return value;
}

static uint64_t read_varint(reader *r) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        value |= read_bits(r, 7) << shift;
        if (!read_bits(r, 1)) break;
    }
    return value;
}

static uint64_t read_zigzag(reader *r) {
    uint64_t value = read_varint(r);
    return value >> 1 ^ -(value & 1);
}

static void assert_rle_holds(str bytes, unsigned width, const uint32_t *expected, size_t count) {
    reader r = {bytes, 0};
    for (size_t i = 0; i < count;) {
        uint64_t header = read_varint(&r), packed = header & 1, length = header / 2 * (packed ? 8 : 1);
        assert_true(length > 0 && i + length < count + (packed ? 8 : 1));
        uint64_t repeated = packed ? 0 : read_bits(&r, (width + 7) / 8 * 8);
        for (size_t end = i + length; i < end; i++)
            assert_int_equal(packed ? read_bits(&r, width) : repeated, i < count ? expected[i] : 0);
    }
    assert_int_equal(r.bit, 8 * bytes.len);
}

static void rle_keeps_any_mix_of_runs_and_values(void **state) {
    (void)state;
    static uint32_t values[MAX_VALUES];
    static rle_writer w;
    uint64_t seed = 1;
    for (unsigned round = 0; round < 640; round++) {
        unsigned width = 1 + round % 32;
        uint64_t range = UINT64_C(1) << width, longest = UINT64_C(1) << random_below(&seed, 11);
        size_t count = 0, goal = random_below(&seed, round % 3 ? 300 : MAX_VALUES - 1024);
        buf out = {0};
        rle_start(&w, &out, width);
        while (count < goal) {
            uint32_t *run = values + count, length = 1 + random_below(&seed, longest);
            uint64_t stickiness = 1 + random_below(&seed, 2) * 100;
            bool as_run = random_below(&seed, 4) <= round / 32 % 4;
            for (size_t i = 0; i < length; i++) {
                bool repeat = as_run ? i > 1 : i > 0 && random_below(&seed, stickiness);
                run[i] = repeat ? run[i - 1] : random_below(&seed, range);
            }
            if (as_run)
                rle_put(&w, run[0], length > 1 ? run[1] : range - 1, length);
            else
                rle_put_values(&w, run, length);
            count += length;
        }
        rle_finish(&w);
        assert_rle_holds(buf_str(&out), width, values, count);
        buf_free(&out);
    }
}

static void rle_joins_equal_runs(void **state) {
    (void)state;
    static rle_writer w;
    buf out = {0};
    rle_start(&w, &out, 1);
    for (int piece = 0; piece < 100; piece++) rle_put(&w, 1, 1, 3000);
    rle_finish(&w);
    assert_str_equal(buf_str(&out), "\xc0\xcf\x24\x01"); /* 300,000 ones */
    buf_free(&out);
}

static void assert_delta_holds(str bytes, unsigned type_bits, const int64_t *expected, size_t count) {
    reader r = {bytes, 0};
    uint64_t block = read_varint(&r), miniblocks = read_varint(&r), mask = UINT64_MAX >> (64 - type_bits);
    assert_true(block == 128 && miniblocks == 4);
    assert_int_equal(read_varint(&r), count);
    uint64_t value = read_zigzag(&r);
    if (count) assert_int_equal(value, expected[0]);
    for (size_t i = 1; i < count;) {
        uint64_t least = read_zigzag(&r), widths = read_bits(&r, 32);
        assert_true(type_bits == 64 || (int64_t)least == (int32_t)least);
        for (size_t m = 0; m < 4 && i < count; m++, widths >>= 8) {
            assert_true((widths & 0xff) <= type_bits);
            for (size_t end = i + 32; i < end; i++) {
                value += least + read_bits(&r, widths & 0xff);
                if (i < count) assert_int_equal(value & mask, (uint64_t)expected[i] & mask);
            }
        }
    }
    assert_int_equal(r.bit, 8 * bytes.len);
}

static void delta_keeps_differences_of_every_width(void **state) {
    (void)state;
    int64_t values[400];
    uint64_t seed = 2;
    for (unsigned round = 0; round < 4000; round++) {
        bool is_int32 = round % 2, wanders = random_below(&seed, 2);
        size_t count = round / 2 % COUNT_OF(values);
        uint64_t value = random_next(&seed), shift = random_below(&seed, 64);
        for (size_t i = 0; i < count; i++) {
            value = value * wanders + (random_next(&seed) >> shift);
            if (!random_below(&seed, 200)) value = (uint64_t)(is_int32 ? INT32_MAX : INT64_MAX) + i % 2;
            values[i] = is_int32 ? (int32_t)value : (int64_t)value;
        }
        buf out = {0};
        delta_encode(&out, values, count, is_int32);
        assert_delta_holds(buf_str(&out), is_int32 ? 32 : 64, values, count);
        buf_free(&out);
    }
}

static void levels_place_nulls_and_empty_lists_from_any_row(void **state) {
    (void)state;
    /* [7, NULL]  NULL  []  [8] */
    const column elements = {.slots = 3, .count = 2, .present = (uint32_t[]){0, 2}};
    const column lists = {4, 3, (uint32_t[]){0, 2, 3}, .offsets = (uint32_t[]){0, 2, 2, 3}, &elements};
    const uint32_t repetitions[] = {0, 1, 0, 0, 0}, definitions[] = {3, 2, 0, 1, 3};
    const uint32_t levels_before[] = {0, 2, 3, 4, 5}, values_before[] = {0, 1, 1, 1, 2};
    levels_path path = {0};
    levels_path_add(&path, false, LEVELS_NO_MEMBER);
    levels_path_add(&path, false, LEVELS_NO_MEMBER);
    static levels_writer w;
    for (uint32_t first = 0; first <= lists.slots; first++) {
        assert_int_equal(levels_before_row(&path, &lists, first).values, values_before[first]);
        for (uint32_t end = first; end <= lists.slots; end++) {
            buf page = {0};
            levels_start(&w, &path);
            levels_put_rows(&w, &lists, first, end);
            levels_finish(&w, &page);
            assert_int_equal(w.count, levels_before[end] - levels_before[first]);
            assert_rle_holds(buf_str(&w.repetition_bytes), 1, repetitions + levels_before[first], w.count);
            assert_rle_holds(buf_str(&w.definition_bytes), 2, definitions + levels_before[first], w.count);
            buf_free(&page);
        }
    }
    levels_free(&w);
}

static void dictionary_numbers_values_as_they_first_appear(void **state) {
    (void)state;
    dictionary d = {0};
    uint32_t numbers[5];
    assert_true(dictionary_reset(&d, 3));
    assert_true(
        dictionary_add_texts(&d, (str[]){STR("a"), STR(""), STR("a\0"), STR("a"), STR("")}, 5, numbers));
    assert_memory_equal(numbers, ((uint32_t[]){0, 1, 2, 0, 1}), sizeof numbers);
    assert_false(dictionary_add_texts(&d, &STR("b"), 1, numbers));

    assert_true(dictionary_reset(&d, 3));
    assert_true(dictionary_add_words(&d, (int64_t[]){0, INT64_MIN, 0, -1, -1}, 5, numbers));
    assert_memory_equal(numbers, ((uint32_t[]){0, 1, 0, 2, 2}), sizeof numbers);
    assert_false(dictionary_add_words(&d, &(int64_t){1}, 1, numbers));
    dictionary_free(&d);
}

static void cut_text_bounds_are_whole_characters_around_the_text(void **state) {
    (void)state;
    static const struct {
        int before; /* x's, before the rest of each text */
        const char *text, *min, *max;
    } cases[] = {
        {62, "ab", "ab", "ab"},
        {62, "abc", "ab", "ac"},
        {62, "a東", "a", "b"},
        {62, "a\x7f!", "a\x7f", "a\xc2\x80"},
        {62, "\u07ff!", "\u07ff", "\u0800"},
        {61, "\ud7ff!", "\ud7ff", "\ue000"},
        {61, "\uffff!", "\uffff", "\U00010000"},
        {55, "a\U0010ffff\U0010ffff!", "a\U0010ffff\U0010ffff", "b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char bytes[2 * BOUNDS_TEXT_MAX] = {0};
        memset(bytes, 'x', cases[i].before);
        memcpy(bytes + cases[i].before, cases[i].text, strlen(cases[i].text) + 1);
        str text = str_of(bytes);
        bool fits = text.len <= BOUNDS_TEXT_MAX;
        bounds b = bounds_of_texts(&text, 1, true);
        assert_true(b.known && b.min.exact == fits && b.max.exact == fits);
        assert_str_equal(str_skip((str){b.min.bytes, b.min.len}, cases[i].before), cases[i].min);
        assert_str_equal(str_skip((str){b.max.bytes, b.max.len}, cases[i].before), cases[i].max);
        assert_int_equal(bounds_of_texts(&text, 1, false).known, fits);
    }
}

static void double_bounds_hold_both_zeros_and_give_way_to_nan(void **state) {
    (void)state;
    int64_t bits[2];
    memcpy(bits, ((double[]){0.0, NAN}), sizeof bits);
    bounds b = bounds_of_reals(bits, 1, sizeof(double));
    assert_memory_equal(b.min.bytes, &(double){-0.0}, sizeof(double));
    assert_memory_equal(b.max.bytes, &(double){0.0}, sizeof(double));
    assert_false(bounds_of_reals(bits, 2, sizeof(double)).known);
}

static void thrift_counts_field_ids_within_each_struct(void **state) {
    (void)state;
    buf out = {0};
    thrift t = {.out = &out};
    thrift_i32(&t, 1, -65);
    thrift_begin(&t, 3);
    thrift_bool(&t, 1, false);
    thrift_end(&t);
    thrift_binary(&t, 4, STR("x"));
    thrift_list(&t, 20, THRIFT_I64, 15);
    assert_true(str_equal(buf_str(&out), STR("\x15\x81\x01\x2c\x12\0\x18\x01x\x09\x28\xf6\x0f")));
    buf_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rle_keeps_any_mix_of_runs_and_values),
        cmocka_unit_test(rle_joins_equal_runs),
        cmocka_unit_test(delta_keeps_differences_of_every_width),
        cmocka_unit_test(levels_place_nulls_and_empty_lists_from_any_row),
        cmocka_unit_test(dictionary_numbers_values_as_they_first_appear),
        cmocka_unit_test(cut_text_bounds_are_whole_characters_around_the_text),
        cmocka_unit_test(double_bounds_hold_both_zeros_and_give_way_to_nan),
        cmocka_unit_test(thrift_counts_field_ids_within_each_struct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
