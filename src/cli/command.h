/* command.h: what a command is. To add one, define a cli_command in a file of its own and give it a row
 * in commands.def. */
#pragma once
#include "cli/options.h"
#include "store/store.h"

/* What every command is given. */
typedef struct {
    store_options store; /* from --db or $SMEW_DB, --threads and --memory-limit */
    cli_list operands;
    char *const *argv;
    bool misused; /* set by cli_usage_error */
} cli_context;

/* Fails as err_set does, but with exit status 2. */
#define cli_usage_error(cli, err, ...) ((cli)->misused = true, err_set(err, SMEW_INVALID, -1, __VA_ARGS__))

enum { CLI_MAX_OPTION_TABLES = 6 };

struct local_job;

typedef struct {
    const char *name;
    const char *operands; /* as in the usage line: FILE... */
    size_t min_operands, max_operands;
    const char *summary;     /* one phrase, for the list of commands */
    const char *description; /* for --help; whole lines */
    const char *examples;    /* whole lines, indented by two spaces */

    /* Commands can share a table. Each fills the struct at `offset` in the command's settings. */
    struct {
        const cli_option *rows;
        size_t offset;
    } options[CLI_MAX_OPTION_TABLES];
    size_t settings_size;

    /* A failure is rendered for it, and exits with status 1. SIGPIPE is ignored, so writes see EPIPE. */
    smew_status (*run)(cli_context *cli, void *settings, smew_error *err);

    /* For a command that calls jobs_send. It runs on a thread of the server, so it opens none of the user's
     * files and prints nothing. */
    smew_status (*run_in_server)(cli_context *cli, void *settings, struct local_job *job, smew_error *err);
} cli_command;

#define COMMAND(name) extern const cli_command name;
#include "cli/commands.def"
#undef COMMAND
