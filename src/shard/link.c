/* link.c: what both kinds of link share: waiting, stopping a statement, and the wording of failures. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/codes.h"
#include "shard/driver.h"

enum { TICK_MILLISECONDS = 50 };

smew_status link_open(shard_backend *backend, const shard_user *user, shard_link **out, smew_error *err) {
    shard_link *link = *out = calloc(1, sizeof *link);
    if (!link) return err_no_memory(err);
    link->backend = backend;
    link->driver = backend->address.dialect == SMEW_SQL_MYSQL ? &mysql_driver : &postgres_driver;
    link->counts_found_rows = user->counts_found_rows;
    link_watch(link, user, backend->address.connect_timeout);
    smew_status rc = link->driver->connect(link, err);
    link->is_connected = !rc;
    if (rc) link_close(link);
    if (rc) *out = NULL;
    return rc;
}

void link_close(shard_link *link) {
    if (!link) return;
    if (link->handle) link->driver->close(link);
    arena_free(&link->memory);
    free(link);
}

void link_watch(shard_link *link, const shard_user *user, unsigned patience) {
    link->cancelled = user ? user->cancelled : NULL;
    link->deadline = user ? user->deadline : 0;
    link->patience = patience;
}

shard_backend *link_backend(const shard_link *link) { return link->backend; }
const shard_reply *link_reply(const shard_link *link) { return &link->reply; }
const char *link_error_state(const shard_link *link) { return link->error_state; }
void link_spoil(shard_link *link) { link->is_spoiled = true; }
bool link_is_spoiled(const shard_link *link) { return link->is_spoiled; }

/* ---- Waiting ---- */

/* A backend does not notice a closed connection until it has something to say, so it has to be told. */
static void tell_to_stop(shard_link *link) {
    shard_link *messenger;
    smew_error ignored;
    if (!link->client || link_open(link->backend, &(shard_user){0}, &messenger, &ignored)) return;
    sqlbuf sql = {0};
    shard_rows rows;
    link->driver->put_interrupt(link, &sql);
    if (link_fetch(messenger, &sql, &link->memory, &rows, &ignored)) link_spoil(messenger);
    link_close(messenger);
}

static bool is_overdue(const shard_link *link) { return link->deadline && clock_micros() >= link->deadline; }
static bool is_cancelled(const shard_link *link) {
    return (link->cancelled && *link->cancelled) || is_overdue(link);
}

/* A cancelled statement is waited for, since only its reply tells whether a write took effect. */
static bool goes_on_waiting(shard_link *link, int64_t now) {
    if (!is_cancelled(link)) return true;
    if (!link->interrupted_at) link->interrupted_at = now;
    if (!link->client || now - link->interrupted_at > link->backend->address.connect_timeout * CLOCK_SECOND)
        return false;
    if (now - link->last_told < CLOCK_SECOND) return true;
    tell_to_stop(link);
    link->last_told = clock_micros();
    return true;
}

bool link_wait(shard_link *link, int fd, short events) {
    const shard_address *address = &link->backend->address;
    unsigned seconds = link->patience     ? link->patience
                       : events & POLLOUT ? address->write_timeout
                                          : address->read_timeout;
    for (int64_t start = clock_micros(), now = start; now - start < seconds * CLOCK_SECOND;
         now = clock_micros()) {
        if (!goes_on_waiting(link, now)) return false;
        int ready = poll(&(struct pollfd){.fd = fd, .events = events}, 1, TICK_MILLISECONDS);
        if (ready > 0) return true;
        if (ready < 0 && errno != EINTR) return false;
    }
    link->waited = seconds;
    if (!link->patience) tell_to_stop(link);
    return false;
}

/* ---- Failures ---- */

static smew_status fail_as_cancelled(const shard_link *link, smew_error *err) {
    return err_set(err, SMEW_CANCELLED, -1, "%s",
                   is_overdue(link) ? "the statement ran past its time limit" : "interrupted");
}

smew_status link_refused(shard_link *link, const char *state, unsigned number, const char *message,
                         smew_error *err) {
    enum { LOCK_WAIT_TIMEOUT = 1205 };
    link->is_busy = false;
    snprintf(link->error_state, sizeof link->error_state, "%s", state);
    link->error_number = number;
    if (link->interrupted_at) return fail_as_cancelled(link, err);
    bool may_retry = !strncmp(state, "40", 2) || !strcmp(state, "55P03") || number == LOCK_WAIT_TIMEOUT;
    smew_status code = may_retry ? SMEW_BUSY : SMEW_INVALID;
    const char *name = link->backend->address.name;
    if (number) return err_set(err, code, -1, "backend \"%s\" [%s %u]: %s", name, state, number, message);
    return err_set(err, code, -1, "backend \"%s\" [%s]: %s", name, state, message);
}

smew_status link_lost(shard_link *link, const char *cause, smew_error *err) {
    const char *name = link->backend->address.name;
    link->is_spoiled = true;
    if (link->interrupted_at) return fail_as_cancelled(link, err);
    if (!link->waited)
        return err_set(err, SMEW_IO, -1, "backend \"%s\" %s: %.*s", name,
                       link->is_connected ? "lost its connection" : "cannot be reached",
                       (int)strcspn(cause, "\n"), cause);
    err_fill(err, SMEW_IO, -1, "backend \"%s\" did not answer in %u s", name, link->waited);
    if (!link->patience)
        err_hint(err, "If the statement needs longer, add read_timeout=SECONDS to the backend's URL.");
    return SMEW_IO;
}

