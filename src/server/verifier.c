/* verifier.c: the three proofs have one shape. The client sends a secret XOR a mask that depends on this
 * login, and the server, which can compute the mask, checks that the secret hashes to what it keeps. */
#include "server/verifier.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#define BYTES(array) ((str){(const char *)(array), sizeof(array)})

static bool digest(const EVP_MD *kind, str first, str second, uint8_t *out) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && EVP_DigestInit_ex(context, kind, NULL) &&
              EVP_DigestUpdate(context, first.ptr, first.len) &&
              EVP_DigestUpdate(context, second.ptr, second.len) && EVP_DigestFinal_ex(context, out, NULL);
    EVP_MD_CTX_free(context);
    return ok;
}

static bool digest_twice(const EVP_MD *kind, str text, uint8_t *out) {
    str once = {(const char *)out, (size_t)EVP_MD_get_size(kind)};
    return digest(kind, text, STR(""), out) && digest(kind, once, STR(""), out);
}

static bool sign(const uint8_t key[TOKEN_HASH_BYTES], str message, uint8_t out[TOKEN_HASH_BYTES]) {
    return HMAC(EVP_sha256(), key, TOKEN_HASH_BYTES, (const uint8_t *)message.ptr, message.len, out, NULL);
}

bool verifier_hash(str token, uint8_t sha256_twice[TOKEN_HASH_BYTES]) {
    return digest_twice(EVP_sha256(), token, sha256_twice);
}

bool verifier_make(str token, const token_salt *salt, token_verifier *out) {
    uint8_t salted[TOKEN_HASH_BYTES], client_key[TOKEN_HASH_BYTES];
    return verifier_hash(token, out->sha256_twice) && digest_twice(EVP_sha1(), token, out->sha1_twice) &&
           PKCS5_PBKDF2_HMAC(token.ptr, (int)token.len, salt->bytes, sizeof salt->bytes,
                             (int)salt->iterations, EVP_sha256(), sizeof salted, salted) &&
           sign(salted, STR("Client Key"), client_key) && sign(salted, STR("Server Key"), out->server_key) &&
           digest(EVP_sha256(), BYTES(client_key), STR(""), out->stored_key);
}

static bool unmasks_to(const EVP_MD *kind, str proof, uint8_t *mask, str kept) {
    if (proof.len != kept.len) return false;
    for (size_t i = 0; i < proof.len; i++) mask[i] ^= (uint8_t)proof.ptr[i];
    return digest(kind, (str){(const char *)mask, proof.len}, STR(""), mask) &&
           CRYPTO_memcmp(mask, kept.ptr, kept.len) == 0;
}

bool verifier_accepts_mysql_native(const token_verifier *v, str nonce, str response) {
    uint8_t mask[VERIFIER_SHA1_BYTES];
    return digest(EVP_sha1(), nonce, BYTES(v->sha1_twice), mask) &&
           unmasks_to(EVP_sha1(), response, mask, BYTES(v->sha1_twice));
}

bool verifier_accepts_mysql_sha2(const token_verifier *v, str nonce, str response) {
    uint8_t mask[TOKEN_HASH_BYTES];
    return digest(EVP_sha256(), BYTES(v->sha256_twice), nonce, mask) &&
           unmasks_to(EVP_sha256(), response, mask, BYTES(v->sha256_twice));
}

bool verifier_accepts_scram(const token_verifier *v, str auth_message, str proof) {
    uint8_t mask[TOKEN_HASH_BYTES];
    return sign(v->stored_key, auth_message, mask) &&
           unmasks_to(EVP_sha256(), proof, mask, BYTES(v->stored_key));
}

bool verifier_sign_scram(const token_verifier *v, str auth_message, uint8_t signature[TOKEN_HASH_BYTES]) {
    return sign(v->server_key, auth_message, signature);
}
