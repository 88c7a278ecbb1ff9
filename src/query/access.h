/* access.h: who a session acts for. A session with any rights but the owner's serves a client on the
 * network, and query_run then refuses with SMEW_DENIED whatever docs/access.md does not allow. smew's own
 * statements, through query_fetch, are not checked. */
#pragma once
#include "query/session.h"

typedef enum {
    QUERY_RIGHTS_NONE,   /* so that a zeroed value allows nothing */
    QUERY_RIGHTS_INGEST, /* loads, and no reading */
    QUERY_RIGHTS_READ,   /* no writing */
    QUERY_RIGHTS_ALL,    /* all that a client on the network can be given */
    QUERY_RIGHTS_OWNER   /* the local user, whose statements are not checked */
} query_rights;

static inline bool query_may_read(query_rights rights) { return rights >= QUERY_RIGHTS_READ; }
static inline bool query_may_change(query_rights rights) { return rights >= QUERY_RIGHTS_ALL; }
static inline bool query_may_ingest(query_rights rights) {
    return rights == QUERY_RIGHTS_INGEST || query_may_change(rights);
}

const char *query_rights_name(query_rights rights); /* "ingest", "read", "all" */

typedef struct {
    query_rights rights;
    uint32_t time_limit_ms; /* for a statement and the reading of its rows, or 0; past it, SMEW_CANCELLED */
} query_access;

/* As query_session_open, which is this for the owner and with no time limit. */
SMEW_CHECKED smew_status query_session_open_as(store *s, query_access access, query_session **out,
                                               smew_error *err);

/* A backstop behind the checks, for a process that only serves. Until the store closes, DuckDB then reaches
 * no file but the database, its lake and its spills, loads no extension and changes no global setting, for
 * the owner's sessions too. Attach and load what is needed first. */
SMEW_CHECKED smew_status query_lock_engine(store *s, smew_error *err);

/* Whether the running statement is past a time limit that DuckDB cannot keep. Any thread may ask, and should
 * then interrupt the session. */
bool query_is_overdue(const query_session *session);
