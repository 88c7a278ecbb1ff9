/* merge.c: SQLite's snapshots are taken before the exports are listed, so a row that moves is seen at least
 * once.
 *
 * Two copies of a row can stand at different places in the order, as when one has a stale index. So each row
 * of a page is looked up again by its id, and is kept only where its best copy stands. That makes the result
 * the same at every page size. */
#include "gateway/arweave/merge.h"

#include <stdlib.h>

#include "base/clock.h"

typedef struct {
    arweave *gateway;
    live_files live;
    export_scan scan;
} sources;

static arweave_row *rows_in(const buf *rows) { return BUF_ITEMS(*rows, arweave_row); }
static size_t count_in(const buf *rows) { return BUF_COUNT(*rows, arweave_row); }

static int compare_down(const void *a, const void *b) { return row_compare(b, a); }

static void sort_rows(buf *rows, const arweave_query *q) {
    if (rows->len)
        qsort(rows->ptr, count_in(rows), sizeof(arweave_row), q->is_descending ? compare_down : row_compare);
}

static arweave_query within(const arweave_query *q, const export_span *a, const export_span *b) {
    arweave_query narrow = *q;
    if (a->low > q->low && b->low > q->low) narrow.low = a->low < b->low ? a->low : b->low;
    if (a->high < q->high && b->high < q->high) narrow.high = a->high > b->high ? a->high : b->high;
    return narrow;
}

/* Appends those of the span's pieces that have the query's heights, in its order. False if it has no index.
 */
static bool add_pieces(sources *s, const export_span *span, const arweave_query *q, buf *pieces) {
    buf found = {0};
    bool is_indexed = index_find_pieces(&s->gateway->index, span, &found) && !found.failed;
    for (size_t i = 0, count = BUF_COUNT(found, index_piece); is_indexed && i < count; i++) {
        const index_piece *piece = &BUF_ITEMS(found, index_piece)[q->is_descending ? count - 1 - i : i];
        if (piece->low <= q->high && piece->high >= q->low) buf_write(pieces, piece, sizeof *piece);
    }
    buf_free(&found);
    return is_indexed;
}

/* Takes the spans in order: all the indexed ones in a row at once, and the others in growing batches. */
static smew_status find_exported(sources *s, export_table table, const arweave_query *q, buf *out,
                                 smew_error *err) {
    size_t count;
    const export_span *spans = exports_spans(&s->scan.listing->tables[table], q->low, q->high, &count);
    const export_span *next = q->is_descending && count ? spans + count - 1 : spans;
    ptrdiff_t stride = q->is_descending ? -1 : 1;
    buf rows = {0}, pieces = {0};
    smew_status rc = SMEW_OK;
    for (size_t done = 0, batch = 1; !rc && done < count && count_in(&rows) < q->limit; pieces.len = 0) {
        size_t first = done;
        while (table == EXPORT_TRANSACTIONS && done < count &&
               add_pieces(s, next + stride * (ptrdiff_t)done, q, &pieces))
            done++;
        if (done > first) {
            rc = pieces.failed ? err_no_memory(err)
                               : index_search(&s->scan, BUF_ITEMS(pieces, index_piece),
                                              BUF_COUNT(pieces, index_piece), q, &rows, err);
            continue;
        }
        done = q->keys[ROW_ID].is_given && table == EXPORT_BLOCKS ? count
               : count - done < batch                             ? count
                                                                  : done + batch;
        batch *= 4;
        arweave_query narrow =
            within(q, next + stride * (ptrdiff_t)first, next + stride * (ptrdiff_t)(done - 1));
        rc = (table == EXPORT_BLOCKS ? scan_blocks : scan_transactions)(&s->scan, &narrow, &rows, err);
    }
    buf_append(out, buf_str(&rows));
    out->failed |= rows.failed;
    buf_free(&rows);
    buf_free(&pieces);
    return rc;
}

static smew_status find(sources *s, const arweave_query *q, buf *out, smew_error *err) {
    smew_status rc = live_transactions(&s->live, q, out, err);
    sort_rows(out, q);
    /* If SQLite alone fills the page, the exports matter only up to its last row. */
    arweave_query rest = *q;
    const arweave_row *last = count_in(out) >= q->limit ? &rows_in(out)[q->limit - 1] : NULL;
    if (last && q->is_descending) rest.low = row_is_pending(last) ? INT64_MAX : last->numbers[ROW_HEIGHT];
    if (last && !q->is_descending && !row_is_pending(last)) rest.high = last->numbers[ROW_HEIGHT];
    if (!rc) rc = find_exported(s, EXPORT_TRANSACTIONS, &rest, out, err);
    return rc ? rc : buf_status(out, err);
}

