#include "kafka/millpond.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "kafka/properties.h"
#include "kafka/reader.h"

/* It keeps its first failure, so that a run of reads needs one check. */
typedef struct {
    char *const *entries;
    arena *memory;
    smew_error *err;
} variables;

#define refuse(v, ...) ((v)->err->code ? (void)0 : err_fill((v)->err, SMEW_INVALID, -1, __VA_ARGS__))

/* Empty if it is not set. */
static str raw_value(const variables *v, const char *name) {
    size_t len = strlen(name);
    for (char *const *entry = v->entries; *entry; entry++)
        if (strncmp(*entry, name, len) == 0 && (*entry)[len] == '=') return str_of(*entry + len + 1);
    return STR("");
}

static const char *keep(variables *v, str text) {
    const char *copy = arena_copy(v->memory, text).ptr;
    return copy ? copy : "";
}

static const char *optional(variables *v, const char *name, const char *fallback) {
    str value = str_trim(raw_value(v, name));
    return value.len ? keep(v, value) : fallback;
}

static const char *required(variables *v, const char *name) {
    const char *value = optional(v, name, "");
    if (!*value) refuse(v, "%s is not set", name);
    return value;
}

static bool parse_integer(const char *text, int64_t *out) {
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end != text && !*end && !errno;
}

/* With no fallback, it is required. */
static int64_t number(variables *v, const char *name, const char *fallback, int64_t least, int64_t most) {
    const char *text = fallback ? optional(v, name, fallback) : required(v, name);
    int64_t value;
    if (parse_integer(text, &value) && value >= least && value <= most) return value;
    refuse(v, "%s must be a whole number from %" PRId64 " to %" PRId64 ", and not \"%s\"", name, least, most,
           text);
    return least;
}

static void check_name(variables *v, const char *variable, str name) {
    if (!reader_is_safe_name(name))
        refuse(v, "%s has \"%.*s\", but a name must match [a-zA-Z_][a-zA-Z0-9_]*", variable, STR_ARG(name));
}

/* Each item has a NUL after it. */
static str *list(variables *v, const char *name, size_t *count) {
    str rest = raw_value(v, name), *items = arena_raw(v->memory, rest.len / 2 + 1, sizeof *items);
    *count = 0;
    for (bool has_more = items != NULL; has_more;) {
        str item = str_trim(str_take_until(&rest, ',', &has_more));
        if (item.len) items[(*count)++] = str_of(keep(v, item));
    }
    return items;
}

static kafka_texts names(variables *v, const char *variable) {
    kafka_texts found;
    found.items = list(v, variable, &found.count);
    for (size_t i = 0; i < found.count; i++) check_name(v, variable, found.items[i]);
    return found;
}

static void refuse_out_of_scope(variables *v) {
    for (char *const *entry = v->entries; *entry; entry++) {
        bool has_value;
        str value = str_of(*entry), name = str_take_until(&value, '=', &has_value);
        if (value.len && str_starts_with(name, STR("MILLPOND_INCLUDE_VALUES_")))
            refuse(v,
                   "%.*s is set, but smew has no polled allowlist; list the values in MILLPOND_FILTER_VALUES",
                   STR_ARG(name));
    }
    const char *destination = optional(v, "MILLPOND_DESTINATION", "ducklake");
    if (!str_equal_fold(str_of(destination), STR("ducklake")))
        refuse(v, "MILLPOND_DESTINATION is \"%s\", but smew writes only to ducklake", destination);
    static const char *const mechanisms[] = {"KAFKA_CONSUMER_SASL_MECHANISMS",
                                             "KAFKA_CONSUMER_SASL_MECHANISM"};
    for (size_t i = 0; i < COUNT_OF(mechanisms); i++)
        if (str_equal_fold(str_trim(raw_value(v, mechanisms[i])), STR("OAUTHBEARER")))
            refuse(v,
                   "%s=OAUTHBEARER means MSK IAM, which smew does not support; use SCRAM or TLS certificates",
                   mechanisms[i]);
    if (raw_value(v, "KAFKA_CONSUMER_AUTO_OFFSET_RESET").len)
        refuse(v, "set KAFKA_AUTO_OFFSET_RESET, and not KAFKA_CONSUMER_AUTO_OFFSET_RESET");
}

