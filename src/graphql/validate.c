/* validate.c: the specification's rules. Each definition is checked by itself first, which notes the
 * fragments and variables that it uses. The rules that span definitions then need only those notes. */
#include "graphql/coerce.h"
#include "graphql/run.h"

typedef struct {
    buf uses;                             /* graphql_use */
    buf spreads;                          /* const graphql_definition * */
    const graphql_definition *reached_by; /* the last operation to */
    bool is_open, is_acyclic;
} notes;

typedef struct {
    graphql_run *run;
    notes *all, *current;
} validator;

#define INVALID(v, pos, ...) report_add(&(v)->run->report, CODE_VALIDATION, pos, NULL, __VA_ARGS__)

static graphql_coercion checking(const validator *v) {
    return (graphql_coercion){.schema = v->run->schema, .memory = &v->run->memory, .uses = &v->current->uses};
}

static void check_arguments(validator *v, const graphql_value *given, const graphql_member *owner) {
    graphql_coercion c = checking(v);
    graphql_value ignored;
    smew_error err;
    if (coerce_arguments(&c, given, &owner->arguments, owner->name, &ignored, &err))
        report_failure(&v->run->report, CODE_VALIDATION, NULL, &err);
}

static void check_directives(validator *v, const graphql_directive *first, const char *location) {
    const graphql_schema *schema = v->run->schema;
    for (const graphql_directive *d = first; d && !report_is_full(&v->run->report); d = d->next) {
        const graphql_member *known = schema_member(schema, &schema->directives, d->name);
        const graphql_value *allowed = known ? known->locations : NULL;
        while (allowed && !graphql_text_is(allowed, location)) allowed = allowed->next;
        const graphql_directive *same = first;
        while (!str_equal(same->name, d->name)) same = same->next;
        if (!known)
            INVALID(v, d->arguments.pos, "There is no directive @%.*s.", STR_ARG(d->name));
        else if (!allowed)
            INVALID(v, d->arguments.pos, "@%.*s cannot be used on %s.", STR_ARG(d->name), location);
        else if (same != d)
            INVALID(v, d->arguments.pos, "@%.*s is used twice in one place.", STR_ARG(d->name));
        else
            check_arguments(v, &d->arguments, known);
    }
}

static const graphql_type *object_named(validator *v, str name, uint32_t pos) {
    const graphql_type *type = schema_type(v->run->schema, name);
    if (type && type->kind == TYPE_OBJECT) return type;
    INVALID(v, pos, type ? "A fragment cannot be on %.*s, which is no object." : "There is no type %.*s.",
            STR_ARG(name));
    return NULL;
}

static void check_selections(validator *v, const graphql_selection *first, const graphql_type *parent);

static void check_field(validator *v, const graphql_selection *s, const graphql_type *parent) {
    const graphql_member *field = schema_field(v->run->schema, parent, s->name);
    if (!field) {
        str near = schema_suggest(&parent->members, s->name);
        INVALID(v, s->pos, "%.*s has no field \"%.*s\".%s%.*s%s", STR_ARG(parent->name), STR_ARG(s->name),
                near.ptr ? " Did you mean \"" : "", (int)near.len, near.ptr ? near.ptr : "",
                near.ptr ? "\"?" : "");
        return;
    }
    check_arguments(v, &s->arguments, field);
    const graphql_type *type = type_named(field->type);
    if ((type->kind == TYPE_OBJECT) == (s->first != NULL))
        check_selections(v, s->first, type);
    else
        INVALID(v, s->pos, "The field \"%.*s\" is of type %.*s, which %s.", STR_ARG(s->name),
                STR_ARG(type->name), s->first ? "has no fields to select" : "needs a selection of fields");
}

static void check_fragment_use(validator *v, const graphql_selection *s, const graphql_type *parent) {
    str type_name = s->name.len ? s->name : parent->name;
    if (s->kind == SELECTION_SPREAD) {
        const graphql_definition *fragment = lookup_get(&v->run->fragments, NULL, s->name);
        if (!fragment) {
            INVALID(v, s->pos, "There is no fragment %.*s.", STR_ARG(s->name));
            return;
        }
        buf_write(&v->current->spreads, &fragment, sizeof fragment);
        type_name = fragment->type_name;
    }
    if (str_equal(type_name, parent->name))
        check_selections(v, s->first, parent);
    else if (s->kind == SELECTION_SPREAD || object_named(v, type_name, s->pos))
        INVALID(v, s->pos, "A fragment on %.*s cannot be used in %.*s.", STR_ARG(type_name),
                STR_ARG(parent->name));
}

