/* connection.c: a failed command leaves the connection usable. A packet that is malformed or too large ends
 * it, since the two sides can no longer be sure to agree on where a command starts. */
#include "server/mysql/connection.h"

#include <inttypes.h>

#include "base/clock.h"
#include "query/prepared.h"
#include "server/listener.h"
#include "server/server.h"

static const query_error_kind too_large = {"54000", 1153, "08S01"}, too_many = {"53300", 1040, "08004"},
                              stopping = {"57P01", 1053, "08S01"}, unknown_command = {"08P01", 1047, "08S01"};

/* ---- Frames ---- */

static smew_status read_header(mysql_connection *c, size_t *length, smew_error *err) {
    packet_reader in = {0};
    smew_status rc = wire_read(&c->wire, MYSQL_HEADER_BYTES, &in.rest, err);
    if (rc) return rc;
    *length = packet_take_integer(&in, 3);
    if (packet_take_integer(&in, 1) != c->sequence++) return packet_malformed("it is out of order", err);
    if (!c->wire.channel->is_trusted && *length > WIRE_BLOCK_BYTES)
        return packet_malformed("it is too long for a login", err);
    return SMEW_OK;
}

/* A client reads no reply until it has written all of its packet, so one that is refused is still read. */
static void skip_packet(mysql_connection *c, size_t length) {
    smew_error err;
    for (bool goes_on = true; goes_on; goes_on = goes_on && !read_header(c, &length, &err)) {
        goes_on = length == MYSQL_FRAME_BYTES;
        for (str block; length; length -= block.len)
            if (wire_read(&c->wire, length < WIRE_BLOCK_BYTES ? length : WIRE_BLOCK_BYTES, &block, &err))
                return;
    }
}

smew_status mysql_read_packet(mysql_connection *c, str *out, smew_error *err) {
    size_t length;
    body_clear(&c->joined);
    smew_status rc = read_header(c, &length, err);
    if (!rc && length <= WIRE_BLOCK_BYTES && length <= c->joined.limit)
        return wire_read(&c->wire, length, out, err);
    while (!rc) {
        if ((rc = body_check_size(&c->joined, c->joined.bytes.len + length, err))) {
            body_clear(&c->joined);
            skip_packet(c, length);
        }
        if (!rc) rc = wire_read_into(&c->wire, length, &c->joined, err);
        if (rc || length < MYSQL_FRAME_BYTES) break;
        rc = read_header(c, &length, err);
    }
    *out = buf_str(&c->joined.bytes);
    return rc;
}

/* ---- What SQL can ask of the server ---- */

static smew_status kill_connection(void *context, uint64_t id, bool ends_connection, smew_error *err) {
    const mysql_connection *c = context;
    switch (id > UINT32_MAX ? WIRE_UNKNOWN : wire_kill(&c->wire, (uint32_t)id, ends_connection)) {
    case WIRE_KILLED: return SMEW_OK;
    case WIRE_UNKNOWN: return err_set(err, SMEW_INVALID, -1, "unknown connection %" PRIu64, id);
    default: return err_set(err, SMEW_DENIED, -1, "the connection %" PRIu64 " has another token", id);
    }
}

static void list_connections(void *context, mysql_connection_visitor *visit, void *visitor) {
    buf list = {0};
    wire_list(&((const mysql_connection *)context)->wire, &list);
    for (const wire_summary *w = BUF_ITEMS(list, wire_summary); list.len; list.len -= sizeof *w, w++)
        visit(visitor, w->id, w->token, w->is_busy);
    buf_free(&list);
}

static smew_status use_database(mysql_connection *c, str name, smew_error *err) {
    buf text = {0};
    query_result *result = NULL;
    buf_append(&text, STR("USE "));
    mysql_put_name(&text, name);
    smew_status rc = buf_status(&text, err);
    if (!rc) rc = query_run(mysql_session_of(c), buf_str(&text), &result, err);
    query_result_free(result);
    buf_free(&text);
    return rc;
}

smew_status mysql_start_session(mysql_connection *c, str database, smew_error *err) {
    server *s = c->wire.server;
    c->client = (mysql_client){.id = c->wire.id,
                               .user = c->user,
                               .port = c->wire.channel->endpoint->address.port,
                               .has_tls = s->tls.context != NULL,
                               .max_packet = s->config.max_body,
                               .max_connections = s->config.max_connections,
                               .time_limit_ms = (uint64_t)s->config.query_seconds * 1000,
                               .server_started_at = s->started_at,
                               .row_count = -1,
                               .kill = kill_connection,
                               .list = list_connections,
                               .context = c};
    smew_status rc = query_set_dialect(mysql_session_of(c), SMEW_SQL_MYSQL, err);
    if (rc) return rc;
    mysql_attach_client(mysql_session_of(c), &c->client);
    dialect_count_found_rows(mysql_session_of(c), c->capabilities & CAN_FOUND_ROWS);
    return database.len ? use_database(c, database, err) : SMEW_OK;
}

/* ---- Commands ---- */

