/* connection.c: the loop over a client's messages, simple queries, and how a failure is told. */
#include "server/postgres/connection.h"

#include "query/error_kinds.h"
#include "query/postgres/client.h"
#include "server/listener.h"
#include "server/postgres/binary.h"
#include "server/server.h"

/* ---- Reading ---- */

smew_status pg_read_message(pg_connection *c, size_t limit, char *type, str *body, smew_error *err) {
    pg_reader head = {0};
    smew_status rc = wire_read(&c->wire, PG_HEAD_BYTES, &head.rest, err);
    *type = (char)pg_take_int(&head, 1);
    int64_t len = pg_take_signed(&head, 4) - 4;
    if (!rc && (len < 0 || (limit && (size_t)len > limit)))
        rc = pg_fail(c, "08P01", err, "invalid message length");
    if (!rc) rc = wire_read(&c->wire, (size_t)len, body, err);
    c->is_fatal |= rc != SMEW_OK;
    return rc;
}

smew_status pg_receive(pg_connection *c, pg_request *out, smew_error *err) {
    char type;
    str body;
    smew_status rc = pg_read_message(c, 0, &type, &body, err);
    if (rc || pg_read_request(type, body, out)) return rc;
    c->is_fatal = true;
    return pg_fail(c, "08P01", err, "a message of type 0x%02x is malformed, or is not a client's",
                   (uint8_t)type);
}

/* ---- Failures ---- */

static void put_field(buf *out, char code, str text) {
    if (!text.len) return;
    buf_put(out, code);
    pg_put_text(out, text);
}

static size_t begin_report(buf *out, char type, const char *severity, const char *sqlstate, str message) {
    size_t start = pg_begin(out, type);
    put_field(out, 'S', str_of(severity));
    put_field(out, 'V', str_of(severity));
    put_field(out, 'C', str_of(sqlstate));
    put_field(out, 'M', message);
    return start;
}

static void end_report(buf *out, size_t start) {
    buf_put(out, '\0');
    pg_end(out, start);
}

void pg_put_warning(pg_connection *c, const char *sqlstate, const char *message) {
    end_report(&c->wire.out, begin_report(&c->wire.out, 'N', "WARNING", sqlstate, str_of(message)));
}

