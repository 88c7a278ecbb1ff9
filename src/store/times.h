/* times.h: the column by which a table is partitioned or expires. It has a time type when it is chosen. One
 * odd value can later widen it to text, and the times in it are then still read, by the shredder's rule. */
#pragma once
#include "base/sqlbuf.h"

/* Microseconds since 1970. */
int64_t times_now(void);

/* Refuses a column that is missing (`type` has no ptr) or not of a time type. `use` is as in "partition by".
 */
SMEW_CHECKED smew_status times_check_column(str name, str type, const char *use, smew_error *err);

/* Appends the whole periods from 1970 to the column's time, as a BIGINT that is NULL where there is no time.
 */
void times_put_periods(sqlbuf *sql, str name, str type, int64_t period_micros);

/* Appends a condition that the column's time is before this one. */
void times_put_is_before(sqlbuf *sql, str name, str type, int64_t micros);

/* The seconds in a period such as 30d or 90min, or 0 if the text is none. */
int64_t times_read_period(const char *text);
void times_put_period(buf *out, int64_t seconds);
