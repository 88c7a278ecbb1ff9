/* coerce.h: fits an input value to its type. One walk serves three uses: checking a document's literals,
 * reading a request's variables, and making a field's arguments. */
#pragma once
#include "graphql/schema.h"

/* A place where a document uses a variable. */
typedef struct {
    const graphql_value *variable;
    const graphql_type *expected;
    bool has_default; /* the place has */
} graphql_use;

typedef struct {
    const graphql_schema *schema;
    arena *memory;
    buf *uses;               /* while validating, variables are only noted here */
    const lookup *variables; /* otherwise they come from here, already coerced */
    bool is_json;            /* an enum's value is then a string */
} graphql_coercion;

/* Gives a copy, or NULL for a variable that was not given. A failure has the value's position. */
SMEW_CHECKED smew_status coerce_value(const graphql_coercion *c, const graphql_value *value,
                                      const graphql_type *type, graphql_value **out, smew_error *err);

/* `owner` names the field or the directive, for a message. */
SMEW_CHECKED smew_status coerce_arguments(const graphql_coercion *c, const graphql_value *given,
                                          const graphql_members *wanted, str owner, graphql_value *out,
                                          smew_error *err);
