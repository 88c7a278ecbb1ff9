/* socket.h: the Unix socket beside a database, <database>.sock, and messages over it. A message goes as its
 * kind in one byte, its length in eight, and its fields. Nothing here has a time limit, since the peer is the
 * owner's own process; a wait ends when the socket is shut down. */
#pragma once
#include <sys/stat.h>

#include "server/local/message.h"

/* Whichever link the database was named by. The caller frees it. NULL if there is no such database. */
char *socket_path_of(const char *database);

/* Replaces a socket at `path`, so hold the database's lock. *made is the new one's file. */
SMEW_CHECKED smew_status socket_listen(const char *path, int *fd, struct stat *made, smew_error *err);

/* -1 unless a process of this user listens there. */
int socket_connect(const char *path);

bool socket_peer_is_this_user(int fd);

/* False if the connection is over. */
bool socket_send(int fd, message_kind kind, str fields);
bool socket_receive(int fd, message_kind *kind, buf *fields);

/* Whether a descriptor is readable, or closed. A signal cuts the wait short. */
bool socket_wait(int fd, int milliseconds);
