/* place.c: what the shards can compute. A source "ships" if its rows are the union of what each of its
 * backends gives for it from its own rows. That holds for anything whose rows are all on one backend, and for
 * joins, groups and subqueries in which all rows that meet have equal shard keys. */
#include <assert.h>

#include "shard/plan/planner.h"

bool place_is_foreign(const planner *p, shard_set backends) {
    return cluster_speaking(client_cluster(p->request->client), backends, p->dialect) != backends;
}

/* ---- Functions ---- */

/* It must run once for each row of the result, or it changes how many there are. */
bool place_is_volatile(const plan_node *node) {
    return plan_name_in(
        node_function_name(node),
        " clock_timestamp gen_random_uuid generate_series generate_subscripts json_array_elements"
        " json_array_elements_text json_each json_each_text json_object_keys jsonb_array_elements"
        " jsonb_array_elements_text jsonb_each jsonb_each_text jsonb_object_keys jsonb_path_query rand"
        " random regexp_matches regexp_split_to_table string_to_table sysdate unnest uuid ");
}

/* Each shard has its own clock, which will do for a filter but would give one statement several times. */
static bool reads_clock(const plan_node *node) {
    str name = node_function_name(node);
    return plan_name_in(name, " current_time current_timestamp curtime localtime localtimestamp now"
                              " statement_timestamp transaction_timestamp utc_time utc_timestamp ") ||
           (plan_name_in(name, " unix_timestamp ") && !node_first_argument(node));
}

bool place_hides_digits(const planner *p, const plan_node *node) {
    if (p->dialect != SMEW_SQL_MYSQL) return false;
    unsigned kind = node->sql.kind;
    if (node_is(node, N_BINARY, "/") || plan_name_in(node_function_name(node), " avg ")) return true;
    if (kind == N_CAST || kind == N_LIKE || kind == N_IN || kind == N_BETWEEN || kind == N_POSTFIX ||
        kind == N_EXISTS || (kind == N_BINARY && !plan_name_in(sql_node_text(&node->sql), " + - * % mod ")) ||
        plan_name_in(node_function_name(node), " ceil ceiling concat floor format round truncate "))
        return false;
    EACH_CHILD (child, node)
        if (place_hides_digits(p, child)) return true;
    return false;
}

/* ---- Another dialect's backend takes only plain tests, which mean the same in all. ---- */

static bool is_plain_string(const plan_node *node) {
    return node->sql.kind == N_STRING && *node->sql.text == '\'' &&
           !memchr(node->sql.text, '\\', node->sql.length);
}

static bool is_portable_as(const plan_node *node, plan_kind kind) {
    node = node_bare(node);
    str text = sql_node_text(&node->sql);
    switch (node->sql.kind) {
    case N_COLUMN:
        return node->column &&
               (node->column->kind == KIND_INTEGER ? KIND_NUMBER : node->column->kind) == kind;
    case N_UNARY:
        return node_is(node, N_UNARY, "-") && node_first(node)->sql.kind == N_NUMBER &&
               is_portable_as(node_first(node), kind);
    case N_NUMBER:
        for (size_t i = 0; i < text.len; i++)
            if (!ascii_is_digit(text.ptr[i]) && text.ptr[i] != '.') return false;
        return kind == KIND_NUMBER;
    case N_STRING:
        return is_plain_string(node) &&
               (kind == KIND_TEXT || (kind == KIND_DATE && text.len == sizeof "'2026-01-31'" - 1 &&
                                      text.ptr[5] == '-' && text.ptr[8] == '-'));
    case N_TYPED_LITERAL:
        return kind == KIND_DATE && smew_sql_node_is(node->sql.child->child->child, "DATE") &&
               is_portable_as(node_next(node_first(node)), kind);
    case N_LIST:
        EACH_CHILD (member, node)
            if (!is_portable_as(member, kind)) return false;
        return true;
    default: return false;
    }
}

