/* The shredder's leaves: string scans, numbers and times, each against a plainer twin. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "shred/instant.h"
#include "shred/numeral.h"
#include "shred/scan.h"
#include "unit.h"

static void assert_kernels_agree(const char *padded, size_t len) {
    const scan_kernels *twins[] = {&scan_baseline, scan_best()};
    char *exact = malloc(len ? len : 1); /* with no padding, for the kernels that need none */
    str text = {memcpy(exact, padded, len), len};
    bool is_ascii = true;
    const char *stop = scan_scalar.string_stop(padded, &is_ascii);
    for (size_t i = 0; i < COUNT_OF(twins); i++) {
        bool twin_is_ascii = true;
        assert_ptr_equal(twins[i]->string_stop(padded, &twin_is_ascii), stop);
        assert_int_equal(twin_is_ascii, is_ascii);
        assert_int_equal(twins[i]->is_utf8(text), scan_scalar.is_utf8(text));
        assert_int_equal(twins[i]->count(text, 'a'), scan_scalar.count(text, 'a'));
    }
    size_t plain = 0;
    while (plain < 16 && padded + plain < stop && (uint8_t)padded[plain] < 0x80) plain++;
    assert_int_equal(scan_plain_prefix(padded), plain);
    free(exact);
}

static void simd_agrees_with_the_scalar_twin(void **state) {
    static const uint8_t edges[] = {0,    0x1f, ' ',  '"',  '\\', 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf,
                                    0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf4, 0xf5, 0xff};
    static const char *const characters[] = {
        "a", "a", "é", "€", "😀", "\xed\x9f\xbf", "\xf4\x8f\xbf\xbf", "\xe0\xa0\x80"};
    uint64_t seed = 1;
    for (int round = 0; round < 300000; round++) {
        char text[160 + SCAN_PADDING] = {0}, *p = text;
        for (size_t len = random_below(&seed, 150), kinds = round % 2 ? COUNT_OF(characters) : 1;
             p < text + len;)
            p = stpcpy(p, characters[random_below(&seed, kinds)]);
        size_t len = (size_t)(p - text), at = random_below(&seed, len + 1);
        for (size_t end = at + random_below(&seed, 5); at < end && at < len; at++)
            text[at] = (char)edges[random_below(&seed, sizeof edges)];
        assert_kernels_agree(text, len);
    }
    static char long_run[20000 + SCAN_PADDING]; /* more than a lane's counter holds */
    assert_kernels_agree(memset(long_run, 'a', 20000), 20000);
    (void)state;
}

static void the_scalar_twin_knows_utf8(void **state) {
    static const char *const bad[] = {"\x80",         "\xc0\xaf",         "\xe0\x9f\xbf",    "\xed\xa0\x80",
                                      "\xf0\x9f\x98", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) assert_false(scan_scalar.is_utf8(str_of(bad[i])));
    assert_true(
        scan_scalar.is_utf8(STR("\0\x7f\xc2\x80\xed\x9f\xbf\xee\x80\x80\xf0\x90\x80\x80\xf4\x8f\xbf\xbf")));
    (void)state;
}

static void assert_nearest(const char *literal) {
    shred_value value;
    double expected = strtod(literal, NULL);
    assert_ptr_equal(numeral_read(literal, &value), literal + strlen(literal));
    assert_int_equal(value.kind == KIND_LONG_NUMBER, isinf(expected) != 0);
    double found = value.kind == KIND_DOUBLE ? value.real : numeral_nearest_double(shred_value_text(&value));
    if (found != expected || signbit(found) != signbit(expected))
        fail_msg("%s gave %a, not %a", literal, found, expected);
}

static void hard_doubles_round_correctly(void **state) {
    static const char *const literals[] = {"-0.0",
                                           "0e999999999999",
                                           "1e23",
                                           "8.41e21",
                                           "9007199254740993.0",
                                           "9007199254740993.0000000001",
                                           "9007199254740995e0",
                                           "2.2250738585072011e-308",
                                           "2.2250738585072014e-308",
                                           "4.9e-324",
                                           "2.4703282292062327e-324",
                                           "2.4703282292062328e-324",
                                           "1.7976931348623158e308",
                                           "1.7976931348623159e308",
                                           "1e-400",
                                           "1e99999999999999999999",
                                           "9999999999999999999e27",
                                           "9999999999999999999e-27",
                                           "1e-27",
                                           "18446744073709551616.0",
                                           "0.000000000000000000000000000000000000000000001e45"};
    for (size_t i = 0; i < COUNT_OF(literals); i++) assert_nearest(literals[i]);
    (void)state;
}

