/* log_input_check.h: what the log lake's readers must do with any bytes. */
#pragma once
#include <assert.h>

#include "base/json_text.h"
#include "logs/report.h"
#include "logs/series.h"
#include "logs/trace_id.h"
#include "otlp/log_records.h"

/* Canonical JSON has no white space, so compacting leaves it as it is. */
static inline void log_check_json(str json) {
    buf compact = {0};
    bool is_json = !json.ptr || json_put_compact(&compact, json);
    assert(is_json && str_equal(buf_str(&compact), json) && (!json.ptr || scan_scalar.is_utf8(json)));
    buf_free(&compact);
}

/* Gives the number of records that would be stored. */
static inline size_t log_check_request(otlp_encoding encoding, str body) {
    otlp_logs request = {0};
    smew_error err;
    size_t count = otlp_logs_read(&request, encoding, body, &err) ? 0 : BUF_COUNT(request.records, otlp_log),
           kept = 0;
    for (size_t i = 0; i < count; i++) {
        const otlp_log *log = &BUF_ITEMS(request.records, otlp_log)[i];
        assert(log->fault || !log->is_rejected);
        if (log->is_rejected) continue;
        kept++;
        assert(log->time >= 0 && log->observed_time >= 0 && log->severity <= 24);
        assert(log->trace_id.len % (2 * TRACE_ID_BYTES) == 0 && log->span_id.len % (2 * SPAN_ID_BYTES) == 0);
        log_check_json(log->attributes);
        log_check_json(log->scope->attributes);
        log_check_json(log->resource->attributes);
        if (log->is_structured) log_check_json(log->body);
    }
    otlp_logs_free(&request);
    return kept;
}

/* A path that is read names the same place as the one that smew would write for it. */
static inline bool log_check_path(str path) {
    arena memory = {0};
    buf written = {0};
    series_place place, again;
    smew_error err;
    bool is_read = !series_read_path(&series_data, path, &memory, &place, &err);
    if (is_read) {
        series_put_folder(&written, &series_data, place.tenant, place.period);
        buf_append(&written, STR("/file"));
        smew_status rc = series_read_path(&series_data, buf_str(&written), &memory, &again, &err);
        assert(!rc && again.period == place.period && str_equal(again.tenant, place.tenant));
    }
    buf_free(&written);
    arena_free(&memory);
    return is_read;
}

/* Gives how many of the readers found something in the bytes. */
static inline size_t log_input_check(str bytes) {
    buf copy = {0};
    buf_append(&copy, bytes);
    buf_push(&copy, SCAN_PADDING);
    str text = {copy.ptr, bytes.len};
    size_t found =
        log_check_request(OTLP_JSON, text) + log_check_request(OTLP_PROTOBUF, text) + log_check_path(text);
    char id[TRACE_ID_BYTES];
    found += trace_id_find(text, id);
    for (logs_argument i = LOGS_ARGUMENT_since; i <= LOGS_ARGUMENT_trace_id; i++) {
        logs_request request = {.kind = LOGS_SEARCH};
        request.arguments[i] = copy.ptr;
        found += !logs_check_request(&request, &(smew_error){0});
    }
    buf_free(&copy);
    return found;
}
