/* shards.h: --backend and --shard, for the commands that take them. */
#pragma once
#include "cli/command.h"

typedef struct {
    cli_list backends, maps;
    const char *log_path;
} shard_settings;

extern const cli_option shard_option_rows[];

/* Sets cli->store.cluster if any backend is given, and runs recovery. Close it after the store. */
SMEW_CHECKED smew_status shards_start(cli_context *cli, const shard_settings *settings, bool is_server,
                                      smew_error *err);
void shards_close(cli_context *cli);
