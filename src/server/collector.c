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
static void put_partial_success(buf *out, otlp_signal signal, otlp_encoding encoding,
                                const ingest_receipt *r) {
    const ingest_faults *faults = r->rejected.count ? &r->rejected : &r->repaired;
    smew_error why;
    err_fill(&why, SMEW_INVALID, -1, "%" PRIu64 " %s, as _smew.rejects shows; the first: %s", faults->count,
             r->rejected.count ? "rejected" : "mended and stored", faults->first[0].reason);
    if (encoding == OTLP_JSON) {
        buf_printf(out, "{\"partialSuccess\":{\"%s\":\"%" PRIu64 "\",\"errorMessage\":",
                   signals[signal].rejected_key, r->rejected.count);
        log_put_string(out, str_of(why.message));
        buf_append(out, STR("}}"));
        return;
    }
    size_t start = out->len;
    put_number(out, 1, r->rejected.count);
    size_t message = out->len;
    scan_append_mended(out, str_of(why.message));
    wrap_since(out, message, 2);
    wrap_since(out, start, 1);
}

smew_status collector_export(server *s, otlp_signal signal, otlp_encoding encoding, str table, str body,
                             buf *response, smew_error *err) {
    ingest_request request = {0};
    ingest_receipt receipt = {0};
    transform_apply_otlp(signal, encoding, &request);
    if (!table.len) table = str_of(signals[signal].table);
    smew_status rc = intake_store(s, table, STR(""), body, request, &receipt, err);
    if (!rc && (receipt.rejected.count || receipt.repaired.count))
        put_partial_success(response, signal, encoding, &receipt);
    else if (!rc && encoding == OTLP_JSON)
        buf_append(response, STR("{\"partialSuccess\":{}}")); /* RawDuck's reply, which OTLP reads as {} */
    ingest_receipt_free(&receipt);
    return rc;
}
