/* pattern.c: matching tokens against a pattern's graph. */
#include <stdio.h>

#include "sql/pattern_graph.h"

/* ---- Choosing. ---- */

/* How many words of the run the next tokens spell. */
static size_t count_spelt(const sql_parser *p, const pattern_element *run) {
    const char *word = run->text.ptr, *end = word + run->text.len;
    for (size_t count = 0; count < run->word_count; count++) {
        str typed = text_of(p, p->token + count);
        size_t left = end - word;
        if (typed.len > left || (typed.len < left && word[typed.len] != ' ')) return count;
        if (!str_equal_fold(typed, (str){word, typed.len})) return count;
        word += typed.len + (typed.len < left);
    }
    return run->word_count;
}

static const pattern_alternative *choose(sql_parser *p, const pattern_choice *choice);

static bool sequence_fits(sql_parser *p, const pattern_element *e) {
    for (; e && e->type == ELEMENT_OPTIONAL; e = e->next)
        if (choose(p, e->inside)) return true;
    if (!e) return false;
    switch (e->type) {
    case ELEMENT_RUN:
        if (count_spelt(p, e) < e->word_count) return false;
        return !e->next || e->next->type != ELEMENT_PARENS || ahead(p, e->word_count, TK_LPAREN);
    case ELEMENT_COMMA: return at(p, TK_COMMA);
    case ELEMENT_PARENS: return at(p, TK_LPAREN);
    default: return e->inside ? choose(p, e->inside) != NULL : e->rule->starts(p);
    }
}

static const pattern_alternative *choose(sql_parser *p, const pattern_choice *choice) {
    str text = text_of(p, p->token);
    if (!text.len || !choice) return NULL;
    first_set bit = first_set_of(*text.ptr, text.len);
    if (!(choice->first & bit)) return NULL;
    for (const pattern_alternative *a = choice->alternatives; a; a = a->next)
        if (a->first & bit && sequence_fits(p, a->elements)) return a;
    return NULL;
}

/* ---- Saying what was expected. ---- */

typedef struct {
    str items[4];
    size_t count;    /* may pass the room in `items` */
    size_t progress; /* tokens that these alternatives did match */
} expectations;

static void note(expectations *x, str item, size_t progress) {
    if (progress > x->progress) *x = (expectations){.progress = progress};
    if (progress < x->progress) return;
    for (size_t i = 0; i < x->count && i < COUNT_OF(x->items); i++)
        if (str_equal(x->items[i], item)) return;
    if (x->count < COUNT_OF(x->items)) x->items[x->count] = item;
    x->count++;
}

static void collect(sql_parser *p, const pattern_element *e, expectations *x) {
    while (e && e->type == ELEMENT_OPTIONAL) e = e->next;
    if (!e) return;
    if (e->type == ELEMENT_RUN) {
        size_t count = count_spelt(p, e);
        const char *word = e->text.ptr, *end = word + e->text.len;
        for (size_t i = 0; i < count && count < e->word_count; i++) word += first_word(word, end).len + 1;
        note(x, count == e->word_count ? STR("\"(\"") : first_word(word, end), count);
    } else if (e->type == ELEMENT_COMMA || e->type == ELEMENT_PARENS) {
        note(x, e->type == ELEMENT_COMMA ? STR("\",\"") : STR("\"(\""), 0);
    } else if (!e->inside) {
        note(x, str_of(e->rule->description), 0);
    } else {
        for (const pattern_alternative *a = e->inside->alternatives; a; a = a->next)
            collect(p, a->elements, x);
    }
}

static __attribute__((noinline)) void fail_expecting(sql_parser *p, const pattern_element *e) {
    expectations x = {0};
    if (!p->failed) collect(p, e, &x);
    char what[160] = "";
    size_t length = 0, shown = x.count < COUNT_OF(x.items) ? x.count : COUNT_OF(x.items);
    for (size_t i = 0; i < shown && length < sizeof what; i++) {
        const char *before = i == 0 ? "" : i + 1 == x.count ? " or " : ", ";
        const char *after = i + 1 == shown && shown < x.count ? " or the like" : "";
        length +=
            snprintf(what + length, sizeof what - length, "%s%.*s%s", before, STR_ARG(x.items[i]), after);
    }
    p->token += x.progress;
    sql_expected(p, what);
}

/* ---- Matching. ---- */

typedef struct {
    sql_parser *p;
    bool after_comma; /* for the next node */
} matcher;

static void match_choice(matcher *m, sql_node *parent, const pattern_choice *choice);
static const pattern_element *match_element(matcher *m, sql_node *parent, const pattern_element *e);

static bool take_comma_mark(matcher *m) {
    bool after_comma = m->after_comma;
    m->after_comma = false;
    return after_comma;
}

static void attach(sql_node *parent, sql_node *child, bool after_comma) {
    child->after_comma = after_comma;
    add(parent, child);
}

