/* shredder.c: finds the records in a slice. Each step below takes the position of something that is not
 * blank, and returns the position after it. It returns NULL, having changed nothing, when it cannot
 * decide without more input. No decision may depend on where the slice ends. */
#include <stdlib.h>

#include "shred/damage.h"
#include "shred/shredder_internal.h"

enum {
    LONGEST_TOKEN = 16,  /* a fault this close to the slice's end may be a token cut short */
    VALUES_CHECKED = 16, /* further scalars on a line that must parse before its first one counts */
    RECORD_SEPARATOR = 0x1e
};

typedef enum { VERDICT_GOOD, VERDICT_BAD, VERDICT_UNKNOWN } verdict;

shredder *shredder_new(const shred_options *options) {
    shredder *s = calloc(1, sizeof *s);
    if (!s) return NULL;
    s->options = options;
    s->json = (json_reader){.builder = &s->builder, .scan = scan_best(), .max_depth = options->max_depth};
    s->exploder = (exploder){.json = &s->json, .options = options};
    if (!options->format || (s->exploder.format_reader = options->format->open(options, &s->json))) return s;
    free(s);
    return NULL;
}

void shredder_free(shredder *s) {
    if (!s) return;
    builder_free(&s->builder);
    buf_free(&s->json.string);
    buf_free(&s->json.compact);
    explode_free(&s->exploder);
    free(s);
}

void shred_output_free(shred_output *out) {
    buf_free(&out->batches);
    buf_free(&out->pieces);
    buf_free(&out->rejects);
}

static bool in_array(const shredder *s) { return s->state.arrays >> s->state.level & 1; }
static unsigned nesting(const shredder *s) {
    return s->state.level + (unsigned)__builtin_popcount(s->state.arrays);
}
static bool is_outer_object(const shredder *s, const char *p) {
    return *p == '{' && s->state.level < s->options->explode_count;
}
static bool is_byte_order_mark(const char *p) { return memcmp(p, "\xef\xbb\xbf", 3) == 0; }

/* Whether the slice ends too soon after p to tell what stands there. */
static bool is_cut_at(const shredder *s, const char *p) {
    const char *end = s->json.end;
    return !s->slice->is_last && end - p < LONGEST_TOKEN && !memchr(p, s->slice->line_end, (size_t)(end - p));
}

static void add_reject(shredder *s, shred_reject reject) {
    buf_write(&s->out->rejects, &reject, sizeof reject);
}

static void add_piece(shredder *s, shred_piece_kind kind) {
    shred_piece piece = {kind, s->object_rows, s->out->batches.len};
    bool has_batch = kind == SHRED_ROWS || kind == SHRED_FIELDS;
    if (has_batch && !s->builder.rows && !builder_has_failed(&s->builder)) return;
    buf_write(&s->out->pieces, &piece, sizeof piece);
    if (!has_batch) return;
    s->object_rows = 0;
    if (!s->status) s->status = builder_seal(&s->builder, &s->out->batches, s->err);
    if (!s->status) s->status = builder_begin(&s->builder, s->err);
}

static const char *skip_blanks(shredder *s, const char *p) {
    for (; p < s->json.end; p++) {
        if (*p == s->slice->line_end)
            s->state.indent = 0;
        else if (*p == ' ' || *p == '\t')
            s->state.indent += s->state.indent >= 0 && s->state.indent < INT32_MAX;
        else if (is_byte_order_mark(p))
            p += 2;
        else if (*p && *p != '\r' && *p != '\n' && *p != RECORD_SEPARATOR)
            break;
    }
    return p;
}

static const char *skip_blanks_in_line(const shredder *s, const char *p) {
    while (json_is_space(*p) && *p != s->slice->line_end) p++;
    return p;
}

static bool is_comment(const char *p) {
    return *p == '#' || (p[0] == '/' && (p[1] == '/' || p[1] == '*')) || memcmp(p, "```", 3) == 0;
}

/* Comments and code fences are not JSON, and may be log text, so they are kept with the rejects. */
static const char *step_comment(shredder *s, const char *p) {
    const char *end = s->json.end, *after = json_comment_end(p, end);
    if (after == end && !s->slice->is_last) return NULL;
    /* A line cut inside a pattern, such as a media type, must not take the lines up to the next one. */
    bool is_closed = after != p && (after < end ? strchr(" \t\r\n{[]/,", *after) != NULL : after[-1] == '/');
    if (!is_closed) after = p + strcspn(p, "\r\n");
    if (after == end && !s->slice->is_last) return NULL;
    const char *reason = *p == '`' ? "a code fence" : "a comment";
    add_reject(s, (shred_reject){.record = str_between(p, after), .reason = reason, .is_comment = true});
    return after;
}

