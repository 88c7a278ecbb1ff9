#include "server/local/host.h"
#include "query/dialect/dialect.h"

#include <stdlib.h>
#include <unistd.h>

#include "server/listener.h"
#include "server/local/job.h"
#include "server/local/socket.h"
#include "server/log.h"
#include "server/server.h"

typedef struct {
    server *server;
    int fd;
    server_lease lease;
    query_result *result; /* that has rows left */
    bool is_in_request;   /* from a request until its reply, or its result's end */
    buf request, reply;
} conversation;

static bool greet(const server *s, int fd) {
    buf name = {0}, fields = {0};
    message_put_build_name(&name);
    message_put_text(&fields, buf_str(&name));
    message_put_number(&fields, s->local.database_file.st_dev);
    message_put_number(&fields, s->local.database_file.st_ino);
    bool is_sent = socket_peer_is_this_user(fd) && socket_send(fd, MESSAGE_GREETING, buf_str(&fields));
    buf_free(&name);
    buf_free(&fields);
    return is_sent;
}

static void end_request(conversation *c) {
    query_result_free(c->result);
    c->result = NULL;
    if (c->is_in_request) server_end_request(c->server);
    c->is_in_request = false;
}

/* The first byte is kept for the transaction's state, which is known last. */
static void begin_reply(conversation *c) {
    if (c->reply.failed) buf_free(&c->reply);
    c->reply.len = 0;
    message_put_number(&c->reply, 0);
}

static bool send_reply(conversation *c, smew_status rc, smew_error *err) {
    if (!rc) rc = buf_status(&c->reply, err);
    if (rc == SMEW_CANCELLED && !c->server->leases.is_open)
        err_fill(err, rc, -1, "interrupted, because the server is %s",
                 c->server->is_stopping ? "stopping" : "reopening the database");
    if (rc) {
        lease_report(c->server, err);
        begin_reply(c);
        message_put_error(&c->reply, err);
    }
    if (c->lease.session && c->reply.len) *c->reply.ptr = (char)query_transaction_state(c->lease.session);
    bool is_sent = socket_send(c->fd, rc ? MESSAGE_FAILED : MESSAGE_DONE, buf_str(&c->reply));
    if (rc || !c->result) end_request(c);
    return is_sent;
}

static void drop_result(conversation *c) {
    query_result_free(c->result);
    c->result = NULL;
}

static smew_status run_statement(conversation *c, smew_error *err) {
    smew_status rc = query_run(c->lease.session, buf_str(&c->request), &c->result, err);
    if (rc) return rc;
    message_put_head(&c->reply, c->result);
    if (!c->result->column_count) drop_result(c);
    return SMEW_OK;
}

static smew_status give_chunk(conversation *c, bool with_values, smew_error *err) {
    smew_status rc = (with_values ? query_result_next : query_result_skip)(c->result, err);
    if (rc) return rc;
    message_put_chunk(&c->reply, c->result, with_values);
    if (!c->result->rows) drop_result(c);
    return SMEW_OK;
}

static smew_status fetch_rows(conversation *c, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_trusted(&sql, buf_str(&c->request)); /* it is the owner's */
    smew_status rc = query_fetch(c->lease.session, &sql, &scratch, &found, err);
    if (!rc) message_put_rows(&c->reply, &found);
    arena_free(&scratch);
    return rc;
}

static smew_status run_sql(conversation *c, message_kind kind, smew_error *err) {
    server_watch canceller = {.fd = c->fd, .session = c->lease.session, .stops_at_input = true};
    watch_add(&c->server->watches, &canceller);
    smew_status rc = kind == MESSAGE_RUN     ? run_statement(c, err)
                     : kind == MESSAGE_FETCH ? fetch_rows(c, err)
                                             : give_chunk(c, kind == MESSAGE_NEXT, err);
    watch_remove(&c->server->watches, &canceller);
    return rc;
}

