/* values_summary.c: what lets a reader skip values without decoding them: their bounds and bloom filter. */
#include "parquet/bloom.h"
#include "parquet/values.h"

static bounds bounds_of_integers(const values *v, values_array array) {
    /* Flipping the sign bit gives unsigned numbers their order. Those of 32 bits are sign-extended. */
    int64_t flip = v->field->kind == PARQUET_UINT32 || v->field->kind == PARQUET_UINT64 ? INT64_MIN : 0;
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (const int64_t *word = array.words, *end = word + array.count; word < end; word++) {
        min = (*word ^ flip) < min ? *word ^ flip : min;
        max = (*word ^ flip) > max ? *word ^ flip : max;
    }
    return bounds_of_range(min ^ flip, max ^ flip, v->size);
}

bounds values_bounds(const values *v, values_array array) {
    bool is_typed = v->field->kind == PARQUET_TYPED;
    switch (v->type) {
    case FORMAT_BYTE_ARRAY: /* a part of a JSON text is not JSON, as a bound must be */
        return bounds_of_texts(array.texts, array.count,
                               is_typed &&
                                   (v->field->type.scalar != COLUMN_JSON || v->field->cuts_json_bounds));
    case FORMAT_FIXED_LEN_BYTE_ARRAY:
        return is_typed ? bounds_of_decimals(array.texts, array.count)
                        : bounds_of_texts(array.texts, array.count, false);
    case FORMAT_FLOAT:
    case FORMAT_DOUBLE: return bounds_of_reals(array.words, array.count, v->size);
    default: return bounds_of_integers(v, array);
    }
}

/* The dictionary's entries that these values use. False if memory runs out. */
static bool entries_used(values *v, size_t first, size_t count, values_array *out) {
    size_t entries = v->stored.count;
    if (!buf_reserve(&v->scratch, entries * (sizeof(str) + 1))) return false;
    char *is_used = memset(v->scratch.ptr + entries * sizeof(str), 0, entries);
    const uint32_t *indices = BUF_ITEMS(v->indices, uint32_t) + first;
    for (size_t i = 0; i < count; i++) is_used[indices[i]] = true;

    int64_t *words = BUF_ITEMS(v->scratch, int64_t);
    str *texts = BUF_ITEMS(v->scratch, str);
    *out = (values_array){.words = words, .texts = texts};
    for (size_t i = 0; i < entries; i++) {
        if (is_used[i] && v->stored.words) words[out->count++] = v->stored.words[i];
        if (is_used[i] && !v->stored.words) texts[out->count++] = v->stored.texts[i];
    }
    return true;
}

bounds values_page_bounds(values *v, size_t first, size_t count) {
    if (count == v->count) return v->bounds;
    values_array array = {.count = count};
    if (v->encoding == FORMAT_RLE_DICTIONARY) {
        if (!entries_used(v, first, count, &array)) return (bounds){0};
    } else if (v->stored.words) {
        array.words = v->stored.words + first;
    } else {
        array.texts = v->stored.texts + first;
    }
    return values_bounds(v, array);
}

bool values_fill_bloom(const values *v, buf *bits) {
    if (!bloom_start(bits, v->stored.count)) return false;
    for (size_t i = 0; i < v->stored.count; i++) {
        if (v->stored.words)
            bloom_add(bits, v->stored.words + i, v->size);
        else
            bloom_add(bits, v->stored.texts[i].ptr, v->stored.texts[i].len);
    }
    bloom_shrink(bits);
    return true;
}
