/* message.h: what a command and a server say to each other. A message is a kind and a run of fields. A
 * number is a varint; a text is its length, its bytes and a NUL.
 *
 *   server: GREETING, then DONE or FAILED
 *   client: RUN, NEXT, SKIP, FETCH, DIALECT  server: DONE or FAILED, for each
 *   client: JOB                            server: READ, PROGRESS, OUTPUT and WARNING, then DONE or FAILED
 *
 * The client has one request out at a time, so whatever it sends during a statement is a CANCEL. It cancels
 * a job by closing its half of the socket, and a connection ends with its job. */
#pragma once
#include "query/result.h"
#include "store/db.h"

/* Raise it with any change to these messages. GREETING itself never changes. */
enum { MESSAGE_PROTOCOL = 1 };

typedef enum {
    MESSAGE_GREETING = 'G', /* the build's name, and the database file's device and inode */
    MESSAGE_DONE = 'D',     /* the transaction's state, and what the request gives */
    MESSAGE_FAILED = 'E',   /* the transaction's state, and an error */

    MESSAGE_RUN = 'Q',     /* a statement; gives a result's head */
    MESSAGE_NEXT = 'N',    /* gives a chunk */
    MESSAGE_SKIP = 'S',    /* gives a chunk without its values */
    MESSAGE_FETCH = 'F',   /* one of smew's own statements; gives its rows */
    MESSAGE_DIALECT = 'L', /* a smew_sql_dialect, as one byte, for the statements that follow */
    MESSAGE_FORGET = 'X',  /* frees a result that has not ended; no reply */
    MESSAGE_CANCEL = 'C',  /* no reply */

    MESSAGE_JOB = 'J',      /* texts */
    MESSAGE_READ = 'R',     /* a source's index, and the most bytes; the client sends INPUT or NO_INPUT */
    MESSAGE_INPUT = 'I',    /* bare bytes, and none at the source's end */
    MESSAGE_NO_INPUT = 'B', /* an error; SMEW_BUSY means none yet */
    MESSAGE_PROGRESS = 'P', /* bytes read, rows read, is_writing, is_committing */
    MESSAGE_OUTPUT = 'O',   /* bare bytes */
    MESSAGE_WARNING = 'W'   /* an error */
} message_kind;

/* A read past the end, or of a number out of range, gives zero or empty text and sets `is_damaged`. */
typedef struct {
    str rest;
    bool is_damaged;
} message_reader;

/* A failure to append is left in `out`. */
void message_put_number(buf *out, uint64_t number);
void message_put_text(buf *out, str text);
void message_put_error(buf *out, const smew_error *err);
void message_put_rows(buf *out, const db_rows *rows);
void message_put_head(buf *out, const query_result *result);
void message_put_chunk(buf *out, const query_result *result, bool with_values);

uint64_t message_take_number(message_reader *in, uint64_t most);
str message_take_text(message_reader *in); /* it lies in the message */

/* Gives the error's code, which is never SMEW_OK. */
smew_status message_take_error(message_reader *in, smew_error *err);

/* Rows and a head are copied. A chunk's values lie in the message. */
SMEW_CHECKED smew_status message_take_rows(message_reader *in, arena *a, db_rows *out, smew_error *err);
SMEW_CHECKED smew_status message_take_head(message_reader *in, query_result *result, smew_error *err);
SMEW_CHECKED smew_status message_take_chunk(message_reader *in, query_result *result, bool with_values,
                                            smew_error *err);

/* Fails if the message was damaged. */
SMEW_CHECKED smew_status message_status(const message_reader *in, smew_error *err);

/* What GREETING calls this build. */
void message_put_build_name(buf *out);
