/* raw_records.c: a payload as the rows that a new table would get. It writes nothing, so it is an ordinary
 * table function, which also works in views, macros and prepared statements. */
#include <stdlib.h>

#include "query/functions.h"
#include "query/raw_transforms.h"
#include "query/session_internal.h"
#include "store/feed.h"

typedef struct {
    feed_offer offer; /* first, for the feed's scan */
    store_rows rows;
    shred_plan plan;
} records;

static void free_records(void *data) {
    records *r = data;
    plan_free(&r->plan);
    rows_free(&r->rows);
    free(r);
}

static str named_argument(duckdb_bind_info info, const char *name, arena *a) {
    return functions_take_text(duckdb_bind_get_named_parameter(info, name), a);
}

static smew_status read_request(duckdb_bind_info info, arena *a, input_source *source,
                                ingest_request *request, smew_error *err) {
    *source = (input_source){.name = "payload",
                             .bytes = functions_take_text(duckdb_bind_get_parameter(info, 0), a)};
    *request = (ingest_request){.sources = source,
                                .source_count = 1,
                                .explode = named_argument(info, "explode", a),
                                .strict = !db_true(named_argument(info, "ignore_errors", a))};
    str name = named_argument(info, "transform", a);
    if (a->failed) return err_no_memory(err);
    if (!source->bytes.ptr) return err_set(err, SMEW_INVALID, -1, "raw_records: the payload may not be NULL");
    transform builtin;
    smew_status rc = transform_find(NULL, name, a, &builtin, err);
    if (rc || !name.len || builtin.name.ptr) return rc ? rc : transform_apply(NULL, name, a, request, err);
    const transform *all;
    size_t count;
    rc = raw_transforms_in_bind(info, a, &all, &count, err);
    return rc ? rc : transform_apply_among(all, count, name, request, err);
}

static smew_status shred_payload(duckdb_bind_info info, records *r, smew_error *err) {
    store *s = ((const function_owner *)duckdb_bind_get_extra_info(info))->store;
    query_session *session = functions_bind_session(info);
    load_run alone = {.threads = 1}, *run = session && session->statement ? &session->run : &alone;
    arena scratch = {0};
    input_source source;
    ingest_request request;
    ingest_receipt receipt = {0};
    smew_status rc = read_request(info, &scratch, &source, &request, err);
    request.memory_limit = store_memory_limit(s);
    if (!rc)
        rc = ingest_shred(&request, SHRED_DEFAULT_MAX_DEPTH, store_spill_folder(s), run, &r->rows, &receipt,
                          err);
    if (!rc)
        rc = rows_plan_alone(&r->rows, &(shred_plan_options){.max_columns = SHRED_DEFAULT_MAX_COLUMNS}, run,
                             &r->plan, err);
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
    if (shred_payload(info, r, &err))
        duckdb_bind_set_error(info, functions_message(&err));
    else
        feed_add_columns(info, &r->offer, false);
}

smew_status raw_records_register(store *s, duckdb_connection con, smew_error *err) {
    static const function_field parameters[] = {{"payload", DUCKDB_TYPE_VARCHAR},
                                                {"transform", DUCKDB_TYPE_VARCHAR},
                                                {"explode", DUCKDB_TYPE_VARCHAR},
                                                {"ignore_errors", DUCKDB_TYPE_BOOLEAN},
                                                {0}};
    duckdb_table_function function =
        functions_start_table((function_owner){s, NULL}, "raw_records", parameters, 1, bind);
    feed_set_scan(function);
    return functions_register_table(con, function, err);
}
