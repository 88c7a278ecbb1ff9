/* clock.h: deadlines, on the clock of base/clock.h. */
#pragma once
#include <pthread.h>

#include "base/clock.h"

/* What is left until a deadline, as poll takes it. */
static inline int clock_milliseconds_to(int64_t deadline) {
    int64_t left = deadline - clock_micros();
    return left > 0 ? (int)((left + CLOCK_MILLISECOND - 1) / CLOCK_MILLISECOND) : 0;
}

/* For a condition that clock_wait will be given. */
static inline void clock_init_condition(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* Returns 0 if it was woken before the deadline. */
static inline int clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline) {
    struct timespec until = {deadline / CLOCK_SECOND, deadline % CLOCK_SECOND * 1000};
    return pthread_cond_timedwait(condition, lock, &until);
}
