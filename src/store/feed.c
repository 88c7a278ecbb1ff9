#include "store/feed.h"

#include <stdlib.h>
#include <sys/random.h>

#include "shred/view.h"
#include "store/db.h"
#include "store/vectors.h"

typedef struct {
    const feed_offer *offer;
    size_t column_count, next_batch;
    idx_t *wanted;  /* the written columns that the query reads */
    column *values; /* of the batch in hand */
    uint32_t rows, next_row;
    arena memory, batch_memory, chunk_memory;
    buf scratch;
} feed_scan;

smew_status feed_open(feed_desk *desk, feed_offer *offer, smew_error *err) {
    if (getrandom(&offer->ticket, sizeof offer->ticket, 0) < 0)
        return err_errno(err, "could not get random bytes");
    offer->ticket &= INT64_MAX;
    pthread_mutex_lock(&desk->lock);
    offer->next = desk->offers;
    desk->offers = offer;
    pthread_mutex_unlock(&desk->lock);
    return SMEW_OK;
}

feed_offer *feed_find(feed_desk *desk, int64_t ticket) {
    pthread_mutex_lock(&desk->lock);
    feed_offer *offer = desk->offers;
    while (offer && offer->ticket != ticket) offer = offer->next;
    pthread_mutex_unlock(&desk->lock);
    return offer;
}

void feed_withdraw(feed_desk *desk, const feed_offer *offer) {
    pthread_mutex_lock(&desk->lock);
    feed_offer **link = &desk->offers;
    while (*link && *link != offer) link = &(*link)->next;
    if (*link) *link = offer->next;
    pthread_mutex_unlock(&desk->lock);
}

void feed_add_columns(duckdb_bind_info info, const feed_offer *offer, bool by_position) {
    buf name = {0};
    for (size_t i = 0; i < plan_written_count(offer->plan); i++, name.len = 0) {
        const shred_column *c = plan_written(offer->plan, i);
        if (by_position)
            buf_printf(&name, "c%zu", i);
        else
            buf_append(&name, c->name);
        duckdb_logical_type type = vector_type(c->type);
        duckdb_bind_add_result_column(info, buf_cstr(&name), type);
        duckdb_destroy_logical_type(&type);
    }
    if (name.failed) duckdb_bind_set_error(info, "out of memory");
    duckdb_bind_set_cardinality(info, offer->rows->count, true);
    buf_free(&name);
}

static void bind(duckdb_bind_info info) {
    feed_desk *desk = duckdb_bind_get_extra_info(info);
    duckdb_value argument = duckdb_bind_get_parameter(info, 0);
    int64_t ticket = duckdb_is_null_value(argument) ? -1 : duckdb_get_int64(argument);
    duckdb_destroy_value(&argument);
    feed_offer *offer = feed_find(desk, ticket);
    if (!offer) {
        duckdb_bind_set_error(info, "smew_rows is for smew's own use, during a load");
        return;
    }
    feed_add_columns(info, offer, true);
    duckdb_bind_set_bind_data(info, offer, NULL);
}

static void free_scan(void *data) {
    feed_scan *scan = data;
    arena_free(&scan->memory);
    arena_free(&scan->batch_memory);
    arena_free(&scan->chunk_memory);
    buf_free(&scan->scratch);
    free(scan);
}

/* The caller fills `wanted`. NULL if out of memory. */
static feed_scan *new_scan(const feed_offer *offer, size_t column_count) {
    feed_scan *scan = calloc(1, sizeof *scan);
    if (!scan) return NULL;
    scan->offer = offer;
    scan->column_count = column_count;
    scan->wanted = arena_raw(&scan->memory, column_count, sizeof *scan->wanted);
    scan->values = arena_raw(&scan->memory, column_count, sizeof *scan->values);
    if (scan->wanted && scan->values) return scan;
    free_scan(scan);
    return NULL;
}

static void init(duckdb_init_info info) {
    feed_scan *scan = new_scan(duckdb_init_get_bind_data(info), duckdb_init_get_column_count(info));
    if (!scan) {
        duckdb_init_set_error(info, "out of memory");
        return;
    }
    duckdb_init_set_init_data(info, scan, free_scan);
    for (size_t i = 0; i < scan->column_count; i++) scan->wanted[i] = duckdb_init_get_column_index(info, i);
}

/* NULL for the stand-in that DuckDB asks for when a query only counts rows. */
static const shred_column *wanted_column(const feed_scan *scan, size_t i) {
    const shred_plan *plan = scan->offer->plan;
    return scan->wanted[i] < plan_written_count(plan) ? plan_written(plan, scan->wanted[i]) : NULL;
}

