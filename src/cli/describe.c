/* describe.c: the `describe` command. Its findings are gathered as JSON and handed back to DuckDB as one
 * value, so that they print as any other result does. */
#include "cli/describe.h"

#include <inttypes.h>

#include "base/json_text.h"
#include "cli/catalog.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/terminal.h"

/* DuckDB plans many small aggregations faster than one large one, but binds a view anew for each. */
enum { COLUMNS_PER_QUERY = 512, EXAMPLE_CHARACTERS = 80 };

static const char table_fields[] = "[{\"table\":\"VARCHAR\",\"kind\":\"VARCHAR\",\"rows\":\"BIGINT\","
                                   "\"columns\":\"BIGINT\"}]";
static const char column_fields[] = "[{\"column\":\"VARCHAR\",\"type\":\"VARCHAR\",\"non_null\":\"BIGINT\","
                                    "\"fill_percent\":\"DOUBLE\",\"example\":\"VARCHAR\"}]";

static void start_finding(buf *findings, const char *key, str name) {
    buf_printf(findings, "%s{\"%s\":", findings->len > 1 ? "," : "", key);
    json_put_string(findings, name);
}

/* A view may be broken, by a file that has gone, say. It is still listed, without a count; and since
 * any failure would abort the user's transaction, views are not counted inside one. */
static smew_status add_table(cli_database *db, const catalog_table *table, arena *a, buf *findings,
                             smew_error *err) {
    db_rows counted = {0};
    smew_status rc = interrupt_check(err);
    if (!rc && !(table->is_view && database_in_transaction(db))) {
        sqlbuf sql = {0};
        sqlbuf_raw(&sql, "SELECT count(*) FROM ");
        catalog_put_name(&sql, table);
        rc = query_fetch(db->session, &sql, a, &counted, err);
    }
    if (rc && (!table->is_view || rc == SMEW_CANCELLED)) return rc;
    start_finding(findings, "table", table->label);
    buf_printf(findings, ",\"kind\":\"%s\",\"rows\":%s,\"columns\":%" PRId64 "}",
               table->is_parquet ? "parquet table"
               : table->is_view  ? "view"
                                 : "table",
               counted.rows && !rc ? db_cell(&counted, 0, 0).ptr : "null", table->column_count);
    return SMEW_OK;
}

/* Only an empty column shows 0.0, and only a full one 100.0. */
static int64_t fill_per_mille(int64_t filled, int64_t rows) {
    int64_t rounded = (int64_t)(1000.0 * (double)filled / (double)rows + 0.5);
    return rounded == 0 && filled > 0 ? 1 : rounded == 1000 && filled < rows ? 999 : rounded;
}

static void add_column(buf *findings, str name, str type, int64_t filled, int64_t rows, str example) {
    start_finding(findings, "column", name);
    buf_append(findings, STR(",\"type\":"));
    json_put_string(findings, type);
    buf_printf(findings, ",\"non_null\":%" PRId64, filled);
    if (rows) buf_printf(findings, ",\"fill_percent\":%" PRId64 "e-1", fill_per_mille(filled, rows));
    if (example.ptr) {
        size_t len = 0; /* to the end of the last character that is shown */
        for (size_t characters = 0; len < example.len; len++)
            if ((example.ptr[len] & 0xC0) != 0x80 && ++characters > EXAMPLE_CHARACTERS) break;
        buf_append(findings, STR(",\"example\":"));
        json_put_string(findings, (str){example.ptr, len});
        if (len < example.len && !findings->failed) {
            findings->len--;
            buf_append(findings, STR("…\""));
        }
    }
    buf_put(findings, '}');
}

