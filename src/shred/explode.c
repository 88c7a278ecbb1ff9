#include "shred/explode.h"

typedef struct {
    size_t first, count; /* in the held cells */
    uint32_t outer;      /* the object around it, from 1 */
} held_object;

static const char *read_element(exploder *e, const char *p, unsigned level, unsigned nesting, uint32_t outer);

void explode_note_repair(exploder *e, str record) {
    if (!e->json->repair) return;
    shred_reject reject = {.record = record, .reason = e->json->repair, .stored = true};
    buf_write(e->rejects, &reject, sizeof reject);
    e->json->repair = NULL;
}

/* Moves the cells pushed since `mark` out of the builder. */
static held_object hold(exploder *e, size_t mark, uint32_t outer) {
    buf *pushed = &e->json->builder->cells;
    held_object held = {BUF_COUNT(e->cells, shred_cell), (pushed->len - mark) / sizeof(shred_cell), outer};
    buf_append(&e->cells, str_skip(buf_str(pushed), mark));
    pushed->len = mark;
    return held;
}

static void hold_row(exploder *e, size_t mark, uint32_t outer, bool is_object) {
    held_object row = hold(e, mark, is_object ? outer : 0);
    buf_write(&e->rows, &row, sizeof row);
    e->object_rows += is_object;
}

/* A comment between elements belongs to neither, so it is noted by itself. */
static const char *skip_gap(exploder *e, const char *p) {
    for (;;) {
        while (json_is_space(*p)) p++;
        const char *after = json_comment_end(p, e->json->end);
        if (after == p) return p;
        shred_reject reject = {.record = str_between(p, after), .reason = "a comment", .is_comment = true};
        buf_write(e->rejects, &reject, sizeof reject);
        p = after;
    }
}

static const char *read_elements(exploder *e, const char *p, unsigned level, unsigned nesting,
                                 uint32_t outer) {
    p = skip_gap(e, p + 1);
    if (*p == ']') return p + 1;
    for (;; p = skip_gap(e, p + 1)) {
        if (!(p = read_element(e, p, level, nesting + 1, outer))) return NULL;
        p = skip_gap(e, p);
        if (*p == ']') return p + 1;
        if (*p != ',') return json_fail(e->json, p, "expected ',' or ']'");
    }
}

/* A format has no row for what lies off its path, but loses no records there. */
static const char *pass_over(exploder *e, const char *member, str key, const char *value, unsigned nesting) {
    const char *reason = *value == '[' ? e->options->format->misplaces(key) : NULL;
    const char *after = json_read_compact(e->json, value, nesting, NULL);
    if (!after || !reason || value[1 + strspn(value + 1, " \t\r\n")] == ']') return after;
    shred_reject reject = {.record = str_between(member, after), .reason = reason, .is_part = true};
    buf_write(e->rejects, &reject, sizeof reject);
    e->json->repair = NULL; /* the reject is the original */
    return after;
}

static const char *read_member(exploder *e, const char *p, unsigned level, unsigned nesting,
                               explode_stop *stop) {
    json_reader *r = e->json;
    str key;
    const char *start = p;
    if (!(p = json_read_key(r, p, &key))) return NULL;
    const shred_format *format = e->options->format;
    bool is_path_key = (format ? format->is_key : str_equal)(key, e->options->explode[level]);
    stop->had_path_key |= is_path_key;
    if (!is_path_key && format)
        p = pass_over(e, start, key, p, nesting + 1);
    else if (!is_path_key)
        p = record_read_value(r, p, builder_child(r->builder, r->builder->root, key), nesting + 1);
    else if (memcmp(p, "null", 4) == 0)
        p += 4; /* the same as absent */
    else
        stop->at_path_key = true;
    if (p) explode_note_repair(e, str_between(start, p));
    return p;
}

const char *explode_members(exploder *e, const char *p, bool at_start, unsigned level, unsigned nesting,
                            explode_stop *stop) {
    *stop = (explode_stop){0};
    for (; !stop->at_path_key; at_start = false) {
        size_t pushed = e->json->builder->cells.len, noted = e->rejects->len;
        stop->good_end = p;
        p = skip_gap(e, p + at_start);
        if (*p == '}') return p + 1;
        if (!at_start) p = *p == ',' ? skip_gap(e, p + 1) : json_fail(e->json, p, "expected ',' or '}'");
        if (p) p = read_member(e, p, level, nesting, stop);
        if (p) continue;
        e->json->builder->cells.len = pushed;
        e->rejects->len = noted;
        return NULL;
    }
    return p;
}

