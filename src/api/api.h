/* api.h: what the files behind smew.h share. */
#pragma once
#include "query/session.h"
#include "smew.h"

struct smew_connection {
    smew_db *db;
    query_session *session;
    smew_result *streaming; /* the result that has rows yet to give */
    bool is_lent; /* the caller has the DuckDB connection, and may begin or end a transaction there */
};

/* Call it before each use of the session. */
SMEW_CHECKED smew_status api_claim(smew_connection *con, smew_error *err);

/* Takes over `source`, whatever the outcome. */
SMEW_CHECKED smew_status api_wrap_result(smew_connection *con, query_result *source, smew_result **out,
                                         smew_error *err);

/* Ends the stream of a result whose connection is closing. */
void api_orphan_result(smew_result *result);
