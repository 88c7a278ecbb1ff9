/* split.c: makes a fragment of each source that ships, and marks the expressions that the merge reads from
 * it. A block gets the first of these that is right for it:
 *
 *   finished   each shard gives whole rows, which the merge only makes distinct, sorts and limits
 *   partial    each shard aggregates its rows, and the merge combines the groups
 *   plain      the shards give the columns, and the expressions of one fragment, that the merge needs */
#include <stdlib.h>

#include "shard/plan/planner.h"

enum { MOST_OUTPUTS = 1600 }; /* about PostgreSQL's limit */

/* Where in a block the walk is. */
typedef struct {
    plan_block *block;
    bool is_after_grouping; /* where only the keys stand for the rows */
    bool is_conditional;    /* a server might not compute it for every row */
} split_place;

static void split_node(planner *p, split_place at, plan_node *node, bool is_operand);

/* ---- Outputs ---- */

static str output_name(planner *p, const plan_fragment_sql *fragment, const plan_output *output) {
    const plan_column *column = output->aggregate ? NULL : output->expr->column;
    bool is_free = column && !str_starts_with(column->spelling, STR("smew_"));
    for (const plan_output *other = fragment->outputs; other && is_free; other = other->next)
        is_free = !str_equal_fold(other->column.name, column->spelling);
    return is_free ? column->spelling
                   : plan_printf(p, "smew_%s%zu", output->aggregate ? output->aggregate : "",
                                 output->position + 1);
}

static bool has_same_options(const plan_node *a, const plan_node *b) {
    const plan_node *left = node_find(a, N_FILTER), *right = node_find(b, N_FILTER);
    return !node_find(node_find(a, N_ARGUMENTS), N_DISTINCT) ==
               !node_find(node_find(b, N_ARGUMENTS), N_DISTINCT) &&
           (left && right ? node_equal(left, right) : left == right);
}

static bool is_same_output(const plan_output *a, const plan_output *b) {
    if (!a->aggregate != !b->aggregate || a->is_for_average != b->is_for_average ||
        a->coerced_to != b->coerced_to)
        return false;
    if (a->aggregate && (strcmp(a->aggregate, b->aggregate) != 0 || !has_same_options(a->call, b->call)))
        return false;
    return a->expr == b->expr || (node_equal(a->expr, b->expr) && !node_holds(a->expr, place_is_volatile));
}

static plan_output *add_output(planner *p, plan_fragment_sql *fragment, plan_output wanted, bool is_operand) {
    wanted.expr = node_bare(wanted.expr);
    plan_output *output = fragment->outputs;
    while (output && !is_same_output(output, &wanted)) output = output->next;
    if (!output) {
        if (fragment->output_count == MOST_OUTPUTS)
            plan_refuse(p, NULL, "reading more than 1600 values of a row");
        if (p->status || !(output = plan_new(p, plan_output))) return NULL;
        *output = wanted;
        output->fragment = fragment;
        output->position = fragment->output_count++;
        output->column = (plan_fragment_column){
            .name = output_name(p, fragment, output),
            .collation = wanted.coerced_to ? wanted.coerced_to : node_collation(p, output->expr)};
        output->column.is_stored = !str_starts_with(output->column.name, STR("smew_"));
        *fragment->last_output = output;
        fragment->last_output = &output->next;
    }
    output->is_group_key |= wanted.is_group_key;
    output->column.is_operand |= is_operand;
    return output;
}

static void read_from(planner *p, plan_fragment_sql *fragment, plan_node *expr, bool is_operand) {
    expr = node_bare(expr);
    expr->output = add_output(p, fragment, (plan_output){.expr = expr}, is_operand);
}

