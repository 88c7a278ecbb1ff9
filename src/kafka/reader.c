#include "kafka/reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/base64.h"
#include "shred/instant.h"
#include "shred/numeral.h"
#include "shred/record.h"

enum { BATCH_BYTES = 1 << 20 };

/* A node's mark, in Millpond's shape. */
enum { KEY_UNKNOWN, KEY_PLAIN, KEY_TIME, KEY_UNSAFE, KEY_RESERVED };

typedef struct {
    shred_node *partition, *offset, *key, *binary_key, *time;
} fact_nodes;

void reader_init(kafka_reader *r, const kafka_config *config, uint32_t max_depth) {
    *r = (kafka_reader){.config = config,
                        .json = {.builder = &r->builder, .scan = scan_best(), .max_depth = max_depth}};
}

void reader_free(kafka_reader *r) {
    builder_free(&r->builder);
    buf_free(&r->json.string);
    buf_free(&r->json.compact);
    buf_free(&r->scratch);
}

bool reader_is_safe_name(str name) {
    for (size_t i = 0; i < name.len; i++) {
        char c = ascii_lower(name.ptr[i]);
        if (c != '_' && (c < 'a' || c > 'z') && !(i && ascii_is_digit(c))) return false;
    }
    return name.len > 0;
}

str reader_pinned_type(const kafka_config *config, str name) {
    for (size_t i = 0; i < config->load.pin_count; i++)
        if (str_equal(config->load.pins[i].column, name)) return config->load.pins[i].type_name;
    return STR("");
}

static uint32_t judge_key(const kafka_config *config, str key) {
    if (!reader_is_safe_name(key)) return KEY_UNSAFE;
    if (str_equal_fold(key, MILLPOND_STAMP)) return KEY_RESERVED;
    return str_equal(reader_pinned_type(config, key), STR("TIMESTAMPTZ")) ? KEY_TIME : KEY_PLAIN;
}

/* As it was written, unless it had to be mended. */
static const char *read_nested_text(json_reader *json, const char *p, shred_value *out) {
    const char *earlier = json->repair;
    json->repair = NULL;
    const char *after = json_read_compact(json, p, 1, NULL);
    if (after && json->repair)
        json_read_compact(json, p, 1, out);
    else if (after)
        *out = shred_text_value(KIND_STRING, str_between(p, after));
    out->kind = KIND_STRING;
    if (!json->repair) json->repair = earlier;
    return after;
}

static const char *read_flat_value(kafka_reader *r, const char *p, shred_node *node) {
    json_reader *json = &r->json;
    shred_value value = {0};
    if (node->mark >= KEY_UNSAFE) { /* it has no column, so it goes to _extra */
        r->tally.has_unsafe_name |= node->mark == KEY_UNSAFE;
        if (*p == 'n') return json_read_literal(json, p, &value);
        p = json_read_compact(json, p, 1, &value);
        value.kind = KIND_DISPLACED;
    } else if (*p == '"') {
        str text;
        const char *after = json_read_string(json, p, &text);
        if (!after) return NULL;
        if (node->mark != KEY_TIME || !instant_is_likely(text) || !instant_read(text, &value))
            value = text.ptr == p + 1 ? shred_text_value(KIND_STRING, text)
                                      : builder_copy_text(&r->builder, KIND_STRING, text);
        p = after;
    } else {
        p = *p == '{' || *p == '[' ? read_nested_text(json, p, &value) : json_read_literal(json, p, &value);
    }
    if (p) builder_push(&r->builder, node, value);
    return p;
}

static const char *read_flat_object(kafka_reader *r, const char *p) {
    json_reader *json = &r->json;
    if (*p != '{') return json_fail(json, p, "the message is not a JSON object");
    p = json_skip_space(json, p + 1);
    if (*p == '}') return p + 1;
    for (shred_node **guesses = r->builder.root->first;; p = json_skip_space(json, p + 1)) {
        shred_node *node;
        if (!(p = record_read_key(json, p, r->builder.root, guesses, &node))) return NULL;
        guesses = node->next;
        if (!node->mark) node->mark = judge_key(r->config, node->key);
        if (!(p = read_flat_value(r, p, node))) return NULL;
        p = json_skip_space(json, p);
        if (*p == '}') return p + 1;
        if (*p != ',') return json_fail(json, p, "expected ',' or '}'");
    }
}

