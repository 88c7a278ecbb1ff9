/* logs.c: the `logs` command. */
#include <errno.h>
#include <malloc.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/suggest.h"
#include "cli/jobs.h"
#include "cli/load_options.h"
#include "cli/logs_options.h"
#include "cli/logs_text.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/receipt.h"
#include "cli/terminal.h"
#include "ingest/writers.h"

enum { BLOCK_BYTES = 256 << 10 };

typedef struct {
    const char *tenant, *from, *encoding;
    unsigned format;
    bool escapes;
    const char *texts[LOGS_ARGUMENT_COUNT];
    bool flags[LOGS_ARGUMENT_COUNT];
    logs_tuning tuning;
} logs_settings;

#define IS_FLAG(value) _Generic(value, char * : false, default : true)

static const cli_option logs_options[] = {
    {"tenant", .kind = OPTION_TEXT, offsetof(logs_settings, tenant), "NAME",
     "whose logs (default: " LOGS_DEFAULT_TENANT "; for stats and check, everyone's)"},
    {"format", .kind = OPTION_CHOICE, offsetof(logs_settings, format), "FORMAT", "how to print",
     .choices = (const char *const[]){"text", "json", "ndjson", NULL}, .fallback = "text"},
    {"from", .kind = OPTION_TEXT, offsetof(logs_settings, from), "DIR",
     "read this folder, which has data/ and audit/, and no database"},
#define LOGS_ARGUMENT(member, name, value, kinds, help)                                                      \
    {name, .kind = IS_FLAG(value) ? OPTION_FLAG : OPTION_TEXT,                                               \
     IS_FLAG(value) ? offsetof(logs_settings, flags[LOGS_ARGUMENT_##member])                                 \
                    : offsetof(logs_settings, texts[LOGS_ARGUMENT_##member]),                                \
     value, help},
#include "logs/arguments.def"
#undef LOGS_ARGUMENT
    {"escape", .kind = OPTION_FLAG, offsetof(logs_settings, escapes),
     .help = "show control characters in lines as escapes, as a terminal always gets them"},
    {"encoding", .kind = OPTION_TEXT, offsetof(logs_settings, encoding), "NAME",
     "convert the input to UTF-8 from this, such as UTF-16 (default: keep its bytes)"},
    {0},
};

const cli_option logs_tuning_options[] = {
#define LOGS_SETTING(member, option, help)                                                                   \
    {option, .kind = OPTION_TEXT, offsetof(logs_tuning, texts[LOGS_SETTING_##member]), "N", help},
#include "logs/settings.def"
#undef LOGS_SETTING
    {0},
};

static bool is_ingest(const cli_context *cli) { return strcmp(cli->operands.items[0], "ingest") == 0; }

static smew_status misuse(cli_context *cli, smew_status rc) {
    cli->misused |= rc == SMEW_INVALID;
    return rc;
}

/* ---- Ingest ---- */

static str tenant_of(const logs_settings *settings) {
    return str_of(settings->tenant ? settings->tenant : LOGS_DEFAULT_TENANT);
}

static smew_status load(logs_target target, const logs_settings *settings, const input_source *sources,
                        size_t count, int64_t started, buf *shown, smew_error *err) {
    logs_receipt outcome = {0};
    target.tenant = tenant_of(settings);
    target.tuning = settings->tuning;
    smew_status rc = logs_load_text(&target, sources, count, settings->encoding, &outcome, err);
    if (!rc)
        logs_put_receipt(shown, &outcome, target.tenant, (double)(clock_micros() - started) / CLOCK_SECOND,
                         settings->format != LOGS_TEXT);
    return rc;
}

static smew_status ingest_in_server(const cli_context *cli, const logs_settings *settings, local_job *job,
                                    smew_error *err) {
    size_t count = cli->operands.count - 1;
    input_source *sources = arena_raw(&job->memory, count, sizeof *sources);
    for (size_t i = 0; sources && i < count; i++) sources[i] = job_source(job, i, cli->operands.items[i + 1]);
    if (job->memory.failed) return err_no_memory(err);
    buf shown = {0};
    smew_status rc = load((logs_target){job->store, job->con, .run = &job->run}, settings, sources, count,
                          clock_micros(), &shown, err);
    if (!rc) rc = job_output(job, buf_str(&shown), err);
    buf_free(&shown);
    return rc;
}

static smew_status ingest_alone(const cli_context *cli, const logs_settings *settings,
                                const ingest_request *inputs, client_job *job, smew_error *err) {
    int64_t started = clock_micros();
    /* Each hour's batch frees what the next will need, and fresh pages cost a tenth of the time. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    store *s;
    smew_status rc = writers_open_store(&cli->store, &s, err);
    if (rc) return rc;
    rc = load((logs_target){s, .run = job->run}, settings, inputs->sources, inputs->source_count, started,
              &job->output, err);
    store_close(s);
    return rc;
}

static smew_status check_ingest(cli_context *cli, const logs_settings *settings, smew_error *err) {
    if (cli->operands.count < 2)
        return cli_usage_error(cli, err, "\"smew logs ingest\" needs FILE..., or - for standard input");
    if (settings->from) return cli_usage_error(cli, err, "--from only reads a lake");
    for (logs_argument i = 0; i < LOGS_ARGUMENT_COUNT; i++)
        if (settings->texts[i] || settings->flags[i])
            return cli_usage_error(cli, err, "\"ingest\" does not take --%s", logs_arguments[i].name);
    smew_status rc = logs_check_tenant(tenant_of(settings), err);
    return misuse(cli, rc ? rc : logs_check_tuning(&settings->tuning, err));
}

static smew_status ingest(cli_context *cli, const logs_settings *settings, smew_error *err) {
    arena memory = {0};
    ingest_request inputs;
    local_client *client = NULL;
    cli_context files = {.operands = {cli->operands.items + 1, cli->operands.count - 1}},
                sent = {.store = cli->store};
    smew_status rc = check_ingest(cli, settings, err);
    if (!rc) rc = load_options_request(&files, &(load_settings){0}, &memory, &inputs, err);
    for (size_t i = 0; !rc && i <= inputs.source_count; i++)
        if (!options_list_add(&sent.operands, i ? inputs.sources[i - 1].name : "ingest", &memory))
            rc = err_no_memory(err);
    if (!rc) rc = client_connect(cli->store.path, &client, err);
    if (!rc) {
        progress watcher;
        client_job job = {inputs.sources, inputs.source_count, .run = &watcher.run};
        progress_begin(&watcher, cli->store.threads);
        rc = ingest_measure(&inputs, &watcher.run, err);
        if (!rc)
            rc = client ? jobs_send(client, &cli_logs_command, &sent, settings, &job, err)
                        : ingest_alone(cli, settings, &inputs, &job, err);
        progress_end(&watcher);
        if (!rc) rc = receipt_print_text(&job.output, settings->format != LOGS_TEXT, err);
        buf_free(&job.output);
    }
    client_close(client);
    arena_free(&memory);
    return rc;
}

/* ---- Reports ---- */

static smew_status find_kind(const char *name, logs_kind *out, smew_error *err) {
    suggestion near = {.typed = str_of(name)};
    suggest_consider(&near, STR("ingest"));
    for (*out = 0; *out < LOGS_KIND_COUNT; ++*out) {
        if (strcmp(name, logs_kind_name(*out)) == 0) return SMEW_OK;
        suggest_consider(&near, str_of(logs_kind_name(*out)));
    }
    err_fill(err, SMEW_INVALID, -1,
             "expected ingest, templates, search, drift, cat, stats or check, and not \"%s\"", name);
    if (near.best.ptr) err_hint(err, "Did you mean \"smew logs %.*s\"?", STR_ARG(near.best));
    return SMEW_INVALID;
}

static smew_status read_request(cli_context *cli, const logs_settings *settings, logs_request *out,
                                smew_error *err) {
    *out = (logs_request){.format = settings->format, .from = settings->from};
    if (settings->tenant) out->tenant = str_of(settings->tenant);
    for (logs_argument i = 0; i < LOGS_ARGUMENT_COUNT; i++)
        out->arguments[i] = settings->flags[i] ? "" : settings->texts[i];
    if (misuse(cli, find_kind(cli->operands.items[0], &out->kind, err))) return SMEW_INVALID;
    size_t most_operands = 1 + (out->kind == LOGS_SEARCH && !settings->texts[LOGS_ARGUMENT_text]);
    if (cli->operands.count > most_operands)
        return cli_usage_error(cli, err, "unexpected argument \"%s\"", cli->operands.items[most_operands]);
    if (cli->operands.count == 2) out->arguments[LOGS_ARGUMENT_text] = cli->operands.items[1];
    for (logs_setting i = 0; i < LOGS_SETTING_COUNT; i++)
        if (settings->tuning.texts[i])
            return cli_usage_error(cli, err, "--%s goes with \"ingest\"", logs_tuning_options[i].name);
    if (settings->encoding) return cli_usage_error(cli, err, "--encoding goes with \"ingest\"");
    return misuse(cli, logs_check_request(out, err));
}

static void print_note(const smew_error *note) {
    terminal_print(stderr, str_of(note->message));
    fputc('\n', stderr);
}

/* To the server's job if there is one, and else to standard output. */
static smew_status print_report(store *s, duckdb_connection con, const logs_request *request, bool escapes,
                                local_job *job, const load_run *run, smew_error *err) {
    logs_report *report;
    smew_status rc = logs_report_open(s, con, request, &report, err);
    if (rc) return rc;
    if (!logs_report_has_tenant(report)) {
        smew_error note;
        str tenant = request->tenant.ptr ? request->tenant : STR(LOGS_DEFAULT_TENANT);
        err_fill(&note, SMEW_INVALID, -1,
                 "The tenant \"%.*s\" has no logs. \"smew logs stats\" lists those that do.",
                 STR_ARG(tenant));
        job ? job_warn(job, &note) : print_note(&note);
    }
    logs_printer printer = {request, .escapes_lines = escapes};
    cli_output output = {0};
    buf block = {0};
    for (bool is_done = false; !rc && !is_done && !output.closed; block.len = 0) {
        rc = run->cancelled ? err_set(err, SMEW_CANCELLED, -1, "interrupted")
                            : logs_print(&printer, report, &block, BLOCK_BYTES, &is_done, err);
        if (!rc) rc = job ? job_output(job, buf_str(&block), err) : output_flush(&output, &block, err);
    }
    buf_free(&block);
    logs_report_close(report);
    return rc;
}

static smew_status report_alone(const cli_context *cli, const logs_request *request, bool escapes,
                                smew_error *err) {
    store_options options = {request->from ? ":memory:" : cli->store.path, !request->from, cli->store.threads,
                             .memory_limit = cli->store.memory_limit};
    if (!request->from && access(options.path, F_OK) && errno == ENOENT) {
        err_fill(err, SMEW_INVALID, -1, "there is no database \"%s\"", options.path);
        err_hint(err, "\"smew logs ingest FILE\" makes it, and --db names another.");
        return SMEW_INVALID;
    }
    store *s;
    duckdb_connection con = NULL;
    smew_status rc = store_open(&options, &s, err);
    if (!rc) rc = store_connect(s, &con, err);
    if (!rc) rc = print_report(s, con, request, escapes, NULL, &(load_run){0}, err);
    duckdb_disconnect(&con);
    store_close(s);
    return rc;
}

static smew_status run_logs(cli_context *cli, void *given, smew_error *err) {
    logs_settings *settings = given;
    if (!settings->from && strcmp(cli->store.path, ":memory:") == 0) return logs_refuse_database(err);
    if (is_ingest(cli)) return ingest(cli, settings, err);
    logs_request request;
    local_client *client = NULL;
    settings->escapes |= isatty(STDOUT_FILENO);
    smew_status rc = read_request(cli, settings, &request, err);
    if (!rc && !request.from) rc = client_connect(cli->store.path, &client, err);
    if (rc || !client) return rc ? rc : report_alone(cli, &request, settings->escapes, err);
    rc = jobs_send(client, &cli_logs_command, cli, settings,
                   &(client_job){.warn = print_note, .file = STDOUT_FILENO}, err);
    client_close(client);
    return rc == SMEW_IO && strstr(err->message, strerror(EPIPE))
               ? SMEW_OK
               : rc; /* the reader has gone, as `head` does */
}

static smew_status logs_in_server(cli_context *cli, void *given, local_job *job, smew_error *err) {
    logs_settings *settings = given;
    if (is_ingest(cli)) return ingest_in_server(cli, settings, job, err);
    logs_request request;
    settings->from = NULL;
    smew_status rc = read_request(cli, settings, &request, err);
    return rc ? rc : print_report(job->store, job->con, &request, settings->escapes, job, &job->run, err);
}

const cli_command cli_logs_command = {
    .name = "logs",
    .operands = "ingest FILE... | templates | search [TEXT] | drift | cat | stats | check",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "turn log lines into templates, and count, search and watch them",
    .description = "  ingest     stores lines of text, plain or compressed; - is standard input\n"
                   "  templates  counts the lines of each template, with a sparkline\n"
                   "  search     finds lines by time, severity, template, trace id and text\n"
                   "  drift      lists the templates that are new, or have changed\n"
                   "  cat        gives back the bytes that were ingested, in order\n"
                   "  stats      shows each tenant's counters\n"
                   "  check      reads every file, and verifies it\n\n"
                   "The options from --similarity-threshold on go with ingest, and stay with the tenant.\n",
    .examples = "  smew logs ingest app.log 'old/*.log.gz'\n"
                "  smew logs templates --since 2h --severity warn\n"
                "  smew logs search 'timed out' --newest-first --limit 20\n"
                "  smew logs drift --since 1d\n"
                "  smew logs cat --from /mnt/lake --tenant acme\n",
    .options = {{logs_options}, {logs_tuning_options, offsetof(logs_settings, tuning)}},
    .settings_size = sizeof(logs_settings),
    .run = run_logs,
    .run_in_server = logs_in_server,
};
