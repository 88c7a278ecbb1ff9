/* script.h: runs statements one after another, printing each result, until the first error. */
#pragma once
#include "cli/database.h"
#include "cli/output.h"

/* An error names its line if the text has more than one line or statement. */
SMEW_CHECKED smew_status script_run_text(cli_database *db, cli_output *output, str text, smew_error *err);

/* Reads a file, or "-" for standard input. Each statement runs as soon as all of it has arrived. */
SMEW_CHECKED smew_status script_run_file(cli_database *db, cli_output *output, const char *path,
                                         smew_error *err);
