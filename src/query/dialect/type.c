#include "query/dialect/type.h"

#include "base/sqlbuf.h"
#include "query/spell.h"

/* `name` is set where the kind's usual type in DuckDB is another. */
static const dialect_type types[] = {
    [DUCKDB_TYPE_BOOLEAN] = {.kind = DIALECT_BOOLEAN},
    [DUCKDB_TYPE_TINYINT] = {.kind = DIALECT_TINYINT},
    [DUCKDB_TYPE_SMALLINT] = {.kind = DIALECT_SMALLINT},
    [DUCKDB_TYPE_INTEGER] = {.kind = DIALECT_INTEGER},
    [DUCKDB_TYPE_BIGINT] = {.kind = DIALECT_BIGINT},
    [DUCKDB_TYPE_UTINYINT] = {.kind = DIALECT_TINYINT, .is_unsigned = true},
    [DUCKDB_TYPE_USMALLINT] = {.kind = DIALECT_SMALLINT, .is_unsigned = true},
    [DUCKDB_TYPE_UINTEGER] = {.kind = DIALECT_INTEGER, .is_unsigned = true},
    [DUCKDB_TYPE_UBIGINT] = {.kind = DIALECT_BIGINT, .is_unsigned = true},
    [DUCKDB_TYPE_HUGEINT] = {.kind = DIALECT_DECIMAL, .precision = 38},
    [DUCKDB_TYPE_UHUGEINT] = {.kind = DIALECT_DECIMAL, .precision = 38},
    [DUCKDB_TYPE_DECIMAL] = {.kind = DIALECT_DECIMAL},
    [DUCKDB_TYPE_FLOAT] = {.kind = DIALECT_FLOAT},
    [DUCKDB_TYPE_DOUBLE] = {.kind = DIALECT_DOUBLE},
    [DUCKDB_TYPE_VARCHAR] = {.kind = DIALECT_TEXT},
    [DUCKDB_TYPE_ENUM] = {.kind = DIALECT_TEXT},
    [DUCKDB_TYPE_BLOB] = {.kind = DIALECT_BLOB},
    [DUCKDB_TYPE_UUID] = {.kind = DIALECT_UUID},
    [DUCKDB_TYPE_DATE] = {.kind = DIALECT_DATE},
    [DUCKDB_TYPE_TIME] = {.kind = DIALECT_TIME, .scale = DIALECT_ANY_SCALE},
    [DUCKDB_TYPE_INTERVAL] = {.kind = DIALECT_INTERVAL},
    [DUCKDB_TYPE_TIMESTAMP] = {.kind = DIALECT_TIMESTAMP, .scale = DIALECT_ANY_SCALE},
    [DUCKDB_TYPE_TIMESTAMP_S] = {.kind = DIALECT_TIMESTAMP, .name = "TIMESTAMP_S"},
    [DUCKDB_TYPE_TIMESTAMP_MS] = {.kind = DIALECT_TIMESTAMP, .scale = 3, .name = "TIMESTAMP_MS"},
    [DUCKDB_TYPE_TIMESTAMP_NS] = {.kind = DIALECT_TIMESTAMP,
                                  .scale = DIALECT_ANY_SCALE,
                                  .name = "TIMESTAMP_NS"},
    [DUCKDB_TYPE_TIMESTAMP_TZ] = {.kind = DIALECT_TIMESTAMPTZ, .scale = DIALECT_ANY_SCALE},
    [TYPE_TIMESTAMP_TZ_NS] = {.kind = DIALECT_TIMESTAMPTZ,
                              .scale = DIALECT_ANY_SCALE,
                              .name = "TIMESTAMPTZ_NS"},
    [TYPE_VARIANT] = {.kind = DIALECT_JSON, .name = "VARIANT"},
};

/* As DuckDB spells the type of a member. Empty if that is not known. */
static str member_type(duckdb_logical_type type, arena *a) {
    return dialect_type_sql(dialect_type_of(type, a), a);
}

static const char *nested_name(duckdb_logical_type type, duckdb_type id, arena *a) {
    sqlbuf name = {0};
    bool is_known = true;
    size_t count = id == DUCKDB_TYPE_MAP ? 2 : duckdb_struct_type_child_count(type);
    sqlbuf_trusted(&name, id == DUCKDB_TYPE_MAP ? STR("MAP(") : STR("STRUCT("));
    for (size_t i = 0; i < count; i++) {
        char *member = id == DUCKDB_TYPE_MAP ? NULL : duckdb_struct_type_child_name(type, i);
        str sql = member_type(member ? duckdb_struct_type_child_type(type, i)
                              : i    ? duckdb_map_type_value_type(type)
                                     : duckdb_map_type_key_type(type),
                              a);
        is_known &= sql.len && (!member || *member);
        if (member) sqlbuf_ident(&name, str_of(member));
        sqlbuf_format(&name, " $q$q", sql, i + 1 < count ? STR(", ") : STR(")"));
        duckdb_free(member);
    }
    str kept = buf_keep(&name.text, a);
    return is_known && count ? kept.ptr : NULL;
}

static const char *enum_name(duckdb_logical_type type, arena *a) {
    sqlbuf name = {0};
    sqlbuf_raw(&name, "ENUM(");
    for (uint32_t i = 0; i < duckdb_enum_dictionary_size(type); i++) {
        char *label = duckdb_enum_dictionary_value(type, i);
        sqlbuf_format(&name, "$q$s", i ? STR(", ") : STR(""), str_of(label ? label : ""));
        duckdb_free(label);
    }
    sqlbuf_raw(&name, ")");
    return buf_keep(&name.text, a).ptr;
}

dialect_type dialect_type_of(duckdb_logical_type type, arena *a) {
    duckdb_type id = duckdb_get_type_id(type);
    dialect_type found =
        id < COUNT_OF(types) && types[id].kind ? types[id] : (dialect_type){.kind = DIALECT_OTHER};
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
    } else if (id == DUCKDB_TYPE_ENUM) {
        found.name = enum_name(type, a);
    } else if (id == DUCKDB_TYPE_STRUCT || id == DUCKDB_TYPE_MAP) {
        found.name = nested_name(type, id, a);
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
