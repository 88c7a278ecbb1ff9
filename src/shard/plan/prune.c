/* prune.c: narrows each relation's backends to those whose rows can affect the answer.
 *
 * A condition counts for the relations that it can remove rows of: all in WHERE and an inner join, and the
 * nullable side of a left join. Every test used here fails for a NULL key, so a row that an outer join makes
 * up for the pruned ones fails it too. */
#include "shard/plan/planner.h"

static bool is_key_of(const plan_node *node, const plan_relation *relation) {
    node = node_bare(node);
    return node->sql.kind == N_COLUMN && node->relation == relation && node->column->key_of;
}

static shard_constants constants_of(const planner *p) {
    return p->request->constants ? *p->request->constants : (shard_constants){.dialect = p->dialect};
}

static shard_set locate(const planner *p, const plan_node *key, const plan_node *value) {
    shard_constants constants = constants_of(p);
    unsigned backend;
    if (node_bare(value)->sql.kind == N_NULL) return 0;
    return shard_locate(node_bare(key)->column->key_of, &node_bare(value)->sql, &constants, &backend)
               ? shard_only(backend)
               : ~(shard_set)0;
}

/* Where `key operator value` can hold, for <, <=, > and >=. */
static shard_set locate_side(const planner *p, const plan_node *key, bool is_below, bool is_strict,
                             const plan_node *value) {
    const shard_map *map = node_bare(key)->column->key_of->map;
    shard_constants constants = constants_of(p);
    int64_t limit;
    if (map->method != SHARD_RANGE || !shard_integer_of(&node_bare(value)->sql, &constants, &limit))
        return ~(shard_set)0;
    __int128 end = (__int128)limit + (!is_strict ? 0 : is_below ? -1 : 1);
    shard_set set = 0;
    for (size_t i = 0; i < map->entry_count; i++)
        if (is_below ? !i || map->entries[i - 1].bound < end
                     : i + 1 == map->entry_count || map->entries[i].bound >= end)
            set |= shard_only(map->entries[i].backend);
    return set;
}

static shard_set locate_comparison(const planner *p, const plan_relation *relation, const plan_node *expr) {
    const plan_node *key = node_first(expr), *value = node_next(key);
    bool is_mirrored = !is_key_of(key, relation);
    if (is_mirrored) key = value, value = node_first(expr);
    str operator= sql_node_text(&expr->sql);
    if (!is_key_of(key, relation)) return ~(shard_set)0;
    if (str_equal(operator, STR("="))) return locate(p, key, value);
    if (!plan_name_in(operator, " < <= > >= ")) return ~(shard_set)0;
    return locate_side(p, key, (*operator.ptr == '<') != is_mirrored, operator.len == 1, value);
}

static shard_set locate_matches(const planner *p, const plan_relation *relation, const plan_node *expr) {
    expr = node_bare(expr);
    const plan_node *first = node_first(expr), *second = node_next(first);
    shard_set all = ~(shard_set)0, any = 0;
    switch (expr->sql.kind) {
    case N_AND:
        EACH_CHILD (child, expr) all &= locate_matches(p, relation, child);
        return all;
    case N_OR:
        EACH_CHILD (child, expr) any |= locate_matches(p, relation, child);
        return any;
    case N_BINARY: return locate_comparison(p, relation, expr);
    case N_IN:
        if (!node_is(expr, N_IN, "IN") || !is_key_of(first, relation) || second->sql.kind != N_LIST)
            return all;
        for (const plan_node *value = node_first(second); value && relation->backends & ~any;
             value = node_next(value))
            any |= locate(p, first, value);
        return any & relation->backends;
    case N_BETWEEN:
        if (!node_is(expr, N_BETWEEN, "BETWEEN") || !is_key_of(first, relation)) return all;
        return locate_side(p, first, false, false, second) &
               locate_side(p, first, true, false, node_next(second));
    default: return all;
    }
}

bool prune_equal_keys(const plan_node *expr, plan_relation **a, plan_relation **b) {
    if (!node_is(expr, N_BINARY, "=")) return false;
    const plan_node *left = node_bare(node_first(expr)), *right = node_bare(node_next(node_first(expr)));
    if (left->sql.kind != N_COLUMN || right->sql.kind != N_COLUMN || !left->column || !right->column)
        return false;
    *a = left->relation, *b = right->relation;
    return left->column->key_of && right->column->key_of && (*a)->ships && (*b)->ships &&
           shard_are_colocated(left->column->key_of, right->column->key_of);
}

static void tie(planner *p, plan_relation *from, plan_relation *to) {
    for (const plan_tie *known = from->ties; known; known = known->next)
        if (known->to == to) return;
    plan_tie *added = plan_new(p, plan_tie);
    if (!added) return;
    *added = (plan_tie){to, from->ties};
    from->ties = added;
}

/* A shard that lacks the rows still gives the types, and the row of an aggregate. */
static bool narrow(plan_relation *relation, shard_set possible) {
    shard_set before = relation->backends;
    relation->backends = before & possible ? before & possible : shard_only(shard_first(before));
    return relation->backends != before;
}

static void apply_conditions(planner *p, const plan_block *block, const plan_source *source) {
    plan_members filtered = source->kind == SOURCE_INNER  ? source->members
                            : source->kind == SOURCE_LEFT ? source->parts->next->members
                                                          : 0;
    for (const plan_condition *c = source->conditions; c; c = c->next) {
        plan_relation *a, *b;
        if (prune_equal_keys(c->expr, &a, &b)) {
            if (a->block == block && a->bit & filtered) tie(p, a, b);
            if (b->block == block && b->bit & filtered) tie(p, b, a);
            continue;
        }
        plan_members affected = filtered & node_mentions(c->expr, block);
        for (plan_relation *r = block->relations; r; r = r->next)
            if (r->bit & affected && r->ships && shard_is_several(r->backends))
                narrow(r, locate_matches(p, r, c->expr));
    }
    for (const plan_source *part = source->parts; part; part = part->next) apply_conditions(p, block, part);
}

static void follow_ties(const plan_block *block) {
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (plan_relation *r = block->relations; r; r = r->next)
            for (const plan_tie *t = r->ties; t; t = t->next) has_changed |= narrow(r, t->to->backends);
    }
}

static void analyse_derived(planner *p, const plan_source *source) {
    plan_relation *relation = source->kind == SOURCE_RELATION ? source->node->relation : NULL;
    if (relation && relation->derived) {
        plan_analyse(p, relation->derived);
        place_derived(p, relation);
    }
    for (const plan_source *part = source->parts; part; part = part->next) analyse_derived(p, part);
}

/* A block's derived tables come before it, since they may have keys, and its subqueries after, since they may
 * be tied to it. */
void plan_analyse(planner *p, plan_node *node) {
    plan_block *block = node->block;
    if (node->sql.kind == N_DERIVED_TABLE && node->relation && node->relation->derived) return;
    if (block) {
        analyse_derived(p, block->source);
        apply_conditions(p, block, block->source);
        follow_ties(block);
    }
    EACH_CHILD (child, node) plan_analyse(p, child);
    if (block && (!p->only_routes || node->sql.kind != N_SELECT || p->root->sql.kind != N_QUERY))
        place_sources(p, block);
}
