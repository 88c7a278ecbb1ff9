/* shredding.h: shreds text in slices, as a load does, and writes down all that comes of it. However the
 * text is sliced, the transcript must be the same. For the unit test and the fuzz target. */
#pragma once
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "shred/scan.h"
#include "shred/shredder.h"
#include "shred/view.h"

typedef struct {
    shred_options shred;
    shred_plan_options plan;
    size_t first_slice, later_slices; /* bytes that each adds */
} shredding;

/* An outer object that is being streamed. */
typedef struct {
    size_t first_batch;
    buf fields; /* const batch_header * */
    uint64_t object_rows_before;
} open_object;

typedef struct {
    shredder *shredder;
    arena memory;
    buf batches; /* const batch_header * */
    buf outers;  /* for each batch, the shred_outer[SHRED_MAX_EXPLODE] that have closed around it */
    open_object open[SHRED_MAX_EXPLODE];
    size_t level;
    buf rejects;
    uint64_t rows, object_rows, childless;
    bool starts_badly;
} transcriber;

typedef shred_outer outer_levels[SHRED_MAX_EXPLODE];

static inline const batch_header *keep_batch(transcriber *t, const void *bytes) {
    const batch_header *batch = bytes;
    return (const void *)arena_copy(&t->memory, (str){bytes, batch->size}).ptr;
}

static inline void close_object(transcriber *t) {
    open_object *object = &t->open[--t->level];
    shred_outer outer = {(const void *)arena_copy(&t->memory, buf_str(&object->fields)).ptr,
                         BUF_COUNT(object->fields, const batch_header *)};
    for (size_t i = object->first_batch; i < BUF_COUNT(t->outers, outer_levels); i++)
        BUF_ITEMS(t->outers, outer_levels)[i][SHRED_MAX_EXPLODE - 1 - t->level] = outer;
    t->childless += outer.count && t->object_rows == object->object_rows_before;
    buf_free(&object->fields);
}

static inline void note_piece(transcriber *t, const shred_piece *piece, const shred_output *out) {
    if (piece->kind == SHRED_OPEN) {
        t->open[t->level++] = (open_object){BUF_COUNT(t->outers, outer_levels), {0}, t->object_rows};
    } else if (piece->kind == SHRED_CLOSE) {
        close_object(t);
    } else {
        const batch_header *batch = keep_batch(t, out->batches.ptr + piece->offset);
        buf_write(piece->kind == SHRED_ROWS ? &t->batches : &t->open[t->level - 1].fields, &batch,
                  sizeof batch);
        if (piece->kind == SHRED_FIELDS) return;
        buf_push(&t->outers, sizeof(outer_levels));
        t->rows += batch->rows;
        t->object_rows += piece->object_rows;
    }
}

static inline void join_outers(transcriber *t) {
    buf joined = {0};
    smew_error err;
    for (size_t i = 0; i < BUF_COUNT(t->outers, outer_levels); i++) {
        const batch_header **batch = &BUF_ITEMS(t->batches, const batch_header *)[i];
        const shred_outer *outers = BUF_ITEMS(t->outers, outer_levels)[i];
        size_t skipped = 0;
        while (skipped < SHRED_MAX_EXPLODE && !outers[skipped].count) skipped++;
        if (skipped == SHRED_MAX_EXPLODE) continue;
        assert(
            !shred_join(t->shredder, *batch, outers + skipped, SHRED_MAX_EXPLODE - skipped, &joined, &err));
        *batch = keep_batch(t, joined.ptr);
    }
    buf_free(&joined);
}

/* Returns how much it consumed. The slice gets a block of its own, so that reading past it is caught. */
static inline size_t shred_one(transcriber *t, str text, size_t from, size_t to, shred_state *state) {
    char *padded = calloc(to - from + SCAN_PADDING, 1);
    assert(padded);
    memcpy(padded, text.ptr + from, to - from);
    shred_slice slice = {{padded, to - from}, '\n', to == text.len, to < text.len && text.ptr[to] == '{'};
    shred_output out = {0};
    smew_error err;
    assert(!shred(t->shredder, &slice, *state, &out, &err));
    assert(!out.too_large && (!slice.is_last || out.consumed == slice.text.len));
    for (size_t i = 0; i < BUF_COUNT(out.pieces, shred_piece); i++)
        note_piece(t, &BUF_ITEMS(out.pieces, shred_piece)[i], &out);
    const char *earlier = padded;
    for (size_t i = 0; i < BUF_COUNT(out.rejects, shred_reject); i++) {
        shred_reject r = BUF_ITEMS(out.rejects, shred_reject)[i];
        assert(earlier <= r.record.ptr && r.record.ptr + r.record.len <= padded + out.consumed);
        assert(!r.fault_at || (r.record.ptr <= r.fault_at && r.fault_at <= padded + out.consumed));
        earlier = r.record.ptr;
        buf_printf(&t->rejects, "%s %zu+%zu, at %td: %s\n", r.stored ? "repaired" : "rejected",
                   from + (size_t)(r.record.ptr - padded), r.record.len,
                   r.fault_at ? r.fault_at - r.record.ptr : -1, r.reason);
    }
    t->childless += out.childless;
    t->starts_badly |= out.starts_badly;
    *state = out.state;
    shred_output_free(&out);
    free(padded);
    return out.consumed;
}

