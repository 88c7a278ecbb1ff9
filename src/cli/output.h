/* output.h: results on standard output, in the format that the user chose. */
#pragma once
#include "cli/options.h"
#include "query/result.h"

typedef enum { OUTPUT_TABLE, OUTPUT_CSV, OUTPUT_JSON, OUTPUT_NDJSON } output_format;

typedef struct {
    output_format format;
    bool verbatim;
    int file;          /* to write to; 0 for standard output */
    unsigned max_rows; /* that a table shows on a terminal; 0 for all */
    bool closed; /* the reader has gone, as `head` does. That is no error, but nothing more is printed */
} cli_output;

/* The options that fill a cli_output. The first of each is --format and --max-rows. */
extern const cli_option output_options[], output_screen_options[];

/* Prints the result's rows; or with the table format, on standard error, how many rows it changed. */
SMEW_CHECKED smew_status output_result(cli_output *output, query_result *result, smew_error *err);

/* Writes the bytes and empties the buffer. */
SMEW_CHECKED smew_status output_flush(cli_output *output, buf *bytes, smew_error *err);

/* The same for CSV or JSON, whose control characters are escaped on a terminal. */
SMEW_CHECKED smew_status output_data(cli_output *output, buf *bytes, smew_error *err);
