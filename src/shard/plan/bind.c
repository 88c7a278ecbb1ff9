/* bind.c: copies a statement's tree with every name resolved. A column then points at its relation, a star is
 * its columns, and an alias in GROUP BY or ORDER BY is a position. So an expression means the same wherever
 * it is written, on a shard or in the merge. */
#include <stdlib.h>

#include "shard/plan/planner.h"

enum { MOST_INLINED_CTES = 32, LONGEST_SPELLING = 60, MOST_DEPTH = 2 * SMEW_SQL_MAX_DEPTH };

/* What a query's place asks of its columns. */
typedef struct {
    const sql_node *names;
    plan_cte *cte;
    bool is_top, only_exists;
} query_place;

static plan_node *bind_placed_query(planner *p, const plan_scope *outer, const sql_node *query,
                                    query_place place);

/* ---- Columns ---- */

static void use_all_columns(plan_columns columns) {
    for (size_t i = 0; i < columns.count; i++) columns.items[i].is_used = true;
}

bool bind_same_name(const planner *p, const plan_relation *relation, str a, str b) {
    bool is_foreign = relation && relation->table && place_is_foreign(p, relation->table->map->backends);
    return p->dialect == SMEW_SQL_POSTGRESQL && !is_foreign ? str_equal(a, b) : str_equal_fold(a, b);
}

plan_node *bind_name(planner *p, const plan_name_entry *entry) {
    plan_node *node = node_new(p, N_COLUMN, "");
    if (!node) return NULL;
    node->sql.child = &p->column_name.sql;
    node->relation = entry->relation;
    node->column = entry->column;
    entry->column->is_used = true;
    return entry->fallback ? node_call(p, "coalesce", node, bind_name(p, entry->fallback)) : node;
}

static plan_relation *find_relation(const planner *p, const plan_scope *scope, str name) {
    for (plan_relation *r = scope->block ? scope->block->relations : NULL; r; r = r->next)
        if (bind_same_name(p, r, r->name, name)) return r;
    return NULL;
}

static const plan_name_entry *find_name(planner *p, const plan_scope *scope, const sql_node *at, str name) {
    const plan_name_entry *found = NULL;
    for (const plan_name_entry *entry = scope->names; entry; entry = entry->next) {
        if (!bind_same_name(p, entry->relation, entry->column->name, name)) continue;
        if (found) plan_fail(p, at, "Binder Error: Ambiguous reference to column name \"%s\"", name.ptr);
        found = found ? found : entry;
    }
    return found;
}

/* smew's own tables have dotted names and structs, which the engine resolves. */
static bool may_hold_unknown_names(const plan_scope *scope, bool is_dotted) {
    for (const plan_relation *r = scope->block ? scope->block->relations : NULL; r; r = r->next)
        if (r->columns.is_open || (is_dotted && !r->table)) return true;
    return scope->is_open;
}

static plan_node *copy_tree(planner *p, const sql_node *node) {
    node_list copy = {.parent = node_copy(p, node)};
    for (const sql_node *child = node->child; child; child = child->next)
        node_add(&copy, copy_tree(p, child));
    return copy.parent;
}

static plan_node *bind_qualified(planner *p, plan_relation *relation, const sql_node *node,
                                 const sql_node *name) {
    str wanted = plan_name(p, name);
    for (size_t i = 0; i < relation->columns.count && !name->next; i++)
        if (bind_same_name(p, relation, relation->columns.items[i].name, wanted))
            return bind_name(p, &(plan_name_entry){.relation = relation, &relation->columns.items[i]});
    if (relation->table || (!relation->columns.is_open && !name->next))
        plan_fail(p, node, "Binder Error: Table \"%s\" does not have a column named \"%s\"",
                  relation->name.ptr, wanted.ptr);
    use_all_columns(relation->columns);
    sqlbuf alias = {0};
    shard_put_name(&alias, p->dialect, relation->alias);
    node_list path = {.parent = node_copy(p, node)};
    node_add(&path, node_new(p, N_NAME, buf_keep(&alias.text, p->memory).ptr));
    for (; name; name = name->next) node_add(&path, node_copy(p, name));
    return path.parent;
}

