/* plugin.h: how other modules take part in translation. plugins.def lists them, in the order that they are
 * asked. Every member of a plugin may be absent. */
#pragma once
#include "query/dialect/dialect.h"

typedef struct dialect_translator dialect_translator;

/* A translated expression. Its `sql` can stand as an operand, so an operation has parentheses around it. */
typedef struct {
    str sql;
    dialect_type type;
    str literal; /* the value of a string or a number that was typed as such; otherwise it has no ptr */

    /* Private. */
    str exact;          /* of a DECIMAL whose `sql` is rounded, or of a char(n): SQL for all its text */
    str places;         /* of a DECIMAL whose scale differs from row to row: SQL for that scale */
    str record;         /* of a row: SQL for its text in PostgreSQL */
    unsigned parameter; /* of an UNTYPED parameter */
    bool is_null;
} dialect_expr;

/* A row of a table of functions, which ends with a NULL name. The first row whose arguments fit is taken.
 *
 * `arguments` has a letter for each, to which it is converted by the dialect's rules: t text, i integer,
 * n any number, f double, b boolean, d date, s timestamp, j JSON, x bytes, a anything. A * repeats the last.
 * call.c lists more.
 * `result` is the letter of the result's type, with i for INTEGER and l for BIGINT; or a digit, for that
 * argument's type; or ? to ask DuckDB. In `sql`, $1 to $9 are the arguments and $* is all of them. */
typedef struct {
    const char *name, *arguments, *result, *sql;
} dialect_function;

typedef struct {
    bool in_mysql, in_postgresql;
    size_t state_size; /* of what it keeps for each session, which starts zeroed */
    void (*close)(void *state);

    /* Sees each statement at each run, before it is translated and before any check of rights or of an
     * aborted transaction. s->text is the client's, and only `kind` is set in s->head. It takes the statement
     * by setting s->result: itself, or through dialect_give_sql or dialect_give_tree. */
    smew_status (*statement)(query_statement *s, const smew_sql_statement *parsed, smew_error *err);

    /* These two serve a translation, which is cached. Each returns false to decline.
     * The first sees each table that is no CTE, as its one to three names, unquoted and in PostgreSQL folded.
     * It gives a DuckDB query to stand for it. */
    bool (*relation)(dialect_translator *t, const str *names, size_t count, str *query);
    /* Refines the type of a column of such a relation, or of one of DuckDB's table functions. */
    void (*retype)(str source, str name, dialect_type *type);
    /* This sees each FUNCTION, CAST, TYPED_LITERAL and VARIABLE, before the tables of functions. */
    bool (*expression)(dialect_translator *t, const smew_sql_node *node, dialect_expr *out);

    const dialect_function *functions; /* these go before the translator's own */
} dialect_plugin;

#define DIALECT_PLUGIN(name) extern const dialect_plugin name;
#include "query/dialect/plugins.def"
#undef DIALECT_PLUGIN

/* NULL unless the plugin serves the session's dialect. */
void *dialect_state(const query_session *session, const dialect_plugin *plugin);

/* Drops the session's translations, after a change to something that a plugin put in them. */
void dialect_forget(query_session *session);

/* ---- For `statement` ---- */

/* Sets the session's time zone to a name, or to an offset such as +02:00, which in PostgreSQL is west. */
SMEW_CHECKED smew_status dialect_set_zone(query_statement *s, str zone, smew_error *err);

/* MySQL's mode NO_AUTO_VALUE_ON_ZERO. */
void dialect_keep_zero_ids(query_session *session, bool is_on);

/* DuckDB looks for a table in main after its search path, so DROP TABLE IF EXISTS could drop one that the
 * client never meant. This names the only schemas to look in, each with a NUL after it, or none if main is
 * among them. */
SMEW_CHECKED smew_status dialect_set_path(query_session *session, str schemas, smew_error *err);

/* Runs DuckDB's SQL through the guard and the handlers, and frees *sql. */
SMEW_CHECKED smew_status dialect_give_sql(query_statement *s, sqlbuf *sql, smew_error *err);

/* DuckDB's SQL in place of a node. For a TABLE or another source it is a query or a name, and for a QUERY a
 * query; `columns` then has its columns, or is NULL to have DuckDB asked. A source keeps its alias. For an
 * expression, columns[0].type is its type. A DECIMAL of DIALECT_ANY_SCALE is given as VARCHAR. */
typedef struct {
    const smew_sql_node *node;
    str sql;
    const dialect_column *columns;
    size_t column_count;
} dialect_replacement;

typedef struct {
    const smew_sql_node *root; /* a QUERY inside the statement, or NULL for all of it */
    const dialect_replacement *replacements;
    size_t replacement_count;
    const dialect_type *parameters;
    size_t parameter_count;
    /* SQL that makes a key of the text $1, whose type's `collation` is $2. Text is equal, grouped and
     * distinct by `text_key`, and ordered by `order_key` or else by that. LIKE takes both sides' `like_key`.
     * NULL is by bytes. */
    const char *text_key, *order_key, *like_key;
} dialect_options;

/* Translates with no cache. `parsed` may be any statement in the session's dialect. *out lives in s->memory.
 */
SMEW_CHECKED smew_status dialect_translate_tree(query_statement *s, const smew_sql_statement *parsed,
                                                const dialect_options *options, dialect_translation *out,
                                                smew_error *err);

/* The same, and then runs it through the guard and the handlers, and labels the result. */
SMEW_CHECKED smew_status dialect_give_tree(query_statement *s, const smew_sql_statement *parsed,
                                           const dialect_options *options, smew_error *err);

/* Gives s->result the dialect's names, types and spelling. With no `columns`, they come from DuckDB's. A
 * result that has no labels when the statement ends gets those. */
SMEW_CHECKED smew_status dialect_label(query_statement *s, const dialect_column *columns, size_t count,
                                       smew_error *err);

/* ---- For `relation` and `expression`. A translator keeps its first failure, and goes on harmlessly. ---- */

query_statement *dialect_statement_of(dialect_translator *t);
const smew_sql_statement *dialect_parsed_of(const dialect_translator *t);
dialect_expr dialect_expression(dialect_translator *t, const smew_sql_node *node);
dialect_expr dialect_convert(dialect_translator *t, dialect_expr value, dialect_type to); /* as CAST does */

/* A NAME without quotes, and in PostgreSQL folded; or a STRING's value. It has a NUL after it. */
str dialect_name(dialect_translator *t, const smew_sql_node *node);

/* As sqlbuf_format, into memory that lasts for the translation. */
#define dialect_sql(t, literal, ...) dialect_template(t, "" literal, __VA_ARGS__)
str dialect_template(dialect_translator *t, const char *template, ...);

/* The translation holds a value that may change, such as a variable's, so it serves for one run. */
void dialect_use_once(dialect_translator *t);

/* Fails the translation at a node, which may be NULL, and gives a NULL to go on with. */
dialect_expr dialect_fail(dialect_translator *t, const smew_sql_node *at, const char *format, ...)
    SMEW_PRINTF(3);
