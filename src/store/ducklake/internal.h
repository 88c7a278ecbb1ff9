/* internal.h: the DuckLake engine's insides, for its own files and for load.c. */
#pragma once
#include "store/ducklake/ducklake.h"
#include "store/loader.h"

/* Fits a plan that has been surveyed to what DuckLake can do. It may replace the options' pins. */
SMEW_CHECKED smew_status ducklake_restrict(loader *l, shred_plan_options *options, smew_error *err);

SMEW_CHECKED smew_status ducklake_write(loader *l, smew_error *err);

/* After an attempt has been committed or rolled back: whether the load needs another. */
bool ducklake_tries_again(loader *l, smew_status rc);

/* Keeps fields out of VARIANT columns, and sees to it that each new source is kept whole. */
SMEW_CHECKED smew_status ducklake_prepare_variants(loader *l, buf *pins, smew_error *err);
/* Adds the missing companions to a finished plan. */
SMEW_CHECKED smew_status ducklake_add_companions(loader *l, smew_error *err);
/* Gives some of the load's rows to DuckDB's writer, with any companions. */
SMEW_CHECKED smew_status ducklake_insert(loader *l, const store_rows *rows, smew_error *err);
SMEW_CHECKED smew_status ducklake_register_guard(feed_desk *desk, duckdb_connection con, smew_error *err);

/* The batches from *next on, until either limit is reached. They are borrowed. */
store_rows ducklake_take_rows(const store_rows *all, size_t *next, uint64_t most_rows, size_t most_bytes);

/* Sets *is_done, unless the rows need DuckDB's own writer. */
SMEW_CHECKED smew_status ducklake_add_files(loader *l, bool *is_done, smew_error *err);
/* For a load that surely was not committed. Files on S3 stay, as orphans. */
void ducklake_remove_files(loader *l);
