/* progress.h: watches a load from a thread of its own. It draws a bar if standard error is a terminal,
 * and turns Ctrl-C or SIGTERM into an orderly cancellation. */
#pragma once
#include <duckdb.h>
#include <pthread.h>
#include <signal.h>

#include "base/buf.h"
#include "store/rows.h"

typedef struct {
    load_run run;
    pthread_mutex_t lock; /* guards `con` */
    duckdb_connection con;
    pthread_t thread;
    bool is_watching;
    atomic_bool is_done;
    sigset_t signals, earlier_mask;
    double started, seconds; /* seconds is set by progress_end */
} progress;

/* Call it before any other thread starts, so that they all leave the signals to the watcher. */
void progress_begin(progress *p, unsigned threads);

/* The connection to interrupt on a cancellation; NULL before it is closed. */
void progress_watch(progress *p, duckdb_connection con);

void progress_end(progress *p);

/* Appends 1234567 as 1.2 MB. */
void progress_put_size(buf *out, double bytes);