static plan_node *expand_alias(planner *p, const plan_scope *scope, str name) {
    for (const sql_node *target = scope->targets ? scope->targets->child : NULL; target;
         target = target->next) {
        const sql_node *alias = target->kind == N_TARGET ? sql_find(target, N_ALIAS) : NULL;
        if (!alias || !bind_same_name(p, NULL, plan_name(p, alias->child), name)) continue;
        if (p->only_routes) return node_new(p, N_NULL, "");
        plan_scope plain = *scope;
        plain.targets = NULL;
        return node_of(p, N_PARENS, "", bind_node(p, &plain, target->child), NULL);
    }
    return NULL;
}

static bool is_other_column(plan_node *key, void *column) { return node_bare(key)->column != column; }

static plan_node *bind_in_scope(planner *p, const plan_scope *scope, const sql_node *node) {
    const sql_node *first = node->child, *second = first->next;
    if (second) {
        plan_relation *relation = find_relation(p, scope, plan_name(p, first));
        if (relation) return bind_qualified(p, relation, node, second);
        relation = second->next ? find_relation(p, scope, plan_name(p, second)) : NULL; /* after its schema */
        return relation ? bind_qualified(p, relation, node, second->next) : NULL;
    }
    str name = plan_name(p, first);
    plan_node *aliased = scope->prefers_aliases ? expand_alias(p, scope, name) : NULL;
    smew_status before = p->status;
    const plan_name_entry *entry = find_name(p, scope, node, name);
    if (aliased) p->status = before; /* the alias settles an ambiguity */
    if (aliased && (!entry || block_each_key(scope->block, is_other_column, entry->column))) return aliased;
    return entry ? bind_name(p, entry) : expand_alias(p, scope, name);
}

static plan_node *bind_column(planner *p, const plan_scope *scope, const sql_node *node) {
    bool is_dotted = node->child->next, may_exist = false, names_row = false;
    for (; scope; scope = scope->outer) {
        plan_node *bound = bind_in_scope(p, scope, node);
        if (bound) {
            bound->sql.after_comma = node->after_comma;
            return bound;
        }
        if (!is_dotted && p->dialect == SMEW_SQL_POSTGRESQL &&
            find_relation(p, scope, plan_name(p, node->child)))
            names_row = true;
        p->is_correlated |= scope->is_open && !scope->outer;
        may_exist |= may_hold_unknown_names(scope, is_dotted);
        if (may_exist && !is_dotted) break;
    }
    if (!may_exist && names_row) plan_refuse(p, node, "a whole row as a value");
    if (!may_exist)
        plan_fail(p, node, "Binder Error: Referenced %s \"%s\" not found in FROM clause",
                  is_dotted ? "table" : "column", plan_name(p, node->child).ptr);
    return copy_tree(p, node);
}

plan_relation *bind_whole_row(planner *p, const plan_scope *scope, const sql_node *node) {
    if ((node->kind != N_COLUMN && node->kind != N_STAR) || !node->child || node->child->next) return NULL;
    str name = plan_name(p, node->child);
    plan_relation *found = NULL;
    for (; scope; scope = scope->outer) {
        if (node->kind == N_COLUMN && find_name(p, scope, node, name)) return NULL;
        if (!found) found = find_relation(p, scope, name);
    }
    return found;
}

/* ---- Expressions ---- */

static bool is_bound_column(const plan_node *node) { return node->sql.kind == N_COLUMN && node->relation; }

static plan_node *bind_children(planner *p, const plan_scope *scope, const sql_node *node) {
    node_list copy = {.parent = node_copy(p, node)};
    for (const sql_node *child = node->child; child && copy.parent; child = child->next)
        node_add(&copy, bind_node(p, scope, child));
    return copy.parent;
}

static plan_node *bind_call(planner *p, const plan_scope *scope, const sql_node *node) {
    const plan_node shape = {.sql = *node};
    plan_scope inner = *scope;
    if (node_is_aggregate(&shape)) inner.prefers_aliases = false;
    plan_node *call = bind_row_as_json(p, &inner, node);
    if (!call) call = bind_children(p, &inner, node);
    if (!p->memory->failed && node_is_aggregate(call) && node_holds(call, is_bound_column) &&
        !node_mentions(call, scope->block))
        plan_refuse(p, node, "an aggregate of an outer query's columns");
    return call;
}

