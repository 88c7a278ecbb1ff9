/* ingest.c: loads from bytes and from files. */
#include "api/api.h"
#include "query/load.h"
#include "shred/scan.h"

static str optional(const char *text) { return str_of(text ? text : ""); }

static smew_status load(smew_connection *con, const char *table, const input_source *sources, size_t count,
                        const smew_ingest_options *options, smew_receipt *receipt, smew_error *err) {
    smew_ingest_options given = options ? *options : (smew_ingest_options){0};
    ingest_request request = {.sources = sources,
                              .source_count = count,
                              .explode = optional(given.explode),
                              .strict = !given.ignore_errors};
    ingest_receipt done = {0};
    smew_status rc = api_claim(con, err);
    if (!rc) rc = query_ingest(con->session, optional(table), optional(given.transform), request, &done, err);
    if (receipt) *receipt = (smew_receipt){0};
    if (receipt && !rc)
        *receipt = (smew_receipt){.created = done.changes.created,
                                  .columns_added = changes_count(&done.changes, CHANGE_ADDED),
                                  .columns_widened = changes_count(&done.changes, CHANGE_WIDENED),
                                  .rows = done.rows,
                                  .rejected = done.rejected.count,
                                  .repaired = done.repaired.count};
    ingest_receipt_free(&done);
    return rc;
}

smew_status smew_ingest(smew_connection *con, const char *table, const void *bytes, size_t length,
                        const smew_ingest_options *options, smew_receipt *receipt, smew_error *err) {
    input_source source = {.name = "payload", .bytes = {bytes, length}};
    return load(con, table, &source, 1, options, receipt, err);
}

smew_status smew_ingest_files(smew_connection *con, const char *table, const char *const *paths, size_t count,
                              const smew_ingest_options *options, smew_receipt *receipt, smew_error *err) {
    arena memory = {0};
    input_source *sources = arena_raw(&memory, count, sizeof *sources);
    for (size_t i = 0; sources && i < count; i++) {
        const char *path = optional(paths[i]).ptr;
        bool is_storable = scan_scalar.is_utf8(str_of(path)); /* the name goes with rejects */
        sources[i] =
            (input_source){.name = is_storable ? path : "a file whose name is not UTF-8", .path = path};
    }
    smew_status rc =
        memory.failed ? err_no_memory(err) : load(con, table, sources, count, options, receipt, err);
    arena_free(&memory);
    return rc;
}
