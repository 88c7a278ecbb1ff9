/* tokens.h: who may use a server. A server accepts its own token, which may do everything, and the named
 * tokens in <database>.tokens, as that file stands at each check. Any thread may call these.
 * Every check takes a time that does not depend on the token presented, or on which token it matches. */
#pragma once
#include "logs/logs.h"
#include "query/access.h"

enum { TOKEN_NAME_MAX = 64, TOKEN_MAX_BYTES = 1024, TOKEN_HASH_BYTES = 32, TOKEN_SALT_BYTES = 16 };

typedef struct token_store token_store;

/* Where the server's own token came from. */
typedef enum { TOKEN_FROM_OPTION, TOKEN_FROM_ENVIRONMENT, TOKEN_FROM_FILE, TOKEN_GENERATED } token_source;

typedef struct {
    token_source source;
    const char *path;  /* of the owner-only file that holds it, <database>.token; NULL if none does */
    const char *token; /* show it only if it was generated and no file holds it, as for ":memory:" */
} token_origin;

/* The server's own token is `given` (--token), else $SMEW_TOKEN, else the one in <database>.token, which the
 * first start generates. `given` may be NULL or empty. Refuses a file that other users can reach. */
SMEW_CHECKED smew_status tokens_open(const char *database, const char *given, token_store **out,
                                     smew_error *err);
void tokens_close(token_store *tokens);

token_origin tokens_origin(const token_store *tokens); /* its texts live as long as the store */

typedef struct {
    char name[TOKEN_NAME_MAX + 1]; /* "default" for the server's own token */
    query_rights rights;
    uint8_t id[TOKEN_HASH_BYTES]; /* private */

    /* A token that is bound to a tenant has no `rights`. It has these, which only server_check_tenant reads.
     */
    char tenant[LOGS_TENANT_MAX + 1];
    query_rights tenant_rights;
} token_grant;

static inline bool token_is_known(const token_grant *grant) { return grant->rights || grant->tenant_rights; }

/* Each check fills *out, with QUERY_RIGHTS_NONE if it returns false, as it does for a bound token. */
bool tokens_check(token_store *tokens, str presented, token_grant *out);

/* For a connection that outlives its login: whether its token has not been revoked since. */
bool tokens_still_valid(token_store *tokens, const token_grant *grant);

/* MySQL's logins. `nonce` is the 20 bytes that the server sent, and `response` the client's scramble. */
bool tokens_check_mysql_native(token_store *tokens, str nonce, str response, token_grant *out);
bool tokens_check_mysql_sha2(token_store *tokens, str nonce, str response, token_grant *out);

/* SCRAM-SHA-256 (RFC 5802 and 7677). All tokens share one salt, so a proof can be tried against each. */
typedef struct {
    uint8_t bytes[TOKEN_SALT_BYTES];
    unsigned iterations;
} token_salt;

token_salt tokens_scram_salt(token_store *tokens);

/* `auth_message` is the RFC's AuthMessage. `proof` and the server's `signature` are raw bytes, not base64. */
bool tokens_check_scram(token_store *tokens, str auth_message, str proof, uint8_t signature[TOKEN_HASH_BYTES],
                        token_grant *out);
