/* binary.c: arrays, and the short way for values of a fixed width. An array is
 *
 *   dimensions:4  has_nulls:4  element oid:4  (length:4 lower bound:4) for each dimension  values */
#include "server/postgres/binary.h"

#include "server/postgres/scalars.h"
#include "shred/scan.h"

enum { MOST_DIMENSIONS = 6 };

typedef struct {
    const pg_base_type *base;
    size_t dimensions;
    uint32_t lengths[MOST_DIMENSIONS];
    bool has_nulls;
    buf element, values;
} array;

smew_status pg_check_text(str text, smew_error *err) {
    if (!text.len || (scan_best()->is_utf8(text) && !memchr(text.ptr, '\0', text.len))) return SMEW_OK;
    int len;
    while (*text.ptr && (len = (uint8_t)*text.ptr < 0x80 ? 1 : scan_utf8_character(text)) > 0)
        text = str_skip(text, (size_t)len);
    err_fill(err, SMEW_INVALID, -1, "invalid byte sequence for encoding \"UTF8\": 0x%02x",
             (uint8_t)*text.ptr);
    err_hint(err, "Send text as UTF-8, with no NUL character.");
    return SMEW_INVALID;
}

static void decode_element(buf *out, array *a, pg_reader *r) {
    str value = pg_take_value(r);
    if (!value.ptr) return buf_append(out, STR("NULL"));
    a->element.len = 0;
    r->is_broken |= !pg_binary_to_text(&a->element, (pg_type){.base = a->base}, value);
    buf_put(out, '"');
    for (size_t i = 0; i < a->element.len; i++) {
        if (a->element.ptr[i] == '"' || a->element.ptr[i] == '\\') buf_put(out, '\\');
        buf_put(out, a->element.ptr[i]);
    }
    buf_put(out, '"');
}

static void decode_dimension(buf *out, array *a, size_t depth, pg_reader *r) {
    if (depth == a->dimensions) return decode_element(out, a, r);
    for (uint32_t i = 0; i < a->lengths[depth] && !r->is_broken; i++) {
        buf_put(out, i ? ',' : '{');
        decode_dimension(out, a, depth + 1, r);
    }
    buf_put(out, '}');
}

static void decode_array(buf *out, pg_reader *r) {
    array a = {.dimensions = pg_take_int(r, 4)};
    pg_take_int(r, 4);
    pg_type element = pg_type_with_oid((uint32_t)pg_take_int(r, 4));
    a.base = element.base;
    r->is_broken |= !element.base || element.is_array || a.dimensions > MOST_DIMENSIONS;
    bool is_empty = !a.dimensions;
    for (size_t i = 0; !r->is_broken && i < a.dimensions; i++) {
        is_empty |= !(a.lengths[i] = (uint32_t)pg_take_int(r, 4));
        pg_take_int(r, 4); /* DuckDB's lists all start at 1 */
    }
    if (is_empty) buf_append(out, STR("{}"));
    if (!is_empty && !r->is_broken) decode_dimension(out, &a, 0, r);
    out->failed |= a.element.failed;
    buf_free(&a.element);
}

bool pg_binary_to_text(buf *out, pg_type type, str binary) {
    pg_reader r = {.rest = binary};
    if (type.is_array)
        decode_array(out, &r);
    else
        pg_codec_of(type.base).decode(out, type.base, &r);
    return pg_is_whole(&r);
}

static bool encode_element(array *a, str *text) {
    bool is_quoted = pg_accept(text, STR("\""));
    a->element.len = 0;
    while (text->len && (is_quoted ? *text->ptr != '"' : *text->ptr != ',' && *text->ptr != '}')) {
        if (text->len > 1) pg_accept(text, STR("\\"));
        buf_put(&a->element, *text->ptr);
        *text = str_skip(*text, 1);
    }
    if (!is_quoted && str_equal(buf_str(&a->element), STR("NULL"))) {
        pg_put_int(&a->values, UINT32_MAX, 4);
        return a->has_nulls = true;
    }
    size_t start = pg_begin_value(&a->values);
    bool is_valid = pg_codec_of(a->base).encode(&a->values, a->base, buf_str(&a->element));
    pg_end_value(&a->values, start);
    return is_valid && (!is_quoted || pg_accept(text, STR("\"")));
}

/* DuckDB's lists of lists may be ragged, and PostgreSQL's arrays may not. */
static bool encode_dimension(array *a, size_t depth, str *text) {
    if (depth == a->dimensions) return encode_element(a, text);
    if (!pg_accept(text, STR("{")) || str_starts_with(*text, STR("}"))) return false;
    uint32_t length = 1;
    for (;; length++) {
        if (!encode_dimension(a, depth + 1, text)) return false;
        if (!pg_accept(text, STR(","))) break;
    }
    if (!a->lengths[depth]) a->lengths[depth] = length;
    return a->lengths[depth] == length && pg_accept(text, STR("}"));
}

static bool encode_array(buf *out, const pg_base_type *base, str text) {
    array a = {.base = base};
    bool is_valid = pg_accept(&text, STR("{}"));
    while (a.dimensions < text.len && text.ptr[a.dimensions] == '{') a.dimensions++;
    if (!is_valid)
        is_valid = a.dimensions && a.dimensions <= MOST_DIMENSIONS && encode_dimension(&a, 0, &text);
    is_valid &= !text.len;
    pg_put_int(out, a.dimensions, 4);
    pg_put_int(out, a.has_nulls, 4);
    pg_put_int(out, base->oid, 4);
    for (size_t i = 0; is_valid && i < a.dimensions; i++)
        pg_put_int(out, (uint64_t)a.lengths[i] << 32 | 1, 8);
    buf_append(out, buf_str(&a.values));
    out->failed |= a.element.failed || a.values.failed;
    buf_free(&a.element);
    buf_free(&a.values);
    return is_valid;
}

bool pg_binary_from_text(buf *out, pg_type type, str text) {
    return type.is_array ? encode_array(out, type.base, text)
                         : pg_codec_of(type.base).encode(out, type.base, text);
}

static bool has_same_layout(pg_oid oid, duckdb_type type) {
    return (oid == PG_INT8 && type == DUCKDB_TYPE_BIGINT) ||
           (oid == PG_INT4 && type == DUCKDB_TYPE_INTEGER) ||
           (oid == PG_FLOAT8 && type == DUCKDB_TYPE_DOUBLE) ||
           (oid == PG_FLOAT4 && type == DUCKDB_TYPE_FLOAT);
}

bool pg_put_binary(buf *out, pg_type type, const query_values *values, size_t row, buf *scratch) {
    if (values->cast || !has_same_layout(type.base->oid, values->type))
        return pg_binary_from_text(out, type, values_text(values, row, scratch));
    if (type.base->length == 8)
        pg_put_int(out, ((const uint64_t *)values->data)[row], 8);
    else
        pg_put_int(out, ((const uint32_t *)values->data)[row], 4);
    return true;
}
