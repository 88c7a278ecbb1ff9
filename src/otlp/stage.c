#include "otlp/stage.h"

#include "base/base64.h"
#include "base/hash.h"

/* Every row repeats its envelope, so a small input could ask for a huge batch. Real telemetry has less than
 * one value for each byte of its protobuf. */
enum { FREE_VALUES = 1 << 16, VALUES_PER_BYTE = 32 };

typedef struct {
    struct {
        uint32_t first, count; /* in the layout's cells */
    } parts[PART_COUNT];
    uint32_t values; /* cells and lists' elements */
    bool has_schema_url;
} held_row;

void stage_free(otlp_stage *s) {
    layout_free(&s->layout);
    buf_free(&s->rows);
    buf_free(&s->bytes);
    arena_free(&s->envelope);
    arena_free(&s->record);
}

size_t stage_row_count(const otlp_stage *s) {
    return s->logs ? BUF_COUNT(s->logs->records, otlp_log) - s->logs->settled : BUF_COUNT(s->rows, held_row);
}

void stage_drop_rows(otlp_stage *s, size_t count) { s->rows.len = count * sizeof(held_row); }

stage_element stage_open(otlp_stage *s, const otlp_schema *schema, const buf *rejects) {
    s->in_record = schema->part == PART_RECORD;
    if (s->in_record) arena_reset(&s->record);
    if (schema->part == PART_RESOURCE) {
        arena_reset(&s->envelope);
        if (!s->layout.builder->rows && !s->rows.len)
            layout_forget_nodes(&s->layout); /* perhaps a new batch */
    }
    return (stage_element){stage_new_message(s, schema->field_count), stage_row_count(s), rejects->len};
}

/* Rejects stay in the order of their first bytes, so an element's goes before those from inside it. */
static void insert_reject(buf *rejects, size_t at, shred_reject reject) {
    if (!buf_push(rejects, sizeof reject)) return;
    memmove(rejects->ptr + at + sizeof reject, rejects->ptr + at, rejects->len - sizeof reject - at);
    memcpy(rejects->ptr + at, &reject, sizeof reject);
}

const char *stage_close(otlp_stage *s, const otlp_schema *schema, stage_element element, str source,
                        const char *repair, buf *rejects) {
    otlp_layout *l = &s->layout;
    if (s->logs) {
        s->in_record = false;
        l->builder->failed |= s->bytes.failed;
        return otlp_logs_take(s->logs, schema, element.message, element.rows_before, source, repair);
    }
    if (repair)
        insert_reject(rejects, element.rejects_before,
                      (shred_reject){.record = source, .reason = repair, .stored = true});
    if (s->in_record) buf_write(&s->rows, &(held_row){0}, sizeof(held_row));
    s->in_record = false;
    l->builder->failed |= s->rows.failed || s->bytes.failed;
    if (stage_row_count(s) == element.rows_before) return NULL;

    size_t first = BUF_COUNT(l->cells, shred_cell), elements = BUF_COUNT(l->builder->elements, shred_value);
    layout_put(l, schema, element.message);
    uint32_t count = (uint32_t)(BUF_COUNT(l->cells, shred_cell) - first);
    elements = BUF_COUNT(l->builder->elements, shred_value) - elements;
    bool has_url = schema->part >= PART_SCOPE && count && otlp_text(element.message, ENVELOPE_SCHEMA_URL).len;
    uint64_t values = 0;
    for (size_t i = element.rows_before; i < stage_row_count(s); i++) {
        held_row *row = &BUF_ITEMS(s->rows, held_row)[i];
        row->parts[schema->part].first = (uint32_t)first;
        row->parts[schema->part].count = count - (has_url && row->has_schema_url); /* the scope's wins */
        row->has_schema_url |= has_url;
        values += row->values += count + (uint32_t)elements;
    }
    if (schema->part != PART_RESOURCE || values <= FREE_VALUES + VALUES_PER_BYTE * (uint64_t)source.len)
        return NULL;
    return "a resource's rows would pass the limit of 32 values for each byte of input";
}

void stage_reject_record(otlp_stage *s, shred_reject reject, buf *rejects) {
    s->in_record = false;
    if (s->logs) return otlp_logs_reject(s->logs, reject.reason, reject.record);
    reject.is_part = true;
    buf_write(rejects, &reject, sizeof reject);
}

uint32_t stage_settle(otlp_stage *s, bool keep) {
    shred_builder *b = s->layout.builder;
    const shred_cell *cells = BUF_ITEMS(s->layout.cells, shred_cell);
    if (s->logs) otlp_logs_settle(s->logs, keep);
    size_t count = stage_row_count(s);
    for (size_t i = 0; keep && i < count && !b->failed; i++) {
        const held_row *row = &BUF_ITEMS(s->rows, held_row)[i];
        for (otlp_part part = 0; part < PART_COUNT; part++)
            buf_write(&b->cells, cells + row->parts[part].first, row->parts[part].count * sizeof *cells);
        builder_end_row(b);
    }
    s->rows.len = s->layout.cells.len = 0;
    s->in_record = false;
    return (uint32_t)count;
}

str stage_copy(otlp_stage *s, str text) {
    shred_value copy = builder_copy_text(s->layout.builder, KIND_STRING, text);
    return copy.kind == KIND_STRING ? shred_value_text(&copy) : STR("");
}

/* Spreads the nibbles of four bytes over eight, and makes each a digit. */
static void put_hex(char *out, uint64_t bytes) {
    const uint64_t each_byte = 0x0101010101010101;
    bytes = (bytes | bytes << 16) & 0x0000ffff0000ffff;
    bytes = (bytes | bytes << 8) & 0x00ff00ff00ff00ff;
    uint64_t nibbles = (bytes >> 4 | bytes << 8) & each_byte * 15;
    uint64_t digits =
        nibbles + each_byte * '0' + ((nibbles + each_byte * 6) >> 4 & each_byte) * ('a' - '9' - 1);
    memcpy(out, &digits, sizeof digits);
}

str stage_hex(otlp_stage *s, str bytes) {
    char *text = arena_take(&s->layout.builder->batch_memory,
                            (2 * bytes.len + COLUMN_TEXT_PADDING + 15) & ~(size_t)15);
    if (!text) return STR("");
    size_t done = 0;
    for (; done + 4 <= bytes.len; done += 4) put_hex(text + 2 * done, load_u32(bytes.ptr + done));
    uint32_t last = 0;
    if (done < bytes.len) memcpy(&last, bytes.ptr + done, bytes.len - done);
    put_hex(text + 2 * done, last); /* what is too much lands in the padding */
    return (str){text, 2 * bytes.len};
}

str stage_base64(otlp_stage *s, str bytes) {
    buf *text = &s->layout.scratch;
    text->len = 0;
    base64_encode(text, bytes);
    return stage_copy(s, buf_str(text));
}