static plan_node *bind_change(planner *p, const plan_scope *outer, const sql_node *node);

static plan_node *bind_by_kind(planner *p, const plan_scope *scope, const sql_node *node) {
    switch (node->kind) {
    case N_COLUMN: return bind_column(p, scope, node);
    case N_FUNCTION: return bind_call(p, scope, node);
    case N_SORT_KEY: return sort_by_labels(p, bind_children(p, scope, node));
    case N_QUERY: {
        plan_node *query = bind_query(p, scope, node, NULL, NULL);
        if (query) use_all_columns(query->query->columns);
        return query;
    }
    case N_EXISTS: {
        plan_node *query =
            bind_placed_query(p, scope, node->child->child, (query_place){.only_exists = true});
        plan_node *exists = node_of(p, N_EXISTS, "", node_of(p, N_SUBQUERY, "", query, NULL), NULL);
        if (exists) exists->sql.after_comma = node->after_comma;
        return exists;
    }
    case N_INSERT:
    case N_UPDATE:
    case N_DELETE:
    case N_MERGE: return bind_change(p, scope, node);
    case N_STAR:
        if (node->child) plan_refuse(p, node, "a whole row as a value");
        break;
    case N_INTO: plan_refuse(p, node, "SELECT INTO"); break;
    default: break;
    }
    return bind_children(p, scope, node);
}

plan_node *bind_node(planner *p, const plan_scope *scope, const sql_node *node) {
    if (p->depth == MOST_DEPTH) p->memory->failed = true;
    if (p->memory->failed) return NULL;
    p->depth++;
    plan_node *bound = bind_by_kind(p, scope, node);
    p->depth--;
    return bound;
}

/* ---- Targets ---- */

static void add_target(planner *p, node_list *targets, plan_node *expr, str name) {
    plan_node *target = node_of(p, N_TARGET, "", expr, NULL);
    if (!target || !expr || !name.ptr) return;
    target->sql.text = name.ptr;
    target->sql.length = (uint32_t)name.len;
    node_add_item(targets, target);
}

static void expand_star(planner *p, const plan_scope *scope, const sql_node *star, node_list *targets) {
    if (sql_find(star, N_CLAUSE)) return plan_refuse(p, star, "a star with options");
    plan_relation *only = star->child ? find_relation(p, scope, plan_last_name(p, star)) : NULL;
    if (star->child && !only)
        return plan_fail(p, star, "Binder Error: Referenced table \"%s\" not found",
                         plan_last_name(p, star).ptr);
    if (only ? only->columns.is_open : may_hold_unknown_names(scope, false))
        return plan_refuse(p, star, "a star over a function whose columns have no names");
    for (size_t i = 0; only && i < only->columns.count; i++) {
        plan_column *column = &only->columns.items[i];
        if (!column->is_invisible)
            add_target(p, targets, bind_name(p, &(plan_name_entry){.relation = only, column}), column->name);
    }
    for (const plan_name_entry *entry = scope->names; !only && entry; entry = entry->next)
        if (!entry->column->is_invisible) add_target(p, targets, bind_name(p, entry), entry->column->name);
}

/* Only the outermost query's names are seen, so any other's that a server might refuse is replaced. */
static void spell_columns(planner *p, plan_columns columns, query_place place) {
    const sql_node *given = place.names ? place.names->child : NULL;
    if (columns.count > PLAN_MAX_COLUMNS) plan_refuse(p, NULL, "a list of more than 4096 columns");
    for (size_t i = 0; i < columns.count; i++) {
        plan_column *column = &columns.items[i];
        if (given)
            column->name = plan_name(p, given->kind == N_NAME ? given : given->child), given = given->next;
        bool is_fit = column->name.len && column->name.len <= LONGEST_SPELLING &&
                      !str_starts_with(column->name, STR("smew_")) &&
                      column->name.ptr[column->name.len - 1] != ' ';
        for (size_t other = 0; other < i && is_fit && !place.is_top && !p->status; other++)
            is_fit = !str_equal_fold(columns.items[other].name, column->name);
        column->spelling = is_fit ? column->name : plan_printf(p, "smew_%zu", i + 1);
    }
    if (given) plan_fail(p, given, "Binder Error: more names are given than the query has columns");
    if (place.cte) place.cte->columns = columns;
}

