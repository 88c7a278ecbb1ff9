#include <inttypes.h>

#include "graphql/coerce.h"
#include "graphql/run.h"

bool run_may_work(graphql_run *run, uint64_t amount) {
    if (run->work > GRAPHQL_MAX_WORK || run->memory.failed) return false;
    run->work += amount;
    if (run->work <= GRAPHQL_MAX_WORK) return true;
    report_add(&run->report, CODE_LIMIT, -1, NULL,
               "With its fragments spread, the document has over %d parts.", GRAPHQL_MAX_WORK);
    return false;
}

static const graphql_definition *find_operation(const graphql_run *run) {
    str name = run->request->operation_name;
    const graphql_definition *found = NULL;
    for (const graphql_definition *d = run->definitions; d; d = d->next) {
        if (d->kind == DEFINES_FRAGMENT || (name.ptr && !str_equal(d->name, name))) continue;
        if (found) return NULL;
        found = d;
    }
    return found;
}

static smew_status read_variable(graphql_run *run, const graphql_variable *variable,
                                 const graphql_value *given, smew_error *err) {
    const graphql_type *type =
        type_wrap(&run->memory, schema_type(run->schema, variable->type.name), variable->type.wrappers);
    if (!type) return err_no_memory(err);
    graphql_coercion c = {.schema = run->schema, .memory = &run->memory, .is_json = given != NULL};
    if (!given) given = variable->default_value;
    if (!given)
        return type->kind == TYPE_NON_NULL ? err_set(err, SMEW_INVALID, -1, "It is required.") : SMEW_OK;
    graphql_value *value;
    smew_status rc = coerce_value(&c, given, type, &value, err);
    return rc || lookup_add(&run->variables, NULL, variable->name, value) ? rc : err_no_memory(err);
}

static void read_variables(graphql_run *run, const graphql_definition *operation) {
    lookup given = {0};
    for (graphql_value *v = run->request->variables ? run->request->variables->first : NULL; v; v = v->next)
        run->memory.failed |= !lookup_add(&given, NULL, v->name, v);
    for (const graphql_variable *v = operation->variables; v && !report_is_full(&run->report); v = v->next) {
        smew_error err;
        if (!read_variable(run, v, lookup_get(&given, NULL, v->name), &err)) continue;
        err_prefix(&err, "The variable $%.*s: ", STR_ARG(v->name));
        err.pos = v->pos;
        report_failure(&run->report, CODE_INPUT, NULL, &err);
    }
    lookup_free(&given);
}

static void add_cost(const graphql_step *above, uint64_t objects, graphql_budget *cost) {
    GRAPHQL_EACH_STEP (step, above) {
        bool is_list = step->field->count_items && !step->failure && !above->failure;
        cost->reads += step->field->is_read;
        cost->values += objects;
        add_cost(step, is_list ? objects * step->field->count_items(step) : objects, cost);
    }
}

static void charge(graphql_run *run, const graphql_step *root) {
    graphql_budget cost = {0}, *left = run->request->budget;
    add_cost(root, 1, &cost);
    if (cost.reads > left->reads)
        report_add(&run->report, CODE_LIMIT, -1, NULL,
                   "The request would read the database more than %" PRIu64 " times.",
                   GRAPHQL_FULL_BUDGET.reads);
    else if (cost.values > left->values)
        report_add(&run->report, CODE_LIMIT, -1, NULL,
                   "The response could have more than %" PRIu64
                   " fields. Ask for smaller pages or fewer fields.",
                   GRAPHQL_FULL_BUDGET.values);
    else
        *left = (graphql_budget){left->reads - cost.reads, left->values - cost.values};
}

static bool is_sound(const graphql_run *run) { return !run->report.count && !run->memory.failed; }

static graphql_outcome prepare(graphql_run *run, graphql_step *root) {
    smew_error err;
    if (document_parse(run->request->document, &run->memory, &run->definitions, &err)) {
        report_failure(&run->report, CODE_PARSE, NULL, &err);
        return GRAPHQL_REFUSED;
    }
    validate_document(run);
    const graphql_definition *operation = find_operation(run);
    str name = run->request->operation_name;
    if (is_sound(run) && !operation && name.ptr)
        report_add(&run->report, CODE_INPUT, -1, NULL, "There is no operation named \"%.*s\".",
                   STR_ARG(name));
    else if (is_sound(run) && !operation)
        report_add(&run->report, CODE_INPUT, -1, NULL,
                   "The document has several operations. Name one in operationName.");
    if (!operation) return GRAPHQL_REFUSED;
    if (operation->kind == DEFINES_MUTATION) return GRAPHQL_NOT_A_QUERY;
    run->work = 0;
    if (is_sound(run)) read_variables(run, operation);
    if (is_sound(run)) plan_operation(run, operation, false, root);
    if (is_sound(run)) charge(run, root);
    return is_sound(run) ? GRAPHQL_ANSWERED : GRAPHQL_REFUSED;
}

graphql_outcome graphql_answer(const graphql_schema *schema, const graphql_request *request, buf *out) {
    graphql_run run = {.schema = schema,
                       .request = request,
                       .memory = {.budget = GRAPHQL_MAX_MEMORY},
                       .report = {.source = request->document}};
    graphql_step root = {0};
    graphql_outcome outcome = prepare(&run, &root);
    if (outcome != GRAPHQL_ANSWERED && !run.report.count)
        report_add(&run.report, CODE_LIMIT, -1, NULL, "The document is too large.");
    buf_put(out, '{');
    if (outcome == GRAPHQL_ANSWERED) {
        buf_append(out, STR("\"data\":"));
        execute_plan(&run, &root, out);
    }
    if (run.report.count) {
        buf_append(out, outcome == GRAPHQL_ANSWERED ? STR(",\"errors\":[") : STR("\"errors\":["));
        buf_append(out, buf_str(&run.report.errors));
        buf_put(out, ']');
    }
    buf_put(out, '}');
    out->failed |= run.report.errors.failed;
    buf_free(&run.report.errors);
    lookup_free(&run.fragments);
    lookup_free(&run.variables);
    arena_free(&run.memory);
    return outcome;
}
