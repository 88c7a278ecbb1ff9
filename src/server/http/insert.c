/* insert.c: the routes that store their body. */
#include <inttypes.h>

#include "ingest/transform.h"
#include "server/collector.h"
#include "server/http/exchange.h"
#include "server/log.h"
#include "store/engine.h"

static smew_status read_engine(http_exchange *x, ingest_request *request, smew_error *err) {
    str name = http_argument(x, "engine");
    if (!name.len || (request->engine = engine_named(name)) != ENGINE_AS_STORED) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1, "there is no engine \"%.*s\"", STR_ARG(name));
}

smew_status http_insert(http_exchange *x, smew_error *err) {
    str body = buf_str(&x->body.bytes), transform_name = http_argument(x, "transform");
    ingest_request request = {.explode = http_argument(x, "explode")};
    bool ignore_errors;
    smew_status rc = http_read_flag("ignore_errors", http_argument(x, "ignore_errors"), &ignore_errors, err);
    if (!rc) rc = read_engine(x, &request, err);
    if (!rc && x->memory.failed) rc = err_no_memory(err);
    if (rc) return rc;
    request.strict = !ignore_errors;
    otlp_signal signal = transform_name.len || request.explode.len ? OTLP_NONE : otlp_detect_signal(body);
    if (signal) transform_apply_otlp(signal, OTLP_JSON, &request);

    ingest_receipt receipt = {0};
    rc = intake_store(x->server, x->request.table, transform_name, body, request, &receipt, err);
    uint64_t rows = receipt.rows;
    if (!rc) x->request.rejected = receipt.rejected.count;
    ingest_receipt_free(&receipt);
    if (rc && !*err->hint && request.strict && strstr(err->message, "parse error on line"))
        err_hint(err, "Nothing was stored. With ?ignore_errors=true, bad lines go to _smew.rejects.");
    if (rc) return rc;
    if (!x->server->config.is_async) {
        buf_printf(&x->reply, "{\"inserted\":%" PRIu64 "}", rows);
        return http_reply(x, MHD_HTTP_OK, HTTP_JSON, err);
    }
    buf_append(&x->reply, STR("{\"table\":"));
    log_put_string(&x->reply, x->request.table);
    buf_append(&x->reply, STR(",\"queued\":true}"));
    return http_reply(x, MHD_HTTP_ACCEPTED, HTTP_JSON, err);
}

smew_status http_export(http_exchange *x, smew_error *err) {
    otlp_signal signal = x->request.route->detail;
    str table = {0};
    for (size_t i = 0; i < COLLECTOR_TABLE_HEADERS && !table.len; i++)
        table = http_header(x, collector_table_headers[signal][i]);
    bool is_protobuf = http_is_protobuf(x);
    smew_status rc = collector_export(x->server, signal, is_protobuf ? OTLP_PROTOBUF : OTLP_JSON, table,
                                      x->request.tenant, buf_str(&x->body.bytes), &x->reply, err);
    return rc ? rc : http_reply(x, MHD_HTTP_OK, is_protobuf ? HTTP_PROTOBUF : HTTP_JSON, err);
}
