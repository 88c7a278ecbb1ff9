/* feed.h: hands a load's rows to DuckDB from memory, through the table function smew_rows(ticket).
 * Its columns are the plan's written ones, named c0, c1 and so on. It runs on one thread, in order. */
#pragma once
#include <duckdb.h>
#include <pthread.h>

#include "base/sqlbuf.h"
#include "store/rows.h"

/* An offer is known to SQL by a ticket that cannot be guessed, and only until it is withdrawn. */
typedef struct feed_offer {
    const store_rows *rows;
    const shred_plan *plan;
    int64_t ticket;
    struct feed_guard *guard; /* while a lake's VARIANT columns are filled */
    struct feed_offer *next;
} feed_offer;

/* One for each database. */
typedef struct feed_desk {
    pthread_mutex_t lock;
    feed_offer *offers;
} feed_desk;

SMEW_CHECKED smew_status feed_register(feed_desk *desk, duckdb_connection con, smew_error *err);

SMEW_CHECKED smew_status feed_open(feed_desk *desk, feed_offer *offer, smew_error *err);
feed_offer *feed_find(feed_desk *desk, int64_t ticket); /* NULL if there is none */
void feed_withdraw(feed_desk *desk, const feed_offer *offer);

/* For another table function that gives shredded rows. Its bind adds the columns with the first, and sets
 * bind data that starts with the offer. The second gives it the rest of its callbacks. */
void feed_add_columns(duckdb_bind_info info, const feed_offer *offer, bool by_position);
void feed_set_scan(duckdb_table_function function);

static inline void feed_put_call(sqlbuf *sql, const feed_offer *offer) {
    sqlbuf_format(sql, "smew_rows($d)", offer->ticket);
}

/* Gives the rows to an appender whose columns are the plan's written ones, which needs no SQL at all. */
SMEW_CHECKED smew_status feed_append(const feed_offer *offer, duckdb_appender appender, smew_error *err);