/* False ends the connection. */
static bool answer(conversation *c, message_kind kind) {
    smew_error err;
    smew_status rc = SMEW_OK;
    begin_reply(c);
    switch (kind) {
    case MESSAGE_CANCEL: query_interrupt(c->lease.session); return true;
    case MESSAGE_FORGET: end_request(c); return true;
    case MESSAGE_DIALECT:
        if (c->result || c->request.len != 1 || (unsigned char)*c->request.ptr > SMEW_SQL_DUCKDB)
            return false;
        return send_reply(c, query_set_dialect(c->lease.session, (smew_sql_dialect)*c->request.ptr, &err),
                          &err);
    case MESSAGE_NEXT:
    case MESSAGE_SKIP: return c->result && send_reply(c, run_sql(c, kind, &err), &err);
    case MESSAGE_RUN:
    case MESSAGE_FETCH:
    case MESSAGE_JOB: break;
    default: return false;
    }
    end_request(c);
    c->is_in_request = !(rc = server_begin_request(c->server, &err));
    if (!rc)
        rc = kind == MESSAGE_JOB ? job_run(c->server, &c->lease, c->fd, buf_str(&c->request), &err)
                                 : run_sql(c, kind, &err);
    return send_reply(c, rc, &err) && kind != MESSAGE_JOB;
}

static void converse(conversation *c, channel *link) {
    link->is_trusted = true;
    while (c->result || !c->server->is_stopping) {
        message_kind kind;
        if (channel_wait(link, -1) != CHANNEL_READABLE) continue;
        if (!socket_receive(c->fd, &kind, &c->request) || !answer(c, kind)) return;
    }
}

static void serve(server *s, channel *link) {
    conversation c = {s, .fd = link->fd};
    smew_error err;
    if (!greet(s, c.fd)) return;
    begin_reply(&c);
    smew_status rc = lease_take_local_session(s, c.fd, &c.lease, &err);
    if (send_reply(&c, rc, &err) && !rc) converse(&c, link);
    end_request(&c);
    lease_end(s, &c.lease, NULL);
    buf_free(&c.request);
    buf_free(&c.reply);
}

static void refuse(channel *link) {
    conversation c = {link->endpoint->server, .fd = link->fd};
    smew_error err;
    err_fill(&err, SMEW_BUSY, -1,
             "the server that holds the database is at its limit of %u local connections",
             c.server->config.max_connections);
    err_hint(&err, "Try again in a moment, or raise the server's --max-connections.");
    if (greet(c.server, c.fd)) send_reply(&c, err.code, &err);
    buf_free(&c.reply);
}

static const server_kind local_kind = {LISTENER_THREADED, .serve = serve, .refuse = refuse};

static smew_status start(local_host *host, const char *database, smew_error *err) {
    if (!(host->path = socket_path_of(database)) || stat(database, &host->database_file))
        return err_errno(err, "could not find \"%s\"", database);
    smew_status rc = socket_listen(host->path, &host->endpoint.fd, &host->socket_file, err);
    if (!rc && (rc = listener_start(&host->endpoint, err))) {
        unlink(host->path);
        close(host->endpoint.fd);
    }
    return rc;
}

void host_start(server *s) {
    smew_error err;
    const store *held = s->leases.store;
    /* A database that is only read is open to other readers, and its lock is not this process's alone. */
    if (!s->config.run_job || !store_path(held) || store_check_writable(held, &err)) return;
    s->local.endpoint = (server_endpoint){s, "local", &local_kind, .fd = -1};
    if (start(&s->local, store_path(held), &err))
        log_event(LOG_WARNING, "no_local_socket", {"error", .text = str_of(err.message)});
}

void host_quiesce(local_host *host) {
    if (!host->endpoint.state) return;
    /* If the database was deleted and made again, the name is another server's by now. */
    struct stat found;
    if (!lstat(host->path, &found) && found.st_dev == host->socket_file.st_dev &&
        found.st_ino == host->socket_file.st_ino)
        unlink(host->path);
    listener_quiesce(&host->endpoint);
    close(host->endpoint.fd);
}

void host_stop(local_host *host) {
    if (host->endpoint.state) listener_stop(&host->endpoint);
    free(host->path);
}
