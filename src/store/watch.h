/* watch.h: which tables are being written, and which projections are therefore still true. DuckDB tells
 * nobody of a commit, so whoever changes a table's rows marks it first, and settles the connection once the
 * transaction is over. A mark that is never settled only costs the table its projection. Any thread may call
 * these.
 *
 * Marks go by the hash of a table's bare name, so they err only towards doubt. */
#pragma once
#include "store/table.h"

typedef struct watch watch;

typedef enum {
    WATCH_CHANGE, /* to the rows or the definition */
    /* DuckDB sees no conflict between an update of a row and its deletion, so moving a row could lose an
     * update. These two exclude each other. */
    WATCH_UPDATE,
    WATCH_MOVE,
    WATCH_SHAPE, /* to some definition; the table is not told */
    WATCH_KINDS
} watch_kind;

#define WATCH_EVERY_TABLE ((str){0})

watch *watch_new(void); /* NULL if out of memory */
void watch_free(watch *w);

/* Read it before a transaction begins. That snapshot then has every write that was settled by this time. */
uint64_t watch_now(watch *w);

void watch_mark(watch *w, duckdb_connection con, watch_kind kind, str table);

/* A WATCH_CHANGE that is known to leave the definition alone. */
void watch_mark_rows(watch *w, duckdb_connection con, str table);

/* Whether every definition is as a snapshot taken at that time has it. */
bool watch_shapes_hold(watch *w, uint64_t since);

/* Marks an update or a move, unless another connection has had the opposite mark at any time `since`. */
bool watch_claim(watch *w, duckdb_connection con, watch_kind kind, str table, uint64_t since);

/* Also drops a voucher that the connection offered and did not confirm. */
void watch_settle(watch *w, duckdb_connection con);

/* The promise that a projection holds its table's groups. It stands until one of the three tables is marked.
 */
typedef struct {
    store_name table;
    str projection, storage; /* bare names */
    str groups, measures;    /* lists, as in a sidecar */
} watch_voucher;

/* Replaces the table's voucher. Call it after replacing the projection, in that transaction, which began
 * `since`: DuckDB then lets no other do the same. With no `groups` it only withdraws. */
void watch_offer(watch *w, duckdb_connection con, const watch_voucher *voucher, uint64_t since);

/* The transaction has committed. */
void watch_confirm(watch *w, duckdb_connection con);

/* A ticket's voucher is good for a snapshot only if it still stands after that was taken. */
typedef struct {
    watch_voucher voucher;
    uint64_t ticket;
} watch_ticket;

/* Copies the vouchers that a transaction which began `since` may use, for tables of this bare name. */
size_t watch_find(watch *w, str table, uint64_t since, arena *a, watch_ticket **out);
bool watch_still_stands(watch *w, uint64_t ticket);
bool watch_has_vouchers(watch *w);
