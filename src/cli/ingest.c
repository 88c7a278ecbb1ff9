/* ingest.c: the `ingest` command. */
#include <stdint.h>

#include "cli/load_options.h"
#include "cli/progress.h"
#include "cli/receipt.h"
#include "ingest/transform.h"
#include "ingest/writers.h"
#include "shred/scan.h"
#include "store/engine.h"

typedef struct {
    const char *table, *partition_by;
    const char *engine;
    load_settings load;
} ingest_settings;

static const cli_option ingest_options[] = {
    {"table", 't', OPTION_TEXT, offsetof(ingest_settings, table), "NAME",
     .help = "the table to load (default: named after the first file)"},
    {"engine", .kind = OPTION_TEXT, offsetof(ingest_settings, engine), "NAME",
     "where a new table keeps its rows: duckdb (the default), or parquet, which loads faster"},
    {"partition-by", .kind = OPTION_TEXT, offsetof(ingest_settings, partition_by), "COLUMN[:hour]",
     "give a new Parquet table a folder for each day, or hour, of this time column"},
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

static table_partitioning read_partitioning(const char *text) {
    const char *colon = strrchr(text, ':');
    bool is_hourly = colon && str_equal_fold(str_of(colon), STR(":hour"));
    bool has_unit = is_hourly || (colon && str_equal_fold(str_of(colon), STR(":day")));
    return (table_partitioning){has_unit ? str_between(text, colon) : str_of(text),
                                is_hourly ? PARTITION_HOUR : PARTITION_DAY};
}

static smew_status read_engine(cli_context *cli, const ingest_settings *settings, ingest_request *request,
                               smew_error *err) {
    if (settings->partition_by) request->partitioning = read_partitioning(settings->partition_by);
    if (!settings->engine || (request->engine = engine_named(str_of(settings->engine)))) return SMEW_OK;
    return cli_usage_error(cli, err, "--engine takes duckdb or parquet, and not \"%s\"", settings->engine);
}

static smew_status load(cli_context *cli, ingest_request *request, str transform_name, str table_text,
                        progress *watcher, arena *a, store_name *table, ingest_receipt *outcome,
                        smew_error *err) {
    store *s = NULL;
    duckdb_connection con = NULL;
    smew_status rc = writers_open_store(&cli->store, &s, err);
    if (!rc) rc = store_connect(s, &con, err);
    progress_watch(watcher, con);
    if (!rc) rc = transform_apply(con, transform_name, a, request, err);
    if (!rc) rc = table_resolve(con, table_text, true, a, table, err);
    if (!rc) rc = ingest_into_table(request, s, con, *table, false, &watcher->run, outcome, err);
    progress_watch(watcher, NULL);
    duckdb_disconnect(&con);
    if (rc) store_remove_if_new(s);
    store_close(s);
    return rc;
}

static smew_status run_ingest(cli_context *cli, void *given, smew_error *err) {
    const ingest_settings *settings = given;
    arena memory = {0};
    ingest_request request;
    ingest_receipt outcome = {0};
    store_name table = {0};
    progress watcher = {0};
    smew_status rc = load_options_request(cli, &settings->load, &memory, &request, err);
    if (!rc) rc = read_engine(cli, settings, &request, err);
    if (!rc) {
        str name = settings->table ? str_of(settings->table) : name_after(request.sources[0].path, &memory);
        progress_begin(&watcher, cli->store.threads);
        watcher.run.is_alone = true;
        rc = load(cli, &request, load_options_transform(&settings->load), name, &watcher, &memory, &table,
                  &outcome, err);
        progress_end(&watcher);
    }
    receipt r = {.load = &outcome,
                 .target = table.name,
                 .rejects_place = STR("_smew.rejects"),
                 .seconds = watcher.seconds};
    if (!rc) rc = receipt_print(&r, settings->load.json, err);
    ingest_receipt_free(&outcome);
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
    .options = {{ingest_options}, {load_options, offsetof(ingest_settings, load)}},
    .settings_size = sizeof(ingest_settings),
    .run = run_ingest,
};
