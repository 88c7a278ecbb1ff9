/* expression.c: operators, by precedence climbing over the dialect's two tables. */
#include "sql/pattern.h"

/* An expression whose operators all bind more tightly than the level. */
static sql_node *expression_above(sql_parser *p, sql_level level);

/* One spelling for an operator that has several, and upper case for one that is a word. */
static str operator_text(const sql_parser *p) {
    switch (p->token->id) {
    case TK_EQ: return STR("=");
    case TK_NE: return STR("<>");
    case KW_MOD: return STR("%");
    case KW_DIV: return STR("DIV");
    case KW_XOR: return STR("XOR");
    case KW_NOT: return STR("NOT");
    case KW_BINARY: return STR("BINARY");
    default: return text_of(p, p->token);
    }
}

static bool is_operator_symbol(unsigned id) { return id >= TK_PLUS && id <= TK_OPERATOR; }

/* Takes an operator, which may be spelt OPERATOR(schema.+). */
static str take_operator(sql_parser *p) {
    str text = operator_text(p);
    if (p->token++->id != KW_OPERATOR) return text;
    expect(p, TK_LPAREN, "\"(\"");
    while (is_name(p->token) && ahead(p, 1, TK_DOT)) p->token += 2;
    if (!is_operator_symbol(p->token->id) || !take(p, p->token->id)) sql_expected(p, "an operator");
    expect(p, TK_RPAREN, "\")\"");
    return str_between(text.ptr, p->text + p->token[-1].end);
}

sql_node *sql_operator(sql_parser *p) {
    if (!is_operator_symbol(p->token->id) && !at(p, KW_OPERATOR)) return missing(p, "an operator");
    sql_node *node = begin(p, N_CLAUSE);
    return finish(p, set_text(node, take_operator(p)));
}

bool sql_starts_expression(const sql_parser *p) {
    const sql_token *token = p->token;
    if (p->dialect->prefix[token->id] || is_name(token) || token->flags >> TOKEN_FORM_SHIFT) return true;
    switch (token->id) {
    case TK_LPAREN:
    case KW_CASE:
    case KW_CAST:
    case KW_TRUE:
    case KW_FALSE:
    case KW_NULL:
    case KW_ARRAY:
    case KW_EXISTS:
    case KW_INTERVAL:
    case KW_CONVERT:
    case KW_DEFAULT:
    case KW_LAMBDA:
    case TK_HASH:
    case TK_LBRACKET:
    case TK_LBRACE: return true;
    case TK_STAR: return has(p, STAR_EXPRESSIONS);
    default:
        if (is_label(token)) return !(token->flags & TOKEN_NOT_FUNCTION) && token[1].id != TK_END;
        return token->id >= TK_STRING && token->id <= TK_SYSTEM_VARIABLE;
    }
}

/* The level of the operator at the cursor. Some words are operators only with the right word after them. */
static sql_level infix_level(const sql_parser *p) {
    const sql_token *token = p->token;
    sql_level level = p->dialect->infix[token->id];
    if (!level || token->id < TK_NAME) return level;
    switch (token->id) {
    case KW_NOT:
        if (token[1].id == KW_NULL) return in(p, IN_DUCKDB) ? LEVEL_IS : LEVEL_NONE;
        if (token[1].id == KW_NOT || token[1].id == KW_SOUNDS || token[1].id == KW_MEMBER) return LEVEL_NONE;
        return p->dialect->infix[token[1].id] == LEVEL_PREDICATE ? level : LEVEL_NONE;
    case KW_SIMILAR: return token[1].id == KW_TO ? level : LEVEL_NONE;
    case KW_OPERATOR: return token[1].id == TK_LPAREN ? level : LEVEL_NONE;
    case KW_AT: return is_word(p, token + 1, "TIME") ? level : LEVEL_NONE;
    case KW_MEMBER: return is_word(p, token + 1, "OF") ? level : LEVEL_NONE;
    default: return level;
    }
}

static bool at_quantifier(const sql_parser *p) {
    return (at(p, KW_ANY) || at(p, KW_ALL) || at(p, KW_SOME)) && ahead(p, 1, TK_LPAREN);
}

static sql_node *quantified(sql_parser *p) {
    str text = at(p, KW_ALL) ? STR("ALL") : at(p, KW_ANY) ? STR("ANY") : STR("SOME");
    sql_node *node = set_text(begin_after(p, N_QUANTIFIED), text);
    if (sql_opens_query(p) || in(p, IN_MYSQL)) return finish_with(p, node, sql_subquery(p));
    sql_node *parens = begin_after(p, N_PARENS);
    add(parens, sql_expression(p));
    return finish_with(p, node, finish_parens(p, parens));
}

