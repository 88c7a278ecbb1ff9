#include "kafka/properties.h"

static const kafka_property defaults[] = {
    {"client.id", "smew"},
    {"session.timeout.ms", "15000"},
    {"fetch.wait.max.ms", "100"},
    /* These bound what is fetched while a flush is slow or the table is away. */
    {"queued.max.messages.kbytes", "16384"},
    {"fetch.max.bytes", "16777216"},
    {"topic.metadata.refresh.interval.ms", "30000"},
    {"statistics.interval.ms", "5000"},
    {"log.connection.close", "false"},
};

/* smew alone decides where a partition is read from, and when its offset is committed. */
static const kafka_property fixed[] = {{"enable.auto.commit", "false"},
                                       {"enable.auto.offset.store", "false"},
                                       {"auto.offset.reset", "error"},
                                       {"enable.partition.eof", "true"},
                                       {"fetch.error.backoff.ms", "1000"}};

static size_t count_of(const kafka_config *config) { return BUF_COUNT(config->properties, kafka_property); }
static kafka_property property_at(const kafka_config *config, size_t i) {
    return BUF_ITEMS(config->properties, kafka_property)[i];
}

void properties_add(kafka_config *config, str name, str value, arena *a) {
    kafka_property property = {arena_copy(a, name).ptr, arena_copy(a, value).ptr};
    if (property.name && property.value) buf_write(&config->properties, &property, sizeof property);
    a->failed |= config->properties.failed;
}

bool properties_add_pair(kafka_config *config, str pair, arena *a) {
    bool has_value;
    str name = str_trim(str_take_until(&pair, '=', &has_value));
    for (size_t i = 0; i < name.len; i++)
        if (!name.ptr[i] || !strchr("abcdefghijklmnopqrstuvwxyz0123456789._", name.ptr[i])) return false;
    if (!has_value || !name.len || memchr(pair.ptr, '\0', pair.len)) return false;
    properties_add(config, name, str_trim(pair), a);
    return true;
}

smew_status properties_parse(kafka_config *config, str text, const char *path, arena *a, smew_error *err) {
    if (memchr(text.ptr, '\0', text.len))
        return err_set(err, SMEW_INVALID, -1, "\"%s\" is not UTF-8 text; it may be UTF-16", path);
    if (str_starts_with(text, STR("\xef\xbb\xbf"))) text = str_skip(text, 3);
    char line_end = memchr(text.ptr, '\n', text.len) ? '\n' : '\r';
    bool has_more = true;
    for (size_t number = 1; has_more; number++) {
        str line = str_trim(str_take_until(&text, line_end, &has_more));
        if (line.len && line.ptr[0] != '#' && line.ptr[0] != '!' && !properties_add_pair(config, line, a))
            return err_set(
                err, SMEW_INVALID, -1,
                "\"%s\", line %zu: expected NAME=VALUE, with a name in lower case such as sasl.username",
                path, number);
    }
    return a->failed ? err_no_memory(err) : SMEW_OK;
}

const char *properties_find(const kafka_config *config, const char *name) {
    for (size_t i = count_of(config); i--;)
        if (strcmp(property_at(config, i).name, name) == 0) return property_at(config, i).value;
    return NULL;
}

bool properties_is_secret(const char *name) {
    static const char *const words[] = {"password", "secret", "key.pem", "jaas", "oauthbearer.config"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(name, words[i])) return true;
    return false;
}

static size_t secret_at(const kafka_config *config, const char *text) {
    size_t longest = 0;
    for (size_t i = 0; i < count_of(config); i++) {
        kafka_property p = property_at(config, i);
        size_t len = *p.value == *text ? strlen(p.value) : 0;
        if (len > longest && strncmp(text, p.value, len) == 0 && properties_is_secret(p.name)) longest = len;
    }
    return longest;
}

void properties_put_hidden(const kafka_config *config, const char *text, buf *out) {
    while (*text) {
        size_t len = secret_at(config, text);
        buf_append(out, len ? STR("***") : (str){text, 1});
        text += len ? len : 1;
    }
}

static smew_status set(const kafka_config *config, rd_kafka_conf_t *conf, const kafka_property *properties,
                       size_t count, smew_error *err) {
    char reason[400];
    for (const kafka_property *p = properties; count--; p++) {
        if (rd_kafka_conf_set(conf, p->name, p->value, reason, sizeof reason) == RD_KAFKA_CONF_OK) continue;
        buf hidden = {0};
        properties_put_hidden(config, reason, &hidden);
        err_fill(err, SMEW_INVALID, -1, "the Kafka setting %s was refused: %s", p->name, buf_cstr(&hidden));
        err_hint(err,
                 "smew takes librdkafka's settings, whose names sometimes differ from the Java client's.");
        buf_free(&hidden);
        return SMEW_INVALID;
    }
    return SMEW_OK;
}

smew_status properties_apply(const kafka_config *config, const char *group, rd_kafka_conf_t *conf,
                             smew_error *err) {
    const char *strategy = properties_find(config, "partition.assignment.strategy"),
               *protocol = properties_find(config, "security.protocol");
    if (strategy && strstr(strategy, "cooperative") && !config->replicas)
        return err_set(err, SMEW_INVALID, -1, "partition.assignment.strategy can be range or roundrobin");
    if (properties_find(config, "sasl.password") && !(protocol && strcasestr(protocol, "sasl")))
        return err_set(
            err, SMEW_INVALID, -1,
            "a SASL password needs the Kafka setting security.protocol=sasl_ssl, or sasl_plaintext");
    const kafka_property own[] = {{"bootstrap.servers", config->brokers}, {"group.id", group}};
    rd_kafka_conf_set(conf, "fetch.queue.backoff.ms", "10", NULL, 0); /* which librdkafka has from 2.2 */
    smew_status rc = set(config, conf, defaults, COUNT_OF(defaults), err);
    if (!rc) rc = set(config, conf, BUF_ITEMS(config->properties, kafka_property), count_of(config), err);
    if (!rc) rc = set(config, conf, own, COUNT_OF(own), err);
    return rc ? rc : set(config, conf, fixed, COUNT_OF(fixed), err);
}

smew_status properties_apply_for_reader(const kafka_config *config, rd_kafka_conf_t *conf, smew_error *err) {
    static const kafka_property hasty[] = {{"fetch.min.bytes", "1"},
                                           {"fetch.wait.max.ms", "1"},
                                           {"max.partition.fetch.bytes", "262144"},
                                           {"statistics.interval.ms", "0"},
                                           {"partition.assignment.strategy", "range"}};
    return set(config, conf, hasty, COUNT_OF(hasty), err);
}
