/* scalars.h: the GraphQL scalar of each column type, with its filter, and how its values go to and from SQL.
 */
#pragma once
#include "graphql/schema.h"
#include "store/bound.h"

typedef enum {
    SCALAR_BOOLEAN,
    SCALAR_INT,
    SCALAR_BIGINT,
    SCALAR_DECIMAL,
    SCALAR_FLOAT,
    SCALAR_DATE,
    SCALAR_DATETIME,
    SCALAR_STRING,
    SCALAR_JSON,
    SCALAR_COUNT
} table_scalar;

typedef struct {
    str name, type; /* as the catalog spells them */
    table_scalar scalar;
    bool is_list;
} table_column;

table_column scalars_column(str name, str type);

/* Adds the scalars and their filters to a schema. */
void scalars_define(graphql_schema *s);

str scalars_name(table_scalar scalar);
str scalars_filter_name(const table_column *c);

static inline bool scalars_is_number(const table_column *c) {
    return !c->is_list && c->scalar >= SCALAR_INT && c->scalar <= SCALAR_FLOAT;
}
static inline bool scalars_has_order(const table_column *c) {
    return !c->is_list && c->scalar != SCALAR_JSON;
}

/* The scalar of the sum of a column of numbers. */
static inline table_scalar scalars_of_sum(table_scalar scalar) {
    return scalar == SCALAR_INT ? SCALAR_BIGINT : scalar;
}

/* A cast after which a value's JSON is that of its scalar. It may be empty. */
str scalars_output_cast(table_scalar scalar, bool is_list);

/* The two sides of a comparison. The value is one that the column's scalar accepts. */
void scalars_put_column(sqlbuf *sql, const table_column *c);
void scalars_put_value(bound_sql *b, const table_column *c, const graphql_value *value);
