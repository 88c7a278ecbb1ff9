/* filer.c: every row group but a file's last must hold 128 MiB before compression. So a smaller group ends
 * its file, and a batch is written once it is sure to be that large. */
#include "logs/filer.h"

#include <unistd.h>

#define GROUP_BYTES (UINT64_C(128) << 20)
#define MOST_WEIGHT (UINT64_C(768) << 20)
#define MOST_FILE_BYTES (INT64_C(1) << 30) /* before its last group */

bool filer_is_due(const log_batch *batch, const store *s) {
    uint64_t share = store_memory_limit(s) / 2;
    return batch->plain_bytes >= GROUP_BYTES ||
           batch->weight >= (share && share < MOST_WEIGHT ? share : MOST_WEIGHT);
}

static smew_status end_file(log_filer *f, smew_error *err) {
    if (!f->writer) return SMEW_OK;
    uint64_t size = 0;
    smew_status rc = parquet_writer_finish(f->writer, &size, err);
    if (!rc) rc = file_publish(&f->file.file, f->file.full_path, err);
    f->part.bytes = (int64_t)size;
    if (!rc) lake_add_part(f->table, &f->part);
    parquet_writer_free(f->writer);
    f->writer = NULL;
    ledger_close_file(&f->file);
    return rc;
}

smew_status filer_begin_group(log_filer *f, int64_t period, smew_error *err) {
    lake_table *t = f->table;
    if (t->job.run->cancelled) return err_set(err, SMEW_CANCELLED, -1, "interrupted");
    smew_status rc = period == f->period ? SMEW_OK : end_file(f, err);
    if (!rc && !f->encoder) rc = parquet_encoder_new(&f->series->schema, &f->encoder, err);
    if (rc || f->writer) return rc;
    buf folder = {0};
    series_put_folder(&folder, f->series, f->tenant, f->period = period);
    rc = lake_begin_part(t, buf_keep(&folder, &t->memory), ++t->last_position, &f->part, &f->file, err);
    return rc ? rc : parquet_writer_new(&f->series->schema, f->file.file.fd, &f->writer, err);
}

smew_status filer_end_group(log_filer *f, uint32_t rows, bool is_last, smew_error *err) {
    bool is_whole = parquet_encoded_size(f->encoder) >= GROUP_BYTES;
    smew_status rc = parquet_writer_append(f->writer, f->encoder, err);
    f->part.rows += rows;
    if (rc || (!is_last && is_whole && lseek(f->file.file.fd, 0, SEEK_CUR) < MOST_FILE_BYTES)) return rc;
    if (f->is_merging && !is_last) f->part.version = LAKE_PART_IS_FULL;
    return end_file(f, err);
}

smew_status filer_write(log_filer *f, log_batch *batch, bool is_last, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (batch_group group = {0}; !rc && batch_next_hour(batch, &group);) {
        rc = filer_begin_group(f, group.hour, err);
        if (!rc) rc = batch_encode(batch, &group, f->tenant, f->encoder, err);
        if (!rc) rc = filer_end_group(f, group.rows, is_last, err);
    }
    batch_clear(batch);
    return rc || !is_last ? rc : end_file(f, err);
}

void filer_free(log_filer *f) {
    parquet_writer_free(f->writer);
    parquet_encoder_free(f->encoder);
    ledger_close_file(&f->file);
}
