#include "query/postgres/types.h"

static const pg_base_type types[] = {
#define PG_TYPE(constant, oid, array_oid, name, sql_name, length, category, kind, shown)                     \
    {PG_##constant, array_oid, sql_name, length, DIALECT_##kind},
#include "query/postgres/types.def"
/* After the usual type of each kind. */
#include "query/postgres/backend_types.def"
#undef PG_TYPE
};

pg_type pg_type_with_oid(uint32_t oid) {
    for (const pg_base_type *t = types; t < types + COUNT_OF(types); t++)
        if (t->oid == oid || t->array_oid == oid) return (pg_type){t, t->array_oid == oid};
    return (pg_type){0};
}

static const pg_base_type *usual_type(dialect_kind kind) {
    for (const pg_base_type *t = types; t < types + COUNT_OF(types); t++)
        if (t->kind == kind) return t;
    return types;
}

/* An unsigned integer takes the next wider type. */
pg_type pg_type_of(dialect_type type) {
    if (dialect_is_vector(type)) return pg_type_with_oid(PG_TEXT);
    dialect_kind kind = type.kind;
    if (type.is_unsigned && kind >= DIALECT_TINYINT && kind <= DIALECT_BIGINT) kind++;
    const pg_base_type *named = type.oid ? pg_type_with_oid(type.oid).base : NULL;
    return (pg_type){named ? named : usual_type(kind == DIALECT_TINYINT ? DIALECT_SMALLINT : kind),
                     type.dimensions && kind != DIALECT_OTHER};
}

dialect_type pg_dialect_type(pg_type type) {
    if (!type.base) return (dialect_type){0};
    dialect_kind kind = type.base->kind;
    bool has_scale = kind == DIALECT_DECIMAL || (kind >= DIALECT_TIMESTAMP && kind <= DIALECT_TIME);
    return (dialect_type){kind, type.is_array, .scale = has_scale ? DIALECT_ANY_SCALE : 0,
                          .oid = type.base == usual_type(kind) ? 0 : type.base->oid};
}

int32_t pg_type_modifier(dialect_type type) {
    if (type.kind == DIALECT_TEXT && type.length) return (int32_t)type.length + 4;
    bool has_limits = type.kind == DIALECT_DECIMAL && type.precision && type.scale != DIALECT_ANY_SCALE;
    return has_limits ? (type.precision << 16 | (uint8_t)type.scale) + 4 : -1;
}
