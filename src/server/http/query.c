/* query.c: POST /v1/query. The start of a result is made before the status is sent, so most failures get
 * their own. The rest is made as the client reads it. A failure there cannot change the status, so it spoils
 * the reply twice over: with a last line that no JSON or CSV reader takes, and by leaving out the last chunk.
 */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json_text.h"
#include "query/measure.h"
#include "query/writer.h"
#include "server/http/exchange.h"
#include "server/http/gzip.h"
#include "smew_sql.h"

enum { HELD_BACK_BYTES = 256 << 10, BLOCK_BYTES = 64 << 10 };

typedef struct {
    const char *accepted, *type;
    writer_format format;
} result_format;

static const result_format formats[] = {
    {HTTP_JSON, HTTP_JSON, WRITER_JSON},
    {"application/x-ndjson", "application/x-ndjson", WRITER_NDJSON},
    {"application/ndjson", "application/x-ndjson", WRITER_NDJSON},
    {"application/jsonl", "application/x-ndjson", WRITER_NDJSON},
    {"text/csv", "text/csv; charset=utf-8", WRITER_CSV},
};

typedef struct http_stream {
    server_lease lease;
    query_writer writer;
    http_source source; /* if it has a `write`, in place of the writer */
    gzip_writer *gzip;
    buf compressed;
    str unsent;
    bool is_done;
} http_stream;

static const result_format *choose_format(const http_exchange *x) {
    str accept = http_header(x, MHD_HTTP_HEADER_ACCEPT);
    const result_format *best = formats;
    for (const result_format *f = formats + 1; accept.len && f < formats + COUNT_OF(formats); f++) {
        int weight = http_weight(accept, str_of(f->accepted));
        if (weight > 0 && weight > http_weight(accept, str_of(best->accepted))) best = f;
    }
    return best;
}

smew_status http_fail_sql(http_exchange *x, smew_status rc, smew_error *err) {
    const server *s = x->server;
    if (rc == SMEW_DENIED) return http_fail(x, MHD_HTTP_FORBIDDEN, rc);
    if (rc == SMEW_CANCELLED && s->leases.is_open) return http_fail(x, MHD_HTTP_REQUEST_TIMEOUT, rc);
    if (rc == SMEW_CANCELLED && s->is_stopping) err_fill(err, rc, -1, "the server is stopping");
    if (rc == SMEW_CANCELLED || rc == SMEW_INTERNAL) return http_fail(x, MHD_HTTP_SERVICE_UNAVAILABLE, rc);
    return http_fail(x, MHD_HTTP_BAD_REQUEST, rc);
}

static smew_status read_sql(http_exchange *x, str *sql, smew_error *err) {
    str body = buf_str(&x->body.bytes);
    if (str_starts_with(body, STR("\uFEFF"))) body = str_skip(body, STR("\uFEFF").len);
    json_error_t fault;
    json_t *document =
        json_loadb(body.ptr, body.len, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);
    const json_t *text = json_object_get(document, "sql");
    smew_status rc = SMEW_OK;
    if (!document)
        rc = err_set(err, SMEW_INVALID, -1, "the body is not valid JSON: %s, on line %d", fault.text,
                     fault.line);
    else if (!json_is_string(text))
        rc = err_set(err, SMEW_INVALID, -1, "the body has no text under \"sql\"");
    else if (!(*sql = arena_copy(&x->memory, (str){json_string_value(text), json_string_length(text)})).ptr)
        rc = err_no_memory(err);
    if (rc == SMEW_INVALID) err_hint(err, "Send an object such as {\"sql\": \"SELECT 1\"}.");
    json_decref(document);
    return rc;
}

