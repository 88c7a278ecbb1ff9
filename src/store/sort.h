/* sort.h: puts a table's rows in the order of a key, in the connection's transaction. Equal keys keep their
 * order. */
#pragma once
#include "store/engine.h"

typedef struct sort_job {
    str key;        /* quoted columns, with commas between */
    uint64_t since; /* the watch's time before the transaction began. The caller settles. */
    int64_t rows;
    int64_t kept_rows; /* the first so many, which an earlier sort wrote, stay where they are */
} sort_job;

/* Fills in the counts. If rows were only appended since a sort by the same key, it sorts those alone. */
SMEW_CHECKED smew_status sort_table(const table_job *job, sort_job *sorting, smew_error *err);

/* The ordinary engine's step. */
SMEW_CHECKED smew_status sort_in_place(const table_job *job, sort_job *sorting, smew_error *err);
