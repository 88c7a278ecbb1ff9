/* sieve.h: Millpond's filters and sort keys. They look at a message as it arrives, so one that is filtered
 * out takes no room in a flush. Bad JSON passes, and becomes a reject. */
#pragma once
#include "kafka/metrics.h"
#include "kafka/reader.h"

typedef struct {
    const kafka_config *config;
    lookup listed;     /* the filters' values */
    uint64_t *matched; /* for each value of the allowlist */
    uint64_t missing, excluded, dropped;
    bool met_other_type;
    buf keys; /* for each message in the backlog, one for each sort column */
    buf text;
    arena key_memory;
} kafka_sieve;

/* Free it, whatever the outcome. */
SMEW_CHECKED smew_status sieve_init(kafka_sieve *s, const kafka_config *config, smew_error *err);
void sieve_free(kafka_sieve *s);

/* Keeps the backlog's last message, or drops it. */
SMEW_CHECKED smew_status sieve_judge_last(kafka_sieve *s, kafka_reader *reader, kafka_backlog *backlog,
                                          smew_error *err);

/* Call it when the backlog is cleared. */
void sieve_clear(kafka_sieve *s);

/* Moves its counts to the metrics. */
void sieve_report(kafka_sieve *s, kafka_metrics *metrics);

/* Fills `order` with the indexes from `from` up to `to`: ascending by the sort keys, with nulls last, and
 * otherwise as they came. Returns NULL, or the reason why they are left unsorted. */
const char *sieve_sort(const kafka_sieve *s, size_t from, size_t to, uint32_t *order);
