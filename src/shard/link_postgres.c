/* link_postgres.c: a link on libpq, which is never allowed to block. Statements go by the extended protocol,
 * so the backend itself refuses a text that holds two. */
#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/lookup.h"
#include "base/number.h"
#include "shard/driver.h"

enum { MOST_PREPARED = 256, MOST_PREPARED_BYTES = 1 << 20 };

typedef struct {
    PGconn *connection;
    PGresult *row;  /* that the cells point into */
    bool is_unread; /* it came with the fields */
    bool is_copying;
    char *line;

    lookup prepared; /* from types and text to a name */
    arena prepared_memory;
    buf key;
} postgres_link;

static smew_status lose(shard_link *link, smew_error *err) {
    const postgres_link *p = link->handle;
    return link_lost(link, PQerrorMessage(p->connection), err);
}

static void ignore_notice(void *context, const char *message) { (void)context, (void)message; }

static smew_status connect_link(shard_link *link, smew_error *err) {
    static const char *const modes[] = {"prefer", "disable", "require", "verify-ca", "verify-full"};
    const shard_address *a = &link->backend->address;
    char port[NUMBER_TEXT_MAX + 1] = "";
    number_write_integer(port, a->port);
    const char *const keys[] = {
        "host",        "port",    "user",   "password",        "dbname",           "sslmode",
        "sslrootcert", "sslcert", "sslkey", "client_encoding", "application_name", NULL};
    const char *const values[] = {a->host,   port,        a->user,    a->password, a->database, modes[a->tls],
                                  a->ssl_ca, a->ssl_cert, a->ssl_key, "UTF8",      "smew",      NULL};
    postgres_link *p = link->handle = calloc(1, sizeof *p);
    if (!p || !(p->connection = PQconnectStartParams(keys, values, false))) return err_no_memory(err);
    PQsetNoticeProcessor(p->connection, ignore_notice, NULL);
    for (PostgresPollingStatusType step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;
         step = PQconnectPoll(p->connection))
        if (PQstatus(p->connection) == CONNECTION_BAD ||
            !link_wait(link, PQsocket(p->connection), step == PGRES_POLLING_READING ? POLLIN : POLLOUT))
            return lose(link, err);
    return PQsetnonblocking(p->connection, true) ? lose(link, err) : SMEW_OK;
}

static void drop_row(postgres_link *p) {
    PQclear(p->row);
    PQfreemem(p->line);
    p->row = NULL;
    p->line = NULL;
}

static void forget_prepared(postgres_link *p) {
    lookup_free(&p->prepared);
    p->prepared = (lookup){0};
    arena_free(&p->prepared_memory);
}

static void close_link(shard_link *link) {
    postgres_link *p = link->handle;
    drop_row(p);
    PQfinish(p->connection);
    forget_prepared(p);
    buf_free(&p->key);
    free(p);
}

static PGconn *connection_of(const shard_link *link) {
    return ((const postgres_link *)link->handle)->connection;
}
static int socket_of(const shard_link *link) { return PQsocket(connection_of(link)); }
static bool is_in_transaction(const shard_link *link) {
    return PQtransactionStatus(connection_of(link)) != PQTRANS_IDLE;
}

static void put_interrupt(const shard_link *link, sqlbuf *sql) {
    sqlbuf_format(sql, "SELECT pg_catalog.pg_cancel_backend($d)", (int64_t)PQbackendPID(connection_of(link)));
}

/* ---- Replies ---- */

static bool read_more(shard_link *link, short events) {
    return link_wait(link, socket_of(link), events) && PQconsumeInput(connection_of(link));
}

static smew_status flush(shard_link *link, bool was_queued, smew_error *err) {
    int left = was_queued ? PQflush(connection_of(link)) : -1;
    while (left > 0 && read_more(link, POLLIN | POLLOUT)) left = PQflush(connection_of(link));
    return left ? lose(link, err) : SMEW_OK;
}

static smew_status take_result(shard_link *link, PGresult **out, smew_error *err) {
    *out = NULL;
    while (PQisBusy(connection_of(link)))
        if (!read_more(link, POLLIN)) return lose(link, err);
    *out = PQgetResult(connection_of(link));
    return SMEW_OK;
}

static smew_status read_failure(shard_link *link, const PGresult *result, smew_error *err) {
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message || (severity && strcmp(severity, "ERROR") != 0))
        return link_lost(link, message ? message : PQresultErrorMessage(result), err);
    smew_status rc = link_refused(link, state, 0, message, err);
    const char *more = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    if (!more) more = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    if (more) err_hint(err, "%s", more);
    return rc;
}

