/* Any text may come from a client, or stand in the file of tokens. */
#include <stdio.h>
#include <stdlib.h>

#include "guard_check.h"
#include "server/token_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static store *s;
    static query_session *session;
    smew_error err;
    if (!s && (store_open(&(store_options){.path = ":memory:", .threads = 1}, &s, &err) ||
               query_session_open_as(s, (query_access){QUERY_RIGHTS_ALL, 0}, &session, &err)))
        abort();
    str text = {(const char *)data, size};
    token_list list = {0};
    if (!token_list_parse(text, &list, &err) && !list.salt.iterations) abort();
    buf_free(&list.tokens);

    bool both_read;
    const char *fault = guard_check_text(session, text, &both_read);
    if (fault) fprintf(stderr, "%s\n", fault), abort();
    return 0;
}
