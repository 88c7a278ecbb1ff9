/* locate.c: the key that a literal or a parameter stands for. Only what is exactly a value of the key's type
 * counts: MySQL compares a text column with 42 as a number, so that '42 ' and '42abc' match as well. */
#include <stdlib.h>

#include "shard/keys.h"

typedef struct {
    shard_key_kind kind;
    const shard_constants *constants;
    buf *text;
} constant_reader;

static bool read_parameter(const constant_reader *r, const smew_sql_node *node) {
    if (!node->parameter || node->parameter > r->constants->count) return false;
    const smew_sql_value *value = &r->constants->values[node->parameter - 1];
    char digits[NUMBER_TEXT_MAX];
    if (value->type == SMEW_SQL_VALUE_INTEGER && r->kind == SHARD_KEY_INTEGER) {
        buf_write(r->text, digits, number_write_integer(digits, value->integer));
        return true;
    }
    bool fits = value->type == SMEW_SQL_VALUE_STRING ||
                (value->type == SMEW_SQL_VALUE_DECIMAL && r->kind == SHARD_KEY_INTEGER) ||
                (value->type == SMEW_SQL_VALUE_BLOB && r->kind == SHARD_KEY_BYTES) ||
                (value->type == SMEW_SQL_VALUE_DATETIME && r->kind == SHARD_KEY_DATE);
    if (fits) buf_write(r->text, value->text, value->length);
    return fits;
}

static bool read_hexadecimal(const constant_reader *r, str text) {
    bool is_quoted = ascii_lower(*text.ptr) == 'x';
    if (!is_quoted && text.ptr[1] != 'x') return false;
    text = (str){text.ptr + 2, text.len - 2 - is_quoted};
    for (size_t i = 0; i + 1 < text.len; i += 2)
        buf_put(r->text, (char)strtol((char[]){text.ptr[i], text.ptr[i + 1], '\0'}, NULL, 16));
    return text.len % 2 == 0;
}

/* Whether a cast to this type leaves a value of the key's kind as it is. */
static bool keeps_value(const constant_reader *r, const smew_sql_node *type) {
    static const char *const names[][8] = {
        [SHARD_KEY_INTEGER] = {"int", "integer", "smallint", "bigint", "int2", "int4", "int8", "numeric"},
        [SHARD_KEY_TEXT] = {"text", "varchar"},
        [SHARD_KEY_BYTES] = {"_binary"},
        [SHARD_KEY_UUID] = {"uuid"},
        [SHARD_KEY_DATE] = {"date"}};
    const smew_sql_node *path = type->child;
    if (path->next || path->child->next ||
        (r->constants->dialect == SMEW_SQL_MYSQL && r->kind < SHARD_KEY_BYTES))
        return false;
    for (size_t i = 0; i < COUNT_OF(names[0]) && names[r->kind][i]; i++)
        if (smew_sql_node_is(path->child, names[r->kind][i])) return true;
    return false;
}

static bool read_constant(const constant_reader *r, const smew_sql_node *node) {
    str text = {node->text, node->length};
    switch (node->kind) {
    case SMEW_SQL_NODE_PARENS: return read_constant(r, node->child);
    case SMEW_SQL_NODE_PARAMETER: return read_parameter(r, node);
    case SMEW_SQL_NODE_CAST: return keeps_value(r, node->child->next) && read_constant(r, node->child);
    case SMEW_SQL_NODE_TYPED_LITERAL:
        return keeps_value(r, node->child) && read_constant(r, node->child->next);
    case SMEW_SQL_NODE_BITS: return r->kind == SHARD_KEY_BYTES && read_hexadecimal(r, text);
    case SMEW_SQL_NODE_UNARY:
        if (!smew_sql_node_is(node, "-") || node->child->kind != SMEW_SQL_NODE_NUMBER) return false;
        buf_put(r->text, '-');
        return read_constant(r, node->child);
    case SMEW_SQL_NODE_NUMBER: buf_append(r->text, text); return r->kind == SHARD_KEY_INTEGER;
    case SMEW_SQL_NODE_STRING:
        /* N'..' has a type or a character set of its own. */
        if (ascii_lower(*text.ptr) == 'n' || !buf_reserve(r->text, text.len)) return false;
        r->text->len = smew_sql_unquote(r->constants->dialect, text.ptr, text.len, r->text->ptr);
        return true;
    default: return false;
    }
}

bool shard_key_text(const shard_table *table, const smew_sql_node *node, const shard_constants *constants,
                    buf *scratch, str *out) {
    scratch->len = 0;
    bool is_constant = read_constant(&(constant_reader){table->key_kind, constants, scratch}, node);
    *out = buf_str(scratch);
    return is_constant && !scratch->failed;
}

bool shard_locate(const shard_table *table, const smew_sql_node *node, const shard_constants *constants,
                  unsigned *backend) {
    buf scratch = {0};
    str text;
    smew_error ignored;
    bool is_found = shard_key_text(table, node, constants, &scratch, &text) &&
                    !shard_place(table, text, backend, &ignored);
    buf_free(&scratch);
    return is_found;
}

bool shard_integer_of(const smew_sql_node *node, const shard_constants *constants, int64_t *out) {
    buf text = {0};
    int128 value = 0;
    bool is_whole = read_constant(&(constant_reader){SHARD_KEY_INTEGER, constants, &text}, node) &&
                    !text.failed && keys_read_integer(buf_str(&text), &value) && value >= INT64_MIN &&
                    value <= INT64_MAX;
    buf_free(&text);
    *out = (int64_t)value;
    return is_whole;
}
