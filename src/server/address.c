#include "server/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

enum { LAST_PORT = 65535, HOST_MAX = 256 };

static bool read_port(str text, unsigned *port) {
    *port = 0;
    for (size_t i = 0; i < text.len; i++)
        if (!ascii_is_digit(text.ptr[i]) || (*port = *port * 10 + (unsigned)(text.ptr[i] - '0')) > LAST_PORT)
            return false;
    return text.len > 0;
}

/* Leaves *port alone if the text has none. */
static bool split_authority(str text, char host[HOST_MAX], unsigned *port) {
    bool has_port, is_closed;
    str name;
    if (str_starts_with(text, STR("["))) {
        text = str_skip(text, 1);
        name = str_take_until(&text, ']', &is_closed);
        if (!is_closed || str_take_until(&text, ':', &has_port).len) return false;
    } else {
        name = str_take_until(&text, ':', &has_port);
    }
    if (name.len >= HOST_MAX || memchr(name.ptr, 0, name.len) || (has_port && !read_port(text, port)))
        return false;
    snprintf(host, HOST_MAX, "%.*s", STR_ARG(name));
    return true;
}

static bool is_loopback(const char *host) {
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1) return ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, host, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six);
}

bool address_names_loopback(str authority) {
    char host[HOST_MAX];
    unsigned port;
    return split_authority(authority, host, &port) &&
           (str_equal_fold(str_of(host), STR("localhost")) || is_loopback(host));
}

static void describe(const struct sockaddr *address, socklen_t size, server_address *out) {
    char port[8] = "";
    *out = (server_address){0};
    getnameinfo(address, size, out->host, sizeof out->host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    read_port(str_of(port), &out->port);
    out->is_loopback = is_loopback(out->host);
    bool is_six = address->sa_family == AF_INET6;
    const char *open = is_six ? "[" : "", *close = is_six ? "]" : "", *own = is_six ? "::1" : "127.0.0.1";
    bool is_any = strcmp(out->host, is_six ? "::" : "0.0.0.0") == 0;
    snprintf(out->bound, sizeof out->bound, "%s%s%s:%s", open, out->host, close, port);
    snprintf(out->reachable, sizeof out->reachable, "%s%s%s:%s", open, is_any ? own : out->host, close, port);
}

static smew_status listen_on(const struct addrinfo *where, bool loopback_only, int *fd, server_address *out,
                             smew_error *err) {
    describe(where->ai_addr, where->ai_addrlen, out);
    if (loopback_only && !out->is_loopback) {
        err_fill(err, SMEW_INVALID, -1, "a server without tokens listens only on loopback, and not on %s",
                 out->host);
        err_hint(err, "Anyone who could reach that address could read and delete the data.");
        return SMEW_INVALID;
    }
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    *fd = socket(where->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(*fd, where->ai_addr, where->ai_addrlen) || listen(*fd, SOMAXCONN) ||
        getsockname(*fd, (struct sockaddr *)&bound, &size)) {
        bool is_taken = errno == EADDRINUSE;
        err_fill_errno(err, "could not listen on %s", out->bound);
        if (is_taken) err_hint(err, "Another program has that port. Stop it, or name another port.");
        if (*fd >= 0) close(*fd);
        *fd = -1;
        return SMEW_IO;
    }
    describe((struct sockaddr *)&bound, size, out);
    return SMEW_OK;
}

smew_status address_listen(const char *text, unsigned default_port, bool loopback_only, int *fd,
                           server_address *out, smew_error *err) {
    char host[HOST_MAX] = "", service[16];
    unsigned port = default_port;
    bool is_port = *text && !text[strspn(text, "0123456789")];
    if (is_port ? !read_port(str_of(text), &port) : !split_authority(str_of(text), host, &port)) {
        err_fill(err, SMEW_INVALID, -1, "\"%s\" is not an address", text);
        err_hint(err, "Write it as 127.0.0.1:%u, [::1]:%u or %u, with a port up to %d.", default_port,
                 default_port, default_port, LAST_PORT);
        return SMEW_INVALID;
    }
    snprintf(service, sizeof service, "%u", port);
    /* Clients try both addresses of localhost, but many scripts know only this one. */
    bool is_default = !*host || str_equal_fold(str_of(host), STR("localhost"));
    struct addrinfo *found, wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(is_default ? "127.0.0.1" : host, service, &wanted, &found);
    if (status) return err_set(err, SMEW_IO, -1, "could not look up \"%s\": %s", host, gai_strerror(status));
    smew_status rc = listen_on(found, loopback_only, fd, out, err);
    freeaddrinfo(found);
    return rc;
}
