/* dialect.h: how the dialects differ, as data. Their words are in keywords.c and forms.c, and the rows of
 * other tables say where they apply by a set of dialects. */
#pragma once
#include "sql/token.h"

enum {
    SQL_DIALECT_COUNT = SMEW_SQL_DUCKDB + 1,
    IN_MYSQL = 1 << SMEW_SQL_MYSQL,
    IN_POSTGRESQL = 1 << SMEW_SQL_POSTGRESQL,
    IN_DUCKDB = 1 << SMEW_SQL_DUCKDB,
    IN_POSTGRESQL_FAMILY = IN_POSTGRESQL | IN_DUCKDB,
    IN_ALL = IN_MYSQL | IN_POSTGRESQL_FAMILY
};

typedef enum {
    /* MySQL's. */
    LAYERED_OPERATORS =
        1 << 0, /* no operand holds a looser operator: 1 + NOT a and a IS NULL + 1 are errors */
    ADJACENT_STRINGS = 1 << 1,
    MULTI_TABLE_CHANGES = 1 << 2, /* and the options, ORDER BY and LIMIT of its INSERT, UPDATE and DELETE */
    OPTIONAL_JOIN_CONDITION = 1 << 3,
    LIMIT_WITH_COMMA = 1 << 4,
    /* MySQL's and DuckDB's. */
    STRINGS_AS_ALIASES = 1 << 5,
    /* PostgreSQL's. */
    EMPTY_SELECT_LIST = 1 << 6,
    UNCHAINED_COMPARISONS = 1 << 7, /* a = b = c is an error */
    /* PostgreSQL's and DuckDB's. */
    INDIRECTION = 1 << 8,      /* a[1], (a).b, a::type */
    CALL_OPTIONS = 1 << 9,     /* named arguments, and DISTINCT, ORDER BY and FILTER in any call */
    TYPED_LITERALS = 1 << 10,  /* of any type */
    TABLE_FUNCTIONS = 1 << 11, /* of any name */
    /* DuckDB's. */
    FROM_FIRST = 1 << 12,
    TRAILING_COMMAS = 1 << 13,
    COLLECTION_LITERALS = 1 << 14,
    CHAINED_CALLS = 1 << 15, /* and fields and subscripts of any expression */
    PREFIX_ALIASES = 1 << 16,
    STAR_EXPRESSIONS = 1 << 17,
    FILES_AS_TABLES = 1 << 18,
    BY_ALL = 1 << 19, /* GROUP BY ALL, ORDER BY ALL */
    PIVOTS = 1 << 20, /* and DESCRIBE and SUMMARIZE as queries */
    /* No dialect's own. */
    DOTTED_NAMES = 1 << 21
} sql_feature;

/* How tightly an operator binds. Each dialect uses some of these. */
typedef enum {
    LEVEL_NONE,
    LEVEL_LAMBDA,
    LEVEL_OR,
    LEVEL_XOR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_IS,
    LEVEL_COMPARE,
    LEVEL_PREDICATE, /* BETWEEN, IN, LIKE */
    LEVEL_OTHER,     /* user-defined operators; MySQL's | */
    LEVEL_BITS,
    LEVEL_SHIFT,
    LEVEL_ADD,
    LEVEL_MULTIPLY,
    LEVEL_POWER,
    LEVEL_LOOSE_COLLATE, /* DuckDB's */
    LEVEL_TIME_ZONE,
    LEVEL_COLLATE,
    LEVEL_SIGN,
    LEVEL_CAST
} sql_level;

typedef struct {
    uint32_t features;
    uint8_t infix[TK_COUNT];  /* a sql_level for each token */
    uint8_t prefix[TK_COUNT]; /* the operand takes the operators that bind more tightly than this */
} sql_dialect;

extern const sql_dialect sql_dialects[SQL_DIALECT_COUNT];