static smew_status add_columns(cli_database *db, const catalog_table *table, arena *a, buf *findings,
                               smew_error *err) {
    db_rows columns, found;
    smew_status rc = catalog_columns(db, table, a, &columns, err);
    for (size_t first = 0; !rc && first < columns.rows && !(rc = interrupt_check(err));
         first += COLUMNS_PER_QUERY) {
        size_t count = columns.rows - first < COLUMNS_PER_QUERY ? columns.rows - first : COLUMNS_PER_QUERY;
        sqlbuf sql = {0};
        sqlbuf_raw(&sql, "SELECT count(*)");
        for (size_t i = first; i < first + count; i++)
            sqlbuf_format(&sql, ", count($i), any_value($i)::VARCHAR", db_cell(&columns, i, 0),
                          db_cell(&columns, i, 0));
        sqlbuf_raw(&sql, " FROM ");
        catalog_put_name(&sql, table);
        rc = query_fetch(db->session, &sql, a, &found, err);
        for (size_t i = 0; !rc && i < count; i++)
            add_column(findings, db_cell(&columns, first + i, 0), db_cell(&columns, first + i, 1),
                       db_int(db_cell(&found, 0, 1 + 2 * i)), db_int(db_cell(&found, 0, 0)),
                       db_cell(&found, 0, 2 + 2 * i));
    }
    return rc;
}

static smew_status print_findings(cli_database *db, cli_output *output, str findings, const char *fields,
                                  smew_error *err) {
    sqlbuf sql = {0};
    const char *text;
    query_result *result = NULL;
    sqlbuf_format(&sql, "SELECT unnest(from_json($s, $s), recursive := true)", findings, str_of(fields));
    smew_status rc = sqlbuf_finish(&sql, &text, err);
    if (!rc) rc = query_run(db->session, str_of(text), &result, err);
    if (!rc) rc = output_result(output, result, err);
    query_result_free(result);
    sqlbuf_free(&sql);
    return rc;
}

smew_status describe_print(cli_database *db, cli_output output, str name, smew_error *err) {
    arena memory = {0};
    buf findings = {0};
    catalog known = {0};
    const catalog_table *table = NULL;
    buf_put(&findings, '[');
    smew_status rc = catalog_read(db, &memory, &known, err);
    if (!rc && name.len && (rc = catalog_find(&known, name, &memory, &table, err)))
        database_explain_missing(db, err);
    if (table) rc = add_columns(db, table, &memory, &findings, err);
    for (size_t i = 0; !rc && !table && i < known.count; i++)
        if (!known.tables[i].is_smews) rc = add_table(db, &known.tables[i], &memory, &findings, err);
    buf_put(&findings, ']');
    if (!rc) rc = buf_status(&findings, err);
    output.max_rows = 0;
    if (!rc) rc = print_findings(db, &output, buf_str(&findings), table ? column_fields : table_fields, err);
    if (!rc && db->state == DATABASE_STAND_IN) {
        smew_error note = {0};
        database_explain_missing(db, &note);
        terminal_print(stderr, str_of(note.hint));
        fputc('\n', stderr);
    }
    buf_free(&findings);
    arena_free(&memory);
    return rc;
}

static smew_status run_describe(cli_context *cli, void *settings, smew_error *err) {
    str name = str_of(cli->operands.count ? cli->operands.items[0] : "");
    if (cli->operands.count && name.len == 0) return cli_usage_error(cli, err, "the table's name is empty");
    cli_database db = {.options = cli->store};
    interrupt_catch(true);
    smew_status rc = describe_print(&db, *(cli_output *)settings, name, err);
    database_close(&db);
    return rc;
}

const cli_command cli_describe_command = {
    .name = "describe",
    .operands = "[TABLE]",
    .max_operands = 1,
    .summary = "list the tables, or one table's columns",
    .description =
        "Lists the tables and views, or TABLE's columns with their type, fill rate and an example.\n"
        "TABLE is plain text that needs no SQL quotes, and may be SCHEMA.TABLE.\n",
    .examples = "  smew describe\n"
                "  smew describe events\n"
                "  smew describe 'page views' --format csv\n"
                "  smew describe _smew.rejects\n",
    .options = {{output_options}},
    .settings_size = sizeof(cli_output),
    .run = run_describe,
};