static bool is_portable_test(const plan_node *node) {
    node = node_bare(node);
    unsigned kind = node->sql.kind;
    str text = sql_node_text(&node->sql);
    if (kind == N_AND || kind == N_OR || node_is(node, N_UNARY, "NOT")) {
        EACH_CHILD (child, node)
            if (!is_portable_test(child)) return false;
        return true;
    }
    if (node_is(node, N_POSTFIX, "IS NULL") || node_is(node, N_POSTFIX, "IS NOT NULL"))
        return node_bare(node_first(node))->column;
    bool is_like = (node_is(node, N_LIKE, "LIKE") || node_is(node, N_LIKE, "NOT LIKE")) &&
                   is_plain_string(node_next(node_first(node)));
    if (!is_like && kind != N_IN && !(kind == N_BINARY && plan_name_in(text, " = <> != < <= > >= ")) &&
        !node_is(node, N_BETWEEN, "BETWEEN") && !node_is(node, N_BETWEEN, "NOT BETWEEN"))
        return false;
    static const plan_kind kinds[] = {KIND_TEXT, KIND_NUMBER, KIND_DATE};
    for (size_t i = 0; i < (is_like ? 1 : COUNT_OF(kinds)); i++) {
        bool fits = kind != N_IN || node_next(node_first(node))->sql.kind == N_LIST, has_column = false;
        EACH_CHILD (operand, node)
            fits &= is_portable_as(operand, kinds[i]), has_column |= node_bare(operand)->column != NULL;
        if (fits && has_column) return true;
    }
    return false;
}

/* ---- Expressions ---- */

typedef struct {
    planner *p;
    const plan_block *block;
    const plan_source *source;
    place_use use;
    const plan_query *inside; /* the outermost subquery that the walk is in */
} placing;

static bool is_inside(const placing *at, unsigned serial) {
    return at->inside && serial >= at->inside->first && serial < at->inside->end;
}

static bool is_at_hand(const placing *at, const plan_relation *relation) {
    return relation->block == at->block && relation->bit & at->source->members;
}

static bool is_tied(const placing *at, plan_relation *relation, unsigned search) {
    if (is_at_hand(at, relation)) return true;
    if (!is_inside(at, relation->serial) || relation->search == search) return false;
    relation->search = search;
    for (const plan_tie *tie = relation->ties; tie; tie = tie->next)
        if (is_tied(at, tie->to, search)) return true;
    return false;
}

static bool can_compute(placing at, const plan_node *node) {
    plan_relation *relation = node->relation;
    bool is_single = set_is_single(at.source->backends);
    if (node->sql.kind == N_COLUMN)
        return at.use == PLACE_TABLES ||
               (relation && (is_at_hand(&at, relation) || is_inside(&at, relation->serial)));
    if (at.use != PLACE_TABLES &&
        (node->sql.kind == N_PARAMETER || (at.use == PLACE_VALUE && !is_single && reads_clock(node))))
        return false;
    if (node->sql.kind == N_QUERY && !at.inside) at.inside = node->query;
    if (relation && relation->ships && is_tied(&at, relation, ++at.p->searches)) return true;
    if (relation && relation->cte)
        return is_inside(&at, relation->cte->serial) || (at.use == PLACE_TABLES && is_single);
    if (node->sql.kind == N_TABLE)
        return relation && relation->table && is_single && relation->backends == at.source->backends;
    EACH_CHILD (child, node)
        if (!can_compute(at, child)) return false;
    return true;
}

static bool is_single_column(const plan_node *node) {
    return node->column && node->column->kind == KIND_SINGLE;
}

/* MySQL spells a FLOAT with six digits, and only a column can be asked for as a double. */
static bool may_round_float(const planner *p, const plan_node *expr) {
    expr = node_bare(expr);
    unsigned kind = expr->sql.kind;
    bool is_other_type =
        kind == N_BINARY || kind == N_CAST ||
        plan_name_in(node_function_name(expr), " concat concat_ws format json_array json_object ");
    return p->request->is_written && p->dialect == SMEW_SQL_MYSQL && kind != N_COLUMN && !is_other_type &&
           node_holds(expr, is_single_column);
}

bool place_ships(planner *p, const plan_block *block, const plan_source *source, const plan_node *expr,
                 place_use use) {
    if (!source->ships || !can_compute((placing){.p = p, block, source, use, NULL}, expr)) return false;
    if (use == PLACE_TABLES) return true;
    if (use == PLACE_VALUE && may_round_float(p, expr)) return false;
    if (!place_is_foreign(p, source->backends))
        return !shard_find_forbidden(client_cluster(p->request->client), p->dialect, &expr->sql);
    return use == PLACE_FILTER ? is_portable_test(expr) : node_bare(expr)->sql.kind == N_COLUMN;
}