/* Runs every statement, and leaves the last one's result unread. */
static smew_status run_statements(query_session *session, str sql, bool wants_statistics, query_result **out,
                                  smew_error *err) {
    smew_sql_piece piece = smew_sql_split(SMEW_SQL_DUCKDB, sql.ptr, sql.len, 0);
    if (piece.ending == SMEW_SQL_ENDS_EMPTY)
        return err_set(err, SMEW_INVALID, -1, "\"sql\" holds no statement");
    for (;;) {
        str text = str_between(sql.ptr + piece.start, sql.ptr + piece.end);
        piece = smew_sql_split(SMEW_SQL_DUCKDB, sql.ptr, sql.len, piece.next);
        bool is_last = piece.ending == SMEW_SQL_ENDS_EMPTY;
        bool is_measured = is_last && wants_statistics &&
                           smew_sql_classify(SMEW_SQL_DUCKDB, text.ptr, text.len).kind != SMEW_SQL_EXPLAIN;
        smew_status rc = is_measured ? query_start_measuring(session, err) : SMEW_OK;
        if (!rc) rc = query_run(session, text, out, err);
        if (rc) return rc;
        if (is_last) break;
        while (!(rc = query_result_skip(*out, err)) && (*out)->rows) continue;
        query_result_free(*out);
        *out = NULL;
        if (rc) return rc;
    }
    if (query_transaction_state(session) == QUERY_IDLE) return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "the transaction had no COMMIT, so it was rolled back");
    err_hint(err, "Each request has a session of its own. Send BEGIN, the statements and COMMIT together.");
    return SMEW_INVALID;
}

static smew_status put_meta(query_writer *writer, buf *out, smew_error *err) {
    const query_result *result = writer->result;
    smew_status rc = writer_prepare_keys(writer, err);
    if (rc) return rc;
    buf_append(out, STR("{\"meta\":["));
    if (result->kind == QUERY_CHANGES) buf_append(out, STR("{\"name\":\"Count\",\"type\":\"Int64\"}"));
    for (size_t i = 0; i < result->column_count; i++) {
        buf_append(out, i ? STR(",{\"name\":") : STR("{\"name\":"));
        buf_append(out, writer_key(writer, i));
        buf_append(out, STR(",\"type\":"));
        json_put_string(out, http_type_name(result->columns[i].type_name));
        buf_put(out, '}');
    }
    buf_append(out, STR("],\"data\":"));
    return SMEW_OK;
}

static void put_statistics(const http_exchange *x, uint64_t rows, buf *out) {
    query_reading reading = query_last_reading(x->request.stream->lease.session);
    buf_printf(out,
               ",\"rows\":%" PRIu64 ",\"statistics\":{\"elapsed\":%.6f,\"rows_read\":%" PRIu64
               ",\"bytes_read\":%" PRIu64 "},\"hints\":[]}",
               rows, (double)(clock_micros() - x->request.started) / CLOCK_SECOND, reading.rows,
               reading.bytes);
}

/* The whole result of a statement that has no rows of its own. */
static void put_count(const http_exchange *x, const query_writer *writer, buf *out) {
    bool has_count = writer->result->kind == QUERY_CHANGES;
    if (writer->format == WRITER_JSON) buf_put(out, '[');
    if (has_count && writer->format == WRITER_CSV)
        buf_printf(out, "Count\r\n%" PRIu64 "\r\n", writer->result->changed_rows);
    else if (has_count)
        buf_printf(out, "{\"Count\":%" PRIu64 "}\n", writer->result->changed_rows);
    if (writer->format != WRITER_JSON) return;
    buf_put(out, ']');
    put_statistics(x, has_count, out);
}

/* Adds to x->reply until it has this many bytes, or the result has ended. */
static smew_status fill(http_exchange *x, size_t wanted, smew_error *err) {
    http_stream *stream = x->request.stream;
    if (stream->source.write)
        return stream->source.write(stream->source.context, &x->reply, wanted, &stream->is_done, err);
    query_writer *writer = &stream->writer;
    smew_status rc = SMEW_OK;
    if (!writer->result->column_count) {
        put_count(x, writer, &x->reply);
        stream->is_done = true;
    }
    while (!rc && !stream->is_done && x->reply.len < wanted) {
        rc = writer_next(writer, &x->reply, err);
        stream->is_done = rc || writer->done;
        if (!rc && writer->done && writer->format == WRITER_JSON)
            put_statistics(x, writer->rows_written, &x->reply);
    }
    return rc ? rc : buf_status(&x->reply, err);
}

/* It opens a quote, and never closes it. */
static void put_broken_end(buf *out, const smew_error *failure) {
    buf_append(out, STR("\n\"smew: the result is incomplete: "));
    for (const char *c = failure->message; *c; c++)
        buf_put(out, *c == '"' ? '\'' : (uint8_t)*c < ' ' ? ' ' : *c);
    buf_put(out, '\n');
}

