/* cursor.c: a cursor is the base64url of a cursor_head, and then each value after its length, which is -1 for
 * NULL. */
#include "gateway/tables/cursor.h"

#include <xxhash.h>

#include "base/base64.h"
#include "base/hash.h"
#include "shred/scan.h"

typedef struct {
    uint32_t order; /* a hash of the table's name and the keys */
    uint32_t types; /* of the keys */
    int64_t position;
    table_print print;
} cursor_head;

static uint32_t hash_more(uint32_t hash, str text) { return XXH32(text.ptr, text.len, hash); }

/* Ends the query. The last row shifts when any row before it goes. The others show a new order. */
static smew_status put_sample(read_query *q, int64_t rows, smew_error *err) {
    int64_t positions[] = {rows - 1, rows - 2, rows - 7, 0, rows / 4, rows / 4 * 2, rows / 4 * 3};
    numbered_span spans[COUNT_OF(positions)];
    sqlbuf *sql = &q->query.sql;
    smew_status rc = read_open_parts(q->read, err);
    for (size_t i = 0; q->read->parts && i < COUNT_OF(positions); i++)
        spans[i].first = spans[i].last = numbered_part_of(q->read->parts, positions[i]);
    if (!rc) rc = read_put_source(&(read_query){q->read, .spans = spans, COUNT_OF(spans)}, sql, true, err);
    sqlbuf_format(sql, " WHERE $i IN (", READ_POSITION);
    for (size_t i = 0; i < COUNT_OF(positions); i++)
        sqlbuf_format(sql, "$q$d", i ? STR(", ") : STR(""), positions[i]);
    sqlbuf_format(sql, ") ORDER BY $i", READ_POSITION);
    return rc;
}

static smew_status hash_layout(table_read *r, arena *a, table_print *print, smew_error *err) {
    buf layout = {0};
    if (r->parts) numbered_put_layout(&layout, r->parts, print->rows);
    print->layout = hash_more(0, buf_keep(&layout, a));
    if (!r->catalog->has_sorts) return SMEW_OK;
    read_query q = {.read = r};
    db_rows sorts;
    sqlbuf_format(&q.query.sql, "SELECT hash FROM $i._smew.sorts", r->table->name.catalog);
    table_put_key(&q.query.sql, &r->table->name);
    smew_status rc = read_fetch(&q, a, &sorts, err);
    if (!rc && sorts.rows) print->layout = hash_more(print->layout, sorts.cells[0]);
    return rc;
}

smew_status cursor_take_print(table_read *r, int64_t rows, arena *a, table_print *out, smew_error *err) {
    *out = (table_print){.rows = rows};
    size_t count = r->table->column_count < PRINT_COLUMNS ? r->table->column_count : PRINT_COLUMNS;
    read_query q = {.read = r};
    sqlbuf_raw(&q.query.sql, "SELECT ");
    for (size_t i = 0; i < count; i++) {
        const table_column *c = read_want(r, &r->table->columns[i]);
        sqlbuf_format(&q.query.sql, "$i::VARCHAR, ", c->name);
        out->types[i] = (uint8_t)(1 + hash_more(0, c->type) % UINT8_MAX);
    }
    db_rows sample;
    smew_status rc = put_sample(&q, rows, err);
    if (!rc) rc = read_fetch(&q, a, &sample, err);
    bound_free(&q.query);
    for (size_t i = 0; !rc && i < sample.rows * count; i++)
        out->values[i % count] = hash_more(out->values[i % count] + 1, sample.cells[i]);
    return rc ? rc : hash_layout(r, a, out, err);
}

static bool is_same_print(const table_print *then, const table_print *now) {
    for (size_t i = 0; i < PRINT_COLUMNS; i++)
        if (then->types[i] == now->types[i] && then->values[i] != now->values[i]) return false;
    return then->layout == now->layout;
}

static cursor_head head_of(const table_read *r, const sort_order *order) {
    cursor_head head = {.order = hash_more(0, r->step->field->name)};
    for (const sort_key *key = order->keys; key < order->keys + order->count; key++) {
        head.order =
            hash_more(head.order + 2U * key->is_descending + key->has_nulls_first, key->column->name);
        head.types = hash_more(head.types, key->column->type);
    }
    return head;
}

