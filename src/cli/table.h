/* table.h: a result as a table for people. On a terminal it is cut to fit; elsewhere nothing is cut. */
#pragma once
#include "cli/output.h"

SMEW_CHECKED smew_status table_print(cli_output *output, query_result *result, smew_error *err);
