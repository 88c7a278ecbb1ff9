/* cursor.h: takes pieces off the front of a text, for the helpers that read dates and durations. */
#pragma once
#include "query/dialect/helpers.h"

static inline bool cursor_is_at(str rest, const char *characters) {
    return rest.len && *rest.ptr && strchr(characters, *rest.ptr);
}

static inline bool cursor_is_letter(char c) { return (unsigned char)(ascii_lower(c) - 'a') < 26; }
static inline bool cursor_is_word_character(char c) { return cursor_is_letter(c) || ascii_is_digit(c); }

static inline str cursor_take(str *rest, size_t count) {
    *rest = str_skip(*rest, count);
    return (str){rest->ptr - count, count};
}

static inline bool cursor_accept(str *rest, char c) {
    return cursor_take(rest, rest->len && *rest->ptr == c).len;
}

static inline int64_t cursor_sign(str *rest) {
    return !cursor_accept(rest, '+') && cursor_accept(rest, '-') ? -1 : 1;
}

static inline str cursor_digits(str *rest, size_t most) {
    size_t count = 0;
    while (count < most && count < rest->len && ascii_is_digit(rest->ptr[count])) count++;
    return cursor_take(rest, count);
}

static inline str cursor_letters(str *rest) {
    size_t count = 0;
    while (count < rest->len && cursor_is_letter(rest->ptr[count])) count++;
    return cursor_take(rest, count);
}

/* The digits of a fraction, as a count of its place number `places`. */
static inline int64_t cursor_scaled(str fraction, size_t places) {
    int64_t value = 0;
    for (size_t i = 0; i < places; i++) value = value * 10 + (i < fraction.len ? fraction.ptr[i] - '0' : 0);
    return value;
}
