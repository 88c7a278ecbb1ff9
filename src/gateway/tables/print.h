/* print.h: evidence that a table's first rows are still at their positions. */
#pragma once
#include "gateway/tables/read.h"

enum { PRINT_COLUMNS = 8 };

/* Stored in a cursor as it is, so it has no padding. */
typedef struct {
    int64_t rows;   /* it is of the positions below this */
    int64_t extent; /* the table's last position, plus 1 */
    int64_t holes;  /* the positions before that whose rows were deleted */
    uint32_t layout;
    uint8_t column_count;
    uint8_t unique_count; /* the first columns, in which no two rows near the last agreed */
    uint16_t is_whole;    /* it is of every row, since the last has a twin and so cannot show a shift */
    uint32_t names[PRINT_COLUMNS], values[PRINT_COLUMNS];
    uint16_t types[PRINT_COLUMNS]; /* a column that has widened since says nothing */
} table_print;

uint32_t print_hash(uint32_t hash, str text);

/* Chooses among the columns that have been wanted, and the table's first. */
SMEW_CHECKED smew_status print_take(table_read *r, int64_t rows, arena *a, table_print *out, smew_error *err);

/* `then` comes from a client, and may hold anything but a `rows` below 1. */
SMEW_CHECKED smew_status print_check(table_read *r, const table_print *then, arena *a, bool *fits,
                                     smew_error *err);
