#include "graphql/coerce.h"

enum { SHOWN_BYTES = 80 };

static smew_status misfit(const graphql_coercion *c, const graphql_value *v, const graphql_type *type,
                          smew_error *err) {
    const char *quote = v->kind == GRAPHQL_STRING ? "\"" : "";
    str shown = v->kind == GRAPHQL_LIST     ? STR("a list")
                : v->kind == GRAPHQL_OBJECT ? STR("an object")
                : v->kind == GRAPHQL_NULL
                    ? STR("null")
                    : (str){v->text.ptr, v->text.len < SHOWN_BYTES ? v->text.len : SHOWN_BYTES};
    str name = type_text(c->memory, type), near = {0};
    err_fill(err, SMEW_INVALID, v->pos, "Expected a value of type %.*s, found %s%.*s%s.", STR_ARG(name),
             quote, STR_ARG(shown), quote);
    if (type->kind == TYPE_ENUM) near = schema_suggest(&type->members, shown);
    if (near.ptr)
        err_hint(err, "Did you mean %.*s%s?", STR_ARG(near), *quote && !c->is_json ? ", without quotes" : "");
    if (type->kind == TYPE_SCALAR && type->description.ptr) err_hint(err, "%.*s", STR_ARG(type->description));
    return SMEW_INVALID;
}

static smew_status copy(const graphql_coercion *c, const graphql_value *v, graphql_value **out,
                        smew_error *err) {
    if (!(*out = arena_raw(c->memory, 1, sizeof **out))) return err_no_memory(err);
    **out = *v;
    (*out)->next = NULL;
    return SMEW_OK;
}

static smew_status coerce_variable(const graphql_coercion *c, const graphql_value *v,
                                   const graphql_type *type, bool has_default, graphql_value **out,
                                   smew_error *err) {
    if (c->uses) {
        buf_write(c->uses, &(graphql_use){v, type, has_default}, sizeof(graphql_use));
        return copy(c, v, out, err);
    }
    const graphql_value *given = lookup_get(c->variables, NULL, v->text);
    if (given && given->kind == GRAPHQL_NULL && type->kind == TYPE_NON_NULL)
        return err_set(err, SMEW_INVALID, v->pos, "The variable $%.*s cannot be null here.",
                       STR_ARG(v->text));
    *out = NULL;
    return given ? copy(c, given, out, err) : SMEW_OK;
}

/* A single value stands for a list of one. */
static smew_status coerce_list(const graphql_coercion *c, const graphql_value *v, const graphql_type *type,
                               graphql_value **out, smew_error *err) {
    smew_status rc = copy(c, &(graphql_value){.kind = GRAPHQL_LIST, .pos = v->pos}, out, err);
    if (rc || v->kind != GRAPHQL_LIST) return rc ? rc : coerce_value(c, v, type->of, &(*out)->first, err);
    graphql_value **link = &(*out)->first;
    GRAPHQL_EACH (item, v) {
        rc = coerce_value(c, item, type->of, link, err);
        if (!rc && !*link) rc = coerce_value(c, &(graphql_value){.pos = item->pos}, type->of, link, err);
        if (rc) return rc;
        link = &(*link)->next;
    }
    return SMEW_OK;
}

static smew_status unknown_member(const graphql_value *v, const graphql_members *wanted, const char *noun,
                                  str owner, smew_error *err) {
    err_fill(err, SMEW_INVALID, v->pos, "%.*s has no %s \"%.*s\".", STR_ARG(owner), noun, STR_ARG(v->name));
    str near = schema_suggest(wanted, v->name);
    if (near.ptr) err_hint(err, "Did you mean \"%.*s\"?", STR_ARG(near));
    return SMEW_INVALID;
}

static smew_status coerce_members(const graphql_coercion *c, const graphql_value *given,
                                  const graphql_members *wanted, const char *noun, str owner,
                                  graphql_value *out, smew_error *err) {
    *out = (graphql_value){.kind = GRAPHQL_OBJECT, .pos = given->pos};
    graphql_value **link = &out->first;
    smew_status rc = SMEW_OK;
    GRAPHQL_EACH (v, given) {
        const graphql_member *m = schema_member(c->schema, wanted, v->name);
        if (!m) return unknown_member(v, wanted, noun, owner, err);
        if (!c->is_json && graphql_find(given, v->name) != v)
            return err_set(err, SMEW_INVALID, v->pos, "The %s \"%.*s\" is given twice.", noun,
                           STR_ARG(v->name));
        rc = v->kind == GRAPHQL_VARIABLE ? coerce_variable(c, v, m->type, m->default_value != NULL, link, err)
                                         : coerce_value(c, v, m->type, link, err);
        if (rc) return rc;
        if (!*link) continue;
        (*link)->name = m->name;
        link = &(*link)->next;
    }
    for (const graphql_member *m = wanted->first; wanted->has_demands && m; m = m->next) {
        if (graphql_find(out, m->name) || (!m->default_value && m->type->kind != TYPE_NON_NULL)) continue;
        if (!m->default_value)
            return err_set(err, SMEW_INVALID, given->pos, "%.*s needs the %s \"%.*s\".", STR_ARG(owner), noun,
                           STR_ARG(m->name));
        if ((rc = copy(c, m->default_value, link, err))) return rc;
        (*link)->name = m->name;
        link = &(*link)->next;
    }
    return SMEW_OK;
}

static bool fits(const graphql_coercion *c, const graphql_value *v, const graphql_type *type) {
    if (type->kind == TYPE_INPUT) return v->kind == GRAPHQL_OBJECT;
    if (type->kind == TYPE_SCALAR) return type->accepts && type->accepts(v);
    return v->kind == (c->is_json ? GRAPHQL_STRING : GRAPHQL_ENUM) &&
           schema_member(c->schema, &type->members, v->text);
}

smew_status coerce_value(const graphql_coercion *c, const graphql_value *v, const graphql_type *type,
                         graphql_value **out, smew_error *err) {
    if (v->kind == GRAPHQL_VARIABLE) return coerce_variable(c, v, type, false, out, err);
    if (v->kind == GRAPHQL_NULL)
        return type->kind == TYPE_NON_NULL ? misfit(c, v, type, err) : copy(c, v, out, err);
    if (type->kind == TYPE_NON_NULL) type = type->of;
    if (type->kind == TYPE_LIST) return coerce_list(c, v, type, out, err);
    if (!fits(c, v, type)) return misfit(c, v, type, err);
    smew_status rc = copy(c, v, out, err);
    return rc || type->kind != TYPE_INPUT
               ? rc
               : coerce_members(c, v, &type->members, "field", type->name, *out, err);
}

smew_status coerce_arguments(const graphql_coercion *c, const graphql_value *given,
                             const graphql_members *wanted, str owner, graphql_value *out, smew_error *err) {
    return coerce_members(c, given, wanted, "argument", owner, out, err);
}