/* Sets the query's ids and heights to those of the rows that pass the test. False if none does. */
static bool aim_at(arweave_query *q, const arweave_row *rows, size_t count, bool test(const arweave_row *),
                   arena *a) {
    str *ids = arena_raw(a, count, sizeof *ids);
    int64_t *heights = arena_raw(a, count, sizeof *heights);
    size_t chosen = 0;
    q->low = INT64_MAX;
    q->high = q->height_count = 0;
    for (const arweave_row *row = rows; ids && heights && row < rows + count; row++) {
        int64_t height = row->numbers[ROW_HEIGHT];
        if (!test(row)) continue;
        ids[chosen++] = row->texts[ROW_ID];
        if (!q->height_count || heights[q->height_count - 1] != height) heights[q->height_count++] = height;
        q->low = height < q->low ? height : q->low;
        q->high = height > q->high ? height : q->high;
    }
    q->keys[ROW_ID] = value_set_of(ids, chosen);
    q->heights = heights;
    q->after = NULL;
    q->has_pending = false;
    q->limit = QUERY_NO_LIMIT;
    return chosen > 0;
}

static bool may_have_twin(const arweave_row *row) { return row->may_have_twin && !row_is_pending(row); }

/* By id, then height, and the best copy first. */
static int compare_copies(const void *left, const void *right) {
    const arweave_row *a = left, *b = right;
    int order = row_compare_bytes(a->texts[ROW_ID], b->texts[ROW_ID]);
    int64_t pairs[][2] = {{a->numbers[ROW_HEIGHT], b->numbers[ROW_HEIGHT]},
                          {a->source, b->source},
                          {b->numbers[ROW_INDEXED_AT], a->numbers[ROW_INDEXED_AT]},
                          {b->numbers[ROW_INDEX], a->numbers[ROW_INDEX]}};
    for (size_t i = 0; !order && i < COUNT_OF(pairs); i++)
        order = (pairs[i][0] > pairs[i][1]) - (pairs[i][0] < pairs[i][1]);
    return order;
}

