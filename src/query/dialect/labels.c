/* labels.c: a result's names, types and text as the dialect has them. */
#include "base/codes.h"
#include "query/dialect/helpers.h"
#include "query/dialect/state.h"
#include "query/session_internal.h"
#include "query/spell.h"

static void write_t_or_f(buf *out, const query_values *values, size_t row) {
    buf_put(out, ((const uint8_t *)values->data)[row] ? 't' : 'f');
}

static void write_1_or_0(buf *out, const query_values *values, size_t row) {
    buf_put(out, ((const uint8_t *)values->data)[row] ? '1' : '0');
}

static double real_at(const query_values *values, size_t row) {
    return values->type == DUCKDB_TYPE_FLOAT ? ((const float *)values->data)[row]
                                             : ((const double *)values->data)[row];
}

static void write_real(buf *out, const query_values *values, size_t row) {
    texts_put_real(out, real_at(values, row), values->type == DUCKDB_TYPE_FLOAT, false);
}

static void write_mysql_real(buf *out, const query_values *values, size_t row) {
    if (values->scale)
        buf_printf(out, "%.*f", (int)values->scale, real_at(values, row) + 0.0);
    else
        texts_put_real(out, real_at(values, row), values->type == DUCKDB_TYPE_FLOAT, true);
}

static void write_bytea(buf *out, const query_values *values, size_t row) {
    size_t start = out->len;
    spell_stored_text(out, values, row);
    size_t count = out->len - start;
    if (!buf_reserve(out, count + 2)) return;
    char *text = out->ptr + start;
    for (size_t i = count; i-- > 0;) hex_write(text + 2 * i + 2, text[i]);
    text[0] = '\\';
    text[1] = 'x';
    out->len += count + 2;
}

static void write_interval(buf *out, const query_values *values, size_t row) {
    duckdb_interval value = ((const duckdb_interval *)values->data)[row];
    texts_put_interval(out, value.months, value.days, value.micros);
}

static void write_time(buf *out, const query_values *values, size_t row) {
    texts_put_interval(out, 0, 0, ((const int64_t *)values->data)[row]);
}

/* MySQL shows as many places as the type has. Where that is not known, it is six or none. */
static void fix_places(buf *out, size_t start, size_t places) {
    const char *point = out->failed ? NULL : memchr(out->ptr + start, '.', out->len - start);
    if (places == (size_t)DIALECT_ANY_SCALE) places = point ? 6 : 0;
    size_t whole = point ? (size_t)(point - out->ptr) : out->len, wanted = whole + (places ? places + 1 : 0);
    if (!point) buf_put(out, '.');
    while (out->len < wanted && !out->failed) buf_put(out, '0');
    if (!out->failed) out->len = wanted;
}

static void write_mysql_time(buf *out, const query_values *values, size_t row) {
    size_t start = out->len;
    (values->type == DUCKDB_TYPE_TIME ? write_time : spell_timestamp)(out, values, row);
    fix_places(out, start, values->scale);
}

static void write_array(buf *out, const query_values *values, size_t row) {
    duckdb_list_entry list = spell_list_entry(values, row);
    const query_values *elements = values->children;
    buf scratch = {0};
    buf_put(out, '{');
    for (size_t i = list.offset; i < list.offset + list.length; i++) {
        if (i > list.offset) buf_put(out, ',');
        if (values_is_null(elements, i))
            buf_append(out, STR("NULL"));
        else if (elements->write == write_array)
            write_array(out, elements, i);
        else
            texts_put_element(out, values_text(elements, i, &scratch));
    }
    buf_put(out, '}');
    out->failed |= scratch.failed;
    buf_free(&scratch);
}

static void write_vector(buf *out, const query_values *values, size_t row) {
    duckdb_list_entry list = spell_list_entry(values, row);
    for (size_t i = 0; i < list.length; i++) {
        if (i) buf_put(out, ' ');
        spell_integer(out, values->children, list.offset + i);
    }
}