static void describe_targets(planner *p, plan_block *block, const plan_node *targets) {
    size_t count = 0;
    EACH_CHILD (target, targets) count += target->sql.kind == N_TARGET;
    plan_column *column = block->columns.items = arena_alloc(p->memory, count, sizeof *column);
    if (p->memory->failed) return;
    block->columns.count = count;
    EACH_CHILD (target, targets) {
        if (target->sql.kind != N_TARGET) continue;
        const plan_node *expr = node_bare(node_first(target));
        *column = (plan_column){.name = sql_node_text(&target->sql),
                                .kind = expr->column ? expr->column->kind : KIND_OTHER,
                                .labels = expr->column ? expr->column->labels : (str){0},
                                .collation = node_collation(p, expr)};
        target->column = column++;
    }
}

/* ---- Keys ---- */

static plan_node *target_at(const plan_node *targets, size_t position) {
    EACH_CHILD (target, targets)
        if (target->sql.kind == N_TARGET && !--position) return target;
    return NULL;
}

/* From 1, or 0 if the key is an expression. */
static size_t key_position(planner *p, plan_columns columns, const plan_node *targets, const sql_node *key) {
    while (key->kind == N_PARENS) key = key->child;
    if (key->kind == N_NUMBER) {
        char *end;
        unsigned long long position = strtoull(plan_name(p, key).ptr, &end, 10);
        if (*end) return 0;
        if (position && position <= columns.count) return position;
        if (!columns.is_open)
            plan_fail(p, key, "Binder Error: position %llu is not in the select list", position);
        return 0;
    }
    if (key->kind != N_COLUMN || key->child->next) return 0;
    str name = plan_name(p, key->child);
    size_t found = 0;
    for (size_t i = 0; i < columns.count; i++) {
        if (!bind_same_name(p, NULL, columns.items[i].name, name)) continue;
        if (!found)
            found = i + 1;
        else if (targets &&
                 !node_equal(node_first(target_at(targets, found)), node_first(target_at(targets, i + 1))))
            plan_fail(p, key, "Binder Error: Ambiguous reference to column name \"%s\"", name.ptr);
    }
    return found;
}

/* Keys of GROUP BY, ORDER BY or DISTINCT ON. `targets` is NULL after a set operation. */
typedef struct {
    const plan_scope *scope;
    plan_columns columns;
    const plan_node *targets;
    bool prefers_columns;
} key_binder;

static plan_node *bind_key(planner *p, const key_binder *b, const sql_node *key) {
    if (p->memory->failed) return NULL;
    bool is_name = key->kind == N_COLUMN && !key->child->next;
    smew_status before = p->status;
    bool is_column = b->prefers_columns && is_name && find_name(p, b->scope, key, plan_name(p, key->child));
    if (p->dialect == SMEW_SQL_MYSQL && p->status != before) p->status = before, is_column = false;
    size_t position = is_column ? 0 : key_position(p, b->columns, b->targets, key);
    if (!position) return bind_node(p, b->scope, key);
    plan_node *number = node_new(p, N_NUMBER, plan_printf(p, "%zu", position).ptr);
    if (!number) return NULL;
    number->sql.after_comma = key->after_comma;
    number->target = target_at(b->targets, position);
    b->columns.items[position - 1].is_used = true;
    return number;
}

static plan_node *bind_keys(planner *p, const key_binder *b, const sql_node *node) {
    if (node->kind == N_CLAUSE && smew_sql_node_is(node, "ALL"))
        plan_refuse(p, node, "GROUP BY or ORDER BY ALL");
    node_list copy = {.parent = node_copy(p, node)};
    for (const sql_node *key = node->child; key; key = key->next) {
        bool is_list = key->kind == N_SORT_KEY || key->kind == N_CLAUSE || key->kind == N_LIST;
        plan_node *bound = is_list ? bind_keys(p, b, key) : bind_key(p, b, key);
        node_add(&copy, node->kind == N_ORDER_BY ? sort_by_labels(p, bound) : bound);
    }
    return copy.parent;
}

/* ---- SELECT ---- */

