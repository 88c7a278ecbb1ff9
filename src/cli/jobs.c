/* jobs.c: a job's words are the command's name, each option's name and value, an empty word, and the
 * operands. The option tables say how to write and read them, so a new option needs nothing here. */
#include "cli/jobs.h"

#include <inttypes.h>

#include "server/local/message.h"

static const cli_command *const commands[] = {
#define COMMAND(name) &(name),
#include "cli/commands.def"
#undef COMMAND
};

static const cli_option limit_options[] = {
    {"threads", .kind = OPTION_NUMBER, offsetof(cli_context, store.threads), "N"},
    {"memory-limit", .kind = OPTION_SIZE, offsetof(cli_context, store.memory_limit), "SIZE"},
    {0},
};

static void put_pair(buf *words, const cli_option *row, const char *value) {
    message_put_text(words, str_of(row->name));
    message_put_text(words, str_of(value));
}

/* A field that is zero stays so on the other side. */
static void put_option(buf *words, const cli_option *row, const void *field) {
    const cli_list *list = field;
    char number[32];
    switch (row->kind) {
    case OPTION_FLAG:
        if (*(const bool *)field) put_pair(words, row, "");
        break;
    case OPTION_TEXT:
        if (*(const char *const *)field) put_pair(words, row, *(const char *const *)field);
        break;
    case OPTION_LIST:
        for (size_t i = 0; i < list->count; i++) put_pair(words, row, list->items[i]);
        break;
    case OPTION_NUMBER:
        snprintf(number, sizeof number, "%u", *(const unsigned *)field);
        if (*number != '0') put_pair(words, row, number);
        break;
    case OPTION_SIZE:
        snprintf(number, sizeof number, "%" PRIu64 "B", *(const uint64_t *)field);
        if (*number != '0') put_pair(words, row, number);
        break;
    case OPTION_CHOICE: put_pair(words, row, row->choices[*(const unsigned *)field]); break;
    }
}

static void put_options(buf *words, const cli_option *rows, const void *settings) {
    for (const cli_option *row = rows; row && row->name; row++)
        put_option(words, row, (const char *)settings + row->offset);
}

smew_status jobs_send(local_client *client, const cli_command *command, const cli_context *cli,
                      const void *settings, client_job *job, smew_error *err) {
    buf words = {0};
    message_put_text(&words, str_of(command->name));
    put_options(&words, limit_options, cli);
    for (size_t i = 0; i < CLI_MAX_OPTION_TABLES; i++)
        put_options(&words, command->options[i].rows, (const char *)settings + command->options[i].offset);
    message_put_text(&words, STR(""));
    for (size_t i = 0; i < cli->operands.count; i++) message_put_text(&words, str_of(cli->operands.items[i]));
    smew_status rc = words.failed ? err_no_memory(err) : client_run_job(client, buf_str(&words), job, err);
    buf_free(&words);
    return rc;
}

static smew_status unknown(const char *word, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "the server that holds the database does not know \"%s\"", word);
    err_hint(err, "It is another build of smew. Restart it with this one.");
    return SMEW_INVALID;
}

static const cli_option *find_option(const cli_option *rows, const char *name) {
    for (const cli_option *row = rows; row && row->name; row++)
        if (strcmp(row->name, name) == 0) return row;
    return NULL;
}

static smew_status take_option(const cli_command *command, const char *const *pair, cli_context *cli,
                               char *settings, arena *a, smew_error *err) {
    const cli_option *row = find_option(limit_options, pair[0]);
    void *filled = cli;
    for (size_t i = 0; !row && i < CLI_MAX_OPTION_TABLES; i++) {
        row = find_option(command->options[i].rows, pair[0]);
        filled = settings + command->options[i].offset;
    }
    return row ? options_apply(row, *pair[1] ? pair[1] : NULL, filled, a, err) : unknown(pair[0], err);
}

smew_status jobs_run(local_job *job, smew_error *err) {
    const char *name = job->word_count ? job->words[0] : "";
    const cli_command *command = NULL;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i]->run_in_server && strcmp(commands[i]->name, name) == 0) command = commands[i];
    if (!command) return unknown(name, err);

    cli_context cli = {.store = {store_path(job->store), .threads = job->run.threads,
                                 .memory_limit = store_memory_limit(job->store)}};
    char *settings = arena_alloc(&job->memory, 1, command->settings_size);
    smew_status rc = settings ? SMEW_OK : err_no_memory(err);
    size_t at = 1;
    for (; !rc && at + 1 < job->word_count && *job->words[at]; at += 2)
        rc = take_option(command, job->words + at, &cli, settings, &job->memory, err);
    while (!rc && ++at < job->word_count)
        if (!options_list_add(&cli.operands, job->words[at], &job->memory)) rc = err_no_memory(err);
    if (!rc && cli.operands.count < command->min_operands)
        rc = cli_usage_error(&cli, err, "the job has no operand");
    if (cli.store.threads) job->run.threads = cli.store.threads;
    return rc ? rc : command->run_in_server(&cli, settings, job, err);
}