static bool needs_rows(const plan_node *node) {
    return node_is_aggregate(node) || node->sql.kind == N_OVER || place_is_volatile(node);
}

bool place_is_constant(const plan_block *block, const plan_node *expr) {
    return !node_mentions(expr, block) && !node_holds(expr, needs_rows);
}

/* ---- Blocks ---- */

bool place_is_key(const plan_block *block, const plan_node *expr) {
    expr = node_bare(expr);
    return expr->sql.kind == N_COLUMN && expr->column && expr->column->key_of &&
           expr->relation->block == block && expr->relation->ships && !expr->relation->is_nullable;
}

static bool is_no_key(plan_node *key, void *block) { return !place_is_key(block, key); }

static bool windows_stay_local(const plan_block *block, const plan_node *node) {
    if (node->sql.kind == N_SUBQUERY) return true;
    if (node->sql.kind == N_WINDOW &&
        !node_find(node, N_NAME)) { /* one that names another has its partitions */
        EACH_CHILD (key, node_find(node, N_PARTITION_BY))
            if (place_is_key(block, key)) return true;
        return false;
    }
    EACH_CHILD (child, node)
        if (!windows_stay_local(block, child)) return false;
    return true;
}

static bool value_ships(plan_node *expr, void *context) {
    const placing *at = context;
    return place_ships(at->p, at->block, at->source, node_bare(expr), PLACE_VALUE);
}

static bool clause_ships(plan_node *clause, void *context) {
    const placing *at = context;
    if (!set_is_single(at->source->backends) && !windows_stay_local(at->block, clause)) return false;
    if (clause->sql.kind != N_TARGETS && clause->sql.kind != N_ORDER_BY) return value_ships(clause, context);
    EACH_CHILD (item, clause) {
        if (item->sql.kind == N_DISTINCT) {
            if (node_first(item)) return false;
        } else if (node_is(node_next(node_first(item)), N_CLAUSE, "USING") ||
                   (!place_is_constant(at->block, node_bare(node_first(item))) &&
                    !value_ships(node_first(item), context))) {
            return false;
        }
    }
    return true;
}

/* Only a result, or a derived table that MySQL has to store, has its quotients rounded. */
static bool loses_digits(const planner *p, const plan_block *block) {
    const plan_node *targets = node_find(block->node, N_TARGETS);
    if (block->is_top || (block->is_derived && (block_is_grouped(block) || node_find(targets, N_DISTINCT) ||
                                                node_find(block->query, N_LIMIT))))
        return false;
    return place_hides_digits(p, targets);
}

bool place_block_ships(planner *p, const plan_block *block) {
    placing at = {.p = p, block, block->source};
    if (!block->source->ships || loses_digits(p, block)) return false;
    if (block_is_grouped(block)) {
        bool is_local = set_is_single(block->source->backends) ||
                        (!block_has_grouping_sets(block) && !block_each_key(block, is_no_key, (void *)block));
        if (!is_local || place_is_foreign(p, block->source->backends) ||
            !block_each_key(block, value_ships, &at))
            return false;
    }
    return block_each_result(block, clause_ships, &at);
}

static shard_set backends_inside(const plan_node *node) {
    shard_set set = node->sql.kind == N_TABLE && node->relation ? node->relation->backends : 0;
    EACH_CHILD (child, node) set |= backends_inside(child);
    return set;
}

static shard_set homes_of(const plan_node *node) {
    bool is_table = node->sql.kind == N_TABLE && node->relation && node->relation->table;
    shard_set set = is_table ? node->relation->table->map->backends : ~(shard_set)0;
    EACH_CHILD (child, node) set &= homes_of(child);
    return set;
}

/* Whether each shard gives whole rows of the query, and if so marks the columns that are shard keys. */
static bool is_spread(planner *p, const plan_node *query) {
    const plan_block *block = query->query->block;
    if (!block || node_find(query, N_WITH) || node_find(query, N_LIMIT) || node_find(query, N_OFFSET) ||
        !place_block_ships(p, block))
        return false;
    const plan_node *targets = node_find(block->node, N_TARGETS);
    bool has_key = false;
    EACH_CHILD (target, targets) {
        if (target->sql.kind != N_TARGET) continue;
        if (!place_ships(p, block, block->source, node_first(target), PLACE_VALUE)) return false;
        has_key |= place_is_key(block, node_first(target));
    }
    const plan_node *order_by = node_find(query, N_ORDER_BY);
    if ((node_find(targets, N_DISTINCT) && !has_key) ||
        (order_by && !place_ships(p, block, block->source, order_by, PLACE_VALUE)))
        return false;
    shard_set homes = homes_of(query);
    EACH_CHILD (target, targets) {
        if (target->sql.kind != N_TARGET || !place_is_key(block, node_first(target))) continue;
        const shard_table *table = node_bare(node_first(target))->column->key_of;
        if (!(table->map->backends & ~homes))
            target->column->key_of = table; /* by which it may go to any shard */
    }
    return true;
}