static smew_status open_next_batch(feed_scan *scan, smew_error *err) {
    const batch_header *batch;
    shred_view view;
    arena_reset(&scan->batch_memory);
    smew_status rc = rows_read_batch(scan->offer->rows, scan->next_batch++, &scan->scratch, &batch, err);
    if (!rc) rc = view_open(&view, scan->offer->plan, batch, &scan->batch_memory, err);
    for (size_t i = 0; i < scan->column_count && !rc; i++)
        if (wanted_column(scan, i))
            rc = view_column(&view, wanted_column(scan, i), &scan->batch_memory, &scan->values[i], err);
    scan->rows = rc ? 0 : batch->rows;
    scan->next_row = 0;
    return rc;
}

/* Small batches share a chunk, since DuckDB pays for every column of every chunk. */
static smew_status fill_chunk(feed_scan *scan, duckdb_data_chunk chunk, smew_error *err) {
    uint32_t filled = 0, size = (uint32_t)duckdb_vector_size();
    while (filled < size) {
        if (scan->next_row == scan->rows) {
            if (scan->next_batch == rows_batch_count(scan->offer->rows)) break;
            smew_status rc = open_next_batch(scan, err);
            if (rc) return rc;
        }
        uint32_t from = scan->next_row;
        scan->next_row = scan->rows - from > size - filled ? from + size - filled : scan->rows;
        arena_reset(&scan->chunk_memory);
        for (size_t i = 0; i < scan->column_count; i++) {
            column slice;
            if (wanted_column(scan, i) &&
                (!column_slice(&scan->values[i], from, scan->next_row, &scan->chunk_memory, &slice) ||
                 !vector_fill(duckdb_data_chunk_get_vector(chunk, i), filled, &slice,
                              wanted_column(scan, i)->type)))
                return err_no_memory(err);
        }
        filled += scan->next_row - from;
    }
    duckdb_data_chunk_set_size(chunk, filled);
    return SMEW_OK;
}

static duckdb_data_chunk new_chunk(feed_scan *scan) {
    duckdb_logical_type *types = arena_raw(&scan->memory, scan->column_count, sizeof *types);
    if (!types) return NULL;
    for (size_t i = 0; i < scan->column_count; i++) types[i] = vector_type(wanted_column(scan, i)->type);
    duckdb_data_chunk chunk = duckdb_create_data_chunk(types, scan->column_count);
    for (size_t i = 0; i < scan->column_count; i++) duckdb_destroy_logical_type(&types[i]);
    return chunk;
}

smew_status feed_append(const feed_offer *offer, duckdb_appender appender, smew_error *err) {
    feed_scan *scan = new_scan(offer, plan_written_count(offer->plan));
    if (!scan) return err_no_memory(err);
    for (size_t i = 0; i < scan->column_count; i++) scan->wanted[i] = i;
    duckdb_data_chunk chunk = new_chunk(scan);
    smew_status rc = chunk ? SMEW_OK : err_no_memory(err);
    for (uint64_t left = offer->rows->count; !rc && left; left -= duckdb_data_chunk_get_size(chunk)) {
        if (left < offer->rows->count) duckdb_data_chunk_reset(chunk);
        rc = fill_chunk(scan, chunk, err);
        if (!rc && duckdb_append_data_chunk(appender, chunk)) rc = db_appender_failure(appender, err);
    }
    duckdb_destroy_data_chunk(&chunk);
    free_scan(scan);
    return rc;
}

static void scan_chunk(duckdb_function_info info, duckdb_data_chunk chunk) {
    smew_error err;
    if (fill_chunk(duckdb_function_get_init_data(info), chunk, &err))
        duckdb_function_set_error(info, err.message);
}

void feed_set_scan(duckdb_table_function function) {
    duckdb_table_function_set_init(function, init);
    duckdb_table_function_set_function(function, scan_chunk);
    duckdb_table_function_supports_projection_pushdown(function, true);
}

smew_status feed_register(feed_desk *desk, duckdb_connection con, smew_error *err) {
    *desk = (feed_desk){.lock = PTHREAD_MUTEX_INITIALIZER};
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_logical_type ticket = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_table_function_set_name(function, "smew_rows");
    duckdb_table_function_add_parameter(function, ticket);
    duckdb_table_function_set_extra_info(function, desk, NULL);
    duckdb_table_function_set_bind(function, bind);
    feed_set_scan(function);
    duckdb_state state = duckdb_register_table_function(con, function);
    duckdb_destroy_logical_type(&ticket);
    duckdb_destroy_table_function(&function);
    return state ? err_set(err, SMEW_INTERNAL, -1, "could not register smew_rows with DuckDB") : SMEW_OK;
}
