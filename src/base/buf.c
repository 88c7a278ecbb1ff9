#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool buf_grow(buf *b, size_t extra) {
    char *grown = NULL;
    size_t capacity = b->capacity < 32 ? 64 : 2 * b->capacity;
    if (!b->failed && extra < SIZE_MAX / 4) {
        if (capacity < b->len + extra) capacity = b->len + extra;
        grown = realloc(b->ptr, capacity);
    }
    if (!grown) {
        b->failed = true;
        return false;
    }
    b->ptr = grown;
    b->capacity = capacity;
    return true;
}

void buf_printf(buf *b, const char *fmt, ...) {
    va_list args, again;
    va_start(args, fmt);
    va_copy(again, args);
    int len = vsnprintf(NULL, 0, fmt, args);
    if (len > 0 && buf_reserve(b, (size_t)len + 1))
        b->len += (size_t)vsnprintf(b->ptr + b->len, (size_t)len + 1, fmt, again);
    va_end(again);
    va_end(args);
}

const char *buf_cstr(buf *b) {
    if (b->failed || !buf_reserve(b, 1)) return "";
    b->ptr[b->len] = '\0';
    return b->ptr;
}

void *buf_push(buf *b, size_t size) {
    if (!buf_reserve(b, size)) return NULL;
    b->len += size;
    return memset(b->ptr + b->len - size, 0, size);
}

void buf_free(buf *b) {
    free(b->ptr);
    *b = (buf){0};
}

str buf_keep(buf *b, arena *a) {
    str copy = b->failed ? (str){0} : arena_copy(a, buf_str(b));
    a->failed |= b->failed;
    buf_free(b);
    return copy.ptr ? copy : STR("");
}
