/* types.c: a backend's types as a client sees them, and values as literals. */
#include <mysql.h>

#include "query/postgres/types.h"
#include "query/sharded/job.h"

enum { MYSQL_ANY_PLACES = 31, BYTES_FOR_A_CHARACTER = 4, TYPMOD_OFFSET = 4 };

static dialect_type postgres_type(const shard_field *field) {
    dialect_type type = pg_dialect_type(pg_type_with_oid(field->type));
    int32_t modifier = field->modifier - TYPMOD_OFFSET;
    if (!type.kind) type.kind = DIALECT_TEXT;
    if (type.kind == DIALECT_TEXT && modifier > 0 && type.oid) type.length = (uint32_t)modifier;
    if (type.kind == DIALECT_DECIMAL && modifier > 0 && modifier >> 16 <= INT8_MAX &&
        (modifier & 0xffff) <= modifier >> 16) {
        type.precision = (uint8_t)(modifier >> 16);
        type.scale = (int8_t)(modifier & 0xffff);
    }
    return type;
}

static dialect_kind mysql_kind(const shard_field *field) {
    switch (field->type) {
    case MYSQL_TYPE_TINY: return DIALECT_TINYINT;
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_YEAR: return DIALECT_SMALLINT;
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG: return DIALECT_INTEGER;
    case MYSQL_TYPE_LONGLONG: return DIALECT_BIGINT;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL: return DIALECT_DECIMAL;
    case MYSQL_TYPE_FLOAT: return DIALECT_FLOAT;
    case MYSQL_TYPE_DOUBLE: return DIALECT_DOUBLE;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE: return DIALECT_DATE;
    case MYSQL_TYPE_DATETIME: return DIALECT_TIMESTAMP;
    case MYSQL_TYPE_TIMESTAMP: return DIALECT_TIMESTAMPTZ;
    case MYSQL_TYPE_TIME: return DIALECT_TIME;
    case MYSQL_TYPE_JSON: return DIALECT_JSON;
    case MYSQL_TYPE_NULL: return DIALECT_TEXT;
    default: return field->is_binary ? DIALECT_BLOB : DIALECT_TEXT;
    }
}

static dialect_type mysql_type(const shard_field *field) {
    dialect_type type = {.kind = mysql_kind(field)};
    int8_t places = field->decimals < MYSQL_ANY_PLACES ? (int8_t)field->decimals : DIALECT_ANY_SCALE;
    if (dialect_is_integer(type)) type.is_unsigned = field->is_unsigned;
    if (dialect_is_between(type, DIALECT_TIMESTAMP, DIALECT_TIME)) type.scale = places;
    if (type.kind == DIALECT_DECIMAL) {
        int32_t digits = field->modifier - (field->decimals > 0) - !field->is_unsigned;
        type.scale = (int8_t)field->decimals;
        type.precision = (uint8_t)(digits < 1 ? 1 : digits > INT8_MAX ? INT8_MAX : digits);
    }
    if (type.kind == DIALECT_TEXT &&
        (field->type == MYSQL_TYPE_STRING || field->type == MYSQL_TYPE_VAR_STRING))
        type.length = (uint32_t)field->modifier / BYTES_FOR_A_CHARACTER;
    return type;
}

dialect_type sharded_type_of(const shard_field *field, smew_sql_dialect dialect) {
    return dialect == SMEW_SQL_MYSQL ? mysql_type(field) : postgres_type(field);
}

/* ---- Literals ---- */

static bool consists_of(str text, const char *characters) {
    for (size_t i = 0; i < text.len; i++)
        if (!text.ptr[i] || !strchr(characters, text.ptr[i])) return false;
    return text.len;
}

static str without_zone(str text) {
    const char *time = memchr(text.ptr, ' ', text.len);
    for (const char *c = time; c && c < text.ptr + text.len; c++)
        if (*c == '+' || *c == '-') return str_between(text.ptr, c);
    return text;
}

static void put_for_mysql(sqlbuf *sql, job_value value) {
    dialect_kind kind = value.type.dimensions ? DIALECT_TEXT : value.type.kind;
    str text = value.text;
    if (kind == DIALECT_BOOLEAN) {
        sqlbuf_trusted(sql, consists_of(text, "0f") ? STR("FALSE") : STR("TRUE"));
    } else if (kind >= DIALECT_TINYINT && kind <= DIALECT_DOUBLE && consists_of(text, "0123456789+-.e")) {
        bool needs_exponent = kind >= DIALECT_FLOAT && !memchr(text.ptr, 'e', text.len);
        sqlbuf_format(sql, "($q$q)", text, needs_exponent ? STR("e0") : STR(""));
    } else if (kind == DIALECT_BLOB && value.dialect == SMEW_SQL_MYSQL) {
        shard_put_bytes(sql, SMEW_SQL_MYSQL, text);
    } else if (kind == DIALECT_BLOB && str_starts_with(text, STR("\\x"))) {
        sqlbuf_raw(sql, "UNHEX(");
        shard_put_string(sql, SMEW_SQL_MYSQL, str_skip(text, 2));
        sqlbuf_raw(sql, ")");
    } else {
        shard_put_string(sql, SMEW_SQL_MYSQL, kind == DIALECT_TIMESTAMPTZ ? without_zone(text) : text);
    }
}

void job_put_value(sqlbuf *sql, smew_sql_dialect dialect, job_value value, bool is_typed) {
    if (!value.text.ptr) return sqlbuf_raw(sql, "NULL");
    if (dialect == SMEW_SQL_MYSQL) return put_for_mysql(sql, value);
    if (dialect_is(value.type, DIALECT_BLOB) && value.dialect == SMEW_SQL_MYSQL)
        return shard_put_bytes(sql, dialect, value.text);
    shard_put_string(sql, dialect, value.text);
    pg_type type = pg_type_of(value.type);
    if (is_typed && (type.base->kind != DIALECT_TEXT || type.is_array))
        sqlbuf_format(sql, "::$q$q", str_of(type.base->sql_name), type.is_array ? STR("[]") : STR(""));
}