static sql_node *right_operand(sql_parser *p, sql_level level) {
    bool quantifiable = level == LEVEL_COMPARE || (level > LEVEL_COMPARE && !has(p, LAYERED_OPERATORS));
    return at_quantifier(p) && quantifiable ? quantified(p) : expression_above(p, level);
}

static sql_node *junction(sql_parser *p, sql_node *left, sql_level level) {
    sql_node *node = begin_with(p, level == LEVEL_AND ? N_AND : N_OR, left);
    set_text(node, level == LEVEL_AND ? STR("AND") : STR("OR"));
    while (p->dialect->infix[p->token->id] == level) {
        p->token++;
        add(node, expression_above(p, level));
    }
    return finish(p, node);
}

static sql_node *is_test(sql_parser *p, sql_node *left) {
    sql_node *node = begin_with(p, N_POSTFIX, left);
    if (at(p, KW_IS) && ahead(p, 1, KW_NULL)) p->token++;
    if (take(p, KW_NULL) || take(p, KW_ISNULL)) return finish(p, set_text(node, STR("IS NULL")));
    if (at(p, KW_IS) && ahead(p, 1, KW_NOT) && ahead(p, 2, KW_NULL)) p->token++;
    if (take(p, KW_NOT) ? take(p, KW_NULL) : take(p, KW_NOTNULL))
        return finish(p, set_text(node, STR("IS NOT NULL")));
    sql_node test = {.kind = N_CLAUSE};
    sql_match(p, &test,
              "@pd IS DISTINCT FROM | @pd IS NOT DISTINCT FROM | IS TRUE | IS NOT TRUE | IS FALSE | "
              "IS NOT FALSE | IS UNKNOWN | IS NOT UNKNOWN | IS NULL | IS NOT NULL | @p IS DOCUMENT | "
              "@p IS NOT DOCUMENT | @p IS NORMALIZED | @p IS NOT NORMALIZED | "
              "@p IS NFC NORMALIZED | @p IS NOT NFC NORMALIZED | @p IS NFD NORMALIZED | "
              "@p IS NOT NFD NORMALIZED | @p IS NFKC NORMALIZED | @p IS NOT NFKC NORMALIZED | "
              "@p IS NFKD NORMALIZED | @p IS NOT NFKD NORMALIZED");
    set_text(node, sql_node_text(&test));
    if (p->token[-1].id == KW_FROM) {
        node->kind = N_BINARY;
        add(node, expression_above(p, LEVEL_IS));
    }
    return finish(p, node);
}

/* Gives "NOT LIKE" or, without its first four letters, "LIKE". */
#define NEGATABLE(negated, text) str_skip(STR("NOT " text), (negated) ? 0 : 4)

static sql_node *between(sql_parser *p, sql_node *node, bool negated) {
    node->kind = N_BETWEEN;
    str symmetry = at(p, TK_KEYWORD) ? sql_phrase(p, "@pd ASYMMETRIC | @p SYMMETRIC") : (str){0};
    set_text(node, symmetry.ptr && *symmetry.ptr == 'S' ? NEGATABLE(negated, "BETWEEN SYMMETRIC")
                                                        : NEGATABLE(negated, "BETWEEN"));
    add(node, expression_above(p, in(p, IN_POSTGRESQL) ? LEVEL_NOT : LEVEL_COMPARE));
    expect(p, KW_AND, "AND");
    return finish_with(p, node, expression_above(p, in(p, IN_MYSQL) ? LEVEL_COMPARE : LEVEL_PREDICATE));
}

static sql_node *membership(sql_parser *p, sql_node *node, bool negated) {
    set_text(node, NEGATABLE(negated, "IN"))->kind = N_IN;
    if (sql_opens_query(p)) return finish_with(p, node, sql_subquery(p));
    if (!at(p, TK_LPAREN) && has(p, COLLECTION_LITERALS))
        return finish_with(p, node, expression_above(p, LEVEL_PREDICATE));
    sql_node *list = begin(p, N_LIST);
    expect(p, TK_LPAREN, "\"(\"");
    bool query_first = sql_opens_query(p);
    add_list(p, list, sql_expression);
    /* Only its comma makes IN ((SELECT 1),) a list. */
    if (query_first && list->child == list->next && p->token[-1].id == TK_COMMA)
        add_after_comma(list, sql_empty(p));
    return finish_with(p, node, finish_parens(p, list));
}