static plan_block *start_block(planner *p, const sql_node *node) {
    plan_block *block = plan_new(p, plan_block);
    plan_source *source = plan_new(p, plan_source);
    plan_node *copy = node_copy(p, node);
    if (p->memory->failed) return NULL;
    *block = (plan_block){.node = copy, .source = source};
    source->kind = SOURCE_INNER;
    copy->block = block;
    return block;
}

static plan_node *bind_sources(planner *p, plan_scope *scope, const sql_node *from) {
    node_list copy = {.parent = node_copy(p, from)};
    for (const sql_node *source = from->child; source; source = source->next)
        node_add(&copy, source->kind == N_CLAUSE ? node_copy(p, source) : bind_from_item(p, scope, source));
    return copy.parent;
}

static plan_node *bind_where(planner *p, const plan_scope *scope, const sql_node *where) {
    plan_node *copy = bind_node(p, scope, where);
    if (!p->memory->failed) bind_add_conditions(p, scope->block->source, node_first(copy));
    return copy;
}

static plan_node *bind_targets(planner *p, const plan_scope *scope, const sql_node *list, query_place place) {
    node_list targets = {.parent = node_new(p, N_TARGETS, "")};
    for (const sql_node *target = list ? list->child : NULL; target; target = target->next) {
        if (target->kind == N_DISTINCT) {
            node_add(&targets, node_copy(p, target));
        } else if (target->kind != N_TARGET) {
            if (smew_sql_node_is(target, "SQL_CALC_FOUND_ROWS"))
                plan_refuse(p, target, "SQL_CALC_FOUND_ROWS");
        } else if (target->child->kind != N_STAR) {
            plan_node *expr = bind_node(p, scope, target->child);
            if (!p->memory->failed) add_target(p, &targets, expr, plan_target_name(p, target, expr));
        } else if (place.only_exists) {
            add_target(p, &targets, node_new(p, N_NUMBER, "1"), STR("one"));
        } else {
            expand_star(p, scope, target->child, &targets);
        }
    }
    if (!list) expand_star(p, scope, &(sql_node){.kind = N_STAR}, &targets);
    describe_targets(p, scope->block, targets.parent);
    spell_columns(p, scope->block->columns, place);
    return targets.parent;
}

/* MariaDB sorts the groups of a query that names no order. */
static plan_node *bind_implied_order(planner *p, const key_binder *b, const sql_node *group_by) {
    if (!group_by || sql_find(group_by, N_CLAUSE) || node_find(b->targets, N_DISTINCT)) return NULL;
    node_list order_by = {.parent = node_new(p, N_ORDER_BY, "")};
    for (const sql_node *key = group_by->child; key; key = key->next)
        node_add_item(&order_by,
                      sort_by_labels(p, key->kind == N_SORT_KEY
                                            ? bind_keys(p, b, key)
                                            : node_of(p, N_SORT_KEY, "", bind_key(p, b, key), NULL)));
    return order_by.parent;
}

