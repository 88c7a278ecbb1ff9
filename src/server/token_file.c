#include "server/token_file.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/codes.h"
#include "base/file.h"

#define HEADING "smew-tokens 1 "

enum { SCRAM_ITERATIONS = 4096, MOST_ITERATIONS = 1000000, MOST_FILE_BYTES = 1 << 20 };

static void put_hex(buf *out, const void *bytes, size_t len) { hex_put(out, (str){bytes, len}); }

static bool read_hex(str text, void *out, size_t len) {
    if (text.len != 2 * len) return false;
    for (size_t i = 0; i < len; i++) {
        int high = hex_value(text.ptr[2 * i]), low = hex_value(text.ptr[2 * i + 1]);
        if (high < 0 || low < 0) return false;
        ((uint8_t *)out)[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

static smew_status fill_random(void *out, size_t len, smew_error *err) {
    return getentropy(out, len) ? err_errno(err, "could not get random bytes") : SMEW_OK;
}

smew_status token_generate(char out[TOKEN_TEXT_BYTES], smew_error *err) {
    uint8_t random[TOKEN_HASH_BYTES];
    smew_status rc = fill_random(random, sizeof random, err);
    if (rc) return rc;
    buf text = {0};
    put_hex(&text, random, sizeof random);
    snprintf(out, TOKEN_TEXT_BYTES, "smew_%s", buf_cstr(&text));
    rc = buf_status(&text, err);
    buf_free(&text);
    return rc;
}

smew_status token_generate_salt(token_salt *out, smew_error *err) {
    out->iterations = SCRAM_ITERATIONS;
    return fill_random(out->bytes, sizeof out->bytes, err);
}

static smew_status read_private(int fd, const char *path, buf *text, smew_error *err) {
    struct stat info;
    if (fstat(fd, &info)) return err_errno(err, "could not read \"%s\"", path);
    if (!S_ISREG(info.st_mode) || info.st_size > MOST_FILE_BYTES)
        return err_set(err, SMEW_INVALID, -1, "\"%s\" is not a file of tokens", path);
    if (info.st_mode & (S_IRWXG | S_IRWXO) || (info.st_uid != geteuid() && geteuid() != 0)) {
        err_fill(err, SMEW_INVALID, -1, "\"%s\" holds tokens, and other users can reach it", path);
        err_hint(err, "Make it yours alone, with chmod 600, or delete it if its tokens may have been seen.");
        return SMEW_INVALID;
    }
    if (!buf_reserve(text, (size_t)info.st_size)) return err_no_memory(err);
    ssize_t got = read(fd, text->ptr + text->len, (size_t)info.st_size);
    if (got < 0) return err_errno(err, "could not read \"%s\"", path);
    text->len += (size_t)got;
    return SMEW_OK;
}

smew_status token_file_read(const char *path, buf *text, int *fd, smew_error *err) {
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*fd >= 0) return read_private(*fd, path, text, err);
    return errno == ENOENT ? SMEW_OK : err_errno(err, "could not open \"%s\"", path);
}

/* If root replaces a service's file, the service must still be able to read it. */
static int keep_owner(int fd, const char *path) {
    struct stat old;
    return geteuid() == 0 && stat(path, &old) == 0 ? fchown(fd, old.st_uid, old.st_gid) : 0;
}

smew_status token_file_write(const char *path, const buf *text, smew_error *err) {
    unnamed_file file = UNNAMED_FILE_NONE;
    smew_status rc = buf_status(text, err);
    if (!rc) rc = file_open_private(path, &file, err);
    if (!rc && (keep_owner(file.fd, path) || file_write_all(file.fd, text->ptr, text->len)))
        rc = err_errno(err, "could not write \"%s\"", path);
    if (!rc) rc = file_publish(&file, path, err);
    file_close(&file);
    return rc;
}

/* Such text is safe in a log line, a label and a terminal. */
static bool copy_plain(str text, char *out, size_t room) {
    if (!text.len || text.len >= room) return false;
    memcpy(out, text.ptr, text.len);
    out[text.len] = '\0';
    return strspn(out, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:@") == text.len;
}

static str take_word(str *line) {
    bool found;
    return str_take_until(line, ' ', &found);
}

static str take_line(str *text) {
    bool found;
    str line = str_take_until(text, '\n', &found);
    line.len -= line.len && line.ptr[line.len - 1] == '\r';
    return line;
}

static bool parse_heading(str line, token_salt *out) {
    char digits[8];
    if (!str_starts_with(line, STR(HEADING))) return false;
    line = str_skip(line, strlen(HEADING));
    if (!copy_plain(take_word(&line), digits, sizeof digits)) return false;
    out->iterations = (unsigned)strtoul(digits, NULL, 10);
    return out->iterations && out->iterations <= MOST_ITERATIONS &&
           read_hex(line, out->bytes, sizeof out->bytes);
}

query_rights token_rights_named(str name) {
    for (query_rights rights = QUERY_RIGHTS_INGEST; rights <= QUERY_RIGHTS_ALL; rights++)
        if (str_equal(name, str_of(query_rights_name(rights)))) return rights;
    return QUERY_RIGHTS_NONE;
}

static bool parse_tenant(str hex, named_token *out) {
    str tenant = {out->tenant, hex.len / 2};
    return tenant.len <= LOGS_TENANT_MAX && read_hex(hex, out->tenant, tenant.len) &&
           !logs_check_tenant(tenant, &(smew_error){0});
}

static bool parse_token(str line, named_token *out) {
    bool is_bound;
    if (!copy_plain(take_word(&line), out->name, sizeof out->name)) return false;
    out->rights = token_rights_named(take_word(&line));
    return out->rights && copy_plain(take_word(&line), out->created, sizeof out->created) &&
           read_hex(str_take_until(&line, ' ', &is_bound), &out->verifier, sizeof out->verifier) &&
           (!is_bound || parse_tenant(line, out));
}

smew_status token_list_parse(str text, token_list *out, smew_error *err) {
    if (!parse_heading(take_line(&text), &out->salt))
        return err_set(err, SMEW_INVALID, -1, "line 1 is not a heading that this smew knows");
    for (size_t number = 2; text.len; number++) {
        str line = take_line(&text);
        named_token token = {0};
        if (!line.len) continue;
        if (!parse_token(line, &token)) return err_set(err, SMEW_INVALID, -1, "line %zu is damaged", number);
        buf_write(&out->tokens, &token, sizeof token);
    }
    return buf_status(&out->tokens, err);
}

smew_status token_list_read(const char *path, token_list *out, int *fd, smew_error *err) {
    *out = (token_list){0};
    buf text = {0};
    smew_status rc = token_file_read(path, &text, fd, err);
    if (!rc && *fd >= 0 && (rc = token_list_parse(buf_str(&text), out, err)))
        err_prefix(err, "could not read the tokens in \"%s\": ", path);
    if (rc) buf_free(&out->tokens);
    buf_free(&text);
    return rc;
}

/* The file is replaced by each change, so the lock is on its folder. */
typedef struct {
    const char *path;
    int folder;
    token_list list;
} list_edit;

static smew_status begin_edit(list_edit *edit, const char *path, smew_error *err) {
    char *folder = file_folder_of(path);
    *edit = (list_edit){path, .folder = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1};
    free(folder);
    if (edit->folder < 0 || flock(edit->folder, LOCK_EX))
        return err_errno(err, "could not lock the folder of \"%s\"", path);
    int fd;
    smew_status rc = token_list_read(path, &edit->list, &fd, err);
    if (fd >= 0) close(fd);
    return rc || fd >= 0 ? rc : token_generate_salt(&edit->list.salt, err);
}

/* Writes the list, unless the edit has failed, and returns the outcome. */
static smew_status end_edit(list_edit *edit, smew_status rc, smew_error *err) {
    buf text = {.failed = edit->list.tokens.failed};
    buf_printf(&text, HEADING "%u ", edit->list.salt.iterations);
    put_hex(&text, edit->list.salt.bytes, sizeof edit->list.salt.bytes);
    for (size_t i = 0; i < BUF_COUNT(edit->list.tokens, named_token); i++) {
        const named_token *token = &BUF_ITEMS(edit->list.tokens, named_token)[i];
        buf_printf(&text, "\n%s %s %s ", token->name, query_rights_name(token->rights), token->created);
        put_hex(&text, &token->verifier, sizeof token->verifier);
        if (*token->tenant) buf_put(&text, ' ');
        put_hex(&text, token->tenant, strlen(token->tenant));
    }
    buf_put(&text, '\n');
    if (!rc) rc = token_file_write(edit->path, &text, err);
    if (edit->folder >= 0) close(edit->folder);
    buf_free(&text);
    buf_free(&edit->list.tokens);
    return rc;
}

static named_token *find(token_list *list, const char *name) {
    for (size_t i = 0; i < BUF_COUNT(list->tokens, named_token); i++)
        if (strcmp(BUF_ITEMS(list->tokens, named_token)[i].name, name) == 0)
            return &BUF_ITEMS(list->tokens, named_token)[i];
    return NULL;
}

static smew_status add(token_list *list, const char *name, query_rights rights, const char *tenant,
                       char token[TOKEN_TEXT_BYTES], smew_error *err) {
    named_token added = {.rights = rights};
    if (!copy_plain(str_of(name), added.name, sizeof added.name))
        return err_set(err, SMEW_INVALID, -1,
                       "a token's name is 1 to %d letters, digits and any of _ - . : @", TOKEN_NAME_MAX);
    if (strcmp(name, TOKEN_OWN_NAME) == 0)
        return err_set(err, SMEW_INVALID, -1, "\"%s\" is the name of the server's own token", name);
    if (find(list, name))
        return err_set(err, SMEW_INVALID, -1, "there is already a token named \"%s\"", name);
    if (BUF_COUNT(list->tokens, named_token) >= TOKEN_MOST_NAMED)
        return err_set(err, SMEW_LIMIT, -1, "a database can have %d named tokens", TOKEN_MOST_NAMED);
    smew_status rc = tenant ? logs_check_tenant(str_of(tenant), err) : SMEW_OK;
    if (!rc && tenant) memcpy(added.tenant, tenant, strlen(tenant) + 1);
    if (!rc) rc = token_generate(token, err);
    if (rc) return rc;
    if (!verifier_make(str_of(token), &list->salt, &added.verifier))
        return err_set(err, SMEW_INTERNAL, -1, "OpenSSL could not hash the token");
    struct tm utc;
    strftime(added.created, sizeof added.created, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &utc));
    buf_write(&list->tokens, &added, sizeof added);
    return SMEW_OK;
}

smew_status token_list_create(const char *path, const char *name, query_rights rights, const char *tenant,
                              char token[TOKEN_TEXT_BYTES], smew_error *err) {
    list_edit edit;
    smew_status rc = begin_edit(&edit, path, err);
    if (!rc) rc = add(&edit.list, name, rights, tenant, token, err);
    return end_edit(&edit, rc, err);
}

smew_status token_list_revoke(const char *path, const char *name, smew_error *err) {
    list_edit edit;
    smew_status rc = begin_edit(&edit, path, err);
    named_token *token = rc ? NULL : find(&edit.list, name);
    if (token) {
        buf *tokens = &edit.list.tokens;
        tokens->len -= sizeof *token;
        memmove(token, token + 1, (size_t)(tokens->ptr + tokens->len - (char *)token));
    } else if (!rc) {
        rc = err_set(err, SMEW_INVALID, -1, "there is no token named \"%s\" in \"%s\"", name, path);
    }
    return end_edit(&edit, rc, err);
}
