#include "otlp/schema.h"

#define FIELD(number, name, ...) [number] = {"\"" name "\":", sizeof(name) + 2, number, .type = __VA_ARGS__}
#define PAIRS(number, name)                                                                                  \
    FIELD(number, name, FIELD_MESSAGE, .flags = FIELD_REPEATED, .message = &otlp_pair_schema)
#define FIELDS(...)                                                                                          \
    .fields = (const otlp_field[]){__VA_ARGS__}, .field_count = COUNT_OF(((const otlp_field[]){__VA_ARGS__}))

/* The protocol writes enums as numbers, but protobuf's own JSON writers use these names. */
static const char *const span_kinds[] = {"SPAN_KIND_UNSPECIFIED",
                                         "SPAN_KIND_INTERNAL",
                                         "SPAN_KIND_SERVER",
                                         "SPAN_KIND_CLIENT",
                                         "SPAN_KIND_PRODUCER",
                                         "SPAN_KIND_CONSUMER",
                                         NULL};
static const char *const status_codes[] = {"STATUS_CODE_UNSET", "STATUS_CODE_OK", "STATUS_CODE_ERROR", NULL};
static const char *const temporalities[] = {"AGGREGATION_TEMPORALITY_UNSPECIFIED",
                                            "AGGREGATION_TEMPORALITY_DELTA",
                                            "AGGREGATION_TEMPORALITY_CUMULATIVE", NULL};
#define STEPS(level)                                                                                         \
    "SEVERITY_NUMBER_" level, "SEVERITY_NUMBER_" level "2", "SEVERITY_NUMBER_" level "3",                    \
        "SEVERITY_NUMBER_" level "4"
static const char *const severities[] = {"SEVERITY_NUMBER_UNSPECIFIED",
                                         STEPS("TRACE"),
                                         STEPS("DEBUG"),
                                         STEPS("INFO"),
                                         STEPS("WARN"),
                                         STEPS("ERROR"),
                                         STEPS("FATAL"),
                                         NULL};

/* Every signal. */
static const otlp_schema array_value = {
    FIELDS(FIELD(1, "values", FIELD_MESSAGE, .flags = FIELD_REPEATED, .message = &otlp_any_schema)),
};
static const otlp_schema pair_list = {
    FIELDS(PAIRS(1, "values")),
};
const otlp_schema otlp_any_schema = {
    FIELDS(FIELD(1, "stringValue", FIELD_STRING, .flags = FIELD_ONEOF),
           FIELD(2, "boolValue", FIELD_BOOL, .flags = FIELD_ONEOF),
           FIELD(3, "intValue", FIELD_INT64, .flags = FIELD_ONEOF),
           FIELD(4, "doubleValue", FIELD_DOUBLE, .flags = FIELD_ONEOF),
           FIELD(5, "arrayValue", FIELD_MESSAGE, .flags = FIELD_ONEOF, .message = &array_value),
           FIELD(6, "kvlistValue", FIELD_MESSAGE, .flags = FIELD_ONEOF, .message = &pair_list),
           FIELD(7, "bytesValue", FIELD_BYTES, .flags = FIELD_ONEOF)),
    .oneof = 1 << 1 | 1 << 2 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 6 | 1 << 7,
};
const otlp_schema otlp_pair_schema = {
    FIELDS(FIELD(1, "key", FIELD_STRING), FIELD(2, "value", FIELD_MESSAGE, .message = &otlp_any_schema)),
};
static const otlp_schema entity_ref = {
    FIELDS(FIELD(1, "schemaUrl", FIELD_STRING), FIELD(2, "type", FIELD_STRING),
           FIELD(3, "idKeys", FIELD_STRING, .flags = FIELD_REPEATED),
           FIELD(4, "descriptionKeys", FIELD_STRING, .flags = FIELD_REPEATED)),
};
static const otlp_schema resource = {
    FIELDS(PAIRS(1, "attributes"), FIELD(2, "droppedAttributesCount", FIELD_UINT32),
           FIELD(3, "entityRefs", FIELD_MESSAGE, .flags = FIELD_REPEATED, .message = &entity_ref)),
    .prefix = "resource.",
};
static const otlp_schema scope = {
    FIELDS(FIELD(1, "name", FIELD_STRING), FIELD(2, "version", FIELD_STRING), PAIRS(3, "attributes"),
           FIELD(4, "droppedAttributesCount", FIELD_UINT32)),
    .prefix = "scope.",
};

