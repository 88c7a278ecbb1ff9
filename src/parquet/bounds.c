#include "parquet/bounds.h"

#include <math.h>

#include "base/codes.h"

static bounds_limit limit_of(const void *bytes, size_t len, bool exact) {
    bounds_limit limit = {.len = (uint8_t)len, .exact = exact};
    memcpy(limit.bytes, bytes, len);
    return limit;
}

static bounds exact_bounds(const void *min, const void *max, size_t size) {
    return (bounds){true, limit_of(min, size, true), limit_of(max, size, true)};
}

bounds bounds_of_range(int64_t min, int64_t max, size_t size) { return exact_bounds(&min, &max, size); }

bounds bounds_of_reals(const int64_t *bit_patterns, size_t count, size_t size) {
    double min = INFINITY, max = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double value;
        float narrow;
        memcpy(&value, bit_patterns + i, sizeof value);
        memcpy(&narrow, bit_patterns + i, sizeof narrow);
        if (size == sizeof narrow) value = narrow;
        /* Parquet keeps NaN out of bounds, and DuckDB, where NaN is the greatest number, would then
         * skip rows that match. No bounds at all is right for every reader. */
        if (isnan(value)) return (bounds){0};
        min = value < min ? value : min;
        max = value > max ? value : max;
    }
    if (min == 0) min = -0.0;
    if (max == 0) max = 0.0;
    if (size == sizeof(float)) return exact_bounds(&(float){(float)min}, &(float){(float)max}, size);
    return exact_bounds(&min, &max, size);
}

static bool decimal_less(const char *a, const char *b) {
    return a[0] != b[0] ? (int8_t)a[0] < (int8_t)b[0] : memcmp(a, b, sizeof(int128)) < 0;
}

bounds bounds_of_decimals(const str *decimals, size_t count) {
    const char *min = decimals[0].ptr, *max = min;
    for (size_t i = 1; i < count; i++) {
        if (decimal_less(decimals[i].ptr, min)) min = decimals[i].ptr;
        if (decimal_less(max, decimals[i].ptr)) max = decimals[i].ptr;
    }
    return exact_bounds(min, max, sizeof(int128));
}

/* The first 8 bytes as a number that sorts as they do, which settles most comparisons. */
static uint64_t text_key(str text) {
    uint64_t word;
    memcpy(&word, text.ptr, sizeof word);
    if (text.len < sizeof word) word &= (UINT64_C(1) << 8 * text.len) - 1;
    return __builtin_bswap64(word);
}

/* Texts that agree past the cut give the same bound, so the rest of them is never read. */
static bool text_less(str a, str b) {
    size_t common = a.len < b.len ? a.len : b.len;
    int order = memcmp(a.ptr, b.ptr, common <= BOUNDS_TEXT_MAX ? common : BOUNDS_TEXT_MAX + 1);
    return order ? order < 0 : a.len < b.len;
}

static size_t character_start(const char *text, size_t at) {
    while (at > 0 && (text[at] & 0xc0) == 0x80) at--;
    return at;
}

/* Replaces the last character with the next one in Unicode. False if there is none. */
static bool raise_last_character(bounds_limit *limit, size_t start) {
    static const uint8_t lead_marks[] = {0, 0, 0xc0, 0xe0, 0xf0};
    uint8_t *bytes = (uint8_t *)limit->bytes + start;
    size_t size = limit->len - start;
    if (size >= sizeof lead_marks) return false;
    uint32_t code = bytes[0] ^ lead_marks[size];
    for (size_t i = 1; i < size; i++) code = code << 6 | (bytes[i] & 0x3f);
    code = code == 0xd7ff ? 0xe000 : code + 1; /* past the surrogates */
    if (code > 0x10ffff) return false;
    limit->len = (uint8_t)(utf8_write(limit->bytes + start, code) - limit->bytes);
    return true;
}

/* Turns a cut text into one that is greater than every text that starts with it. */
static bool raise_limit(bounds_limit *limit) {
    while (limit->len > 0) {
        size_t start = character_start(limit->bytes, limit->len - 1U);
        if (raise_last_character(limit, start)) return true;
        limit->len = (uint8_t)start;
    }
    return false;
}

static bounds_limit cut_text(str text) {
    bool fits = text.len <= BOUNDS_TEXT_MAX;
    return limit_of(text.ptr, fits ? text.len : character_start(text.ptr, BOUNDS_TEXT_MAX), fits);
}

static void cut_placeholder(bounds_limit *limit) {
    size_t start = str_find_placeholder((str){limit->bytes, limit->len});
    if (start == limit->len) return;
    limit->len = (uint8_t)(start + 1);
    limit->exact = false;
}

bounds bounds_of_texts(const str *texts, size_t count, bool may_cut) {
    str min = texts[0], max = min;
    uint64_t min_key = text_key(min), max_key = min_key;
    for (size_t i = 1; i < count; i++) {
        uint64_t key = text_key(texts[i]);
        if (key <= min_key && text_less(texts[i], min)) {
            min = texts[i];
            min_key = key;
        } else if (key >= max_key && text_less(max, texts[i])) {
            max = texts[i];
            max_key = key;
        }
    }
    bounds result = {.min = cut_text(min), .max = cut_text(max)};
    if (may_cut) {
        cut_placeholder(&result.min);
        cut_placeholder(&result.max);
        result.known = result.max.exact || raise_limit(&result.max);
    } else {
        result.known = result.min.exact && result.max.exact;
    }
    return result;
}
