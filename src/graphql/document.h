/* document.h: the tree of an executable document. It borrows the source, and lives in an arena. */
#pragma once
#include "graphql/lexer.h"

typedef struct graphql_directive {
    str name;
    graphql_value arguments; /* its pos is the directive's */
    struct graphql_directive *next;
} graphql_directive;

typedef enum { SELECTION_FIELD, SELECTION_SPREAD, SELECTION_INLINE } graphql_selection_kind;

typedef struct graphql_selection {
    graphql_selection_kind kind;
    uint32_t pos;
    str name; /* of the field, of the fragment, or of an inline fragment's type, which may be empty */
    str key;  /* a field's alias, or else its name */
    graphql_value arguments;
    graphql_directive *directives;
    struct graphql_selection *first, *next;
} graphql_selection;

typedef struct graphql_variable {
    str name;
    uint32_t pos;
    graphql_type_name type;
    graphql_value *default_value;
    graphql_directive *directives;
    struct graphql_variable *next;
} graphql_variable;

typedef enum {
    DEFINES_QUERY,
    DEFINES_MUTATION,
    DEFINES_SUBSCRIPTION,
    DEFINES_FRAGMENT
} graphql_definition_kind;

typedef struct graphql_definition {
    graphql_definition_kind kind;
    uint32_t pos;
    size_t index;
    str name;      /* empty for an anonymous operation */
    str type_name; /* of a fragment */
    graphql_variable *variables;
    graphql_directive *directives;
    graphql_selection *selections;
    struct graphql_definition *next;
} graphql_definition;

/* Gives the first definition. A failure has the position of its token. */
SMEW_CHECKED smew_status document_parse(str source, arena *a, graphql_definition **out, smew_error *err);
