/* extension.h: smew inside a database that stock DuckDB has opened. It lasts until that database closes.
 * Invariant: with no call running, no server and no async load waiting, it has no connection, so closing the
 * database checkpoints it and frees its lock as if smew were not there. */
#pragma once
#include "cli/servers.h"
#include "extension/api.h"
#include "query/guest.h"

typedef struct extension {
    query_guest guest; /* first, so that its callbacks can find the rest */
    extension_handle handle;
    store *store;
    struct extension *next;

    /* Over the rest, and held through a call. Calls take turns, since two that changed one table would
     * conflict, and each has every thread anyway. */
    pthread_mutex_t lock;
    duckdb_connection hold; /* keeps the database open for what outlasts a call */
    cli_servers servers;
} extension;

/* These bracket a call, and give it a session. Leave even if entering failed. */
SMEW_CHECKED smew_status extension_enter(extension *e, query_session **out, smew_error *err);
void extension_leave(extension *e, query_session *session);

/* Makes the process's exit stop servers and store async loads. It has effect only on the main thread. */
void extension_watch_for_exit(void);

/* The guest's callbacks. */
void extension_bind(query_guest *guest, duckdb_bind_info info, const query_procedure *procedure);
smew_status extension_define(query_guest *guest, const transform *transforms, size_t count, smew_error *err);
