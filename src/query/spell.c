/* spell.c: values as text and as JSON. The text of a nested value is its JSON. */
#include "query/spell.h"

#include <math.h>

#include "base/json_text.h"
#include "base/number.h"

static int128 read_integer(const query_values *values, size_t row) {
    const void *data = values->data;
    switch (values->storage) {
    case DUCKDB_TYPE_TINYINT: return (int128)((const int8_t *)data)[row];
    case DUCKDB_TYPE_SMALLINT: return ((const int16_t *)data)[row];
    case DUCKDB_TYPE_INTEGER: return ((const int32_t *)data)[row];
    case DUCKDB_TYPE_BIGINT: return ((const int64_t *)data)[row];
    case DUCKDB_TYPE_UTINYINT: return ((const uint8_t *)data)[row];
    case DUCKDB_TYPE_USMALLINT: return ((const uint16_t *)data)[row];
    case DUCKDB_TYPE_UINTEGER: return ((const uint32_t *)data)[row];
    case DUCKDB_TYPE_UBIGINT: return ((const uint64_t *)data)[row];
    default: {
        duckdb_hugeint value = ((const duckdb_hugeint *)data)[row];
        return (int128)((uint128)value.upper << 64 | value.lower);
    }
    }
}

void spell_boolean(buf *out, const query_values *values, size_t row) {
    buf_append(out, ((const uint8_t *)values->data)[row] ? STR("true") : STR("false"));
}

void spell_integer(buf *out, const query_values *values, size_t row) {
    if (buf_reserve(out, NUMBER_TEXT_MAX))
        out->len += number_write_integer(out->ptr + out->len, read_integer(values, row));
}

void spell_decimal(buf *out, const query_values *values, size_t row) {
    int128 value = read_integer(values, row);
    char digits[NUMBER_TEXT_MAX];
    size_t count = number_write_integer(digits, value < 0 ? -value : value);
    size_t whole = count > values->scale ? count - values->scale : 0;
    if (value < 0) buf_put(out, '-');
    buf_append(out, whole ? (str){digits, whole} : STR("0"));
    if (values->scale) buf_put(out, '.');
    for (size_t i = count; i < values->scale; i++) buf_put(out, '0');
    buf_write(out, digits + whole, count - whole);
}

/* A whole number keeps its ".0", as in DuckDB, so that it reads back as a DOUBLE. */
static void mark_if_whole(buf *out, double value) {
    if (fabs(value) < 1e16 && value == (double)(int64_t)value) buf_append(out, STR(".0"));
}

void spell_double(buf *out, const query_values *values, size_t row) {
    double value = ((const double *)values->data)[row];
    if (buf_reserve(out, NUMBER_TEXT_MAX)) out->len += number_write_double(out->ptr + out->len, value);
    mark_if_whole(out, value);
}

void spell_float(buf *out, const query_values *values, size_t row) {
    float value = ((const float *)values->data)[row];
    if (buf_reserve(out, NUMBER_TEXT_MAX)) out->len += number_write_float(out->ptr + out->len, value);
    mark_if_whole(out, value);
}

static bool is_stored_text(const query_values *values) {
    return values->cast || values->write == spell_stored_text;
}

static str stored_text(const query_values *values, size_t row) {
    if (values->cast) return values->cast[row].ptr ? values->cast[row] : STR("null");
    if (values->labels) return values->labels[(size_t)read_integer(values, row)];
    const duckdb_string_t *text = (const duckdb_string_t *)values->data + row;
    size_t len = text->value.inlined.length;
    bool inlined = len <= sizeof text->value.inlined.inlined;
    return (str){inlined ? text->value.inlined.inlined : text->value.pointer.ptr, len};
}

void spell_stored_text(buf *out, const query_values *values, size_t row) {
    buf_append(out, stored_text(values, row));
}

