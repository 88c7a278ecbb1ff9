/* uses.c: what the merge does with each value that it reads, and which of them each result is. A value is
 * followed through derived tables, CTEs, set operations and the expressions that only choose among their
 * operands. That decides whether one that DuckDB has no type for can travel as text. */
#include <stdlib.h>

#include "shard/plan/planner.h"

/* Each of these gives the fragment's value that the node hands on as it is, or NULL. `has_grown` says that a
 * column has gained a use or an origin, so that the walk must be made again. */
static const plan_output *mark(bool *has_grown, const plan_node *node, unsigned use);

static const plan_output *mark_column(bool *has_grown, plan_column *column, unsigned use,
                                      const plan_output *origin) {
    *has_grown |= use & ~column->use || (origin && !column->origin);
    column->use |= use;
    if (!column->origin) column->origin = origin;
    return column->origin;
}

static const plan_output *mark_from(bool *has_grown, const plan_node *node, unsigned use) {
    const plan_output *first = NULL;
    for (; node; node = node_next(node)) {
        const plan_output *origin = mark(has_grown, node, use);
        if (!first) first = origin;
    }
    return first;
}

/* ---- Expressions ---- */

static bool chooses(const plan_node *node) {
    return node->sql.kind == N_CASE ||
           plan_name_in(node_function_name(node), " any_value coalesce first_value greatest if ifnull lag"
                                                  " last_value lead least max min nth_value nullif ");
}

/* Whether the merge holds it as a backend spelt it, or could. */
static bool is_as_spelt(const plan_node *node) {
    unsigned kind = node->sql.kind;
    if (node->output || node->target || chooses(node)) return true;
    if (kind != N_PARENS && kind != N_LIST && kind != N_ROW)
        return kind == N_COLUMN || kind == N_STRING || kind == N_NUMBER || kind == N_NULL ||
               kind == N_SUBQUERY || (kind == N_QUANTIFIED && node_find(node, N_SUBQUERY));
    EACH_CHILD (child, node)
        if (!is_as_spelt(child)) return false;
    return true;
}

static const plan_output *mark_meeting(bool *has_grown, const plan_node *first, unsigned use) {
    for (const plan_node *operand = first; operand; operand = node_next(operand))
        if (!is_as_spelt(operand)) use |= PLAN_COMPUTED;
    return mark_from(has_grown, first, use | PLAN_PAIRED);
}

static const plan_output *mark_case(bool *has_grown, const plan_node *node, unsigned use) {
    bool has_operand = node_first(node)->sql.kind != N_WHEN;
    unsigned tests = has_operand ? PLAN_MATCHED | PLAN_PAIRED : PLAN_COMPUTED;
    EACH_CHILD (part, node) {
        bool is_when = part->sql.kind == N_WHEN;
        if (is_when && !is_as_spelt(node_first(part))) tests |= PLAN_COMPUTED;
        if (is_when ? !is_as_spelt(node_next(node_first(part)))
                    : part->sql.kind == N_ELSE && !is_as_spelt(node_first(part)))
            use |= PLAN_COMPUTED;
    }
    const plan_output *first = NULL;
    EACH_CHILD (part, node) {
        const plan_node *result = part->sql.kind == N_ELSE ? node_first(part) : NULL;
        if (part->sql.kind == N_WHEN) result = node_next(node_first(part));
        if (part->sql.kind != N_ELSE) mark(has_grown, result ? node_first(part) : part, tests);
        const plan_output *origin = mark_from(has_grown, result, use | PLAN_PAIRED | PLAN_CHOSEN);
        if (!first) first = origin;
    }
    return first;
}

static const plan_output *mark_call(bool *has_grown, const plan_node *call, unsigned use) {
    str name = node_function_name(call);
    const plan_node *arguments = node_find(call, N_ARGUMENTS), *first = node_first_argument(call);
    unsigned distinct = node_find(arguments, N_DISTINCT) ? PLAN_MATCHED : 0;
    EACH_CHILD (part, call)
        if (part != arguments) mark(has_grown, part, PLAN_COMPUTED);
    if (!first) return NULL;
    if (plan_name_in(name, " min max ")) return mark_from(has_grown, first, use | PLAN_SORTED);
    if (plan_name_in(name, " coalesce ifnull ")) return mark_meeting(has_grown, first, use | PLAN_CHOSEN);
    if (plan_name_in(name, " nullif ")) return mark_meeting(has_grown, first, use | PLAN_MATCHED);
    if (plan_name_in(name, " greatest least "))
        return mark_meeting(has_grown, first, use | PLAN_CHOSEN | PLAN_SORTED);
    if (plan_name_in(name, " if ")) {
        mark(has_grown, first, PLAN_COMPUTED);
        return mark_meeting(has_grown, node_next(first), use | PLAN_CHOSEN);
    }
    if (chooses(call)) { /* its first argument, or else lag's default */
        const plan_node *offset = node_next(first), *fallback = node_next(offset);
        if (offset) mark(has_grown, offset, PLAN_COMPUTED);
        if (fallback) use |= PLAN_PAIRED | (is_as_spelt(fallback) ? 0 : PLAN_COMPUTED);
        mark_from(has_grown, fallback, use);
        return mark(has_grown, first, use);
    }
    use = plan_name_in(name, " count grouping ")                  ? 0
          : plan_name_in(name, " concat concat_ws group_concat ") ? PLAN_SPELT
          : plan_name_in(name,
                         " json_agg json_array json_arrayagg json_build_array json_build_object json_object"
                         " json_objectagg jsonb_agg jsonb_build_array jsonb_build_object to_json to_jsonb ")
              ? PLAN_NESTED
              : PLAN_COMPUTED;
    mark_from(has_grown, first, use | distinct);
    return NULL;
}