/* The run has been seen to fit. Returns the next element that is still to be matched. */
static const pattern_element *take_run(matcher *m, sql_node *parent, const pattern_element *run) {
    sql_parser *p = m->p;
    bool names_parent = !parent->length && !parent->child && sql_kind_leads_with_text(parent->kind);
    sql_node *clause = set_text(names_parent ? parent : begin(p, N_CLAUSE), run->text);
    p->token += run->word_count;
    if (run->takes_equals) take(p, TK_EQ);
    const pattern_element *next = run->next;
    if (names_parent) return next;
    bool after_comma = take_comma_mark(m);
    if (next && next->type != ELEMENT_OPTIONAL && next->type != ELEMENT_COMMA)
        next = match_element(m, clause, next);
    attach(parent, finish(p, clause), after_comma);
    return next;
}

static void match_sequence(matcher *m, sql_node *parent, const pattern_element *e) {
    while (e) e = match_element(m, parent, e);
}

static void match_chosen(matcher *m, sql_node *parent, const pattern_alternative *chosen) {
    const pattern_element *e = chosen->elements;
    match_sequence(m, parent, e->type == ELEMENT_RUN ? take_run(m, parent, e) : e);
}

static void match_rule(matcher *m, sql_node *parent, const pattern_element *e) {
    sql_parser *p = m->p;
    const sql_rule *rule = e->rule;
    bool own_node = rule->read || rule->kind, after_comma = own_node && take_comma_mark(m);
    if (rule->read)
        return attach(parent, rule->starts(p) ? rule->read(p) : missing(p, rule->description), after_comma);
    sql_node *node = own_node ? begin(p, rule->kind) : parent;
    match_choice(m, node, e->inside);
    if (own_node) attach(parent, finish(p, node), after_comma);
}

static void match_parens(matcher *m, sql_node *parent, const pattern_element *e) {
    sql_parser *p = m->p;
    bool after_comma = e->node_kind && take_comma_mark(m);
    sql_node *node = e->node_kind ? begin(p, e->node_kind) : parent;
    expect(p, TK_LPAREN, "\"(\"");
    match_choice(m, node, e->inside);
    expect(p, TK_RPAREN, "\")\"");
    if (e->node_kind) attach(parent, finish(p, node), after_comma);
}

static const pattern_element *match_element(matcher *m, sql_node *parent, const pattern_element *e) {
    sql_parser *p = m->p;
    switch (e->type) {
    case ELEMENT_RUN:
        if (count_spelt(p, e) == e->word_count) return take_run(m, parent, e);
        fail_expecting(p, e);
        break;
    case ELEMENT_RULE: match_rule(m, parent, e); break;
    case ELEMENT_PARENS: match_parens(m, parent, e); break;
    case ELEMENT_COMMA:
        expect(p, TK_COMMA, "\",\"");
        m->after_comma = true;
        break;
    case ELEMENT_OPTIONAL:
        for (const pattern_alternative *chosen; (chosen = choose(p, e->inside));) {
            match_chosen(m, parent, chosen);
            if (!e->repeats) break;
        }
        break;
    case ELEMENT_CHOICE:
        match_choice(m, parent, e->inside);
        while (e->repeats && take(p, TK_COMMA) && !(has(p, TRAILING_COMMAS) && sql_ends_list(p->token))) {
            m->after_comma = true;
            match_choice(m, parent, e->inside);
        }
    }
    return e->next;
}

/* A sole alternative is simply matched, so it may also be empty or all optional. */
static void match_choice(matcher *m, sql_node *parent, const pattern_choice *choice) {
    const pattern_alternative *first = choice->alternatives, *chosen;
    if (!descend(m->p) || m->p->failed)
        sql_expected(m->p, "");
    else if (first && !first->next)
        match_sequence(m, parent, first->elements);
    else if ((chosen = choose(m->p, choice)))
        match_chosen(m, parent, chosen);
    else
        fail_expecting(m->p, &(pattern_element){.type = ELEMENT_CHOICE, .inside = choice});
    ascend(m->p, parent);
}

void sql_match(sql_parser *p, sql_node *parent, const char *pattern) {
    const pattern_choice *choice = pattern_graph(p, pattern);
    if (choice) match_choice(&(matcher){.p = p}, parent, choice);
    if (p->failed) sql_expected(p, "");
}

bool sql_try(sql_parser *p, sql_node *parent, const char *pattern) {
    const pattern_alternative *chosen = choose(p, pattern_graph(p, pattern));
    if (chosen) match_chosen(&(matcher){.p = p}, parent, chosen);
    return chosen != NULL;
}

bool sql_fits(sql_parser *p, const char *pattern) { return choose(p, pattern_graph(p, pattern)) != NULL; }

str sql_phrase(sql_parser *p, const char *runs) {
    const pattern_alternative *chosen = choose(p, pattern_graph(p, runs));
    if (!chosen) return (str){0};
    p->token += chosen->elements->word_count;
    return chosen->elements->text;
}
