#include "otlp/protobuf.h"

#include <inttypes.h>
#include <stdlib.h>

#include "otlp/stage.h"
#include "otlp/wire.h"
#include "shred/scan.h"

struct otlp_protobuf {
    shred_builder builder;
    otlp_stage stage;
    buf *rejects;
    const char *repair; /* what was mended in the element in hand */
    const char *fault, *fault_at;
    const otlp_field *fault_field; /* if the fault is in a known field */
};

static const char too_deep[] = OTLP_TOO_DEEP;
static const char *const wire_faults[] = {
    [WIRE_CUT] = "a field runs past the end of its message",
    [WIRE_LONG_VARINT] = "a number is longer than 10 bytes",
    [WIRE_BAD_TAG] = "a field's number or wire type is invalid",
};

otlp_protobuf *otlp_protobuf_new(otlp_signal signal, uint32_t max_depth) {
    otlp_protobuf *d = calloc(1, sizeof *d);
    if (!d) return NULL;
    d->stage.layout.builder = &d->builder;
    d->stage.layout.signal = signal;
    d->stage.layout.max_depth = max_depth;
    return d;
}

void otlp_protobuf_divert(otlp_protobuf *d, otlp_logs *logs) { d->stage.logs = logs; }

void otlp_protobuf_free(otlp_protobuf *d) {
    if (!d) return;
    builder_free(&d->builder);
    stage_free(&d->stage);
    free(d);
}

static bool fail(otlp_protobuf *d, const char *at, const otlp_field *f, const char *fault) {
    d->fault = fault;
    d->fault_at = at;
    d->fault_field = f;
    return false;
}

static inline wire_type wire_type_of(otlp_type type) {
    if (type >= FIELD_STRING) return WIRE_BYTES;
    return type < FIELD_FIXED32 ? WIRE_VARINT : type == FIELD_FIXED32 ? WIRE_FIXED32 : WIRE_FIXED64;
}

/* As in every protobuf library, a 32-bit field takes the low bits of a longer varint. */
static inline uint64_t number_of(otlp_type type, uint64_t bits) {
    uint32_t low = (uint32_t)bits;
    switch (type) {
    case FIELD_BOOL: return bits != 0;
    case FIELD_UINT32: return low;
    case FIELD_ENUM: return (uint64_t)(int64_t)(int32_t)low;
    case FIELD_SINT32: return (uint64_t)(int64_t)(int32_t)(low >> 1 ^ -(low & 1));
    default: return bits;
    }
}

static __attribute__((noinline)) str checked_text(otlp_protobuf *d, str text) {
    if (scan_best()->is_utf8(text)) return text;
    d->stage.bytes.len = 0;
    scan_append_mended(&d->stage.bytes, text);
    d->repair = "a string has invalid UTF-8";
    str mended = stage_copy(&d->stage, buf_str(&d->stage.bytes));
    if (d->stage.logs) otlp_logs_note_mended(d->stage.logs, mended, text);
    return mended;
}

/* Most text is short and ASCII. The slice's padding allows a look past its end. */
static inline str text_of(otlp_protobuf *d, str text) {
    unsigned ascii = scan_first_set(otlp_block_at(text.ptr) < 0);
    if (ascii < text.len && ascii == sizeof(scan_block))
        ascii += scan_first_set(otlp_block_at(text.ptr + ascii) < 0);
    return ascii >= text.len ? text : checked_text(d, text);
}

static inline bool put_scalar(otlp_protobuf *d, const otlp_schema *schema, otlp_message *m,
                              const otlp_field *f, const wire_field *value) {
    otlp_slot *slot = stage_slot(&d->stage, schema, m, f);
    str bytes = {value->bytes, value->bits};
    if (!slot) return fail(d, value->bytes, f, "out of memory");
    if (f->type == FIELD_STRING)
        slot->text = text_of(d, bytes);
    else if (f->type < FIELD_STRING)
        slot->bits = number_of(f->type, value->bits);
    else
        slot->text = f->type == FIELD_BYTES ? stage_base64(&d->stage, bytes) : stage_hex(&d->stage, bytes);
    return true;
}

static bool read_packed(otlp_protobuf *d, const otlp_schema *schema, otlp_message *m, const otlp_field *f,
                        wire_cursor c) {
    while (c.next < c.end) {
        const char *start = c.next;
        wire_field value = {.type = wire_type_of(f->type)};
        wire_status status = wire_read_value(&c, &value);
        if (status) return fail(d, start, f, wire_faults[status]);
        if (!put_scalar(d, schema, m, f, &value)) return false;
    }
    return true;
}