static const struct {
    duckdb_type type;
    values_writer *postgresql, *mysql; /* NULL leaves DuckDB's spelling */
} spellings[] = {
    {DUCKDB_TYPE_BOOLEAN, write_t_or_f, write_1_or_0},
    {DUCKDB_TYPE_FLOAT, write_real, write_mysql_real},
    {DUCKDB_TYPE_DOUBLE, write_real, write_mysql_real},
    {DUCKDB_TYPE_BLOB, write_bytea, spell_stored_text},
    {DUCKDB_TYPE_INTERVAL, write_interval, NULL},
    {DUCKDB_TYPE_TIME, write_time, write_mysql_time},
    {DUCKDB_TYPE_TIMESTAMP, NULL, write_mysql_time},
    {DUCKDB_TYPE_TIMESTAMP_MS, NULL, write_mysql_time},
    {DUCKDB_TYPE_TIMESTAMP_NS, NULL, write_mysql_time},
    {DUCKDB_TYPE_LIST, write_array, NULL},
    {DUCKDB_TYPE_ARRAY, write_array, NULL},
};

static void respell(query_values *values, dialect_type type, bool is_mysql) {
    if (type.kind == DIALECT_DECIMAL && values->type == DUCKDB_TYPE_VARCHAR) values->kind = VALUES_NUMBER;
    values->puts_era_last = !is_mysql && (values->write == spell_date || values->write == spell_timestamp);
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        values_writer *write = is_mysql ? spellings[i].mysql : spellings[i].postgresql;
        if (spellings[i].type != values->type || !write) continue;
        values->write = write;
        if (is_mysql) values->scale = (size_t)(int)type.scale;
        if (write == write_t_or_f || write == write_array) values->kind = VALUES_STRING;
        if (write == write_array) respell(values->children, type, is_mysql);
    }
    if (dialect_is_vector(type) && values->type == DUCKDB_TYPE_LIST) values->write = write_vector;
}

/* What DuckDB gave wins over what was inferred, since a wire protocol may send the value's bytes. */
static dialect_type settle_type(dialect_type inferred, dialect_type found) {
    if (!found.kind) return inferred.kind ? inferred : (dialect_type){.kind = DIALECT_TEXT};
    bool is_held_as_text = inferred.kind == DIALECT_DECIMAL || inferred.kind == DIALECT_JSON;
    bool is_alike = inferred.kind == found.kind || (is_held_as_text && found.kind == DIALECT_TEXT);
    if (!is_alike || inferred.dimensions != found.dimensions) return found;
    if (found.kind == DIALECT_DECIMAL) inferred.scale = found.scale;
    inferred.is_unsigned = found.is_unsigned;
    return inferred;
}

smew_status dialect_label(query_statement *s, const dialect_column *columns, size_t count, smew_error *err) {
    query_result *result = s->result;
    if (!result || !result->column_count) return SMEW_OK;
    arena *a = &result->memory;
    dialect_column *labels = arena_alloc(a, result->column_count, sizeof *labels);
    for (size_t i = 0; labels && i < result->column_count; i++) {
        query_values *values = &result->columns[i];
        dialect_column *label = &labels[i];
        *label = count == result->column_count ? columns[i] : (dialect_column){.name = values->name};
        label->name = values->name = arena_copy(a, label->name);
        label->table = arena_copy(a, label->table);
        label->origin = arena_copy(a, label->origin);
        dialect_type found = {0};
        if (result->source.internal_data)
            found = dialect_type_of(duckdb_column_logical_type(&result->source, i), a);
        label->type = settle_type(label->type, found);
        label->type.name = NULL;
        if (result->source.internal_data)
            respell(values, label->type, query_dialect(s->session) == SMEW_SQL_MYSQL);
    }
    result->labels = labels;
    return a->failed ? err_no_memory(err) : SMEW_OK;
}