/* Traces. */
static const otlp_schema event = {
    FIELDS(FIELD(1, "timeUnixNano", FIELD_TIME), FIELD(2, "name", FIELD_STRING), PAIRS(3, "attributes"),
           FIELD(4, "droppedAttributesCount", FIELD_UINT32)),
};
static const otlp_schema span_link = {
    FIELDS(FIELD(1, "traceId", FIELD_TRACE_ID), FIELD(2, "spanId", FIELD_SPAN_ID),
           FIELD(3, "traceState", FIELD_STRING), PAIRS(4, "attributes"),
           FIELD(5, "droppedAttributesCount", FIELD_UINT32), FIELD(6, "flags", FIELD_FIXED32)),
};
static const otlp_schema status = {
    FIELDS(FIELD(2, "message", FIELD_STRING), FIELD(3, "code", FIELD_ENUM, .names = status_codes)),
    .prefix = "status.",
};
static const otlp_schema span = {
    FIELDS(FIELD(1, "traceId", FIELD_TRACE_ID), FIELD(2, "spanId", FIELD_SPAN_ID),
           FIELD(3, "traceState", FIELD_STRING), FIELD(4, "parentSpanId", FIELD_SPAN_ID),
           FIELD(5, "name", FIELD_STRING), FIELD(6, "kind", FIELD_ENUM, .names = span_kinds),
           FIELD(7, "startTimeUnixNano", FIELD_TIME), FIELD(8, "endTimeUnixNano", FIELD_TIME),
           PAIRS(9, "attributes"), FIELD(10, "droppedAttributesCount", FIELD_UINT32),
           FIELD(11, "events", FIELD_MESSAGE, .flags = FIELD_REPEATED, .message = &event),
           FIELD(12, "droppedEventsCount", FIELD_UINT32),
           FIELD(13, "links", FIELD_MESSAGE, .flags = FIELD_REPEATED, .message = &span_link),
           FIELD(14, "droppedLinksCount", FIELD_UINT32),
           FIELD(15, "status", FIELD_MESSAGE, .message = &status), FIELD(16, "flags", FIELD_FIXED32)),
    .part = PART_RECORD,
    .time = 7,
    .end = 8,
};

/* Logs. */
static const otlp_schema log_record = {
    FIELDS(FIELD(1, "timeUnixNano", FIELD_TIME), FIELD(2, "severityNumber", FIELD_ENUM, .names = severities),
           FIELD(3, "severityText", FIELD_STRING),
           FIELD(5, "body", FIELD_MESSAGE, .message = &otlp_any_schema), PAIRS(6, "attributes"),
           FIELD(7, "droppedAttributesCount", FIELD_UINT32), FIELD(8, "flags", FIELD_FIXED32),
           FIELD(9, "traceId", FIELD_TRACE_ID), FIELD(10, "spanId", FIELD_SPAN_ID),
           FIELD(11, "observedTimeUnixNano", FIELD_TIME), FIELD(12, "eventName", FIELD_STRING)),
    .part = PART_RECORD,
    .time = 1,
    .other_time = 11,
};

