#include "query/adapt/dotted_names.h"

#include "query/tokens.h"

/* The state inside one pair of brackets. */
typedef struct {
    unsigned scope;
    bool is_query, in_from, in_set, in_rename, has_set_operator;
    enum { NO_PIVOT, PIVOT_SOURCE, PIVOT_COLUMN, PIVOT_VALUES } pivot;
} level;

typedef struct {
    dotted_names *found;
    smew_sql_lexer lexer;
    smew_sql_token before;
    bool expects_table;
    level now;
    buf outer; /* level */
    unsigned last_scope;
    buf parts; /* str */
} finder;

bool dotted_names_is_loose(dotted_names *d, str word) {
    return lookup_get(&d->loose, NULL, tokens_lower(&d->memory, word)) != NULL;
}

static void note_loose(dotted_names *d, str typed) {
    str word = tokens_lower(&d->memory, tokens_unquote(&d->memory, typed));
    if (!lookup_get(&d->loose, NULL, word) && !lookup_add(&d->loose, NULL, word, d)) d->memory.failed = true;
}

static bool is_word_byte(char c) {
    return (unsigned char)c >= 0x80 || c == '_' || c == '$' || ascii_is_digit(c) ||
           (unsigned char)(ascii_lower(c) - 'a') < 26;
}

/* The part that a dot at `p` introduces. Empty if there is none. */
static str part_after(const char *p, const char *end) {
    if (end - p < 2 || *p++ != '.') return STR("");
    if (*p == '"') {
        smew_sql_lexer lexer = query_lex(str_between(p, end));
        smew_sql_token token = smew_sql_next_token(&lexer);
        return (str){p, tokens_is_name(token) ? token.length : 0};
    }
    const char *stop = p;
    while (stop < end && is_word_byte(*stop)) stop++;
    return str_between(p, stop);
}

static void add_name(finder *f, str text) {
    dotted_names *d = f->found;
    size_t count = BUF_COUNT(f->parts, str);
    smew_sql_token next = tokens_peek(f->lexer);
    size_t path_count = count - smew_sql_token_is(next, "(");
    str *parts = arena_raw(&d->memory, 2 * count, sizeof *parts);
    if (!parts || path_count < 2) return;
    for (size_t i = 0; i < count; i++) {
        parts[i] = BUF_ITEMS(f->parts, str)[i];
        parts[count + i] = tokens_unquote(&d->memory, parts[i]);
    }
    bool is_assigned = f->now.in_set && TOKEN_IS(f->before, "SET", ",", "(") && TOKEN_IS(next, "=", ",", ")");
    bool is_renamed =
        (f->now.in_rename || smew_sql_token_is(f->before, "RENAME")) && smew_sql_token_is(next, "AS");
    dotted_name name = {text,
                        parts,
                        parts + count,
                        count,
                        path_count,
                        f->now.in_from ? 0 : f->now.scope,
                        .is_assigned = is_assigned,
                        .is_renamed = is_renamed};
    buf_write(&d->names, &name, sizeof name);
}

/* Steps over the parts that follow a first one, and says if there were any. */
static bool read_name(finder *f, smew_sql_token first) {
    const char *end = f->found->text.ptr + f->found->text.len;
    str last = {first.text, first.length};
    f->parts.len = 0;
    for (str part = last; part.len; part = part_after(part.ptr + part.len, end)) {
        buf_write(&f->parts, &part, sizeof part);
        last = part;
    }
    if (!f->now.in_rename) note_loose(f->found, last);
    if (last.ptr == first.text) return false;
    f->lexer = query_lex(str_between(last.ptr + last.len, end));
    if (!f->expects_table && !smew_sql_token_is(f->before, "."))
        add_name(f, str_between(first.text, last.ptr + last.len));
    return true;
}

static void follow_pivot(finder *f, smew_sql_token token) {
    level *now = &f->now;
    bool ends_columns =
        token.kind == SMEW_SQL_TOKEN_END || TOKEN_IS(token, "USING", "GROUP", "ORDER", "LIMIT", ")");
    if (now->pivot == PIVOT_SOURCE) {
        if (smew_sql_token_is(token, "ON")) now->pivot = PIVOT_COLUMN;
    } else if (ends_columns || smew_sql_token_is(token, ",")) {
        const char *end = f->before.text + f->before.length;
        if (now->pivot == PIVOT_COLUMN) buf_write(&f->found->pivots, &end, sizeof end);
        now->pivot = ends_columns ? NO_PIVOT : PIVOT_COLUMN;
    } else if (smew_sql_token_is(token, "IN")) {
        now->pivot = PIVOT_VALUES;
    }
}

