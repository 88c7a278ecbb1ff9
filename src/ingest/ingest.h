/* ingest.h: a whole load, from its sources to a table or a Parquet file. */
#pragma once
#include "ingest/input.h"
#include "otlp/signal.h"
#include "store/load.h"

typedef struct {
    const input_source *sources;
    size_t source_count;
    const char *encoding;
    str explode;             /* a dotted path, or empty */
    otlp_signal otlp;        /* transform_apply sets it, beside `explode` */
    otlp_encoding otlp_body; /* see transform_apply_otlp; zero for files */
    bool strict;             /* the first bad record fails the load */
    table_options options;
    engine_kind engine, default_engine; /* as in load_request */
    table_partitioning partitioning;
    ducklake_request lake;
    const shred_pin *pins;
    size_t pin_count;
    uint64_t memory_limit; /* 0 for the default */
    size_t slice_bytes;    /* 0 for the default; never changes the result */
} ingest_request;

enum { INGEST_EXAMPLES = 3 };

typedef struct {
    const char *source;
    uint64_t line;
    char reason[120];
} ingest_example;

typedef struct {
    uint64_t count;
    ingest_example first[INGEST_EXAMPLES];
} ingest_faults;

/* Zeroed, it is empty. It borrows the sources' names. */
typedef struct {
    uint64_t rows;
    uint64_t bytes, lines; /* of JSON */
    ingest_faults rejected, repaired;
    uint64_t childless;     /* exploded objects with no element, whose fields no row has */
    str offer;              /* a path worth exploding, or empty */
    otlp_signal otlp_offer; /* the first source is such an export, and was not read as one */
    uint64_t file_size;     /* of a converted file */
    store_changes changes;
} ingest_receipt;

static inline void ingest_receipt_free(ingest_receipt *receipt) { changes_free(&receipt->changes); }

/* Checks that the sources can be read, and sets the run's `bytes_total`. Shredding does so too. */
SMEW_CHECKED smew_status ingest_measure(const ingest_request *request, load_run *run, smew_error *err);

/* Shreds the sources into *rows, which is zeroed. The caller frees them, whatever the outcome. */
SMEW_CHECKED smew_status ingest_shred(const ingest_request *request, uint32_t max_depth,
                                      const char *spill_folder, load_run *run, store_rows *rows,
                                      ingest_receipt *receipt, smew_error *err);

/* What the store needs of a request. */
load_request ingest_load_request(const ingest_request *request, store_name table, bool in_transaction);

/* With `in_transaction`, the caller has begun one, and must roll it back after a failure. */
SMEW_CHECKED smew_status ingest_into_table(const ingest_request *request, store *s, duckdb_connection con,
                                           store_name table, bool in_transaction, load_run *run,
                                           ingest_receipt *receipt, smew_error *err);

/* Replaces the file at `path`, or leaves it as it was. Rejects, if any, go to `rejects_path`. */
SMEW_CHECKED smew_status ingest_into_parquet(const ingest_request *request, const char *path,
                                             const char *rejects_path, load_run *run, ingest_receipt *receipt,
                                             smew_error *err);
