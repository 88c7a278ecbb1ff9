#include "cli/load_options.h"

#include <glob.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "shred/json.h"
#include "store/engine.h"

const cli_option load_options[] = {
    {"explode", .kind = OPTION_TEXT, offsetof(load_settings, explode), "PATH",
     "make a row of each element of the array at this dotted path, with the fields around it"},
    {"transform", .kind = OPTION_TEXT, offsetof(load_settings, transform), "NAME",
     "a named way to explode: otlp-traces, otlp-logs, otlp-metrics, cloudtrail, cloudwatch-logs, firehose, "
     "or one stored in the database"},
    {"type", .kind = OPTION_LIST, offsetof(load_settings, types), "COLUMN=TYPE",
     "pin a column's type; text and epoch numbers are converted, and what does not fit goes to _extra"},
    {"keep-types", .kind = OPTION_FLAG, offsetof(load_settings, keep_types),
     .help = "never widen a column of numbers or times to text; such values go to _extra"},
    {"max-depth", .kind = OPTION_NUMBER, offsetof(load_settings, max_depth), "N",
     "the most keys in a column's name; deeper objects stay JSON (default: 16)", .min = 1,
     .max = JSON_MAX_NESTING},
    {"max-columns", .kind = OPTION_NUMBER, offsetof(load_settings, max_columns), "N",
     "the most columns; further fields go to _extra (default: 4096)", .min = 1, .max = 100000},
    {"strict", .kind = OPTION_FLAG, offsetof(load_settings, strict),
     .help = "fail at the first bad record, and store nothing"},
    {"encoding", .kind = OPTION_TEXT, offsetof(load_settings, encoding), "NAME",
     "the input's encoding, such as UTF-16 or WINDOWS-1252 (default: UTF-8)"},
    {"slice-size", .kind = OPTION_SIZE, offsetof(load_settings, slice_size), "SIZE",
     "input that a thread takes at a time; it never changes the result (default: 1MiB)"},
    {"json", .kind = OPTION_FLAG, offsetof(load_settings, json),
     .help = "print the receipt as JSON on standard output"},
    {0},
};

/* The name is stored with rejects, so one that is not UTF-8 is spelt with escapes. */
static void add_source(buf *sources, const char *path, arena *a) {
    buf name = {0};
    if (strcmp(path, "-") == 0)
        buf_append(&name, STR("standard input"));
    else if (scan_scalar.is_utf8(str_of(path)))
        buf_append(&name, str_of(path));
    else
        terminal_put(&name, str_of(path));
    input_source source = {.name = arena_copy(a, buf_str(&name)).ptr,
                           .path = arena_copy(a, str_of(path)).ptr};
    buf_write(sources, &source, sizeof source);
    sources->failed |= name.failed;
    buf_free(&name);
}

/* A file that has the very name wins over a pattern. */
static smew_status add_operand(buf *sources, const char *operand, arena *a, smew_error *err) {
    if (!strpbrk(operand, "*?[") || access(operand, F_OK) == 0) {
        add_source(sources, operand, a);
        return SMEW_OK;
    }
    glob_t matches;
    int status = glob(operand, 0, NULL, &matches);
    for (size_t i = 0; !status && i < matches.gl_pathc; i++) add_source(sources, matches.gl_pathv[i], a);
    globfree(&matches);
    return status ? err_set(err, SMEW_IO, -1, "no file matches \"%s\"", operand) : SMEW_OK;
}

static smew_status read_pins(cli_context *cli, cli_list types, shred_pin *pins, smew_error *err) {
    for (size_t i = 0; i < types.count; i++) {
        const char *text = types.items[i], *equals = strrchr(text, '=');
        if (!equals || equals == text || !equals[1] || !scan_scalar.is_utf8(str_of(text)))
            return cli_usage_error(cli, err,
                                   "--type takes COLUMN=TYPE, such as status=BIGINT, and not \"%s\"", text);
        pins[i] = (shred_pin){.column = str_between(text, equals), .type_name = str_of(equals + 1)};
    }
    return SMEW_OK;
}

smew_status load_options_request(cli_context *cli, const load_settings *settings, arena *a,
                                 ingest_request *out, smew_error *err) {
    if (settings->slice_size > SHRED_MAX_RECORD / 8)
        return cli_usage_error(cli, err, "--slice-size can be 32MiB at most");
    if (settings->explode && settings->transform)
        return cli_usage_error(cli, err, "give either transform or explode, and not both");
    buf sources = {0};
    shred_pin *pins = arena_raw(a, settings->types.count, sizeof *pins);
    smew_status rc = pins ? read_pins(cli, settings->types, pins, err) : err_no_memory(err);
    for (size_t i = 0; i < cli->operands.count && !rc; i++)
        rc = add_operand(&sources, cli->operands.items[i], a, err);
    *out = (ingest_request){
        .sources = (const void *)arena_copy(a, buf_str(&sources)).ptr,
        .source_count = BUF_COUNT(sources, input_source),
        .encoding = settings->encoding,
        .explode = str_of(settings->explode ? settings->explode : ""),
        .strict = settings->strict,
        .options = {settings->max_depth, settings->max_columns, settings->keep_types},
        .pins = pins,
        .pin_count = settings->types.count,
        .memory_limit = cli->store.memory_limit,
        .slice_bytes = settings->slice_size,
    };
    if (!rc && (sources.failed || a->failed)) rc = err_no_memory(err);
    buf_free(&sources);
    return rc;
}

const cli_option engine_options[] = {
    {"engine", .kind = OPTION_TEXT, offsetof(engine_settings, engine), "NAME",
     "where a new table keeps its rows: duckdb (the default), or parquet, which loads faster"},
    {"partition-by", .kind = OPTION_TEXT, offsetof(engine_settings, partition_by), "COLUMN[:hour]",
     "give a new Parquet table, or one in a lake, a folder for each day, or hour, of this time column"},
    {"variant", .kind = OPTION_LIST, offsetof(engine_settings, variants), "COLUMN",
     "in a lake, keep this field whole, and also as a VARIANT in COLUMN_variant; may be repeated"},
    {0},
};

static table_partitioning read_partitioning(const char *text) {
    const char *colon = strrchr(text, ':');
    bool is_hourly = colon && str_equal_fold(str_of(colon), STR(":hour"));
    bool has_unit = is_hourly || (colon && str_equal_fold(str_of(colon), STR(":day")));
    return (table_partitioning){has_unit ? str_between(text, colon) : str_of(text),
                                is_hourly ? PARTITION_HOUR : PARTITION_DAY};
}

smew_status load_options_engine(cli_context *cli, const engine_settings *settings, ingest_request *request,
                                smew_error *err) {
    if (settings->variants.count && !cli->store.lake.url)
        return cli_usage_error(cli, err, "--variant needs --lake");
    request->lake.variants = settings->variants.items;
    request->lake.variant_count = settings->variants.count;
    if (settings->partition_by) request->partitioning = read_partitioning(settings->partition_by);
    if (!settings->engine || (request->engine = engine_named(str_of(settings->engine)))) return SMEW_OK;
    return cli_usage_error(cli, err, "--engine takes duckdb or parquet, and not \"%s\"", settings->engine);
}
