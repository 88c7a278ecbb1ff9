/* graphql.h: answers one GraphQL request, by the specification of October 2021. Only queries exist. */
#pragma once
#include "graphql/call.h"

enum {
    GRAPHQL_MAX_DEPTH = 32,
    GRAPHQL_MAX_WORK = 1000000, /* selections and values visited, with fragments spread */
    GRAPHQL_MAX_MEMORY = 256 << 20,
    GRAPHQL_MAX_RESPONSE = 128 << 20
};

/* What may still be asked for. The requests of one batch share it. */
typedef struct {
    uint64_t reads;  /* fields that ask a database */
    uint64_t values; /* fields in the response, if every page is full */
} graphql_budget;

#define GRAPHQL_FULL_BUDGET ((graphql_budget){.reads = 100, .values = 1000000})

typedef struct {
    str document;                   /* valid UTF-8 */
    str operation_name;             /* has no ptr if none was given */
    const graphql_value *variables; /* an object, as JSON gave it; or NULL */
    void *context;                  /* for the resolvers */
    graphql_budget *budget;
} graphql_request;

typedef enum {
    GRAPHQL_ANSWERED,   /* the response has "data", and perhaps errors too */
    GRAPHQL_REFUSED,    /* it has only errors */
    GRAPHQL_NOT_A_QUERY /* likewise, for a mutation */
} graphql_outcome;

/* Appends the response. Running out of memory is left in `out`. */
graphql_outcome graphql_answer(const graphql_schema *schema, const graphql_request *request, buf *out);
