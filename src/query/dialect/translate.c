/* translate.c: a statement's tokens, respelt for DuckDB. */
#include <stdarg.h>
#include <stdio.h>

#include "query/dialect/translator.h"

query_statement *dialect_statement_of(dialect_translator *t) { return t->s; }
void dialect_use_once(dialect_translator *t) { t->basis->is_for_one_run = true; }
bool dialect_basis_holds(query_statement *s, dialect_basis *basis) { return s && !basis->is_for_one_run; }

dialect_expr dialect_fail(dialect_translator *t, const node *at, const char *format, ...) {
    if (!t->status) {
        t->status = err_set(t->err, SMEW_INVALID, at ? (int64_t)at->start : -1, "%s", "");
        va_list args;
        va_start(args, format);
        vsnprintf(t->err->message, sizeof t->err->message, format, args);
        va_end(args);
    }
    return (dialect_expr){STR("NULL"), .is_null = true};
}

dialect_expr dialect_expression(dialect_translator *t, const node *n) {
    return dialect_fail(t, n, "this expression is not supported");
}

dialect_expr dialect_convert(dialect_translator *t, dialect_expr value, dialect_type to) {
    return (dialect_expr){dialect_sql(t, "CAST($q AS $q)", value.sql, dialect_type_sql(to, &t->memory)),
                          .type = to};
}

str dialect_template(dialect_translator *t, const char *template, ...) {
    sqlbuf sql = {0};
    va_list args;
    va_start(args, template);
    sqlbuf_vtemplate(&sql, template, args);
    va_end(args);
    if (sql.has_nul) dialect_fail(t, NULL, "a name in SQL cannot contain a NUL character");
    return buf_keep(&sql.text, &t->memory);
}

static str unquote(dialect_translator *t, str typed) {
    char *text = arena_alloc(&t->memory, typed.len + 1, 1);
    return text ? (str){text, smew_sql_unquote(t->parsed->dialect, typed.ptr, typed.len, text)} : STR("");
}

str dialect_name(dialect_translator *t, const node *n) {
    str typed = {n->text, n->length}, name = unquote(t, typed);
    return !t->is_mysql && name.len == typed.len ? tokens_lower(&t->memory, name) : name;
}

smew_status translate_statement(query_statement *s, const smew_sql_statement *parsed,
                                const dialect_options *options, arena *memory, dialect_translation *out,
                                dialect_basis *basis, smew_error *err) {
    dialect_translator t = {s, parsed, parsed->dialect == SMEW_SQL_MYSQL, .err = err, .basis = basis};
    *basis = (dialect_basis){0};
    if (options->root || options->replacement_count) dialect_fail(&t, NULL, "this query is not supported");
    sqlbuf sql = {0};
    int64_t parameters = 0;
    const char *copied = parsed->text + parsed->start;
    smew_sql_lexer lexer = smew_sql_lex(parsed->dialect, copied, parsed->end - parsed->start);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        str typed = {token.text, token.length};
        if (copied != token.text) sqlbuf_raw(&sql, " ");
        copied = token.text + token.length;
        if (token.kind == SMEW_SQL_TOKEN_STRING)
            sqlbuf_string(&sql, unquote(&t, typed));
        else if (token.kind == SMEW_SQL_TOKEN_QUOTED_NAME)
            sqlbuf_ident(&sql, unquote(&t, typed));
        else if (token.kind == SMEW_SQL_TOKEN_PARAMETER && t.is_mysql)
            sqlbuf_format(&sql, "$$d", ++parameters);
        else
            sqlbuf_trusted(&sql, typed);
    }
    dialect_type *types = arena_alloc(memory, parsed->parameter_count, sizeof *types);
    for (size_t i = 0; types && i < parsed->parameter_count; i++) {
        if (i < options->parameter_count) types[i] = options->parameters[i];
        if (!types[i].kind) types[i].kind = DIALECT_TEXT;
    }
    *out = (dialect_translation){buf_keep(&sql.text, memory), .parameters = types,
                                 .parameter_count = parsed->parameter_count};
    if (t.memory.failed || memory->failed) t.status = err_no_memory(err);
    arena_free(&t.memory);
    return t.status;
}