static void close_streams(shredder *s) {
    add_piece(s, SHRED_ROWS);
    for (; s->state.level; s->state.level--) add_piece(s, SHRED_CLOSE);
    s->state.arrays = s->state.expect = 0;
}

static damage_extent measure_damage(const shredder *s, const char *p, int open, size_t at_most) {
    size_t rest = (size_t)(s->json.end - p);
    bool among_elements = s->state.arrays != 0;
    return damage_measure(&(damage_site){
        .text = {p, rest < at_most ? rest : at_most},
        .is_all = s->slice->is_last && rest < at_most,
        .line_end = s->slice->line_end,
        .indent = open ? -1 : s->state.indent,
        .open = open,
        .in_array = among_elements,
        .commas = among_elements || s->state.layout == SHRED_DOCUMENTS_WITH_COMMAS,
    });
}

static const char *reject_damage(shredder *s, const char *p, damage_extent extent) {
    if (!extent.end || (s->out->too_large = extent.end - p > SHRED_MAX_RECORD)) return NULL;
    bool is_cut =
        s->json.fault_at > extent.end || (s->json.fault_at == extent.end && !strstr(s->json.fault, "number"));
    add_reject(s, (shred_reject){.record = str_between(p, extent.end),
                                 .reason = is_cut ? "the record is cut short" : s->json.fault,
                                 .fault_at = is_cut ? NULL : s->json.fault_at});
    s->state.expect = SHRED_EXPECT_ANY;
    if (extent.ends_document && shred_is_streaming(&s->state)) close_streams(s);
    return extent.end;
}

static verdict bad_at(shredder *s, const char *at, const char *fault) {
    json_fail(&s->json, at, fault);
    return VERDICT_BAD;
}

/* Files that are an array with the brackets left off are known by their first comma. */
static verdict judge_comma(shredder *s, const char *comma) {
    if (s->state.layout == SHRED_DOCUMENTS_WITH_COMMAS) return VERDICT_GOOD;
    const char *p = comma + 1 + strspn(comma + 1, " \t\r\n");
    if (s->state.layout == SHRED_FIRST_DOCUMENT) {
        if (p == s->json.end && !s->slice->is_last) return VERDICT_UNKNOWN;
        if (*p == '{' || p == s->json.end) return VERDICT_GOOD;
    }
    return bad_at(s, comma, "a comma follows the record");
}

/* Text such as `404 not found` or `[7] [INFO] up` starts like JSON, so a document counts only if what
 * follows it on its line is JSON too. */
static verdict judge_rest_of_line(shredder *s, const char *start, const char *after) {
    json_reader *r = &s->json;
    const char *p = after;
    for (int i = 0; i < VALUES_CHECKED; i++) {
        const char *next = skip_blanks_in_line(s, p);
        bool joins_objects = *start == '{' && i == 0;
        if (joins_objects && (*next == '{' || (next == r->end && s->slice->before_object)))
            return VERDICT_GOOD;
        if (joins_objects && *next == ',') return judge_comma(s, next);
        if (is_cut_at(s, next)) return VERDICT_UNKNOWN;
        if (!*next || *next == s->slice->line_end || *next == RECORD_SEPARATOR || is_byte_order_mark(next) ||
            is_comment(next))
            return VERDICT_GOOD;
        bool is_container = *next == '{' || *next == '[';
        if (next == p && !is_container && !strchr("]}\"", p[-1])) break;
        p = json_read_compact(r, next, 0, NULL);
        if (is_container && (p || r->fault_at - next > s->options->whole_bytes)) return VERDICT_GOOD;
        if (!p && is_cut_at(s, r->fault_at)) return VERDICT_UNKNOWN;
        if (!p) break;
        if (i + 1 == VALUES_CHECKED) return VERDICT_GOOD;
    }
    return bad_at(s, skip_blanks_in_line(s, after), "text follows the JSON value");
}

static verdict judge_after_element(shredder *s, const char *after) {
    const char *p = skip_blanks_in_line(s, after);
    if (*p == ',' || *p == ']' || *p == '{' || (*p == '}' && !in_array(s))) return VERDICT_GOOD;
    if (is_cut_at(s, p)) return VERDICT_UNKNOWN;
    if (!*p || *p == s->slice->line_end || is_comment(p)) return VERDICT_GOOD;
    return bad_at(s, p, in_array(s) ? "expected ',' or ']'" : "expected ',' or '}'");
}

/* p is at the value of the path's key, or at a top-level array. */
static const char *enter(shredder *s, const char *p) {
    s->state.expect = *p == '[' ? SHRED_EXPECT_ANY : SHRED_EXPECT_ELEMENT;
    if (*p == '[') s->state.arrays |= 1u << s->state.level;
    return p + (*p == '[');
}

