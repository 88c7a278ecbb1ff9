/* async.c: loads that are acknowledged once they are in the journal, and stored later in larger commits.
 * A table's loads are committed in the journal's order, so one number says which of them are stored. */
#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

#include "ingest/writers_internal.h"
#include "shred/scan.h"

enum { FLUSH_PATIENCE_MS = 5000, RETRY_MS = 200 };

typedef struct {
    waiting_load load; /* first, so that one leads to the other */
    store_rows rows;
    input_source source; /* as it was sent, for the rejects */
    bool is_in_journal;
    arena memory;
} async_load;

static void free_load(async_load *a) {
    rows_free(&a->rows);
    arena_free(&a->memory);
    free(a);
}

static async_load *new_load(const table_writer *w, const ingest_request *request) {
    async_load *a = calloc(1, sizeof *a);
    if (!a) return NULL;
    a->source = (input_source){.name = arena_copy(&a->memory, str_of(request->sources->name)).ptr,
                               .bytes = arena_copy(&a->memory, request->sources->bytes)};
    a->load = (waiting_load){.request = ingest_load_request(request, w->name, false), .rows = &a->rows};
    if (!a->memory.failed) return a;
    free_load(a);
    return NULL;
}

smew_status async_reject(table_writer *w, const waiting_load *load, smew_error *err) {
    const async_load *a = (const async_load *)load;
    smew_error why = *err;
    store_rows rows = {.spool.folder = store_spill_folder(w->desk->store)};
    store_changes changes = {0};
    load_request request = {.table = w->name, .journal_sequence = load->sequence, .only_rejects = true};
    rows_reject reject = {.source = str_of(a->source.name),
                          .reason = str_of(why.message),
                          .record = a->source.bytes,
                          .line = 1};
    while (!scan_scalar.is_utf8(reject.reason)) reject.reason.len--; /* the message may have been cut */
    smew_status rc = rows_add_reject(&rows, &reject, err);
    if (!rc)
        rc = store_load(w->desk->store, w->con, &request, &rows, &(load_run){.threads = 1}, &changes, err);
    changes_free(&changes);
    rows_free(&rows);
    pthread_mutex_lock(&w->desk->lock);
    w->desk->counts.async_rejected += !rc;
    pthread_mutex_unlock(&w->desk->lock);
    return writers_is_final(rc) ? SMEW_IO : rc;
}

/* Forgets the first `count` loads, which are committed. With the lock held. */
static uint64_t retire(table_writer *w, size_t count) {
    async_load **loads = BUF_ITEMS(w->async_loads, async_load *);
    uint64_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        rows += loads[i]->rows.count;
        w->async_bytes -= loads[i]->source.bytes.len;
        w->desk->counts.queued_bytes -= loads[i]->source.bytes.len;
        w->desk->counts.queued_loads--;
        if (loads[i]->is_in_journal) journal_retire(w->desk->journal, loads[i]->load.sequence);
        free_load(loads[i]);
    }
    w->async_loads.len -= count * sizeof *loads;
    if (count) memmove(loads, loads + count, w->async_loads.len);
    return rows;
}

/* With the lock held, which it lets go of meanwhile. */
static smew_status flush_writer(table_writer *w, unsigned patience_ms, uint64_t *rows, smew_error *err) {
    writers_desk *desk = w->desk;
    w->users++;
    while (w->has_turn_out) pthread_cond_wait(&desk->turn_returned, &desk->lock);
    w->has_turn_out = true;
    buf taken = {0};
    buf_append(&taken, buf_str(&w->async_loads));
    pthread_mutex_unlock(&desk->lock);

    waiting_load **loads = BUF_ITEMS(taken, waiting_load *);
    size_t count = BUF_COUNT(taken, waiting_load *), stored = 0;
    for (size_t i = 0; i < count; i++) loads[i]->err = err;
    writers_commit(w, loads, count, patience_ms);
    while (stored < count && !loads[stored]->status) stored++;
    smew_status rc = stored < count ? loads[stored]->status : buf_status(&taken, err);
    buf_free(&taken);

    pthread_mutex_lock(&desk->lock);
    *rows += retire(w, stored);
    if (w->async_loads.len && (rc || w->async_bytes < WRITERS_DEFAULT_ASYNC_BYTES))
        w->async_due = time_after_ms(RETRY_MS);
    writers_return_turn(w);
    w->users--;
    return rc;
}

/* With the lock held. */
static table_writer *soonest_due(const writers_desk *desk) {
    table_writer *soonest = NULL;
    for (table_writer *w = desk->writers; w; w = w->next)
        if (w->async_loads.len && (!soonest || time_is_before(w->async_due, soonest->async_due))) soonest = w;
    return soonest;
}

/* A failure here is one that may pass, such as a full disk. The loads stay, and when the queue is full
 * their senders are told to wait. */
