/* index_build.c: transactions and tags stream in by height and id, and are joined as they come. One height's
 * rows are held at a time, to be put in the order of results. */
#include <stdlib.h>
#include <zstd.h>

#include "gateway/arweave/index.h"

enum { RUN_ROWS = 64, RUN_BYTES = 64 << 10, PIECE_ROWS = 1 << 20, BUCKET_ENTRIES = 256 };

typedef struct {
    arweave_index *index;
    duckdb_appender slots;
    ZSTD_CCtx *zstd;
    buf pieces; /* index_piece: those that are complete */

    index_piece piece;
    size_t piece_rows, run_rows;
    buf run, compressed, directory;
    buf entries; /* uint64_t: a hash above a run's number */
    buf spare;
} piece_writer;

static smew_status put_slot(piece_writer *w, slot_kind kind, uint32_t number, str bytes, smew_error *err) {
    bool failed = duckdb_append_int64(w->slots, index_slot(&w->piece, kind, number)) ||
                  duckdb_append_blob(w->slots, bytes.ptr, bytes.len) || duckdb_appender_end_row(w->slots);
    return failed ? db_appender_failure(w->slots, err) : SMEW_OK;
}

static smew_status end_run(piece_writer *w, smew_error *err) {
    if (!w->run_rows) return SMEW_OK;
    size_t room = ZSTD_compressBound(w->run.len);
    if (w->run.failed || !buf_reserve(&w->compressed, room)) return err_no_memory(err);
    size_t size = ZSTD_compressCCtx(w->zstd, w->compressed.ptr, room, w->run.ptr, w->run.len, 1);
    if (ZSTD_isError(size)) return err_no_memory(err);
    w->run.len = w->run_rows = 0;
    return put_slot(w, SLOT_RUN, w->piece.runs++, (str){w->compressed.ptr, size}, err);
}

/* By hash. It is stable, so the runs of each hash stay in order. */
static void sort_entries(uint64_t *entries, uint64_t *spare, size_t count) {
    for (unsigned shift = 32; shift < 64; shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++) starts[(entries[i] >> shift & 0xff) + 1]++;
        for (size_t digit = 1; digit < COUNT_OF(starts); digit++) starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++) spare[starts[entries[i] >> shift & 0xff]++] = entries[i];
        uint64_t *sorted = spare;
        spare = entries;
        entries = sorted;
    }
}

static smew_status end_piece(piece_writer *w, smew_error *err) {
    smew_status rc = end_run(w, err);
    if (!rc && (w->entries.failed || w->directory.failed || !buf_reserve(&w->spare, w->entries.len)))
        rc = err_no_memory(err);
    if (rc) return rc;
    uint64_t *entries = BUF_ITEMS(w->entries, uint64_t);
    size_t count = 0;
    sort_entries(entries, BUF_ITEMS(w->spare, uint64_t), BUF_COUNT(w->entries, uint64_t));
    for (size_t i = 0; i < BUF_COUNT(w->entries, uint64_t); i++)
        if (!count || entries[count - 1] != entries[i]) entries[count++] = entries[i];
    w->piece.buckets = (uint32_t)(count / BUCKET_ENTRIES + 1);
    for (size_t bucket = 0, from = 0, to = 0; !rc && bucket < w->piece.buckets; bucket++, from = to) {
        while (to < count && index_bucket(&w->piece, (uint32_t)(entries[to] >> 32)) == bucket) to++;
        rc = put_slot(w, SLOT_BUCKET, (uint32_t)bucket,
                      count ? (str){(char *)(entries + from), (to - from) * sizeof *entries} : STR(""), err);
    }
    if (!rc) rc = put_slot(w, SLOT_DIRECTORY, 0, buf_str(&w->directory), err);
    buf_write(&w->pieces, &w->piece, sizeof w->piece);
    w->entries.len = w->directory.len = w->piece_rows = 0;
    return rc;
}

static void start_piece(piece_writer *w, const export_span *span, int64_t low) {
    w->piece = (index_piece){span->signature, ++w->index->last_serial, low, span->high, 0, 0};
}

static void add_entry(piece_writer *w, uint32_t hash) {
    buf_write(&w->entries, &(uint64_t){(uint64_t)hash << 32 | w->piece.runs}, sizeof(uint64_t));
}

static smew_status add_row(piece_writer *w, const arweave_row *row, smew_error *err) {
    if (!w->run_rows++) buf_write(&w->directory, index_place_of(row).bytes, sizeof(index_place));
    w->piece_rows++;
    row_pack(row, &w->run);
    for (row_text key = 0; key < ROW_KEYS; key++)
        if (row->texts[key].ptr) add_entry(w, index_hash_key(key, row->texts[key]));
    for (str tags = row->texts[ROW_TAGS], name, value;
         row_take_text(&tags, &name) && row_take_text(&tags, &value);)
        add_entry(w, index_hash_tag(name, value));
    return w->run_rows == RUN_ROWS || w->run.len >= RUN_BYTES ? end_run(w, err) : SMEW_OK;
}

typedef struct {
    bound_rows transactions, tags;
    buf blocks; /* arweave_row, ascending */
    size_t next_block;
    buf rows; /* of one height */
    arena memory;
} span_reader;