/* A join's condition sees only some of the query's tables, so a FROM clause has no scope. */
static void follow_clauses(finder *f, smew_sql_token token) {
    level *now = &f->now;
    if (now->pivot) follow_pivot(f, token);
    if (TOKEN_IS(token, "(", "[", "{")) {
        buf_write(&f->outer, now, sizeof *now);
        *now = (level){.scope = now->in_from ? 0 : now->scope,
                       .in_set = now->in_set && TOKEN_IS(f->before, "SET", ","),
                       .in_rename = smew_sql_token_is(f->before, "RENAME")};
    } else if (TOKEN_IS(token, ")", "]", "}") && f->outer.len) {
        f->outer.len -= sizeof *now;
        *now = BUF_ITEMS(f->outer, level)[BUF_COUNT(f->outer, level)];
    } else if (TOKEN_IS(token, "SELECT", "UPDATE", "DELETE", "RETURNING")) {
        *now = (level){++f->last_scope, true, .has_set_operator = now->has_set_operator};
    } else if (TOKEN_IS(token, "UNION", "EXCEPT", "INTERSECT", "CONFLICT", "MATCHED", "VALUES", "PIVOT",
                        "UNPIVOT", "WITH")) {
        bool is_pivot = smew_sql_token_is(token, "PIVOT") && !now->in_from;
        *now =
            (level){.is_query = true, .has_set_operator = true, .pivot = is_pivot ? PIVOT_SOURCE : NO_PIVOT};
    } else if (smew_sql_token_is(token, "FROM") && !smew_sql_token_is(f->before, "DISTINCT")) {
        if (!f->before.text || smew_sql_token_is(f->before, "("))
            *now = (level){++f->last_scope, .is_query = true};
        now->in_from = now->is_query;
        now->in_set = false;
    } else if (TOKEN_IS(token, "SET", "WHERE", "GROUP", "HAVING", "QUALIFY", "ORDER")) {
        now->in_set = smew_sql_token_is(token, "SET");
        now->in_from = false;
        if (now->has_set_operator && smew_sql_token_is(token, "ORDER")) now->scope = 0;
    }
    f->expects_table =
        TOKEN_IS(token, "JOIN", "INTO", "UPDATE", "TABLE", "VIEW", "EXISTS") ||
        (now->in_from && smew_sql_token_is(token, "FROM") && !smew_sql_token_is(f->before, "DISTINCT"));
}

void dotted_names_find(dotted_names *d) {
    finder f = {.found = d, .lexer = query_lex(d->text)};
    for (smew_sql_token token; (token = smew_sql_next_token(&f.lexer)).kind != SMEW_SQL_TOKEN_END;
         f.before = token) {
        if (tokens_is_name(token) && read_name(&f, token)) {
            token = (smew_sql_token){token.text, (size_t)(f.lexer.next - token.text),
                                     .kind = SMEW_SQL_TOKEN_QUOTED_NAME};
            f.expects_table = false;
        } else {
            follow_clauses(&f, token);
        }
    }
    if (f.now.pivot) follow_pivot(&f, (smew_sql_token){.kind = SMEW_SQL_TOKEN_END});
    d->memory.failed |= d->names.failed || d->pivots.failed || f.outer.failed || f.parts.failed;
    buf_free(&f.outer);
    buf_free(&f.parts);
}

void dotted_names_free(dotted_names *d) {
    buf_free(&d->names);
    buf_free(&d->pivots);
    lookup_free(&d->loose);
    arena_free(&d->memory);
}

static void put_column(buf *out, const dotted_name *name) {
    out->len = 0;
    for (size_t i = name->reading.from; i < name->reading.to; i++) {
        if (i > name->reading.from) buf_put(out, '.');
        buf_append(out, name->parts[i]);
    }
}

str dotted_names_column(dotted_names *d, const dotted_name *name) {
    buf column = {0};
    put_column(&column, name);
    return buf_keep(&column, &d->memory);
}

/* Appends the text, and a list of values at each of the ends in *pivots that it reaches. */
static void put_text(sqlbuf *out, str text, const buf *pivots, size_t *next_pivot) {
    for (; *next_pivot < BUF_COUNT(*pivots, const char *); ++*next_pivot) {
        const char *end = BUF_ITEMS(*pivots, const char *)[*next_pivot];
        if (end > text.ptr + text.len) break;
        sqlbuf_format(out, "$q IN (NULL)", str_between(text.ptr, end));
        text = str_skip(text, (size_t)(end - text.ptr));
    }
    sqlbuf_trusted(out, text);
}

static void write_text(dotted_names *d, bool tagged, sqlbuf *out) {
    size_t next_pivot = tagged ? 0 : SIZE_MAX;
    buf column = {0};
    const char *copied = d->text.ptr;
    for (size_t i = 0; i < dotted_names_count(d); i++) {
        const dotted_name *name = dotted_names_at(d, i);
        const char *end = name->text.ptr + name->text.len;
        put_text(out, str_between(copied, name->text.ptr), &d->pivots, &next_pivot);
        if (tagged) sqlbuf_format(out, "\n/*$d*/", (int64_t)i);
        if (name->reading.to) {
            str first = name->typed[name->reading.from], last = name->typed[name->reading.to - 1];
            put_column(&column, name);
            sqlbuf_format(out, "$q$i$q", str_between(name->text.ptr, first.ptr), buf_str(&column),
                          str_between(last.ptr + last.len, end));
        } else {
            sqlbuf_trusted(out, name->text);
        }
        if (tagged) sqlbuf_raw(out, "\n");
        copied = end;
    }
    put_text(out, str_between(copied, d->text.ptr + d->text.len), &d->pivots, &next_pivot);
    out->text.failed |= column.failed;
    buf_free(&column);
}

void dotted_names_write(dotted_names *d, sqlbuf *out) { write_text(d, false, out); }
void dotted_names_write_trial(dotted_names *d, sqlbuf *out) { write_text(d, true, out); }
