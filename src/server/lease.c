#include "server/lease.h"

#include "base/clock.h"
#include "ingest/writers.h"
#include "server/server.h"

#define PATIENCE (5 * CLOCK_SECOND)
#define TIME_TO_REPLY CLOCK_SECOND

void lease_init(lease_desk *desk) {
    *desk = (lease_desk){.lock = PTHREAD_MUTEX_INITIALIZER};
    clock_init_condition(&desk->changed);
}

static smew_status take(lease_desk *desk, int64_t patience, server_lease *out, smew_error *err) {
    pthread_mutex_lock(&desk->lock);
    int64_t deadline = desk->is_open ? 0 : clock_micros() + patience;
    while (!desk->is_open && !desk->is_closed_for_good && !clock_wait(&desk->changed, &desk->lock, deadline))
        continue;
    *out = (server_lease){.store = desk->is_open ? desk->store : NULL};
    desk->count += desk->is_open;
    bool is_stopping = desk->is_closed_for_good;
    pthread_mutex_unlock(&desk->lock);
    if (out->store) return SMEW_OK;
    return err_set(err, SMEW_CANCELLED, -1, "%s",
                   is_stopping ? "the server is stopping" : "the database has closed, and is being reopened");
}

smew_status lease_take(server *s, server_lease *out, smew_error *err) {
    return take(&s->leases, PATIENCE, out, err);
}
smew_status lease_take_now(server *s, server_lease *out, smew_error *err) {
    return take(&s->leases, 0, out, err);
}

static smew_status take_session(server *s, query_access access, int fd, server_lease *out, smew_error *err) {
    smew_status rc = lease_take(s, out, err);
    if (!rc) rc = query_session_open_as(out->store, access, &out->session, err);
    if (rc) {
        lease_end(s, out, err);
        return rc;
    }
    out->watch = (server_watch){.fd = fd, .session = out->session};
    watch_add(&s->watches, &out->watch);
    return SMEW_OK;
}

smew_status lease_take_session(server *s, query_rights rights, int fd, server_lease *out, smew_error *err) {
    query_access access = {rights, rights == QUERY_RIGHTS_OWNER ? 0 : s->config.query_seconds * 1000};
    return take_session(s, access, fd, out, err);
}

smew_status lease_take_local_session(server *s, int fd, server_lease *out, smew_error *err) {
    return take_session(s, (query_access){.rights = QUERY_RIGHTS_ALL}, fd, out, err);
}

/* A client can put these words in an error, which costs the keeper one needless look. */
void lease_report(server *s, const smew_error *failure) {
    if (failure->code == SMEW_INTERNAL || failure->code == SMEW_IO || strstr(failure->message, "invalidated"))
        keeper_wake(&s->keeper);
}

void lease_end(server *s, server_lease *lease, const smew_error *failure) {
    if (!lease->store) return;
    watch_remove(&s->watches, &lease->watch);
    query_session_close(lease->session);
    *lease = (server_lease){0};
    lease_desk *desk = &s->leases;
    pthread_mutex_lock(&desk->lock);
    if (--desk->count == 0 && !desk->is_open) pthread_cond_broadcast(&desk->changed);
    pthread_mutex_unlock(&desk->lock);
    if (failure) lease_report(s, failure);
}

static smew_status open_own(const server_config *config, store **out, smew_error *err) {
    smew_status rc = writers_open_store(&config->store, out, err);
    if (!rc) rc = writers_prepare_to_serve(*out, config->max_queue, err);
    /* The Arweave API takes no SQL, and reads files outside the database. */
    if (!rc && !config->arweave) rc = query_lock_engine(*out, err);
    if (rc) store_close(*out);
    return rc;
}

smew_status lease_open_database(server *s, smew_error *err) {
    lease_desk *desk = &s->leases;
    store *opened = s->config.borrowed_store;
    smew_status rc = opened ? SMEW_OK : open_own(&s->config, &opened, err);
    if (rc) return rc;
    pthread_mutex_lock(&desk->lock);
    desk->store = opened;
    desk->is_open = !desk->is_closed_for_good;
    if (desk->is_open) watch_raise(&s->watches, WATCH_CALM);
    pthread_cond_broadcast(&desk->changed);
    pthread_mutex_unlock(&desk->lock);
    return SMEW_OK;
}

bool lease_stop_if_unused(server *s) {
    lease_desk *desk = &s->leases;
    pthread_mutex_lock(&desk->lock);
    bool is_unused = !desk->count;
    if (is_unused) desk->is_open = false;
    pthread_mutex_unlock(&desk->lock);
    return is_unused;
}

smew_status lease_close_database(server *s, smew_error *err) {
    lease_desk *desk = &s->leases;
    pthread_mutex_lock(&desk->lock);
    desk->is_open = false;
    if (desk->count) watch_raise(&s->watches, WATCH_INTERRUPT);
    for (int64_t deadline = clock_micros() + TIME_TO_REPLY; desk->count;) {
        if (!clock_wait(&desk->changed, &desk->lock, deadline)) continue;
        watch_raise(&s->watches, WATCH_HANG_UP);
        deadline += TIME_TO_REPLY;
    }
    store *closing = desk->store;
    desk->store = NULL;
    pthread_mutex_unlock(&desk->lock);

    uint64_t tables, rows;
    smew_status rc = closing ? writers_flush(closing, &tables, &rows, err) : SMEW_OK;
    if (!s->config.borrowed_store) store_close(closing);
    return rc;
}

void lease_turn_away(server *s) {
    lease_desk *desk = &s->leases;
    pthread_mutex_lock(&desk->lock);
    desk->is_open = false;
    desk->is_closed_for_good = true;
    if (desk->count) watch_raise(&s->watches, WATCH_INTERRUPT);
    pthread_cond_broadcast(&desk->changed);
    pthread_mutex_unlock(&desk->lock);
}
