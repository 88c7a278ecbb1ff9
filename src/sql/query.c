/* query.c: SELECT and its clauses, VALUES, set operations and WITH. */
#include "sql/pattern.h"

bool sql_starts_query(const sql_parser *p, const sql_token *token) {
    switch (token->id) {
    case KW_SELECT:
    case KW_WITH:
    case KW_TABLE: return true;
    case KW_VALUES: return token[1].id == TK_LPAREN || (token[1].id == KW_ROW && in(p, IN_MYSQL));
    case KW_FROM: return has(p, FROM_FIRST);
    case KW_PIVOT:
    case KW_UNPIVOT:
    case KW_DESCRIBE:
    case KW_SUMMARIZE: return has(p, PIVOTS);
    default: return false;
    }
}

static bool continues_query(unsigned id) {
    return id == TK_RPAREN || id == KW_UNION || id == KW_INTERSECT || id == KW_EXCEPT || id == KW_ORDER ||
           id == KW_LIMIT || id == KW_OFFSET || id == KW_FETCH || id == KW_FOR;
}

/* ((SELECT 1) UNION SELECT 2) is a query and ((SELECT 1) + 2) is not, which only the token after the inner
 * parenthesis shows. One pass settles it for all parentheses, so that deep nesting stays linear. */
__attribute__((noinline)) void sql_mark_parentheses(sql_parser *p) {
    if (p->parentheses_marked) return;
    sql_token *open[SMEW_SQL_MAX_DEPTH];
    size_t depth = 0;
    p->parentheses_marked = true;
    for (sql_token *token = p->token; token->id != TK_END; token++) {
        if (token->id == TK_LPAREN) {
            if (depth == COUNT_OF(open)) return sql_fail_limit(p, "levels of nesting", SMEW_SQL_MAX_DEPTH);
            token->flags = sql_starts_query(p, token + 1) ? TOKEN_OPENS_QUERY : 0;
            open[depth++] = token;
        } else if (token->id == TK_COMMA && depth) {
            open[depth - 1]->flags |= TOKEN_HOLDS_COMMA;
        } else if (token->id == TK_RPAREN && depth) {
            sql_token *opener = open[--depth];
            if (opener[-1].id == TK_LPAREN && continues_query(token[1].id))
                opener[-1].flags |= opener->flags & TOKEN_OPENS_QUERY;
        }
    }
}

bool sql_opens_query(sql_parser *p) {
    if (!at(p, TK_LPAREN)) return false;
    if (!ahead(p, 1, TK_LPAREN)) return sql_starts_query(p, p->token + 1);
    sql_mark_parentheses(p);
    return p->token->flags & TOKEN_OPENS_QUERY;
}

static sql_node *enclosed(sql_parser *p, sql_production inside) {
    sql_node *node = begin(p, N_SUBQUERY);
    expect(p, TK_LPAREN, "\"(\"");
    p->subqueries++;
    if (descend(p)) add(node, inside(p));
    p->subqueries--;
    return ascend(p, finish_parens(p, node));
}

sql_node *sql_subquery(sql_parser *p) { return enclosed(p, sql_query); }

static sql_node *common_table(sql_parser *p) {
    sql_node *node = begin_with(p, N_CTE, sql_name(p));
    if (at(p, TK_LPAREN)) add(node, parenthesized_list(p, N_LIST, sql_whole_name));
    if (at(p, KW_USING)) sql_try(p, node, "@d USING KEY ({target}+)");
    if (at(p, KW_AS) && ahead(p, 1, TK_LPAREN))
        add(node, keyword(p, STR("AS")));
    else
        sql_match(p, node, "@pd AS MATERIALIZED | @pd AS NOT MATERIALIZED | AS");
    add(node, enclosed(p, in(p, IN_MYSQL) ? sql_query : sql_query_or_change));
    if (at(p, TK_NAME))
        sql_match(p, node,
                  "[@p {SEARCH DEPTH FIRST | SEARCH BREADTH FIRST} BY {name}+ SET name] "
                  "[@p CYCLE {name}+ SET name [TO primary DEFAULT primary] USING name | "
                  "@m CYCLE {name}+ RESTRICT]");
    return finish(p, node);
}

sql_node *sql_with(sql_parser *p) {
    if (!at(p, KW_WITH)) return NULL;
    sql_node *node = set_text(begin_after(p, N_WITH), STR("WITH"));
    if (is_word(p, p->token, "RECURSIVE") && is_name(p->token + 1)) {
        p->token++;
        set_text(node, STR("WITH RECURSIVE"));
    }
    add_list(p, node, common_table);
    return finish(p, node);
}