static void add_fragments(planner *p, plan_block *block, plan_source *source) {
    if (!source->ships) {
        for (plan_source *part = source->parts; part; part = part->next) add_fragments(p, block, part);
        return;
    }
    plan_fragment_sql *fragment = source->fragment = plan_new(p, plan_fragment_sql);
    if (!fragment) return;
    if (p->fragment_count == PLAN_MAX_FRAGMENTS) plan_refuse(p, NULL, "reading more than 1000 tables");
    *fragment = (plan_fragment_sql){.block = block, .source = source, .last_output = &fragment->outputs};
    fragment->name = plan_printf(p, "smew_fragment_%zu", p->request->fragments_before + ++p->fragment_count);
    *p->last_fragment = fragment;
    p->last_fragment = &fragment->next;
    for (plan_relation *r = block->relations; r; r = r->next)
        if (r->bit & source->members) r->fragment = fragment;
}

/* ---- Expressions of one fragment ---- */

static bool may_fail(const plan_node *node) {
    return (node->sql.kind == N_CAST && !node_is_cast_to_text(node)) || node->sql.kind == N_SUBQUERY ||
           node_is(node, N_BINARY, "/") || node_is(node, N_BINARY, "%") ||
           plan_name_in(node_function_name(node),
                        " acos asin div ln log mod power sqrt to_date to_number to_timestamp ");
}

static bool is_tied_to_rows(const plan_node *node) {
    return node_is_aggregate(node) || node->sql.kind == N_OVER || place_is_volatile(node);
}

static bool differs_from(plan_node *key, void *expr) { return !node_equal(key, expr); }
static bool is_group_key(const plan_block *block, const plan_node *expr) {
    return !block_each_key(block, differs_from, (void *)expr);
}

/* Whether it is NULL where all the block's columns are. */
static bool keeps_nulls(const plan_block *block, const plan_node *node) {
    node = node_bare(node);
    const plan_node *first = node_first(node), *second = node_next(first);
    switch (node->sql.kind) {
    case N_COLUMN: return node->relation && node->relation->block == block;
    case N_UNARY:
    case N_CAST:
    case N_COLLATE:
    case N_SUBSCRIPT:
    case N_BETWEEN: return keeps_nulls(block, first);
    case N_IN: return second->sql.kind == N_LIST && keeps_nulls(block, first);
    case N_LIKE:
    case N_BINARY:
        return second->sql.kind != N_QUANTIFIED &&
               !plan_name_in(sql_node_text(&node->sql), " || <=> is distinct from is not distinct from ") &&
               (keeps_nulls(block, first) || keeps_nulls(block, second));
    default: break;
    }
    if (!plan_name_in(
            node_function_name(node),
            " array_length cardinality find_in_set hex host instr json_extract json_length json_unquote"
            " json_value jsonb_array_length locate lower to_json to_jsonb upper "))
        return false;
    for (first = node_first_argument(node); first; first = node_next(first))
        if (keeps_nulls(block, first)) return true;
    return false;
}

/* The fragment that can compute the expression ahead of the merge, or NULL. Its backend has the last word on
 * what its functions do. An outer join's NULLs are made later, so its nullable side computes only what
 * would be NULL for them too. */
static plan_fragment_sql *fragment_for(planner *p, split_place at, const plan_node *node, bool is_operand) {
    plan_members mentioned = at.block && node_is_value(node) ? node_mentions(node, at.block) : 0;
    const plan_relation *relation = mentioned ? at.block->relations : NULL;
    while (relation && !(relation->bit & mentioned)) relation = relation->next;
    plan_fragment_sql *fragment = relation ? relation->fragment : NULL;
    if (!fragment || mentioned & ~fragment->source->members || node_holds(node, is_tied_to_rows)) return NULL;
    bool is_whole = fragment->source == at.block->source;
    if ((relation->is_nullable && !is_whole && !keeps_nulls(at.block, node)) ||
        (is_operand && place_hides_digits(p, node)))
        return NULL;
    if (p->dialect != SMEW_SQL_MYSQL && (at.is_conditional || !is_whole) && node_holds(node, may_fail))
        return NULL;
    return place_ships(p, at.block, fragment->source, node, PLACE_VALUE) ? fragment : NULL;
}

static bool only_wraps(const plan_node *node) {
    unsigned kind = node->sql.kind;
    return kind == N_PARENS || kind == N_ARGUMENTS || kind == N_LIST || kind == N_SORT_KEY ||
           kind == N_TARGET;
}

