#include "base/relay.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

typedef struct {
    const relay_steps *steps;
    void *context;
    const atomic_bool *cancelled;

    pthread_mutex_t take_lock; /* guards the rest of this group */
    size_t taken;
    bool is_drained;
    unsigned started, most_started;
    pthread_t *threads;

    pthread_mutex_t finish_lock; /* guards the rest */
    pthread_cond_t turn_changed;
    size_t turn;
    smew_status status;
    smew_error *err;
    atomic_bool has_failed;
} relay;

unsigned relay_core_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (unsigned)CPU_COUNT(&allowed);
}

static void *run_worker(void *argument);

/* False when nothing is left. A failure to take still holds a turn, so that it is reported in order. */
static bool take(relay *r, void *worker, size_t *turn, smew_status *rc, smew_error *err) {
    pthread_mutex_lock(&r->take_lock);
    bool found = !r->is_drained && !r->has_failed;
    if (found && !worker)
        *rc = err_no_memory(err);
    else if (found && *r->cancelled)
        *rc = err_set(err, SMEW_CANCELLED, -1, "interrupted");
    else if (found)
        *rc = r->steps->take(r->context, worker, &found, err);
    r->is_drained = *rc || !found;
    found |= *rc != SMEW_OK;
    if (found) *turn = r->taken++;
    if (!r->is_drained && r->started < r->most_started &&
        !pthread_create(&r->threads[r->started], NULL, run_worker, r))
        r->started++;
    pthread_mutex_unlock(&r->take_lock);
    return found;
}

static void finish(relay *r, void *worker, size_t turn, smew_status rc, smew_error *err) {
    pthread_mutex_lock(&r->finish_lock);
    while (r->turn != turn) pthread_cond_wait(&r->turn_changed, &r->finish_lock);
    if (!rc && !r->status) rc = r->steps->finish(r->context, worker, err);
    if (rc && !r->status) {
        r->status = rc;
        *r->err = *err;
        r->has_failed = true;
    }
    r->turn++;
    pthread_cond_broadcast(&r->turn_changed);
    pthread_mutex_unlock(&r->finish_lock);
}

static void *run_worker(void *argument) {
    relay *r = argument;
    void *worker = calloc(1, r->steps->worker_size);
    smew_error err;
    size_t turn = 0;
    for (smew_status rc = SMEW_OK; take(r, worker, &turn, &rc, &err); rc = SMEW_OK) {
        if (!rc) rc = r->steps->work(r->context, worker, &err);
        finish(r, worker, turn, rc, &err);
    }
    if (worker) r->steps->free_worker(worker);
    free(worker);
    return NULL;
}

smew_status relay_run(const relay_steps *steps, void *context, unsigned threads, const atomic_bool *cancelled,
                      smew_error *err) {
    relay r = {.steps = steps,
               .context = context,
               .cancelled = cancelled,
               .take_lock = PTHREAD_MUTEX_INITIALIZER,
               .threads = threads > 1 ? calloc(threads - 1, sizeof *r.threads) : NULL,
               .finish_lock = PTHREAD_MUTEX_INITIALIZER,
               .turn_changed = PTHREAD_COND_INITIALIZER,
               .err = err};
    r.most_started = r.threads ? threads - 1 : 0;
    run_worker(&r);
    for (unsigned i = 0; i < r.started; i++) pthread_join(r.threads[i], NULL); /* none starts once drained */
    free(r.threads);
    return r.status;
}
