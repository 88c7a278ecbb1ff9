/* parquet_load.c: a load into one Parquet file, with no database. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/codes.h"
#include "base/file.h"
#include "base/json_text.h"
#include "ingest/destination.h"
#include "ingest/ingest.h"
#include "shred/scan.h"
#include "store/encode.h"

enum { WRITE_BYTES = 1 << 20 };

typedef struct {
    unnamed_file file;
    const char *path;
    buf text;
} rejects_file;

static smew_status flush_rejects(rejects_file *f, smew_error *err) {
    if (f->text.failed) return err_no_memory(err);
    if (file_write_all(f->file.fd, buf_str(&f->text).ptr, f->text.len))
        return err_errno(err, "could not write \"%s\"", f->path);
    f->text.len = 0;
    return SMEW_OK;
}

/* JSON cannot hold bytes that are not UTF-8, so such a record is given in hex. */
static smew_status put_reject(void *context, const rows_reject *reject, smew_error *err) {
    rejects_file *f = context;
    buf *out = &f->text;
    buf_append(out, STR("{\"source\":"));
    json_put_string(out, reject->source);
    buf_printf(out, ",\"line\":%llu,\"reason\":", (unsigned long long)reject->line);
    json_put_string(out, reject->reason);
    buf_printf(out, ",\"stored\":%s,", reject->stored ? "true" : "false");
    if (scan_best()->is_utf8(reject->record)) {
        buf_append(out, STR("\"record\":"));
        json_put_string(out, reject->record);
    } else {
        buf_append(out, STR("\"record_hex\":\""));
        hex_put(out, reject->record);
        buf_put(out, '"');
    }
    buf_append(out, STR("}\n"));
    return out->len < WRITE_BYTES ? SMEW_OK : flush_rejects(f, err);
}

static smew_status write_rejects(const store_rows *rows, rejects_file *f, smew_error *err) {
    smew_status rc = file_open_unnamed(f->path, &f->file, err);
    if (!rc) rc = rows_visit_rejects(rows, put_reject, f, err);
    if (!rc) rc = flush_rejects(f, err);
    return rc ? rc : file_publish(&f->file, f->path, err);
}

static smew_status parse_pins(const ingest_request *request, arena *a, shred_pin **out, smew_error *err) {
    shred_pin *pins = *out = arena_raw(a, request->pin_count, sizeof *pins);
    if (!pins) return err_no_memory(err);
    for (size_t i = 0; i < request->pin_count; i++) {
        pins[i] = request->pins[i];
        if (column_type_parse(pins[i].type_name, &pins[i].type)) continue;
        err_fill(err, SMEW_INVALID, -1, "a converted file cannot have the type %.*s",
                 STR_ARG(pins[i].type_name));
        err_hint(
            err,
            "Use BOOLEAN, BIGINT, DECIMAL(38,0), DOUBLE, DATE, TIMESTAMP, TIMESTAMP_NS, VARCHAR or JSON, "
            "or a list of one, such as BIGINT[].");
        return SMEW_INVALID;
    }
    return SMEW_OK;
}

/* The output replaces what is at its path, so that must be none of the inputs, nor a database. */
static smew_status resolve_output(const ingest_request *request, const char *path, arena *a, const char **out,
                                  smew_error *err) {
    struct stat output, source;
    bool exists = stat(path, &output) == 0;
    for (size_t i = 0; exists && i < request->source_count; i++) {
        const char *from = request->sources[i].path;
        if (from && !(strcmp(from, "-") ? stat(from, &source) : fstat(STDIN_FILENO, &source)) &&
            file_is_same(&source, &output))
            return err_set(err, SMEW_INVALID, -1, "the output \"%s\" is also an input", path);
    }
    return destination_resolve(path, a, out, err);
}

/* In "smew convert -o *.json", the first of the inputs would be the output. */
static smew_status check_name(const char *path, smew_error *err) {
    if (!DESTINATION_ENDS_IN(path, ".json", ".ndjson", ".jsonl", ".log", ".csv", ".tsv", DESTINATION_PACKED))
        return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "the output is Parquet, but \"%s\" is named as another kind of file",
             path);
    err_hint(err, "Name it FILE.parquet. \"smew export\" writes a table as NDJSON or CSV.");
    return SMEW_INVALID;
}

static smew_status write_file(const store_rows *rows, const shred_plan_options *options, int fd,
                              const load_run *run, ingest_receipt *receipt, smew_error *err) {
    shred_plan plan = {0};
    smew_status rc = rows_plan_alone(rows, options, run, &plan, err);
    if (!rc) rc = store_encode(rows, &plan, false, fd, run, &receipt->file_size, err);
    if (!rc) rc = changes_describe(&receipt->changes, &plan, err);
    receipt->changes.created = true;
    receipt->changes.max_columns = options->max_columns;
    plan_free(&plan);
    return rc;
}

smew_status ingest_into_parquet(const ingest_request *request, const char *path, const char *rejects_path,
                                load_run *run, ingest_receipt *receipt, smew_error *err) {
    table_options options = catalog_overlay(request->options, TABLE_DEFAULTS);
    arena memory = {0};
    store_rows rows = {0};
    shred_pin *pins = NULL;
    unnamed_file file = UNNAMED_FILE_NONE;
    rejects_file rejects = {.file = UNNAMED_FILE_NONE, .path = rejects_path};
    char *folder = file_folder_of(path);

    smew_status rc = folder ? parse_pins(request, &memory, &pins, err) : err_no_memory(err);
    shred_plan_options plan_options = {
        options.max_columns, options.keep_types, pins, request->pin_count, NULL, NULL, false};
    const char *real_path = path;
    if (!rc) rc = resolve_output(request, path, &memory, &real_path, err);
    if (!rc) rc = resolve_output(request, rejects_path, &memory, &rejects.path, err);
    if (!rc) rc = check_name(path, err);
    if (!rc) rc = file_open_unnamed(real_path, &file, err);
    if (!rc) rc = ingest_shred(request, options.max_depth, folder, run, &rows, receipt, err);
    if (!rc) rc = write_file(&rows, &plan_options, file.fd, run, receipt, err);

    /* Rejects come first, so that no output ever stands without them. */
    bool has_rejects = rows.rejected || rows.repaired;
    if (!rc && has_rejects) rc = write_rejects(&rows, &rejects, err);
    if (!rc) rc = file_publish(&file, real_path, err);
    if (!rc && !has_rejects) unlink(rejects_path); /* it belonged to the file that was replaced */

    file_close(&file);
    file_close(&rejects.file);
    buf_free(&rejects.text);
    rows_free(&rows);
    arena_free(&memory);
    free(folder);
    return rc;
}
