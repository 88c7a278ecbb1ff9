/* load.h: puts shredded rows into a table. The table is altered once, to its final shape, and then filled
 * in input order. Invariant: rows, columns, rejects and smew's notes share one transaction. */
#pragma once
#include "store/catalog.h"
#include "store/changes.h"
#include "store/store.h"

typedef struct {
    store_name table;
    table_options options;
    const shred_pin *pins; /* only `column` and `type_name` need be set */
    size_t pin_count;
    /* The caller has begun a transaction, and must roll it back after a failure. */
    bool in_transaction;
} load_request;

/* Checks what it can before any input is read, and gives the options that the load will have. */
SMEW_CHECKED smew_status store_check_load(duckdb_connection con, const load_request *request,
                                          table_options *out, smew_error *err);

SMEW_CHECKED smew_status store_load(store *s, duckdb_connection con, const load_request *request,
                                    const store_rows *rows, load_run *run, store_changes *changes,
                                    smew_error *err);
