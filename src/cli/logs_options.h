/* logs_options.h: the miner's settings as options, for `logs ingest` and `serve`. They fill a logs_tuning. */
#pragma once
#include "cli/options.h"

extern const cli_option logs_tuning_options[];