static void check_selections(validator *v, const graphql_selection *first, const graphql_type *parent) {
    static const char *const locations[] = {[SELECTION_FIELD] = "FIELD",
                                            [SELECTION_SPREAD] = "FRAGMENT_SPREAD",
                                            [SELECTION_INLINE] = "INLINE_FRAGMENT"};
    for (const graphql_selection *s = first; s && !report_is_full(&v->run->report); s = s->next) {
        check_directives(v, s->directives, locations[s->kind]);
        (s->kind == SELECTION_FIELD ? check_field : check_fragment_use)(v, s, parent);
    }
}

static void check_variable(validator *v, const graphql_variable *variable) {
    check_directives(v, variable->directives, "VARIABLE_DEFINITION");
    const graphql_type *type = schema_type(v->run->schema, variable->type.name);
    if (!type || type->kind == TYPE_OBJECT) {
        INVALID(v, variable->pos,
                type ? "A variable cannot be of type %.*s, which is for results." : "There is no type %.*s.",
                STR_ARG(variable->type.name));
        return;
    }
    graphql_coercion c = checking(v);
    graphql_value *ignored;
    smew_error err;
    type = type_wrap(&v->run->memory, type, variable->type.wrappers);
    if (type && variable->default_value && coerce_value(&c, variable->default_value, type, &ignored, &err))
        report_failure(&v->run->report, CODE_VALIDATION, NULL, &err);
}

static void check_definition(validator *v, const graphql_definition *d) {
    v->current = &v->all[d->index];
    if (d->kind == DEFINES_FRAGMENT) {
        check_directives(v, d->directives, "FRAGMENT_DEFINITION");
        const graphql_type *type = object_named(v, d->type_name, d->pos);
        if (type) check_selections(v, d->selections, type);
    } else if (d->kind == DEFINES_QUERY) {
        check_directives(v, d->directives, "QUERY");
        for (const graphql_variable *variable = d->variables; variable; variable = variable->next)
            check_variable(v, variable);
        check_selections(v, d->selections, v->run->schema->query);
    } else {
        INVALID(v, d->pos, "This schema has no %s.",
                d->kind == DEFINES_MUTATION ? "mutations" : "subscriptions");
    }
}

/* Also fills run->fragments. Returns the number of definitions. */
static size_t check_names(validator *v) {
    lookup operations = {0};
    size_t count = 0, operation_count = 0;
    for (graphql_definition *d = v->run->definitions; d; d = d->next, count++) {
        lookup *names = d->kind == DEFINES_FRAGMENT ? &v->run->fragments : &operations;
        operation_count += d->kind != DEFINES_FRAGMENT;
        if (!lookup_get(names, NULL, d->name))
            v->run->memory.failed |= !lookup_add(names, NULL, d->name, d);
        else if (d->name.len)
            INVALID(v, d->pos, "The name %.*s is defined twice.", STR_ARG(d->name));
    }
    const graphql_definition *anonymous = lookup_get(&operations, NULL, STR(""));
    if (anonymous && operation_count > 1)
        INVALID(v, anonymous->pos, "An operation with no name must be the only one.");
    lookup_free(&operations);
    return count;
}

static size_t spread_count(const notes *n) { return BUF_COUNT(n->spreads, const graphql_definition *); }
static const graphql_definition *spread_at(const notes *n, size_t i) {
    return BUF_ITEMS(n->spreads, const graphql_definition *)[i];
}

static void check_cycles(validator *v, const graphql_definition *d, unsigned depth) {
    notes *n = &v->all[d->index];
    if (n->is_open) INVALID(v, d->pos, "The fragment %.*s spreads itself.", STR_ARG(d->name));
    if (depth > LEXER_MAX_NESTING) INVALID(v, d->pos, "Fragments nest more than %d deep.", LEXER_MAX_NESTING);
    if (n->is_acyclic || v->run->report.count) return;
    n->is_open = true;
    for (size_t i = 0; i < spread_count(n); i++) check_cycles(v, spread_at(n, i), depth + 1);
    n->is_open = false;
    n->is_acyclic = true;
}