/* MySQL's OFFSET is no reserved word, but MariaDB has a clause that starts with it. */
static bool at_offset(const sql_parser *p) {
    return at(p, KW_OFFSET) && (!in(p, IN_MYSQL) || ahead(p, 1, TK_INTEGER) || ahead(p, 1, TK_PARAMETER));
}

static bool at_bare_label(const sql_parser *p) {
    if (at(p, TK_STRING)) return in(p, IN_MYSQL);
    if (in(p, IN_POSTGRESQL) && is_label(p->token)) return !(p->token->flags & TOKEN_NOT_LABEL);
    return is_name(p->token) && !at_offset(p);
}

static bool at_qualified_star(const sql_parser *p) {
    const sql_token *token = p->token;
    while (is_name(token) && token[1].id == TK_DOT) token += 2;
    return token->id == TK_STAR;
}

sql_node *sql_target(sql_parser *p) {
    sql_node *node = begin(p, N_TARGET), *alias = sql_prefix_alias(p);
    if (has(p, INDIRECTION) ? at(p, TK_STAR) && !has(p, STAR_EXPRESSIONS) : at_qualified_star(p)) {
        sql_node *star = begin(p, N_STAR);
        for (; is_label(p->token); p->token++) add(star, leaf(p, N_NAME));
        return finish_with(p, node, sql_star(p, star));
    }
    add(node, sql_expression(p));
    if (alias) return finish_with(p, node, alias);
    if (!at(p, KW_AS) && !at_bare_label(p)) return finish(p, node);
    alias = begin(p, N_ALIAS);
    take(p, KW_AS);
    bool plain = in(p, IN_MYSQL) || (at(p, TK_STRING) && has(p, STRINGS_AS_ALIASES));
    return finish_with(p, node, finish_with(p, alias, plain ? sql_name_or_string(p) : sql_label(p)));
}

/* MySQL takes a bare star only as the first target. */
static sql_node *target_in_list(sql_parser *p) {
    if (at(p, TK_STAR) && p->token[-1].id == TK_COMMA && in(p, IN_MYSQL)) return missing(p, "an expression");
    return sql_target(p);
}

static sql_node *targets(sql_parser *p) {
    sql_node *node = begin_after(p, N_TARGETS);
    bool optional = has(p, EMPTY_SELECT_LIST) && !at(p, KW_DISTINCT);
    if (!in(p, IN_MYSQL)) {
        if (at(p, KW_DISTINCT))
            sql_match(p, node, "distinct_on");
        else
            take(p, KW_ALL);
    } else if (p->token->id > TK_NAME && !(p->token->flags >> TOKEN_FORM_SHIFT)) {
        sql_match(p, node,
                  "[ALL | distinct | HIGH_PRIORITY | STRAIGHT_JOIN | SQL_SMALL_RESULT | SQL_BIG_RESULT | "
                  "SQL_BUFFER_RESULT | SQL_CACHE | SQL_NO_CACHE | SQL_CALC_FOUND_ROWS]*");
    }
    if (!optional || !(sql_ends_list(p->token) || at(p, KW_WITH))) add_list(p, node, target_in_list);
    return finish(p, node);
}

static sql_node *condition(sql_parser *p, unsigned keyword_id, unsigned kind) {
    if (!at(p, keyword_id)) return NULL;
    sql_node *node = begin_after(p, kind);
    return finish_with(p, node, sql_expression(p));
}

sql_node *sql_where(sql_parser *p) { return condition(p, KW_WHERE, N_WHERE); }

static sql_node *finish_sort_key(sql_parser *p, sql_node *node) {
    if (at(p, KW_DESC) || at(p, KW_ASC)) {
        add(node, keyword(p, at(p, KW_ASC) ? STR("ASC") : STR("DESC")));
    } else if (at(p, KW_USING)) {
        sql_try(p, node, "@p USING operator");
    }
    if (at(p, KW_NULLS) && !in(p, IN_MYSQL)) sql_match(p, node, "NULLS FIRST | NULLS LAST");
    return finish(p, node);
}

static sql_node *sort_key(sql_parser *p) {
    sql_node *node = begin(p, N_SORT_KEY);
    add(node, at(p, KW_ALL) && has(p, BY_ALL) ? keyword(p, STR("ALL")) : sql_expression(p));
    return finish_sort_key(p, node);
}

sql_node *sql_order_by(sql_parser *p) {
    if (!at(p, KW_ORDER)) return NULL;
    sql_node *node = begin_after(p, N_ORDER_BY);
    expect(p, KW_BY, "BY");
    add_list(p, node, sort_key);
    return finish(p, node);
}

