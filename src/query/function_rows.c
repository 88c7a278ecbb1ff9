/* function_rows.c: table functions whose few rows are known when they bind. */
#include <stdlib.h>

#include "query/functions.h"

typedef struct {
    const function_field *columns;
    db_rows rows;
    str refusal;
    arena memory;
} known_rows;

static void free_rows(void *data) {
    arena_free(&((known_rows *)data)->memory);
    free(data);
}

void functions_bind_rows(duckdb_bind_info info, const function_field *columns, const db_rows *rows,
                         const char *refusal) {
    for (const function_field *field = columns; field->name; field++) {
        duckdb_logical_type type = duckdb_create_logical_type(field->type);
        duckdb_bind_add_result_column(info, field->name, type);
        duckdb_destroy_logical_type(&type);
    }
    known_rows *known = calloc(1, sizeof *known);
    if (known) {
        duckdb_bind_set_bind_data(info, known, free_rows);
        arena *a = &known->memory;
        size_t count = rows->rows * rows->columns;
        str *cells = arena_alloc(a, count, sizeof *cells);
        for (size_t i = 0; cells && i < count; i++)
            if (rows->cells[i].ptr) cells[i] = arena_copy(a, rows->cells[i]);
        known->columns = columns;
        known->rows = (db_rows){rows->rows, rows->columns, cells};
        if (refusal) known->refusal = arena_copy(a, str_of(refusal));
    }
    if (!known || known->memory.failed) duckdb_bind_set_error(info, "out of memory");
}

static void start_scan(duckdb_init_info info) {
    const known_rows *known = duckdb_init_get_bind_data(info);
    size_t *next_row = calloc(1, sizeof *next_row);
    if (next_row) duckdb_init_set_init_data(info, next_row, free);
    if (!next_row || known->refusal.ptr)
        duckdb_init_set_error(info, next_row ? known->refusal.ptr : "out of memory");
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
    size_t *next_row = duckdb_function_get_init_data(info);
    idx_t count = 0;
    for (; *next_row < known->rows.rows && count < duckdb_vector_size(); ++*next_row, count++)
        for (size_t i = 0; i < known->rows.columns; i++)
            put_cell(duckdb_data_chunk_get_vector(chunk, i), known->columns[i].type, count,
                     db_cell(&known->rows, *next_row, i));
    duckdb_data_chunk_set_size(chunk, count);
}

void functions_scan_rows(duckdb_table_function function) {
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_function(function, scan_chunk);
}
