/* table_load.c: a load into a table. */
#include "ingest/ingest.h"

load_request ingest_load_request(const ingest_request *request, store_name table, bool in_transaction) {
    return (load_request){.table = table,
                          .options = request->options,
                          .pins = request->pins,
                          .pin_count = request->pin_count,
                          .in_transaction = in_transaction,
                          .engine = request->engine,
                          .default_engine = request->default_engine,
                          .partitioning = request->partitioning,
                          .lake = request->lake};
}

smew_status ingest_into_table(const ingest_request *request, store *s, duckdb_connection con,
                              store_name table, bool in_transaction, load_run *run, ingest_receipt *receipt,
                              smew_error *err) {
    load_request load = ingest_load_request(request, table, in_transaction);
    store_rows rows = {0};
    table_options options;
    load_findings findings = {0};
    if (in_transaction) load.findings = &findings;
    smew_status rc = store_check_load(con, &load, &options, err);
    if (!rc) rc = ingest_shred(request, options.max_depth, store_spill_folder(s), run, &rows, receipt, err);
    if (!rc) rc = store_load(s, con, &load, &rows, run, &receipt->changes, err);
    rows_free(&rows);
    findings_free(&findings);
    return rc;
}