sql_node *sql_group_key(sql_parser *p) {
    static const char grouping_sets[] = "CUBE ({expr}+) | ROLLUP ({expr}+) | GROUPING SETS ({group_key}+)";
    if (in(p, IN_MYSQL)) {
        sql_node *key = sql_expression(p);
        return at(p, KW_ASC) || at(p, KW_DESC) ? finish_sort_key(p, begin_with(p, N_SORT_KEY, key)) : key;
    }
    if (at(p, TK_LPAREN) && ahead(p, 1, TK_RPAREN)) return finish_parens(p, begin_after(p, N_ROW));
    if (!at(p, TK_KEYWORD) || !sql_fits(p, grouping_sets)) return sql_expression(p);
    sql_node *node = begin(p, N_CLAUSE);
    if (descend(p)) sql_match(p, node, grouping_sets);
    return ascend(p, finish(p, node));
}

static sql_node *group_by(sql_parser *p) {
    sql_node *node = begin_after(p, N_GROUP_BY);
    expect(p, KW_BY, "BY");
    if (at(p, KW_ALL) && has(p, BY_ALL)) return finish_with(p, node, keyword(p, STR("ALL")));
    if (in(p, IN_POSTGRESQL) && !take(p, KW_ALL) && at(p, KW_DISTINCT))
        add(node, keyword(p, STR("DISTINCT")));
    add_list(p, node, sql_group_key);
    if (at(p, KW_WITH)) sql_try(p, node, "@m WITH ROLLUP | @m WITH CUBE");
    return finish(p, node);
}

static void add_into(sql_parser *p, sql_node *node) {
    if (at(p, KW_INTO) && !in(p, IN_DUCKDB)) sql_match(p, node, "select_into");
}

static sql_node *select_body(sql_parser *p) {
    sql_node *node = begin(p, N_SELECT);
    if (at(p, KW_FROM)) {
        add(node, sql_from(p));
        if (at(p, KW_SELECT)) add(node, targets(p));
    } else {
        add(node, targets(p));
        add_into(p, node);
        add_optional(node, sql_from(p));
    }
    add_optional(node, sql_where(p));
    if (at(p, KW_GROUP)) add(node, group_by(p));
    add_optional(node, condition(p, KW_HAVING, N_HAVING));
    if (at(p, KW_WINDOW)) sql_match(p, node, "windows");
    if (in(p, IN_DUCKDB)) {
        add_optional(node, condition(p, KW_QUALIFY, N_QUALIFY));
        if (at(p, KW_USING)) sql_try(p, node, "query_sample");
    }
    return finish(p, node);
}

static sql_node *values_row(sql_parser *p) {
    sql_node *node = begin(p, N_ROW);
    bool mysql = in(p, IN_MYSQL);
    if (mysql && take(p, KW_ROW)) set_text(node, STR("ROW"));
    expect(p, TK_LPAREN, "\"(\"");
    if (!mysql || !at(p, TK_RPAREN)) add_list(p, node, sql_value);
    return finish_parens(p, node);
}

sql_node *sql_values(sql_parser *p) {
    sql_node *node = begin_after(p, N_VALUES);
    add_list(p, node, values_row);
    return finish(p, node);
}

static sql_node *simple_body(sql_parser *p) {
    if (at(p, KW_SELECT)) return select_body(p);
    if (at(p, TK_LPAREN)) return sql_subquery(p);
    if (at(p, KW_VALUES)) return sql_values(p);
    if (!sql_starts_query(p, p->token) || at(p, KW_WITH)) return missing(p, "a query");
    if (at(p, KW_FROM)) return select_body(p);
    if (at(p, KW_TABLE)) {
        sql_node *node = begin_after(p, N_TABLE_QUERY);
        return finish_with(p, node, sql_table(p));
    }
    sql_node *node = begin(p, at(p, KW_PIVOT) || at(p, KW_UNPIVOT) ? N_PIVOT_QUERY : N_DESCRIBE);
    if (descend(p))
        sql_match(p, node,
                  "PIVOT source [ON {expr}+] [USING {target}+] [GROUP BY {({name}+) | {name}+}] | "
                  "UNPIVOT source ON {target}+ [INTO NAME text_name {VALUE | VALUES} "
                  "{({text_name}+) | {text_name}+}] | {DESCRIBE | SUMMARIZE} {query | table}");
    return ascend(p, finish(p, node));
}

static str set_operator(sql_parser *p) {
#define SPELLINGS(word)                                                                                      \
    { word, word " ALL", word " BY NAME", word " ALL BY NAME" }
    static const char *const texts[][4] = {SPELLINGS("UNION"), SPELLINGS("INTERSECT"), SPELLINGS("EXCEPT")};
#undef SPELLINGS
    unsigned id = p->token++->id;
    bool distinct = take(p, KW_DISTINCT) || (at(p, TK_KEYWORD) && sql_phrase(p, "@m DISTINCTROW").ptr);
    bool all = !distinct && take(p, KW_ALL);
    bool by_name = at(p, KW_BY) && sql_phrase(p, "@d BY NAME").ptr;
    return str_of(texts[id == KW_UNION ? 0 : id == KW_INTERSECT ? 1 : 2][all + 2 * by_name]);
}

