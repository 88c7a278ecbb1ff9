/* jobs.h: a command that needs more than SQL, while a server holds the database. It sends its settings to
 * the server, where its `run_in_server` does the work on the database. */
#pragma once
#include "cli/command.h"
#include "server/local/client.h"
#include "server/local/job.h"

/* `run_in_server` is given these settings, and `cli`'s operands, threads and memory limit. */
SMEW_CHECKED smew_status jobs_send(local_client *client, const cli_command *command, const cli_context *cli,
                                   const void *settings, client_job *job, smew_error *err);

/* A server's `run_job`. */
smew_status jobs_run(local_job *job, smew_error *err);
