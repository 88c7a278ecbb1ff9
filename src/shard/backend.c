/* backend.c: the pool. A reset costs round trips, so a client gets back the link that it had if it can.
 * Invariant: an idle link is in no transaction, and a link changes clients only through a reset. */
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "shard/driver.h"

#define TICK (50 * CLOCK_MILLISECOND)
#define LOOK_AFTER (5 * CLOCK_MILLISECOND) /* of idleness: see whether the backend has hung up */
#define PING_AFTER (10 * CLOCK_SECOND)     /* and whether it has gone without a word */

void backend_init(shard_backend *backend, const shard_address *address, unsigned index) {
    *backend = (shard_backend){.address = *address, .index = index, .lock = PTHREAD_MUTEX_INITIALIZER};
    clock_init_condition(&backend->has_room);
}

void backend_close(shard_backend *backend) {
    for (shard_link *link; (link = backend->idle); link_close(link)) backend->idle = link->next;
}

/* Under the lock. With no link of its own or vacant, a client takes another's only when the pool is full. */
static shard_link *choose_idle(shard_backend *backend, uint64_t client) {
    shard_link **chosen = NULL, **oldest = NULL;
    for (shard_link **at = &backend->idle; *at; at = &(*at)->next) {
        oldest = at;
        if ((*at)->client == client || (!chosen && (*at)->is_vacant)) chosen = at;
        if ((*at)->client == client) break;
    }
    if (!chosen && backend->links >= backend->address.pool_size) chosen = oldest;
    if (!chosen) return NULL;
    shard_link *link = *chosen;
    *chosen = link->next;
    return link;
}

/* Gives an idle link, or NULL and the right to open one. */
static smew_status reserve(shard_backend *backend, const shard_user *user, shard_link **out,
                           smew_error *err) {
    const shard_address *address = &backend->address;
    smew_status rc = SMEW_OK;
    int64_t deadline = 0;
    pthread_mutex_lock(&backend->lock);
    while (!rc && !(*out = choose_idle(backend, user->client)) && user->client &&
           backend->links >= address->pool_size) {
        int64_t now = clock_micros();
        if (!deadline) deadline = now + address->lock_timeout * CLOCK_SECOND;
        if (user->cancelled && *user->cancelled) {
            rc = err_set(err, SMEW_CANCELLED, -1, "interrupted");
        } else if (now > deadline) {
            rc = err_set(err, SMEW_BUSY, -1, "backend \"%s\" has all its %u connections in use",
                         address->name, address->pool_size);
            err_hint(err, "Each open transaction holds one. pool_size=N in the backend's URL allows more.");
        } else {
            clock_wait(&backend->has_room, &backend->lock, now + TICK);
        }
    }
    backend->links += !rc && !*out;
    pthread_mutex_unlock(&backend->lock);
    return rc;
}

static bool suits(const shard_link *link, const shard_user *user) {
    return link->driver != &mysql_driver || !user->client ||
           link->counts_found_rows == user->counts_found_rows;
}

static bool is_alive(shard_link *link) {
    int64_t idle = clock_micros() - link->idle_since;
    smew_error ignored;
    if (idle < LOOK_AFTER) return true;
    if (poll(&(struct pollfd){.fd = link->driver->socket(link), .events = POLLIN}, 1, 0)) return false;
    link_watch(link, NULL, link->backend->address.connect_timeout);
    return idle < PING_AFTER || !link_run(link, STR("SELECT 1"), &ignored);
}

static smew_status hand_over(shard_link *link, const shard_user *user, bool is_fresh, smew_error *err) {
    const char *zone = user->zone ? user->zone : "";
    link->is_vacant = !user->client;
    link_watch(link, user, 0);
    if (!is_fresh && !link->is_changed && link->client == user->client &&
        link->is_read_only == user->is_read_only && link->isolation == user->isolation &&
        link->skips_foreign_keys == user->skips_foreign_keys && !strcmp(link->zone, zone))
        return SMEW_OK;
    link->is_changed = false;
    link->client = user->client;
    link->is_read_only = user->is_read_only;
    link->isolation = user->isolation;
    link->skips_foreign_keys = user->skips_foreign_keys;
    snprintf(link->zone, sizeof link->zone, "%s", zone);
    link_start_statement(link);
    link->is_busy = false;
    smew_status rc = link->driver->reset(link, user, is_fresh, err);
    if (rc) link_spoil(link);
    return rc;
}

smew_status link_follow_user(shard_link *link, const shard_user *user, smew_error *err) {
    if (link->driver == &mysql_driver && link->skips_foreign_keys != user->skips_foreign_keys) {
        str sql =
            user->skips_foreign_keys ? STR("SET foreign_key_checks = 0") : STR("SET foreign_key_checks = 1");
        if (link_run(link, sql, err)) return shard_failure(err);
        link->skips_foreign_keys = user->skips_foreign_keys;
    }
    const char *zone = user->zone ? user->zone : "";
    if (!strcmp(link->zone, zone)) return SMEW_OK;
    link->is_changed = true; /* a rollback may undo it */
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "SET ");
    link->driver->put_zone(&sql, user->zone);
    if (link_run_built(link, &sql, err)) return shard_failure(err);
    snprintf(link->zone, sizeof link->zone, "%s", zone);
    return SMEW_OK;
}

static void release(shard_backend *backend, shard_link *link) {
    bool is_sound = link && !link->is_spoiled && !link->is_busy && !link->driver->is_in_transaction(link);
    if (is_sound) link->idle_since = clock_micros();
    pthread_mutex_lock(&backend->lock);
    bool is_kept = is_sound && backend->links <= backend->address.pool_size;
    if (is_kept) {
        link->next = backend->idle;
        backend->idle = link;
    } else {
        backend->links--;
    }
    pthread_cond_signal(&backend->has_room);
    pthread_mutex_unlock(&backend->lock);
    if (!is_kept) link_close(link);
}

smew_status backend_take(shard_backend *backend, const shard_user *user, shard_link **out, smew_error *err) {
    shard_link *link;
    *out = NULL;
    smew_status rc = reserve(backend, user, &link, err);
    if (rc) return rc;
    bool is_fresh = !link || !suits(link, user) || !is_alive(link);
    if (is_fresh) {
        if (link) link_spoil(link);
        link_close(link);
        rc = link_open(backend, user, &link, err);
        backend->is_down = rc == SMEW_IO;
    }
    if (!rc) rc = hand_over(link, user, is_fresh, err);
    if (rc)
        release(backend, link);
    else
        *out = link;
    return rc;
}

void backend_give_back(shard_link *link) {
    if (!link) return;
    link_watch(link, NULL, 0);
    release(link->backend, link);
}

void backend_forget_client(shard_backend *backend, uint64_t client) {
    pthread_mutex_lock(&backend->lock);
    for (shard_link *link = backend->idle; link; link = link->next) link->is_vacant |= link->client == client;
    pthread_mutex_unlock(&backend->lock);
}
