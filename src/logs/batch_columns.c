/* batch_columns.c: a batch's buckets as columns, one at a time, in arrays that each column uses again. */
#include "base/hash.h"
#include "logs/buckets.h"
#include "logs/series.h"

typedef struct {
    log_batch *batch;
    bucket *const *first, *const *end;
    uint32_t rows;
    column whole, element, members[2];
} builder;

#define EACH_BUCKET(c, k) for (bucket *const *(k) = (c)->first; (k) < (c)->end; (k)++)
#define EACH_ROW(k, row)                                                                                     \
    for (const bucket_row *(row) = BUF_ITEMS((*(k))->rows, bucket_row),                                      \
                          *rows_end = (row) + BUF_COUNT((*(k))->rows, bucket_row);                           \
         (row) < rows_end; (row)++)

static const char no_attributes[2 + COLUMN_TEXT_PADDING] = "[]";

static void *room(buf *b, size_t count, size_t size) {
    b->len = 0;
    return buf_reserve(b, count * size + 1) ? b->ptr : NULL;
}

static bool build_same_text(builder *c, str value) {
    c->whole = (column){.slots = c->rows};
    if (!value.ptr) return true;
    str *text = room(&c->batch->values, 1, sizeof(str) + value.len + COLUMN_TEXT_PADDING);
    uint32_t *codes = room(&c->batch->codes, c->rows, sizeof *codes);
    if (!text || !codes) return false;
    *text = (str){memcpy(text + 1, value.ptr, value.len), value.len};
    memset(codes, 0, c->rows * sizeof *codes);
    c->whole = (column){c->rows, c->rows, .texts = text, .text_count = 1, .codes = codes};
    return true;
}

static bool build_number(builder *c, unsigned index) {
    int64_t *out = room(&c->batch->values, c->rows, sizeof *out);
    if (!out) return false;
    c->whole = (column){c->rows, c->rows, .integers = out};
    if (c->batch->varied_numbers >> index & 1) {
        EACH_BUCKET(c, k) EACH_ROW(k, row) *out++ = row->shape->numbers[index];
    } else {
        int64_t value = c->batch->first_shape->numbers[index];
        for (uint32_t i = 0; i < c->rows; i++) out[i] = value;
    }
    return true;
}

static bool build_confidence(builder *c) {
    double *out = room(&c->batch->values, c->rows, sizeof *out);
    if (!out) return false;
    c->whole = (column){c->rows, c->rows, .doubles = out};
    EACH_BUCKET(c, k) EACH_ROW(k, row) {
        float confidence;
        memcpy(&confidence, &(uint32_t){(uint32_t)row->shape->numbers[NUMBER_CONFIDENCE]}, sizeof confidence);
        *out++ = confidence;
    }
    return true;
}

static bool build_mark(builder *c, record_place place) {
    int64_t *values = room(&c->batch->values, c->rows, sizeof *values);
    uint32_t *present = room(&c->batch->places, c->rows, sizeof *present), slot = 0, count = 0;
    if (!values || !present) return false;
    if (place.kind == PLACE_EFFECTIVE_TIME) {
        EACH_BUCKET(c, k) EACH_ROW(k, row) values[count++] = record_effective_time(row->marks);
    } else if (place.index != MARK_OBSERVED_TIME) {
        EACH_BUCKET(c, k) EACH_ROW(k, row) values[count++] = row->marks[place.index];
    } else {
        EACH_BUCKET(c, k) EACH_ROW(k, row) {
            present[count] = slot++;
            values[count] = row->marks[place.index];
            count += values[count] != 0;
        }
    }
    c->whole = (column){c->rows, count, present, .integers = values};
    return true;
}

/* A column numbers its texts in the order that it meets them. */
static void begin_codes(log_batch *b) {
    b->era++;
    b->values.len = 0;
}

static inline uint32_t code_of(log_batch *b, pooled *text) {
    if (text->era != b->era) {
        *text = (pooled){text->text, b->era, (uint32_t)BUF_COUNT(b->values, str)};
        buf_write(&b->values, &text->text, sizeof text->text);
    }
    return text->code;
}

static column coded(const log_batch *b, uint32_t slots, uint32_t count, const uint32_t *present) {
    return (column){slots,
                    count,
                    present,
                    .texts = BUF_ITEMS(b->values, str),
                    .text_count = (uint32_t)BUF_COUNT(b->values, str),
                    .codes = BUF_ITEMS(b->codes, uint32_t)};
}

static bool build_text(builder *c, unsigned index, bool is_required) {
    log_batch *b = c->batch;
    if (!(b->varied_texts >> index & 1)) {
        const pooled *only = b->first_shape->texts[index];
        return build_same_text(c, only ? only->text : is_required ? STR("[]") : (str){0});
    }
    uint32_t *codes = room(&b->codes, c->rows, sizeof *codes), slot = 0, count = 0;
    uint32_t *present = room(&b->places, c->rows, sizeof *present);
    if (!codes || !present) return false;
    begin_codes(b);
    pooled none = {{no_attributes, 2}, .era = 0}, *fallback = is_required ? &none : NULL;
    EACH_BUCKET(c, k) EACH_ROW(k, row) {
        pooled *text = row->shape->texts[index] ? row->shape->texts[index] : fallback;
        if (text) {
            present[count] = slot;
            codes[count++] = code_of(b, text);
        }
        slot++;
    }
    c->whole = coded(b, c->rows, count, present);
    return !b->values.failed;
}

