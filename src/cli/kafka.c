/* kafka.c: the `kafka` command. It is a server with no listeners, so a database of its own is
 * maintained, and other commands can use it meanwhile. */
#include "cli/kafka.h"
#include "cli/lake_build.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/jobs.h"
#include "cli/servers.h"
#include "kafka/consumer.h"
#include "kafka/health.h"
#include "kafka/millpond.h"
#include "kafka/properties.h"
#include "server/server.h"
#include "shred/json.h"

enum { POLL_SIZE = 1000, LONGEST_TOPIC = 249, LARGEST_PROPERTIES_FILE = 1 << 20 };

#define AT(member) offsetof(kafka_settings, member)

const cli_option kafka_options[] = {
    {"brokers", .kind = OPTION_TEXT, AT(brokers), "HOST:PORT,...", "the Kafka brokers to start from"},
    {"topic", .kind = OPTION_LIST, AT(topics), "NAME", "the Kafka topic to read"},
    {"table", 't', OPTION_TEXT, AT(table), "NAME", .help = "the topic's table (default: named after it)"},
    {"group", .kind = OPTION_TEXT, AT(group), "NAME",
     "the consumer group, whose offsets also say where a new table starts (default: one of smew's own)"},
    {"replicas", .kind = OPTION_NUMBER, AT(replicas), "N",
     "join no group, and share the partitions among this many processes by --ordinal", .min = 1},
    {"ordinal", .kind = OPTION_TEXT, AT(ordinal), "N",
     "which of them this is, from 0, or a name such as smew-2"},
    {"start", .kind = OPTION_TEXT, AT(start), "PLACE",
     "where to read a partition that has no offset: earliest (the default) or latest"},
    {"kafka-config", .kind = OPTION_TEXT, AT(properties_file), "FILE",
     "librdkafka's settings as NAME=VALUE lines, such as those for SASL and TLS"},
    {"kafka-option", 'X', OPTION_LIST, AT(properties), "NAME=VALUE",
     .help = "one such setting; $SMEW_KAFKA_PASSWORD gives sasl.password"},
    {"flush-size", .kind = OPTION_SIZE, AT(flush_size), "SIZE", "commit at this much input (default: 32MiB)"},
    {"flush-ms", .kind = OPTION_NUMBER, AT(flush_ms), "N",
     "commit this long after the last commit (default: 1000, or 5000 on a lake)", .min = 1},
    {"columns", .kind = OPTION_TEXT, AT(columns), "LIST",
     "also store any of partition,offset,key,time, as _partition, _offset, _key and _time"},
    {"type", .kind = OPTION_LIST, AT(load.types), "COLUMN=TYPE", "pin a column's type, as for ingest"},
    {"keep-types", .kind = OPTION_FLAG, AT(load.keep_types),
     .help = "never widen a column of numbers or times to text"},
    {"max-depth", .kind = OPTION_NUMBER, AT(load.max_depth), "N",
     "the most keys in a column's name (default: 16)", .min = 1, .max = JSON_MAX_NESTING},
    {"max-columns", .kind = OPTION_NUMBER, AT(load.max_columns), "N", "the most columns (default: 4096)",
     .min = 1, .max = 100000},
    {0},
};

static const cli_option own_options[] = {
    {"until-end", .kind = OPTION_FLAG, AT(until_end), .help = "stop once what the topic now holds is stored"},
    {"http", .kind = OPTION_TEXT, AT(health_address), "ADDRESS", "serve /healthz, /readyz and /metrics here"},
    {"millpond", .kind = OPTION_FLAG, AT(is_millpond),
     .help = "take Millpond's environment variables, and keep its table's shape and its metrics' names"},
    {0},
};

/* The first option that was given, other than `but`, or NULL. */
static const char *first_among(const cli_option *rows, const void *settings, const char *but) {
    for (const cli_option *row = rows; row->name; row++) {
        static const char zeros[sizeof(uint64_t)];
        size_t size = row->kind == OPTION_FLAG     ? sizeof(bool)
                      : row->kind == OPTION_NUMBER ? sizeof(unsigned)
                                                   : sizeof zeros;
        if (memcmp((const char *)settings + row->offset, zeros, size) != 0 && strcmp(row->name, but) != 0)
            return row->name;
    }
    return NULL;
}

