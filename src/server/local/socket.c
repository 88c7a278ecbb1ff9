/* socket.c: an address holds only 107 bytes of path, so files are reached through /proc/self/fd. */
#include "server/local/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"

enum { HEADER_BYTES = 1 + sizeof(uint64_t), LONGEST_READ = 1 << 20, SEND_BUFFER_BYTES = 4 << 20 };

char *socket_path_of(const char *database) {
    char *real = strcmp(database, ":memory:") ? realpath(database, NULL) : NULL, *path = NULL;
    if (real && asprintf(&path, "%s.sock", real) < 0) path = NULL;
    free(real);
    return path;
}

static int new_socket(void) { return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }

/* It gets its name last, so whoever finds it there finds it listening. Linux gives the file the socket's
 * mode. */
static bool listen_and_rename(int fd, int folder, const char *path, struct stat *made) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/.smew-%016" PRIx64, folder,
             file_random_tag());
    if (fchmod(fd, S_IRUSR | S_IWUSR) || bind(fd, (struct sockaddr *)&address, sizeof address)) return false;
    if (!listen(fd, SOMAXCONN) && !lstat(address.sun_path, made) && !rename(address.sun_path, path))
        return true;
    int cause = errno;
    unlink(address.sun_path);
    errno = cause;
    return false;
}

smew_status socket_listen(const char *path, int *fd, struct stat *made, smew_error *err) {
    if (lstat(path, made) == 0 && !S_ISSOCK(made->st_mode))
        return err_set(err, SMEW_IO, -1, "\"%s\" is in the way, and is not a socket", path);
    char *folder_path = file_folder_of(path);
    int folder = folder_path ? open(folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    int listening = folder >= 0 ? new_socket() : -1;
    smew_status rc = listening >= 0 && listen_and_rename(listening, folder, path, made)
                         ? SMEW_OK
                         : err_errno(err, "could not listen on \"%s\"", path);
    if (rc && listening >= 0) close(listening);
    if (folder >= 0) close(folder);
    free(folder_path);
    *fd = rc ? -1 : listening;
    return rc;
}

bool socket_peer_is_this_user(int fd) {
    struct ucred peer;
    return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) &&
           peer.uid == geteuid();
}

int socket_connect(const char *path) {
    int file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0) return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    int fd = new_socket();
    if (fd >= 0 &&
        (connect(fd, (struct sockaddr *)&address, sizeof address) || !socket_peer_is_this_user(fd))) {
        close(fd);
        fd = -1;
    }
    close(file);
    if (fd >= 0) setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    return fd;
}

bool socket_wait(int fd, int milliseconds) {
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, milliseconds) > 0;
}

/* For a call that has failed: waits until it is worth another try, if it ever is. */
static bool may_retry(int fd, short events) {
    if (errno == EAGAIN && poll(&(struct pollfd){fd, events, 0}, 1, -1) >= 0) return true;
    return errno == EINTR;
}

static bool send_all(int fd, str bytes) {
    while (bytes.len) {
        ssize_t sent = send(fd, bytes.ptr, bytes.len, MSG_NOSIGNAL);
        if (sent < 0 && !may_retry(fd, POLLOUT)) return false;
        if (sent > 0) bytes = str_skip(bytes, (size_t)sent);
    }
    return true;
}

bool socket_send(int fd, message_kind kind, str fields) {
    char header[HEADER_BYTES] = {(char)kind};
    memcpy(header + 1, &(uint64_t){fields.len}, sizeof(uint64_t));
    return send_all(fd, (str){header, sizeof header}) && send_all(fd, fields);
}

/* The buffer grows as bytes arrive, so a damaged length allocates nothing. */
static bool receive_all(int fd, buf *out, uint64_t count) {
    for (out->len = 0; out->len < count;) {
        size_t room = count - out->len < LONGEST_READ ? count - out->len : LONGEST_READ;
        if (!buf_reserve(out, room)) return false;
        ssize_t got = recv(fd, out->ptr + out->len, room, 0);
        if (got == 0 || (got < 0 && !may_retry(fd, POLLIN))) return false;
        if (got > 0) out->len += (size_t)got;
    }
    return true;
}

bool socket_receive(int fd, message_kind *kind, buf *fields) {
    uint64_t length;
    if (!receive_all(fd, fields, HEADER_BYTES)) return false;
    *kind = (message_kind)(uint8_t)*fields->ptr;
    memcpy(&length, fields->ptr + 1, sizeof length);
    return receive_all(fd, fields, length);
}
