/* raw_records.c: raw_records and raw_read, which give a payload or a file as the rows that a new table would
 * get. They write nothing, so they are ordinary table functions, which also work in views, macros and
 * prepared statements. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/relay.h"
#include "query/functions.h"
#include "query/load.h"
#include "query/raw_transforms.h"
#include "query/session_internal.h"
#include "store/feed.h"

typedef struct {
    feed_offer offer; /* first, for the feed's scan */
    store_rows rows;
    shred_plan plan;
} records;

typedef struct {
    const char *name, *input;
    bool reads_file;
} reader;

static void free_records(void *data) {
    records *r = data;
    plan_free(&r->plan);
    rows_free(&r->rows);
    free(r);
}

static str named_argument(duckdb_bind_info info, const char *name, arena *a) {
    return functions_take_text(duckdb_bind_get_named_parameter(info, name), a);
}

static smew_status read_request(duckdb_bind_info info, arena *a, ingest_request *request, smew_error *err) {
    request->explode = named_argument(info, "explode", a);
    request->strict = !db_true(named_argument(info, "ignore_errors", a));
    str name = named_argument(info, "transform", a);
    if (a->failed) return err_no_memory(err);
    transform builtin;
    smew_status rc = transform_find(NULL, name, a, &builtin, err);
    if (rc || !name.len || builtin.name.ptr) return rc ? rc : transform_apply(NULL, name, a, request, err);
    const transform *all;
    size_t count;
    rc = raw_transforms_in_bind(info, a, &all, &count, err);
    return rc ? rc : transform_apply_among(all, count, name, request, err);
}

/* DuckDB may bind a statement more than once, and a pipe would be empty the second time. */
static smew_status open_file(duckdb_bind_info info, str path, query_file *file, input_source *source,
                             smew_error *err) {
    struct stat found;
    if (!path.len || strlen(path.ptr) != path.len)
        return err_set(err, SMEW_INVALID, -1, "a file's path may not be empty, or hold a NUL");
    if (stat(path.ptr, &found) == 0 && !S_ISREG(found.st_mode)) {
        err_fill(err, SMEW_INVALID, -1, "\"%s\" is %s", path.ptr,
                 S_ISDIR(found.st_mode) ? "a folder" : "not a plain file");
        err_hint(err, "raw_read takes one file. raw_ingest_file can also read a pipe.");
        return SMEW_INVALID;
    }
    duckdb_client_context context;
    duckdb_table_function_get_client_context(info, &context);
    smew_status rc = query_open_file(context, path.ptr, file, source, err);
    duckdb_destroy_client_context(&context);
    return rc;
}

static smew_status shred_input(duckdb_bind_info info, records *r, smew_error *err) {
    const function_owner *owner = duckdb_bind_get_extra_info(info);
    const reader *function = owner->detail;
    store *s = owner->store;
    query_session *session = functions_bind_session(info);
    load_run alone = {.threads = store_threads(s) ? store_threads(s) : relay_core_count()};
    load_run *run = session && session->statement ? &session->run : &alone;
    arena scratch = {0};
    query_file file = {.run = run};
    input_source source = {.name = "payload",
                           .bytes = functions_take_text(duckdb_bind_get_parameter(info, 0), &scratch)};
    ingest_request request = {.sources = &source, .source_count = 1, .memory_limit = store_memory_limit(s)};
    ingest_receipt receipt = {0};
    smew_status rc = read_request(info, &scratch, &request, err);
    if (!rc && !source.bytes.ptr)
        rc = err_set(err, SMEW_INVALID, -1, "%s: the %s may not be NULL", function->name, function->input);
    if (!rc && function->reads_file) rc = open_file(info, source.bytes, &file, &source, err);
    if (!rc)
        rc = ingest_shred(&request, SHRED_DEFAULT_MAX_DEPTH, store_spill_folder(s), run, &r->rows, &receipt,
                          err);
    if (!rc)
        rc = rows_plan_alone(&r->rows, &(shred_plan_options){.max_columns = SHRED_DEFAULT_MAX_COLUMNS}, run,
                             &r->plan, err);
    query_close_file(&file);
    ingest_receipt_free(&receipt);
    arena_free(&scratch);
    return rc;
}

static void bind(duckdb_bind_info info) {
    records *r = calloc(1, sizeof *r);
    if (!r) return duckdb_bind_set_error(info, "out of memory");
    r->offer = (feed_offer){.rows = &r->rows, .plan = &r->plan};
    duckdb_bind_set_bind_data(info, r, free_records);
    smew_error err;
    if (shred_input(info, r, &err))
        duckdb_bind_set_error(info, functions_message(&err));
    else
        feed_add_columns(info, &r->offer, false);
}

smew_status raw_records_register(store *s, duckdb_connection con, smew_error *err) {
    static const reader readers[] = {{"raw_records", "payload", false}, {"raw_read", "path", true}};
    smew_status rc = SMEW_OK;
    for (const reader *r = readers; !rc && r < readers + COUNT_OF(readers); r++) {
        const function_field parameters[] = {{r->input, DUCKDB_TYPE_VARCHAR},
                                             {"transform", DUCKDB_TYPE_VARCHAR},
                                             {"explode", DUCKDB_TYPE_VARCHAR},
                                             {"ignore_errors", DUCKDB_TYPE_BOOLEAN},
                                             {0}};
        duckdb_table_function function =
            functions_start_table((function_owner){s, r}, r->name, parameters, 1, bind);
        feed_set_scan(function);
        rc = functions_register_table(con, function, err);
    }
    return rc;
}
