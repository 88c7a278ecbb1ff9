#include "gateway/arweave/scan.h"

#include "store/lake/home.h"

static const char numbers[] =
    "height::BIGINT, coalesce(block_transaction_index, 0)::BIGINT, is_data_item::BIGINT, "
    "CASE WHEN is_data_item THEN coalesce(indexed_at, 0) ELSE 0 END::BIGINT";
static const struct {
    const char *name;
    row_text needed_by;
} later_numbers[] = {{"signature_type", QUERY_SIGNATURE_TYPE},
                     {"signature_offset", ROW_SIGNATURE},
                     {"signature_size", ROW_SIGNATURE},
                     {"owner_offset", ROW_OWNER_KEY},
                     {"owner_size", ROW_OWNER_KEY}};
static const char *const texts[ROW_STORED_TEXTS] = {"id",
                                                    "owner_address",
                                                    "target",
                                                    "parent",
                                                    "owner",
                                                    "anchor",
                                                    "NULL::BLOB",
                                                    "quantity::VARCHAR",
                                                    "reward::VARCHAR",
                                                    "data_size::VARCHAR",
                                                    "content_type"};

static bool is_needed(const export_file *file, const arweave_query *q) {
    bool has_height = !q->heights;
    for (size_t i = 0; i < q->height_count && !has_height; i++)
        has_height = q->heights[i] >= file->low && q->heights[i] <= file->high;
    return has_height && file->low <= q->high && file->high >= q->low;
}

static bool has_files(const export_scan *s, export_table table, const arweave_query *q) {
    const export_files *t = &s->listing->tables[table];
    for (size_t i = 0; i < t->file_count && q->low <= q->high; i++)
        if (is_needed(&t->files[i], q)) return true;
    return false;
}

/* FROM, and a WHERE for the heights. The folders' names would pass for Hive's, and replace the column. */
static void put_source(bound_sql *b, const export_scan *s, export_table table, const arweave_query *q) {
    const export_files *t = &s->listing->tables[table];
    buf pattern = {0};
    sqlbuf_raw(&b->sql, " FROM read_parquet([");
    for (size_t i = 0; i < t->file_count; i++, pattern.len = 0) {
        if (!is_needed(&t->files[i], q)) continue;
        home_put_pattern(&pattern, str_of(t->files[i].path));
        sqlbuf_format(&b->sql, "$s,", buf_str(&pattern));
    }
    b->sql.text.failed |= pattern.failed;
    buf_free(&pattern);
    sqlbuf_format(&b->sql, "], hive_partitioning = false, union_by_name = true) AS $i WHERE height BETWEEN ",
                  table == EXPORT_TAGS ? STR("tag") : STR("main"));
    bound_put_int(b, q->low);
    sqlbuf_raw(&b->sql, " AND ");
    bound_put_int(b, q->high);
    for (size_t i = 0; i < q->height_count; i++) {
        sqlbuf_trusted(&b->sql, i ? STR(", ") : STR(" AND height IN ("));
        bound_put_int(b, q->heights[i]);
    }
    if (q->height_count) sqlbuf_raw(&b->sql, ")");
}

static void put_set(bound_sql *b, const char *column, const value_set *set) {
    if (!set->is_given) return;
    sqlbuf_format(&b->sql, " AND $q IN (", str_of(column));
    for (size_t i = 0; i < set->count; i++) {
        if (i) sqlbuf_raw(&b->sql, ", ");
        bound_put_blob(b, set->values[i]);
    }
    sqlbuf_trusted(&b->sql, set->count ? STR(")") : STR("NULL)"));
}

static void put_transactions(bound_sql *b, const export_scan *s, const arweave_query *q) {
    sqlbuf_format(&b->sql, "SELECT $q", str_of(numbers));
    for (size_t i = 0; i < COUNT_OF(later_numbers); i++)
        sqlbuf_format(&b->sql, ", $q::BIGINT",
                      str_of(query_wants(q, later_numbers[i].needed_by) ? later_numbers[i].name : "NULL"));
    for (row_text t = 0; t < ROW_STORED_TEXTS; t++)
        sqlbuf_format(&b->sql, ", $q", str_of(query_wants(q, t) ? texts[t] : "NULL::BLOB"));
    put_source(b, s, EXPORT_TRANSACTIONS, q);
}

static str keep(const bound_rows *from, size_t column, arena *a) {
    str bytes = bound_bytes(from, column);
    return bytes.ptr ? arena_copy(a, bytes) : bytes;
}

arweave_row scan_row(const bound_rows *from, arena *a) {
    arweave_row row = {.source = SOURCE_PARQUET, .may_have_twin = true};
    for (size_t i = 0; i < ROW_STORED_NUMBERS; i++) row.numbers[i] = bound_int(from, i, ROW_NONE);
    for (size_t i = 0; i < ROW_STORED_TEXTS; i++) row.texts[i] = keep(from, ROW_STORED_NUMBERS + i, a);
    return row;
}

static arweave_row block_row(const bound_rows *from, arena *a) {
    return (arweave_row){
        .numbers = {[ROW_HEIGHT] = bound_int(from, 0, 0), [ROW_BLOCK_TIME] = bound_int(from, 1, 0)},
        .texts = {[ROW_BLOCK_ID] = keep(from, 2, a), [ROW_BLOCK_PREVIOUS] = keep(from, 3, a)}};
}

