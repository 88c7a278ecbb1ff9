/* export.c: the `export` command. */
#include <unistd.h>

#include "base/file.h"
#include "cli/catalog.h"
#include "cli/interrupt.h"
#include "cli/jobs.h"
#include "cli/output.h"
#include "ingest/destination.h"
#include "query/unshred.h"
#include "store/lake/lake.h"

enum { PIECE_BYTES = 1 << 20 };

typedef enum { EXPORT_BY_NAME, EXPORT_NDJSON, EXPORT_CSV, EXPORT_PARQUET } export_format;

typedef struct {
    export_format format;
    const char *output;
    bool verbatim;
} export_settings;

static const cli_option export_options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(export_settings, output), "FILE",
     .help = "the file to write (default: standard output)"},
    {"format", .kind = OPTION_CHOICE, offsetof(export_settings, format), "FORMAT",
     "what to write; auto goes by the file's extension, and is otherwise ndjson",
     .choices = (const char *const[]){"auto", "ndjson", "csv", "parquet", NULL}},
    {"verbatim", .kind = OPTION_FLAG, offsetof(export_settings, verbatim),
     .help = "in CSV, put no apostrophe before text that a spreadsheet would run as a formula, such as =A1"},
    {0},
};

static smew_status export_records(cli_database *db, const catalog_table *table, cli_output *output,
                                  smew_error *err) {
    unshredder *records;
    buf lines = {0};
    smew_status rc =
        unshred_open(db->session, &(store_name){table->database, table->schema, table->name}, &records, err);
    while (!rc && !output->closed && !(rc = unshred_next(records, &lines, err)) && lines.len)
        rc = output_data(output, &lines, err);
    unshred_free(records);
    buf_free(&lines);
    return rc;
}

static smew_status export_csv(cli_database *db, const catalog_table *table, cli_output *output,
                              smew_error *err) {
    sqlbuf sql = {0};
    const char *text;
    query_result *result = NULL;
    sqlbuf_raw(&sql, "SELECT * FROM ");
    catalog_put_name(&sql, table);
    smew_status rc = sqlbuf_finish(&sql, &text, err);
    if (!rc) rc = query_run(db->session, str_of(text), &result, err);
    if (!rc) rc = output_result(output, result, err);
    query_result_free(result);
    sqlbuf_free(&sql);
    return rc;
}

static void put_copy(sqlbuf *sql, const char *query, int fd) {
    sqlbuf_format(sql,
                  "COPY ($q) TO '/proc/self/fd/$d' (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)",
                  str_of(query), (int64_t)fd);
}

/* Its operand is a query. The server's engine writes no file that has a name, so the command gets a copy. */
static smew_status export_in_server(cli_context *cli, void *settings, local_job *job, smew_error *err) {
    (void)settings;
    int fd;
    char *piece = arena_raw(&job->memory, PIECE_BYTES, 1);
    smew_status rc = piece ? file_open_scratch(store_spill_folder(job->store), &fd, err) : err_no_memory(err);
    if (rc) return rc;
    sqlbuf sql = {0};
    store_visit visit = {0};
    put_copy(&sql, cli->operands.items[0], fd);
    visit_begin(store_visits(job->store), &visit);
    rc = db_run(job->con, &sql, err);
    lake_end_visit(job->store, job->con, &visit);
    for (ssize_t got; !rc && (got = read(fd, piece, PIECE_BYTES));)
        rc = got < 0 ? err_errno(err, "could not read the export back")
                     : job_output(job, (str){piece, (size_t)got}, err);
    close(fd);
    return rc;
}

static smew_status write_parquet(cli_database *db, const char *query, int fd, arena *a, smew_error *err) {
    if (db->client)
        return jobs_send(db->client, &cli_export_command, &(cli_context){.operands = {&query, 1}},
                         &(export_settings){0}, &(client_job){.file = fd}, err);
    sqlbuf sql = {0};
    db_rows copied;
    put_copy(&sql, query, fd);
    return query_fetch(db->session, &sql, a, &copied, err);
}

