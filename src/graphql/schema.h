/* schema.h: types, and the resolvers behind them. A schema has objects, scalars, enums and input objects, and
 * no interfaces or unions, so the type at each place in a query is known before it runs. Building leaves a
 * failure in the schema's arena, and goes on harmlessly. A built schema is only read. */
#pragma once
#include "base/buf.h"
#include "base/lookup.h"
#include "graphql/lexer.h"

typedef struct graphql_type graphql_type;
typedef struct graphql_member graphql_member;
typedef struct graphql_call graphql_call;
typedef struct graphql_step graphql_step;

/* Gives the value of one field of an object: see call.h. */
typedef smew_status graphql_resolver(graphql_call *call, smew_error *err);

typedef struct {
    graphql_member *first, *last;
    bool has_demands; /* one is required, or has a default */
} graphql_members;

/* A field, an argument, an input field, an enum's value or a directive. */
struct graphql_member {
    str name;
    str description, deprecation; /* each has no ptr if there is none */
    const graphql_type *type;
    graphql_members arguments;
    const graphql_value *default_value;
    str default_text;
    const graphql_value *locations; /* of a directive: a list of names */
    graphql_member *next;

    const void *data; /* the resolver's */
    bool is_read;     /* it asks a database, which counts against a request's cost */
    uint64_t (*count_items)(const graphql_step *step); /* the most in this list, for the same */
};

typedef enum { TYPE_SCALAR, TYPE_OBJECT, TYPE_ENUM, TYPE_INPUT, TYPE_LIST, TYPE_NON_NULL } graphql_kind;

struct graphql_type {
    graphql_kind kind;
    str name, description;
    const graphql_type *of; /* a list's or a non-null's */
    graphql_members members;
    graphql_resolver *resolve;                   /* an object's */
    bool (*accepts)(const graphql_value *value); /* a scalar's */
    graphql_type *next;
};

typedef struct {
    arena memory;
    lookup names; /* of types, and of members within their list */
    graphql_type *first_type, *last_type, *query;
    graphql_members directives;
    graphql_members meta_fields; /* __typename, __schema and __type */
    graphql_type spare_type;     /* what is built once memory has run out */
    graphql_member spare_member;
} graphql_schema;

/* Has the built-in types and an empty Query. NULL if memory runs out. */
graphql_schema *schema_new(void);
void schema_free(graphql_schema *s);

/* Adds what constant text in the schema language defines. It may name a type before defining it. */
void schema_define(graphql_schema *s, const char *text);

/* The names must be free, and must outlive the schema. */
graphql_type *schema_add_type(graphql_schema *s, graphql_kind kind, str name);
graphql_member *schema_add_member(graphql_schema *s, graphql_members *to, str name, const graphql_type *type);

/* Wraps the type from the inside out: "!]" makes [T!]. NULL if memory runs out. */
const graphql_type *type_wrap(arena *a, const graphql_type *type, str wrappers);

/* Each is NULL if there is none. */
graphql_type *schema_type(const graphql_schema *s, str name);
graphql_member *schema_member(const graphql_schema *s, const graphql_members *among, str name);
const graphql_member *schema_field(const graphql_schema *s, const graphql_type *object,
                                   str name); /* or meta field */

/* The name nearest to one that is not among them. It has no ptr if none is near. */
str schema_suggest(const graphql_members *among, str name);

static inline const graphql_type *type_named(const graphql_type *type) {
    while (type->of) type = type->of;
    return type;
}

/* As a document spells it, in the arena. */
str type_text(arena *a, const graphql_type *type);

/* In introspect.c. */
void introspect_define(graphql_schema *s);
graphql_resolver introspect_root;
