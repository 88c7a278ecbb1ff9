#include "server/keeper.h"

#include "base/clock.h"
#include "server/log.h"
#include "server/maintenance.h"

/* An async load can break the database with no request there to report it, so it is also checked unasked. */
#define CHECK_PERIOD (2 * CLOCK_SECOND)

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
    bool is_broken = has_failed(s, &err), is_asked = atomic_exchange(&s->keeper.must_reopen, false);
    if (is_broken) log_event(LOG_ERROR, "database_failed", {"error", .text = str_of(err.message)});
    if ((is_broken || is_asked) && lease_close_database(s, &err))
        log_event(LOG_WARNING, "loads_left_in_journal", {"error", .text = str_of(err.message)});
    if (s->leases.is_open || s->is_stopping) return;
    if (lease_open_database(s, &err)) {
        log_event(LOG_ERROR, "reopening_failed", {"error", .text = str_of(err.message)});
        return;
    }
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

void keeper_ask_to_reopen(server_keeper *keeper) {
    keeper->must_reopen = true;
    keeper_wake(keeper);
}

void keeper_stop(server_keeper *keeper) {
    if (!keeper->is_running) return;
    tell(keeper, &keeper->is_running, false);
    pthread_join(keeper->thread, NULL);
}
