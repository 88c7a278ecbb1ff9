/* planner.h: what the planner's passes share. They work on a copy of the parser's tree:
 *
 *   bind.c, bind_from.c  resolve every name, expand stars, and turn USING into ON
 *   prune.c              finds the shards that hold the rows that matter
 *   place.c              finds what the shards can compute, each by itself
 *   split.c              makes those parts fragments, and marks what the merge reads from them
 *   uses.c               finds what the merge does with each value that it reads
 *   write.c              writes the fragments and the merge as SQL
 *
 * Invariant: after binding, a subtree still reads as the SQL it was, so any of it can be sent to a shard. */
#pragma once
#include "base/lookup.h"
#include "shard/allowed.h"
#include "shard/plan/plan.h"
#include "sql/tree.h"

typedef struct plan_block plan_block;
typedef struct plan_relation plan_relation;
typedef uint64_t plan_members; /* relations of one block, by their `bit` */

enum {
    PLAN_MAX_RELATIONS = 64,
    PLAN_MAX_COLUMNS = 4096,
    PLAN_MAX_FRAGMENTS = 1000,
    PLAN_MAX_BYTES = 512 << 20
};

typedef enum {
    KIND_OTHER,
    KIND_INTEGER, /* of up to 32 bits, whose sum PostgreSQL keeps an integer */
    KIND_NUMBER,
    KIND_SINGLE, /* a float of 32 bits */
    KIND_TEXT,
    KIND_DATE
} plan_kind;

typedef struct {
    str name;
    str spelling; /* in the SQL that is written, where it is unique in its relation */
    plan_kind kind;
    str declared;                    /* the type that a function's alias gives it, as SQL; or empty */
    str labels;                      /* MySQL's ENUM or SET, as its type is spelt */
    const plan_collation *collation; /* of text; NULL for a constant */
    const shard_table *key_of;       /* it holds this table's shard key, and its row lies where that says */
    bool in_primary_key, is_used;
    bool is_invisible; /* to a star */
    unsigned use;      /* these two as uses.c finds them */
    const struct plan_output *origin;
} plan_column;

typedef struct {
    plan_column *items;
    size_t count;
    bool is_open;     /* there may be more, which only the engine knows */
    bool needs_names; /* no target names them, so an alias must */
} plan_columns;

typedef struct plan_node {
    sql_node sql;            /* whose `child` and `next` are plan_nodes */
    plan_relation *relation; /* of a source, or of a COLUMN that was resolved */
    plan_column *column;     /* of that COLUMN, or of a TARGET */
    plan_block *block;       /* of a SELECT */
    struct plan_query *query;
    struct plan_node *target; /* of a position in GROUP BY, ORDER BY or DISTINCT ON */

    /* What the merge reads in place of this expression, or combines to get this aggregate. */
    struct plan_output *output, *count;
    bool is_partial, is_split;
} plan_node;

/* A subtree's relations are those whose serials lie from `first` up to `end`. */
typedef struct plan_query {
    plan_columns columns;
    plan_block *block; /* if the body is one SELECT */
    unsigned first, end;
} plan_query;

typedef struct plan_cte {
    str name;
    str alias; /* which no table has, so that it hides none wherever it is written */
    const sql_node *definition;
    const struct plan_scope *scope;
    plan_columns columns;
    unsigned serial;
    bool is_inlined;
    struct plan_cte *next;
} plan_cte;

typedef struct plan_tie {
    plan_relation *to;
    struct plan_tie *next;
} plan_tie;

struct plan_relation {
    str name, alias; /* as typed, and unique in the statement */
    plan_block *block;
    plan_members bit;
    unsigned serial;
    plan_columns columns;
    const sql_node *origin;

    /* At most one of these is set. */
    const shard_table *table;
    plan_node *derived; /* a QUERY */
    const plan_cte *cte;

    bool is_nullable; /* by an outer join */
    bool ships;       /* its rows are those that each of `backends` gives by itself */
    shard_set backends;
    unsigned search; /* the last through the ties that came here */
    plan_tie *ties;  /* a row matters only if its key equals that of each of these relations */
    struct plan_fragment_sql *fragment;
    plan_relation *next, *next_in_statement;
};

typedef struct plan_condition {
    plan_node *expr;
    struct plan_condition *next;
} plan_condition;

typedef enum { SOURCE_RELATION, SOURCE_INNER, SOURCE_LEFT, SOURCE_FULL } plan_source_kind;

/* FROM and WHERE as one tree. A run of inner joins is one node, and a right join is a left one. */
typedef struct plan_source {
    plan_source_kind kind;
    plan_node *node; /* as written; NULL for SOURCE_INNER */
    struct plan_source *parts, *next;
    plan_condition *conditions;
    plan_members members;
    bool ships;
    shard_set backends;
    shard_set homes; /* the backends that have all its tables */
    struct plan_fragment_sql *fragment;
} plan_source;

