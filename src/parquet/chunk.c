/* chunk.c: a chunk is a dictionary page, if it has one, and then version 1 data pages:
 *
 *   header | zstd( repetition levels, definition levels, values )
 *
 * Invariant: every data page starts at the start of a row. */
#include "parquet/chunk.h"

#include <assert.h>
#include <stdlib.h>
#include <zstd.h>

#include "parquet/values.h"

/* A page's sizes are signed 32-bit numbers. This leaves room for zstd to add to what it cannot shrink. */
enum { PAGE_MAX_BYTES = 2000 << 20 };
enum { DEFAULT_PAGE_LIMIT = 1 << 20 };

struct chunk_encoder {
    size_t page_limit;
    ZSTD_CCtx *zstd;
    int min_match; /* 0 for the level's own */
    buf page, header;
    values values;
    levels_writer levels;

    /* The chunk in hand. */
    const parquet_leaf *leaf;
    const column *piece, *pieces_end;
    uint32_t row; /* the next one, in `piece` */
    uint64_t rows_taken;
    chunk_output *out;
    format_chunk *chunk;
};

chunk_encoder *chunk_encoder_new(const parquet_schema *schema) {
    chunk_encoder *e = calloc(1, sizeof *e);
    if (e) e->zstd = ZSTD_createCCtx();
    if (!e || !e->zstd) {
        free(e);
        return NULL;
    }
    e->page_limit = schema->page_limit ? schema->page_limit : DEFAULT_PAGE_LIMIT;
    /* The encodings have removed the short repeats. Where zstd finds no long one it skips ahead ever
     * faster, so random hex costs little more than its entropy coding, and packed bits next to nothing. */
    ZSTD_CCtx_setParameter(e->zstd, ZSTD_c_compressionLevel, schema->zstd_level ? schema->zstd_level : 1);
    e->min_match = schema->zstd_level ? 0 : 7;
    return e;
}

void chunk_encoder_free(chunk_encoder *e) {
    if (!e) return;
    ZSTD_freeCCtx(e->zstd);
    buf_free(&e->page);
    buf_free(&e->header);
    values_free(&e->values);
    levels_free(&e->levels);
    free(e);
}

static smew_status row_too_large(smew_error *err) {
    return err_set(err, SMEW_LIMIT, -1, "one row's value is too large for a Parquet page, which holds %d MiB",
                   PAGE_MAX_BYTES >> 20);
}

/* Compresses e->page onto the output, after its header. */
static smew_status put_page(chunk_encoder *e, format_page page, smew_error *err) {
    if (e->page.len > PAGE_MAX_BYTES) return row_too_large(err);
    buf *pages = &e->out->pages;
    size_t room = ZSTD_compressBound(e->page.len);
    if (e->page.failed || !buf_reserve(pages, FORMAT_PAGE_HEADER_MAX + room)) return err_no_memory(err);
    char *start = pages->ptr + pages->len, *body = start + FORMAT_PAGE_HEADER_MAX;
    size_t size = ZSTD_compress2(e->zstd, body, room, e->page.ptr, e->page.len);
    if (ZSTD_isError(size))
        return err_set(err, SMEW_LIMIT, -1, "could not compress a page: %s", ZSTD_getErrorName(size));

    page.size = (int32_t)e->page.len;
    page.compressed_size = (int32_t)size;
    e->header.len = 0;
    format_page_header(&e->header, &page);
    if (e->header.failed) return err_no_memory(err);
    assert(e->header.len <= FORMAT_PAGE_HEADER_MAX);
    memcpy(start, e->header.ptr, e->header.len);
    memmove(start + e->header.len, body, size);
    pages->len += e->header.len + size;
    e->chunk->size += e->header.len + e->page.len;
    e->chunk->compressed_size += e->header.len + size;
    return SMEW_OK;
}

static smew_status put_dictionary_page(chunk_encoder *e, smew_error *err) {
    e->page.len = 0;
    values_encode_dictionary(&e->values, &e->page);
    format_page page = {.type = FORMAT_DICTIONARY_PAGE, .count = (int32_t)e->values.stored.count};
    smew_status rc = put_page(e, page, err);
    e->chunk->dictionary_size = e->chunk->compressed_size;
    return rc;
}

/* What a page holds if it takes the piece's rows up to `end`, on top of `held`. */
static levels_extent extent_with(const chunk_encoder *e, levels_extent held, uint32_t end) {
    levels_extent from = {0}, to = levels_before_row(&e->leaf->path, e->piece, end);
    if (e->row) from = levels_before_row(&e->leaf->path, e->piece, e->row);
    return (levels_extent){held.slots + to.slots - from.slots, held.values + to.values - from.values};
}

static bool fits_page(const chunk_encoder *e, levels_extent extent, size_t max_values) {
    return extent.slots <= e->page_limit && extent.values <= max_values;
}

