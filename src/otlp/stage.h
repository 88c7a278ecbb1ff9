/* stage.h: where a decoder puts what it reads, until it becomes rows.
 *
 * A record is laid out as soon as it ends, and its memory is used again. Its row is held, because its
 * metric, scope and resource may follow it in the input, and a fault may yet void them all. */
#pragma once
#include "otlp/layout.h"
#include "otlp/log_records.h"
#include "shred/shredder.h"

/* Set what the layout asks for, and zero the rest. */
typedef struct {
    otlp_layout layout;
    otlp_logs *logs;        /* if set, it takes the records, and there are no rows */
    buf rows;               /* those held */
    arena envelope, record; /* messages */
    bool in_record;
    buf bytes; /* for a decoder's own use */
} otlp_stage;

void stage_free(otlp_stage *s);

/* An element of a FIELD_ROWS while it is read. */
typedef struct {
    otlp_message *message; /* NULL if out of memory, as below; the builder has then failed */
    size_t rows_before, rejects_before;
} stage_element;

stage_element stage_open(otlp_stage *s, const otlp_schema *schema, const buf *rejects);

/* Lays the element out. `source` is its bytes, which go to the rejects if `repair` says what was mended.
 * Returns a fault, or NULL. */
const char *stage_close(otlp_stage *s, const otlp_schema *schema, stage_element element, str source,
                        const char *repair, buf *rejects);

/* Gives up the record in hand, which costs no other. */
void stage_reject_record(otlp_stage *s, shred_reject reject, buf *rejects);

size_t stage_row_count(const otlp_stage *s);

/* Keeps only the first `count` of the rows held. */
void stage_drop_rows(otlp_stage *s, size_t count);

/* Hands the held rows to the builder, or drops them, and gives their number. */
uint32_t stage_settle(otlp_stage *s, bool keep);

/* Ids and other bytes as a slot holds them. The builder owns the text. */
str stage_hex(otlp_stage *s, str bytes);
str stage_base64(otlp_stage *s, str bytes);
str stage_copy(otlp_stage *s, str text);

static inline otlp_message *stage_new_message(otlp_stage *s, size_t slots) {
    otlp_message *m =
        arena_take(s->in_record ? &s->record : &s->envelope, sizeof *m + slots * sizeof(otlp_slot));
    if (m)
        *m = (otlp_message){0};
    else
        s->layout.builder->failed = true;
    return m;
}

/* Whether giving this field would replace a value. */
static inline bool stage_replaces(const otlp_schema *schema, const otlp_message *m, const otlp_field *f) {
    uint32_t self = 1u << f->number, rivals = f->flags & FIELD_ONEOF ? schema->oneof & ~self : 0;
    return m->present & (f->message || f->flags & FIELD_REPEATED ? rivals : rivals | self);
}

static inline otlp_slot *stage_claim(const otlp_schema *schema, otlp_message *m, const otlp_field *f) {
    m->present = (f->flags & FIELD_ONEOF ? m->present & ~schema->oneof : m->present) | 1u << f->number;
    return &m->slots[f->number];
}

/* The message to read the field's next value into: a new element, or the one to merge with. */
static inline otlp_message *stage_inner(otlp_stage *s, const otlp_schema *schema, otlp_message *m,
                                        const otlp_field *f) {
    bool had = otlp_has(m, f->number);
    if (had && !(f->flags & FIELD_REPEATED)) return m->slots[f->number].first;
    otlp_message *inner = stage_new_message(s, f->message ? f->message->field_count : 1);
    if (!inner) return NULL;
    otlp_slot *slot = stage_claim(schema, m, f);
    *(had ? &slot->last->next : &slot->first) = inner;
    return slot->last = inner;
}

/* The slot for the next value of a field that is no message. The caller must fill it, or give up. */
static inline otlp_slot *stage_slot(otlp_stage *s, const otlp_schema *schema, otlp_message *m,
                                    const otlp_field *f) {
    if (!(f->flags & FIELD_REPEATED)) return stage_claim(schema, m, f);
    otlp_message *element = stage_inner(s, schema, m, f);
    return element ? element->slots : NULL;
}

/* The decoders have a short way for a pair of a key and a scalar. `depth` is that of the field's message. */
static inline bool stage_may_be_plain_pair(const otlp_field *f, unsigned depth) {
    return f->message == &otlp_pair_schema && depth + 2 <= OTLP_MAX_NESTING;
}

static inline void stage_fill_pair(otlp_message *pair, str key, otlp_message *any, unsigned kind) {
    any->present = 1u << kind;
    pair->present = 1u << PAIR_KEY | 1u << PAIR_VALUE;
    pair->slots[PAIR_KEY].text = key;
    pair->slots[PAIR_VALUE].first = any;
}
