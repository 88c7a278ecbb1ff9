/* wire.c: a cancel is raised only while its request is in flight and is lowered when that ends, both under
 * the registry's lock, so it never reaches a later request. */
#include "server/wire.h"

#include <openssl/rand.h>
#include <sched.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "server/server.h"

enum { SPIN_MICROS = 100, READ_BYTES = 16 << 10, KEPT_BYTES = 16 * WIRE_BLOCK_BYTES };

request_body wire_new_body(const wire *w) {
    return (request_body){.budget = &w->server->bodies, .limit = w->server->config.max_body};
}

void wire_open(wire *w, server *s, channel *c) {
    *w = (wire){.server = s, .channel = c, .id = s->wires.last_id++ % INT32_MAX + 1};
    w->large = wire_new_body(w);
    w->is_over = RAND_bytes((uint8_t *)&w->secret, sizeof w->secret) != 1;
    /* An idle client has no time limit, so only this finds one whose machine has gone. */
    setsockopt(c->fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
}

static void end_session(wire *w) {
    wire_registry *registry = &w->server->wires;
    pthread_mutex_lock(&registry->lock);
    wire **link = &registry->first;
    while (w->is_listed && *link != w) link = &(*link)->next;
    if (w->is_listed) *link = w->next;
    w->is_listed = false;
    pthread_mutex_unlock(&registry->lock);
    lease_end(w->server, &w->lease, NULL);
}

void wire_close(wire *w) {
    end_session(w);
    wire_flush(w);
    buf_free(&w->in);
    buf_free(&w->out);
    body_free(&w->large);
}

bool wire_flush(wire *w) {
    w->is_over = w->is_over || w->out.failed || !channel_write(w->channel, buf_str(&w->out));
    w->out.len = 0;
    return !w->is_over;
}

bool wire_start_tls(wire *w) {
    w->awaits_tls = false;
    w->is_over = !wire_flush(w) || w->taken < w->in.len || !channel_start_tls(w->channel);
    return !w->is_over;
}

/* Reads until `len` bytes are waiting in w->in. */
static smew_status fill(wire *w, size_t len, smew_error *err) {
    while (!w->is_over && w->in.len - w->taken < len) {
        if (w->taken) memmove(w->in.ptr, w->in.ptr + w->taken, w->in.len -= w->taken);
        w->taken = 0;
        if (!buf_reserve(&w->in, len > READ_BYTES ? len : READ_BYTES)) return err_no_memory(err);
        size_t room = (w->awaits_tls ? len : w->in.capacity) - w->in.len;
        size_t got = wire_flush(w) ? channel_read(w->channel, w->in.ptr + w->in.len, room) : 0;
        w->in.len += got;
        w->is_checked = false;
        w->is_over = !got;
    }
    return w->is_over ? err_set(err, SMEW_CANCELLED, -1, "the connection has ended") : SMEW_OK;
}

static smew_status read_block(wire *w, size_t len, str *out, smew_error *err) {
    smew_status rc = fill(w, len, err);
    if (rc) return rc;
    *out = (str){buf_str(&w->in).ptr + w->taken, len};
    w->taken += len;
    return SMEW_OK;
}

smew_status wire_read_into(wire *w, size_t len, request_body *body, smew_error *err) {
    smew_status rc = body_check_size(body, body->bytes.len + len, err);
    for (str block; !rc && len;) {
        rc = read_block(w, len < WIRE_BLOCK_BYTES ? len : WIRE_BLOCK_BYTES, &block, err);
        if (!rc) len -= block.len;
        if (!rc) rc = body_append(body, block, err);
    }
    return rc;
}

smew_status wire_read(wire *w, size_t len, str *out, smew_error *err) {
    body_clear(&w->large);
    if (len <= WIRE_BLOCK_BYTES) return read_block(w, len, out, err);
    smew_status rc = wire_read_into(w, len, &w->large, err);
    *out = buf_str(&w->large.bytes);
    return rc;
}

/* To sleep and be woken takes as long as a quick client does to ask again. */
static bool spin_for_request(wire *w, int64_t until) {
    w->in.len = w->taken = 0;
    w->is_checked = false;
    while (!w->in.len && !w->is_over && clock_micros() < until) {
        w->is_over = !channel_try_read(w->channel, w->in.ptr, w->in.capacity, &w->in.len);
        if (!w->in.len) sched_yield();
    }
    return w->in.len || w->is_over;
}

static bool may_rest(query_session *session) {
    return session && (query_transaction_state(session) == QUERY_IDLE || query_rest_transaction(session));
}

channel_event wire_wait(wire *w, bool holds_result) {
    body_clear(&w->large);
    if (w->taken < w->in.len || !wire_flush(w)) return CHANNEL_READABLE;
    if (w->out.capacity > KEPT_BYTES) buf_free(&w->out);
    int64_t since = clock_micros();
    if (w->is_quick && !w->server->is_stopping && spin_for_request(w, since + SPIN_MICROS))
        return CHANNEL_READABLE;
    channel_event event;
    do event = channel_wait(w->channel, -1);
    while (event == CHANNEL_IDLE && !holds_result && may_rest(w->lease.session));
    w->is_quick = w->in.capacity && clock_micros() - since < SPIN_MICROS;
    return event;
}

smew_status wire_log_in(wire *w, smew_error *err) {
    if (!w->server->tokens) w->grant = (token_grant){.rights = QUERY_RIGHTS_ALL};
    smew_status rc = lease_take_session(w->server, w->grant.rights, w->channel->fd, &w->lease, err);
    if (rc) return rc;
    w->channel->is_trusted = true;
    wire_registry *registry = &w->server->wires;
    pthread_mutex_lock(&registry->lock);
    w->is_listed = true;
    w->next = registry->first;
    registry->first = w;
    pthread_mutex_unlock(&registry->lock);
    return SMEW_OK;
}

smew_status wire_renew_session(wire *w, smew_error *err) {
    end_session(w);
    return wire_log_in(w, err);
}

static metrics_outcome outcome_of(const smew_error *failure) {
    switch (failure ? failure->code : SMEW_OK) {
    case SMEW_OK: return OUTCOME_OK;
    case SMEW_INVALID:
    case SMEW_LIMIT: return OUTCOME_INVALID;
    case SMEW_DENIED: return OUTCOME_DENIED;
    case SMEW_BUSY: return OUTCOME_BUSY;
    case SMEW_CANCELLED: return OUTCOME_CANCELLED;
    default: return OUTCOME_FAILED;
    }
}

static void record(wire *w, metrics_operation operation, const char *command, const smew_error *failure) {
    const server_endpoint *endpoint = w->channel->endpoint;
    server_record(w->server, &(server_request){.listener = (listener_id)(endpoint - w->server->endpoints),
                                               .operation = operation,
                                               .outcome = outcome_of(failure),
                                               .started = w->started_at,
                                               .method = command,
                                               .route = endpoint->name,
                                               .grant = &w->grant,
                                               .failure = failure});
}

void wire_record_refused_login(wire *w, const smew_error *failure) {
    w->started_at = clock_micros();
    record(w, OPERATION_OTHER, "login", failure);
}

static void set_busy(wire *w, bool is_busy) {
    pthread_mutex_lock(&w->server->wires.lock);
    if (w->is_cancelled) watch_cancel(&w->server->watches, &w->lease.watch, false);
    w->is_cancelled = false;
    w->is_busy = is_busy;
    pthread_mutex_unlock(&w->server->wires.lock);
}

/* A check is a system call, so the messages of one statement, which arrive together, share one. */
static bool has_valid_token(wire *w) {
    int64_t now = clock_micros();
    if (!w->server->tokens || (w->is_checked && now - w->checked_at < CLOCK_MILLISECOND)) return true;
    w->checked_at = now;
    return w->is_checked = tokens_still_valid(w->server->tokens, &w->grant);
}

smew_status wire_begin_request(wire *w, smew_error *err) {
    if (!has_valid_token(w))
        return err_set(err, SMEW_DENIED, -1, "the token \"%s\" has been revoked", w->grant.name);
    smew_status rc = server_begin_request(w->server, err);
    if (rc) return rc;
    w->started_at = clock_micros();
    set_busy(w, true);
    return SMEW_OK;
}

void wire_end_request(wire *w, const char *command, const smew_error *failure) {
    set_busy(w, false);
    if (failure) lease_report(w->server, failure);
    if (command) record(w, OPERATION_QUERY, command, failure);
    if (w->server->is_stopping) wire_flush(w); /* before the stop can hang up */
    server_end_request(w->server);
}

/* Takes the registry's lock, whatever it finds. */
static wire *lock_and_find(server *s, uint32_t id) {
    pthread_mutex_lock(&s->wires.lock);
    wire *w = s->wires.first;
    while (w && w->id != id) w = w->next;
    return w;
}

static void cancel(wire *w) {
    w->is_cancelled = w->is_busy;
    if (w->is_busy) watch_cancel(&w->server->watches, &w->lease.watch, true);
}

void wire_cancel(server *s, uint32_t id, uint32_t secret) {
    wire *w = lock_and_find(s, id);
    if (w && w->secret == secret) cancel(w);
    pthread_mutex_unlock(&s->wires.lock);
}

static bool may_stop(const wire *asker, const wire *w) {
    return query_may_change(asker->grant.rights) || !memcmp(asker->grant.id, w->grant.id, sizeof w->grant.id);
}

wire_kill_outcome wire_kill(const wire *asker, uint32_t id, bool ends_connection) {
    wire *w = lock_and_find(asker->server, id);
    wire_kill_outcome outcome = !w ? WIRE_UNKNOWN : may_stop(asker, w) ? WIRE_KILLED : WIRE_NOT_YOURS;
    if (outcome == WIRE_KILLED) cancel(w);
    if (outcome == WIRE_KILLED && ends_connection) shutdown(w->channel->fd, SHUT_RDWR);
    pthread_mutex_unlock(&asker->server->wires.lock);
    return outcome;
}

void wire_list(const wire *asker, buf *out) {
    wire_registry *registry = &asker->server->wires;
    pthread_mutex_lock(&registry->lock);
    for (const wire *w = registry->first; w; w = w->next) {
        wire_summary *summary = may_stop(asker, w) ? buf_push(out, sizeof *summary) : NULL;
        if (!summary) continue;
        *summary = (wire_summary){w->id, w->channel->endpoint->name, .is_busy = w->is_busy};
        memcpy(summary->token, w->grant.name, sizeof summary->token);
    }
    pthread_mutex_unlock(&registry->lock);
}
