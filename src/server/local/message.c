#include "server/local/message.h"

#include <stdio.h>

enum { LONGEST_NUMBER = 10, MOST_CHUNK_ROWS = 1 << 17 };

static char *write_number(char *at, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

void message_put_number(buf *out, uint64_t number) {
    if (buf_reserve(out, LONGEST_NUMBER))
        out->len = (size_t)(write_number(out->ptr + out->len, number) - out->ptr);
}

void message_put_text(buf *out, str text) {
    if (!buf_reserve(out, LONGEST_NUMBER + text.len + 1)) return;
    char *at = write_number(out->ptr + out->len, text.len);
    if (text.len) memcpy(at, text.ptr, text.len);
    at[text.len] = '\0';
    out->len = (size_t)(at - out->ptr) + text.len + 1;
}

static str take_bytes(message_reader *in, uint64_t count) {
    in->is_damaged |= count > in->rest.len;
    if (in->is_damaged) return STR("");
    str bytes = {in->rest.ptr, count};
    in->rest = str_skip(in->rest, count);
    return bytes;
}

uint64_t message_take_number(message_reader *in, uint64_t most) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*take_bytes(in, 1).ptr;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte >= 0x80) continue;
        in->is_damaged |= number > most;
        return in->is_damaged ? 0 : number;
    }
    in->is_damaged = true;
    return 0;
}

str message_take_text(message_reader *in) {
    str text = take_bytes(in, message_take_number(in, UINT64_MAX));
    in->is_damaged |= *take_bytes(in, 1).ptr != '\0';
    return in->is_damaged ? STR("") : text;
}

smew_status message_status(const message_reader *in, smew_error *err) {
    return in->is_damaged ? err_set(err, SMEW_INVALID, -1, "a message on the local socket is damaged")
                          : SMEW_OK;
}

void message_put_build_name(buf *out) {
    buf_printf(out, "smew %s (DuckDB %s, local protocol %d)", SMEW_VERSION, duckdb_library_version(),
               MESSAGE_PROTOCOL);
}

void message_put_error(buf *out, const smew_error *err) {
    message_put_number(out, err->code);
    message_put_number(out, (uint64_t)err->pos);
    message_put_text(out, str_of(err->message));
    message_put_text(out, str_of(err->hint));
}

smew_status message_take_error(message_reader *in, smew_error *err) {
    err->code = (smew_status)message_take_number(in, SMEW_DENIED);
    err->pos = (int64_t)message_take_number(in, UINT64_MAX);
    snprintf(err->message, sizeof err->message, "%s", message_take_text(in).ptr);
    snprintf(err->hint, sizeof err->hint, "%s", message_take_text(in).ptr);
    in->is_damaged |= err->code == SMEW_OK;
    return in->is_damaged ? message_status(in, err) : err->code;
}

void message_put_rows(buf *out, const db_rows *rows) {
    message_put_number(out, rows->columns);
    message_put_number(out, rows->rows);
    for (size_t i = 0; i < rows->rows * rows->columns; i++) {
        message_put_number(out, rows->cells[i].ptr != NULL);
        if (rows->cells[i].ptr) message_put_text(out, rows->cells[i]);
    }
}

/* Each cell takes a byte at least, which bounds what a damaged count can allocate. */
smew_status message_take_rows(message_reader *in, arena *a, db_rows *out, smew_error *err) {
    out->columns = message_take_number(in, UINT32_MAX);
    out->rows = message_take_number(in, out->columns ? in->rest.len / out->columns : 0);
    out->cells = arena_alloc(a, out->rows * out->columns, sizeof *out->cells);
    for (size_t i = 0; out->cells && i < out->rows * out->columns; i++)
        if (message_take_number(in, 1)) out->cells[i] = arena_copy(a, message_take_text(in));
    return a->failed ? err_no_memory(err) : message_status(in, err);
}

void message_put_head(buf *out, const query_result *result) {
    message_put_number(out, result->kind);
    message_put_number(out, result->changed_rows);
    message_put_number(out, result->column_count);
    for (const query_values *c = result->columns; c != result->columns + result->column_count; c++) {
        message_put_text(out, c->name);
        message_put_text(out, c->type_name);
        message_put_number(out, c->type);
        message_put_number(out, c->kind);
    }
}

smew_status message_take_head(message_reader *in, query_result *result, smew_error *err) {
    arena *a = &result->memory;
    result->kind = (query_result_kind)message_take_number(in, QUERY_PLAN);
    result->changed_rows = message_take_number(in, UINT64_MAX);
    result->column_count = message_take_number(in, in->rest.len);
    result->columns = arena_alloc(a, result->column_count, sizeof *result->columns);
    for (size_t i = 0; result->columns && i < result->column_count; i++) {
        query_values *c = &result->columns[i];
        c->name = arena_copy(a, message_take_text(in));
        c->type_name = arena_copy(a, message_take_text(in));
        c->type = (duckdb_type)message_take_number(in, UINT8_MAX);
        c->kind = (values_kind)message_take_number(in, VALUES_NESTED);
    }
    return a->failed ? err_no_memory(err) : message_status(in, err);
}

static size_t validity_words(size_t rows) { return (rows + 63) / 64; }

/* A column is a flag, DuckDB's validity mask if that is set, and the text of each value that is not NULL. */
void message_put_chunk(buf *out, const query_result *result, bool with_values) {
    buf scratch = {0};
    message_put_number(out, result->rows);
    for (size_t i = 0; with_values && result->rows && i < result->column_count; i++) {
        const query_values *c = &result->columns[i];
        message_put_number(out, c->validity != NULL);
        if (c->validity) buf_write(out, c->validity, validity_words(result->rows) * sizeof *c->validity);
        for (size_t row = 0; row < result->rows; row++)
            if (!values_is_null(c, row)) message_put_text(out, values_text(c, row, &scratch));
    }
    out->failed |= scratch.failed;
    buf_free(&scratch);
}

static void take_values(message_reader *in, query_values *c, size_t rows, arena *a) {
    c->validity = NULL;
    if (message_take_number(in, 1)) {
        str mask = take_bytes(in, validity_words(rows) * sizeof *c->validity);
        c->validity = (const void *)arena_copy(a, mask).ptr; /* which aligns it */
    }
    str *texts = arena_raw(a, rows, sizeof *texts);
    c->cast = texts;
    for (size_t row = 0; !a->failed && !in->is_damaged && row < rows; row++)
        if (!values_is_null(c, row)) texts[row] = message_take_text(in);
}

smew_status message_take_chunk(message_reader *in, query_result *result, bool with_values, smew_error *err) {
    arena *a = &result->chunk_memory;
    arena_reset(a);
    size_t rows = message_take_number(in, MOST_CHUNK_ROWS);
    for (size_t i = 0; with_values && rows && !in->is_damaged && i < result->column_count; i++)
        take_values(in, &result->columns[i], rows, a);
    smew_status rc = a->failed ? err_no_memory(err) : message_status(in, err);
    result->rows = rc ? 0 : rows;
    return rc;
}
