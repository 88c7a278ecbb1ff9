/* record.h: one row of a data file, on its way there. It borrows all its text. */
#pragma once
#include <stdint.h>

#include "base/str.h"

typedef enum { BODY_STRING, BODY_STRUCTURED, BODY_ABSENT } log_body_kind;

/* Values that many rows share. */
enum {
    NUMBER_TEMPLATE_ID,
    NUMBER_TEMPLATE_VERSION,
    NUMBER_SEVERITY,
    NUMBER_DROPPED_ATTRIBUTES,
    NUMBER_FLAGS,
    NUMBER_BODY_KIND,
    NUMBER_CONFIDENCE, /* the bits of a float */
    NUMBER_IS_LOSSY,
    NUMBER_COUNT
};
enum {
    TEXT_SEVERITY,
    TEXT_SCOPE_NAME,
    TEXT_SCOPE_VERSION,
    TEXT_RESOURCE_ATTRIBUTES,
    TEXT_EVENT_NAME,
    TEXT_SCOPE_ATTRIBUTES,
    TEXT_RESOURCE_SCHEMA_URL,
    TEXT_SCOPE_SCHEMA_URL,
    TEXT_LINE_ENDING,
    TEXT_PARSE_FAILURE,
    TEXT_COUNT
};

/* Values that are each row's own. */
enum { MARK_TIME, MARK_OBSERVED_TIME, MARK_LOAD, MARK_RECORD, MARK_COUNT };
enum { OWN_ATTRIBUTES, OWN_TRACE_ID, OWN_SPAN_ID, OWN_BODY, OWN_COUNT };

enum { TRACE_ID_BYTES = 16, SPAN_ID_BYTES = 8 };

/* A text with no ptr is NULL, or [] in a required column. An observed time of 0 is NULL. */
typedef struct {
    int64_t numbers[NUMBER_COUNT], marks[MARK_COUNT];
    str texts[TEXT_COUNT], own[OWN_COUNT];
    const str *params, *separators;
    const uint8_t *tags;
    size_t param_count, separator_count;
} log_record;

static inline int64_t record_effective_time(const int64_t marks[MARK_COUNT]) {
    return marks[MARK_TIME] ? marks[MARK_TIME] : marks[MARK_OBSERVED_TIME];
}

static inline int64_t record_bits_of(float confidence) {
    uint32_t bits;
    memcpy(&bits, &confidence, sizeof bits);
    return bits;
}
