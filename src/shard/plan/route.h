/* route.h: which tables a statement names, and which backends hold the rows that can affect it. */
#pragma once
#include "shard/client.h"

typedef struct {
    const smew_sql_node *node; /* a TABLE */
    const shard_table *table;
    shard_set shards; /* never empty: if no row can match, it is one that will say so */
} shard_routed_table;

typedef struct {
    const shard_routed_table *tables; /* the mapped ones, a change's own first unless a CTE precedes it */
    size_t table_count;
    shard_set backends;      /* of all of them */
    bool names_other_tables; /* neither mapped nor a CTE in scope. Anything in doubt counts. */
    bool has_nested_change;  /* INSERT, UPDATE or DELETE inside WITH */

    /* All its rows are on the one member of `backends`. An INSERT's own table counts with all its shards. */
    bool is_confined;

    /* An UPDATE or DELETE without LIMIT whose joins and subqueries stay within a shard, so that each of
     * `each` can run it as it is. Whether it assigns to the shard key is not looked at. */
    bool is_local_to_each;
    shard_set each;
} shard_routing;

/* For any statement with a tree that reads or changes rows. It fails only if a table cannot be described or
 * memory runs out: a mistake in the statement is left for whoever runs it. `constants` may be NULL. */
SMEW_CHECKED smew_status shard_route(shard_client *client, const smew_sql_statement *parsed,
                                     const shard_constants *constants, arena *a, shard_routing *out,
                                     smew_error *err);
