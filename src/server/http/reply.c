/* reply.c: the headers that replies share, and the shape of a failure. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/collector.h"
#include "server/http/exchange.h"
#include "server/http/gzip.h"
#include "server/log.h"

enum { SMALLEST_GZIP = 128 }; /* below it, gzip only adds bytes */

#define REJECTED_HEADER "X-Smew-Rejected"

static bool add_cors(const http_exchange *x, struct MHD_Response *response) {
    /* Content-Encoding is no simple header, and browsers' SDKs send it. */
    static const char headers[] =
        "Authorization, Content-Type, Content-Encoding, x-rawduck-table, x-rawduck-traces-table, "
        "x-rawduck-logs-table, x-rawduck-metrics-table, x-rawtree-table, x-rawtree-traces-table, "
        "x-rawtree-logs-table, x-rawtree-metrics-table, X-Scope-OrgID";
    const char *allowed = x->server->config.arweave ? "*" : headers;
    return MHD_add_response_header(response, "Access-Control-Allow-Origin", x->request.allowed_origin) &&
           MHD_add_response_header(response, "Access-Control-Allow-Methods", "GET, POST, DELETE, OPTIONS") &&
           MHD_add_response_header(response, "Access-Control-Allow-Headers", allowed) &&
           MHD_add_response_header(response, "Access-Control-Expose-Headers",
                                   "Retry-After, " REJECTED_HEADER);
}

static bool add_number(struct MHD_Response *response, const char *name, uint64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    return MHD_add_response_header(response, name, digits);
}

static bool add_headers(const http_exchange *x, const char *type, bool is_gzip, struct MHD_Response *r) {
    unsigned status = x->request.status;
    bool ok = true;
    if (type) ok &= MHD_add_response_header(r, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    if (type) ok &= MHD_add_response_header(r, "X-Content-Type-Options", "nosniff");
    if (is_gzip) ok &= MHD_add_response_header(r, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    if (is_gzip) ok &= MHD_add_response_header(r, MHD_HTTP_HEADER_VARY, "Accept-Encoding");
    if (x->server->config.cors_origin_count) ok &= MHD_add_response_header(r, MHD_HTTP_HEADER_VARY, "Origin");
    if (x->request.allowed_origin) ok &= add_cors(x, r);
    if (x->request.rejected) ok &= add_number(r, REJECTED_HEADER, x->request.rejected);
    if (x->request.allowed_methods)
        ok &= MHD_add_response_header(r, MHD_HTTP_HEADER_ALLOW, x->request.allowed_methods);
    if (status == MHD_HTTP_UNAUTHORIZED)
        ok &= MHD_add_response_header(r, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        ok &= add_number(r, MHD_HTTP_HEADER_RETRY_AFTER, INTAKE_RETRY_SECONDS);
    if (x->server->is_stopping) ok &= MHD_add_response_header(r, MHD_HTTP_HEADER_CONNECTION, "close");
    return ok;
}

smew_status http_send(http_exchange *x, unsigned status, const char *type, bool is_gzip,
                      struct MHD_Response *response, smew_error *err) {
    x->request.status = status;
    x->request.has_replied = response && add_headers(x, type, is_gzip, response) &&
                             MHD_queue_response(x->connection, status, response);
    if (response) MHD_destroy_response(response);
    return x->request.has_replied ? SMEW_OK
                                  : http_fail(x, MHD_HTTP_INTERNAL_SERVER_ERROR, err_no_memory(err));
}

static void compress(buf *text) {
    buf compressed = {0};
    gzip_writer *gzip = gzip_new();
    if (gzip) gzip_write(gzip, buf_str(text), true, &compressed);
    compressed.failed |= !gzip || text->failed;
    free(gzip);
    buf_free(text);
    *text = compressed;
}

smew_status http_reply(http_exchange *x, unsigned status, const char *type, smew_error *err) {
    bool is_gzip = x->reply.len >= SMALLEST_GZIP && http_accepts_gzip(x);
    if (is_gzip) compress(&x->reply);
    struct MHD_Response *response =
        x->reply.failed ? NULL
                        : MHD_create_response_from_buffer(x->reply.len, x->reply.ptr, MHD_RESPMEM_PERSISTENT);
    return http_send(x, status, type, is_gzip, response, err);
}

void http_reply_failure(http_exchange *x) {
    static const unsigned statuses[] = {[INTAKE_INVALID] = MHD_HTTP_BAD_REQUEST,
                                        [INTAKE_TOO_LARGE] = MHD_HTTP_CONTENT_TOO_LARGE,
                                        [INTAKE_OVERLOADED] = MHD_HTTP_TOO_MANY_REQUESTS,
                                        [INTAKE_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE};
    const smew_error *failure = &x->failure;
    unsigned status = x->request.status ? x->request.status : statuses[intake_fault_of(failure)];
    bool is_protobuf =
        x->request.route && x->request.route->operation == OPERATION_OTLP && http_is_protobuf(x);
    bool is_graphql = x->request.route && x->request.route->handle == http_graphql;
    buf_free(&x->reply);
    if (is_graphql) {
        gateway_put_failure(failure,
                            status == MHD_HTTP_UNAUTHORIZED            ? "UNAUTHENTICATED"
                            : status == MHD_HTTP_FORBIDDEN             ? "FORBIDDEN"
                            : status >= MHD_HTTP_INTERNAL_SERVER_ERROR ? "INTERNAL_SERVER_ERROR"
                                                                       : "BAD_REQUEST",
                            &x->reply);
    } else if (is_protobuf) {
        rpc_code code = status == MHD_HTTP_UNAUTHORIZED ? RPC_UNAUTHENTICATED
                        : status == MHD_HTTP_FORBIDDEN  ? RPC_PERMISSION_DENIED
                                                        : collector_code_of(failure);
        collector_put_status(&x->reply, code, failure);
    } else {
        buf_append(&x->reply, STR("{\"error\":"));
        log_put_string(&x->reply, str_of(failure->message));
        buf_append(&x->reply, STR(",\"message\":"));
        log_put_string(&x->reply, str_of(failure->message));
        buf_append(&x->reply, STR(",\"hint\":"));
        log_put_string(&x->reply, str_of(failure->hint));
        buf_put(&x->reply, '}');
    }
    smew_error unsent;
    const char *type = is_graphql ? http_graphql_type(x) : is_protobuf ? HTTP_PROTOBUF : HTTP_JSON;
    if (http_reply(x, status, type, &unsent)) x->failure = unsent;
}
