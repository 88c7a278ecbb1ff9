/* variables.h: a PostgreSQL session's variables. As there, a rollback undoes a SET, and a local one lasts
 * until its transaction ends. A name with a dot is the client's own, and takes any value. */
#pragma once
#include "query/dialect/plugin.h"

/* The release whose behaviour and catalog smew follows. */
#define PG_VERSION "15.0"
#define PG_VERSION_NUMBER "150000"

/* What the plugin keeps for each session. */
typedef struct {
    buf variables;                   /* those that have been set */
    bool has_pending, is_committing; /* a transaction has set some, and its last statement was COMMIT */
    bool has_news;                   /* a variable may differ from what was last reported */
    bool has_stale_path;             /* a schema of search_path may have come or gone */
    buf reported;                    /* a hash for each row of variables.def */
    int64_t time_limit;              /* the server's, in milliseconds; read at the first statement_timeout */
    bool knows_time_limit;
    uint32_t process_id;
    struct offered_rows *offered; /* during pg_insert_rows */
} pg_state;

static inline pg_state *pg_state_of(const query_session *session) {
    return dialect_state(session, &postgres_plugin);
}

typedef enum { PG_FOR_SESSION, PG_FOR_TRANSACTION, PG_FROM_START } pg_scope;

bool pg_is_variable(str name);
str pg_spell_variable(str name); /* in the case that PostgreSQL gives it */
smew_status pg_refuse_unknown_variable(str name, smew_error *err);

/* It lives until the variable changes. The ptr is NULL if there is none. */
str pg_get_variable(const query_session *session, str name);

/* A value with no ptr resets it. */
SMEW_CHECKED smew_status pg_set_variable(query_statement *s, str name, str value, pg_scope scope,
                                         smew_error *err);
SMEW_CHECKED smew_status pg_reset_variables(query_statement *s, smew_error *err);
SMEW_CHECKED smew_status pg_name_user(query_statement *s, str user, smew_error *err);

/* Does what the end of a transaction, or a change of schemas, has left to do. */
SMEW_CHECKED smew_status pg_settle_variables(query_statement *s, smew_error *err);

/* Appends VALUES with the columns name, setting, description and default. */
void pg_put_variables(sqlbuf *sql, const query_session *session);

void pg_free_variables(void *context);
