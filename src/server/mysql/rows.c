/* rows.c: each row goes from DuckDB's vectors into the connection's buffer, which is sent as it fills. */
#include <stdlib.h>

#include "server/mysql/connection.h"

enum { NULL_TEXT = 251, NULL_MAP_OFFSET = 2, MICROS_DIGITS = 6 };

static void put_text_row(mysql_connection *c, const query_result *result, size_t row) {
    buf *out = &c->wire.out;
    for (const query_values *v = result->columns, *end = v + result->column_count; v < end; v++) {
        if (values_is_null(v, row))
            buf_put(out, (char)NULL_TEXT);
        else
            packet_put_text(out, values_text(v, row, &c->scratch));
    }
}

/* ---- Binary rows ---- */

/* The bytes of a number, if the vector holds it just as the protocol does; otherwise 0. */
static size_t native_width(const query_values *values, mysql_field field) {
    if (values->cast) return 0;
    switch (values->type) {
    case DUCKDB_TYPE_BOOLEAN:
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_UTINYINT: return field == FIELD_TINY;
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_USMALLINT: return field == FIELD_SHORT ? 2 : 0;
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_UINTEGER: return field == FIELD_LONG ? 4 : 0;
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_UBIGINT: return field == FIELD_LONGLONG ? 8 : 0;
    case DUCKDB_TYPE_FLOAT: return field == FIELD_FLOAT ? 4 : 0;
    case DUCKDB_TYPE_DOUBLE: return field == FIELD_DOUBLE ? 8 : 0;
    default: return 0;
    }
}

/* Takes digits, and then the mark if it follows. */
static uint64_t take_number(str *text, char mark) {
    uint64_t value = 0;
    for (; text->len && ascii_is_digit(*text->ptr); *text = str_skip(*text, 1))
        value = value * 10 + (uint64_t)(*text->ptr - '0');
    if (text->len && *text->ptr == mark) *text = str_skip(*text, 1);
    return value;
}

static bool put_integer(buf *out, str text, size_t width, bool is_unsigned) {
    enum { MOST_DIGITS = 20 };
    bool is_negative = text.len && *text.ptr == '-';
    text = str_skip(text, is_negative);
    if (text.len > MOST_DIGITS ||
        (text.len == MOST_DIGITS && memcmp(text.ptr, "18446744073709551615", text.len) > 0))
        return false;
    uint64_t magnitude = take_number(&text, '\0'), most = UINT64_MAX >> (64 - 8 * width + !is_unsigned);
    packet_put_integer(out, is_negative ? -magnitude : magnitude, width);
    return !text.len && (is_negative ? !is_unsigned && magnitude <= most + 1 : magnitude <= most);
}

static bool put_real(buf *out, str text, bool is_single) {
    char copy[64], *end;
    if (text.len >= sizeof copy) return false;
    *(char *)mempcpy(copy, text.ptr, text.len) = '\0';
    double value = strtod(copy, &end);
    float single = (float)value;
    buf_write(out, is_single ? (void *)&single : &value, is_single ? sizeof single : sizeof value);
    return !*end;
}

static uint32_t take_micros(str *text) {
    uint32_t micros = 0;
    size_t count = 0;
    for (; text->len && ascii_is_digit(*text->ptr); *text = str_skip(*text, 1))
        if (count++ < MICROS_DIGITS) micros = micros * 10 + (uint32_t)(*text->ptr - '0');
    for (; count < MICROS_DIGITS; count++) micros *= 10;
    return micros;
}

/* From the dialect's text, which is already in the session's time zone. */
static bool put_moment(buf *out, str text, mysql_field field) {
    uint64_t year = 0, hours;
    if (field == FIELD_TIME) {
        bool is_negative = text.len && *text.ptr == '-';
        text = str_skip(text, is_negative);
        hours = take_number(&text, ':');
        buf_put(out, 12);
        buf_put(out, (char)is_negative);
        packet_put_integer(out, hours / 24, 4);
    } else {
        buf_put(out, field == FIELD_DATE ? 4 : 11);
        packet_put_integer(out, year = take_number(&text, '-'), 2);
        packet_put_integer(out, take_number(&text, '-'), 1);
        packet_put_integer(out, take_number(&text, ' '), 1);
        hours = field == FIELD_DATE ? 0 : take_number(&text, ':');
    }
    if (field != FIELD_DATE) {
        packet_put_integer(out, hours % 24, 1);
        packet_put_integer(out, take_number(&text, ':'), 1);
        packet_put_integer(out, take_number(&text, '.'), 1);
        packet_put_integer(out, take_micros(&text), 4);
    }
    return !text.len && year <= UINT16_MAX;
}

