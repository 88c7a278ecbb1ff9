#include "otlp/columns.h"

#include "shred/builder.h"
#include "shred/instant.h"

enum {
    TRACES = 1 << OTLP_TRACES,
    LOGS = 1 << OTLP_LOGS,
    METRICS = 1 << OTLP_METRICS,
    ALL = TRACES | LOGS | METRICS
};

typedef struct {
    const char *name;
    unsigned signals;
    shred_kind kind; /* KIND_NULL if the column waits for a value */
} builtin_column;

static const builtin_column builtins[] = {
    {"timestamp", ALL, KIND_TIMESTAMP_NS},
    {"severityText", LOGS, KIND_STRING},
    {"severityNumber", LOGS, KIND_INTEGER},
    {"body", LOGS, KIND_NULL},
    {"eventName", LOGS, KIND_STRING},
    {"name", TRACES | METRICS, KIND_STRING},
    {"durationNano", TRACES, KIND_INTEGER},
    {"kind", TRACES, KIND_INTEGER},
    {"status.code", TRACES, KIND_INTEGER},
    {"status.message", TRACES, KIND_STRING},
    {"traceId", TRACES | LOGS, KIND_STRING},
    {"spanId", TRACES | LOGS, KIND_STRING},
    {"parentSpanId", TRACES, KIND_STRING},
    {"traceState", TRACES, KIND_STRING},
    {"events", TRACES, KIND_JSON},
    {"links", TRACES, KIND_JSON},
    {"metricType", METRICS, KIND_STRING},
    {"asDouble", METRICS, KIND_DOUBLE},
    {"asInt", METRICS, KIND_INTEGER},
    {"unit", METRICS, KIND_STRING},
    {"description", METRICS, KIND_STRING},
    {"aggregationTemporality", METRICS, KIND_INTEGER},
    {"isMonotonic", METRICS, KIND_BOOLEAN},
    {"count", METRICS, KIND_INTEGER},
    {"sum", METRICS, KIND_DOUBLE},
    {"min", METRICS, KIND_DOUBLE},
    {"max", METRICS, KIND_DOUBLE},
    {"bucketCounts", METRICS, KIND_INTEGER_LIST},
    {"explicitBounds", METRICS, KIND_DOUBLE_LIST},
    {"scale", METRICS, KIND_INTEGER},
    {"zeroCount", METRICS, KIND_INTEGER},
    {"zeroThreshold", METRICS, KIND_DOUBLE},
    {"positive.offset", METRICS, KIND_INTEGER},
    {"positive.bucketCounts", METRICS, KIND_INTEGER_LIST},
    {"negative.offset", METRICS, KIND_INTEGER},
    {"negative.bucketCounts", METRICS, KIND_INTEGER_LIST},
    {"quantileValues", METRICS, KIND_JSON},
    {"exemplars", METRICS, KIND_JSON},
    {"startTimeUnixNano", TRACES | METRICS, KIND_INTEGER},
    {"endTimeUnixNano", TRACES, KIND_INTEGER},
    {"timeUnixNano", LOGS | METRICS, KIND_INTEGER},
    {"observedTimeUnixNano", LOGS, KIND_INTEGER},
    {"flags", ALL, KIND_INTEGER},
    {"droppedAttributesCount", TRACES | LOGS, KIND_INTEGER},
    {"droppedEventsCount", TRACES, KIND_INTEGER},
    {"droppedLinksCount", TRACES, KIND_INTEGER},
    {"schemaUrl", ALL, KIND_STRING},
    {"scope.name", ALL, KIND_STRING},
    {"scope.version", ALL, KIND_STRING},
    {"scope.droppedAttributesCount", ALL, KIND_INTEGER},
    {"resource.droppedAttributesCount", ALL, KIND_INTEGER},
    {"resource.schemaUrl", ALL, KIND_NULL},
    {"resource.entityRefs", ALL, KIND_NULL},
};

/* Groups whose members the sender names. */
static const builtin_column open_groups[] = {
    {"resource", ALL, KIND_NULL},
    {"scope", ALL, KIND_NULL},
    {"body", LOGS, KIND_NULL},
    {"metadata", METRICS, KIND_NULL},
};

bool otlp_is_in_group(str key, str group) {
    return key.len >= group.len && str_equal_fold((str){key.ptr, group.len}, group) &&
           (key.len == group.len || key.ptr[group.len] == '.');
}

static bool is_reserved(otlp_signal signal, str prefix, str key) {
    for (const builtin_column *c = builtins; c < builtins + COUNT_OF(builtins); c++) {
        if (!(c->signals >> signal & 1)) continue;
        str name = str_of(c->name);
        if (str_starts_with(name, prefix) && otlp_is_in_group(str_skip(name, prefix.len), key)) return true;
    }
    for (const builtin_column *c = open_groups; !prefix.len && c < open_groups + COUNT_OF(open_groups); c++)
        if (c->signals >> signal & 1 && otlp_is_in_group(key, str_of(c->name))) return true;
    return otlp_is_in_group(key, STR("attributes"));
}

void otlp_put_attribute_name(buf *name, otlp_signal signal, str prefix, str key) {
    buf_append(name, prefix);
    if (is_reserved(signal, prefix, key)) buf_append(name, STR("attributes."));
    buf_append(name, key);
}

static shred_value sample(shred_builder *b, shred_kind kind) {
    if (kind == KIND_TIMESTAMP_NS) return instant_in_utc(0, 0);
    if (kind_has_text(kind)) return builder_copy_text(b, kind, STR("[]"));
    if (!kind_has_elements(kind)) return (shred_value){.kind = kind};
    size_t index = BUF_COUNT(b->elements, shred_value);
    buf_write(&b->elements, &(shred_value){.kind = kind_of_elements(kind)}, sizeof(shred_value));
    return (shred_value){.integer = (int64_t)index, .size = 1, .kind = kind};
}

smew_status otlp_put_model(otlp_signal signal, buf *out, smew_error *err) {
    shred_builder b = {0};
    smew_status rc = builder_begin(&b, err);
    for (const builtin_column *c = builtins; !rc && c < builtins + COUNT_OF(builtins); c++)
        if (c->signals >> signal & 1 && c->kind != KIND_NULL)
            builder_push(&b, builder_child(&b, b.root, str_of(c->name)), sample(&b, c->kind));
    if (!rc) builder_end_row(&b);
    if (!rc) rc = builder_seal(&b, out, err);
    builder_free(&b);
    return rc;
}