static inline void put_scalar(buf *out, const column *c, column_scalar type, uint32_t i) {
    char digits[NUMBER_TEXT_MAX];
    if (type == COLUMN_VARCHAR) {
        assert(scan_scalar.is_utf8(column_text(c, i)));
        json_put_string(out, column_text(c, i));
    } else if (type == COLUMN_JSON) {
        bool is_json = scan_scalar.is_utf8(column_text(c, i)) && json_put_compact(out, column_text(c, i));
        assert(is_json);
    } else if (type == COLUMN_DOUBLE) {
        buf_write(out, digits, number_write_double(digits, c->doubles[i]));
    } else {
        buf_write(out, digits,
                  number_write_integer(digits, type == COLUMN_DECIMAL ? c->decimals[i] : c->integers[i]));
    }
}

static inline void put_column(buf *out, const column *c, column_type type, uint64_t first_row) {
    for (uint32_t i = 0, element = 0; i < c->count; i++) {
        assert(column_slot(c, i) < c->slots && (!i || column_slot(c, i - 1) < column_slot(c, i)));
        buf_printf(out, " %" PRIu64 ":", first_row + column_slot(c, i));
        if (!type.list) put_scalar(out, c, type.scalar, i);
        for (uint32_t slot = type.list ? c->offsets[i] : 0; type.list && slot < c->offsets[i + 1]; slot++) {
            if (element < c->children->count && column_slot(c->children, element) == slot)
                put_scalar(out, c->children, type.scalar, element++);
            buf_put(out, ',');
        }
    }
}

static inline void put_table(buf *out, transcriber *t, const shred_plan_options *options) {
    const batch_header **batches = BUF_ITEMS(t->batches, const batch_header *);
    size_t count = BUF_COUNT(t->batches, const batch_header *);
    shred_plan plan = {0};
    smew_error err;
    for (size_t i = 0; i < count; i++) assert(!fields_survey(&plan.fields, batches[i], &err));
    if (plan_columns(&plan, options, &err)) {
        buf_printf(out, "%s\n", err.message);
        plan_free(&plan);
        return;
    }
    for (size_t i = 0; i < count; i++) assert(!view_count_extra(&plan, batches[i], &t->memory, &err));
    shred_extra_counts extra = plan.extra_counts;
    assert(plan.may_need_extra || !(extra.displaced + extra.rounded + extra.misfits + extra.without_column));
    assert(!plan_finish(&plan, false, &err));
    shred_view *views = arena_raw(&t->memory, count, sizeof *views);
    for (size_t i = 0; i < count; i++) assert(!view_open(&views[i], &plan, batches[i], &t->memory, &err));
    for (size_t c = 0; c < plan_written_count(&plan); c++) {
        const shred_column *written = plan_written(&plan, c);
        buf_printf(out, "%.*s %s", STR_ARG(written->name), column_type_name(written->type));
        for (size_t i = 0, row = 0; i < count; row += batches[i++]->rows) {
            column values;
            assert(!view_column(&views[i], written, &t->memory, &values, &err));
            put_column(out, &values, written->type, row);
        }
        buf_put(out, '\n');
    }
    plan_free(&plan);
}

/* The caller frees the transcript. */
static inline buf transcribe(str text, const shredding *how) {
    transcriber t = {.shredder = shredder_new(&how->shred)};
    shred_state state = {0};
    for (size_t from = 0, to = how->first_slice;; to += how->later_slices) {
        from += shred_one(&t, text, from, to < text.len ? to : text.len, &state);
        if (to >= text.len) break;
    }
    buf out = {0};
    assert(t.level == 0);
    join_outers(&t);
    put_table(&out, &t, &how->plan);
    buf_append(&out, buf_str(&t.rejects));
    buf_printf(&out, "%" PRIu64 " rows, %" PRIu64 " from objects, %" PRIu64 " childless%s\n", t.rows,
               t.object_rows, t.childless, t.starts_badly ? ", starts badly" : "");
    shredder_free(t.shredder);
    arena_free(&t.memory);
    buf_free(&t.batches);
    buf_free(&t.outers);
    buf_free(&t.rejects);
    return out;
}
