#include "cli/output.h"

#include <errno.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "query/writer.h"

const cli_option output_options[] = {
    {"format", .kind = OPTION_CHOICE, offsetof(cli_output, format), "FORMAT", "how to print rows",
     .choices = (const char *const[]){"table", "csv", "json", "ndjson", NULL}, .fallback = "table"},
    {"verbatim", .kind = OPTION_FLAG, offsetof(cli_output, verbatim),
     .help = "in CSV, put no apostrophe before text that a spreadsheet would run as a formula, such as =A1"},
    {0},
};

const cli_option output_screen_options[] = {
    {"max-rows", .kind = OPTION_NUMBER, offsetof(cli_output, max_rows), "N",
     "the most rows that a table shows on a terminal, or 0 for all", .fallback = "100"},
    {0},
};

smew_status output_flush(cli_output *output, buf *bytes, smew_error *err) {
    smew_status rc = buf_status(bytes, err);
    for (str rest = buf_str(bytes); !rc && !output->closed && rest.len && !(rc = interrupt_check(err));) {
        ssize_t written = write(output->file ? output->file : STDOUT_FILENO, rest.ptr, rest.len);
        if (written >= 0)
            rest = str_skip(rest, (size_t)written);
        else if (errno == EPIPE)
            output->closed = true;
        else if (errno != EINTR)
            rc = err_errno(err, "could not write the output");
    }
    bytes->len = 0;
    return rc;
}

smew_status output_data(cli_output *output, buf *bytes, smew_error *err) {
    if (output->file || bytes->failed || !isatty(STDOUT_FILENO)) return output_flush(output, bytes, err);
    buf shown = {0};
    terminal_put_lines(&shown, buf_str(bytes));
    bytes->len = 0;
    smew_status rc = output_flush(output, &shown, err);
    buf_free(&shown);
    return rc;
}

static smew_status print_data(cli_output *output, query_result *result, smew_error *err) {
    static const writer_format formats[] = {
        [OUTPUT_CSV] = WRITER_CSV, [OUTPUT_JSON] = WRITER_JSON, [OUTPUT_NDJSON] = WRITER_NDJSON};
    query_writer writer = {.result = result, .format = formats[output->format], .verbatim = output->verbatim};
    buf piece = {0};
    smew_status rc = SMEW_OK;
    for (; !rc && !writer.done && !output->closed; piece.len = 0) {
        rc = writer_next(&writer, &piece, err);
        if (!rc) rc = output_data(output, &piece, err);
    }
    buf_free(&piece);
    writer_free(&writer);
    return rc;
}

static smew_status print_plan(cli_output *output, query_result *result, smew_error *err) {
    const query_values *drawings = &result->columns[result->column_count - 1];
    buf text = {0}, scratch = {0};
    smew_status rc;
    while (!(rc = query_result_next(result, err)) && result->rows) {
        for (size_t row = 0; row < result->rows; row++) {
            if (!values_is_null(drawings, row))
                terminal_put_lines(&text, values_text(drawings, row, &scratch));
            if (text.len && text.ptr[text.len - 1] != '\n') buf_put(&text, '\n');
        }
    }
    if (!rc) rc = output_flush(output, &text, err);
    buf_free(&text);
    buf_free(&scratch);
    return rc;
}

smew_status output_result(cli_output *output, query_result *result, smew_error *err) {
    if (result->kind == QUERY_CHANGES && output->format == OUTPUT_TABLE) {
        buf text = {0};
        terminal_put_count(&text, result->changed_rows);
        fprintf(stderr, "%s row%s affected\n", buf_cstr(&text), result->changed_rows == 1 ? "" : "s");
        buf_free(&text);
    }
    if (result->column_count == 0) return SMEW_OK;
    if (output->format != OUTPUT_TABLE) return print_data(output, result, err);
    return result->kind == QUERY_PLAN ? print_plan(output, result, err) : table_print(output, result, err);
}
