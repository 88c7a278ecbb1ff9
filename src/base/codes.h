/* codes.h: bytes as hex digits, and a code point as UTF-8. */
#pragma once
#include <stdint.h>

#include "base/buf.h"

/* The digit's value, or -1. */
static inline int hex_value(char c) {
    if (ascii_is_digit(c)) return c - '0';
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'f' ? ascii_lower(c) - 'a' + 10 : -1;
}

/* Writes two digits, in lower case. */
static inline void hex_write(char *out, char byte) {
    static const char digits[] = "0123456789abcdef";
    out[0] = digits[(uint8_t)byte >> 4];
    out[1] = digits[byte & 15];
}

static inline void hex_put(buf *out, str bytes) {
    if (!buf_reserve(out, 2 * bytes.len)) return;
    for (size_t i = 0; i < bytes.len; i++, out->len += 2) hex_write(out->ptr + out->len, bytes.ptr[i]);
}

/* Writes up to four bytes, and returns their end. */
static inline char *utf8_write(char *out, uint32_t code) {
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)((more ? 0xff80U >> more : 0) | code >> 6 * more);
    while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

static inline void utf8_put(buf *out, uint32_t code) {
    char bytes[4];
    buf_append(out, str_between(bytes, utf8_write(bytes, code)));
}
