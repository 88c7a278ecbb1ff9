/* print.c: rows move in three ways, and a print has a sign of each.
 *
 *   A sort or a replacement           The layout or the sampled values differ.
 *   Deleted rows are squeezed out     The last row shifts, which the most varied columns show.
 *   An UPDATE of a list or of a key   DuckDB appends the row anew, and leaves a hole. */
#include "gateway/tables/print.h"

#include <xxhash.h>

enum { FIRST_COLUMNS = 12, MOST_CANDIDATES = 256, NEAR_ROWS = 1024 };

uint32_t print_hash(uint32_t hash, str text) { return XXH32(text.ptr, text.len, hash); }

static uint16_t hash_type(const table_column *c) { return (uint16_t)print_hash(0, c->type); }

static void put_value(table_read *r, sqlbuf *sql, const table_column *c) {
    sqlbuf_format(sql, "$i$q", read_want(r, c)->name, c->scalar == SCALAR_JSON ? STR("::VARCHAR") : STR(""));
}

static numbered_span span_of(const table_read *r, int64_t first, int64_t last) {
    return r->parts ? (numbered_span){numbered_part_of(r->parts, first), numbered_part_of(r->parts, last)}
                    : (numbered_span){0};
}

static smew_status put_source(table_read *r, sqlbuf *sql, const numbered_span *spans, size_t count,
                              smew_error *err) {
    return read_put_source(&(read_query){r, .spans = spans, count}, sql, true, err);
}

static smew_status fetch_unless(smew_status rc, read_query *q, arena *a, db_rows *out, smew_error *err) {
    if (!rc) rc = read_fetch(q, a, out, err);
    bound_free(&q->query);
    return rc;
}

/* Gives the number of rows near the last, whether that has a twin there, and each column's number of values.
 */
static smew_status survey(table_read *r, int64_t rows, const table_column **columns, size_t count, arena *a,
                          db_rows *out, smew_error *err) {
    read_query q = {.read = r};
    sqlbuf *sql = &q.query.sql;
    sqlbuf_format(sql, "SELECT count(*), histogram(whole)[any_value(whole) FILTER (place = $d)] > 1",
                  rows - 1);
    for (size_t i = 0; i < count; i++) sqlbuf_format(sql, ", list_unique(list(c$d))", (int64_t)i);
    sqlbuf_raw(sql, " FROM (SELECT *, hash(0");
    for (size_t i = 0; i < count; i++) sqlbuf_format(sql, ", c$d", (int64_t)i);
    sqlbuf_format(sql, ") AS whole FROM (SELECT $i AS place", READ_POSITION);
    for (size_t i = 0; i < count; i++) {
        sqlbuf_raw(sql, ", hash(");
        put_value(r, sql, columns[i]);
        sqlbuf_format(sql, ") AS c$d", (int64_t)i);
    }
    int64_t first = rows > NEAR_ROWS ? rows - NEAR_ROWS : 0, last = first + NEAR_ROWS - 1;
    numbered_span span = span_of(r, first, last);
    smew_status rc = put_source(r, sql, &span, 1, err);
    sqlbuf_format(sql, " WHERE $i BETWEEN $d AND $d))", READ_POSITION, first, last);
    return fetch_unless(rc, &q, a, out, err);
}

static smew_status choose_columns(table_read *r, arena *a, table_print *print, const table_column **chosen,
                                  smew_error *err) {
    const table_column *candidates[MOST_CANDIDATES];
    size_t count = 0;
    for (size_t i = 0; i < r->table->column_count && count < MOST_CANDIDATES; i++)
        if (i < FIRST_COLUMNS || lookup_get(&r->wanted, NULL, r->table->columns[i].name))
            candidates[count++] = &r->table->columns[i];
    db_rows found;
    smew_status rc = survey(r, print->rows, candidates, count, a, &found, err);
    if (rc) return rc;
    const str *variety = found.cells + 2;
    print->is_whole = db_true(found.cells[1]);
    for (size_t n = 0; n < count && n < PRINT_COLUMNS; n++) {
        size_t best = count;
        for (size_t i = 0; i < count; i++)
            if (candidates[i] && (best == count || db_int(variety[i]) > db_int(variety[best]))) best = i;
        if (best == count) break;
        chosen[n] = candidates[best];
        candidates[best] = NULL;
        print->names[n] = print_hash(0, chosen[n]->name);
        print->types[n] = hash_type(chosen[n]);
        print->unique_count += str_equal(variety[best], found.cells[0]);
        print->column_count++;
    }
    return SMEW_OK;
}

