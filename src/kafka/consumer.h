/* consumer.h: copies one topic into one table, exactly once, on a thread of its own.
 *
 *   librdkafka -> backlog -> reader -> the table's writer -> COMMIT -> Kafka's own offsets
 *                                      (checks the epochs and appends the offsets: offsets.h)
 *
 * Nothing is polled during a flush, so a slow or absent table holds the topic back and memory stays bounded.
 */
#pragma once
#include "kafka/metrics.h"
#include "server/lease.h"

typedef struct kafka_consumer kafka_consumer;

/* Checks librdkafka's settings, and connects to nothing yet. It borrows the configuration. */
SMEW_CHECKED smew_status consumer_new(const kafka_config *config, kafka_consumer **out, smew_error *err);

/* With `ended` the consumer gives up on a fault that waiting will not mend, such as a refused password, and
 * calls that on its own thread whenever it has ended. Without it, it logs the fault and starts again. */
SMEW_CHECKED smew_status consumer_start(kafka_consumer *c, server *host, void (*ended)(void),
                                        smew_error *err);

/* Flushes once more, leaves the group, and gives the fault that ended the consumer. Accepts NULL. */
SMEW_CHECKED smew_status consumer_stop(kafka_consumer *c, smew_error *err);
void consumer_free(kafka_consumer *c);

kafka_metrics *consumer_metrics(kafka_consumer *c);
