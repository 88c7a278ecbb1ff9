#include "ingest/faults.h"

#include <inttypes.h>
#include <stdio.h>

#include "ingest/sniff.h"
#include "shred/scan.h"

void faults_begin_source(fault_log *log, const char *name) {
    log->source = name;
    log->line = 1;
    log->row_count = log->object_count = log->bad_count = 0;
    log->starts_badly = false;
}

static void explain(const shred_reject *reject, char line_end, ingest_example *out) {
    str before = str_between(reject->record.ptr, reject->fault_at ? reject->fault_at : reject->record.ptr);
    uint64_t lines = scan_best()->count(before, line_end);
    if (!reject->fault_at || !before.len)
        snprintf(out->reason, sizeof out->reason, "%s", reject->reason);
    else if (lines)
        snprintf(out->reason, sizeof out->reason, "%s, on line %" PRIu64, reject->reason, out->line + lines);
    else
        snprintf(out->reason, sizeof out->reason, "%s, at byte %zu", reject->reason, before.len + 1);
}

static smew_status refuse_record(const fault_log *log, const ingest_example *fault, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "\"%s\" is not valid JSON%s: parse error on line %" PRIu64 ": %s",
             fault->source, log->otlp ? " for OTLP" : "", fault->line, fault->reason);
    if (strstr(fault->reason, "UTF-8"))
        err_hint(err, "If the file has another encoding, name it, as in --encoding WINDOWS-1252.");
    return SMEW_INVALID;
}

static smew_status take_reject(fault_log *log, const shred_reject *reject, const ingest_example *fault,
                               smew_error *err) {
    if (log->strict || (log->is_otlp_body && !reject->stored && !reject->is_part))
        return refuse_record(log, fault, err);
    ingest_faults *faults = reject->stored ? &log->receipt->repaired : &log->receipt->rejected;
    if (faults->count < INGEST_EXAMPLES) faults->first[faults->count] = *fault;
    faults->count++;
    if (!reject->stored && !reject->is_comment && !reject->is_part && log->bad_count++ == 0) {
        log->first_bad = *fault;
        snprintf(log->first_bad_text, sizeof log->first_bad_text, "%.*s", STR_ARG(reject->record));
    }
    rows_reject kept = {str_of(fault->source), str_of(fault->reason), reject->record, fault->line,
                        reject->stored};
    return rows_add_reject(log->rows, &kept, err);
}

static smew_status refuse_source(const fault_log *log, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1,
             "\"%s\" is not valid JSON%s, and has no good record: line %" PRIu64 ": %s", log->source,
             log->otlp ? " for OTLP" : "", log->first_bad.line, log->first_bad.reason);
    if (!log->otlp && !strstr(log->first_bad.reason, "limit"))
        sniff_hint_not_json(str_of(log->first_bad_text), err);
    return SMEW_INVALID;
}

static smew_status refuse_large_record(const fault_log *log, smew_error *err) {
    err_fill(err, SMEW_LIMIT, -1, "\"%s\", line %" PRIu64 ": a record is larger than the limit of %d MiB",
             log->source, log->line, SHRED_MAX_RECORD >> 20);
    err_hint(err, log->otlp
                      ? "Split that resource into several."
                      : "If it wraps an array of records, name that array with --explode, which streams it.");
    return SMEW_LIMIT;
}

smew_status faults_take(fault_log *log, const shred_slice *slice, const shred_output *output, uint64_t lines,
                        smew_error *err) {
    for (size_t i = 0; i < BUF_COUNT(output->pieces, shred_piece); i++) {
        const shred_piece *piece = &BUF_ITEMS(output->pieces, shred_piece)[i];
        if (piece->kind != SHRED_ROWS) continue;
        log->row_count += ((const batch_header *)(const void *)(output->batches.ptr + piece->offset))->rows;
        log->object_count += piece->object_rows;
    }
    log->starts_badly |= output->starts_badly;

    ingest_example fault = {.source = log->source, .line = log->line};
    const char *counted = slice->text.ptr;
    for (size_t i = 0; i < BUF_COUNT(output->rejects, shred_reject); i++) {
        const shred_reject *reject = &BUF_ITEMS(output->rejects, shred_reject)[i];
        fault.line += scan_best()->count(str_between(counted, reject->record.ptr), slice->line_end);
        counted = reject->record.ptr;
        explain(reject, slice->line_end, &fault);
        smew_status rc = take_reject(log, reject, &fault, err);
        if (rc) return rc;
    }
    log->line += lines;
    bool ends_in_line =
        slice->is_last && slice->text.len && slice->text.ptr[slice->text.len - 1] != slice->line_end;
    log->receipt->lines += lines + ends_in_line;
    return output->too_large ? refuse_large_record(log, err) : SMEW_OK;
}

smew_status faults_take_protobuf(fault_log *log, const shred_slice *slice, uint64_t offset,
                                 const shred_output *output, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < BUF_COUNT(output->rejects, shred_reject) && !rc; i++) {
        const shred_reject *reject = &BUF_ITEMS(output->rejects, shred_reject)[i];
        ingest_example fault = {.source = log->source, .line = log->line};
        snprintf(fault.reason, sizeof fault.reason, "%s, in the message at offset %" PRIu64, reject->reason,
                 offset + (uint64_t)(reject->record.ptr - slice->text.ptr));
        rc = log->strict ? err_set(err, SMEW_INVALID, -1, "\"%s\" is not valid OTLP protobuf: %s",
                                   log->source, fault.reason)
                         : take_reject(log, reject, &fault, err);
    }
    return rc;
}

/* In text that is not JSON, a line such as `42` parses by chance. Objects do not. */
smew_status faults_end_source(fault_log *log, smew_error *err) {
    if (!log->bad_count || log->object_count || (!log->starts_badly && log->bad_count < log->row_count))
        return SMEW_OK;
    if (log->first_bad_text[0] != '{') return refuse_source(log, err);
    if (!log->no_good_record.code) refuse_source(log, &log->no_good_record);
    return SMEW_OK;
}

smew_status faults_end_load(const fault_log *log, smew_error *err) {
    if (log->rows->count || !log->no_good_record.code) return SMEW_OK;
    *err = log->no_good_record;
    return err->code;
}