/* Most of the input is attributes of one form: a short key, then a value that is one scalar. For any other
 * bytes, good or bad, this gives false and leaves the pair empty. */
static inline bool read_plain_pair(otlp_protobuf *d, wire_cursor c, otlp_message *pair) {
    enum { KEY_TAG = PAIR_KEY << 3 | WIRE_BYTES, VALUE_TAG = PAIR_VALUE << 3 | WIRE_BYTES, HEADERS = 4 };
    const int8_t *bytes = (const int8_t *)c.next; /* a length of more than one byte reads as negative */
    ptrdiff_t size = c.end - c.next;
    if (size <= HEADERS || bytes[0] != KEY_TAG || bytes[1] < 0 || HEADERS + bytes[1] >= size) return false;
    str key = {c.next + 2, (uint8_t)bytes[1]};
    if (bytes[2 + key.len] != VALUE_TAG || HEADERS + bytes[1] + bytes[3 + key.len] != size) return false;

    wire_field value;
    c.next += HEADERS + key.len;
    if (wire_read_field(&c, &value) || c.next != c.end || value.number > ANY_DOUBLE) return false;
    const otlp_field *f = &otlp_any_schema.fields[value.number];
    otlp_message *any =
        value.type == wire_type_of(f->type) ? stage_new_message(&d->stage, value.number + 1) : NULL;
    if (!any) return false;
    if (value.number == ANY_STRING)
        any->slots[ANY_STRING].text = text_of(d, (str){value.bytes, value.bits});
    else
        any->slots[value.number].bits = number_of(f->type, value.bits);
    stage_fill_pair(pair, text_of(d, key), any, value.number);
    return true;
}

static bool read_message(otlp_protobuf *d, wire_cursor c, const otlp_schema *schema, otlp_message *m,
                         unsigned depth);

static bool read_rows_element(otlp_protobuf *d, wire_cursor c, const otlp_schema *schema, unsigned depth) {
    const char *outer_repair = d->repair;
    str source = str_between(c.next, c.end);
    d->repair = NULL;
    stage_element element = stage_open(&d->stage, schema, d->rejects);
    if (!element.message) return fail(d, c.next, NULL, "out of memory");
    if (read_message(d, c, schema, element.message, depth)) {
        const char *fault = stage_close(&d->stage, schema, element, source, d->repair, d->rejects);
        if (fault) return fail(d, c.next, NULL, fault);
    } else if (schema->part == PART_RECORD && d->fault == too_deep) {
        stage_reject_record(&d->stage, (shred_reject){.record = source, .reason = too_deep}, d->rejects);
    } else {
        return false;
    }
    d->repair = outer_repair;
    return true;
}

static bool read_message(otlp_protobuf *d, wire_cursor c, const otlp_schema *schema, otlp_message *m,
                         unsigned depth) {
    if (depth > OTLP_MAX_NESTING) return fail(d, c.next, NULL, too_deep);
    size_t rows_before = schema->part == PART_METRIC ? stage_row_count(&d->stage) : 0;
    for (bool ok = true; ok;) {
        const char *start = c.next;
        if (start == c.end) return true;
        wire_field value;
        wire_status status = wire_read_field(&c, &value);
        if (status) return fail(d, start, NULL, wire_faults[status]);
        if (value.number >= schema->field_count || !schema->fields[value.number].type) continue;

        const otlp_field *f = &schema->fields[value.number];
        wire_cursor inside = {value.bytes, c.next};
        if (value.type != wire_type_of(f->type)) {
            bool is_packed = value.type == WIRE_BYTES && f->flags & FIELD_REPEATED;
            ok = is_packed ? read_packed(d, schema, m, f, inside)
                           : fail(d, start, f, "a field has the wrong wire type");
        } else if (f->type < FIELD_MESSAGE) {
            ok = put_scalar(d, schema, m, f, &value);
        } else if (f->type == FIELD_ROWS) {
            ok = read_rows_element(d, inside, f->message, depth + 1);
        } else {
            if (schema->part == PART_METRIC && stage_replaces(schema, m, f))
                stage_drop_rows(&d->stage, rows_before);
            otlp_message *inner = stage_inner(&d->stage, schema, m, f);
            if (inner && stage_may_be_plain_pair(f, depth) && read_plain_pair(d, inside, inner)) continue;
            ok = inner ? read_message(d, inside, f->message, inner, depth + 1)
                       : fail(d, start, f, "out of memory");
        }
    }
    return false;
}