/* Reads on from `result`, which this frees, to the end. A commit can still fail after the statement's tag. */
static smew_status finish(shard_link *link, PGresult *result, smew_error *err) {
    smew_status rc = SMEW_OK;
    while (result) {
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) {
            link->reply.rows = strtoull(PQcmdTuples(result), NULL, 10);
            link->reply.was_rolled_back = !strcmp(PQcmdStatus(result), "ROLLBACK");
        } else if (status != PGRES_SINGLE_TUPLE && status != PGRES_EMPTY_QUERY) {
            rc = read_failure(link, result, err);
        }
        PQclear(result);
        if (link->is_spoiled || take_result(link, &result, err)) return shard_failure(err);
    }
    link->is_busy = false;
    return rc;
}

static smew_status read_fields(shard_link *link, const PGresult *result, smew_error *err) {
    int count = PQnfields(result);
    shard_field *fields = link_make_fields(link, (size_t)count);
    for (int i = 0; fields && i < count; i++)
        fields[i] = (shard_field){arena_copy(&link->memory, str_of(PQfname(result, i))), PQftype(result, i),
                                  PQfmod(result, i), .table = STR(""), .origin = STR("")};
    return link->memory.failed ? link_lost(link, "out of memory", err) : SMEW_OK;
}

static smew_status receive(shard_link *link, smew_error *err) {
    postgres_link *p = link->handle;
    drop_row(p);
    if (take_result(link, &p->row, err)) return shard_failure(err);
    ExecStatusType status = PQresultStatus(p->row);
    p->is_copying = status == PGRES_COPY_OUT;
    p->is_unread = status == PGRES_SINGLE_TUPLE;
    if (read_fields(link, p->is_copying ? NULL : p->row, err)) return shard_failure(err);
    if (p->is_copying || p->is_unread) return SMEW_OK;
    PGresult *last = p->row;
    p->row = NULL;
    return last ? finish(link, last, err) : lose(link, err);
}

static smew_status next_line(shard_link *link, const str **cells, smew_error *err) {
    postgres_link *p = link->handle;
    int length;
    while (!(length = PQgetCopyData(p->connection, &p->line, true)))
        if (!read_more(link, POLLIN)) return lose(link, err);
    if (length < -1) return lose(link, err);
    PGresult *last;
    if (length < 0) return take_result(link, &last, err) ? err->code : finish(link, last, err);
    link->cells[0] = (str){p->line, (size_t)length};
    *cells = link->cells;
    return SMEW_OK;
}

static smew_status next_row(shard_link *link, const str **cells, smew_error *err) {
    postgres_link *p = link->handle;
    if (!p->is_unread) {
        drop_row(p);
        if (p->is_copying) return next_line(link, cells, err);
        PGresult *result;
        if (take_result(link, &result, err)) return shard_failure(err);
        if (PQresultStatus(result) != PGRES_SINGLE_TUPLE) return finish(link, result, err);
        p->row = result;
    }
    p->is_unread = false;
    for (int i = 0; i < (int)link->reply.field_count; i++)
        link->cells[i] = PQgetisnull(p->row, 0, i)
                             ? (str){0}
                             : (str){PQgetvalue(p->row, 0, i), (size_t)PQgetlength(p->row, 0, i)};
    *cells = link->cells;
    return SMEW_OK;
}

/* ---- Requests ---- */

/* For what gives no rows. */
static smew_status await(shard_link *link, bool was_queued, smew_error *err) {
    PGresult *result;
    if (flush(link, was_queued, err) || take_result(link, &result, err)) return shard_failure(err);
    return finish(link, result, err);
}

static smew_status stream(shard_link *link, bool was_queued, smew_error *err) {
    return flush(link, was_queued && PQsetSingleRowMode(connection_of(link)), err);
}

static smew_status send_text(shard_link *link, str sql, smew_error *err) {
    return stream(link, PQsendQueryParams(connection_of(link), sql.ptr, 0, NULL, NULL, NULL, NULL, 0), err);
}

