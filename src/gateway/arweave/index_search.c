/* index_search.c: a query to DuckDB costs far more than a blob does, so blobs are fetched many at a time. The
 * pieces are taken in growing waves: first a wave's buckets, and then its chosen runs, until the page is
 * full. */
#include <stdlib.h>
#include <zstd.h>

#include "base/hash.h"
#include "base/lookup.h"
#include "gateway/arweave/index.h"

/* DuckDB leaves its index for a scan at 2,048 matches. */
enum { SLOTS_PER_QUERY = 1000, MOST_RUNS_AT_ONCE = 256, FIRST_WAVE = 4, SLOTS_PER_WAVE = 8192 };

typedef struct {
    const export_scan *scan;
    const arweave_query *q;
    buf hashes; /* uint32_t */
    buf ends;   /* size_t: where each filter's hashes end */
    index_place first, last;
    ZSTD_DCtx *zstd;
    buf unpacked;
    size_t runs_at_once;
} search;

/* Blobs by their slot. Zeroed, it is empty. */
typedef struct {
    lookup found; /* str, which has no ptr until it is fetched */
    buf asked;    /* int64_t */
    arena memory;
} blobs;

static str key_of(const int64_t *slot) { return (str){(const char *)slot, sizeof *slot}; }

static void ask(blobs *b, int64_t slot) {
    if (lookup_get(&b->found, NULL, key_of(&slot))) return;
    str key = arena_copy(&b->memory, key_of(&slot)), *blob = arena_alloc(&b->memory, 1, sizeof *blob);
    b->memory.failed |= !key.ptr || !blob || !lookup_add(&b->found, NULL, key, blob);
    buf_write(&b->asked, &slot, sizeof slot);
}

static str *blob_at(const blobs *b, int64_t slot) { return lookup_get(&b->found, NULL, key_of(&slot)); }

static smew_status fetch(duckdb_connection con, blobs *b, smew_error *err) {
    size_t count = BUF_COUNT(b->asked, int64_t), fetched = 0;
    smew_status rc = b->memory.failed || b->asked.failed ? err_no_memory(err) : SMEW_OK;
    for (size_t first = 0; !rc && first < count; first += SLOTS_PER_QUERY) {
        bound_sql query = {0};
        sqlbuf_raw(&query.sql, "SELECT slot, bytes FROM _smew.arweave_slots WHERE slot IN (");
        for (size_t i = first; i < count && i < first + SLOTS_PER_QUERY; i++)
            sqlbuf_format(&query.sql, "$d,", BUF_ITEMS(b->asked, int64_t)[i]);
        sqlbuf_raw(&query.sql, ")");
        bound_rows rows;
        for (rc = bound_open(con, &query, &rows, err); !rc && !rows.is_done;
             rc = bound_next(&rows, err), fetched++)
            *blob_at(b, bound_int(&rows, 0, 0)) = arena_copy(&b->memory, bound_bytes(&rows, 1));
        bound_close(&rows);
    }
    if (!rc && b->memory.failed) rc = err_no_memory(err);
    return rc || fetched == count
               ? rc
               : err_set(err, SMEW_BUSY, -1, "the side index changed while it was being read");
}

static void blobs_free(blobs *b) {
    lookup_free(&b->found);
    buf_free(&b->asked);
    arena_free(&b->memory);
}

static void hash_filters(search *s) {
    const arweave_query *q = s->q;
    for (size_t f = 0; f < ROW_KEYS + q->tag_count; f++) {
        const value_set *set = f < ROW_KEYS ? &q->keys[f] : &q->tags[f - ROW_KEYS].values;
        for (size_t i = 0; i < set->count; i++) {
            uint32_t hash = f < ROW_KEYS ? index_hash_key((row_text)f, set->values[i])
                                         : index_hash_tag(q->tags[f - ROW_KEYS].name, set->values[i]);
            buf_write(&s->hashes, &hash, sizeof hash);
        }
        if (set->is_given) buf_write(&s->ends, &(size_t){BUF_COUNT(s->hashes, uint32_t)}, sizeof(size_t));
    }
}

static void find_bounds(search *s) {
    const arweave_query *q = s->q;
    s->first = index_place_of(&(arweave_row){.numbers = {q->low}});
    s->last = index_place_of(&(arweave_row){.numbers = {q->high, INT64_MAX}});
    if (q->after && q->after->numbers[ROW_HEIGHT] == (q->is_descending ? q->high : q->low))
        *(q->is_descending ? &s->last : &s->first) = index_place_of(q->after);
}

static bool is_cut(const search *s, const index_piece *piece) {
    return s->q->low >= piece->low || s->q->high <= piece->high;
}

static int64_t bucket_slot(const index_piece *piece, uint32_t hash) {
    return index_slot(piece, SLOT_BUCKET, index_bucket(piece, hash));
}

/* Counts, for each run, the filters in a row that it may meet. */
static void count_hits(const search *s, const index_piece *piece, const blobs *buckets, uint16_t *hits) {
    for (size_t f = 0, i = 0; f < BUF_COUNT(s->ends, size_t); f++) {
        for (; i < BUF_ITEMS(s->ends, size_t)[f]; i++) {
            uint32_t hash = BUF_ITEMS(s->hashes, uint32_t)[i];
            str entries = *blob_at(buckets, bucket_slot(piece, hash));
            for (; entries.len >= sizeof(uint64_t); entries = str_skip(entries, sizeof(uint64_t))) {
                uint64_t entry = load_u64(entries.ptr);
                uint32_t run = (uint32_t)entry;
                if (entry >> 32 == hash && run < piece->runs && hits[run] == f) hits[run]++;
            }
        }
    }
}

