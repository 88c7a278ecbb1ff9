/* coordinator.h: a cluster's insides, for the files of this folder.
 *
 * A transaction's id is smew-COORDINATOR-RUN-NUMBER, at most 55 bytes. Its branch on a backend adds that
 * backend's index, since two may share a server: 'id.2' in PostgreSQL, and 'id','2' in MySQL. */
#pragma once
#include "base/lookup.h"
#include "shard/decisions.h"
#include "shard/schema.h"

#define COORDINATOR_PREFIX "smew-"

struct shard_cluster {
    shard_backend *backends;
    size_t backend_count;
    shard_map *maps;
    schema_slot *slots; /* one for each map */
    size_t map_count;
    const char **participants; /* for each backend, what the log calls it: name@address */
    const char *log_path;
    void (*report)(const char *event, const char *backend, const char *detail);
    arena memory;

    pthread_mutex_t enum_lock; /* for the next two */
    lookup enums;              /* the names that were found to be one */
    arena enum_names;

    uint64_t run;
    _Atomic uint64_t last_number; /* of a client or a transaction */

    pthread_mutex_t lock; /* for opening the log, and for the keeper's sleep */
    decision_log *_Atomic log;
    pthread_cond_t has_work;
    bool is_wanted;
    atomic_bool is_stopping;
    bool has_keeper;
    pthread_t keeper;
    shard_set reported_down, checked; /* the keeper's */
};

/* Opens the log, unless it is open. */
SMEW_CHECKED smew_status coordinator_open_log(shard_cluster *cluster, decisions_mode mode, smew_error *err);

/* Says that these backends may hold a prepared branch which only recovery will end. */
void coordinator_hand_off(shard_cluster *cluster, shard_set backends);

void coordinator_put_branch(sqlbuf *sql, smew_sql_dialect dialect, str id, str suffix);

/* One round over every backend. False if something is left to do. */
bool recovery_run(shard_cluster *cluster);

/* Ends what is left on one backend, so that a read there sees every acknowledged commit. */
SMEW_CHECKED smew_status recovery_catch_up(shard_cluster *cluster, shard_backend *backend, smew_error *err);
