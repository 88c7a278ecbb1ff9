/* remote.h: a session whose statements another process runs. Its results' values are all text already, so
 * whatever prints a result cannot tell the difference. */
#pragma once
#include "query/session.h"
#include "smew_sql.h"

typedef struct query_remote query_remote;

struct query_remote {
    /* Fills a zeroed result, which the session frees after a failure. */
    smew_status (*run)(query_remote *remote, str statement, query_result *result, smew_error *err);
    smew_status (*next)(query_remote *remote, query_result *result, bool with_values, smew_error *err);
    void (*close_result)(query_remote *remote); /* if set, called before the result's memory goes */
    void (*forget_result)(void *remote, const query_result *result);
    smew_status (*fetch)(query_remote *remote, str sql, arena *a, db_rows *out, smew_error *err);

    smew_status (*set_dialect)(query_remote *remote, smew_sql_dialect dialect, smew_error *err);

    query_transaction transaction;
    atomic_bool interrupted; /* query_interrupt sets it */
};

/* The session borrows `remote`. It has no connection: query_connection and query_catch_up are not for it. */
SMEW_CHECKED smew_status query_session_open_remote(query_remote *remote, query_session **out,
                                                   smew_error *err);

/* For session.c: query_run and query_fetch. */
SMEW_CHECKED smew_status remote_run(query_remote *remote, str statement, query_result **out, smew_error *err);
SMEW_CHECKED smew_status remote_fetch(query_remote *remote, sqlbuf *sql, arena *a, db_rows *out,
                                      smew_error *err);
