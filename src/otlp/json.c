/* json.c: reads messages by their schemas. See shred/json.h for the convention. A fault is either in the
 * JSON or in what it says; only the second kind can be confined to one record. */
#include "otlp/json.h"

#include <stdlib.h>

#include "otlp/json_scalar.h"

typedef struct {
    json_reader *json;
    buf *rejects;
    otlp_stage stage;
} decoder;

static const char *read_message(decoder *d, const char *p, const otlp_schema *schema, otlp_message *m,
                                unsigned depth);

static inline bool is_at_key(const char *p, const otlp_field *f) {
    unsigned same = scan_first_set(otlp_block_at(p) != otlp_block_at(f->key));
    if (same == sizeof(scan_block))
        same += scan_first_set(otlp_block_at(p + same) != otlp_block_at(f->key + same));
    return same >= f->key_len;
}

/* Writers mostly keep to the fields' order, so the search starts after the last one found. */
static inline const otlp_field *match_key(const char *p, const otlp_schema *schema, const otlp_field *last) {
    for (const otlp_field *f = last + 1; f < schema->fields + schema->field_count; f++)
        if (f->key[1] == p[1] && f->type && is_at_key(p, f)) return f;
    for (const otlp_field *f = schema->fields + 1; f <= last; f++)
        if (f->key[1] == p[1] && f->type && is_at_key(p, f)) return f;
    return NULL;
}

static inline const char *skip_space(json_reader *r, const char *p) {
    return *p > '/' || *p == '"' ? p : json_skip_space(r, p);
}

