/* collector.h: OTLP's export call, apart from its transport. */
#pragma once
#include "server/intake.h"
#include "server/log_intake.h"

/* gRPC's status codes, which OTLP/HTTP also puts in its error bodies. */
typedef enum {
    RPC_OK = 0,
    RPC_INVALID_ARGUMENT = 3,
    RPC_PERMISSION_DENIED = 7,
    RPC_RESOURCE_EXHAUSTED = 8,
    RPC_UNIMPLEMENTED = 12,
    RPC_UNAVAILABLE = 14,
    RPC_UNAUTHENTICATED = 16
} rpc_code;

/* The headers that name a signal's table, the strongest first. */
enum { COLLECTOR_TABLE_HEADERS = 4 };
extern const char *const collector_table_headers[OTLP_SIGNAL_COUNT][COLLECTOR_TABLE_HEADERS];

/* Whether the signal goes to a tenant in the log lake, and not to a table. */
static inline bool collector_takes_tenants(const server *s, otlp_signal signal) {
    return signal == OTLP_LOGS && s->config.has_log_lake;
}

/* Stores an export request, and appends the response in the same encoding. An empty `table` or `tenant` is
 * the default one. */
SMEW_CHECKED smew_status collector_export(server *s, otlp_signal signal, otlp_encoding encoding, str table,
                                          str tenant, str body, buf *response, smew_error *err);

rpc_code collector_code_of(const smew_error *err);

/* Appends the message and its hint, as valid UTF-8. */
void collector_put_reason(buf *out, const smew_error *err);

/* Appends a google.rpc.Status in protobuf. UNAVAILABLE carries the delay before a retry. */
void collector_put_status(buf *out, rpc_code code, const smew_error *err);
