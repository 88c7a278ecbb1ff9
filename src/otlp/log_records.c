#include "otlp/log_records.h"

#include <inttypes.h>
#include <math.h>

#include "base/json_text.h"
#include "base/number.h"
#include "otlp/json.h"
#include "otlp/protobuf.h"

enum { LOG_TIME = 1, LOG_SEVERITY, LOG_SEVERITY_TEXT, LOG_BODY = 5, LOG_ATTRIBUTES, LOG_DROPPED, LOG_FLAGS };
enum { LOG_TRACE_ID = 9, LOG_SPAN_ID, LOG_OBSERVED_TIME, LOG_EVENT_NAME };
enum { ENVELOPE_INNER = 1, SCOPE_NAME = 1, SCOPE_VERSION, SCOPE_ATTRIBUTES, RESOURCE_ATTRIBUTES = 1 };
enum { MOST_SEVERITY = 24, MOST_RECORDS = 2000000, FREE_BYTES = 16 << 20, BYTES_PER_BYTE = 256 };

typedef struct {
    const char *mended;
    str original;
} mended_text;

/* ---- Canonical JSON ---- */

static void put_any(buf *out, const otlp_message *any);

static void put_pairs(buf *out, const otlp_message *first) {
    buf_put(out, '[');
    for (const otlp_message *pair = first; pair; pair = pair->next) {
        buf_append(out, pair == first ? STR("{\"key\":") : STR(",{\"key\":"));
        json_put_string(out, otlp_text(pair, PAIR_KEY));
        buf_append(out, STR(",\"value\":"));
        put_any(out, otlp_child(pair, PAIR_VALUE));
        buf_put(out, '}');
    }
    buf_put(out, ']');
}

static void put_double(buf *out, double value) {
    char text[NUMBER_TEXT_MAX];
    str digits = {text, number_write_double(text, value)};
    if (!isfinite(value))
        json_put_string(out, digits);
    else
        buf_append(out,
                   value == 0 && signbit(value) ? STR("-0.0") : digits); /* -0 would read as an integer */
}

static void put_values(buf *out, unsigned kind, const otlp_message *first) {
    buf_append(out, STR("{\"values\":"));
    if (kind == ANY_MAP) {
        put_pairs(out, first);
    } else {
        buf_put(out, '[');
        for (const otlp_message *element = first; element; element = element->next) {
            if (element != first) buf_put(out, ',');
            put_any(out, element);
        }
        buf_put(out, ']');
    }
    buf_put(out, '}');
}

static void put_any(buf *out, const otlp_message *any) {
    unsigned kind = otlp_any_kind(any);
    buf_put(out, '{');
    if (kind) buf_write(out, otlp_any_schema.fields[kind].key, otlp_any_schema.fields[kind].key_len);
    switch (kind) {
    case 0: break;
    case ANY_BOOL: buf_append(out, any->slots[kind].bits ? STR("true") : STR("false")); break;
    case ANY_INT: buf_printf(out, "\"%" PRId64 "\"", (int64_t)any->slots[kind].bits); break;
    case ANY_DOUBLE: put_double(out, any->slots[kind].real); break;
    case ANY_ARRAY:
    case ANY_MAP: put_values(out, kind, otlp_elements(otlp_child(any, kind), LIST_VALUES)); break;
    default: json_put_string(out, any->slots[kind].text);
    }
    buf_put(out, '}');
}

/* ---- Records ---- */

static str keep(otlp_logs *logs, str text) { return text.len ? arena_copy(&logs->memory, text) : (str){0}; }

static str keep_json(otlp_logs *logs) {
    str kept = str_equal(buf_str(&logs->json), STR("[]")) ? (str){0} : keep(logs, buf_str(&logs->json));
    logs->json.len = 0;
    return kept;
}

/* A value that its column cannot hold joins the attributes, which are in `json`. */
static void add_misfit(otlp_logs *logs, const char *key, const char *kind, str value) {
    buf *out = &logs->json;
    if (out->failed) return;
    out->len--;
    buf_printf(out, "%s{\"key\":\"smew.%s\",\"value\":{\"%s\":", out->len > 1 ? "," : "", key, kind);
    json_put_string(out, value);
    buf_append(out, STR("}}]"));
}

static str take_id(otlp_logs *logs, otlp_log *log, str id, size_t bytes, const char *key) {
    if (!id.len || (id.len == 2 * bytes && otlp_is_hex(id, false))) return keep(logs, id);
    add_misfit(logs, key, "stringValue", id);
    log->fault = "a trace or span id has the wrong form, and went to the attributes";
    return (str){0};
}