/* INTERSECT binds more tightly than UNION and EXCEPT. A run of one operator shares a node. */
static sql_node *set_operations(sql_parser *p, bool intersections) {
    sql_node *left = intersections ? simple_body(p) : set_operations(p, true), *run = NULL;
    while (intersections ? at(p, KW_INTERSECT) : at(p, KW_UNION) || at(p, KW_EXCEPT)) {
        uint32_t run_end = p->token[-1].end;
        str text = set_operator(p);
        if (run && text.ptr != run->text) {
            left = finish(p, run);
            left->end = run_end;
        }
        if (!run || text.ptr != run->text) run = set_text(begin_with(p, N_SET_OPERATION, left), text);
        add(run, intersections ? simple_body(p) : set_operations(p, true));
    }
    return run ? finish(p, run) : left;
}

/* What MySQL takes in LIMIT. */
sql_node *sql_count(sql_parser *p) {
    if (at(p, TK_PARAMETER)) return sql_parameter(p);
    return at(p, TK_INTEGER) ? leaf(p, N_NUMBER) : missing(p, "a whole number");
}

static sql_node *limit(sql_parser *p, sql_node *query, bool *has_offset) {
    sql_node *node = set_text(begin_after(p, N_LIMIT), STR("LIMIT"));
    if (has(p, LIMIT_WITH_COMMA)) {
        add(node, sql_count(p));
        if (at(p, TK_COMMA) && !*has_offset) {
            *has_offset = true;
            set_text(node, STR(","))->kind = N_OFFSET;
            add(query, finish(p, node));
            expect(p, TK_COMMA, "\",\"");
            node = set_text(begin_with(p, N_LIMIT, sql_count(p)), STR(","));
        }
        sql_try(p, node, "ROWS EXAMINED count");
    } else {
        add(node, at(p, KW_ALL) ? keyword(p, STR("ALL")) : sql_expression(p));
        if (in(p, IN_DUCKDB)) sql_try(p, node, "% | PERCENT");
    }
    return finish(p, node);
}

static sql_node *offset(sql_parser *p, bool after_limit) {
    sql_node *node = set_text(begin_after(p, N_OFFSET), STR("OFFSET"));
    add(node, in(p, IN_MYSQL) ? sql_count(p) : sql_expression(p));
    if (!in(p, IN_MYSQL))
        sql_try(p, node, "ROWS | ROW");
    else if (!after_limit)
        sql_match(p, node, "ROWS | ROW");
    return finish(p, node);
}

static sql_node *fetch(sql_parser *p) {
    static const char ending[] = "ROWS ONLY | ROW ONLY | ROWS WITH TIES | ROW WITH TIES";
    sql_node *node = begin(p, N_LIMIT);
    sql_match(p, node, "FETCH FIRST | FETCH NEXT");
    set_text(node, STR("FETCH FIRST"));
    if (!sql_fits(p, ending)) sql_match(p, node, "@m count | @pd {primary | signed}");
    sql_match(p, node, ending);
    return finish(p, node);
}

static void add_limits(sql_parser *p, sql_node *query) {
    for (bool has_limit = false, has_offset = false;;) {
        if ((at(p, KW_LIMIT) || at(p, KW_FETCH)) && !has_limit) {
            add(query, at(p, KW_LIMIT) ? limit(p, query, &has_offset) : fetch(p));
            has_limit = true;
        } else if (at(p, KW_OFFSET) && !has_offset) {
            add(query, offset(p, has_limit));
            has_offset = true;
        } else {
            return;
        }
    }
}

static bool add_locking(sql_parser *p, sql_node *query) {
    if ((!at(p, KW_FOR) && !at(p, KW_LOCK)) || in(p, IN_DUCKDB)) return false;
    sql_match(p, query, "locking [locking]*");
    return true;
}

sql_node *sql_query_after(sql_parser *p, sql_node *with) {
    sql_node *node = begin_with(p, N_QUERY, with);
    add(node, set_operations(p, false));
    add_optional(node, sql_order_by(p));
    bool locked = in(p, IN_POSTGRESQL) && add_locking(p, node);
    add_limits(p, node);
    if (in(p, IN_MYSQL) && !at(p, TK_END)) {
        sql_try(p, node, "PROCEDURE name ^([{expr}+])");
        add_into(p, node);
    }
    if (!locked && add_locking(p, node) && in(p, IN_MYSQL)) add_into(p, node);
    return finish(p, node);
}

sql_node *sql_query(sql_parser *p) { return sql_query_after(p, sql_with(p)); }
