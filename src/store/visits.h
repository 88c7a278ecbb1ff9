/* visits.h: who is using the database just now. DuckDB keeps old rows for the transactions that can still
 * see them, but knows nothing of files, so whoever may read or write parts does it inside a visit. A visit
 * begins before its transaction and ends after it. DuckDB's lock keeps other processes out. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it has not begun. */
typedef struct store_visit {
    uint64_t number;
    struct store_visit *next;
} store_visit;

/* One for each store. */
typedef struct visit_book {
    pthread_mutex_t lock;
    uint64_t last_number;
    store_visit *open;
} visit_book;

/* Each does nothing if it has already been done. */
void visit_begin(visit_book *book, store_visit *visit);
void visit_end(visit_book *book, store_visit *visit);

/* Waits for the visits that are open now, of which none may be the caller's. False if one outlasts the wait,
 * or if *cancelled, which may be NULL, is set. */
bool visits_outwait(visit_book *book, unsigned most_milliseconds, const atomic_bool *cancelled);
