#include "query/remote.h"

#include <stdlib.h>

#include "query/session_internal.h"

smew_status query_session_open_remote(query_remote *remote, query_session **out, smew_error *err) {
    if (!(*out = calloc(1, sizeof **out))) return err_no_memory(err);
    (*out)->remote = remote;
    return SMEW_OK;
}

smew_status remote_run(query_remote *remote, str statement, query_result **out, smew_error *err) {
    query_result *result = *out = malloc(sizeof *result);
    if (!result) return err_no_memory(err);
    *result = (query_result){.remote = remote, .when_freed = remote->forget_result, .owner = remote};
    remote->interrupted = false;
    smew_status rc = remote->run(remote, statement, result, err);
    if (rc) query_result_free(result);
    if (rc) *out = NULL;
    return rc;
}

smew_status remote_fetch(query_remote *remote, sqlbuf *sql, arena *a, db_rows *out, smew_error *err) {
    const char *text;
    *out = (db_rows){0};
    remote->interrupted = false;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc) rc = remote->fetch(remote, str_of(text), a, out, err);
    sqlbuf_free(sql);
    return rc;
}