static smew_status run_one(mysql_connection *c, str text, smew_error *err) {
    query_result *result;
    smew_status rc = query_run(mysql_session_of(c), text, &result, err);
    return rc ? rc : mysql_send_result(c, result, false, mysql_row_limit(mysql_session_of(c), text), err);
}

static smew_status run_query(mysql_connection *c, str body, smew_error *err) {
    if (!(c->capabilities & CAN_MULTI_STATEMENTS) || !memchr(body.ptr, ';', body.len))
        return run_one(c, body, err);
    smew_sql_piece piece = smew_sql_split(SMEW_SQL_MYSQL, body.ptr, body.len, 0);
    smew_status rc = SMEW_OK;
    size_t from = 0; /* not the first token, which may stand inside a comment that is code */
    do {
        smew_sql_piece next = smew_sql_split(SMEW_SQL_MYSQL, body.ptr, body.len, piece.next);
        c->has_more = piece.ending == SMEW_SQL_ENDS_AT_SEMICOLON && next.ending != SMEW_SQL_ENDS_EMPTY;
        rc = run_one(c, (str){body.ptr + from, (c->has_more ? piece.next : body.len) - from}, err);
        from = piece.next;
        piece = next;
    } while (!rc && c->has_more);
    c->has_more = false;
    return rc;
}

static smew_status answer_ok(mysql_connection *c, smew_status rc) {
    if (!rc) mysql_send_ok(c, 0, 0);
    return rc;
}

static smew_status quit(mysql_connection *c, str body, smew_error *err) {
    (void)body, (void)err;
    c->must_close = true;
    return SMEW_OK;
}

static smew_status ping(mysql_connection *c, str body, smew_error *err) {
    (void)body, (void)err;
    return answer_ok(c, SMEW_OK);
}

static smew_status init_database(mysql_connection *c, str body, smew_error *err) {
    return answer_ok(c, use_database(c, body, err));
}

static smew_status kill_process(mysql_connection *c, str body, smew_error *err) {
    packet_reader in = {.rest = body};
    uint64_t id = packet_take_integer(&in, 4);
    if (in.is_short) return packet_malformed("the command names no connection", err);
    return answer_ok(c, kill_connection(c, id, true, err));
}

static smew_status set_option(mysql_connection *c, str body, smew_error *err) {
    packet_reader in = {.rest = body};
    uint64_t option = packet_take_integer(&in, 2);
    if (in.is_short || option > 1) return packet_malformed("there is no such option", err);
    c->capabilities =
        (c->capabilities & ~(uint32_t)CAN_MULTI_STATEMENTS) | (option ? 0 : CAN_MULTI_STATEMENTS);
    mysql_send_end(c);
    return SMEW_OK;
}

static smew_status reset(mysql_connection *c, str body, smew_error *err) {
    (void)body;
    buf database = {0};
    buf_append(&database, mysql_database(mysql_session_of(c)));
    mysql_free_statements(c);
    smew_status rc = buf_status(&database, err);
    if (!rc) rc = wire_renew_session(&c->wire, err);
    if (!rc) rc = mysql_start_session(c, buf_str(&database), err);
    buf_free(&database);
    c->must_close = rc != SMEW_OK;
    return answer_ok(c, rc);
}

static smew_status send_statistics(mysql_connection *c, str body, smew_error *err) {
    (void)body, (void)err;
    const server_endpoint *endpoint = c->wire.channel->endpoint;
    const server *s = endpoint->server;
    uint64_t questions = 0;
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        questions += s->metrics.requests[LISTENER_mysql][OPERATION_QUERY][i];
    size_t start = packet_begin(&c->wire.out);
    buf_printf(&c->wire.out, "Uptime: %" PRId64 "  Threads: %" PRIu64 "  Questions: %" PRIu64,
               (clock_micros() - s->started_at) / CLOCK_SECOND, (uint64_t)endpoint->open_connections,
               questions);
    mysql_end_packet(c, start);
    return SMEW_OK;
}

/* As LIKE, ignoring ASCII case. Only the last % is ever returned to, so the time is at most the product. */
static bool matches(str name, str pattern) {
    size_t n = 0, p = 0, resume_name = 0, resume_pattern = 0;
    while (n < name.len) {
        bool is_escaped = p + 1 < pattern.len && pattern.ptr[p] == '\\';
        if (p < pattern.len && pattern.ptr[p] == '%') {
            resume_pattern = ++p, resume_name = n;
        } else if (p < pattern.len && (pattern.ptr[p] == '_' || ascii_lower(pattern.ptr[p + is_escaped]) ==
                                                                    ascii_lower(name.ptr[n]))) {
            p += 1 + is_escaped, n++;
        } else if (resume_pattern) {
            p = resume_pattern, n = ++resume_name;
        } else {
            return false;
        }
    }
    while (p < pattern.len && pattern.ptr[p] == '%') p++;
    return p == pattern.len;
}