/* ---- Partial aggregates ---- */

/* The name as a constant, or NULL if its parts cannot be combined. */
static const char *combinable_name(const plan_node *call) {
    static const char *const names[] = {"count",   "sum",   "avg",     "min",    "max",    "bool_and",
                                        "bool_or", "every", "bit_and", "bit_or", "bit_xor"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_equal_fold(node_function_name(call), str_of(names[i]))) return names[i];
    return NULL;
}

static bool is_distinct(const plan_node *call) { return node_find(node_find(call, N_ARGUMENTS), N_DISTINCT); }

/* Such a call is left to the merge, and the shards group by its arguments. */
static bool needs_values(const plan_block *block, const plan_node *call) {
    return is_distinct(call) && block->sends_values;
}

/* A key's distinct values can be counted shard by shard, unless the merge adds up finer groups than were
 * asked for. */
static bool has_only_distinct_keys(plan_node *node, void *block) {
    const plan_node *argument = node_first_argument(node);
    if (node_is_aggregate(node))
        return !is_distinct(node) || (place_is_key(block, argument) && !node_next(argument));
    EACH_CHILD (child, node->sql.kind == N_SUBQUERY ? NULL : node)
        if (!has_only_distinct_keys(child, block)) return false;
    return true;
}

static bool can_split_aggregate(planner *p, const plan_block *block, const plan_node *call) {
    const plan_node *argument = node_first_argument(call), *filter = node_find(call, N_FILTER);
    if (plan_name_in(node_function_name(call), " grouping ")) return true;
    if (!argument || !combinable_name(call) || node_find(call, N_CLAUSE) || call->sql.child->child->next)
        return false;
    if (place_is_foreign(p, block->source->backends) &&
        (filter || !plan_name_in(node_function_name(call), " count sum avg min max ")))
        return false;
    if (filter && (is_distinct(call) || !place_ships(p, block, block->source, filter, PLACE_VALUE)))
        return false;
    if (node_next(argument) && !needs_values(block, call)) return false;
    if (argument->sql.kind == N_STAR) return !is_distinct(call);
    for (; argument; argument = node_next(argument)) {
        bool is_row = node_bare(argument)->sql.kind == N_ROW || argument->sql.kind == N_ORDER_BY;
        if (is_row || node_holds(argument, is_tied_to_rows) || place_hides_digits(p, argument) ||
            !place_ships(p, block, block->source, argument, PLACE_VALUE))
            return false;
    }
    return true;
}

typedef struct {
    planner *p;
    plan_block *block;
} splitter;

static bool can_combine(const splitter *s, const plan_node *node, bool in_subquery) {
    bool is_column = node->sql.kind == N_COLUMN;
    if ((is_column || (!in_subquery && node_is_value(node))) && is_group_key(s->block, node)) return true;
    if (is_column) return !node->relation || node->relation->block != s->block;
    if (!in_subquery && node_is_aggregate(node)) return can_split_aggregate(s->p, s->block, node);
    EACH_CHILD (child, node)
        if (!can_combine(s, child, in_subquery || node->sql.kind == N_SUBQUERY)) return false;
    return true;
}

static bool can_combine_clause(plan_node *clause, void *context) {
    return can_combine(context, clause, false);
}

static bool can_group_by(plan_node *key, void *context) {
    const splitter *s = context;
    key = node_bare(key);
    return node_mentions(key, s->block) && (key->sql.kind == N_COLUMN || node_is_value(key)) &&
           !place_hides_digits(s->p, key) && !node_holds(key, is_tied_to_rows) &&
           place_ships(s->p, s->block, s->block->source, key, PLACE_VALUE);
}

static bool group_by(plan_node *key, void *context) {
    const splitter *s = context;
    key = node_bare(key);
    key->output =
        add_output(s->p, s->block->source->fragment, (plan_output){.expr = key, .is_group_key = true}, true);
    return true;
}