/* Appends the slots of the runs that may hold a match, in the query's order. */
static void choose_runs(const search *s, const index_piece *piece, blobs *buckets, buf *chosen) {
    uint16_t *hits = calloc(piece->runs + 1, sizeof *hits);
    chosen->failed |= !hits;
    if (!hits) return;
    count_hits(s, piece, buckets, hits);
    str directory = is_cut(s, piece) ? *blob_at(buckets, index_slot(piece, SLOT_DIRECTORY, 0)) : (str){0};
    const index_place *places = (const index_place *)directory.ptr;
    size_t known = directory.len / sizeof *places;
    for (uint32_t i = 0; i < piece->runs; i++) {
        uint32_t run = s->q->is_descending ? piece->runs - 1 - i : i;
        if (hits[run] != BUF_COUNT(s->ends, size_t)) continue;
        if (run < known && memcmp(&places[run], &s->last, sizeof *places) > 0) continue;
        if (run + 1 < known && memcmp(&places[run + 1], &s->first, sizeof *places) < 0) continue;
        buf_write(chosen, &(int64_t){index_slot(piece, SLOT_RUN, run)}, sizeof(int64_t));
    }
    free(hits);
}

static smew_status read_run(search *s, str blob, buf *rows, smew_error *err) {
    unsigned long long size = ZSTD_getFrameContentSize(blob.ptr, blob.len);
    bool is_whole = size < ZSTD_CONTENTSIZE_ERROR;
    if (is_whole && !buf_reserve(&s->unpacked, size)) return err_no_memory(err);
    is_whole = is_whole && ZSTD_decompressDCtx(s->zstd, s->unpacked.ptr, size, blob.ptr, blob.len) == size;
    for (str rest = {s->unpacked.ptr, size}; is_whole && rest.len;) {
        arweave_row row;
        const char *start = rest.ptr;
        if (!(is_whole = row_unpack(&rest, &row)) || !query_matches(s->q, &row)) continue;
        str kept = arena_copy(s->scan->memory, str_between(start, rest.ptr));
        if (!kept.ptr || !row_unpack(&kept, &row)) return err_no_memory(err);
        buf_write(rows, &row, sizeof row);
    }
    return is_whole ? SMEW_OK
                    : err_set(err, SMEW_IO, -1,
                              "the side index is damaged; delete smew's database to build it again");
}

static size_t missing(const search *s, const buf *rows) {
    return s->q->limit > BUF_COUNT(*rows, arweave_row) ? s->q->limit - BUF_COUNT(*rows, arweave_row) : 0;
}

/* A run that a filter chose may hold a single match, so the first fetch allows for that. */
static smew_status read_runs(search *s, const int64_t *slots, size_t count, buf *rows, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (size_t first = 0, end; !rc && first < count && missing(s, rows); first = end) {
        size_t wanted = s->ends.len ? missing(s, rows) : missing(s, rows) / 32 + 2;
        if (wanted > s->runs_at_once) s->runs_at_once = wanted;
        if (s->runs_at_once > MOST_RUNS_AT_ONCE) s->runs_at_once = MOST_RUNS_AT_ONCE;
        end = count - first > s->runs_at_once ? first + s->runs_at_once : count;
        blobs runs = {0};
        for (size_t i = first; i < end; i++) ask(&runs, slots[i]);
        rc = fetch(s->scan->con, &runs, err);
        for (size_t i = first; !rc && i < end && missing(s, rows); i++)
            rc = read_run(s, *blob_at(&runs, slots[i]), rows, err);
        blobs_free(&runs);
        s->runs_at_once *= 2;
    }
    return rc;
}

static smew_status search_wave(search *s, const index_piece *pieces, size_t count, buf *rows,
                               smew_error *err) {
    blobs buckets = {0};
    buf chosen = {0};
    for (const index_piece *piece = pieces; piece < pieces + count; piece++) {
        for (size_t i = 0; i < BUF_COUNT(s->hashes, uint32_t); i++)
            ask(&buckets, bucket_slot(piece, BUF_ITEMS(s->hashes, uint32_t)[i]));
        if (is_cut(s, piece)) ask(&buckets, index_slot(piece, SLOT_DIRECTORY, 0));
    }
    smew_status rc = fetch(s->scan->con, &buckets, err);
    for (size_t i = 0; !rc && i < count; i++) choose_runs(s, &pieces[i], &buckets, &chosen);
    blobs_free(&buckets);
    if (!rc) rc = buf_status(&chosen, err);
    if (!rc) rc = read_runs(s, BUF_ITEMS(chosen, int64_t), BUF_COUNT(chosen, int64_t), rows, err);
    buf_free(&chosen);
    return rc;
}

smew_status index_search(const export_scan *scan, const index_piece *pieces, size_t count,
                         const arweave_query *q, buf *rows, smew_error *err) {
    search s = {.scan = scan, .q = q, .zstd = ZSTD_createDCtx()};
    hash_filters(&s);
    find_bounds(&s);
    smew_status rc = !s.zstd || s.hashes.failed || s.ends.failed ? err_no_memory(err) : SMEW_OK;
    size_t largest = SLOTS_PER_WAVE / (BUF_COUNT(s.hashes, uint32_t) + 1) + 1;
    size_t wave =
        q->keys[ROW_ID].is_given ? largest : FIRST_WAVE; /* an id may be anywhere, and never fills a page */
    for (size_t first = 0; !rc && first < count && missing(&s, rows); first += wave, wave *= 8) {
        if (wave > largest) wave = largest;
        if (wave > count - first) wave = count - first;
        rc = search_wave(&s, pieces + first, wave, rows, err);
    }
    ZSTD_freeDCtx(s.zstd);
    buf_free(&s.hashes);
    buf_free(&s.ends);
    buf_free(&s.unpacked);
    return rc;
}