static sql_node *predicate(sql_parser *p, sql_node *left);

/* MariaDB reads a LIKE b NOT IN (c) as a LIKE (b NOT IN (c)), though with no NOT it groups from the left. */
static sql_node *like_pattern(sql_parser *p) {
    sql_node *pattern = right_operand(p, LEVEL_PREDICATE);
    while (in(p, IN_MYSQL) && at(p, KW_NOT) && infix_level(p))
        pattern = ascend(p, descend(p) ? predicate(p, pattern) : pattern);
    return pattern;
}

static sql_node *predicate(sql_parser *p, sql_node *left) {
    sql_node *node = begin_with(p, N_LIKE, left);
    bool negated = take(p, KW_NOT);
    switch (p->token++->id) {
    case KW_BETWEEN: return between(p, node, negated);
    case KW_IN: return membership(p, node, negated);
    case KW_MEMBER:
        p->token++;
        set_text(node, STR("MEMBER OF"))->kind = N_BINARY;
        return finish_with(p, node, at(p, TK_LPAREN) ? sql_primary(p) : missing(p, "\"(\""));
    case KW_LIKE: set_text(node, NEGATABLE(negated, "LIKE")); break;
    case KW_ILIKE: set_text(node, NEGATABLE(negated, "ILIKE")); break;
    case KW_GLOB: set_text(node, NEGATABLE(negated, "GLOB")); break;
    case KW_SIMILAR:
        expect(p, KW_TO, "TO");
        set_text(node, NEGATABLE(negated, "SIMILAR TO"));
        break;
    case KW_SOUNDS:
        expect(p, KW_LIKE, "LIKE");
        return finish_with(p, set_text(node, STR("SOUNDS LIKE")), expression_above(p, LEVEL_PREDICATE));
    default: return finish_with(p, set_text(node, NEGATABLE(negated, "REGEXP")), like_pattern(p));
    }
    add(node, like_pattern(p));
    if (at(p, KW_ESCAPE)) {
        sql_node *escape = set_text(begin_after(p, N_CLAUSE), STR("ESCAPE"));
        add(node, finish_with(p, escape, expression_above(p, LEVEL_PREDICATE)));
    }
    return finish(p, node);
}

static sql_node *collation(sql_parser *p) {
    if (!in(p, IN_MYSQL) && !(at(p, TK_STRING) && in(p, IN_DUCKDB))) return sql_path(p);
    return finish(p, begin_with(p, N_PATH, at(p, KW_BINARY) ? leaf(p, N_NAME) : sql_name_or_string(p)));
}

/* The operators that bind most tightly, each of which takes its own kind of operand. */
static sql_node *suffix(sql_parser *p, sql_node *left) {
    sql_node *node = begin_with(p, N_BINARY, left);
    set_text(node, text_of(p, p->token));
    switch (p->token++->id) {
    case TK_DOUBLE_COLON:
        node->kind = N_CAST;
        finish_with(p, node, sql_type(p));
        return has(p, CHAINED_CALLS) ? sql_indirection(p, node) : node;
    case TK_BANG: node->kind = N_POSTFIX; return finish(p, node);
    case KW_COLLATE:
        set_text(node, STR("COLLATE"))->kind = N_COLLATE;
        return finish_with(p, node, collation(p));
    case KW_OVERLAPS:
        add(set_text(node, STR("OVERLAPS")), sql_primary(p));
        if (left->kind != N_ROW || node->next->kind != N_ROW)
            sql_fail_at(p, left->start, "OVERLAPS needs two rows");
        return finish(p, node);
    default: /* MySQL's column->'path' */
        if (left->kind != N_COLUMN)
            sql_fail_at(p, left->start, "expected a column before %.*s", STR_ARG(sql_node_text(node)));
        return finish_with(p, node, sql_string(p));
    }
}

static sql_node *infix(sql_parser *p, sql_node *left, sql_level level) {
    unsigned id = p->token->id;
    if (level == LEVEL_AND || level == LEVEL_OR) return junction(p, left, level);
    if (level == LEVEL_PREDICATE) return predicate(p, left);
    if (level == LEVEL_IS || id == KW_IS) return is_test(p, left);
    if (level == LEVEL_CAST || id == KW_COLLATE) return suffix(p, left);
    sql_node *node = begin_with(p, N_BINARY, left);
    if (id == KW_AT) {
        if (!sql_phrase(p, "AT TIME ZONE").ptr) sql_expected(p, "AT TIME ZONE");
        set_text(node, STR("AT TIME ZONE"));
    } else {
        set_text(node, take_operator(p));
    }
    return finish_with(p, node, right_operand(p, level));
}