void place_derived(planner *p, plan_relation *relation) {
    const plan_node *query = relation->derived;
    plan_source alone = {.ships = true, .backends = backends_inside(query)};
    plan_block *block = query->query->block;
    if (block) block->is_derived = true;
    if (!alone.backends || place_is_foreign(p, alone.backends) || p->status ||
        (block && loses_digits(p, block)))
        return;
    if ((relation->ships = is_spread(p, query)))
        relation->backends = block->source->backends;
    else if ((relation->ships =
                  set_is_single(alone.backends) && place_ships(p, NULL, &alone, query, PLACE_VALUE)))
        relation->backends = alone.backends;
}

/* ---- Joins ---- */

/* key IN (SELECT key ...) can be true only on the key's own shard. As a filter, false and NULL are the same.
 */
static bool is_semijoin_by_key(planner *p, const plan_block *block, const plan_source *source,
                               const plan_node *expr) {
    const plan_node *key = node_bare(node_first(expr)), *query = node_first(node_next(node_first(expr)));
    if (!node_is(expr, N_IN, "IN") || node_next(node_first(expr))->sql.kind != N_SUBQUERY ||
        !place_is_key(block, key) || !(key->relation->bit & source->members) ||
        place_is_foreign(p, source->backends))
        return false;
    plan_columns columns = query->query->columns;
    return columns.count == 1 && is_spread(p, query) && columns.items->key_of &&
           shard_are_colocated(columns.items->key_of, key->column->key_of);
}

static bool filter_ships(planner *p, const plan_block *block, const plan_source *source,
                         const plan_node *expr) {
    place_use use = block->node->sql.kind == N_SELECT ? PLACE_FILTER : PLACE_TABLES;
    plan_relation *a, *b;
    if (!source->ships) return false;
    return (prune_equal_keys(expr, &a, &b) && a->block == block && b->block == block) ||
           place_ships(p, block, source, expr, use) || is_semijoin_by_key(p, block, source, expr);
}

/* Makes a source that ships an inner join, if only of one part, so that it can have conditions and partners.
 */
static bool open_up(planner *p, plan_source *source) {
    if (source->kind == SOURCE_INNER) return true;
    plan_source *part = plan_new(p, plan_source);
    if (!part) return false;
    *part = *source;
    part->next = NULL;
    source->kind = SOURCE_INNER, source->parts = part, source->conditions = NULL;
    return true;
}

/* Gives a copy of the condition to the part of the source that can run it on the shards. */
static bool offer(planner *p, const plan_block *block, plan_source *source, plan_node *expr,
                  plan_members mentioned) {
    if (mentioned & ~source->members) return false;
    if (!source->ships) {
        for (plan_source *part = source->parts; part && source->kind != SOURCE_FULL; part = part->next) {
            if (offer(p, block, part, expr, mentioned)) return true;
            if (source->kind == SOURCE_LEFT) break;
        }
        return false;
    }
    plan_condition *copy =
        filter_ships(p, block, source, expr) && open_up(p, source) ? plan_new(p, plan_condition) : NULL;
    if (!copy) return false;
    *copy = (plan_condition){expr, source->conditions};
    source->conditions = copy;
    source->homes &= homes_of(expr);
    return true;
}

/* Conditions reach a source last first, so that they end up in their order. */
static void offer_all(planner *p, const plan_block *block, plan_source *from, plan_source *first_part) {
    plan_condition *reversed = NULL, *next;
    for (plan_condition *c = from->conditions; c; c = next) next = c->next, c->next = reversed, reversed = c;
    from->conditions = NULL;
    for (plan_condition *c = reversed; c; c = next) {
        next = c->next;
        plan_members mentioned = node_mentions(c->expr, block);
        bool is_taken = false,
             may_move = from->kind == SOURCE_INNER && !first_part->next && first_part->ships;
        may_move |= mentioned && !node_holds(c->expr, place_is_volatile);
        for (plan_source *part = first_part; part && may_move && !is_taken; part = part->next)
            is_taken = offer(p, block, part, c->expr, mentioned);
        if (!is_taken) c->next = from->conditions, from->conditions = c;
    }
}

