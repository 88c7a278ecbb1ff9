/* load.h: puts shredded rows into a table. The table is altered once, to its final shape, and then filled
 * in input order. Invariant: rows, columns, rejects and smew's notes share one transaction. */
#pragma once
#include "store/changes.h"
#include "store/findings.h"
#include "store/store.h"

typedef struct {
    store_name table;
    /* May be NULL. In the caller's transaction they spare store_load what store_check_load has read.
     * Otherwise they are kept from load to load, for one table on one connection. */
    load_findings *findings;
    table_options options;
    const shred_pin *pins; /* only `column` and `type_name` need be set */
    size_t pin_count;
    /* The caller has begun a transaction, and must roll it back after a failure. It is in a visit. */
    bool in_transaction;
    uint64_t journal_sequence;  /* if not 0, noted with the commit as the table's last async load */
    bool only_rejects;          /* leaves the table itself alone */
    engine_kind engine;         /* which an existing table must be on too */
    engine_kind default_engine; /* for a new table, when that is not given */
    table_partitioning partitioning;
    ducklake_request lake;
    str stamp; /* if set, a column pinned to TIMESTAMPTZ that takes the time of the write */
    /* If set, runs first in the load's transaction. A writer tries such a load alone and only once, since
     * only its owner can tell whether a commit that failed has in fact happened. */
    smew_status (*companion)(void *context, duckdb_connection con, smew_error *err);
    void *context;
} load_request;

/* Whether two loads into one table ask for the same, so that their rows can be stored as one. */
bool load_requests_agree(const load_request *a, const load_request *b);

/* Checks what it can before any input is read, and gives the options that the load will have. */
SMEW_CHECKED smew_status store_check_load(duckdb_connection con, const load_request *request,
                                          table_options *out, smew_error *err);

SMEW_CHECKED smew_status store_load(store *s, duckdb_connection con, const load_request *request,
                                    const store_rows *rows, load_run *run, store_changes *changes,
                                    smew_error *err);
