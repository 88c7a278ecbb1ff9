/* Any text may come from a client, or stand in the file of tokens. */
#include <stdio.h>
#include <stdlib.h>

#include "guard_check.h"
#include "server/token_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static store *opened;
static query_session *session;

/* The leak check cannot follow pointers through DuckDB's own allocator. */
static void close_session(void) {
    query_session_close(session);
    store_close(opened);
}

static void open_session(void) {
    smew_error err;
    if (store_open(&(store_options){.path = ":memory:", .threads = 1}, &opened, &err) ||
        query_session_open_as(opened, (query_access){QUERY_RIGHTS_ALL, 0}, &session, &err) ||
        atexit(close_session))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!session) open_session();
    smew_error err;
    str text = {(const char *)data, size};
    token_list list = {0};
    if (!token_list_parse(text, &list, &err) && !list.salt.iterations) abort();
    buf_free(&list.tokens);

    bool both_read;
    const char *fault = guard_check_text(session, text, &both_read);
    if (fault) fprintf(stderr, "%s\n", fault), abort();
    return 0;
}
