/* Whatever the bytes, they are refused as a MySQL packet, or give texts that lie inside it or in the arena.
 */
#pragma once
#include <assert.h>

#include "server/mysql/packet.h"
#include "shred/scan.h"

static inline bool lies_in(str part, str whole) {
    return !part.len || (part.ptr >= whole.ptr && part.ptr + part.len <= whole.ptr + whole.len);
}

static inline void check_login(const mysql_login *login, str bytes) {
    assert(lies_in(login->user, bytes) && lies_in(login->response, bytes));
    assert(lies_in(login->database, bytes) && lies_in(login->plugin, bytes));
    assert(!memchr(login->user.ptr, '\0', login->user.len));
}

enum { CHECKED_PARAMETERS = 16 };

/* The first byte is the count of parameters. False if the values were refused. */
static inline bool check_mysql_values(str bytes, smew_sql_value *values, arena *a) {
    packet_reader in = {.rest = bytes};
    size_t count = packet_take_integer(&in, 1) % CHECKED_PARAMETERS;
    mysql_parameter parameters[CHECKED_PARAMETERS] = {0};
    dialect_type types[CHECKED_PARAMETERS] = {0};
    smew_error err;
    if (packet_read_values(&in, parameters, count, a, values, types, &err)) return false;
    for (size_t i = 0; i < count; i++) {
        str text = {values[i].text, values[i].length};
        assert((values[i].type == SMEW_SQL_VALUE_NULL) == (types[i].kind == DIALECT_UNTYPED));
        assert(values[i].type != SMEW_SQL_VALUE_BLOB || lies_in(text, bytes));
        assert(values[i].type == SMEW_SQL_VALUE_BLOB || !text.len || scan_scalar.is_utf8(text));
    }
    return true;
}

static inline void check_mysql_packet(str bytes) {
    mysql_login login;
    smew_error err;
    if (!packet_read_login(bytes, &login, &err)) check_login(&login, bytes);
    if (!packet_read_new_user(bytes, CAN_NAME_PLUGIN, &login, &err)) check_login(&login, bytes);
    smew_sql_value values[CHECKED_PARAMETERS];
    arena memory = {0};
    check_mysql_values(bytes, values, &memory);
    arena_free(&memory);
}
