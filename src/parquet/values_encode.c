/* values_encode.c: writes a run of a chunk's values in the encoding that values_load chose. */
#include "parquet/delta.h"
#include "parquet/values.h"

static unsigned index_width(const values *v) { return bits_needed((v->stored.count - 1) | 1); }

/* The most bits that a value takes, or 0 if that depends on the value. */
static unsigned fixed_bits(const values *v) {
    if (v->encoding == FORMAT_RLE_DICTIONARY) return index_width(v);
    return v->type == FORMAT_BOOLEAN ? 1 : 8 * (unsigned)v->size;
}

size_t values_fitting(const values *v, size_t first, size_t bytes) {
    size_t bits = fixed_bits(v), left = v->count - first;
    if (bits) return 8 * bytes / bits < left ? 8 * bytes / bits : left;
    size_t count = 0;
    for (size_t size = 0; count < left; count++) {
        size += sizeof(uint32_t) + v->stored.texts[first + count].len;
        if (size > bytes) break;
    }
    return count;
}

uint64_t values_size(const values *v, size_t first, size_t count) {
    if (fixed_bits(v)) return (count * fixed_bits(v) + 7) / 8;
    uint64_t size = count * sizeof(uint32_t);
    for (size_t i = first; i < first + count; i++) size += v->stored.texts[i].len;
    return size;
}

static void put_booleans(const int64_t *words, size_t count, buf *page) {
    if (!buf_reserve(page, count / 8 + 1)) return;
    char *out = page->ptr + page->len;
    for (size_t first = 0; first < count; first += 8) {
        int64_t byte = 0;
        for (size_t bit = 0; bit < 8 && first + bit < count; bit++) byte |= words[first + bit] << bit;
        *out++ = (char)byte;
    }
    page->len += (count + 7) / 8;
}

/* The texts' bytes end to end, `with_lengths` each after its length. */
static inline void put_texts(const str *texts, size_t count, bool with_lengths, buf *page) {
    enum { STEP = COLUMN_TEXT_PADDING };
    size_t size = with_lengths ? count * sizeof(uint32_t) : 0;
    for (size_t i = 0; i < count; i++) size += texts[i].len;
    if (!buf_reserve(page, size + STEP)) return;
    char *out = page->ptr + page->len;
    for (size_t i = 0; i < count; i++) {
        str text = texts[i];
        if (with_lengths) {
            memcpy(out, &(uint32_t){(uint32_t)text.len}, sizeof(uint32_t));
            out += sizeof(uint32_t);
        }
        if (text.len <= 2 * STEP) { /* two copies of a fixed size are much faster than a call */
            size_t second = text.len < STEP ? 0 : STEP;
            memcpy(out, text.ptr, STEP);
            memcpy(out + second, text.ptr + second, STEP);
        } else {
            memcpy(out, text.ptr, text.len);
        }
        out += text.len;
    }
    page->len += size;
}

static void put_low_halves(const int64_t *words, size_t count, buf *page) {
    if (!buf_reserve(page, count * sizeof(int32_t))) return;
    char *out = page->ptr + page->len;
    for (size_t i = 0; i < count; i++) memcpy(out + i * sizeof(int32_t), words + i, sizeof(int32_t));
    page->len += count * sizeof(int32_t);
}

static void put_plain(const values *v, size_t first, size_t count, buf *page) {
    if (!count) return;
    switch (v->type) {
    case FORMAT_BOOLEAN: put_booleans(v->stored.words + first, count, page); break;
    case FORMAT_INT32:
    case FORMAT_FLOAT: put_low_halves(v->stored.words + first, count, page); break;
    case FORMAT_INT64:
    case FORMAT_DOUBLE: buf_write(page, v->stored.words + first, count * sizeof(int64_t)); break;
    case FORMAT_BYTE_ARRAY: put_texts(v->stored.texts + first, count, true, page); break;
    case FORMAT_FIXED_LEN_BYTE_ARRAY:
        for (size_t i = first; i < first + count; i++) buf_append(page, v->stored.texts[i]);
        break;
    }
}

/* DELTA_BYTE_ARRAY in which no text shares a prefix with the one before. DELTA_LENGTH_BYTE_ARRAY is the
 * same without those zeros, but Spark 3.5 silently reads wrong values from it. */
static void put_lengths_then_bytes(values *v, const str *texts, size_t count, buf *page) {
    page->failed |= !buf_reserve(&v->scratch, count * sizeof(int64_t));
    if (page->failed) return;
    int64_t *lengths = memset(v->scratch.ptr, 0, count * sizeof(int64_t));
    delta_encode(page, lengths, count, true);
    for (size_t i = 0; i < count; i++) lengths[i] = (int64_t)texts[i].len;
    delta_encode(page, lengths, count, true);
    put_texts(texts, count, false, page);
}

void values_encode(values *v, size_t first, size_t count, buf *page) {
    switch (v->encoding) {
    case FORMAT_RLE_DICTIONARY:
        buf_put(page, (char)index_width(v));
        rle_start(&v->rle, page, index_width(v));
        rle_put_values(&v->rle, BUF_ITEMS(v->indices, uint32_t) + first, count);
        rle_finish(&v->rle);
        break;
    case FORMAT_DELTA_BINARY_PACKED:
        if (v->field->kind == PARQUET_UTC_NANOS)
            delta_encode_nanos(page, v->stored.words + first, count);
        else
            delta_encode(page, v->stored.words + first, count, v->type == FORMAT_INT32);
        break;
    case FORMAT_DELTA_BYTE_ARRAY: put_lengths_then_bytes(v, v->stored.texts + first, count, page); break;
    default: put_plain(v, first, count, page);
    }
}

void values_encode_dictionary(const values *v, buf *page) { put_plain(v, 0, v->stored.count, page); }
