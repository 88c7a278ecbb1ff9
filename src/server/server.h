/* server.h: a running server: its listeners, and all that they share. */
#pragma once
#include "gateway/tables/tables.h"
#include "server/body.h"
#include "server/indexer.h"
#include "server/keeper.h"
#include "server/kind.h"
#include "server/lease.h"
#include "server/local/host.h"
#include "server/metrics.h"
#include "server/tls.h"
#include "server/tokens.h"
#include "server/wire.h"

/* Listeners may read every member. Only the atomic ones change while it runs, and those behind a lock. */
struct server {
    server_config config; /* with the defaults filled in */
    server_endpoint endpoints[LISTENER_COUNT];
    local_host local;
    token_store *tokens; /* NULL with no_auth */
    server_tls tls;
    lease_desk leases;
    watch_list watches;
    wire_registry wires;
    server_keeper keeper;
    server_indexer indexer;
    tables_desk graphql;
    body_budget bodies;
    server_metrics metrics;
    int64_t started_at; /* by clock_micros */
    atomic_bool is_stopping;
    _Atomic uint64_t requests_in_flight;
};

/* Returns once every listener is serving. Its threads take no signals. */
SMEW_CHECKED smew_status server_start(const server_config *config, server **out, smew_error *err);

/* Lets requests in flight end, for a limited time, stores every async load, and frees the server. It fails
 * only if those loads could not be stored, and they then stay in the journal. Accepts NULL. */
SMEW_CHECKED smew_status server_stop(server *s, smew_error *err);

/* The start-up message: addresses, where the token is, and lines to paste. It holds paths as they are. */
void server_put_welcome(const server *s, buf *out);
void welcome_put_exporter(const server_endpoint *endpoint, const char *protocol, const char *token, buf *out);

/* These bracket what a stop should wait for. After a refusal, SMEW_CANCELLED, there is nothing to end. */
SMEW_CHECKED smew_status server_begin_request(server *s, smew_error *err);
void server_end_request(server *s);

/* Checks an Authorization header, which may be absent (empty). Fails with SMEW_DENIED. */
SMEW_CHECKED smew_status server_check_bearer(server *s, str authorization, token_grant *out, smew_error *err);

/* SMEW_DENIED unless the grant covers what a token with the rights `needed` may do. */
SMEW_CHECKED smew_status server_check_rights(const token_grant *grant, query_rights needed, smew_error *err);

/* The same for the log lake, and the only check that a token bound to a tenant can pass. *tenant is the one
 * that the request names, or empty, and becomes the token's own if it has one. */
SMEW_CHECKED smew_status server_check_tenant(const token_grant *grant, query_rights needed, str *tenant,
                                             smew_error *err);

/* With no_auth, refuses a request that names another host, as one from a hostile page would. */
SMEW_CHECKED smew_status server_check_host(const server *s, str host, smew_error *err);

/* A request that has ended. */
typedef struct {
    listener_id listener;
    metrics_operation operation;
    metrics_outcome outcome;
    int64_t started;            /* by clock_micros */
    const char *method, *route; /* as the server spells them, since a client may put anything in a path */
    str table;
    const token_grant *grant;
    unsigned status;           /* the protocol's own */
    const smew_error *failure; /* logged only if the fault is the server's */
} server_request;

/* Counts it. Logs it if the server failed, or if every request is to be logged. */
void server_record(server *s, const server_request *request);
