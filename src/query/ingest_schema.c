/* ingest_schema.c: INSERT INTO ingest.<table>. The schema does not exist in DuckDB. The statement's query is
 * streamed into the shredder, and has ended before the table changes, so it may read that table. */
#include <inttypes.h>

#include "ingest/transform.h"
#include "query/document.h"
#include "query/load.h"
#include "query/session_internal.h"
#include "query/settings.h"

#define INGEST STR("ingest")

typedef struct {
    query_statement *statement;
    sqlbuf query;
    query_result *result; /* from the first read until the last */
    bool has_ended;
    size_t next_row; /* in the result's chunk */
    uint64_t row_count;
    buf scratch;
    document_check check;
    str unread; /* of the value in hand */
} payload_stream;

static smew_status start_query(payload_stream *p, smew_error *err) {
    smew_status rc = query_stream(p->statement, &p->query, &p->result, err);
    if (rc || p->result->column_count == 1) return rc;
    err_fill(err, SMEW_INVALID, -1,
             "a table in the schema ingest has one column, payload, but %zu values were supplied",
             p->result->column_count);
    err_hint(err, "Give each row as JSON, or as one struct: SELECT t FROM t.");
    return SMEW_INVALID;
}

/* Each value must be whole by itself, or two broken ones could join into a record that nobody wrote. */
static smew_status take_value(payload_stream *p, str value, smew_error *err) {
    document_check *check = &p->check;
    if (document_is_valid(check, value)) {
        check->padded.ptr[check->text.ptr - check->padded.ptr + check->text.len] = '\n';
        p->unread = (str){check->text.ptr, check->text.len + 1};
        return SMEW_OK;
    }
    if (check->padded.failed) return err_no_memory(err);
    uint64_t line = 1 + scan_best()->count(str_between(check->padded.ptr, check->reader.fault_at), '\n');
    return err_set(err, SMEW_INVALID, -1,
                   "row %" PRIu64 " is not valid JSON: parse error on line %" PRIu64 ": %s", p->row_count,
                   line, check->reader.fault);
}

static smew_status advance(payload_stream *p, smew_error *err) {
    if (!p->result) return start_query(p, err);
    if (p->next_row == p->result->rows) {
        p->next_row = 0;
        smew_status rc = query_result_next(p->result, err);
        p->has_ended = !p->result->rows;
        if (p->has_ended) query_result_free(p->result);
        if (p->has_ended) p->result = NULL;
        return rc;
    }
    const query_values *payloads = &p->result->columns[0];
    size_t row = p->next_row++;
    p->row_count++;
    if (values_is_null(payloads, row)) return SMEW_OK;
    str value = values_text(payloads, row, &p->scratch);
    return p->scratch.failed ? err_no_memory(err) : take_value(p, value, err);
}

static smew_status read_payloads(void *context, char *out, size_t room, size_t *got, smew_error *err) {
    payload_stream *p = context;
    smew_status rc = SMEW_OK;
    while (!rc && !p->unread.len && !p->has_ended) rc = advance(p, err);
    *got = p->unread.len < room ? p->unread.len : room;
    if (*got) memcpy(out, p->unread.ptr, *got);
    if (*got) p->unread = str_skip(p->unread, *got);
    return rc;
}

/* Steps over the tokens, if they are all next. */
static bool accept(smew_sql_lexer *lexer, query_statement *s, const char *const *spellings) {
    smew_sql_lexer ahead = *lexer;
    for (; *spellings; spellings++) {
        smew_sql_token token = smew_sql_next_token(&ahead);
        if (token.kind == SMEW_SQL_TOKEN_STRING ||
            !str_equal_fold(query_unquote(s, token), str_of(*spellings)))
            return false;
    }
    *lexer = ahead;
    return true;
}
#define ACCEPT(lexer, s, ...) accept(lexer, s, (const char *const[]){__VA_ARGS__, NULL})

