/* properties.h: librdkafka's settings as users give them. No message from here shows a secret. */
#pragma once
#include <librdkafka/rdkafka.h>

#include "kafka/config.h"

/* Copies the name and the value into the arena, which reports a failure. */
void properties_add(kafka_config *config, str name, str value, arena *a);

/* Adds NAME=VALUE. False if the text is not of that form. */
bool properties_add_pair(kafka_config *config, str pair, arena *a);

/* Adds the lines of a properties file, which `path` names in messages. */
SMEW_CHECKED smew_status properties_parse(kafka_config *config, str text, const char *path, arena *a,
                                          smew_error *err);

/* The last value given, or NULL. */
const char *properties_find(const kafka_config *config, const char *name);

/* smew's defaults, then the user's settings, then those that exactly-once delivery depends on. */
SMEW_CHECKED smew_status properties_apply(const kafka_config *config, const char *group,
                                          rd_kafka_conf_t *conf, smew_error *err);

/* On top of those, for a client that reads a few messages here and there. */
SMEW_CHECKED smew_status properties_apply_for_reader(const kafka_config *config, rd_kafka_conf_t *conf,
                                                     smew_error *err);

bool properties_is_secret(const char *name);

/* Appends text from librdkafka, with asterisks for any secret in it. */
void properties_put_hidden(const kafka_config *config, const char *text, buf *out);
