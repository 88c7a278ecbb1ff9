/* load.h: one load, from its records to its commit, for the files that read each kind of input. */
#pragma once
#include "logs/desk.h"
#include "logs/filer.h"

/* It is large, and stays where it is. */
typedef struct {
    const logs_target *target;
    logs_receipt *receipt;
    logs_desk *desk;
    log_tenant *tenant; /* while the desk is locked */
    uint64_t number;
    int64_t latest_hour;
    log_batch *batch, batches[2]; /* one fills while the other is written */
    store_rows rejects;

    /* From the first file on. */
    duckdb_connection con;
    store_visit visit;
    lake_table table;
    log_filer filer;
    struct {
        pthread_t thread;
        log_batch *batch; /* NULL unless the thread runs, and then it owns the filer and the table */
        smew_status rc;
        smew_error err;
    } writing;
} log_load;

SMEW_CHECKED smew_status load_begin(const logs_target *target, logs_receipt *receipt, log_load **out,
                                    smew_error *err);

/* Commits the load unless `rc` is a failure, frees it, and gives the outcome. Accepts NULL. */
SMEW_CHECKED smew_status load_end(log_load *l, smew_status rc, smew_error *err);

/* Mines the record's body, and fills in what the miner decides. The desk stays locked, so call load_pause
 * before anything slow. The record is then valid until the next call. */
SMEW_CHECKED smew_status load_mine(log_load *l, log_record *record, str body, bool *has_overflow,
                                   smew_error *err);

/* Numbers the record and keeps it. */
SMEW_CHECKED smew_status load_add(log_load *l, log_record *record, smew_error *err);
void load_pause(log_load *l);
