/* message.h: the bytes of PostgreSQL's protocol 3. After the start-up message, each one is
 *
 *   type:1  length:4, which counts itself  body
 *
 * Integers are big-endian, and texts end in a NUL. */
#pragma once
#include "base/buf.h"

enum { PG_HEAD_BYTES = 5 };

/* ---- Reading. Past the end a reader is broken, and gives zeros and empty texts. ---- */

typedef struct {
    str rest;
    bool is_broken;
} pg_reader;

str pg_take_bytes(pg_reader *r, size_t len);
uint64_t pg_take_int(pg_reader *r, size_t bytes);
int64_t pg_take_signed(pg_reader *r, size_t bytes);
str pg_take_text(pg_reader *r);
str pg_take_value(pg_reader *r); /* a length and its bytes; the ptr of a NULL is NULL */

static inline bool pg_is_whole(const pg_reader *r) { return !r->is_broken && !r->rest.len; }

/* Format codes as they were sent: none for all text, one for all, or one for each. */
typedef struct {
    str codes;
} pg_formats;

static inline bool pg_formats_fit(pg_formats f, size_t count) {
    return f.codes.len <= 2 || f.codes.len == 2 * count;
}
static inline bool pg_is_binary(pg_formats f, size_t index) {
    return f.codes.len && f.codes.ptr[f.codes.len == 2 ? 1 : 2 * index + 1];
}

/* A client's message. Its texts point into the body. */
typedef struct {
    char type;
    char target;           /* of Describe and Close: 'S' for a statement, 'P' for a portal */
    str statement, portal; /* names */
    str text;              /* SQL, or the bytes of CopyData, or CopyFail's reason */
    str types;             /* of Parse: four bytes for each oid */
    str values;            /* of Bind: `value_count` of them, for pg_take_value */
    size_t value_count;
    pg_formats value_formats, result_formats;
    uint32_t row_limit; /* 0 for none */
} pg_request;

/* False if the type is not a client's, or the body is not just what that type has. */
bool pg_read_request(char type, str body, pg_request *out);

/* ---- Writing. A failure is left in the buffer. ---- */

static inline void pg_store_int(char *out, uint64_t value, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) out[i] = (char)(value >> 8 * (bytes - 1 - i));
}

static inline void pg_put_int(buf *out, uint64_t value, size_t bytes) {
    if (!buf_reserve(out, bytes)) return;
    pg_store_int(out->ptr + out->len, value, bytes);
    out->len += bytes;
}

/* These bracket a value, whose length goes before it. */
static inline size_t pg_begin_value(buf *out) {
    pg_put_int(out, 0, 4);
    return out->len;
}
static inline void pg_end_value(buf *out, size_t start) {
    out->failed |= out->len - start > INT32_MAX;
    if (!out->failed) pg_store_int(out->ptr + start - 4, out->len - start, 4);
}

/* These bracket a message. */
static inline size_t pg_begin(buf *out, char type) {
    buf_put(out, type);
    return pg_begin_value(out);
}
static inline void pg_end(buf *out, size_t start) {
    out->failed |= out->len - start > INT32_MAX - 4;
    if (!out->failed) pg_store_int(out->ptr + start - 4, out->len - start + 4, 4);
}

void pg_put_message(buf *out, char type, str body);

/* Any bytes, up to the first NUL, as valid UTF-8. */
void pg_put_text(buf *out, str text);
