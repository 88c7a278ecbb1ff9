/* binary.h: PostgreSQL's binary format of values, to and from their text. */
#pragma once
#include "query/postgres/types.h"
#include "query/values.h"

/* Each appends. If it returns false the input is no value of that type, and what it appended is of no use. */
bool pg_binary_to_text(buf *out, pg_type type, str binary);
bool pg_binary_from_text(buf *out, pg_type type, str text);

/* A value that is not NULL. Where its vector has the same layout, it does not pass through text. */
bool pg_put_binary(buf *out, pg_type type, const query_values *values, size_t row, buf *scratch);

/* Text that a client has sent: UTF-8, with no NUL. */
SMEW_CHECKED smew_status pg_check_text(str text, smew_error *err);
