/* rows.h: a load that has been shredded and waits to be written: its batches in input order, and its
 * rejects. Nothing has touched a database yet, so long parsing holds no transaction. */
#pragma once
#include <stdatomic.h>

#include "base/spool.h"
#include "shred/plan.h"

/* How a load runs. Other threads may read the counters and set `cancelled` while it does. */
typedef struct {
    unsigned threads;
    bool is_alone;         /* the database is open for this load only, so its settings may be tuned */
    bool needs_own_commit; /* a writer merges it with no other load, so its changes are its own */
    atomic_bool cancelled;
    atomic_bool is_writing; /* the input has all been read */
    /* DuckDB may call a commit interrupted that has in fact happened. So whoever sets `cancelled` reads this
     * next, and leaves the connection alone if it is set. The load sets this, and then reads `cancelled`. */
    atomic_bool is_committing;
    _Atomic uint64_t bytes_total; /* of the input as stored; 0 if not known */
    _Atomic uint64_t bytes_read, rows_read;
} load_run;

typedef struct {
    spool_block block;
    size_t directory_size;
    uint32_t rows;
} rows_batch;

typedef struct {
    str source, reason, record;
    uint64_t line;
    bool stored;
} rows_reject;

/* Set the spool's folder and budget, and zero the rest. */
typedef struct {
    spool spool;
    buf batches; /* rows_batch */
    uint64_t count;
    buf model; /* if not empty, a batch that is surveyed first and never written, to fix columns and types */
    buf reject_blocks; /* spool_block */
    buf new_rejects;   /* not yet in a block */
    uint64_t rejected, repaired;
} store_rows;

void rows_free(store_rows *rows);

static inline size_t rows_batch_count(const store_rows *rows) { return BUF_COUNT(rows->batches, rows_batch); }
static inline rows_batch *rows_batch_at(const store_rows *rows, size_t i) {
    return &BUF_ITEMS(rows->batches, rows_batch)[i];
}

/* Each of these copies what it is given. */
SMEW_CHECKED smew_status rows_add_batch(store_rows *rows, const batch_header *batch, smew_error *err);
SMEW_CHECKED smew_status rows_replace_batch(store_rows *rows, size_t i, const batch_header *batch,
                                            smew_error *err);
SMEW_CHECKED smew_status rows_add_reject(store_rows *rows, const rows_reject *reject, smew_error *err);

static inline bool rows_can_merge(const store_rows *a, const store_rows *b) {
    return !a->spool.has_file && !b->spool.has_file && str_equal(buf_str(&a->model), buf_str(&b->model));
}

/* Appends another load's rows and rejects without copying its batches, so that one must outlive these. */

SMEW_CHECKED smew_status rows_borrow(store_rows *rows, const store_rows *lender, smew_error *err);

/* The batch lives as long as the rows and *scratch. */
SMEW_CHECKED smew_status rows_read_batch(const store_rows *rows, size_t i, buf *scratch,
                                         const batch_header **out, smew_error *err);

typedef smew_status (*rows_reject_visitor)(void *context, const rows_reject *reject, smew_error *err);
SMEW_CHECKED smew_status rows_visit_rejects(const store_rows *rows, rows_reject_visitor visit, void *context,
                                            smew_error *err);

/* The two passes over the batches that a plan needs: before plan_columns, and before plan_finish. */
SMEW_CHECKED smew_status rows_survey(const store_rows *rows, shred_plan *plan, smew_error *err);
SMEW_CHECKED smew_status rows_count_extra(const store_rows *rows, shred_plan *plan, const load_run *run,
                                          smew_error *err);

/* The whole of a plan for rows that go to no table. The caller frees it, whatever the outcome. */
SMEW_CHECKED smew_status rows_plan_alone(const store_rows *rows, const shred_plan_options *options,
                                         const load_run *run, shred_plan *plan, smew_error *err);
