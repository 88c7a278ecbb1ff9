/* link.h: one connection to a backend. It serves one thread at a time, and one statement at a time:
 *
 *     link_send, link_receive, then link_next until it gives NULL (or link_skip_rows)
 *
 * Sending to several links before receiving from any runs them in parallel. All text is UTF-8, with ISO dates
 * and floats in full. Every wait honours the backend's timeouts and the taker's `cancelled`. Every failure
 * names the backend. One that the backend reported leaves the link usable; any other spoils it. */
#pragma once
#include "base/sqlbuf.h"
#include "shard/backend.h"

/* A column as the backend's protocol describes it. */
typedef struct {
    str name;
    uint32_t type;    /* PostgreSQL's oid, or MySQL's enum_field_types */
    int32_t modifier; /* PostgreSQL's typmod; in MySQL the display length */
    uint8_t decimals; /* this and the rest are MySQL's */
    bool is_unsigned, is_binary, is_zero_filled, is_json;
    const char *own_type; /* "uuid", "inet4" or "inet6", which MariaDB sends as text; or NULL */
    str table, origin;
} shard_field;

/* Lives until the next statement. */
typedef struct {
    const shard_field *fields;
    size_t field_count;              /* 0 if the statement gives no rows */
    const uint32_t *parameter_types; /* after link_describe, in PostgreSQL */
    size_t parameter_count;

    /* Set once the last row has been read. */
    uint64_t rows;           /* that the statement matched */
    uint64_t unchanged_rows; /* of those, by MySQL's count */
    uint64_t insert_id;
    bool was_rolled_back; /* PostgreSQL answered with the tag ROLLBACK */
} shard_reply;

shard_backend *link_backend(const shard_link *link);
const shard_reply *link_reply(const shard_link *link);

/* `sql` is one statement, with a NUL after it. */
SMEW_CHECKED smew_status link_send(shard_link *link, str sql, smew_error *err);

/* For PostgreSQL: the same through a statement that stays prepared. A type of 0 is inferred, and each value
 * is NULL or text with a NUL after it. */
SMEW_CHECKED smew_status link_send_bound(shard_link *link, str sql, const uint32_t *types,
                                         const char *const *values, size_t count, smew_error *err);

/* Waits for the reply's fields. */
SMEW_CHECKED smew_status link_receive(shard_link *link, smew_error *err);

/* The next row, which lives until the next call, or NULL after the last. A NULL cell has no ptr.
 * After PostgreSQL's COPY ... TO STDOUT the reply has no fields, and each row is one cell: COPY's line, with
 * its newline. */
SMEW_CHECKED smew_status link_next(shard_link *link, const str **cells, smew_error *err);

/* Reads whatever is left of the reply, which may be all of it. */
SMEW_CHECKED smew_status link_skip_rows(shard_link *link, smew_error *err);

/* All three steps, with the rows dropped. */
SMEW_CHECKED smew_status link_run(shard_link *link, str sql, smew_error *err);

typedef struct {
    const shard_field *fields;
    size_t columns, rows;
    const str *cells; /* row after row, each with a NUL after it */
} shard_rows;

static inline const str *shard_row(const shard_rows *r, size_t row) { return r->cells + row * r->columns; }

/* All three steps, with the fields and rows copied into the arena. Frees *sql. */
SMEW_CHECKED smew_status link_fetch(shard_link *link, sqlbuf *sql, arena *a, shard_rows *out,
                                    smew_error *err);

/* The last two of those steps. */
SMEW_CHECKED smew_status link_collect(shard_link *link, arena *a, shard_rows *out, smew_error *err);

/* Gives the reply its fields and parameters, and runs nothing. */
SMEW_CHECKED smew_status link_describe(shard_link *link, str sql, const uint32_t *types, size_t count,
                                       smew_error *err);

/* Of the last failure, if the backend reported it: its SQLSTATE, else "". */
const char *link_error_state(const shard_link *link);

void link_spoil(shard_link *link);
bool link_is_spoiled(const shard_link *link);

/* Copies with their names, or NULL if they do not fit. */
const shard_field *shard_copy_fields(const shard_field *fields, size_t count, arena *a);

/* A name or a string as a link of that dialect reads it. */
void shard_put_name(sqlbuf *sql, smew_sql_dialect dialect, str name);
void shard_put_string(sqlbuf *sql, smew_sql_dialect dialect, str text);
void shard_put_bytes(sqlbuf *sql, smew_sql_dialect dialect, str bytes);