static void *run_flusher(void *argument) {
    writers_desk *desk = argument;
    pthread_mutex_lock(&desk->lock);
    while (!desk->is_closing) {
        table_writer *w = soonest_due(desk);
        struct timespec due = w ? w->async_due : time_after_ms(60000);
        smew_error ignored;
        if (!w || time_is_before(time_after_ms(0), due))
            pthread_cond_clockwait(&desk->flusher_woken, &desk->lock, CLOCK_MONOTONIC, &due);
        else
            (void)!flush_writer(w, 0, &(uint64_t){0}, &ignored);
    }
    pthread_mutex_unlock(&desk->lock);
    return NULL;
}

/* With no name, every table. */
static smew_status flush_named(store *s, str name, uint64_t *tables, uint64_t *rows, smew_error *err) {
    writers_desk *desk;
    *tables = *rows = 0;
    smew_status rc = writers_desk_of(s, &desk, err);
    if (rc) return rc;
    buf waiting = {0}; /* listed first, since the desk's order changes meanwhile */
    pthread_mutex_lock(&desk->lock);
    for (table_writer *w = desk->writers; w; w = w->next) {
        if (!w->async_loads.len || (name.ptr && !str_equal_fold(name, w->name.name)) ||
            !buf_reserve(&waiting, sizeof w))
            continue;
        buf_write(&waiting, &w, sizeof w);
        w->users++;
    }
    rc = buf_status(&waiting, err);
    *tables = BUF_COUNT(waiting, table_writer *);
    for (size_t i = 0; i < *tables; i++) {
        table_writer *w = BUF_ITEMS(waiting, table_writer *)[i];
        smew_error failure;
        if (flush_writer(w, FLUSH_PATIENCE_MS, rows, &failure) && !rc) rc = (*err = failure).code;
        w->users--;
    }
    pthread_mutex_unlock(&desk->lock);
    buf_free(&waiting);
    return rc;
}

smew_status writers_flush(store *s, uint64_t *tables, uint64_t *rows, smew_error *err) {
    return flush_named(s, (str){0}, tables, rows, err);
}

smew_status writers_settle(store *s, str name, bool changes_tables, smew_error *err) {
    uint64_t tables, rows;
    writers_desk *desk;
    smew_status rc = flush_named(s, name, &tables, &rows, err);
    if (rc || !changes_tables || (rc = writers_desk_of(s, &desk, err))) return rc;
    pthread_mutex_lock(&desk->lock);
    for (table_writer *w = desk->writers; w; w = w->next) w->max_depth = 0;
    pthread_mutex_unlock(&desk->lock);
    return SMEW_OK;
}

void async_close(writers_desk *desk) {
    pthread_mutex_lock(&desk->lock);
    desk->is_closing = true;
    pthread_cond_signal(&desk->flusher_woken);
    pthread_mutex_unlock(&desk->lock);
    if (desk->has_flusher) pthread_join(desk->flusher, NULL);
    uint64_t tables, rows;
    smew_error ignored;
    (void)!writers_flush(desk->store, &tables, &rows, &ignored);
    for (table_writer *w = desk->writers; w; w = w->next)
        for (size_t i = 0; i < BUF_COUNT(w->async_loads, async_load *); i++)
            free_load(BUF_ITEMS(w->async_loads, async_load *)[i]);
    journal_free(desk->journal);
}

/* The last number that is committed for the table, or with no name for any table. */
static smew_status last_stored(writers_desk *desk, const store_name *table, uint64_t *out, smew_error *err) {
    pthread_mutex_lock(&desk->con_lock);
    smew_status rc = catalog_read_journal(desk->con, table, out, err);
    pthread_mutex_unlock(&desk->con_lock);
    return rc;
}

/* With journal_lock held. A database in memory has nothing to recover, and so no journal. */
static smew_status start(writers_desk *desk, smew_error *err) {
    const char *path = store_path(desk->store);
    if (path && !desk->journal) {
        uint64_t last;
        smew_status rc = last_stored(desk, NULL, &last, err);
        if (rc) return rc;
        if (!(desk->journal = journal_new(path, last))) return err_no_memory(err);
    }
    if (!desk->has_flusher && pthread_create(&desk->flusher, NULL, run_flusher, desk))
        return err_set(err, SMEW_LIMIT, -1, "could not start a thread");
    desk->has_flusher = true;
    return SMEW_OK;
}

/* With the lock held, and room reserved. */
static void enqueue(table_writer *w, async_load *a, const writers_target *target) {
    struct timespec due = time_after_ms(target->async_ms ? target->async_ms : WRITERS_DEFAULT_ASYNC_MS);
    w->async_bytes += a->source.bytes.len;
    if (w->async_bytes >= (target->async_bytes ? target->async_bytes : WRITERS_DEFAULT_ASYNC_BYTES) &&
        !w->has_turn_out)
        due = time_after_ms(0);
    if (!w->async_loads.len || time_is_before(due, w->async_due)) {
        w->async_due = due;
        pthread_cond_signal(&w->desk->flusher_woken);
    }
    buf_write(&w->async_loads, &a, sizeof a);
}