static void read_properties(variables *v, kafka_config *config) {
    static const struct {
        const char *variable, *fallback, *property;
        int64_t least;
    } tunings[] = {{"FETCH_MIN_BYTES", "1048576", "fetch.min.bytes", 1},
                   {"FETCH_MAX_WAIT_MS", "500", "fetch.wait.max.ms", 0},
                   {"STATS_INTERVAL_MS", "5000", "statistics.interval.ms", 0}};
    for (size_t i = 0; i < COUNT_OF(tunings); i++) {
        int64_t value = number(v, tunings[i].variable, tunings[i].fallback, tunings[i].least, INT_MAX);
        properties_add(config, str_of(tunings[i].property), db_int_cell(v->memory, value), v->memory);
    }
    const str prefix = STR("KAFKA_CONSUMER_");
    for (char *const *entry = v->entries; *entry; entry++) {
        bool has_value;
        str value = str_of(*entry), name = str_take_until(&value, '=', &has_value);
        char *property = str_starts_with(name, prefix) ? arena_alloc(v->memory, name.len, 1) : NULL;
        for (size_t i = prefix.len; property && i < name.len; i++)
            property[i - prefix.len] = name.ptr[i] == '_' ? '.' : ascii_lower(name.ptr[i]);
        if (property) properties_add(config, str_of(property), value, v->memory);
    }
}

static void read_ordinal(variables *v, kafka_config *config) {
    config->replicas = (unsigned)number(v, "REPLICA_COUNT", NULL, 1, INT_MAX);
    const char *pod = optional(v, "POD_NAME", optional(v, "HOSTNAME", "millpond-0")),
               *dash = strrchr(pod, '-');
    int64_t ordinal = 0;
    if (!dash || !ascii_is_digit(dash[1]) || !parse_integer(dash + 1, &ordinal))
        refuse(v, "POD_NAME, or else HOSTNAME, must end in an ordinal as millpond-0 does, and is \"%s\"",
               pod);
    else if (ordinal >= config->replicas)
        refuse(v, "the ordinal of \"%s\" must be below REPLICA_COUNT, which is %u", pod, config->replicas);
    config->ordinal = (unsigned)ordinal;
}

static kafka_filter read_filter(variables *v, const kafka_config *config, const char *field_variable,
                                const char *values_variable) {
    kafka_filter filter = {.field = str_of(optional(v, field_variable, ""))};
    str *values = list(v, values_variable, &filter.values.count),
        type = reader_pinned_type(config, filter.field);
    filter.values.items = values;
    if (!filter.field.len != !filter.values.count)
        refuse(v, "set both %s and %s", field_variable, values_variable);
    if (filter.field.len) check_name(v, field_variable, filter.field);
    int64_t n;
    filter.are_integers = true;
    for (size_t i = 0; i < filter.values.count; i++) filter.are_integers &= parse_integer(values[i].ptr, &n);
    for (size_t i = 0; i < filter.values.count; i++) {
        if (filter.are_integers && parse_integer(values[i].ptr, &n)) values[i] = db_int_cell(v->memory, n);
        for (size_t k = 0; str_equal(type, STR("UUID")) && values[i].ptr && k < values[i].len; k++)
            ((char *)values[i].ptr)[k] = ascii_lower(values[i].ptr[k]);
    }
    return filter;
}

