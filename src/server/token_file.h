/* token_file.h: the files beside a database that hold its tokens. Each is its owner's alone, and is only ever
 * replaced whole. <database>.token holds the server's own token, as text. <database>.tokens holds the rest:
 *
 *   smew-tokens 1 ITERATIONS SALT
 *   NAME RIGHTS CREATED VERIFIER [TENANT]    a line for each token; SALT, VERIFIER and TENANT in hex */
#pragma once
#include "server/verifier.h"

enum { TOKEN_TEXT_BYTES = 70, TOKEN_MOST_NAMED = 1000 };

#define TOKEN_OWN_NAME "default"
#define TOKEN_OWN_SUFFIX ".token"
#define TOKEN_LIST_SUFFIX ".tokens"

typedef struct {
    char name[TOKEN_NAME_MAX + 1];
    query_rights rights;
    char created[sizeof "2026-01-31T12:00:00Z"];
    token_verifier verifier;
    char tenant[LOGS_TENANT_MAX + 1]; /* empty unless it is bound to one */
} named_token;

typedef struct {
    token_salt salt;
    buf tokens; /* named_token */
} token_list;

query_rights token_rights_named(str name); /* QUERY_RIGHTS_NONE unless a token can have them */

/* "smew_" and 256 random bits, with a NUL after them. */
SMEW_CHECKED smew_status token_generate(char out[TOKEN_TEXT_BYTES], smew_error *err);
SMEW_CHECKED smew_status token_generate_salt(token_salt *out, smew_error *err);

/* Appends the file's text. *fd is -1 if there is no such file, and otherwise the caller's to close. */
SMEW_CHECKED smew_status token_file_read(const char *path, buf *text, int *fd, smew_error *err);
SMEW_CHECKED smew_status token_file_write(const char *path, const buf *text, smew_error *err);

SMEW_CHECKED smew_status token_list_parse(str text, token_list *out, smew_error *err);

/* Reads `path` as token_file_read does. With no such file the list is empty, and has no salt yet. */
SMEW_CHECKED smew_status token_list_read(const char *path, token_list *out, int *fd, smew_error *err);

/* These change the file at `path`. Any number of processes may call them at once. `tenant` may be NULL. */
SMEW_CHECKED smew_status token_list_create(const char *path, const char *name, query_rights rights,
                                           const char *tenant, char token[TOKEN_TEXT_BYTES], smew_error *err);
SMEW_CHECKED smew_status token_list_revoke(const char *path, const char *name, smew_error *err);
