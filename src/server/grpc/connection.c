/* connection.c: the gRPC listener: HTTP/2 by nghttp2, on the connection's thread. A Collector sends many
 * calls down one connection, so each whole call runs on a thread of its own. They then share commits, and
 * pings are answered meanwhile. Only the connection's thread touches nghttp2 and the list of streams. */
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "server/grpc/call.h"
#include "server/listener.h"

enum {
    MOST_STREAMS = 64,
    MOST_RUNNING = 2 * MOST_STREAMS, /* a call runs on after its client has cancelled it */
    MOST_REQUESTS = 4096,            /* in the whole server, since each may have a thread */
    STREAM_WINDOW = 4 << 20,
    CONNECTION_WINDOW = 16 << 20,
    IO_BYTES = 64 << 10
};

typedef enum { STREAM_RECEIVING, STREAM_RUNNING, STREAM_ANSWERED } stream_state;

typedef struct stream {
    grpc_call call;
    int32_t id;
    stream_state state;
    bool is_closed; /* nghttp2 has forgotten it */
    size_t sent;    /* of the response */
    int wake_fd;
    pthread_t thread;
    atomic_bool has_run;
    struct stream *next;
} stream;

typedef struct {
    server *server;
    channel *channel;
    nghttp2_session *session;
    int wake_fd; /* readable once a call has run */
    stream *streams;
    size_t running;
    buf output;
} connection;

static nghttp2_nv header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE};
}

static ssize_t read_response(nghttp2_session *session, int32_t id, uint8_t *out, size_t room, uint32_t *flags,
                             nghttp2_data_source *source, void *context) {
    (void)context;
    stream *s = source->ptr;
    str rest = str_skip(buf_str(&s->call.response), s->sent);
    size_t count = rest.len < room ? rest.len : room;
    memcpy(out, rest.ptr, count);
    s->sent += count;
    if (count < rest.len) return (ssize_t)count;
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    nghttp2_nv success = header("grpc-status", "0");
    return nghttp2_submit_trailer(session, id, &success, 1) ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE
                                                            : (ssize_t)count;
}

/* A failure is headers alone. */
static void answer(connection *c, stream *s) {
    enum { SUCCESS_HEADERS = 3 };
    const grpc_call *call = &s->call;
    char code[12];
    buf message = {0}, details = {0};
    snprintf(code, sizeof code, "%u", call->code);
    if (call->code) grpc_call_put_message(call, &message);
    if (call->code == RPC_UNAVAILABLE) grpc_call_put_details(call, &details);
    const nghttp2_nv headers[] = {header(":status", call->is_grpc ? "200" : "415"),
                                  header("content-type", "application/grpc"),
                                  header("grpc-accept-encoding", "identity,gzip,zstd"),
                                  header("grpc-status", code),
                                  header("grpc-message", buf_cstr(&message)),
                                  header("grpc-status-details-bin", buf_cstr(&details))};
    size_t count = call->code ? COUNT_OF(headers) - !details.len : SUCCESS_HEADERS;
    nghttp2_data_provider response = {{.ptr = s}, read_response};
    if (nghttp2_submit_response(c->session, s->id, headers, count, call->code ? NULL : &response))
        nghttp2_session_terminate_session(c->session, NGHTTP2_INTERNAL_ERROR);
    s->state = STREAM_ANSWERED;
    buf_free(&message);
    buf_free(&details);
}

static void *run_call(void *context) {
    stream *s = context;
    grpc_call_run(&s->call);
    s->has_run = true;
    eventfd_write(s->wake_fd, 1);
    return NULL;
}

static void start_call(connection *c, stream *s) {
    bool has_room = c->running < MOST_RUNNING && c->server->requests_in_flight <= MOST_REQUESTS;
    if (!has_room || pthread_create(&s->thread, NULL, run_call, s))
        return grpc_call_fail(&s->call, RPC_UNAVAILABLE, "too many calls are running");
    s->state = STREAM_RUNNING;
    c->running++;
}

static stream *receiving(nghttp2_session *session, int32_t id) {
    stream *s = nghttp2_session_get_stream_user_data(session, id);
    return s && s->state == STREAM_RECEIVING ? s : NULL;
}

static bool is_request_head(const nghttp2_frame *frame) {
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    connection *c = context;
    if (!is_request_head(frame)) return 0;
    stream *s = malloc(sizeof *s);
    if (!s) return NGHTTP2_ERR_CALLBACK_FAILURE;
    *s = (stream){.id = frame->hd.stream_id, .wake_fd = c->wake_fd, .next = c->streams};
    grpc_call_init(&s->call, c->server);
    c->streams = s;
    return nghttp2_session_set_stream_user_data(session, s->id, s);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags, void *context) {
    (void)flags, (void)context;
    stream *s = receiving(session, frame->hd.stream_id);
    if (s && is_request_head(frame))
        grpc_call_take_header(&s->call, (str){(const char *)name, name_len},
                              (str){(const char *)value, value_len});
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes, size_t len,
                   void *context) {
    (void)flags;
    stream *s = receiving(session, id);
    if (s) grpc_call_take_data(&s->call, (str){(const char *)bytes, len});
    if (s && s->call.code) answer(context, s);
    return 0;
}

