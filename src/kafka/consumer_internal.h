/* consumer_internal.h: the state behind consumer.h. All but what is marked belongs to the consumer's thread,
 * on which librdkafka also runs every callback except the log's. */
#pragma once
#include <librdkafka/rdkafka.h>

#include "kafka/consumer.h"
#include "kafka/offsets.h"
#include "kafka/sieve.h"

struct kafka_consumer {
    const kafka_config *config;
    server *host;
    void (*ended)(void);
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping; /* set by any thread */
    kafka_metrics metrics;   /* read by any thread */
    smew_error failure;      /* what ends the run; its code is SMEW_OK until then */
    uint64_t written, rejected;

    /* For one run. */
    arena memory;
    load_request load; /* the one that was asked for, perhaps with one more pin */
    const char *group;
    rd_kafka_t *kafka;
    bool is_member; /* of the group, which then assigns the partitions */
    rd_kafka_resp_err_t last_error;
    char last_reason[400];
    bool has_blamed_scram;
    bool must_publish, is_publishing;
    int64_t polled_at, drained_at; /* the last poll, and the last that emptied the queue */
    int partition_count;
    size_t unannounced; /* bytes taken from librdkafka's queue since its fetchers were woken */

    kafka_holding holding;
    bool is_assigned;
    bool must_reclaim;  /* what is held is of no use, and its messages are ignored */
    buf out_of_range;   /* int32_t: partitions that the broker could not read from their offsets */
    unsigned fencings;  /* and failed claims, since the last commit */
    unsigned unrenewed; /* commits since the rows of offsets were last merged */

    kafka_backlog backlog;
    kafka_reader reader;
    kafka_sieve sieve;
    bool has_moved; /* some partition's `next` is past what is stored */
    int64_t last_flush;
};

/* Sleeps for longer with each attempt, up to a few seconds. False, at once, if the consumer is stopping. */
bool consumer_pause(kafka_consumer *c, unsigned attempt);

/* Another client with the same settings, for reading a few messages. */
SMEW_CHECKED smew_status consumer_open_reader(kafka_consumer *c, rd_kafka_t **out, smew_error *err);

void consumer_free_client(rd_kafka_t *kafka);

/* Whether it is the error that stands for a batch which librdkafka cannot decode. */
bool consumer_cannot_decode(const rd_kafka_message_t *m);

/* Sets `rewinds`, `next` and `trail` in each claimed partition whose row does not fit its log. False if Kafka
 * could not be read. */
bool audit_held(kafka_consumer *c);

/* Runs a step on a connection of its own, under a lease. */
typedef smew_status table_step(kafka_consumer *c, store *s, duckdb_connection con, void *context,
                               smew_error *err);
SMEW_CHECKED smew_status flush_visit_table(kafka_consumer *c, table_step *step, void *context,
                                           smew_error *err);

/* The same, again and again until it succeeds. Fails only with SMEW_CANCELLED, when the consumer is stopping.
 */
SMEW_CHECKED smew_status flush_insist(kafka_consumer *c, table_step *step, void *context, smew_error *err);

/* Whether another try may succeed with nothing changed: a conflict, or an outage. */
bool flush_is_passing(const smew_error *err);

/* Commits the backlog with its offsets, and empties it. `trigger` is "size" or "time". Sets `must_reclaim` if
 * another process has claimed a partition, and `failure` if the table takes no rows at all. */
void flush_backlog(kafka_consumer *c, const char *trigger);

/* Claims these partitions in the table, and reads each from where that says. */
void assignment_take(kafka_consumer *c, rd_kafka_topic_partition_list_t *partitions);
void assignment_drop(kafka_consumer *c);

/* Asks the brokers for the topic, and takes this process's share if that is static and has changed. */
SMEW_CHECKED smew_status assignment_refresh(kafka_consumer *c, smew_error *err);

/* Notes that the stored offsets have moved, and publishes them. */
void assignment_note_stored(kafka_consumer *c);

/* Copies the stored offsets to Kafka if it lacks them, without waiting. Only the last copy of an assignment
 * is sent while another awaits its answer, since librdkafka would queue any number of them. */
void assignment_publish(kafka_consumer *c, bool is_last);
