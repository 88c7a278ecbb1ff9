/* daemon.c: the HTTP listener, on libmicrohttpd with a thread for each connection, so that a handler may
 * wait for its commit. For one request the library calls `advance` with the head, with each part of the body,
 * and once more at the end. It takes a reply only at the first call and the last. */
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "server/http/exchange.h"

/* A refused body up to this size is read and dropped, which keeps the connection open. */
enum { DROPPED_BODY_BYTES = 64 << 10, KEPT_REPLY_BYTES = 4 << 10, CONNECTION_MEMORY = 32 << 10 };

/* How long a client may go on sending a body that has been refused. */
#define LINGER (3 * CLOCK_SECOND)

static http_exchange *exchange_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* The library's own timeout starts again with every byte, so a stranger could trickle a head for ever. */
static void expect_request(http_exchange *x) {
    x->stranger =
        (server_watch){x->fd, .deadline = clock_micros() + x->server->config.idle_seconds * CLOCK_SECOND};
    watch_add(&x->server->watches, &x->stranger);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode code) {
    server_endpoint *endpoint = context;
    http_exchange *x = *slot;
    if (code == MHD_CONNECTION_NOTIFY_STARTED && (x = *slot = calloc(1, sizeof *x))) {
        x->server = endpoint->server;
        x->connection = connection;
        x->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        x->body.budget = &x->server->bodies;
        endpoint->open_connections++;
        expect_request(x);
    } else if (x) {
        watch_remove(&x->server->watches, &x->stranger);
        endpoint->open_connections--;
        body_free(&x->body);
        buf_free(&x->reply);
        arena_free(&x->memory);
        free(x);
    }
}

static enum MHD_Result on_accept(void *context, const struct sockaddr *address, socklen_t size) {
    (void)address, (void)size;
    server_endpoint *endpoint = context;
    if (endpoint->open_connections < endpoint->server->config.max_connections) return MHD_YES;
    endpoint->refused_connections++;
    return MHD_NO;
}

static enum MHD_Result refuse(http_exchange *x) {
    body_clear(&x->body);
    http_reply_failure(x);
    return x->request.has_replied ? MHD_YES : MHD_NO;
}

static enum MHD_Result take_head(http_exchange *x) {
    server *s = x->server;
    x->request.started = clock_micros();
    x->request.declared_size = strtoull(http_header(x, MHD_HTTP_HEADER_CONTENT_LENGTH).ptr, NULL, 10);
    smew_status rc = http_admit(x, &x->failure);
    if (token_is_known(&x->request.grant)) watch_remove(&s->watches, &x->stranger);
    if (!rc) rc = server_begin_request(s, &x->failure);
    x->request.is_counted = !rc;
    x->failure.code = rc;
    if (!rc) return MHD_YES;
    x->request.refused = x->request.started;
    x->request.has_unread_body = x->request.declared_size > DROPPED_BODY_BYTES ||
                                 http_header(x, MHD_HTTP_HEADER_TRANSFER_ENCODING).len ||
                                 http_header(x, MHD_HTTP_HEADER_EXPECT).len;
    return x->request.has_unread_body ? refuse(x) : MHD_YES;
}

static enum MHD_Result take_body(http_exchange *x, str part) {
    if (x->failure.code) return clock_micros() < x->request.refused + LINGER ? MHD_YES : MHD_NO;
    if (!body_append(&x->body, part, &x->failure)) return MHD_YES;
    x->request.refused = clock_micros();
    body_clear(&x->body);
    return MHD_YES;
}

static enum MHD_Result answer(http_exchange *x) {
    smew_status rc = x->failure.code;
    if (!rc) rc = body_decompress(&x->body, x->request.is_compressed, &x->failure);
    if (!rc) rc = x->request.route->handle(x, &x->failure);
    x->failure.code = rc;
    body_clear(&x->body);
    return rc ? refuse(x) : MHD_YES;
}

static enum MHD_Result advance(void *context, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *part, size_t *part_size,
                               void **slot) {
    (void)context, (void)version;
    http_exchange *x = *slot;
    if (!x) {
        if (!(x = *slot = exchange_of(connection))) return MHD_NO;
        x->request.method = method;
        x->request.path = path;
        return take_head(x);
    }
    str bytes = {part, *part_size};
    *part_size = 0;
    return bytes.len ? take_body(x, bytes) : answer(x);
}

/* Closing a socket with unread bytes resets it, and a client that is still sending would never see why. */
static void linger(const http_exchange *x) {
    char dropped[16 << 10];
    int64_t deadline = clock_micros() + LINGER;
    for (int left;
         (left = clock_milliseconds_to(deadline)) && poll(&(struct pollfd){x->fd, POLLIN, 0}, 1, left) > 0;)
        if (recv(x->fd, dropped, sizeof dropped, 0) <= 0) return;
}