static smew_status find_prepared(shard_link *link, str sql, const uint32_t *types, size_t count,
                                 const char **out, smew_error *err) {
    postgres_link *p = link->handle;
    p->key.len = 0;
    buf_write(&p->key, sql.ptr, sql.len + 1);
    buf_write(&p->key, types, count * sizeof *types);
    if (p->key.failed) return link_lost(link, "out of memory", err);
    if ((*out = lookup_get(&p->prepared, NULL, buf_str(&p->key)))) return SMEW_OK;
    if (p->prepared.count == MOST_PREPARED || p->prepared_memory.used > MOST_PREPARED_BYTES) {
        if (await(link, PQsendQuery(p->connection, "DEALLOCATE ALL"), err)) return shard_failure(err);
        forget_prepared(p);
    }
    char number[NUMBER_TEXT_MAX + 1] = "";
    size_t length = number_write_integer(number, p->prepared.count);
    if (await(link, PQsendPrepare(p->connection, number, sql.ptr, (int)count, types), err))
        return shard_failure(err);
    str key = arena_copy(&p->prepared_memory, buf_str(&p->key));
    *out = arena_copy(&p->prepared_memory, (str){number, length}).ptr;
    if (p->prepared_memory.failed || !lookup_add(&p->prepared, NULL, key, (void *)*out))
        return link_lost(link, "out of memory", err);
    return SMEW_OK;
}

smew_status link_send_bound(shard_link *link, str sql, const uint32_t *types, const char *const *values,
                            size_t count, smew_error *err) {
    const char *name = NULL;
    link_start_statement(link);
    if (find_prepared(link, sql, types, count, &name, err)) return shard_failure(err);
    link->is_busy = true;
    return stream(link, PQsendQueryPrepared(connection_of(link), name, (int)count, values, NULL, NULL, 0),
                  err);
}

static smew_status describe(shard_link *link, str sql, const uint32_t *types, size_t count, smew_error *err) {
    PGconn *connection = connection_of(link);
    PGresult *result;
    if (await(link, PQsendPrepare(connection, "", sql.ptr, (int)count, types), err) ||
        flush(link, PQsendDescribePrepared(connection, ""), err) || take_result(link, &result, err))
        return shard_failure(err);
    int parameters = PQnparams(result);
    uint32_t *inferred = arena_raw(&link->memory, (size_t)parameters, sizeof *inferred);
    for (int i = 0; inferred && i < parameters; i++) inferred[i] = PQparamtype(result, i);
    link->reply.parameter_types = inferred;
    link->reply.parameter_count = (size_t)parameters;
    if (!read_fields(link, result, err)) return finish(link, result, err);
    PQclear(result);
    return shard_failure(err);
}

/* As a string, an offset would count westwards. */
static void put_zone(sqlbuf *sql, const char *zone) {
    bool is_offset = zone && (*zone == '+' || *zone == '-');
    sqlbuf_format(sql, "TIME ZONE $q $s", is_offset ? STR("INTERVAL") : STR(""), str_of(zone ? zone : "UTC"));
}

/* This is DISCARD ALL but for smew's own prepared statements, which hold nothing of a client's. */
static smew_status reset(shard_link *link, const shard_user *user, bool is_fresh, smew_error *err) {
    sqlbuf sql = {0};
    if (!is_fresh)
        sqlbuf_raw(&sql, "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ALL; UNLISTEN *; DISCARD TEMP;"
                         "DISCARD SEQUENCES; SELECT pg_catalog.pg_advisory_unlock_all();");
    sqlbuf_format(
        &sql,
        "SET standard_conforming_strings = on; SET DateStyle = ISO, MDY; SET IntervalStyle = postgres;"
        "SET extra_float_digits = 3; SET bytea_output = hex; SET lock_timeout = '$ds';",
        (int64_t)link->backend->address.lock_timeout);
    if (user->is_read_only) sqlbuf_raw(&sql, "SET default_transaction_read_only = on;");
    if (user->isolation)
        sqlbuf_format(&sql, "SET default_transaction_isolation = $s;", str_of(user->isolation));
    sqlbuf_raw(&sql, "SET ");
    put_zone(&sql, user->zone);
    const char *text;
    smew_status rc = sqlbuf_finish(&sql, &text, err);
    if (!rc) rc = await(link, PQsendQuery(connection_of(link), text), err);
    sqlbuf_free(&sql);
    return rc;
}

const link_driver postgres_driver = {.connect = connect_link,
                                     .close = close_link,
                                     .socket = socket_of,
                                     .reset = reset,
                                     .is_in_transaction = is_in_transaction,
                                     .send = send_text,
                                     .receive = receive,
                                     .next = next_row,
                                     .describe = describe,
                                     .put_zone = put_zone,
                                     .put_interrupt = put_interrupt};
