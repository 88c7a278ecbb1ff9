#include "server/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "ingest/input.h"

enum { LARGEST_PEM = 1 << 20 };

static smew_status read_pem(const char *path, buf *out, smew_error *err) {
    static const atomic_bool never;
    _Atomic uint64_t bytes_read = 0;
    input_source source = {.name = path, .path = path};
    input *in;
    smew_status rc = input_open(&source, &(input_options){NULL, &bytes_read, {&never, &never}}, &in, err);
    if (!rc) rc = input_fill(in, out, LARGEST_PEM, err);
    input_close(in);
    buf_cstr(out);
    return rc ? rc : buf_status(out, err);
}

static smew_status unusable(const char *what, const char *path, smew_error *err) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    err_fill(err, SMEW_INVALID, -1, "\"%s\" is not a usable %s: %s", path, what,
             reason ? reason : "unreadable");
    err_hint(err, "smew takes PEM files: the certificate with its chain, and its key without a passphrase.");
    ERR_clear_error();
    return SMEW_INVALID;
}

static int choose_protocol(SSL *ssl, const unsigned char **out, unsigned char *out_len,
                           const unsigned char *offers, unsigned offers_len, void *unused) {
    (void)unused;
    const char *ours = SSL_get_app_data(ssl);
    for (unsigned at = 0; ours && at < offers_len; at += 1 + offers[at]) { /* OpenSSL checked the lengths */
        if (!str_equal((str){(const char *)offers + at + 1, offers[at]}, str_of(ours))) continue;
        *out = offers + at + 1;
        *out_len = offers[at];
        return SSL_TLSEXT_ERR_OK;
    }
    return SSL_TLSEXT_ERR_NOACK;
}

smew_status tls_load(server_tls *tls, const char *certificate_path, const char *key_path, smew_error *err) {
    smew_status rc = read_pem(certificate_path, &tls->certificate, err);
    if (!rc) rc = read_pem(key_path, &tls->key, err);
    if (rc) return rc;
    SSL_CTX *context = tls->context = SSL_CTX_new(TLS_server_method());
    if (!context) return err_no_memory(err);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* or OpenSSL would ask on the terminal */
    if (SSL_CTX_use_certificate_chain_file(context, certificate_path) != 1)
        return unusable("certificate", certificate_path, err);
    if (SSL_CTX_use_PrivateKey_file(context, key_path, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return unusable("key for that certificate", key_path, err);
    return SMEW_OK;
}

void tls_free(server_tls *tls) {
    SSL_CTX_free(tls->context);
    buf_free(&tls->certificate);
    buf_free(&tls->key);
}

SSL *tls_new_connection(const server_tls *tls, int fd, const char *alpn) {
    SSL *ssl = SSL_new(tls->context);
    if (ssl && SSL_set_fd(ssl, fd) && SSL_set_app_data(ssl, (void *)alpn)) return ssl;
    SSL_free(ssl);
    return NULL;
}
