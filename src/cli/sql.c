/* sql.c: the `sql` command. */
#include "cli/command.h"
#include "query/session.h"
#include "query/writer.h"

typedef struct {
    writer_format format;
} sql_settings;

static const cli_option sql_options[] = {
    {"format", .kind = OPTION_CHOICE, offsetof(sql_settings, format), "FORMAT", "how to print rows",
     .choices = (const char *const[]){"csv", "json", "ndjson", NULL}},
    {0},
};

static smew_status run_sql(cli_context *cli, void *settings, smew_error *err) {
    store *s = NULL;
    query_session *session = NULL;
    query_writer writer = {.format = ((sql_settings *)settings)->format};
    buf out = {0};
    smew_status rc = store_open(&cli->store, &s, err);
    if (!rc) rc = query_session_open(s, &session, err);
    if (!rc) rc = query_run(session, str_of(cli->operands.items[0]), &writer.result, err);
    for (; !rc && writer.result->column_count && !writer.done; out.len = 0) {
        rc = writer_next(&writer, &out, err);
        if (!rc && (fwrite(buf_str(&out).ptr, 1, out.len, stdout) < out.len || fflush(stdout)))
            rc = err_errno(err, "could not write the output");
    }
    buf_free(&out);
    writer_free(&writer);
    query_result_free(writer.result);
    query_session_close(session);
    store_close(s);
    return rc;
}

const cli_command cli_sql_command = {
    .name = "sql",
    .operands = "QUERY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "run SQL",
    .description = "Runs QUERY.\n",
    .examples = "  smew sql 'SELECT count(*) FROM events' --format ndjson\n",
    .options = {{sql_options}},
    .settings_size = sizeof(sql_settings),
    .run = run_sql,
};
