/* login.c: the password is a token, which never crosses the wire. The server can always check the scramble of
 * caching_sha2_password, so that plugin's slow exchange is never needed. */
#include <openssl/rand.h>

#include "server/mysql/connection.h"
#include "server/server.h"
#include "shred/scan.h"

#define SHA2_PLUGIN STR("caching_sha2_password")
#define NATIVE_PLUGIN STR("mysql_native_password")

enum {
    PROTOCOL_VERSION = 10,
    NONCE_FIRST_PART = 8,
    UTF8MB4_BIN = 46, /* the greeting has one byte for a collation, so it names the nearest */
    SERVER_CAPABILITIES = CAN_LONG_PASSWORD | CAN_FOUND_ROWS | CAN_LONG_FLAG | CAN_NAME_DATABASE |
                          CAN_PROTOCOL_41 | CAN_INTERACTIVE | CAN_TRANSACTIONS | CAN_SECURE_LOGIN |
                          CAN_MULTI_STATEMENTS | CAN_MULTI_RESULTS | CAN_PREPARED_MULTI_RESULTS |
                          CAN_NAME_PLUGIN | CAN_SEND_ATTRIBUTES | CAN_LONG_RESPONSE
};

static const query_error_kind bad_handshake = {"08P01", 1043, "08S01"}, denied = {"28P01", 1045, "28000"},
                              needs_tls = {"28000", 3159, "HY000"};

static void put_terminated(buf *out, str text) {
    buf_append(out, text);
    buf_put(out, '\0');
}

/* Clients read the nonce as text, so it is printable. */
static void send_greeting(mysql_connection *c) {
    uint8_t random[MYSQL_NONCE_BYTES] = {0};
    c->wire.is_over |= RAND_bytes(random, sizeof random) != 1;
    for (size_t i = 0; i < sizeof random; i++) c->nonce[i] = (char)('0' + random[i] % 64);
    uint32_t capabilities = SERVER_CAPABILITIES | (c->wire.server->tls.context ? CAN_TLS : 0);
    buf *out = &c->wire.out;
    size_t start = packet_begin(out);
    buf_put(out, PROTOCOL_VERSION);
    put_terminated(out, STR(MYSQL_VERSION));
    packet_put_integer(out, c->wire.id, 4);
    put_terminated(out, (str){c->nonce, NONCE_FIRST_PART});
    packet_put_integer(out, capabilities, 2);
    buf_put(out, UTF8MB4_BIN);
    packet_put_integer(out, mysql_status(c), 2);
    packet_put_integer(out, capabilities >> 16, 2);
    buf_put(out, MYSQL_NONCE_BYTES + 1);
    buf_push(out, 10);
    put_terminated(out, (str){c->nonce + NONCE_FIRST_PART, MYSQL_NONCE_BYTES - NONCE_FIRST_PART});
    put_terminated(out, SHA2_PLUGIN);
    mysql_end_packet(c, start);
}

static smew_status read_login(mysql_connection *c, mysql_login *out, smew_error *err) {
    str payload;
    smew_status rc = mysql_read_packet(c, &payload, err);
    return rc ? rc : packet_read_login(payload, out, err);
}

static smew_status ask_for_native(mysql_connection *c, str *response, smew_error *err) {
    buf *out = &c->wire.out;
    size_t start = packet_begin(out);
    buf_put(out, '\xFE');
    put_terminated(out, NATIVE_PLUGIN);
    put_terminated(out, (str){c->nonce, sizeof c->nonce});
    mysql_end_packet(c, start);
    return mysql_read_packet(c, response, err);
}

/* A client that would use another plugin than the greeting's may wait to be asked for its scramble. */
static smew_status check_password(mysql_connection *c, const mysql_login *login, smew_error *err) {
    token_store *tokens = c->wire.server->tokens;
    str nonce = {c->nonce, sizeof c->nonce}, response = login->response;
    bool is_sha2 = str_equal(login->plugin, SHA2_PLUGIN);
    bool must_ask =
        !is_sha2 && login->plugin.len && (!str_equal(login->plugin, NATIVE_PLUGIN) || !response.len);
    if (must_ask && ask_for_native(c, &response, err)) return err->code;
    if (tokens && !(is_sha2 ? tokens_check_mysql_sha2 : tokens_check_mysql_native)(tokens, nonce, response,
                                                                                   &c->wire.grant)) {
        err_fill(err, SMEW_DENIED, -1, "Access denied: %s",
                 response.len > 1 ? "the password is not a token of this server, or it has been revoked"
                                  : "no password was given");
        err_hint(err, "The password is a smew token. The server's start-up message says where its own is.");
        wire_record_refused_login(&c->wire, err);
        return SMEW_DENIED;
    }
    if (!is_sha2 || response.len <= 1) return SMEW_OK;
    size_t start = packet_begin(&c->wire.out);
    buf_append(&c->wire.out, STR("\x01\x03")); /* the scramble was enough */
    mysql_end_packet(c, start);
    return SMEW_OK;
}

static smew_status keep_user(mysql_connection *c, str user, smew_error *err) {
    if (user.len > MYSQL_LONGEST_USER || !scan_best()->is_utf8(user))
        return err_set(err, SMEW_DENIED, -1, "Access denied: a user name is UTF-8, of at most %d bytes",
                       MYSQL_LONGEST_USER);
    *(char *)mempcpy(c->user, user.ptr, user.len) = '\0';
    return SMEW_OK;
}

/* Tells the client of the outcome. */
static smew_status enter(mysql_connection *c, const mysql_login *login, smew_error *err) {
    buf database = {0}; /* which the next read would overwrite */
    buf_append(&database, login->database);
    smew_status rc = buf_status(&database, err);
    if (!rc) rc = keep_user(c, login->user, err);
    if (!rc) rc = check_password(c, login, err);
    if (!rc) rc = wire_renew_session(&c->wire, err);
    if (!rc) rc = mysql_start_session(c, buf_str(&database), err);
    buf_free(&database);
    if (!rc)
        mysql_send_ok(c, 0, 0);
    else if (rc == SMEW_DENIED)
        mysql_put_error(&c->wire.out, &c->sequence, denied, err);
    else
        mysql_send_error(c, err);
    return rc;
}

static bool refuse(mysql_connection *c, query_error_kind kind, const smew_error *err) {
    mysql_put_error(&c->wire.out, &c->sequence, kind, err);
    return false;
}

bool mysql_log_in(mysql_connection *c) {
    smew_error err;
    mysql_login login;
    bool has_tls = c->wire.server->tls.context;
    c->wire.awaits_tls = has_tls;
    send_greeting(c);
    if (read_login(c, &login, &err)) return refuse(c, bad_handshake, &err);
    if (login.asks_for_tls != has_tls) {
        err_fill(&err, SMEW_DENIED, -1, "%s",
                 has_tls ? "this server takes only connections with TLS" : "this server has no certificate");
        return refuse(c, has_tls ? needs_tls : bad_handshake, &err);
    }
    if (has_tls && !wire_start_tls(&c->wire)) return false;
    if (has_tls && read_login(c, &login, &err)) return refuse(c, bad_handshake, &err);
    c->capabilities = login.capabilities & SERVER_CAPABILITIES;
    return !enter(c, &login, &err);
}

/* It has sent its own reply, so it only marks a failure. */
smew_status mysql_change_user(mysql_connection *c, str body, smew_error *err) {
    mysql_login login;
    smew_status rc = packet_read_new_user(body, c->capabilities, &login, err);
    if (rc) return rc;
    mysql_free_statements(c);
    c->must_close = enter(c, &login, err) != SMEW_OK;
    return SMEW_OK;
}
