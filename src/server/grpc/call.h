/* call.h: one gRPC call, apart from HTTP/2: its headers, its one message, and its outcome. It belongs to the
 * connection's thread, except while grpc_call_run has it. */
#pragma once
#include "server/collector.h"

enum { GRPC_PREFIX_BYTES = 5 }; /* before a message: whether it is compressed, and its length */

typedef struct {
    server *server;
    bool is_post, is_grpc, has_codec, is_counted;
    otlp_signal signal;
    buf table;
    size_t table_rank; /* of the header that named it, from 1 for the weakest */
    str tenant;
    char tenant_text[LOGS_TENANT_MAX + 1];
    token_grant grant;
    smew_error refusal; /* of the token */
    int64_t started;

    uint8_t prefix[GRPC_PREFIX_BYTES];
    size_t prefix_len;
    uint32_t message_size;
    request_body body;

    rpc_code code; /* after the first failure, nothing changes it */
    smew_error failure;
    buf response; /* with its prefix */
} grpc_call;

void grpc_call_init(grpc_call *call, server *s);

/* These take the request in order. Once `code` is set, the call is ready for its reply. */
void grpc_call_take_header(grpc_call *call, str name, str value);
void grpc_call_admit(grpc_call *call);
void grpc_call_take_data(grpc_call *call, str bytes);
void grpc_call_take_end(grpc_call *call);

/* Stores the message, and sets `response` or `code`. */
void grpc_call_run(grpc_call *call);

void grpc_call_fail(grpc_call *call, rpc_code code, const char *message);

/* The values of the trailers grpc-message and grpc-status-details-bin. */
void grpc_call_put_message(const grpc_call *call, buf *out);
void grpc_call_put_details(const grpc_call *call, buf *out);

/* Records the call, and frees what it holds. */
void grpc_call_end(grpc_call *call, bool was_answered);
