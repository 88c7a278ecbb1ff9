/* filer.h: row groups into new parts of a series. */
#pragma once
#include "logs/batch.h"
#include "logs/series.h"

/* Set the first three members and zero the rest. */
typedef struct {
    lake_table *table; /* gets the parts */
    const log_series *series;
    str tenant;
    bool is_merging; /* a part that ends before the rows do is as large as it can be */

    parquet_encoder *encoder;
    parquet_writer *writer; /* NULL between files */
    lake_file file;
    lake_part part;
    int64_t period;
} log_filer;

/* Makes `encoder` ready for a group of this period's rows. */
SMEW_CHECKED smew_status filer_begin_group(log_filer *f, int64_t period, smew_error *err);
SMEW_CHECKED smew_status filer_end_group(log_filer *f, uint32_t rows, bool is_last, smew_error *err);

/* Whether a batch should be written before it grows further. */
bool filer_is_due(const log_batch *batch, const store *s);

/* Writes a group for each hour, and clears the batch. With `is_last`, no file stays open. */
SMEW_CHECKED smew_status filer_write(log_filer *f, log_batch *batch, bool is_last, smew_error *err);
void filer_free(log_filer *f);