static sql_node *prefixed(sql_parser *p, sql_level level, sql_level above) {
    if (at(p, KW_OPERATOR) && !ahead(p, 1, TK_LPAREN)) return sql_primary(p);
    if (level < above && has(p, LAYERED_OPERATORS)) return missing(p, "an expression");
    sql_node *node = begin(p, N_UNARY);
    set_text(node, take_operator(p));
    return finish_with(p, node, expression_above(p, level));
}

/* Whether the operation ends in an operand that another operator of its level could also claim. */
static bool is_unchainable(const sql_node *node, sql_level level) {
    if (level < LEVEL_IS || level > LEVEL_PREDICATE || node->kind == N_POSTFIX || node->kind == N_IN)
        return false;
    return node->child->next->kind != N_QUANTIFIED;
}

static sql_node *operations(sql_parser *p, sql_node *left, sql_level above) {
    sql_level previous = LEVEL_CAST;
    for (sql_level level; (level = infix_level(p)) > above; previous = level) {
        if (p->failed) return missing(p, "");
        bool ambiguous = level > previous ? has(p, LAYERED_OPERATORS)
                                          : level == previous && has(p, UNCHAINED_COMPARISONS) &&
                                                is_unchainable(left, level);
        if (ambiguous) return missing(p, "AND, OR or the end of the comparison");
        if (at(p, TK_PERCENT) && in(p, IN_DUCKDB) && sql_ends_list(p->token + 1)) break; /* LIMIT 5% */
        left = infix(p, left, level);
    }
    return left;
}

/* After any other token, a name or a literal is all that it seems. */
static const bool may_extend_atom[TK_COUNT] = {
    [TK_DOT] = true,        [TK_LPAREN] = true,     [TK_LBRACKET] = true, [TK_STRING] = true,
    [TK_BIT_STRING] = true, [TK_BIT_NUMBER] = true, [TK_NAME] = true,     [TK_KEYWORD] = true};

/* Most operands are a column or a literal, and need none of the checks in sql_primary. NULL for others. */
static inline sql_node *plain_atom(sql_parser *p) {
    const sql_token *token = p->token;
    if (sql_is_plain_word(token)) {
        if (!may_extend_atom[token[1].id]) return short_name(p, N_COLUMN, false);
        bool qualified =
            token[1].id == TK_DOT && sql_is_plain_word(token + 2) && !may_extend_atom[token[3].id];
        return qualified ? short_name(p, N_COLUMN, true) : NULL;
    }
    if (may_extend_atom[token[1].id]) return NULL;
    if (token->id == TK_INTEGER || token->id == TK_DECIMAL) return leaf(p, N_NUMBER);
    return token->id == TK_STRING ? leaf(p, N_STRING) : NULL;
}

static sql_node *expression_above(sql_parser *p, sql_level level) {
    sql_node *node = plain_atom(p);
    if (node && p->dialect->infix[p->token->id] <= level) return node;
    if (!descend(p)) return ascend(p, &p->spare_node);
    if (!node) {
        sql_level prefix = p->dialect->prefix[p->token->id];
        node = prefix ? prefixed(p, prefix, level) : sql_primary(p);
    }
    if (p->dialect->infix[p->token->id] > level) node = operations(p, node, level);
    return ascend(p, node);
}

sql_node *sql_expression(sql_parser *p) { return expression_above(p, LEVEL_NONE); }

/* PostgreSQL lets comparisons stand here too, though they bind more loosely than IN. */
sql_node *sql_operand(sql_parser *p) {
    sql_node *left = expression_above(p, LEVEL_PREDICATE);
    if (in(p, IN_MYSQL) || infix_level(p) != LEVEL_COMPARE) return left;
    sql_node *node = begin_with(p, N_BINARY, left);
    set_text(node, take_operator(p));
    return finish_with(p, node, expression_above(p, LEVEL_PREDICATE));
}

sql_node *sql_value(sql_parser *p) {
    return at(p, KW_DEFAULT) && in(p, IN_MYSQL) && !ahead(p, 1, TK_LPAREN) ? leaf(p, N_DEFAULT)
                                                                           : sql_expression(p);
}
