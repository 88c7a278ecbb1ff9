/* channel.h: one client's connection, plain or TLS, for the thread that serves it. Every wait ends at the
 * idle limit. Until the client is trusted its traffic does not put that limit off, so a stranger cannot hold
 * a connection by sending a byte now and then. */
#pragma once
#include "server/kind.h"
#include "server/tls.h"

struct channel {
    int fd; /* does not block */
    server_endpoint *endpoint;
    bool is_trusted; /* the protocol sets it once the client has shown a token */

    /* Private. */
    SSL *tls;
    int64_t deadline;
    int stop_fd; /* readable once the server is stopping */
    bool has_seen_stop;
};

/* Does the handshake; reads and writes are encrypted from then on. The server must have a certificate. */
bool channel_start_tls(channel *c);

typedef enum {
    CHANNEL_READABLE, /* or closed, which the read will show */
    CHANNEL_WOKEN,    /* `wake_fd` is readable */
    CHANNEL_STOPPING, /* given once: finish what has begun, say goodbye, and return */
    CHANNEL_IDLE
} channel_event;

/* Waits between messages. `wake_fd` may be -1. */
channel_event channel_wait(channel *c, int wake_fd);

/* Starts the idle time again. */
void channel_renew(channel *c);

/* Gives the number of bytes read, or 0 if the connection is over: closed, broken or idle. */
size_t channel_read(channel *c, void *out, size_t room);

/* The same without waiting, so that it may read nothing. False if the connection is over. */
bool channel_try_read(channel *c, void *out, size_t room, size_t *got);

/* Writes all of it, or else the connection is over. */
bool channel_write(channel *c, str bytes);

/* For the listener. It leaves the descriptor open. */
void channel_finish(channel *c);
