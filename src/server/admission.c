/* admission.c: the checks that HTTP and gRPC make before they read a body. No message repeats a token. */
#include "server/server.h"

smew_status server_check_bearer(server *s, str authorization, token_grant *out, smew_error *err) {
    if (!s->tokens) {
        *out = (token_grant){.rights = QUERY_RIGHTS_ALL};
        return SMEW_OK;
    }
    *out = (token_grant){0};
    bool has_token;
    str token = authorization, scheme = str_take_until(&token, ' ', &has_token);
    while (token.len && *token.ptr == ' ') token = str_skip(token, 1);
    while (token.len && token.ptr[token.len - 1] == ' ') token.len--;
    if (!token.len || !str_equal_fold(scheme, STR("Bearer"))) {
        err_fill(err, SMEW_DENIED, -1, "unauthorized: the request has no bearer token");
        err_hint(err, "Send the header \"Authorization: Bearer TOKEN\".");
        return SMEW_DENIED;
    }
    if (tokens_check(s->tokens, token, out) || token_is_known(out)) return SMEW_OK;
    err_fill(err, SMEW_DENIED, -1, "unauthorized: the token is wrong, or has been revoked");
    err_hint(err, "The server's start-up message says where its token is.");
    return SMEW_DENIED;
}

static smew_status check_rights(const token_grant *grant, query_rights held, query_rights needed,
                                smew_error *err) {
    if (held == needed || held >= QUERY_RIGHTS_ALL) return SMEW_OK;
    return err_set(err, SMEW_DENIED, -1, "this needs a token with the rights \"%s\", and \"%s\" has \"%s\"",
                   query_rights_name(needed), grant->name, query_rights_name(held));
}

smew_status server_check_rights(const token_grant *grant, query_rights needed, smew_error *err) {
    if (!*grant->tenant) return check_rights(grant, grant->rights, needed, err);
    return err_set(err, SMEW_DENIED, -1,
                   "the token \"%s\" is bound to a tenant, and reaches only the log lake", grant->name);
}

smew_status server_check_tenant(const token_grant *grant, query_rights needed, str *tenant, smew_error *err) {
    if (!*grant->tenant) return check_rights(grant, grant->rights, needed, err);
    if (tenant->len && !str_equal(*tenant, str_of(grant->tenant)))
        return err_set(err, SMEW_DENIED, -1, "the token \"%s\" is bound to another tenant", grant->name);
    *tenant = str_of(grant->tenant);
    return check_rights(grant, grant->tenant_rights, needed, err);
}

smew_status server_check_host(const server *s, str host, smew_error *err) {
    if (s->tokens || address_names_loopback(host)) return SMEW_OK;
    err_fill(err, SMEW_DENIED, -1,
             "a server without tokens answers only to loopback names, and not to \"%.*s\"", STR_ARG(host));
    err_hint(err, "Use 127.0.0.1 or localhost.");
    return SMEW_DENIED;
}
