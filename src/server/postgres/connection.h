/* connection.h: one PostgreSQL client, for the files of this folder.
 *
 * A statement is what Parse makes, and a portal is a statement with its values, on its way to the client. A
 * simple query makes one of each for every statement in its text. The session has at most one open result, so
 * before it runs anything else, the rest of a suspended portal's rows is set aside in a spool. */
#pragma once
#include "base/spool.h"
#include "query/postgres/types.h"
#include "query/prepared.h"
#include "server/postgres/message.h"
#include "server/wire.h"

enum { PG_MOST_NAMES = 4096 }; /* of a connection's statements, and of its portals */

typedef struct pg_statement {
    struct pg_statement *next;
    size_t users; /* the connection's list, and portals */
    str name, text;
    smew_sql_class head;
    query_prepared *prepared; /* NULL in a simple query. Of DECLARE, the query inside. */
    size_t parameter_count;
    uint32_t *parameter_oids; /* 0 for one that is yet to be inferred */
    uint64_t described;       /* a hash of the column types that the client was last told, or 0 */
} pg_statement;

typedef struct {
    str name;
    pg_type type;
    int32_t modifier;
} pg_column;

typedef struct pg_portal {
    struct pg_portal *next;
    str name;
    pg_statement *statement;
    smew_sql_value *values;
    pg_formats formats;
    bool is_cursor, is_holdable, has_outlived_transaction;

    /* From its start on. */
    bool has_started;
    pg_column *columns;
    size_t column_count;
    char tag[48];
    bool tag_has_count;
    uint64_t count;           /* of rows changed, where none are given */
    struct pg_portal *source; /* of FETCH and EXECUTE: whose rows it gives */
    bool owns_source;
    uint64_t rows_left; /* that it may take from its source */
    query_result *result;
    size_t next_row; /* in the result's chunk */

    /* Rows set aside, as DataRow messages. */
    spool spool;
    buf blocks; /* spool_block */
    size_t next_block;
    str unsent; /* of the block in hand */
    buf block;
    arena memory;
} pg_portal;

typedef struct {
    wire wire;
    buf startup; /* the names and values of the start-up message */
    pg_statement *statements;
    pg_portal *portals;
    size_t statement_count, portal_count;
    pg_portal *streaming; /* has the session's open result */
    bool is_implicit;     /* the transaction is the server's, and ends with the query or at Sync */
    bool is_skipping;     /* an extended query has failed, and its Sync has not come */
    buf scratch;

    /* Of the failure in hand. */
    const char *sqlstate; /* NULL to go by its message */
    size_t position;      /* in characters from 1, or 0 */
    bool is_fatal;
} pg_connection;

static inline query_session *pg_session(const pg_connection *c) { return c->wire.lease.session; }

/* Fails with a code that only the protocol has. */
#define pg_fail(c, state, err, ...) ((c)->sqlstate = (state), err_set(err, SMEW_INVALID, -1, __VA_ARGS__))

/* ---- connection.c ---- */

/* Any failure is fatal. A message may have `limit` bytes, or with 0 as many as a request's body. */
SMEW_CHECKED smew_status pg_read_message(pg_connection *c, size_t limit, char *type, str *body,
                                         smew_error *err);
SMEW_CHECKED smew_status pg_receive(pg_connection *c, pg_request *out, smew_error *err);
void pg_put_warning(pg_connection *c, const char *sqlstate, const char *message);

/* ---- login.c ---- */

/* Without a failure, there is no session if the client only came to cancel. */
SMEW_CHECKED smew_status pg_log_in(pg_connection *c, smew_error *err);

/* Gives a fresh session what the start-up message asked for. */
SMEW_CHECKED smew_status pg_apply_startup(pg_connection *c, smew_error *err);

/* ---- names.c ---- */

/* A new one has one user, and is in no list. NULL if there is no memory. */
pg_statement *pg_new_statement(str name, str text);
void pg_release_statement(pg_statement *statement);

/* `oids` are the declared types, as Parse has them. */
SMEW_CHECKED smew_status pg_prepare(pg_connection *c, str name, str text, str oids, smew_error *err);
SMEW_CHECKED smew_status pg_find_statement(pg_connection *c, str name, pg_statement **out, smew_error *err);
void pg_close_statement(pg_connection *c, str name);

