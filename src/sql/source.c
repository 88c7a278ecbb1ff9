/* source.c: what stands in FROM: tables, subqueries, table functions and joins. */
#include "sql/pattern.h"

sql_node *sql_begin_table(sql_parser *p) {
    sql_node *node = begin(p, N_TABLE);
    bool only = in(p, IN_POSTGRESQL) && take(p, KW_ONLY), parenthesis = only && take(p, TK_LPAREN);
    add(only ? set_text(node, STR("ONLY")) : node, sql_object(p));
    if (parenthesis) expect(p, TK_RPAREN, "\")\"");
    if (!only && in(p, IN_POSTGRESQL)) take(p, TK_STAR); /* with its descendants, which is the default */
    if (at(p, TK_KEYWORD)) sql_try(p, node, "@m PARTITION ({name}+)");
    return node;
}

sql_node *sql_table(sql_parser *p) { return finish(p, sql_begin_table(p)); }

static sql_node *aliased_column(sql_parser *p) {
    return at(p, TK_STRING) && in(p, IN_DUCKDB) ? leaf(p, N_NAME) : sql_name(p);
}

/* A function's alias may give its columns types, and may then have no name. */
static sql_node *alias_of(sql_parser *p, unsigned source_kind) {
    if (!at(p, KW_AS)) {
        if (!is_name(p->token) || at(p, KW_WINDOW)) return NULL;
        if (at(p, KW_OFFSET) && (ahead(p, 1, TK_INTEGER) || ahead(p, 1, TK_PARAMETER))) return NULL;
    }
    sql_node *node = begin(p, N_ALIAS);
    take(p, KW_AS);
    bool may_type = source_kind == N_TABLE_FUNCTION && in(p, IN_POSTGRESQL),
         unnamed = may_type && at(p, TK_LPAREN);
    if (!unnamed) add(node, aliased_column(p));
    bool takes_columns = !in(p, IN_MYSQL) || source_kind == N_DERIVED_TABLE ||
                         (source_kind == N_TABLE_FUNCTION && has(p, TABLE_FUNCTIONS));
    if (!at(p, TK_LPAREN) || !takes_columns) return finish(p, node);
    if (unnamed || (may_type && !ahead(p, 2, TK_COMMA) && !ahead(p, 2, TK_RPAREN)))
        sql_match(p, node, "({typed_name}+)");
    else
        add(node, parenthesized_list(p, N_LIST, aliased_column));
    return finish(p, node);
}

sql_node *sql_table_alias(sql_parser *p) {
    if (!at(p, KW_AS) && (!is_name(p->token) || at(p, KW_SET))) return NULL;
    sql_node *node = begin(p, N_ALIAS);
    take(p, KW_AS);
    return finish_with(p, node, sql_name(p));
}

static sql_node *finish_source(sql_parser *p, sql_node *node, sql_node *prefix_alias) {
    bool table = node->kind == N_TABLE;
    if (at(p, KW_FOR) && table) sql_try(p, node, "@m FOR SYSTEM_TIME system_time");
    sql_node *alias = prefix_alias ? prefix_alias : alias_of(p, node->kind);
    add_optional(node, alias);
    if (!alias && node->kind == N_DERIVED_TABLE && !in(p, IN_DUCKDB))
        sql_expected(p, "an alias for the subquery");
    if (at(p, KW_AT) && table && in(p, IN_DUCKDB)) sql_match(p, node, "AT (argument)");
    if (at(p, TK_KEYWORD) && (table || in(p, IN_DUCKDB)))
        sql_try(p, node, "@m index_hint [index_hint]* | @pd table_sample");
    return finish(p, node);
}

static bool at_table_function(const sql_parser *p) {
    const sql_token *token = p->token;
    if (!has(p, TABLE_FUNCTIONS)) return token[1].id == TK_LPAREN && is_word(p, token, "JSON_TABLE");
    if (in(p, IN_MYSQL))
        return token[1].id == TK_LPAREN && (is_name(token) || is_word(p, token, "RANGE REPEAT"));
    if (token->id == KW_ONLY) return false;
    if (token[1].id == KW_FOR) return token[2].id == TK_LPAREN; /* COLLATION FOR (a) */
    if (token[1].id == KW_FROM) return token[2].id == TK_LPAREN && is_word(p, token, "ROWS");
    if (token->flags >> TOKEN_FORM_SHIFT && !is_name(token)) return true; /* CURRENT_DATE and the like */
    while (is_label(token) && token[1].id == TK_DOT) token += 2;
    return is_label(token) && token[1].id == TK_LPAREN;
}

