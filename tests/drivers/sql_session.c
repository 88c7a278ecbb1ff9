/* sql_session.c: one session that outlives its errors, which `smew sql` does not offer to a script.
 * Reads statements that each end in a NUL, and answers each with a line of JSON.
 *
 * A statement after "@read ", "@ingest " or "@all " runs in a second session with those rights, and after
 * "@timed " in one with all rights and a short time limit. "@lock" locks the engine. */
#include "query/access.h"
#include "session_answers.h"

static const struct {
    const char *prefix;
    query_access access;
} clients[] = {
    {"@ingest ", {QUERY_RIGHTS_INGEST, 0}}, {"@read ", {QUERY_RIGHTS_READ, 0}},
    {"@all ", {QUERY_RIGHTS_ALL, 0}},       {"@timed ", {QUERY_RIGHTS_ALL, 500}},
    {"", {QUERY_RIGHTS_OWNER, 0}},
};

static smew_status route(store *s, query_session **sessions, str statement, smew_error *err) {
    smew_status rc = SMEW_OK;
    if (str_equal(statement, STR("@lock"))) {
        rc = query_lock_engine(s, err);
        statement = STR("");
    }
    size_t i = 0;
    while (!str_starts_with(statement, str_of(clients[i].prefix))) i++;
    if (!rc && !sessions[i]) rc = query_session_open_as(s, clients[i].access, &sessions[i], err);
    if (!rc) answer(sessions[i], str_skip(statement, strlen(clients[i].prefix)));
    return rc;
}

int main(int argc, char **argv) {
    store *s = NULL;
    query_session *sessions[COUNT_OF(clients)] = {0};
    smew_error err;
    smew_status rc = store_open(&(store_options){.path = argc > 1 ? argv[1] : ":memory:"}, &s, &err);
    char *statement = NULL;
    size_t capacity = 0;
    while (!rc && getdelim(&statement, &capacity, '\0', stdin) > 0)
        rc = route(s, sessions, str_of(statement), &err);
    if (rc) fprintf(stderr, "%s\n", err.message);
    free(statement);
    for (size_t i = 0; i < COUNT_OF(sessions); i++) query_session_close(sessions[i]);
    store_close(s);
    return rc != SMEW_OK;
}
