/* copy.c: COPY to and from the client. Rows that come in are inserted a batch at a time, in one transaction,
 * so memory stays flat and a failure stores nothing. */
#include <inttypes.h>
#include <stdio.h>

#include "query/postgres/client.h"
#include "server/postgres/connection.h"
#include "server/postgres/copy_format.h"

enum { BATCH_BYTES = 4 << 20 };

static void put_response(pg_connection *c, char type, const copy_statement *copy, size_t column_count) {
    size_t start = pg_begin(&c->wire.out, type);
    pg_put_int(&c->wire.out, copy->format == COPY_BINARY, 1);
    pg_put_int(&c->wire.out, column_count, 2);
    for (size_t i = 0; i < column_count; i++) pg_put_int(&c->wire.out, copy->format == COPY_BINARY, 2);
    pg_end(&c->wire.out, start);
}

static smew_status check_names(const copy_columns *named, const query_result *result, smew_error *err) {
    bool more;
    for (str rest = buf_str(&named->names); rest.len;) {
        str name = str_take_until(&rest, '\0', &more);
        size_t i = 0;
        while (i < result->column_count && !str_equal_fold(name, result->labels[i].name)) i++;
        if (i == result->column_count)
            return err_set(err, SMEW_INVALID, -1, "FORCE names \"%.*s\", which is no column of this COPY",
                           STR_ARG(name));
    }
    return SMEW_OK;
}

/* Free *out whatever the outcome. */
static smew_status select_columns(pg_connection *c, const copy_statement *copy, query_result **out,
                                  smew_error *err) {
    sqlbuf sql = {0};
    if (copy->query.ptr)
        sqlbuf_trusted(&sql, copy->query);
    else
        sqlbuf_format(&sql, "SELECT $q FROM $q$q", copy->columns.len ? copy->columns : STR("*"), copy->table,
                      copy->is_in ? STR(" LIMIT 0") : STR(""));
    *out = NULL;
    smew_status rc = buf_status(&sql.text, err);
    smew_sql_kind kind = smew_sql_classify(SMEW_SQL_POSTGRESQL, buf_str(&sql.text).ptr, sql.text.len).kind;
    bool is_change =
        kind > SMEW_SQL_SELECT && kind <= SMEW_SQL_MERGE && strcasestr(buf_cstr(&sql.text), "RETURNING");
    if (!rc && kind != SMEW_SQL_SELECT && !is_change)
        rc = pg_fail(c, "0A000", err, "COPY takes a query that gives rows");
    if (!rc) rc = query_run(pg_session(c), buf_str(&sql.text), out, err);
    sqlbuf_free(&sql);
    if (!rc) rc = check_names(&copy->force_quote, *out, err);
    if (!rc) rc = check_names(&copy->force_null, *out, err);
    if (!rc) rc = check_names(&copy->force_not_null, *out, err);
    if (rc) err->pos = -1;
    return rc;
}

/* ---- To the client ---- */

static void put_header(pg_connection *c, const copy_statement *copy, const query_result *result) {
    buf *out = &c->wire.out;
    size_t start = pg_begin(out, 'd');
    for (size_t i = 0; i < result->column_count; i++) {
        if (i) buf_put(out, copy->delimiter);
        copy_put_field(out, copy, result->labels[i].name, false);
    }
    buf_put(out, '\n');
    pg_end(out, start);
}

static void put_line(pg_connection *c, const copy_statement *copy, const query_result *result,
                     const bool *are_quoted, size_t row) {
    buf *out = &c->wire.out;
    for (size_t i = 0; i < result->column_count; i++) {
        if (i) buf_put(out, copy->delimiter);
        if (values_is_null(&result->columns[i], row)) {
            buf_append(out, copy->null);
            continue;
        }
        str text = values_text(&result->columns[i], row, &c->scratch);
        bool looks_like_end = result->column_count == 1 && str_equal(text, STR("\\."));
        copy_put_field(out, copy, text, are_quoted[i] || looks_like_end);
    }
    buf_put(out, '\n');
}

/* As PostgreSQL does, it sends the binary format's header in one message with what follows. */
static size_t begin_data(pg_connection *c, const copy_statement *copy, uint64_t rows_sent) {
    size_t start = pg_begin(&c->wire.out, 'd');
    if (copy->format != COPY_BINARY || rows_sent) return start;
    buf_append(&c->wire.out, COPY_SIGNATURE);
    pg_put_int(&c->wire.out, 0, 8);
    return start;
}

