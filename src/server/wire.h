/* wire.h: a SQL client's connection, as the PostgreSQL and MySQL servers share it: buffered bytes, the
 * login's session, and a number by which another connection can cancel its statement.
 * It belongs to the connection's own thread, and stays where it is from wire_open to wire_close. */
#pragma once
#include "server/body.h"
#include "server/channel.h"
#include "server/lease.h"
#include "server/metrics.h"
#include "server/tokens.h"

enum { WIRE_BLOCK_BYTES = 64 << 10 };

typedef struct wire {
    server *server;
    channel *channel;
    buf out;         /* append replies here */
    bool awaits_tls; /* a client may start the handshake unasked, so nothing is read ahead until then */
    bool is_over;    /* closed, broken or idle: every read and write fails from then on */

    uint32_t id;     /* positive as an int32, and not 0 */
    uint32_t secret; /* random */
    token_grant grant;
    server_lease lease; /* has the session, from wire_log_in on */

    /* Private. The last four are behind the registry's lock. */
    buf in;
    size_t taken;
    request_body large;
    int64_t started_at;
    bool is_quick;   /* its last request followed the reply before at once */
    bool is_checked; /* the token, since the last bytes arrived */
    int64_t checked_at;
    bool is_listed, is_busy, is_cancelled;
    struct wire *next;
} wire;

/* The connections that have logged in. Zeroed, it is ready to use. */
typedef struct {
    pthread_mutex_t lock;
    wire *first;
    _Atomic uint32_t last_id;
} wire_registry;

void wire_open(wire *w, server *s, channel *c);
void wire_close(wire *w); /* flushes, and closes the session: free its results first */

/* ---- Bytes ---- */

/* Does the handshake, after flushing. False also if the client has sent bytes ahead of it, which anyone on
 * the way could have put there. */
bool wire_start_tls(wire *w);

/* Gives the next `len` bytes, which live until the next read or wait. It flushes before it waits. Fails with
 * SMEW_CANCELLED if the connection is over. Above WIRE_BLOCK_BYTES the bytes count as a request's body, and
 * are refused as body_append refuses them. Before the login, ask for no more than that. */
SMEW_CHECKED smew_status wire_read(wire *w, size_t len, str *out, smew_error *err);

/* The bytes that have come and have not been read. */
static inline str wire_unread(const wire *w) { return str_skip(buf_str(&w->in), w->taken); }

/* Appends the next `len` bytes to a body, which wire_new_body gave. */
SMEW_CHECKED smew_status wire_read_into(wire *w, size_t len, request_body *body, smew_error *err);
request_body wire_new_body(const wire *w);

/* Waits between requests, after flushing, unless the next has already come. A client that has logged in is
 * never CHANNEL_IDLE unless it `holds_result`, or is in a transaction that cannot rest. */
channel_event wire_wait(wire *w, bool holds_result);

/* False if the connection is over. */
bool wire_flush(wire *w);
static inline bool wire_flush_if_full(wire *w) {
    return w->out.len < WIRE_BLOCK_BYTES ? !w->is_over : wire_flush(w);
}

/* ---- The session ---- */

/* Call it with w->grant filled in by a check of tokens.h. Without tokens, all rights are granted. */
SMEW_CHECKED smew_status wire_log_in(wire *w, smew_error *err);
void wire_record_refused_login(wire *w, const smew_error *failure);

/* Replaces the session with a fresh one. After a failure the connection has to end. */
SMEW_CHECKED smew_status wire_renew_session(wire *w, smew_error *err);

/* These bracket a request, which can be cancelled in between. After a refusal there is nothing to end, and
 * the connection has to: the server is stopping (SMEW_CANCELLED) or the token is revoked (SMEW_DENIED).
 * One with no `command` is neither counted nor logged. */
SMEW_CHECKED smew_status wire_begin_request(wire *w, smew_error *err);
void wire_end_request(wire *w, const char *command, const smew_error *failure); /* NULL if it succeeded */

/* ---- Other connections. An idle one ignores a cancel. ---- */

void wire_cancel(server *s, uint32_t id, uint32_t secret);

typedef enum { WIRE_KILLED, WIRE_UNKNOWN, WIRE_NOT_YOURS } wire_kill_outcome;

/* A token may stop its own connections, and one with all rights any. */
wire_kill_outcome wire_kill(const wire *asker, uint32_t id, bool ends_connection);

typedef struct {
    uint32_t id;
    const char *protocol;
    char token[TOKEN_NAME_MAX + 1];
    bool is_busy;
} wire_summary;

/* Appends a wire_summary for each connection that the asker could stop. */
void wire_list(const wire *asker, buf *out);
