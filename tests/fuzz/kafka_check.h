/* kafka_check.h: what holds for any run of messages, for the fuzz target and the seeded test.
 *   - Each is judged as it would be alone.
 *   - An object that Jansson takes gives one row and no reject, in either shape.
 *   - Filtering and sorting keep each message that passes exactly once.
 *   - Read as a trail, it gives marks in order.
 * The messages are the text's pieces between 0xFE bytes. */
#pragma once
#include <jansson.h>
#include <stdlib.h>

#include "kafka/properties.h"
#include "kafka/sieve.h"
#include "kafka/trail.h"

typedef struct {
    uint64_t rows, rejected, repaired;
} kafka_counts;

static inline kafka_counts kafka_count(const kafka_config *config, const kafka_backlog *backlog) {
    kafka_reader reader;
    store_rows rows = {.spool.budget = SIZE_MAX};
    smew_error err;
    shred_plan plan = {0};
    reader_init(&reader, config, SHRED_DEFAULT_MAX_DEPTH);
    if (reader_read(&reader, backlog, 0, backlog_count(backlog), NULL, &rows, &err) ||
        rows_plan_alone(&rows, &(shred_plan_options){.max_columns = 100}, &(load_run){.threads = 1}, &plan,
                        &err))
        abort();
    kafka_counts counts = {rows.count, rows.rejected, rows.repaired};
    plan_free(&plan);
    rows_free(&rows);
    reader_free(&reader);
    return counts;
}

static inline bool kafka_shape_holds(const kafka_config *config, str text) {
    kafka_backlog all = {0};
    kafka_counts sum = {0};
    bool holds = true;
    for (bool has_more = true; has_more;) {
        str value = str_take_until(&text, '\xfe', &has_more);
        kafka_backlog one = {0};
        if (!backlog_add(&all, (kafka_message){0}, value, value) ||
            !backlog_add(&one, (kafka_message){0}, value, value))
            abort();
        kafka_counts alone = kafka_count(config, &one);
        json_t *parsed =
            memchr(value.ptr, '\0', value.len) ? NULL : json_loadb(value.ptr, value.len, 0, NULL);
        if (json_is_object(parsed) && value.len < JSON_MAX_NESTING)
            holds &= alone.rows == 1 && !alone.repaired;
        holds &= alone.rejected ? !alone.rows : alone.rows == 1 || !config->is_millpond;
        sum = (kafka_counts){sum.rows + alone.rows, sum.rejected + alone.rejected,
                             sum.repaired + alone.repaired};
        json_decref(parsed);
        backlog_free(&one);
    }
    kafka_counts together = kafka_count(config, &all);
    backlog_free(&all);
    return holds && memcmp(&together, &sum, sizeof sum) == 0;
}

static inline bool kafka_sieve_holds(const kafka_config *config, str text) {
    kafka_backlog backlog = {0};
    kafka_reader reader;
    kafka_sieve sieve;
    smew_error err;
    size_t sent = 0;
    reader_init(&reader, config, 1);
    if (sieve_init(&sieve, config, &err)) abort();
    for (bool has_more = true; has_more; sent++)
        if (!backlog_add(&backlog, (kafka_message){0}, STR(""), str_take_until(&text, '\xfe', &has_more)) ||
            sieve_judge_last(&sieve, &reader, &backlog, &err))
            abort();
    size_t kept = backlog_count(&backlog);
    uint32_t *order = calloc(2 * kept + 1, sizeof *order);
    if (!order) abort();
    sieve_sort(&sieve, 0, kept, order);
    bool holds = kept + sieve.dropped == sent;
    for (size_t i = 0; i < kept; i++) holds &= order[i] < kept && order[kept + order[i]]++ == 0;
    free(order);
    sieve_free(&sieve);
    reader_free(&reader);
    backlog_free(&backlog);
    return holds;
}

static inline bool kafka_check(str text) {
    const str names[] = {STR("a"), STR("b"), STR("t")}, denied[] = {STR("1"), STR("x")};
    const shred_pin pins[] = {{.column = names[1], .type_name = STR("BIGINT")},
                              {.column = names[2], .type_name = STR("TIMESTAMPTZ")}};
    kafka_config plain = {.topic = "t", .columns = KAFKA_KEY | KAFKA_OFFSET},
                 flat = {.topic = "t",
                         .is_millpond = true,
                         .load = {.pins = pins, .pin_count = COUNT_OF(pins)},
                         .drop = {names[1], {denied, COUNT_OF(denied)}, false},
                         .sort_by = {names, COUNT_OF(names)}};
    arena memory = {0};
    smew_error err;
    bool holds = properties_parse(&plain, text, "file", &memory, &err) != SMEW_LIMIT;
    kafka_trail trail = trail_parse(arena_copy(&memory, text).ptr);
    for (size_t i = 1; i < trail.count; i++) holds &= trail.marks[i - 1].offset < trail.marks[i].offset;
    buf_free(&plain.properties);
    arena_free(&memory);
    return holds && kafka_shape_holds(&plain, text) && kafka_shape_holds(&flat, text) &&
           kafka_sieve_holds(&flat, text);
}
