/* hash.h: a quick hash for tables in memory. Its seed differs in every process, so input cannot be made
 * to collide, and no result may depend on it. */
#pragma once
#include <stdint.h>

#include "base/number.h"
#include "base/str.h"

uint64_t hash_seed(void);

static inline uint64_t load_u64(const void *p) {
    uint64_t value;
    memcpy(&value, p, sizeof value);
    return value;
}

static inline uint32_t load_u32(const void *p) {
    uint32_t value;
    memcpy(&value, p, sizeof value);
    return value;
}

static inline uint64_t hash_words(uint64_t seed, uint64_t a, uint64_t b) {
    uint128 product = (uint128)(a ^ seed) * (b ^ (seed << 29 | seed >> 35) ^ 0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_text(uint64_t seed, str text) {
    const char *p = text.ptr;
    size_t len = text.len;
    uint64_t a = 0, b = 0, state = len;
    for (; len > 16; p += 16, len -= 16) state = hash_words(seed, load_u64(p) + state, load_u64(p + 8));
    if (len >= 8)
        a = load_u64(p), b = load_u64(p + len - 8);
    else if (len >= 4)
        a = load_u32(p), b = load_u32(p + len - 4);
    else if (len)
        a = (uint64_t)(uint8_t)p[0] << 16 | (uint64_t)(uint8_t)p[len / 2] << 8 | (uint8_t)p[len - 1];
    return hash_words(seed, a, b + (state << 40 | state >> 24));
}