static smew_status reserve_room(table_writer *w, smew_error *err) {
    pthread_mutex_lock(&w->desk->lock);
    bool has_room = buf_reserve(&w->async_loads, sizeof(async_load *));
    w->async_loads.failed = false;
    pthread_mutex_unlock(&w->desk->lock);
    return has_room ? SMEW_OK : err_no_memory(err);
}

smew_status async_accept(table_writer *w, const writers_target *target, const ingest_request *request,
                         store_rows *rows, bool *is_taken, smew_error *err) {
    assert(request->source_count == 1 && !request->sources->path && !request->sources->read &&
           !request->pin_count);
    writers_desk *desk = w->desk;
    async_load *a = new_load(w, request);
    if (!a) return err_no_memory(err);
    uint64_t sequence = 1; /* stands if there is no journal */
    pthread_mutex_lock(&desk->journal_lock);
    smew_status rc = start(desk, err);
    journal *j = desk->journal;
    if (!rc) rc = reserve_room(w, err);
    if (!rc && j) rc = journal_append(j, w->name, request, &sequence, err);
    if ((*is_taken = !rc)) {
        a->rows = *rows;
        a->load.sequence = sequence;
        a->is_in_journal = j != NULL;
        pthread_mutex_lock(&desk->lock);
        enqueue(w, a, target);
        pthread_mutex_unlock(&desk->lock);
    } else {
        free_load(a);
    }
    pthread_mutex_unlock(&desk->journal_lock);
    return !rc && j ? journal_sync(j, sequence, err) : rc;
}

static smew_status find_entry_writer(writers_desk *desk, store_name name, table_writer **out,
                                     smew_error *err) {
    table_writer *any;
    smew_status rc = writers_find_any(desk, &any, err);
    if (rc) return rc;
    name.catalog = any->name.catalog;
    rc = writers_find_named(desk, name, out, err);
    writers_release(any);
    return rc;
}

static smew_status replay_entry(void *context, const journal_entry *entry, smew_error *err) {
    writers_desk *desk = context;
    uint64_t tables, rows;
    if (!entry) return writers_flush(desk->store, &tables, &rows, err);

    table_writer *w = NULL;
    async_load *a = NULL;
    ingest_receipt receipt = {0};
    smew_status rc = find_entry_writer(desk, entry->table, &w, err);
    if (!rc && !w->knows_last_stored) rc = last_stored(desk, &w->name, &w->last_stored, err);
    if (!rc) w->knows_last_stored = true;
    if (!rc && entry->sequence > w->last_stored) {
        rc = (a = new_load(w, &entry->request)) ? reserve_room(w, err) : err_no_memory(err);
        if (!rc)
            rc = ingest_shred(&entry->request, w->max_depth, store_spill_folder(desk->store),
                              &(load_run){.threads = 1}, &a->rows, &receipt, err);
        if (rc && a) free_load(a);
    }
    if (!rc && a) {
        a->load.sequence = entry->sequence;
        pthread_mutex_lock(&desk->lock);
        desk->counts.queued_loads++;
        desk->counts.queued_bytes += a->source.bytes.len;
        enqueue(w, a, &(writers_target){0});
        pthread_mutex_unlock(&desk->lock);
    }
    ingest_receipt_free(&receipt);
    writers_release(w);
    return rc;
}

smew_status writers_replay(store *s, smew_error *err) {
    const char *path = store_path(s);
    smew_error read_only;
    if (store_check_writable(s, &read_only) || !path || !journal_exists(path)) return SMEW_OK;
    writers_desk *desk;
    smew_status rc = SMEW_OK;
    if (store_is_unwritten(s)) {
        rc = err_set(err, SMEW_INVALID, -1, "\"%s.journal\" belongs to a database that is no longer there",
                     path);
        err_hint(err, "Put that database back, or remove the journal to start a new one.");
    }
    if (!rc) rc = writers_desk_of(s, &desk, err);
    if (!rc) rc = journal_replay(path, replay_entry, desk, err);
    if (rc) err_prefix(err, "could not store the async inserts that an earlier run accepted: ");
    return rc;
}

static smew_status open_and_replay(const store_options *options, store **out, smew_error *err) {
    smew_status rc = store_open(options, out, err);
    if (rc || !(rc = writers_replay(*out, err))) return rc;
    store_close(*out);
    *out = NULL;
    return rc;
}

smew_status writers_open_store(const store_options *options, store **out, smew_error *err) {
    if (options->read_only && journal_exists(options->path) && access(options->path, W_OK) == 0) {
        store_options to_write = *options;
        to_write.read_only = false;
        smew_status rc = open_and_replay(&to_write, out, err);
        store_close(*out);
        *out = NULL;
        if (rc) return rc;
    }
    return open_and_replay(options, out, err);
}