/* The last row shifts when any row before it goes. The others show a new order. A column may be NULL. */
static smew_status hash_values(table_read *r, const table_column **columns, arena *a, table_print *print,
                               smew_error *err) {
    int64_t rows = print->rows;
    int64_t positions[] = {rows - 1, rows - 2, rows - 7, 0, rows / 4, rows / 4 * 2, rows / 4 * 3};
    numbered_span spans[COUNT_OF(positions)];
    for (size_t i = 0; i < COUNT_OF(positions); i++) spans[i] = span_of(r, positions[i], positions[i]);
    if (print->is_whole) spans[0] = span_of(r, 0, rows - 1);
    read_query q = {.read = r};
    sqlbuf *sql = &q.query.sql;
    sqlbuf_raw(sql, "SELECT count(*)");
    for (size_t i = 0; i < PRINT_COLUMNS; i++) {
        if (!columns[i]) continue;
        /* DuckDB's hash of several values is linear, so it is hashed again. */
        sqlbuf_format(sql, ", sum(hash(hash($i, ", READ_POSITION);
        put_value(r, sql, columns[i]);
        sqlbuf_raw(sql, ")))");
    }
    smew_status rc = put_source(r, sql, spans, COUNT_OF(spans), err);
    sqlbuf_format(sql, " WHERE $i < $d", READ_POSITION, rows);
    if (!print->is_whole) {
        sqlbuf_format(sql, " AND $i IN (", READ_POSITION);
        for (size_t i = 0; i < COUNT_OF(positions); i++)
            sqlbuf_format(sql, "$q$d", i ? STR(", ") : STR(""), positions[i]);
        sqlbuf_raw(sql, ")");
    }
    db_rows found;
    rc = fetch_unless(rc, &q, a, &found, err);
    for (size_t i = 0, cell = 1; !rc && i < PRINT_COLUMNS; i++)
        if (columns[i]) print->values[i] = print_hash(0, found.cells[cell++]);
    return rc;
}

/* A Parquet table has no holes, and ends in its last part or its staged rows. */
static smew_status count_rows(table_read *r, arena *a, table_print *print, smew_error *err) {
    read_query q = {.read = r};
    sqlbuf *sql = &q.query.sql;
    numbered_span end = span_of(r, INT64_MAX, INT64_MAX);
    end.first -= end.first > 0;
    sqlbuf_format(sql, "SELECT coalesce(max($i), -1) + 1, count(*)", READ_POSITION);
    smew_status rc = put_source(r, sql, &end, 1, err);
    db_rows found;
    if ((rc = fetch_unless(rc, &q, a, &found, err))) return rc;
    print->extent = db_int(found.cells[0]);
    print->holes = r->parts ? 0 : print->extent - db_int(found.cells[1]);
    return SMEW_OK;
}

static smew_status hash_layout(table_read *r, arena *a, table_print *print, smew_error *err) {
    buf layout = {0};
    if (r->parts) numbered_put_layout(&layout, r->parts, print->rows);
    print->layout = print_hash(0, buf_keep(&layout, a));
    if (!r->catalog->has_sorts) return SMEW_OK;
    read_query q = {.read = r};
    db_rows sorts;
    sqlbuf_format(&q.query.sql, "SELECT hash FROM $i._smew.sorts", r->table->name.catalog);
    table_put_key(&q.query.sql, &r->table->name);
    smew_status rc = read_fetch(&q, a, &sorts, err);
    if (!rc && sorts.rows) print->layout = print_hash(print->layout, sorts.cells[0]);
    return rc;
}

static smew_status measure(table_read *r, const table_column **columns, arena *a, table_print *print,
                           smew_error *err) {
    smew_status rc = hash_values(r, columns, a, print, err);
    if (!rc) rc = count_rows(r, a, print, err);
    return rc ? rc : hash_layout(r, a, print, err);
}

smew_status print_take(table_read *r, int64_t rows, arena *a, table_print *out, smew_error *err) {
    const table_column *columns[PRINT_COLUMNS] = {0};
    *out = (table_print){.rows = rows};
    smew_status rc = read_open_parts(r, err);
    if (!rc) rc = choose_columns(r, a, out, columns, err);
    return rc ? rc : measure(r, columns, a, out, err);
}

/* Finds the columns to compare, and says whether any is left at all. A unique one is enough by itself, so
 * others may be updated. */
static bool find_columns(const table_read *r, const table_print *then, const table_column **columns) {
    bool has_any = false, has_unique = false;
    const table_column *end = r->table->columns + r->table->column_count;
    for (size_t i = 0; i < then->column_count && i < PRINT_COLUMNS; i++) {
        if (has_unique && i >= then->unique_count) break;
        const table_column *c = r->table->columns;
        while (c < end && print_hash(0, c->name) != then->names[i]) c++;
        has_any |= c < end;
        if (c < end && hash_type(c) == then->types[i]) columns[i] = c;
        has_unique |= columns[i] && i < then->unique_count;
    }
    return has_any;
}

smew_status print_check(table_read *r, const table_print *then, arena *a, bool *fits, smew_error *err) {
    const table_column *columns[PRINT_COLUMNS] = {0};
    table_print now = *then;
    if (!(*fits = find_columns(r, then, columns))) return SMEW_OK;
    smew_status rc = read_open_parts(r, err);
    if (!rc) rc = measure(r, columns, a, &now, err);
    /* New holes with no new rows are from a plain DELETE. */
    bool has_stayed = now.extent == then->extent ? now.holes >= then->holes
                                                 : now.extent > then->extent && now.holes == then->holes;
    *fits = now.layout == then->layout && !memcmp(now.values, then->values, sizeof now.values) && has_stayed;
    return rc;
}
