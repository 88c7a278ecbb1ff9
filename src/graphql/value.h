/* value.h: a GraphQL input value: as a document spells it, as JSON gave it, or coerced to its type. */
#pragma once
#include <stdint.h>

#include "base/str.h"

typedef enum {
    GRAPHQL_NULL,
    GRAPHQL_INT,
    GRAPHQL_FLOAT,
    GRAPHQL_STRING,
    GRAPHQL_BOOLEAN,
    GRAPHQL_ENUM,
    GRAPHQL_LIST,
    GRAPHQL_OBJECT,
    GRAPHQL_VARIABLE
} graphql_value_kind;

typedef struct graphql_value {
    graphql_value_kind kind;
    uint32_t pos; /* in the document */
    str name;     /* of an object's field, or of an argument */
    str text;     /* a number as written, a string decoded, "true", or a name; a NUL follows it */
    struct graphql_value *first, *next; /* a list's items or an object's fields, in the order given */
} graphql_value;

#define GRAPHQL_EACH(item, parent)                                                                           \
    for (const graphql_value *(item) = (parent)->first; (item); (item) = (item)->next)

/* NULL if the object has no such field. */
static inline const graphql_value *graphql_find(const graphql_value *object, str name) {
    GRAPHQL_EACH (field, object)
        if (str_equal(field->name, name)) return field;
    return NULL;
}

/* The same, and also NULL if the field is null. */
static inline const graphql_value *graphql_given(const graphql_value *object, const char *name) {
    const graphql_value *field = graphql_find(object, str_of(name));
    return field && field->kind != GRAPHQL_NULL ? field : NULL;
}

static inline bool graphql_text_is(const graphql_value *value, const char *text) {
    return value && str_equal(value->text, str_of(text));
}
