/* tuning.h: the miner's settings, between text and mine_settings. */
#pragma once
#include "logs/logs.h"

const char *tuning_name(logs_setting setting);

/* Replaces those of *settings that are given, and checks the result. */
SMEW_CHECKED smew_status tuning_apply(const logs_tuning *tuning, mine_settings *settings, smew_error *err);
