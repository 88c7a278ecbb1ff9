/* encode.h: a load's rows as one Parquet file, with row groups encoded on all of its threads. */
#pragma once
#include "store/rows.h"

/* Writes all the plan's columns to `fd`, which stays the caller's. With `by_position` it has only the written
 * ones, named c0, c1 and so on. */
SMEW_CHECKED smew_status store_encode(const store_rows *rows, const shred_plan *plan, bool by_position,
                                      int fd, const load_run *run, uint64_t *size, smew_error *err);

#define ENCODE_ZONED_TYPE STR("TIMESTAMP WITH TIME ZONE")

/* The same with all the columns, where those of that type are stored as such, and the one named `stamp`, if
 * any, has `now` in every row. */
SMEW_CHECKED smew_status store_encode_stamped(const store_rows *rows, const shred_plan *plan, str stamp,
                                              int64_t now, int fd, const load_run *run, smew_error *err);
