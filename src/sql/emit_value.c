/* emit_value.c: a bound value as a literal that reads back as the same value, and as nothing more. */
#include <math.h>

#include "base/number.h"
#include "sql/emitter.h"

static void write_hex(buf *out, str bytes, str before_each) {
    for (size_t i = 0; i < bytes.len; i++) {
        buf_append(out, before_each);
        buf_put(out, "0123456789ABCDEF"[(unsigned char)bytes.ptr[i] >> 4]);
        buf_put(out, "0123456789ABCDEF"[bytes.ptr[i] & 15]);
    }
}

static void write_blob(sql_emitter *e, str bytes) {
    static const struct {
        const char *before, *each, *after;
    } spellings[] = {[SMEW_SQL_MYSQL] = {"X'", "", "'"},
                     [SMEW_SQL_POSTGRESQL] = {"CAST(E'\\\\x", "", "' AS bytea)"},
                     [SMEW_SQL_DUCKDB] = {"CAST('", "\\x", "' AS BLOB)"}};
    emit_text(e, str_of(spellings[e->dialect].before));
    write_hex(&e->out, bytes, str_of(spellings[e->dialect].each));
    emit_text(e, str_of(spellings[e->dialect].after));
}

/* A quote is doubled, never escaped by a backslash, so that no server setting can end the string early. */
static void write_string(sql_emitter *e, str text) {
    bool has_nul = memchr(text.ptr, '\0', text.len), escapes = e->dialect == SMEW_SQL_MYSQL;
    if (has_nul && e->dialect == SMEW_SQL_POSTGRESQL) e->error = "PostgreSQL's text cannot hold a NUL byte";
    if (has_nul && e->dialect == SMEW_SQL_DUCKDB) {
        emit_text(e, STR("decode("));
        write_blob(e, text);
        return emit_text(e, STR(")"));
    }
    if (e->dialect == SMEW_SQL_POSTGRESQL && memchr(text.ptr, '\\', text.len)) {
        escapes = true;
        emit_text(e, STR("E"));
    }
    emit_text(e, STR("'"));
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '\'' || (c == '\\' && escapes)) buf_put(&e->out, c);
        buf_append(&e->out, c ? (str){&c, 1} : STR("\\0"));
    }
    emit_text(e, STR("'"));
}

static void write_real(sql_emitter *e, double value, bool single) {
    char digits[NUMBER_TEXT_MAX];
    str text = {digits,
                single ? number_write_float(digits, (float)value) : number_write_double(digits, value)};
    if (e->dialect != SMEW_SQL_MYSQL) {
        emit_text(e, STR("CAST("));
        write_string(e, text);
        return emit_text(e, single ? STR(" AS real)") : STR(" AS double precision)"));
    }
    if (!isfinite(single ? (float)value : value)) e->error = "MySQL has no infinity and no NaN";
    emit_text(e, text);
    if (!memchr(text.ptr, 'e', text.len)) emit_text(e, STR("e0")); /* or it would be a decimal */
}

static bool is_decimal(str text) {
    size_t digits = 0, points = 0, sign = text.len && *text.ptr == '-';
    for (size_t i = sign; i < text.len; i++) {
        digits += ascii_is_digit(text.ptr[i]);
        points += text.ptr[i] == '.';
    }
    return digits && points <= 1 && sign + digits + points == text.len;
}

static void write_value(sql_emitter *e, const smew_sql_value *value, str text) {
    char digits[NUMBER_TEXT_MAX];
    switch (value->type) {
    case SMEW_SQL_VALUE_NULL: return emit_text(e, STR("NULL"));
    case SMEW_SQL_VALUE_BOOLEAN: return emit_text(e, value->integer ? STR("TRUE") : STR("FALSE"));
    case SMEW_SQL_VALUE_INTEGER:
        return emit_text(e, (str){digits, number_write_integer(digits, value->integer)});
    case SMEW_SQL_VALUE_FLOAT:
    case SMEW_SQL_VALUE_DOUBLE: return write_real(e, value->real, value->type == SMEW_SQL_VALUE_FLOAT);
    case SMEW_SQL_VALUE_DECIMAL:
        if (!is_decimal(text))
            e->error = "a decimal value must be digits, with at most a minus sign and a point";
        return emit_text(e, text);
    case SMEW_SQL_VALUE_STRING: return write_string(e, text);
    case SMEW_SQL_VALUE_BLOB: return write_blob(e, text);
    case SMEW_SQL_VALUE_DATETIME:
        emit_text(e, memchr(text.ptr, ':', text.len) ? STR("TIMESTAMP ") : STR("DATE "));
        return write_string(e, text);
    }
    e->error = "a value has an unknown type";
}

static bool starts_with_minus(const sql_emitter *e, const smew_sql_value *value, str text) {
    switch (value->type) {
    case SMEW_SQL_VALUE_INTEGER: return value->integer < 0;
    case SMEW_SQL_VALUE_FLOAT:
    case SMEW_SQL_VALUE_DOUBLE: return e->dialect == SMEW_SQL_MYSQL && signbit(value->real);
    case SMEW_SQL_VALUE_DECIMAL: return str_starts_with(text, STR("-"));
    default: return false;
    }
}

void sql_emit_value(sql_emitter *e, size_t parameter, sql_place place) {
    if (parameter == 0 || parameter > e->options.value_count) {
        e->error = "a parameter has no number, so no value is bound to it";
        return;
    }
    const smew_sql_value *value = &e->options.values[parameter - 1];
    str text = value->text ? (str){value->text, value->length} : STR("");
    bool enclose = place == PLACE_RECEIVER || (place == PLACE_TIGHT && starts_with_minus(e, value, text));
    /* MySQL itself takes an integer that is bound there for a column's number. */
    bool as_value = place == PLACE_KEY && e->dialect != SMEW_SQL_MYSQL;
    if (enclose || as_value) emit_text(e, as_value ? STR("COALESCE(") : STR("("));
    write_value(e, value, text);
    if (enclose || as_value) emit_text(e, STR(")"));
}
