/* clock.h: time for durations. It never jumps. */
#pragma once
#include <stdint.h>
#include <time.h>

#define CLOCK_MILLISECOND INT64_C(1000)
#define CLOCK_SECOND INT64_C(1000000)

static inline int64_t clock_micros(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * CLOCK_SECOND + now.tv_nsec / 1000;
}
