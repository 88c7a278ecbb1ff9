#include "graphql/schema.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/suggest.h"

static bool is_int(const graphql_value *v) {
    long long number = v->kind == GRAPHQL_INT ? strtoll(v->text.ptr, NULL, 10) : INT64_MAX;
    return number >= INT32_MIN && number <= INT32_MAX;
}

static bool is_float(const graphql_value *v) {
    return (v->kind == GRAPHQL_INT || v->kind == GRAPHQL_FLOAT) && isfinite(strtod(v->text.ptr, NULL));
}

static bool is_string(const graphql_value *v) { return v->kind == GRAPHQL_STRING; }
static bool is_boolean(const graphql_value *v) { return v->kind == GRAPHQL_BOOLEAN; }
static bool is_id(const graphql_value *v) { return v->kind == GRAPHQL_STRING || v->kind == GRAPHQL_INT; }

graphql_schema *schema_new(void) {
    static const struct {
        const char *name;
        bool (*accepts)(const graphql_value *value);
    } scalars[] = {
        {"Int", is_int}, {"Float", is_float}, {"String", is_string}, {"Boolean", is_boolean}, {"ID", is_id}};
    graphql_schema *s = calloc(1, sizeof *s);
    if (!s) return NULL;
    s->query = schema_add_type(s, TYPE_OBJECT, STR("Query"));
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        schema_add_type(s, TYPE_SCALAR, str_of(scalars[i].name))->accepts = scalars[i].accepts;
    introspect_define(s);
    if (!s->memory.failed) return s;
    schema_free(s);
    return NULL;
}

void schema_free(graphql_schema *s) {
    if (!s) return;
    lookup_free(&s->names);
    arena_free(&s->memory);
    free(s);
}

static void *add_named(graphql_schema *s, const void *scope, str name, size_t size) {
    if (s->memory.failed) return NULL;
    assert(!lookup_get(&s->names, scope, name));
    void *item = arena_alloc(&s->memory, 1, size);
    s->memory.failed = !item || !lookup_add(&s->names, scope, name, item);
    return s->memory.failed ? NULL : item;
}

graphql_type *schema_add_type(graphql_schema *s, graphql_kind kind, str name) {
    graphql_type *type = add_named(s, NULL, name, sizeof *type);
    if (!type) return &s->spare_type;
    *type = (graphql_type){.kind = kind, .name = name};
    *(s->last_type ? &s->last_type->next : &s->first_type) = type;
    return s->last_type = type;
}

graphql_member *schema_add_member(graphql_schema *s, graphql_members *to, str name,
                                  const graphql_type *type) {
    graphql_member *member = add_named(s, to, name, sizeof *member);
    if (!member) return &s->spare_member;
    *member = (graphql_member){.name = name, .type = type};
    to->has_demands |= type && type->kind == TYPE_NON_NULL;
    *(to->last ? &to->last->next : &to->first) = member;
    return to->last = member;
}

const graphql_type *type_wrap(arena *a, const graphql_type *type, str wrappers) {
    graphql_type *wrapped = wrappers.ptr ? arena_alloc(a, wrappers.len, sizeof *wrapped) : NULL;
    if (!wrapped) return NULL;
    for (size_t i = 0; i < wrappers.len; type = &wrapped[i++])
        wrapped[i] = (graphql_type){.kind = wrappers.ptr[i] == '!' ? TYPE_NON_NULL : TYPE_LIST, .of = type};
    return type;
}

graphql_type *schema_type(const graphql_schema *s, str name) {
    return s->memory.failed ? (graphql_type *)&s->spare_type : lookup_get(&s->names, NULL, name);
}

graphql_member *schema_member(const graphql_schema *s, const graphql_members *among, str name) {
    return s->memory.failed ? (graphql_member *)&s->spare_member : lookup_get(&s->names, among, name);
}

