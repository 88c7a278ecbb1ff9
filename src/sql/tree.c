/* tree.c: finding things in a tree. */
#include "sql/tree.h"

#define FORMAT(kind, format) format,
const char *const sql_node_formats[] = {SMEW_SQL_NODE_KINDS(FORMAT)};
#undef FORMAT

const char *smew_sql_node_kind_name(smew_sql_node_kind kind) {
#define NAME(kind, format) #kind,
    static const char *const names[] = {SMEW_SQL_NODE_KINDS(NAME)};
#undef NAME
    return names[kind];
}

bool smew_sql_node_is(const sql_node *node, const char *text) {
    return node && str_equal_fold(sql_node_text(node), str_of(text));
}

const sql_node *smew_sql_child(const sql_node *node, smew_sql_node_kind kind) {
    const sql_node *child = node ? node->child : NULL;
    while (child && child->kind != kind) child = child->next;
    return child;
}

const sql_node *smew_sql_clause(const sql_node *node, const char *text) {
    const sql_node *child = node ? node->child : NULL;
    while (child && !(child->kind == N_CLAUSE && smew_sql_node_is(child, text))) child = child->next;
    return child;
}

static bool walk(const smew_sql_visit *visit, smew_sql_visitor visitor, void *context) {
    smew_sql_walk_step step = visitor(visit, context);
    if (step != SMEW_SQL_WALK_ON) return step == SMEW_SQL_WALK_SKIP_CHILDREN;
    for (const sql_node *child = visit->node->child; child; child = child->next)
        if (!walk(&(smew_sql_visit){child, visit}, visitor, context)) return false;
    return true;
}

bool smew_sql_walk(const sql_node *root, smew_sql_visitor visitor, void *context) {
    return !root || walk(&(smew_sql_visit){root, NULL}, visitor, context);
}