static smew_status list_fields(mysql_connection *c, str body, smew_error *err) {
    packet_reader in = {.rest = body};
    str table = packet_take_terminated(&in), pattern = packet_take_terminated(&in);
    buf text = {0};
    query_prepared *prepared = NULL;
    query_description description = {0};
    buf_append(&text, STR("SELECT * FROM "));
    mysql_put_name(&text, table);
    smew_status rc = buf_status(&text, err);
    if (!rc) rc = query_prepare(mysql_session_of(c), buf_str(&text), &prepared, err);
    if (!rc) rc = query_describe(prepared, &description, err);
    for (size_t i = 0; !rc && i < description.column_count; i++)
        if (!pattern.len || matches(description.columns[i].name, pattern))
            mysql_send_column(c, &description.columns[i], true);
    if (!rc) mysql_send_end(c);
    query_prepared_free(prepared);
    buf_free(&text);
    return rc;
}

static smew_status fetch(mysql_connection *c, str body, smew_error *err) {
    (void)c, (void)body;
    return err_set(err, SMEW_INVALID, -1,
                   "the statement has no open cursor, since its result was sent whole");
}

static const struct command {
    const char *name;
    mysql_command *run;
} commands[] = {
    [0x01] = {"quit", quit},
    [0x02] = {"init_db", init_database},
    [0x03] = {"query", run_query},
    [0x04] = {"field_list", list_fields},
    [0x09] = {"statistics", send_statistics},
    [0x0C] = {"kill", kill_process},
    [0x0E] = {"ping", ping},
    [0x11] = {"change_user", mysql_change_user},
    [0x16] = {"prepare", mysql_prepare},
    [0x17] = {"execute", mysql_execute},
    [0x18] = {"long_data", mysql_stream_value},
    [0x19] = {"close_statement", mysql_close_statement},
    [0x1A] = {"reset_statement", mysql_reset_statement},
    [0x1B] = {"set_option", set_option},
    [0x1C] = {"fetch", fetch},
    [0x1F] = {"reset", reset},
};

static void close_with(mysql_connection *c, query_error_kind kind, const smew_error *err) {
    mysql_put_error(&c->wire.out, &c->sequence, kind, err);
    c->must_close = true;
}

static void run_command(mysql_connection *c, uint8_t code, str body) {
    smew_error err;
    if (code >= COUNT_OF(commands) || !commands[code].run) {
        err_fill(&err, SMEW_INVALID, -1, "the command %u is not supported", code);
        return mysql_put_error(&c->wire.out, &c->sequence, unknown_command, &err);
    }
    smew_status rc = wire_begin_request(&c->wire, &err);
    if (rc) return close_with(c, rc == SMEW_CANCELLED ? stopping : query_error_kind_of(&err), &err);
    rc = commands[code].run(c, body, &err);
    if (rc) mysql_send_error(c, &err);
    c->must_close |= rc && packet_is_malformed(&err);
    wire_end_request(&c->wire, commands[code].name, rc ? &err : NULL);
}

static void serve_request(mysql_connection *c) {
    smew_error err;
    str packet;
    c->sequence = 0;
    smew_status rc = mysql_read_packet(c, &packet, &err);
    if (!rc && !packet.len) rc = packet_malformed("it is empty", &err);
    if (rc == SMEW_LIMIT) return close_with(c, too_large, &err);
    if (rc) mysql_send_error(c, &err);
    c->must_close = rc != SMEW_OK;
    if (!rc) run_command(c, (uint8_t)*packet.ptr, str_skip(packet, 1));
    body_clear(&c->joined);
}

/* ---- The listener ---- */

static void serve(server *s, channel *link) {
    mysql_connection c = {0};
    wire_open(&c.wire, s, link);
    c.joined = wire_new_body(&c.wire);
    c.must_close = !mysql_log_in(&c);
    while (!c.must_close && !c.wire.is_over && wire_wait(&c.wire, false) == CHANNEL_READABLE)
        serve_request(&c);
    mysql_free_statements(&c);
    wire_close(&c.wire);
    body_free(&c.joined);
    buf_free(&c.scratch);
}

static void refuse(channel *link) {
    buf out = {0};
    smew_error err;
    err_fill(&err, SMEW_BUSY, -1, "Too many connections: the server takes %u",
             link->endpoint->server->config.max_connections);
    mysql_put_error(&out, &(uint8_t){0}, too_many, &err);
    if (!out.failed) channel_write(link, buf_str(&out));
    buf_free(&out);
}

static void put_examples(const server_endpoint *endpoint, const char *token, buf *out) {
    const server_address *address = &endpoint->address;
    str host = str_between(address->reachable, strrchr(address->reachable, ':'));
    if (*host.ptr == '[') host = (str){host.ptr + 1, host.len - 2};
    buf_append(out, STR("\nConnect a MySQL client:\n  "));
    if (token) buf_printf(out, "MYSQL_PWD=\"%s\" ", token);
    buf_printf(out, "mariadb --host %.*s --port %u%s\n", STR_ARG(host), address->port,
               endpoint->server->tls.context ? " --ssl" : "");
}

const server_kind mysql_kind = {LISTENER_THREADED, .serve = serve, .refuse = refuse,
                                .put_examples = put_examples};
