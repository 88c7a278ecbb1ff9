/* schema.h: OTLP's messages as tables. Both decoders and the row layout read the same rows, so the two
 * encodings cannot drift apart. */
#pragma once
#include <stdint.h>

#include "otlp/signal.h"

typedef enum {
    FIELD_NONE, /* no field has this number */
    /* Varints in protobuf. */
    FIELD_BOOL,
    FIELD_ENUM,
    FIELD_UINT32,
    FIELD_SINT32,
    FIELD_INT64,
    FIELD_UINT64,
    /* Four bytes. */
    FIELD_FIXED32,
    /* Eight bytes. */
    FIELD_SFIXED64,
    FIELD_FIXED64,
    FIELD_TIME, /* a fixed64 whose zero means unknown */
    FIELD_DOUBLE,
    /* A length and bytes. */
    FIELD_STRING,
    FIELD_BYTES,
    FIELD_TRACE_ID,
    FIELD_SPAN_ID,
    FIELD_MESSAGE,
    FIELD_ROWS /* repeated messages that are, or lead to, records; each is laid out as it ends */
} otlp_type;

enum {
    FIELD_REPEATED = 1,
    FIELD_OPTIONAL = 2, /* a written zero differs from absence */
    FIELD_ONEOF = 4     /* likewise; no message has two oneofs */
};

typedef struct otlp_field {
    char key[32]; /* as compact JSON has it: in quotes, with its colon */
    uint8_t key_len, number;
    uint8_t type; /* an otlp_type */
    uint8_t flags;
    const struct otlp_schema *message;
    const char *const *names; /* of an enum's values from 0; ends with NULL */
} otlp_field;

/* The parts of a row, in the order of their cells. */
typedef enum { PART_RECORD, PART_METRIC, PART_SCOPE, PART_RESOURCE, PART_COUNT } otlp_part;

typedef struct otlp_schema {
    const otlp_field *fields; /* by number */
    uint8_t field_count;      /* the highest number and one */
    uint8_t part;             /* an otlp_part, for the message of a FIELD_ROWS */
    uint8_t time, other_time; /* a record's fields for `timestamp`; the first that is known gives it */
    uint8_t end;              /* with `time`, a span's field for `durationNano` */
    uint32_t oneof;           /* a bit for each member's number */
    const char *prefix;       /* of its fields' columns; NULL for none */
} otlp_schema;

/* The fields that the layout needs by number. */
enum { PAIR_KEY = 1, PAIR_VALUE = 2, LIST_VALUES = 1, ENVELOPE_SCHEMA_URL = 3 };
enum { ANY_STRING = 1, ANY_BOOL, ANY_INT, ANY_DOUBLE, ANY_ARRAY, ANY_MAP, ANY_BYTES };
enum { OTLP_MOST_FIELDS = 17 };

extern const otlp_schema otlp_any_schema, otlp_pair_schema;

/* The one field of the signal's export request. */
const otlp_field *otlp_resources(otlp_signal signal);

static inline str otlp_field_name(const otlp_field *f) { return (str){f->key + 1, f->key_len - 3u}; }
static inline size_t otlp_id_size(const otlp_field *f) { return f->type == FIELD_TRACE_ID ? 16 : 8; }

/* Whether a JSON key means `name`. Its snake_case form does, and so does instrumentationLibrary, the old
 * word for scope: to ignore them as unknown would drop whole files without a word. */
bool otlp_is_key(str key, str name);

/* NULL for an unknown key. */
const otlp_field *otlp_find_field(const otlp_schema *schema, str key);