/* A SELECT, an UPDATE or a DELETE. */
struct plan_block {
    plan_node *node;
    plan_node *query; /* the QUERY whose ORDER BY, LIMIT and locks are its own, or NULL */
    plan_relation *relations;
    size_t relation_count;
    plan_source *source;
    plan_columns columns;
    bool is_top, is_derived, only_exists;
    bool groups_by_having; /* which MySQL takes for a mere filter where nothing else groups */
    bool sends_values;     /* of DISTINCT aggregates, in place of their results */
    bool is_finished;      /* on the shards, but for DISTINCT, ORDER BY and LIMIT */
};

typedef struct plan_output {
    plan_node *expr;
    const char *aggregate; /* of `expr`, or NULL */
    const plan_node *call; /* whose DISTINCT and FILTER that takes */
    bool is_group_key, is_for_average;
    const plan_collation *coerced_to; /* for a comparison with text of that collation; or NULL */
    size_t position;
    struct plan_fragment_sql *fragment;
    plan_fragment_column column;
    struct plan_output *next;
} plan_output;

typedef struct plan_fragment_sql {
    plan_fragment *public;
    str name;
    size_t output_count;
    plan_block *block;
    plan_source *source;
    plan_output *outputs, **last_output;
    bool is_grouped; /* by the outputs that are group keys */
    bool is_limited;
    uint64_t limit;
    struct plan_fragment_sql *next;
} plan_fragment_sql;

typedef struct planner {
    arena *memory;
    const plan_request *request;
    smew_sql_dialect dialect;
    plan_node *root;
    plan_relation *relations, **last_relation;
    plan_fragment_sql *fragments, **last_fragment;
    size_t fragment_count;
    lookup names; /* in the scope of `aliases` or of `mentions` */
    char aliases, mentions;
    size_t cte_count;
    unsigned serial, depth, searches;
    bool only_routes; /* so each TABLE is bound exactly once, and as a backend would bind it */
    bool has_nested_change, is_correlated;
    plan_collation *collations;
    plan_node column_name;      /* the child of every resolved COLUMN, which is written without it */
    smew_status backend_status; /* `error` is that of a backend, and so also ends routing */
    smew_status status; /* of the first failure, after which binding goes on, since routing needs no more */
    smew_error error;
} planner;

/* ---- nodes.c ---- */

static inline plan_node *node_first(const plan_node *node) {
    return node ? (plan_node *)node->sql.child : NULL;
}
static inline plan_node *node_next(const plan_node *node) {
    return node ? (plan_node *)node->sql.next : NULL;
}
static inline plan_node *node_find(const plan_node *node, unsigned kind) {
    plan_node *child = node_first(node);
    while (child && child->sql.kind != kind) child = node_next(child);
    return child;
}
static inline const sql_node *sql_find(const sql_node *node, unsigned kind) {
    return smew_sql_child(node, (smew_sql_node_kind)kind);
}
static inline bool node_is(const plan_node *node, unsigned kind, const char *text) {
    return node && node->sql.kind == kind && smew_sql_node_is(&node->sql, text);
}
// NOLINTNEXTLINE(bugprone-macro-parentheses): `child` is being declared
#define EACH_CHILD(child, node) for (plan_node *child = node_first(node); child; child = node_next(child))

static inline bool set_is_single(shard_set set) { return set && !shard_is_several(set); }

#define plan_new(p, type) ((type *)arena_alloc((p)->memory, 1, sizeof(type)))
void plan_fail(planner *p, const sql_node *at, const char *format, ...) SMEW_PRINTF(3);
void plan_refuse(planner *p, const sql_node *at, const char *what);
str plan_printf(planner *p, const char *format, ...) SMEW_PRINTF(2);

/* Builds a list of children. Every function here takes a NULL node, which is what a lack of memory leaves. */
typedef struct {
    plan_node *parent, *last;
} node_list;

plan_node *node_new(planner *p, unsigned kind, const char *text);
plan_node *node_copy(planner *p, const sql_node *original); /* without its children */
plan_node *node_of(planner *p, unsigned kind, const char *text, plan_node *first, plan_node *second);
plan_node *node_call(planner *p, const char *name, plan_node *first, plan_node *second);
void node_add(node_list *list, plan_node *child);
void node_add_item(node_list *list, plan_node *child); /* after a comma, unless it is the first of its kind */

/* The expression inside any parentheses; for a position, that of its target. */
plan_node *node_bare(const plan_node *node);
bool node_equal(const plan_node *a, const plan_node *b);
plan_members node_mentions(const plan_node *node, const plan_block *block);
plan_node *node_first_argument(const plan_node *call);
plan_columns node_columns(const plan_node *body); /* of a query, or of a branch of one */

/* A NAME without its quotes, and folded if the dialect does that. */
str plan_name(planner *p, const sql_node *name);
bool plan_name_in(str name, const char *list); /* in any case; the list has a space around each name */
str node_function_name(const plan_node *node); /* empty unless it is a call */

/* An aggregate call that is no window function. */
bool node_is_aggregate(const plan_node *node);

/* An expression that computes a value from others. */
bool node_is_value(const plan_node *node);
bool node_is_comparison(const plan_node *node);
bool node_is_cast_to_text(const plan_node *cast);

/* Whether the test holds for the node or one below it, not counting subqueries. */
bool node_holds(const plan_node *node, bool (*test)(const plan_node *node));

