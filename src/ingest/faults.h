/* faults.h: what a load does about bad records: numbers their lines, keeps them, and decides when an
 * input is so bad that it is not JSON at all. */
#pragma once
#include "ingest/ingest.h"

/* Set the first five members and zero the rest. */
typedef struct {
    bool strict;
    store_rows *rows;
    ingest_receipt *receipt;
    otlp_signal otlp;
    bool is_otlp_body; /* a fault that is not confined to one record fails the load */

    /* Of the source in hand. */
    const char *source;
    uint64_t line, row_count, object_count, bad_count;
    bool starts_badly;
    ingest_example first_bad;
    char first_bad_text[256];

    smew_error no_good_record; /* of a source that looked like JSON, in case no other has a record */
} fault_log;

void faults_begin_source(fault_log *log, const char *name);

/* Takes the output of the source's next slice. `lines` are the line ends in what it consumed. */
SMEW_CHECKED smew_status faults_take(fault_log *log, const shred_slice *slice, const shred_output *output,
                                     uint64_t lines, smew_error *err);

/* The same for a slice that starts at `offset`. Protobuf has no lines, so all of a source is line 1. */
SMEW_CHECKED smew_status faults_take_protobuf(fault_log *log, const shred_slice *slice, uint64_t offset,
                                              const shred_output *output, smew_error *err);

SMEW_CHECKED smew_status faults_end_source(fault_log *log, smew_error *err);
SMEW_CHECKED smew_status faults_end_load(const fault_log *log, smew_error *err);