static metrics_outcome outcome_of(const http_exchange *x, bool was_sent) {
    switch (was_sent ? x->request.status : 0) {
    case 0:
    case MHD_HTTP_REQUEST_TIMEOUT: return OUTCOME_CANCELLED;
    case MHD_HTTP_UNAUTHORIZED:
    case MHD_HTTP_FORBIDDEN: return OUTCOME_DENIED;
    case MHD_HTTP_TOO_MANY_REQUESTS: return OUTCOME_BUSY;
    default:
        return x->request.status >= 500   ? OUTCOME_FAILED
               : x->request.status >= 400 ? OUTCOME_INVALID
                                          : OUTCOME_OK;
    }
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode code) {
    (void)context, (void)connection;
    http_exchange *x = *slot;
    if (!x) return;
    server *s = x->server;
    const http_route *route = x->request.route;
    http_end_query(x);
    server_record(s, &(server_request){.listener = LISTENER_http,
                                       .operation = route ? route->operation : OPERATION_OTHER,
                                       .outcome = outcome_of(x, code == MHD_REQUEST_TERMINATED_COMPLETED_OK),
                                       .started = x->request.started,
                                       .method = route ? route->method : "",
                                       .route = route ? route->path : "",
                                       .table = x->request.table,
                                       .grant = &x->request.grant,
                                       .status = x->request.status,
                                       .failure = &x->failure});
    body_clear(&x->body);
    if (x->request.is_counted) server_end_request(s);
    if (x->request.has_unread_body && x->request.has_replied) linger(x);
    if (x->stranger.is_listed && x->request.status < 400) { /* a health check may keep its connection */
        watch_remove(&s->watches, &x->stranger);
        expect_request(x);
    }
    if (x->reply.capacity > KEPT_REPLY_BYTES || x->reply.failed) buf_free(&x->reply);
    x->reply.len = 0;
    arena_free(&x->memory);
    memset(&x->request, 0, sizeof x->request);
}

/* The library would cut a path short at %00, and take %2F for a slash. http_decode does the work instead. */
static size_t leave_encoded(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    return strlen(text);
}

static smew_status start(server_endpoint *endpoint, smew_error *err) {
    const server *s = endpoint->server;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, s->tls.certificate.ptr},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, s->tls.key.ptr},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    endpoint->state = MHD_start_daemon(
        flags | (s->tls.context ? MHD_USE_TLS : 0), 0, on_accept, endpoint, advance, NULL,
        // clang-format off
        MHD_OPTION_LISTEN_SOCKET, endpoint->fd,
        MHD_OPTION_CONNECTION_LIMIT, UINT_MAX / 2, /* on_accept keeps the real one */
        MHD_OPTION_CONNECTION_TIMEOUT, s->config.idle_seconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, endpoint,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_encoded, NULL,
        MHD_OPTION_ARRAY, s->tls.context ? tls : &tls[COUNT_OF(tls) - 1],
        MHD_OPTION_END);
    // clang-format on
    if (endpoint->state) return SMEW_OK;
    return err_set(err, SMEW_IO, -1, "could not start the HTTP listener%s",
                   s->tls.context ? " with that certificate and key" : "");
}

/* This also leaves the socket for the server to close. */
static void quiesce(server_endpoint *endpoint) { MHD_quiesce_daemon(endpoint->state); }
static void stop(server_endpoint *endpoint) { MHD_stop_daemon(endpoint->state); }

static void put_curl(const server_endpoint *endpoint, const char *token, const char *path, const char *body,
                     buf *out) {
    buf_append(out, STR("  curl "));
    if (token) buf_printf(out, "-H \"Authorization: Bearer %s\" ", token);
    buf_printf(out, "'%s://%s%s' --data-binary '%s'\n", endpoint->server->tls.context ? "https" : "http",
               endpoint->address.reachable, path, body);
}

static void put_examples(const server_endpoint *endpoint, const char *token, buf *out) {
    buf_printf(out, "\nThe console is at %s://%s/\n", endpoint->server->tls.context ? "https" : "http",
               endpoint->address.reachable);
    buf_append(out, STR("\nSend an event, and query it:\n"));
    put_curl(endpoint, token, "/v1/tables/events", "{\"user\":{\"name\":\"ada\"},\"ms\":12}", out);
    put_curl(endpoint, token, "/v1/query", "{\"sql\":\"FROM events LIMIT 5\"}", out);
    welcome_put_exporter(endpoint, "http/protobuf", token, out);
}

const server_kind http_kind = {
    .start = start, .quiesce = quiesce, .stop = stop, .put_examples = put_examples};
