/* target_name.c: the name that a server gives a column of a result. */
#include "shard/plan/planner.h"

str plan_last_name(planner *p, const sql_node *parent) {
    const sql_node *name = parent->child;
    while (name->next) name = name->next;
    return name->kind == N_NAME ? plan_name(p, name) : (str){0};
}

static str postgres_type_name(planner *p, const sql_node *type) {
    static const char *const names[][2] = {
        {" int integer ", "int4"}, {" bigint ", "int8"},           {" smallint ", "int2"},
        {" real ", "float4"},      {" decimal dec ", "numeric"},   {" float double precision ", "float8"},
        {" boolean ", "bool"},     {" char character ", "bpchar"}, {" character varying ", "varchar"}};
    str name = plan_last_name(p, type->child);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (plan_name_in(name, names[i][0])) return str_of(names[i][1]);
    return name;
}

/* PostgreSQL's name for the expression. A cast or a CASE gives its own only if `is_outermost`. */
static str postgres_name(planner *p, const sql_node *node, const plan_node *bound, bool is_outermost) {
    const sql_node *inner = node->kind == N_CASE ? sql_find(node, N_ELSE) : node;
    str name = {0};
    switch (node->kind) {
    case N_COLUMN:
    case N_FIELD: return plan_last_name(p, node);
    case N_FUNCTION:
        if (!smew_sql_node_is(node->child->child, "TRIM")) return plan_last_name(p, node->child);
        return smew_sql_clause(node->child->next, "LEADING")    ? STR("ltrim")
               : smew_sql_clause(node->child->next, "TRAILING") ? STR("rtrim")
                                                                : STR("btrim");
    case N_EXISTS: return STR("exists");
    case N_ARRAY:
    case N_ARRAY_QUERY: return STR("array");
    case N_ROW: return STR("row");
    case N_SUBQUERY:
        bound = node_first(bound);
        return bound && bound->query && bound->query->columns.count ? bound->query->columns.items->name
                                                                    : name;
    case N_PARENS:
    case N_COLLATE:
    case N_SUBSCRIPT: return postgres_name(p, node->child, node_first(bound), is_outermost);
    case N_CASE:
    case N_CAST:
        if (inner) name = postgres_name(p, inner->child, inner == node ? node_first(bound) : NULL, false);
        if (name.ptr || !is_outermost) return name;
        return node->kind == N_CASE ? STR("case") : postgres_type_name(p, node->child->next);
    case N_TYPED_LITERAL: return is_outermost ? postgres_type_name(p, node->child) : name;
    case N_INTERVAL: return is_outermost ? STR("interval") : name;
    default: return name;
    }
}

str plan_target_name(planner *p, const sql_node *target, const plan_node *bound) {
    const sql_node *expr = target->child, *alias = sql_find(target, N_ALIAS);
    if (alias) return plan_name(p, alias->child);
    if (p->dialect == SMEW_SQL_POSTGRESQL) {
        str name = postgres_name(p, expr, bound, true);
        return name.ptr ? name : STR("?column?");
    }
    const sql_node *bare = expr;
    while (bare->kind == N_PARENS) bare = bare->child;
    if (bare->kind == N_COLUMN) return plan_last_name(p, bare);
    if (bare->kind == N_STRING && p->dialect == SMEW_SQL_MYSQL) return plan_name(p, bare);
    return arena_copy(
        p->memory, str_between(p->request->parsed->text + expr->start, p->request->parsed->text + expr->end));
}
