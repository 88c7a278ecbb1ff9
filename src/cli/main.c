/* main.c: finds the command, reads its options, and turns its outcome into an exit status. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/suggest.h"
#include "cli/command.h"
#include "cli/generate.h"
#include "cli/lake_build.h"
#include "cli/terminal.h"
#include "server/local/client.h"

enum { EXIT_USAGE = 2 };

static const cli_command *const commands[] = {
#define COMMAND(name) &(name),
#include "cli/commands.def"
#undef COMMAND
};

typedef struct {
    cli_context cli;
    bool help, version;
    const cli_command *command;
    void *settings;
} invocation;

static const cli_option global_options[] = {
    {"db", .kind = OPTION_TEXT, offsetof(invocation, cli.store.path), "PATH",
     "the database file (default: $SMEW_DB, else smew.duckdb)"},
    {"lake", .kind = OPTION_TEXT, offsetof(invocation, cli.store.lake.url), "URL",
     "use a DuckLake instead, whose catalog is FILE, sqlite:FILE or postgresql://USER@HOST/DATABASE"},
    {"data-path", .kind = OPTION_TEXT, offsetof(invocation, cli.store.lake.data_path), "PATH",
     "where a new lake keeps its files: a folder, or s3://BUCKET/PREFIX"},
    {"threads", .kind = OPTION_NUMBER, offsetof(invocation, cli.store.threads), "N",
     "threads to use (default: one for each core)", .min = 1, .max = 1024},
    {"memory-limit", .kind = OPTION_SIZE, offsetof(invocation, cli.store.memory_limit), "SIZE",
     "memory to use before spilling to disk, such as 1GB"},
    {"help", 'h', OPTION_FLAG, offsetof(invocation, help), .help = "show this help"},
    {"version", 'V', OPTION_FLAG, offsetof(invocation, version), .help = "show the version"},
    {0},
};

const cli_program cli_this_program = {"turns JSON events into typed tables, and queries them with SQL",
                                      commands, COUNT_OF(commands), global_options};

static void print_overview(FILE *out) {
    fprintf(out, "smew %s.\n\nUsage: smew [OPTIONS] COMMAND [ARGUMENTS]\n\nCommands:\n",
            cli_this_program.summary);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nOptions, before or after the command:\n", out);
    options_print_help(out, global_options);
    fputs("\nExamples:\n"
          "  smew ingest events.ndjson\n"
          "  smew describe events\n"
          "  smew sql 'SELECT count(*) FROM events'\n\n"
          "\"smew COMMAND --help\" describes one command.\n",
          out);
}

static void print_command_help(const cli_command *command) {
    printf("Usage: smew %s %s [OPTIONS]\n\n%s\nOptions:\n", command->name, command->operands,
           command->description);
    for (size_t i = 0; i < CLI_MAX_OPTION_TABLES && command->options[i].rows; i++)
        options_print_help(stdout, command->options[i].rows);
    options_print_help(stdout, global_options);
    printf("\nExamples:\n%s", command->examples);
}

static smew_status find_command(const char *name, const cli_command **out, smew_error *err) {
    suggestion near = {.typed = str_of(name)};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        suggest_consider(&near, str_of(commands[i]->name));
        if (strcmp(name, commands[i]->name) != 0) continue;
        *out = commands[i];
        return SMEW_OK;
    }
    err_fill(err, SMEW_INVALID, -1, "unknown command \"%s\"", name);
    if (near.best.ptr) err_hint(err, "Did you mean \"smew %.*s\"?", STR_ARG(near.best));
    return SMEW_INVALID;
}

static smew_status check_operands(const cli_command *command, cli_list operands, smew_error *err) {
    if (operands.count < command->min_operands)
        return err_set(err, SMEW_INVALID, -1, "\"smew %s\" needs %s", command->name, command->operands);
    if (operands.count <= command->max_operands) return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "unexpected argument \"%s\"", operands.items[command->max_operands]);
    err_hint(err, "The usage is \"smew %s %s\". Put quotes around an argument that holds spaces.",
             command->name, command->operands);
    return SMEW_INVALID;
}

static smew_status parse_command(invocation *call, cli_arguments *args, smew_error *err) {
    const cli_command *command = call->command;
    call->settings = arena_alloc(args->memory, 1, command->settings_size);
    if (!call->settings) return err_no_memory(err);
    cli_option_set sets[1 + CLI_MAX_OPTION_TABLES] = {{global_options, call}};
    size_t count = 1;
    smew_status rc = SMEW_OK;
    for (size_t i = 0; !rc && i < CLI_MAX_OPTION_TABLES && command->options[i].rows; i++) {
        sets[count].rows = command->options[i].rows;
        sets[count].settings = (char *)call->settings + command->options[i].offset;
        rc = options_set_fallbacks(sets[count++], err);
    }
    for (const char *operand; !rc && !(rc = options_parse(args, sets, count, &operand, err)) && operand;)
        if (!options_list_add(&call->cli.operands, operand, args->memory)) rc = err_no_memory(err);
    return rc || call->help || call->version ? rc : check_operands(command, call->cli.operands, err);
}

/* The shell leaves the tilde in --db=~/logs.duckdb, and DuckDB would expand it where smew does not. */
static smew_status expand_home(const char **path, arena *memory, smew_error *err) {
    const char *home = getenv("HOME");
    if (!home || !str_starts_with(str_of(*path), STR("~/"))) return SMEW_OK;
    char *expanded = arena_raw(memory, strlen(home) + strlen(*path), 1);
    if (!expanded) return err_no_memory(err);
    stpcpy(stpcpy(expanded, home), *path + 1);
    *path = expanded;
    return SMEW_OK;
}

