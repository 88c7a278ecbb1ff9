/* observe.c: counts what a statement filters and groups by, from its tree alone, so that it costs no query.
 */
#include "query/adapt/adapt.h"
#include "query/adapt/trace.h"
#include "store/workload.h"

enum { MOST_COLUMNS = 256, SCRATCH_BYTES = 1 << 20 };

typedef struct {
    workload *counts;
    arena memory;
    tracer trace;
    size_t counting; /* WORKLOAD_USES or WORKLOAD_GROUPS */
    buf columns;     /* workload_entry: each counts once for a statement */
} observer;

static void note_column(void *context, store_name table, str name) {
    observer *o = context;
    workload_entry *entry = BUF_ITEMS(o->columns, workload_entry);
    size_t count = BUF_COUNT(o->columns, workload_entry), i = 0;
    while (i < count && !(str_equal_fold(entry[i].item, name) && table_is_same(&entry[i].table, &table))) i++;
    if (i < count)
        entry += i;
    else if (count < MOST_COLUMNS && (entry = buf_push(&o->columns, sizeof *entry)))
        *entry = (workload_entry){WORKLOAD_COLUMN, table, .item = name};
    else
        return;
    entry->counts[o->counting] = 1;
}

static smew_sql_walk_step stop_at_column(const smew_sql_visit *visit, void *context) {
    (void)context;
    return NODE_IS(visit->node, COLUMN) || NODE_IS(visit->node, SUBQUERY) ? SMEW_SQL_WALK_STOP
                                                                          : SMEW_SQL_WALK_ON;
}

static bool is_comparison(const smew_sql_node *node) {
    static const char *const operators[] = {
        "=", "==", "<>", "!=", "<", "<=", ">", ">=", "^@", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"};
    for (size_t i = 0; NODE_IS(node, BINARY) && i < COUNT_OF(operators); i++)
        if (smew_sql_node_is(node, operators[i])) return true;
    return NODE_IS(node, BETWEEN) || NODE_IS(node, IN) || NODE_IS(node, LIKE) || NODE_IS(node, POSTFIX);
}

/* The one column that a condition compares with constants, which is what lets a scan skip rows; or NULL. */
static const smew_sql_node *filtered_column(observer *o, const smew_sql_node *condition) {
    const smew_sql_node *found = NULL;
    condition = grouping_without_parens(condition);
    if (NODE_IS(condition, COLUMN)) return condition;
    bool is_logic = NODE_IS(condition, OR) || NODE_IS(condition, AND) ||
                    (NODE_IS(condition, UNARY) && smew_sql_node_is(condition, "NOT"));
    if (!is_logic && !is_comparison(condition)) return NULL;
    for (const smew_sql_node *operand = condition->child; operand; operand = operand->next) {
        if (!is_logic && smew_sql_walk(operand, stop_at_column, NULL)) continue;
        const smew_sql_node *own = is_logic ? filtered_column(o, operand) : grouping_without_parens(operand);
        if (!NODE_IS(own, COLUMN) ||
            (found && !(is_logic && str_equal_fold(grouping_part(&o->memory, own, 0),
                                                   grouping_part(&o->memory, found, 0)))))
            return NULL;
        found = own;
    }
    return found;
}

static void note_filters(observer *o, const smew_sql_visit *statement, const smew_sql_node *condition) {
    condition = grouping_without_parens(condition);
    if (NODE_IS(condition, AND)) {
        for (const smew_sql_node *part = condition->child; part; part = part->next)
            note_filters(o, statement, part);
        return;
    }
    const smew_sql_node *filtered = filtered_column(o, condition);
    o->counting = WORKLOAD_USES;
    if (filtered) trace_column(&o->trace, statement, filtered);
}

typedef struct {
    observer *observer;
    workload_entry entry;
} measure_counter;

static smew_sql_walk_step count_measure(const smew_sql_visit *visit, void *context) {
    measure_counter *m = context;
    arena *a = &m->observer->memory;
    grouping_measure found;
    if (NODE_IS(visit->node, SUBQUERY) || NODE_IS(visit->node, WITH)) return SMEW_SQL_WALK_SKIP_CHILDREN;
    if (!grouping_read_measure(a, visit->node, &found) || !found.argument) return SMEW_SQL_WALK_ON;
    m->entry.detail = grouping_measure_name(a, found.function, grouping_part(a, found.argument, 0));
    workload_add(m->observer->counts, &m->entry);
    return SMEW_SQL_WALK_SKIP_CHILDREN;
}

static void note_groups(observer *o, const smew_sql_visit *select) {
    buf columns = {0}, names = {0};
    bool is_plain = grouping_columns(&o->memory, select->node, true, &columns);
    o->counting = WORKLOAD_GROUPS;
    for (size_t i = 0; i < BUF_COUNT(columns, smew_sql_node *); i++) {
        const smew_sql_node *reference = BUF_ITEMS(columns, smew_sql_node *)[i];
        trace_column(&o->trace, select, reference);
        grouping_add(&names, grouping_part(&o->memory, reference, 0));
    }
    const smew_sql_node *from = CHILD(select->node, FROM);
    measure_counter m = {o, {WORKLOAD_GROUP_SET, .item = buf_str(&names), .counts = {1}}};
    if (is_plain && from && !from->child->next && !names.failed &&
        trace_table(&o->trace, select, from->child, &m.entry.table)) {
        workload_add(o->counts, &m.entry);
        m.entry.kind = WORKLOAD_MEASURE;
        smew_sql_walk(NODE_IS(select->parent->node, QUERY) ? select->parent->node : select->node,
                      count_measure, &m);
    }
    buf_free(&columns);
    buf_free(&names);
}

static bool is_statement(const smew_sql_node *node) {
    return NODE_IS(node, SELECT) || NODE_IS(node, UPDATE) || NODE_IS(node, DELETE);
}

static smew_sql_walk_step visit_node(const smew_sql_visit *visit, void *context) {
    observer *o = context;
    const smew_sql_visit *statement = visit->parent;
    if (NODE_IS(visit->node, GROUP_BY) && NODE_IS(statement->node, SELECT)) note_groups(o, statement);
    while (NODE_IS(visit->node, ON) && statement && !is_statement(statement->node))
        statement = statement->parent;
    if ((NODE_IS(visit->node, WHERE) || NODE_IS(visit->node, ON)) && statement &&
        is_statement(statement->node))
        note_filters(o, statement, visit->node->child);
    return o->memory.failed ? SMEW_SQL_WALK_STOP : SMEW_SQL_WALK_ON;
}

void observe_columns(query_statement *s, const smew_sql_node *tree, store_name place) {
    observer o = {.counts = store_workload(s->store), .memory.budget = SCRATCH_BYTES};
    o.trace = (tracer){&o.memory, place, note_column, .context = &o};
    smew_sql_walk(tree, visit_node, &o);
    for (size_t i = 0; i < BUF_COUNT(o.columns, workload_entry); i++)
        workload_add(o.counts, &BUF_ITEMS(o.columns, workload_entry)[i]);
    buf_free(&o.columns);
    arena_free(&o.memory);
}
