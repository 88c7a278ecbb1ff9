/* group_commit.c: stores several loads in one transaction. If the table refuses them, the group is halved
 * until the load at fault stands alone. */
#include <unistd.h>

#include "base/relay.h"
#include "ingest/writers_internal.h"

enum { FIRST_PAUSE_US = 1000, LONGEST_PAUSE_US = 100000, MOST_MEMORY_FAILURES = 300 };

typedef struct {
    table_writer *writer;
    unsigned patience_ms;
    smew_status setback; /* a failure that is no load's fault */
    smew_error setback_err;
} turn;

static bool can_share(const waiting_load *a, const waiting_load *b) {
    if ((a->run && a->run->needs_own_commit) || (b->run && b->run->needs_own_commit)) return false;
    return load_requests_agree(&a->request, &b->request) && rows_can_merge(a->rows, b->rows);
}

static smew_status try_commit(table_writer *w, waiting_load **loads, size_t count, store_changes *changes,
                              smew_error *err) {
    store *s = w->desk->store;
    load_request request = loads[0]->request;
    request.table = w->name;
    request.journal_sequence = loads[count - 1]->sequence;
    request.findings = &w->findings;
    smew_status rc = w->con ? SMEW_OK : store_connect(s, &w->con, err);
    if (!rc && count == 1 && loads[0]->run)
        return store_load(s, w->con, &request, loads[0]->rows, loads[0]->run, changes, err);

    load_run run = {.threads = store_threads(s) ? store_threads(s) : relay_core_count()};
    if (!rc && count == 1) return store_load(s, w->con, &request, loads[0]->rows, &run, changes, err);
    store_rows merged = {.spool.folder = store_spill_folder(s)};
    for (size_t i = 0; i < count && !rc; i++) rc = rows_borrow(&merged, loads[i]->rows, err);
    if (!rc) rc = store_load(s, w->con, &request, &merged, &run, changes, err);
    rows_free(&merged);
    return rc;
}

static void count_commit(table_writer *w, waiting_load **loads, size_t count, uint32_t max_depth,
                         unsigned retries) {
    writers_counts *counts = &w->desk->counts;
    pthread_mutex_lock(&w->desk->lock);
    counts->retries += retries;
    counts->commits += count > 0;
    counts->loads += count;
    for (size_t i = 0; i < count; i++) counts->rows += loads[i]->rows->count;
    if (count && max_depth) w->max_depth = max_depth;
    pthread_mutex_unlock(&w->desk->lock);
}

/* A user's own transaction on the table makes DuckDB refuse, and soon ends. */
static smew_status commit_with_retries(const turn *t, waiting_load **loads, size_t count, smew_error *err) {
    store_changes changes = {0};
    unsigned retries = 0;
    smew_status rc;
    for (uint64_t pause = FIRST_PAUSE_US, waited = 0;;
         waited += pause, pause = pause < LONGEST_PAUSE_US ? 2 * pause : pause) {
        rc = try_commit(t->writer, loads, count, &changes, err);
        if (rc != SMEW_BUSY || loads[0]->request.companion || waited >= t->patience_ms * UINT64_C(1000))
            break;
        changes_free(&changes);
        changes = (store_changes){0};
        retries++;
        usleep((useconds_t)pause);
    }
    count_commit(t->writer, loads, rc ? 0 : count, changes.max_depth, retries);
    if (!rc && loads[0]->changes) changes_move(loads[0]->changes, &changes);
    changes_free(&changes);
    return rc;
}

static void commit_group(turn *t, waiting_load **loads, size_t count) {
    smew_error err = t->setback_err;
    smew_status rc = t->setback ? t->setback : commit_with_retries(t, loads, count, &err);
    bool is_own_fault = writers_is_final(rc) || rc == SMEW_CANCELLED;
    if (is_own_fault && count > 1) {
        commit_group(t, loads, count / 2);
        commit_group(t, loads + count / 2, count - count / 2);
        return;
    }
    /* DuckDB's memory may be with a query just now. */
    if (rc == SMEW_LIMIT && loads[0]->sequence && ++loads[0]->memory_failures < MOST_MEMORY_FAILURES)
        is_own_fault = false;
    if (is_own_fault && loads[0]->sequence) rc = async_reject(t->writer, loads[0], &err);
    if (rc && (!is_own_fault || loads[0]->sequence)) {
        t->setback = rc;
        t->setback_err = err;
    }
    for (size_t i = 0; i < count; i++) {
        loads[i]->status = rc;
        if (rc) *loads[i]->err = err;
    }
}

void writers_commit(table_writer *w, waiting_load **loads, size_t count, unsigned patience_ms) {
    turn t = {.writer = w, .patience_ms = patience_ms};
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && can_share(loads[first], loads[end]);) end++;
        commit_group(&t, loads + first, end - first);
    }
}
