/* rle.c: the output is a series of
 *
 *   varint(count << 1), the value in whole bytes      a run
 *   varint(groups << 1 | 1), groups of 8 values       packed
 *
 * Only the last group of all may be padded, so a run first lends values to complete the group before it. */
#include "parquet/rle.h"

#include <assert.h>

/* rle_put_values looks for runs in blocks of this many values. */
enum { BLOCK = 32 };

void rle_start(rle_writer *w, buf *out, unsigned width) {
    assert(width >= 1 && width <= 32);
    w->out = out;
    w->width = width;
    w->ones = 1;
    for (unsigned shift = width; shift < 64; shift *= 2) w->ones |= w->ones << shift;
    w->bits = (bits_writer){.out = w->stage};
    w->staged = w->run_count = 0;
}

static void flush_stage(rle_writer *w) {
    if (!w->staged) return;
    size_t groups = w->staged / 8, size = groups * w->width;
    if (buf_reserve(w->out, BITS_VARINT_MAX + size)) {
        char *at = bits_varint(w->out->ptr + w->out->len, groups << 1 | 1);
        memcpy(at, w->stage, size);
        w->out->len = (size_t)(at + size - w->out->ptr);
    }
    w->bits = (bits_writer){.out = w->stage};
    w->staged = w->run_count = 0;
}

static void stage_value(rle_writer *w, uint32_t value) {
    if (w->staged == RLE_STAGE_VALUES) flush_stage(w);
    bits_put(&w->bits, value, w->width);
    w->staged++;
}

static void put_run(rle_writer *w, uint32_t value, size_t count) {
    size_t lent = -w->staged % 8 < count ? -w->staged % 8 : count;
    count -= lent;
    if (lent * w->width <= BITS_PUT_MAX)
        rle_stage(w, value, value, lent);
    else
        while (lent--) stage_value(w, value);
    if (!count) return;
    flush_stage(w);
    if (w->run_count && w->run_value == value) {
        w->out->len = w->run_start;
        count += w->run_count;
    }
    if (!buf_reserve(w->out, BITS_VARINT_MAX + sizeof value)) return;
    w->run_start = w->out->len;
    w->run_count = count;
    w->run_value = value;
    char *at = bits_varint(w->out->ptr + w->out->len, count << 1);
    memcpy(at, &value, sizeof value);
    w->out->len = (size_t)(at - w->out->ptr) + (w->width + 7) / 8;
}

void rle_put_long(rle_writer *w, uint32_t first, uint32_t rest, size_t count) {
    if (first != rest) {
        stage_value(w, first);
        count--;
    }
    put_run(w, rest, count);
}

static void stage_block(rle_writer *w, const uint32_t *values) {
    if (w->staged + BLOCK > RLE_STAGE_VALUES) flush_stage(w);
    bits_writer bits = w->bits;
    unsigned width = w->width;
    if (4 * width <= BITS_PUT_MAX) {
        for (const uint32_t *v = values; v < values + BLOCK; v += 4) {
            uint64_t low = v[0] | v[1] << width, high = v[2] | v[3] << width;
            bits_put(&bits, low | high << 2 * width, 4 * width);
        }
    } else {
        for (size_t i = 0; i < BLOCK; i++) bits_put(&bits, values[i], width);
    }
    w->bits = bits;
    w->staged += BLOCK;
}

static bool block_is_run(const uint32_t *values) {
    uint32_t differences = 0;
    for (size_t i = 0; i < BLOCK; i++) differences |= values[i] ^ values[0];
    return !differences;
}

void rle_put_values(rle_writer *w, const uint32_t *values, size_t count) {
    size_t i = 0;
    while (i < count && w->staged % 8) stage_value(w, values[i++]);
    while (count - i >= BLOCK) {
        size_t end = i + BLOCK;
        if (block_is_run(values + i)) {
            while (end < count && values[end] == values[i]) end++;
            put_run(w, values[i], end - i);
        } else {
            stage_block(w, values + i);
        }
        i = end;
    }
    while (i < count) stage_value(w, values[i++]);
}

void rle_finish(rle_writer *w) {
    while (w->staged % 8) stage_value(w, 0);
    flush_stage(w);
}
