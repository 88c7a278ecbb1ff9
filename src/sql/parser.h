/* parser.h: the state and the small steps that the grammar's files share.
 *
 * A statement is tokenized first, so any look-ahead is cheap and nothing backtracks. Common syntax is
 * recursive descent in C; the long tail is patterns (pattern.h).
 *
 * The first failure is kept, and moves the cursor to the end. Every loop then stops by itself and every
 * function still returns a node, so the grammar has no error paths. A failed tree is never read. */
#pragma once
#include "base/arena.h"
#include "base/buf.h"
#include "sql/dialect.h"
#include "sql/tree.h"

/* END tokens after the last real one, which is as far as anything looks ahead. */
enum { SQL_LOOKAHEAD = 4 };

typedef struct smew_sql_parser {
    sql_token *token; /* the next one to read */
    const char *text;
    const sql_dialect *dialect;
    uint32_t features;
    unsigned dialect_bit;
    sql_node *free_nodes, *free_nodes_end;
    unsigned depth;      /* of recursion */
    unsigned subqueries; /* that the cursor is inside */
    bool failed;
    bool classified;         /* the statement, or one inside it, gets no tree */
    bool reads_dots;         /* the second try of a parser with DOTTED_NAMES */
    bool parentheses_marked; /* see sql_mark_parentheses */
    sql_token *end_token;    /* the first END */
    const sql_node *object;
    unsigned unnumbered_parameters;

    smew_sql_statement result;
    buf tokens;
    arena nodes;
    sql_node spare_node;       /* stands in for any node that there was no memory for */
    sql_node first_nodes[128]; /* enough for most statements */
    char message[256];
    arena pattern_memory;
    struct pattern_choice *patterns[256]; /* a hash table of those compiled so far */
} sql_parser;

typedef sql_node *(*sql_production)(sql_parser *p);

/* failure.c */
__attribute__((cold)) void sql_expected(sql_parser *p, const char *what);
void sql_fail_at(sql_parser *p, size_t offset, const char *format, ...) SMEW_PRINTF(3);
__attribute__((cold)) void sql_fail_limit(sql_parser *p, const char *what, int limit);
__attribute__((cold)) void sql_fail_memory(sql_parser *p);
void sql_fail_token(sql_parser *p, unsigned id, str text, const char *expected);

/* parser.c */
__attribute__((cold)) sql_node *sql_more_nodes(sql_parser *p);

static inline bool has(const sql_parser *p, sql_feature feature) { return p->features & feature; }
static inline bool in(const sql_parser *p, unsigned dialects) { return p->dialect_bit & dialects; }
static inline bool at(const sql_parser *p, unsigned id) { return p->token->id == id; }
static inline bool ahead(const sql_parser *p, int count, unsigned id) { return p->token[count].id == id; }
static inline bool take(sql_parser *p, unsigned id) { return at(p, id) && (p->token++, true); }

static inline void expect(sql_parser *p, unsigned id, const char *what) {
    if (!take(p, id)) sql_expected(p, what);
}

static inline str text_of(const sql_parser *p, const sql_token *token) {
    return (str){p->text + token->start, token->end - token->start};
}

static inline bool is_word(const sql_parser *p, const sql_token *token, const char *words) {
    return sql_token_is_word(token->id) && sql_word_in(text_of(p, token), words);
}

/* A label is any word or quoted name. A name is one that is not reserved. */
static inline bool is_label(const sql_token *token) { return token->id >= TK_QUOTED_NAME; }
static inline bool is_name(const sql_token *token) {
    return is_label(token) && !(token->flags & TOKEN_NOT_NAME);
}

/* A word that means nothing to this dialect's grammar of expressions. */
static inline bool sql_is_plain_word(const sql_token *token) {
    return token->id == TK_NAME || (token->id == TK_KEYWORD && !token->flags);
}

/* Each function that can reach itself again counts a level with these. */
static inline bool descend(sql_parser *p) {
    if (p->depth++ < SMEW_SQL_MAX_DEPTH) return true;
    sql_fail_limit(p, "levels of nesting", SMEW_SQL_MAX_DEPTH);
    return false;
}

