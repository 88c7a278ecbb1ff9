/* writers.c: finds a table's writer, and queues loads for it. A writer has no thread. The first caller to
 * find it idle takes its turn and commits for all who wait; those who come meanwhile form the next group. */
#include "ingest/writers_internal.h"

#include <stdlib.h>

enum {
    IDLE_WRITERS_KEPT = 128,
    PATIENCE_MS = 5000,
    MOST_LOADS_IN_TURN = 1024,
    LINGER_MS = 4,
    LOG_ENTRIES = 50000, /* each small commit keeps about 500 bytes until a checkpoint */
    LOG_BYTES = 256 << 20
};

static void free_writer(table_writer *w) {
    findings_free(&w->findings);
    duckdb_disconnect(&w->con);
    buf_free(&w->async_loads);
    arena_free(&w->memory);
    free(w);
}

static void close_desk(void *state) {
    writers_desk *desk = state;
    async_close(desk);
    while (desk->writers) {
        table_writer *w = desk->writers;
        desk->writers = w->next;
        free_writer(w);
    }
    duckdb_disconnect(&desk->con);
    free(desk);
}

static writers_desk *new_desk(store *s) {
    writers_desk *desk = malloc(sizeof *desk);
    if (desk)
        *desk = (writers_desk){.store = s,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .turn_returned = PTHREAD_COND_INITIALIZER,
                               .queue_limit = WRITERS_DEFAULT_QUEUE_BYTES,
                               .con_lock = PTHREAD_MUTEX_INITIALIZER,
                               .journal_lock = PTHREAD_MUTEX_INITIALIZER,
                               .flusher_woken = PTHREAD_COND_INITIALIZER};
    return desk;
}

smew_status writers_desk_of(store *s, writers_desk **out, smew_error *err) {
    store_annex *annex = store_annex_of(s);
    pthread_mutex_lock(&annex->lock);
    if (!annex->writers && (annex->writers = new_desk(s))) annex->close_writers = close_desk;
    *out = annex->writers;
    pthread_mutex_unlock(&annex->lock);
    return *out ? SMEW_OK : err_no_memory(err);
}

/* A name with no catalog is a bare one. With the lock held. */
static table_writer *use_known(writers_desk *desk, store_name name) {
    for (table_writer **link = &desk->writers, *w; (w = *link); link = &w->next) {
        bool same_schema = name.catalog.ptr ? str_equal(name.catalog, w->name.catalog) &&
                                                  str_equal(name.schema, w->name.schema)
                                            : w->is_in_default_schema;
        if (!same_schema || !str_equal_fold(name.name, w->name.name)) continue;
        *link = w->next;
        w->next = desk->writers;
        w->users++;
        return desk->writers = w;
    }
    return NULL;
}

static table_writer *use_known_locking(writers_desk *desk, store_name name) {
    pthread_mutex_lock(&desk->lock);
    table_writer *w = use_known(desk, name);
    pthread_mutex_unlock(&desk->lock);
    return w;
}

/* Clients choose the names, so the writers that nobody uses must not pile up. With the lock held. */
static table_writer *unlink_longest_idle(writers_desk *desk) {
    table_writer **idle = NULL;
    for (table_writer **link = &desk->writers; desk->writer_count > IDLE_WRITERS_KEPT && *link;
         link = &(*link)->next)
        if (!(*link)->users && !(*link)->async_loads.len) idle = link;
    if (!idle) return NULL;
    table_writer *w = *idle;
    *idle = w->next;
    desk->writer_count--;
    return w;
}

/* With con_lock held, so that a table never gets two. */
static smew_status add_writer(writers_desk *desk, store_name name, table_writer **out, smew_error *err) {
    table_writer *w = calloc(1, sizeof *w);
    if (!w) return err_no_memory(err);
    w->name = (store_name){arena_copy(&w->memory, name.catalog), arena_copy(&w->memory, name.schema),
                           arena_copy(&w->memory, name.name)};
    store_name bare;
    table_options options;
    smew_status rc = table_resolve(desk->con, STR("t"), false, &w->memory, &bare, err);
    if (!rc) rc = store_check_load(desk->con, &(load_request){.table = name}, &options, err);
    if (rc) {
        free_writer(w);
        return rc;
    }
    w->desk = desk;
    w->is_in_default_catalog = str_equal(name.catalog, bare.catalog);
    w->is_in_default_schema = w->is_in_default_catalog && str_equal(name.schema, bare.schema);
    w->users = 1;
    w->max_depth = options.max_depth;
    w->end = &w->first;

    pthread_mutex_lock(&desk->lock);
    w->next = desk->writers;
    *out = desk->writers = w;
    desk->writer_count++;
    table_writer *idle = unlink_longest_idle(desk);
    pthread_mutex_unlock(&desk->lock);
    if (idle) free_writer(idle);
    return SMEW_OK;
}

