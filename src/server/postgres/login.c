/* login.c: from a connection's first byte to its session: TLS, cancels, SCRAM-SHA-256 (RFC 5802 and 7677) and
 * the variables of the start-up message. A stranger's messages are small, and none is repeated back. */
#include <openssl/rand.h>

#include "base/base64.h"
#include "query/postgres/client.h"
#include "server/postgres/binary.h"
#include "server/postgres/connection.h"
#include "server/postgres/scalars.h"
#include "server/server.h"

enum { MOST_LOGIN_BYTES = 10000, NONCE_BYTES = 18 };
enum { VERSION_3 = 3 << 16, CANCEL_REQUEST = 80877102, TLS_REQUEST = 80877103, GSS_REQUEST = 80877104 };
enum { AUTH_OK = 0, AUTH_SASL = 10, AUTH_SASL_CONTINUE = 11, AUTH_SASL_FINAL = 12 };

#define MECHANISM "SCRAM-SHA-256"

/* ---- The start-up message ---- */

static bool take_pair(pg_reader *r, str *name, str *value) {
    *name = pg_take_text(r);
    *value = name->len ? pg_take_text(r) : STR("");
    return name->len && !r->is_broken;
}

static str find_value(const pg_connection *c, str wanted) {
    str name, value;
    for (pg_reader r = {.rest = buf_str(&c->startup)}; take_pair(&r, &name, &value);)
        if (str_equal(name, wanted)) return value;
    return STR("");
}

static bool is_extension(str name) { return str_starts_with(name, STR("_pq_.")); }

/* A client that asks for more than 3.0 is told what it gets. */
static smew_status keep_startup(pg_connection *c, uint64_t version, pg_reader r, smew_error *err) {
    if (version >> 16 != 3) return pg_fail(c, "0A000", err, "smew speaks version 3 of PostgreSQL's protocol");
    buf_append(&c->startup, r.rest);
    str name, value;
    size_t extensions = 0;
    c->scratch.len = 0;
    while (take_pair(&r, &name, &value)) {
        if (pg_check_text(name, err) || pg_check_text(value, err)) return err->code;
        if (is_extension(name)) pg_put_text(&c->scratch, name);
        extensions += is_extension(name);
    }
    if (!pg_is_whole(&r)) return pg_fail(c, "08P01", err, "the start-up message is malformed");
    if (version == VERSION_3 && !extensions) return buf_status(&c->startup, err);
    size_t start = pg_begin(&c->wire.out, 'v');
    pg_put_int(&c->wire.out, (uint64_t)VERSION_3 << 32 | extensions, 8);
    buf_append(&c->wire.out, buf_str(&c->scratch));
    pg_end(&c->wire.out, start);
    return buf_status(&c->startup, err);
}

static smew_status read_first_message(pg_connection *c, pg_reader *out, smew_error *err) {
    *out = (pg_reader){0};
    smew_status rc = wire_read(&c->wire, 4, &out->rest, err);
    uint64_t len = pg_take_int(out, 4);
    if (!rc && (len < 8 || len > MOST_LOGIN_BYTES))
        return pg_fail(c, "08P01", err, "invalid length of start-up message");
    return rc ? rc : wire_read(&c->wire, len - 4, &out->rest, err);
}

/* Leaves c->startup empty after a cancel. */
static smew_status negotiate(pg_connection *c, smew_error *err) {
    server *s = c->wire.server;
    for (bool asked_tls = false, asked_gss = false;;) {
        pg_reader r;
        smew_status rc = read_first_message(c, &r, err);
        if (rc) return rc;
        uint64_t code = pg_take_int(&r, 4);
        if (code == CANCEL_REQUEST) {
            uint64_t key = pg_take_int(&r, 8);
            if (pg_is_whole(&r)) wire_cancel(s, (uint32_t)(key >> 32), (uint32_t)key);
            return SMEW_OK;
        }
        if (code == TLS_REQUEST && !asked_tls) {
            asked_tls = true;
            buf_put(&c->wire.out, s->tls.context ? 'S' : 'N');
            if (s->tls.context) wire_start_tls(&c->wire);
        } else if (code == GSS_REQUEST && !asked_gss) {
            asked_gss = true;
            buf_put(&c->wire.out, 'N');
        } else if (s->tls.context && !asked_tls) {
            return pg_fail(c, "28000", err,
                           "this server takes only TLS connections: use sslmode=verify-full");
        } else {
            return keep_startup(c, code, r, err);
        }
    }
}

