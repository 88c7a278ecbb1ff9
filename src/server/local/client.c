#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server/local/client_internal.h"

enum { GREETING_MILLISECONDS = 10000 };

query_remote *client_remote(local_client *client) { return &client->remote; }
bool client_is_lost(const local_client *client) { return client->is_lost; }

smew_status client_lose(local_client *client, const char *consequence, smew_error *err) {
    client->is_lost = true;
    shutdown(client->fd, SHUT_RDWR);
    if (client->remote.transaction) client->remote.transaction = QUERY_ABORTED;
    return err_set(err, SMEW_IO, -1, "the server that held the database closed the connection%s",
                   consequence);
}

smew_status client_take_outcome(local_client *client, message_kind kind, message_reader *in,
                                smew_error *err) {
    *in = (message_reader){buf_str(&client->received), kind != MESSAGE_DONE && kind != MESSAGE_FAILED};
    client->remote.transaction = (query_transaction)message_take_number(in, QUERY_ABORTED);
    return kind == MESSAGE_FAILED ? message_take_error(in, err) : message_status(in, err);
}

static smew_status ask(local_client *client, message_kind kind, str fields, message_reader *in,
                       smew_error *err) {
    bool is_cancelled = client->remote.interrupted && client->has_result;
    if (is_cancelled) socket_send(client->fd, MESSAGE_CANCEL, STR(""));
    if (!socket_send(client->fd, kind, fields))
        return client_lose(client,
                           client->remote.transaction ? ", and the transaction was rolled back"
                           : client->has_result       ? " before the last row"
                                                      : ", so the statement did not run",
                           err);
    while (!socket_wait(client->fd, CLIENT_WAIT_MILLISECONDS))
        if (client->remote.interrupted && !is_cancelled)
            is_cancelled = socket_send(client->fd, MESSAGE_CANCEL, STR(""));
    if (!socket_receive(client->fd, &kind, &client->received))
        return client_lose(client, " before it replied", err);
    return client_take_outcome(client, kind, in, err);
}

/* The guard's words are for a stranger, and this user is the owner. */
static void explain_refusal(smew_error *err) {
    static const char others[] = "only the server's owner may ";
    smew_error refusal = *err;
    const char *at = strstr(refusal.message, others);
    if (at)
        err_fill(err, SMEW_DENIED, refusal.pos, "%.*swhile a server holds the database, SQL may not %s",
                 (int)(at - refusal.message), refusal.message, at + strlen(others));
    err_hint(
        err,
        "SQL that goes through a server has a network client's rights. \"smew ingest\" and \"smew export\" "
        "can still read and write files. For anything else, stop the server.");
}

static smew_status run(query_remote *remote, str statement, query_result *result, smew_error *err) {
    local_client *client = (local_client *)remote;
    message_reader in;
    smew_status rc = ask(client, MESSAGE_RUN, statement, &in, err);
    if (rc == SMEW_DENIED || (rc && strstr(err->message, "disabled by configuration"))) explain_refusal(err);
    if (!rc) rc = message_take_head(&in, result, err);
    client->has_result = !rc && result->column_count;
    return rc;
}

static smew_status set_dialect(query_remote *remote, smew_sql_dialect dialect, smew_error *err) {
    message_reader in;
    return ask((local_client *)remote, MESSAGE_DIALECT, (str){&(char){(char)dialect}, 1}, &in, err);
}

static smew_status next(query_remote *remote, query_result *result, bool with_values, smew_error *err) {
    local_client *client = (local_client *)remote;
    message_reader in;
    result->rows = 0;
    if (!client->has_result) return SMEW_OK;
    smew_status rc = ask(client, with_values ? MESSAGE_NEXT : MESSAGE_SKIP, STR(""), &in, err);
    if (!rc) rc = message_take_chunk(&in, result, with_values, err);
    client->has_result = result->rows > 0;
    return rc;
}

static void forget_result(void *remote, const query_result *result) {
    (void)result;
    local_client *client = remote;
    if (client->has_result) socket_send(client->fd, MESSAGE_FORGET, STR(""));
    client->has_result = false;
}

static smew_status fetch(query_remote *remote, str sql, arena *a, db_rows *out, smew_error *err) {
    message_reader in;
    smew_status rc = ask((local_client *)remote, MESSAGE_FETCH, sql, &in, err);
    return rc ? rc : message_take_rows(&in, a, out, err);
}

static smew_status check_build(str theirs, smew_error *err) {
    buf ours = {0};
    message_put_build_name(&ours);
    bool is_same = str_equal(theirs, buf_str(&ours));
    if (!is_same) {
        err_fill(err, SMEW_BUSY, -1, "the server that holds the database is %s, and this is %s", theirs.ptr,
                 buf_cstr(&ours));
        err_hint(err, "Restart the server with this smew, or use the server's smew.");
    }
    buf_free(&ours);
    return is_same ? SMEW_OK : SMEW_BUSY;
}

/* A server whose file has been deleted or replaced still answers, and what it stored would be lost. */
static smew_status meet(local_client *client, const char *database, bool *is_holder, smew_error *err) {
    message_kind kind;
    struct stat file;
    if (!socket_wait(client->fd, GREETING_MILLISECONDS) ||
        !socket_receive(client->fd, &kind, &client->received))
        return SMEW_OK;
    message_reader in = {buf_str(&client->received), kind != MESSAGE_GREETING};
    str build = message_take_text(&in);
    uint64_t device = message_take_number(&in, UINT64_MAX), inode = message_take_number(&in, UINT64_MAX);
    if (in.is_damaged || stat(database, &file) || file.st_dev != device || file.st_ino != inode)
        return SMEW_OK;
    smew_status rc = check_build(build, err);
    *is_holder = !rc && socket_receive(client->fd, &kind, &client->received);
    return *is_holder ? client_take_outcome(client, kind, &in, err) : rc;
}

smew_status client_connect(const char *database, local_client **out, smew_error *err) {
    char *path = socket_path_of(database);
    int fd = path ? socket_connect(path) : -1;
    free(path);
    *out = NULL;
    if (fd < 0) return SMEW_OK;
    local_client *client = malloc(sizeof *client);
    if (!client) {
        close(fd);
        return err_no_memory(err);
    }
    *client = (local_client){
        .remote = {run, next, .forget_result = forget_result, .fetch = fetch, .set_dialect = set_dialect},
        .fd = fd};
    bool is_holder = false;
    smew_status rc = meet(client, database, &is_holder, err);
    if (!rc && is_holder)
        *out = client;
    else
        client_close(client);
    return rc;
}

/* It waits for the server to hang up, so that the next command meets no transaction or connection of this
 * one. */
void client_close(local_client *client) {
    if (!client) return;
    shutdown(client->fd, SHUT_WR);
    socket_wait(client->fd, GREETING_MILLISECONDS / 10);
    close(client->fd);
    buf_free(&client->received);
    free(client);
}

void client_explain_lock(const char *database, smew_error *err) {
    struct stat file;
    char *path = socket_path_of(database);
    if (path && !lstat(path, &file) && S_ISSOCK(file.st_mode) && file.st_uid != geteuid())
        err_hint(err,
                 "A server takes commands only from its own user, whose id is %u. Run this as that user.",
                 file.st_uid);
    free(path);
}
