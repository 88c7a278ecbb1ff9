/* delta.c: after a header that holds the first value, each block of differences is
 *
 *   zigzag(least difference), a width for each miniblock, the miniblocks packed less that difference
 *
 * Differences wrap, so any two values have one that fits their type. */
#include "parquet/delta.h"

#include "parquet/bits.h"

enum {
    BLOCK = 128,
    MINIBLOCKS = 4,
    MINIBLOCK = BLOCK / MINIBLOCKS,
    ALIGNED_WIDTH = 40,
    HEADER_MAX = 4 * BITS_VARINT_MAX,
    BLOCK_MAX = BITS_VARINT_MAX + MINIBLOCKS + BLOCK * sizeof(int64_t)
};

static char *put_miniblock(char *out, const uint64_t *values, unsigned width) {
    bits_writer bits = {.out = out};
    if (width == 0) return out;
    if (2 * width <= BITS_PUT_MAX) {
        for (size_t i = 0; i < MINIBLOCK; i += 2)
            bits_put(&bits, values[i] | values[i + 1] << width, 2 * width);
    } else {
        for (size_t i = 0; i < MINIBLOCK; i++) {
            bits_put(&bits, values[i] & 0xffffff, 24);
            bits_put(&bits, values[i] >> 24, width - 24);
        }
    }
    return bits.out;
}

/* Encodes the `count` differences between values[0] and values[count]. */
static char *put_block(char *out, const int64_t *values, size_t count, bool is_int32, bool aligns) {
    uint64_t deltas[BLOCK];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t wrapped = (uint64_t)values[i + 1] - (uint64_t)values[i];
        int64_t delta = is_int32 ? (int32_t)wrapped : (int64_t)wrapped;
        deltas[i] = (uint64_t)delta;
        least = delta < least ? delta : least;
    }
    for (size_t i = count; i < BLOCK; i++) deltas[i] = (uint64_t)least;

    char *widths = bits_varint(out, bits_zigzag(least));
    out = widths + MINIBLOCKS;
    for (size_t m = 0; m < MINIBLOCKS; m++) {
        uint64_t *miniblock = deltas + m * MINIBLOCK, all = 0;
        for (size_t i = 0; i < MINIBLOCK; i++) all |= miniblock[i] -= (uint64_t)least;
        unsigned width = bits_needed(all);
        if (aligns && width) width = width < ALIGNED_WIDTH ? ALIGNED_WIDTH : (width + 7) & ~7U;
        widths[m] = (char)width;
        out = put_miniblock(out, miniblock, width);
    }
    return out;
}

/* Milliseconds counted in nanoseconds waste 20 bits of each difference. There are few distinct ones, though,
 * and zstd finds them if each takes the same five bytes. */
static bool are_whole_millions(const int64_t *values, size_t count) {
    size_t checked = 0;
    while (checked < count && values[checked] % 1000000 == 0) checked++;
    return checked == count;
}

static void encode(buf *out, const int64_t *values, size_t count, bool is_int32, bool aligns) {
    if (!buf_reserve(out, HEADER_MAX + (count / BLOCK + 1) * BLOCK_MAX + BITS_SLACK)) return;
    char *at = bits_varint(out->ptr + out->len, BLOCK);
    at = bits_varint(at, MINIBLOCKS);
    at = bits_varint(at, count);
    at = bits_varint(at, bits_zigzag(count ? values[0] : 0));
    for (size_t done = 1; done < count; done += BLOCK)
        at = put_block(at, values + done - 1, count - done < BLOCK ? count - done : BLOCK, is_int32, aligns);
    out->len = (size_t)(at - out->ptr);
}

void delta_encode(buf *out, const int64_t *values, size_t count, bool is_int32) {
    encode(out, values, count, is_int32, false);
}

void delta_encode_nanos(buf *out, const int64_t *values, size_t count) {
    encode(out, values, count, false, are_whole_millions(values, count));
}
