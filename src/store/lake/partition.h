/* partition.h: rows by the day or hour of their time. A partition's key counts such periods from 1970. */
#pragma once
#include "store/rows.h"
#include "store/table.h"

#define PARTITION_NO_TIME INT64_MIN
enum { PARTITION_MOST_IN_LOAD = 10000 };

/* The Hive folder inside `table_folder`, such as events/ts_day=2026-01-02. The arena reports a failure. */
str partition_folder(const table_partitioning *by, str table_folder, int64_t key, arena *a);

typedef struct {
    int64_t key;
    store_rows rows; /* borrows, and is not to be freed */
} partition_rows;

/* Zeroed, it is empty. It borrows from the rows that were split. */
typedef struct {
    buf list; /* partition_rows, by key */
    store_rows pieces;
} partition_set;

/* Each partition keeps its rows in input order. `time` is one of the finished plan's columns, or NULL. */
SMEW_CHECKED smew_status partition_split(const store_rows *rows, const shred_plan *plan,
                                         const shred_column *time, int64_t seconds, const load_run *run,
                                         partition_set *out, smew_error *err);
void partition_set_free(partition_set *set);
