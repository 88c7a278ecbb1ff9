/* routes.c: every route, and who may use it. */
#include "logs/report.h"
#include "server/collector.h"
#include "server/http/exchange.h"

enum { MAX_QUERY_BODY = 16 << 20 }; /* it is parsed into a tree, which takes many times its size */

static smew_status health(http_exchange *x, smew_error *err) {
    if (!x->server->leases.is_open) return err_set(err, SMEW_CANCELLED, -1, "the database has closed");
    buf_append(&x->reply, STR("{\"status\":\"ok\"}"));
    return http_reply(x, MHD_HTTP_OK, HTTP_JSON, err);
}

static smew_status preflight(http_exchange *x, smew_error *err) {
    return http_reply(x, MHD_HTTP_NO_CONTENT, NULL, err);
}

static smew_status metrics(http_exchange *x, smew_error *err) {
    metrics_put_text(x->server, &x->reply);
    return http_reply(x, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", err);
}

/* RawTree's MCP server asks for this first, and looks elsewhere for its project only after a 403. */
static smew_status keys(http_exchange *x, smew_error *err) {
    err_fill(err, SMEW_DENIED, -1, "tokens cannot be managed over HTTP");
    err_hint(err, "Run \"smew token\" on the server's machine.");
    return http_fail(x, MHD_HTTP_FORBIDDEN, SMEW_DENIED);
}

#define LOG_REPORT(name, kind)                                                                               \
    {                                                                                                        \
        "GET", "/v1/logs/" name, QUERY_RIGHTS_READ, http_log_report, OPERATION_QUERY, .detail = (kind),      \
                                                                                      .is_for_tenants = true \
    }

static const http_route own_routes[] = {
    {"POST", "/v1/tables/*", QUERY_RIGHTS_INGEST, http_insert, .operation = OPERATION_INSERT},
    {"POST", "/v1/query", QUERY_RIGHTS_READ, http_query, OPERATION_QUERY, .max_body = MAX_QUERY_BODY},
    {"POST", "/v1/traces", QUERY_RIGHTS_INGEST, http_export, OPERATION_OTLP, .detail = OTLP_TRACES},
    {"POST", "/v1/logs", QUERY_RIGHTS_INGEST, http_export, OPERATION_OTLP, .detail = OTLP_LOGS},
    {"POST", "/v1/metrics", QUERY_RIGHTS_INGEST, http_export, OPERATION_OTLP, .detail = OTLP_METRICS},
    {"POST", "/otlp/v1/traces", QUERY_RIGHTS_INGEST, http_export, OPERATION_OTLP, .detail = OTLP_TRACES},
    {"POST", "/otlp/v1/logs", QUERY_RIGHTS_INGEST, http_export, OPERATION_OTLP, .detail = OTLP_LOGS},
    {"POST", "/otlp/v1/metrics", QUERY_RIGHTS_INGEST, http_export, OPERATION_OTLP, .detail = OTLP_METRICS},
    {"POST", "/v1/logs/lines", QUERY_RIGHTS_INGEST, http_ingest_lines, OPERATION_INSERT,
     .is_for_tenants = true},
    LOG_REPORT("templates", LOGS_TEMPLATES),
    LOG_REPORT("search", LOGS_SEARCH),
    LOG_REPORT("drift", LOGS_DRIFT),
    LOG_REPORT("cat", LOGS_CAT),
    LOG_REPORT("stats", LOGS_STATS),
    {"GET", "/graphql", QUERY_RIGHTS_READ, http_graphql, OPERATION_QUERY, .max_body = GATEWAY_MAX_BODY},
    {"POST", "/graphql", QUERY_RIGHTS_READ, http_graphql, OPERATION_QUERY, .max_body = GATEWAY_MAX_BODY},
    {"GET", "/v1/tables", QUERY_RIGHTS_READ, .handle = http_list_tables},
    {"GET", "/v1/tables/*", QUERY_RIGHTS_READ, .handle = http_describe_table},
    {"DELETE", "/v1/tables/*", QUERY_RIGHTS_ALL, .handle = http_drop_table},
    {"GET", "/v1/keys", QUERY_RIGHTS_READ, .handle = keys},
    {"GET", "/", QUERY_RIGHTS_NONE, .handle = http_console},
    {"GET", "/console/*", QUERY_RIGHTS_NONE, .handle = http_console},
    {"GET", "/metrics", QUERY_RIGHTS_READ, .handle = metrics},
    {"GET", "/health", QUERY_RIGHTS_NONE, .handle = health},
};

static const http_route arweave_routes[] = {
    {"GET", "/graphql", QUERY_RIGHTS_NONE, http_graphql, .operation = OPERATION_QUERY},
    {"POST", "/graphql", QUERY_RIGHTS_NONE, http_graphql, OPERATION_QUERY, .max_body = GATEWAY_MAX_BODY},
    {"GET", "/health", QUERY_RIGHTS_NONE, .handle = health},
};

static const http_route *routes_of(const server *s, size_t *count) {
    *count = s->config.arweave ? COUNT_OF(arweave_routes) : COUNT_OF(own_routes);
    return s->config.arweave ? arweave_routes : own_routes;
}

static const http_route any_preflight = {"OPTIONS", "", QUERY_RIGHTS_NONE, .handle = preflight};

/* Gives what the * stands for, or "" for a pattern without one, or NULL if the path does not match. */
static const char *match(const char *pattern, const char *path) {
    while (*pattern && *pattern != '*' && *pattern == *path) pattern++, path++;
    if (*pattern == '*') return *path && !strchr(path, '/') ? path : NULL;
    return *pattern || *path ? NULL : path;
}

static void find_route(http_exchange *x) {
    const char *method = strcmp(x->request.method, "HEAD") == 0 ? "GET" : x->request.method;
    if (strcmp(method, any_preflight.method) == 0) x->request.route = &any_preflight;
    size_t count;
    const http_route *routes = routes_of(x->server, &count);
    for (size_t i = 0; i < count && !x->request.route; i++) {
        const char *table = match(routes[i].path, x->request.path);
        if (!table || strcmp(method, routes[i].method) != 0) continue;
        x->request.route = &routes[i];
        x->request.table = http_decode(x, table);
    }
}

static smew_status refuse_unrouted(http_exchange *x, smew_error *err) {
    buf methods = {0};
    size_t count;
    const http_route *routes = routes_of(x->server, &count);
    for (size_t i = 0; i < count; i++)
        if (match(routes[i].path, x->request.path))
            buf_printf(&methods, "%s%s", methods.len ? ", " : "", routes[i].method);
    if (methods.len) x->request.allowed_methods = arena_copy(&x->memory, buf_str(&methods)).ptr;
    err_fill(err, SMEW_INVALID, -1, "there is no route %s %s", x->request.method, x->request.path);
    if (methods.len) err_hint(err, "That path takes %s.", buf_cstr(&methods));
    buf_free(&methods);
    return http_fail(x, x->request.allowed_methods ? MHD_HTTP_METHOD_NOT_ALLOWED : MHD_HTTP_NOT_FOUND,
                     SMEW_INVALID);
}

static const char *find_origin(const server_config *config, str origin) {
    for (size_t i = 0; i < config->cors_origin_count; i++) {
        const char *named = config->cors_origins[i];
        if (strcmp(named, "*") == 0 || str_equal_fold(origin, str_of(named))) return named;
    }
    return NULL;
}

/* The console's. By now the Host is known to be a loopback name. */
static bool is_own_page(const http_exchange *x, str origin) {
    str scheme = x->server->tls.context ? STR("https://") : STR("http://");
    return str_starts_with(origin, scheme) &&
           str_equal(str_skip(origin, scheme.len), http_header(x, MHD_HTTP_HEADER_HOST));
}

/* Without tokens, any page in the user's browser could post here, CORS or no CORS. */
static smew_status check_browser(http_exchange *x, smew_error *err) {
    const server *s = x->server;
    if (s->config.arweave) x->request.allowed_origin = "*"; /* its data is public */
    if (s->config.arweave || (s->tokens && !s->config.cors_origin_count)) return SMEW_OK;
    str origin = http_header(x, MHD_HTTP_HEADER_ORIGIN);
    x->request.allowed_origin = find_origin(&s->config, origin);
    smew_status rc = server_check_host(s, http_header(x, MHD_HTTP_HEADER_HOST), err);
    if (rc || s->tokens || !origin.len || x->request.allowed_origin || is_own_page(x, origin)) return rc;
    err_fill(err, SMEW_DENIED, -1, "a server without tokens does not answer pages from \"%.*s\"",
             STR_ARG(origin));
    err_hint(err, "If you trust that origin, name it with --cors-origin.");
    return SMEW_DENIED;
}

static smew_status check_body(http_exchange *x, smew_error *err) {
    static const char *const codings[] = {"gzip", "x-gzip", "zstd"};
    str coding = http_header(x, MHD_HTTP_HEADER_CONTENT_ENCODING);
    for (size_t i = 0; i < COUNT_OF(codings); i++)
        x->request.is_compressed |= str_equal_fold(coding, str_of(codings[i]));
    if (coding.len && !x->request.is_compressed && !str_equal_fold(coding, STR("identity"))) {
        err_fill(err, SMEW_INVALID, -1, "the Content-Encoding \"%.*s\" is not supported", STR_ARG(coding));
        err_hint(err, "Use gzip, zstd or none.");
        return http_fail(x, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, SMEW_INVALID);
    }
    uint64_t own = x->request.route->max_body, limit = x->server->config.max_body;
    if (x->request.route->needs == QUERY_RIGHTS_NONE && !own) limit = 0; /* strangers get no memory */
    x->body.limit = own && own < limit ? own : limit;
    return body_check_size(&x->body, x->request.declared_size, err);
}

static smew_status check_rights(http_exchange *x, smew_error *err) {
    const http_route *route = x->request.route;
    bool is_log_export = route->handle == http_export && collector_takes_tenants(x->server, route->detail);
    if (!route->is_for_tenants && !is_log_export)
        return server_check_rights(&x->request.grant, route->needs, err);
    x->request.tenant = http_header(x, LOG_INTAKE_TENANT_HEADER);
    return server_check_tenant(&x->request.grant, route->needs, &x->request.tenant, err);
}

smew_status http_admit(http_exchange *x, smew_error *err) {
    find_route(x);
    const http_route *route = x->request.route;
    token_grant *grant = &x->request.grant;
    smew_status rc = http_fail(x, MHD_HTTP_FORBIDDEN, check_browser(x, err));
    if (!rc && (!route || route->needs)) {
        str authorization = http_header(x, MHD_HTTP_HEADER_AUTHORIZATION);
        rc = http_fail(x, MHD_HTTP_UNAUTHORIZED, server_check_bearer(x->server, authorization, grant, err));
    }
    if (rc) return rc;
    if (!route) return refuse_unrouted(x, err);
    if (route->needs) rc = http_fail(x, MHD_HTTP_FORBIDDEN, check_rights(x, err));
    if (!rc && x->memory.failed) rc = err_no_memory(err);
    return rc ? rc : check_body(x, err);
}
