/* host.h: the server's end of the local socket, through which the owner's commands reach the database that
 * it holds. Each connection has a thread, a lease and a session, with no idle or query time limit. */
#pragma once
#include <sys/stat.h>

#include "server/kind.h"

typedef struct {
    server_endpoint endpoint;
    char *path;
    struct stat socket_file, database_file;
} local_host;

/* Call it with the database open. Where there can be no socket it logs why, and the server does without. */
void host_start(server *s);

/* These are a kind's `quiesce` and `stop`. The first removes the socket, so the database must still be open.
 * Both accept a zeroed host. */
void host_quiesce(local_host *host);
void host_stop(local_host *host);