/* Every user of the machine can read a process's arguments, and this one may hold a password. */
static smew_status take_lake(store_options *options, bool has_db, arena *memory, smew_error *err) {
    ducklake_options *lake = &options->lake;
    if (!lake->url)
        return lake->data_path ? err_set(err, SMEW_INVALID, -1, "--data-path needs --lake") : SMEW_OK;
    char *argument = (char *)lake->url;
    if (!(lake->url = arena_copy(memory, str_of(argument)).ptr)) return err_no_memory(err);
    if (strpbrk(argument, "=@")) memset(argument, '*', strlen(argument));
    if (has_db) options->token_base = options->path;
    options->path = ":memory:";
    ducklake_read_environment(&lake->s3);
    return SMEW_OK;
}

static smew_status parse_arguments(invocation *call, cli_arguments *args, smew_error *err) {
    const cli_option_set globals = {global_options, call};
    const char *name, *from_environment = getenv("SMEW_DB");
    const char *fallback = from_environment && *from_environment ? from_environment : "smew.duckdb";
    call->cli.store.path = fallback;
    smew_status rc = options_parse(args, &globals, 1, &name, err);
    if (rc && !*err->hint) err_hint(err, "A command's own options go after its name. See \"smew --help\".");
    if (!rc && name && strcmp(name, "help") == 0) {
        call->help = true;
        rc = options_parse(args, &globals, 1, &name, err);
    }
    if (rc || !name) return rc;
    rc = find_command(name, &call->command, err);
    if (!rc) rc = parse_command(call, args, err);
    bool has_db = call->cli.store.path != fallback;
    if (!rc) rc = expand_home(&call->cli.store.path, args->memory, err);
    if (!rc && call->cli.store.lake.url) lake_build_take_over(call->cli.argv);
    return rc ? rc : take_lake(&call->cli.store, has_db, args->memory, err);
}

static smew_status run(invocation *call, smew_error *err) {
    if (call->version)
        printf("smew %s (DuckDB %s)\n", SMEW_VERSION, duckdb_library_version());
    else if (!call->command)
        print_overview(call->help ? stdout : stderr);
    else if (call->help)
        print_command_help(call->command);
    else
        return call->command->run(&call->cli, call->settings, err);
    return fflush(stdout) == 0 || errno == EPIPE ? SMEW_OK : err_errno(err, "could not write the output");
}

/* A closed standard stream would lend its number to the database file, and results would be written over
 * the data. Each is filled with one that cannot be written. */
static void fill_closed_streams(void) {
    int fd;
    while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO) continue;
    if (fd >= 0) close(fd);
}

int main(int argc, char **argv) {
    fill_closed_streams();
    setlocale(LC_CTYPE, "C.UTF-8"); /* all of smew's text is UTF-8, whatever the environment says */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is an error like a full disk */

    arena memory = {0};
    invocation call = {.cli.argv = argv};
    smew_error err;
    smew_status rc = parse_arguments(&call, &(cli_arguments){argv + (argc > 0), .memory = &memory}, &err);
    call.cli.misused = rc || (!call.command && !call.help && !call.version);
    if (!rc) rc = run(&call, &err);
    if (rc && call.cli.misused && !*err.hint)
        err_hint(&err, "See \"smew %s%s--help\".", call.command ? call.command->name : "",
                 call.command ? " " : "");
    if (rc == SMEW_BUSY) client_explain_lock(call.cli.store.path, &err);
    if (rc) terminal_report(&err);
    arena_free(&memory);
    return call.cli.misused ? EXIT_USAGE : rc ? EXIT_FAILURE : EXIT_SUCCESS;
}
