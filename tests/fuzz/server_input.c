/* What the server reads by itself from a client: headers' values, gRPC's framing, and compressed bodies. */
#include <assert.h>
#include <jansson.h>
#include <stdlib.h>

#include "server/grpc/call.h"
#include "server/http/exchange.h"
#include "server/log.h"
#include "shred/scan.h"

enum { BODY_LIMIT = 4096 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_header(str text) {
    buf header = {0}, logged = {0};
    buf_append(&header, text);
    int weight = http_weight(str_of(buf_cstr(&header)), STR("gzip"));
    assert(weight >= -1 && weight <= 1000 && (weight < 0 || strcasestr(header.ptr, "gzip")));
    if (address_names_loopback(text))
        assert(!memchr(text.ptr, '/', text.len) && !memchr(text.ptr, '@', text.len));

    log_put_string(&logged, text);
    assert(!memchr(logged.ptr, '\n', logged.len) && !memchr(logged.ptr, '\x1b', logged.len));
    json_t *read = json_loadb(logged.ptr, logged.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    assert(json_is_string(read));
    assert(!scan_scalar.is_utf8(text) ||
           str_equal(text, (str){json_string_value(read), json_string_length(read)}));
    json_decref(read);
    buf_free(&header);
    buf_free(&logged);
}

static rpc_code take_in_steps(str bytes, size_t step) {
    server s = {.config.max_body = BODY_LIMIT, .bodies.limit = BODY_LIMIT};
    grpc_call call;
    grpc_call_init(&call, &s);
    grpc_call_take_header(&call, STR("grpc-encoding"), STR("gzip"));
    for (size_t at = 0; at < bytes.len; at += step)
        grpc_call_take_data(&call, (str){bytes.ptr + at, step < bytes.len - at ? step : bytes.len - at});
    grpc_call_take_end(&call);
    if (!call.code) assert(str_equal(buf_str(&call.body.bytes), str_skip(bytes, GRPC_PREFIX_BYTES)));
    if (!call.code && !body_decompress(&call.body, call.prefix[0], &call.failure))
        assert(call.body.bytes.len <= BODY_LIMIT && s.bodies.used == call.body.bytes.len);
    grpc_call_end(&call, true);
    assert(s.bodies.used == 0);
    return call.code;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    str text = {(const char *)data, size};
    check_header(text);
    rpc_code whole = take_in_steps(text, SIZE_MAX / 2), in_pieces = take_in_steps(text, 3);
    assert(whole == in_pieces);
    return 0;
}
