/* allowed.h: what of a client's SQL may reach a backend, where it runs with smew's credentials. */
#pragma once
#include "shard/map.h"

/* The first node in this subtree that must not be sent, or NULL: a function or a type that is not on the
 * list, a variable, SELECT INTO, a function in FROM, or a name that PostgreSQL could take for a call. It does
 * not look at which tables are named. */
const smew_sql_node *shard_find_forbidden(smew_sql_dialect dialect, const smew_sql_node *root);

/* The same test of one node in an expression, without its children. */
bool shard_allows_node(smew_sql_dialect dialect, const smew_sql_node *node);

bool shard_allows_function(smew_sql_dialect dialect, str name);
bool shard_allows_type(smew_sql_dialect dialect, str name);
