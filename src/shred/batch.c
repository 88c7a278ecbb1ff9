/* batch.c: reads the lanes that seal.c wrote. */
#include "shred/batch.h"

typedef struct {
    const char *next;
    arena *memory;
} cursor;

static uint32_t take_count(cursor *c) {
    c->next += sizeof(uint64_t);
    return (uint32_t)((const uint64_t *)(const void *)c->next)[-1];
}

static const batch_run *take_run(cursor *c, size_t count) {
    const batch_run *run = (const void *)c->next;
    c->next += sizeof *run + ((count * run->width + 7) & ~(size_t)7);
    return run;
}

#define UNPACK_FROM(type, out, run, count)                                                                   \
    for (size_t i = 0; i < (count); i++) (out)[i] = least + ((const type *)((run) + 1))[i]
#define UNPACK(out, run, count)                                                                              \
    switch ((run)->width) {                                                                                  \
    case 1: UNPACK_FROM(uint8_t, out, run, count); break;                                                    \
    case 2: UNPACK_FROM(uint16_t, out, run, count); break;                                                   \
    case 4: UNPACK_FROM(uint32_t, out, run, count); break;                                                   \
    case 8: UNPACK_FROM(uint64_t, out, run, count); break;                                                   \
    default:                                                                                                 \
        for (size_t i = 0; i < (count); i++) (out)[i] = least;                                               \
    }

static void *take_64(cursor *c, size_t count) {
    const batch_run *run = take_run(c, count);
    uint64_t *restrict out = arena_raw(c->memory, count, sizeof *out), least = (uint64_t)run->least;
    if (out) UNPACK(out, run, count)
    return out;
}

/* Leaves room for one more. */
static uint32_t *take_32(cursor *c, size_t count) {
    const batch_run *run = take_run(c, count);
    uint32_t *restrict out = arena_raw(c->memory, count + 1, sizeof *out), least = (uint32_t)run->least;
    if (out) UNPACK(out, run, count)
    return out;
}

static void take_present(cursor *c, column *out, bool may_repeat) {
    if (out->count == out->slots && !may_repeat) {
        take_run(c, out->count);
        return;
    }
    uint32_t *present = take_32(c, out->count);
    for (uint32_t i = 0; present && i < out->count; i++) present[i] += i;
    out->present = present;
}

static void take_texts(cursor *c, column *out) {
    out->text_count = take_count(c);
    if (out->text_count < out->count) out->codes = take_32(c, out->count);
    const uint32_t *lengths = take_32(c, out->text_count);
    str *texts = arena_raw(c->memory, out->text_count, sizeof *texts);
    if (!lengths || !texts) return;
    const char *p = c->next;
    for (uint32_t i = 0; i < out->text_count; p += lengths[i++]) texts[i] = (str){p, lengths[i]};
    out->texts = texts;
}

static void take_scalars(cursor *c, shred_kind kind, column *out) {
    if (kind_has_text(kind))
        take_texts(c, out);
    else if (kind == KIND_DOUBLE)
        out->doubles = take_64(c, out->count);
    else if (!kind_is_null(kind))
        out->integers = take_64(c, out->count);
}

static void take_lists(cursor *c, shred_kind kind, column *out) {
    uint32_t *offsets = take_32(c, out->count);
    column *elements = arena_alloc(c->memory, 1, sizeof *elements);
    if (!offsets || !elements) return;
    uint32_t slots = 0;
    for (uint32_t i = 0; i < out->count; i++) {
        uint32_t len = offsets[i];
        offsets[i] = slots;
        slots += len;
    }
    elements->slots = offsets[out->count] = slots;
    elements->count = take_count(c);
    take_present(c, elements, false);
    take_scalars(c, kind_of_elements(kind), elements);
    out->offsets = offsets;
    out->children = elements;
}

bool batch_read_column(const batch_header *batch, const batch_lane *lane, arena *a, column *out,
                       const uint32_t **spellings) {
    cursor c = {(const char *)batch + lane->offset, a};
    *out = (column){.slots = batch->rows, .count = lane->count};
    take_present(&c, out, lane->kind == KIND_DISPLACED);
    if (kind_has_elements(lane->kind))
        take_lists(&c, lane->kind, out);
    else
        take_scalars(&c, lane->kind, out);
    if (spellings && kind_is_timestamp(lane->kind)) *spellings = take_32(&c, out->count);
    return !a->failed;
}

static shred_value scalar_at(const column *c, shred_kind kind, uint32_t i) {
    if (c->texts) return shred_text_value(kind, column_text(c, i));
    if (c->doubles) return (shred_value){.real = c->doubles[i], .kind = kind};
    return (shred_value){.integer = c->integers ? c->integers[i] : 0, .kind = kind};
}

static const shred_value *spread_lists(const column *c, shred_kind kind, arena *a, shred_value *lists) {
    const column *child = c->children;
    shred_value *elements = arena_alloc(a, child->slots, sizeof *elements);
    if (!elements) return NULL;
    for (uint32_t i = 0; i < child->count; i++)
        elements[column_slot(child, i)] = scalar_at(child, kind_of_elements(kind), i);
    for (uint32_t i = 0; i < c->count; i++) {
        uint32_t start = c->offsets[i], end = c->offsets[i + 1], first = start;
        while (first < end && elements[first].kind == KIND_NULL) first++;
        lists[i] = (shred_value){
            .integer = start, .size = end - start, .kind = first < end ? kind : KIND_EMPTY_LIST};
    }
    return elements;
}

bool batch_read_values(const batch_header *batch, const batch_lane *lane, arena *a, batch_values *out) {
    column c;
    const uint32_t *spellings = NULL;
    shred_value *values = arena_raw(a, lane->count, sizeof *values);
    uint32_t *rows = arena_raw(a, lane->count, sizeof *rows);
    if (!values || !rows || !batch_read_column(batch, lane, a, &c, &spellings)) return false;
    *out = (batch_values){.values = values, .rows = rows, .count = lane->count};
    for (uint32_t i = 0; i < lane->count; i++) rows[i] = c.present ? c.present[i] : i;
    if (c.children) return (out->elements = spread_lists(&c, lane->kind, a, values)) != NULL;
    for (uint32_t i = 0; i < lane->count; i++) {
        values[i] = scalar_at(&c, lane->kind, i);
        if (spellings) values[i].size = spellings[i];
    }
    return true;
}
