/* load_otlp.c: an OTLP export request as records. */
#include <inttypes.h>
#include <stdio.h>

#include "logs/load.h"
#include "logs/trace_id.h"
#include "otlp/log_records.h"

enum { MOST_SERVICES = 1000, LINES_TO_JUDGE = 100 };

typedef struct {
    uint64_t lines, overflows;
    bool was_reported;
} service_counts;

/* Under the desk's lock. A service that cannot be counted only goes without its warning. */
static void count_overflow(log_load *l, str service, bool has_overflow) {
    lookup *services = &l->tenant->services;
    if (service.len >= sizeof l->receipt->overflowing_service)
        service.len = sizeof l->receipt->overflowing_service - 1;
    service_counts *counts = lookup_get(services, NULL, service);
    if (!counts) {
        if (services->count >= MOST_SERVICES) return;
        str name = arena_copy(&l->desk->memory, service);
        counts = arena_alloc(&l->desk->memory, 1, sizeof *counts);
        if (!name.ptr || !counts || !lookup_add(services, NULL, name, counts)) return;
    }
    counts->lines++;
    counts->overflows += has_overflow;
    if (counts->was_reported || counts->lines < LINES_TO_JUDGE || counts->overflows * 100 <= counts->lines ||
        *l->receipt->overflowing_service)
        return;
    counts->was_reported = true;
    snprintf(l->receipt->overflowing_service, sizeof l->receipt->overflowing_service, "%.*s",
             STR_ARG(service));
}

static smew_status add_record(log_load *l, const otlp_log *log, smew_error *err) {
    char trace_id[TRACE_ID_BYTES], span_id[SPAN_ID_BYTES];
    log_record r = {.numbers = {[NUMBER_SEVERITY] = log->severity,
                                [NUMBER_DROPPED_ATTRIBUTES] = log->dropped_attributes,
                                [NUMBER_FLAGS] = log->flags,
                                [NUMBER_BODY_KIND] = !log->body.ptr       ? BODY_ABSENT
                                                     : log->is_structured ? BODY_STRUCTURED
                                                                          : BODY_STRING},
                    .marks = {[MARK_TIME] = log->time, [MARK_OBSERVED_TIME] = log->observed_time},
                    .texts = {[TEXT_SEVERITY] = log->severity_text,
                              [TEXT_SCOPE_NAME] = log->scope->name,
                              [TEXT_SCOPE_VERSION] = log->scope->version,
                              [TEXT_RESOURCE_ATTRIBUTES] = log->resource->attributes,
                              [TEXT_EVENT_NAME] = log->event_name,
                              [TEXT_SCOPE_ATTRIBUTES] = log->scope->attributes,
                              [TEXT_RESOURCE_SCHEMA_URL] = log->resource->schema_url,
                              [TEXT_SCOPE_SCHEMA_URL] = log->scope->schema_url},
                    .own[OWN_ATTRIBUTES] = log->attributes};
    if (trace_id_read_hex(log->trace_id, trace_id, sizeof trace_id))
        r.own[OWN_TRACE_ID] = (str){trace_id, sizeof trace_id};
    if (trace_id_read_hex(log->span_id, span_id, sizeof span_id))
        r.own[OWN_SPAN_ID] = (str){span_id, sizeof span_id};
    bool has_overflow;
    smew_status rc = load_mine(l, &r, log->body, &has_overflow, err);
    if (!rc)
        count_overflow(l, log->resource->name.ptr ? log->resource->name : STR("unknown_service"),
                       has_overflow);
    return rc ? rc : load_add(l, &r, err);
}

static void count_faults(const otlp_log *logs, size_t count, logs_receipt *out) {
    for (size_t i = 0; i < count; i++) {
        if (!logs[i].fault) continue;
        bool is_first = logs[i].is_rejected ? !out->rejected++ : !out->mended++ && !out->rejected;
        if (is_first)
            err_fill(&out->first_fault, SMEW_INVALID, -1, "log record %zu: %s", i + 1, logs[i].fault);
    }
}

smew_status logs_load_otlp(const logs_target *target, otlp_encoding encoding, str body, logs_receipt *out,
                           smew_error *err) {
    enum { RECORDS_AT_A_TURN = 4096 };
    otlp_logs request = {0};
    log_load *l = NULL;
    smew_status rc = otlp_logs_read(&request, encoding, body, err);
    const otlp_log *logs = BUF_ITEMS(request.records, otlp_log);
    size_t count = rc ? 0 : BUF_COUNT(request.records, otlp_log);
    count_faults(logs, count, out);
    out->bytes = body.len;
    if (count && out->rejected == count) rc = (*err = out->first_fault).code;
    if (!rc && count) rc = load_begin(target, out, &l, err);
    for (size_t i = 0; i < count && !rc; i++) {
        if (!logs[i].is_rejected) rc = add_record(l, &logs[i], err);
        if (!rc && logs[i].fault)
            rc = rows_add_reject(&l->rejects,
                                 &(rows_reject){target->tenant, str_of(logs[i].fault), logs[i].original,
                                                i + 1, !logs[i].is_rejected},
                                 err);
        if ((i + 1) % RECORDS_AT_A_TURN == 0) load_pause(l);
    }
    if (l) load_pause(l);
    otlp_logs_free(&request);
    return load_end(l, rc, err);
}
