/* writers.h: loads from many threads into one database. Each table has one writer at a time, which takes
 * all the loads that wait for that table and stores them in one commit. So concurrent changes to a table's
 * columns never conflict, and small loads share the cost of a commit.
 *
 * A load is shredded on its caller's thread, so a bad one fails before it meets any other. A load is in its
 * own transaction, never a caller's. Any thread may call these. */
#pragma once
#include "ingest/ingest.h"

enum {
    WRITERS_DEFAULT_QUEUE_BYTES = 256 << 20,
    WRITERS_DEFAULT_ASYNC_BYTES = 1 << 20,
    WRITERS_DEFAULT_ASYNC_MS = 200
};

typedef struct {
    str table;         /* as table_resolve takes it */
    bool may_be_plain; /* likewise */
    store_name name;   /* used instead, if it is set */

    /* An async load returns once it is in the journal. It is stored when its table has `async_bytes`
     * waiting, or after `async_ms`; 0 means the default. If that fails for good, it goes to _smew.rejects.
     * It must have one source, in memory, and no pins. */
    bool is_async;
    uint64_t async_bytes, async_ms;
} writers_target;

/* Stores a load whole or not at all, and durably before it returns. SMEW_BUSY means that nothing was stored
 * and that it is worth sending again: the queue is full, or a conflict outlasted the retries. SMEW_INVALID
 * and SMEW_LIMIT blame the load itself. The receipt's `changes` are those of the commit that it shared, if
 * it was the first in it. */
SMEW_CHECKED smew_status writers_load(store *s, const writers_target *target, const ingest_request *request,
                                      load_run *run, ingest_receipt *receipt, smew_error *err);

/* Whether a load into the table can be async. The journal is replayed before any other database is
 * attached, so a load into one of those is stored at once. */
bool writers_can_defer(store *s, store_name table);

/* Like writers_load, for rows that were shredded elsewhere. They are not counted against the queue. */
SMEW_CHECKED smew_status writers_store(store *s, const load_request *request, const store_rows *rows,
                                       load_run *run, store_changes *changes, smew_error *err);

/* Stores every async load that waits, and gives the number of tables and of rows. store_close does so too. */
SMEW_CHECKED smew_status writers_flush(store *s, uint64_t *tables, uint64_t *rows, smew_error *err);

/* Call it before a statement changes a table of this bare name. It stores the table's async loads, which
 * were accepted first. With `changes_tables`, names may come to mean other tables, whose options are then
 * read afresh. */
SMEW_CHECKED smew_status writers_settle(store *s, str name, bool changes_tables, smew_error *err);

/* Opens a database as store_open does, having first stored, each exactly once, the async loads that a
 * process which died left in its journal. Every edge opens databases with this. */
SMEW_CHECKED smew_status writers_open_store(const store_options *options, store **out, smew_error *err);

/* That replay alone, for a store that was opened otherwise, before its first load. */
SMEW_CHECKED smew_status writers_replay(store *s, smew_error *err);

/* Tunes the database for many small commits, and limits the bytes of input that may be in hand at once,
 * unless that is 0. One load is always let in. */
SMEW_CHECKED smew_status writers_prepare_to_serve(store *s, uint64_t queue_bytes, smew_error *err);

typedef struct {
    uint64_t queued_bytes, queued_loads;
    uint64_t loads, rows, commits, retries, refused, async_rejected; /* since the store was opened */
} writers_counts;

writers_counts writers_count(store *s);
