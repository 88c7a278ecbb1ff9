/* call.h: what a resolver is given. An operation is planned whole before it runs, so a resolver can look at
 * the steps below its own and fetch only what they need. */
#pragma once
#include "graphql/document.h"
#include "graphql/schema.h"

typedef struct graphql_occurrence {
    const graphql_selection *selection;
    struct graphql_occurrence *next;
} graphql_occurrence;

/* One key of a response object: the fields that share it, merged, with fragments and directives applied. */
struct graphql_step {
    str key;
    const graphql_member *field;
    graphql_value arguments; /* coerced, with defaults; one whose variable was not given is absent */
    const char *failure;     /* if they could not be coerced */
    graphql_step *parent, *first, *last, *next;
    graphql_occurrence *occurrences, *last_occurrence;
};

#define GRAPHQL_EACH_STEP(step, above)                                                                       \
    for (const graphql_step *(step) = (above)->first; (step); (step) = (step)->next)

static inline bool graphql_step_is(const graphql_step *step, const char *field) {
    return str_equal(step->field->name, str_of(field));
}

/* Whether a step below this one is of that field. */
static inline bool graphql_selects(const graphql_step *step, const char *field) {
    GRAPHQL_EACH_STEP (below, step)
        if (graphql_step_is(below, field)) return true;
    return false;
}

typedef enum { RESULT_NULL, RESULT_TEXT, RESULT_JSON, RESULT_OBJECT, RESULT_LIST } graphql_result_kind;

typedef struct graphql_result {
    graphql_result_kind kind;
    str text; /* valid UTF-8 for a string, or JSON for any scalar or list of scalars */
    const void *object;
    struct graphql_result *items;
    size_t count;
} graphql_result;

struct graphql_call {
    const graphql_schema *schema;
    void *context;      /* the request's */
    const void *object; /* the parent's result; NULL for Query */
    const graphql_step *step;
    arena *memory;         /* lasts until this field and all below it have been written */
    graphql_result result; /* null unless the resolver sets it */
    const char *code;      /* for a failure's extensions, if its status does not say enough */
};

static inline bool graphql_is(const graphql_call *call, const char *field) {
    return graphql_step_is(call->step, field);
}

/* Each of these sets the result and returns SMEW_OK. No ptr gives null. */
static inline smew_status graphql_give_text(graphql_call *call, str text) {
    call->result = (graphql_result){.kind = text.ptr ? RESULT_TEXT : RESULT_NULL, .text = text};
    return SMEW_OK;
}

static inline smew_status graphql_give_json(graphql_call *call, str json) {
    call->result = (graphql_result){.kind = json.ptr ? RESULT_JSON : RESULT_NULL, .text = json};
    return SMEW_OK;
}

static inline smew_status graphql_give_boolean(graphql_call *call, bool value) {
    return graphql_give_json(call, value ? STR("true") : STR("false"));
}

static inline smew_status graphql_give_object(graphql_call *call, const void *object) {
    call->result = (graphql_result){.kind = object ? RESULT_OBJECT : RESULT_NULL, .object = object};
    return SMEW_OK;
}

smew_status graphql_give_int(graphql_call *call, int64_t value);

/* A list of the objects in an array. If memory runs out it is empty, and the request fails. */
smew_status graphql_give_objects(graphql_call *call, const void *array, size_t count, size_t size);
