/* shards.c: the options for backends, and the `shards` command. */
#include "cli/shards.h"

#include "cli/jobs.h"
#include "cli/script.h"
#include "server/log.h"
#include "shard/survey.h"

const cli_option shard_option_rows[] = {
    {"backend", .kind = OPTION_LIST, offsetof(shard_settings, backends), "URL",
     "a MySQL or PostgreSQL server, as postgresql://user@host/db?name=s1; may be repeated"},
    {"shard", .kind = OPTION_LIST, offsetof(shard_settings, maps), "MAP",
     "a table on backends, as users:id:s1,s2 or countries:s1; may be repeated"},
    {"decision-log", .kind = OPTION_TEXT, offsetof(shard_settings, log_path), "FILE",
     "the log of two-phase commits (default: the database's path and .decisions)"},
    {0},
};

static void report_in_log(const char *event, const char *backend, const char *detail) {
    log_event(LOG_WARNING, event, {"backend", .text = str_of(backend)}, {"detail", .text = str_of(detail)});
}

static smew_status open_cluster(cli_context *cli, const shard_settings *settings, bool is_server,
                                smew_error *err) {
    buf path = {0};
    const char *base = cli->store.token_base ? cli->store.token_base : cli->store.path;
    if (strcmp(base, ":memory:") != 0) buf_printf(&path, "%s.decisions", base);
    shard_options options = {settings->backends.items,
                             settings->maps.items,
                             settings->backends.count,
                             settings->maps.count,
                             settings->log_path ? settings->log_path
                             : path.len         ? buf_cstr(&path)
                                                : NULL,
                             is_server ? report_in_log : NULL};
    smew_status rc = path.failed ? err_no_memory(err) : cluster_open(&options, &cli->store.cluster, err);
    cli->misused = rc == SMEW_INVALID;
    buf_free(&path);
    return rc;
}

/* Anyone on the machine can list a process's arguments. */
static void hide_passwords(const shard_settings *settings) {
    for (size_t i = 0; i < settings->backends.count; i++) {
        char *user = strstr(settings->backends.items[i], "://") + strlen("://"), *at = strrchr(user, '@');
        char *colon = at ? memchr(user, ':', (size_t)(at - user)) : NULL;
        if (colon) memset(colon + 1, '*', (size_t)(at - colon - 1));
    }
}

smew_status shards_start(cli_context *cli, const shard_settings *settings, bool is_server, smew_error *err) {
    if (!settings->backends.count && !settings->maps.count) return SMEW_OK;
    if (open_cluster(cli, settings, is_server, err)) return err->code;
    hide_passwords(settings);
    smew_status rc = cluster_start(cli->store.cluster, is_server, err);
    if (rc) shards_close(cli);
    return rc;
}

void shards_close(cli_context *cli) {
    cluster_close(cli->store.cluster);
    cli->store.cluster = NULL;
}

/* ---- The command ---- */

typedef struct {
    shard_settings shards;
    cli_output output;
    bool recovers;
} shards_settings;

static const cli_option shards_options[] = {
    {"recover", .kind = OPTION_FLAG, offsetof(shards_settings, recovers),
     .help = "first end the transactions in doubt, as a server does by itself"},
    {0},
};

static void put_doubts(sqlbuf *sql, const shard_survey *survey) {
    sqlbuf_raw(sql, "; FROM (VALUES ");
    for (const shard_doubt *d = survey->doubts; d < survey->doubts + survey->doubt_count; d++)
        sqlbuf_format(sql, "($s, $s, $s),", d->id, d->backend, str_of(d->outcome));
    sqlbuf_raw(sql, ") t(\"transaction\", backend, outcome)");
}

/* As queries for constants, so that they print as any other result does. A letter before them gives the
 * verdict. */