/* ---- SCRAM ---- */

static void put_authentication(pg_connection *c, uint32_t step, str data) {
    size_t start = pg_begin(&c->wire.out, 'R');
    pg_put_int(&c->wire.out, step, 4);
    buf_append(&c->wire.out, data);
    pg_end(&c->wire.out, start);
}

typedef struct {
    buf signed_text; /* the RFC's AuthMessage */
    buf final_start; /* what the client's last message must start with */
    buf proof, reply;
} scram;

static smew_status refuse_malformed(pg_connection *c, smew_error *err) {
    return pg_fail(c, "08P01", err, "the " MECHANISM " message is malformed");
}

static smew_status read_response(pg_connection *c, str *body, smew_error *err) {
    char type;
    smew_status rc = pg_read_message(c, MOST_LOGIN_BYTES, &type, body, err);
    return rc || type == 'p' ? rc : refuse_malformed(c, err);
}

/* n,,n=USER,r=NONCE */
static smew_status answer_first(pg_connection *c, scram *x, smew_error *err) {
    pg_reader r = {0};
    put_authentication(c, AUTH_SASL, STR(MECHANISM "\0\0"));
    smew_status rc = read_response(c, &r.rest, err);
    if (rc) return rc;
    str mechanism = pg_take_text(&r), first = pg_take_value(&r), bare = first;
    bool more, is_unbound = pg_accept(&bare, STR("n,,")) || pg_accept(&bare, STR("y,,"));
    str rest = bare, user = str_take_until(&rest, ',', &more), nonce = str_take_until(&rest, ',', &more);
    if (!pg_is_whole(&r) || !str_equal(mechanism, STR(MECHANISM)) || !is_unbound ||
        !str_starts_with(user, STR("n=")) || !str_starts_with(nonce, STR("r=")))
        return refuse_malformed(c, err);

    uint8_t random[NONCE_BYTES];
    if (RAND_bytes(random, sizeof random) != 1)
        return err_set(err, SMEW_INTERNAL, -1, "OpenSSL gave no random bytes");
    buf_append(&x->reply, nonce);
    base64_encode(&x->reply, (str){(const char *)random, sizeof random});
    buf_append(&x->final_start, STR("c="));
    base64_encode(&x->final_start, str_between(first.ptr, bare.ptr));
    buf_put(&x->final_start, ',');
    buf_append(&x->final_start, buf_str(&x->reply));
    buf_put(&x->final_start, ',');

    token_salt salt = tokens_scram_salt(c->wire.server->tokens);
    buf_append(&x->reply, STR(",s="));
    base64_encode(&x->reply, (str){(const char *)salt.bytes, sizeof salt.bytes});
    buf_printf(&x->reply, ",i=%u", salt.iterations);
    put_authentication(c, AUTH_SASL_CONTINUE, buf_str(&x->reply));
    buf_append(&x->signed_text, bare);
    buf_put(&x->signed_text, ',');
    buf_append(&x->signed_text, buf_str(&x->reply));
    buf_put(&x->signed_text, ',');
    return x->reply.failed || x->final_start.failed || x->signed_text.failed ? err_no_memory(err) : SMEW_OK;
}

