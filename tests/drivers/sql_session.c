/* sql_session.c: one session that outlives its errors, which `smew sql` does not offer to a script.
 * Reads statements that each end in a NUL, and answers each with a line of JSON. */
#include "session_answers.h"

int main(int argc, char **argv) {
    store *s = NULL;
    query_session *session = NULL;
    smew_error err;
    smew_status rc = store_open(&(store_options){.path = argc > 1 ? argv[1] : ":memory:"}, &s, &err);
    if (!rc) rc = query_session_open(s, &session, &err);
    if (rc) fprintf(stderr, "%s\n", err.message);
    char *statement = NULL;
    size_t capacity = 0;
    while (!rc && getdelim(&statement, &capacity, '\0', stdin) > 0) answer(session, str_of(statement));
    free(statement);
    query_session_close(session);
    store_close(s);
    return rc != SMEW_OK;
}