static bool put_from_text(buf *out, str text, mysql_field field, bool is_unsigned) {
    size_t width = packet_integer_width(field);
    if (width) return put_integer(out, text, width, is_unsigned);
    switch (field) {
    case FIELD_FLOAT:
    case FIELD_DOUBLE: return put_real(out, text, field == FIELD_FLOAT);
    case FIELD_DATE:
    case FIELD_DATETIME:
    case FIELD_TIMESTAMP:
    case FIELD_TIME: return put_moment(out, text, field);
    default: packet_put_text(out, text); return true;
    }
}

static smew_status put_binary_row(mysql_connection *c, const query_result *result, size_t row,
                                  smew_error *err) {
    buf *out = &c->wire.out;
    size_t nulls = out->len + 1;
    if (!buf_push(out, 1 + (result->column_count + NULL_MAP_OFFSET + 7) / 8)) return err_no_memory(err);
    for (size_t i = 0, bit = NULL_MAP_OFFSET; i < result->column_count; i++, bit++) {
        const query_values *values = &result->columns[i];
        if (values_is_null(values, row)) {
            out->ptr[nulls + bit / 8] = (char)(out->ptr[nulls + bit / 8] | 1 << bit % 8);
            continue;
        }
        dialect_type type = result->labels[i].type;
        mysql_field field = mysql_field_of(type);
        size_t width = native_width(values, field);
        if (width) {
            buf_write(out, (const char *)values->data + row * width, width);
            continue;
        }
        str text = values_text(values, row, &c->scratch);
        if (!put_from_text(out, text, field, type.is_unsigned))
            return err_set(err, SMEW_INVALID, -1,
                           "Out of Range Error: MySQL's type for the column \"%.*s\" cannot hold %.*s",
                           STR_ARG(values->name), STR_ARG(text));
    }
    return SMEW_OK;
}

/* ---- Results ---- */

static smew_status send_chunk(mysql_connection *c, const query_result *result, size_t rows, bool is_binary,
                              smew_error *err) {
    buf *out = &c->wire.out;
    for (size_t row = 0; row < rows; row++) {
        size_t start = packet_begin(out);
        smew_status rc = is_binary ? put_binary_row(c, result, row, err) : SMEW_OK;
        if (!is_binary) put_text_row(c, result, row);
        if (!rc) rc = buf_status(&c->scratch, err);
        if (rc) {
            out->len = start;
            return rc;
        }
        mysql_end_packet(c, start);
        if (!wire_flush_if_full(&c->wire)) return err_set(err, SMEW_CANCELLED, -1, "the client has gone");
    }
    return SMEW_OK;
}

static void send_columns(mysql_connection *c, const query_result *result) {
    size_t start = packet_begin(&c->wire.out);
    packet_put_length(&c->wire.out, result->column_count);
    mysql_end_packet(c, start);
    for (size_t i = 0; i < result->column_count; i++) {
        dialect_column label = result->labels[i];
        if (label.type.kind == DIALECT_OTHER && result->columns[i].kind >= VALUES_JSON)
            label.type.kind = DIALECT_JSON;
        mysql_send_column(c, &label, false);
    }
    mysql_send_end(c);
}

static smew_status send_rows(mysql_connection *c, query_result *result, bool is_binary, uint64_t row_limit,
                             smew_error *err) {
    smew_status rc = query_result_next(result, err);
    if (!rc) send_columns(c, result);
    while (!rc && result->rows && row_limit) {
        size_t rows = result->rows < row_limit ? result->rows : row_limit;
        row_limit -= rows;
        rc = send_chunk(c, result, rows, is_binary, err);
        if (!rc) rc = query_result_next(result, err);
    }
    if (!rc) mysql_send_end(c);
    return rc;
}

smew_status mysql_send_result(mysql_connection *c, query_result *result, bool is_binary, uint64_t row_limit,
                              smew_error *err) {
    smew_status rc = SMEW_OK;
    c->client.failure.code = SMEW_OK;
    c->client.row_count = result->column_count ? -1 : (int64_t)result->changed_rows;
    if (result->column_count)
        rc = send_rows(c, result, is_binary, row_limit, err);
    else
        mysql_send_ok(c, result->changed_rows, result->insert_id);
    /* The client need not wait while a read is tidied away. */
    if (!rc && !c->has_more && result->column_count) wire_flush(&c->wire);
    query_result_free(result);
    if (c->scratch.capacity > WIRE_BLOCK_BYTES || c->scratch.failed) buf_free(&c->scratch);
    return rc;
}