/* ---- Queries ---- */

static void mark_block(bool *has_grown, const plan_block *block) {
    EACH_CHILD (clause, block->node) {
        if (clause->sql.kind != N_TARGETS) {
            mark(has_grown, clause, PLAN_COMPUTED);
            continue;
        }
        const plan_node *distinct = node_find(clause, N_DISTINCT);
        unsigned all = distinct && !node_first(distinct) ? PLAN_MATCHED : 0;
        mark_from(has_grown, node_first(distinct), PLAN_MATCHED);
        EACH_CHILD (target, clause)
            if (target->sql.kind == N_TARGET)
                mark_column(has_grown, target->column, 0,
                            mark(has_grown, node_first(target), target->column->use | all));
    }
}

/* Its columns are those of its first branch. */
static void mark_set_operation(bool *has_grown, const plan_node *node) {
    plan_columns all = node_columns(node);
    unsigned use =
        PLAN_PAIRED | PLAN_CHOSEN | (node_is(node, N_SET_OPERATION, "UNION ALL") ? 0 : PLAN_MATCHED);
    EACH_CHILD (branch, node) {
        plan_columns own = node_columns(branch);
        for (size_t i = 0; i < own.count; i++) {
            if (i < all.count) mark_column(has_grown, &all.items[i], use, own.items[i].origin);
            mark_column(has_grown, &own.items[i], i < all.count ? all.items[i].use : use | PLAN_COMPUTED,
                        NULL);
        }
        mark(has_grown, branch, 0);
    }
}

static const plan_output *mark_query(bool *has_grown, const plan_node *node, unsigned use) {
    plan_columns columns = node->query->columns;
    EACH_CHILD (key, node->query->block ? NULL : node_find(node, N_ORDER_BY)) {
        const sql_node *value = key->sql.child;
        size_t position = value->kind == N_NUMBER ? strtoull(value->text, NULL, 10) : 0;
        if (position && position <= columns.count)
            mark_column(has_grown, &columns.items[position - 1], PLAN_SORTED, NULL);
        else
            use |= PLAN_COMPUTED;
    }
    for (size_t i = 0; i < columns.count; i++) mark_column(has_grown, &columns.items[i], use, NULL);
    mark_from(has_grown, node_first(node), 0);
    return columns.count ? columns.items->origin : NULL;
}

static const plan_output *mark(bool *has_grown, const plan_node *node, unsigned use) {
    const plan_node *first = node_first(node);
    str text = sql_node_text(&node->sql);
    if (node->target) return mark(has_grown, node_bare(node), use);
    if (node->output) {
        bool combines = node->is_partial && !chooses(node);
        node->output->column.use |= combines ? PLAN_COMPUTED : use | (node->is_partial ? PLAN_SORTED : 0);
        return combines ? NULL : node->output;
    }
    switch (node->sql.kind) {
    case N_COLUMN: return node->column ? mark_column(has_grown, node->column, use, NULL) : NULL;
    case N_QUERY: return mark_query(has_grown, node, use);
    case N_CASE: return mark_case(has_grown, node, use);
    case N_FUNCTION: return mark_call(has_grown, node, use);
    case N_PARENS:
    case N_SUBQUERY:
    case N_LIST:
    case N_CLAUSE:
    case N_SORT_KEY: return mark_from(has_grown, first, use);
    case N_QUANTIFIED: mark(has_grown, first, first->sql.kind == N_SUBQUERY ? use : PLAN_COMPUTED); break;
    case N_CAST: mark(has_grown, first, node_is_cast_to_text(node) ? PLAN_SPELT : PLAN_COMPUTED); break;
    case N_ROW: /* only a comparison takes its members one by one */
        mark_from(has_grown, first,
                  (use & (PLAN_PAIRED | PLAN_CHOSEN)) == PLAN_PAIRED ? use : use | PLAN_COMPUTED);
        break;
    case N_SELECT: mark_block(has_grown, node->block); break;
    case N_SET_OPERATION: mark_set_operation(has_grown, node); break;
    case N_DERIVED_TABLE:
    case N_CTE:
    case N_EXISTS: mark_from(has_grown, first, 0); break;
    case N_GROUP_BY:
    case N_PARTITION_BY: mark_from(has_grown, first, PLAN_MATCHED); break;
    case N_ORDER_BY: mark_from(has_grown, first, PLAN_SORTED); break;
    case N_IN: mark_meeting(has_grown, first, PLAN_MATCHED); break;
    case N_BETWEEN: mark_meeting(has_grown, first, PLAN_SORTED); break;
    case N_POSTFIX: mark(has_grown, first, memmem(text.ptr, text.len, "NULL", 4) ? 0 : PLAN_COMPUTED); break;
    case N_BINARY:
        if (plan_name_in(text, " = <> != <=> is distinct from is not distinct from "))
            mark_meeting(has_grown, first, PLAN_MATCHED);
        else if (plan_name_in(text, " < <= > >= "))
            mark_meeting(has_grown, first, PLAN_SORTED);
        else /* a part of a document is compared as a document is */
            mark_from(has_grown, first, PLAN_COMPUTED | (plan_name_in(text, " -> #> ") ? use : 0));
        break;
    default: mark_from(has_grown, first, PLAN_COMPUTED);
    }
    return NULL;
}

void plan_mark_uses(planner *p) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        mark(&has_grown, p->root, p->request->is_result ? 0 : PLAN_COMPUTED);
    }
}