/* Also binds the ORDER BY of `query`, which may be NULL, since that sees the same names. */
static plan_node *bind_select(planner *p, const plan_scope *outer, const sql_node *select,
                              const sql_node *query, query_place place, plan_node **order_by) {
    plan_block *block = start_block(p, select);
    if (!block) return NULL;
    plan_scope scope = {.outer = outer, .block = block};
    const sql_node *from = sql_find(select, N_FROM), *list = sql_find(select, N_TARGETS),
                   *group_by = sql_find(select, N_GROUP_BY), *order = sql_find(query, N_ORDER_BY),
                   *distinct = sql_find(list, N_DISTINCT);
    place.only_exists &= !order && !group_by && !distinct && !sql_find(select, N_HAVING);
    block->only_exists = place.only_exists;
    block->groups_by_having = p->dialect != SMEW_SQL_MYSQL && sql_find(select, N_HAVING);
    plan_node *sources = from ? bind_sources(p, &scope, from) : NULL,
              *targets = bind_targets(p, &scope, list, place);
    node_list copy = {.parent = block->node};
    node_add(&copy, targets);
    node_add(&copy, sources);
    if (p->memory->failed) return NULL;

    plan_scope aliased = scope;
    if (p->dialect != SMEW_SQL_POSTGRESQL) aliased.targets = list;
    plan_scope having = aliased;
    having.prefers_aliases = p->dialect == SMEW_SQL_MYSQL;
    key_binder sorting = {.scope = &aliased, block->columns, targets, false}, grouping = sorting;
    grouping.prefers_columns = true;
    if (distinct && distinct->child)
        node_add(&(node_list){.parent = node_first(targets)}, bind_keys(p, &sorting, distinct->child));
    for (const sql_node *clause = select->child; clause && !p->memory->failed; clause = clause->next) {
        if (clause == from || clause == list) continue;
        node_add(&copy, clause->kind == N_WHERE
                            ? bind_where(p, p->dialect == SMEW_SQL_DUCKDB ? &aliased : &scope, clause)
                        : clause->kind == N_GROUP_BY ? bind_keys(p, &grouping, clause)
                                                     : bind_node(p, &having, clause));
    }
    if (!order_by) return block->node;
    if (order)
        *order_by = bind_keys(p, &sorting, order);
    else if (p->dialect == SMEW_SQL_MYSQL && !p->only_routes && (place.is_top || sql_find(query, N_LIMIT)))
        *order_by = bind_implied_order(p, &grouping, group_by);
    return block->node;
}

/* ---- Queries ---- */

static plan_node *bind_values(planner *p, const plan_scope *scope, const sql_node *values,
                              query_place place) {
    plan_node *copy = bind_children(p, scope, values);
    plan_query *query = plan_new(p, plan_query);
    size_t count = 0;
    for (const sql_node *value = values->child->child; value; value = value->next) count++;
    plan_column *columns = arena_alloc(p->memory, count, sizeof *columns);
    if (p->memory->failed) return NULL;
    for (size_t i = 0; i < count; i++) columns[i].name = plan_printf(p, "column%zu", i + 1);
    bool is_open = p->dialect != SMEW_SQL_POSTGRESQL && !place.names;
    query->columns = (plan_columns){.items = columns, count, is_open, !is_open};
    spell_columns(p, query->columns, place);
    copy->query = query;
    return copy;
}

static plan_node *bind_body(planner *p, const plan_scope *scope, const sql_node *body, query_place place) {
    place.only_exists = false;
    if (body->kind == N_SELECT) return bind_select(p, scope, body, NULL, place, NULL);
    if (body->kind == N_VALUES) return bind_values(p, scope, body, place);
    if (body->kind == N_SUBQUERY)
        return node_of(p, N_SUBQUERY, "", bind_placed_query(p, scope, body->child, place), NULL);
    if (body->kind == N_TABLE_QUERY) {
        sql_node from = {.kind = N_FROM, .text = "", .child = body->child};
        return bind_select(p, scope, &(sql_node){.kind = N_SELECT, .text = "", .child = &from}, NULL, place,
                           NULL);
    }
    if (body->kind != N_SET_OPERATION) {
        plan_refuse(p, body, "this kind of query");
        return bind_node(p, scope, body);
    }
    node_list copy = {.parent = node_copy(p, body)};
    for (const sql_node *branch = body->child; branch && !p->memory->failed; branch = branch->next) {
        node_add(&copy, bind_body(p, scope, branch, branch == body->child ? place : (query_place){0}));
        plan_columns all = node_columns(copy.parent), last = node_columns(copy.last);
        use_all_columns(last);
        for (size_t i = 0; i < all.count && i < last.count; i++) {
            all.items[i].collation = node_combine_collations(all.items[i].collation, last.items[i].collation);
            all.items[i].labels = (str){0};
            if (all.items[i].kind != last.items[i].kind) all.items[i].kind = KIND_OTHER;
        }
    }
    return copy.parent;
}

/* A CTE that is used once is bound where it is used, so that filters and aggregates can reach its tables. */
static bool may_inline(planner *p, const sql_node *with, const sql_node *cte, str name) {
    const size_t *mentions = lookup_get(&p->names, &p->mentions, name);
    return mentions && *mentions == 1 && p->cte_count <= MOST_INLINED_CTES &&
           smew_sql_node_is(with, "WITH") && !smew_sql_clause(cte, "AS MATERIALIZED") &&
           sql_find(cte, N_SUBQUERY)->child->kind == N_QUERY;
}

