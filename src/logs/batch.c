#include <stdlib.h>

#include "logs/buckets.h"
#include "logs/series.h"

/* A length before each value; and an element's entries in the arrays that the encoder is given. */
enum { LENGTH_BYTES = 4, ROW_WEIGHT = 64, PARAM_WEIGHT = 28, SEPARATOR_WEIGHT = 4, BUCKET_WEIGHT = 512 };

static pooled *pool(log_batch *b, str text) {
    if (!text.ptr) return NULL;
    pooled **quick = text.len == 1 ? &b->one_byte_texts[(uint8_t)*text.ptr] : NULL;
    pooled *found = quick ? *quick : lookup_get(&b->texts, NULL, text);
    if (found || !(found = arena_alloc(&b->memory, 1, sizeof *found + text.len + COLUMN_TEXT_PADDING)))
        return found;
    found->text = (str){memcpy(found + 1, text.ptr, text.len), text.len};
    b->weight += text.len + 4 * sizeof *found;
    if (quick)
        *quick = found;
    else if (!lookup_add(&b->texts, NULL, found->text, found))
        b->memory.failed = true;
    return found;
}

static inline bool is_text(const pooled *kept, str text) {
    if (!kept || !text.ptr) return !kept && !text.ptr;
    if (kept->text.len != text.len) return false;
    return !text.len || (*kept->text.ptr == *text.ptr && (text.len == 1 || str_equal(kept->text, text)));
}

static inline bool fits(const shape *s, const log_record *r, int64_t hour, uint32_t own_bits) {
    if (s->hour != hour || s->own_bits != own_bits || s->param_count != r->param_count ||
        s->separator_count != r->separator_count || memcmp(s->numbers, r->numbers, sizeof s->numbers) != 0)
        return false;
    for (size_t i = 0; i < r->separator_count; i++)
        if (!is_text(s->separators[i], r->separators[i])) return false;
    for (size_t i = 0; i < TEXT_COUNT; i++)
        if (!is_text(s->texts[i], r->texts[i])) return false;
    return true;
}

static bucket *find_bucket(log_batch *b, const shape *s) {
    bucket wanted = {s->hour, !(s->own_bits >> OWN_TRACE_ID & 1),
                     .template_id = s->numbers[NUMBER_TEMPLATE_ID]};
    str key = {(const char *)&wanted, offsetof(bucket, param_count)};
    bucket *found = lookup_get(&b->bucket_index, NULL, key);
    if (found || !(found = arena_raw(&b->memory, 1, sizeof *found))) return found;
    *found = wanted;
    b->weight += BUCKET_WEIGHT;
    buf_write(&b->buckets, &found, sizeof found);
    key.ptr = (const char *)found;
    return !b->buckets.failed && lookup_add(&b->bucket_index, NULL, key, found) ? found : NULL;
}

static shape *find_shape(log_batch *b, const log_record *r, int64_t hour, uint32_t own_bits) {
    size_t size = sizeof(shape) + r->separator_count * sizeof(pooled *), skipped = offsetof(shape, hour);
    b->key.len = 0;
    shape *wanted = buf_push(&b->key, size);
    if (!wanted) return NULL;
    wanted->hour = hour;
    memcpy(wanted->numbers, r->numbers, sizeof wanted->numbers);
    for (size_t i = 0; i < TEXT_COUNT; i++) wanted->texts[i] = pool(b, r->texts[i]);
    wanted->own_bits = own_bits;
    wanted->param_count = (uint32_t)r->param_count;
    wanted->separator_count = r->separator_count;
    for (size_t i = 0; i < r->separator_count; i++)
        wanted->separators[i] = pool(b, r->separators[i].ptr ? r->separators[i] : STR(""));
    if (b->memory.failed) return NULL;

    shape *found = lookup_get(&b->shapes, NULL, str_skip(buf_str(&b->key), skipped));
    if (found || !(found = arena_raw(&b->memory, 1, size))) return found;
    memcpy(found, wanted, size);
    b->weight += size + ROW_WEIGHT;
    const shape *first = b->first_shape = b->first_shape ? b->first_shape : found;
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        b->varied_numbers |= (uint32_t)(found->numbers[i] != first->numbers[i]) << i;
    for (size_t i = 0; i < TEXT_COUNT; i++)
        b->varied_texts |= (uint32_t)(found->texts[i] != first->texts[i]) << i;
    found->bucket = find_bucket(b, found);
    str key = {(const char *)found + skipped, size - skipped};
    return found->bucket && lookup_add(&b->shapes, NULL, key, found) ? found : NULL;
}

static const shape *shape_of(log_batch *b, const log_record *r) {
    int64_t hour = record_effective_time(r->marks) / NANOS_PER_HOUR;
    uint32_t own_bits = 0;
    for (size_t i = 0; i < OWN_COUNT; i++) own_bits |= (uint32_t)(r->own[i].ptr != NULL) << i;
    shape **recent = b->recent[(uint64_t)r->numbers[NUMBER_TEMPLATE_ID] % BATCH_RECENT_SETS];
    for (size_t way = 0; way < BATCH_RECENT_WAYS && recent[way]; way++)
        if (fits(recent[way], r, hour, own_bits)) return recent[way];
    memmove(recent + 1, recent, (BATCH_RECENT_WAYS - 1) * sizeof *recent);
    return *recent = find_shape(b, r, hour, own_bits);
}