static void take_body(otlp_logs *logs, otlp_log *log, const otlp_message *any) {
    unsigned kind = otlp_any_kind(any);
    if ((log->is_structured = kind && kind != ANY_STRING)) {
        put_any(&logs->json, any);
        log->body = keep_json(logs);
    }
    if (kind != ANY_STRING) return;
    str text = any->slots[kind].text;
    size_t count = BUF_COUNT(logs->mended, mended_text);
    for (const mended_text *m = BUF_ITEMS(logs->mended, mended_text);
         count && m < BUF_ITEMS(logs->mended, mended_text) + count; m++) {
        if (m->mended != text.ptr) continue;
        text = m->original;
        if (count == 1) log->fault = NULL;
    }
    log->body = arena_copy(&logs->memory, text);
}

static void take_record(otlp_logs *logs, const otlp_message *m, str source, const char *repair) {
    otlp_log log = {.time = (int64_t)otlp_bits(m, LOG_TIME),
                    .observed_time = (int64_t)otlp_bits(m, LOG_OBSERVED_TIME),
                    .dropped_attributes = (uint32_t)otlp_bits(m, LOG_DROPPED),
                    .flags = (uint32_t)otlp_bits(m, LOG_FLAGS),
                    .fault = repair,
                    .severity_text = keep(logs, otlp_text(m, LOG_SEVERITY_TEXT)),
                    .event_name = keep(logs, otlp_text(m, LOG_EVENT_NAME))};
    if (log.time < 0) return otlp_logs_reject(logs, "timeUnixNano is above 2^63 - 1", source);
    if (log.observed_time < 0)
        return otlp_logs_reject(logs, "observedTimeUnixNano is above 2^63 - 1", source);
    take_body(logs, &log, otlp_child(m, LOG_BODY));
    put_pairs(&logs->json, otlp_elements(m, LOG_ATTRIBUTES));
    log.trace_id = take_id(logs, &log, otlp_text(m, LOG_TRACE_ID), 16, "trace_id");
    log.span_id = take_id(logs, &log, otlp_text(m, LOG_SPAN_ID), 8, "span_id");
    uint64_t severity = otlp_bits(m, LOG_SEVERITY);
    if (severity > MOST_SEVERITY) {
        char digits[NUMBER_TEXT_MAX];
        add_misfit(logs, "severity_number", "intValue",
                   (str){digits, number_write_integer(digits, (int64_t)severity)});
        log.fault = "severityNumber is not from 0 to 24, and went to the attributes";
    } else {
        log.severity = (uint8_t)severity;
    }
    log.attributes = keep_json(logs);
    if (log.fault) log.original = arena_copy(&logs->memory, source);
    buf_write(&logs->records, &log, sizeof log);
}

static str service_of(const otlp_message *pair) {
    while (pair && !str_equal(otlp_text(pair, PAIR_KEY), STR("service.name"))) pair = pair->next;
    return pair ? otlp_text(otlp_child(pair, PAIR_VALUE), ANY_STRING) : STR("");
}

static size_t size_of(const otlp_envelope *e) {
    return e ? e->name.len + e->version.len + e->attributes.len + e->schema_url.len : 0;
}

/* Every row repeats its envelope, so a small request could ask for a huge table. */
static const char *take_envelope(otlp_logs *logs, bool is_scope, const otlp_message *m, size_t first,
                                 size_t source_len) {
    otlp_envelope *e = arena_raw(&logs->memory, 1, sizeof *e);
    if (!e) return "out of memory";
    const otlp_message *inner = otlp_child(m, ENVELOPE_INNER);
    const otlp_message *pairs = otlp_elements(inner, is_scope ? SCOPE_ATTRIBUTES : RESOURCE_ATTRIBUTES);
    put_pairs(&logs->json, pairs);
    *e = (otlp_envelope){keep(logs, is_scope ? otlp_text(inner, SCOPE_NAME) : service_of(pairs)),
                         keep(logs, is_scope ? otlp_text(inner, SCOPE_VERSION) : STR("")), keep_json(logs),
                         keep(logs, otlp_text(m, ENVELOPE_SCHEMA_URL))};
    uint64_t repeated = 0;
    for (size_t i = first; i < BUF_COUNT(logs->records, otlp_log); i++) {
        otlp_log *log = &BUF_ITEMS(logs->records, otlp_log)[i];
        *(is_scope ? &log->scope : &log->resource) = e;
        repeated += size_of(log->scope) + size_of(log->resource);
    }
    if (is_scope || repeated <= FREE_BYTES * (uint64_t)!logs->settled + BYTES_PER_BYTE * (uint64_t)source_len)
        return NULL;
    return "a resource's rows would pass the limit of 256 bytes for each byte of input";
}

