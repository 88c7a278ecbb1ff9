#include "store/bound.h"

#include <assert.h>

static void put_value(bound_sql *b, duckdb_value value) {
    buf_write(&b->values, &value, sizeof value);
    if (b->values.failed) duckdb_destroy_value(&value);
    b->sql.text.failed |= !value;
    sqlbuf_raw(&b->sql, "$");
    sqlbuf_int(&b->sql, (int64_t)BUF_COUNT(b->values, duckdb_value));
}

void bound_put_text(bound_sql *b, str text) {
    put_value(b, duckdb_create_varchar_length(text.ptr, text.len));
}
void bound_put_blob(bound_sql *b, str bytes) {
    put_value(b, duckdb_create_blob((const uint8_t *)bytes.ptr, bytes.len));
}
void bound_put_int(bound_sql *b, int64_t value) { put_value(b, duckdb_create_int64(value)); }

void bound_free(bound_sql *b) {
    for (size_t i = 0; i < BUF_COUNT(b->values, duckdb_value); i++)
        duckdb_destroy_value(&BUF_ITEMS(b->values, duckdb_value)[i]);
    buf_free(&b->values);
    sqlbuf_free(&b->sql);
}

static smew_status fail(duckdb_prepared_statement statement, smew_error *err) {
    const char *message = duckdb_prepare_error(statement);
    return err_set(err, SMEW_INVALID, -1, "%s", message ? message : "DuckDB gave no reason for a failure");
}

smew_status bound_start(duckdb_connection con, bound_sql *b, duckdb_result *out, smew_error *err) {
    *out = (duckdb_result){0};
    const char *text;
    duckdb_prepared_statement statement = NULL;
    smew_status rc = sqlbuf_finish(&b->sql, &text, err);
    if (!rc && duckdb_prepare(con, text, &statement)) rc = fail(statement, err);
    for (size_t i = 0; !rc && i < BUF_COUNT(b->values, duckdb_value); i++)
        if (duckdb_bind_value(statement, i + 1, BUF_ITEMS(b->values, duckdb_value)[i]))
            rc = fail(statement, err);
    if (!rc && duckdb_execute_prepared_streaming(statement, out)) rc = db_fail(out, err);
    duckdb_destroy_prepare(&statement);
    bound_free(b);
    return rc;
}

smew_status bound_open(duckdb_connection con, bound_sql *b, bound_rows *out, smew_error *err) {
    *out = (bound_rows){0};
    smew_status rc = bound_start(con, b, &out->result, err);
    return rc ? rc : bound_next(out, err);
}

smew_status bound_next(bound_rows *r, smew_error *err) {
    if (++r->row < r->rows) return SMEW_OK;
    duckdb_destroy_data_chunk(&r->chunk);
    r->chunk = duckdb_fetch_chunk(r->result);
    r->row = 0;
    r->rows = r->chunk ? duckdb_data_chunk_get_size(r->chunk) : 0;
    r->is_done = !r->rows;
    if (r->is_done) return duckdb_result_error(&r->result) ? db_fail(&r->result, err) : SMEW_OK;
    size_t columns = duckdb_data_chunk_get_column_count(r->chunk);
    assert(columns <= BOUND_MAX_COLUMNS);
    for (size_t i = 0; i < columns; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(r->chunk, i);
        r->data[i] = duckdb_vector_get_data(vector);
        r->validity[i] = duckdb_vector_get_validity(vector);
    }
    return SMEW_OK;
}

void bound_close(bound_rows *r) {
    duckdb_destroy_data_chunk(&r->chunk);
    duckdb_destroy_result(&r->result);
}