/* DuckDB flips the top bit, so that UUIDs sort as signed integers. */
void spell_uuid(buf *out, const query_values *values, size_t row) {
    uint128 bits = (uint128)read_integer(values, row) ^ (uint128)1 << 127;
    char text[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (size_t i = sizeof text - 1; i-- > 0;) {
        if (text[i] == '-') continue;
        text[i] = "0123456789abcdef"[bits & 15];
        bits >>= 4;
    }
    buf_write(out, text, sizeof text - 1);
}

duckdb_list_entry spell_list_entry(const query_values *values, size_t row) {
    if (values->type == DUCKDB_TYPE_ARRAY) return (duckdb_list_entry){row * values->scale, values->scale};
    return ((const duckdb_list_entry *)values->data)[row];
}

void spell_list(buf *out, const query_values *values, size_t row) {
    duckdb_list_entry list = spell_list_entry(values, row);
    buf_put(out, '[');
    for (size_t i = 0; i < list.length; i++) {
        if (i) buf_put(out, ',');
        values_put_json(out, values->children, list.offset + i);
    }
    buf_put(out, ']');
}

static void put_member(buf *out, str key, const query_values *member, size_t row) {
    json_put_string(out, key);
    buf_put(out, ':');
    values_put_json(out, member, row);
}

/* The members of row(1, 2) have no names, so it is an array. */
void spell_struct(buf *out, const query_values *values, size_t row) {
    bool named = values->child_count == 0;
    for (size_t i = 0; !named && i < values->child_count; i++) named = values->children[i].name.len > 0;
    buf_put(out, named ? '{' : '[');
    for (size_t i = 0; i < values->child_count; i++) {
        if (i) buf_put(out, ',');
        if (named)
            put_member(out, values->children[i].name, &values->children[i], row);
        else
            values_put_json(out, &values->children[i], row);
    }
    buf_put(out, named ? '}' : ']');
}

void spell_map(buf *out, const query_values *values, size_t row) {
    duckdb_list_entry list = spell_list_entry(values, row);
    const query_values *keys = values->children->children, *items = keys + 1;
    buf scratch = {0};
    buf_put(out, '{');
    for (size_t i = list.offset; i < list.offset + list.length; i++) {
        if (i > list.offset) buf_put(out, ',');
        put_member(out, values_text(keys, i, &scratch), items, i);
    }
    buf_put(out, '}');
    out->failed |= scratch.failed;
    buf_free(&scratch);
}

void spell_union(buf *out, const query_values *values, size_t row) {
    const query_values *member = &values->children[1 + (size_t)read_integer(values->children, row)];
    buf_put(out, '{');
    put_member(out, member->name, member, row);
    buf_put(out, '}');
}

str values_text(const query_values *values, size_t row, buf *scratch) {
    if (is_stored_text(values)) return stored_text(values, row);
    scratch->len = 0;
    values->write(scratch, values, row);
    return buf_str(scratch);
}

/* A backend may give NaN, Infinity, or the leading zeros of MySQL's ZEROFILL. */
static bool is_numeral(str text) {
    return text.len && ascii_is_digit(text.ptr[text.len - 1]) &&
           !(text.len > 1 && *text.ptr == '0' && ascii_is_digit(text.ptr[1]));
}

static bool is_bare(const query_values *values, str text) {
    if (values->kind != VALUES_NUMBER) return values->kind == VALUES_BOOLEAN || values->kind == VALUES_NESTED;
    return values->type == DUCKDB_TYPE_DOUBLE || values->type == DUCKDB_TYPE_FLOAT || is_numeral(text);
}

void values_put_json(buf *out, const query_values *values, size_t row) {
    if (values_is_null(values, row)) {
        buf_append(out, STR("null"));
    } else if (!is_stored_text(values) && values->kind == VALUES_STRING) { /* in a dialect's spelling */
        buf scratch = {0};
        json_put_string(out, values_text(values, row, &scratch));
        out->failed |= scratch.failed;
        buf_free(&scratch);
    } else if (!is_stored_text(values)) {
        if (values->kind == VALUES_SPELT) buf_put(out, '"');
        values->write(out, values, row);
        if (values->kind == VALUES_SPELT) buf_put(out, '"');
    } else if (is_bare(values, stored_text(values, row))) {
        buf_append(out, stored_text(values, row));
    } else if (values->kind != VALUES_JSON || !json_put_compact(out, stored_text(values, row))) {
        json_put_string(out, stored_text(values, row)); /* a JSON column from a file may hold anything */
    }
}
