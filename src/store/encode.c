#include "store/encode.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/relay.h"
#include "parquet/parquet.h"
#include "shred/view.h"
#include "store/store.h"

/* A group is all in memory while it is encoded, so large rows make shorter groups. */
enum { GROUP_BYTES = 24 << 20 };

typedef struct {
    size_t batch;
    uint32_t row;
} position;

typedef struct {
    const store_rows *rows;
    const shred_plan *plan;
    const shred_column **columns;
    parquet_schema schema;
    parquet_writer *writer;
    int fd;
    bool is_kept, is_for_lake;
    str stamp;
    int64_t now;
    position next;
} encoding;

typedef struct {
    position from, to;
    parquet_encoder *encoder;
    arena group_memory, column_memory;
    buf scratch;
} group_worker;

static smew_status take_group(void *context, void *worker, bool *found, smew_error *err) {
    (void)err;
    encoding *e = context;
    group_worker *w = worker;
    w->from = e->next;
    size_t rows = 0, bytes = 0;
    while (e->next.batch < rows_batch_count(e->rows) && rows < STORE_ROW_GROUP_ROWS && bytes < GROUP_BYTES) {
        const rows_batch *batch = rows_batch_at(e->rows, e->next.batch);
        size_t wanted = STORE_ROW_GROUP_ROWS - rows, left = batch->rows - e->next.row;
        rows += wanted < left ? wanted : left;
        bytes += batch->block.len + plan_written_count(e->plan) * sizeof(uint32_t);
        e->next = wanted < left ? (position){e->next.batch, e->next.row + (uint32_t)wanted}
                                : (position){e->next.batch + 1, 0};
    }
    w->to = e->next;
    *found = rows > 0;
    return SMEW_OK;
}

static smew_status open_batch(const encoding *e, group_worker *w, size_t index, shred_view *view,
                              smew_error *err) {
    const batch_header *batch;
    smew_status rc = rows_read_batch(e->rows, index, &w->scratch, &batch, err);
    if (rc) return rc;
    if ((const char *)batch == w->scratch.ptr)
        batch = (const void *)arena_copy(&w->group_memory, buf_str(&w->scratch)).ptr;
    return batch ? view_open(view, e->plan, batch, &w->group_memory, err) : err_no_memory(err);
}

static smew_status read_column(const encoding *e, const shred_view *view, const shred_column *c, arena *a,
                               column *out, smew_error *err) {
    if (!e->stamp.len || !str_equal_fold(c->name, e->stamp)) return view_column(view, c, a, out, err);
    uint32_t rows = view->batch->rows;
    int64_t *times = arena_raw(a, rows, sizeof *times);
    for (uint32_t row = 0; times && row < rows; row++) times[row] = e->now;
    *out = (column){.slots = rows, .count = rows, .integers = times};
    return times ? SMEW_OK : err_no_memory(err);
}

static smew_status encode_group(void *context, void *worker, smew_error *err) {
    const encoding *e = context;
    group_worker *w = worker;
    arena_reset(&w->group_memory);
    size_t count = w->to.batch - w->from.batch + (w->to.row > 0);
    shred_view *views = arena_raw(&w->group_memory, count, sizeof *views);
    column *pieces = arena_raw(&w->group_memory, count, sizeof *pieces);
    if (!views || !pieces) return err_no_memory(err);
    smew_status rc = w->encoder ? SMEW_OK : parquet_encoder_new(&e->schema, &w->encoder, err);
    for (size_t i = 0; i < count && !rc; i++) rc = open_batch(e, w, w->from.batch + i, &views[i], err);

    for (size_t c = 0; c < e->schema.count && !rc; c++) {
        arena_reset(&w->column_memory);
        for (size_t i = 0; i < count && !rc; i++) {
            column whole;
            rc = read_column(e, &views[i], e->columns[c], &w->column_memory, &whole, err);
            uint32_t from = i ? 0 : w->from.row,
                     to = w->from.batch + i == w->to.batch ? w->to.row : whole.slots;
            if (!rc && !column_slice(&whole, from, to, &w->column_memory, &pieces[i]))
                rc = err_no_memory(err);
        }
        if (!rc) rc = parquet_encode_column(w->encoder, pieces, count, err);
    }
    return rc;
}

static smew_status append_group(void *context, void *worker, smew_error *err) {
    const encoding *e = context;
    smew_status rc = parquet_writer_append(e->writer, ((group_worker *)worker)->encoder, err);
    /* Starts the disk on this group now, so that the caller's sync has little left to wait for. */
    if (!rc && e->is_kept) sync_file_range(e->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return rc;
}

static void free_worker(void *worker) {
    group_worker *w = worker;
    parquet_encoder_free(w->encoder);
    arena_free(&w->group_memory);
    arena_free(&w->column_memory);
    buf_free(&w->scratch);
}

static smew_status encode(encoding e, const load_run *run, uint64_t *size, smew_error *err) {
    const shred_plan *plan = e.plan;
    bool by_position = !e.is_kept;
    static const relay_steps steps = {sizeof(group_worker), take_group, encode_group, append_group,
                                      free_worker};
    arena memory = {0};
    size_t most = by_position ? plan_written_count(plan) : plan_column_count(plan), count = 0;
    const shred_column **columns = arena_raw(&memory, most, sizeof *columns);
    parquet_field *fields = arena_alloc(&memory, most, sizeof *fields);
    for (size_t i = 0; columns && fields && i < most; i++) {
        const shred_column *c = by_position ? plan_written(plan, i) : plan_column(plan, i);
        if (c->is_dropped) continue;
        char name[24];
        snprintf(name, sizeof name, "c%zu", i);
        fields[count].name = by_position ? arena_copy(&memory, str_of(name)) : c->name;
        fields[count].type = c->type;
        if (e.is_for_lake && str_equal(c->foreign_type, ENCODE_ZONED_TYPE))
            fields[count].kind = PARQUET_UTC_MICROS;
        fields[count].cuts_json_bounds = e.is_for_lake;
        columns[count++] = c;
    }
    e.columns = columns;
    e.schema = (parquet_schema){.fields = fields, .count = count};
    smew_status rc = memory.failed ? err_no_memory(err) : parquet_writer_new(&e.schema, e.fd, &e.writer, err);
    if (!rc) rc = relay_run(&steps, &e, run->threads, &run->cancelled, err);
    if (!rc) rc = parquet_writer_finish(e.writer, size, err);
    parquet_writer_free(e.writer);
    arena_free(&memory);
    return rc;
}

smew_status store_encode(const store_rows *rows, const shred_plan *plan, bool by_position, int fd,
                         const load_run *run, uint64_t *size, smew_error *err) {
    return encode((encoding){.rows = rows, .plan = plan, .fd = fd, .is_kept = !by_position}, run, size, err);
}

smew_status store_encode_stamped(const store_rows *rows, const shred_plan *plan, str stamp, int64_t now,
                                 int fd, const load_run *run, smew_error *err) {
    encoding e = {.rows = rows,
                  .plan = plan,
                  .fd = fd,
                  .is_kept = true,
                  .is_for_lake = true,
                  .stamp = stamp,
                  .now = now};
    uint64_t size;
    return encode(e, run, &size, err);
}
