/* unit.h: cmocka, with the headers that it needs first, and what every unit test shares. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"

/* SplitMix64. Property tests pass a fixed seed, so that a failure repeats. */
static inline uint64_t random_next(uint64_t *seed) {
    uint64_t z = *seed += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t bound) { return random_next(seed) % bound; }

static inline void assert_str_equal(str actual, const char *expected) {
    if (!str_equal(actual, str_of(expected))) fail_msg("\"%.*s\" != \"%s\"", STR_ARG(actual), expected);
}
