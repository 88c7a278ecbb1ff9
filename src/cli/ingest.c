/* ingest.c: the `ingest` command. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/jobs.h"
#include "cli/load_options.h"
#include "cli/progress.h"
#include "cli/receipt.h"
#include "ingest/transform.h"
#include "ingest/writers.h"
#include "shred/scan.h"

typedef struct {
    const char *table;
    engine_settings where;
    load_settings load;
} ingest_settings;

static const cli_option ingest_options[] = {
    {"table", 't', OPTION_TEXT, offsetof(ingest_settings, table), "NAME",
     .help = "the table to load (default: named after the first file)"},
    {0},
};

/* The file's name without its folder and extensions, in a form that needs no quotes in SQL. */
static str name_after(const char *path, arena *a) {
    static const char *const extensions[] = {".gz",   ".gzip",   ".zst",   ".zstd", ".txt",   ".log",
                                             ".json", ".ndjson", ".jsonl", ".pb",   ".binpb", ".proto"};
    const char *slash = strrchr(path, '/');
    str stem = str_of(strcmp(path, "-") == 0 ? "stdin" : slash ? slash + 1 : path);
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        str extension = str_of(extensions[i]);
        if (stem.len > extension.len && str_equal_fold(str_skip(stem, stem.len - extension.len), extension))
            stem.len -= extension.len;
    }
    char *name = arena_raw(a, stem.len + 1, 1), *p = name;
    if (!name) return (str){0};
    if (!stem.len || ascii_is_digit(stem.ptr[0])) *p++ = '_';
    bool is_utf8 = scan_scalar.is_utf8(stem);
    for (size_t i = 0; i < stem.len; i++) {
        char c = stem.ptr[i], lower = ascii_lower(c);
        *p++ =
            ascii_is_digit(c) || (lower >= 'a' && lower <= 'z') || (is_utf8 && (uint8_t)c >= 0x80) ? c : '_';
    }
    return str_between(name, p);
}

/* The database and the table that a load goes to. */
typedef struct {
    const store_options *database;
    str name;
    progress *watcher;
    arena *memory;
    store *store;
    duckdb_connection con;
    load_request load;
    table_options options;
    smew_status rc;
    smew_error err;
} target;

static void *open_target(void *context) {
    target *t = context;
    smew_status rc = writers_open_store(t->database, &t->store, &t->err);
    if (!rc) rc = store_connect(t->store, &t->con, &t->err);
    progress_watch(t->watcher, t->con);
    if (!rc) rc = table_resolve(t->con, t->name, true, t->memory, &t->load.table, &t->err);
    if (!rc) rc = store_check_load(t->con, &t->load, &t->options, &t->err);
    if ((t->rc = rc)) t->watcher->run.cancelled = true;
    return NULL;
}

/* DuckDB takes some 50 ms to start. A database that is yet to be made has no stored option or transform to
 * wait for, so the input is shredded meanwhile. */
static smew_status shred_and_open(target *t, ingest_request *request, str transform_name, store_rows *rows,
                                  const char *folder, ingest_receipt *outcome, smew_error *err) {
    load_run *run = &t->watcher->run;
    pthread_t opener;
    bool is_new = run->threads > 1 && !t->database->lake.url && access(t->database->path, F_OK) != 0;
    smew_status rc = is_new ? transform_apply(NULL, transform_name, t->memory, request, err) : SMEW_OK;
    if (rc) return rc;
    bool overlaps = is_new && pthread_create(&opener, NULL, open_target, t) == 0;
    if (!overlaps) open_target(t);
    if (!is_new && !t->rc) rc = transform_apply(t->con, transform_name, t->memory, request, err);
    uint32_t max_depth =
        (overlaps ? catalog_overlay(request->options, TABLE_DEFAULTS) : t->options).max_depth;
    if (overlaps || (!rc && !t->rc)) rc = ingest_shred(request, max_depth, folder, run, rows, outcome, err);
    if (overlaps) pthread_join(opener, NULL);
    if (t->rc) *err = t->err;
    if (!t->rc && !rc && t->options.max_depth != max_depth)
        return err_set(err, SMEW_BUSY, -1,
                       "another process made the table meanwhile, with another --max-depth");
    return t->rc ? t->rc : rc;
}

static smew_status load(cli_context *cli, ingest_request *request, str transform_name, str table_text,
                        progress *watcher, arena *a, store_name *table, ingest_receipt *outcome,
                        smew_error *err) {
    target t = {.database = &cli->store,
                .name = table_text,
                .watcher = watcher,
                .memory = a,
                .load = ingest_load_request(request, (store_name){.name = table_text}, false)};
    store_rows rows = {0};
    char *folder = store_choose_spill_folder(&cli->store);
    smew_status rc = folder ? shred_and_open(&t, request, transform_name, &rows, folder, outcome, err)
                            : err_no_memory(err);
    if (!rc) rc = store_load(t.store, t.con, &t.load, &rows, &watcher->run, &outcome->changes, err);
    *table = t.load.table;
    rows_free(&rows);
    free(folder);
    progress_watch(watcher, NULL);
    duckdb_disconnect(&t.con);
    if (rc) store_remove_if_new(t.store);
    store_close(t.store);
    return rc;
}

