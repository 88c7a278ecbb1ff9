/* verifier.h: what a server keeps of a token: enough to check each kind of login, and not enough to make one.
 */
#pragma once
#include "server/tokens.h"

enum { VERIFIER_SHA1_BYTES = 20 };

typedef struct {
    uint8_t sha256_twice[TOKEN_HASH_BYTES];  /* a bearer token, and caching_sha2_password */
    uint8_t sha1_twice[VERIFIER_SHA1_BYTES]; /* mysql_native_password */
    uint8_t stored_key[TOKEN_HASH_BYTES], server_key[TOKEN_HASH_BYTES]; /* SCRAM */
} token_verifier;

/* These all give false if OpenSSL fails. */
bool verifier_make(str token, const token_salt *salt, token_verifier *out);
bool verifier_hash(str token, uint8_t sha256_twice[TOKEN_HASH_BYTES]);

bool verifier_accepts_mysql_native(const token_verifier *v, str nonce, str response);
bool verifier_accepts_mysql_sha2(const token_verifier *v, str nonce, str response);
bool verifier_accepts_scram(const token_verifier *v, str auth_message, str proof);
bool verifier_sign_scram(const token_verifier *v, str auth_message, uint8_t signature[TOKEN_HASH_BYTES]);