static const char *begin_value(kafka_reader *r, str value) {
    r->json.end = value.ptr + value.len;
    r->json.repair = NULL;
    r->builder.cells.len = 0;
    if (value.len > SHRED_MAX_RECORD)
        return json_fail(&r->json, value.ptr, "the message is larger than 256 MiB");
    const char *p =
        json_skip_space(&r->json, value.ptr + (str_starts_with(value, STR("\xef\xbb\xbf")) ? 3 : 0));
    if (p == r->json.end) return json_fail(&r->json, value.ptr, "the message is empty");
    return *p ? p
              : json_fail(&r->json, value.ptr,
                          "the message is binary, as Avro and protobuf are, and not JSON");
}

static bool read_flat_message(kafka_reader *r, str value) {
    const char *p = begin_value(r, value);
    if (!p || !(p = read_flat_object(r, p))) return false;
    p = json_skip_space(&r->json, p);
    return p == r->json.end || json_fail(&r->json, p, "text follows the JSON value");
}

smew_status reader_peek(kafka_reader *r, str value, bool *is_good, smew_error *err) {
    smew_status rc = builder_begin(&r->builder, err);
    *is_good = !rc && read_flat_message(r, value);
    return builder_has_failed(&r->builder) ? err_no_memory(err) : rc;
}

const shred_value *reader_field(const kafka_reader *r, str name) {
    for (size_t i = BUF_COUNT(r->builder.cells, shred_cell); i--;) {
        const shred_cell *cell = &BUF_ITEMS(r->builder.cells, shred_cell)[i];
        if (str_equal(cell->node->key, name)) return kind_is_null(cell->value.kind) ? NULL : &cell->value;
    }
    return NULL;
}

static bool is_text(const scan_kernels *scan, str key) {
    for (size_t i = 0; i < key.len; i++)
        if ((uint8_t)key.ptr[i] < ' ') return false;
    return scan->is_utf8(key);
}

static shred_value integer(int64_t n) { return (shred_value){.integer = n, .kind = KIND_INTEGER}; }

/* These come last, so a field of the same name is displaced to _extra. */
static void push_facts(kafka_reader *r, const fact_nodes *nodes, const kafka_message *m, str key) {
    static const int64_t year_10000 = INT64_C(253402300800000);
    shred_builder *b = &r->builder;
    unsigned wanted = r->config->columns;
    if (wanted & KAFKA_PARTITION) builder_push(b, nodes->partition, integer(m->partition));
    if (wanted & KAFKA_OFFSET) builder_push(b, nodes->offset, integer(m->offset));
    if (wanted & KAFKA_KEY && (!m->has_key || is_text(r->json.scan, key))) {
        builder_push(b, nodes->key, shred_text_value(m->has_key ? KIND_STRING : KIND_NULL, key));
    } else if (wanted & KAFKA_KEY) {
        r->scratch.len = 0;
        base64_encode(&r->scratch, key);
        b->failed |= r->scratch.failed;
        builder_push(b, nodes->binary_key, builder_copy_text(b, KIND_STRING, buf_str(&r->scratch)));
    }
    if (wanted & KAFKA_TIME) {
        bool is_real = m->millis >= 0 && m->millis < year_10000;
        builder_push(b, nodes->time, is_real ? instant_in_utc(m->millis * 1000, 0) : (shred_value){0});
    }
}

static void end_row(kafka_reader *r, const fact_nodes *nodes, const kafka_message *m, str key) {
    if (r->config->columns) push_facts(r, nodes, m, key);
    builder_end_row(&r->builder);
}

/* Text such as `404 not found` starts like JSON, so scalars count only alone. */
static bool check_values(json_reader *json, const char *first) {
    for (const char *p = first, *start; p < json->end;) {
        if (!(p = json_read_compact(json, start = p, 0, NULL))) return false;
        p = json_skip_space(json, p);
        bool goes_on = (*start == '{' || *start == '[') && (*p == '{' || *p == '[');
        if (p < json->end && !goes_on) return json_fail(json, p, "text follows the JSON value");
    }
    return true;
}