static plan_node *bind_cte(planner *p, plan_cte *cte) {
    const sql_node *body = sql_find(cte->definition, N_SUBQUERY)->child,
                   *names = sql_find(cte->definition, N_LIST);
    if (body->kind != N_QUERY) {
        p->has_nested_change = true;
        plan_refuse(p, body, "a change inside WITH");
    }
    plan_node *bound =
        body->kind == N_QUERY ? bind_query(p, cte->scope, body, names, cte) : bind_node(p, cte->scope, body);
    node_list copy = {.parent = node_copy(p, cte->definition)};
    node_add(&copy, node_new(p, N_NAME, cte->alias.ptr));
    for (const sql_node *part = cte->definition->child->next; part; part = part->next)
        if (part != names || cte->columns.needs_names)
            node_add(&copy,
                     part->kind == N_SUBQUERY ? node_of(p, N_SUBQUERY, "", bound, NULL) : copy_tree(p, part));
    return copy.parent;
}

/* Gives the CTEs that stay CTEs, or NULL. */
static plan_node *bind_with(planner *p, plan_scope *scope, const sql_node *with) {
    if (!with) return NULL;
    bool is_recursive = !smew_sql_node_is(with, "WITH");
    bool sees_later = p->dialect != SMEW_SQL_MYSQL || !p->only_routes; /* MariaDB does, and MySQL does not */
    plan_cte *all = NULL;
    size_t count = 0;
    for (const sql_node *node = with->child; node; node = node->next) count++;
    plan_cte *ctes = arena_alloc(p->memory, count, sizeof *ctes);
    plan_scope *scopes = arena_alloc(p->memory, count, sizeof *scopes);
    if (p->memory->failed) return NULL;
    const sql_node *node = with->child;
    for (size_t i = 0; i < count; i++, node = node->next) {
        str name = plan_name(p, node->child);
        scopes[i] = (plan_scope){.outer = scope->outer,
                                 .ctes = !is_recursive ? all : &ctes[sees_later ? count - 1 : i]};
        ctes[i] = (plan_cte){.name = name,
                             plan_printf(p, "smew_cte_%u", p->serial),
                             node,
                             &scopes[i],
                             {.is_open = true},
                             p->serial,
                             may_inline(p, with, node, name),
                             all};
        p->serial++;
        all = &ctes[i];
    }
    node_list copy = {.parent = node_copy(p, with)};
    for (size_t i = 0; i < count; i++)
        if (!ctes[i].is_inlined) node_add_item(&copy, bind_cte(p, &ctes[i]));
    scope->ctes = all;
    return copy.last ? copy.parent : NULL;
}

static plan_node *bind_placed_query(planner *p, const plan_scope *outer, const sql_node *query,
                                    query_place place) {
    node_list copy = {.parent = node_copy(p, query)};
    plan_query *info = plan_new(p, plan_query);
    if (p->memory->failed) return NULL;
    copy.parent->query = info;
    info->first = p->serial;
    plan_scope scope = {.outer = outer};
    const sql_node *with = sql_find(query, N_WITH), *body = with ? with->next : query->child;
    node_add(&copy, bind_with(p, &scope, with));
    plan_node *order_by = NULL;
    node_add(&copy, body->kind == N_SELECT ? bind_select(p, &scope, body, query, place, &order_by)
                                           : bind_body(p, &scope, body, place));
    if (p->memory->failed) return NULL;
    info->columns = node_columns(copy.last);
    if ((info->block = copy.last->block)) {
        info->block->query = copy.parent;
        info->block->is_top = p->request->is_result && query == p->request->root;
    }
    node_add(&copy, order_by);
    plan_scope after = {.outer = &scope, .is_open = true};
    for (const sql_node *clause = body->next; clause; clause = clause->next) {
        if (clause->kind != N_ORDER_BY)
            node_add(&copy, clause->kind == N_LOCKING ? copy_tree(p, clause) : bind_node(p, &scope, clause));
        else if (!order_by)
            node_add(&copy, bind_keys(p, &(key_binder){.scope = &after, info->columns}, clause));
    }
    if (!info->block && sql_find(query, N_LOCKING)) plan_refuse(p, query, "a lock on a set operation");
    if (!info->block || place.is_top) use_all_columns(info->columns);
    info->end = p->serial;
    return copy.parent;
}