/* With room for the statement's values. NULL if there is no memory. */
pg_portal *pg_new_portal(str name, pg_statement *statement);
void pg_free_portal(pg_connection *c, pg_portal *portal); /* one that is in no list */

/* Takes the portal over, whatever the outcome. */
SMEW_CHECKED smew_status pg_keep_portal(pg_connection *c, pg_portal *portal, smew_error *err);
SMEW_CHECKED smew_status pg_find_portal(pg_connection *c, str name, pg_portal **out, smew_error *err);
void pg_close_portal(pg_connection *c, pg_portal *closing); /* accepts NULL */

typedef enum { PG_AT_COMMIT, PG_AT_ROLLBACK, PG_ALL_PORTALS } pg_closing;
void pg_close_portals(pg_connection *c, pg_closing which, const pg_portal *spared);

/* ---- rows.c ---- */

pg_column *pg_make_columns(const dialect_column *columns, size_t count, arena *a);
uint64_t pg_hash_columns(const pg_column *columns, size_t count); /* never 0 */
void pg_put_description(pg_connection *c, const pg_column *columns, size_t count, pg_formats formats);

/* Appends the fields of a row of the current chunk, after their count. */
SMEW_CHECKED smew_status pg_put_fields(pg_connection *c, buf *out, const query_result *result,
                                       const pg_column *columns, pg_formats formats, size_t row,
                                       smew_error *err);

/* Sends up to `limit` rows, or only passes them. *count says how many. */
SMEW_CHECKED smew_status pg_send_rows(pg_connection *c, pg_portal *portal, uint64_t limit, bool is_passing,
                                      uint64_t *count, smew_error *err);

/* Frees the session for another statement, by setting the open result aside. */
SMEW_CHECKED smew_status pg_set_aside(pg_connection *c, smew_error *err);
void pg_drop_result(pg_connection *c);

/* ---- commands.c and cursors.c ---- */

/* Unless it `is_last` in its query or before Sync, it runs in a transaction. */
SMEW_CHECKED smew_status pg_start_portal(pg_connection *c, pg_portal *portal, bool is_last, smew_error *err);

/* Sends a started portal's rows, and then its tag or PortalSuspended. A limit of 0 is none. */
SMEW_CHECKED smew_status pg_run_portal(pg_connection *c, pg_portal *portal, uint32_t limit, smew_error *err);

/* The server's own transaction, if the client has none. It ends in a commit, or after a failure a rollback.
 */
SMEW_CHECKED smew_status pg_begin_implicit(pg_connection *c, smew_error *err);
SMEW_CHECKED smew_status pg_end_implicit(pg_connection *c, smew_error *err);

void pg_set_tag(pg_portal *portal, const char *tag);

/* Each starts a portal. */
typedef smew_status pg_command(pg_connection *c, pg_portal *portal, smew_error *err);
pg_command pg_start_query, pg_start_copy, pg_start_declare, pg_start_fetch, pg_start_close, pg_start_prepare,
    pg_start_execute, pg_start_deallocate;

/* Finds the query in DECLARE. */
SMEW_CHECKED smew_status pg_read_declare(str text, str *query, smew_error *err);

/* For FETCH and EXECUTE, which give another's columns. */
SMEW_CHECKED smew_status pg_describe_source(pg_connection *c, const pg_statement *statement, arena *a,
                                            pg_column **columns, size_t *count, smew_error *err);

/* ---- extended.c ---- */

typedef smew_status pg_handler(pg_connection *c, const pg_request *request, smew_error *err);
pg_handler pg_on_parse, pg_on_bind, pg_on_describe, pg_on_execute, pg_on_close;

SMEW_CHECKED smew_status pg_describe(pg_connection *c, pg_statement *statement, arena *a, pg_column **columns,
                                     size_t *count, smew_error *err);

/* Notes where in `text` a failure lies, whose own position counts from `offset`. Passes `rc` on. */
smew_status pg_locate(pg_connection *c, str text, size_t offset, smew_status rc, const smew_error *err);