static inline sql_node *ascend(sql_parser *p, sql_node *node) { return p->depth--, node; }

static inline sql_node *new_node(sql_parser *p) {
    return __builtin_expect(p->free_nodes < p->free_nodes_end, 1) ? p->free_nodes++ : sql_more_nodes(p);
}

/* A node starts at the next token, gets its children by `add`, and is whole after `finish`. */
static inline sql_node *begin(sql_parser *p, unsigned kind) {
    sql_node *node = new_node(p);
    *node = (sql_node){.kind = kind, .text = "", .start = p->token->start};
    return node;
}

static inline sql_node *set_text(sql_node *node, str text) {
    node->text = text.ptr;
    node->length = text.len;
    return node;
}

/* Until `finish`, a node has no sibling, so `next` points at its last child; `height` is its children's. */
static inline void add(sql_node *parent, sql_node *child) {
    *(parent->next ? &parent->next->next : &parent->child) = child;
    parent->next = child;
    if (child->child && child->height > parent->height) parent->height = child->height;
}

static inline void add_optional(sql_node *parent, sql_node *child) {
    if (child) add(parent, child);
}

static inline void add_after_comma(sql_node *parent, sql_node *child) {
    child->after_comma = true;
    add(parent, child);
}

static inline sql_node *finish(sql_parser *p, sql_node *node) {
    node->next = NULL;
    node->end = p->token[-1].end;
    if (++node->height > SMEW_SQL_MAX_DEPTH) sql_fail_limit(p, "levels of nesting", SMEW_SQL_MAX_DEPTH);
    return node;
}

/* Begins a node whose first child has been read already; `first` may be NULL. */
static inline sql_node *begin_with(sql_parser *p, unsigned kind, sql_node *first) {
    sql_node *node = begin(p, kind);
    if (first) {
        node->start = first->start;
        add(node, first);
    }
    return node;
}

/* Begins a node at a token that the caller has checked, and steps over the token. */
static inline sql_node *begin_after(sql_parser *p, unsigned kind) {
    sql_node *node = begin(p, kind);
    p->token++;
    return node;
}

static inline sql_node *finish_with(sql_parser *p, sql_node *node, sql_node *last) {
    add(node, last);
    return finish(p, node);
}

static inline sql_node *finish_parens(sql_parser *p, sql_node *node) {
    expect(p, TK_RPAREN, "\")\"");
    return finish(p, node);
}

/* The next token, which the caller has checked, as a node. */
static inline sql_node *leaf(sql_parser *p, unsigned kind) {
    const sql_token *token = p->token++;
    sql_node *node = new_node(p);
    *node = (sql_node){.text = p->text + token->start,
                       .length = token->end - token->start,
                       .start = token->start,
                       .end = token->end,
                       .kind = kind};
    return node;
}

/* A column or a path of one word, or of two with a dot, which the caller has checked. */
static inline sql_node *short_name(sql_parser *p, unsigned kind, bool qualified) {
    sql_node *node = begin(p, kind), *last = node->child = leaf(p, N_NAME);
    if (qualified) {
        p->token++;
        last = last->next = leaf(p, N_NAME);
    }
    node->end = last->end;
    node->height = 1;
    return node;
}

static inline sql_node *keyword(sql_parser *p, str text) { return set_text(leaf(p, N_CLAUSE), text); }

static inline sql_node *missing(sql_parser *p, const char *what) {
    sql_expected(p, what);
    return &p->spare_node;
}

/* The next token is the verb of a statement of this kind. */
static inline void sql_set_verb(sql_parser *p, smew_sql_kind kind) {
    str word = text_of(p, p->token);
    p->result.about.kind = kind;
    p->result.about.verb = (smew_sql_token){word.ptr, word.len, SMEW_SQL_TOKEN_WORD, p->token->id};
}

bool sql_ends_list(const sql_token *token);

/* One or more items, with commas between them. */
static inline void add_list(sql_parser *p, sql_node *parent, sql_production item) {
    add(parent, item(p));
    while (take(p, TK_COMMA) && !(has(p, TRAILING_COMMAS) && sql_ends_list(p->token)))
        add_after_comma(parent, item(p));
}

