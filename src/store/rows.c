#include "store/rows.h"

#include "shred/view.h"

enum { REJECT_BLOCK_BYTES = 1 << 20 };

/* The three texts follow it. */
typedef struct {
    uint64_t line, source_len, reason_len, record_len, stored;
} packed_reject;

void rows_free(store_rows *rows) {
    buf_free(&rows->model);
    spool_free(&rows->spool);
    buf_free(&rows->batches);
    buf_free(&rows->reject_blocks);
    buf_free(&rows->new_rejects);
}

smew_status rows_replace_batch(store_rows *rows, size_t i, const batch_header *batch, smew_error *err) {
    rows_batch *kept = rows_batch_at(rows, i);
    kept->directory_size = batch->directory_size;
    kept->rows = batch->rows;
    return spool_add(&rows->spool, (str){(const char *)batch, batch->size}, &kept->block, err);
}

smew_status rows_add_batch(store_rows *rows, const batch_header *batch, smew_error *err) {
    if (!buf_push(&rows->batches, sizeof(rows_batch))) return err_no_memory(err);
    rows->count += batch->rows;
    return rows_replace_batch(rows, rows_batch_count(rows) - 1, batch, err);
}

static smew_status copy_reject(void *rows, const rows_reject *reject, smew_error *err) {
    return rows_add_reject(rows, reject, err);
}

smew_status rows_borrow(store_rows *rows, const store_rows *lender, smew_error *err) {
    buf_append(&rows->batches, buf_str(&lender->batches));
    rows->count += lender->count;
    if (!rows->model.len) buf_append(&rows->model, buf_str(&lender->model));
    return rows->batches.failed || rows->model.failed ? err_no_memory(err)
                                                      : rows_visit_rejects(lender, copy_reject, rows, err);
}

smew_status rows_read_batch(const store_rows *rows, size_t i, buf *scratch, const batch_header **out,
                            smew_error *err) {
    const void *bytes;
    spool_block block = rows_batch_at(rows, i)->block;
    smew_status rc = spool_read(&rows->spool, block, block.len, scratch, &bytes, err);
    *out = bytes;
    return rc;
}

smew_status rows_add_reject(store_rows *rows, const rows_reject *reject, smew_error *err) {
    ++*(reject->stored ? &rows->repaired : &rows->rejected);
    buf *out = &rows->new_rejects;
    packed_reject packed = {reject->line, reject->source.len, reject->reason.len, reject->record.len,
                            reject->stored};
    buf_write(out, &packed, sizeof packed);
    buf_append(out, reject->source);
    buf_append(out, reject->reason);
    buf_append(out, reject->record);
    if (out->failed || out->len < REJECT_BLOCK_BYTES) return buf_status(out, err);

    spool_block *block = buf_push(&rows->reject_blocks, sizeof *block);
    smew_status rc = block ? spool_add(&rows->spool, buf_str(out), block, err) : err_no_memory(err);
    out->len = 0;
    return rc;
}

static smew_status visit_block(str block, rows_reject_visitor visit, void *context, smew_error *err) {
    smew_status rc = SMEW_OK;
    while (block.len && !rc) {
        packed_reject packed;
        memcpy(&packed, block.ptr, sizeof packed);
        rows_reject reject = {.source = {block.ptr + sizeof packed, packed.source_len},
                              .line = packed.line,
                              .stored = packed.stored};
        reject.reason = (str){reject.source.ptr + packed.source_len, packed.reason_len};
        reject.record = (str){reject.reason.ptr + packed.reason_len, packed.record_len};
        block = str_between(reject.record.ptr + packed.record_len, block.ptr + block.len);
        rc = visit(context, &reject, err);
    }
    return rc;
}

smew_status rows_visit_rejects(const store_rows *rows, rows_reject_visitor visit, void *context,
                               smew_error *err) {
    buf scratch = {0};
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < BUF_COUNT(rows->reject_blocks, spool_block) && !rc; i++) {
        spool_block block = BUF_ITEMS(rows->reject_blocks, spool_block)[i];
        const void *bytes;
        rc = spool_read(&rows->spool, block, block.len, &scratch, &bytes, err);
        if (!rc) rc = visit_block((str){bytes, block.len}, visit, context, err);
    }
    buf_free(&scratch);
    return rc ? rc : visit_block(buf_str(&rows->new_rejects), visit, context, err);
}

smew_status rows_survey(const store_rows *rows, shred_plan *plan, smew_error *err) {
    buf scratch = {0};
    smew_status rc =
        rows->model.len ? fields_survey(&plan->fields, (const void *)rows->model.ptr, err) : SMEW_OK;
    for (size_t i = 0; i < rows_batch_count(rows) && !rc; i++) {
        const rows_batch *batch = rows_batch_at(rows, i);
        const void *directory;
        rc = spool_read(&rows->spool, batch->block, batch->directory_size, &scratch, &directory, err);
        if (!rc) rc = fields_survey(&plan->fields, directory, err);
    }
    buf_free(&scratch);
    return rc;
}

smew_status rows_count_extra(const store_rows *rows, shred_plan *plan, const load_run *run, smew_error *err) {
    buf scratch = {0};
    arena memory = {0};
    smew_status rc = SMEW_OK;
    for (size_t i = 0; plan->may_need_extra && i < rows_batch_count(rows) && !rc; i++) {
        const batch_header *batch = NULL;
        arena_reset(&memory);
        rc = run->cancelled ? err_set(err, SMEW_CANCELLED, -1, "interrupted")
                            : rows_read_batch(rows, i, &scratch, &batch, err);
        if (!rc) rc = view_count_extra(plan, batch, &memory, err);
    }
    arena_free(&memory);
    buf_free(&scratch);
    return rc;
}

smew_status rows_plan_alone(const store_rows *rows, const shred_plan_options *options, const load_run *run,
                            shred_plan *plan, smew_error *err) {
    smew_status rc = rows_survey(rows, plan, err);
    if (!rc) rc = plan_columns(plan, options, err);
    if (!rc) rc = rows_count_extra(rows, plan, run, err);
    return rc ? rc : plan_finish(plan, false, err);
}