static const char *first_given(const kafka_settings *settings, const char *but) {
    const char *name = first_among(kafka_options, settings, but);
    return name ? name : first_among(engine_options, &settings->where, but);
}

static smew_status read_properties_file(const char *path, kafka_config *config, arena *a, smew_error *err) {
    input_source source = {.name = path, .path = path};
    _Atomic uint64_t bytes_read = 0;
    const atomic_bool never = false;
    input *in = NULL;
    buf text = {0};
    smew_status rc = input_open(&source, &(input_options){NULL, &bytes_read, {&never, &never}}, &in, err);
    if (!rc) rc = input_fill(in, &text, LARGEST_PROPERTIES_FILE, err);
    if (!rc && text.len >= LARGEST_PROPERTIES_FILE)
        rc =
            err_set(err, SMEW_LIMIT, -1, "\"%s\" is larger than 1 MiB, the limit for Kafka's settings", path);
    if (!rc) rc = properties_parse(config, buf_str(&text), path, a, err);
    input_close(in);
    buf_free(&text);
    return rc;
}

/* A client's file may name the brokers, the group and the start too. */
static smew_status read_properties(cli_context *cli, const kafka_settings *settings, kafka_config *config,
                                   arena *a, smew_error *err) {
    smew_status rc =
        settings->properties_file ? read_properties_file(settings->properties_file, config, a, err) : SMEW_OK;
    const char *password = getenv("SMEW_KAFKA_PASSWORD");
    if (password && *password) properties_add(config, STR("sasl.password"), str_of(password), a);
    for (size_t i = 0; !rc && i < settings->properties.count; i++) {
        char *argument = (char *)settings->properties.items[i]; /* which every user of the machine can read */
        if (!properties_add_pair(config, str_of(argument), a))
            rc = cli_usage_error(cli, err, "--kafka-option takes NAME=VALUE, such as security.protocol=ssl");
        if (properties_is_secret(argument)) memset(argument, '*', strlen(argument));
    }
    if (rc) return rc;
    config->brokers = settings->brokers ? settings->brokers : properties_find(config, "bootstrap.servers");
    config->group = settings->group ? settings->group : properties_find(config, "group.id");
    const char *start = settings->start ? settings->start : properties_find(config, "auto.offset.reset");
    config->starts_latest = start && str_equal_fold(str_of(start), STR("latest"));
    if (start && !config->starts_latest && !str_equal_fold(str_of(start), STR("earliest")))
        return cli_usage_error(cli, err, "--start takes earliest or latest, and not \"%s\"", start);
    return config->brokers ? SMEW_OK : cli_usage_error(cli, err, "name Kafka's brokers with --brokers");
}

static smew_status read_columns(cli_context *cli, str list, unsigned *out, smew_error *err) {
    static const char *const names[] = {"partition", "offset", "key", "time"}; /* as kafka_column has them */
    for (bool has_more = true; has_more;) {
        str name = str_trim(str_take_until(&list, ',', &has_more));
        size_t i = 0;
        while (i < COUNT_OF(names) && !str_equal_fold(name, str_of(names[i]))) i++;
        if (i == COUNT_OF(names))
            return cli_usage_error(
                cli, err, "--columns takes partition, offset, key and time, and not \"%.*s\"", STR_ARG(name));
        *out |= 1u << i;
    }
    return SMEW_OK;
}

