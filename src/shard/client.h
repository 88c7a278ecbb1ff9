/* client.h: one session's use of a cluster: its links, and its transaction. It belongs to the session's
 * thread, though a link that it has taken may be used on any. */
#pragma once
#include "shard/cluster.h"

typedef struct shard_client shard_client;

shard_cluster *client_cluster(const shard_client *client);

bool shard_is_default_schema(smew_sql_dialect dialect, str name);

/* The map that a PATH names, or NULL. It may be qualified by the default schema, main or public. */
const shard_map *shard_map_of(const shard_cluster *cluster, smew_sql_dialect dialect,
                              const smew_sql_node *path);

/* The table behind a map, from a cache or else from any one of its backends. Call it before taking links. */
SMEW_CHECKED smew_status shard_describe(shard_client *client, const shard_map *map, const shard_table **out,
                                        smew_error *err);

/* A link to read from: in a transaction the pinned one, and otherwise one from the pool. Hold at most one for
 * each backend, and take them in rising order. */
SMEW_CHECKED smew_status shard_take(shard_client *client, unsigned backend, shard_link **out,
                                    smew_error *err);

/* Rows may be left unread. Accepts NULL. */
void shard_give_back(shard_client *client, shard_link *link);