static void read_pins(variables *v, kafka_config *config) {
    static const char variable[] = "MILLPOND_TYPED_COLUMNS";
    static const char *const types[] = {"TIMESTAMPTZ", "BIGINT", "DOUBLE", "BOOLEAN", "VARCHAR", "UUID"};
    size_t count;
    const str *items = list(v, variable, &count);
    shred_pin *pins = arena_alloc(v->memory, count + 1, sizeof *pins);
    if (!pins) return;
    config->load.pins = pins;
    for (size_t i = 0; i < count; i++) {
        bool has_type;
        str type = items[i], name = str_trim(str_take_until(&type, ':', &has_type));
        check_name(v, variable, name);
        for (size_t k = 0; k < COUNT_OF(types); k++)
            if (str_equal_fold(str_trim(type), str_of(types[k])))
                pins[i] = (shred_pin){.column = name, .type_name = str_of(types[k])};
        if (!pins[i].column.len)
            refuse(v,
                   "%s has \"%s\", but takes COLUMN:TYPE with timestamptz, bigint, double, boolean, varchar "
                   "or uuid",
                   variable, items[i].ptr);
        str earlier = reader_pinned_type(config, name);
        if (str_equal_fold(name, MILLPOND_STAMP) || (earlier.len && !str_equal(earlier, pins[i].type_name)))
            refuse(v, "%s gives a second type to \"%.*s\"", variable, STR_ARG(name));
        config->load.pin_count++;
    }
    pins[config->load.pin_count++] = (shred_pin){.column = MILLPOND_STAMP, .type_name = STR("TIMESTAMPTZ")};
    config->load.stamp = MILLPOND_STAMP;
}

static log_level read_log_level(variables *v) {
    static const struct {
        const char *name;
        log_level level;
    } levels[] = {{"DEBUG", LOG_INFO},   {"INFO", LOG_INFO},   {"WARNING", LOG_WARNING},
                  {"WARN", LOG_WARNING}, {"ERROR", LOG_ERROR}, {"CRITICAL", LOG_ERROR}};
    const char *name = optional(v, "LOG_LEVEL", "INFO");
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (str_equal_fold(str_of(name), str_of(levels[i].name))) return levels[i].level;
    refuse(v, "LOG_LEVEL takes DEBUG, INFO, WARNING, ERROR or CRITICAL, and not \"%s\"", name);
    return LOG_INFO;
}

static void read_source(variables *v, kafka_config *config) {
    config->brokers = required(v, "KAFKA_BOOTSTRAP_SERVERS");
    config->topic = required(v, "KAFKA_TOPIC");
    read_ordinal(v, config);
    const char *reset = optional(v, "KAFKA_AUTO_OFFSET_RESET", "earliest");
    config->starts_latest = str_equal_fold(str_of(reset), STR("latest"));
    if (!config->starts_latest && !str_equal_fold(str_of(reset), STR("earliest")))
        refuse(v, "KAFKA_AUTO_OFFSET_RESET takes earliest or latest, and not \"%s\"", reset);
    config->flush_bytes = (uint64_t)number(v, "FLUSH_SIZE", "104857600", 1, INT64_MAX);
    config->flush_ms = (unsigned)number(v, "FLUSH_INTERVAL_MS", "60000", 1, INT_MAX);
    config->poll_size = (unsigned)number(v, "CONSUME_BATCH_SIZE", "1000", 1, INT_MAX);
    config->broker_source = optional(v, "BROKER_SOURCE", "");
    read_properties(v, config);
}

static void read_table(variables *v, kafka_config *config) {
    config->table = required(v, "DUCKLAKE_TABLE");
    config->schema = optional(v, "DUCKLAKE_SCHEMA", "main");
    check_name(v, "DUCKLAKE_TABLE", str_of(config->table));
    check_name(v, "DUCKLAKE_SCHEMA", str_of(config->schema));
    read_pins(v, config);
    config->keep = read_filter(v, config, "MILLPOND_FILTER_KEEP_FIELD_NAME", "MILLPOND_FILTER_VALUES");
    config->drop = read_filter(v, config, "MILLPOND_FILTER_DROP_FIELD_NAME", "MILLPOND_FILTER_DROP_VALUES");
    config->sort_by = names(v, "MILLPOND_SORT_BY");
}

static void put_keyword(buf *out, const char *keyword, const char *value) {
    buf_printf(out, " %s='", keyword);
    for (; *value; value++) buf_printf(out, *value == '\'' || *value == '\\' ? "\\%c" : "%c", *value);
    buf_put(out, '\'');
}

