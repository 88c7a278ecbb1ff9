/* own.h: queries that smew composes for a client, from the catalog's names and bound values. They are not
 * checked as the client's own SQL is, so whoever composes one answers for what it reads. */
#pragma once
#include "query/session.h"
#include "store/bound.h"

/* Starts the query on query_connection, and frees *b. */
SMEW_CHECKED smew_status query_run_own(query_session *session, bound_sql *b, query_result **out,
                                       smew_error *err);

store *query_store(const query_session *session);