/* SQLSTATE stands for DuckDB's "Binder Error: ", and the line that it quotes is not the client's. */
static str plain_message(const char *message) {
    const char *kind_end = strstr(message, " Error: "), *quoted_line = strstr(message, "\nLINE ");
    str text = quoted_line ? str_between(message, quoted_line) : str_of(message);
    size_t kind_len = strspn(message, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz ");
    if (kind_end && kind_end + strlen(" Error") == message + kind_len && kind_len + 2 < text.len)
        text = str_skip(text, kind_len + 2);
    while (text.len && text.ptr[text.len - 1] == '\n') text.len--;
    return text;
}

static void put_failure(pg_connection *c, const smew_error *failure) {
    buf *out = &c->wire.out;
    query_error_kind kind = query_error_kind_of(failure);
    const char *sqlstate = c->sqlstate ? c->sqlstate : kind.sqlstate;
    bool has_detail;
    str detail = plain_message(failure->message), message = str_take_until(&detail, '\n', &has_detail);
    size_t start = begin_report(out, 'E', c->is_fatal ? "FATAL" : "ERROR", sqlstate, message);
    put_field(out, 'D', detail);
    put_field(out, 'H', str_of(failure->hint));
    if (c->position) buf_printf(out, "P%zu%c", c->position, '\0');
    /* Drivers know by this name that they should prepare the statement again. */
    if (str_starts_with(message, STR("cached plan"))) put_field(out, 'R', STR("RevalidateCachedQuery"));
    end_report(out, start);
    c->sqlstate = NULL;
    c->position = 0;
}

smew_status pg_locate(pg_connection *c, str text, size_t offset, smew_status rc, const smew_error *err) {
    if (!rc || err->pos < 0) return rc;
    c->position = 1;
    for (size_t i = 0; i < offset + (size_t)err->pos && i < text.len; i++)
        c->position += (text.ptr[i] & 0xC0) != 0x80;
    return rc;
}

static void recover(pg_connection *c, const smew_error *failure) {
    /* A closing database waits for its sessions. */
    if (!c->wire.server->leases.is_open) c->is_fatal = true, c->sqlstate = "57P01";
    put_failure(c, failure);
    if (c->is_fatal) return;
    pg_drop_result(c);
    pg_close_portals(c, PG_AT_ROLLBACK, NULL);
    pg_abort_transaction(pg_session(c));
}

/* ---- Requests ---- */

static void put_variable(void *context, str name, str value) {
    size_t start = pg_begin(context, 'S');
    pg_put_text(context, name);
    pg_put_text(context, value);
    pg_end(context, start);
}

static void put_ready(pg_connection *c) {
    static const char states[] = {[QUERY_IDLE] = 'I', [QUERY_IN_TRANSACTION] = 'T', [QUERY_ABORTED] = 'E'};
    if (!c->streaming) pg_report_variables(pg_session(c), put_variable, &c->wire.out);
    pg_put_message(&c->wire.out, 'Z', (str){&states[query_transaction_state(pg_session(c))], 1});
    c->is_skipping = false;
}

static smew_status run_simple(pg_connection *c, str text, bool is_last, smew_error *err) {
    pg_statement *statement = pg_new_statement(STR(""), text);
    pg_portal *portal = statement ? pg_new_portal(STR(""), statement) : NULL;
    pg_release_statement(statement);
    smew_status rc = portal ? pg_start_portal(c, portal, is_last, err) : err_no_memory(err);
    if (!rc && portal->column_count)
        pg_put_description(c, portal->columns, portal->column_count, portal->formats);
    if (!rc) rc = pg_run_portal(c, portal, 0, err);
    pg_free_portal(c, portal);
    return rc;
}

static smew_status on_query(pg_connection *c, const pg_request *request, smew_error *err) {
    buf copy = {0}; /* COPY reads on, over the message */
    buf_append(&copy, request->text);
    str text = buf_str(&copy);
    smew_status rc = copy.failed ? err_no_memory(err) : pg_check_text(text, err);
    smew_sql_piece piece = smew_sql_split(SMEW_SQL_POSTGRESQL, text.ptr, text.len, 0);
    if (!rc && piece.ending == SMEW_SQL_ENDS_EMPTY) pg_put_message(&c->wire.out, 'I', STR(""));
    while (!rc && piece.ending != SMEW_SQL_ENDS_EMPTY) {
        smew_sql_piece next = smew_sql_split(SMEW_SQL_POSTGRESQL, text.ptr, text.len, piece.next);
        rc = run_simple(c, str_between(text.ptr + piece.start, text.ptr + piece.end),
                        next.ending == SMEW_SQL_ENDS_EMPTY, err);
        rc = pg_locate(c, text, piece.start, rc, err);
        piece = next;
    }
    buf_free(&copy);
    return rc;
}

static smew_status on_function_call(pg_connection *c, const pg_request *request, smew_error *err) {
    (void)request;
    return pg_fail(c, "0A000", err, "fast-path function calls, as for large objects, are not supported");
}

typedef struct {
    char type;
    bool ends_cycle; /* ReadyForQuery follows */
    pg_handler *handle;
    const char *counted_as; /* in the metrics and the log; any other counts only if it fails */
} request_row;

static const request_row requests[] = {
    {'B', false, pg_on_bind, NULL},         {'D', false, pg_on_describe, NULL},
    {'E', false, pg_on_execute, "Execute"}, {'S', true, NULL, NULL},
    {'P', false, pg_on_parse, NULL},        {'Q', true, on_query, "Query"},
    {'C', false, pg_on_close, NULL},        {'F', true, on_function_call, NULL},
};

/* Whether the request will use the session, and so needs a valid token and can be cancelled. */
static bool is_work(const pg_connection *c, const request_row *row) {
    return row->handle ? row->type != 'P' && row->type != 'C' : c->is_implicit;
}

static void answer(pg_connection *c, const request_row *row, const pg_request *request) {
    smew_error err;
    bool has_begun = is_work(c, row);
    smew_status rc = has_begun ? wire_begin_request(&c->wire, &err) : SMEW_OK;
    if (rc) {
        c->is_fatal = true;
        c->sqlstate = rc == SMEW_DENIED ? "28000" : "57P01";
        return put_failure(c, &err);
    }
    if (row->handle) rc = row->handle(c, request, &err);
    if (rc) recover(c, &err);
    if (row->ends_cycle && !c->is_fatal && pg_end_implicit(c, &err)) {
        rc = err.code;
        recover(c, &err);
    }
    c->is_skipping |= rc != SMEW_OK;
    if (row->ends_cycle && !c->is_fatal) put_ready(c);
    const char *command = row->counted_as ? row->counted_as : rc ? "Extended" : NULL;
    if (has_begun) wire_end_request(&c->wire, command, rc ? &err : NULL);
}

/* What is left of a COPY that has failed is dropped, like all that precedes the Sync of a failed query. */
static void take_request(pg_connection *c) {
    pg_request request;
    smew_error err;
    if (pg_receive(c, &request, &err)) return put_failure(c, &err);
    c->is_fatal = request.type == 'X';
    if (request.type == 'H') wire_flush(&c->wire);
    for (const request_row *row = requests; row < requests + COUNT_OF(requests); row++)
        if (row->type == request.type && (!c->is_skipping || row->type == 'S')) answer(c, row, &request);
}

static void say_goodbye(pg_connection *c, channel_event event) {
    smew_error err;
    c->is_fatal = true;
    c->sqlstate = event == CHANNEL_IDLE ? "25P03" : "57P01";
    if (event == CHANNEL_IDLE)
        err_fill(&err, SMEW_CANCELLED, -1, "the transaction was idle for %u seconds, and was rolled back",
                 c->wire.server->config.idle_seconds);
    else
        err_fill(&err, SMEW_CANCELLED, -1, "the server is stopping");
    put_failure(c, &err);
}

static void serve(server *s, channel *link) {
    pg_connection c = {.is_fatal = true};
    smew_error err;
    wire_open(&c.wire, s, link);
    if (pg_log_in(&c, &err)) {
        put_failure(&c, &err);
    } else if (pg_session(&c)) {
        c.is_fatal = false;
        put_ready(&c);
    }
    while (!c.is_fatal && wire_flush_if_full(&c.wire)) {
        channel_event event = wire_wait(&c.wire, c.streaming != NULL);
        if (event == CHANNEL_READABLE)
            take_request(&c);
        else
            say_goodbye(&c, event);
    }
    pg_close_portals(&c, PG_ALL_PORTALS, NULL);
    while (c.statements) pg_close_statement(&c, c.statements->name);
    buf_free(&c.startup);
    buf_free(&c.scratch);
    wire_close(&c.wire);
}

static void refuse(channel *link) {
    buf out = {0};
    end_report(&out, begin_report(&out, 'E', "FATAL", "53300", STR("the server has too many connections")));
    if (!out.failed) channel_write(link, buf_str(&out));
    buf_free(&out);
}

static void put_examples(const server_endpoint *endpoint, const char *token, buf *out) {
    buf_append(out, STR("\nConnect a PostgreSQL client, with any user name:\n  "));
    if (token) buf_printf(out, "PGPASSWORD=\"%s\" ", token);
    buf_printf(out, "psql 'postgresql://%s'\n", endpoint->address.reachable);
}

const server_kind postgres_kind = {LISTENER_THREADED, .serve = serve, .refuse = refuse, .alpn = "postgresql",
                                   .put_examples = put_examples};
