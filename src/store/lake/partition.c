#include "store/lake/partition.h"

#include <stdlib.h>
#include <time.h>

#include "base/relay.h"
#include "shred/instant.h"
#include "shred/split.h"
#include "shred/view.h"

str partition_folder(const table_partitioning *by, str table_folder, int64_t key, arena *a) {
    buf path = {0};
    struct tm utc;
    bool is_daily = by->seconds == PARTITION_DAY;
    time_t start = key == PARTITION_NO_TIME ? 0 : key * by->seconds;
    buf_printf(&path, "%.*s/", STR_ARG(table_folder));
    table_put_path_text(&path, by->column);
    buf_printf(&path, "%s=", table_partition_suffix(by));
    if (key == PARTITION_NO_TIME || !gmtime_r(&start, &utc)) {
        buf_append(&path, STR("__HIVE_DEFAULT_PARTITION__"));
    } else {
        buf_printf(&path, "%04d-%02d-%02d", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday);
        if (!is_daily) buf_printf(&path, "T%02d", utc.tm_hour);
    }
    str folder = arena_copy(a, buf_str(&path));
    a->failed |= path.failed;
    buf_free(&path);
    return folder;
}

/* A row of a batch, or a piece of the load. */
typedef struct {
    int64_t key;
    size_t index;
} keyed;

static int by_key(const void *left, const void *right) {
    const keyed *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->index > b->index) - (a->index < b->index);
}

typedef struct {
    const store_rows *rows;
    const shred_plan *plan;
    shred_column time; /* with the type to read it as; not written if the load has no times */
    int64_t seconds;
    size_t next_batch;
    buf keys; /* keyed, for each of out->pieces */
    partition_set *out;
} splitting;

typedef struct {
    size_t index;
    const batch_header *batch;
    buf pieces; /* keyed, by offset in `sealed`; one piece is the batch itself */
    buf sealed, scratch;
    shred_builder builder;
    arena memory;
} split_worker;

static int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0); }

/* A column that has widened to text still holds times. */
static int64_t key_of(const splitting *s, const column *times, uint32_t i) {
    column_scalar type = s->time.type.scalar;
    shred_value time = {.kind = type == COLUMN_DATE ? KIND_DATE : KIND_TIMESTAMP};
    if (type_is_time(type)) {
        time.integer = floor_divide(times->integers[i], type == COLUMN_TIMESTAMP_NS ? 1000 : 1);
    } else {
        str text = column_text(times, i);
        if (type == COLUMN_JSON && text.len > 2 && text.ptr[0] == '"')
            text = (str){text.ptr + 1, text.len - 2};
        if (!instant_is_likely(text) || !instant_read(text, &time)) return PARTITION_NO_TIME;
    }
    return time.kind == KIND_DATE ? time.integer * (PARTITION_DAY / s->seconds)
                                  : floor_divide(time.integer, s->seconds * 1000000);
}

static smew_status read_keys(const splitting *s, split_worker *w, keyed *rows, smew_error *err) {
    for (uint32_t row = 0; row < w->batch->rows; row++) rows[row] = (keyed){PARTITION_NO_TIME, row};
    if (!s->time.is_written) return SMEW_OK;
    shred_view view;
    column times;
    smew_status rc = view_open(&view, s->plan, w->batch, &w->memory, err);
    if (!rc) rc = view_column(&view, &s->time, &w->memory, &times, err);
    for (uint32_t i = 0; !rc && i < times.count; i++) rows[column_slot(&times, i)].key = key_of(s, &times, i);
    return rc;
}

static smew_status take_batch(void *context, void *worker, bool *found, smew_error *err) {
    (void)err;
    splitting *s = context;
    *found = s->next_batch < rows_batch_count(s->rows);
    ((split_worker *)worker)->index = s->next_batch++;
    return SMEW_OK;
}

