/* offsets.h: _smew.kafka_offsets, which makes delivery exactly once.
 *
 * A partition's rows give its owner, the greatest `epoch`, and its place, the greatest `next_offset`.
 * That row's `trail` says which messages those offsets held.
 *
 *   A flush    checks both and appends a row, in the transaction of its records. Appends never conflict.
 *   A claim    deletes the partition's rows and inserts one with a greater epoch.
 *   A renewal  does the same but keeps the epoch.
 *
 * DuckLake aborts an insert into a table from which another commit has deleted. So a flush that passed its
 * check before a claim cannot commit after it, however long it was paused. For the same reason a renewal
 * settles a commit whose outcome is not known: it has then either happened, or never will. */
#pragma once
#include "kafka/trail.h"
#include "store/table.h"

typedef struct {
    int32_t id;
    int64_t epoch;
    int64_t stored; /* the next offset, as the table has it */
    int64_t target; /* what the commit in hand makes that */
    int64_t next;   /* the next offset to read */

    kafka_trail trail;  /* its marks go up to `stored` */
    trail_mark aim;     /* the message before `target` */
    trail_mark last;    /* the message before `next`, if it is known to be in the log */
    int64_t idle_since; /* when there was last nothing to read, or 0 */
    bool is_checking;   /* it is being read from `last` again */

    /* While the end of an undecodable batch is sought: the offset being tried, and one that is past it. */
    int64_t probe, probe_end;

    /* For a claim. It starts from `next` and `trail` if nothing is stored, or with `rewinds` if the table is
     * still at `stored`. It never starts before `floor`. */
    int64_t floor;
    bool rewinds;

    int64_t low, high; /* the partition's bounds, when it was claimed */
    int64_t known_end; /* its end, a moment ago */
    bool has_ended;    /* it has been read up to `high` */
    uint64_t consumed; /* messages not yet in the metrics */
} kafka_partition;

/* The partitions that one process holds. Topics of one name in two clusters are kept apart. */
typedef struct {
    store_name table;
    str cluster, topic;
    kafka_partition *partitions; /* in the order of their ids */
    size_t count;
} kafka_holding;

typedef enum {
    OFFSETS_AT_STORED,
    OFFSETS_AT_TARGET, /* the commit in hand has happened */
    OFFSETS_LOST       /* some partition has another owner */
} offsets_standing;

/* NULL if it is not held. */
kafka_partition *offsets_find(const kafka_holding *h, int32_t id);

/* These three run transactions of their own, and may be repeated after any failure. */
SMEW_CHECKED smew_status offsets_create(duckdb_connection con, const store_name *table, smew_error *err);
SMEW_CHECKED smew_status offsets_claim(duckdb_connection con, kafka_holding *h, smew_error *err);
SMEW_CHECKED smew_status offsets_renew(duckdb_connection con, const kafka_holding *h, offsets_standing *out,
                                       smew_error *err);

/* On a lake, drops the deleted rows that its catalog keeps for time travel, since every flush would read
 * them. */
SMEW_CHECKED smew_status offsets_purge(duckdb_connection con, smew_error *err);

/* In a flush's transaction. Appends the targets, if the standing is OFFSETS_AT_STORED. */
SMEW_CHECKED smew_status offsets_advance(duckdb_connection con, const kafka_holding *h, offsets_standing *out,
                                         smew_error *err);
