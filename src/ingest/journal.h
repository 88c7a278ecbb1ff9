/* journal.h: async loads on disk, from when they are accepted until they are stored.
 *
 * The journal is the folder <database>.journal, which is there only while it has something. Its files are
 * named by their first sequence number in hex, and hold records:
 *
 *   "smewj001" | XXH3 of the rest | size of the rest | sequence | options as integers | texts with lengths
 *
 * with every number in 8 little-endian bytes. A record that is cut short was never acknowledged. A commit
 * notes its last sequence number in _smew.journal, so a record that outlives its commit is not stored again.
 */
#pragma once
#include "ingest/ingest.h"

typedef struct {
    uint64_t sequence;
    store_name table; /* without its catalog, whose name is the file's and may change */
    ingest_request request;
    input_source source; /* request.sources points here */
} journal_entry;

/* Any thread may use it, but only one at a time may append. */
typedef struct journal journal;

/* Numbers begin after `last_sequence`. NULL if out of memory. */
journal *journal_new(const char *database, uint64_t last_sequence);
void journal_free(journal *j);

/* Writes a record, and gives its number. It is durable after journal_sync, which threads share. */
SMEW_CHECKED smew_status journal_append(journal *j, store_name table, const ingest_request *request,
                                        uint64_t *sequence, smew_error *err);
SMEW_CHECKED smew_status journal_sync(journal *j, uint64_t sequence, smew_error *err);

/* Says that a record's load is committed. A file goes when all its records have been. */
void journal_retire(journal *j, uint64_t sequence);

bool journal_exists(const char *database);

/* Gives each file's records in order, and then calls `visit` with NULL. If that succeeds, the file goes. */
typedef smew_status journal_visitor(void *context, const journal_entry *entry, smew_error *err);
SMEW_CHECKED smew_status journal_replay(const char *database, journal_visitor *visit, void *context,
                                        smew_error *err);
