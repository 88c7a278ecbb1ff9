#include "kafka/sieve.h"

#include <math.h>
#include <stdlib.h>

#include "shred/cast.h"
#include "shred/numeral.h"

typedef enum { SORT_NUMBER, SORT_TEXT, SORT_NULL } sort_class;

typedef struct {
    union {
        long double number; /* holds any 64-bit integer exactly */
        str text;
    };
    sort_class class;
} sort_key;

static bool list_values(kafka_sieve *s, const kafka_filter *filter) {
    for (size_t i = 0; i < filter->values.count; i++) {
        const str *value = &filter->values.items[i];
        if (!lookup_get(&s->listed, filter, *value) && !lookup_add(&s->listed, filter, *value, (void *)value))
            return false;
    }
    return true;
}

smew_status sieve_init(kafka_sieve *s, const kafka_config *config, smew_error *err) {
    *s = (kafka_sieve){config, .matched = calloc(config->keep.values.count + 1, sizeof *s->matched)};
    return s->matched && list_values(s, &config->keep) && list_values(s, &config->drop) ? SMEW_OK
                                                                                        : err_no_memory(err);
}

void sieve_free(kafka_sieve *s) {
    lookup_free(&s->listed);
    free(s->matched);
    buf_free(&s->keys);
    buf_free(&s->text);
    arena_free(&s->key_memory);
}

void sieve_clear(kafka_sieve *s) {
    s->keys.len = 0;
    arena_reset(&s->key_memory);
}

/* Pins come before filters and sorting. Gives a null if the value does not convert. */
static shred_value field_after_pin(kafka_sieve *s, const kafka_reader *reader, str name) {
    const shred_value *value = reader_field(reader, name);
    shred_value out = {0};
    if (!value) return out;
    str type = reader_pinned_type(s->config, name);
    bool is_bigint = str_equal(type, STR("BIGINT")), is_uuid = str_equal(type, STR("UUID"));
    if (is_uuid || str_equal(type, STR("VARCHAR"))) {
        s->text.len = 0;
        shred_value_put_text(&s->text, value, NULL);
        for (size_t i = 0; is_uuid && i < s->text.len; i++) s->text.ptr[i] = ascii_lower(s->text.ptr[i]);
        return shred_text_value(KIND_STRING, buf_str(&s->text));
    }
    if (str_equal(type, STR("TIMESTAMPTZ"))) return value->kind == KIND_STRING ? out : *value;
    if (is_bigint ? value->kind == KIND_INTEGER : !str_equal(type, STR("DOUBLE"))) return *value;

    caster c = {.converts = true, .memory = &s->key_memory, .scratch = s->text};
    str number = cast_number_text(&c, value);
    s->text = c.scratch;
    int128 whole;
    if (number.ptr && !is_bigint)
        out = (shred_value){.real = numeral_nearest_double(number), .kind = KIND_DOUBLE};
    if (number.ptr && is_bigint && numeral_exact_integer(number, 0, &whole) && whole == (int64_t)whole)
        out = (shred_value){.integer = (int64_t)whole, .kind = KIND_INTEGER};
    return out;
}

/* *is_usable is false unless the field is an integer or a string. */
static const str *find_listed(kafka_sieve *s, const kafka_reader *reader, const kafka_filter *filter,
                              bool *is_usable) {
    shred_value value = field_after_pin(s, reader, filter->field);
    char digits[NUMBER_TEXT_MAX];
    *is_usable = value.kind == KIND_INTEGER || value.kind == KIND_STRING || value.kind == KIND_DECIMAL;
    if (!*is_usable) return NULL;
    s->met_other_type |= value.kind == KIND_INTEGER && !filter->are_integers;
    return lookup_get(&s->listed, filter,
                      value.kind == KIND_INTEGER ? (str){digits, number_write_integer(digits, value.integer)}
                                                 : shred_value_text(&value));
}

/* The allowlist fails closed, and the denylist fails open. */
static bool passes(kafka_sieve *s, const kafka_reader *reader) {
    const kafka_filter *keep = &s->config->keep, *drop = &s->config->drop;
    bool is_usable;
    if (keep->field.len) {
        const str *match = find_listed(s, reader, keep, &is_usable);
        ++*(match ? &s->matched[match - keep->values.items] : is_usable ? &s->excluded : &s->missing);
        if (!match) return false;
    }
    bool is_denied = drop->field.len && find_listed(s, reader, drop, &is_usable);
    s->dropped += is_denied;
    return !is_denied;
}

