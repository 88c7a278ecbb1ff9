/* keeper.h: the thread that looks after the database. It reopens it after a fatal error, and maintains its
 * tables as `smew maintain` does. */
#pragma once
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool is_running, is_woken;
    int64_t cached_at_open; /* bytes, for its own thread */
} server_keeper;

struct server;
void keeper_init(server_keeper *keeper);
SMEW_CHECKED smew_status keeper_start(struct server *s, smew_error *err);
void keeper_stop(server_keeper *keeper); /* accepts one that was not started */

/* Has it check the database now. Any thread may call it. */
void keeper_wake(server_keeper *keeper);
