/* keys.c: from a key to its backend. A key is first given one spelling for all that its column holds equal.
 * Invariant: values that a backend would store or compare alike go to one backend. Joining more is harmless.
 *
 * A MySQL collation is known only to the backend, which gives a text's weights. Each weight that an ASCII
 * character has is spelt as that character, in lower case, so 'ÁBC' hashes as 'abc' does. */
#include "shard/keys.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/lookup.h"

enum { ASCII_COUNT = 128, IGNORED = -1 };

typedef struct shard_keying {
    shard_cluster *cluster;
    int128 least, most; /* an integer's range, to which MySQL's IGNORE clamps */
    size_t width;       /* in characters; both kinds can cut a text to it. 0 for none */
    bool is_padded;     /* trailing spaces, or the zeros of bytes, do not count */

    bool is_weighed;
    bool folds_ascii_alone; /* no run of ASCII characters has a weight of its own */
    str weights[ASCII_COUNT];
    int folded[ASCII_COUNT];

    str *listed; /* for each entry of a LIST */
} shard_keying;

str keys_trim(str text) {
    while (text.len && isspace((uint8_t)*text.ptr)) text = str_skip(text, 1);
    while (text.len && isspace((uint8_t)text.ptr[text.len - 1])) text.len--;
    return text;
}

bool keys_read_integer(str text, int128 *out) {
    text = keys_trim(text);
    bool is_negative = text.len && *text.ptr == '-';
    size_t first = is_negative || (text.len && *text.ptr == '+'), i = first;
    for (*out = 0; i < text.len && ascii_is_digit(text.ptr[i]); i++)
        if (*out <= UINT64_MAX) *out = *out * 10 + (text.ptr[i] - '0'); /* more is beyond every column */
    if (is_negative) *out = -*out;
    if (i == first) return false;
    if (i < text.len && text.ptr[i] == '.')
        for (i++; i < text.len && text.ptr[i] == '0';) i++;
    return i == text.len;
}

/* ---- One spelling ---- */

static void put_weighing(sqlbuf *sql, const shard_column *key, str text) {
    sqlbuf_raw(sql, "WEIGHT_STRING(CONVERT(");
    shard_put_string(sql, SMEW_SQL_MYSQL, text);
    sqlbuf_raw(sql, " USING ");
    shard_put_name(sql, SMEW_SQL_MYSQL, key->charset);
    sqlbuf_raw(sql, ") COLLATE ");
    shard_put_name(sql, SMEW_SQL_MYSQL, key->collation);
    sqlbuf_raw(sql, ")");
}

static int spell_weight(const shard_keying *k, str weight) {
    for (int c = 'a'; c < 'a' + ASCII_COUNT; c++)
        if (str_equal(k->weights[c % ASCII_COUNT], weight)) return c % ASCII_COUNT;
    return IGNORED;
}

static smew_status weigh_on(shard_link *link, const shard_table *table, str text, buf *out, smew_error *err) {
    const shard_keying *k = table->keying;
    arena scratch = {0};
    sqlbuf sql = {0};
    shard_rows found;
    sqlbuf_raw(&sql, "SELECT ");
    put_weighing(&sql, table->key, text);
    smew_status rc = link_fetch(link, &sql, &scratch, &found, err);
    for (str rest = rc || !found.rows ? STR("") : found.cells[0]; rest.len;) {
        str weight = {rest.ptr, rest.len < k->weights['a'].len ? rest.len : k->weights['a'].len};
        int c = spell_weight(k, weight);
        buf_put(out, (char)c);
        if (c == IGNORED) buf_append(out, weight);
        rest = str_skip(rest, weight.len);
    }
    arena_free(&scratch);
    return rc;
}

