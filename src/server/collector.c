#include "server/collector.h"

#include <inttypes.h>

#include "ingest/transform.h"
#include "otlp/wire.h"
#include "server/log.h"
#include "shred/scan.h"

#define TABLE_HEADERS(signal)                                                                                \
    { "x-rawduck-" signal "-table", "x-rawtree-" signal "-table", "x-rawduck-table", "x-rawtree-table" }

const char *const collector_table_headers[OTLP_SIGNAL_COUNT][COLLECTOR_TABLE_HEADERS] = {
    [OTLP_TRACES] = TABLE_HEADERS("traces"),
    [OTLP_LOGS] = TABLE_HEADERS("logs"),
    [OTLP_METRICS] = TABLE_HEADERS("metrics")};

static const struct {
    const char *table, *rejected_key;
} signals[OTLP_SIGNAL_COUNT] = {[OTLP_TRACES] = {"otel_traces", "rejectedSpans"},
                                [OTLP_LOGS] = {"otel_logs", "rejectedLogRecords"},
                                [OTLP_METRICS] = {"otel_metrics", "rejectedDataPoints"}};

static void put_varint(buf *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) buf_put(out, (char)(value | 0x80));
    buf_put(out, (char)value);
}

static void put_number(buf *out, unsigned field, uint64_t value) {
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, value);
}

/* Makes the bytes from `start` on the value of a field. */
static void wrap_since(buf *out, size_t start, unsigned field) {
    size_t len = out->len - start;
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, len);
    if (out->failed) return;
    char head[16];
    size_t head_len = out->len - start - len;
    memcpy(head, out->ptr + start + len, head_len);
    memmove(out->ptr + start + head_len, out->ptr + start, len);
    memcpy(out->ptr + start, head, head_len);
}

/* A message can be cut inside a character, or repeat bytes that were never text. */
void collector_put_reason(buf *out, const smew_error *err) {
    scan_append_mended(out, str_of(err->message));
    if (*err->hint) buf_append(out, STR(". "));
    scan_append_mended(out, str_of(err->hint));
}

void collector_put_status(buf *out, rpc_code code, const smew_error *err) {
    put_number(out, 1, code);
    size_t start = out->len;
    collector_put_reason(out, err);
    wrap_since(out, start, 2);
    if (code != RPC_UNAVAILABLE) return;

    size_t any = out->len;
    buf_append(out, STR("type.googleapis.com/google.rpc.RetryInfo"));
    wrap_since(out, any, 1);
    size_t seconds = out->len;
    put_number(out, 1, INTAKE_RETRY_SECONDS);
    wrap_since(out, seconds, 1); /* RetryInfo.retry_delay */
    wrap_since(out, seconds, 2); /* Any.value */
    wrap_since(out, any, 3);     /* Status.details */
}

rpc_code collector_code_of(const smew_error *err) {
    static const rpc_code codes[] = {[INTAKE_INVALID] = RPC_INVALID_ARGUMENT,
                                     [INTAKE_TOO_LARGE] = RPC_RESOURCE_EXHAUSTED,
                                     [INTAKE_OVERLOADED] = RPC_UNAVAILABLE,
                                     [INTAKE_UNAVAILABLE] = RPC_UNAVAILABLE};
    return codes[intake_fault_of(err)];
}

/* Records that were mended and stored give a message with a count of 0, which OTLP calls a warning. */
static void put_response(buf *out, otlp_signal signal, otlp_encoding encoding, uint64_t rejected,
                         uint64_t mended, const char *first_reason) {
    if (!rejected && !mended) {
        /* RawDuck's reply, which OTLP reads as {} */
        if (encoding == OTLP_JSON) buf_append(out, STR("{\"partialSuccess\":{}}"));
        return;
    }
    smew_error why;
    err_fill(&why, SMEW_INVALID, -1, "%" PRIu64 " %s, as _smew.rejects shows; the first: %s",
             rejected ? rejected : mended, rejected ? "rejected" : "mended and stored", first_reason);
    if (encoding == OTLP_JSON) {
        buf_printf(out, "{\"partialSuccess\":{\"%s\":\"%" PRIu64 "\",\"errorMessage\":",
                   signals[signal].rejected_key, rejected);
        log_put_string(out, str_of(why.message));
        buf_append(out, STR("}}"));
        return;
    }
    size_t start = out->len;
    put_number(out, 1, rejected);
    size_t message = out->len;
    scan_append_mended(out, str_of(why.message));
    wrap_since(out, message, 2);
    wrap_since(out, start, 1);
}

static smew_status export_to_log_lake(server *s, otlp_encoding encoding, str tenant, str body, buf *response,
                                      smew_error *err) {
    logs_receipt receipt = {0};
    smew_status rc = log_intake_store(s, tenant, encoding, body, &receipt, err);
    if (!rc)
        put_response(response, OTLP_LOGS, encoding, receipt.rejected, receipt.mended,
                     receipt.first_fault.message);
    return rc;
}

smew_status collector_export(server *s, otlp_signal signal, otlp_encoding encoding, str table, str tenant,
                             str body, buf *response, smew_error *err) {
    if (collector_takes_tenants(s, signal))
        return export_to_log_lake(s, encoding, tenant, body, response, err);
    ingest_request request = {0};
    ingest_receipt receipt = {0};
    transform_apply_otlp(signal, encoding, &request);
    if (!table.len) table = str_of(signals[signal].table);
    smew_status rc = intake_store(s, table, STR(""), body, request, &receipt, err);
    const ingest_faults *faults = receipt.rejected.count ? &receipt.rejected : &receipt.repaired;
    if (!rc)
        put_response(response, signal, encoding, receipt.rejected.count, receipt.repaired.count,
                     faults->first[0].reason);
    ingest_receipt_free(&receipt);
    return rc;
}