/* Reads members of a streamed outer object, from its start or from after its path's key. */
static const char *step_members(shredder *s, const char *p, bool at_start) {
    add_piece(s, SHRED_ROWS); /* the fields need the builder to themselves */
    if (s->status) return NULL;
    explode_stop stop;
    size_t noted = s->out->rejects.len;
    unsigned level = s->state.level - !at_start;
    const char *after = explode_members(&s->exploder, p, at_start, level, nesting(s) - !at_start, &stop);
    bool undecided = after ? stop.at_path_key && is_cut_at(s, after) : is_cut_at(s, s->json.fault_at);
    s->out->too_large = (after ? after : s->json.fault_at) - p > SHRED_MAX_RECORD;
    if (after && at_start && !stop.at_path_key && s->options->format)
        json_fail(&s->json, p, s->options->format->lacks_path);
    damage_extent extent = {0};
    if (!after && !at_start && !undecided) extent = measure_damage(s, stop.good_end, 1, SIZE_MAX);

    if (undecided || s->out->too_large || (at_start ? !after || !stop.at_path_key : !after && !extent.end)) {
        s->out->rejects.len = noted;
        explode_drop_rows(&s->exploder);
        bool is_bad = at_start && !undecided && !s->out->too_large;
        return is_bad ? reject_damage(s, p, measure_damage(s, p, 0, SIZE_MAX)) : NULL;
    }
    if (at_start) add_piece(s, SHRED_OPEN);
    s->state.level += at_start;
    if (s->builder.cells.len) builder_end_row(&s->builder);
    add_piece(s, SHRED_FIELDS);
    explode_drop_rows(&s->exploder);
    if (after && stop.at_path_key) return enter(s, after);

    add_piece(s, SHRED_CLOSE);
    s->state.level--;
    s->state.expect = SHRED_EXPECT_SEPARATOR;
    return after ? after : reject_damage(s, stop.good_end, extent);
}

static const char *step_into(shredder *s, const char *p) {
    return *p == '[' ? enter(s, p) : step_members(s, p, true);
}

/* What to do about a value that did not parse, or that the slice cut short. */
static const char *step_unread(shredder *s, const char *p, bool can_stream, verdict v) {
    size_t whole = s->options->whole_bytes, rest = (size_t)(s->json.end - p);
    if (can_stream && s->json.fault_at - p > (ptrdiff_t)whole) return step_into(s, p);
    if (v == VERDICT_UNKNOWN) return NULL;
    damage_extent extent = measure_damage(s, p, 0, can_stream ? whole : SIZE_MAX);
    if (can_stream && (extent.end ? extent.is_multi_line : rest >= whole)) return step_into(s, p);
    return reject_damage(s, p, extent);
}

/* Reads a document, or an element of a streamed array. `repair` says what had to be assumed before it. */
static const char *step_value(shredder *s, const char *p, const char *repair) {
    exploder *e = &s->exploder;
    bool streaming = shred_is_streaming(&s->state), is_array = *p == '[' && !streaming;
    bool can_stream = is_array || is_outer_object(s, p);
    bool holds_rows = can_stream || s->options->format;
    size_t noted = s->out->rejects.len;
    s->json.repair = repair;
    const char *after = !holds_rows ? record_read(&s->json, p, nesting(s))
                        : is_array  ? explode_array(e, p, 0, 0)
                                    : explode_element(e, p, s->state.level, nesting(s));
    repair = s->json.repair;

    verdict v = VERDICT_GOOD;
    if (!after)
        v = is_cut_at(s, s->json.fault_at) ? VERDICT_UNKNOWN : VERDICT_BAD;
    else if (after - p > SHRED_MAX_RECORD)
        v = VERDICT_UNKNOWN;
    else if (*after != s->slice->line_end && !(can_stream && after - p > s->options->whole_bytes))
        v = streaming ? judge_after_element(s, after) : judge_rest_of_line(s, p, after);
    if (v != VERDICT_GOOD) {
        if (after && v == VERDICT_UNKNOWN) s->json.fault_at = after;
        s->out->rejects.len = noted;
        explode_drop_rows(e);
        return step_unread(s, p, can_stream, v);
    }

    if (holds_rows) {
        s->out->childless += e->childless;
        s->object_rows += explode_add_rows(e);
    } else {
        s->json.repair = repair;
        if (repair) explode_note_repair(e, str_between(p, after));
        s->object_rows += *p == '{';
        builder_end_row(&s->builder);
    }
    s->state.expect = SHRED_EXPECT_SEPARATOR;
    return after;
}