static sort_key key_of(kafka_sieve *s, shred_value value) {
    if (value.kind == KIND_STRING)
        return (sort_key){.text = arena_copy(&s->key_memory, shred_value_text(&value)), SORT_TEXT};
    long double number = value.kind == KIND_DOUBLE   ? value.real
                         : kind_has_text(value.kind) ? numeral_nearest_double(shred_value_text(&value))
                                                     : (long double)value.integer;
    return (sort_key){{number}, kind_is_null(value.kind) || isnan(number) ? SORT_NULL : SORT_NUMBER};
}

smew_status sieve_judge_last(kafka_sieve *s, kafka_reader *reader, kafka_backlog *backlog, smew_error *err) {
    const kafka_config *config = s->config;
    if (!config->keep.field.len && !config->drop.field.len && !config->sort_by.count) return SMEW_OK;
    const kafka_message *m = backlog_at(backlog, backlog_count(backlog) - 1);
    bool is_good;
    smew_status rc = reader_peek(reader, backlog_value(backlog, m), &is_good, err);
    if (rc) return rc;
    bool is_kept = !is_good || passes(s, reader);
    if (!is_kept) backlog_drop_last(backlog);
    for (size_t i = 0; is_kept && i < config->sort_by.count; i++) {
        sort_key key =
            key_of(s, is_good ? field_after_pin(s, reader, config->sort_by.items[i]) : (shred_value){0});
        buf_write(&s->keys, &key, sizeof key);
    }
    return s->keys.failed || s->text.failed || s->key_memory.failed ? err_no_memory(err) : SMEW_OK;
}

static void move_count(kafka_metrics *metrics, kafka_metric metric, const char *label, uint64_t *count) {
    if (*count) kafka_record(metrics, metric, label, (double)*count);
    *count = 0;
}

void sieve_report(kafka_sieve *s, kafka_metrics *metrics) {
    const kafka_texts *values = &s->config->keep.values;
    for (size_t i = 0; i < values->count; i++)
        move_count(metrics, METRIC_filter_matched_total, values->items[i].ptr, &s->matched[i]);
    move_count(metrics, METRIC_records_skipped_total, "filter_field_missing", &s->missing);
    move_count(metrics, METRIC_records_skipped_total, "filter_excluded", &s->excluded);
    move_count(metrics, METRIC_records_skipped_total, "filter_dropped", &s->dropped);
    if (s->met_other_type) kafka_count_error(metrics, "filter_value_invalid");
    s->met_other_type = false;
}

static const sort_key *keys_of(const kafka_sieve *s, size_t message) {
    return BUF_ITEMS(s->keys, sort_key) + message * s->config->sort_by.count;
}

static int compare_keys(const sort_key *a, const sort_key *b) {
    if (a->class != b->class || a->class == SORT_NULL) return (int)a->class - (int)b->class;
    if (a->class == SORT_NUMBER) return (a->number > b->number) - (a->number < b->number);
    int order = memcmp(a->text.ptr, b->text.ptr, a->text.len < b->text.len ? a->text.len : b->text.len);
    return order ? order : (a->text.len > b->text.len) - (a->text.len < b->text.len);
}

static int compare_messages(const void *a, const void *b, void *context) {
    const kafka_sieve *s = context;
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    for (size_t i = 0; i < s->config->sort_by.count; i++) {
        int order = compare_keys(keys_of(s, x) + i, keys_of(s, y) + i);
        if (order) return order;
    }
    return (x > y) - (x < y);
}

const char *sieve_sort(const kafka_sieve *s, size_t from, size_t to, uint32_t *order) {
    for (size_t i = from; i < to; i++) order[i - from] = (uint32_t)i;
    for (size_t k = 0; k < s->config->sort_by.count; k++) {
        bool has[SORT_NULL + 1] = {false};
        for (size_t i = from; i < to; i++) has[keys_of(s, i)[k].class] = true;
        if (has[SORT_NUMBER] == has[SORT_TEXT]) return has[SORT_TEXT] ? "unsortable_type" : "field_missing";
    }
    qsort_r(order, to - from, sizeof *order, compare_messages, (void *)s);
    return NULL;
}