/* DuckDB would write its 128-bit integers as doubles. */
static smew_status export_parquet(cli_database *db, const catalog_table *table, int fd, arena *a,
                                  smew_error *err) {
    db_rows columns;
    smew_status rc = catalog_columns(db, table, a, &columns, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "SELECT ");
    for (size_t i = 0; i < columns.rows; i++) {
        str name = db_cell(&columns, i, 0), type = db_cell(&columns, i, 1);
        if (str_starts_with(type, STR("UHUGEINT"))) type = str_skip(type, 1);
        if (str_starts_with(type, STR("HUGEINT")))
            sqlbuf_format(&sql, "$i::DECIMAL(38,0)$q AS ", name, str_skip(type, strlen("HUGEINT")));
        sqlbuf_format(&sql, "$i, ", name);
    }
    sqlbuf_raw(&sql, "FROM ");
    catalog_put_name(&sql, table);
    const char *query;
    rc = sqlbuf_finish(&sql, &query, err);
    if (!rc) rc = write_parquet(db, query, fd, a, err);
    sqlbuf_free(&sql);
    return rc;
}

static export_format format_of(const export_settings *settings) {
    if (settings->format != EXPORT_BY_NAME) return settings->format;
    if (!settings->output) return EXPORT_NDJSON;
    if (DESTINATION_ENDS_IN(settings->output, ".csv")) return EXPORT_CSV;
    return DESTINATION_ENDS_IN(settings->output, ".parquet") ? EXPORT_PARQUET : EXPORT_NDJSON;
}

/* A file must hold what its name promises. */
static smew_status check_name(const export_settings *settings, smew_error *err) {
    const char *path = settings->output;
    bool is_packed = DESTINATION_ENDS_IN(path, DESTINATION_PACKED);
    if (!is_packed &&
        (settings->format != EXPORT_BY_NAME ||
         !DESTINATION_ENDS_IN(path, ".tsv", ".xls", ".xlsx", ".sql", ".db", ".duckdb", ".arrow")))
        return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "\"%s\" is named as a %s file, which an export is not", path,
             strrchr(path, '.'));
    err_hint(err, "%s",
             is_packed ? "Compress it with a pipe: smew export TABLE | gzip > FILE.ndjson.gz"
                       : "Name it FILE.ndjson, FILE.csv or FILE.parquet.");
    return SMEW_INVALID;
}

static smew_status export_table(cli_database *db, str name, const export_settings *settings, int fd, arena *a,
                                smew_error *err) {
    catalog tables;
    const catalog_table *table;
    smew_status rc = catalog_read(db, a, &tables, err);
    if (rc) return rc;
    if ((rc = catalog_find(&tables, name, a, &table, err))) {
        database_explain_missing(db, err);
        return rc;
    }
    cli_output output = {.format = OUTPUT_CSV, .verbatim = settings->verbatim, .file = fd};
    switch (format_of(settings)) {
    case EXPORT_CSV: return export_csv(db, table, &output, err);
    case EXPORT_PARQUET: return export_parquet(db, table, fd, a, err);
    default: return export_records(db, table, &output, err);
    }
}

static smew_status run_export(cli_context *cli, void *given, smew_error *err) {
    export_settings *settings = given;
    if (settings->output &&
        (strcmp(settings->output, "-") == 0 || strcmp(settings->output, "/dev/stdout") == 0))
        settings->output = NULL;
    if (!settings->output && format_of(settings) == EXPORT_PARQUET)
        return cli_usage_error(cli, err, "Parquet needs a file to write: -o FILE.parquet");
    cli_database db = {.options = cli->store};
    unnamed_file file = UNNAMED_FILE_NONE;
    arena memory = {0};
    interrupt_catch(true);
    const char *path = NULL;
    smew_status rc = settings->output ? destination_resolve(settings->output, &memory, &path, err) : SMEW_OK;
    if (!rc && path) rc = check_name(settings, err);
    if (!rc && path) rc = file_open_unnamed(path, &file, err);
    if (!rc)
        rc = export_table(&db, str_of(cli->operands.items[0]), settings, settings->output ? file.fd : 0,
                          &memory, err);
    if (!rc && path) rc = file_publish(&file, path, err);
    file_close(&file);
    database_close(&db);
    arena_free(&memory);
    return rc;
}

const cli_command cli_export_command = {
    .name = "export",
    .operands = "TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "write a table's records back out",
    .description =
        "Writes TABLE as NDJSON, with each field nested and named as it was first seen and _extra put\n"
        "back, or with its columns as they are, as CSV or Parquet. A file appears, or is replaced,\n"
        "only when it is complete.\n",
    .examples = "  smew export events | gzip > events.ndjson.gz\n"
                "  smew export events -o events.csv\n"
                "  smew export events -o events.parquet\n",
    .options = {{export_options}},
    .settings_size = sizeof(export_settings),
    .run = run_export,
    .run_in_server = export_in_server,
};
