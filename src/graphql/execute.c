/* execute.c: writes the response while it resolves. A null that may not stand where it is takes back the text
 * of each enclosing value in turn, up to the first that may be null. */
#include "base/json_text.h"
#include "base/number.h"
#include "graphql/run.h"

typedef struct {
    graphql_run *run;
    buf *out;
    arena memory[GRAPHQL_MAX_DEPTH + 1]; /* for the resolver at each depth */
    bool is_too_large;
} executor;

smew_status graphql_give_int(graphql_call *call, int64_t value) {
    char digits[NUMBER_TEXT_MAX];
    return graphql_give_json(call,
                             arena_copy(call->memory, (str){digits, number_write_integer(digits, value)}));
}

smew_status graphql_give_objects(graphql_call *call, const void *array, size_t count, size_t size) {
    graphql_result *items = arena_raw(call->memory, count, sizeof *items);
    call->result = (graphql_result){.kind = RESULT_LIST, .items = items, .count = items ? count : 0};
    for (size_t i = 0; i < call->result.count; i++)
        items[i] = (graphql_result){.kind = RESULT_OBJECT, .object = (const char *)array + i * size};
    return SMEW_OK;
}

static uint32_t pos_of(const graphql_step *step) { return step->occurrences->selection->pos; }

static const char *code_of(smew_status rc) {
    switch (rc) {
    case SMEW_INVALID: return CODE_INPUT;
    case SMEW_LIMIT: return CODE_LIMIT;
    case SMEW_CANCELLED: return "CANCELLED";
    default: return "INTERNAL_SERVER_ERROR";
    }
}

/* Each of these is false if its value had to be null, which has then been reported. */
static bool put_object(executor *e, const graphql_step *above, const graphql_type *type, const void *object,
                       const graphql_path *path, unsigned depth);
static bool put_value(executor *e, const graphql_step *step, const graphql_type *type,
                      const graphql_result *result, const graphql_path *path, unsigned depth);

static bool put_list(executor *e, const graphql_step *step, const graphql_type *type,
                     const graphql_result *result, const graphql_path *path, unsigned depth) {
    buf_put(e->out, '[');
    for (size_t i = 0; i < result->count; i++) {
        if (i) buf_put(e->out, ',');
        if (!put_value(e, step, type->of, &result->items[i], &(graphql_path){path, .index = i}, depth))
            return false;
    }
    buf_put(e->out, ']');
    return true;
}

/* `result` is NULL after a failure. */
static bool put_value(executor *e, const graphql_step *step, const graphql_type *type,
                      const graphql_result *result, const graphql_path *path, unsigned depth) {
    bool may_be_null = type->kind != TYPE_NON_NULL, is_whole = result != NULL;
    if (!may_be_null) type = type->of;
    size_t start = e->out->len;
    switch (result ? result->kind : RESULT_NULL) {
    case RESULT_TEXT: json_put_string(e->out, result->text); break;
    case RESULT_JSON: buf_append(e->out, result->text); break;
    case RESULT_OBJECT: is_whole = put_object(e, step, type, result->object, path, depth + 1); break;
    case RESULT_LIST: is_whole = put_list(e, step, type, result, path, depth); break;
    case RESULT_NULL:
        if (result && !may_be_null)
            report_add(&e->run->report, code_of(SMEW_INTERNAL), pos_of(step), path,
                       "The field \"%.*s\" has no value, though it cannot be null.",
                       STR_ARG(step->field->name));
        is_whole = false;
    }
    if (is_whole) return true;
    e->out->len = start;
    buf_append(e->out, STR("null"));
    return may_be_null && !e->is_too_large;
}

static bool put_field(executor *e, const graphql_step *step, const graphql_type *type, const void *object,
                      const graphql_path *path, unsigned depth) {
    graphql_run *run = e->run;
    graphql_call call = {.schema = run->schema,
                         .context = run->request->context,
                         .object = object,
                         .step = step,
                         .memory = &e->memory[depth]};
    if (call.memory->used) arena_reset(call.memory);
    smew_error err;
    smew_status rc;
    if (step->failure)
        rc = err_set(&err, SMEW_INVALID, -1, "%s", step->failure);
    else if (!str_starts_with(step->field->name, STR("__")))
        rc = type->resolve(&call, &err);
    else
        rc = graphql_is(&call, "__typename") ? graphql_give_text(&call, type->name)
                                             : introspect_root(&call, &err);
    if (!rc && call.memory->failed) rc = err_no_memory(&err);
    if (!rc && e->out->len > GRAPHQL_MAX_RESPONSE) {
        rc = err_set(&err, SMEW_LIMIT, -1, "The response would pass %d MiB. Ask for less.",
                     GRAPHQL_MAX_RESPONSE >> 20);
        e->is_too_large = true;
    }
    if (rc) {
        err.pos = pos_of(step);
        report_failure(&run->report, call.code ? call.code : code_of(rc), path, &err);
    }
    return put_value(e, step, step->field->type, rc ? NULL : &call.result, path, depth);
}

static bool put_object(executor *e, const graphql_step *above, const graphql_type *type, const void *object,
                       const graphql_path *path, unsigned depth) {
    buf_put(e->out, '{');
    GRAPHQL_EACH_STEP (step, above) {
        buf_append(e->out, step == above->first ? STR("\"") : STR(",\""));
        buf_append(e->out, step->key); /* a name needs no escapes */
        buf_append(e->out, STR("\":"));
        if (!put_field(e, step, type, object, &(graphql_path){path, .key = step->key}, depth)) return false;
    }
    buf_put(e->out, '}');
    return true;
}

void execute_plan(graphql_run *run, const graphql_step *root, buf *out) {
    executor e = {.run = run, .out = out};
    size_t start = out->len;
    if (!put_object(&e, root, run->schema->query, NULL, NULL, 0)) {
        out->len = start;
        buf_append(out, STR("null"));
    }
    for (size_t i = 0; i < COUNT_OF(e.memory); i++) arena_free(&e.memory[i]);
}