static const char *step_document(shredder *s, const char *p) {
    if (*p == ',' && s->state.indent < 0 && s->state.layout == SHRED_DOCUMENTS_WITH_COMMAS) return p + 1;
    const char *after = step_value(s, p, NULL);
    if (after && s->state.layout == SHRED_FIRST_DOCUMENT) {
        bool might_stream = s->options->explode_count && after - p > s->options->whole_bytes;
        bool has_comma = *p == '{' && !might_stream && s->state.expect == SHRED_EXPECT_SEPARATOR &&
                         *skip_blanks_in_line(s, after) == ',';
        s->out->starts_badly = s->state.expect != SHRED_EXPECT_SEPARATOR && !shred_is_streaming(&s->state);
        s->state.layout = has_comma ? SHRED_DOCUMENTS_WITH_COMMAS : SHRED_DOCUMENTS;
    }
    return after;
}

static void remember_boundary(shredder *s, const char *comma) {
    shred_boundary *boundary = &s->out->boundary;
    const char *p = comma + 1 + strspn(comma + 1, " \t\r\n");
    p += *p == '{' || *p == '[' || *p == '"';
    const char *colon = p[-1] == '{' ? p + strcspn(p, ":}") : p;
    if (colon >= s->json.end || p - comma > (ptrdiff_t)sizeof boundary->text) return;
    size_t len = (size_t)(colon - comma);
    boundary->len = (uint8_t)(len < sizeof boundary->text ? len : sizeof boundary->text);
    boundary->len_before_key = (uint8_t)(p - comma);
    memcpy(boundary->text, comma, boundary->len);
}

/* An outer object may be streamed, and so has no one record to bear the repair. */
static const char *step_without_comma(shredder *s, const char *p) {
    static const char reason[] = "a comma is missing";
    if (!is_outer_object(s, p)) return step_value(s, p, reason);
    size_t noted = s->out->rejects.len;
    add_reject(s, (shred_reject){.record = {p, 1}, .reason = reason, .stored = true});
    const char *after = step_value(s, p, NULL);
    if (!after) s->out->rejects.len = noted;
    return after;
}

static const char *step_streamed(shredder *s, const char *p) {
    shred_expect expect = s->state.expect;
    if (!in_array(s))
        return expect == SHRED_EXPECT_ELEMENT ? step_value(s, p, NULL) : step_members(s, p, false);
    if (*p == ',' && expect != SHRED_EXPECT_ELEMENT) {
        if (!s->out->boundary.len) remember_boundary(s, p);
        s->state.expect = SHRED_EXPECT_ELEMENT;
        return p + 1;
    }
    if (*p != ']' && *p != ',')
        return expect == SHRED_EXPECT_SEPARATOR ? step_without_comma(s, p) : step_value(s, p, NULL);
    if (expect == SHRED_EXPECT_ELEMENT)
        add_reject(
            s, (shred_reject){.record = {p, 1}, .reason = "a comma has no element after it", .stored = true});
    if (*p == ']') {
        s->state.arrays &= ~(1u << s->state.level);
        s->state.expect = SHRED_EXPECT_SEPARATOR;
    }
    return p + 1;
}

static const char *step(shredder *s, const char *p) {
    if (*p != '{' && *p != ',' && *p != ']' && is_cut_at(s, p)) return NULL;
    if (*p != '{' && is_comment(p)) return step_comment(s, p);
    return shred_is_streaming(&s->state) ? step_streamed(s, p) : step_document(s, p);
}

smew_status shred(shredder *s, const shred_slice *slice, shred_state state, shred_output *out,
                  smew_error *err) {
    *out = (shred_output){.batches = out->batches, .pieces = out->pieces, .rejects = out->rejects};
    out->batches.len = out->pieces.len = out->rejects.len = 0;
    const char *p = slice->text.ptr, *end = p + slice->text.len;
    s->slice = slice;
    s->state = state;
    s->out = out;
    s->err = err;
    s->json.end = end;
    s->exploder.rejects = &out->rejects;
    s->object_rows = 0;
    s->status = builder_begin(&s->builder, err);

    while (!s->status && (p = skip_blanks(s, p)) < end) {
        const char *after = step(s, p);
        if (!after) break;
        p = after;
        s->state.indent = -1;
        if (!shred_is_streaming(&s->state)) s->state.expect = SHRED_EXPECT_ANY;
    }
    if (s->status) return s->status;
    out->too_large |= end - p > SHRED_MAX_RECORD + LONGEST_TOKEN || (slice->is_last && p < end);
    if (slice->is_last && p == end && shred_is_streaming(&s->state)) {
        if (s->state.expect != SHRED_EXPECT_ANY)
            add_reject(
                s, (shred_reject){.record = {end, 0}, .reason = "the input ends inside an array or object"});
        close_streams(s);
    }
    add_piece(s, SHRED_ROWS);
    out->consumed = (size_t)(p - slice->text.ptr);
    out->state = s->state;
    if (!s->status && (out->pieces.failed || out->rejects.failed)) return err_no_memory(err);
    return s->status;
}
