/* listener.c: the accepting thread owns the list of connections, and alone joins their threads and closes
 * their sockets. So the list needs no lock, and no descriptor is shut down after it has been reused. */
#include "server/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/server.h"

enum { REAP_MILLISECONDS = 1000, SHORTAGE_MILLISECONDS = 50 };

typedef struct connection {
    channel channel;
    pthread_t thread;
    atomic_bool has_ended;
    struct connection *next;
} connection;

typedef struct {
    server_endpoint *endpoint;
    pthread_t thread;
    int stop_fd;
    connection *connections;
} listener;

static void *serve_connection(void *context) {
    connection *c = context;
    server_endpoint *endpoint = c->channel.endpoint;
    channel_renew(&c->channel);
    endpoint->kind->serve(endpoint->server, &c->channel);
    channel_finish(&c->channel);
    endpoint->open_connections--;
    shutdown(c->channel.fd, SHUT_RDWR);
    c->has_ended = true;
    return NULL;
}

static void reap(listener *l, bool all) {
    for (connection **link = &l->connections, *c; (c = *link);) {
        if (!all && !c->has_ended) {
            link = &c->next;
            continue;
        }
        pthread_join(c->thread, NULL);
        close(c->channel.fd);
        *link = c->next;
        free(c);
    }
}

static void admit(listener *l, int fd) {
    server_endpoint *endpoint = l->endpoint;
    channel fresh = {.fd = fd, .endpoint = endpoint, .stop_fd = l->stop_fd};
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    bool has_room = ++endpoint->open_connections <= endpoint->server->config.max_connections;
    connection *c = has_room ? malloc(sizeof *c) : NULL;
    if (c) *c = (connection){.channel = fresh, .next = l->connections};
    if (c && !pthread_create(&c->thread, NULL, serve_connection, c)) {
        l->connections = c;
        return;
    }
    free(c);
    endpoint->open_connections--;
    endpoint->refused_connections++;
    if (endpoint->kind->refuse) endpoint->kind->refuse(&fresh);
    close(fd);
}

static void *accept_connections(void *context) {
    listener *l = context;
    struct pollfd fds[] = {{l->stop_fd, POLLIN, 0}, {l->endpoint->fd, POLLIN, 0}};
    while (poll(fds, COUNT_OF(fds), l->connections ? REAP_MILLISECONDS : -1) <= 0 || !fds[0].revents) {
        reap(l, false);
        int fd = accept4(l->endpoint->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            admit(l, fd);
        else if (errno != EAGAIN)
            poll(fds, 1, SHORTAGE_MILLISECONDS); /* out of descriptors, and the socket stays readable */
    }
    return NULL;
}

smew_status listener_start(server_endpoint *endpoint, smew_error *err) {
    listener *l = malloc(sizeof *l);
    if (!l) return err_no_memory(err);
    *l = (listener){.endpoint = endpoint, .stop_fd = eventfd(0, EFD_CLOEXEC)};
    if (l->stop_fd >= 0 && !(errno = pthread_create(&l->thread, NULL, accept_connections, l))) {
        endpoint->state = l;
        return SMEW_OK;
    }
    err_fill_errno(err, "could not start the %s listener", endpoint->name);
    if (l->stop_fd >= 0) close(l->stop_fd);
    free(l);
    return SMEW_IO;
}

void listener_quiesce(server_endpoint *endpoint) {
    listener *l = endpoint->state;
    eventfd_write(l->stop_fd, 1);
    pthread_join(l->thread, NULL); /* the list is now this thread's */
}

void listener_stop(server_endpoint *endpoint) {
    listener *l = endpoint->state;
    /* Idle connections have been told of the stop, and may still be saying so to their clients. */
    for (int64_t deadline = clock_micros() + CLOCK_SECOND;
         endpoint->open_connections && clock_micros() < deadline;)
        usleep(CLOCK_MILLISECOND);
    for (connection *c = l->connections; c; c = c->next) shutdown(c->channel.fd, SHUT_RDWR);
    reap(l, true);
    close(l->stop_fd);
    free(l);
}
