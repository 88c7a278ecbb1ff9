/* rle.h: Parquet's hybrid of run lengths and bit packing, for levels and dictionary indices.
 * A long run costs the same as a short one. Short runs are packed without a branch on their values. */
#pragma once
#include "base/buf.h"
#include "parquet/bits.h"

enum { RLE_STAGE_VALUES = 4096 }; /* a multiple of 8 */

typedef struct {
    buf *out;
    unsigned width;
    uint64_t ones; /* the value 1, packed as often as fits a word */

    /* Packed values wait here, because their count goes before them. */
    bits_writer bits;
    size_t staged;
    char stage[RLE_STAGE_VALUES * sizeof(uint32_t) + BITS_SLACK];

    /* The last thing in `out`, if it is a run, so that it can grow. */
    size_t run_start, run_count;
    uint32_t run_value;
} rle_writer;

/* Appends to `out`, which nothing else may touch until rle_finish. `width` is 1 to 32 bits. */
void rle_start(rle_writer *w, buf *out, unsigned width);
void rle_put_values(rle_writer *w, const uint32_t *values, size_t count);
void rle_put_long(rle_writer *w, uint32_t first, uint32_t rest, size_t count);
void rle_finish(rle_writer *w);

/* The part of rle_put for values that fit the stage and one bits_put. */
static inline void rle_stage(rle_writer *w, uint32_t first, uint32_t rest, size_t count) {
    unsigned bits = (unsigned)count * w->width;
    w->staged += count;
    bits_put(&w->bits, ((rest * w->ones) ^ rest ^ first) & ((UINT64_C(1) << bits) - 1), bits);
}

/* Adds `count` values, at least one: `first`, and then `rest` repeated. Levels come in this shape,
 * as a value and the NULLs after it, or as the start of a list and its other elements. */
static inline void rle_put(rle_writer *w, uint32_t first, uint32_t rest, size_t count) {
    if (count * w->width <= BITS_PUT_MAX && w->staged + count <= RLE_STAGE_VALUES)
        rle_stage(w, first, rest, count);
    else
        rle_put_long(w, first, rest, count);
}
