#include "logs/copy.h"

#include <stdlib.h>

#include "base/hash.h"
#include "logs/buckets.h"

static int64_t integer_at(duckdb_vector vector, const parquet_field *f, idx_t row) {
    const void *data = duckdb_vector_get_data(vector);
    switch (f->kind) {
    case PARQUET_TYPED:
    case PARQUET_UINT8: return ((const uint8_t *)data)[row];
    case PARQUET_INT32: return ((const int32_t *)data)[row];
    case PARQUET_UINT32:
    case PARQUET_FLOAT: return load_u32((const uint32_t *)data + row);
    default: return ((const int64_t *)data)[row];
    }
}

static bool is_set(duckdb_vector vector, idx_t row) {
    return duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row);
}

static duckdb_list_entry list_at(duckdb_vector vector, idx_t row) {
    return is_set(vector, row) ? ((duckdb_list_entry *)duckdb_vector_get_data(vector))[row]
                               : (duckdb_list_entry){0};
}

/* ---- Data ---- */

typedef struct {
    log_record record;
    log_batch batch;
    buf params, tags, separators;
    uint64_t trace_id[2];
} data_reader;

/* DuckDB holds a UUID as a signed number, so that they sort as bytes do. */
static str read_uuid(data_reader *r, duckdb_vector vector, idx_t row) {
    if (!is_set(vector, row)) return (str){0};
    duckdb_hugeint id = ((duckdb_hugeint *)duckdb_vector_get_data(vector))[row];
    r->trace_id[0] = __builtin_bswap64((uint64_t)id.upper ^ UINT64_C(1) << 63);
    r->trace_id[1] = __builtin_bswap64(id.lower);
    return (str){(const char *)r->trace_id, sizeof r->trace_id};
}

static bool read_params(data_reader *r, duckdb_vector list, idx_t row) {
    duckdb_vector pairs = duckdb_list_vector_get_child(list),
                  values = duckdb_struct_vector_get_child(pairs, 1);
    const int32_t *tags = duckdb_vector_get_data(duckdb_struct_vector_get_child(pairs, 0));
    duckdb_list_entry entry = list_at(list, row);
    r->params.len = r->tags.len = 0;
    for (idx_t i = entry.offset; i < entry.offset + entry.length; i++) {
        str value = db_vector_text(values, i);
        if (value.len > PARAM_MOST_BYTES || (uint32_t)tags[i] > UINT8_MAX) return false;
        buf_write(&r->params, &value, sizeof value);
        buf_put(&r->tags, (char)tags[i]);
    }
    r->record.params = BUF_ITEMS(r->params, str);
    r->record.tags = BUF_ITEMS(r->tags, uint8_t);
    r->record.param_count = entry.length;
    return true;
}

static void read_separators(data_reader *r, duckdb_vector list, idx_t row) {
    duckdb_list_entry entry = list_at(list, row);
    duckdb_string_t *texts = duckdb_vector_get_data(duckdb_list_vector_get_child(list));
    r->separators.len = 0;
    for (idx_t i = entry.offset; i < entry.offset + entry.length; i++)
        buf_write(&r->separators, &(str){duckdb_string_t_data(&texts[i]), duckdb_string_t_length(texts[i])},
                  sizeof(str));
    r->record.separators = BUF_ITEMS(r->separators, str);
    r->record.separator_count = entry.length;
}

static smew_status add_row(data_reader *r, duckdb_data_chunk chunk, idx_t row, smew_error *err) {
    log_record *out = &r->record;
    bool is_sound = true;
    for (size_t i = 0; i < series_data.schema.count; i++) {
        const parquet_field *f = &series_data.schema.fields[i];
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
        unsigned at = series_data.places[i].index;
        switch (series_data.places[i].kind) {
        case PLACE_NUMBER: out->numbers[at] = integer_at(vector, f, row); break;
        case PLACE_TEXT: out->texts[at] = db_vector_text(vector, row); break;
        case PLACE_MARK: out->marks[at] = is_set(vector, row) ? integer_at(vector, f, row) : 0; break;
        case PLACE_OWN:
            out->own[at] = f->kind == PARQUET_UUID ? read_uuid(r, vector, row) : db_vector_text(vector, row);
            break;
        case PLACE_PARAMS: is_sound = read_params(r, vector, row); break;
        case PLACE_SEPARATORS: read_separators(r, vector, row); break;
        default: break;
        }
    }
    if (r->params.failed || r->tags.failed || r->separators.failed) return err_no_memory(err);
    if (!is_sound)
        return err_set(err, SMEW_IO, -1, "a file holds a parameter that smew could not have written");
    return batch_add(&r->batch, out, err);
}