/* Whether PostgreSQL's sum might be a real, though its average is computed as a double. */
static bool may_be_single(const plan_node *node) {
    return node->sql.kind == N_CAST || (node->column && node->column->kind == KIND_SINGLE);
}

static void split_aggregate(planner *p, plan_block *block, plan_node *call) {
    plan_fragment_sql *fragment = block->source->fragment;
    plan_node *argument = node_first_argument(call);
    const char *name = combinable_name(call);
    if (needs_values(block, call)) {
        check_labels(p, call);
        for (; argument; argument = node_next(argument))
            node_bare(argument)->output =
                add_output(p, fragment, (plan_output){.expr = argument, .is_group_key = true}, true);
        return;
    }
    plan_output part = {.expr = argument, name, call};
    call->is_partial = true;
    if (strcmp(name, "avg") == 0) {
        part.aggregate = "count";
        call->count = add_output(p, fragment, part, true);
        part.aggregate = "sum";
        part.is_for_average = node_holds(argument, may_be_single);
    }
    call->output = add_output(p, fragment, part, true);
}

/* ---- Blocks ---- */

static bool has_primary_key_grouped(const plan_block *block, plan_relation *relation) {
    bool has_key = false;
    for (size_t i = 0; relation->table && i < relation->columns.count; i++) {
        plan_column *column = &relation->columns.items[i];
        if (!column->in_primary_key) continue;
        plan_node probe = {.sql = {.kind = N_COLUMN, .text = ""}, .relation = relation, .column = column};
        if (!is_group_key(block, &probe)) return false;
        has_key = true;
    }
    return has_key;
}

/* A table's primary key in GROUP BY stands for all its columns. The merge knows no keys, so it lists them. */
static void add_dependent_keys(const splitter *s, const plan_node *node) {
    if (node_is_aggregate(node) || is_group_key(s->block, node)) return;
    EACH_CHILD (child, node) add_dependent_keys(s, child);
    if (node->sql.kind != N_COLUMN || !node->relation || node->relation->block != s->block ||
        !has_primary_key_grouped(s->block, node->relation))
        return;
    node_list keys = {.parent = node_find(s->block->node, N_GROUP_BY)};
    EACH_CHILD (key, keys.parent) keys.last = key;
    plan_node *key = bind_name(s->p, &(plan_name_entry){.relation = node->relation, node->column});
    if (key) key->sql.after_comma = true;
    node_add(&keys, key);
}

/* The translator cannot tell which columns a primary key stands for, so it would take any row's value. */
static void check_grouped(const splitter *s, const plan_node *node, bool in_subquery) {
    if ((!in_subquery && node_is_aggregate(node)) || is_group_key(s->block, node)) return;
    const plan_relation *relation = node->sql.kind == N_COLUMN ? node->relation : NULL;
    if (relation && relation->block == s->block && (relation->table || relation->derived || relation->cte))
        plan_fail(s->p, NULL,
                  "Binder Error: column \"%s.%.*s\" must appear in the GROUP BY clause or be used in an "
                  "aggregate function",
                  relation->name.ptr, STR_ARG(node->column->name));
    EACH_CHILD (child, node) check_grouped(s, child, in_subquery || node->sql.kind == N_SUBQUERY);
}

static bool check_grouped_clause(plan_node *clause, void *context) {
    check_grouped(context, clause, false);
    return true;
}

static bool add_keys_of_clause(plan_node *clause, void *context) {
    add_dependent_keys(context, clause);
    return true;
}

static bool read_count(const plan_node *clause, uint64_t *out) {
    *out = clause && clause->sql.kind == N_LIMIT;
    EACH_CHILD (part, clause) {
        str text = sql_node_text(&part->sql);
        if (part->sql.kind == N_CLAUSE && plan_name_in(text, " rows only row only ")) continue;
        if (part->sql.kind != N_NUMBER || text.len > 18) return false;
        *out = 0;
        for (size_t i = 0; i < text.len; i++) {
            if (!ascii_is_digit(text.ptr[i])) return false;
            *out = *out * 10 + (uint64_t)(text.ptr[i] - '0');
        }
    }
    return true;
}