const char *otlp_logs_take(otlp_logs *logs, const otlp_schema *schema, const otlp_message *m, size_t first,
                           str source, const char *repair) {
    size_t count = BUF_COUNT(logs->records, otlp_log);
    const char *fault = NULL;
    first += logs->settled;
    if (schema->part == PART_RECORD) {
        take_record(logs, m, source, repair);
        logs->mended.len = 0;
    } else if (first < count) {
        otlp_log *log = &BUF_ITEMS(logs->records, otlp_log)[first];
        if (!log->fault && (log->fault = repair)) log->original = arena_copy(&logs->memory, source);
        fault = take_envelope(logs, schema->part == PART_SCOPE, m, first, source.len);
    }
    return count >= MOST_RECORDS + (schema->part != PART_RECORD) ? "a request may have 2,000,000 log records"
                                                                 : fault;
}

void otlp_logs_reject(otlp_logs *logs, const char *reason, str source) {
    if (BUF_COUNT(logs->records, otlp_log) > MOST_RECORDS) return; /* its scope will be refused */
    otlp_log log = {.is_rejected = true, .fault = reason, .original = arena_copy(&logs->memory, source)};
    buf_write(&logs->records, &log, sizeof log);
}

void otlp_logs_settle(otlp_logs *logs, bool keeps) {
    if (!keeps) logs->records.len = logs->settled * sizeof(otlp_log);
    logs->settled = BUF_COUNT(logs->records, otlp_log);
}

void otlp_logs_note_mended(otlp_logs *logs, str mended, str original) {
    buf_write(&logs->mended, &(mended_text){mended.ptr, original}, sizeof(mended_text));
}

/* ---- Requests ---- */

static smew_status read_json(otlp_logs *logs, const shred_slice *slice, shred_output *output,
                             smew_error *err) {
    shred_format format = *otlp_json_format(OTLP_LOGS);
    format.context = logs;
    str key = otlp_field_name(otlp_resources(OTLP_LOGS));
    shred_options options = {&key, 1, SHRED_DEFAULT_MAX_DEPTH, SHRED_DEFAULT_WHOLE_BYTES, &format};
    shredder *s = shredder_new(&options);
    smew_status rc = s ? shred(s, slice, (shred_state){0}, output, err) : err_no_memory(err);
    shredder_free(s);
    for (size_t i = 0; !rc && i < BUF_COUNT(output->rejects, shred_reject); i++) {
        const shred_reject *reject = &BUF_ITEMS(output->rejects, shred_reject)[i];
        ptrdiff_t offset = (reject->fault_at ? reject->fault_at : reject->record.ptr) - slice->text.ptr;
        if (!reject->stored)
            rc = err_set(err, SMEW_INVALID, offset, "%s, at offset %td", reject->reason, offset);
    }
    if (!rc && output->consumed < slice->text.len)
        rc = err_set(err, SMEW_LIMIT, -1, "a resource is larger than the limit of %d MiB",
                     SHRED_MAX_RECORD >> 20);
    return rc;
}

static smew_status read_protobuf(otlp_logs *logs, const shred_slice *slice, shred_output *output,
                                 smew_error *err) {
    otlp_protobuf *d = otlp_protobuf_new(OTLP_LOGS, SHRED_DEFAULT_MAX_DEPTH);
    if (!d) return err_no_memory(err);
    otlp_protobuf_divert(d, logs);
    smew_status rc = otlp_protobuf_decode(d, slice, (otlp_position){0}, output, err);
    otlp_protobuf_free(d);
    return rc;
}

smew_status otlp_logs_read(otlp_logs *out, otlp_encoding encoding, str body, smew_error *err) {
    if (encoding == OTLP_JSON && str_starts_with(body, STR("\xef\xbb\xbf"))) body = str_skip(body, 3);
    char *padded = buf_push(&out->text, body.len + SCAN_PADDING);
    if (!padded) return err_no_memory(err);
    shred_slice slice = {{memcpy(padded, body.ptr, body.len), body.len}, '\n', .is_last = true};
    shred_output output = {0};
    smew_status rc = encoding == OTLP_JSON ? read_json(out, &slice, &output, err)
                                           : read_protobuf(out, &slice, &output, err);
    shred_output_free(&output);
    buf_free(&out->text);
    if (out->records.failed || out->json.failed || out->mended.failed || out->memory.failed)
        return err_no_memory(err);
    if (rc == SMEW_INVALID)
        err_prefix(err, "the request is not valid OTLP %s: ", encoding == OTLP_JSON ? "JSON" : "protobuf");
    return rc;
}

void otlp_logs_free(otlp_logs *logs) {
    buf_free(&logs->records);
    buf_free(&logs->json);
    buf_free(&logs->mended);
    arena_free(&logs->memory);
}
