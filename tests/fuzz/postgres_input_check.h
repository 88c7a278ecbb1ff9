/* What must hold for any bytes that a PostgreSQL client sends: messages, binary values and COPY. */
#pragma once
#include <assert.h>

#include "server/postgres/binary.h"
#include "server/postgres/copy_format.h"

/* A message that is taken accounts for all its values, and so a cut one is never taken. */
static inline bool check_message(char type, str body) {
    pg_request request;
    if (!pg_read_request(type, body, &request)) return false;
    pg_reader values = {.rest = request.values};
    for (size_t i = 0; i < request.value_count; i++) {
        pg_take_value(&values);
        pg_is_binary(request.value_formats, i);
    }
    assert(pg_is_whole(&values));
    assert(!body.len || type == 'd' || type == 'F' ||
           !pg_read_request(type, (str){body.ptr, body.len - 1}, &request));
    return true;
}

/* A value that is taken has a text, whose binary form has that text again. */
static inline bool check_value(pg_type type, str bytes) {
    buf text = {0}, binary = {0}, again = {0};
    pg_binary_from_text(&binary, type, bytes);
    binary.len = 0;
    bool is_taken = pg_binary_to_text(&text, type, bytes);
    if (is_taken && pg_binary_from_text(&binary, type, buf_str(&text)) && !type.is_array) {
        assert(pg_binary_to_text(&again, type, buf_str(&binary)));
        /* A numeric may lose its leading zeros, and the sign of zero. */
        assert(type.base->oid == PG_NUMERIC || str_equal(buf_str(&text), buf_str(&again)));
    }
    buf_free(&text);
    buf_free(&binary);
    buf_free(&again);
    return is_taken;
}

/* Reads two columns, from data that is cut at `cut`, and appends each cell with its length. */
static inline bool read_copy(const copy_statement *copy, str data, size_t cut, buf *cells) {
    const copy_column columns[] = {{STR("a"), .type = pg_type_with_oid(PG_TEXT)},
                                   {STR("b"), .type = pg_type_with_oid(PG_TEXT)}};
    copy_reader reader = {.copy = copy, .columns = columns, .column_count = COUNT_OF(columns)};
    smew_error err;
    str rest = {data.ptr, cut};
    bool is_read = !copy_take_rows(&reader, &rest, false, &err);
    rest.len += data.len - cut;
    is_read = is_read && !copy_take_rows(&reader, &rest, true, &err);
    for (size_t i = 0; is_read && i < BUF_COUNT(reader.cells, str); i++) {
        str cell = BUF_ITEMS(reader.cells, str)[i];
        pg_put_int(cells, cell.ptr ? cell.len : UINT32_MAX, 4);
        if (cell.ptr) buf_append(cells, cell);
    }
    copy_reader_free(&reader);
    return is_read;
}

/* Where the data is cut makes no difference. */
static inline bool check_copy(str statement, str data, size_t cut) {
    copy_statement copy;
    smew_error err;
    buf whole = {0}, parts = {0};
    bool is_valid = !copy_read_statement(statement, &copy, &err),
         is_read = is_valid && read_copy(&copy, data, 0, &whole);
    assert(!is_valid || is_read == read_copy(&copy, data, cut, &parts));
    assert(str_equal(buf_str(&whole), buf_str(&parts)));
    buf_free(&whole);
    buf_free(&parts);
    copy_statement_free(&copy);
    return is_read;
}

static const uint32_t checked_oids[] = {
#define PG_TYPE(constant, oid, array_oid, ...) oid, array_oid,
#include "query/postgres/types.def"
#undef PG_TYPE
};
