#include "gateway/arweave/index.h"

#include <stdlib.h>

#include "store/catalog.h"

/* A number too large for its bytes fills the rest, which keeps the order. */
index_place index_place_of(const arweave_row *row) {
    static const size_t sizes[] = {[ROW_HEIGHT] = 4, [ROW_INDEX] = 3, [ROW_IS_ITEM] = 1};
    index_place place = {0};
    uint8_t *at = place.bytes, *end = at + sizeof place;
    for (row_number n = ROW_HEIGHT; n <= ROW_IS_ITEM; n++) {
        if (row->numbers[n] < 0) return place;
        if (row->numbers[n] >> 8 * sizes[n]) {
            memset(at, 0xff, (size_t)(end - at));
            return place;
        }
        for (size_t i = sizes[n]; i--;) *at++ = (uint8_t)(row->numbers[n] >> 8 * i);
    }
    for (size_t i = 0; at < end && i < row->texts[ROW_ID].len; i++)
        *at++ = (uint8_t)row->texts[ROW_ID].ptr[i];
    return place;
}

static int compare_signatures(const void *left, const void *right) {
    const index_piece *a = left, *b = right;
    return (a->signature > b->signature) - (a->signature < b->signature);
}

static int compare_pieces(const void *left, const void *right) {
    const index_piece *a = left, *b = right;
    return a->signature != b->signature ? compare_signatures(a, b) : (a->low > b->low) - (a->low < b->low);
}

bool index_find_pieces(arweave_index *index, const export_span *span, buf *pieces) {
    pthread_mutex_lock(&index->lock);
    const index_piece *all = BUF_ITEMS(index->pieces, index_piece), key = {.signature = span->signature};
    size_t count = BUF_COUNT(index->pieces, index_piece);
    const index_piece *at = count ? bsearch(&key, all, count, sizeof key, compare_signatures) : NULL;
    while (at && at > all && at[-1].signature == key.signature) at--;
    for (; at && at < all + count && at->signature == key.signature; at++) buf_write(pieces, at, sizeof *at);
    pthread_mutex_unlock(&index->lock);
    return at != NULL;
}

smew_status index_publish(arweave_index *index, str pieces, smew_error *err) {
    pthread_mutex_lock(&index->lock);
    buf_append(&index->pieces, pieces);
    if (index->pieces.len)
        qsort(index->pieces.ptr, BUF_COUNT(index->pieces, index_piece), sizeof(index_piece), compare_pieces);
    smew_status rc = buf_status(&index->pieces, err);
    pthread_mutex_unlock(&index->lock);
    return rc;
}

/* DuckDB's own compression would only slow the fetch of one blob. */
static smew_status load(arweave_index *index, duckdb_connection con, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "CREATE TABLE IF NOT EXISTS _smew.arweave_pieces (serial BIGINT, signature BIGINT, low "
                     "BIGINT, high BIGINT, "
                     "runs BIGINT, buckets BIGINT, layout BIGINT); "
                     "CREATE TABLE IF NOT EXISTS _smew.arweave_slots (slot BIGINT PRIMARY KEY, "
                     "bytes BLOB USING COMPRESSION uncompressed); FROM _smew.arweave_pieces");
    arena scratch = {0};
    db_rows stored;
    buf pieces = {0};
    store_name name;
    smew_status rc = table_resolve(con, STR("arweave_slots"), true, &scratch, &name, err);
    store_table table;
    if (!rc) rc = table_find(con, name, &scratch, &table, err);
    if (!rc && !table.has_own_schema) rc = catalog_create(con, &name, err);
    if (!rc) rc = db_query(con, &sql, &scratch, &stored, err);
    for (size_t i = 0; !rc && i < stored.rows; i++) {
        const str *cell = &stored.cells[i * stored.columns];
        index_piece piece = {db_int(cell[6]) == INDEX_LAYOUT ? (uint64_t)db_int(cell[1]) : 0,
                             db_int(cell[0]),
                             db_int(cell[2]),
                             db_int(cell[3]),
                             (uint32_t)db_int(cell[4]),
                             (uint32_t)db_int(cell[5])};
        if (piece.serial > index->last_serial) index->last_serial = piece.serial;
        buf_write(&pieces, &piece, sizeof piece);
    }
    if (!rc) rc = pieces.failed ? err_no_memory(err) : index_publish(index, buf_str(&pieces), err);
    index->is_loaded = !rc;
    sqlbuf_free(&sql);
    buf_free(&pieces);
    arena_free(&scratch);
    return rc;
}

static bool is_current(const index_piece *piece, const export_listing *listing) {
    size_t count;
    const export_span *span =
        exports_spans(&listing->tables[EXPORT_TRANSACTIONS], piece->low, piece->low, &count);
    return count && span->signature == piece->signature;
}

smew_status index_prune(arweave_index *index, duckdb_connection con, const export_listing *listing,
                        smew_error *err) {
    smew_status rc = index->is_loaded ? SMEW_OK : load(index, con, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    size_t kept = 0;
    pthread_mutex_lock(&index->lock);
    index_piece *pieces = BUF_ITEMS(index->pieces, index_piece);
    for (size_t i = 0; i < BUF_COUNT(index->pieces, index_piece); i++) {
        if (is_current(&pieces[i], listing)) {
            pieces[kept++] = pieces[i];
            continue;
        }
        if (!sql.text.len) sqlbuf_raw(&sql, "BEGIN;");
        sqlbuf_format(&sql,
                      "DELETE FROM _smew.arweave_pieces WHERE serial = $d; DELETE FROM _smew.arweave_slots "
                      "WHERE slot >> 32 = $d;",
                      pieces[i].serial, pieces[i].serial);
    }
    index->pieces.len = kept * sizeof *pieces;
    pthread_mutex_unlock(&index->lock);
    if (!sql.text.len) return SMEW_OK;
    sqlbuf_raw(&sql, "COMMIT");
    return db_run(con, &sql, err);
}