static inline char *put_value(char *out, uint32_t head, str value) {
    memcpy(out, &head, sizeof head);
    if (value.len) memcpy(out + sizeof head, value.ptr, value.len);
    return out + sizeof head + value.len;
}

smew_status batch_add(log_batch *b, const log_record *r, smew_error *err) {
    const shape *s = shape_of(b, r);
    if (!s) return err_no_memory(err);
    bucket *into = s->bucket;
    size_t bytes = r->param_count * PARAM_HEAD_BYTES;
    for (size_t i = 0; i < r->param_count; i++) bytes += r->params[i].len;
    if (!buf_reserve(&into->params, bytes + COLUMN_TEXT_PADDING)) return err_no_memory(err);
    char *out = into->params.ptr + into->params.len;
    for (size_t i = 0; i < r->param_count; i++)
        out = put_value(out, (uint32_t)r->params[i].len << 8 | r->tags[i], r->params[i]);
    into->params.len += bytes;
    b->plain_bytes += bytes - r->param_count * PARAM_HEAD_BYTES + sizeof(float) +
                      (r->own[OWN_ATTRIBUTES].ptr ? 0 : strlen("[]"));

    for (uint32_t bits = s->own_bits; bits; bits &= bits - 1) {
        int i = __builtin_ctz(bits);
        size_t size = LENGTH_BYTES + r->own[i].len;
        if (!buf_reserve(&into->own[i], size + COLUMN_TEXT_PADDING)) return err_no_memory(err);
        put_value(into->own[i].ptr + into->own[i].len, (uint32_t)r->own[i].len, r->own[i]);
        into->own[i].len += size;
        bytes += size;
        b->plain_bytes += r->own[i].len;
    }
    bucket_row row = {.shape = s};
    memcpy(row.marks, r->marks, sizeof row.marks);
    buf_write(&into->rows, &row, sizeof row);
    into->param_count += r->param_count;
    into->separator_count += r->separator_count;
    b->rows++;
    b->weight += bytes + ROW_WEIGHT + r->param_count * PARAM_WEIGHT + r->separator_count * SEPARATOR_WEIGHT;
    return buf_status(&into->rows, err);
}

static int by_hour_and_template(const void *left, const void *right) {
    const bucket *a = *(bucket *const *)left, *b = *(bucket *const *)right;
    if (a->hour != b->hour) return a->hour < b->hour ? -1 : 1;
    if (a->is_untraced != b->is_untraced) return a->is_untraced ? 1 : -1;
    return (a->template_id > b->template_id) - (a->template_id < b->template_id);
}

bool batch_next_hour(log_batch *b, batch_group *group) {
    bucket **buckets = BUF_ITEMS(b->buckets, bucket *);
    size_t count = BUF_COUNT(b->buckets, bucket *);
    if (group->to == count) return false;
    if (!group->to) qsort(buckets, count, sizeof *buckets, by_hour_and_template);
    *group = (batch_group){buckets[group->to]->hour, group->to, group->to, 0};
    for (; group->to < count && buckets[group->to]->hour == group->hour; group->to++)
        group->rows += (uint32_t)BUF_COUNT(buckets[group->to]->rows, bucket_row);
    return true;
}

batch_group batch_whole(const log_batch *b) {
    return (batch_group){.to = BUF_COUNT(b->buckets, bucket *), .rows = (uint32_t)b->rows};
}

void batch_clear(log_batch *b) {
    for (size_t i = 0; i < BUF_COUNT(b->buckets, bucket *); i++) {
        bucket *each = BUF_ITEMS(b->buckets, bucket *)[i];
        buf_free(&each->rows);
        buf_free(&each->params);
        for (size_t j = 0; j < OWN_COUNT; j++) buf_free(&each->own[j]);
    }
    b->rows = b->plain_bytes = b->weight = b->buckets.len = 0;
    b->first_shape = NULL;
    b->varied_numbers = b->varied_texts = 0;
    lookup_free(&b->texts);
    lookup_free(&b->shapes);
    lookup_free(&b->bucket_index);
    b->texts = b->shapes = b->bucket_index = (lookup){0};
    memset(b->one_byte_texts, 0, sizeof b->one_byte_texts);
    memset(b->recent, 0, sizeof b->recent);
    arena_reset(&b->memory);
}

void batch_free(log_batch *b) {
    batch_clear(b);
    buf *const bufs[] = {&b->buckets, &b->key, &b->values, &b->codes, &b->places, &b->offsets};
    for (size_t i = 0; i < COUNT_OF(bufs); i++) buf_free(bufs[i]);
    arena_free(&b->memory);
}
