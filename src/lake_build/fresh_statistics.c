/* fresh_statistics.c: bounds DuckLake's cache of tables' statistics.
 *
 * It caches them anew after every commit that adds a file, and lets go only at DuckDB's memory limit. Here
 * each new entry drops the oldest of a few. A query that uses that one shares its ownership, and so keeps it.
 */
#include <pthread.h>
#include <stdbool.h>

#include "lake_build/original.h"

#define GET_STATISTICS                                                                                       \
    "_ZN6duckdb15DuckLakeCatalog13GetTableStatsERNS_19DuckLakeTransactionENS_16DuckLakeSnapshotENS_"         \
    "10TableIndexE"
#define DROP_STATISTICS "_ZN6duckdb15DuckLakeCatalog25InvalidateTableStatsCacheEmNS_10TableIndexE"

enum { MOST_ENTRIES = 32 };

typedef cxx_result statistics_getter(void *catalog, void *transaction, lake_snapshot snapshot,
                                     uint64_t table);
typedef void statistics_dropper(void *catalog, uint64_t next_file_id, uint64_t table);

statistics_getter lake_get_statistics REPLACES(GET_STATISTICS);

typedef struct {
    uint64_t next_file_id, table;
} entry;

/* DuckLake's calls carry no state of smew's, and a process has one lake. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry entries[MOST_ENTRIES];
static size_t oldest;

/* False if it was known. Otherwise *e becomes the entry whose place it took. */
static bool exchange(entry *e) {
    bool is_new = true;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MOST_ENTRIES; i++)
        is_new &= entries[i].next_file_id != e->next_file_id || entries[i].table != e->table;
    if (is_new) {
        entry leaving = entries[oldest];
        entries[oldest] = *e;
        oldest = (oldest + 1) % MOST_ENTRIES;
        *e = leaving;
    }
    pthread_mutex_unlock(&lock);
    return is_new;
}

cxx_result lake_get_statistics(void *catalog, void *transaction, lake_snapshot snapshot, uint64_t table) {
    static void *_Atomic original, *_Atomic drop;
    entry e = {snapshot.next_file_id, table};
    if (exchange(&e))
        ((statistics_dropper *)original_find(DROP_STATISTICS, &drop))(catalog, e.next_file_id, e.table);
    return ((statistics_getter *)original_find(GET_STATISTICS, &original))(catalog, transaction, snapshot,
                                                                           table);
}
