#include "shred/scan.h"

int scan_utf8_character(str text) {
    const uint8_t *p = (const uint8_t *)text.ptr;
    if (p[0] < 0x80) return 1;
    if (p[0] < 0xc2 || p[0] > 0xf4) return -1;
    int len = p[0] < 0xe0 ? 2 : p[0] < 0xf0 ? 3 : 4;
    uint8_t low = p[0] == 0xe0 ? 0xa0 : p[0] == 0xf0 ? 0x90 : 0x80;
    uint8_t high = p[0] == 0xed ? 0x9f : p[0] == 0xf4 ? 0x8f : 0xbf;
    for (int i = 1; i < len; i++, low = 0x80, high = 0xbf)
        if ((size_t)i == text.len || p[i] < low || p[i] > high) return -i;
    return len;
}

static const char *scalar_string_stop(const char *p, bool *all_ascii) {
    for (; (uint8_t)*p >= ' ' && *p != '"' && *p != '\\'; p++)
        if ((uint8_t)*p >= 0x80) *all_ascii = false;
    return p;
}

static bool scalar_is_utf8(str text) {
    while (text.len) {
        int len = scan_utf8_character(text);
        if (len < 0) return false;
        text = str_skip(text, (size_t)len);
    }
    return true;
}

static size_t scalar_count(str text, char byte) {
    size_t total = 0;
    for (size_t i = 0; i < text.len; i++) total += text.ptr[i] == byte;
    return total;
}

const scan_kernels scan_scalar = {scalar_string_stop, scalar_is_utf8, scalar_count};

#define WIDTH 16
#define KERNEL(name) baseline_##name
#define TARGET
#define FIRST_SET(lanes) scan_first_set((scan_block)(lanes))
#include "shred/scan_vector.inc"
const scan_kernels scan_baseline = {baseline_string_stop, baseline_is_utf8, baseline_count};

#if defined(__x86_64__)
#include <immintrin.h>

#define WIDTH 32
#define KERNEL(name) avx2_##name
#define TARGET __attribute__((target("avx2")))
#define FIRST_SET(lanes)                                                                                     \
    (unsigned)__builtin_ctzll((uint32_t)_mm256_movemask_epi8((__m256i)(lanes)) | 1ull << 32)
#include "shred/scan_vector.inc"
static const scan_kernels scan_avx2 = {avx2_string_stop, avx2_is_utf8, avx2_count};

const scan_kernels *scan_best(void) { return __builtin_cpu_supports("avx2") ? &scan_avx2 : &scan_baseline; }
#else
const scan_kernels *scan_best(void) { return &scan_baseline; }
#endif

void scan_append_mended(buf *out, str text) {
    while (text.len) {
        int len = scan_utf8_character(text);
        buf_append(out, len > 0 ? (str){text.ptr, (size_t)len} : STR("\xef\xbf\xbd"));
        text = str_skip(text, (size_t)(len > 0 ? len : -len));
    }
}
