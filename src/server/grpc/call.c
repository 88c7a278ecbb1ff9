#include "server/grpc/call.h"

#include <arpa/inet.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/hash.h"

enum { LONGEST_TABLE = 4096 };

#define SERVICE(name) "/opentelemetry.proto.collector." name "Service/Export"

static const char *const paths[OTLP_SIGNAL_COUNT] = {[OTLP_NONE] = "",
                                                     [OTLP_TRACES] = SERVICE("trace.v1.Trace"),
                                                     [OTLP_LOGS] = SERVICE("logs.v1.Logs"),
                                                     [OTLP_METRICS] = SERVICE("metrics.v1.Metrics")};

void grpc_call_init(grpc_call *call, server *s) {
    *call = (grpc_call){
        .server = s, .started = clock_micros(), .body = {&s->bodies, .limit = s->config.max_body}};
}

void grpc_call_fail(grpc_call *call, rpc_code code, const char *message) {
    if (call->code) return;
    call->code = code;
    err_fill(&call->failure, code == RPC_UNAVAILABLE ? SMEW_BUSY : SMEW_INVALID, -1, "%s", message);
    body_free(&call->body);
}

/* For the outcome of a step that was given &call->failure. */
static void settle(grpc_call *call, smew_status rc) {
    if (!rc) return;
    call->code = collector_code_of(&call->failure);
    body_free(&call->body);
}

static void take_table(grpc_call *call, str name, str value) {
    for (size_t i = 0; call->signal && i < COLLECTOR_TABLE_HEADERS; i++) {
        size_t rank = COLLECTOR_TABLE_HEADERS - i;
        if (!value.len || rank <= call->table_rank ||
            !str_equal(name, str_of(collector_table_headers[call->signal][i])))
            continue;
        if (value.len > LONGEST_TABLE)
            return grpc_call_fail(call, RPC_INVALID_ARGUMENT, "the table's name is too long");
        call->table_rank = rank;
        call->table.len = 0;
        buf_append(&call->table, value);
    }
}

/* HTTP/2 has names in lower case, and puts those with a colon first. Nothing large is kept for a stranger. */
void grpc_call_take_header(grpc_call *call, str name, str value) {
    if (str_equal(name, STR(":path"))) {
        for (otlp_signal signal = OTLP_TRACES; signal < OTLP_SIGNAL_COUNT; signal++)
            if (str_equal(value, str_of(paths[signal]))) call->signal = signal;
    } else if (str_equal(name, STR(":method"))) {
        call->is_post = str_equal(value, STR("POST"));
    } else if (str_equal(name, STR(":authority")) || str_equal(name, STR("host"))) {
        if (!call->code && server_check_host(call->server, value, &call->failure))
            call->code = RPC_PERMISSION_DENIED;
    } else if (str_equal(name, STR("content-type"))) {
        call->is_grpc = str_starts_with(value, STR("application/grpc"));
    } else if (str_equal(name, STR("authorization"))) {
        call->refusal.code = server_check_bearer(call->server, value, &call->grant, &call->refusal);
    } else if (str_equal(name, STR("grpc-encoding"))) {
        call->has_codec = str_equal(value, STR("gzip")) || str_equal(value, STR("zstd"));
        if (!call->has_codec && !str_equal(value, STR("identity")))
            grpc_call_fail(call, RPC_UNIMPLEMENTED,
                           "that grpc-encoding is not supported; use gzip, zstd or none");
    } else if (str_equal(name, STR(LOG_INTAKE_TENANT_HEADER))) {
        /* One byte too many is enough to have it refused. */
        call->tenant =
            (str){call->tenant_text, value.len > LOGS_TENANT_MAX ? LOGS_TENANT_MAX + 1 : value.len};
        memcpy(call->tenant_text, value.ptr, call->tenant.len);
    } else {
        take_table(call, name, value);
    }
}

void grpc_call_admit(grpc_call *call) {
    if (!token_is_known(&call->grant) && !call->refusal.code)
        call->refusal.code = server_check_bearer(call->server, STR(""), &call->grant, &call->refusal);
    if (call->refusal.code) {
        call->code = RPC_UNAUTHENTICATED;
        call->failure = call->refusal;
    }
    if (!call->is_grpc)
        grpc_call_fail(call, RPC_INVALID_ARGUMENT, "the content type is not application/grpc");
    if (!call->is_post || !call->signal)
        grpc_call_fail(call, RPC_UNIMPLEMENTED,
                       "this server has only OTLP's Export, for traces, logs and metrics");
    if (!call->code &&
        (collector_takes_tenants(call->server, call->signal)
             ? server_check_tenant(&call->grant, QUERY_RIGHTS_INGEST, &call->tenant, &call->failure)
             : server_check_rights(&call->grant, QUERY_RIGHTS_INGEST, &call->failure)))
        call->code = RPC_PERMISSION_DENIED;
    if (call->table.failed) grpc_call_fail(call, RPC_UNAVAILABLE, "out of memory");
    if (!call->code) settle(call, server_begin_request(call->server, &call->failure));
    call->is_counted = !call->code;
}