static void add_block(span_reader *r, arweave_row *row) {
    const arweave_row *blocks = BUF_ITEMS(r->blocks, arweave_row);
    for (; r->next_block < BUF_COUNT(r->blocks, arweave_row); r->next_block++) {
        const arweave_row *block = &blocks[r->next_block];
        if (block->numbers[ROW_HEIGHT] == row->numbers[ROW_HEIGHT]) row_copy_block(row, block);
        if (block->numbers[ROW_HEIGHT] >= row->numbers[ROW_HEIGHT]) return;
    }
}

static smew_status read_height(span_reader *r, int64_t height, smew_error *err) {
    smew_status rc = SMEW_OK;
    r->rows.len = 0;
    arena_reset(&r->memory);
    while (!rc && !r->transactions.is_done && bound_int(&r->transactions, ROW_HEIGHT, 0) == height) {
        arweave_row row = scan_row(&r->transactions, &r->memory);
        arweave_row *before =
            r->rows.len ? BUF_ITEMS(r->rows, arweave_row) + BUF_COUNT(r->rows, arweave_row) - 1 : NULL;
        row.may_have_twin = before && str_equal(before->texts[ROW_ID], row.texts[ROW_ID]);
        if (before && row.may_have_twin) {
            before->may_have_twin = true;
            row.texts[ROW_TAGS] = before->texts[ROW_TAGS];
        } else {
            rc = scan_take_tags(&r->tags, &row, &r->memory, err);
        }
        add_block(r, &row);
        buf_write(&r->rows, &row, sizeof row);
        if (!rc) rc = bound_next(&r->transactions, err);
    }
    if (!rc && (r->rows.failed || r->memory.failed)) rc = err_no_memory(err);
    if (!rc && r->rows.len)
        qsort(r->rows.ptr, BUF_COUNT(r->rows, arweave_row), sizeof(arweave_row), row_compare);
    return rc;
}

static smew_status write_pieces(piece_writer *w, const index_builder *builder, const export_listing *listing,
                                const export_span *span, uint64_t *rows, smew_error *err) {
    span_reader r = {0};
    arena block_memory = {0};
    arweave_query all = {.low = span->low, .high = span->high, .limit = QUERY_NO_LIMIT, .wanted = UINT32_MAX};
    export_scan first = {builder->readers[0], listing, &block_memory},
                second = {builder->readers[1], listing, NULL};
    smew_status rc = scan_blocks(&first, &all, &r.blocks, err);
    if (!rc && (r.blocks.failed || block_memory.failed)) rc = err_no_memory(err);
    if (!rc) rc = scan_open_transactions(&first, &all, &r.transactions, err);
    if (!rc) rc = scan_open_tags(&second, &all, &r.tags, err);
    start_piece(w, span, span->low);
    while (!rc && !r.transactions.is_done) {
        int64_t height = bound_int(&r.transactions, ROW_HEIGHT, 0);
        if (w->piece_rows >= PIECE_ROWS) {
            w->piece.high = height - 1;
            rc = end_piece(w, err);
            start_piece(w, span, height);
        }
        if (!rc)
            rc = *builder->is_cancelled ? err_set(err, SMEW_CANCELLED, -1, "interrupted")
                                        : read_height(&r, height, err);
        for (size_t i = 0; !rc && i < BUF_COUNT(r.rows, arweave_row); i++, ++*rows)
            rc = add_row(w, &BUF_ITEMS(r.rows, arweave_row)[i], err);
    }
    bound_close(&r.transactions);
    bound_close(&r.tags);
    buf_free(&r.blocks);
    buf_free(&r.rows);
    arena_free(&r.memory);
    arena_free(&block_memory);
    return rc ? rc : end_piece(w, err);
}

static smew_status list_pieces(duckdb_connection con, const buf *pieces, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "INSERT INTO _smew.arweave_pieces VALUES ");
    for (size_t i = 0; i < BUF_COUNT(*pieces, index_piece); i++) {
        const index_piece *p = &BUF_ITEMS(*pieces, index_piece)[i];
        sqlbuf_format(&sql, "($d, $d, $d, $d, $d, $d, $d),", p->serial, (int64_t)p->signature, p->low,
                      p->high, (int64_t)p->runs, (int64_t)p->buckets, (int64_t)INDEX_LAYOUT);
    }
    sql.text.failed |= pieces->failed;
    return db_run(con, &sql, err);
}

smew_status index_build(arweave_index *index, const index_builder *builder, const export_listing *listing,
                        const export_span *span, uint64_t *rows, smew_error *err) {
    piece_writer w = {.index = index, .zstd = ZSTD_createCCtx()};
    *rows = 0;
    smew_status rc = w.zstd ? db_run_text(builder->writer, "BEGIN", err) : err_no_memory(err);
    if (!rc) rc = db_open_appender(builder->writer, NULL, "_smew", "arweave_slots", &w.slots, err);
    if (!rc) rc = write_pieces(&w, builder, listing, span, rows, err);
    rc = db_close_appender(w.slots, rc, err);
    if (!rc) rc = list_pieces(builder->writer, &w.pieces, err);
    if (!rc) rc = db_run_text(builder->writer, "COMMIT", err);
    if (rc) duckdb_query(builder->writer, "ROLLBACK", NULL);
    if (!rc) rc = index_publish(index, buf_str(&w.pieces), err);
    ZSTD_freeCCtx(w.zstd);
    buf *bufs[] = {&w.pieces, &w.run, &w.compressed, &w.directory, &w.entries, &w.spare};
    for (size_t i = 0; i < COUNT_OF(bufs); i++) buf_free(bufs[i]);
    return rc;
}
