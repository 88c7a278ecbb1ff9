/* statements.c: prepared statements. A session has one open result, so a client that asks for a cursor is
 * given the whole result, as the protocol allows. */
#include <stdlib.h>

#include "query/prepared.h"
#include "server/mysql/connection.h"
#include "server/server.h"

enum { MOST_STATEMENTS = 16382, FLAGS_AND_REPEATS_BYTES = 5 };

typedef struct {
    uint32_t id;
    query_prepared *prepared;
    str database; /* where its bare names are */
    size_t text_length, count;
    mysql_parameter *parameters;
    dialect_type *types;
    smew_sql_value *values;
    bool has_lost_value; /* streaming has no reply, so the next execute reports its failure */
    arena memory;
} mysql_statement;

static void forget_streams(mysql_connection *c, mysql_statement *statement) {
    for (size_t i = 0; statement->parameters && i < statement->count; i++) {
        c->held_bytes -= statement->parameters[i].streamed.len;
        buf_free(&statement->parameters[i].streamed);
        statement->parameters[i].is_streamed = false;
    }
    statement->has_lost_value = false;
}

static void free_statement(mysql_connection *c, mysql_statement *statement) {
    forget_streams(c, statement);
    c->held_bytes -= statement->text_length;
    query_prepared_free(statement->prepared);
    arena_free(&statement->memory);
}

void mysql_free_statements(mysql_connection *c) {
    for (size_t i = 0; i < BUF_COUNT(c->statements, mysql_statement); i++)
        free_statement(c, &BUF_ITEMS(c->statements, mysql_statement)[i]);
    buf_free(&c->statements);
}

static int compare_id(const void *id, const void *statement) {
    uint32_t wanted = *(const uint32_t *)id, found = ((const mysql_statement *)statement)->id;
    return (wanted > found) - (wanted < found);
}

/* Takes the id that a command starts with. */
static smew_status find(mysql_connection *c, packet_reader *in, mysql_statement **out, smew_error *err) {
    uint32_t id = (uint32_t)packet_take_integer(in, sizeof id);
    if (in->is_short) return packet_malformed("the command names no statement", err);
    *out = bsearch(&id, buf_str(&c->statements).ptr, BUF_COUNT(c->statements, mysql_statement), sizeof **out,
                   compare_id);
    return *out ? SMEW_OK : err_set(err, SMEW_INVALID, -1, "unknown prepared statement %u", id);
}

static str current_database(const mysql_connection *c) {
    str chosen = mysql_database(mysql_session_of(c));
    return chosen.len ? chosen : STR("main");
}

static bool has_room(const mysql_connection *c, size_t bytes) {
    return c->held_bytes + bytes <= c->wire.server->config.max_body;
}

static void send_description(mysql_connection *c, uint32_t id, const query_description *d) {
    buf *out = &c->wire.out;
    size_t start = packet_begin(out), columns = d->column_count <= UINT16_MAX ? d->column_count : 0;
    buf_put(out, 0);
    packet_put_integer(out, id, 4);
    packet_put_integer(out, columns, 2);
    packet_put_integer(out, d->parameter_count, 2);
    packet_put_integer(out, 0, 3); /* a filler, and the warnings */
    mysql_end_packet(c, start);
    for (size_t i = 0; i < d->parameter_count; i++)
        mysql_send_column(c, &(dialect_column){STR("?"), .type = d->parameters[i]}, false);
    if (d->parameter_count) mysql_send_end(c);
    for (size_t i = 0; i < columns; i++) mysql_send_column(c, &d->columns[i], false);
    if (columns) mysql_send_end(c);
}

