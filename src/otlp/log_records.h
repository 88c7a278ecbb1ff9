/* log_records.h: a logs export request as whole records, for the log lake. The decoders hand their messages
 * to these in place of the table layout. Attributes and structured bodies become canonical JSON, which is the
 * same whichever encoding brought them, and loses nothing. */
#pragma once
#include "otlp/message.h"

/* An empty text has no ptr, except a body's. */
typedef struct {
    str name; /* a resource's is its service's */
    str version, attributes, schema_url;
} otlp_envelope;

typedef struct {
    int64_t time, observed_time;
    uint32_t dropped_attributes, flags;
    uint8_t severity;
    bool is_structured, is_rejected;
    const char *fault; /* why it was rejected, or what was mended; or NULL */
    str original;      /* with a fault, the record or its envelope as it was sent */
    str severity_text, event_name, attributes, body;
    str trace_id, span_id; /* in hex */
    const otlp_envelope *scope, *resource;
} otlp_log;

/* Zeroed, it is empty. */
typedef struct otlp_logs {
    buf records; /* otlp_log */

    /* Private. */
    size_t settled; /* records of the resources before the one in hand */
    buf text;       /* the request, padded */
    buf json, mended;
    arena memory;
} otlp_logs;

/* A fault outside any record fails the whole request. */
SMEW_CHECKED smew_status otlp_logs_read(otlp_logs *out, otlp_encoding encoding, str body, smew_error *err);
void otlp_logs_free(otlp_logs *logs);

/* ---- For the decoders ---- */

/* Takes a record, or the scope or resource of the held records from `first` on. Gives a fault, or NULL. */
const char *otlp_logs_take(otlp_logs *logs, const otlp_schema *schema, const otlp_message *m, size_t first,
                           str source, const char *repair);
void otlp_logs_reject(otlp_logs *logs, const char *reason, str source);
void otlp_logs_settle(otlp_logs *logs, bool keep);

/* A body is stored as it came, even if it is not UTF-8. */
void otlp_logs_note_mended(otlp_logs *logs, str mended, str original);
