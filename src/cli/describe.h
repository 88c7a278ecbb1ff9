/* describe.h: what `smew describe` prints, for the shell to print too. */
#pragma once
#include "cli/database.h"
#include "cli/output.h"

/* Prints one table's columns, or with an empty name, the tables. */
SMEW_CHECKED smew_status describe_print(cli_database *db, cli_output output, str name, smew_error *err);