static smew_status read_ordinal(cli_context *cli, const kafka_settings *settings, kafka_config *config,
                                smew_error *err) {
    if (!settings->replicas != !settings->ordinal)
        return cli_usage_error(cli, err, "give both --replicas and --ordinal");
    if (!(config->replicas = settings->replicas)) return SMEW_OK;
    const char *dash = strrchr(settings->ordinal, '-'),
               *digits = dash && dash != settings->ordinal ? dash + 1 : settings->ordinal;
    char *end;
    unsigned long long ordinal = strtoull(digits, &end, 10);
    if (!ascii_is_digit(*digits) || *end || ordinal >= config->replicas)
        return cli_usage_error(cli, err, "--ordinal must end in a number from 0 to %u, and is \"%s\"",
                               config->replicas - 1, settings->ordinal);
    config->ordinal = (unsigned)ordinal;
    return SMEW_OK;
}

/* In a form that needs no quotes in SQL. */
static const char *table_after(const char *topic, arena *a) {
    buf name = {0};
    if (ascii_is_digit(*topic)) buf_put(&name, '_');
    for (const char *c = topic; *c; c++) buf_put(&name, *c == '.' || *c == '-' ? '_' : *c);
    return buf_keep(&name, a).ptr;
}

static smew_status read_settings(cli_context *cli, const kafka_settings *settings, kafka_config *config,
                                 arena *a, smew_error *err) {
    if (settings->topics.count != 1) return cli_usage_error(cli, err, "name one Kafka topic with --topic");
    config->topic = settings->topics.items[0];
    config->is_shared = cli->store.lake.url != NULL;
    config->table = settings->table ? settings->table : table_after(config->topic, a);
    config->flush_bytes =
        settings->flush_size ? settings->flush_size : (uint64_t)KAFKA_DEFAULT_FLUSH_MIB << 20;
    config->flush_ms = settings->flush_ms  ? settings->flush_ms
                       : config->is_shared ? KAFKA_SHARED_FLUSH_MS
                                           : KAFKA_LOCAL_FLUSH_MS;
    config->poll_size = POLL_SIZE;
    ingest_request request;
    smew_status rc = load_options_request(cli, &settings->load, a, &request, err);
    if (!rc) rc = load_options_engine(cli, &settings->where, &request, err);
    if (!rc) config->load = ingest_load_request(&request, (store_name){0}, false);
    if (!rc) rc = read_properties(cli, settings, config, a, err);
    if (!rc && settings->columns) rc = read_columns(cli, str_of(settings->columns), &config->columns, err);
    return rc ? rc : read_ordinal(cli, settings, config, err);
}

/* With --engine, the table is in the database, to try Millpond's settings out with no lake. */
static smew_status read_millpond(cli_context *cli, const kafka_settings *settings, kafka_config *config,
                                 unsigned *port, arena *a, smew_error *err) {
    const char *option = first_given(settings, "engine");
    if (option)
        return cli_usage_error(cli, err, "--millpond reads the environment, and does not take --%s", option);
    ingest_request request = {0};
    smew_status rc = load_options_engine(cli, &settings->where, &request, err);
    config->load.engine = request.engine;
    bool has_lake = cli->store.lake.url || !request.engine || request.engine == ENGINE_DUCKLAKE;
    if (!rc && has_lake) lake_build_take_over(cli->argv);
    return rc ? rc : millpond_read(environ, config, has_lake ? &cli->store : NULL, port, a, err);
}