const graphql_member *schema_field(const graphql_schema *s, const graphql_type *object, str name) {
    bool is_meta =
        str_equal(name, STR("__typename")) || (object == s->query && str_starts_with(name, STR("__")));
    return schema_member(s, is_meta ? &s->meta_fields : &object->members, name);
}

str schema_suggest(const graphql_members *among, str name) {
    suggestion s = {.typed = name};
    for (const graphql_member *m = among->first; m; m = m->next) suggest_consider(&s, m->name);
    return s.best;
}

static void put_type(buf *out, const graphql_type *type) {
    if (type->kind == TYPE_LIST) buf_put(out, '[');
    if (type->of) put_type(out, type->of);
    buf_append(out, !type->of ? type->name : type->kind == TYPE_LIST ? STR("]") : STR("!"));
}

str type_text(arena *a, const graphql_type *type) {
    buf text = {0};
    put_type(&text, type);
    return buf_keep(&text, a);
}

/* ---- The schema language, as far as smew's own schemas use it ---- */

static graphql_type *declare(graphql_schema *s, str name) {
    graphql_type *type = schema_type(s, name);
    return type ? type : schema_add_type(s, TYPE_SCALAR, name);
}

static str read_string(graphql_lexer *l) {
    if (l->token != TOKEN_STRING) return (str){0};
    str text = l->text;
    lexer_advance(l);
    return text;
}

static graphql_member *read_member(graphql_schema *s, graphql_lexer *l, graphql_members *to) {
    str description = read_string(l);
    graphql_member *m = schema_add_member(s, to, lexer_name(l), NULL);
    m->description = description;
    if (lexer_take(l, '('))
        while (lexer_before(l, ')')) read_member(s, l, &m->arguments);
    if (lexer_take(l, ':')) {
        graphql_type_name type = lexer_type(l);
        m->type = type_wrap(&s->memory, declare(s, type.name), type.wrappers);
    }
    if (lexer_take(l, '=')) {
        m->default_text = (str){l->source.ptr + l->start, l->end - l->start}; /* always one token */
        m->default_value = lexer_value(l, true);
    }
    to->has_demands |= m->default_value || (m->type && m->type->kind == TYPE_NON_NULL);
    if (lexer_take(l, '@') && lexer_take_word(l, "deprecated")) {
        graphql_value arguments = {0};
        lexer_expect(l, '(');
        lexer_pairs(l, &arguments, ')', true);
        if (arguments.first) m->deprecation = arguments.first->text;
    }
    return m;
}

static void read_directive(graphql_schema *s, graphql_lexer *l, str description) {
    lexer_expect(l, '@');
    graphql_member *directive = read_member(s, l, &s->directives);
    directive->description = description;
    lexer_take_word(l, "on");
    graphql_value *location = lexer_value(l, true);
    directive->locations = location;
    while (location && lexer_take(l, '|')) location = location->next = lexer_value(l, true);
}

void schema_define(graphql_schema *s, const char *text) {
    static const char *const kinds[] = {
        [TYPE_SCALAR] = "scalar", [TYPE_OBJECT] = "type", [TYPE_ENUM] = "enum", [TYPE_INPUT] = "input"};
    smew_error err;
    graphql_lexer l = {.source = str_of(text), .memory = &s->memory, .err = &err};
    for (lexer_advance(&l); l.token != TOKEN_END;) {
        str description = read_string(&l);
        if (lexer_take_word(&l, "directive")) {
            read_directive(s, &l, description);
            continue;
        }
        graphql_kind kind = TYPE_SCALAR;
        while (kind < TYPE_INPUT && !lexer_take_word(&l, kinds[kind])) kind++;
        if (kind == TYPE_INPUT) lexer_take_word(&l, kinds[kind]);
        graphql_type *type = declare(s, lexer_name(&l));
        type->kind = kind;
        type->description = description;
        if (lexer_take(&l, '{'))
            while (lexer_before(&l, '}')) read_member(s, &l, &type->members);
    }
    assert(!l.failed || s->memory.failed);
}
