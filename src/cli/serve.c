/* serve.c: the `serve` command. */
#include "cli/kafka.h"
#include "cli/logs_options.h"
#include "cli/shards.h"
#include "server/server.h"

typedef struct {
    server_config config;
    cli_list cors_origins;
    kafka_settings kafka;
    shard_settings shards;
} serve_settings;

enum { DAY_SECONDS = 86400, MOST_CONNECTIONS = 100000 };

#define TEXT_OF(number) #number
#define DEFAULT(number, unit) " (default: " TEXT_OF(number) unit ")"
#define AT(member) offsetof(serve_settings, config.member)

static const cli_option serve_options[] = {
#define LISTENER(name, port, speaks)                                                                         \
    {#name, .kind = OPTION_TEXT, AT(addresses[LISTENER_##name]), "ADDRESS",                                  \
     "where to serve " speaks " (default: 127.0.0.1:" #port ")"},
#include "server/listeners.def"
#undef LISTENER
    {"token", .kind = OPTION_TEXT, AT(token), "TOKEN",
     "the token that may do everything (default: $SMEW_TOKEN, else one kept beside the database)"},
    {"no-auth", .kind = OPTION_FLAG, AT(no_auth), .help = "ask for no token; only on loopback"},
    {"cors-origin", .kind = OPTION_LIST, offsetof(serve_settings, cors_origins), "ORIGIN",
     "let pages from this origin call the server, such as https://app.example, or *; may be repeated"},
    {"tls-cert", .kind = OPTION_TEXT, AT(tls_certificate), "FILE",
     "a PEM certificate chain, for TLS on every listener"},
    {"tls-key", .kind = OPTION_TEXT, AT(tls_key), "FILE", "its PEM key"},
    {"async", .kind = OPTION_FLAG, AT(is_async),
     .help = "reply once a load is in the journal, and make it queryable a moment later"},
    {"log-lake", .kind = OPTION_FLAG, AT(has_log_lake),
     .help = "mine OTLP logs into the log lake, for the tenant in X-Scope-OrgID, and not into a table"},
    {"ingest-prefix", .kind = OPTION_TEXT, AT(ingest_prefix), "SCHEMA",
     "where a table goes if its name has no schema"},
    {"max-body", .kind = OPTION_SIZE, AT(max_body), "SIZE",
     "the largest body, before and after decompression" DEFAULT(SERVER_DEFAULT_BODY_MIB, "MiB")},
    {"max-body-memory", .kind = OPTION_SIZE, AT(max_body_memory), "SIZE",
     "memory for all bodies together" DEFAULT(SERVER_DEFAULT_BODY_MEMORY_MIB, "MiB")},
    {"max-queue", .kind = OPTION_SIZE, AT(max_queue), "SIZE",
     "input that may wait to be stored (default: 256MiB)"},
    {"max-connections", .kind = OPTION_NUMBER, AT(max_connections), "N",
     "connections for each listener" DEFAULT(SERVER_DEFAULT_CONNECTIONS, ""), .min = 1,
     .max = MOST_CONNECTIONS},
    {"idle-timeout", .kind = OPTION_NUMBER, AT(idle_seconds), "SECONDS",
     "close a connection that is silent for this long" DEFAULT(SERVER_DEFAULT_IDLE_SECONDS, ""), .min = 1,
     .max = 7 * DAY_SECONDS},
    {"query-timeout", .kind = OPTION_NUMBER, AT(query_seconds), "SECONDS",
     "stop a statement that takes this long" DEFAULT(SERVER_DEFAULT_QUERY_SECONDS, ""), .min = 1,
     .max = 7 * DAY_SECONDS},
    {"stop-timeout", .kind = OPTION_NUMBER, AT(stop_seconds), "SECONDS",
     "how long a stop waits for requests in flight" DEFAULT(SERVER_DEFAULT_STOP_SECONDS, ""), .min = 1,
     .max = DAY_SECONDS},
    {"maintain-every", .kind = OPTION_NUMBER, AT(maintain_seconds), "SECONDS",
     "the pause between rounds of \"smew maintain\"" DEFAULT(SERVER_DEFAULT_MAINTAIN_SECONDS, ""), .min = 1,
     .max = 7 * DAY_SECONDS},
    {"log-requests", .kind = OPTION_FLAG, AT(log_requests),
     .help = "log every request, and not only the server's failures"},
    {0},
};

/* A browser sends a scheme, a host and perhaps a port, so anything else could never match. */
static bool is_origin(const char *text) {
    const char *host = strstr(text, "://");
    for (const char *c = text; *c; c++)
        if (*c <= ' ' || *c > '~' || strchr("*?#,", *c)) return false;
    return host && host > text && host[3] && !strchr(host + 3, '/');
}

static smew_status check_settings(cli_context *cli, const server_config *config, smew_error *err) {
    if (!config->tls_certificate != !config->tls_key)
        return cli_usage_error(cli, err, "give both --tls-cert and --tls-key");
    if (config->no_auth && config->token)
        return cli_usage_error(cli, err, "give --token or --no-auth, not both");
    if (config->has_log_lake && strcmp(cli->store.path, ":memory:") == 0) return logs_refuse_database(err);
    if (logs_check_tuning(&config->log_tuning, err)) {
        cli->misused = true;
        return err->code;
    }
    for (size_t i = 0; i < config->cors_origin_count; i++) {
        const char *origin = config->cors_origins[i];
        bool is_any = strcmp(origin, "*") == 0;
        if (is_any && config->no_auth)
            return cli_usage_error(cli, err,
                                   "--no-auth with --cors-origin '*' would give the data to every web page");
        if (!is_any && !is_origin(origin))
            return cli_usage_error(cli, err,
                                   "--cors-origin takes a scheme and a host with no path, such as "
                                   "https://app.example or http://localhost:3000, and not \"%s\"",
                                   origin);
    }
    return SMEW_OK;
}

static smew_status run_serve(cli_context *cli, void *given, smew_error *err) {
    serve_settings *settings = given;
    server_config *config = &settings->config;
    config->cors_origins = settings->cors_origins.items;
    config->cors_origin_count = settings->cors_origins.count;
    smew_status rc = check_settings(cli, config, err);
    if (!rc) rc = shards_start(cli, &settings->shards, true, err);
    if (!rc) rc = kafka_run_server(cli, config, &settings->kafka, false, err);
    shards_close(cli);
    return rc;
}

const cli_command cli_serve_command = {
    .name = "serve",
    .operands = "",
    .summary = "take events and queries over the network",
    .description =
        "Serves the database until SIGTERM or Ctrl-C. With no address given, every listener starts on its\n"
        "default port; otherwise only those named do. An ADDRESS is HOST:PORT, HOST or PORT, and port 0\n"
        "takes a free one. A reply to a load means that its rows are on disk. With --brokers and --topic it\n"
        "also reads a topic, as \"smew kafka\" does.\n",
    .examples = "  smew serve\n"
                "  smew serve --http 9999 --no-auth\n"
                "  smew serve --http 0.0.0.0 --grpc 0.0.0.0 --tls-cert chain.pem --tls-key key.pem\n",
    .options = {{serve_options},
                {shard_option_rows, offsetof(serve_settings, shards)},
                {logs_tuning_options, AT(log_tuning)},
                {kafka_options, offsetof(serve_settings, kafka)},
                {engine_options, offsetof(serve_settings, kafka.where)}},
    .settings_size = sizeof(serve_settings),
    .run = run_serve,
};
