/* tls.h: the server's certificate and key, read and checked once for all its listeners. */
#pragma once
#include <openssl/types.h>

#include "base/buf.h"

/* Zeroed, it means no TLS. */
typedef struct {
    SSL_CTX *context;
    buf certificate, key; /* PEM with a NUL after it, for libmicrohttpd, which has TLS of its own */
} server_tls;

/* Call tls_free whatever the outcome. */
SMEW_CHECKED smew_status tls_load(server_tls *tls, const char *certificate_path, const char *key_path,
                                  smew_error *err);
void tls_free(server_tls *tls);

/* The server's side of a connection, which offers the protocol `alpn` if that is not NULL. NULL on failure.
 */
SSL *tls_new_connection(const server_tls *tls, int fd, const char *alpn);
