/* body.h: a request's bytes in memory, within the limit for one body and the budget for all of them. */
#pragma once
#include "base/buf.h"

typedef struct {
    uint64_t limit;
    _Atomic uint64_t used;
} body_budget;

/* Set the first two members and zero the rest. */
typedef struct {
    body_budget *budget;
    uint64_t limit;
    buf bytes;
} request_body;

/* SMEW_LIMIT if a body of this size is too large. */
SMEW_CHECKED smew_status body_check_size(const request_body *body, uint64_t size, smew_error *err);

/* Also SMEW_BUSY, if other bodies have taken the budget. A body that is alone always has room. */
SMEW_CHECKED smew_status body_append(request_body *body, str bytes, smew_error *err);

/* Replaces gzip or zstd with what it holds. A load would do that by itself, but without a limit, so this
 * goes by the bytes as a load does. `is_declared` makes anything else an error. */
SMEW_CHECKED smew_status body_decompress(request_body *body, bool is_declared, smew_error *err);

/* Empties it, and keeps a little memory for the next request. */
void body_clear(request_body *body);
void body_free(request_body *body);
