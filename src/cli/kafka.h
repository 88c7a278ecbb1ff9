/* kafka.h: the options that `kafka` and `serve` share, and a server with a consumer beside it. */
#pragma once
#include "cli/load_options.h"
#include "server/config.h"

typedef struct {
    const char *brokers, *table, *group, *properties_file, *columns;
    cli_list topics, properties;
    unsigned replicas, flush_ms;
    const char *ordinal, *start;
    uint64_t flush_size;
    engine_settings where;
    load_settings load;

    /* Only `kafka` has these. */
    bool until_end, is_millpond;
    const char *health_address;
} kafka_settings;

extern const cli_option kafka_options[]; /* they go with engine_options, for `where` */

/* Runs a server until a signal. With `is_alone` it has no listeners, and ends with its consumer. Otherwise it
 * has a consumer only if the settings ask for one. */
SMEW_CHECKED smew_status kafka_run_server(cli_context *cli, server_config *config,
                                          const kafka_settings *settings, bool is_alone, smew_error *err);
