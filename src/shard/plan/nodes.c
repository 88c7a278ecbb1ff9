/* nodes.c: building the planner's tree, and questions about it that several passes ask. */
#include <stdarg.h>
#include <stdio.h>

#include "shard/plan/planner.h"

void plan_fail(planner *p, const sql_node *at, const char *format, ...) {
    if (p->status) return;
    p->status = err_set(&p->error, SMEW_INVALID, at && at->end ? (int64_t)at->start : -1, "%s", "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(p->error.message, sizeof p->error.message, format, arguments);
    va_end(arguments);
}

void plan_refuse(planner *p, const sql_node *at, const char *what) {
    plan_fail(p, at, "%s is not supported in a query over several shards", what);
}

str plan_printf(planner *p, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = arena_raw(p->memory, length + 1, 1);
    if (!text) return STR("");
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return (str){text, length};
}

/* ---- Building ---- */

plan_node *node_new(planner *p, unsigned kind, const char *text) {
    plan_node *node = plan_new(p, plan_node);
    if (node) node->sql = (sql_node){.kind = (uint8_t)kind, .text = text, .length = (uint32_t)strlen(text)};
    return node;
}

plan_node *node_copy(planner *p, const sql_node *original) {
    plan_node *node = plan_new(p, plan_node);
    if (!node) return NULL;
    node->sql = *original;
    node->sql.child = node->sql.next = NULL;
    return node;
}

void node_add(node_list *list, plan_node *child) {
    if (!list->parent || !child) return;
    *(list->last ? &list->last->sql.next : &list->parent->sql.child) = &child->sql;
    list->last = child;
}

void node_add_item(node_list *list, plan_node *child) {
    if (child) child->sql.after_comma = list->last && list->last->sql.kind == child->sql.kind;
    node_add(list, child);
}

plan_node *node_of(planner *p, unsigned kind, const char *text, plan_node *first, plan_node *second) {
    node_list list = {.parent = node_new(p, kind, text)};
    if (first) first->sql.after_comma = false;
    node_add(&list, first);
    node_add(&list, second);
    return list.parent;
}

plan_node *node_call(planner *p, const char *name, plan_node *first, plan_node *second) {
    if (second) second->sql.after_comma = true;
    return node_of(p, N_FUNCTION, "", node_of(p, N_PATH, "", node_new(p, N_NAME, name), NULL),
                   node_of(p, N_ARGUMENTS, "", first, second));
}

/* ---- Names ---- */

str plan_name(planner *p, const sql_node *name) {
    char *text = arena_raw(p->memory, name->length + 1, 1);
    if (!text) return STR("");
    size_t length = smew_sql_unquote(p->dialect, name->text, name->length, text);
    bool is_quoted = name->length && memchr(name->text, '"', name->length);
    for (size_t i = 0; i < length && p->dialect == SMEW_SQL_POSTGRESQL && !is_quoted; i++)
        text[i] = ascii_lower(text[i]);
    text[length] = '\0';
    return (str){text, length};
}

bool plan_name_in(str name, const char *list) {
    char word[64] = " ";
    if (!name.len || name.len + 3 > sizeof word) return false;
    for (size_t i = 0; i < name.len; i++) word[i + 1] = ascii_lower(name.ptr[i]);
    word[name.len + 1] = ' ';
    return strstr(list, word);
}

str node_function_name(const plan_node *node) {
    if (!node || node->sql.kind != N_FUNCTION) return STR("");
    const sql_node *name = node->sql.child->child;
    while (name->next) name = name->next;
    size_t quotes = *name->text == '"' || *name->text == '`';
    return (str){name->text + quotes, name->length - 2 * quotes};
}

/* ---- Expressions ---- */

plan_node *node_bare(const plan_node *node) {
    while (node && (node->target || node->sql.kind == N_PARENS))
        node = node_first(node->target ? node->target : node);
    return (plan_node *)node;
}

bool node_equal(const plan_node *a, const plan_node *b) {
    a = node_bare(a), b = node_bare(b);
    if (a == b) return true;
    if (a->sql.kind != b->sql.kind || a->relation != b->relation || a->column != b->column) return false;
    if (a->sql.kind == N_COLUMN && a->column) return true;
    str left = sql_node_text(&a->sql), right = sql_node_text(&b->sql);
    bool is_word = a->sql.kind == N_NAME && !memchr(left.ptr, '"', left.len);
    if (is_word ? !str_equal_fold(left, right) : !str_equal(left, right)) return false;
    for (a = node_first(a), b = node_first(b); a && b; a = node_next(a), b = node_next(b))
        if (!node_equal(a, b)) return false;
    return a == b;
}

plan_members node_mentions(const plan_node *node, const plan_block *block) {
    bool is_column = node->sql.kind == N_COLUMN && node->relation && node->relation->block == block;
    plan_members members = is_column ? node->relation->bit : 0;
    EACH_CHILD (child, node) members |= node_mentions(child, block);
    return members;
}

plan_node *node_first_argument(const plan_node *call) {
    plan_node *argument = node_first(node_find(call, N_ARGUMENTS));
    while (argument && (argument->sql.kind == N_DISTINCT || node_is(argument, N_CLAUSE, "ALL")))
        argument = node_next(argument);
    return argument;
}

bool node_is_aggregate(const plan_node *node) {
    static const char aggregates[] = " any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr "
                                     "count covar_pop covar_samp every"
                                     " group_concat grouping json_agg json_arrayagg json_object_agg "
                                     "json_objectagg jsonb_agg jsonb_object_agg"
                                     " max min range_agg range_intersect_agg regr_avgx regr_avgy regr_count "
                                     "regr_intercept regr_r2 regr_slope"
                                     " regr_sxx regr_sxy regr_syy std stddev stddev_pop stddev_samp "
                                     "string_agg sum var_pop var_samp variance"
                                     " xmlagg ";
    if (node->sql.kind != N_FUNCTION || node_find(node, N_OVER)) return false;
    return smew_sql_clause(&node->sql, "WITHIN GROUP") || plan_name_in(node_function_name(node), aggregates);
}

bool node_is_cast_to_text(const plan_node *cast) {
    const sql_node *type = cast->sql.child->next;
    return !sql_find(type, N_BOUND) && plan_name_in(sql_node_text(type->child->child), " text varchar ");
}

bool node_is_comparison(const plan_node *node) {
    return plan_name_in(sql_node_text(&node->sql), " = <> != < <= > >= <=> ");
}

bool node_is_value(const plan_node *node) {
    unsigned kind = node->sql.kind;
    return (kind >= N_AND && kind <= N_COLLATE) || kind == N_EXISTS || kind == N_SUBQUERY || kind == N_CASE ||
           kind == N_CAST || kind == N_FUNCTION || kind == N_SUBSCRIPT;
}

bool node_holds(const plan_node *node, bool (*test)(const plan_node *node)) {
    if (test(node)) return true;
    if (node->sql.kind == N_SUBQUERY) return false;
    EACH_CHILD (child, node)
        if (node_holds(child, test)) return true;
    return false;
}

/* ---- Blocks ---- */

plan_columns node_columns(const plan_node *body) {
    while (body && !body->block && !body->query) body = node_first(body);
    return !body         ? (plan_columns){.is_open = true}
           : body->query ? body->query->columns
                         : body->block->columns;
}

static bool is_key_list(const plan_node *node) {
    unsigned kind = node->sql.kind;
    return kind == N_CLAUSE || kind == N_LIST || kind == N_ROW || kind == N_SORT_KEY;
}

static bool each_key(const plan_node *list, bool (*visit)(plan_node *key, void *context), void *context) {
    EACH_CHILD (key, list)
        if (is_key_list(key) ? !each_key(key, visit, context) : !visit(key, context)) return false;
    return true;
}

bool block_each_key(const plan_block *block, bool (*visit)(plan_node *key, void *context), void *context) {
    return each_key(node_find(block->node, N_GROUP_BY), visit, context);
}

bool block_has_grouping_sets(const plan_block *block) {
    const plan_node *group_by = node_find(block->node, N_GROUP_BY);
    return node_find(group_by, N_CLAUSE) || node_find(group_by, N_ROW);
}

bool block_each_result(const plan_block *block, bool (*visit)(plan_node *clause, void *context),
                       void *context) {
    EACH_CHILD (clause, block->node) {
        unsigned kind = clause->sql.kind;
        if (kind != N_FROM && kind != N_WHERE && kind != N_GROUP_BY && !visit(clause, context)) return false;
    }
    plan_node *order_by = node_find(block->query, N_ORDER_BY);
    return !order_by || visit(order_by, context);
}

static bool lacks_aggregates(plan_node *clause, void *context) {
    (void)context;
    return !node_holds(clause, node_is_aggregate);
}

bool block_is_grouped(const plan_block *block) {
    return node_find(block->node, N_GROUP_BY) || block->groups_by_having ||
           !block_each_result(block, lacks_aggregates, NULL);
}

/* ---- Collations ---- */

static const plan_collation unknown_collation = {.is_unknown = true};

static bool yields(const plan_collation *collation) { return str_equal(collation->name, STR("default")); }

const plan_collation *node_combine_collations(const plan_collation *a, const plan_collation *b) {
    if (!a || !b || a == b) return a ? a : b;
    return a->dialect != b->dialect || yields(a) == yields(b) ? &unknown_collation : yields(a) ? b : a;
}

static const plan_collation *collation_from(planner *p, const plan_node *first) {
    const plan_collation *collation = NULL;
    for (const plan_node *node = first; node; node = node_next(node))
        collation = node_combine_collations(collation, node_collation(p, node));
    return collation;
}

const plan_collation *node_collation(planner *p, const plan_node *node) {
    static const char numeric[] =
        " ascii bit_length char_length character_length count crc32 field find_in_set"
        " instr length locate octet_length ord position strcmp strpos ";
    const plan_node *first = node_first(node);
    switch (node->sql.kind) {
    case N_COLUMN: return node->column ? node->column->collation : NULL;
    case N_COLLATE: {
        const plan_collation *named = tables_named_collation(p, first->sql.next);
        return named ? named : &unknown_collation;
    }
    case N_SUBQUERY:
        return first->query && first->query->columns.count ? first->query->columns.items->collation : NULL;
    case N_CAST: {
        const plan_collation *kept = p->dialect == SMEW_SQL_MYSQL ? NULL : node_collation(p, first);
        return kept && kept->type ? NULL : kept;
    }
    case N_BINARY: return smew_sql_node_is(&node->sql, "||") ? collation_from(p, first) : NULL;
    case N_WHEN: return collation_from(p, node_next(first));
    case N_CASE: return collation_from(p, node_find(node, N_WHEN));
    case N_FUNCTION:
        if (plan_name_in(node_function_name(node), numeric)) return NULL;
        first = node_first_argument(node);
        return collation_from(p, plan_name_in(node_function_name(node), " if ") ? node_next(first) : first);
    case N_PARENS:
    case N_ELSE:
    case N_CLAUSE:
    case N_SUBSCRIPT: return collation_from(p, first);
    default: return NULL;
    }
}
