/* tokens.c: each check looks at the list's file first, so a change holds from the next request on.
 * Invariant: if the file cannot be read, no named token is accepted. */
#include "server/tokens.h"

#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "server/token_file.h"

struct token_store {
    buf own_path, list_path; /* empty for a database in memory */
    char own_text[TOKEN_MAX_BYTES + 1];
    token_source source;

    pthread_rwlock_t lock; /* over the rest */
    named_token own;
    token_salt salt;
    buf named;        /* named_token */
    struct stat seen; /* the file that `named` came from; zeroed if there was none */
    int seen_fd;      /* kept open, so that no later file gets its inode number */
};

/* Every client can send such a token, in a header or as a password, and SASLprep leaves it as it is. */
static smew_status set_own(token_store *t, str token, const char *where, smew_error *err) {
    bool is_plain = token.len && token.len <= TOKEN_MAX_BYTES;
    for (size_t i = 0; is_plain && i < token.len; i++) is_plain = token.ptr[i] > ' ' && token.ptr[i] <= '~';
    if (!is_plain)
        return err_set(err, SMEW_INVALID, -1,
                       "the token in %s must be 1 to %d ASCII characters, with no spaces", where,
                       TOKEN_MAX_BYTES);
    memcpy(t->own_text, token.ptr, token.len);
    return SMEW_OK;
}

/* As an editor or `echo` leaves it. */
static str trim(str text) {
    if (str_starts_with(text, STR("\xef\xbb\xbf"))) text = str_skip(text, 3);
    return str_trim(text);
}

static smew_status read_or_generate_own(token_store *t, smew_error *err) {
    const char *path = t->own_path.ptr;
    buf text = {0};
    int fd = -1;
    smew_status rc = path ? token_file_read(path, &text, &fd, err) : SMEW_OK;
    t->source = fd >= 0 ? TOKEN_FROM_FILE : TOKEN_GENERATED;
    if (fd >= 0) {
        close(fd);
        if (!rc) rc = set_own(t, trim(buf_str(&text)), path, err);
    } else if (!rc) {
        rc = token_generate(t->own_text, err);
        buf_printf(&text, "%s\n", t->own_text);
        if (!rc && path) rc = token_file_write(path, &text, err);
    }
    buf_free(&text);
    return rc;
}

static smew_status find_own(token_store *t, const char *given, smew_error *err) {
    const char *from_environment = getenv("SMEW_TOKEN");
    if (given && *given) return set_own(t, trim(str_of(given)), "--token", err);
    if (!from_environment || !*from_environment) return read_or_generate_own(t, err);
    t->source = TOKEN_FROM_ENVIRONMENT;
    return set_own(t, trim(str_of(from_environment)), "SMEW_TOKEN", err);
}

static smew_status adopt_salt(token_store *t, const token_salt *salt, smew_error *err) {
    t->salt = *salt;
    if (verifier_make(str_of(t->own_text), salt, &t->own.verifier)) return SMEW_OK;
    return err_set(err, SMEW_INTERNAL, -1, "OpenSSL could not hash the token");
}

static smew_status reload(token_store *t, smew_error *err) {
    if (t->seen_fd >= 0) close(t->seen_fd);
    buf_free(&t->named);
    token_list list;
    smew_status rc = token_list_read(t->list_path.ptr, &list, &t->seen_fd, err);
    t->named = list.tokens;
    if (t->seen_fd < 0 || fstat(t->seen_fd, &t->seen)) t->seen = (struct stat){0};
    if (rc || t->seen_fd < 0 || memcmp(&list.salt, &t->salt, sizeof t->salt) == 0) return rc;
    return adopt_salt(t, &list.salt, err);
}

static smew_status start(token_store *t, const char *database, const char *given, smew_error *err) {
    if (strcmp(database, ":memory:") != 0) {
        buf_printf(&t->own_path, "%s" TOKEN_OWN_SUFFIX, database);
        buf_printf(&t->list_path, "%s" TOKEN_LIST_SUFFIX, database);
        if (!*buf_cstr(&t->own_path) || !*buf_cstr(&t->list_path)) return err_no_memory(err);
    }
    smew_status rc = find_own(t, given, err);
    if (!rc && t->list_path.ptr) rc = reload(t, err);
    if (rc || t->salt.iterations) return rc;
    token_salt salt;
    rc = token_generate_salt(&salt, err);
    return rc ? rc : adopt_salt(t, &salt, err);
}