static smew_status put_survey(shard_cluster *cluster, sqlbuf *sql, smew_error *err) {
    arena scratch = {0};
    shard_survey survey;
    smew_status rc = cluster_survey(cluster, &scratch, &survey, err);
    size_t down = 0;
    for (size_t i = 0; !rc && i < cluster_size(cluster); i++) down += !survey.backends[i].is_up;
    sqlbuf_format(sql, "$qFROM (VALUES ", down ? STR("D") : STR("U"));
    for (size_t i = 0; !rc && i < cluster_size(cluster); i++) {
        const shard_health *health = &survey.backends[i];
        const shard_address *a = &health->backend->address;
        int64_t doubts = 0;
        for (size_t j = 0; j < survey.doubt_count; j++)
            doubts += str_equal(survey.doubts[j].backend, str_of(a->name));
        sqlbuf_format(sql, "($s, $s || ':$d/' || $s, $s, $d, $s || $s),", str_of(a->name), str_of(a->host),
                      (int64_t)a->port, str_of(a->database), health->is_up ? STR("up") : STR("down"), doubts,
                      str_of(health->detail),
                      health->is_up && !health->can_prepare
                          ? STR("; no two-phase commit, as max_prepared_transactions is 0")
                          : STR(""));
    }
    sqlbuf_raw(sql, ") t(backend, address, state, in_doubt, detail)");
    if (!rc && survey.doubt_count) put_doubts(sql, &survey);
    arena_free(&scratch);
    const char *text;
    return rc ? rc : sqlbuf_finish(sql, &text, err);
}

static smew_status survey_in_server(cli_context *cli, void *settings, local_job *job, smew_error *err) {
    (void)cli, (void)settings;
    if (!store_cluster(job->store))
        return err_set(err, SMEW_INVALID, -1, "the server that holds the database has no backends");
    sqlbuf sql = {0};
    smew_status rc = put_survey(store_cluster(job->store), &sql, err);
    if (!rc) rc = job_output(job, buf_str(&sql.text), err);
    sqlbuf_free(&sql);
    return rc;
}

static smew_status ask_server(cli_context *cli, shards_settings *settings, sqlbuf *sql, smew_error *err) {
    local_client *client;
    if (client_connect(cli->store.path, &client, err)) return err->code;
    if (!client)
        return cli_usage_error(cli, err, "no server holds \"%s\", so give the backends with --backend",
                               cli->store.path);
    client_job job = {0};
    smew_status rc = jobs_send(client, &cli_shards_command, cli, settings, &job, err);
    client_close(client);
    sql->text = job.output;
    return rc;
}

static smew_status look(cli_context *cli, const shards_settings *settings, sqlbuf *sql, smew_error *err) {
    smew_status rc = open_cluster(cli, &settings->shards, false, err);
    if (!rc) hide_passwords(&settings->shards);
    if (!rc && settings->recovers) rc = cluster_recover(cli->store.cluster, err);
    if (!rc) rc = put_survey(cli->store.cluster, sql, err);
    shards_close(cli);
    return rc;
}

static smew_status run_shards(cli_context *cli, void *given, smew_error *err) {
    shards_settings *settings = given;
    sqlbuf sql = {0};
    smew_status rc = settings->shards.backends.count ? look(cli, settings, &sql, err)
                                                     : ask_server(cli, settings, &sql, err);
    cli_database printer = {.options.path = ":memory:"};
    if (!rc && sql.text.len)
        rc = script_run_text(&printer, &settings->output, str_skip(buf_str(&sql.text), 1), err);
    if (!rc && *buf_cstr(&sql.text) != 'U') rc = err_set(err, SMEW_IO, -1, "not every backend is up");
    database_close(&printer);
    sqlbuf_free(&sql);
    return rc;
}

const cli_command cli_shards_command = {
    .name = "shards",
    .operands = "",
    .summary = "show the backends' health, and transactions in doubt",
    .description =
        "Shows each backend, and then any prepared transactions with what will become of them. With no\n"
        "--backend it asks the server that holds the database. The exit status is 1 if a backend is down.\n",
    .examples = "  smew shards\n"
                "  smew shards --backend 'mysql://app@db1/shop?name=s1' --backend "
                "'mysql://app@db2/shop?name=s2' --recover\n",
    .options = {{shard_option_rows, offsetof(shards_settings, shards)},
                {shards_options},
                {output_options, offsetof(shards_settings, output)}},
    .settings_size = sizeof(shards_settings),
    .run = run_shards,
    .run_in_server = survey_in_server,
};