plan_node *bind_query(planner *p, const plan_scope *scope, const sql_node *query, const sql_node *names,
                      plan_cte *cte) {
    return bind_placed_query(p, scope, query, (query_place){.names = names, cte});
}

/* ---- Changes, which are only routed ---- */

static bool is_changed_source(const planner *p, const sql_node *change, const sql_node *part) {
    if (change->kind == N_DELETE &&
        p->dialect == SMEW_SQL_MYSQL) /* the tables before the last list are aliases */
        return part->kind == (sql_find(change, N_USING) ? N_USING : N_FROM);
    return part->kind == N_FROM || part->kind == N_USING || part->kind == N_INTO ||
           (part->kind >= N_TABLE && part->kind <= N_PIVOT);
}

/* The rows of a long INSERT are not worth a copy. */
static bool has_subquery(const sql_node *node) {
    for (const sql_node *child = node->child; child; child = child->next)
        if (child->kind == N_SUBQUERY || child->kind == N_SELECT || child->kind == N_TABLE_QUERY ||
            has_subquery(child))
            return true;
    return false;
}

static plan_node *bind_change(planner *p, const plan_scope *outer, const sql_node *node) {
    plan_block *block = start_block(p, node);
    if (!block) return NULL;
    node_list copy = {.parent = block->node};
    plan_scope ctes = {.outer = outer}, scope = {.outer = &ctes, .block = block};
    node_add(&copy, bind_with(p, &ctes, sql_find(node, N_WITH)));
    for (const sql_node *part = node->child; part; part = part->next)
        if (is_changed_source(p, node, part))
            node_add(&copy, part->kind >= N_TABLE && part->kind <= N_PIVOT ? bind_from_item(p, &scope, part)
                                                                           : bind_sources(p, &scope, part));
    for (const sql_node *part = node->child; part; part = part->next) {
        if (part->kind == N_WHERE)
            node_add(&copy, bind_where(p, &scope, part));
        else if (part->kind != N_WITH && !is_changed_source(p, node, part) && has_subquery(part))
            node_add(&copy, bind_node(p, part->kind == N_QUERY ? &ctes : &scope, part));
    }
    return block->node;
}

static smew_sql_walk_step count_names(const smew_sql_visit *visit, void *context) {
    planner *p = context;
    p->cte_count += visit->node->kind == N_CTE;
    if (visit->node->kind != N_TABLE || !p->cte_count) return SMEW_SQL_WALK_ON;
    str name = plan_name(p, visit->node->child->child);
    size_t *mentions = lookup_get(&p->names, &p->mentions, name);
    if (!mentions && (mentions = plan_new(p, size_t)) && !lookup_add(&p->names, &p->mentions, name, mentions))
        p->memory->failed = true;
    if (mentions) ++*mentions;
    return SMEW_SQL_WALK_ON;
}

void plan_bind(planner *p, const sql_node *root) {
    const sql_node *statement = p->request->parsed->tree;
    p->column_name.sql = (sql_node){.kind = N_NAME, .text = "c", .length = 1};
    p->last_relation = &p->relations;
    if (!p->only_routes) smew_sql_walk(statement, count_names, p);
    plan_scope scope = {0};
    if (root->kind != N_QUERY) {
        p->root = bind_node(p, &scope, root);
        return;
    }
    /* A subquery in a change to one of smew's own tables sees that table, which the engine resolves. */
    scope.is_open = statement->kind == N_UPDATE || statement->kind == N_DELETE;
    /* The query of WITH ... INSERT sees the statement's CTEs. */
    bool inherits = root != statement && statement->kind == N_INSERT;
    plan_node *with = inherits ? bind_with(p, &scope, sql_find(statement, N_WITH)) : NULL;
    p->root = bind_placed_query(p, &scope, root, (query_place){.is_top = true});
    if (!with || !p->root) return;
    plan_query *info = p->root->query;
    p->root = node_of(p, N_QUERY, "", with, node_of(p, N_SUBQUERY, "", p->root, NULL));
    if (p->root) p->root->query = info;
}
