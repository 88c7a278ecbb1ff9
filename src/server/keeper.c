#include "server/keeper.h"

#include "base/clock.h"
#include "server/log.h"
#include "server/maintenance.h"

/* An async load can break the database with no request there to report it, so it is also checked unasked. */
#define CHECK_PERIOD (2 * CLOCK_SECOND)

enum { SPARE_CACHED_BYTES = 4 << 20 };

/* 0 unless it is a lake that this server can reopen. */
static int64_t cached_bytes(server *s) {
    server_lease lease;
    duckdb_connection con = NULL;
    smew_error err;
    int64_t bytes = 0;
    if (s->config.borrowed_store || lease_take_now(s, &lease, &err)) return 0;
    if (store_is_lake(lease.store) && !store_connect(lease.store, &con, &err)) {
        sqlbuf sql = {0};
        sqlbuf_raw(&sql, "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'OBJECT_CACHE'");
        if (db_number(con, &sql, &bytes, &err)) bytes = 0;
    }
    duckdb_disconnect(&con);
    lease_end(s, &lease, NULL);
    return bytes;
}

/* DuckLake caches every version of a lake's schema, and only reopening is a safe way to drop them. */
static bool is_bloated(server *s) {
    return cached_bytes(s) > 2 * s->keeper.cached_at_open + SPARE_CACHED_BYTES;
}

/* Connecting runs a statement. A database that has failed refuses it, and one that is merely busy does not.
 */
static bool has_failed(server *s, smew_error *err) {
    server_lease lease;
    duckdb_connection con = NULL;
    if (lease_take_now(s, &lease, err)) return false;
    smew_status rc = store_connect(lease.store, &con, err);
    duckdb_disconnect(&con);
    lease_end(s, &lease, NULL);
    return rc && strstr(err->message, "invalidated");
}

static void reopen_if_failed(server *s) {
    smew_error err;
    bool is_broken = has_failed(s, &err);
    if (is_broken) log_event(LOG_ERROR, "database_failed", {"error", .text = str_of(err.message)});
    if ((is_broken || (is_bloated(s) && lease_stop_if_unused(s))) && lease_close_database(s, &err))
        log_event(LOG_WARNING, "loads_left_in_journal", {"error", .text = str_of(err.message)});
    if (s->leases.is_open || s->is_stopping) return;
    if (lease_open_database(s, &err)) {
        log_event(LOG_ERROR, "reopening_failed", {"error", .text = str_of(err.message)});
        return;
    }
    s->keeper.cached_at_open = cached_bytes(s);
    s->metrics.reopenings++;
    log_event(LOG_INFO, "database_reopened", {"path", .text = str_of(s->config.store.path)});
}

/* False once it has been stopped. */
static bool sleep_until(server_keeper *keeper, int64_t deadline) {
    pthread_mutex_lock(&keeper->lock);
    while (keeper->is_running && !keeper->is_woken && !clock_wait(&keeper->changed, &keeper->lock, deadline))
        continue;
    keeper->is_woken = false;
    bool is_running = keeper->is_running;
    pthread_mutex_unlock(&keeper->lock);
    return is_running;
}

static void *keep(void *context) {
    server *s = context;
    s->keeper.cached_at_open = cached_bytes(s);
    int64_t period = s->config.maintain_seconds * CLOCK_SECOND, next_round = clock_micros() + period;
    for (;;) {
        int64_t next_check = clock_micros() + CHECK_PERIOD;
        if (!sleep_until(&s->keeper, next_check < next_round ? next_check : next_round)) return NULL;
        reopen_if_failed(s);
        if (clock_micros() < next_round) continue;
        maintenance_run(s);
        next_round = clock_micros() + period;
    }
}

void keeper_init(server_keeper *keeper) {
    *keeper = (server_keeper){.lock = PTHREAD_MUTEX_INITIALIZER};
    clock_init_condition(&keeper->changed);
}

smew_status keeper_start(server *s, smew_error *err) {
    s->keeper.is_running = true;
    if (!pthread_create(&s->keeper.thread, NULL, keep, s)) return SMEW_OK;
    s->keeper.is_running = false;
    return err_set(err, SMEW_LIMIT, -1, "could not start a thread");
}

static void tell(server_keeper *keeper, bool *flag, bool value) {
    pthread_mutex_lock(&keeper->lock);
    *flag = value;
    pthread_cond_signal(&keeper->changed);
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_wake(server_keeper *keeper) { tell(keeper, &keeper->is_woken, true); }

void keeper_stop(server_keeper *keeper) {
    if (!keeper->is_running) return;
    tell(keeper, &keeper->is_running, false);
    pthread_join(keeper->thread, NULL);
}
