/* receipt.h: what a load did, for people on standard error, or as JSON on standard output. */
#pragma once
#include "ingest/ingest.h"

typedef struct {
    const ingest_receipt *load;
    bool is_file; /* the target is a Parquet file, and not a table */
    str target;
    str rejects_place;
    double seconds;
} receipt;

/* The two halves of receipt_print, for a load that a server runs. A failure to append is left in `out`. */
void receipt_put(buf *out, const receipt *r, bool as_json);
SMEW_CHECKED smew_status receipt_print_text(const buf *text, bool as_json, smew_error *err);

SMEW_CHECKED smew_status receipt_print(const receipt *r, bool as_json, smew_error *err);