/* Resolves `text` if `name` has no catalog. */
static smew_status find_slowly(writers_desk *desk, str text, bool may_be_plain, store_name name,
                               table_writer **out, smew_error *err) {
    arena scratch = {0};
    pthread_mutex_lock(&desk->con_lock);
    smew_status rc = desk->con ? SMEW_OK : store_connect(desk->store, &desk->con, err);
    if (!rc && !name.catalog.ptr) rc = table_resolve(desk->con, text, may_be_plain, &scratch, &name, err);
    if (!rc && !(*out = use_known_locking(desk, name))) rc = add_writer(desk, name, out, err);
    pthread_mutex_unlock(&desk->con_lock);
    arena_free(&scratch);
    return rc;
}

smew_status writers_find(writers_desk *desk, str table, bool may_be_plain, table_writer **out,
                         smew_error *err) {
    bool is_bare = table.len && !memchr(table.ptr, '.', table.len);
    *out = is_bare ? use_known_locking(desk, (store_name){.name = table}) : NULL;
    return *out ? SMEW_OK : find_slowly(desk, table, may_be_plain, (store_name){0}, out, err);
}

smew_status writers_find_named(writers_desk *desk, store_name name, table_writer **out, smew_error *err) {
    *out = use_known_locking(desk, name);
    return *out ? SMEW_OK : find_slowly(desk, name.name, false, name, out, err);
}

void writers_release(table_writer *w) {
    if (!w) return;
    writers_desk *desk = w->desk;
    pthread_mutex_lock(&desk->lock);
    w->users--;
    pthread_mutex_unlock(&desk->lock);
}

void writers_return_turn(table_writer *w) {
    w->has_turn_out = false;
    if (w->first) pthread_cond_signal(&w->first->woken);
    pthread_cond_broadcast(&w->desk->turn_returned);
}

/* With the lock held, which it lets go of meanwhile. */
static void take_turn(table_writer *w) {
    waiting_load *loads[MOST_LOADS_IN_TURN];
    size_t count = 0;
    for (; w->first && count < COUNT_OF(loads); w->first = w->first->next) loads[count++] = w->first;
    if (!w->first) w->end = &w->first;
    w->waiting -= count;
    w->has_turn_out = true;
    pthread_mutex_unlock(&w->desk->lock);
    writers_commit(w, loads, count, PATIENCE_MS);
    pthread_mutex_lock(&w->desk->lock);
    for (size_t i = 0; i < count; i++) {
        loads[i]->is_done = true;
        pthread_cond_signal(&loads[i]->woken);
    }
    w->expected = count + w->waiting;
    w->linger_until = time_after_ms(LINGER_MS);
    writers_return_turn(w);
}

static smew_status wait_for_commit(table_writer *w, load_request request, const store_rows *rows,
                                   load_run *run, store_changes *changes, smew_error *err) {
    waiting_load load = {.request = request,
                         .rows = rows,
                         .run = run,
                         .changes = changes,
                         .err = err,
                         .woken = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&w->desk->lock);
    *w->end = &load;
    w->end = &load.next;
    w->waiting++;
    while (!load.is_done) {
        /* Senders that were just answered often send again at once, and a moment's wait lets them share. */
        struct timespec until = w->linger_until;
        bool lingers = w->waiting < w->expected && time_is_before(time_after_ms(0), until);
        if (w->has_turn_out || (lingers && w->first != &load))
            pthread_cond_wait(&load.woken, &w->desk->lock);
        else if (lingers)
            pthread_cond_clockwait(&load.woken, &w->desk->lock, CLOCK_MONOTONIC, &until);
        else
            take_turn(w);
    }
    pthread_mutex_unlock(&w->desk->lock);
    pthread_cond_destroy(&load.woken);
    if (load.status == SMEW_LIMIT && !request.companion)
        return err->code = SMEW_BUSY; /* DuckDB lacked memory, which queries give back */
    return load
        .status; // NOLINT(clang-analyzer-core.StackAddressEscape): a load that is done has left the queue
}

smew_status writers_store(store *s, const load_request *request, const store_rows *rows, load_run *run,
                          store_changes *changes, smew_error *err) {
    writers_desk *desk;
    table_writer *w = NULL;
    smew_status rc = writers_desk_of(s, &desk, err);
    if (!rc) rc = writers_find_named(desk, request->table, &w, err);
    if (!rc) rc = wait_for_commit(w, *request, rows, run, changes, err);
    writers_release(w);
    return rc;
}

static smew_status join_queue(table_writer *w, uint64_t bytes, uint32_t *max_depth, smew_error *err) {
    writers_desk *desk = w->desk;
    pthread_mutex_lock(&desk->lock);
    bool is_full = desk->counts.queued_loads && desk->counts.queued_bytes + bytes > desk->queue_limit;
    desk->counts.refused += is_full;
    desk->counts.queued_loads += !is_full;
    desk->counts.queued_bytes += is_full ? 0 : bytes;
    if (!*max_depth) *max_depth = w->max_depth;
    pthread_mutex_unlock(&desk->lock);
    if (!is_full) return SMEW_OK;
    err_fill(err, SMEW_BUSY, -1, "the queue of loads is full");
    err_hint(err, "Nothing was stored. Send it again in a moment.");
    return SMEW_BUSY;
}

