/* arweave.c: the `arweave` command. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/servers.h"
#include "gateway/arweave/arweave.h"
#include "server/server.h"

typedef struct {
    arweave_options options;
    server_config config;
} arweave_settings;

#define AT(member) offsetof(arweave_settings, member)

static const cli_option options[] = {
    {"parquet", .kind = OPTION_TEXT, AT(options.parquet), "DIR",
     "the exports: the folder that holds blocks/, transactions/ and tags/ (default: $PARQUET_DATA_PATH)"},
    {"sqlite", .kind = OPTION_TEXT, AT(options.sqlite), "DIR",
     "the folder that holds core.db and bundles.db"},
    {"http", .kind = OPTION_TEXT, AT(config.addresses[LISTENER_http]), "ADDRESS", "where to serve",
     .fallback = "127.0.0.1:4000"},
    {"trusted-node", .kind = OPTION_TEXT, AT(options.trusted_node), "URL",
     "where to fetch missing keys and signatures"},
    {"trusted-node-timeout", .kind = OPTION_NUMBER, AT(options.node_timeout_ms), "MS",
     "the most that a page waits for that node", .min = 1, .fallback = "5000"},
    {"no-index", .kind = OPTION_FLAG, AT(config.has_no_index), .help = "neither build nor use side indexes"},
    {"query-timeout", .kind = OPTION_NUMBER, AT(options.query_seconds), "SECONDS",
     "stop a query that takes this long", .min = 1, .max = 86400, .fallback = "60"},
    {"log-requests", .kind = OPTION_FLAG, AT(config.log_requests),
     .help = "log every request, and not only the server's failures"},
    {0},
};

/* Without --parquet it is set up as the gateway is, whose paths start from its own folder. */
static smew_status read_environment(cli_context *cli, arweave_options *o, smew_error *err) {
    const char *enabled = getenv("DUCKDB_GQL_ENABLED"), *path = getenv("PARQUET_DATA_PATH");
    bool has_switch = enabled && *enabled, has_path = path && *path;
    if (has_switch && strcmp(enabled, "true") != 0)
        return cli_usage_error(
            cli, err, "DUCKDB_GQL_ENABLED turns this backend off; set it to true, or give --parquet");
    if (!has_switch && !has_path)
        return cli_usage_error(cli, err, "give --parquet, or set DUCKDB_GQL_ENABLED=true");
    o->parquet = has_path ? path : "data/datasets/default";
    if (!o->sqlite && access("data/sqlite", F_OK) == 0) o->sqlite = "data/sqlite";
    return SMEW_OK;
}

static smew_status serve(const arweave_settings *settings, smew_error *err) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    server *s;
    smew_status rc = server_start(&settings->config, &s, err);
    if (rc) return rc;
    servers_print_welcome(s);
    int received;
    sigwait(&stops, &received);
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL); /* a second one ends it at once */
    return server_stop(s, err);
}

static smew_status run_arweave(cli_context *cli, void *given, smew_error *err) {
    arweave_settings *settings = given;
    server_config *config = &settings->config;
    config->store = cli->store;
    config->query_seconds = settings->options.query_seconds;
    if (config->has_no_index) config->store.path = ":memory:";
    smew_status rc = settings->options.parquet ? SMEW_OK : read_environment(cli, &settings->options, err);
    if (!rc) rc = arweave_open(&settings->options, &config->arweave, err);
    if (!rc) rc = serve(settings, err);
    arweave_close(config->arweave);
    return rc;
}

const cli_command cli_arweave_command = {
    .name = "arweave",
    .operands = "",
    .summary = "serve an Arweave gateway's GraphQL API from its files",
    .description = "Answers transaction, transactions, block and blocks at /graphql, from an ar-io-node "
                   "gateway's Parquet\n"
                   "exports and its live SQLite files, which it only reads. The data is public, so it asks "
                   "for no token.\n"
                   "Side indexes are built in the background, in smew's own database.\n",
    .examples =
        "  smew arweave --parquet data/datasets/default --sqlite data/sqlite\n"
        "  DUCKDB_GQL_ENABLED=true smew arweave --http 0.0.0.0:4000 --db /var/lib/smew/index.duckdb\n",
    .options = {{options}},
    .settings_size = sizeof(arweave_settings),
    .run = run_arweave,
};