static bool ends_stream(const nghttp2_frame *frame) {
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    connection *c = context;
    stream *s = receiving(session, frame->hd.stream_id);
    if (!s) return 0;
    if (is_request_head(frame)) grpc_call_admit(&s->call);
    c->channel->is_trusted |= token_is_known(&s->call.grant);
    if (ends_stream(frame)) grpc_call_take_end(&s->call);
    if (ends_stream(frame) && !s->call.code) start_call(c, s);
    if (s->state == STREAM_RECEIVING && s->call.code) answer(c, s);
    return 0;
}

/* After an early refusal, this stops the client from sending the rest. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    (void)context;
    if (ends_stream(frame) && nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) == 0)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_stream_closed(nghttp2_session *session, int32_t id, uint32_t reason, void *context) {
    (void)reason, (void)context;
    stream *s = nghttp2_session_get_stream_user_data(session, id);
    if (s) s->is_closed = true;
    return 0;
}

static bool open_session(connection *c) {
    static const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
                                                      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
                                                      {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, 1 << 20}};
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks)) return false;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    int status = nghttp2_session_server_new(&c->session, callbacks, c);
    nghttp2_session_callbacks_del(callbacks);
    return !status && !nghttp2_submit_settings(c->session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)) &&
           !nghttp2_session_set_local_window_size(c->session, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW);
}

static void join_call(connection *c, stream *s) {
    pthread_join(s->thread, NULL);
    s->state = STREAM_RECEIVING; /* unless it is answered, it counts as cancelled */
    c->running--;
}

static void answer_finished_calls(connection *c) {
    eventfd_t count;
    eventfd_read(c->wake_fd, &count);
    for (stream *s = c->streams; s; s = s->next) {
        if (s->state != STREAM_RUNNING || !s->has_run) continue;
        join_call(c, s);
        if (!s->is_closed) answer(c, s);
    }
}

/* It follows a flush, so that a stopping server waits until a call's reply has been written. */
static void free_streams(connection *c, bool all) {
    for (stream **link = &c->streams, *s; (s = *link);) {
        if (all && s->state == STREAM_RUNNING) join_call(c, s);
        if (!all && (!s->is_closed || s->state == STREAM_RUNNING)) {
            link = &s->next;
            continue;
        }
        *link = s->next;
        grpc_call_end(&s->call, s->state == STREAM_ANSWERED);
        free(s);
    }
}

static bool flush(connection *c) {
    for (ssize_t count = 1; count;) {
        const uint8_t *bytes;
        if ((count = nghttp2_session_mem_send(c->session, &bytes)) < 0) return false;
        if (count) buf_write(&c->output, bytes, (size_t)count);
        if (count && c->output.len < IO_BYTES) continue;
        if (c->output.failed || !channel_write(c->channel, buf_str(&c->output))) return false;
        c->output.len = 0;
    }
    return true;
}

static bool receive(connection *c) {
    uint8_t bytes[IO_BYTES];
    size_t count;
    return channel_try_read(c->channel, bytes, sizeof bytes, &count) &&
           nghttp2_session_mem_recv(c->session, bytes, count) >= 0;
}

/* GOAWAY names the last call that was taken, so the client knows that it may send later ones again. */
static bool say_goodbye(connection *c) {
    int32_t last = nghttp2_session_get_last_proc_stream_id(c->session);
    return !nghttp2_submit_goaway(c->session, NGHTTP2_FLAG_NONE, last, NGHTTP2_NO_ERROR, NULL, 0);
}

/* False once the connection is over. */
static bool take_event(connection *c) {
    switch (channel_wait(c->channel, c->wake_fd)) {
    case CHANNEL_READABLE: return receive(c);
    case CHANNEL_WOKEN: answer_finished_calls(c); return true;
    case CHANNEL_STOPPING: return say_goodbye(c);
    case CHANNEL_IDLE: return c->running || !nghttp2_session_terminate_session(c->session, NGHTTP2_NO_ERROR);
    }
    return false;
}

static void serve(server *s, channel *link) {
    connection c = {.server = s, .channel = link, .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    bool is_open = c.wake_fd >= 0 && (!s->tls.context || channel_start_tls(link)) && open_session(&c);
    while (is_open && flush(&c)) {
        free_streams(&c, false);
        is_open = nghttp2_session_want_read(c.session) && take_event(&c);
    }
    nghttp2_session_del(c.session);
    free_streams(&c, true);
    buf_free(&c.output);
    if (c.wake_fd >= 0) close(c.wake_fd);
}

/* One set of variables is enough, and every SDK has HTTP. */
static void put_examples(const server_endpoint *endpoint, const char *token, buf *out) {
    if (endpoint->server->endpoints[LISTENER_http].fd < 0) welcome_put_exporter(endpoint, "grpc", token, out);
}

const server_kind grpc_kind = {LISTENER_THREADED, .serve = serve, .alpn = "h2", .put_examples = put_examples};
