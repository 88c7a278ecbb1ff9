/* collation.h: keys whose bytes compare as a backend compares texts. smew imitates no collation. It takes
 * from the backend either the weight of every character or, where order depends on more than single
 * characters, the rank of every text that the merge compares. A rehearsal of the merge finds those texts. */
#pragma once
#include <pthread.h>

#include "base/lookup.h"
#include "shard/plan/plan.h"

enum { COLLATION_MAX_RANKED = 2000000, COLLATION_MAX_RANKED_BYTES = 128 << 20 };

typedef enum { COLLATE_BY_BYTES, COLLATE_BY_WEIGHTS, COLLATE_BY_RANKS, COLLATE_NEVER } collation_method;
typedef enum { COLLATE_TO_MATCH, COLLATE_TO_SORT, COLLATE_FOR_LIKE, COLLATE_PURPOSES } collation_purpose;

/* The weights that have been read so far, which never change. Any thread may use it. */
typedef struct collation_cache collation_cache;
collation_cache *collation_cache_new(void); /* NULL if there is no memory */
void collation_cache_free(void *cache);

typedef struct {
    plan_collation about;
    collation_method methods[COLLATE_PURPOSES];
    bool is_rehearsing; /* a text with no rank is then noted, and is no failure */
    bool has_new_texts;

    /* Private. */
    const struct collation_weights *weights;
    pthread_mutex_t lock; /* guards the rest during a rehearsal, after which it is only read */
    lookup ranks;
    buf texts;
    size_t text_bytes;
    arena memory;
} collator;

void collator_init(collator *c, const plan_collation *about);
void collator_free(collator *c);

/* Each asks a backend that has the collation, and one of `preferred` if it can. */
SMEW_CHECKED smew_status collator_load_weights(collator *c, collation_cache *cache, shard_client *client,
                                               shard_set preferred, smew_error *err);
SMEW_CHECKED smew_status collator_rank(collator *c, shard_client *client, shard_set preferred,
                                       smew_error *err);

/* Appends the key, on any thread. That for LIKE is text, with one character for each of the original's. */
SMEW_CHECKED smew_status collator_put_key(collator *c, collation_purpose purpose, str text, buf *out,
                                          smew_error *err);