static void leave_queue(writers_desk *desk, uint64_t bytes) {
    pthread_mutex_lock(&desk->lock);
    desk->counts.queued_loads--;
    desk->counts.queued_bytes -= bytes;
    pthread_mutex_unlock(&desk->lock);
}

static smew_status read_max_depth(table_writer *w, uint32_t *out, smew_error *err) {
    table_options options;
    pthread_mutex_lock(&w->desk->con_lock);
    smew_status rc = store_check_load(w->desk->con, &(load_request){.table = w->name}, &options, err);
    pthread_mutex_unlock(&w->desk->con_lock);
    *out = options.max_depth;
    return rc;
}

static smew_status load_through(table_writer *w, const writers_target *target, const ingest_request *request,
                                load_run *run, ingest_receipt *receipt, smew_error *err) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < request->source_count; i++) bytes += request->sources[i].bytes.len;
    uint32_t max_depth = request->options.max_depth;
    smew_status rc = join_queue(w, bytes, &max_depth, err);
    if (rc) return rc;

    /* A process on a lake keeps no files, and so has no journal. */
    bool is_async = target->is_async && w->is_in_default_catalog && !store_is_lake(w->desk->store);
    store_rows rows = {0};
    if (!max_depth) rc = read_max_depth(w, &max_depth, err);
    if (!rc)
        rc = ingest_shred(request, max_depth, store_spill_folder(w->desk->store), run, &rows, receipt, err);
    bool is_taken = false;
    if (!rc && is_async) rc = async_accept(w, target, request, &rows, &is_taken, err);
    if (is_taken) return rc;
    if (!rc)
        rc = wait_for_commit(w, ingest_load_request(request, w->name, false), &rows, run, &receipt->changes,
                             err);
    rows_free(&rows);
    leave_queue(w->desk, bytes);
    return rc;
}

smew_status writers_load(store *s, const writers_target *target, const ingest_request *request, load_run *run,
                         ingest_receipt *receipt, smew_error *err) {
    writers_desk *desk;
    table_writer *w = NULL;
    smew_status rc = writers_desk_of(s, &desk, err);
    if (!rc)
        rc = target->name.name.ptr ? writers_find_named(desk, target->name, &w, err)
                                   : writers_find(desk, target->table, target->may_be_plain, &w, err);
    if (!rc) rc = load_through(w, target, request, run, receipt, err);
    writers_release(w);
    return rc;
}

bool writers_can_defer(store *s, store_name table) {
    writers_desk *desk;
    table_writer *any = NULL;
    smew_error ignored;
    bool is_own = !store_is_lake(s) && !writers_desk_of(s, &desk, &ignored) &&
                  !writers_find_any(desk, &any, &ignored) && str_equal(table.catalog, any->name.catalog);
    writers_release(any);
    return is_own;
}

/* Each checkpoint compresses every table's last row group again, so at DuckDB's 16 MB of log they would cost
 * more than the commits. The log's rows are also in memory, and are replayed after a crash. */
static smew_status space_out_checkpoints(store *s, smew_error *err) {
    uint64_t share = store_memory_limit(s) / 8;
    duckdb_connection con = NULL;
    sqlbuf sql = {0};
    smew_status rc = store_connect(s, &con, err);
    if (rc) return rc;
    sqlbuf_format(&sql, "SET checkpoint_threshold = '$dB'",
                  (int64_t)(share && share < LOG_BYTES ? share : LOG_BYTES));
    if (!db_is_older()) sqlbuf_format(&sql, "; SET wal_autocheckpoint_entries = $d", (int64_t)LOG_ENTRIES);
    rc = db_run(con, &sql, err);
    duckdb_disconnect(&con);
    return rc;
}

smew_status writers_prepare_to_serve(store *s, uint64_t queue_bytes, smew_error *err) {
    writers_desk *desk;
    smew_status rc = writers_desk_of(s, &desk, err);
    if (rc) return rc;
    pthread_mutex_lock(&desk->lock);
    if (queue_bytes) desk->queue_limit = queue_bytes;
    pthread_mutex_unlock(&desk->lock);
    return space_out_checkpoints(s, err);
}

writers_counts writers_count(store *s) {
    writers_desk *desk;
    smew_error ignored;
    if (writers_desk_of(s, &desk, &ignored)) return (writers_counts){0};
    pthread_mutex_lock(&desk->lock);
    writers_counts counts = desk->counts;
    pthread_mutex_unlock(&desk->lock);
    return counts;
}
