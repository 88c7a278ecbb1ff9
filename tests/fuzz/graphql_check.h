/* Any valid UTF-8 is a document, and its response is JSON. The fuzzer and the seeded test share this schema.
 */
#pragma once
#include <assert.h>

#include "base/json_text.h"
#include "graphql/graphql.h"

/* `echo` gives its argument, `fails` and `must` fail, `none` is null, and the others lead on. */
static inline smew_status check_resolve(graphql_call *call, smew_error *err) {
    const graphql_value *text = graphql_given(&call->step->arguments, "text");
    if (graphql_is(call, "echo")) return graphql_give_text(call, text ? text->text : (str){0});
    if (graphql_is(call, "fails") || graphql_is(call, "must")) return err_set(err, SMEW_INVALID, -1, "no");
    if (graphql_is(call, "none")) return SMEW_OK;
    return graphql_is(call, "two") ? graphql_give_objects(call, "ab", 2, 1) : graphql_give_object(call, "");
}

static inline uint64_t check_count(const graphql_step *step) { return step ? 2 : 0; }

static inline graphql_schema *check_schema(void) {
    graphql_schema *s = schema_new();
    assert(s);
    schema_define(
        s,
        "enum Way { UP DOWN } input In { n: Int! = 1 way: Way all: [[In!]] }"
        "type Query { echo(text: String = \"default\" in: In id: ID f: Float): String fails: Int must: Int!"
        "  none: Query! one: Query sure: Query! two: [Query!] }");
    s->query->resolve = check_resolve;
    schema_member(s, &s->query->members, STR("two"))->count_items = check_count;
    return s;
}

/* Appends the response. */
static inline graphql_outcome check_document(const graphql_schema *s, str document, buf *out) {
    graphql_budget budget = {.reads = 1, .values = 2000};
    graphql_value text = {GRAPHQL_STRING, .name = STR("s"), .text = STR("given")},
                  variables = {GRAPHQL_OBJECT, .first = &text};
    graphql_outcome outcome = graphql_answer(
        s, &(graphql_request){.document = document, .variables = &variables, .budget = &budget}, out);
    buf compact = {0};
    bool is_json = json_put_compact(&compact, buf_str(out));
    assert(is_json && str_starts_with(buf_str(out), outcome == GRAPHQL_ANSWERED ? STR("{\"data\":")
                                                                                : STR("{\"errors\":[{")));
    buf_free(&compact);
    return outcome;
}
