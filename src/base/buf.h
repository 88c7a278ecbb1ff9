/* buf.h: a growing run of bytes, or of items of one type. A zeroed buf is empty and ready to use.
 * It remembers a failed allocation, so that a run of appends needs one check of `failed` at its end. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/str.h"

typedef struct {
    char *ptr;
    size_t len, capacity;
    bool failed;
} buf;

bool buf_grow(buf *b, size_t extra);

/* Makes room for `extra` bytes at ptr + len. The caller writes there and adds to len. */
static inline bool buf_reserve(buf *b, size_t extra) {
    return (b->ptr && extra <= b->capacity - b->len) || buf_grow(b, extra);
}

static inline void buf_write(buf *b, const void *bytes, size_t len) {
    if (len == 0 || !buf_reserve(b, len)) return;
    memcpy(b->ptr + b->len, bytes, len);
    b->len += len;
}

static inline void buf_append(buf *b, str text) { buf_write(b, text.ptr, text.len); }
static inline void buf_put(buf *b, char c) { buf_write(b, &c, 1); }
static inline str buf_str(const buf *b) { return (str){b->ptr ? b->ptr : "", b->len}; }
void buf_printf(buf *b, const char *fmt, ...) SMEW_PRINTF(2);

/* The text with a NUL after it, which len does not count. Empty if the buffer has failed. */
const char *buf_cstr(buf *b);

/* Appends a zeroed item and returns it, or NULL. Earlier items may move. */
void *buf_push(buf *b, size_t size);
#define BUF_ITEMS(b, type) ((type *)(void *)(b).ptr)
#define BUF_COUNT(b, type) ((b).len / sizeof(type))

static inline smew_status buf_status(const buf *b, smew_error *err) {
    return b->failed ? err_no_memory(err) : SMEW_OK;
}

/* Frees the buffer, and gives a copy with a NUL after it. That is empty after a failure, which the arena
 * reports. */
str buf_keep(buf *b, arena *a);

void buf_free(buf *b);
