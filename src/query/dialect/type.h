/* type.h: the type of a value as MySQL or PostgreSQL sees it. */
#pragma once
#include <duckdb.h>

#include "base/arena.h"

/* Numbers are in the order in which they widen. */
typedef enum {
    DIALECT_UNTYPED, /* NULL, a parameter, or a PostgreSQL string, until its place gives it a type */
    DIALECT_BOOLEAN, /* which MySQL describes as an integer, and spells 1 or 0 */
    DIALECT_TINYINT,
    DIALECT_SMALLINT,
    DIALECT_INTEGER,
    DIALECT_BIGINT,
    DIALECT_DECIMAL,
    DIALECT_FLOAT,
    DIALECT_DOUBLE,
    DIALECT_TEXT,
    DIALECT_BLOB,
    DIALECT_DATE,
    DIALECT_TIMESTAMP,
    DIALECT_TIMESTAMPTZ,
    DIALECT_TIME,
    DIALECT_INTERVAL,
    DIALECT_JSON,
    DIALECT_UUID,
    DIALECT_OTHER /* a type of DuckDB's alone, such as a struct */
} dialect_kind;

/* The scale of PostgreSQL's plain numeric, in which each value has its own. DuckDB has no such
 * type, so a result or a subquery holds it as VARCHAR. */
enum { DIALECT_ANY_SCALE = -1 };

enum {
    DIALECT_OID_VECTOR = 22, /* an array of the catalog: it starts at 0, and has spaces for commas */
    DIALECT_OID_JSON = 114,
    DIALECT_OID_CHAR = 1042,
    DIALECT_OID_VARCHAR = 1043,
    DIALECT_OID_JSONB = 3802
};

typedef struct dialect_type {
    dialect_kind kind;
    uint8_t dimensions; /* of an array of that kind; 0 for a single value */
    bool is_unsigned;
    uint8_t precision;   /* DECIMAL. Also 1 for MySQL's tinyint(1), which drivers read as a boolean */
    int8_t scale;        /* DECIMAL: places. In MySQL also those that a time shows, or a DOUBLE unless 0 */
    uint8_t collation;   /* TEXT: a plugin's number for it, or 0 */
    uint32_t length;     /* of a char(n) or varchar(n), or 0 */
    uint32_t oid;        /* PostgreSQL's type where the kind does not tell it (varchar, regclass), or 0 */
    const char *name;    /* as DuckDB spells it, where the kind does not tell that; may be NULL */
    uint8_t mysql_field; /* the protocol's number for a backend's BIT or YEAR; otherwise 0 */
} dialect_type;

typedef struct dialect_column {
    str name;
    dialect_type type;
    str table, origin; /* the table and its column, if the value is simply that; otherwise empty */
} dialect_column;

static inline bool dialect_is(dialect_type type, dialect_kind kind) {
    return type.kind == kind && !type.dimensions;
}
static inline bool dialect_is_between(dialect_type type, dialect_kind first, dialect_kind last) {
    return type.kind >= first && type.kind <= last && !type.dimensions;
}
static inline bool dialect_is_vector(dialect_type type) {
    return type.oid == DIALECT_OID_VECTOR && type.dimensions == 1;
}
static inline bool dialect_is_integer(dialect_type type) {
    return dialect_is_between(type, DIALECT_TINYINT, DIALECT_BIGINT);
}

/* Destroys `type`. */
dialect_type dialect_type_of(duckdb_logical_type type, arena *a);

/* The type as DuckDB spells it, for a cast. Empty for an OTHER with no name. */
str dialect_type_sql(dialect_type type, arena *a);

static inline bool dialect_same_type(dialect_type a, dialect_type b) {
    return a.kind == b.kind && a.dimensions == b.dimensions && a.is_unsigned == b.is_unsigned &&
           a.precision == b.precision && a.scale == b.scale && a.oid == b.oid && a.name == b.name &&
           a.length == b.length && a.collation == b.collation;
}