static void end_session(http_exchange *x, const smew_error *failure) {
    http_stream *stream = x->request.stream;
    query_result_free(stream->writer.result);
    stream->writer.result = NULL;
    if (stream->source.close) stream->source.close(stream->source.context);
    stream->source = (http_source){0};
    lease_end(x->server, &stream->lease, failure);
}

static void make_unsent(http_exchange *x) {
    http_stream *stream = x->request.stream;
    stream->compressed.len = 0;
    if (stream->gzip)
        gzip_write(stream->gzip, buf_str(&x->reply), stream->is_done && !x->failure.code,
                   &stream->compressed);
    stream->unsent = buf_str(stream->gzip ? &stream->compressed : &x->reply);
    if (!stream->compressed.failed) return;
    stream->unsent.len = 0;
    stream->is_done = true;
    err_fill(&x->failure, SMEW_LIMIT, -1, "out of memory");
}

static void make_next_block(http_exchange *x) {
    /* The library would count the time that a block takes as the client's idle time. */
    MHD_set_connection_option(x->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    x->reply.len = 0;
    x->failure.code = fill(x, BLOCK_BYTES, &x->failure);
    if (x->failure.code) {
        x->request.stream->is_done = true;
        put_broken_end(&x->reply, &x->failure);
    }
    if (x->request.stream->is_done) end_session(x, x->failure.code ? &x->failure : NULL);
    make_unsent(x);
    MHD_set_connection_option(x->connection, MHD_CONNECTION_OPTION_TIMEOUT, x->server->config.idle_seconds);
}

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room) {
    (void)position;
    http_exchange *x = context;
    http_stream *stream = x->request.stream;
    while (!stream->unsent.len && !stream->is_done) make_next_block(x);
    if (!stream->unsent.len)
        return x->failure.code ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
    size_t count = stream->unsent.len < room ? stream->unsent.len : room;
    memcpy(out, stream->unsent.ptr, count);
    stream->unsent = str_skip(stream->unsent, count);
    return (ssize_t)count;
}

static smew_status start_stream(http_exchange *x, const char *type, smew_error *err) {
    http_stream *stream = x->request.stream;
    if (http_accepts_gzip(x) && !(stream->gzip = gzip_new())) return err_no_memory(err);
    make_unsent(x);
    if (stream->compressed.failed) return err_no_memory(err);
    return http_send(x, MHD_HTTP_OK, type, stream->gzip != NULL,
                     MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_stream, x, NULL),
                     err);
}

smew_status http_open_stream(http_exchange *x, query_rights rights, const server_lease **out,
                             smew_error *err) {
    http_stream *stream = x->request.stream = calloc(1, sizeof *stream);
    if (!stream) return err_no_memory(err);
    *out = &stream->lease;
    return http_fail(x, MHD_HTTP_SERVICE_UNAVAILABLE,
                     lease_take_session(x->server, rights, x->fd, &stream->lease, err));
}

smew_status http_stream_source(http_exchange *x, smew_status rc, const char *type, http_source source,
                               smew_error *err) {
    http_stream *stream = x->request.stream;
    stream->source = source;
    if (!rc) rc = fill(x, x->reply.len + HELD_BACK_BYTES, err);
    if (rc || stream->is_done) end_session(x, rc ? err : NULL);
    if (rc) return http_fail_sql(x, rc, err);
    x->failure.code = SMEW_OK;
    return stream->is_done ? http_reply(x, MHD_HTTP_OK, type, err) : start_stream(x, type, err);
}

smew_status http_query(http_exchange *x, smew_error *err) {
    str sql;
    const server_lease *lease;
    smew_status rc = read_sql(x, &sql, err);
    if (!rc) rc = http_open_stream(x, x->request.grant.rights, &lease, err);
    if (rc) return rc;

    const result_format *format = choose_format(x);
    query_writer *writer = &x->request.stream->writer;
    writer->format = format->format;
    writer->is_flat = format->format == WRITER_JSON;
    rc = run_statements(lease->session, sql, format->format == WRITER_JSON, &writer->result, err);
    if (!rc && format->format == WRITER_JSON) rc = put_meta(writer, &x->reply, err);
    return http_stream_source(x, rc, format->type, (http_source){0}, err);
}

void http_end_query(http_exchange *x) {
    http_stream *stream = x->request.stream;
    if (!stream) return;
    end_session(x, NULL);
    writer_free(&stream->writer);
    buf_free(&stream->compressed);
    free(stream->gzip);
    free(stream);
}
