#include "query/adapt/trace.h"

enum { MOST_STEPS = 4000 };

/* A CTE sees only those before it. *owner is the statement that has the WITH. */
static const smew_sql_node *find_cte(const tracer *t, const smew_sql_visit *from, const smew_sql_node *path,
                                     const smew_sql_visit **owner) {
    const smew_sql_node *inside = NULL;
    for (*owner = path->child->next ? NULL : from; *owner; *owner = (*owner)->parent) {
        if (NODE_IS((*owner)->node, CTE)) inside = (*owner)->node;
        for (const smew_sql_node *cte = CHILD(CHILD((*owner)->node, WITH), CTE); cte && cte != inside;
             cte = cte->next)
            if (str_equal_fold(grouping_name(t->memory, cte->child), grouping_name(t->memory, path->child)))
                return cte;
    }
    return NULL;
}

bool trace_table(const tracer *t, const smew_sql_visit *statement, const smew_sql_node *table,
                 store_name *out) {
    const smew_sql_node *path = NODE_IS(table, TABLE) ? CHILD(table, PATH) : NULL;
    const smew_sql_visit *owner;
    if (!CHILD(path, NAME) || find_cte(t, statement, path, &owner)) return false;
    str catalog = grouping_part(t->memory, path, 2), schema = grouping_part(t->memory, path, 1);
    *out = (store_name){catalog.len ? catalog : t->place.catalog, schema.len ? schema : t->place.schema,
                        grouping_part(t->memory, path, 0)};
    return true;
}

static void trace_relation(tracer *t, const smew_sql_visit *statement, const smew_sql_node *source,
                           str qualifier, str name) {
    const smew_sql_node *alias = CHILD(source, ALIAS), *path = CHILD(source, PATH);
    str called =
        alias || !path ? grouping_name(t->memory, CHILD(alias, NAME)) : grouping_part(t->memory, path, 0);
    if (CHILD(alias, LIST) || (qualifier.len && !str_equal_fold(qualifier, called))) return;
    store_name table;
    const smew_sql_visit *owner;
    const smew_sql_node *cte = path ? find_cte(t, statement, path, &owner) : NULL;
    if (cte && !CHILD(cte, LIST))
        trace_output(t, &(smew_sql_visit){CHILD(cte, SUBQUERY), &(smew_sql_visit){cte, owner}}, name);
    else if (CHILD(source, SUBQUERY))
        trace_output(t, &(smew_sql_visit){CHILD(source, SUBQUERY), statement}, name);
    else if (trace_table(t, statement, source, &table))
        t->found(t->context, table, name);
}

static void trace_sources(tracer *t, const smew_sql_visit *statement, const smew_sql_node *parent,
                          str qualifier, str name) {
    for (const smew_sql_node *node = parent->child; node && t->steps++ < MOST_STEPS; node = node->next) {
        if (NODE_IS(node, TABLE) || NODE_IS(node, DERIVED_TABLE))
            trace_relation(t, statement, node, qualifier, name);
        else if (NODE_IS(node, FROM) || NODE_IS(node, USING) || NODE_IS(node, JOIN) ||
                 NODE_IS(node, NESTED_JOIN) || NODE_IS(node, LIST))
            trace_sources(t, statement, node, qualifier, name);
    }
}

void trace_column(tracer *t, const smew_sql_visit *statement, const smew_sql_node *reference) {
    trace_sources(t, statement, statement->node, grouping_part(t->memory, reference, 1),
                  grouping_part(t->memory, reference, 0));
}

static void trace_targets(tracer *t, const smew_sql_visit *select, str name) {
    const smew_sql_node *target = CHILD(CHILD(select->node, TARGETS), TARGET);
    if (!target) trace_sources(t, select, select->node, STR(""), name);
    for (; target && t->steps++ < MOST_STEPS; target = target->next) {
        const smew_sql_node *value = grouping_expression(target), *alias = CHILD(CHILD(target, ALIAS), NAME);
        if (NODE_IS(value, STAR))
            trace_sources(t, select, select->node, grouping_part(t->memory, value, 0), name);
        else if (NODE_IS(value, COLUMN) &&
                 str_equal_fold(alias ? grouping_name(t->memory, alias) : grouping_part(t->memory, value, 0),
                                name))
            trace_column(t, select, value);
    }
}

/* A filter cannot pass a LIMIT. */
void trace_output(tracer *t, const smew_sql_visit *query, str name) {
    const smew_sql_node *node = query->node;
    if (NODE_IS(node, SELECT)) return trace_targets(t, query, name);
    if (!NODE_IS(node, SUBQUERY) && !NODE_IS(node, SET_OPERATION) &&
        (!NODE_IS(node, QUERY) || CHILD(node, LIMIT)))
        return;
    for (node = node->child; node && t->steps++ < MOST_STEPS; node = node->next)
        trace_output(t, &(smew_sql_visit){node, query}, name);
}
