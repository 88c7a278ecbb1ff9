/* tables.h: GraphQL over the database's tables. docs/graphql.md describes the schema. */
#pragma once
#include "gateway/request.h"
#include "query/session.h"

/* Keeps the schema between requests, for as long as the tables stay as they are. Zeroed, it is ready to use.
 */
typedef struct {
    pthread_mutex_t lock;
    struct table_catalog *catalog;
} tables_desk;

/* Answers from one snapshot, with a session that may read and that has no transaction. Close the session
 * next. Even on success, *err has the last failure of a field's query, or the code SMEW_OK. */
SMEW_CHECKED smew_status tables_answer(tables_desk *desk, query_session *session, gateway_requests *requests,
                                       buf *out, graphql_outcome *outcome, smew_error *err);

void tables_close_desk(tables_desk *desk);
