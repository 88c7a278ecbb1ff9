/* types.c: a backend's types as a client sees them, and values as literals. */
#include <mysql.h>

#include "base/codes.h"
#include "query/postgres/types.h"
#include "query/sharded/job.h"

enum { MYSQL_ANY_PLACES = 31, BYTES_FOR_A_CHARACTER = 4, TYPMOD_OFFSET = 4 };

static dialect_type postgres_type(const shard_field *field) {
    dialect_type type = pg_dialect_type(pg_type_with_oid(field->type));
    int32_t modifier = field->modifier - TYPMOD_OFFSET;
    if (!type.kind) return (dialect_type){DIALECT_TEXT, .oid = field->type};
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
    if (dialect_is_between(type, DIALECT_FLOAT, DIALECT_DOUBLE) && places > 0) type.scale = places;
    if (field->type == MYSQL_TYPE_BIT || field->type == MYSQL_TYPE_YEAR) {
        type.mysql_field = (uint8_t)field->type;
        type.length = (uint32_t)field->modifier;
    }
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

static void put_for_mysql(sqlbuf *sql, job_value value, bool is_typed) {
    dialect_kind kind = value.type.dimensions ? DIALECT_TEXT : value.type.kind;
    str text = value.text;
    if (kind == DIALECT_BOOLEAN) {
        sqlbuf_trusted(sql, consists_of(text, "0f") ? STR("FALSE") : STR("TRUE"));
    } else if (kind >= DIALECT_TINYINT && kind <= DIALECT_DOUBLE && consists_of(text, "0123456789+-.e")) {
        bool needs_exponent = kind >= DIALECT_FLOAT && !memchr(text.ptr, 'e', text.len);
        sqlbuf_format(sql, "($q$q)", text, needs_exponent ? STR("e0") : STR(""));
    } else if (value.type.mysql_field == MYSQL_TYPE_BIT && text.len) {
        sqlbuf_raw(sql, "0x"); /* unlike X'..', this is a number wherever one is wanted */
        hex_put(&sql->text, text);
    } else if (kind == DIALECT_BLOB && value.dialect == SMEW_SQL_MYSQL) {
        shard_put_bytes(sql, SMEW_SQL_MYSQL, text);
    } else if (kind == DIALECT_BLOB && str_starts_with(text, STR("\\x"))) {
        sqlbuf_raw(sql, "UNHEX(");
        shard_put_string(sql, SMEW_SQL_MYSQL, str_skip(text, 2));
        sqlbuf_raw(sql, ")");
    } else {
        if (is_typed && kind >= DIALECT_DATE && kind <= DIALECT_TIME && value.dialect == SMEW_SQL_MYSQL)
            sqlbuf_trusted(sql, kind == DIALECT_DATE   ? STR("DATE ")
                                : kind == DIALECT_TIME ? STR("TIME ")
                                                       : STR("TIMESTAMP "));
        shard_put_string(sql, SMEW_SQL_MYSQL, kind == DIALECT_TIMESTAMPTZ ? without_zone(text) : text);
    }
}

void job_put_value(sqlbuf *sql, smew_sql_dialect dialect, job_value value, bool is_typed) {
    if (!value.text.ptr) return sqlbuf_raw(sql, "NULL");
    if (dialect == SMEW_SQL_MYSQL) return put_for_mysql(sql, value, is_typed);
    if (dialect_is(value.type, DIALECT_BLOB) && value.dialect == SMEW_SQL_MYSQL)
        return shard_put_bytes(sql, dialect, value.text);
    shard_put_string(sql, dialect, value.text);
    pg_type type = pg_type_of(value.type);
    if (is_typed && (type.base->kind != DIALECT_TEXT || type.is_array))
        sqlbuf_format(sql, "::$q$q", str_of(type.base->sql_name), type.is_array ? STR("[]") : STR(""));
}

void job_put_operand(sqlbuf *sql, smew_sql_dialect dialect, job_value value) {
    bool is_document = dialect == SMEW_SQL_MYSQL && dialect_is(value.type, DIALECT_JSON);
    if (is_document) sqlbuf_raw(sql, "JSON_EXTRACT(");
    job_put_value(sql, dialect, value, dialect == SMEW_SQL_MYSQL);
    if (is_document) sqlbuf_raw(sql, ", '$')");
    /* A user's type has no name here, so it is left to take that of the other operand. */
    if (dialect == SMEW_SQL_MYSQL || !value.type.kind ||
        (value.type.oid && !pg_type_with_oid(value.type.oid).base))
        return;
    pg_type type = pg_type_of(value.type);
    sqlbuf_format(sql, "::$q$q", type.base->oid == PG_BPCHAR ? STR("bpchar") : str_of(type.base->sql_name),
                  type.is_array ? STR("[]") : STR(""));
}
