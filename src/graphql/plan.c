/* plan.c: collects the fields of an operation that has passed the other rules. All the fields that share a
 * key have one parent type, so they can merge exactly when their names and arguments are the same. */
#include "graphql/coerce.h"
#include "graphql/run.h"

/* Introspection's lists lead back to each other, so that a short query could ask for a huge answer. */
enum { MAX_INTROSPECTION_LISTS = 2 };

typedef struct {
    graphql_run *run;
    bool is_checking;
    lookup steps, spread; /* by key, and by a fragment's name, within the step above */
} planner;

static bool is_same_value(graphql_run *run, const graphql_value *a, const graphql_value *b) {
    if (!b || a->kind != b->kind || !str_equal(a->text, b->text)) return false;
    const graphql_value *x = a->first, *y = b->first;
    for (size_t seen = 1; x && y; x = x->next, y = y->next, seen++) {
        bool is_in_order = a->kind == GRAPHQL_LIST || str_equal(x->name, y->name);
        if (!run_may_work(run, is_in_order ? 1 : seen)) return true; /* which has been reported */
        if (!is_same_value(run, x, is_in_order ? y : graphql_find(b, x->name))) return false;
    }
    return !x && !y;
}

static graphql_coercion with_variables(graphql_run *run) {
    return (graphql_coercion){.schema = run->schema, .memory = &run->memory, .variables = &run->variables};
}

static bool is_included(planner *p, const graphql_directive *d) {
    const graphql_schema *schema = p->run->schema;
    graphql_coercion c = with_variables(p->run);
    for (; d && !p->is_checking; d = d->next) {
        graphql_value arguments;
        smew_error err;
        if (coerce_arguments(&c, &d->arguments,
                             &schema_member(schema, &schema->directives, d->name)->arguments, d->name,
                             &arguments, &err)) {
            report_failure(&p->run->report, CODE_INPUT, NULL, &err);
            return false;
        }
        if (graphql_text_is(arguments.first, "true") == str_equal(d->name, STR("skip"))) return false;
    }
    return true;
}

static graphql_step *add_step(planner *p, graphql_step *parent, const graphql_type *type,
                              const graphql_selection *s) {
    graphql_run *run = p->run;
    graphql_step *step = arena_alloc(&run->memory, 1, sizeof *step);
    run->memory.failed |= !step || !lookup_add(&p->steps, parent, s->key, step);
    if (!step) return NULL;
    *step =
        (graphql_step){.key = s->key, .field = schema_field(run->schema, type, s->name), .parent = parent};
    *(parent->last ? &parent->last->next : &parent->first) = step;
    parent->last = step;
    graphql_coercion c = with_variables(run);
    smew_error err;
    if (!p->is_checking &&
        coerce_arguments(&c, &s->arguments, &step->field->arguments, s->name, &step->arguments, &err))
        step->failure = arena_copy(&run->memory, str_of(err.message)).ptr;
    return step;
}

static void add_field(planner *p, graphql_step *parent, const graphql_type *type,
                      const graphql_selection *s) {
    graphql_step *step = lookup_get(&p->steps, parent, s->key);
    if (step && p->is_checking) {
        const graphql_selection *first = step->occurrences->selection;
        bool is_same_field = str_equal(first->name, s->name);
        if (!is_same_field || !is_same_value(p->run, &first->arguments, &s->arguments)) {
            report_add(
                &p->run->report, CODE_VALIDATION, s->pos, NULL,
                "Two fields named \"%.*s\" in the result have different %s. Give one of them another alias.",
                STR_ARG(s->key), is_same_field ? "arguments" : "sources");
            return;
        }
    }
    graphql_occurrence *occurrence = arena_alloc(&p->run->memory, 1, sizeof *occurrence);
    if (!occurrence || (!step && !(step = add_step(p, parent, type, s)))) return;
    occurrence->selection = s;
    *(step->last_occurrence ? &step->last_occurrence->next : &step->occurrences) = occurrence;
    step->last_occurrence = occurrence;
}

static void collect(planner *p, graphql_step *parent, const graphql_type *type, const graphql_selection *s,
                    unsigned nesting) {
    graphql_run *run = p->run;
    if (nesting > LEXER_MAX_NESTING)
        report_add(&run->report, CODE_LIMIT, s->pos, NULL, "Fragments nest more than %d deep.",
                   LEXER_MAX_NESTING);
    for (; s && !run->report.count && run_may_work(run, 1); s = s->next) {
        if (!is_included(p, s->directives)) continue;
        if (s->kind == SELECTION_FIELD) {
            add_field(p, parent, type, s);
        } else if (s->kind == SELECTION_INLINE) {
            collect(p, parent, type, s->first, nesting + 1);
        } else if (!lookup_get(&p->spread, parent, s->name)) {
            graphql_definition *fragment = lookup_get(&run->fragments, NULL, s->name);
            run->memory.failed |= !lookup_add(&p->spread, parent, s->name, fragment);
            collect(p, parent, type, fragment->selections, nesting + 1);
        }
    }
}

static bool is_introspection_list(const graphql_type *type, const graphql_step *step) {
    return str_equal(type->name, STR("__Type")) &&
           (graphql_step_is(step, "fields") || graphql_step_is(step, "inputFields") ||
            graphql_step_is(step, "interfaces") || graphql_step_is(step, "possibleTypes"));
}

static void expand(planner *p, const graphql_step *parent, const graphql_type *type, unsigned depth,
                   unsigned lists) {
    graphql_report *report = &p->run->report;
    for (graphql_step *step = parent->first; step && !report->count && !p->run->memory.failed;
         step = step->next) {
        uint32_t pos = step->occurrences->selection->pos;
        unsigned lists_here = lists + is_introspection_list(type, step);
        if (depth > GRAPHQL_MAX_DEPTH)
            report_add(report, CODE_LIMIT, pos, NULL, "Fields nest more than %d deep.", GRAPHQL_MAX_DEPTH);
        if (lists_here > MAX_INTROSPECTION_LISTS)
            report_add(report, CODE_LIMIT, pos, NULL, "Introspection's lists nest more than %d deep.",
                       MAX_INTROSPECTION_LISTS);
        const graphql_type *below = type_named(step->field->type);
        for (const graphql_occurrence *o = step->occurrences; o; o = o->next)
            collect(p, step, below, o->selection->first, 0);
        expand(p, step, below, depth + 1, lists_here);
    }
}

void plan_operation(graphql_run *run, const graphql_definition *operation, bool is_checking,
                    graphql_step *root) {
    planner p = {.run = run, .is_checking = is_checking};
    collect(&p, root, run->schema->query, operation->selections, 0);
    expand(&p, root, run->schema->query, 1, 0);
    lookup_free(&p.steps);
    lookup_free(&p.spread);
}
