/* str.h: borrowed text. It carries its length, may contain NUL and is not NUL-terminated. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *ptr;
    size_t len;
} str;

#define STR(literal) ((str){"" literal, sizeof(literal) - 1})
#define STR_ARG(s) (int)(s).len, (s).ptr /* for "%.*s" */
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline str str_of(const char *text) { return (str){text, strlen(text)}; }
static inline str str_between(const char *start, const char *end) {
    return (str){start, (size_t)(end - start)};
}
static inline str str_skip(str s, size_t count) { return (str){s.ptr + count, s.len - count}; }

static inline bool str_equal(str a, str b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool str_starts_with(str s, str prefix) {
    return s.len >= prefix.len && str_equal((str){s.ptr, prefix.len}, prefix);
}

/* Takes what comes before the first `separator` off *rest, with that separator. *found says if it had one. */
static inline str str_take_until(str *rest, char separator, bool *found) {
    const char *at = rest->len ? memchr(rest->ptr, separator, rest->len) : NULL;
    str taken = at ? str_between(rest->ptr, at) : *rest;
    *found = at != NULL;
    if (rest->len) *rest = str_skip(*rest, taken.len + *found);
    return taken;
}

static inline bool ascii_is_space(char c) { return c == ' ' || (unsigned char)(c - '\t') < 5; }

static inline str str_trim(str s) {
    while (s.len && ascii_is_space(s.ptr[0])) s = str_skip(s, 1);
    while (s.len && ascii_is_space(s.ptr[s.len - 1])) s.len--;
    return s;
}

static inline bool ascii_is_digit(char c) { return (unsigned char)(c - '0') < 10; }
static inline char ascii_lower(char c) { return (char)((unsigned char)(c - 'A') < 26 ? c + 32 : c); }

/* Equal but for ASCII case, which is how DuckDB compares names. */
static inline bool str_equal_fold(str a, str b) {
    if (a.len != b.len) return false;
    for (size_t i = 0; i < a.len; i++)
        if (ascii_lower(a.ptr[i]) != ascii_lower(b.ptr[i])) return false;
    return true;
}

/* Where the first word like {DATA_PATH} starts, or the text's length. DuckLake replaces some such words
 * wherever they stand in its catalog's SQL, even inside a name or a bound. */
static inline size_t str_find_placeholder(str text) {
    for (size_t start = 0; start < text.len; start++) {
        if (text.ptr[start] != '{') continue;
        size_t end = start + 1;
        while (end < text.len && ((text.ptr[end] >= 'A' && text.ptr[end] <= 'Z') || text.ptr[end] == '_'))
            end++;
        if (end > start + 1 && end < text.len && text.ptr[end] == '}') return start;
    }
    return text.len;
}