static void read_prefix(grpc_call *call) {
    call->message_size = ntohl(load_u32(call->prefix + 1));
    if (call->prefix[0] > call->has_codec)
        grpc_call_fail(call, RPC_INVALID_ARGUMENT,
                       "the message is marked as compressed, with no grpc-encoding");
    else
        settle(call, body_check_size(&call->body, call->message_size, &call->failure));
}

void grpc_call_take_data(grpc_call *call, str bytes) {
    for (; !call->code && bytes.len && call->prefix_len < GRPC_PREFIX_BYTES; bytes = str_skip(bytes, 1)) {
        call->prefix[call->prefix_len++] = (uint8_t)*bytes.ptr;
        if (call->prefix_len == GRPC_PREFIX_BYTES) read_prefix(call);
    }
    if (bytes.len > call->message_size - call->body.bytes.len)
        grpc_call_fail(call, RPC_INVALID_ARGUMENT, "Export takes one message, and the call has more");
    if (!call->code) settle(call, body_append(&call->body, bytes, &call->failure));
}

void grpc_call_take_end(grpc_call *call) {
    if (call->prefix_len < GRPC_PREFIX_BYTES || call->body.bytes.len < call->message_size)
        grpc_call_fail(call, RPC_INVALID_ARGUMENT, "the call ended before its message did");
}

void grpc_call_run(grpc_call *call) {
    buf *response = &call->response;
    buf_write(response, (uint8_t[GRPC_PREFIX_BYTES]){0}, GRPC_PREFIX_BYTES);
    smew_status rc = buf_status(response, &call->failure);
    if (!rc) rc = body_decompress(&call->body, call->prefix[0], &call->failure);
    if (!rc)
        rc = collector_export(call->server, call->signal, OTLP_PROTOBUF, buf_str(&call->table), call->tenant,
                              buf_str(&call->body.bytes), response, &call->failure);
    body_free(&call->body);
    settle(call, rc);
    if (rc) return;
    if (response->failed) response->len = GRPC_PREFIX_BYTES; /* it is stored, so it must not be sent again */
    memcpy(response->ptr + 1, &(uint32_t){htonl((uint32_t)(response->len - GRPC_PREFIX_BYTES))},
           sizeof(uint32_t));
}

void grpc_call_put_message(const grpc_call *call, buf *out) {
    buf reason = {0};
    collector_put_reason(&reason, &call->failure);
    for (size_t i = 0; i < reason.len; i++) {
        uint8_t c = (uint8_t)reason.ptr[i];
        bool is_edge = i == 0 || i + 1 == reason.len; /* where HTTP/2 allows no space */
        if (c >= ' ' + is_edge && c <= '~' && c != '%')
            buf_put(out, (char)c);
        else
            buf_printf(out, "%%%02X", c);
    }
    buf_free(&reason);
}

void grpc_call_put_details(const grpc_call *call, buf *out) {
    buf status = {0};
    collector_put_status(&status, call->code, &call->failure);
    if (!status.failed) base64_encode(out, buf_str(&status));
    buf_free(&status);
}

static metrics_outcome outcome_of(const grpc_call *call) {
    switch (call->code) {
    case RPC_OK: return OUTCOME_OK;
    case RPC_UNAUTHENTICATED:
    case RPC_PERMISSION_DENIED: return OUTCOME_DENIED;
    case RPC_UNAVAILABLE: return call->failure.code == SMEW_BUSY ? OUTCOME_BUSY : OUTCOME_FAILED;
    default: return OUTCOME_INVALID;
    }
}

void grpc_call_end(grpc_call *call, bool was_answered) {
    server_record(call->server,
                  &(server_request){.listener = LISTENER_grpc,
                                    .operation = call->signal ? OPERATION_OTLP : OPERATION_OTHER,
                                    .outcome = was_answered ? outcome_of(call) : OUTCOME_CANCELLED,
                                    .started = call->started,
                                    .method = "POST",
                                    .route = paths[call->signal],
                                    .table = buf_str(&call->table),
                                    .grant = &call->grant,
                                    .status = call->code,
                                    .failure = &call->failure});
    body_free(&call->body);
    buf_free(&call->table);
    buf_free(&call->response);
    if (call->is_counted) server_end_request(call->server);
}
