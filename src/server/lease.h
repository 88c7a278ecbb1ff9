/* lease.h: how a listener reaches the database. After a fatal error DuckDB refuses all work until it is
 * reopened, so nobody keeps the store: they take a lease. A reopening waits for the leases to end. It hurries
 * those with a session by interrupting them, and then by hanging up on their clients. */
#pragma once
#include "query/access.h"
#include "server/watch.h"

typedef struct server server;

/* It stays where it is until it ends. Zeroed, it has ended. */
typedef struct {
    store *store;
    query_session *session; /* if one was asked for */
    server_watch watch;
} server_lease;

/* These wait a few seconds for a reopening, and then fail with SMEW_CANCELLED. */
SMEW_CHECKED smew_status lease_take(server *s, server_lease *out, smew_error *err);

/* With a session under the server's time limit. Its statements are interrupted once the client has closed
 * `fd`, which may be -1. The lease may last as long as a connection does. */
SMEW_CHECKED smew_status lease_take_session(server *s, query_rights rights, int fd, server_lease *out,
                                            smew_error *err);

/* The same for a command on the local socket: all of a client's rights, and no time limit. */
SMEW_CHECKED smew_status lease_take_local_session(server *s, int fd, server_lease *out, smew_error *err);

SMEW_CHECKED smew_status lease_take_now(server *s, server_lease *out, smew_error *err); /* never waits */

/* Call it with any failure under a lease, so that a broken database is noticed at once. */
void lease_report(server *s, const smew_error *failure);

/* Closes the session, and reports `failure` unless that is NULL. */
void lease_end(server *s, server_lease *lease, const smew_error *failure);

/* The rest is for the server and its keeper. */

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    store *store;
    atomic_bool is_open; /* to new leases */
    bool is_closed_for_good;
    size_t count;
} lease_desk;

void lease_init(lease_desk *desk);
SMEW_CHECKED smew_status lease_open_database(server *s, smew_error *err);

/* Waits for every lease to end. The database is closed even if its async loads could not be stored. */
SMEW_CHECKED smew_status lease_close_database(server *s, smew_error *err);

/* Grants no lease ever again, and interrupts the sessions. */
void lease_turn_away(server *s);

/* If no lease is out, makes new ones wait, so that closing the database cuts nobody off. */
bool lease_stop_if_unused(struct server *s);