static smew_status weigh(const shard_table *table, str text, buf *out, smew_error *err) {
    shard_cluster *cluster = table->keying->cluster;
    shard_link *link;
    smew_status rc = cluster_take_any(
        cluster, cluster_speaking(cluster, table->map->backends, SMEW_SQL_MYSQL), &link, err);
    if (!rc) rc = weigh_on(link, table, text, out, err);
    backend_give_back(link);
    return rc;
}

static str cut_to_width(str text, size_t width, bool is_bytes) {
    for (size_t i = 0, count = 0; width && i < text.len; i++)
        if ((is_bytes || (text.ptr[i] & 0xc0) != 0x80) && count++ == width) return (str){text.ptr, i};
    return text;
}

static smew_status spell_text(const shard_table *table, str text, buf *out, smew_error *err) {
    const shard_keying *k = table->keying;
    bool is_bytes = table->key_kind == SHARD_KEY_BYTES, is_ascii = k->folds_ascii_alone;
    text = cut_to_width(text, k->width, is_bytes);
    while (k->is_padded && text.len && text.ptr[text.len - 1] == (is_bytes ? '\0' : ' ')) text.len--;
    if (!k->is_weighed) {
        buf_append(out, text);
        return SMEW_OK;
    }
    for (size_t i = 0; is_ascii && i < text.len; i++) is_ascii = (uint8_t)text.ptr[i] < ASCII_COUNT;
    for (size_t i = 0; is_ascii && i < text.len; i++)
        if (k->folded[(uint8_t)text.ptr[i]] != IGNORED) buf_put(out, (char)k->folded[(uint8_t)text.ptr[i]]);
    smew_status rc = is_ascii ? SMEW_OK : weigh(table, text, out, err);
    while (out->len && out->ptr[out->len - 1] == (char)k->folded[' ']) out->len--;
    return rc;
}

static bool spell_uuid(str text, buf *out) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '-' || c == '{' || c == '}') continue;
        if (!isxdigit((uint8_t)c)) return false;
        if (out->len == 8 || out->len == 13 || out->len == 18 || out->len == 23) buf_put(out, '-');
        buf_put(out, ascii_lower(c));
    }
    return out->len == 36;
}

static bool spell_date(str text, buf *out) {
    str shape = STR("0000-00-00");
    for (size_t i = 0; i < text.len && i < shape.len; i++)
        if (shape.ptr[i] == '-' ? text.ptr[i] != '-' : !ascii_is_digit(text.ptr[i])) return false;
    buf_append(out, text);
    return text.len == shape.len;
}

