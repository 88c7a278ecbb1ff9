/* database.h: the database as `sql` and `describe` use it, opened no further than their statements need.
 * While they only query, the file is shared with other readers, and an empty database in memory stands
 * in for a missing one. The first other statement takes the file for writing, until database_close.
 * If a server holds the file, the session is one of the server's, and is kept by the same rule. */
#pragma once

#include "cli/servers.h"
#include "query/session.h"
#include "server/local/client.h"

typedef enum {
    DATABASE_CLOSED,
    DATABASE_STAND_IN,
    DATABASE_READING, /* the session has no state, so it can be closed and opened again */
    DATABASE_HELD     /* for writing, or for reading if that is all that the file allows */
} database_state;

typedef enum {
    DATABASE_DUCKDB,
    DATABASE_POSTGRESQL,
    DATABASE_POSTGRES,
    DATABASE_MYSQL,
    DATABASE_AUTO
} database_language;

/* Set `options`, and perhaps `language`, and zero the rest. */
typedef struct {
    store_options options;
    database_language language; /* of the user's statements */
    database_state state;
    store *store;
    local_client *client; /* in place of the store */
    query_session *session;
    cli_servers servers;
    bool unwritable;
} cli_database;

smew_sql_dialect database_dialect(const cli_database *db);

/* Makes `session` ready for smew's own queries. */
SMEW_CHECKED smew_status database_read(cli_database *db, smew_error *err);

/* Runs a user's statement, as query_run does. */
SMEW_CHECKED smew_status database_run(cli_database *db, str statement, query_result **out, smew_error *err);

/* Whether the user has begun a transaction, aborted or not. */
bool database_in_transaction(const cli_database *db);

/* Whether the statement, by its first words, only gives rows. */
bool database_is_query(str statement);

/* If the database does not exist, says so in the hint of an error about something that is not in it. */
void database_explain_missing(const cli_database *db, smew_error *err);

/* Lets go of a file that was only read, so that an idle shell does not block a load. */
void database_release(cli_database *db);

/* Also removes a file that this made and never wrote to. */
void database_close(cli_database *db);
