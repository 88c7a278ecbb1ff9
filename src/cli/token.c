/* token.c: the `token` command. It never opens the database, so it works while a server holds it. */
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "server/token_file.h"

typedef struct {
    const char *rights, *tenant;
} token_settings;

static const cli_option token_options[] = {
    {"rights", .kind = OPTION_TEXT, offsetof(token_settings, rights), "RIGHTS",
     .help = "what a new token may do: ingest, read or all"},
    {"tenant", .kind = OPTION_TEXT, offsetof(token_settings, tenant), "NAME",
     .help = "bind a new token to this tenant's logs; it then reaches nothing else"},
    {0},
};

static smew_status flush(smew_error *err) {
    return fflush(stdout) ? err_errno(err, "could not write to standard output") : SMEW_OK;
}

static smew_status create(cli_context *cli, const char *path, const token_settings *settings,
                          smew_error *err) {
    const char *name = cli->operands.items[1], *rights_name = settings->rights;
    query_rights rights = token_rights_named(str_of(rights_name ? rights_name : ""));
    if (!rights)
        return cli_usage_error(cli, err,
                               "say what the token may do: --rights ingest, --rights read or --rights all");
    char token[TOKEN_TEXT_BYTES];
    smew_status rc = token_list_create(path, name, rights, settings->tenant, token, err);
    if (rc) return rc;
    puts(token);
    if ((rc = flush(err))) {
        smew_error ignored;
        if (token_list_revoke(path, name, &ignored))
            err_hint(err, "Revoke \"%s\", which nobody has seen.", name);
        return rc;
    }
    fprintf(stderr, "Created the token \"%s\", with the rights: %s%s. It cannot be shown again.\n", name,
            rights_name, settings->tenant ? ", for its tenant's logs alone" : "");
    return SMEW_OK;
}

static smew_status list(const char *path, smew_error *err) {
    token_list found;
    int fd, width = (int)strlen("name");
    smew_status rc = token_list_read(path, &found, &fd, err);
    if (fd >= 0) close(fd);
    if (rc) return rc;
    const named_token *tokens = BUF_ITEMS(found.tokens, named_token);
    size_t count = BUF_COUNT(found.tokens, named_token);
    for (size_t i = 0; i < count; i++)
        if ((int)strlen(tokens[i].name) > width) width = (int)strlen(tokens[i].name);
    if (count)
        printf("%-*s  rights  created\n", width, "name");
    else
        fputs("There are no named tokens.\n", stderr);
    for (size_t i = 0; i < count; i++) {
        printf("%-*s  %-6s  %s%s", width, tokens[i].name, query_rights_name(tokens[i].rights),
               tokens[i].created, *tokens[i].tenant ? "  for the tenant " : "");
        terminal_print(stdout, str_of(tokens[i].tenant));
        putchar('\n');
    }
    buf_free(&found.tokens);
    return flush(err);
}

static smew_status revoke_named(const char *path, const char *name, smew_error *err) {
    smew_status rc = token_list_revoke(path, name, err);
    if (!rc) fprintf(stderr, "Revoked the token \"%s\".\n", name);
    if (rc && strcmp(name, TOKEN_OWN_NAME) == 0)
        err_hint(err,
                 "To replace the server's own token, delete <database>" TOKEN_OWN_SUFFIX " and restart it.");
    return rc;
}

static smew_status run_action(cli_context *cli, const token_settings *settings, const char *path,
                              smew_error *err) {
    const char *action = cli->operands.items[0];
    bool has_name = cli->operands.count == 2, creates = strcmp(action, "create") == 0;
    if (settings->rights && !creates) return cli_usage_error(cli, err, "--rights goes with \"create\"");
    if (settings->tenant && !creates) return cli_usage_error(cli, err, "--tenant goes with \"create\"");
    if (has_name && creates) return create(cli, path, settings, err);
    if (has_name && strcmp(action, "revoke") == 0) return revoke_named(path, cli->operands.items[1], err);
    if (!has_name && strcmp(action, "list") == 0) return list(path, err);
    return cli_usage_error(cli, err, "expected \"create NAME\", \"list\" or \"revoke NAME\"");
}

static smew_status run_token(cli_context *cli, void *settings, smew_error *err) {
    if (strcmp(cli->store.path, ":memory:") == 0)
        return cli_usage_error(cli, err, "a database in memory has no named tokens");
    buf path = {0};
    buf_printf(&path, "%s" TOKEN_LIST_SUFFIX, cli->store.path);
    smew_status rc = *buf_cstr(&path) ? run_action(cli, settings, path.ptr, err) : err_no_memory(err);
    buf_free(&path);
    return rc;
}

const cli_command cli_token_command = {
    .name = "token",
    .operands = "create NAME | list | revoke NAME",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "manage the tokens that a server accepts",
    .description =
        "A named token may only ingest, only read, or do all that a client can. It is shown once, on\n"
        "standard output, and only its hashes are kept, in <database>.tokens. A running server\n"
        "honours each change at once.\n",
    .examples = "  smew token create collector --rights ingest\n"
                "  smew token create acme-logs --rights all --tenant acme\n"
                "  smew token list\n"
                "  smew token revoke collector\n",
    .options = {{token_options}},
    .settings_size = sizeof(token_settings),
    .run = run_token,
};