/* The first of the piece's rows that does not fit, given that one does not. A page takes at least one. */
static uint32_t first_row_left_out(const chunk_encoder *e, levels_extent held, size_t max_values) {
    uint32_t fitting = e->row + (held.slots == 0), too_many = e->piece->slots;
    while (too_many - fitting > 1) {
        uint32_t middle = fitting + (too_many - fitting) / 2;
        if (fits_page(e, extent_with(e, held, middle), max_values))
            fitting = middle;
        else
            too_many = middle;
    }
    return fitting;
}

static void skip_finished_pieces(chunk_encoder *e) {
    for (; e->piece < e->pieces_end && e->row == e->piece->slots; e->piece++) e->row = 0;
}

/* Moves past the rows of one page, and writes their levels. */
static levels_extent take_rows(chunk_encoder *e, size_t max_values) {
    levels_extent held = {0};
    levels_start(&e->levels, &e->leaf->path);
    for (bool full = false; !full && e->piece < e->pieces_end; skip_finished_pieces(e)) {
        uint32_t end = e->piece->slots;
        levels_extent extent = extent_with(e, held, end);
        full = !fits_page(e, extent, max_values);
        if (full) {
            end = first_row_left_out(e, held, max_values);
            extent = extent_with(e, held, end);
        }
        levels_put_rows(&e->levels, e->piece, e->row, end);
        e->rows_taken += end - e->row;
        e->row = end;
        held = extent;
    }
    return held;
}

static smew_status put_data_page(chunk_encoder *e, smew_error *err) {
    size_t first = e->chunk->level_count - e->chunk->null_count;
    size_t max_values = values_fitting(&e->values, first, e->page_limit);
    format_page_entry entry = {.offset = e->out->pages.len, .first_row = e->rows_taken};
    size_t count = take_rows(e, max_values).values;
    if (e->levels.count > INT32_MAX)
        return err_set(err, SMEW_LIMIT, -1, "a list has more than the %d elements that Parquet allows",
                       INT32_MAX);
    if (count > max_values && values_size(&e->values, first, count) > PAGE_MAX_BYTES)
        return row_too_large(err);

    e->page.len = 0;
    levels_finish(&e->levels, &e->page);
    values_encode(&e->values, first, count, &e->page);
    e->chunk->level_count += e->levels.count;
    e->chunk->null_count += e->levels.count - count;
    e->chunk->data_pages++;
    format_page page = {.encoding = e->values.encoding, .count = (int32_t)e->levels.count};
    smew_status rc = put_page(e, page, err);
    if (rc || !e->out->lists_pages) return rc;

    entry.compressed_size = (int32_t)(e->out->pages.len - entry.offset);
    entry.null_count = e->levels.count - count;
    entry.has_values = count > 0;
    if (count && e->leaf->field->has_page_index) entry.bounds = values_page_bounds(&e->values, first, count);
    buf_write(&e->out->entries, &entry, sizeof entry);
    return buf_status(&e->out->entries, err);
}

static smew_status put_extras(chunk_encoder *e, smew_error *err) {
    size_t pages = (size_t)e->chunk->data_pages;
    if (e->leaf->field->has_bloom_filter && e->values.count) {
        if (!values_fill_bloom(&e->values, &e->page)) return err_no_memory(err);
        e->chunk->bloom_filter = format_bloom_filter(&e->out->extras, buf_str(&e->page));
    }
    if (e->leaf->field->has_page_index && pages) {
        size_t first = BUF_COUNT(e->out->entries, format_page_entry) - pages;
        e->chunk->column_index = format_column_index(
            &e->out->extras, BUF_ITEMS(e->out->entries, format_page_entry) + first, pages);
    }
    return buf_status(&e->out->extras, err);
}

smew_status chunk_encode(chunk_encoder *e, const parquet_leaf *leaf, const column *pieces, size_t piece_count,
                         chunk_output *out, format_chunk *chunk, smew_error *err) {
    e->leaf = leaf;
    /* Digits cost less as they are than as short matches, and the differences of times cost more. */
    int min_match = leaf->field->has_short_texts             ? 6
                    : leaf->field->kind == PARQUET_UTC_NANOS ? 4
                                                             : e->min_match;
    ZSTD_CCtx_setParameter(e->zstd, ZSTD_c_minMatch, min_match);
    smew_status rc = values_load(&e->values, leaf, pieces, piece_count, err);
    if (rc) return rc;
    *chunk = (format_chunk){.encoding = e->values.encoding, .bounds = e->values.bounds};
    e->piece = pieces;
    e->pieces_end = piece_count ? pieces + piece_count : pieces;
    e->rows_taken = e->row = 0;
    e->out = out;
    e->chunk = chunk;
    skip_finished_pieces(e);
    if (chunk->encoding == FORMAT_RLE_DICTIONARY) rc = put_dictionary_page(e, err);
    while (!rc && e->piece < e->pieces_end) rc = put_data_page(e, err);
    if (!rc) rc = put_extras(e, err);
    if (e->page.capacity > 32 * DEFAULT_PAGE_LIMIT) buf_free(&e->page); /* grown for a rare large value */
    return rc;
}