/* The best of the sorted copies with the row's id and height, or for a pending row with its id. */
static const arweave_row *best_copy(const buf *copies, const arweave_row *row) {
    arweave_row least = *row;
    least.source = SOURCE_PARQUET;
    least.numbers[ROW_INDEXED_AT] = least.numbers[ROW_INDEX] = INT64_MAX;
    size_t first = 0;
    for (size_t end = count_in(copies); first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_copies(&rows_in(copies)[middle], &least) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    const arweave_row *best = first < count_in(copies) ? &rows_in(copies)[first] : NULL;
    bool is_same = best && str_equal(best->texts[ROW_ID], row->texts[ROW_ID]) &&
                   (row_is_pending(row) || best->numbers[ROW_HEIGHT] == row->numbers[ROW_HEIGHT]);
    return is_same ? best : NULL;
}

static uint64_t unexported_mark(const sources *s, str id) {
    return XXH3_64bits_withSeed(id.ptr, id.len, s->scan.listing->signature);
}

static smew_status find_mined(sources *s, const arweave_row *rows, size_t count, buf *out, smew_error *err) {
    _Atomic uint64_t *unexported = s->gateway->unexported;
    arweave_query q = {.wanted = 1 << ROW_ID};
    if (!aim_at(&q, rows, count, row_is_pending, s->scan.memory)) return SMEW_OK;
    q = (arweave_query){
        .keys = {q.keys[ROW_ID]}, .high = INT64_MAX, .limit = QUERY_NO_LIMIT, .wanted = q.wanted};
    smew_status rc = live_transactions(&s->live, &q, out, err);
    str *ids = (str *)q.keys[ROW_ID].values;
    size_t unknown = 0, before = count_in(out);
    for (size_t i = 0; i < q.keys[ROW_ID].count; i++) {
        uint64_t mark = unexported_mark(s, ids[i]);
        if (unexported[mark % ARWEAVE_UNEXPORTED_ENTRIES] != mark) ids[unknown++] = ids[i];
    }
    q.keys[ROW_ID].count = unknown;
    if (!rc && unknown) rc = find_exported(s, EXPORT_TRANSACTIONS, &q, out, err);
    for (size_t i = 0; !rc && !out->failed && count_in(out) == before && i < unknown; i++) {
        uint64_t mark = unexported_mark(s, ids[i]);
        unexported[mark % ARWEAVE_UNEXPORTED_ENTRIES] = mark;
    }
    return rc;
}

/* Appends to the page those of the rows that stand where their best copy does. */
static smew_status keep_best(sources *s, const arweave_query *q, const arweave_row *rows, size_t count,
                             buf *page, smew_error *err) {
    buf copies = {0}, mined = {0};
    arweave_query again = *q;
    smew_status rc =
        aim_at(&again, rows, count, may_have_twin, s->scan.memory) ? find(s, &again, &copies, err) : SMEW_OK;
    if (!rc) rc = find_mined(s, rows, count, &mined, err);
    if (!rc) rc = buf_status(&mined, err);
    if (copies.len) qsort(copies.ptr, count_in(&copies), sizeof *rows, compare_copies);
    if (mined.len) qsort(mined.ptr, count_in(&mined), sizeof *rows, compare_copies);
    for (const arweave_row *row = rows; !rc && row < rows + count; row++) {
        const arweave_row *best = may_have_twin(row) ? best_copy(&copies, row) : NULL;
        if (row > rows && row_compare(row - 1, row) == 0) continue;
        if (row_is_pending(row) ? best_copy(&mined, row) != NULL : best && row_compare(best, row) != 0)
            continue;
        buf_write(page, best ? best : row, sizeof *row);
    }
    buf_free(&copies);
    buf_free(&mined);
    return rc;
}

static smew_status read_transactions(sources *s, const arweave_query *asked, buf *page, smew_error *err) {
    arweave_query q = *asked;
    arweave_row last;
    buf found = {0};
    smew_status rc = SMEW_OK;
    for (q.limit++; !rc && count_in(page) <= asked->limit; found.len = 0) {
        if ((rc = find(s, &q, &found, err)) || !found.len) break;
        sort_rows(&found, &q);
        size_t count =
            count_in(&found) < q.limit ? count_in(&found) : q.limit; /* beyond it, a source may have more */
        rc = keep_best(s, &q, rows_in(&found), count, page, err);
        if (count < q.limit) break;
        last = rows_in(&found)[count - 1];
        query_continue_after(&q, &last);
    }
    buf_free(&found);
    return rc;
}

/* Gives one for each height, in the query's order. */
static smew_status read_blocks(sources *s, const arweave_query *asked, buf *page, smew_error *err) {
    arweave_query q = *asked;
    q.limit += q.limit != QUERY_NO_LIMIT;
    smew_status rc = live_blocks(&s->live, &q, page, err);
    if (!rc)
        rc =
            q.heights ? scan_blocks(&s->scan, &q, page, err) : find_exported(s, EXPORT_BLOCKS, &q, page, err);
    sort_rows(page, &q);
    arweave_row *rows = rows_in(page);
    size_t kept = 0;
    for (size_t i = 0; i < count_in(page); i++) {
        bool is_new_height = !kept || row_compare(&rows[kept - 1], &rows[i]) != 0;
        if (is_new_height || rows[i].source < rows[kept - 1].source)
            rows[is_new_height ? kept++ : kept - 1] = rows[i];
    }
    page->len = kept * sizeof *rows;
    return rc;
}

static bool lacks_block(const arweave_row *row) {
    return !row_is_pending(row) && !row->texts[ROW_BLOCK_ID].ptr;
}

static smew_status add_blocks(sources *s, arweave_page *page, smew_error *err) {
    arweave_query q = {0};
    if (!aim_at(&q, page->rows, page->count, lacks_block, s->scan.memory)) return SMEW_OK;
    q.keys[ROW_ID] = (value_set){0};
    buf blocks = {0};
    smew_status rc = read_blocks(s, &q, &blocks, err);
    for (arweave_row *row = page->rows; blocks.len && row < page->rows + page->count; row++) {
        arweave_row place = {.numbers = {row->numbers[ROW_HEIGHT]}};
        const arweave_row *block = bsearch(&place, blocks.ptr, count_in(&blocks), sizeof place, row_compare);
        if (block && lacks_block(row)) row_copy_block(row, block);
    }
    if (!rc) rc = buf_status(&blocks, err);
    buf_free(&blocks);
    return rc;
}

static bool lacks_exported_tags(const arweave_row *row) {
    return row->source == SOURCE_PARQUET && !row->texts[ROW_TAGS].ptr;
}

static int compare_stored(const void *left, const void *right) {
    const arweave_row *a = *(arweave_row *const *)left, *b = *(arweave_row *const *)right;
    if (a->numbers[ROW_HEIGHT] != b->numbers[ROW_HEIGHT])
        return a->numbers[ROW_HEIGHT] < b->numbers[ROW_HEIGHT] ? -1 : 1;
    return row_compare_bytes(a->texts[ROW_ID], b->texts[ROW_ID]);
}

static smew_status add_exported_tags(sources *s, arweave_page *page, smew_error *err) {
    arweave_query q = {0};
    arweave_row **rows = arena_raw(s->scan.memory, page->count, sizeof *rows);
    if (!rows || !aim_at(&q, page->rows, page->count, lacks_exported_tags, s->scan.memory)) return SMEW_OK;
    for (size_t i = 0; i < page->count; i++) rows[i] = &page->rows[i];
    qsort(rows, page->count, sizeof *rows, compare_stored);
    bound_rows tags;
    smew_status rc = scan_open_tags(&s->scan, &q, &tags, err);
    for (size_t i = 0; !rc && i < page->count; i++)
        if (lacks_exported_tags(rows[i])) rc = scan_take_tags(&tags, rows[i], s->scan.memory, err);
    bound_close(&tags);
    return rc;
}

static smew_status add_details(sources *s, const arweave_query *q, arweave_page *page, smew_error *err) {
    smew_status rc = query_wants(q, ROW_BLOCK_ID) ? add_blocks(s, page, err) : SMEW_OK;
    if (!rc && query_wants(q, ROW_TAGS)) rc = add_exported_tags(s, page, err);
    if (!rc && query_wants(q, ROW_TAGS)) rc = live_add_tags(&s->live, page->rows, page->count, err);
    if (!rc && query_wants(q, ROW_OWNER_KEY)) rc = live_add_keys(&s->live, page->rows, page->count, err);
    return rc;
}

static smew_status read_page(arweave_request *r, const arweave_query *q, bool is_blocks, arena *a,
                             arweave_page *out, smew_error *err) {
    const arweave_options *options = &r->gateway->options;
    sources s = {r->gateway,
                 {.memory = a, .deadline = clock_micros() + options->query_seconds * CLOCK_SECOND},
                 {r->con, NULL, a}};
    export_listing *listing = NULL;
    buf page = {0};
    smew_status rc = live_open(&s.live, options->sqlite, err);
    if (!rc) rc = exports_list(&r->gateway->exports, &listing, err);
    s.scan.listing = listing;
    if (!rc) rc = (is_blocks ? read_blocks : read_transactions)(&s, q, &page, err);
    str kept = buf_keep(&page, a);
    size_t count = kept.len / sizeof(arweave_row);
    *out = (arweave_page){(arweave_row *)(void *)kept.ptr, count < q->limit ? count : q->limit,
                          count > q->limit};
    if (!rc && !is_blocks) rc = add_details(&s, q, out, err);
    live_close(&s.live);
    exports_release(listing);
    return rc || !a->failed ? rc : err_no_memory(err);
}

/* A file or a piece of the index can go between being listed and being read, so a failure gets a second try.
 */
static smew_status merge(arweave_request *r, const arweave_query *q, bool is_blocks, arena *a,
                         arweave_page *out, smew_error *err) {
    smew_status rc = read_page(r, q, is_blocks, a, out, err);
    if (rc && rc != SMEW_CANCELLED && rc != SMEW_LIMIT) rc = read_page(r, q, is_blocks, a, out, err);
    if (!rc || rc == SMEW_CANCELLED) return rc;
    r->failure = *err;
    return err_set(err, SMEW_IO, -1, "The gateway's data could not be read. The server's log has the cause.");
}

smew_status merge_transactions(arweave_request *r, const arweave_query *q, arena *a, arweave_page *out,
                               smew_error *err) {
    smew_status rc = merge(r, q, false, a, out, err);
    if (!rc && r->gateway->node) node_fill(r->gateway->node, q, out->rows, out->count, a);
    return rc;
}

smew_status merge_blocks(arweave_request *r, const arweave_query *q, arena *a, arweave_page *out,
                         smew_error *err) {
    return merge(r, q, true, a, out, err);
}