static bool spell_integer(const shard_keying *k, str text, buf *out, int128 *value) {
    if (!keys_read_integer(text, value)) return false;
    *value = *value < k->least ? k->least : *value > k->most ? k->most : *value;
    char bytes[sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (char)((uint64_t)*value >> (8 * i));
    buf_write(out, bytes, sizeof bytes);
    return true;
}

static smew_status spell(const shard_table *table, str text, buf *out, int128 *integer, smew_error *err) {
    const char *wanted = NULL;
    switch (table->key_kind) {
    case SHARD_KEY_INTEGER:
        wanted = spell_integer(table->keying, text, out, integer) ? NULL : "a whole number";
        break;
    case SHARD_KEY_UUID: wanted = spell_uuid(text, out) ? NULL : "a UUID"; break;
    case SHARD_KEY_DATE: wanted = spell_date(text, out) ? NULL : "a date as YYYY-MM-DD"; break;
    default:
        if (spell_text(table, text, out, err)) return err->code;
    }
    if (!wanted) return buf_status(out, err);
    return err_set(
        err, SMEW_INVALID, -1, "Conversion Error: the shard key %.*s.%.*s takes %s, and not \"%.*s\"",
        STR_ARG(table->name), STR_ARG(table->key->name), wanted, STR_ARG(cut_to_width(text, 60, false)));
}

/* ---- Placing ---- */

static size_t find_entry(const shard_table *table, str spelt, int128 integer) {
    const shard_map *map = table->map;
    if (map->method == SHARD_HASH) return smew_sql_hash(spelt.ptr, spelt.len) % map->entry_count;
    for (size_t i = 0; i < map->entry_count; i++)
        if (map->method == SHARD_RANGE ? integer <= map->entries[i].bound
                                       : str_equal(spelt, table->keying->listed[i]))
            return i;
    return map->method == SHARD_RANGE ? map->entry_count - 1 : 0;
}

smew_status shard_place(const shard_table *table, str key, unsigned *backend, smew_error *err) {
    *backend = table->map->entries[0].backend;
    if (!table->key) return SMEW_OK;
    if (!key.ptr) { /* which MySQL's IGNORE stores as the type's zero, where it cannot be NULL */
        static const char *const zeros[] = {"0", "", "", "00000000000000000000000000000000", "0000-00-00"};
        if (table->key->is_nullable) return SMEW_OK;
        key = str_of(zeros[table->key_kind]);
    }
    buf spelt = {0};
    int128 integer = 0;
    smew_status rc = spell(table, key, &spelt, &integer, err);
    if (!rc) *backend = table->map->entries[find_entry(table, buf_str(&spelt), integer)].backend;
    buf_free(&spelt);
    return rc;
}

bool shard_are_colocated(const shard_table *a, const shard_table *b) {
    if (!shard_maps_agree(a->map, b->map)) return false;
    return !a->key || (a->key_kind == b->key_kind && a->keying->is_padded == b->keying->is_padded &&
                       str_equal(a->key->collation, b->key->collation));
}

/* ---- Learning about a key ---- */

static bool ends_with(str text, const char *ending) {
    size_t length = strlen(ending);
    return text.len >= length && str_equal(str_skip(text, text.len - length), str_of(ending));
}

static smew_status learn_weights(shard_link *link, const shard_column *key, shard_keying *k, arena *a,
                                 smew_error *err) {
    static const char *const plain[] = {"_general_ci",    "_unicode_ci",    "_unicode_520_ci",
                                        "mb4_0900_ai_ci", "_uca1400_ai_ci", "latin1_swedish_ci"};
    sqlbuf sql = {0};
    shard_rows found;
    for (int c = 0; c < ASCII_COUNT; c++) {
        sqlbuf_trusted(&sql, c ? STR(", ") : STR("SELECT "));
        put_weighing(&sql, key, (str){(char[]){(char)c}, 1});
    }
    if (link_fetch(link, &sql, a, &found, err)) return err->code;
    if (found.rows != 1 || found.columns != ASCII_COUNT || !found.cells['a'].len)
        return err_set(err, SMEW_INVALID, -1, "the collation %.*s gives no weights", STR_ARG(key->collation));
    memcpy(k->weights, found.cells, sizeof k->weights);
    k->is_weighed = true;
    for (size_t i = 0; i < COUNT_OF(plain); i++) k->folds_ascii_alone |= ends_with(key->collation, plain[i]);
    for (int c = 0; c < ASCII_COUNT; c++) {
        k->folded[c] = k->weights[c].len ? spell_weight(k, k->weights[c]) : IGNORED;
        k->folds_ascii_alone &= !k->weights[c].len || k->weights[c].len == k->weights['a'].len;
    }
    return SMEW_OK;
}

static const struct {
    const char *name;
    shard_key_kind kind;
    unsigned bits;
    bool is_padded;
} key_types[] = {
    {"tinyint", SHARD_KEY_INTEGER, .bits = 8},
    {"smallint", SHARD_KEY_INTEGER, .bits = 16},
    {"mediumint", SHARD_KEY_INTEGER, .bits = 24},
    {"int", SHARD_KEY_INTEGER, .bits = 32},
    {"integer", SHARD_KEY_INTEGER, .bits = 32},
    {"bigint", SHARD_KEY_INTEGER, .bits = 64},
    {"char", SHARD_KEY_TEXT, .is_padded = true},
    {"character", SHARD_KEY_TEXT, .is_padded = true},
    {"varchar", .kind = SHARD_KEY_TEXT},
    {"character varying", .kind = SHARD_KEY_TEXT},
    {"text", .kind = SHARD_KEY_TEXT},
    {"binary", SHARD_KEY_BYTES, .is_padded = true},
    {"varbinary", .kind = SHARD_KEY_BYTES},
    {"uuid", .kind = SHARD_KEY_UUID},
    {"date", .kind = SHARD_KEY_DATE},
};

static bool learn_type(shard_table *table, shard_keying *k) {
    const shard_column *key = table->key;
    bool is_mysql = table->dialect == SMEW_SQL_MYSQL;
    str name = {key->type.ptr, strcspn(key->type.ptr, is_mysql ? "( " : "(")};
    if (key->is_generated || key->is_nondeterministic || ends_with(key->type, "[]")) return false;
    for (size_t i = 0; i < COUNT_OF(key_types); i++) {
        if (!str_equal(name, str_of(key_types[i].name))) continue;
        table->key_kind = key_types[i].kind;
        k->is_padded = key_types[i].is_padded || (is_mysql && table->key_kind == SHARD_KEY_TEXT);
        if (key->type.ptr[name.len] == '(') k->width = strtoul(key->type.ptr + name.len + 1, NULL, 10);
        int128 count = (int128)1 << key_types[i].bits;
        k->least = key->field.is_unsigned ? 0 : -count / 2;
        k->most = k->least + count - 1;
        return true;
    }
    return false;
}

static smew_status learn_list(const shard_table *table, shard_keying *k, arena *a, smew_error *err) {
    const shard_map *map = table->map;
    if (!(k->listed = arena_alloc(a, map->entry_count, sizeof *k->listed))) return err_no_memory(err);
    lookup seen = {0};
    smew_status rc = SMEW_OK;
    for (size_t i = 0; !rc && i < map->entry_count; i++) {
        buf spelt = {0};
        int128 integer;
        rc = spell(table, map->entries[i].value, &spelt, &integer, err);
        k->listed[i] = buf_keep(&spelt, a);
        if (!rc && lookup_get(&seen, NULL, k->listed[i]))
            rc = err_set(err, SMEW_INVALID, -1, "the map of %.*s lists \"%.*s\" twice", STR_ARG(map->name),
                         STR_ARG(map->entries[i].value));
        if (!rc && (a->failed || !lookup_add(&seen, NULL, k->listed[i], k))) rc = err_no_memory(err);
    }
    lookup_free(&seen);
    return rc;
}

smew_status keys_prepare(shard_cluster *cluster, shard_link *link, shard_table *table, arena *a,
                         smew_error *err) {
    const shard_column *key = table->key;
    shard_keying *k = arena_alloc(a, 1, sizeof *k);
    if (!k) return err_no_memory(err);
    k->cluster = cluster;
    table->keying = k;
    if (!learn_type(table, k) ||
        (table->map->method == SHARD_RANGE && table->key_kind != SHARD_KEY_INTEGER)) {
        err_fill(err, SMEW_INVALID, -1,
                 "Not implemented Error: the column %.*s.%.*s, of type %.*s, cannot be this shard key",
                 STR_ARG(table->name), STR_ARG(key->name), STR_ARG(key->type));
        err_hint(err, "A range takes an integer. A hash or a list also takes text with a deterministic "
                      "collation, a UUID, "
                      "a date or MySQL's binary strings. No key may be a generated column.");
        return SMEW_INVALID;
    }
    bool is_weighed = table->key_kind == SHARD_KEY_TEXT && table->dialect == SMEW_SQL_MYSQL &&
                      !ends_with(key->collation, "_bin");
    if (is_weighed && learn_weights(link, key, k, a, err)) return err->code;
    return table->map->method == SHARD_LIST ? learn_list(table, k, a, err) : SMEW_OK;
}
