/* delta.h: the DELTA_BINARY_PACKED encoding. */
#pragma once
#include "base/buf.h"

/* Appends the values. With `is_int32` they fit 32 bits, and their differences wrap at 32 bits. */
void delta_encode(buf *out, const int64_t *values, size_t count, bool is_int32);

/* The same for times in nanoseconds, in the form that compresses best. */
void delta_encode_nanos(buf *out, const int64_t *values, size_t count);
