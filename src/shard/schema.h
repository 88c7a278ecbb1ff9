/* schema.h: mapped tables as their backends describe them, cached for a few seconds. */
#pragma once
#include "shard/cluster.h"

/* A description lives until the cluster closes. It is replaced only if the table has changed. */
typedef struct {
    pthread_mutex_t lock;
    const shard_table *table; /* NULL if it has to be read */
    struct schema_version *versions;
    int64_t read_at;
    uint64_t era; /* schema_forget ends one */
} schema_slot;

SMEW_CHECKED smew_status schema_find(shard_cluster *cluster, const shard_map *map, schema_slot *slot,
                                     const shard_table **out, smew_error *err);
void schema_forget(schema_slot *slot);
void schema_close(schema_slot *slot);

/* The backends that can describe a table: where it lies on both kinds, MySQL's collation places its rows. */
shard_set schema_sources(const shard_cluster *cluster, const shard_map *map);

/* With no cache. */
SMEW_CHECKED smew_status schema_read(shard_cluster *cluster, shard_link *link, const shard_map *map, arena *a,
                                     const shard_table **out, smew_error *err);