static smew_status send_rows(pg_connection *c, pg_portal *p, const copy_statement *copy, query_result *result,
                             smew_error *err) {
    buf *out = &c->wire.out;
    const pg_column *columns = pg_make_columns(result->labels, result->column_count, &p->memory);
    bool *are_quoted = arena_alloc(&p->memory, result->column_count, sizeof *are_quoted);
    if (!columns || !are_quoted) return err_no_memory(err);
    for (size_t i = 0; i < result->column_count; i++)
        are_quoted[i] = copy_columns_include(&copy->force_quote, columns[i].name);
    put_response(c, 'H', copy, result->column_count);
    if (copy->has_header) put_header(c, copy, result);
    smew_status rc;
    while (!(rc = query_result_next(result, err)) && result->rows) {
        for (size_t row = 0; row < result->rows; row++) {
            size_t before = out->len, start = begin_data(c, copy, p->count++);
            if (copy->format == COPY_BINARY)
                rc = pg_put_fields(c, out, result, columns, (pg_formats){STR("\0\1")}, row, err);
            else
                put_line(c, copy, result, are_quoted, row);
            pg_end(out, start);
            if (!rc) rc = buf_status(&c->scratch, err);
            if (rc) return out->len = before, rc;
            if (!wire_flush_if_full(&c->wire)) return err_set(err, SMEW_CANCELLED, -1, "the client has gone");
        }
    }
    return rc;
}

static smew_status copy_out(pg_connection *c, pg_portal *p, const copy_statement *copy, smew_error *err) {
    query_result *result;
    smew_status rc = select_columns(c, copy, &result, err);
    if (!rc) rc = send_rows(c, p, copy, result, err);
    query_result_free(result);
    if (rc) return rc;
    if (copy->format == COPY_BINARY) {
        size_t start = begin_data(c, copy, p->count);
        pg_put_int(&c->wire.out, UINT16_MAX, 2);
        pg_end(&c->wire.out, start);
    }
    pg_put_message(&c->wire.out, 'c', STR(""));
    return SMEW_OK;
}

/* ---- From the client ---- */

/* The ptr of *data is NULL at the end. */
static smew_status receive_data(pg_connection *c, str *data, smew_error *err) {
    for (pg_request request;;) {
        smew_status rc = pg_receive(c, &request, err);
        if (rc) return rc;
        *data = request.type == 'd' ? request.text : (str){0};
        if (request.type == 'd' || request.type == 'c') return SMEW_OK;
        if (request.type == 'f')
            return pg_fail(c, "57014", err, "COPY from stdin failed: %.*s", STR_ARG(request.text));
        if (request.type == 'H' || request.type == 'S') continue;
        c->is_fatal = true;
        return pg_fail(c, "08P01", err, "unexpected message type 0x%02x during COPY from stdin",
                       (uint8_t)request.type);
    }
}

typedef struct {
    pg_connection *connection;
    const copy_statement *copy;
    str unread;
    bool has_begun, has_ended, is_inside_line;
} json_stream;

/* psql passes on the line that ends typed data, which is no JSON. */
static void drop_end_marker(json_stream *s) {
    str data = s->unread;
    while (data.len && (data.ptr[data.len - 1] == '\n' || data.ptr[data.len - 1] == '\r')) data.len--;
    bool is_marker =
        data.len >= 2 && data.len < s->unread.len && str_equal(str_skip(data, data.len - 2), STR("\\."));
    if (is_marker && (data.len > 2 ? data.ptr[data.len - 3] == '\n' : !s->is_inside_line))
        s->unread.len = data.len - 2;
    if (s->unread.len) s->is_inside_line = s->unread.ptr[s->unread.len - 1] != '\n';
}

static smew_status read_json(void *context, char *out, size_t room, size_t *got, smew_error *err) {
    json_stream *s = context;
    if (!s->has_begun) put_response(s->connection, 'G', s->copy, 1);
    s->has_begun = true;
    while (!s->unread.len && !s->has_ended) {
        smew_status rc = receive_data(s->connection, &s->unread, err);
        if (rc) return rc;
        s->has_ended = !s->unread.ptr;
        if (s->has_ended) s->unread = STR("");
        drop_end_marker(s);
    }
    *got = s->unread.len < room ? s->unread.len : room;
    if (*got) memcpy(out, s->unread.ptr, *got);
    if (*got) s->unread = str_skip(s->unread, *got);
    return SMEW_OK;
}