static void add_table_function(sql_parser *p, sql_node *node) {
    node->kind = N_TABLE_FUNCTION;
    if (at(p, TK_NAME) || at(p, TK_KEYWORD)) {
        sql_node *special = begin(p, N_CLAUSE);
        if (sql_try(p, special,
                    "@p ROWS FROM ({primary [AS ({typed_name}+)]}+) | @p XMLTABLE ^(xml_table) | "
                    "@m JSON_TABLE ^(expr , string json_columns)")) {
            add(node, finish(p, special));
            if (in(p, IN_POSTGRESQL)) sql_try(p, node, "WITH ORDINALITY");
            return;
        }
    }
    if (!in(p, IN_POSTGRESQL)) { /* no form applies here, and a dot after it is no method */
        sql_node *path = begin_with(p, N_PATH, sql_label(p));
        sql_add_name_parts(p, path);
        sql_node *call = begin_with(p, N_FUNCTION, finish(p, path));
        uint32_t features = p->features;
        p->features |= CALL_OPTIONS; /* for named arguments */
        add(node, finish_with(p, call, sql_arguments(p)));
        p->features = features;
    } else {
        add(node, sql_primary(p));
        unsigned kind = node->child->kind;
        if (kind != N_FUNCTION && kind != N_CAST && kind != N_CLAUSE)
            sql_fail_at(p, node->child->start, "expected a table or a function");
    }
    if (at(p, KW_WITH)) sql_try(p, node, "WITH ORDINALITY");
}

static sql_node *nested_join(sql_parser *p, sql_node *node) {
    node->kind = N_NESTED_JOIN;
    sql_node *list = begin_after(p, N_LIST);
    if (in(p, IN_MYSQL)) {
        add_list(p, list, sql_source);
    } else {
        add(list, sql_source(p));
        const sql_node *inside = list->child;
        bool join =
            inside->kind == N_JOIN || (inside->kind == N_NESTED_JOIN && !p->failed && !inside->child->next);
        if (!join && in(p, IN_POSTGRESQL)) sql_expected(p, "JOIN");
    }
    add(node, finish_parens(p, list));
    return node;
}

static sql_node *factor(sql_parser *p) {
    sql_node *alias = sql_prefix_alias(p), *node;
    bool lateral = at(p, KW_LATERAL) && (!in(p, IN_MYSQL) || ahead(p, 1, TK_LPAREN));
    bool values = at(p, KW_VALUES) && ahead(p, 1, TK_LPAREN) && in(p, IN_DUCKDB);
    if (at(p, TK_LBRACE) && in(p, IN_MYSQL)) {
        node = begin_after(p, N_ODBC);
        sql_match(p, node, "name source");
        expect(p, TK_RBRACE, "\"}\"");
        return finish(p, node);
    }
    if (!lateral && !at(p, TK_LPAREN) && !at_table_function(p)) {
        node = sql_begin_table(p);
    } else {
        node = begin(p, N_DERIVED_TABLE);
        if (lateral && take(p, KW_LATERAL)) set_text(node, STR("LATERAL"));
        if (values) {
            add(node, sql_values(p));
        } else if (!at(p, TK_LPAREN)) {
            add_table_function(p, node);
        } else if (lateral || sql_opens_query(p)) {
            add(node, sql_subquery(p));
        } else if (nested_join(p, node) && in(p, IN_MYSQL)) {
            return finish(p, node);
        }
    }
    if (alias) node->start = alias->start;
    return finish_source(p, node, alias);
}

typedef enum { CONDITION_NONE, CONDITION_OPTIONAL, CONDITION_NEEDED } join_condition;

