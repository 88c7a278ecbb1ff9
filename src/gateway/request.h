/* request.h: GraphQL requests as HTTP carries them: one JSON object, an array of them, or a URL's arguments.
 */
#pragma once
#include "graphql/graphql.h"

enum { GATEWAY_MAX_BODY = 4 << 20, GATEWAY_MAX_BATCH = 100 };

/* Zeroed, it is empty. */
typedef struct {
    graphql_request *items;
    size_t count;
    bool is_batch;
    arena memory;
} gateway_requests;

SMEW_CHECKED smew_status gateway_read_body(str body, gateway_requests *out, smew_error *err);

/* An argument that is absent has no ptr. */
SMEW_CHECKED smew_status gateway_read_arguments(str query, str operation_name, str variables,
                                                gateway_requests *out, smew_error *err);

/* Appends the response, or for a batch an array of them, which is always GRAPHQL_ANSWERED. */
graphql_outcome gateway_answer(const graphql_schema *schema, void *context, gateway_requests *requests,
                               buf *out);

/* Appends a response that has only this failure. */
void gateway_put_failure(const smew_error *failure, const char *code, buf *out);
