/* millpond.h: a consumer's settings from Millpond's environment variables. docs/kafka.md lists them. */
#pragma once
#include "kafka/config.h"

/* Fills *config, *port and, unless it is NULL, *database, with texts from the arena. `environment` has
 * NAME=VALUE entries and ends with NULL. */
SMEW_CHECKED smew_status millpond_read(char *const *environment, kafka_config *config,
                                       store_options *database, unsigned *port, arena *a, smew_error *err);