/* Steps over one frame's length or one top-level field; the first has the number 0. If it cannot, it moves
 * nothing, and sets *fault unless more input may help. */
static bool step(wire_cursor *c, otlp_position *at, wire_field *field, const char **fault) {
    size_t rest = (size_t)(c->end - c->next), size = sizeof at->frame_left;
    *fault = NULL;
    if (at->is_framed && !at->frame_left) {
        if (rest < size) return false;
        at->frame_left = __builtin_bswap32(load_u32(c->next));
        *field = (wire_field){0};
    } else {
        bool has_whole_frame = at->is_framed && at->frame_left <= rest;
        wire_cursor inside = {c->next, has_whole_frame ? c->next + at->frame_left : c->end};
        wire_status status = wire_read_field(&inside, field);
        if (status && (status != WIRE_CUT || has_whole_frame))
            *fault = wire_faults[status];
        else if (field->type == WIRE_BYTES && field->bits > SHRED_MAX_RECORD)
            *fault = "a resource is larger than the limit of 256 MiB";
        if (status || *fault) return false;
        size = (size_t)(inside.next - c->next);
        at->frame_left -= at->is_framed ? (uint32_t)size : 0;
    }
    c->next += size;
    at->offset += size;
    return true;
}

size_t otlp_protobuf_cut(str text, otlp_position *at, bool *is_bad) {
    wire_cursor c = {text.ptr, text.ptr + text.len};
    wire_field field;
    const char *fault;
    while (step(&c, at, &field, &fault)) continue;
    *is_bad = fault != NULL;
    return (size_t)(c.next - text.ptr);
}

static bool read_slice(otlp_protobuf *d, const shred_slice *slice, otlp_position at) {
    const otlp_field *resources = otlp_resources(d->stage.layout.signal);
    wire_cursor c = {slice->text.ptr, slice->text.ptr + slice->text.len};
    wire_field field;
    const char *fault;
    for (const char *start = c.next; step(&c, &at, &field, &fault); start = c.next) {
        if (field.number != resources->number) continue;
        if (field.type != WIRE_BYTES) return fail(d, start, resources, "a field has the wrong wire type");
        d->repair = NULL;
        bool ok = read_rows_element(d, (wire_cursor){field.bytes, c.next}, resources->message, 0);
        stage_settle(&d->stage, ok);
        if (!ok) return false;
    }
    if (fault) return fail(d, c.next, NULL, fault);
    return (c.next == c.end && !(slice->is_last && at.frame_left)) || fail(d, c.end, NULL, "it is cut short");
}

smew_status otlp_protobuf_decode(otlp_protobuf *d, const shred_slice *slice, otlp_position at,
                                 shred_output *out, smew_error *err) {
    *out = (shred_output){
        .batches = out->batches, .pieces = out->pieces, .rejects = out->rejects, .consumed = slice->text.len};
    out->batches.len = out->pieces.len = out->rejects.len = 0;
    d->rejects = &out->rejects;
    smew_status rc = builder_begin(&d->builder, err);
    if (rc) return rc;
    bool ok = read_slice(d, slice, at);
    if (builder_has_failed(&d->builder)) return err_no_memory(err);
    if (!ok) {
        uint64_t offset = at.offset + (uint64_t)(d->fault_at - slice->text.ptr);
        str field = d->fault_field ? otlp_field_name(d->fault_field) : STR("");
        err_fill(err, SMEW_INVALID, (int64_t)offset, "%s%s%.*s%s, at offset %" PRIu64, d->fault,
                 field.len ? " (" : "", STR_ARG(field), field.len ? ")" : "", offset);
        if (field.len)
            err_hint(err, "It may hold another signal than %s.", otlp_signal_name(d->stage.layout.signal));
        return SMEW_INVALID;
    }
    if (d->builder.rows) {
        buf_write(&out->pieces, &(shred_piece){SHRED_ROWS, d->builder.rows, 0}, sizeof(shred_piece));
        rc = builder_seal(&d->builder, &out->batches, err);
    }
    return !rc && (out->pieces.failed || out->rejects.failed) ? err_no_memory(err) : rc;
}
