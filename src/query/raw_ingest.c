/* raw_ingest.c: the procedures raw_ingest, raw_ingest_file and raw_flush. */
#include "ingest/transform.h"
#include "ingest/writers.h"
#include "query/load.h"
#include "query/procedure.h"

enum { TABLE, INPUT, TRANSFORM, EXPLODE, IGNORE_ERRORS, BATCH_SIZE };
enum { TABLE_ECHO, CREATED, COLUMNS_ADDED, COLUMNS_WIDENED, ROWS, ERRORS, BATCHES };
enum { DEFAULT_BATCH_LINES = 30000, BATCH_BYTES = 8 << 20 };

// clang-format off
#define PARAMETERS(input) \
    {"table", DUCKDB_TYPE_VARCHAR}, {input, DUCKDB_TYPE_VARCHAR}, {"transform", DUCKDB_TYPE_VARCHAR}, \
    {"explode", DUCKDB_TYPE_VARCHAR}, {"ignore_errors", DUCKDB_TYPE_BOOLEAN}
#define COLUMNS \
    {"table", DUCKDB_TYPE_VARCHAR}, {"created", DUCKDB_TYPE_BOOLEAN}, {"columns_added", DUCKDB_TYPE_BIGINT}, \
    {"columns_widened", DUCKDB_TYPE_BIGINT}, {"rows", DUCKDB_TYPE_BIGINT}, {"errors", DUCKDB_TYPE_BIGINT}
// clang-format on

static smew_status prepare(query_statement *s, const str *arguments, store_name *table,
                           ingest_request *request, smew_error *err) {
    *request = (ingest_request){.explode = arguments[EXPLODE], .strict = !db_true(arguments[IGNORE_ERRORS])};
    smew_status rc = transform_apply(s->con, arguments[TRANSFORM], &s->memory, request, err);
    return rc ? rc : query_resolve_target(s, arguments[TABLE], table, err);
}

/* Frees the load's receipt, and passes its outcome on. */
static smew_status report(query_statement *s, const str *arguments, ingest_receipt *load, str *receipt,
                          smew_status rc, smew_error *err) {
    receipt[TABLE_ECHO] = arguments[TABLE];
    receipt[CREATED] = load->changes.created ? STR("true") : STR("false");
    receipt[COLUMNS_ADDED] = procedure_count_cell(s, changes_count(&load->changes, CHANGE_ADDED));
    receipt[COLUMNS_WIDENED] = procedure_count_cell(s, changes_count(&load->changes, CHANGE_WIDENED));
    receipt[ROWS] = procedure_count_cell(s, load->rows);
    receipt[ERRORS] = procedure_count_cell(s, load->rejected.count);
    ingest_receipt_free(load);
    if (rc && !*err->hint && strstr(err->message, "parse error on line"))
        err_hint(err, "Nothing was loaded. With ignore_errors := true, bad lines go to _smew.rejects.");
    return rc;
}

static smew_status ingest_payload(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    store_name table;
    ingest_request request;
    ingest_receipt load = {0};
    smew_status rc = prepare(s, arguments, &table, &request, err);
    request.sources = &(input_source){.name = "payload", .bytes = arguments[INPUT]};
    request.source_count = 1;
    if (!rc) rc = query_load_payload(s, table, request, &load, err);
    return report(s, arguments, &load, receipt, rc, err);
}

/* A load is not cut into batches, but RawDuck's callers expect to hear how many the file would make. */
static uint64_t count_batches(const ingest_receipt *load, uint64_t batch_lines) {
    uint64_t by_lines = (load->lines + batch_lines - 1) / batch_lines;
    uint64_t by_bytes = (load->bytes + BATCH_BYTES - 1) / BATCH_BYTES;
    return by_lines > by_bytes ? by_lines : by_bytes;
}

static smew_status ingest_file(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    int64_t batch_lines = arguments[BATCH_SIZE].ptr ? db_int(arguments[BATCH_SIZE]) : DEFAULT_BATCH_LINES;
    if (batch_lines < 1) return err_set(err, SMEW_INVALID, -1, "batch_size must be positive");
    str path = arguments[INPUT];
    if (!path.len || strlen(path.ptr) != path.len)
        return err_set(err, SMEW_INVALID, -1, "a file's path may not be empty, or hold a NUL");
    store_name table;
    ingest_request request;
    ingest_receipt load = {0};
    smew_status rc = prepare(s, arguments, &table, &request, err);
    if (!rc) rc = query_load_file(s, table, path.ptr, request, &load, err);
    receipt[BATCHES] = procedure_count_cell(s, count_batches(&load, (uint64_t)batch_lines));
    return report(s, arguments, &load, receipt, rc, err);
}

const query_procedure raw_ingest_procedure = {
    .name = "raw_ingest",
    .parameters = (const function_field[]){PARAMETERS("payload"), {0}},
    .columns = (const function_field[]){COLUMNS, {0}},
    .positional_count = 2,
    .run = ingest_payload,
};

const query_procedure raw_ingest_file_procedure = {
    .name = "raw_ingest_file",
    .parameters = (const function_field[]){PARAMETERS("path"), {"batch_size", DUCKDB_TYPE_BIGINT}, {0}},
    .columns = (const function_field[]){COLUMNS, {"batches", DUCKDB_TYPE_BIGINT}, {0}},
    .positional_count = 2,
    .run = ingest_file,
};

static smew_status flush(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    (void)arguments;
    uint64_t tables, rows;
    smew_status rc = writers_flush(s->store, &tables, &rows, err);
    receipt[0] = procedure_count_cell(s, tables);
    receipt[1] = procedure_count_cell(s, rows);
    return rc;
}

const query_procedure raw_flush_procedure = {
    .name = "raw_flush",
    .parameters = (const function_field[]){{0}},
    .columns = (const function_field[]){{"targets", DUCKDB_TYPE_BIGINT}, {"rows", DUCKDB_TYPE_BIGINT}, {0}},
    .run = flush,
};
