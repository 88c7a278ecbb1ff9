/* http_load.c: posts bodies to a server on loopback from many connections, each waiting for its reply
 * before it sends again, and prints the seconds in all and the median and 99th percentile of a request's.
 *
 *   http_load PORT PATH CONTENT-TYPE TOKEN CONNECTIONS FILE
 *
 * FILE holds the bodies, each after its length in 4 big-endian bytes. Each is sent once. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/hash.h"

enum { PORT = 1, PATH, CONTENT_TYPE, TOKEN, CONNECTIONS, FILE_PATH, ARGUMENT_COUNT };

typedef struct {
    int fd;
    double sent_at;
    char reply[4096];
    size_t reply_len;
} connection;

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static str map_file(const char *path) {
    struct stat info;
    int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &info)) err(1, "%s", path);
    const char *bytes = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    if (bytes == MAP_FAILED) err(1, "%s", path);
    return (str){bytes, (size_t)info.st_size};
}

static int connect_to(int port) {
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address)) err(1, "connect");
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

/* False when there is no body left. */
static bool send_next(connection *c, char **argv, str *bodies) {
    if (!bodies->len) return false;
    str body = {bodies->ptr + 4, ntohl(load_u32(bodies->ptr))};
    *bodies = str_skip(*bodies, 4 + body.len);
    char head[1024];
    size_t head_len = (size_t)snprintf(head, sizeof head,
                                       "POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: %s\r\n"
                                       "Authorization: Bearer %s\r\nContent-Length: %zu\r\n\r\n",
                                       argv[PATH], argv[CONTENT_TYPE], argv[TOKEN], body.len);
    c->sent_at = now();
    c->reply_len = 0;
    struct iovec parts[] = {{head, head_len}, {(void *)body.ptr, body.len}};
    if (writev(c->fd, parts, 2) != (ssize_t)(head_len + body.len)) err(1, "send");
    return true;
}

static bool has_whole_reply(connection *c) {
    ssize_t got = read(c->fd, c->reply + c->reply_len, sizeof c->reply - 1 - c->reply_len);
    if (got <= 0) errx(1, "the server closed a connection");
    c->reply[c->reply_len += (size_t)got] = '\0';
    const char *end = strstr(c->reply, "\r\n\r\n"), *length = strcasestr(c->reply, "Content-Length:");
    if (!end) return false;
    if (!length || !str_starts_with(str_of(c->reply), STR("HTTP/1.1 20"))) errx(1, "%s", c->reply);
    return c->reply + c->reply_len >= end + 4 + atoi(length + strlen("Content-Length:"));
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int main(int argc, char **argv) {
    if (argc != ARGUMENT_COUNT) errx(2, "usage: http_load PORT PATH CONTENT-TYPE TOKEN CONNECTIONS FILE");
    str bodies = map_file(argv[FILE_PATH]);
    int count = atoi(argv[CONNECTIONS]), poller = epoll_create1(0), waiting = 0;
    connection *connections = calloc((size_t)count, sizeof *connections);
    if (!connections || poller < 0) err(1, "start");
    for (connection *c = connections; c < connections + count; c++) {
        c->fd = connect_to(atoi(argv[PORT]));
        epoll_ctl(poller, EPOLL_CTL_ADD, c->fd, &(struct epoll_event){EPOLLIN, {c}});
    }

    buf latencies = {0};
    double started = now();
    for (int i = 0; i < count; i++) waiting += send_next(&connections[i], argv, &bodies);
    while (waiting) {
        struct epoll_event events[64];
        int ready = epoll_wait(poller, events, COUNT_OF(events), 60000);
        if (ready <= 0) errx(1, "no reply within a minute");
        for (int i = 0; i < ready; i++) {
            connection *c = events[i].data.ptr;
            if (!has_whole_reply(c)) continue;
            buf_write(&latencies, &(double){now() - c->sent_at}, sizeof(double));
            waiting -= !send_next(c, argv, &bodies);
        }
    }
    double seconds = now() - started, *sorted = BUF_ITEMS(latencies, double);
    size_t requests = BUF_COUNT(latencies, double);
    if (latencies.failed || !sorted) errx(1, "nothing was measured");
    qsort(sorted, requests, sizeof *sorted, ascending);
    printf("%f %f %f\n", seconds, sorted[requests / 2], sorted[requests * 99 / 100]);
    buf_free(&latencies);
    free(connections);
    return 0;
}
