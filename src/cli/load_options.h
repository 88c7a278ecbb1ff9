/* load_options.h: the options and operands that `ingest` and `convert` share. */
#pragma once
#include "cli/command.h"
#include "ingest/ingest.h"

typedef struct {
    const char *explode, *transform, *encoding;
    cli_list types;
    unsigned max_depth, max_columns;
    bool keep_types, strict, json;
    uint64_t slice_size;
} load_settings;

extern const cli_option load_options[];

static inline str load_options_transform(const load_settings *settings) {
    return str_of(settings->transform ? settings->transform : "");
}

/* Expands patterns among the operands and reads the pins. The request borrows from the arena. */
SMEW_CHECKED smew_status load_options_request(cli_context *cli, const load_settings *settings, arena *a,
                                              ingest_request *out, smew_error *err);

/* Where a new table keeps its rows, for the commands that load tables. */
typedef struct {
    const char *engine, *partition_by;
    cli_list variants;
} engine_settings;

extern const cli_option engine_options[];

SMEW_CHECKED smew_status load_options_engine(cli_context *cli, const engine_settings *settings,
                                             ingest_request *request, smew_error *err);
