/* indexer.h: the thread that keeps the Arweave side index up with the exports. Its failures are only logged,
 * since queries are right without the index. */
#pragma once
#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct {
    pthread_t thread;
    bool is_running;
} server_indexer;

struct server;
SMEW_CHECKED smew_status indexer_start(struct server *s, smew_error *err);

/* Call it once the server is stopping and its leases have been interrupted. It accepts one that was not
 * started. */
void indexer_stop(server_indexer *indexer);
