/* logs.c: the log lake's routes. Admission has already chosen the tenant. */
#include <inttypes.h>

#include "logs/report.h"
#include "server/http/exchange.h"
#include "server/log_intake.h"

#define NDJSON "application/x-ndjson"

smew_status http_ingest_lines(http_exchange *x, smew_error *err) {
    logs_receipt receipt = {0};
    smew_status rc = log_intake_store(x->server, x->request.tenant, OTLP_ANY_ENCODING,
                                      buf_str(&x->body.bytes), &receipt, err);
    if (rc) return rc;
    buf_printf(&x->reply,
               "{\"inserted\":%" PRIu64 ",\"new_templates\":%" PRIu64 ",\"overflows\":%" PRIu64 "}",
               receipt.lines, receipt.new_templates, receipt.overflows);
    return http_reply(x, MHD_HTTP_OK, HTTP_JSON, err);
}

typedef struct {
    http_exchange *exchange;
    logs_request *request;
    smew_error *err;
    smew_status rc;
} argument_reader;

static bool is_named(str key, const char *name) {
    size_t i = 0;
    while (i < key.len && name[i] && (key.ptr[i] == '_' ? '-' : key.ptr[i]) == name[i]) i++;
    return i == key.len && !name[i];
}

static smew_status read_format(logs_request *request, str value, smew_error *err) {
    bool is_text = request->kind == LOGS_CAT && str_equal(value, STR("text")),
         is_json = str_equal(value, STR("json"));
    request->format = is_text ? LOGS_TEXT : is_json ? LOGS_JSON : LOGS_NDJSON;
    if (is_text || is_json || str_equal(value, STR("ndjson"))) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1, "format takes json or ndjson, and not \"%.*s\"", STR_ARG(value));
}

/* An argument that was misspelt would silently widen the answer. */
static smew_status read_argument(logs_request *request, str key, str value, smew_error *err) {
    if (strlen(value.ptr) != value.len)
        return err_set(err, SMEW_INVALID, -1, "%.*s holds a NUL", STR_ARG(key));
    if (is_named(key, "format")) return read_format(request, value, err);
    for (logs_argument i = 0; i < LOGS_ARGUMENT_COUNT; i++) {
        if (!is_named(key, logs_arguments[i].name)) continue;
        bool is_on = value.len;
        smew_status rc =
            logs_arguments[i].is_flag ? http_read_flag(logs_arguments[i].name, value, &is_on, err) : SMEW_OK;
        request->arguments[i] = is_on ? value.ptr : NULL;
        return rc;
    }
    err_fill(err, SMEW_INVALID, -1, "there is no argument \"%.*s\"", STR_ARG(key));
    if (is_named(key, "tenant")) err_hint(err, "Name the tenant in the header X-Scope-OrgID.");
    return SMEW_INVALID;
}

static enum MHD_Result take_argument(void *context, enum MHD_ValueKind kind, const char *key,
                                     const char *value) {
    (void)kind;
    argument_reader *r = context;
    if (*key)
        r->rc = read_argument(r->request, http_decode(r->exchange, key),
                              http_decode(r->exchange, value ? value : ""), r->err);
    return r->rc ? MHD_NO : MHD_YES;
}

/* The request has been checked, so any fault but a limit is the lake's. */
static smew_status conceal(smew_status rc, smew_error *err) {
    return !rc || rc == SMEW_CANCELLED || rc == SMEW_LIMIT ? rc : log_intake_conceal("read", err);
}

static smew_status write_report(void *report, buf *out, size_t wanted, bool *is_done, smew_error *err) {
    return conceal(logs_report_write(report, out, wanted, is_done, err), err);
}

static void close_report(void *report) { logs_report_close(report); }

smew_status http_log_report(http_exchange *x, smew_error *err) {
    static const char *const types[] = {
        [LOGS_TEXT] = "application/octet-stream", [LOGS_JSON] = HTTP_JSON, [LOGS_NDJSON] = NDJSON};
    logs_request *request = arena_alloc(&x->memory, 1, sizeof *request);
    if (!request) return err_no_memory(err);
    request->kind = x->request.route->detail;
    request->format = request->kind == LOGS_CAT ? LOGS_TEXT : LOGS_JSON;
    if (http_weight(http_header(x, MHD_HTTP_HEADER_ACCEPT), STR(NDJSON)) > 0) request->format = LOGS_NDJSON;
    if (x->request.tenant.len) request->tenant = x->request.tenant;
    argument_reader reader = {x, request, err, SMEW_OK};
    MHD_get_connection_values(x->connection, MHD_GET_ARGUMENT_KIND, take_argument, &reader);
    smew_status rc = x->memory.failed ? err_no_memory(err)
                     : reader.rc      ? reader.rc
                                      : logs_check_request(request, err);
    if (rc) return rc;

    /* The SQL is smew's own, and reads the lake's files, which no client's session may. */
    const server_lease *lease;
    if ((rc = http_open_stream(x, QUERY_RIGHTS_OWNER, &lease, err))) return rc;
    logs_report *report;
    rc = logs_report_open(lease->store, query_bare_connection(lease->session), request, &report, err);
    return http_stream_source(x, conceal(rc, err), types[request->format],
                              (http_source){write_report, close_report, report}, err);
}
