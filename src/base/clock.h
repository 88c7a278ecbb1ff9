/* clock.h: time for durations and deadlines. It never jumps. */
#pragma once
#include <pthread.h>
#include <stdint.h>
#include <time.h>

#define CLOCK_MILLISECOND INT64_C(1000)
#define CLOCK_SECOND INT64_C(1000000)

static inline int64_t clock_micros(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * CLOCK_SECOND + now.tv_nsec / 1000;
}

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
