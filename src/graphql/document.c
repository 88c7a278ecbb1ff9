#include "graphql/document.h"

static void read_arguments(graphql_lexer *l, graphql_value *out, bool is_constant) {
    out->kind = GRAPHQL_OBJECT;
    if (!lexer_take(l, '(')) return;
    if (lexer_at(l, ')')) lexer_expected(l, "an argument");
    lexer_pairs(l, out, ')', is_constant);
}

static graphql_directive *read_directives(graphql_lexer *l, bool is_constant) {
    graphql_directive *first = NULL;
    for (graphql_directive **link = &first; lexer_at(l, '@') && (*link = lexer_node(l, sizeof **link));
         link = &(*link)->next) {
        (*link)->arguments.pos = (uint32_t)l->start;
        lexer_advance(l);
        (*link)->name = lexer_name(l);
        read_arguments(l, &(*link)->arguments, is_constant);
    }
    return first;
}

static graphql_selection *read_selections(graphql_lexer *l);

static void read_selection(graphql_lexer *l, graphql_selection *s) {
    s->pos = s->arguments.pos = (uint32_t)l->start;
    if (!lexer_take(l, '.')) {
        s->key = s->name = lexer_name(l);
        if (lexer_take(l, ':')) s->name = lexer_name(l);
        read_arguments(l, &s->arguments, false);
    } else if (lexer_take_word(l, "on")) {
        s->kind = SELECTION_INLINE;
        s->name = lexer_name(l);
    } else {
        s->kind = l->token == TOKEN_NAME ? SELECTION_SPREAD : SELECTION_INLINE;
        if (s->kind == SELECTION_SPREAD) s->name = lexer_name(l);
    }
    s->directives = read_directives(l, false);
    if (s->kind == SELECTION_INLINE || (s->kind == SELECTION_FIELD && lexer_at(l, '{')))
        s->first = read_selections(l);
}

static graphql_selection *read_selections(graphql_lexer *l) {
    graphql_selection *first = NULL, **link = &first;
    lexer_expect(l, '{');
    if (!lexer_enter(l)) return NULL;
    do {
        if (!(*link = lexer_node(l, sizeof **link))) break;
        read_selection(l, *link);
        link = &(*link)->next;
    } while (lexer_before(l, '}'));
    lexer_leave(l);
    return first;
}

static graphql_variable *read_variables(graphql_lexer *l) {
    graphql_variable *first = NULL, **link = &first;
    if (!lexer_take(l, '(')) return NULL;
    do {
        graphql_variable *v = *link = lexer_node(l, sizeof *v);
        if (!v) break;
        v->pos = (uint32_t)l->start;
        lexer_expect(l, '$');
        v->name = lexer_name(l);
        lexer_expect(l, ':');
        v->type = lexer_type(l);
        if (lexer_take(l, '=')) v->default_value = lexer_value(l, true);
        v->directives = read_directives(l, true);
        link = &v->next;
    } while (lexer_before(l, ')'));
    return first;
}

static void read_head(graphql_lexer *l, graphql_definition *d) {
    static const char *const words[] = {"query", "mutation", "subscription", "fragment"};
    size_t kind = 0;
    while (kind < COUNT_OF(words) && !lexer_take_word(l, words[kind])) kind++;
    if (kind == COUNT_OF(words)) lexer_expected(l, "an operation or a fragment");
    d->kind = (graphql_definition_kind)kind;
    if (d->kind == DEFINES_FRAGMENT) {
        if (str_equal(l->text, STR("on"))) lexer_expected(l, "the fragment's name");
        d->name = lexer_name(l);
        if (!lexer_take_word(l, "on")) lexer_expected(l, "\"on\"");
        d->type_name = lexer_name(l);
    } else {
        if (l->token == TOKEN_NAME) d->name = lexer_name(l);
        d->variables = read_variables(l);
    }
    d->directives = read_directives(l, false);
}

smew_status document_parse(str source, arena *a, graphql_definition **out, smew_error *err) {
    graphql_lexer l = {.source = source, .memory = a, .err = err};
    lexer_advance(&l);
    size_t index = 0;
    do {
        graphql_definition *d = *out = lexer_node(&l, sizeof *d);
        if (!d) break;
        *d = (graphql_definition){.pos = (uint32_t)l.start, .index = index++, .name = STR("")};
        if (!lexer_at(&l, '{')) read_head(&l, d);
        d->selections = read_selections(&l);
        out = &d->next;
    } while (l.token != TOKEN_END);
    if (a->failed) return err_set(err, SMEW_LIMIT, -1, "The document is too large.");
    return l.failed ? SMEW_INVALID : SMEW_OK;
}
