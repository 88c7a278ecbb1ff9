/* graphql.c: /graphql, by the GraphQL over HTTP specification. A client that accepts its media type learns
 * from the status that a request was refused. One that knows only application/json gets 200, except from the
 * Arweave API, whose clients expect 400. */
#include "gateway/arweave/arweave.h"
#include "server/http/exchange.h"
#include "server/log.h"

#define GRAPHQL_RESPONSE "application/graphql-response+json"

static bool is_get(const http_exchange *x) { return strcmp(x->request.route->method, "GET") == 0; }

static bool accepts_graphql_type(const http_exchange *x) {
    str accept = http_header(x, MHD_HTTP_HEADER_ACCEPT);
    int weight = http_weight(accept, STR(GRAPHQL_RESPONSE));
    return weight > 0 && weight >= http_weight(accept, STR(HTTP_JSON));
}

const char *http_graphql_type(const http_exchange *x) {
    return accepts_graphql_type(x) ? GRAPHQL_RESPONSE "; charset=utf-8" : HTTP_JSON "; charset=utf-8";
}

static smew_status read_requests(http_exchange *x, gateway_requests *out, smew_error *err) {
    if (is_get(x))
        return gateway_read_arguments(http_argument(x, "query"), http_argument(x, "operationName"),
                                      http_argument(x, "variables"), out, err);
    if (http_weight(http_header(x, MHD_HTTP_HEADER_CONTENT_TYPE), STR(HTTP_JSON)) > 0)
        return gateway_read_body(buf_str(&x->body.bytes), out, err);
    return http_fail(x, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                     err_set(err, SMEW_INVALID, -1, "The Content-Type must be " HTTP_JSON "."));
}

static smew_status answer(http_exchange *x, gateway_requests *requests, graphql_outcome *outcome,
                          smew_error *err) {
    server *s = x->server;
    server_lease lease;
    smew_status rc = lease_take_session(s, QUERY_RIGHTS_READ, x->fd, &lease, err);
    if (rc) return http_fail(x, MHD_HTTP_SERVICE_UNAVAILABLE, rc);
    if (s->config.arweave)
        *outcome =
            arweave_answer(s->config.arweave, query_connection(lease.session), requests, &x->reply, err);
    else
        rc = tables_answer(&s->graphql, lease.session, requests, &x->reply, outcome, err);
    if (s->config.arweave && err->code)
        log_event(LOG_ERROR, "source_failed", {"error", .text = str_of(err->message)});
    lease_end(s, &lease, err->code ? err : NULL);
    return rc ? http_fail_sql(x, rc, err) : SMEW_OK;
}

smew_status http_graphql(http_exchange *x, smew_error *err) {
    gateway_requests requests = {0};
    graphql_outcome outcome = GRAPHQL_REFUSED;
    smew_status rc = read_requests(x, &requests, err);
    if (!rc) rc = answer(x, &requests, &outcome, err);
    arena_free(&requests.memory);
    if (rc) return rc;
    unsigned status = MHD_HTTP_OK;
    if (outcome != GRAPHQL_ANSWERED && (accepts_graphql_type(x) || x->server->config.arweave))
        status = MHD_HTTP_BAD_REQUEST;
    if (outcome == GRAPHQL_NOT_A_QUERY && is_get(x)) {
        status = MHD_HTTP_METHOD_NOT_ALLOWED;
        x->request.allowed_methods = "POST";
    }
    return http_reply(x, status, http_graphql_type(x), err);
}