static smew_status copy_data(log_filer *f, duckdb_result *result, int64_t *rows, smew_error *err) {
    data_reader *r = calloc(1, sizeof *r);
    if (!r) return err_no_memory(err);
    smew_status rc = SMEW_OK;
    for (duckdb_data_chunk chunk; !rc && (chunk = duckdb_fetch_chunk(*result));
         duckdb_destroy_data_chunk(&chunk)) {
        for (idx_t row = 0; !rc && row < duckdb_data_chunk_get_size(chunk); row++, ++*rows) {
            if (filer_is_due(&r->batch, f->table->job.store)) rc = filer_write(f, &r->batch, false, err);
            if (!rc) rc = add_row(r, chunk, row, err);
        }
    }
    if (!rc && duckdb_result_error(result)) rc = db_fail(result, err);
    if (!rc) rc = filer_write(f, &r->batch, true, err);
    batch_free(&r->batch);
    buf_free(&r->params);
    buf_free(&r->tags);
    buf_free(&r->separators);
    free(r);
    return rc;
}

/* ---- Audit events, which are few. They come in the order of their times. ---- */

static void read_column(duckdb_vector vector, const parquet_field *f, const idx_t *rows, uint32_t slots,
                        arena *a, column *out);

static void read_list(duckdb_vector vector, const parquet_field *f, const idx_t *rows, arena *a,
                      column *out) {
    uint32_t *offsets = arena_alloc(a, out->slots + 1, sizeof *offsets);
    for (uint32_t i = 0; offsets && i < out->slots; i++)
        offsets[i + 1] = offsets[i] + (uint32_t)list_at(vector, rows[i]).length;
    idx_t *inner = offsets ? arena_raw(a, offsets[out->slots], sizeof *inner) : NULL;
    column *child = arena_raw(a, 1, sizeof *child);
    if (!inner || !child) return;
    for (uint32_t i = 0; i < out->slots; i++)
        for (uint32_t j = offsets[i]; j < offsets[i + 1]; j++)
            inner[j] = list_at(vector, rows[i]).offset + j - offsets[i];
    read_column(duckdb_list_vector_get_child(vector), f->children, inner, offsets[out->slots], a, child);
    out->offsets = offsets;
    out->children = child;
}

static void read_values(duckdb_vector vector, const parquet_field *f, const idx_t *rows, arena *a,
                        column *out) {
    bool is_text = f->kind == PARQUET_TYPED || f->kind == PARQUET_FIXED;
    uint32_t *present = arena_raw(a, out->slots, sizeof *present);
    int64_t *integers = arena_raw(a, out->slots, sizeof *integers);
    str *texts = arena_raw(a, out->slots, sizeof *texts);
    out->count = 0;
    for (uint32_t i = 0; !a->failed && i < out->slots; i++) {
        if (!is_set(vector, rows[i])) continue;
        str text = is_text ? db_vector_text(vector, rows[i]) : STR("");
        char *copy = is_text ? arena_raw(a, 1, text.len + COLUMN_TEXT_PADDING) : NULL;
        if (copy) texts[out->count] = (str){memcpy(copy, text.ptr, text.len), text.len};
        if (!is_text) integers[out->count] = integer_at(vector, f, rows[i]);
        present[out->count++] = i;
    }
    *out = (column){out->slots, out->count, present, integers, .texts = texts, .text_count = out->count};
}

/* The arena reports a failure. */
static void read_column(duckdb_vector vector, const parquet_field *f, const idx_t *rows, uint32_t slots,
                        arena *a, column *out) {
    *out = (column){.slots = slots, .count = slots};
    if (f->kind == PARQUET_LIST) return read_list(vector, f, rows, a, out);
    if (f->kind != PARQUET_STRUCT) return read_values(vector, f, rows, a, out);
    column *members = arena_raw(a, f->child_count, sizeof *members);
    for (size_t i = 0; members && i < f->child_count; i++)
        read_column(duckdb_struct_vector_get_child(vector, i), &f->children[i], rows, slots, a, &members[i]);
    out->children = members;
}