static smew_status check_topic(const char *topic, smew_error *err) {
    size_t len = strspn(topic, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    if (!topic[len] && len <= LONGEST_TOPIC) return SMEW_OK;
    return err_set(
        err, SMEW_INVALID, -1,
        "\"%s\" is not a topic's name, which has up to 249 letters, digits, dots, dashes and underscores",
        topic);
}

static void put_metrics(void *metrics, buf *out) { kafka_metrics_put_text(metrics, out); }
static void on_consumer_end(void) { kill(getpid(), SIGUSR1); }

static smew_status run_until_signal(server_config *config, kafka_consumer *consumer, bool is_alone,
                                    const sigset_t *stops, smew_error *err) {
    server *s;
    smew_status rc = server_start(config, &s, err);
    if (rc) return rc;
    if (!is_alone) servers_print_welcome(s);
    int received = SIGUSR1;
    if (consumer) rc = consumer_start(consumer, s, is_alone ? on_consumer_end : NULL, err);
    if (!rc) sigwait(stops, &received);
    if (received != SIGUSR1)
        log_event(LOG_INFO, "stopping",
                  {"signal", .text = received == SIGINT ? STR("SIGINT") : STR("SIGTERM")});
    sigset_t again = *stops; /* a second one ends it at once, which loses nothing either */
    sigdelset(&again, SIGUSR1);
    pthread_sigmask(SIG_UNBLOCK, &again, NULL);
    smew_error later;
    if (!rc) rc = consumer_stop(consumer, err);
    smew_status stop_rc = server_stop(s, rc ? &later : err);
    if (!rc && !stop_rc && !is_alone) log_write(LOG_INFO, "stopped", NULL, 0);
    return rc ? rc : stop_rc;
}

smew_status kafka_run_server(cli_context *cli, server_config *config, const kafka_settings *settings,
                             bool is_alone, smew_error *err) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    if (is_alone) sigaddset(&stops, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);

    arena memory = {0};
    kafka_config source = {.until_end = settings->until_end};
    kafka_consumer *consumer = NULL;
    kafka_health *health = NULL;
    unsigned port = HEALTH_DEFAULT_PORT;
    smew_status rc = SMEW_OK;
    if (is_alone || first_given(settings, "")) {
        rc = settings->is_millpond ? read_millpond(cli, settings, &source, &port, &memory, err)
                                   : read_settings(cli, settings, &source, &memory, err);
        if (!rc) rc = memory.failed ? err_no_memory(err) : check_topic(source.topic, err);
        if (!rc) rc = consumer_new(&source, &consumer, err);
    }
    /* Millpond's probes come from outside its pod. */
    const char *address = settings->health_address ? settings->health_address
                          : source.is_millpond     ? "0.0.0.0"
                                                   : NULL;
    if (!rc && address) rc = health_start(address, port, consumer_metrics(consumer), &health, err);
    config->store = cli->store;
    /* DuckDB's caller spins while another thread waits for the catalog, and a lake scales by processes. */
    if (is_alone && cli->store.lake.url && !cli->store.threads) config->store.threads = 1;
    config->run_job = jobs_run;
    /* A lake is everyone's, and each of many consumers would rewrite the same files. */
    config->skips_maintenance = is_alone && cli->store.lake.url;
    config->put_more_metrics = consumer ? put_metrics : NULL;
    config->more_metrics = consumer ? consumer_metrics(consumer) : NULL;
    if (!rc) rc = run_until_signal(config, consumer, is_alone, &stops, err);
    health_stop(health);
    consumer_free(consumer);
    buf_free(&source.properties);
    arena_free(&memory);
    return rc;
}

static smew_status run_kafka(cli_context *cli, void *settings, smew_error *err) {
    return kafka_run_server(cli, &(server_config){.has_no_listeners = true, .no_auth = true}, settings, true,
                            err);
}

const cli_command cli_kafka_command = {
    .name = "kafka",
    .operands = "--brokers B --topic T",
    .summary = "copy a Kafka topic into a table, exactly once",
    .description =
        "Reads JSON messages into a table until SIGTERM or Ctrl-C. Offsets commit with their rows, so a "
        "crash\n"
        "neither loses nor repeats a record. A message that cannot be stored goes to _smew.rejects. On a "
        "lake,\n"
        "run the same command on more machines and they share the partitions. \"smew serve\" takes the same\n"
        "options, to consume beside its listeners.\n",
    .examples = "  smew kafka --brokers localhost:9092 --topic events --until-end\n"
                "  smew kafka --kafka-config client.properties --topic events --columns key,time\n"
                "  smew kafka --brokers kafka:9092 --topic events --lake postgresql://db/lake --data-path "
                "s3://events/\n"
                "  smew kafka --millpond\n",
    .options = {{kafka_options}, {engine_options, AT(where)}, {own_options}},
    .settings_size = sizeof(kafka_settings),
    .run = run_kafka,
};