static const char *read_outer(exploder *e, const char *start, unsigned level, unsigned nesting,
                              uint32_t outer) {
    size_t mark = e->json->builder->cells.len, noted = e->rejects->len;
    explode_stop stop;
    const char *p = explode_members(e, start, true, level, nesting, &stop);
    if (p && !stop.at_path_key && e->options->format) {
        bool is_empty = stop.had_path_key || stop.good_end == start;
        return is_empty ? p : json_fail(e->json, start, e->options->format->lacks_path);
    }
    if (p && !stop.at_path_key) { /* without the key, the object is a record itself */
        if (e->rejects->len > noted) {
            e->json->repair = ((shred_reject *)(void *)(e->rejects->ptr + noted))->reason;
            e->rejects->len = noted;
            explode_note_repair(e, str_between(start, p));
        }
        hold_row(e, mark, outer, true);
        return p;
    }
    if (!p) return NULL;
    if (!buf_push(&e->outers, sizeof(held_object))) return json_fail(e->json, p, "out of memory");
    uint32_t self = (uint32_t)BUF_COUNT(e->outers, held_object), rows_before = e->object_rows;
    while (stop.at_path_key) {
        p = (*p == '[' ? read_elements : read_element)(e, p, level + 1, nesting + 1, self);
        if (!p || !(p = explode_members(e, p, false, level, nesting, &stop))) return NULL;
    }
    held_object fields = BUF_ITEMS(e->outers, held_object)[self - 1] = hold(e, mark, outer);
    e->childless += fields.count && e->object_rows == rows_before;
    return p;
}

static const char *read_element(exploder *e, const char *p, unsigned level, unsigned nesting,
                                uint32_t outer) {
    if (*p == '{' && level < e->options->explode_count) return read_outer(e, p, level, nesting, outer);
    if (e->options->format)
        return level < e->options->explode_count ? json_fail(e->json, p, e->options->format->lacks_path)
                                                 : e->options->format->read(e->format_reader, p, e->rejects);
    size_t mark = e->json->builder->cells.len;
    const char *after = record_read(e->json, p, nesting);
    if (!after) return NULL;
    explode_note_repair(e, str_between(p, after));
    hold_row(e, mark, outer, *p == '{');
    return after;
}

const char *explode_element(exploder *e, const char *p, unsigned level, unsigned nesting) {
    return read_element(e, p, level, nesting, 0);
}

const char *explode_array(exploder *e, const char *p, unsigned level, unsigned nesting) {
    return read_elements(e, p, level, nesting, 0);
}

uint32_t explode_add_rows(exploder *e) {
    shred_builder *b = e->json->builder;
    uint32_t object_rows =
        e->format_reader ? e->options->format->settle(e->format_reader, true) : e->object_rows;
    b->failed |= !buf_reserve(&e->cells, 0) || e->cells.failed || e->rows.failed || e->outers.failed;
    for (size_t i = 0; i < BUF_COUNT(e->rows, held_object) && !b->failed; i++) {
        shred_part parts[SHRED_MAX_EXPLODE + 1];
        size_t count = 0;
        for (const held_object *held = &BUF_ITEMS(e->rows, held_object)[i]; held;) {
            parts[count++] = (shred_part){BUF_ITEMS(e->cells, shred_cell) + held->first, held->count};
            held = held->outer ? &BUF_ITEMS(e->outers, held_object)[held->outer - 1] : NULL;
        }
        builder_add_joined_row(b, parts, count);
    }
    explode_drop_rows(e);
    return object_rows;
}

void explode_drop_rows(exploder *e) {
    if (e->format_reader) e->options->format->settle(e->format_reader, false);
    e->cells.len = e->rows.len = e->outers.len = e->json->builder->cells.len = 0;
    e->object_rows = e->childless = 0;
    e->json->repair = NULL;
}

void explode_free(exploder *e) {
    if (e->format_reader) e->options->format->close(e->format_reader);
    buf_free(&e->cells);
    buf_free(&e->rows);
    buf_free(&e->outers);
}
