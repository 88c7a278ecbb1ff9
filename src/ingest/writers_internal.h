/* writers_internal.h: the state behind writers.h. Everything here is guarded by the desk's lock, except
 * what belongs to whoever holds a writer's turn. */
#pragma once
#include <time.h>

#include "ingest/journal.h"
#include "ingest/writers.h"

static inline struct timespec time_after_ms(uint64_t ms) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    uint64_t nanos = (uint64_t)t.tv_nsec + ms % 1000 * 1000000;
    return (struct timespec){t.tv_sec + (time_t)(ms / 1000 + nanos / 1000000000), (long)(nanos % 1000000000)};
}

static inline bool time_is_before(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* A shredded load that waits for a commit. */
typedef struct waiting_load {
    struct waiting_load *next;
    load_request request;
    const store_rows *rows;
    load_run *run;
    store_changes *changes; /* NULL if nobody asks */
    unsigned memory_failures;
    uint64_t sequence; /* in the journal, or 0 */

    /* The outcome, set by the turn's holder. */
    smew_status status;
    smew_error *err;
    bool is_done;
    pthread_cond_t woken;
} waiting_load;

typedef struct table_writer {
    struct table_writer *next;
    struct writers_desk *desk;
    store_name name;
    bool is_in_default_schema, is_in_default_catalog;
    arena memory;
    size_t users;
    uint32_t max_depth; /* as the table last had it; 0 if that must be read again */

    waiting_load *first, **end;
    size_t waiting, expected; /* in that queue; and there or in the last turn, when that ended */
    struct timespec linger_until;
    bool has_turn_out;

    buf async_loads; /* async_load *, in the journal's order */
    uint64_t async_bytes;
    struct timespec async_due;

    /* These belong to the turn. */
    duckdb_connection con;
    load_findings findings;

    uint64_t last_stored; /* in the journal; known and used only while that is replayed */
    bool knows_last_stored;
} table_writer;

typedef struct writers_desk {
    store *store;
    pthread_mutex_t lock;
    pthread_cond_t turn_returned;
    table_writer *writers; /* the latest used first */
    size_t writer_count;
    uint64_t queue_limit;
    writers_counts counts;

    pthread_mutex_t con_lock; /* guards `con`, which looks names up; taken before the desk's lock */
    duckdb_connection con;

    pthread_mutex_t
        journal_lock; /* keeps loads queued in the journal's order; taken before the desk's lock */
    journal *journal;
    pthread_t flusher;
    pthread_cond_t flusher_woken;
    bool has_flusher, is_closing;
} writers_desk;

SMEW_CHECKED smew_status writers_desk_of(store *s, writers_desk **out, smew_error *err);

/* Each writer that is found must be released. */
SMEW_CHECKED smew_status writers_find(writers_desk *desk, str table, bool may_be_plain, table_writer **out,
                                      smew_error *err);
SMEW_CHECKED smew_status writers_find_named(writers_desk *desk, store_name name, table_writer **out,
                                            smew_error *err);
/* One in the default schema, to learn the name of the database's own catalog. */
#define writers_find_any(desk, out, err) writers_find(desk, STR("t"), false, out, err)
void writers_release(table_writer *w);

/* With the lock held. A writer's turn is the right to use its connection. */
void writers_return_turn(table_writer *w);

/* Commits the loads in order, with the turn and without the lock, and sets each one's status. Conflicts are
 * retried for `patience_ms`. Loads after one that may yet succeed are not tried, and share its status. */
void writers_commit(table_writer *w, waiting_load **loads, size_t count, unsigned patience_ms);

/* Whether a failure is the load's own, so that trying again cannot help. */
static inline bool writers_is_final(smew_status status) {
    return status == SMEW_INVALID || status == SMEW_LIMIT;
}

/* With the turn: commits an async load as a reject, for the reason in *err. */
SMEW_CHECKED smew_status async_reject(table_writer *w, const waiting_load *load, smew_error *err);

/* If it sets *is_taken, it has taken over the rows and their place in the queue. */
SMEW_CHECKED smew_status async_accept(table_writer *w, const writers_target *target,
                                      const ingest_request *request, store_rows *rows, bool *is_taken,
                                      smew_error *err);

/* Stores what waits and stops the flusher. What cannot be stored stays in the journal. */
void async_close(writers_desk *desk);
