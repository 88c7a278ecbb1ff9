#include "sql/pattern.h"

#include <assert.h>
#include <stdio.h>

typedef struct {
    sql_parser *p;
    bool after_comma; /* for the next node */
} matcher;

static bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
static bool is_opener(char c) { return c == '[' || c == '{' || c == '(' || c == '<'; }
static bool is_closer(char c) { return c == ']' || c == '}' || c == ')' || c == '>'; }
static bool ends_sequence(char c) { return !c || c == '|' || is_closer(c); }
static bool starts_run(const char *s) {
    return (*s >= 'A' && *s <= 'Z') || (*s == '=' && s[1] != '?') || *s == '*' || *s == '%' || *s == '-' ||
           *s == ':';
}

static const char *skip_spaces(const char *s) {
    while (*s == ' ') s++;
    return s;
}

static const char *skip_sequence(const char *s) {
    for (int depth = 0; *(s += strcspn(s, "|[]{}()<>")); s++) {
        if (depth == 0 && !is_opener(*s)) break;
        depth += is_opener(*s) - is_closer(*s);
    }
    return s;
}

/* From inside a group to just after its closing bracket. */
static const char *leave_group(const char *s) {
    while (*(s = skip_sequence(s)) == '|') s++;
    return s + 1;
}

static str word_at(const char *s) {
    str word = {s, 0};
    while (s[word.len] != ' ' && !ends_sequence(s[word.len])) word.len++;
    return word;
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

/* How many words of the run at `s` the next tokens spell. Its text is in *run if they spell it all. */
static size_t compare_run(const sql_parser *p, const char *s, str *run) {
    *run = (str){0};
    const char *start = s;
    for (size_t count = 0;; count++) {
        const sql_token *token = p->token + count;
        if (token->id == TK_END || ascii_lower(p->text[token->start]) != ascii_lower(*s)) return count;
        str word = word_at(s);
        if (!str_equal_fold(text_of(p, token), word)) return count;
        s += word.len;
        if (*s != ' ' || !starts_run(s + 1)) return *run = str_between(start, s), count + 1;
        s++;
    }
}

/* Steps over a mark such as @pd, or gives NULL if it leaves this dialect out. */
static const char *check_dialect(const sql_parser *p, const char *s) {
    s = skip_spaces(s);
    if (*s != '@') return s;
    str mark = word_at(s);
    return memchr(mark.ptr, "mpd"[p->result.dialect], mark.len) ? skip_spaces(s + mark.len) : NULL;
}

static const char *choose(sql_parser *p, const char *s);

static bool sequence_fits(sql_parser *p, const char *s) {
    for (; *s == '['; s = skip_spaces(s + (*s == '*'))) {
        if (choose(p, s + 1)) return true;
        s = leave_group(s + 1);
    }
    if (starts_run(s)) {
        str run;
        size_t count = compare_run(p, s, &run);
        if (!run.ptr) return false;
        char next = *skip_spaces(s + run.len);
        return (next != '(' && next != '^' && next != '<') || p->token[count].id == TK_LPAREN;
    }
    if (is_lower(*s)) {
        const sql_rule *rule = find_rule(p, word_at(s));
        return rule->pattern ? choose(p, rule->pattern) != NULL : rule->starts(p);
    }
    if (*s == '{') return choose(p, s + 1) != NULL;
    return !ends_sequence(*s) && at(p, *s == ',' ? TK_COMMA : TK_LPAREN);
}

/* The first alternative that fits, or NULL. */
static const char *choose(sql_parser *p, const char *s) {
    if (at(p, TK_END)) return NULL;
    for (;; s++) {
        const char *sequence = check_dialect(p, s);
        if (sequence && sequence_fits(p, sequence)) return sequence;
        if (*(s = skip_sequence(s)) != '|') return NULL;
    }
}

/* ---- Saying what was expected. ---- */

typedef struct {
    str items[4];
    size_t count;    /* may pass the room in `items` */
    size_t progress; /* tokens that these alternatives did match */
} expectations;

static void note(expectations *e, str item, size_t progress) {
    if (progress > e->progress) *e = (expectations){.progress = progress};
    if (progress < e->progress) return;
    for (size_t i = 0; i < e->count && i < COUNT_OF(e->items); i++)
        if (str_equal(e->items[i], item)) return;
    if (e->count < COUNT_OF(e->items)) e->items[e->count] = item;
    e->count++;
}

static void collect_choice(sql_parser *p, const char *s, expectations *e);

static void collect_sequence(sql_parser *p, const char *s, expectations *e) {
    for (; *s == '['; s = skip_spaces(s + (*s == '*'))) s = leave_group(s + 1);
    if (starts_run(s)) {
        str run;
        size_t count = compare_run(p, s, &run);
        for (size_t i = 0; i < count && !run.ptr; i++) s += word_at(s).len + 1;
        note(e, run.ptr ? STR("\"(\"") : word_at(s), count);
    } else if (is_lower(*s)) {
        const sql_rule *rule = find_rule(p, word_at(s));
        if (rule->pattern) return collect_choice(p, rule->pattern, e);
        note(e, str_of(rule->description), 0);
    } else if (*s == '{') {
        collect_choice(p, s + 1, e);
    } else if (!ends_sequence(*s)) {
        note(e, *s == ',' ? STR("\",\"") : STR("\"(\""), 0);
    }
}

static void collect_choice(sql_parser *p, const char *s, expectations *e) {
    for (;; s++) {
        const char *sequence = check_dialect(p, s);
        if (sequence) collect_sequence(p, sequence, e);
        if (*(s = skip_sequence(s)) != '|') return;
    }
}

static void fail_expecting(sql_parser *p, const char *s,
                           void (*collect)(sql_parser *, const char *, expectations *)) {
    if (p->failed) return sql_expected(p, "");
    expectations e = {0};
    collect(p, s, &e);
    char what[160] = "";
    size_t length = 0, shown = e.count < COUNT_OF(e.items) ? e.count : COUNT_OF(e.items);
    for (size_t i = 0; i < shown && length < sizeof what; i++) {
        const char *before = i == 0 ? "" : i + 1 == e.count ? " or " : ", ";
        const char *after = i + 1 == shown && shown < e.count ? " or the like" : "";
        length +=
            snprintf(what + length, sizeof what - length, "%s%.*s%s", before, STR_ARG(e.items[i]), after);
    }
    p->token += e.progress;
    sql_expected(p, what);
}

/* ---- Matching. ---- */

static void match_choice(matcher *m, sql_node *parent, const char *s);
static const char *match_element(matcher *m, sql_node *parent, const char *s);

static bool take_comma_mark(matcher *m) {
    bool after_comma = m->after_comma;
    m->after_comma = false;
    return after_comma;
}

static void attach(sql_node *parent, sql_node *child, bool after_comma) {
    if (after_comma) child->after_comma = true;
    add(parent, child);
}

static const char *match_sequence(matcher *m, sql_node *parent, const char *s) {
    while (!ends_sequence(*s)) s = skip_spaces(match_element(m, parent, s));
    return s;
}

static const char *match_run(matcher *m, sql_node *parent, const char *s) {
    sql_parser *p = m->p;
    str run;
    size_t count = compare_run(p, s, &run);
    if (!run.ptr) {
        fail_expecting(p, s, collect_sequence);
        return skip_sequence(s);
    }
    bool names_parent = !parent->length && !parent->child && sql_kind_leads_with_text(parent->kind);
    sql_node *clause = set_text(names_parent ? parent : begin(p, N_CLAUSE), run);
    p->token += count;
    s = skip_spaces(s + run.len);
    if (s[0] == '=' && s[1] == '?') {
        take(p, TK_EQ);
        s = skip_spaces(s + 2);
    }
    if (names_parent) return s;
    bool after_comma = take_comma_mark(m);
    if (is_lower(*s) || *s == '^' || (is_opener(*s) && *s != '[')) s = match_element(m, clause, s);
    attach(parent, finish(p, clause), after_comma);
    return s;
}

static void match_rule(matcher *m, sql_node *parent, const sql_rule *rule) {
    sql_parser *p = m->p;
    if (rule->pattern && !rule->kind) {
        if (descend(p)) match_choice(m, parent, rule->pattern);
        ascend(p, NULL);
        return;
    }
    bool after_comma = take_comma_mark(m);
    if (rule->read) {
        attach(parent, rule->starts(p) ? rule->read(p) : missing(p, rule->description), after_comma);
        return;
    }
    sql_node *node = begin(p, rule->kind);
    if (descend(p)) match_choice(m, node, rule->pattern);
    attach(parent, ascend(p, finish(p, node)), after_comma);
}

static const char *match_parens(matcher *m, sql_node *parent, const char *s) {
    sql_parser *p = m->p;
    bool own_node = *s != '<', after_comma = own_node && take_comma_mark(m);
    sql_node *node = own_node ? begin(p, *s == '^' ? N_ARGUMENTS : N_LIST) : parent;
    s += 1 + (*s == '^');
    expect(p, TK_LPAREN, "\"(\"");
    match_choice(m, node, s);
    expect(p, TK_RPAREN, "\")\"");
    if (own_node) attach(parent, finish(p, node), after_comma);
    return leave_group(s);
}

static const char *match_element(matcher *m, sql_node *parent, const char *s) {
    sql_parser *p = m->p;
    if (starts_run(s)) return match_run(m, parent, s);
    if (is_lower(*s)) {
        str name = word_at(s);
        match_rule(m, parent, find_rule(p, name));
        return s + name.len;
    }
    if (*s == ',') {
        expect(p, TK_COMMA, "\",\"");
        m->after_comma = true;
        return s + 1;
    }
    if (*s != '[' && *s != '{') return match_parens(m, parent, s);
    const char *after = leave_group(s + 1), *sequence;
    if (*s == '[') {
        while ((sequence = choose(p, s + 1))) {
            match_sequence(m, parent, sequence);
            if (*after != '*') break;
        }
        return after + (*after == '*');
    }
    match_choice(m, parent, s + 1);
    if (*after != '+') return after;
    while (take(p, TK_COMMA) && !(has(p, TRAILING_COMMAS) && sql_ends_list(p->token))) {
        m->after_comma = true;
        match_choice(m, parent, s + 1);
    }
    return after + 1;
}

/* A sole alternative is simply matched, so it may also be empty or all optional. */
static void match_choice(matcher *m, sql_node *parent, const char *s) {
    if (m->p->failed) return sql_expected(m->p, "");
    const char *sequence = *skip_sequence(s) == '|' ? choose(m->p, s) : check_dialect(m->p, s);
    if (sequence)
        match_sequence(m, parent, sequence);
    else
        fail_expecting(m->p, s, collect_choice);
}

void sql_match(sql_parser *p, sql_node *parent, const char *pattern) {
    match_choice(&(matcher){.p = p}, parent, pattern);
}

bool sql_try(sql_parser *p, sql_node *parent, const char *pattern) {
    const char *sequence = choose(p, pattern);
    if (sequence) match_sequence(&(matcher){.p = p}, parent, sequence);
    return sequence != NULL;
}

bool sql_fits(sql_parser *p, const char *pattern) { return choose(p, pattern) != NULL; }

str sql_phrase(sql_parser *p, const char *runs) {
    str run = {0};
    const char *sequence = choose(p, runs);
    if (sequence) p->token += compare_run(p, sequence, &run);
    return run;
}