static bool build_own(builder *c, unsigned index, bool is_required) {
    str *texts = room(&c->batch->values, c->rows, sizeof *texts);
    uint32_t *present = room(&c->batch->places, c->rows, sizeof *present), slot = 0, count = 0;
    if (!texts || !present) return false;
    EACH_BUCKET(c, k) {
        const char *next = (*k)->own[index].ptr;
        if (!next && !is_required) {
            slot += (uint32_t)BUF_COUNT((*k)->rows, bucket_row);
            continue;
        }
        EACH_ROW(k, row) {
            present[count] = slot++;
            if (next && row->shape->own_bits >> index & 1) {
                texts[count] = (str){next + sizeof(uint32_t), load_u32(next)};
                next += sizeof(uint32_t) + texts[count++].len;
            } else if (is_required) {
                texts[count++] = (str){no_attributes, 2};
            }
        }
    }
    c->whole = (column){c->rows, count, present, .texts = texts, .text_count = count};
    return true;
}

static uint32_t *begin_list(builder *c) {
    uint32_t *offsets = room(&c->batch->offsets, c->rows + 1, sizeof *offsets);
    if (offsets) *offsets = 0;
    c->whole = (column){c->rows, c->rows, .offsets = offsets, .children = &c->element};
    return offsets;
}

static bool build_params(builder *c) {
    uint32_t total = 0, *offsets = begin_list(c);
    EACH_BUCKET(c, k) total += (uint32_t)(*k)->param_count;
    str *values = room(&c->batch->values, total, sizeof *values);
    int64_t *tags = room(&c->batch->codes, total, sizeof *tags);
    if (!offsets || !values || !tags) return false;
    c->members[0] = (column){total, total, .integers = tags};
    c->members[1] = (column){total, total, .texts = values, .text_count = total};
    c->element = (column){total, total, .children = c->members};
    EACH_BUCKET(c, k) {
        const char *next = (*k)->params.ptr;
        for (size_t i = 0; i < (*k)->param_count; i++) {
            uint32_t head = load_u32(next);
            *tags++ = head & 0xff;
            *values++ = (str){next + PARAM_HEAD_BYTES, head >> 8};
            next += PARAM_HEAD_BYTES + (head >> 8);
        }
        EACH_ROW(k, row) offsets[1] = offsets[0] + row->shape->param_count, offsets++;
    }
    return true;
}

static bool build_separators(builder *c) {
    log_batch *b = c->batch;
    uint32_t total = 0, *offsets = begin_list(c);
    EACH_BUCKET(c, k) total += (uint32_t)(*k)->separator_count;
    uint32_t *codes = room(&b->codes, total, sizeof *codes);
    if (!offsets || !codes) return false;
    begin_codes(b);
    const shape *last = NULL;
    EACH_BUCKET(c, k) EACH_ROW(k, row) {
        uint32_t count = (uint32_t)row->shape->separator_count;
        if (row->shape == last)
            memcpy(codes, codes - count, count * sizeof *codes);
        else
            for (uint32_t i = 0; i < count; i++) codes[i] = code_of(b, row->shape->separators[i]);
        last = row->shape;
        codes += count;
        offsets[1] = offsets[0] + count;
        offsets++;
    }
    c->element = coded(b, total, total, NULL);
    return !b->values.failed;
}

static bool build(builder *c, const parquet_field *field, record_place place, str tenant) {
    switch (place.kind) {
    case PLACE_TENANT: return build_same_text(c, tenant);
    case PLACE_NUMBER:
        return place.index == NUMBER_CONFIDENCE ? build_confidence(c) : build_number(c, place.index);
    case PLACE_TEXT: return build_text(c, place.index, field->is_required);
    case PLACE_OWN: return build_own(c, place.index, field->is_required);
    case PLACE_PARAMS: return build_params(c);
    case PLACE_SEPARATORS: return build_separators(c);
    default: return build_mark(c, place);
    }
}

smew_status batch_encode(log_batch *b, const batch_group *group, str tenant, parquet_encoder *encoder,
                         smew_error *err) {
    bucket *const *buckets = BUF_ITEMS(b->buckets, bucket *);
    builder c = {b, buckets + group->from, buckets + group->to, .rows = group->rows};
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < series_data.schema.count && !rc; i++)
        rc = build(&c, &series_data.schema.fields[i], series_data.places[i], tenant)
                 ? parquet_encode_column(encoder, &c.whole, 1, err)
                 : err_no_memory(err);
    return rc;
}