/* Reads a join operator. Its text has no INNER or OUTER, and its ptr is NULL if there is none. */
static str join_operator(sql_parser *p, join_condition *condition) {
#define SIDES(prefix)                                                                                        \
    {                                                                                                        \
        prefix "JOIN", prefix "LEFT JOIN", prefix "RIGHT JOIN", prefix "FULL JOIN", prefix "SEMI JOIN",      \
            prefix "ANTI JOIN"                                                                               \
    }
    static const char *const texts[][6] = {SIDES(""), SIDES("NATURAL "), SIDES("ASOF ")};
#undef SIDES
    bool loose = has(p, OPTIONAL_JOIN_CONDITION);
    *condition = loose ? CONDITION_OPTIONAL : CONDITION_NONE;
    if (p->token->id <= TK_KEYWORD || !(p->token->flags & TOKEN_NOT_NAME)) return (str){0};
    if (take(p, KW_STRAIGHT_JOIN)) return STR("STRAIGHT_JOIN");
    if (at(p, KW_CROSS) || at(p, KW_POSITIONAL)) {
        str text = p->token++->id == KW_CROSS ? STR("CROSS JOIN") : STR("POSITIONAL JOIN");
        expect(p, KW_JOIN, "JOIN");
        return text;
    }
    const sql_token *first = p->token;
    int prefix = take(p, KW_NATURAL) ? 1 : take(p, KW_ASOF) ? 2 : 0, side = 0;
    if (p->token->flags & TOKEN_NOT_NAME) {
        side = take(p, KW_LEFT)    ? 1
               : take(p, KW_RIGHT) ? 2
               : take(p, KW_FULL)  ? 3
               : take(p, KW_SEMI)  ? 4
               : take(p, KW_ANTI)  ? 5
                                   : 0;
        if (side <= 3) take(p, side ? KW_OUTER : KW_INNER);
    }
    if (p->token == first && !at(p, KW_JOIN)) return (str){0};
    expect(p, KW_JOIN, "JOIN");
    *condition = prefix == 1 ? CONDITION_NONE : loose && !side ? CONDITION_OPTIONAL : CONDITION_NEEDED;
    return str_of(texts[prefix][side]);
}

/* In MySQL's a JOIN b JOIN c ON x, only the lack of a second ON shows that the first join was of a and b.
 * This hangs `join`, which has its left side, at the bottom left of the joins that were read as its right. */
static sql_node *hang_join(sql_parser *p, sql_node *join, sql_node *right) {
    if (p->failed) return right;
    if (right->kind != N_JOIN) {
        right->next = NULL;
        finish_with(p, join, right)->end = right->end;
        return join;
    }
    sql_node *rest = right->child->next, *left = hang_join(p, join, right->child);
    left->next = rest;
    right->child = left;
    right->start = left->start;
    if (left->height >= right->height) right->height = left->height + 1;
    if (right->height > SMEW_SQL_MAX_DEPTH) sql_fail_limit(p, "levels of nesting", SMEW_SQL_MAX_DEPTH);
    return right;
}

static sql_node *join(sql_parser *p, sql_node *node, join_condition condition) {
    if (condition == CONDITION_NONE) return finish_with(p, node, factor(p));
    sql_node *right = sql_source(p);
    if (at(p, KW_ON)) {
        add(node, right);
        sql_node *on = begin_after(p, N_ON);
        return finish_with(p, node, finish_with(p, on, sql_expression(p)));
    }
    if (!at(p, KW_USING))
        return condition == CONDITION_NEEDED ? missing(p, "ON or USING") : hang_join(p, node, right);
    add(node, right);
    sql_node *using = begin_after(p, N_USING);
    add(using, parenthesized_list(p, N_LIST, sql_whole_name));
    if (at(p, KW_AS) && in(p, IN_POSTGRESQL)) add(using, sql_table_alias(p));
    return finish_with(p, node, finish(p, using));
}

static sql_node *pivot(sql_parser *p, sql_node *source) {
    sql_node *node =
        set_text(begin_with(p, N_PIVOT, source), at(p, KW_PIVOT) ? STR("PIVOT") : STR("UNPIVOT"));
    sql_match(p, node,
              p->token++->id == KW_PIVOT
                  ? "({target}+ FOR pivot_values [pivot_values]* [GROUP BY {name}+])"
                  : "[INCLUDE NULLS | EXCLUDE NULLS] ({({name}+) | name} FOR pivot_values [pivot_values]*)");
    add_optional(node, alias_of(p, N_PIVOT));
    return finish(p, node);
}

sql_node *sql_source(sql_parser *p) {
    if (!descend(p)) return ascend(p, &p->spare_node);
    sql_node *left = factor(p);
    for (;;) {
        join_condition condition;
        str text = join_operator(p, &condition);
        if (text.ptr)
            left = join(p, set_text(begin_with(p, N_JOIN, left), text), condition);
        else if ((at(p, KW_PIVOT) || at(p, KW_UNPIVOT)) && has(p, PIVOTS))
            left = pivot(p, left);
        else
            return ascend(p, left);
    }
}

sql_node *sql_from(sql_parser *p) {
    if (!at(p, KW_FROM)) return NULL;
    sql_node *node = begin_after(p, N_FROM);
    if (!at(p, TK_KEYWORD) || !sql_try(p, node, "@m DUAL")) add_list(p, node, sql_source);
    return finish(p, node);
}
