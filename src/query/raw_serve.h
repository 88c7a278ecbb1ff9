/* raw_serve.h: raw_serve, raw_serve_grpc and their _stop twins. Servers are a layer above, so the edge that
 * can run them lends its session the means. In any other session, a client's among them, the calls fail. */
#pragma once
#include "query/session.h"

typedef enum { QUERY_SERVER_HTTP, QUERY_SERVER_GRPC, QUERY_SERVER_COUNT } query_server_kind;

/* Each text ends in a NUL, and lasts only for the call. */
typedef struct {
    query_server_kind kind;
    const char *host, *token, *ingest_prefix; /* the last two may be empty */
    unsigned port;
    bool is_async, no_auth;
} query_server_request;

typedef struct query_server_host query_server_host;
struct query_server_host {
    smew_status (*start)(query_server_host *self, store *s, const query_server_request *request,
                         unsigned *bound_port, smew_error *err);
    smew_status (*stop)(query_server_host *self, query_server_kind kind, bool *was_running, smew_error *err);
};

/* The host must outlive the session, and stop its servers before the store closes. */
void query_offer_servers(query_session *session, query_server_host *host);
