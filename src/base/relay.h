/* relay.h: work that is taken in order, done in parallel, and finished in the order it was taken.
 * Each thread carries one item at a time through the three steps, so its data stays in its own cache. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct {
    size_t worker_size; /* each thread has a zeroed worker of this size */
    /* One thread at a time. Sets *found to false when nothing is left. */
    smew_status (*take)(void *context, void *worker, bool *found, smew_error *err);
    smew_status (*work)(void *context, void *worker, smew_error *err);
    /* One thread at a time, though beside a `take`. */
    smew_status (*finish)(void *context, void *worker, smew_error *err);
    void (*free_worker)(void *worker);
} relay_steps;

/* The cores that this process may use. */
unsigned relay_core_count(void);

/* Runs on the calling thread and up to threads - 1 more, which start only as items appear. Gives the
 * failure of the earliest item that had one. Another thread can end the run by setting *cancelled. */
SMEW_CHECKED smew_status relay_run(const relay_steps *steps, void *context, unsigned threads,
                                   const atomic_bool *cancelled, smew_error *err);