smew_status tokens_open(const char *database, const char *given, token_store **out, smew_error *err) {
    token_store *t = *out = malloc(sizeof *t);
    if (!t) return err_no_memory(err);
    *t = (token_store){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                       .own = {TOKEN_OWN_NAME, .rights = QUERY_RIGHTS_ALL},
                       .seen_fd = -1};
    smew_status rc = start(t, database, given, err);
    if (rc) tokens_close(t);
    if (rc) *out = NULL;
    return rc;
}

void tokens_close(token_store *t) {
    if (!t) return;
    if (t->seen_fd >= 0) close(t->seen_fd);
    buf_free(&t->own_path);
    buf_free(&t->list_path);
    buf_free(&t->named);
    free(t);
}

token_origin tokens_origin(const token_store *t) {
    bool is_in_file = t->source == TOKEN_FROM_FILE || t->source == TOKEN_GENERATED;
    return (token_origin){t->source, is_in_file ? t->own_path.ptr : NULL, t->own_text};
}

static bool is_unchanged(const struct stat *a, const struct stat *b) {
    return file_is_same(a, b) && a->st_size == b->st_size && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Takes the lock, with the list up to date. */
static void lock_current(token_store *t) {
    struct stat now;
    if (!t->list_path.ptr || stat(t->list_path.ptr, &now)) now = (struct stat){0};
    pthread_rwlock_rdlock(&t->lock);
    if (is_unchanged(&now, &t->seen)) return;
    pthread_rwlock_unlock(&t->lock);
    pthread_rwlock_wrlock(&t->lock);
    smew_error ignored; /* `smew token list` gives the reason */
    if (!is_unchanged(&now, &t->seen)) reload(t, &ignored);
}

typedef bool proof_check(const token_verifier *v, str challenge, str proof);

/* Tries every token, even after a match. Every login passes here, so none can miss that a token is bound. */
static bool find_token(token_store *t, proof_check *accepts, str challenge, str proof, token_grant *out,
                       token_verifier *verifier) {
    *out = (token_grant){0};
    lock_current(t);
    const named_token *found = accepts(&t->own.verifier, challenge, proof) ? &t->own : NULL;
    for (size_t i = 0; i < BUF_COUNT(t->named, named_token); i++) {
        const named_token *token = &BUF_ITEMS(t->named, named_token)[i];
        if (accepts(&token->verifier, challenge, proof)) found = token;
    }
    if (found) {
        *(*found->tenant ? &out->tenant_rights : &out->rights) = found->rights;
        memcpy(out->tenant, found->tenant, sizeof out->tenant);
        memcpy(out->name, found->name, sizeof out->name);
        memcpy(out->id, found->verifier.sha256_twice, sizeof out->id);
        if (verifier) *verifier = found->verifier;
    }
    pthread_rwlock_unlock(&t->lock);
    return out->rights != QUERY_RIGHTS_NONE;
}

static bool has_id(const token_verifier *v, str challenge, str id) {
    (void)challenge;
    return id.len && CRYPTO_memcmp(v->sha256_twice, id.ptr, id.len) == 0;
}

bool tokens_check(token_store *t, str presented, token_grant *out) {
    uint8_t id[TOKEN_HASH_BYTES];
    bool is_hashed = presented.len <= TOKEN_MAX_BYTES && verifier_hash(presented, id);
    return find_token(t, has_id, STR(""), (str){(const char *)id, is_hashed ? sizeof id : 0}, out, NULL);
}

bool tokens_still_valid(token_store *t, const token_grant *grant) {
    token_grant now;
    return find_token(t, has_id, STR(""), (str){(const char *)grant->id, sizeof grant->id}, &now, NULL) &&
           now.rights == grant->rights;
}

bool tokens_check_mysql_native(token_store *t, str nonce, str response, token_grant *out) {
    return find_token(t, verifier_accepts_mysql_native, nonce, response, out, NULL);
}

bool tokens_check_mysql_sha2(token_store *t, str nonce, str response, token_grant *out) {
    return find_token(t, verifier_accepts_mysql_sha2, nonce, response, out, NULL);
}

token_salt tokens_scram_salt(token_store *t) {
    lock_current(t);
    token_salt salt = t->salt;
    pthread_rwlock_unlock(&t->lock);
    return salt;
}

bool tokens_check_scram(token_store *t, str auth_message, str proof, uint8_t signature[TOKEN_HASH_BYTES],
                        token_grant *out) {
    token_verifier verifier;
    if (find_token(t, verifier_accepts_scram, auth_message, proof, out, &verifier) &&
        verifier_sign_scram(&verifier, auth_message, signature))
        return true;
    *out = (token_grant){0};
    return false;
}
