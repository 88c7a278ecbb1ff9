/* arguments.c: a field's arguments as a query, and the gateway's cursors, which are JSON arrays in base64url.
 */
#include <inttypes.h>
#include <jansson.h>

#include "base/base64.h"
#include "gateway/arweave/merge.h"

enum { DEFAULT_PAGE = 10, MAX_PAGE = 1000, MAX_VALUES = 10000, MAX_TAG_FILTERS = 100 };

static int64_t page_size(const graphql_value *arguments) {
    const graphql_value *first = graphql_given(arguments, "first");
    int64_t size = first ? db_int(first->text) : DEFAULT_PAGE;
    return size < MAX_PAGE ? size : MAX_PAGE;
}

uint64_t arguments_most_rows(const graphql_step *edges) {
    int64_t size = page_size(&edges->parent->arguments);
    return size < 0 ? 0 : (uint64_t)size;
}

/* It has no ptr if the text is malformed. */
static str decode(str text, arena *a) {
    buf bytes = {0};
    while (text.len && text.ptr[text.len - 1] == '=') text.len--;
    bool is_valid = base64_decode(&bytes, text);
    str kept = buf_keep(&bytes, a);
    return is_valid ? kept : (str){0};
}

/* From a list, or from a single value. It stops counting past the limit. */
static value_set read_set(const graphql_value *list, bool is_encoded, size_t *total, arena *a) {
    buf values = {0};
    for (const graphql_value *item = list->kind == GRAPHQL_LIST ? list->first : list;
         item && ++*total <= MAX_VALUES; item = item == list ? NULL : item->next) {
        str value = is_encoded ? decode(item->text, a) : item->text;
        if (value.ptr) buf_write(&values, &value, sizeof value);
    }
    str kept = buf_keep(&values, a);
    return value_set_of((str *)(void *)kept.ptr, kept.len / sizeof(str));
}

static smew_status read_filters(const graphql_value *arguments, arena *a, arweave_query *q, smew_error *err) {
    static const char *const lists[] = {
        [ROW_ID] = "ids", [ROW_OWNER_ADDRESS] = "owners", [ROW_TARGET] = "recipients"};
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const graphql_value *list = graphql_given(arguments, lists[i]);
        if (list && list->first) q->keys[i] = read_set(list, true, &total, a);
    }
    const graphql_value *id = graphql_given(arguments, "id"),
                        *parents = graphql_find(arguments, STR("bundledIn"));
    if (id) q->keys[ROW_ID] = read_set(id, true, &total, a);
    if (!parents) parents = graphql_find(arguments, STR("parent"));
    q->is_base_only = parents && parents->kind == GRAPHQL_NULL;
    if (parents && !q->is_base_only) q->keys[ROW_PARENT] = read_set(parents, true, &total, a);

    const graphql_value *list = graphql_given(arguments, "tags");
    tag_filter *tags = arena_raw(a, MAX_TAG_FILTERS, sizeof *tags);
    q->tags = tags;
    for (const graphql_value *tag = list && tags ? list->first : NULL; tag; tag = tag->next) {
        if (q->tag_count == MAX_TAG_FILTERS)
            return err_set(err, SMEW_LIMIT, -1, "There are over %d tag filters.", MAX_TAG_FILTERS);
        tags[q->tag_count++] = (tag_filter){graphql_given(tag, "name")->text,
                                            read_set(graphql_given(tag, "values"), false, &total, a)};
    }
    return total <= MAX_VALUES ? SMEW_OK
                               : err_set(err, SMEW_LIMIT, -1, "The filters have over %d values.", MAX_VALUES);
}

static void read_heights(const graphql_value *range, arweave_query *q) {
    const graphql_value *min = range ? graphql_given(range, "min") : NULL,
                        *max = range ? graphql_given(range, "max") : NULL;
    if (min && db_int(min->text) > 0) q->low = db_int(min->text);
    if (max && db_int(max->text) >= 0) q->high = db_int(max->text);
    q->has_pending = q->low == 0 && q->high == INT64_MAX;
}

