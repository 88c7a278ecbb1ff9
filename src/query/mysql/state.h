/* state.h: what a MySQL session keeps, for the files of this folder.
 *
 *   plugin.c     the hooks, USE, KILL, and the functions that tell of the session
 *   locks.c      LOCK TABLES, as a dump uses it
 *   variables.c  system and user variables, and SET
 *   show.c       SHOW and DESCRIBE, each as a query over information_schema
 *   catalog.c    information_schema, as queries over DuckDB's catalog */
#pragma once
#include "query/dialect/plugin.h"
#include "query/mysql/mysql.h"

#define INFORMATION_SCHEMA STR("information_schema")

typedef enum {
#define VARIABLE(name, ...) VARIABLE_##name,
#include "query/mysql/variables.def"
#undef VARIABLE
    VARIABLE_COUNT
} mysql_variable_id;

/* Its texts are from malloc. A NULL has no text. */
typedef struct {
    char *text;
    size_t length;
    dialect_type type;
} mysql_value;

typedef struct {
    char *name; /* in lower case */
    mysql_value value;
} mysql_user_variable;

typedef struct {
    const mysql_client *client; /* NULL outside a server */
    smew_sql_parser *parser;    /* for the statements that this folder writes */
    buf database;
    char *settings[VARIABLE_COUNT]; /* NULL for the default */
    buf user_variables;
    bool next_is_read_only; /* by SET TRANSACTION, until the next one has ended */
    bool next_wants_snapshot;
    bool is_loading; /* between LOCK TABLES and UNLOCK TABLES */
} mysql_state;

static inline mysql_state *mysql_state_of(const query_session *session) {
    return dialect_state(session, &mysql_plugin);
}

static inline bool mysql_is_in_information_schema(const mysql_state *state) {
    return str_equal(buf_str(&state->database), INFORMATION_SCHEMA);
}

/* ---- plugin.c ---- */

/* Runs a query in MySQL's SQL, with the session's rights, and frees *text. */
SMEW_CHECKED smew_status mysql_give_query(query_statement *s, buf *text, smew_error *err);

/* Frees s->result, so that the statement can go on to another. */
void mysql_drop_result(query_statement *s);

/* The value of a string or a name, with a NUL after it. Empty if s->memory fails. */
str mysql_unquote(query_statement *s, str typed);

/* The name as the catalog spells it, or an error if there is no such database. */
SMEW_CHECKED smew_status mysql_find_database(query_statement *s, str name, str *out, smew_error *err);

/* ---- locks.c ---- */

/* Runs LOCK and UNLOCK, and refuses what would rely on a lock. It leaves other statements without a result.
 */
SMEW_CHECKED smew_status locks_take_statement(query_statement *s, const smew_sql_statement *parsed,
                                              smew_error *err);

/* ---- variables.c ---- */

SMEW_CHECKED smew_status variables_set(query_statement *s, const smew_sql_statement *parsed, smew_error *err);
SMEW_CHECKED smew_status variables_select_into(query_statement *s, const smew_sql_statement *parsed,
                                               const smew_sql_node *into, smew_error *err);
dialect_expr variables_read(dialect_translator *t, const smew_sql_node *variable);
void variables_put_rows(query_statement *s, bool is_global, sqlbuf *sql); /* VALUES of names and texts */
void variables_free(mysql_state *state);

/* ---- show.c ---- */

SMEW_CHECKED smew_status show_run(query_statement *s, smew_error *err);
SMEW_CHECKED smew_status show_describe(query_statement *s, const smew_sql_node *describe, smew_error *err);

/* ---- catalog.c ---- */

bool mysql_relation(dialect_translator *t, const str *names, size_t count, str *query);

/* A DuckDB query for a table's engine, which is NULL for a view. It has no row if there is neither. */
void mysql_put_table_search(sqlbuf *sql, str database, str table);

/* A DuckDB query for the Table and the Create Table of a table, or for the four columns of a view. */
void mysql_put_definition(sqlbuf *sql, str database, str table, bool is_view);
