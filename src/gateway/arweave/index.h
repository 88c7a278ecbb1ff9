/* index.h: the side index of the exports, in smew's own database.
 *
 * To fetch one row from Parquet is to decode a row group of each column, so the index holds the rows
 * themselves. A span is stored as pieces of about a million rows. Each piece is blobs in _smew.arweave_slots:
 *
 *   runs        64 packed rows each, in the order of results, compressed with zstd
 *   buckets     for each id, owner, recipient, parent and tag in a run: 32 bits of its hash, and the run's
 * number directory   the place of each run's first row
 *
 * A hash only chooses runs. Their rows are then tested in full, so a collision costs time and nothing else.
 * A span is used only while its signature is that of the files, so a stale index is never read. */
#pragma once
#include <xxhash.h>

#include "gateway/arweave/scan.h"

enum { INDEX_LAYOUT = 1 }; /* any other is built again */

typedef struct {
    uint64_t signature; /* of its span */
    int64_t serial, low, high;
    uint32_t runs, buckets;
} index_piece;

/* What is stored. Only the thread that builds changes it. */
typedef struct {
    pthread_mutex_t lock;
    buf pieces; /* index_piece, by signature and then height */
    int64_t last_serial;
    bool is_loaded;
} arweave_index;

typedef enum { SLOT_RUN, SLOT_BUCKET, SLOT_DIRECTORY } slot_kind;

static inline int64_t index_slot(const index_piece *piece, slot_kind kind, uint32_t number) {
    return piece->serial << 32 | (int64_t)kind << 30 | number;
}

static inline uint32_t index_hash_key(row_text key, str value) {
    return (uint32_t)XXH3_64bits_withSeed(value.ptr, value.len, key);
}

static inline uint32_t index_hash_tag(str name, str value) {
    return (uint32_t)XXH3_64bits_withSeed(value.ptr, value.len, XXH3_64bits(name.ptr, name.len));
}

static inline uint32_t index_bucket(const index_piece *piece, uint32_t hash) {
    return (uint32_t)((uint64_t)hash * piece->buckets >> 32);
}

/* The start of a row's place in the order, as bytes that compare as rows do, but for ties. */
typedef struct {
    uint8_t bytes[16];
} index_place;

index_place index_place_of(const arweave_row *row);

/* Appends the span's pieces, ascending. False if it has no index yet. */
bool index_find_pieces(arweave_index *index, const export_span *span, buf *pieces);

/* Appends matching rows from the pieces, which are in the query's order, until `rows` has q->limit of them.
 * SMEW_BUSY if a piece has gone since it was found. */
SMEW_CHECKED smew_status index_search(const export_scan *s, const index_piece *pieces, size_t count,
                                      const arweave_query *q, buf *rows, smew_error *err);

typedef struct {
    duckdb_connection writer, readers[2];
    const atomic_bool *is_cancelled;
} index_builder;

/* Reads what is stored, the first time, and deletes the pieces of spans that the listing lacks. */
SMEW_CHECKED smew_status index_prune(arweave_index *index, duckdb_connection con,
                                     const export_listing *listing, smew_error *err);

/* Indexes one span, in one transaction. */
SMEW_CHECKED smew_status index_build(arweave_index *index, const index_builder *builder,
                                     const export_listing *listing, const export_span *span, uint64_t *rows,
                                     smew_error *err);

/* For index_build: makes committed pieces known. */
SMEW_CHECKED smew_status index_publish(arweave_index *index, str pieces, smew_error *err);