static smew_status split_batch(void *context, void *worker, smew_error *err) {
    const splitting *s = context;
    split_worker *w = worker;
    arena_reset(&w->memory);
    w->pieces.len = w->sealed.len = 0;
    smew_status rc = rows_read_batch(s->rows, w->index, &w->scratch, &w->batch, err);
    if (rc || !w->batch->rows) return rc;
    size_t count = w->batch->rows, same = 1;
    keyed *rows = arena_raw(&w->memory, count, sizeof *rows);
    if (!rows) return err_no_memory(err);
    if ((rc = read_keys(s, w, rows, err))) return rc;
    while (same < count && rows[same].key == rows[0].key) same++;
    if (same == count) {
        buf_write(&w->pieces, rows, sizeof *rows);
        return buf_status(&w->pieces, err);
    }

    shred_splitter splitter;
    if (!split_open(&splitter, w->batch, &w->memory)) return err_no_memory(err);
    qsort(rows, count, sizeof *rows, by_key);
    for (size_t i = 0; i < count && !rc;) {
        keyed piece = {rows[i].key, w->sealed.len};
        buf_write(&w->pieces, &piece, sizeof piece);
        rc = split_begin(&splitter, &w->builder, err);
        for (; !rc && i < count && rows[i].key == piece.key; i++)
            split_add_row(&splitter, &w->builder, (uint32_t)rows[i].index);
        if (!rc) rc = builder_seal(&w->builder, &w->sealed, err);
    }
    return rc ? rc : buf_status(&w->pieces, err);
}

static smew_status keep_pieces(void *context, void *worker, smew_error *err) {
    splitting *s = context;
    const split_worker *w = worker;
    store_rows *kept = &s->out->pieces;
    const rows_batch *whole = rows_batch_at(s->rows, w->index);
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < BUF_COUNT(w->pieces, keyed) && !rc; i++) {
        keyed piece = BUF_ITEMS(w->pieces, keyed)[i];
        buf_write(&s->keys, &(keyed){piece.key, rows_batch_count(kept)}, sizeof piece);
        if (w->sealed.len)
            rc = rows_add_batch(kept, (const void *)(w->sealed.ptr + piece.index), err);
        else if (whole->block.ptr) /* in memory, so it can be shared */
            buf_write(&kept->batches, whole, sizeof *whole);
        else
            rc = rows_add_batch(kept, w->batch, err);
    }
    return !rc && (s->keys.failed || kept->batches.failed) ? err_no_memory(err) : rc;
}

static void free_worker(void *worker) {
    split_worker *w = worker;
    buf_free(&w->pieces);
    buf_free(&w->sealed);
    buf_free(&w->scratch);
    builder_free(&w->builder);
    arena_free(&w->memory);
}

static smew_status group_pieces(const splitting *s, partition_set *out, smew_error *err) {
    size_t count = BUF_COUNT(s->keys, keyed);
    keyed *keys = BUF_ITEMS(s->keys, keyed);
    buf sorted = {0};
    if (!buf_reserve(&sorted, out->pieces.batches.len)) return err_no_memory(err);
    if (count) qsort(keys, count, sizeof *keys, by_key);
    partition_rows *last = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!last || last->key != keys[i].key) {
            if (!(last = buf_push(&out->list, sizeof *last))) break;
            *last = (partition_rows){keys[i].key,
                                     {.spool = out->pieces.spool, .batches.ptr = sorted.ptr + sorted.len}};
        }
        const rows_batch *batch = rows_batch_at(&out->pieces, keys[i].index);
        buf_write(&sorted, batch, sizeof *batch);
        last->rows.batches.len += sizeof *batch;
        last->rows.count += batch->rows;
    }
    buf_free(&out->pieces.batches);
    out->pieces.batches = sorted;
    return buf_status(&out->list, err);
}

smew_status partition_split(const store_rows *rows, const shred_plan *plan, const shred_column *time,
                            int64_t seconds, const load_run *run, partition_set *out, smew_error *err) {
    static const relay_steps steps = {sizeof(split_worker), take_batch, split_batch, keep_pieces,
                                      free_worker};
    splitting s = {.rows = rows, .plan = plan, .seconds = seconds, .out = out};
    if (time) s.time = *time;
    if (s.time.foreign_type.ptr)
        s.time.type = (column_type){COLUMN_TIMESTAMP, false}; /* such as TIMESTAMPTZ */
    s.time.is_written &= !s.time.type.list && s.time.type.scalar >= COLUMN_DATE;
    out->pieces.spool = (spool){.folder = rows->spool.folder, .budget = rows->spool.budget};
    smew_status rc = relay_run(&steps, &s, run->threads, &run->cancelled, err);
    if (!rc) rc = group_pieces(&s, out, err);
    buf_free(&s.keys);
    return rc;
}

void partition_set_free(partition_set *set) {
    buf_free(&set->list);
    rows_free(&set->pieces);
}
