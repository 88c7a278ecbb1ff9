/* kind.h: what a kind of listener is. To add one, define a server_kind and give it a row in listeners.def.
 * A protocol with a thread for each connection needs only `serve`: see listener.h. */
#pragma once
#include "base/buf.h"
#include "server/address.h"

typedef struct server server;
typedef struct channel channel;
typedef struct server_endpoint server_endpoint;

typedef struct {
    /* Serves endpoint->fd, which is listening, on other threads. It sets endpoint->state. */
    smew_status (*start)(server_endpoint *endpoint, smew_error *err);
    void (*quiesce)(server_endpoint *endpoint); /* accepts no more connections */
    void (*stop)(server_endpoint *endpoint);    /* ends them all, and waits for their threads */

    /* For listener_start. `serve` runs on the connection's own thread, and returns to close it. `refuse` is
     * optional: it tells a client that the server is full, and its writes never wait. */
    void (*serve)(server *s, channel *c);
    void (*refuse)(channel *c);
    const char *alpn; /* the TLS protocol name, or NULL */

    /* Appends lines that a new user can paste into a shell. `token` is shell text that gives the token
     * inside double quotes, or NULL if none is needed. Optional. */
    void (*put_examples)(const server_endpoint *endpoint, const char *token, buf *out);
} server_kind;

struct server_endpoint {
    server *server;
    const char *name;
    const server_kind *kind;
    int fd; /* -1 if it is not in use */
    server_address address;
    void *state;
    _Atomic uint64_t open_connections, refused_connections;
};

#define LISTENER(name, port, speaks) extern const server_kind name##_kind;
#include "server/listeners.def"
#undef LISTENER
