#include "gateway/arweave/row.h"

#include <stdlib.h>

int row_compare_bytes(str a, str b) {
    int order = a.len && b.len ? memcmp(a.ptr, b.ptr, a.len < b.len ? a.len : b.len) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

int row_compare(const void *left, const void *right) {
    const arweave_row *a = left, *b = right;
    if (row_is_pending(a) != row_is_pending(b)) return row_is_pending(a) ? 1 : -1;
    row_number first = row_is_pending(a) ? ROW_INDEXED_AT : ROW_HEIGHT,
               last = row_is_pending(a) ? ROW_INDEXED_AT : ROW_IS_ITEM;
    for (row_number n = first; n <= last; n++)
        if (a->numbers[n] != b->numbers[n]) return a->numbers[n] < b->numbers[n] ? -1 : 1;
    return row_compare_bytes(a->texts[ROW_ID], b->texts[ROW_ID]);
}

static int compare_values(const void *a, const void *b) {
    return row_compare_bytes(*(const str *)a, *(const str *)b);
}

value_set value_set_of(str *values, size_t count) {
    size_t kept = 0;
    if (count) qsort(values, count, sizeof *values, compare_values);
    for (size_t i = 0; i < count; i++)
        if (!kept || !str_equal(values[kept - 1], values[i])) values[kept++] = values[i];
    return (value_set){true, values, kept};
}

static bool has(const value_set *set, str value) {
    return value.ptr && set->count && bsearch(&value, set->values, set->count, sizeof value, compare_values);
}

void query_continue_after(arweave_query *q, const arweave_row *after) {
    int64_t height = after->numbers[ROW_HEIGHT];
    q->after = after;
    if (row_is_pending(after)) {
        if (!q->is_descending) q->high = ROW_NONE;
    } else if (q->is_descending) {
        q->has_pending = false;
        if (height < q->high) q->high = height;
    } else if (height > q->low) {
        q->low = height;
    }
}

static bool has_tag(str tags, const tag_filter *filter) {
    for (str name, value; row_take_text(&tags, &name) && row_take_text(&tags, &value);)
        if (str_equal(name, filter->name) && has(&filter->values, value)) return true;
    return false;
}

bool query_matches(const arweave_query *q, const arweave_row *row) {
    if (row->numbers[ROW_HEIGHT] < q->low || row->numbers[ROW_HEIGHT] > q->high) return false;
    if (q->is_base_only && row->numbers[ROW_IS_ITEM]) return false;
    for (size_t i = 0; i < ROW_KEYS; i++)
        if (q->keys[i].is_given && !has(&q->keys[i], row->texts[i])) return false;
    for (size_t i = 0; i < q->tag_count; i++)
        if (!has_tag(row->texts[ROW_TAGS], &q->tags[i])) return false;
    return !q->after || (q->is_descending ? row_compare(row, q->after) < 0 : row_compare(row, q->after) > 0);
}

/* Seven bits to a byte, of one more than the number, so that ROW_NONE takes one byte. */
static void put_number(buf *out, int64_t number) {
    uint64_t rest = (uint64_t)number + 1;
    for (; rest > 0x7f; rest >>= 7) buf_put(out, (char)(rest | 0x80));
    buf_put(out, (char)rest);
}

static bool take_number(str *rest, int64_t *out) {
    uint64_t value = 0;
    for (size_t i = 0; i < rest->len && i < 10; i++) {
        value |= (uint64_t)(rest->ptr[i] & 0x7f) << 7 * i;
        if (rest->ptr[i] & 0x80) continue;
        *rest = str_skip(*rest, i + 1);
        *out = (int64_t)(value - 1);
        return true;
    }
    return false;
}

void row_put_text(buf *out, str text) {
    put_number(out, text.ptr ? (int64_t)text.len : ROW_NONE);
    buf_append(out, text);
}

bool row_take_text(str *rest, str *out) {
    int64_t len;
    if (!take_number(rest, &len) || (len != ROW_NONE && (uint64_t)len > rest->len)) return false;
    *out = len == ROW_NONE ? (str){0} : (str){rest->ptr, (size_t)len};
    *rest = str_skip(*rest, out->len);
    return true;
}

void row_pack(const arweave_row *row, buf *out) {
    put_number(out, row->may_have_twin);
    for (size_t i = 0; i < ROW_NUMBERS; i++) put_number(out, row->numbers[i]);
    for (size_t i = 0; i < ROW_TEXTS; i++) row_put_text(out, row->texts[i]);
}

bool row_unpack(str *rest, arweave_row *out) {
    int64_t has_twin = 0;
    bool is_whole = take_number(rest, &has_twin);
    for (size_t i = 0; i < ROW_NUMBERS && is_whole; i++) is_whole = take_number(rest, &out->numbers[i]);
    for (size_t i = 0; i < ROW_TEXTS && is_whole; i++) is_whole = row_take_text(rest, &out->texts[i]);
    out->source = SOURCE_PARQUET;
    out->may_have_twin = has_twin;
    return is_whole;
}
