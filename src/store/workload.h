/* workload.h: counts of what a database is asked. They are kept in memory, and added to a sidecar twice a
 * minute and at the end, so that processes which run one query each still build them up. Any thread may call
 * these. Nothing that counts can fail: when memory or the bound runs out, the least used counts are dropped.
 */
#pragma once
#include "store/table.h"

typedef enum {
    WORKLOAD_QUERY = 'q',     /* item: a digest's hash; detail: the digest */
    WORKLOAD_COLUMN = 'c',    /* item: its name */
    WORKLOAD_GROUP_SET = 'g', /* item: a list of columns, as in a sidecar */
    WORKLOAD_MEASURE = 'm'    /* item: a group set; detail: an aggregate over it, such as sum(bytes) */
} workload_kind;

enum {
    WORKLOAD_USES, /* calls of a query, filters on a column, or uses of the others */
    WORKLOAD_GROUPS,
    WORKLOAD_MICROS = WORKLOAD_GROUPS,
    WORKLOAD_ROWS,
    WORKLOAD_COUNTS,
    WORKLOAD_MOST_ENTRY_BYTES = 4096 /* of its texts; a larger entry is not counted */
};

typedef struct {
    workload_kind kind;
    store_name table; /* as the query had it; an empty catalog is the database that the store opened */
    str item, detail;
    int64_t counts[WORKLOAD_COUNTS];
    int64_t inherited[WORKLOAD_COUNTS]; /* when read: the part of them that earlier processes counted */
} workload_entry;

/* It skips what is negative, and stops at the largest BIGINT. */
void workload_add_counts(int64_t *to, const int64_t *counts);

typedef struct workload workload;

/* `database` is borrowed, and NULL for one in memory. A new database starts afresh. NULL if out of memory. */
workload *workload_open(const char *database, bool is_new);
void workload_close(workload *w);

void workload_add(workload *w, const workload_entry *entry);

/* Copies the queries, or else all the other kinds. Each text has a NUL after it. */
SMEW_CHECKED smew_status workload_read(workload *w, bool queries, arena *a, workload_entry **out,
                                       size_t *count, smew_error *err);

/* From now on, what was inherited counts as this process's own. */
void workload_adopt_inherited(workload *w);
