/* convert.c: the `convert` command. */
#include <stdint.h>

#include "cli/load_options.h"
#include "cli/progress.h"
#include "cli/receipt.h"
#include "ingest/transform.h"

typedef struct {
    const char *output;
    load_settings load;
} convert_settings;

static const cli_option convert_options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(convert_settings, output), "FILE",
     .help = "the Parquet file to write"},
    {0},
};

static smew_status run_convert(cli_context *cli, void *given, smew_error *err) {
    const convert_settings *settings = given;
    if (!settings->output || strcmp(settings->output, "-") == 0)
        return cli_usage_error(cli, err, "\"smew convert\" needs a file to write: -o FILE.parquet");
    arena memory = {0};
    buf rejects_path = {0};
    ingest_request request;
    ingest_receipt outcome = {0};
    progress watcher = {0};
    buf_printf(&rejects_path, "%s.rejects.ndjson", settings->output);
    smew_status rc = buf_status(&rejects_path, err);
    if (!rc) rc = load_options_request(cli, &settings->load, &memory, &request, err);
    if (!rc) rc = transform_apply(NULL, load_options_transform(&settings->load), &memory, &request, err);
    if (!rc) {
        progress_begin(&watcher, cli->store.threads);
        rc = ingest_into_parquet(&request, settings->output, buf_cstr(&rejects_path), &watcher.run, &outcome,
                                 err);
        progress_end(&watcher);
    }
    receipt r = {&outcome, true, str_of(settings->output), buf_str(&rejects_path), watcher.seconds};
    if (!rc) rc = receipt_print(&r, settings->load.json, err);
    ingest_receipt_free(&outcome);
    buf_free(&rejects_path);
    arena_free(&memory);
    return rc;
}

const cli_command cli_convert_command = {
    .name = "convert",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "turn JSON into one Parquet file",
    .description =
        "Shreds JSON as \"smew ingest\" does, into one Parquet file with one schema, and no database.\n"
        "The file appears, or is replaced, only when it is complete. Bad lines are kept beside it,\n"
        "in FILE.rejects.ndjson.\n",
    .examples = "  smew convert events.ndjson -o events.parquet\n"
                "  smew convert 'trail/*.json.gz' --explode Records -o trail.parquet\n",
    .options = {{convert_options}, {load_options, offsetof(convert_settings, load)}},
    .settings_size = sizeof(convert_settings),
    .run = run_convert,
};