/* ---- Statements ---- */

void link_start_statement(shard_link *link) {
    arena_reset(&link->memory);
    link->reply = (shard_reply){0};
    link->is_busy = true;
    link->is_answered = false;
    link->error_state[0] = '\0';
    link->error_number = 0;
    link->interrupted_at = link->last_told = 0;
}

shard_field *link_make_fields(shard_link *link, size_t count) {
    shard_field *fields = arena_alloc(&link->memory, count, sizeof *fields);
    link->cells = arena_raw(&link->memory, count + 1, sizeof *link->cells);
    if (link->memory.failed) return NULL;
    link->reply.fields = fields;
    link->reply.field_count = count;
    return fields;
}

static smew_status check_text(shard_link *link, str sql, smew_error *err) {
    if (link->is_spoiled || link->is_busy) return link_lost(link, "an earlier statement did not end", err);
    if (link->driver == &mysql_driver || !memchr(sql.ptr, '\0', sql.len)) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1, "PostgreSQL's text cannot hold a NUL byte");
}

smew_status link_send(shard_link *link, str sql, smew_error *err) {
    if (check_text(link, sql, err)) return err->code;
    link_start_statement(link);
    return link->driver->send(link, sql, err);
}

smew_status link_describe(shard_link *link, str sql, const uint32_t *types, size_t count, smew_error *err) {
    if (check_text(link, sql, err)) return err->code;
    link_start_statement(link);
    return link->driver->describe(link, sql, types, count, err);
}

smew_status link_receive(shard_link *link, smew_error *err) {
    link->is_answered = true;
    return link->driver->receive(link, err);
}

smew_status link_next(shard_link *link, const str **cells, smew_error *err) {
    *cells = NULL;
    return link->is_busy && !link->is_spoiled ? link->driver->next(link, cells, err) : SMEW_OK;
}

smew_status link_skip_rows(shard_link *link, smew_error *err) {
    const str *cells;
    smew_status rc =
        link->is_busy && !link->is_answered && !link->is_spoiled ? link_receive(link, err) : SMEW_OK;
    while (!rc && !(rc = link_next(link, &cells, err)) && cells) continue;
    return rc;
}

smew_status link_run(shard_link *link, str sql, smew_error *err) {
    smew_status rc = link_send(link, sql, err);
    return rc ? rc : link_skip_rows(link, err);
}

smew_status link_run_built(shard_link *link, sqlbuf *sql, smew_error *err) {
    const char *text;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc) rc = link_run(link, str_of(text), err);
    sqlbuf_free(sql);
    return rc;
}

const shard_field *shard_copy_fields(const shard_field *fields, size_t count, arena *a) {
    shard_field *copies = arena_raw(a, count, sizeof *copies);
    for (size_t i = 0; copies && i < count; i++) {
        copies[i] = fields[i];
        copies[i].name = arena_copy(a, fields[i].name);
        copies[i].table = arena_copy(a, fields[i].table);
        copies[i].origin = arena_copy(a, fields[i].origin);
    }
    return a->failed ? NULL : copies;
}

smew_status link_collect(shard_link *link, arena *a, shard_rows *out, smew_error *err) {
    *out = (shard_rows){0};
    smew_status rc = link_receive(link, err);
    if (rc) return rc;
    out->columns = link->reply.field_count;
    out->fields = shard_copy_fields(link->reply.fields, out->columns, a);
    buf kept = {0};
    for (const str *cells; !(rc = link_next(link, &cells, err)) && cells; out->rows++)
        for (size_t i = 0; i < out->columns && !a->failed; i++) {
            str cell = cells[i].ptr ? arena_copy(a, cells[i]) : cells[i];
            buf_write(&kept, &cell, sizeof cell);
        }
    out->cells = (const void *)buf_keep(&kept, a).ptr;
    return !rc && a->failed ? err_no_memory(err) : rc;
}

smew_status link_fetch(shard_link *link, sqlbuf *sql, arena *a, shard_rows *out, smew_error *err) {
    const char *text;
    *out = (shard_rows){0};
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc) rc = link_send(link, buf_str(&sql->text), err);
    sqlbuf_free(sql);
    return rc ? rc : link_collect(link, a, out, err);
}

/* ---- Names and values ---- */

static void put_quoted(sqlbuf *sql, char quote, str text, bool escapes) {
    buf_put(&sql->text, quote);
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == quote || (escapes && c == '\\')) buf_put(&sql->text, c);
        if (c)
            buf_put(&sql->text, c);
        else if (escapes)
            sqlbuf_raw(sql, "\\0");
        else
            sql->has_nul = true;
    }
    buf_put(&sql->text, quote);
}

void shard_put_name(sqlbuf *sql, smew_sql_dialect dialect, str name) {
    put_quoted(sql, dialect == SMEW_SQL_MYSQL ? '`' : '"', name, false);
}

void shard_put_string(sqlbuf *sql, smew_sql_dialect dialect, str text) {
    put_quoted(sql, '\'', text, dialect == SMEW_SQL_MYSQL);
}

void shard_put_bytes(sqlbuf *sql, smew_sql_dialect dialect, str bytes) {
    sqlbuf_trusted(sql, dialect == SMEW_SQL_MYSQL ? STR("X'") : STR("'\\x"));
    hex_put(&sql->text, bytes);
    sqlbuf_trusted(sql, dialect == SMEW_SQL_MYSQL ? STR("'") : STR("'::bytea"));
}
