/* allowed.h: what of a client's SQL may reach a backend, where it runs with smew's credentials. */
#pragma once
#include "shard/cluster.h"

/* The first node in this subtree that must not be sent, or NULL: a function or a type that is not on the
 * list, a variable, SELECT INTO, a function in FROM, or a name that PostgreSQL could take for a call. It does
 * not look at which tables are named. It may ask a backend whether a type is an enum, since those are
 * allowed. */
const smew_sql_node *shard_find_forbidden(shard_cluster *cluster, smew_sql_dialect dialect,
                                          const smew_sql_node *root);

/* The same test of one node in an expression, without its children. */
bool shard_allows_node(shard_cluster *cluster, smew_sql_dialect dialect, const smew_sql_node *node);

bool shard_allows_function(smew_sql_dialect dialect, str name);
bool shard_allows_type(smew_sql_dialect dialect, str name);
