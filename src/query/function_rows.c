/* function_rows.c: table functions whose few rows are known when they bind, or made at once when they run. */
#include <stdlib.h>

#include "query/functions.h"

typedef struct {
    const function_field *columns;
    db_rows rows;
    str refusal;
    arena memory;
    functions_producer *produce;
    void *job;
    duckdb_delete_callback_t free_job;
} known_rows;

typedef struct {
    db_rows rows;
    size_t next_row;
    arena memory;
} row_scan;

static void free_rows(void *data) {
    known_rows *known = data;
    if (known->job) known->free_job(known->job);
    arena_free(&known->memory);
    free(known);
}

static void free_scan(void *data) {
    arena_free(&((row_scan *)data)->memory);
    free(data);
}

static known_rows *bind_columns(duckdb_bind_info info, const function_field *columns) {
    for (const function_field *field = columns; field->name; field++) {
        duckdb_logical_type type = duckdb_create_logical_type(field->type);
        duckdb_bind_add_result_column(info, field->name, type);
        duckdb_destroy_logical_type(&type);
    }
    known_rows *known = calloc(1, sizeof *known);
    if (!known) return NULL;
    duckdb_bind_set_bind_data(info, known, free_rows);
    known->columns = columns;
    return known;
}

void functions_bind_job(duckdb_bind_info info, const function_field *columns, functions_producer *produce,
                        void *job, duckdb_delete_callback_t free_job) {
    known_rows *known = bind_columns(info, columns);
    if (known) {
        *known = (known_rows){columns, .produce = produce, .job = job, .free_job = free_job};
    } else {
        free_job(job);
        duckdb_bind_set_error(info, "out of memory");
    }
}

void functions_bind_rows(duckdb_bind_info info, const function_field *columns, const db_rows *rows,
                         const char *refusal) {
    known_rows *known = bind_columns(info, columns);
    if (known) {
        arena *a = &known->memory;
        size_t count = rows->rows * rows->columns;
        str *cells = arena_alloc(a, count, sizeof *cells);
        for (size_t i = 0; cells && i < count; i++)
            if (rows->cells[i].ptr) cells[i] = arena_copy(a, rows->cells[i]);
        known->rows = (db_rows){rows->rows, rows->columns, cells};
        if (refusal) known->refusal = arena_copy(a, str_of(refusal));
    }
    if (!known || known->memory.failed) duckdb_bind_set_error(info, "out of memory");
}

/* A job runs here, on the caller's thread. In the scan it would take one of DuckDB's from its own queries. */
static void start_scan(duckdb_init_info info) {
    const known_rows *known = duckdb_init_get_bind_data(info);
    row_scan *scan = malloc(sizeof *scan);
    if (!scan) return duckdb_init_set_error(info, "out of memory");
    *scan = (row_scan){.rows = known->rows};
    duckdb_init_set_init_data(info, scan, free_scan);
    smew_error err;
    if (known->refusal.ptr) duckdb_init_set_error(info, known->refusal.ptr);
    if (known->produce && known->produce(known->job, &scan->memory, &scan->rows, &err))
        duckdb_init_set_error(info, functions_message(&err));
}

static void put_cell(duckdb_vector vector, duckdb_type type, idx_t row, str cell) {
    if (!cell.ptr) {
        duckdb_vector_ensure_validity_writable(vector);
        duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
    } else if (type == DUCKDB_TYPE_BOOLEAN) {
        ((bool *)duckdb_vector_get_data(vector))[row] = db_true(cell);
    } else if (type == DUCKDB_TYPE_INTEGER) {
        ((int32_t *)duckdb_vector_get_data(vector))[row] = (int32_t)db_int(cell);
    } else if (type == DUCKDB_TYPE_BIGINT) {
        ((int64_t *)duckdb_vector_get_data(vector))[row] = db_int(cell);
    } else if (type == DUCKDB_TYPE_DOUBLE) {
        ((double *)duckdb_vector_get_data(vector))[row] = (double)db_int(cell) / 1000;
    } else {
        duckdb_vector_assign_string_element_len(vector, row, cell.ptr, cell.len);
    }
}

static void scan_chunk(duckdb_function_info info, duckdb_data_chunk chunk) {
    const known_rows *known = duckdb_function_get_bind_data(info);
    row_scan *scan = duckdb_function_get_init_data(info);
    idx_t count = 0;
    for (; scan->next_row < scan->rows.rows && count < duckdb_vector_size(); scan->next_row++, count++)
        for (size_t i = 0; i < scan->rows.columns; i++)
            put_cell(duckdb_data_chunk_get_vector(chunk, i), known->columns[i].type, count,
                     db_cell(&scan->rows, scan->next_row, i));
    duckdb_data_chunk_set_size(chunk, count);
}

void functions_scan_rows(duckdb_table_function function) {
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_function(function, scan_chunk);
}
