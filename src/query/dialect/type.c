#include "query/dialect/type.h"

#include "base/buf.h"
#include "query/spell.h"

/* `name` is set where the kind's usual type in DuckDB is another. */
static const dialect_type types[] = {
    [DUCKDB_TYPE_BOOLEAN] = {DIALECT_BOOLEAN},
    [DUCKDB_TYPE_TINYINT] = {DIALECT_TINYINT},
    [DUCKDB_TYPE_SMALLINT] = {DIALECT_SMALLINT},
    [DUCKDB_TYPE_INTEGER] = {DIALECT_INTEGER},
    [DUCKDB_TYPE_BIGINT] = {DIALECT_BIGINT},
    [DUCKDB_TYPE_UTINYINT] = {DIALECT_TINYINT, .is_unsigned = true},
    [DUCKDB_TYPE_USMALLINT] = {DIALECT_SMALLINT, .is_unsigned = true},
    [DUCKDB_TYPE_UINTEGER] = {DIALECT_INTEGER, .is_unsigned = true},
    [DUCKDB_TYPE_UBIGINT] = {DIALECT_BIGINT, .is_unsigned = true},
    [DUCKDB_TYPE_HUGEINT] = {DIALECT_DECIMAL, .precision = 38},
    [DUCKDB_TYPE_UHUGEINT] = {DIALECT_DECIMAL, .precision = 38},
    [DUCKDB_TYPE_DECIMAL] = {DIALECT_DECIMAL},
    [DUCKDB_TYPE_FLOAT] = {DIALECT_FLOAT},
    [DUCKDB_TYPE_DOUBLE] = {DIALECT_DOUBLE},
    [DUCKDB_TYPE_VARCHAR] = {DIALECT_TEXT},
    [DUCKDB_TYPE_ENUM] = {DIALECT_TEXT, .name = "ENUM"},
    [DUCKDB_TYPE_BLOB] = {DIALECT_BLOB},
    [DUCKDB_TYPE_UUID] = {DIALECT_UUID},
    [DUCKDB_TYPE_DATE] = {DIALECT_DATE},
    [DUCKDB_TYPE_TIME] = {DIALECT_TIME, .scale = DIALECT_ANY_SCALE},
    [DUCKDB_TYPE_INTERVAL] = {DIALECT_INTERVAL},
    [DUCKDB_TYPE_TIMESTAMP] = {DIALECT_TIMESTAMP, .scale = DIALECT_ANY_SCALE},
    [DUCKDB_TYPE_TIMESTAMP_S] = {DIALECT_TIMESTAMP, .name = "TIMESTAMP_S"},
    [DUCKDB_TYPE_TIMESTAMP_MS] = {DIALECT_TIMESTAMP, .scale = 3, .name = "TIMESTAMP_MS"},
    [DUCKDB_TYPE_TIMESTAMP_NS] = {DIALECT_TIMESTAMP, .scale = DIALECT_ANY_SCALE, .name = "TIMESTAMP_NS"},
    [DUCKDB_TYPE_TIMESTAMP_TZ] = {DIALECT_TIMESTAMPTZ, .scale = DIALECT_ANY_SCALE},
    [TYPE_TIMESTAMP_TZ_NS] = {DIALECT_TIMESTAMPTZ, .scale = DIALECT_ANY_SCALE, .name = "TIMESTAMPTZ_NS"},
    [TYPE_VARIANT] = {DIALECT_JSON, .name = "VARIANT"},
};

dialect_type dialect_type_of(duckdb_logical_type type, arena *a) {
    duckdb_type id = duckdb_get_type_id(type);
    dialect_type found = id < COUNT_OF(types) && types[id].kind ? types[id] : (dialect_type){DIALECT_OTHER};
    if (id == DUCKDB_TYPE_SQLNULL) {
        found.kind = DIALECT_UNTYPED;
    } else if (id == DUCKDB_TYPE_DECIMAL) {
        found.precision = duckdb_decimal_width(type);
        found.scale = (int8_t)duckdb_decimal_scale(type);
    } else if (id == DUCKDB_TYPE_LIST || id == DUCKDB_TYPE_ARRAY) {
        found = dialect_type_of(id == DUCKDB_TYPE_LIST ? duckdb_list_type_child_type(type)
                                                       : duckdb_array_type_child_type(type),
                                a);
        if (found.dimensions < UINT8_MAX) found.dimensions++;
    } else if (id == DUCKDB_TYPE_VARCHAR) {
        char *alias = duckdb_logical_type_get_alias(type);
        if (alias && strcmp(alias, "JSON") == 0) found.kind = DIALECT_JSON;
        duckdb_free(alias);
    }
    duckdb_destroy_logical_type(&type);
    return found;
}

str dialect_type_sql(dialect_type type, arena *a) {
    static const char *const names[] = {
        [DIALECT_UNTYPED] = "VARCHAR",     [DIALECT_BOOLEAN] = "BOOLEAN",
        [DIALECT_TINYINT] = "TINYINT",     [DIALECT_SMALLINT] = "SMALLINT",
        [DIALECT_INTEGER] = "INTEGER",     [DIALECT_BIGINT] = "BIGINT",
        [DIALECT_DECIMAL] = "VARCHAR",     [DIALECT_FLOAT] = "FLOAT",
        [DIALECT_DOUBLE] = "DOUBLE",       [DIALECT_TEXT] = "VARCHAR",
        [DIALECT_BLOB] = "BLOB",           [DIALECT_DATE] = "DATE",
        [DIALECT_TIMESTAMP] = "TIMESTAMP", [DIALECT_TIMESTAMPTZ] = "TIMESTAMPTZ",
        [DIALECT_TIME] = "TIME",           [DIALECT_INTERVAL] = "INTERVAL",
        [DIALECT_JSON] = "JSON",           [DIALECT_UUID] = "UUID"};
    const char *name = type.kind == DIALECT_OTHER ? type.name : names[type.kind];
    if (!name) return STR("");
    buf text = {0};
    if (type.kind == DIALECT_DECIMAL && type.scale != DIALECT_ANY_SCALE)
        buf_printf(&text, "DECIMAL(%d,%d)", type.precision ? type.precision : 38, type.scale);
    else
        buf_printf(&text, "%s%s", type.is_unsigned && type.kind <= DIALECT_BIGINT ? "U" : "", name);
    for (int i = 0; i < type.dimensions; i++) buf_append(&text, STR("[]"));
    return buf_keep(&text, a);
}
