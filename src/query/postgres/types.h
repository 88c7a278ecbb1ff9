/* types.h: the types that a PostgreSQL client is told of. */
#pragma once
#include "query/dialect/type.h"

typedef enum {
#define PG_TYPE(constant, oid, ...) PG_##constant = (oid),
#include "query/postgres/backend_types.def"
#include "query/postgres/types.def"
#undef PG_TYPE
} pg_oid;

typedef struct {
    pg_oid oid;
    uint32_t array_oid;
    const char *sql_name;
    int16_t length; /* -1 if it varies */
    dialect_kind kind;
} pg_base_type;

typedef struct {
    const pg_base_type *base; /* NULL for an oid that smew does not have */
    bool is_array;
} pg_type;

pg_type pg_type_with_oid(uint32_t oid);
pg_type pg_type_of(dialect_type type);
dialect_type pg_dialect_type(pg_type type); /* UNTYPED if it has no base */

static inline uint32_t pg_type_oid(pg_type type) {
    return type.is_array ? type.base->array_oid : type.base->oid;
}

/* What pg_attribute calls atttypmod: a text's length, a numeric's precision and scale, or -1. */
int32_t pg_type_modifier(dialect_type type);
