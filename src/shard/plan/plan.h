/* plan.h: a query over several shards, cut into fragments, which the shards run, and a merge, which DuckDB
 * runs over the fragments' rows. The merge is SQL in the query's own dialect, where each fragment is a table.
 */
#pragma once
#include "shard/client.h"

/* A plan has one of these for each collation that its tables use. */
typedef struct plan_collation {
    bool is_unknown; /* of an expression that names one, or mixes two. Nothing else is then set. */
    smew_sql_dialect dialect;
    str name, charset, locale; /* as in shard_column */
    bool is_nondeterministic;
    uint32_t type; /* if not 0, this is the order of a type that DuckDB lacks, and `name` is the type's */
    bool is_enum;
    bool has_named_collation; /* the elements of such a type */
    shard_set backends;       /* that have it */
    struct plan_collation *next;
} plan_collation;

/* What the merge does with a column, as bits. With none, it only hands it on or tests it for NULL. */
enum {
    PLAN_MATCHED = 1, /* tests it for equality, or groups by it */
    PLAN_SORTED = 2,  /* sorts by it, or asks which is greater */
    PLAN_PAIRED = 4,  /* it meets another expression, which must then be held in the same way */
    PLAN_CHOSEN = 8,  /* its values are mixed with that expression's */
    PLAN_SPELT = 16,  /* makes text of it */
    PLAN_NESTED = 32, /* makes JSON of it */
    PLAN_COMPUTED = 64,
    PLAN_COMPARED = PLAN_MATCHED | PLAN_SORTED,
    PLAN_TRANSFORMED = PLAN_SPELT | PLAN_NESTED | PLAN_COMPUTED
};

typedef struct {
    str name;
    unsigned use;
    bool is_operand;                 /* of anything, so that it is not simply a column of the result */
    const plan_collation *collation; /* if it is text; NULL if it takes that of a constant */
    bool is_stored;                  /* simply a column, whose name it has */
    bool is_widened;                 /* a float of 32 bits, sent as a double since MySQL would round it */

    /* The caller sets these before plan_write_merge, since a partial sum's type decides the whole's. */
    bool is_integer;
    unsigned average_places; /* for MySQL's DOUBLE(m, d); otherwise 0 */
} plan_fragment_column;

typedef struct {
    str name; /* of its table in the merge */
    shard_set backends;
    str sql[SMEW_SQL_DUCKDB]; /* for each dialect that they speak, with a NUL after it */
    plan_fragment_column *columns;
    size_t column_count;
    bool is_reduced; /* by a limit or an aggregate, so that it probably has few rows */
} plan_fragment;

typedef struct {
    shard_client *client;
    const smew_sql_statement *parsed;
    const smew_sql_node *root; /* a QUERY in it */
    const shard_constants *constants;
    bool is_result;          /* its rows go to the caller as they are */
    bool is_written;         /* to a table, so no digit may be lost */
    size_t fragments_before; /* in other plans of the same statement */

    /* Names the columns of a table that is not mapped, whose name is given as it was typed. */
    smew_status (*list_columns)(void *context, str table, const str **names, size_t *count, smew_error *err);
    void *context;
} plan_request;

/* A column of the result. */
typedef struct {
    str name;
    const plan_fragment *fragment; /* if it hands on the values of this column; otherwise NULL */
    size_t column;
} plan_result;

typedef struct {
    plan_fragment *fragments;
    size_t fragment_count;
    const plan_result *results; /* none if only the engine can tell them */
    size_t result_count;
    const plan_collation *collations;
    bool is_correlated;      /* with the statement around it, so the merge cannot run by itself */
    struct planner *planner; /* private */
} shard_plan;

/* All of the plan lives in the arena, and borrows from the request. */
SMEW_CHECKED smew_status plan_query_over_shards(const plan_request *request, arena *a, shard_plan *out,
                                                smew_error *err);
SMEW_CHECKED smew_status plan_write_merge(const shard_plan *plan, str *out, smew_error *err);
