/* address.h: where a listener listens. */
#pragma once
#include "base/error.h"
#include "base/str.h"

typedef struct {
    char host[64];      /* numeric */
    char bound[80];     /* with the port, as in a URL: 127.0.0.1:4318, [::1]:4318 */
    char reachable[80]; /* the same, but with loopback for an address that means every interface */
    unsigned port;
    bool is_loopback;
} server_address;

/* Opens a listening socket that does not block. `text` is HOST:PORT, HOST, PORT or :PORT; the host is
 * 127.0.0.1 unless named, and port 0 takes a free one. With `loopback_only`, no other address is bound. */
SMEW_CHECKED smew_status address_listen(const char *text, unsigned default_port, bool loopback_only, int *fd,
                                        server_address *out, smew_error *err);

/* Whether a Host header names this machine's loopback. No name is looked up, since a hostile site's name
 * can resolve to 127.0.0.1. */
bool address_names_loopback(str authority);
