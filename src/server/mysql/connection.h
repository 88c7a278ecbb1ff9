/* connection.h: one MySQL client, for the files of this folder. All of it belongs to the connection's thread.
 *
 *   connection.c  the listener, frames, and the table of commands
 *   login.c       the greeting, TLS and the password
 *   replies.c     OK, errors, and columns
 *   rows.c        results, as text and in binary form
 *   statements.c  prepared statements */
#pragma once
#include "query/error_kinds.h"
#include "query/mysql/mysql.h"
#include "server/mysql/packet.h"
#include "server/wire.h"

enum { MYSQL_NONCE_BYTES = 20, MYSQL_LONGEST_USER = 255 };

typedef struct {
    wire wire;
    uint32_t capabilities; /* that both sides have */
    uint8_t sequence;      /* of the next frame, in either direction */
    bool has_more;         /* results follow the one being sent */
    bool must_close;
    char nonce[MYSQL_NONCE_BYTES];
    char user[MYSQL_LONGEST_USER + 1];
    mysql_client client;
    request_body joined; /* a packet of several frames */
    buf scratch;

    buf statements; /* mysql_statement *, in the order of their ids */
    uint32_t last_statement_id;
    uint64_t held_bytes; /* their texts and streamed values */
} mysql_connection;

static inline query_session *mysql_session_of(const mysql_connection *c) { return c->wire.lease.session; }

/* A command gets the bytes after its first. It sends its own reply, unless it fails. */
typedef smew_status mysql_command(mysql_connection *c, str body, smew_error *err);

/* ---- connection.c ---- */

/* *out lives until the next read. After a failure the connection has to end. */
SMEW_CHECKED smew_status mysql_read_packet(mysql_connection *c, str *out, smew_error *err);

/* Makes a new session MySQL's, and enters the database unless that is empty. */
SMEW_CHECKED smew_status mysql_start_session(mysql_connection *c, str database, smew_error *err);

/* ---- login.c ---- */

/* Tells the client of the outcome. */
bool mysql_log_in(mysql_connection *c);
mysql_command mysql_change_user;

/* ---- replies.c ---- */

static inline void mysql_end_packet(mysql_connection *c, size_t start) {
    packet_end(&c->wire.out, start, &c->sequence);
}

uint16_t mysql_status(const mysql_connection *c);
void mysql_send_ok(mysql_connection *c, uint64_t changed_rows, uint64_t insert_id);
void mysql_send_end(mysql_connection *c);
void mysql_send_error(mysql_connection *c, const smew_error *err);

/* For a failure of the protocol itself, which has a number of its own. */
void mysql_put_error(buf *out, uint8_t *sequence, query_error_kind kind, const smew_error *err);

mysql_field mysql_field_of(dialect_type type);
void mysql_send_column(mysql_connection *c, const dialect_column *described, bool with_default);

/* ---- rows.c ---- */

/* Sends a result of any kind, up to `row_limit` rows of it, and frees it. */
SMEW_CHECKED smew_status mysql_send_result(mysql_connection *c, query_result *result, bool is_binary,
                                           uint64_t row_limit, smew_error *err);

/* ---- statements.c ---- */

mysql_command mysql_prepare, mysql_execute, mysql_stream_value, mysql_reset_statement, mysql_close_statement;
void mysql_free_statements(mysql_connection *c);
