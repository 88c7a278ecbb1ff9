/* dialect.h: a session that speaks MySQL's or PostgreSQL's SQL. query_run parses that dialect, offers the
 * tree to the plugins of plugin.h, and translates it. The translation then passes the guard and the handlers
 * like any other text. */
#pragma once
#include "query/dialect/type.h"
#include "query/statement.h"

/* A session starts in SMEW_SQL_DUCKDB. Changing the dialect drops what its plugins kept. */
SMEW_CHECKED smew_status query_set_dialect(query_session *session, smew_sql_dialect dialect, smew_error *err);
smew_sql_dialect query_dialect(const query_session *session);

/* What MySQL's LAST_INSERT_ID() gives. */
uint64_t dialect_last_insert_id(const query_session *session);

/* Has MySQL's UPDATE count the rows that it matched, and not only those that it changed. */
void dialect_count_found_rows(query_session *session, bool counts_found);

/* ---- Prepared statements. query_run does the same with a cache of recent texts. ---- */

typedef struct {
    str sql;         /* DuckDB's, with a NUL after it. Parameters are $1, $2...; each is cast to its type. */
    uint64_t serial; /* differs for each translation that a session makes */
    const dialect_column *columns; /* none if it gives no rows, or if only DuckDB can tell them */
    size_t column_count;
    const dialect_type *parameters; /* as given, or else as their places imply; never UNTYPED */
    size_t parameter_count;
    const struct dialect_steps *steps; /* private */
    bool has_steps; /* `sql` alone does not do it: write the parameters' values into the text, and run that */
} dialect_translation;

typedef struct dialect_statement dialect_statement;

/* Only parses. A syntax error's message starts with "syntax error", and `pos` says where it is. */
SMEW_CHECKED smew_status dialect_parse(query_session *session, str text, dialect_statement **out,
                                       smew_error *err);
void dialect_statement_free(dialect_statement *statement);
const smew_sql_statement *dialect_parsed(const dialect_statement *statement);

/* Says what the client declared. Those that are UNTYPED, or past `count`, are inferred. It is cheap to repeat
 * with the same types. */
void dialect_set_parameters(dialect_statement *statement, const dialect_type *types, size_t count);

/* The rest are called between session_open_statement and session_close_statement. */

/* Translates, unless the last translation still holds. It runs nothing, and asks no plugin's `statement`.
 * *out lasts until the next call for this statement. */
SMEW_CHECKED smew_status dialect_translate(query_statement *s, dialect_statement *statement,
                                           const dialect_translation **out, smew_error *err);

/* Does all that query_run does between those two calls: plugins, translation, guard, handlers, labels.
 * `run_last` runs s->text, which is the translation's `sql`, and sets s->result; the default, for NULL, is
 * session_run_text. A prepared statement passes one that binds its values. */
typedef smew_status dialect_runner(query_statement *s, const dialect_translation *translation, void *context,
                                   smew_error *err);
SMEW_CHECKED smew_status dialect_run(query_statement *s, dialect_statement *statement,
                                     dialect_runner *run_last, void *context, smew_error *err);

/* Only the first step of that: s->result is set if a plugin has taken the statement. */
SMEW_CHECKED smew_status dialect_offer(query_statement *s, const smew_sql_statement *parsed, smew_error *err);

/* For session.c. */
SMEW_CHECKED smew_status dialect_run_text(query_statement *s, str text, smew_error *err);
void dialect_close_session(query_session *session);