static inline sql_node *parenthesized_list(sql_parser *p, unsigned kind, sql_production item) {
    sql_node *node = begin(p, kind);
    expect(p, TK_LPAREN, "\"(\"");
    add_list(p, node, item);
    return finish_parens(p, node);
}

/* names.c */
sql_node *sql_name(sql_parser *p);
sql_node *sql_whole_name(sql_parser *p); /* where reads_dots, a.b is one name */
sql_node *sql_label(sql_parser *p);
sql_node *sql_name_or_string(sql_parser *p);
sql_node *sql_take_unicode_escape(sql_parser *p, sql_node *node);
sql_node *sql_path(sql_parser *p);
sql_node *sql_object(sql_parser *p); /* a path that may be the statement's object */
sql_node *sql_column(sql_parser *p);
void sql_add_name_parts(sql_parser *p, sql_node *node); /* after its first */
sql_node *sql_prefix_alias(sql_parser *p);              /* or NULL */

/* expression.c */
sql_node *sql_expression(sql_parser *p);
sql_node *sql_operand(sql_parser *p); /* an expression that AND, IN and their like would end */
sql_node *sql_value(sql_parser *p);   /* an expression or DEFAULT */
sql_node *sql_operator(sql_parser *p);
bool sql_starts_expression(const sql_parser *p);

/* primary.c */
sql_node *sql_primary(sql_parser *p);
sql_node *sql_string(sql_parser *p);
sql_node *sql_parameter(sql_parser *p);
unsigned sql_count_parameter(sql_parser *p, str text); /* and return its number */
sql_node *sql_interval(sql_parser *p);
sql_node *sql_indirection(sql_parser *p, sql_node *operand);
sql_node *sql_star(sql_parser *p, sql_node *begun);

/* collection.c */
sql_node *sql_array(sql_parser *p);
sql_node *sql_struct(sql_parser *p);
sql_node *sql_empty(sql_parser *p);
sql_node *sql_subscript(sql_parser *p, sql_node *operand);

/* call.c */
sql_node *sql_call(sql_parser *p, sql_node *path);
sql_node *sql_form_call(sql_parser *p); /* NULL if the word is a plain name here */
sql_node *sql_argument(sql_parser *p);
sql_node *sql_arguments(sql_parser *p);
sql_node *sql_cast(sql_parser *p); /* NULL if the word starts none */

/* type.c */
sql_node *sql_type(sql_parser *p);
sql_node *sql_cast_type(sql_parser *p);
sql_node *sql_literal_type(sql_parser *p); /* with no array bounds */

/* query.c */
bool sql_starts_query(const sql_parser *p, const sql_token *token);
bool sql_opens_query(sql_parser *p);      /* the next token is a parenthesis around a query */
void sql_mark_parentheses(sql_parser *p); /* sets the flags of those from the cursor on */
sql_node *sql_query(sql_parser *p);
sql_node *sql_query_after(sql_parser *p, sql_node *with);
sql_node *sql_with(sql_parser *p); /* or NULL, like the other optional clauses */
sql_node *sql_subquery(sql_parser *p);
sql_node *sql_values(sql_parser *p);
sql_node *sql_target(sql_parser *p);
sql_node *sql_where(sql_parser *p);
sql_node *sql_order_by(sql_parser *p);
sql_node *sql_group_key(sql_parser *p);
sql_node *sql_count(sql_parser *p);

/* source.c */
sql_node *sql_from(sql_parser *p);
sql_node *sql_source(sql_parser *p);
sql_node *sql_begin_table(sql_parser *p); /* a TABLE with its name, to finish */
sql_node *sql_table(sql_parser *p);       /* and with nothing else */
sql_node *sql_table_alias(sql_parser *p);

/* change.c */
sql_node *sql_query_or_change(sql_parser *p);
sql_node *sql_assignment(sql_parser *p);
sql_node *sql_assigned_column(sql_parser *p);

/* statement.c */
sql_node *sql_statement(sql_parser *p);
sql_node *sql_inner_statement(sql_parser *p); /* which leaves the kind of the outer one as it is */
sql_node *sql_setting_assignment(sql_parser *p);
bool sql_starts_setting_assignment(const sql_parser *p);
