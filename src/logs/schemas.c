/* schemas.c: the columns of both series. Those after `lossy_flag` and `reason` are optional additions. */
#include "logs/series.h"

#define NAMED(text) .name = {text, sizeof(text) - 1}
#define R .is_required = true
#define O .is_required = false
#define DICTIONARY .dictionary = PARQUET_DICTIONARY_ALWAYS
#define DIRECT .dictionary = PARQUET_DICTIONARY_NEVER
#define INDEX .has_page_index = true
#define BLOOM .has_bloom_filter = true
#define STRING .type = {COLUMN_VARCHAR}
#define OF(kind_name) .kind = PARQUET_##kind_name
#define WITH(fields) .children = (fields), .child_count = COUNT_OF(fields)

static const parquet_field param[] = {{NAMED("type_tag"), OF(INT32), R, DIRECT},
                                      {NAMED("value"), OF(BINARY), O, DIRECT, .has_short_texts = true}};
static const parquet_field params[] = {{NAMED("element"), OF(STRUCT), R, WITH(param)}};
static const parquet_field separators[] = {{NAMED("element"), OF(BINARY), R, DICTIONARY}};

#define DATA_COLUMNS(X)                                                                                      \
    X("tenant_id", TENANT, 0, STRING, R, DICTIONARY)                                                         \
    X("template_id", NUMBER, NUMBER_TEMPLATE_ID, OF(UINT64), R, DICTIONARY, INDEX, BLOOM)                    \
    X("template_version", NUMBER, NUMBER_TEMPLATE_VERSION, OF(UINT32), R, DICTIONARY, INDEX)                 \
    X("time_unix_nano", MARK, MARK_TIME, OF(UTC_NANOS), R, DIRECT, INDEX)                                    \
    X("observed_time_unix_nano", MARK, MARK_OBSERVED_TIME, OF(UTC_NANOS), O, DIRECT, INDEX)                  \
    X("severity_number", NUMBER, NUMBER_SEVERITY, OF(UINT8), R, DICTIONARY, INDEX)                           \
    X("severity_text", TEXT, TEXT_SEVERITY, STRING, O, DICTIONARY, INDEX)                                    \
    X("scope_name", TEXT, TEXT_SCOPE_NAME, STRING, O, DICTIONARY, INDEX)                                     \
    X("scope_version", TEXT, TEXT_SCOPE_VERSION, STRING, O, DICTIONARY, INDEX)                               \
    X("attributes", OWN, OWN_ATTRIBUTES, STRING, R, DIRECT)                                                  \
    X("dropped_attributes_count", NUMBER, NUMBER_DROPPED_ATTRIBUTES, OF(UINT32), R, DICTIONARY, INDEX)       \
    X("resource_attributes", TEXT, TEXT_RESOURCE_ATTRIBUTES, STRING, R, DICTIONARY)                          \
    X("trace_id", OWN, OWN_TRACE_ID, OF(UUID), O, DIRECT, INDEX, BLOOM)                                      \
    X("span_id", OWN, OWN_SPAN_ID, OF(FIXED), .fixed_size = SPAN_ID_BYTES, O, DIRECT, INDEX, BLOOM)          \
    X("flags", NUMBER, NUMBER_FLAGS, OF(UINT32), R, DICTIONARY, INDEX)                                       \
    X("event_name", TEXT, TEXT_EVENT_NAME, STRING, O, DICTIONARY, INDEX)                                     \
    X("body_kind", NUMBER, NUMBER_BODY_KIND, OF(UINT8), R, DICTIONARY, INDEX)                                \
    X("body", OWN, OWN_BODY, OF(BINARY), O, DIRECT)                                                          \
    X("params", PARAMS, 0, OF(LIST), R, WITH(params))                                                        \
    X("separators", SEPARATORS, 0, OF(LIST), R, WITH(separators))                                            \
    X("confidence", NUMBER, NUMBER_CONFIDENCE, OF(FLOAT), R, DIRECT, INDEX)                                  \
    X("lossy_flag", NUMBER, NUMBER_IS_LOSSY, .type = {COLUMN_BOOLEAN}, R, DIRECT, INDEX)                     \
    X("effective_time_unix_nano", EFFECTIVE_TIME, 0, OF(UTC_NANOS), O, DIRECT, INDEX)                        \
    X("scope_attributes", TEXT, TEXT_SCOPE_ATTRIBUTES, STRING, O, DICTIONARY)                                \
    X("resource_schema_url", TEXT, TEXT_RESOURCE_SCHEMA_URL, STRING, O, DICTIONARY)                          \
    X("scope_schema_url", TEXT, TEXT_SCOPE_SCHEMA_URL, STRING, O, DICTIONARY)                                \
    X("load_number", MARK, MARK_LOAD, OF(UINT64), O, DIRECT)                                                 \
    X("record_number", MARK, MARK_RECORD, OF(UINT64), O, DIRECT)                                             \
    X("line_ending", TEXT, TEXT_LINE_ENDING, STRING, O, DICTIONARY)                                          \
    X("parse_failure", TEXT, TEXT_PARSE_FAILURE, STRING, O, DICTIONARY)