static bool read_position(plan_node *key, void *context) {
    const splitter *s = context;
    if (key->target) add_output(s->p, s->block->source->fragment, (plan_output){.expr = key}, false);
    return true;
}

static void read_finished(planner *p, plan_block *block, plan_node *expr, bool is_operand) {
    if (!place_is_constant(block, node_bare(expr)))
        read_from(p, block->source->fragment, expr, is_operand);
    else if (!expr->target)
        split_node(p, (split_place){0}, expr, is_operand);
}

static bool has_operand_targets(const plan_block *block) {
    return !block->is_top || node_find(node_find(block->node, N_TARGETS), N_DISTINCT);
}

static void finish_on_shards(planner *p, plan_block *block) {
    plan_fragment_sql *fragment = block->source->fragment;
    const plan_node *targets = node_find(block->node, N_TARGETS), *limit = node_find(block->query, N_LIMIT);
    block->is_finished = true;
    EACH_CHILD (target, targets)
        if (target->sql.kind == N_TARGET)
            read_finished(p, block, node_first(target), has_operand_targets(block));
    block_each_key(block, read_position, &(splitter){p, block});
    size_t shown = fragment->output_count;
    EACH_CHILD (key, node_find(block->query, N_ORDER_BY)) read_finished(p, block, node_first(key), true);
    uint64_t count, offset;
    fragment->is_limited = (limit || block->only_exists) && read_count(limit, &count) &&
                           read_count(node_find(block->query, N_OFFSET), &offset) &&
                           (!node_find(targets, N_DISTINCT) || fragment->output_count == shown);
    if (fragment->is_limited) fragment->limit = (limit ? count : 1) + offset;
}

static void split_sources(planner *p, plan_block *block, const plan_source *source) {
    if (source->ships) return;
    split_place at = {.block = block};
    if (source->kind == SOURCE_RELATION)
        EACH_CHILD (part, source->node) split_node(p, (split_place){0}, part, true);
    for (const plan_source *part = source->parts; part; part = part->next) split_sources(p, block, part);
    for (const plan_condition *c = source->conditions; c; c = c->next) split_node(p, at, c->expr, true);
}

static void drop_unused_targets(const plan_block *block) {
    const plan_node *targets = node_find(block->node, N_TARGETS);
    if (node_find(targets, N_DISTINCT)) return;
    EACH_CHILD (target, targets)
        if (!target->column->is_used && node_first(target)->sql.kind == N_COLUMN)
            *node_first(target) = (plan_node){.sql = {.kind = N_NULL, .text = ""}};
}

static bool is_target(const plan_node *targets, const plan_node *expr) {
    EACH_CHILD (target, targets)
        if (target->sql.kind == N_TARGET && node_equal(node_first(target), expr)) return true;
    return false;
}

static void check_distinct_order(planner *p, const plan_block *block) {
    const plan_node *targets = node_find(block->node, N_TARGETS), *distinct = node_find(targets, N_DISTINCT);
    if (p->dialect != SMEW_SQL_POSTGRESQL || !distinct || node_first(distinct)) return;
    EACH_CHILD (key, node_find(block->query, N_ORDER_BY))
        if (!is_target(targets, node_first(key)))
            plan_fail(
                p, &key->sql,
                "Binder Error: for SELECT DISTINCT, ORDER BY expressions must appear in the select list");
}

static bool is_named(planner *p, const sql_node *path, const plan_relation *relation) {
    return bind_same_name(p, relation, relation->name, plan_last_name(p, path));
}

bool lock_covers(planner *p, const plan_node *lock, const plan_relation *relation) {
    const sql_node *list = smew_sql_clause(&lock->sql, "OF"), *path = list ? list->child : NULL;
    while (path && !is_named(p, path, relation)) path = path->next;
    return !list || path;
}

