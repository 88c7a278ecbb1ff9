#include "base/column.h"

static const struct {
    const char *name, *list_name;
    const char *aliases[4];
} types[COLUMN_SCALAR_COUNT] = {
    [COLUMN_BOOLEAN] = {"BOOLEAN", "BOOLEAN[]", {"BOOL"}},
    [COLUMN_BIGINT] = {"BIGINT", "BIGINT[]", {"INT8", "INT64", "LONG"}},
    [COLUMN_DECIMAL] = {"DECIMAL(38,0)", "DECIMAL(38,0)[]", {"DECIMAL(38, 0)", "NUMERIC(38,0)"}},
    [COLUMN_DOUBLE] = {"DOUBLE", "DOUBLE[]", {"FLOAT8", "DOUBLE PRECISION"}},
    [COLUMN_DATE] = {"DATE", "DATE[]", {0}},
    [COLUMN_TIMESTAMP] = {"TIMESTAMP", "TIMESTAMP[]", {"DATETIME", "TIMESTAMP_US"}},
    [COLUMN_TIMESTAMP_NS] = {"TIMESTAMP_NS", "TIMESTAMP_NS[]", {0}},
    [COLUMN_VARCHAR] = {"VARCHAR", "VARCHAR[]", {"TEXT", "STRING"}},
    [COLUMN_JSON] = {"JSON", "JSON[]", {0}},
};

const char *column_type_name(column_type type) {
    return type.list ? types[type.scalar].list_name : types[type.scalar].name;
}

static bool is_named(column_scalar scalar, str name) {
    for (const char *const *alias = types[scalar].aliases; *alias; alias++)
        if (str_equal_fold(name, str_of(*alias))) return true;
    return str_equal_fold(name, str_of(types[scalar].name));
}

bool column_type_parse(str name, column_type *out) {
    bool list = name.len > 2 && str_equal(str_skip(name, name.len - 2), STR("[]"));
    if (list) name.len -= 2;
    for (column_scalar scalar = 0; scalar < COLUMN_SCALAR_COUNT; scalar++) {
        if (!is_named(scalar, name)) continue;
        *out = (column_type){scalar, list};
        return true;
    }
    return false;
}
