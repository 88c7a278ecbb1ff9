/* findings.h: what a load must know of its table. Reading it takes several queries, which cost more than a
 * small load's own INSERT, so it is read once for a transaction, and may be kept from one to the next. */
#pragma once
#include "store/catalog.h"

/* Zeroed, it is empty. */
typedef struct {
    bool is_known;
    store_table table;
    table_options options;
    catalog_listing listing;
    arena memory;
    bool has_layout;        /* a lake's table is partitioned or sorted */
    int64_t layout_read_at; /* by clock_micros; 0 if it is not known */

    /* Tells whether what was kept still holds. */
    bool has_probe;
    int64_t seen[2];
} load_findings;

void findings_free(load_findings *f);

/* Reads them, unless they are known. */
SMEW_CHECKED smew_status findings_read(load_findings *f, duckdb_connection con, store_name name,
                                       smew_error *err);

/* The same at the start of a later transaction on the same connection, for the same table. It costs one
 * prepared query if nothing has changed.  */
SMEW_CHECKED smew_status findings_refresh(load_findings *f, duckdb_connection con, store_name name,
                                          smew_error *err);

/* Registers smew_plan_number, which that query uses. *counter must outlive the database. */
SMEW_CHECKED smew_status findings_register(_Atomic int64_t *counter, duckdb_connection con, smew_error *err);