static smew_status read_query(query_statement *s, sqlbuf *query, smew_error *err) {
    smew_sql_lexer verb = query_lex(query_text_after(s, s->head.verb)),
                   lexer = query_lex(query_text_after(s, s->head.name));
    if (!ACCEPT(&lexer, s, "BY", "NAME")) ACCEPT(&lexer, s, "BY", "POSITION");
    ACCEPT(&lexer, s, "(", "payload", ")");
    str source = str_between(lexer.next, lexer.end);
    smew_sql_lexer inside = lexer;
    while (ACCEPT(&inside, s, "(")) continue;
    smew_sql_class found =
        smew_sql_classify(SMEW_SQL_DUCKDB, inside.next, (size_t)(inside.end - inside.next));
    if (!ACCEPT(&verb, s, "INTO") || found.kind != SMEW_SQL_SELECT) {
        err_fill(err, SMEW_INVALID, -1,
                 "a table in the schema ingest takes only a plain INSERT into its one column, payload");
        err_hint(
            err,
            "Write INSERT INTO ingest.<table> VALUES ('{...}'), or INSERT INTO ingest.<table> SELECT ...");
        return SMEW_INVALID;
    }
    str common_tables = query_text_before(s, s->head.verb);
    smew_sql_lexer before = query_lex(common_tables);
    if (ACCEPT(&before, s, "WITH"))
        sqlbuf_format(query, "$qFROM ($q\n)", common_tables, source);
    else
        sqlbuf_trusted(query, source);
    return SMEW_OK;
}

/* A real schema of that name wins. A catalog of that name makes ingest.<table> mean two things. */
smew_status ingest_schema_is_virtual(query_statement *s, str catalog, bool *out, smew_error *err) {
    enum { CATALOG, SCHEMA, CURRENT_CATALOG };
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql, "SELECT database_name, schema_name, current_database() FROM duckdb_schemas()");
    smew_status rc = db_query(s->con, &sql, &s->memory, &found, err);
    bool is_real = false, is_ambiguous = false;
    for (size_t i = 0; !rc && i < found.rows; i++) {
        const str *row = &found.cells[i * found.columns];
        is_real |= str_equal_fold(row[SCHEMA], INGEST) &&
                   str_equal_fold(row[CATALOG], catalog.len ? catalog : row[CURRENT_CATALOG]);
        is_ambiguous |= !catalog.len && str_equal_fold(row[CATALOG], INGEST);
    }
    *out = !rc && !is_real && !is_ambiguous;
    if (is_real || !is_ambiguous) return rc;
    err_fill(err, SMEW_INVALID, -1,
             "\"ingest\" is ambiguous: it is a database, and also smew's schema for loads");
    err_hint(
        err,
        "Write ingest.main.<table> for a table of that database, or <database>.ingest.<table> to load JSON.");
    return SMEW_INVALID;
}

smew_status ingest_schema_apply_setting(query_statement *s, ingest_request *request, smew_error *err) {
    str setting = settings_read(s, "smew_insert_transform");
    transform found = {0};
    smew_status rc = setting.len ? transform_find(s->con, setting, &s->memory, &found, err) : SMEW_OK;
    if (!found.name.ptr) request->explode = setting;
    return rc ? rc : transform_apply_among(&found, 1, found.name, request, err);
}

smew_status ingest_schema_insert(query_statement *s, smew_error *err) {
    if (!str_equal_fold(query_unquote(s, s->head.schema), INGEST)) return SMEW_OK;
    str parts[] = {query_unquote(s, s->head.catalog), STR("main"), query_unquote(s, s->head.name)};
    bool is_load = false;
    smew_status rc = query_begin(s, err);
    if (!rc) rc = ingest_schema_is_virtual(s, parts[0], &is_load, err);
    if (!is_load) return rc;

    payload_stream stream = {.statement = s};
    input_source source = {.name = "payload", .read = read_payloads, .context = &stream};
    ingest_request request = {.sources = &source, .source_count = 1, .strict = true};
    ingest_receipt receipt = {0};
    store_name table;
    rc = read_query(s, &stream.query, err);
    if (!rc)
        rc = parts[0].len ? table_resolve_parts(s->con, parts, COUNT_OF(parts), &s->memory, &table, err)
                          : query_resolve_bare_target(s, parts[2], &table, err);
    if (!rc) rc = ingest_schema_apply_setting(s, &request, err);
    if (!rc) rc = query_load_payload(s, table, request, &receipt, err);
    if (!rc) rc = query_give_count(s, receipt.rows, err);
    ingest_receipt_free(&receipt);
    query_result_free(stream.result);
    sqlbuf_free(&stream.query);
    buf_free(&stream.scratch);
    document_check_free(&stream.check);
    return rc;
}

void ingest_schema_explain(const query_statement *s, smew_error *err) {
    if (!strstr(err->message, "Catalog Error") && !strstr(err->message, "Binder Error: Catalog")) return;
    smew_sql_lexer lexer = query_lex(s->text);
    for (smew_sql_token before = {0}, token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;
         before = token)
        if (smew_sql_token_is(before, "ingest") && smew_sql_token_is(token, "."))
            err_hint(err, "The schema ingest is write-only, and takes nothing but a direct INSERT. Its "
                          "tables are in the schema main.");
}
