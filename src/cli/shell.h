/* shell.h: the interactive SQL shell. It reports the errors of statements itself, and carries on. */
#pragma once
#include "cli/database.h"
#include "cli/output.h"

SMEW_CHECKED smew_status shell_run(cli_database *db, cli_output *output, smew_error *err);
