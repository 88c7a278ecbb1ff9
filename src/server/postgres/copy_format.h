/* copy_format.h: the COPY statement, and the three formats of its data. */
#pragma once
#include "query/postgres/types.h"
#include "server/postgres/message.h"

typedef enum { COPY_TEXT, COPY_CSV, COPY_BINARY } copy_format;

#define COPY_SIGNATURE STR("PGCOPY\n\377\r\n\0")

typedef struct {
    bool is_all;
    buf names; /* each with a NUL after it */
} copy_columns;

/* Zeroed, it can be freed. */
typedef struct {
    bool is_in;
    str query, table, columns; /* as typed; the columns without their parentheses */
    str schema, name;          /* of the table, unquoted */

    copy_format format;
    char delimiter, quote, escape;
    str null;
    bool has_header, header_must_match;
    copy_columns force_quote, force_not_null, force_null;
    arena memory;
} copy_statement;

/* Call copy_statement_free whatever the outcome. */
SMEW_CHECKED smew_status copy_read_statement(str text, copy_statement *out, smew_error *err);
void copy_statement_free(copy_statement *copy);

bool copy_columns_include(const copy_columns *columns, str name);

/* Appends a value that is not NULL, as text or CSV. */
void copy_put_field(buf *out, const copy_statement *copy, str value, bool must_quote);

typedef struct {
    str name;
    pg_type type;
    bool is_never_null, is_null_if_quoted; /* FORCE_NOT_NULL, FORCE_NULL */
} copy_column;

/* Set the first three members and zero the rest. */
typedef struct {
    const copy_statement *copy;
    const copy_column *columns;
    size_t column_count;

    buf cells; /* str, for each row taken; the caller may empty it, and reset the memory */
    arena memory;
    uint64_t line; /* of the last row, or of the one at fault */

    /* Private. */
    bool has_started, has_ended, lines_end_in_cr;
    buf scratch;
} copy_reader;

/* Takes every whole row off *data, and with `is_last` all of it. Cells may point into the data. */
SMEW_CHECKED smew_status copy_take_rows(copy_reader *r, str *data, bool is_last, smew_error *err);
void copy_reader_free(copy_reader *r);