typedef struct {
    buf pieces; /* column: for each run of rows, one for each field */
    uint32_t runs, rows;
    int64_t day;
    arena memory;
} event_group;

static smew_status write_events(log_filer *f, event_group *g, bool is_last, smew_error *err) {
    size_t fields = series_audit.schema.count, count = g->runs;
    column *pieces = arena_raw(&g->memory, count, sizeof *pieces);
    if (g->memory.failed || g->pieces.failed) return err_no_memory(err);
    if (!count) return SMEW_OK;
    smew_status rc = filer_begin_group(f, g->day, err);
    for (size_t field = 0; field < fields && !rc; field++) {
        for (size_t i = 0; i < count; i++) pieces[i] = BUF_ITEMS(g->pieces, column)[i * fields + field];
        rc = parquet_encode_column(f->encoder, pieces, count, err);
    }
    if (!rc) rc = filer_end_group(f, g->rows, is_last, err);
    g->pieces.len = g->runs = g->rows = 0;
    arena_reset(&g->memory);
    return rc;
}

static smew_status add_events(log_filer *f, event_group *g, duckdb_data_chunk chunk, smew_error *err) {
    enum { TIMESTAMP_COLUMN = 1, GROUP_MEMORY = 512 << 20 };
    const int64_t *times = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, TIMESTAMP_COLUMN));
    for (idx_t from = 0, to = 0, size = duckdb_data_chunk_get_size(chunk); from < size; from = to) {
        int64_t day = times[from] / series_audit.period;
        smew_status rc = SMEW_OK;
        if (day != g->day || g->memory.used > GROUP_MEMORY) rc = write_events(f, g, day != g->day, err);
        if (rc) return rc;
        g->day = day;
        idx_t *rows = arena_raw(&g->memory, size, sizeof *rows);
        column *pieces = buf_push(&g->pieces, series_audit.schema.count * sizeof *pieces);
        if (!rows || !pieces) return err_no_memory(err);
        for (; to < size && times[to] / series_audit.period == day; to++) rows[to - from] = to;
        for (size_t i = 0; i < series_audit.schema.count; i++)
            read_column(duckdb_data_chunk_get_vector(chunk, i), &series_audit.schema.fields[i], rows,
                        (uint32_t)(to - from), &g->memory, &pieces[i]);
        g->rows += (uint32_t)(to - from);
        g->runs++;
    }
    return SMEW_OK;
}

static smew_status copy_events(log_filer *f, duckdb_result *result, int64_t *rows, smew_error *err) {
    event_group g = {0};
    smew_status rc = SMEW_OK;
    for (duckdb_data_chunk chunk; !rc && (chunk = duckdb_fetch_chunk(*result));
         duckdb_destroy_data_chunk(&chunk)) {
        *rows += (int64_t)duckdb_data_chunk_get_size(chunk);
        rc = add_events(f, &g, chunk, err);
    }
    if (!rc && duckdb_result_error(result)) rc = db_fail(result, err);
    if (!rc) rc = write_events(f, &g, true, err);
    buf_free(&g.pieces);
    arena_free(&g.memory);
    return rc;
}

smew_status copy_rows(log_filer *f, const series_source *source, str condition, int64_t *rows,
                      smew_error *err) {
    sqlbuf sql = {0};
    duckdb_result result;
    bool is_data = f->series == &series_data;
    sqlbuf_raw(&sql, "FROM (");
    series_put_rows(&sql, f->series, source);
    sqlbuf_format(&sql, ") WHERE tenant_id = $s AND $q$q", f->tenant, condition,
                  is_data ? STR("") : STR(" ORDER BY timestamp, template_id, old_version, new_version"));
    smew_status rc = db_stream(f->table->job.con, &sql, &result, err);
    if (!rc) rc = is_data ? copy_data(f, &result, rows, err) : copy_events(f, &result, rows, err);
    duckdb_destroy_result(&result);
    return rc;
}
