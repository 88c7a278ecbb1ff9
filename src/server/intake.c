#include "server/intake.h"

#include "base/relay.h"
#include "ingest/transform.h"
#include "ingest/writers.h"

enum { SMALL_BYTES = 4 << 10, SMALL_SLICE = 4 * SMALL_BYTES, PARALLEL_BYTES = 4 << 20 };

intake_fault intake_fault_of(const smew_error *err) {
    switch (err->code) {
    case SMEW_INVALID:
    case SMEW_DENIED:
        return strstr(err->message, "has been invalidated") ? INTAKE_UNAVAILABLE : INTAKE_INVALID;
    case SMEW_LIMIT: return strcasestr(err->message, "out of memory") ? INTAKE_UNAVAILABLE : INTAKE_TOO_LARGE;
    case SMEW_BUSY: return INTAKE_OVERLOADED;
    default: return INTAKE_UNAVAILABLE;
    }
}

str intake_qualify(const server *s, str table, arena *a) {
    const char *prefix = s->config.ingest_prefix;
    if (!prefix || !*prefix || memchr(table.ptr, '.', table.len)) return table;
    buf whole = {0};
    buf_printf(&whole, "%s.", prefix);
    buf_append(&whole, table);
    str copy = arena_copy(a, buf_str(&whole));
    a->failed |= whole.failed;
    buf_free(&whole);
    return copy;
}

/* Only a user's own transform costs a query. */
static smew_status apply_transform(store *database, str name, arena *a, ingest_request *request,
                                   smew_error *err) {
    transform found;
    duckdb_connection con = NULL;
    smew_status rc = transform_find(NULL, name, a, &found, err);
    if (!rc && !found.name.ptr) rc = store_connect(database, &con, err);
    if (!rc) rc = transform_apply(con, name, a, request, err);
    duckdb_disconnect(&con);
    return rc;
}

smew_status intake_store(server *s, str table, str transform_name, str body, ingest_request request,
                         ingest_receipt *receipt, smew_error *err) {
    server_lease lease;
    smew_status rc = lease_take(s, &lease, err);
    if (rc) return rc;
    arena memory = {0};
    writers_target target = {intake_qualify(s, table, &memory), .is_async = s->config.is_async};
    target.may_be_plain = target.table.ptr == table.ptr; /* a prefix that names no schema is an error */
    load_run run = {.threads = 1};
    if (body.len >= PARALLEL_BYTES)
        run.threads = store_threads(lease.store) ? store_threads(lease.store) : relay_core_count();
    input_source source = {.name = "payload", .bytes = body};
    request.sources = &source;
    request.source_count = 1;
    if (body.len <= SMALL_BYTES) request.slice_bytes = SMALL_SLICE; /* the usual buffer takes 1 MiB */
    request.memory_limit = store_memory_limit(lease.store);

    if (memory.failed) rc = err_no_memory(err);
    if (!rc && transform_name.len) rc = apply_transform(lease.store, transform_name, &memory, &request, err);
    if (!rc) rc = writers_load(lease.store, &target, &request, &run, receipt, err);
    lease_end(s, &lease, rc ? err : NULL);
    arena_free(&memory);
    if (!rc) s->metrics.received_bytes += body.len;
    if (!rc && receipt->rejected.count) s->metrics.rejected_records += receipt->rejected.count;
    return rc;
}