static void random_doubles_round_correctly(void **state) {
    uint64_t seed = 2;
    char text[1200];
    for (int round = 0; round < 300000; round++) {
        unsigned long long digits = random_next(&seed) >> random_below(&seed, 64);
        snprintf(text, sizeof text, "%llue%d", digits, (int)random_below(&seed, 70) - 35);
        assert_nearest(text);
        snprintf(text, sizeof text, "-%llu.%0*llu", digits % 100000000, (int)random_below(&seed, 12),
                 digits >> 40);
        assert_nearest(text);
    }
    /* Halfway between two doubles: exactly, nearly, and off by a digit far to the right. */
    for (int round = 0; round < 20000; round++) {
        int exponent = round % 2 ? (int)random_below(&seed, 2040) - 1074 : (int)random_below(&seed, 24) - 12;
        long double halfway = ldexpl((long double)(random_next(&seed) >> 11 | 1ull << 52) + 0.5L, exponent);
        snprintf(text, sizeof text, "%.*Le", 15 + (int)random_below(&seed, 5), halfway);
        assert_nearest(text);
        snprintf(text, sizeof text, "%.1000Le", halfway);
        assert_nearest(text);
        strchr(text, 'e')[-1] = '1';
        assert_nearest(text);
    }
    (void)state;
}

static void numbers_that_json_forbids_are_refused(void **state) {
    static const char *const literals[] = {"01", "-01", "1.",   ".5",  "+1",   "-",
                                           "1e", "1e+", "1.e1", "nan", "-NaN", "Inf"};
    shred_value value;
    for (size_t i = 0; i < COUNT_OF(literals); i++) assert_null(numeral_read(literals[i], &value));
    (void)state;
}

static void each_value_has_one_canonical_spelling(void **state) {
    static const char *const pairs[][2] = {{"1.50", "1.5"},  {"0.15e1", "1.5"},   {"-0.0", "0"},
                                           {"12e2", "1200"}, {"-5e-3", "-0.005"}, {"150e-42", "1.5e-40"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        buf out = {0};
        numeral_put_canonical(&out, str_of(pairs[i][0]));
        assert_str_equal(buf_str(&out), pairs[i][1]);
        buf_free(&out);
    }
    (void)state;
}

static void every_day_reads_as_libc_has_it(void **state) {
    char text[64], back[INSTANT_TEXT_MAX];
    for (int year = 1; year <= 9999; year += year < 1580 || year > 2420 ? 19 : 1) {
        for (int i = 0; i < 14 * 33; i++) {
            int month = i / 33, day = i % 33;
            struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
            time_t seconds = timegm(&parts);
            shred_value value;
            snprintf(text, sizeof text, "%04d-%02d-%02d", year, month, day);
            bool is_real = parts.tm_mon == month - 1 && parts.tm_mday == day;
            assert_int_equal(instant_read(str_of(text), &value), is_real);
            if (!is_real) continue;
            assert_int_equal(value.integer * 86400, seconds);
            assert_str_equal((str){back, instant_write(back, &value)}, text);
        }
    }
    (void)state;
}

static void a_time_is_written_back_as_it_was_spelt(void **state) {
    static const struct {
        const char *text;
        int minutes;
    } zones[] = {{"", 0},         {"Z", 0},         {"-00", 0},    {"+14", 840},
                 {"-0930", -570}, {"+23:59", 1439}, {"-00:01", -1}};
    uint64_t seed = 3;
    for (int round = 0; round < 200000; round++) {
        char text[96], back[INSTANT_TEXT_MAX], fraction[16];
        time_t local = (time_t)random_below(&seed, 18000000000) - 9000000000;
        size_t zone = random_below(&seed, COUNT_OF(zones)), places = random_below(&seed, 10);
        snprintf(fraction, sizeof fraction, ".%09d", (int)random_below(&seed, 1000000000));
        memset(fraction + 1 + places, '0', 9 - places);
        struct tm parts;
        size_t len = strftime(text, sizeof text, round % 2 ? "%F %T" : "%FT%T", gmtime_r(&local, &parts));
        snprintf(text + len, sizeof text - len, "%.*s%s", places ? (int)places + 1 : 0, fraction,
                 zones[zone].text);

        shred_value value = {0};
        assert_true(instant_is_likely(str_of(text)) && instant_read(str_of(text), &value));
        assert_int_equal(value.integer * 1000 + instant_nanos(&value),
                         (local - zones[zone].minutes * 60L) * 1000000000 + strtol(fraction + 1, NULL, 10));
        assert_str_equal((str){back, instant_write(back, &value)}, text);

        /* With any one byte changed, it is either no time or again one that comes back as written. */
        text[random_below(&seed, strlen(text))] = (char)(1 + random_below(&seed, 255));
        if (instant_read(str_of(text), &value))
            assert_str_equal((str){back, instant_write(back, &value)}, text);
    }
    (void)state;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simd_agrees_with_the_scalar_twin),
        cmocka_unit_test(the_scalar_twin_knows_utf8),
        cmocka_unit_test(hard_doubles_round_correctly),
        cmocka_unit_test(random_doubles_round_correctly),
        cmocka_unit_test(numbers_that_json_forbids_are_refused),
        cmocka_unit_test(each_value_has_one_canonical_spelling),
        cmocka_unit_test(every_day_reads_as_libc_has_it),
        cmocka_unit_test(a_time_is_written_back_as_it_was_spelt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