/* Metrics. */
static const otlp_schema exemplar = {
    FIELDS(FIELD(2, "timeUnixNano", FIELD_TIME), FIELD(3, "asDouble", FIELD_DOUBLE, .flags = FIELD_ONEOF),
           FIELD(4, "spanId", FIELD_SPAN_ID), FIELD(5, "traceId", FIELD_TRACE_ID),
           FIELD(6, "asInt", FIELD_SFIXED64, .flags = FIELD_ONEOF), PAIRS(7, "filteredAttributes")),
    .oneof = 1 << 3 | 1 << 6,
};
static const otlp_schema quantile_value = {
    FIELDS(FIELD(1, "quantile", FIELD_DOUBLE), FIELD(2, "value", FIELD_DOUBLE)),
};
static const otlp_schema positive = {
    FIELDS(FIELD(1, "offset", FIELD_SINT32), FIELD(2, "bucketCounts", FIELD_UINT64, .flags = FIELD_REPEATED)),
    .prefix = "positive.",
};
static const otlp_schema negative = {
    FIELDS(FIELD(1, "offset", FIELD_SINT32), FIELD(2, "bucketCounts", FIELD_UINT64, .flags = FIELD_REPEATED)),
    .prefix = "negative.",
};
static const otlp_schema number_point = {
    FIELDS(FIELD(2, "startTimeUnixNano", FIELD_TIME), FIELD(3, "timeUnixNano", FIELD_TIME),
           FIELD(4, "asDouble", FIELD_DOUBLE, .flags = FIELD_ONEOF),
           FIELD(5, "exemplars", FIELD_MESSAGE, .flags = FIELD_REPEATED, .message = &exemplar),
           FIELD(6, "asInt", FIELD_SFIXED64, .flags = FIELD_ONEOF), PAIRS(7, "attributes"),
           FIELD(8, "flags", FIELD_UINT32)),
    .part = PART_RECORD,
    .time = 3,
    .oneof = 1 << 4 | 1 << 6,
};
static const otlp_schema histogram_point = {
    FIELDS(FIELD(2, "startTimeUnixNano", FIELD_TIME), FIELD(3, "timeUnixNano", FIELD_TIME),
           FIELD(4, "count", FIELD_FIXED64), FIELD(5, "sum", FIELD_DOUBLE, .flags = FIELD_OPTIONAL),
           FIELD(6, "bucketCounts", FIELD_FIXED64, .flags = FIELD_REPEATED),
           FIELD(7, "explicitBounds", FIELD_DOUBLE, .flags = FIELD_REPEATED),
           FIELD(8, "exemplars", FIELD_MESSAGE, .flags = FIELD_REPEATED, .message = &exemplar),
           PAIRS(9, "attributes"), FIELD(10, "flags", FIELD_UINT32),
           FIELD(11, "min", FIELD_DOUBLE, .flags = FIELD_OPTIONAL),
           FIELD(12, "max", FIELD_DOUBLE, .flags = FIELD_OPTIONAL)),
    .part = PART_RECORD,
    .time = 3,
};
static const otlp_schema exponential_point = {
    FIELDS(PAIRS(1, "attributes"), FIELD(2, "startTimeUnixNano", FIELD_TIME),
           FIELD(3, "timeUnixNano", FIELD_TIME), FIELD(4, "count", FIELD_FIXED64),
           FIELD(5, "sum", FIELD_DOUBLE, .flags = FIELD_OPTIONAL), FIELD(6, "scale", FIELD_SINT32),
           FIELD(7, "zeroCount", FIELD_FIXED64), FIELD(8, "positive", FIELD_MESSAGE, .message = &positive),
           FIELD(9, "negative", FIELD_MESSAGE, .message = &negative), FIELD(10, "flags", FIELD_UINT32),
           FIELD(11, "exemplars", FIELD_MESSAGE, .flags = FIELD_REPEATED, .message = &exemplar),
           FIELD(12, "min", FIELD_DOUBLE, .flags = FIELD_OPTIONAL),
           FIELD(13, "max", FIELD_DOUBLE, .flags = FIELD_OPTIONAL), FIELD(14, "zeroThreshold", FIELD_DOUBLE)),
    .part = PART_RECORD,
    .time = 3,
};
static const otlp_schema summary_point = {
    FIELDS(FIELD(2, "startTimeUnixNano", FIELD_TIME), FIELD(3, "timeUnixNano", FIELD_TIME),
           FIELD(4, "count", FIELD_FIXED64), FIELD(5, "sum", FIELD_DOUBLE),
           FIELD(6, "quantileValues", FIELD_MESSAGE, .flags = FIELD_REPEATED, .message = &quantile_value),
           PAIRS(7, "attributes"), FIELD(8, "flags", FIELD_UINT32)),
    .part = PART_RECORD,
    .time = 3,
};
static const otlp_schema gauge = {
    FIELDS(FIELD(1, "dataPoints", FIELD_ROWS, .message = &number_point)),
};
static const otlp_schema sum = {
    FIELDS(FIELD(1, "dataPoints", FIELD_ROWS, .message = &number_point),
           FIELD(2, "aggregationTemporality", FIELD_ENUM, .names = temporalities),
           FIELD(3, "isMonotonic", FIELD_BOOL)),
};
static const otlp_schema histogram = {
    FIELDS(FIELD(1, "dataPoints", FIELD_ROWS, .message = &histogram_point),
           FIELD(2, "aggregationTemporality", FIELD_ENUM, .names = temporalities)),
};
static const otlp_schema exponential_histogram = {
    FIELDS(FIELD(1, "dataPoints", FIELD_ROWS, .message = &exponential_point),
           FIELD(2, "aggregationTemporality", FIELD_ENUM, .names = temporalities)),
};
static const otlp_schema summary = {
    FIELDS(FIELD(1, "dataPoints", FIELD_ROWS, .message = &summary_point)),
};
static const otlp_schema metric = {
    FIELDS(FIELD(1, "name", FIELD_STRING), FIELD(2, "description", FIELD_STRING),
           FIELD(3, "unit", FIELD_STRING),
           FIELD(5, "gauge", FIELD_MESSAGE, .flags = FIELD_ONEOF, .message = &gauge),
           FIELD(7, "sum", FIELD_MESSAGE, .flags = FIELD_ONEOF, .message = &sum),
           FIELD(9, "histogram", FIELD_MESSAGE, .flags = FIELD_ONEOF, .message = &histogram),
           FIELD(10, "exponentialHistogram", FIELD_MESSAGE, .flags = FIELD_ONEOF,
                 .message = &exponential_histogram),
           FIELD(11, "summary", FIELD_MESSAGE, .flags = FIELD_ONEOF, .message = &summary),
           PAIRS(12, "metadata")),
    .part = PART_METRIC,
    .oneof = 1 << 5 | 1 << 7 | 1 << 9 | 1 << 10 | 1 << 11,
};

