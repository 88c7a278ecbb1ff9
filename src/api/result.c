/* result.c: a result, a row at a time. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "api/api.h"
#include "query/spell.h"
#include "shred/numeral.h"

struct smew_result {
    smew_connection *con; /* these two are NULL once the stream has ended */
    query_result *source;
    smew_error failure; /* that ended it, if one did */
    size_t rows_given;  /* of the source's chunk; the last of them is the current row */
    uint64_t changed_rows;
    size_t column_count;
    smew_column *columns;
    arena memory, row_memory;
    buf scratch;
};

static smew_type type_of(const query_values *values) {
    if (values->kind == VALUES_BOOLEAN) return SMEW_TYPE_BOOLEAN;
    if (values->kind == VALUES_JSON || values->kind == VALUES_NESTED) return SMEW_TYPE_JSON;
    if (values->kind != VALUES_NUMBER) return spell_is_instant(values) ? SMEW_TYPE_TIME : SMEW_TYPE_TEXT;
    bool is_real = values->type == DUCKDB_TYPE_DOUBLE || values->type == DUCKDB_TYPE_FLOAT || values->scale;
    return is_real ? SMEW_TYPE_REAL : SMEW_TYPE_INTEGER;
}

static void end_stream(smew_result *result) {
    if (result->con) result->con->streaming = NULL;
    query_result_free(result->source);
    result->con = NULL;
    result->source = NULL;
    result->rows_given = 0;
}

void api_orphan_result(smew_result *result) {
    end_stream(result);
    err_fill(&result->failure, SMEW_INVALID, -1, "the result's connection was closed");
}

smew_status api_wrap_result(smew_connection *con, query_result *source, smew_result **out, smew_error *err) {
    smew_result *result = calloc(1, sizeof *result);
    if (!result) {
        query_result_free(source);
        return err_no_memory(err);
    }
    *result = (smew_result){.con = con,
                            .source = source,
                            .changed_rows = source->changed_rows,
                            .column_count = source->column_count};
    con->streaming = result;
    arena *a = &result->memory;
    result->columns = arena_raw(a, source->column_count, sizeof *result->columns);
    for (size_t i = 0; result->columns && i < source->column_count; i++) {
        const query_values *values = &source->columns[i];
        result->columns[i] = (smew_column){arena_copy(a, values->name).ptr,
                                           arena_copy(a, values->type_name).ptr, type_of(values)};
    }
    if (!source->column_count) end_stream(result);
    if (a->failed) {
        smew_result_free(result);
        return err_no_memory(err);
    }
    *out = result;
    return SMEW_OK;
}

void smew_result_free(smew_result *result) {
    if (!result) return;
    end_stream(result);
    arena_free(&result->memory);
    arena_free(&result->row_memory);
    buf_free(&result->scratch);
    free(result);
}

smew_status smew_next(smew_result *result, bool *has_row, smew_error *err) {
    smew_status rc = result->failure.code;
    if (!rc && (result->row_memory.failed || result->scratch.failed)) rc = err_no_memory(&result->failure);
    arena_reset(&result->row_memory);
    if (!rc && result->source && result->rows_given == result->source->rows) {
        result->rows_given = 0;
        rc = query_result_next(result->source, &result->failure);
    }
    *has_row = !rc && result->source && result->source->rows;
    if (*has_row) result->rows_given++;
    if (!*has_row) end_stream(result);
    if (rc) *err = result->failure;
    return rc;
}

size_t smew_column_count(const smew_result *result) { return result->column_count; }
uint64_t smew_changed_rows(const smew_result *result) { return result->changed_rows; }

const smew_column *smew_get_column(const smew_result *result, size_t index) {
    return index < result->column_count ? &result->columns[index] : NULL;
}

bool smew_is_null(const smew_result *result, size_t index) {
    return !result->rows_given || index >= result->column_count ||
           values_is_null(&result->source->columns[index], result->rows_given - 1);
}

static bool holds(const smew_result *result, size_t index, smew_type type) {
    return !smew_is_null(result, index) && result->columns[index].type == type;
}

/* From the vector, since a column that the caster spells has no `data`. */
static const void *data_of(const smew_result *result, size_t index) {
    return duckdb_vector_get_data(duckdb_data_chunk_get_vector(result->source->chunk, index));
}

const char *smew_get_text(smew_result *result, size_t index, size_t *length) {
    str text = {0};
    if (!smew_is_null(result, index))
        text = arena_copy(&result->row_memory, values_text(&result->source->columns[index],
                                                           result->rows_given - 1, &result->scratch));
    if (!text.ptr || result->scratch.failed) text = (str){0};
    if (length) *length = text.len;
    return text.ptr;
}

bool smew_get_bool(smew_result *result, size_t index, bool *out) {
    if (!holds(result, index, SMEW_TYPE_BOOLEAN)) return false;
    *out = ((const bool *)data_of(result, index))[result->rows_given - 1];
    return true;
}

/* The rarer kinds of number go by way of their text, which is exact. */
bool smew_get_int64(smew_result *result, size_t index, int64_t *out) {
    if (!holds(result, index, SMEW_TYPE_INTEGER)) return false;
    const query_values *values = &result->source->columns[index];
    if (values->type == DUCKDB_TYPE_BIGINT) {
        *out = ((const int64_t *)values->data)[result->rows_given - 1];
        return true;
    }
    const char *text = smew_get_text(result, index, NULL);
    errno = 0;
    int64_t value = text ? strtoll(text, NULL, 10) : 0;
    if (!text || errno) return false;
    *out = value;
    return true;
}

bool smew_get_double(smew_result *result, size_t index, double *out) {
    if (!holds(result, index, SMEW_TYPE_REAL) && !holds(result, index, SMEW_TYPE_INTEGER)) return false;
    const query_values *values = &result->source->columns[index];
    size_t row = result->rows_given - 1;
    if (values->type == DUCKDB_TYPE_DOUBLE || values->type == DUCKDB_TYPE_FLOAT) {
        *out = values->type == DUCKDB_TYPE_DOUBLE ? ((const double *)values->data)[row]
                                                  : ((const float *)values->data)[row];
        return true;
    }
    str text;
    text.ptr = smew_get_text(result, index, &text.len);
    double nearest = text.ptr ? numeral_nearest_double(text) : INFINITY;
    if (isfinite(nearest)) *out = nearest;
    return isfinite(nearest);
}

bool smew_get_time(smew_result *result, size_t index, struct timespec *out) {
    if (!holds(result, index, SMEW_TYPE_TIME)) return false;
    return spell_read_instant(result->source->columns[index].type, data_of(result, index),
                              result->rows_given - 1, out);
}
