/* cluster.h: all the backends and maps of a process, with its decision log and the thread that checks health
 * and runs recovery. Any thread may use a cluster. */
#pragma once
#include "shard/map.h"

typedef struct shard_cluster shard_cluster;

typedef struct {
    const char *const *urls, *const *maps; /* the values of --backend and --shard */
    size_t url_count, map_count;
    const char *log_path; /* NULL for none: no transaction can then write to two backends */

    /* Told of what an operator should know, on any thread. May be NULL. */
    void (*report)(const char *event, const char *backend, const char *detail);
} shard_options;

/* Checks the options, and reaches no backend. */
SMEW_CHECKED smew_status cluster_open(const shard_options *options, shard_cluster **out, smew_error *err);
void cluster_close(shard_cluster *cluster);

/* Runs recovery once, and then keeps it running. A server makes the log now, and fails if it cannot have it;
 * a command waits until a transaction needs it. */
SMEW_CHECKED smew_status cluster_start(shard_cluster *cluster, bool is_server, smew_error *err);

/* Takes the log, if there is one, and runs recovery once. */
SMEW_CHECKED smew_status cluster_recover(shard_cluster *cluster, smew_error *err);

size_t cluster_size(const shard_cluster *cluster);
shard_backend *cluster_backend(shard_cluster *cluster, unsigned index);

const shard_map *cluster_maps(const shard_cluster *cluster, size_t *count);
const shard_map *cluster_find_map(const shard_cluster *cluster, str name); /* in any case; or NULL */

/* Those of the set that speak the dialect. */
shard_set cluster_speaking(const shard_cluster *cluster, shard_set set, smew_sql_dialect dialect);

/* A link of smew's own to any one of the set, for backend_give_back. */
SMEW_CHECKED smew_status cluster_take_any(shard_cluster *cluster, shard_set set, shard_link **out,
                                          smew_error *err);

/* Whether PostgreSQL's backends have an enum of this name, which is given as SQL. False if none can be asked.
 */
bool cluster_has_enum(shard_cluster *cluster, str name);

/* Has every table described again when it is next used. */
void cluster_forget_tables(shard_cluster *cluster);