static smew_status collect(const export_scan *s, bound_sql *b, arweave_row read(const bound_rows *, arena *),
                           buf *rows, smew_error *err) {
    bound_rows from;
    smew_status rc = bound_open(s->con, b, &from, err);
    for (; !rc && !from.is_done; rc = bound_next(&from, err)) {
        arweave_row row = read(&from, s->memory);
        buf_write(rows, &row, sizeof row);
    }
    bound_close(&from);
    return rc;
}

static void put_cursor(bound_sql *b, const arweave_query *q) {
    sqlbuf_format(
        &b->sql,
        " AND (height::BIGINT, coalesce(block_transaction_index, 0)::BIGINT, is_data_item::BIGINT, id) $q (",
        q->is_descending ? STR("<") : STR(">"));
    for (row_number n = ROW_HEIGHT; n <= ROW_IS_ITEM; n++) {
        bound_put_int(b, q->after->numbers[n]);
        sqlbuf_raw(&b->sql, "::BIGINT, ");
    }
    bound_put_blob(b, q->after->texts[ROW_ID]);
    sqlbuf_raw(&b->sql, "::BLOB)");
}

smew_status scan_transactions(const export_scan *s, const arweave_query *q, buf *rows, smew_error *err) {
    if (!has_files(s, EXPORT_TRANSACTIONS, q) || (q->tag_count && !has_files(s, EXPORT_TAGS, q)))
        return SMEW_OK;
    bound_sql b = {0};
    put_transactions(&b, s, q);
    for (size_t i = 0; i < ROW_KEYS; i++) put_set(&b, texts[i], &q->keys[i]);
    if (q->is_base_only) sqlbuf_raw(&b.sql, " AND NOT is_data_item");
    for (const tag_filter *tag = q->tags; tag < q->tags + q->tag_count; tag++) {
        sqlbuf_raw(&b.sql, " AND EXISTS (SELECT 1");
        put_source(&b, s, EXPORT_TAGS, q);
        put_set(&b, "tag_name", &(value_set){true, &tag->name, 1});
        put_set(&b, "tag_value", &tag->values);
        sqlbuf_raw(&b.sql, " AND tag.height = main.height AND tag.id = main.id)");
    }
    if (q->after && !row_is_pending(q->after)) put_cursor(&b, q);
    str direction = q->is_descending ? STR("DESC") : STR("ASC");
    sqlbuf_format(&b.sql, " ORDER BY 1 $q, 2 $q, 3 $q, id $q", direction, direction, direction, direction);
    if (q->limit != QUERY_NO_LIMIT) sqlbuf_format(&b.sql, " LIMIT $d", (int64_t)q->limit);
    return collect(s, &b, scan_row, rows, err);
}

smew_status scan_blocks(const export_scan *s, const arweave_query *q, buf *rows, smew_error *err) {
    if (!has_files(s, EXPORT_BLOCKS, q)) return SMEW_OK;
    bound_sql b = {0};
    sqlbuf_raw(
        &b.sql,
        "SELECT DISTINCT ON (height) height::BIGINT, block_timestamp::BIGINT, indep_hash, previous_block");
    put_source(&b, s, EXPORT_BLOCKS, q);
    put_set(&b, "indep_hash", &q->keys[ROW_ID]);
    sqlbuf_format(&b.sql, " ORDER BY height $q, indep_hash", q->is_descending ? STR("DESC") : STR("ASC"));
    if (q->limit != QUERY_NO_LIMIT) sqlbuf_format(&b.sql, " LIMIT $d", (int64_t)q->limit);
    return collect(s, &b, block_row, rows, err);
}

smew_status scan_open_transactions(const export_scan *s, const arweave_query *q, bound_rows *out,
                                   smew_error *err) {
    bound_sql b = {0};
    put_transactions(&b, s, q);
    sqlbuf_raw(&b.sql, " ORDER BY height, id");
    return bound_open(s->con, &b, out, err);
}

enum { TAG_HEIGHT, TAG_ID, TAG_INDEX, TAG_NAME, TAG_VALUE };

smew_status scan_open_tags(const export_scan *s, const arweave_query *q, bound_rows *out, smew_error *err) {
    *out = (bound_rows){.is_done = true};
    if (!has_files(s, EXPORT_TAGS, q)) return SMEW_OK;
    bound_sql b = {0};
    sqlbuf_raw(&b.sql, "SELECT height::BIGINT, id, tag_index::BIGINT, tag_name, tag_value");
    put_source(&b, s, EXPORT_TAGS, q);
    put_set(&b, "id", &q->keys[ROW_ID]);
    sqlbuf_raw(&b.sql, " ORDER BY 1, 2, 3");
    return bound_open(s->con, &b, out, err);
}

smew_status scan_take_tags(bound_rows *tags, arweave_row *row, arena *a, smew_error *err) {
    buf packed = {0};
    smew_status rc = SMEW_OK;
    for (int64_t last_index = INT64_MIN; !rc && !tags->is_done; rc = bound_next(tags, err)) {
        int64_t height = bound_int(tags, TAG_HEIGHT, 0), index = bound_int(tags, TAG_INDEX, ROW_NONE);
        int order = height != row->numbers[ROW_HEIGHT]
                        ? (height < row->numbers[ROW_HEIGHT] ? -1 : 1)
                        : row_compare_bytes(bound_bytes(tags, TAG_ID), row->texts[ROW_ID]);
        if (order > 0) break;
        if (order < 0 || index == last_index) continue; /* a second export repeats tags */
        last_index = index;
        row_put_text(&packed, bound_bytes(tags, TAG_NAME));
        row_put_text(&packed, bound_bytes(tags, TAG_VALUE));
    }
    row->texts[ROW_TAGS] = buf_keep(&packed, a);
    return rc;
}