/* A lake that the command line names comes first. */
static void read_lake(variables *v, store_options *database) {
    ducklake_options *lake = &database->lake;
    lake->max_retry_count = (unsigned)number(v, "DUCKLAKE_MAX_RETRY_COUNT", "100", 1, INT_MAX);
    if (lake->url) return;
    buf url = {0};
    buf_append(&url, STR("postgres:"));
    put_keyword(&url, "host", required(v, "DUCKLAKE_RDS_HOST"));
    buf_printf(&url, " port=%" PRId64, number(v, "DUCKLAKE_RDS_PORT", "5432", 1, UINT16_MAX));
    put_keyword(&url, "dbname", optional(v, "DUCKLAKE_RDS_DATABASE", "ducklake"));
    put_keyword(&url, "user", optional(v, "DUCKLAKE_RDS_USERNAME", "ducklake"));
    required(v, "DUCKLAKE_RDS_PASSWORD");
    put_keyword(&url, "password", raw_value(v, "DUCKLAKE_RDS_PASSWORD").ptr);
    database->path = ":memory:";
    lake->url = buf_keep(&url, v->memory).ptr;
    lake->data_path = required(v, "DUCKLAKE_DATA_PATH");
    lake->s3 = (ducklake_s3){.key_id = optional(v, "DUCKDB_S3_ACCESS_KEY_ID", NULL),
                             .secret = optional(v, "DUCKDB_S3_SECRET_ACCESS_KEY", NULL),
                             .region = optional(v, "DUCKDB_S3_REGION", NULL),
                             .endpoint = optional(v, "DUCKDB_S3_ENDPOINT", NULL),
                             .url_style = optional(v, "DUCKDB_S3_URL_STYLE", NULL),
                             .use_ssl = optional(v, "DUCKDB_S3_USE_SSL", NULL)};
}

static void read_layout(variables *v, kafka_config *config, bool has_lake) {
    const char *keys = optional(v, "DUCKLAKE_PARTITION_BY", "");
    if (keys[strspn(keys, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,() ")])
        refuse(v, "DUCKLAKE_PARTITION_BY may have only letters, digits, underscores, commas, parentheses and "
                  "spaces");
    kafka_texts sources = names(v, "MILLPOND_VARIANT_COLUMNS");
    const char **variants = arena_raw(v->memory, sources.count, sizeof *variants);
    for (size_t i = 0; variants && i < sources.count; i++) {
        str name = sources.items[i], suffix = STR("_variant");
        if (name.len >= suffix.len && str_equal_fold(str_skip(name, name.len - suffix.len), suffix))
            refuse(v, "MILLPOND_VARIANT_COLUMNS has \"%s\", which is named like a companion", name.ptr);
        variants[i] = name.ptr;
    }
    if (!has_lake && (*keys || sources.count))
        refuse(v, "DUCKLAKE_PARTITION_BY and MILLPOND_VARIANT_COLUMNS need a lake; leave --engine out");
    config->load.lake = (ducklake_request){variants, sources.count, str_of(keys)};
}

smew_status millpond_read(char *const *environment, kafka_config *config, store_options *database,
                          unsigned *port, arena *a, smew_error *err) {
    variables v = {environment, a, err};
    err->code = SMEW_OK;
    config->is_millpond = true;
    refuse_out_of_scope(&v);
    read_source(&v, config);
    read_table(&v, config);
    if (database) read_lake(&v, database);
    read_layout(&v, config, database != NULL);
    buf group = {0};
    buf_printf(&group, "millpond-%s-%s", config->topic, config->table);
    config->group = optional(&v, "GROUP_ID", buf_keep(&group, a).ptr);
    config->least_level = read_log_level(&v);
    *port = (unsigned)number(&v, "MILLPOND_HTTP_PORT", "8000", 0, UINT16_MAX);
    return a->failed ? err_no_memory(err) : err->code;
}