/* Calls `visit` for each expression of GROUP BY, also inside ROLLUP and its like, until one gives false. */
bool block_each_key(const plan_block *block, bool (*visit)(plan_node *key, void *context), void *context);
bool block_has_grouping_sets(const plan_block *block);
bool block_is_grouped(const plan_block *block);

/* Likewise for what is computed after WHERE and GROUP BY: the targets, HAVING, windows and ORDER BY. */
bool block_each_result(const plan_block *block, bool (*visit)(plan_node *clause, void *context),
                       void *context);

/* The collation that the expression has if it is text, or NULL. */
const plan_collation *node_collation(planner *p, const plan_node *node);
const plan_collation *node_combine_collations(const plan_collation *a, const plan_collation *b);

/* ---- bind.c, bind_from.c, bind_rows.c and labels.c ---- */

/* A column that an unqualified name or a star can mean. */
typedef struct plan_name_entry {
    plan_relation *relation;
    plan_column *column;
    const struct plan_name_entry *fallback; /* where a FULL JOIN's USING leaves `column` NULL */
    struct plan_name_entry *next;
} plan_name_entry;

typedef struct plan_scope {
    const struct plan_scope *outer;
    plan_cte *ctes;
    plan_block *block;
    plan_name_entry *names;
    const sql_node *targets; /* whose aliases may be used */
    bool prefers_aliases;
    bool is_open; /* a name that is not found is left for the engine */
} plan_scope;

void plan_bind(planner *p, const sql_node *root);
plan_node *bind_node(planner *p, const plan_scope *scope, const sql_node *node);

/* `names` is a LIST that renames the columns, and `cte` the CTE that the query defines. Each may be NULL. */
plan_node *bind_query(planner *p, const plan_scope *scope, const sql_node *query, const sql_node *names,
                      plan_cte *cte);
plan_node *bind_name(planner *p, const plan_name_entry *entry);
bool bind_same_name(const planner *p, const plan_relation *relation, str a, str b);

/* Binds a source, joins it to the scope's block and makes its columns visible. */
plan_node *bind_from_item(planner *p, plan_scope *scope, const sql_node *source);
void bind_add_conditions(planner *p, plan_source *source, plan_node *expr);

/* The relation whose whole row a COLUMN or a STAR stands for, or NULL. */
plan_relation *bind_whole_row(planner *p, const plan_scope *scope, const sql_node *node);

/* NULL unless the call makes JSON of such a row. */
plan_node *bind_row_as_json(planner *p, const plan_scope *scope, const sql_node *call);

/* Has a SORT_KEY that is MySQL's ENUM or SET sort by its number. */
plan_node *sort_by_labels(planner *p, plan_node *key);

/* ---- target_name.c ---- */

str plan_last_name(planner *p, const sql_node *parent);
str plan_target_name(planner *p, const sql_node *target, const plan_node *bound);

/* ---- tables.c: the shard map, as the planner sees it ---- */

/* Fills in the relation if the PATH names a mapped table. */
bool tables_find(planner *p, const sql_node *path, plan_relation *relation);

/* The collation that COLLATE names with this PATH, or NULL. */
const plan_collation *tables_named_collation(planner *p, const sql_node *path);

/* ---- prune.c ---- */

/* Prunes and places every block. */
void plan_analyse(planner *p, plan_node *node);

/* Whether the expression equates the keys of two relations that lie together. */
bool prune_equal_keys(const plan_node *expr, plan_relation **a, plan_relation **b);

/* ---- place.c ---- */

typedef enum {
    PLACE_VALUE,
    PLACE_FILTER,
    PLACE_TABLES /* only its tables count, since it will be sent as it was typed */
} place_use;

/* Whether each of the source's backends can compute the expression for its rows. */
bool place_ships(planner *p, const plan_block *block, const plan_source *source, const plan_node *expr,
                 place_use use);
bool place_is_foreign(const planner *p, shard_set backends);
bool place_is_volatile(const plan_node *node);

/* MySQL shows a quotient rounded, but computes on with more digits than a shard would send. */
bool place_hides_digits(const planner *p, const plan_node *node);

bool place_is_key(const plan_block *block, const plan_node *expr);
void place_derived(planner *p, plan_relation *relation);
void place_sources(planner *p, plan_block *block);

/* Whether the block's rows before DISTINCT, ORDER BY and LIMIT are those that each shard gives by itself. */
bool place_block_ships(planner *p, const plan_block *block);

/* Whether an expression after WHERE needs nothing of the shards. */
bool place_is_constant(const plan_block *block, const plan_node *expr);

/* ---- split.c, uses.c and write.c ---- */

/* Refuses an operation of the merge that could take an ENUM or a SET for its number. */
void check_labels(planner *p, const plan_node *node);

/* Whether a LOCKING reaches the relation. */
bool lock_covers(planner *p, const plan_node *lock, const plan_relation *relation);

void plan_split(planner *p);
void plan_mark_uses(planner *p);
str write_fragment(planner *p, const plan_fragment_sql *fragment, smew_sql_dialect dialect);
str write_merge(planner *p);
str write_node(planner *p, const sql_node *node); /* of the parser's tree */
