/* job.h: a command's work on the database, run inside the server. The command keeps its files, and the job
 * asks it for their bytes. What the words of a job mean is up to the server's `run_job`. */
#pragma once
#include "ingest/input.h"
#include "server/lease.h"
#include "store/rows.h"

typedef struct local_job {
    const char *const *words;
    size_t word_count;
    store *store;
    duckdb_connection con; /* interrupted when the job is cancelled */
    load_run run;          /* its counters reach the command's progress bar */
    arena memory;

    /* Private. */
    int fd;
    pthread_mutex_t send_lock, tick_lock;
    pthread_cond_t has_ended;
    bool is_over;
    buf received;
} local_job;

/* The command's source at `index`. If memory runs out, that shows in the job's arena. */
input_source job_source(local_job *job, size_t index, const char *name);

/* Adds to the command's output. */
SMEW_CHECKED smew_status job_output(local_job *job, str bytes, smew_error *err);

/* Has the command report a failure that does not end the job. */
void job_warn(local_job *job, const smew_error *failure);

/* For host.c. */
SMEW_CHECKED smew_status job_run(server *s, const server_lease *lease, int fd, str request, smew_error *err);