/* c=biws,r=NONCE,p=PROOF */
static smew_status answer_final(pg_connection *c, scram *x, smew_error *err) {
    str last;
    smew_status rc = read_response(c, &last, err);
    if (rc) return rc;
    if (!str_starts_with(last, buf_str(&x->final_start))) return refuse_malformed(c, err);
    const char *comma = memrchr(last.ptr, ',', last.len);
    str proof = str_between(comma, last.ptr + last.len);
    if (!pg_accept(&proof, STR(",p=")) || !base64_decode(&x->proof, proof)) return refuse_malformed(c, err);
    buf_append(&x->signed_text, str_between(last.ptr, comma));
    if (x->signed_text.failed) return err_no_memory(err);

    uint8_t signature[TOKEN_HASH_BYTES];
    if (!tokens_check_scram(c->wire.server->tokens, buf_str(&x->signed_text), buf_str(&x->proof), signature,
                            &c->wire.grant)) {
        c->sqlstate = "28P01";
        err_fill(err, SMEW_DENIED, -1,
                 "password authentication failed: the password must be a token of this server");
        err_hint(err, "The server's start-up message says where its token is.");
        wire_record_refused_login(&c->wire, err);
        return SMEW_DENIED;
    }
    x->reply.len = 0;
    buf_append(&x->reply, STR("v="));
    base64_encode(&x->reply, (str){(const char *)signature, sizeof signature});
    put_authentication(c, AUTH_SASL_FINAL, buf_str(&x->reply));
    return SMEW_OK;
}

static smew_status authenticate(pg_connection *c, smew_error *err) {
    scram x = {0};
    smew_status rc = answer_first(c, &x, err);
    if (!rc) rc = answer_final(c, &x, err);
    buf_free(&x.signed_text);
    buf_free(&x.final_start);
    buf_free(&x.proof);
    buf_free(&x.reply);
    return rc;
}

/* ---- The session ---- */

/* Words are apart by spaces, and a backslash makes the next character plain. */
static str take_word(str *text, buf *word) {
    while (pg_accept(text, STR(" "))) continue;
    for (word->len = 0; text->len && *text->ptr != ' '; *text = str_skip(*text, 1)) {
        if (text->len > 1) pg_accept(text, STR("\\"));
        buf_put(word, *text->ptr);
    }
    return buf_str(word);
}

/* -c name=value, or --name=value */
static smew_status apply_options(pg_connection *c, str options, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (str word; !rc && (word = take_word(&options, &c->scratch)).len;) {
        bool has_value, is_setting = pg_accept(&word, STR("-c")) || pg_accept(&word, STR("--"));
        if (is_setting && !word.len) word = take_word(&options, &c->scratch);
        str name = str_take_until(&word, '=', &has_value);
        if (!is_setting || !has_value)
            return pg_fail(c, "42601", err, "options must be written as -c name=value");
        rc = pg_start_variable(pg_session(c), name, word, err);
    }
    return rc;
}

smew_status pg_apply_startup(pg_connection *c, smew_error *err) {
    str name, value;
    smew_status rc = pg_start_session(pg_session(c), find_value(c, STR("user")),
                                      find_value(c, STR("database")), c->wire.id, err);
    for (pg_reader r = {.rest = buf_str(&c->startup)}; !rc && take_pair(&r, &name, &value);) {
        if (str_equal(name, STR("options")))
            rc = apply_options(c, value, err);
        else if (!str_equal(name, STR("user")) && !str_equal(name, STR("database")) && !is_extension(name))
            rc = pg_start_variable(pg_session(c), name, value, err);
    }
    return rc;
}

smew_status pg_log_in(pg_connection *c, smew_error *err) {
    smew_status rc = negotiate(c, err);
    if (rc || !c->startup.len) return rc;
    if (c->wire.server->tokens) rc = authenticate(c, err);
    if (rc) return rc;
    if ((rc = wire_log_in(&c->wire, err)) == SMEW_CANCELLED) c->sqlstate = "57P03";
    if (rc) return rc;
    put_authentication(c, AUTH_OK, STR(""));
    rc = pg_apply_startup(c, err);
    if (rc) return rc;
    size_t start = pg_begin(&c->wire.out, 'K');
    pg_put_int(&c->wire.out, (uint64_t)c->wire.id << 32 | c->wire.secret, 8);
    pg_end(&c->wire.out, start);
    return SMEW_OK;
}
