#include "query/adapt/grouping.h"

#include <stdlib.h>

#include "store/sidecar.h"

static const char *const measure_functions[] = {"count", "min", "max", "sum", "count_star"};

str grouping_part(arena *a, const smew_sql_node *node, size_t back) {
    size_t count = 0;
    for (const smew_sql_node *part = node->child; NODE_IS(part, NAME); part = part->next) count++;
    const smew_sql_node *part = back < count ? node->child : NULL;
    for (size_t i = back + 1; part && i < count; i++) part = part->next;
    return grouping_name(a, part);
}

const smew_sql_node *grouping_without_parens(const smew_sql_node *expression) {
    while (NODE_IS(expression, PARENS)) expression = expression->child;
    return expression;
}

const smew_sql_node *grouping_expression(const smew_sql_node *target) {
    return grouping_without_parens(NODE_IS(target->child, ALIAS) ? target->child->next : target->child);
}

const smew_sql_node *grouping_find_alias(arena *a, const smew_sql_node *select, str name) {
    for (const smew_sql_node *target = CHILD(CHILD(select, TARGETS), TARGET); target; target = target->next) {
        const smew_sql_node *alias = CHILD(CHILD(target, ALIAS), NAME);
        if (alias && str_equal_fold(grouping_name(a, alias), name)) return target;
    }
    return NULL;
}

/* Only the common ones: any other makes GROUP BY ALL look as if it grouped by an expression. */
static smew_sql_walk_step stop_at_aggregate(const smew_sql_visit *visit, void *context) {
    static const char *const names[] = {"count",
                                        "min",
                                        "max",
                                        "sum",
                                        "avg",
                                        "median",
                                        "stddev",
                                        "any_value",
                                        "arg_min",
                                        "arg_max",
                                        "quantile_cont",
                                        "quantile_disc",
                                        "approx_quantile",
                                        "approx_count_distinct"};
    (void)context;
    for (size_t i = 0; NODE_IS(visit->node, FUNCTION) && i < COUNT_OF(names); i++)
        if (smew_sql_node_is(CHILD(CHILD(visit->node, PATH), NAME), names[i])) return SMEW_SQL_WALK_STOP;
    return SMEW_SQL_WALK_ON;
}

static bool add_column(buf *columns, const smew_sql_node *expression) {
    if (NODE_IS(expression, COLUMN)) buf_write(columns, &expression, sizeof expression);
    return NODE_IS(expression, COLUMN);
}

/* NULL if a star comes first, since it stands for any number of columns. */
static const smew_sql_node *target_numbered(const smew_sql_node *target, const smew_sql_node *number) {
    size_t wanted = 0;
    for (size_t i = 0; i < number->length; i++) {
        if (!ascii_is_digit(number->text[i]) || i > 8) return NULL;
        wanted = wanted * 10 + (size_t)(number->text[i] - '0');
    }
    for (; target && wanted > 1; wanted--)
        target = NODE_IS(grouping_expression(target), STAR) ? NULL : target->next;
    return wanted ? target : NULL;
}

bool grouping_columns(arena *a, const smew_sql_node *select, bool prefer_aliases, buf *columns) {
    const smew_sql_node *group_by = CHILD(select, GROUP_BY), *targets = CHILD(CHILD(select, TARGETS), TARGET);
    if (!group_by) return false;
    bool is_plain = true;
    if (smew_sql_clause(group_by, "ALL") && !group_by->child->next) {
        for (const smew_sql_node *target = targets; target; target = target->next)
            is_plain &= add_column(columns, grouping_expression(target)) ||
                        !smew_sql_walk(target, stop_at_aggregate, NULL);
    } else {
        for (const smew_sql_node *item = group_by->child; item; item = item->next) {
            const smew_sql_node *key = grouping_without_parens(item), *target = NULL;
            if (NODE_IS(item, NUMBER)) target = target_numbered(targets, item);
            if (prefer_aliases && NODE_IS(key, COLUMN) && !key->child->next)
                target = grouping_find_alias(a, select, grouping_name(a, key->child));
            is_plain &= add_column(columns, target ? grouping_expression(target) : key);
        }
    }
    return is_plain && columns->len && !columns->failed;
}

static str find_measure_function(str name) {
    for (size_t i = 0; i < COUNT_OF(measure_functions); i++)
        if (str_equal_fold(name, str_of(measure_functions[i]))) return str_of(measure_functions[i]);
    return STR("");
}

bool grouping_is_measure_function(str name) { return find_measure_function(name).len > 0; }

bool grouping_read_measure(arena *a, const smew_sql_node *node, grouping_measure *out) {
    const smew_sql_node *path = NODE_IS(node, FUNCTION) ? node->child : NULL;
    if (!NODE_IS(path, PATH) || path->child->next || !NODE_IS(path->next, ARGUMENTS) || path->next->next)
        return false;
    const smew_sql_node *argument = path->next->child;
    *out = (grouping_measure){find_measure_function(grouping_name(a, path->child)), NULL};
    if (!out->function.len || (argument && argument->next)) return false;
    if (NODE_IS(argument, COLUMN)) out->argument = argument;
    bool is_constant =
        !argument || NODE_IS(argument, NUMBER) || (NODE_IS(argument, STAR) && !argument->child);
    return out->argument || (is_constant && str_starts_with(out->function, STR("count")));
}

str grouping_measure_name(arena *a, str function, str argument) {
    buf name = {0};
    buf_printf(&name, "%.*s(%.*s)", STR_ARG(function), STR_ARG(argument));
    return buf_keep(&name, a);
}

void grouping_split_measure(str name, str *function, str *argument) {
    bool has_argument;
    *function = str_take_until(&name, '(', &has_argument);
    *argument = (str){name.ptr, name.len ? name.len - 1 : 0};
}

void grouping_add(buf *list, str name) {
    if (list->len) buf_put(list, SIDECAR_LIST_MARK);
    buf_append(list, name);
}

bool grouping_take(str *list, str *name) {
    bool has_more;
    *name = str_take_until(list, SIDECAR_LIST_MARK, &has_more);
    return name->len > 0;
}

bool grouping_has(str list, str name) {
    for (str member; grouping_take(&list, &member);)
        if (str_equal_fold(member, name)) return true;
    return false;
}
