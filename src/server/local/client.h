/* client.h: a command's end of the local socket. */
#pragma once
#include "ingest/input.h"
#include "query/remote.h"
#include "store/rows.h"

typedef struct local_client local_client;

/* *out is NULL, and that is no failure, unless a server of this user holds the database and answers. */
SMEW_CHECKED smew_status client_connect(const char *database, local_client **out, smew_error *err);

/* The server rolls back an open transaction. Close the session first. */
void client_close(local_client *client);

/* For query_session_open_remote. */
query_remote *client_remote(local_client *client);

/* Whether the connection has ended. A transaction that was open then reads as aborted. */
bool client_is_lost(const local_client *client);

/* For an error about a locked database: says so in its hint if another user's server holds it. */
void client_explain_lock(const char *database, smew_error *err);

/* What a command brings to a job. Any member may be zero. */
typedef struct {
    const input_source *sources; /* with paths */
    size_t source_count;
    load_run *run; /* follows the job's counters. It cancels the job, as query_interrupt also does */
    void (*warn)(const smew_error *failure);
    int file;   /* for the output */
    buf output; /* if there is no file; the caller frees it */
} client_job;

/* Runs a job (job.h), which ends the connection. `words` are texts as message_put_text writes them. */
SMEW_CHECKED smew_status client_run_job(local_client *client, str words, client_job *job, smew_error *err);