static bool read_number(const json_t *json, bool may_be_null, int64_t *out) {
    *out = json_is_integer(json) ? json_integer_value(json) : ROW_NONE;
    return (*out >= 0 && *out < INT64_MAX) || (may_be_null && json_is_null(json));
}

static bool read_place(const json_t *json, bool is_block, arena *a, arweave_row *out) {
    int64_t *n = out->numbers;
    if (json_array_size(json) != (is_block ? 1 : 5) ||
        !read_number(json_array_get(json, 0), !is_block, &n[ROW_HEIGHT]))
        return false;
    if (is_block) return true;
    const json_t *is_item = json_array_get(json, 2), *id = json_array_get(json, 3);
    n[ROW_IS_ITEM] = json_is_true(is_item);
    if (json_is_string(id)) out->texts[ROW_ID] = decode(str_of(json_string_value(id)), a);
    return read_number(json_array_get(json, 1), row_is_pending(out), &n[ROW_INDEX]) &&
           json_is_boolean(is_item) && out->texts[ROW_ID].ptr &&
           read_number(json_array_get(json, 4), !row_is_pending(out), &n[ROW_INDEXED_AT]);
}

static smew_status read_cursor(graphql_call *call, bool is_blocks, arweave_query *q, smew_error *err) {
    const graphql_value *given = graphql_given(&call->step->arguments, "after");
    if (!given || strspn(given->text.ptr, " \t\r\n\f\v") == given->text.len) return SMEW_OK;
    arweave_row *after = arena_alloc(call->memory, 1, sizeof *after);
    if (!after) return err_no_memory(err);
    str text = decode(given->text, call->memory);
    json_t *json = text.ptr ? json_loadb(text.ptr, text.len, 0, NULL) : NULL;
    bool is_valid = read_place(json, is_blocks, call->memory, after);
    json_decref(json);
    if (!is_valid) {
        call->code = "GRAPHQL_VALIDATION_FAILED";
        return err_set(err, SMEW_INVALID, -1, "Invalid %s cursor", is_blocks ? "block" : "transaction");
    }
    int64_t height = after->numbers[ROW_HEIGHT];
    if (!is_blocks) query_continue_after(q, after);
    if (is_blocks && q->is_descending && height <= q->high) q->high = height - 1;
    if (is_blocks && !q->is_descending && height >= q->low) q->low = height + 1;
    return SMEW_OK;
}

smew_status arguments_read(graphql_call *call, bool is_blocks, arweave_query *out, smew_error *err) {
    const graphql_value *arguments = &call->step->arguments;
    int64_t size = page_size(arguments);
    if (size < 0) return err_set(err, SMEW_INVALID, -1, "\"first\" cannot be negative.");
    *out = (arweave_query){.high = INT64_MAX,
                           .is_descending = graphql_text_is(graphql_given(arguments, "sort"), "HEIGHT_DESC"),
                           .limit = (size_t)size};
    read_heights(graphql_given(arguments, is_blocks ? "height" : "block"), out);
    smew_status rc = read_filters(arguments, call->memory, out, err);
    return rc ? rc : read_cursor(call, is_blocks, out, err);
}

void arguments_put_cursor(buf *out, const arweave_row *row, bool is_block) {
    const int64_t *n = row->numbers;
    buf json = {0};
    if (row_is_pending(row))
        buf_append(&json, STR("[null,null"));
    else
        buf_printf(&json, is_block ? "[%" PRId64 : "[%" PRId64 ",", n[ROW_HEIGHT]);
    if (!is_block) {
        if (!row_is_pending(row)) buf_printf(&json, "%" PRId64, n[ROW_INDEX]);
        buf_printf(&json, ",%s,\"", n[ROW_IS_ITEM] ? "true" : "false");
        base64_encode_url(&json, row->texts[ROW_ID]);
        buf_printf(&json, "\",%" PRId64, n[ROW_INDEXED_AT]);
    }
    buf_put(&json, ']');
    base64_encode_url(out, buf_str(&json));
    out->failed |= json.failed;
    buf_free(&json);
}