/* Whether the conditions keep the rows of the two that meet on one shard. Two that are on one backend anyway
 * are left apart unless a condition joins them, since their product is larger than they are. */
static bool meet_on_shards(const plan_block *block, const plan_condition *conditions, const plan_source *a,
                           const plan_source *b, bool needs_link) {
    if (!a->ships || !b->ships) return false;
    bool share_backend = set_is_single(a->backends) && a->backends == b->backends;
    for (const plan_condition *c = conditions; c; c = c->next) {
        plan_relation *x, *y;
        if (!share_backend && !prune_equal_keys(c->expr, &x, &y)) continue;
        plan_members mentioned = node_mentions(c->expr, block);
        if (mentioned & a->members && mentioned & b->members && !(mentioned & ~(a->members | b->members)))
            return true;
    }
    return share_backend && !needs_link;
}

static shard_set backends_of_join(const plan_source *a, const plan_source *b) {
    return a->backends & b->backends ? a->backends & b->backends : a->backends;
}

static void absorb(planner *p, plan_source *into, plan_source *other) {
    if (!open_up(p, into) || !open_up(p, other)) return;
    plan_source **last_part = &into->parts;
    while (*last_part) last_part = &(*last_part)->next;
    *last_part = other->parts;
    plan_condition **last_condition = &into->conditions;
    while (*last_condition) last_condition = &(*last_condition)->next;
    *last_condition = other->conditions;
    into->members |= other->members;
    into->backends = backends_of_join(into, other);
    into->homes &= other->homes;
}

/* Whether all parts are on one backend, which can then do all of the block. */
static bool share_one_backend(const plan_source *source) {
    for (const plan_source *part = source->parts; part; part = part->next)
        if (!meet_on_shards(NULL, NULL, source->parts, part, false)) return false;
    return true;
}

static void place_inner(planner *p, const plan_block *block, plan_source *source) {
    bool needs_link = !share_one_backend(source);
    for (plan_source *part = source->parts; part; part = part->next) {
        for (plan_source **link = &part->next; *link;) {
            plan_source *other = *link;
            if (!meet_on_shards(block, source->conditions, part, other, needs_link) ||
                backends_of_join(part, other) & ~other->homes) {
                link = &other->next;
                continue;
            }
            *link = other->next;
            absorb(p, part, other);
            link = &part->next;
        }
    }
    if (!source->parts) return;
    offer_all(p, block, source, source->parts);
    if (source->parts->next || source->conditions) return;
    plan_source *next = source->next;
    *source = *source->parts;
    source->next = next;
}

static void place_outer(planner *p, const plan_block *block, plan_source *source) {
    assert(source->parts && source->parts->next);
    plan_source *left = source->parts, *right = left->next;
    source->backends = left->backends;
    source->homes = homes_of(source->node);
    source->ships = meet_on_shards(block, source->conditions, left, right, false) &&
                    !(source->backends & ~source->homes) &&
                    (source->kind == SOURCE_LEFT || left->backends == right->backends) &&
                    !place_is_foreign(p, source->backends);
    for (const plan_condition *c = source->conditions; c && source->ships; c = c->next)
        source->ships = filter_ships(p, block, source, c->expr);
    if (!source->ships && source->kind == SOURCE_LEFT) offer_all(p, block, source, right);
}

static void place_source(planner *p, const plan_block *block, plan_source *source) {
    for (plan_source *part = source->parts; part; part = part->next) place_source(p, block, part);
    if (source->kind == SOURCE_INNER) return place_inner(p, block, source);
    if (source->kind != SOURCE_RELATION) return place_outer(p, block, source);
    const plan_relation *relation = source->node->relation;
    source->ships = relation->ships;
    source->backends = relation->backends;
    source->homes = homes_of(source->node);
    if (relation->table && !p->only_routes && source->node->sql.child->next &&
        shard_find_forbidden(client_cluster(p->request->client), p->dialect, &source->node->sql))
        plan_refuse(p, relation->origin, "this option of a table");
}

void place_sources(planner *p, plan_block *block) { place_source(p, block, block->source); }
