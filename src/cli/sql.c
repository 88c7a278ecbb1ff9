/* sql.c: the `sql` command. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/script.h"
#include "cli/shards.h"
#include "cli/shell.h"
#include "shard/cluster.h"

typedef struct {
    cli_output output;
    cli_list files;
    database_language language;
    shard_settings shards;
} sql_settings;

static const cli_option sql_options[] = {
    {"file", 'f', OPTION_LIST, offsetof(sql_settings, files), "FILE",
     .help = "run a script, or - for standard input; may be repeated"},
    {"dialect", .kind = OPTION_CHOICE, offsetof(sql_settings, language), "DIALECT",
     "whose SQL the statements are; auto is the first backend's, or else duckdb",
     .choices = (const char *const[]){"duckdb", "postgresql", "postgres", "mysql", "auto", NULL},
     .fallback = "auto"},
    {0},
};

static database_language choose_language(const cli_context *cli, const sql_settings *settings) {
    if (settings->language != DATABASE_AUTO) return settings->language;
    if (!cli->store.cluster) return DATABASE_DUCKDB;
    return cluster_speaking(cli->store.cluster, shard_only(0), SMEW_SQL_MYSQL) ? DATABASE_MYSQL
                                                                               : DATABASE_POSTGRESQL;
}

static smew_status run_sql(cli_context *cli, void *context, smew_error *err) {
    sql_settings *settings = context;
    const char *query = cli->operands.count ? cli->operands.items[0] : NULL;
    if (query && settings->files.count) return cli_usage_error(cli, err, "give a QUERY or --file, not both");
    bool interactive = !query && !settings->files.count && isatty(STDIN_FILENO);
    interrupt_catch(!interactive);

    if (shards_start(cli, &settings->shards, false, err)) return err->code;
    cli_database db = {.options = cli->store, .language = choose_language(cli, settings)};
    smew_status rc = SMEW_OK;
    if (interactive)
        rc = shell_run(&db, &settings->output, err);
    else if (query && strcmp(query, "-") != 0)
        rc = script_run_text(&db, &settings->output, str_of(query), err);
    else if (!settings->files.count)
        rc = script_run_file(&db, &settings->output, "-", err);
    for (size_t i = 0; !rc && i < settings->files.count; i++)
        rc = script_run_file(&db, &settings->output, settings->files.items[i], err);

    if (rc && query && access(query, R_OK) == 0) err_hint(err, "To run a script, use --file %s", query);
    if (!rc && database_in_transaction(&db))
        fputs("warning: the transaction had no COMMIT, so it was rolled back\n", stderr);
    database_close(&db);
    shards_close(cli);
    return rc;
}

const cli_command cli_sql_command = {
    .name = "sql",
    .operands = "[QUERY]",
    .max_operands = 1,
    .summary = "run SQL, or open a shell",
    .description = "Runs QUERY, a script, or standard input, and stops at the first error.\n"
                   "With none of them on a terminal, opens a shell.\n",
    .examples = "  smew sql 'SELECT \"attr.ns\", count(*) FROM mongod GROUP BY 1 ORDER BY 2 DESC'\n"
                "  smew sql 'FROM events' --format csv > events.csv\n"
                "  smew sql --file report.sql --format ndjson\n"
                "  smew --db logs.duckdb sql\n",
    .options = {{output_options, offsetof(sql_settings, output)},
                {output_screen_options, offsetof(sql_settings, output)},
                {sql_options},
                {shard_option_rows, offsetof(sql_settings, shards)}},
    .settings_size = sizeof(sql_settings),
    .run = run_sql,
};