#define SCOPES(key, records)                                                                                 \
    {                                                                                                        \
        FIELDS(FIELD(1, "scope", FIELD_MESSAGE, .message = &scope),                                          \
               FIELD(2, key, FIELD_ROWS, .message = &(records)), FIELD(3, "schemaUrl", FIELD_STRING)),       \
            .part = PART_SCOPE,                                                                              \
    }
#define RESOURCES(key, scopes)                                                                               \
    {                                                                                                        \
        FIELDS(FIELD(1, "resource", FIELD_MESSAGE, .message = &resource),                                    \
               FIELD(2, key, FIELD_ROWS, .message = &(scopes)), FIELD(3, "schemaUrl", FIELD_STRING)),        \
            .part = PART_RESOURCE,                                                                           \
    }
static const otlp_schema scope_spans = SCOPES("spans", span);
static const otlp_schema scope_logs = SCOPES("logRecords", log_record);
static const otlp_schema scope_metrics = SCOPES("metrics", metric);
static const otlp_schema resource_spans = RESOURCES("scopeSpans", scope_spans);
static const otlp_schema resource_logs = RESOURCES("scopeLogs", scope_logs);
static const otlp_schema resource_metrics = RESOURCES("scopeMetrics", scope_metrics);

const otlp_field *otlp_resources(otlp_signal signal) {
    static const otlp_field requests[OTLP_SIGNAL_COUNT][2] = {
        [OTLP_TRACES] = {FIELD(1, "resourceSpans", FIELD_ROWS, .message = &resource_spans)},
        [OTLP_LOGS] = {FIELD(1, "resourceLogs", FIELD_ROWS, .message = &resource_logs)},
        [OTLP_METRICS] = {FIELD(1, "resourceMetrics", FIELD_ROWS, .message = &resource_metrics)},
    };
    return &requests[signal][1];
}

/* Takes `name` off the front of *key, where it may be in snake_case. */
static bool take_name(str *key, str name) {
    size_t at = 0;
    for (size_t i = 0; i < name.len; i++, at++) {
        char c = name.ptr[i];
        if (c != ascii_lower(c) && at < key->len && key->ptr[at] == '_') c = ascii_lower(c), at++;
        if (at >= key->len || key->ptr[at] != c) return false;
    }
    *key = str_skip(*key, at);
    return true;
}

bool otlp_is_key(str key, str name) {
    if (str_starts_with(name, STR("scope")) && take_name(&key, STR("instrumentationLibrary")))
        name = str_skip(name, STR("scope").len);
    return take_name(&key, name) && !key.len;
}

const otlp_field *otlp_find_field(const otlp_schema *schema, str key) {
    for (const otlp_field *f = schema->fields; f < schema->fields + schema->field_count; f++)
        if (f->type && otlp_is_key(key, otlp_field_name(f))) return f;
    return NULL;
}
