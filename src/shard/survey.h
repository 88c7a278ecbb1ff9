/* survey.h: the health of the backends, and the transactions in doubt on them. Looking changes nothing. */
#pragma once
#include "shard/cluster.h"

typedef struct {
    const shard_backend *backend;
    bool is_up;
    const char *detail; /* its version, or why it is down */
    bool can_prepare;   /* false where max_prepared_transactions is 0 */
} shard_health;

typedef struct {
    str id, backend;
    const char *outcome; /* what recovery will do, as a phrase */
} shard_doubt;

typedef struct {
    const shard_health *backends; /* one for each */
    const shard_doubt *doubts;
    size_t doubt_count;
} shard_survey;

/* A cluster that was not started reads the log without taking it, and can then only be closed. */
SMEW_CHECKED smew_status cluster_survey(shard_cluster *cluster, arena *a, shard_survey *out, smew_error *err);