static bool is_subtype(const graphql_type *type, const graphql_type *expected) {
    if (type->kind == TYPE_NON_NULL)
        return is_subtype(type->of, expected->kind == TYPE_NON_NULL ? expected->of : expected);
    if (type->kind != expected->kind) return false;
    return type->kind == TYPE_LIST ? is_subtype(type->of, expected->of) : type == expected;
}

typedef struct {
    const graphql_variable *variable;
    const graphql_type *type;
    bool is_used;
} declared;

static void check_use(validator *v, const lookup *declarations, const graphql_use *use) {
    declared *d = lookup_get(declarations, NULL, use->variable->text);
    if (!d) {
        INVALID(v, use->variable->pos, "The operation declares no variable $%.*s.",
                STR_ARG(use->variable->text));
        return;
    }
    d->is_used = true;
    const graphql_value *fallback = d->variable->default_value;
    bool may_lack = use->has_default || (fallback && fallback->kind != GRAPHQL_NULL);
    if (is_subtype(d->type,
                   may_lack && use->expected->kind == TYPE_NON_NULL ? use->expected->of : use->expected))
        return;
    str type = type_text(&v->run->memory, d->type), expected = type_text(&v->run->memory, use->expected);
    INVALID(v, use->variable->pos, "The variable $%.*s is of type %.*s, and this place takes %.*s.",
            STR_ARG(use->variable->text), STR_ARG(type), STR_ARG(expected));
}

/* Visits each definition that the operation reaches, once. */
static void check_uses(validator *v, const graphql_definition *operation, const lookup *declarations) {
    buf waiting = {0};
    buf_write(&waiting, &operation, sizeof operation);
    for (size_t i = 0; i < BUF_COUNT(waiting, const graphql_definition *); i++) {
        notes *n = &v->all[BUF_ITEMS(waiting, const graphql_definition *)[i]->index];
        if (n->reached_by == operation) continue;
        n->reached_by = operation;
        size_t count = BUF_COUNT(n->uses, graphql_use);
        if (!run_may_work(v->run, count + spread_count(n))) break;
        for (size_t u = 0; u < count; u++) check_use(v, declarations, &BUF_ITEMS(n->uses, graphql_use)[u]);
        buf_append(&waiting, buf_str(&n->spreads));
    }
    v->run->memory.failed |= waiting.failed;
    buf_free(&waiting);
}

static void check_operation(validator *v, const graphql_definition *operation) {
    arena *a = &v->run->memory;
    lookup declarations = {0};
    for (const graphql_variable *variable = operation->variables; variable; variable = variable->next) {
        declared *d = arena_alloc(a, 1, sizeof *d);
        if (!d) break;
        *d = (declared){
            variable, type_wrap(a, schema_type(v->run->schema, variable->type.name), variable->type.wrappers),
            false};
        if (lookup_get(&declarations, NULL, variable->name))
            INVALID(v, variable->pos, "The variable $%.*s is declared twice.", STR_ARG(variable->name));
        else
            a->failed |= !lookup_add(&declarations, NULL, variable->name, d);
    }
    if (!a->failed) check_uses(v, operation, &declarations);
    for (const graphql_variable *variable = operation->variables; variable && !a->failed;
         variable = variable->next)
        if (!((const declared *)lookup_get(&declarations, NULL, variable->name))->is_used)
            INVALID(v, variable->pos, "The variable $%.*s is never used.", STR_ARG(variable->name));
    lookup_free(&declarations);
    if (!v->run->report.count) plan_operation(v->run, operation, true, &(graphql_step){0});
}

void validate_document(graphql_run *run) {
    validator v = {.run = run};
    size_t count = check_names(&v);
    if (!(v.all = arena_alloc(&run->memory, count, sizeof *v.all))) return;
    const graphql_definition *d;
    for (d = run->definitions; d; d = d->next) {
        check_definition(&v, d);
        run->memory.failed |= v.current->uses.failed || v.current->spreads.failed;
    }
    for (d = run->definitions; d; d = d->next) check_cycles(&v, d, 0);
    for (d = run->definitions; d && !run->report.count && !run->memory.failed; d = d->next)
        if (d->kind != DEFINES_FRAGMENT) check_operation(&v, d);
    bool is_sound = !run->report.count;
    for (d = run->definitions; d; d = d->next) {
        notes *n = &v.all[d->index];
        if (is_sound && !n->reached_by)
            INVALID(&v, d->pos, "The fragment %.*s is never used.", STR_ARG(d->name));
        buf_free(&n->uses);
        buf_free(&n->spreads);
    }
}
