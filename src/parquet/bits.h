/* bits.h: varints and bit packing, which Thrift and every Parquet encoding are built from.
 * Nothing here checks for room: the caller reserves it first. */
#pragma once
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied to the file as they are");

enum {
    BITS_VARINT_MAX = 10,
    BITS_PUT_MAX = 56, /* the most bits in one bits_put */
    BITS_SLACK = 8     /* bytes that bits_put may overwrite past the bits that it adds */
};

static inline unsigned bits_needed(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline uint64_t bits_zigzag(int64_t value) { return (uint64_t)value << 1 ^ (uint64_t)(value >> 63); }

static inline char *bits_varint(char *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}

/* Packs from the lowest bit up. The unfinished byte is always in memory, at `out`, padded with zeros. */
typedef struct {
    char *out;
    uint64_t pending; /* the unfinished byte */
    unsigned used;    /* its bits, 0 to 7 */
} bits_writer;

/* `value` has no bit set above `width`. */
static inline void bits_put(bits_writer *w, uint64_t value, unsigned width) {
    uint64_t word = w->pending | value << w->used;
    unsigned used = w->used + width;
    char *out = w->out;
    *w = (bits_writer){out + used / 8, word >> (used & ~7U), used % 8};
    memcpy(out, &word, sizeof word);
}
