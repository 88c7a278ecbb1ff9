/* cursor.c: a cursor is the base64url of a cursor_head, and then each value after its length, which is -1 for
 * NULL. */
#include "gateway/tables/cursor.h"

#include "base/base64.h"
#include "base/hash.h"
#include "shred/scan.h"

typedef struct {
    uint32_t order; /* a hash of the table's name and the keys */
    uint32_t types; /* of the keys */
    int64_t position;
    table_print print;
} cursor_head;

static cursor_head head_of(const table_read *r, const sort_order *order) {
    cursor_head head = {.order = print_hash(0, r->step->field->name)};
    for (const sort_key *key = order->keys; key < order->keys + order->count; key++) {
        head.order =
            print_hash(head.order + 2U * key->is_descending + key->has_nulls_first, key->column->name);
        head.types = print_hash(head.types, key->column->type);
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

    bool fits;
    smew_status rc = print_check(r, &head.print, call->memory, &fits, err);
    if (rc || (fits && head.types == expected.types)) return rc;
    call->code = "CURSOR_EXPIRED";
    return err_set(err, SMEW_INVALID, -1,
                   "The cursor has expired, because rows of its table have moved or changed. Start again "
                   "from the first page.");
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