str cursor_write(const table_read *r, const sort_order *order, const table_print *print,
                 const table_cursor *cursor, arena *a) {
    cursor_head head = head_of(r, order);
    head.position = cursor->position;
    head.print = *print;
    buf bytes = {0}, text = {0};
    buf_write(&bytes, &head, sizeof head);
    for (const str *value = cursor->values; value < cursor->values + order->count; value++) {
        buf_write(&bytes, &(int32_t){value->ptr ? (int32_t)value->len : -1}, sizeof(int32_t));
        if (value->ptr) buf_append(&bytes, *value);
    }
    base64_encode_url(&text, buf_str(&bytes));
    text.failed |= bytes.failed;
    buf_free(&bytes);
    return buf_keep(&text, a);
}

static bool read_values(str rest, size_t count, table_cursor *out) {
    for (size_t i = 0; i < count; i++) {
        if (rest.len < sizeof(int32_t)) return false;
        uint32_t len = load_u32(rest.ptr);
        rest = str_skip(rest, sizeof len);
        if (len == UINT32_MAX) continue;
        if (len > rest.len || !scan_best()->is_utf8((str){rest.ptr, len})) return false;
        out->values[i] = (str){rest.ptr, len};
        rest = str_skip(rest, len);
    }
    return !rest.len;
}

smew_status cursor_read(graphql_call *call, const char *argument, const sort_order *order, table_cursor *out,
                        smew_error *err) {
    table_read *r = call->context;
    const graphql_value *given = graphql_given(&call->step->arguments, argument);
    *out = (table_cursor){.is_given = given && given->text.len};
    if (!out->is_given) return SMEW_OK;
    buf decoded = {0};
    bool is_valid = base64_decode(&decoded, given->text);
    str bytes = buf_keep(&decoded, call->memory);
    cursor_head head = {0}, expected = head_of(r, order);
    if (is_valid && bytes.len >= sizeof head) memcpy(&head, bytes.ptr, sizeof head);
    if (head.position < 0 || head.position >= head.print.rows || head.order != expected.order ||
        !read_values(str_skip(bytes, sizeof head), order->count, out))
        return err_set(err, SMEW_INVALID, -1, "\"%s\" is not a cursor of this table with this orderBy.",
                       argument);
    out->position = head.position;

    table_print now;
    smew_status rc = cursor_take_print(r, head.print.rows, call->memory, &now, err);
    if (rc || (head.types == expected.types && is_same_print(&head.print, &now))) return rc;
    call->code = "CURSOR_EXPIRED";
    return err_set(
        err, SMEW_INVALID, -1,
        "The cursor has expired, because its table has been rewritten. Start again from the first page.");
}

static void put_test(bound_sql *b, const table_column *c, str comparison, str value) {
    sqlbuf_format(&b->sql, "$i $q ", c->name, comparison);
    bound_put_text(b, value);
    sqlbuf_format(&b->sql, "::$q", c->type);
}

/* For each key: beyond it OR (equal to it AND what the later keys say). No part of it can be NULL. */
void cursor_put_condition(bound_sql *b, const sort_order *order, const table_cursor *cursor, bool is_before) {
    for (size_t i = 0; i < order->count; i++) {
        const sort_key *key = &order->keys[i];
        str name = key->column->name, value = cursor->values[i];
        bool nulls_are_beyond = key->has_nulls_first == is_before;
        if (!value.ptr) {
            sqlbuf_format(&b->sql, "($i IS NOT NULL AND $q OR $i IS NULL AND ", name,
                          nulls_are_beyond ? STR("false") : STR("true"), name);
            continue;
        }
        sqlbuf_format(&b->sql, "($i IS NULL AND $q OR $i IS NOT NULL AND ", name,
                      nulls_are_beyond ? STR("true") : STR("false"), name);
        put_test(b, key->column, key->is_descending == is_before ? STR(">") : STR("<"), value);
        sqlbuf_raw(&b->sql, " OR ");
        put_test(b, key->column, STR("IS NOT DISTINCT FROM"), value);
        sqlbuf_raw(&b->sql, " AND ");
    }
    sqlbuf_format(&b->sql, "$i $q ", READ_POSITION, is_before ? STR("<") : STR(">"));
    bound_put_int(b, cursor->position);
    for (size_t i = 0; i < order->count; i++) sqlbuf_raw(&b->sql, ")");
}
