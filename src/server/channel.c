#include "server/channel.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "server/server.h"

/* The outcome of one attempt, if it is not the poll events that must come before the next. */
enum { DONE = 0, OVER = -1 };

void channel_renew(channel *c) {
    c->deadline = clock_micros() + c->endpoint->server->config.idle_seconds * CLOCK_SECOND;
}

static void renew_if_trusted(channel *c) {
    if (c->is_trusted) channel_renew(c);
}

static int poll_until(struct pollfd *fds, nfds_t count, int64_t deadline) {
    int ready, left;
    do ready = (left = clock_milliseconds_to(deadline)) ? poll(fds, count, left) : 0;
    while (ready < 0 && errno == EINTR);
    return ready;
}

static bool await(channel *c, int events) {
    renew_if_trusted(c);
    return events != OVER && poll_until(&(struct pollfd){c->fd, (short)events, 0}, 1, c->deadline) > 0;
}

static int tls_outcome(channel *c, int status) {
    if (status == 1) return DONE;
    int reason = SSL_get_error(c->tls, status);
    ERR_clear_error();
    if (reason == SSL_ERROR_WANT_READ) return POLLIN;
    if (reason == SSL_ERROR_WANT_WRITE) return POLLOUT;
    SSL_set_quiet_shutdown(c->tls, 1);
    return OVER;
}

static int socket_outcome(ssize_t status, size_t *count, int events) {
    *count = status > 0 ? (size_t)status : 0;
    return status > 0 ? DONE : status < 0 && (errno == EAGAIN || errno == EINTR) ? events : OVER;
}

bool channel_start_tls(channel *c) {
    c->tls = tls_new_connection(&c->endpoint->server->tls, c->fd, c->endpoint->kind->alpn);
    if (!c->tls) return false;
    int outcome;
    while ((outcome = tls_outcome(c, SSL_accept(c->tls))) != DONE)
        if (!await(c, outcome)) return false;
    return true;
}

channel_event channel_wait(channel *c, int wake_fd) {
    if (c->tls && SSL_pending(c->tls)) return CHANNEL_READABLE;
    struct pollfd fds[] = {
        {c->has_seen_stop ? -1 : c->stop_fd, POLLIN, 0}, {wake_fd, POLLIN, 0}, {c->fd, POLLIN, 0}};
    renew_if_trusted(c);
    if (poll_until(fds, COUNT_OF(fds), c->deadline) <= 0) return CHANNEL_IDLE;
    c->has_seen_stop |= fds[0].revents != 0;
    return fds[0].revents ? CHANNEL_STOPPING : fds[1].revents ? CHANNEL_WOKEN : CHANNEL_READABLE;
}

static int attempt_read(channel *c, void *out, size_t room, size_t *got) {
    *got = 0;
    return c->tls ? tls_outcome(c, SSL_read_ex(c->tls, out, room, got))
                  : socket_outcome(recv(c->fd, out, room, 0), got, POLLIN);
}

bool channel_try_read(channel *c, void *out, size_t room, size_t *got) {
    return attempt_read(c, out, room, got) != OVER;
}

size_t channel_read(channel *c, void *out, size_t room) {
    size_t got;
    int outcome;
    while ((outcome = attempt_read(c, out, room, &got)) != DONE)
        if (!await(c, outcome)) return 0;
    return got;
}

bool channel_write(channel *c, str bytes) {
    while (bytes.len) {
        size_t sent = 0;
        int outcome = c->tls
                          ? tls_outcome(c, SSL_write_ex(c->tls, bytes.ptr, bytes.len, &sent))
                          : socket_outcome(send(c->fd, bytes.ptr, bytes.len, MSG_NOSIGNAL), &sent, POLLOUT);
        if (outcome != DONE && !await(c, outcome)) return false;
        bytes = str_skip(bytes, sent);
    }
    return true;
}

void channel_finish(channel *c) {
    if (!c->tls) return;
    if (SSL_is_init_finished(c->tls)) SSL_shutdown(c->tls);
    SSL_free(c->tls);
    ERR_clear_error();
    c->tls = NULL;
}
