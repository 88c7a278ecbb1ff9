#include "server/mysql/connection.h"
#include "shred/scan.h"

enum { STATUS_IN_TRANSACTION = 1, STATUS_AUTOCOMMIT = 2, STATUS_MORE_RESULTS = 8 };
enum { FLAG_BLOB = 16, FLAG_UNSIGNED = 32, FLAG_BINARY = 128, FLAG_NUMBER = 32768 };
enum { COLLATION_BINARY = 63, ANY_PLACES = 31, SECOND_PLACES = 6 };

uint16_t mysql_status(const mysql_connection *c) {
    const query_session *session = mysql_session_of(c);
    if (!session) return STATUS_AUTOCOMMIT;
    return (query_transaction_state(session) != QUERY_IDLE ? STATUS_IN_TRANSACTION : 0) |
           (query_autocommits(session) ? STATUS_AUTOCOMMIT : 0) | (c->has_more ? STATUS_MORE_RESULTS : 0);
}

void mysql_send_ok(mysql_connection *c, uint64_t changed_rows, uint64_t insert_id) {
    buf *out = &c->wire.out;
    size_t start = packet_begin(out);
    buf_put(out, 0);
    packet_put_length(out, changed_rows);
    packet_put_length(out, insert_id);
    packet_put_integer(out, mysql_status(c), 2);
    packet_put_integer(out, 0, 2); /* warnings */
    mysql_end_packet(c, start);
}

void mysql_send_end(mysql_connection *c) {
    buf *out = &c->wire.out;
    size_t start = packet_begin(out);
    buf_append(out, STR("\xFE\0\0"));
    packet_put_integer(out, mysql_status(c), 2);
    mysql_end_packet(c, start);
}

/* DuckDB's excerpt would show the translation, which the client has not seen. */
void mysql_put_error(buf *out, uint8_t *sequence, query_error_kind kind, const smew_error *err) {
    const char *excerpt = strstr(err->message, "\n\nLINE ");
    size_t start = packet_begin(out);
    buf_put(out, '\xFF');
    packet_put_integer(out, kind.mysql_number, 2);
    buf_printf(out, "#%s", kind.mysql_state);
    scan_append_mended(out, excerpt ? str_between(err->message, excerpt) : str_of(err->message));
    if (*err->hint) buf_put(out, '\n');
    scan_append_mended(out, str_of(err->hint));
    packet_end(out, start, sequence);
}

void mysql_send_error(mysql_connection *c, const smew_error *err) {
    static const query_error_kind malformed = {"08P01", 1835, "08S01"};
    c->client.failure = *err;
    c->client.row_count = -1;
    mysql_put_error(&c->wire.out, &c->sequence,
                    packet_is_malformed(err) ? malformed : query_error_kind_of(err), err);
}

/* ---- Columns ---- */

typedef struct {
    mysql_field field;
    uint32_t length; /* of its longest text */
    uint16_t flags;
} column_form;

static const column_form text_form = {FIELD_VAR_STRING, 4 * UINT16_MAX, 0};

static const column_form forms[DIALECT_OTHER + 1] = {
    [DIALECT_BOOLEAN] = {FIELD_TINY, 1, FLAG_NUMBER},
    [DIALECT_TINYINT] = {FIELD_TINY, 4, FLAG_NUMBER},
    [DIALECT_SMALLINT] = {FIELD_SHORT, 6, FLAG_NUMBER},
    [DIALECT_INTEGER] = {FIELD_LONG, 11, FLAG_NUMBER},
    [DIALECT_BIGINT] = {FIELD_LONGLONG, 20, FLAG_NUMBER},
    [DIALECT_DECIMAL] = {FIELD_NEWDECIMAL, 67, FLAG_NUMBER},
    [DIALECT_FLOAT] = {FIELD_FLOAT, 12, FLAG_NUMBER},
    [DIALECT_DOUBLE] = {FIELD_DOUBLE, 22, FLAG_NUMBER},
    [DIALECT_BLOB] = {FIELD_BLOB, UINT32_MAX, FLAG_BLOB | FLAG_BINARY},
    [DIALECT_DATE] = {FIELD_DATE, 10, FLAG_BINARY},
    [DIALECT_TIMESTAMP] = {FIELD_DATETIME, 19, FLAG_BINARY},
    [DIALECT_TIMESTAMPTZ] = {FIELD_TIMESTAMP, 19, FLAG_BINARY},
    [DIALECT_TIME] = {FIELD_TIME, 10, FLAG_BINARY},
    [DIALECT_JSON] = {FIELD_JSON, UINT32_MAX, FLAG_BLOB | FLAG_BINARY},
};

static column_form form_of(dialect_type type) {
    column_form form = forms[type.dimensions ? DIALECT_JSON : type.kind];
    if (type.mysql_field) form = (column_form){type.mysql_field, type.length, FLAG_NUMBER};
    return form.length ? form : text_form;
}

mysql_field mysql_field_of(dialect_type type) { return form_of(type).field; }

/* Sets the length too, where that depends on them. */
static uint8_t find_places(dialect_type type, column_form *form) {
    switch (form->field) {
    case FIELD_VAR_STRING:
        if (type.length && type.length < UINT16_MAX) form->length = 4 * type.length;
        return 0;
    case FIELD_TINY:
        if (type.precision) form->length = type.precision;
        return 0;
    case FIELD_FLOAT:
    case FIELD_DOUBLE: return ANY_PLACES;
    case FIELD_NEWDECIMAL:
        if (type.scale < 0) return ANY_PLACES - 1;
        if (type.precision) form->length = type.precision + 1U + (type.scale > 0);
        return (uint8_t)type.scale;
    case FIELD_DATETIME:
    case FIELD_TIMESTAMP:
    case FIELD_TIME: {
        uint8_t places = type.scale < 0 || type.scale > SECOND_PLACES ? SECOND_PLACES : (uint8_t)type.scale;
        form->length += places + (places > 0);
        return places;
    }
    default: return 0;
    }
}

void mysql_send_column(mysql_connection *c, const dialect_column *described, bool with_default) {
    column_form form = form_of(described->type);
    uint8_t places = find_places(described->type, &form);
    buf *out = &c->wire.out;
    size_t start = packet_begin(out);
    const str names[] = {STR("def"),       STR(""),         described->table,
                         described->table, described->name, described->origin};
    for (size_t i = 0; i < COUNT_OF(names); i++) packet_put_text(out, names[i]);
    buf_put(out, 12); /* the length of the rest */
    packet_put_integer(out, form.flags ? COLLATION_BINARY : MYSQL_COLLATION_ID, 2);
    packet_put_integer(out, form.length, 4);
    packet_put_integer(out, form.field, 1);
    packet_put_integer(out, form.flags | (described->type.is_unsigned ? FLAG_UNSIGNED : 0), 2);
    packet_put_integer(out, places, 3);
    if (with_default) buf_put(out, '\xFB');
    mysql_end_packet(c, start);
}