static receipt receipt_of(const ingest_receipt *outcome, store_name table, double seconds) {
    return (receipt){
        .load = outcome, .target = table.name, .rejects_place = STR("_smew.rejects"), .seconds = seconds};
}

static smew_status ingest_alone(cli_context *cli, const ingest_settings *settings, ingest_request *request,
                                arena *a, smew_error *err) {
    ingest_receipt outcome = {0};
    store_name table = {0};
    progress watcher;
    progress_begin(&watcher, cli->store.threads);
    watcher.run.is_alone = true;
    smew_status rc = load(cli, request, load_options_transform(&settings->load), str_of(settings->table),
                          &watcher, a, &table, &outcome, err);
    progress_end(&watcher);
    receipt r = receipt_of(&outcome, table, watcher.seconds);
    if (!rc) rc = receipt_print(&r, settings->load.json, err);
    ingest_receipt_free(&outcome);
    return rc;
}

/* Its operands are the names of the command's sources. */
static smew_status ingest_in_server(cli_context *cli, void *given, local_job *job, smew_error *err) {
    const ingest_settings *settings = given;
    int64_t started = clock_micros();
    cli_list names = cli->operands;
    cli->operands.count = 0;
    input_source *sources = arena_raw(&job->memory, names.count, sizeof *sources);
    for (size_t i = 0; sources && i < names.count; i++) sources[i] = job_source(job, i, names.items[i]);
    ingest_request request;
    ingest_receipt outcome = {0};
    writers_target into = {0};
    smew_status rc = load_options_request(cli, &settings->load, &job->memory, &request, err);
    request.sources = sources;
    request.source_count = names.count;
    job->run.needs_own_commit = true;
    if (!rc) rc = load_options_engine(cli, &settings->where, &request, err);
    if (!rc)
        rc = transform_apply(job->con, load_options_transform(&settings->load), &job->memory, &request, err);
    if (!rc)
        rc = table_resolve(job->con, str_of(settings->table ? settings->table : ""), true, &job->memory,
                           &into.name, err);
    if (!rc) rc = writers_load(job->store, &into, &request, &job->run, &outcome, err);

    buf text = {0};
    receipt r = receipt_of(&outcome, into.name, (double)(clock_micros() - started) / CLOCK_SECOND);
    if (!rc) receipt_put(&text, &r, settings->load.json);
    if (!rc) rc = job_output(job, buf_str(&text), err);
    buf_free(&text);
    ingest_receipt_free(&outcome);
    return rc;
}

static smew_status ingest_through(local_client *client, cli_context *cli, const ingest_settings *settings,
                                  const ingest_request *request, arena *a, smew_error *err) {
    cli->operands = (cli_list){0};
    for (size_t i = 0; i < request->source_count; i++)
        if (!options_list_add(&cli->operands, request->sources[i].name, a)) return err_no_memory(err);
    progress watcher;
    client_job job = {request->sources, request->source_count, .run = &watcher.run};
    progress_begin(&watcher, cli->store.threads);
    smew_status rc = ingest_measure(request, &watcher.run, err);
    if (!rc) rc = jobs_send(client, &cli_ingest_command, cli, settings, &job, err);
    progress_end(&watcher);
    if (!rc) rc = receipt_print_text(&job.output, settings->load.json, err);
    buf_free(&job.output);
    return rc;
}

static smew_status run_ingest(cli_context *cli, void *given, smew_error *err) {
    ingest_settings *settings = given;
    arena memory = {0};
    ingest_request request;
    local_client *client = NULL;
    smew_status rc = load_options_request(cli, &settings->load, &memory, &request, err);
    if (!rc) rc = load_options_engine(cli, &settings->where, &request, err);
    if (!rc && !settings->table)
        settings->table = arena_copy(&memory, name_after(request.sources[0].path, &memory)).ptr;
    if (!rc) rc = memory.failed ? err_no_memory(err) : client_connect(cli->store.path, &client, err);
    if (!rc)
        rc = client ? ingest_through(client, cli, settings, &request, &memory, err)
                    : ingest_alone(cli, settings, &request, &memory, err);
    client_close(client);
    arena_free(&memory);
    return rc;
}

const cli_command cli_ingest_command = {
    .name = "ingest",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "load JSON into a table",
    .description =
        "Loads JSON or NDJSON, plain or compressed with gzip or zstd, into one table. FILE may be a\n"
        "pattern, or - for standard input. The table is made, and gains or widens columns, as the\n"
        "values need. All of a load is stored, or none. Bad lines are kept in _smew.rejects.\n"
        "The engine, partitions, pins, --keep-types, --max-depth and --max-columns stay with the table.\n",
    .examples = "  smew ingest events.ndjson.gz\n"
                "  smew ingest 'logs/*.json' --table logs --type created=TIMESTAMP\n"
                "  smew ingest events.ndjson --engine parquet --partition-by timestamp\n"
                "  smew ingest trace.json --explode traceEvents\n"
                "  smew ingest spans.pb --transform otlp-traces --table otel_traces\n"
                "  journalctl --output json | smew ingest - --table journal\n",
    .options = {{ingest_options},
                {engine_options, offsetof(ingest_settings, where)},
                {load_options, offsetof(ingest_settings, load)}},
    .settings_size = sizeof(ingest_settings),
    .run = run_ingest,
    .run_in_server = ingest_in_server,
};