static smew_status copy_json(pg_connection *c, pg_portal *p, const copy_statement *copy, smew_error *err) {
    if (copy->format != COPY_TEXT || copy->has_header)
        return pg_fail(c, "0A000", err,
                       "a table in the schema ingest takes NDJSON, so its COPY has no options");
    json_stream stream = {c, .copy = copy};
    input_source source = {.name = "STDIN", .read = read_json, .context = &stream};
    smew_status rc = pg_load_json(pg_session(c), copy->name, &source, &p->count, err);
    if (rc && !*err->hint && strstr(err->message, "parse error on line"))
        err_hint(err, "Nothing was stored. \"smew ingest\" sets bad lines aside, and loads the rest.");
    return rc;
}

static smew_status describe_target(pg_connection *c, pg_portal *p, copy_reader *reader, smew_error *err) {
    const copy_statement *copy = reader->copy;
    query_result *result;
    smew_status rc = select_columns(c, copy, &result, err);
    copy_column *columns = rc ? NULL : arena_alloc(&p->memory, result->column_count, sizeof *columns);
    for (size_t i = 0; columns && i < result->column_count; i++) {
        str name = arena_copy(&p->memory, result->labels[i].name);
        columns[i] = (copy_column){name, pg_type_of(result->labels[i].type),
                                   copy_columns_include(&copy->force_not_null, name),
                                   copy_columns_include(&copy->force_null, name)};
    }
    reader->columns = columns;
    reader->column_count = columns ? result->column_count : 0;
    query_result_free(result);
    return !rc && p->memory.failed ? err_no_memory(err) : rc;
}

/* Inserts the whole rows of `waiting`, and leaves the rest there. */
static smew_status insert_batch(pg_connection *c, pg_portal *p, copy_reader *reader, request_body *waiting,
                                bool is_last, smew_error *err) {
    const copy_statement *copy = reader->copy;
    str rest = buf_str(&waiting->bytes);
    smew_status rc = copy_take_rows(reader, &rest, is_last, err);
    if (rc) {
        size_t len = strlen(err->message);
        snprintf(err->message + len, sizeof err->message - len, ", on line %" PRIu64, reader->line);
        return rc;
    }
    db_rows rows = {BUF_COUNT(reader->cells, str) / reader->column_count, reader->column_count,
                    BUF_ITEMS(reader->cells, str)};
    if (rows.rows) rc = pg_insert_rows(pg_session(c), copy->table, copy->columns, &rows, err);
    p->count += rows.rows;
    reader->cells.len = 0;
    arena_reset(&reader->memory);
    request_body next = wire_new_body(&c->wire);
    if (!rc) rc = body_append(&next, rest, err);
    body_free(waiting);
    *waiting = next;
    return rc;
}

static smew_status copy_rows(pg_connection *c, pg_portal *p, const copy_statement *copy, smew_error *err) {
    copy_reader reader = {.copy = copy};
    request_body waiting = wire_new_body(&c->wire);
    smew_status rc = describe_target(c, p, &reader, err);
    if (!rc) put_response(c, 'G', copy, reader.column_count);
    size_t batch_bytes = waiting.limit / 2 < BATCH_BYTES ? waiting.limit / 2 : BATCH_BYTES,
           wanted = batch_bytes;
    for (str data = STR(""); !rc && data.ptr;) {
        rc = receive_data(c, &data, err);
        if (!rc) rc = body_append(&waiting, data, err);
        if (rc || (data.ptr && waiting.bytes.len < wanted)) continue;
        rc = insert_batch(c, p, &reader, &waiting, !data.ptr, err);
        wanted = batch_bytes + 2 * waiting.bytes.len; /* a long row is not searched again and again */
    }
    body_free(&waiting);
    copy_reader_free(&reader);
    return rc;
}

static smew_status copy_in(pg_connection *c, pg_portal *p, const copy_statement *copy, smew_error *err) {
    bool is_json;
    smew_status rc = pg_admit_copy(pg_session(c), copy->schema, &is_json, err);
    if (rc || is_json) return rc ? rc : copy_json(c, p, copy, err);
    rc = pg_begin_implicit(c, err);
    return rc ? rc : copy_rows(c, p, copy, err);
}

smew_status pg_start_copy(pg_connection *c, pg_portal *p, smew_error *err) {
    copy_statement copy;
    smew_status rc = copy_read_statement(p->statement->text, &copy, err);
    if (!rc && (rc = (copy.is_in ? copy_in : copy_out)(c, p, &copy, err))) err->pos = -1;
    copy_statement_free(&copy);
    return rc;
}