smew_status mysql_prepare(mysql_connection *c, str body, smew_error *err) {
    if (BUF_COUNT(c->statements, mysql_statement) == MOST_STATEMENTS || !has_room(c, body.len) ||
        c->last_statement_id == UINT32_MAX)
        return err_set(err, SMEW_LIMIT, -1,
                       "a connection may keep %d prepared statements, with as much text as --max-body allows",
                       MOST_STATEMENTS);
    mysql_statement fresh = {.id = ++c->last_statement_id, .text_length = body.len};
    query_description description;
    c->held_bytes += body.len;
    smew_status rc = query_prepare(mysql_session_of(c), body, &fresh.prepared, err);
    if (!rc) rc = query_describe(fresh.prepared, &description, err);
    if (!rc) {
        fresh.database = arena_copy(&fresh.memory, current_database(c));
        fresh.count = description.parameter_count;
        fresh.parameters = arena_alloc(&fresh.memory, fresh.count, sizeof *fresh.parameters);
        fresh.types = arena_alloc(&fresh.memory, fresh.count, sizeof *fresh.types);
        fresh.values = arena_alloc(&fresh.memory, fresh.count, sizeof *fresh.values);
        if (fresh.memory.failed || !buf_reserve(&c->statements, sizeof fresh)) rc = err_no_memory(err);
    }
    if (rc) {
        free_statement(c, &fresh);
        return rc;
    }
    buf_write(&c->statements, &fresh, sizeof fresh);
    send_description(c, fresh.id, &description);
    return SMEW_OK;
}

smew_status mysql_execute(mysql_connection *c, str body, smew_error *err) {
    packet_reader in = {.rest = body};
    mysql_statement *statement;
    smew_status rc = find(c, &in, &statement, err);
    if (rc) return rc;
    arena scratch = {0};
    query_result *result = NULL;
    packet_take(&in, FLAGS_AND_REPEATS_BYTES);
    if (in.is_short) rc = packet_malformed("the command ends too soon", err);
    if (!rc && !str_equal(statement->database, current_database(c)))
        rc = err_set(err, SMEW_INVALID, -1, "prepare the statement again: it was prepared in the database %s",
                     statement->database.ptr);
    if (!rc && statement->has_lost_value)
        rc =
            err_set(err, SMEW_LIMIT, -1, "the values that were sent ahead are larger than --max-body allows");
    if (!rc)
        rc = packet_read_values(&in, statement->parameters, statement->count, &scratch, statement->values,
                                statement->types, err);
    if (!rc) query_declare_parameters(statement->prepared, statement->types, statement->count);
    if (!rc) rc = query_execute(statement->prepared, statement->values, statement->count, &result, err);
    forget_streams(c, statement);
    arena_free(&scratch);
    if (rc) return rc;
    const smew_sql_statement *parsed = query_prepared_parsed(statement->prepared);
    uint64_t row_limit = mysql_row_limit(mysql_session_of(c), (str){parsed->text, parsed->end});
    return mysql_send_result(c, result, true, row_limit, err);
}

/* This and the next have no reply, so they fail only for a packet that ends the connection. */
smew_status mysql_stream_value(mysql_connection *c, str body, smew_error *err) {
    packet_reader in = {.rest = body};
    mysql_statement *statement;
    if (find(c, &in, &statement, err)) return in.is_short ? err->code : SMEW_OK;
    size_t index = packet_take_integer(&in, 2);
    if (in.is_short || index >= statement->count) return packet_malformed("a value has no parameter", err);
    mysql_parameter *parameter = &statement->parameters[index];
    parameter->is_streamed = true;
    statement->has_lost_value |= !has_room(c, in.rest.len) || !buf_reserve(&parameter->streamed, in.rest.len);
    if (statement->has_lost_value) return SMEW_OK;
    buf_append(&parameter->streamed, in.rest);
    c->held_bytes += in.rest.len;
    return SMEW_OK;
}

smew_status mysql_close_statement(mysql_connection *c, str body, smew_error *err) {
    packet_reader in = {.rest = body};
    mysql_statement *statement;
    if (find(c, &in, &statement, err)) return in.is_short ? err->code : SMEW_OK;
    free_statement(c, statement);
    c->statements.len -= sizeof *statement;
    memmove(statement, statement + 1, (size_t)(c->statements.ptr + c->statements.len - (char *)statement));
    return SMEW_OK;
}

smew_status mysql_reset_statement(mysql_connection *c, str body, smew_error *err) {
    mysql_statement *statement;
    smew_status rc = find(c, &(packet_reader){.rest = body}, &statement, err);
    if (rc) return rc;
    forget_streams(c, statement);
    mysql_send_ok(c, 0, 0);
    return SMEW_OK;
}
