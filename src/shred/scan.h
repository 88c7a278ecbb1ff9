/* scan.h: the loops that look at every byte, in SIMD. AVX2 is chosen at run time; SSE2 or NEON is the
 * baseline; and tests hold both to the scalar twin. */
#pragma once
#include <stdint.h>

#include "base/buf.h"

#if defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "smew supports x86-64 and arm64"
#endif

/* Input is followed by a NUL and then by readable bytes, this many in all. The NUL stops every scan, so
 * that none needs to check for the end. */
enum { SCAN_PADDING = 64 };

typedef struct {
    /* The first quote, backslash or control character from p on. *all_ascii becomes false if a byte
     * before it is not ASCII. */
    const char *(*string_stop)(const char *p, bool *all_ascii);
    bool (*is_utf8)(str text);            /* needs no padding */
    size_t (*count)(str text, char byte); /* needs no padding */
} scan_kernels;

const scan_kernels *scan_best(void);
extern const scan_kernels scan_scalar, scan_baseline;

/* The length of the valid UTF-8 character that starts the text. If there is none: minus the number of
 * bytes that one U+FFFD stands for. */
int scan_utf8_character(str text);

/* Appends the text with U+FFFD for whatever is not UTF-8. */
void scan_append_mended(buf *out, str text);

typedef int8_t scan_block __attribute__((vector_size(16)));

/* The index of the first lane that a comparison set, or 16. */
static inline unsigned scan_first_set(scan_block lanes) {
#if defined(__x86_64__)
    return (unsigned)__builtin_ctz((unsigned)_mm_movemask_epi8((__m128i)lanes) | 1u << 16);
#else
    uint64_t nibbles = vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16((uint16x8_t)lanes, 4)), 0);
    return nibbles ? (unsigned)__builtin_ctzll(nibbles) / 4 : 16;
#endif
}

/* How many of the 16 bytes at p are ASCII that a string holds as it is. Most strings end within a block
 * or two, where a call would cost more than the scan. */
static inline unsigned scan_plain_prefix(const char *p) {
    scan_block bytes;
    memcpy(&bytes, p, sizeof bytes);
    return scan_first_set((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
}