/* Steps from the end of a value to the next one, or past `close`. */
static inline const char *after_value(json_reader *r, const char *p, char close, bool *has_more) {
    if (*p != ',' && *p != close) p = json_skip_space(r, p);
    *has_more = *p == ',';
    if (*has_more) return skip_space(r, p + 1);
    return *p == close ? p + 1
                       : json_fail(r, p, close == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
}

/* After a fault in the value at `start`: its end if it is good JSON, and else NULL with the JSON's fault. */
static const char *end_of_misfit(json_reader *r, const char *start) {
    return json_read_compact(r, start, 0, NULL);
}

static const char *read_rows_element(decoder *d, const char *p, const otlp_schema *schema, unsigned depth) {
    json_reader *r = d->json;
    const char *outer_repair = schema->part == PART_RESOURCE ? NULL : r->repair;
    if (schema->part != PART_RESOURCE) r->repair = NULL;
    stage_element element = stage_open(&d->stage, schema, d->rejects);
    if (!element.message) return json_fail(r, p, "out of memory");

    const char *after = read_message(d, p, schema, element.message, depth);
    if (after) {
        const char *fault =
            stage_close(&d->stage, schema, element, str_between(p, after), r->repair, d->rejects);
        if (fault) return json_fail(r, p, fault);
    } else if (schema->part == PART_RECORD && (after = end_of_misfit(r, p))) {
        stage_reject_record(
            &d->stage,
            (shred_reject){.record = str_between(p, after), .reason = r->fault, .fault_at = r->fault_at},
            d->rejects);
    }
    r->repair = outer_repair;
    return after;
}

static inline bool take_text(const char **p, str text) {
    bool found = memcmp(*p, text.ptr, text.len) == 0;
    *p += found ? text.len : 0;
    return found;
}

/* Most of the input is attributes of one form: {"key":"k","value":{"stringValue":"v"}}, or another scalar.
 * For any other text, good or bad, this gives NULL and leaves the pair empty. */
static inline const char *read_plain_pair(decoder *d, const char *p, otlp_message *pair) {
    str key;
    if (!take_text(&p, STR("{\"key\":")) || !(p = otlp_json_text(d->json, &d->stage, p, &key)) ||
        !take_text(&p, STR(",\"value\":{")))
        return NULL;
    unsigned kind = take_text(&p, STR("\"stringValue\":"))   ? ANY_STRING
                    : take_text(&p, STR("\"intValue\":"))    ? ANY_INT
                    : take_text(&p, STR("\"boolValue\":"))   ? ANY_BOOL
                    : take_text(&p, STR("\"doubleValue\":")) ? ANY_DOUBLE
                                                             : 0;
    otlp_message *any = kind ? stage_new_message(&d->stage, kind + 1) : NULL;
    if (!any) return NULL;
    p = kind == ANY_STRING
            ? otlp_json_text(d->json, &d->stage, p, &any->slots[kind].text)
            : otlp_json_scalar(d->json, &d->stage, p, &otlp_any_schema.fields[kind], &any->slots[kind]);
    if (!p || !take_text(&p, STR("}}"))) return NULL;
    stage_fill_pair(pair, key, any, kind);
    return p;
}

static inline const char *read_one(decoder *d, const char *p, const otlp_schema *schema, otlp_message *m,
                                   const otlp_field *f, unsigned depth) {
    if (f->type == FIELD_ROWS) return read_rows_element(d, p, f->message, depth + 1);
    if (f->type == FIELD_MESSAGE) {
        otlp_message *inner = stage_inner(&d->stage, schema, m, f);
        if (!inner) return json_fail(d->json, p, "out of memory");
        const char *after = stage_may_be_plain_pair(f, depth) ? read_plain_pair(d, p, inner) : NULL;
        return after ? after : read_message(d, p, f->message, inner, depth + 1);
    }
    otlp_slot *slot = stage_slot(&d->stage, schema, m, f);
    if (!slot) return json_fail(d->json, p, "out of memory");
    return f->type == FIELD_STRING ? otlp_json_text(d->json, &d->stage, p, &slot->text)
                                   : otlp_json_scalar(d->json, &d->stage, p, f, slot);
}

static const char *read_array(decoder *d, const char *p, const otlp_schema *schema, otlp_message *m,
                              const otlp_field *f, unsigned depth) {
    if (*p != '[') return json_fail(d->json, p, "expected an array");
    p = skip_space(d->json, p + 1);
    if (*p == ']') return p + 1;
    for (bool more = true; more && p;)
        if ((p = read_one(d, p, schema, m, f, depth))) p = after_value(d->json, p, ']', &more);
    return p;
}

static const char *read_message(decoder *d, const char *p, const otlp_schema *schema, otlp_message *m,
                                unsigned depth) {
    json_reader *r = d->json;
    if (*p != '{') return json_fail(r, p, "expected an object");
    if (depth > OTLP_MAX_NESTING) return json_fail(r, p, OTLP_TOO_DEEP);
    size_t rows_before = schema->part == PART_METRIC ? stage_row_count(&d->stage) : 0;
    p = skip_space(r, p + 1);
    if (*p == '}') return p + 1;
    const otlp_field *last = schema->fields;
    for (bool more = true; more && p;) {
        const otlp_field *f = match_key(p, schema, last);
        if (f) {
            p = skip_space(r, p + f->key_len);
            last = f;
        } else {
            str key;
            if (!(p = json_read_key(r, p, &key))) return NULL;
            f = otlp_find_field(schema, key);
        }
        if (!f || *p == 'n') {
            p = json_read_compact(r, p, 0, NULL); /* unknown, or null, which means absent */
        } else {
            if (stage_replaces(schema, m, f)) {
                r->repair = "a field has two values";
                if (schema->part == PART_METRIC && f->message) stage_drop_rows(&d->stage, rows_before);
            }
            bool is_array = f->flags & FIELD_REPEATED || f->type == FIELD_ROWS;
            p = is_array ? read_array(d, p, schema, m, f, depth) : read_one(d, p, schema, m, f, depth);
        }
        if (p) p = after_value(r, p, '}', &more);
    }
    return p;
}

static const char *read_resource(void *context, const char *p, buf *rejects) {
    decoder *d = context;
    d->rejects = rejects;
    const char *after = read_rows_element(d, p, otlp_resources(d->stage.layout.signal)->message, 0);
    if (!after && d->json->fault_at < d->json->end) end_of_misfit(d->json, p); /* it may only be cut short */
    return after;
}

static void *open_decoder(const shred_options *options, json_reader *json) {
    decoder *d = calloc(1, sizeof *d);
    if (!d) return NULL;
    d->json = json;
    d->stage.logs = options->format->context;
    d->stage.layout.builder = json->builder;
    d->stage.layout.signal = options->format->variant;
    d->stage.layout.max_depth = options->max_depth;
    return d;
}

static uint32_t settle(void *context, bool keep) { return stage_settle(&((decoder *)context)->stage, keep); }

static void close_decoder(void *context) {
    stage_free(&((decoder *)context)->stage);
    free(context);
}

static const char *misplaces(str key) {
    static const char *const reasons[OTLP_SIGNAL_COUNT] = {
        [OTLP_TRACES] = "the document also has traces, which need a load of their own",
        [OTLP_LOGS] = "the document also has logs, which need a load of their own",
        [OTLP_METRICS] = "the document also has metrics, which need a load of their own"};
    return reasons[otlp_signal_of_resources(key)];
}

const shred_format *otlp_json_format(otlp_signal signal) {
#define FORMAT(signal, name)                                                                                 \
    [signal] = {                                                                                             \
        signal,                                                                                              \
        "the document is no export of " name,                                                                \
        otlp_is_key,                                                                                         \
        misplaces,                                                                                           \
        open_decoder,                                                                                        \
        read_resource,                                                                                       \
        settle,                                                                                              \
        .close = close_decoder                                                                               \
    }
    static const shred_format formats[OTLP_SIGNAL_COUNT] = {
        FORMAT(OTLP_TRACES, "traces"), FORMAT(OTLP_LOGS, "logs"), FORMAT(OTLP_METRICS, "metrics")};
    return &formats[signal];
}