static bool read_message(kafka_reader *r, const fact_nodes *nodes, const kafka_message *m, str key,
                         str value) {
    json_reader *json = &r->json;
    const char *p = begin_value(r, value), *after;
    if (!p) return false;
    if (*p != '[') {
        if (!(after = record_read(json, p, 0))) return false;
        if (json_skip_space(json, after) == json->end) return end_row(r, nodes, m, key), true;
        r->builder.cells.len = 0;
    }
    if (!check_values(json, p)) return false;
    for (bool in_array = false; p && (p = json_skip_space(json, p)) < json->end;) {
        if (*p == ']' || (*p == '[' && !in_array)) {
            in_array = *p++ == '[';
        } else if (*p == ',') {
            p++;
        } else if ((p = record_read(json, p, in_array))) {
            end_row(r, nodes, m, key);
        }
    }
    r->builder.failed |= !p; /* it was checked, so only memory can have run out */
    return true;
}

smew_status reader_add_reject(kafka_reader *r, const kafka_message *m, str reason, str record, bool is_stored,
                              store_rows *rows, smew_error *err) {
    buf *text = &r->scratch;
    text->len = 0;
    buf_printf(text, "%s/%" PRId32, r->config->topic, m->partition);
    size_t source_len = text->len;
    scan_append_mended(text, reason);
    if (text->failed) return err_no_memory(err);
    rows_reject reject = {
        {text->ptr, source_len}, str_skip(buf_str(text), source_len), record, (uint64_t)m->offset, is_stored};
    return rows_add_reject(rows, &reject, err);
}

static smew_status read_one(kafka_reader *r, const fact_nodes *nodes, const kafka_backlog *backlog,
                            const kafka_message *m, store_rows *rows, smew_error *err) {
    str key = backlog_key(backlog, m), value = backlog_value(backlog, m);
    if (m->is_unreadable) return r->tally.bad++, reader_add_reject(r, m, value, STR(""), false, rows, err);
    if (m->is_tombstone) {
        r->builder.cells.len = 0;
        if (r->config->columns & KAFKA_KEY)
            end_row(r, nodes, m, key);
        else
            r->tally.tombstones++;
        return SMEW_OK;
    }
    bool is_flat = r->config->is_millpond;
    if (is_flat ? read_flat_message(r, value) : read_message(r, nodes, m, key, value)) {
        if (is_flat) end_row(r, nodes, m, key);
        return r->json.repair ? reader_add_reject(r, m, str_of(r->json.repair), value, true, rows, err)
                              : SMEW_OK;
    }
    char reason[160];
    size_t at = (size_t)(r->json.fault_at - value.ptr);
    if (at && at >= value.len)
        snprintf(reason, sizeof reason, "the record is cut short");
    else if (at)
        snprintf(reason, sizeof reason, "%s, at byte %zu", r->json.fault, at + 1);
    r->tally.bad++;
    return reader_add_reject(r, m, str_of(at ? reason : r->json.fault), value, false, rows, err);
}

static smew_status seal(kafka_reader *r, store_rows *rows, smew_error *err) {
    if (!r->builder.rows && !builder_has_failed(&r->builder)) return SMEW_OK;
    r->scratch.len = 0;
    smew_status rc = builder_seal(&r->builder, &r->scratch, err);
    return rc ? rc : rows_add_batch(rows, (const void *)r->scratch.ptr, err);
}

smew_status reader_read(kafka_reader *r, const kafka_backlog *backlog, size_t from, size_t to,
                        const uint32_t *order, store_rows *rows, smew_error *err) {
    shred_builder *b = &r->builder;
    smew_status rc = SMEW_OK;
    r->tally = (reader_tally){0};
    for (size_t i = 0; i < to - from && !rc && !(rc = builder_begin(b, err));) {
        fact_nodes nodes = {builder_child(b, b->root, STR("_partition")),
                            builder_child(b, b->root, STR("_offset")), builder_child(b, b->root, STR("_key")),
                            builder_child(b, b->root, STR("_key_base64")),
                            builder_child(b, b->root, STR("_time"))};
        for (size_t bytes = 0; i < to - from && bytes < BATCH_BYTES && !rc; i++) {
            const kafka_message *m = backlog_at(backlog, order ? order[i] : from + i);
            bytes += m->len + m->key_len + 1;
            rc = read_one(r, &nodes, backlog, m, rows, err);
        }
        if (!rc) rc = seal(r, rows, err);
    }
    return rc;
}
