/* sqlbuf.h: the one way to build SQL text. Field names come from events, so they are user text too.
 * Bind values where DuckDB takes a parameter; everything else goes through here, never snprintf.
 * A zeroed sqlbuf is ready to use. It keeps its first failure, and sqlbuf_finish reports it. */
#pragma once
#include <stdarg.h>

#include "base/buf.h"

typedef struct {
    buf text;
    bool has_nul; /* a name held a NUL, which would end the statement early */
} sqlbuf;

#define sqlbuf_raw(b, literal) sqlbuf_trusted(b, STR(literal)) /* a variable does not compile */

/* For SQL that is already SQL: a row of a constant table, or what DuckDB's catalog printed. */
void sqlbuf_trusted(sqlbuf *b, str sql);
void sqlbuf_ident(sqlbuf *b, str name);
void sqlbuf_string(sqlbuf *b, str text);
void sqlbuf_int(sqlbuf *b, int64_t value);

/* Appends a constant template, in which $i takes a str as an identifier, $s a str as a string, $d an
 * int64_t, and $q a str of trusted SQL. Any other $, as in $1, is kept. */
#define sqlbuf_format(b, literal, ...) sqlbuf_template(b, "" literal, __VA_ARGS__)
void sqlbuf_template(sqlbuf *b, const char *template, ...);
void sqlbuf_vtemplate(sqlbuf *b, const char *template, va_list args);

/* The text so far, to embed with $q. A failure in `part` passes to `whole`. */
str sqlbuf_part(sqlbuf *whole, const sqlbuf *part);

/* The text, which lives until the next append. */
SMEW_CHECKED smew_status sqlbuf_finish(sqlbuf *b, const char **sql, smew_error *err);
void sqlbuf_free(sqlbuf *b);
