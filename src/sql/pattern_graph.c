/* pattern_graph.c: from a pattern's text to its graph. */
#include "sql/pattern_graph.h"

#include <assert.h>

typedef struct {
    sql_parser *p;
    const char *at;
} compiler;

static bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
static bool ends_sequence(char c) { return !c || strchr("|]})>", c); }
static bool starts_run(const char *s) {
    return (*s >= 'A' && *s <= 'Z') || (*s && s[1] != '?' && strchr("=*%-:", *s));
}

static char peek(compiler *c) {
    while (*c->at == ' ') c->at++;
    return *c->at;
}

static str take_word(compiler *c) {
    const char *start = c->at;
    while (*c->at != ' ' && !ends_sequence(*c->at)) c->at++;
    return str_between(start, c->at);
}

static void skip_sequence(compiler *c) {
    for (int depth = 0; depth || !ends_sequence(*c->at); c->at++)
        depth += (strchr("[{(<", *c->at) != NULL) - (strchr("]})>", *c->at) != NULL);
}

static const sql_rule *find_rule(const sql_parser *p, str name) {
    const sql_rule *const tables[] = {sql_rules, sql_create_rules};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const sql_rule *rule = tables[i]; rule->name; rule++)
            if (*rule->name == *name.ptr && in(p, rule->dialects) && str_equal(name, str_of(rule->name)))
                return rule;
    assert(!"a pattern names a rule that its dialect lacks");
    return sql_rules;
}

static bool compile_choice(compiler *c, pattern_choice *choice);

static void compile_run(compiler *c, pattern_element *e) {
    const char *start = c->at, *end;
    do {
        take_word(c);
        end = c->at;
        e->word_count++;
    } while (peek(c) && starts_run(c->at));
    e->text = str_between(start, end);
    e->takes_equals = c->at[0] == '=' && c->at[1] == '?';
    c->at += 2 * e->takes_equals;
}

static bool compile_group(compiler *c, pattern_element *e) {
    char opener = *c->at;
    c->at += 1 + (opener == '^');
    e->type = opener == '{' ? ELEMENT_CHOICE : opener == '[' ? ELEMENT_OPTIONAL : ELEMENT_PARENS;
    e->node_kind = opener == '(' ? N_LIST : opener == '^' ? N_ARGUMENTS : 0;
    pattern_choice *inside = arena_alloc(&c->p->pattern_memory, 1, sizeof *inside);
    if (!inside || !compile_choice(c, inside)) return false;
    e->inside = inside;
    c->at++;
    e->repeats = *c->at == (opener == '{' ? '+' : '*');
    c->at += e->repeats;
    return true;
}

static bool compile_element(compiler *c, pattern_element *e) {
    if (starts_run(c->at)) {
        compile_run(c, e);
    } else if (*c->at == ',') {
        e->type = ELEMENT_COMMA;
        c->at++;
    } else if (is_lower(*c->at)) {
        e->type = ELEMENT_RULE;
        e->rule = find_rule(c->p, take_word(c));
        return !e->rule->pattern || (e->inside = pattern_graph(c->p, e->rule->pattern));
    } else {
        return compile_group(c, e);
    }
    return true;
}

static first_set first_of(const pattern_element *e) {
    if (!e) return 0;
    switch (e->type) {
    case ELEMENT_RUN:
        return first_set_of(*e->text.ptr, first_word(e->text.ptr, e->text.ptr + e->text.len).len);
    case ELEMENT_COMMA: return first_set_of(',', 1);
    case ELEMENT_PARENS: return first_set_of('(', 1);
    case ELEMENT_OPTIONAL: return e->inside->first | first_of(e->next);
    default: return e->inside ? e->inside->first : UINT64_MAX;
    }
}

static bool is_for_this_dialect(compiler *c) {
    if (peek(c) != '@') return true;
    str mark = take_word(c);
    return memchr(mark.ptr, "mpd"[c->p->result.dialect], mark.len);
}

/* Stops at the end of the text, or at the bracket that closes the group. */
static bool compile_choice(compiler *c, pattern_choice *choice) {
    arena *memory = &c->p->pattern_memory;
    first_set first = 0;
    choice->first = UINT64_MAX; /* for a rule that names itself before it is whole */
    for (pattern_alternative **link = &choice->alternatives;; c->at++) {
        if (is_for_this_dialect(c)) {
            pattern_alternative *alternative = *link = arena_alloc(memory, 1, sizeof **link);
            if (!alternative) return false;
            for (pattern_element **e = &alternative->elements; !ends_sequence(peek(c)); e = &(*e)->next)
                if (!(*e = arena_alloc(memory, 1, sizeof **e)) || !compile_element(c, *e)) return false;
            first |= alternative->first = first_of(alternative->elements);
            link = &alternative->next;
        }
        skip_sequence(c);
        if (*c->at != '|') break;
    }
    choice->first = first;
    return true;
}

const pattern_choice *sql_compile_pattern(sql_parser *p, const char *source) {
    pattern_choice *choice = arena_alloc(&p->pattern_memory, 1, sizeof *choice),
                   **bucket = pattern_bucket(p, source);
    if (choice) {
        *choice = (pattern_choice){.source = source, .next_in_bucket = *bucket};
        *bucket = choice;
        if (compile_choice(&(compiler){p, source}, choice)) return choice;
    }
    memset(p->patterns, 0, sizeof p->patterns); /* some are half made */
    sql_fail_memory(p);
    return NULL;
}