static void check_locks(planner *p, const plan_block *block) {
    for (const plan_node *lock = node_find(block->query, N_LOCKING); lock; lock = node_next(lock)) {
        const sql_node *list = smew_sql_clause(&lock->sql, "OF");
        for (const sql_node *path = list ? list->child : NULL; path; path = path->next) {
            const plan_relation *r = block->relations;
            while (r && !is_named(p, path, r)) r = r->next;
            if (!r)
                plan_fail(p, path, "Binder Error: Referenced table \"%s\" not found",
                          plan_last_name(p, path).ptr);
        }
        for (const plan_relation *r = block->relations; r; r = r->next)
            if (!r->table && lock_covers(p, lock, r))
                plan_refuse(p, &lock->sql, "a lock on anything but mapped tables");
    }
}

static void split_block(planner *p, plan_block *block) {
    splitter s = {p, block};
    if (!block->columns.count && block->is_top) plan_refuse(p, &block->node->sql, "a result with no columns");
    check_distinct_order(p, block);
    check_locks(p, block);
    drop_unused_targets(block);
    add_fragments(p, block, block->source);
    if (p->memory->failed) return;
    if (place_block_ships(p, block)) return finish_on_shards(p, block);

    bool is_grouped = block_is_grouped(block);
    block->sends_values =
        block_has_grouping_sets(block) || !block_each_result(block, has_only_distinct_keys, block);
    if (node_find(block->node, N_GROUP_BY) && !block_has_grouping_sets(block))
        block_each_result(block, add_keys_of_clause, &s);
    if (is_grouped && p->dialect == SMEW_SQL_POSTGRESQL) block_each_result(block, check_grouped_clause, &s);
    if (is_grouped && block->source->ships && block_each_key(block, can_group_by, &s) &&
        block_each_result(block, can_combine_clause, &s)) {
        block->source->fragment->is_grouped = true;
        block_each_key(block, group_by, &s);
    } else if (node_find(block->node, N_GROUP_BY)) {
        split_node(p, (split_place){.block = block}, node_find(block->node, N_GROUP_BY), true);
    }
    split_sources(p, block, block->source);
    split_place after = {.block = block, is_grouped};
    EACH_CHILD (clause, block->node) {
        if (clause->sql.kind == N_TARGETS)
            EACH_CHILD (target, clause) split_node(p, after, target, has_operand_targets(block));
        else if (clause->sql.kind != N_FROM && clause->sql.kind != N_WHERE && clause->sql.kind != N_GROUP_BY)
            split_node(p, after, clause, true);
    }
    if (node_find(block->query, N_ORDER_BY)) split_node(p, after, node_find(block->query, N_ORDER_BY), true);
}

/* After grouping, a key must be read as GROUP BY reads it, and nothing else may be computed ahead. */
static bool split_after_grouping(planner *p, split_place at, plan_node *node, bool is_operand) {
    plan_fragment_sql *partial = at.block->source->fragment;
    if (partial && !partial->is_grouped) partial = NULL;
    bool is_key = node_is_value(node) && is_group_key(at.block, node);
    if (is_key && partial) {
        read_from(p, partial, node, is_operand);
    } else if (is_key) {
        split_node(p, (split_place){.block = at.block}, node, true);
    } else if (!node_is_aggregate(node) || plan_name_in(node_function_name(node), " grouping ")) {
        return false;
    } else if (partial) {
        node->is_split = true;
        split_aggregate(p, at.block, node);
    } else {
        node->is_split = true;
        check_labels(p, node);
        split_place inside = {.block = at.block, false, node_find(node, N_FILTER)};
        EACH_CHILD (part, node) split_node(p, inside, part, true);
    }
    return true;
}

/* Of two columns' collations MySQL takes that of the wider Unicode, and of one character set the binary one.
 */
static bool prevails(const plan_collation *a, const plan_collation *b) {
    if (a->is_unknown || b->is_unknown || a->dialect != SMEW_SQL_MYSQL || b->dialect != SMEW_SQL_MYSQL)
        return false;
    if (str_equal(a->charset, b->charset))
        return memmem(a->name.ptr, a->name.len, "_bin", 4) && !memmem(b->name.ptr, b->name.len, "_bin", 4);
    return str_starts_with(a->charset, STR("utf8")) && plan_name_in(b->charset, " ascii latin1 utf8mb3 ");
}

