/* hooks.h: the parts of the PostgreSQL plugin, which plugin.c puts together. */
#pragma once
#include "query/postgres/variables.h"

/* statements.c */
SMEW_CHECKED smew_status pg_take_statement(query_statement *s, const smew_sql_statement *parsed,
                                           smew_error *err);
SMEW_CHECKED smew_status pg_refuse_if_read_only(const query_session *session, const char *verb,
                                                smew_error *err);

/* Sets one of PostgreSQL's variables or, through the guard, one of smew's or DuckDB's settings. */
SMEW_CHECKED smew_status pg_set_anything(query_statement *s, str name, str value, pg_scope scope,
                                         smew_error *err);

bool pg_is_setting(const query_session *session,
                   str name); /* smew's or DuckDB's, as far as it may see them */

/* The value of a string or a boolean, even under a cast. For any other node, or for NULL, it has no ptr. */
str pg_constant_of(query_statement *s, const smew_sql_node *node);
static inline bool pg_is_true(str constant) {
    return constant.len && (strchr("tTyY1", *constant.ptr) || str_equal_fold(constant, STR("on")));
}

/* The arguments of a call to set_config, if they are constants. */
typedef struct {
    str name, value;
    bool is_local;
} pg_config_call;
bool pg_read_config_call(query_statement *s, const smew_sql_node *node, pg_config_call *out);

/* The targets of a SELECT that has no other clause, and so evaluates each just once. Otherwise NULL. */
const smew_sql_node *pg_lone_targets(const smew_sql_statement *parsed);

/* The last name of a FUNCTION or a TYPE in lower case, unless it is in a schema of the user's. */
str pg_builtin_name(query_statement *s, const smew_sql_node *node);

/* relations.c */
bool pg_give_relation(dialect_translator *t, const str *names, size_t count, str *query);

/* Fills a template of views.h in. \4, \5 and \6 stand for the arguments. */
str pg_expand(dialect_translator *t, const char *template, const str *arguments);

/* functions.c */
extern const dialect_function pg_functions[];
bool pg_give_expression(dialect_translator *t, const smew_sql_node *node, dialect_expr *out);
