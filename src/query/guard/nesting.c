/* nesting.c: DuckDB copies the operand of BETWEEN, IN, NULLIF and CASE x for each comparison. Nested, they
 * grow a short statement to any size while it is planned, where neither the time limit nor the memory limit
 * holds. */
#include "query/guard/check.h"

enum { FEWEST_LEVELS = 3, MOST_COPIES = 1024, LONGEST_UNROLLED_LIST = 6 };

static bool may_nest(str text) {
    unsigned count = 0;
    smew_sql_lexer lexer = query_lex(text);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;)
        if (TOKEN_IS(token, "BETWEEN", "IN", "NULLIF", "CASE") && ++count == FEWEST_LEVELS) return true;
    return false;
}

/* A long list of constants becomes a join, which takes the operand once. */
static size_t copies_for_list(const smew_sql_node *list) {
    size_t count = 0;
    bool is_constant = true;
    for (const smew_sql_node *item = list->child; item; item = item->next, count++)
        is_constant &= !item->child;
    return is_constant && count > LONGEST_UNROLLED_LIST ? 1 : count;
}

/* How often DuckDB copies *operand, which is set unless that is never. */
static size_t copies_for(const smew_sql_node *n, const smew_sql_node **operand) {
    size_t count = 0;
    *operand = n->child;
    switch (n->kind) {
    case SMEW_SQL_NODE_BETWEEN: return 2;
    case SMEW_SQL_NODE_IN: {
        const smew_sql_node *list = n->child->next;
        return list && list->kind == SMEW_SQL_NODE_LIST ? copies_for_list(list) : 1;
    }
    case SMEW_SQL_NODE_CASE:
        for (const smew_sql_node *c = n->child; c; c = c->next) count += c->kind == SMEW_SQL_NODE_WHEN;
        return count && n->child->kind != SMEW_SQL_NODE_WHEN ? count : 1;
    case SMEW_SQL_NODE_FUNCTION: {
        const smew_sql_node *path = smew_sql_child(n, SMEW_SQL_NODE_PATH),
                            *arguments = smew_sql_child(n, SMEW_SQL_NODE_ARGUMENTS);
        *operand = arguments;
        return path && path->child && smew_sql_node_is(path->child, "nullif") ? 2 : 1;
    }
    default: return 1;
    }
}

static bool has_too_many(const smew_sql_node *n, unsigned levels, size_t copies) {
    if (levels >= FEWEST_LEVELS && copies > MOST_COPIES) return true;
    const smew_sql_node *operand;
    size_t factor = copies_for(n, &operand);
    for (const smew_sql_node *c = n->child; c; c = c->next) {
        bool is_copied = c == operand && factor > 1;
        if (has_too_many(c, levels + is_copied, is_copied ? copies * factor : copies)) return true;
    }
    return false;
}

smew_status guard_limit_copies(guard_reading *r, str text) {
    if (!may_nest(text)) return SMEW_OK;
    query_guard *guard = r->guard;
    if (!guard->parser && !(guard->parser = smew_sql_parser_new(SMEW_SQL_DUCKDB)))
        return err_no_memory(r->err);
    const smew_sql_node *tree = smew_sql_parse(guard->parser, text.ptr, text.len)->tree;
    if (!tree || !has_too_many(tree, 0, 1)) return SMEW_OK;
    return err_set(
        r->err, SMEW_LIMIT, -1,
        "BETWEEN, IN, NULLIF and CASE are nested so that one operand would be copied over %d times",
        MOST_COPIES);
}