static bool names_collation(const plan_node *node) { return node->sql.kind == N_COLLATE; }

/* Has a comparison read one operand once more, in the collation of the other. */
static void coerce_operands(planner *p, const plan_node *node) {
    if (node->sql.kind != N_BINARY || !node_is_comparison(node)) return;
    plan_node *sides[] = {node_bare(node_first(node)), node_bare(node_next(node_first(node)))};
    for (int i = 0; i < 2; i++) {
        const plan_output *read = sides[i]->output;
        const plan_collation *own = node_collation(p, sides[i]), *other = node_collation(p, sides[!i]);
        if (read && !read->fragment->is_grouped && own && other && prevails(other, own) &&
            !node_holds(sides[i], names_collation))
            sides[i]->output =
                add_output(p, read->fragment, (plan_output){.expr = sides[i], .coerced_to = other}, true);
    }
}

/* MariaDB matches by collation only among runs of as many bytes as it looks for, which no key can tell. */
static bool searches_by_bytes(planner *p, const plan_node *node) {
    if (p->dialect != SMEW_SQL_MYSQL || !plan_name_in(node_function_name(node), " instr locate position "))
        return false;
    EACH_CHILD (argument, node_find(node, N_ARGUMENTS))
        if (node_collation(p, argument)) return true;
    return false;
}

static void split_node(planner *p, split_place at, plan_node *node, bool is_operand) {
    unsigned kind = node->sql.kind;
    if (p->status || p->memory->failed) return;
    if (node->block) return split_block(p, node->block);
    if (node->target) return split_node(p, at, node_bare(node), is_operand);
    if (node->output) node->output->column.is_operand |= is_operand;
    if (node->output || node->is_split) return; /* a target, which a position has led to as well */
    if (kind == N_COLUMN) {
        if (node->relation && node->relation->fragment)
            read_from(p, node->relation->fragment, node, is_operand);
        return;
    }
    if (at.is_after_grouping && split_after_grouping(p, at, node, is_operand)) return;
    node->is_split = true;
    plan_fragment_sql *fragment = at.is_after_grouping ? NULL : fragment_for(p, at, node, is_operand);
    if (fragment) return read_from(p, fragment, node, is_operand);
    check_labels(p, node);
    if (kind == N_COLLATE) plan_refuse(p, &node->sql, "COLLATE on anything but the columns of one table");
    if (searches_by_bytes(p, node))
        plan_refuse(p, &node->sql, "LOCATE, INSTR or POSITION on anything but the columns of one table");

    is_operand |= !only_wraps(node);
    at.is_conditional |= kind == N_CASE || kind == N_AND || kind == N_OR ||
                         plan_name_in(node_function_name(node), " coalesce ");
    if (kind == N_SUBQUERY) at = (split_place){0};
    EACH_CHILD (child, node) {
        bool is_set = child->sql.kind == N_SUBQUERY &&
                      (kind == N_IN ? child != node_first(node)
                                    : kind == N_QUANTIFIED || kind == N_EXISTS || kind == N_ARRAY_QUERY);
        if (child->sql.kind != N_ORDER_BY || kind != N_QUERY || !node->query->block)
            split_node(p, is_set ? (split_place){0} : at, child, is_operand);
    }
    if (!p->status && !at.is_after_grouping) coerce_operands(p, node);
}

void plan_split(planner *p) {
    split_node(p, (split_place){0}, p->root, true);
    for (plan_fragment_sql *fragment = p->fragments; fragment; fragment = fragment->next) {
        if (fragment->outputs) continue; /* otherwise only the number of its rows matters */
        bool is_aggregate =
            (fragment->is_grouped || fragment->block->is_finished) && block_is_grouped(fragment->block);
        plan_node *one = node_new(p, N_NUMBER, "1");
        if (one) add_output(p, fragment, (plan_output){.expr = one, is_aggregate ? "count" : NULL}, false);
    }
}