#define AS_FIELD(name, place, index, ...) {NAMED(name), __VA_ARGS__},
#define AS_PLACE(name, place, index, ...) {PLACE_##place, index},
static const parquet_field data_fields[] = {DATA_COLUMNS(AS_FIELD)};
static const record_place data_places[] = {DATA_COLUMNS(AS_PLACE)};

static const parquet_field integers[] = {{NAMED("element"), OF(INT32), R, DICTIONARY}};
static const parquet_field expansion[] = {{NAMED("slot_index"), OF(INT32), R, DICTIONARY},
                                          {NAMED("types_added"), OF(LIST), R, WITH(integers)}};
static const parquet_field expansions[] = {{NAMED("element"), OF(STRUCT), R, WITH(expansion)}};

static const parquet_field audit_fields[] = {
    {NAMED("tenant_id"), STRING, R, DICTIONARY},
    {NAMED("timestamp"), OF(UTC_NANOS), R, DIRECT, INDEX},
    {NAMED("event_kind"), OF(UINT8), R, DICTIONARY, INDEX},
    {NAMED("event_type"), STRING, R, DICTIONARY, INDEX},
    {NAMED("template_id"), OF(UINT64), R, DICTIONARY, INDEX},
    {NAMED("old_version"), OF(UINT32), R, DICTIONARY},
    {NAMED("new_version"), OF(UINT32), R, DICTIONARY},
    {NAMED("old_template"), STRING, R, DIRECT},
    {NAMED("new_template"), STRING, R, DIRECT},
    {NAMED("positions_widened"), OF(LIST), R, WITH(integers)},
    {NAMED("slots_expanded"), OF(LIST), R, WITH(expansions)},
    {NAMED("triggering_line_hash"), OF(FIXED), .fixed_size = 16, R, DIRECT},
    {NAMED("triggering_line_sample"), STRING, O, DIRECT},
    {NAMED("reason"), STRING, O, DICTIONARY},
    {NAMED("triggering_line_time"), OF(UTC_NANOS), O, DIRECT},
};

enum { ZSTD_LEVEL = 3 };

const log_series series_data = {"data",
                                "log_data",
                                TABLE_STAGING_PREFIX "_log_data",
                                "effective_time_unix_nano",
                                NANOS_PER_HOUR,
                                {data_fields, COUNT_OF(data_fields), .zstd_level = ZSTD_LEVEL},
                                data_places};

const log_series series_audit = {
    "audit",     "log_events",        TABLE_STAGING_PREFIX "_log_events",
    "timestamp", 24 * NANOS_PER_HOUR, {audit_fields, COUNT_OF(audit_fields), .zstd_level = ZSTD_LEVEL},
    NULL};
