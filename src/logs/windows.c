/* windows.c: `search` and `cat` sort their lines. To sort all at once would hold them all in memory, and give
 * none until the last was read. So smew's own files are taken a few at a time, in runs that do not overlap.
 */
#include <stdlib.h>

#include "logs/reader.h"

enum { FIRST_WINDOW_ROWS = 100000, MOST_WINDOW_ROWS = 1000000 };
enum { FILE_ROWS = 1000 }; /* what opening a file costs */

#define ARRIVAL "(load_number::HUGEINT << 63) + record_number"

static int128 arrival_of(str load, str record) { return ((int128)db_int(load) << 63) + db_int(record); }

static int by_start(const void *left, const void *right) {
    const report_span *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static smew_status measure_arrivals(logs_report *r, report_span *spans, smew_error *err) {
    series_source source = files_source(&r->data, " load_number record_number ");
    source.has_staging = false;
    source.has_place = true;
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql,
                  "SELECT file, min(load_number)::BIGINT, arg_min(first, load_number)::BIGINT, "
                  "max(load_number)::BIGINT, "
                  "arg_max(last, load_number)::BIGINT FROM (SELECT place // $d AS file, load_number, "
                  "min(record_number) AS first, max(record_number) AS last FROM (",
                  LAKE_PART_PLACES);
    series_put_rows(&sql, &series_data, &source);
    sqlbuf_raw(&sql, ") GROUP BY ALL) GROUP BY file");
    smew_status rc = db_query(r->con, &sql, &r->memory, &found, err);
    for (size_t i = 0; !rc && i < found.rows; i++) {
        const str *row = &found.cells[i * found.columns];
        spans[db_int(row[0])].first = arrival_of(row[1], row[2]);
        spans[db_int(row[0])].last = arrival_of(row[3], row[4]);
    }
    return rc;
}

/* Newest first, times are negated, so that every report walks its spans upward. */
static smew_status measure_times(logs_report *r, report_span *spans, size_t count, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (report_span *s = spans; s < spans + count && !rc; s++) {
        series_place place;
        rc = series_read_path(&series_data, s->part.path, &r->memory, &place, err);
        int128 first = (int128)place.period * NANOS_PER_HOUR, last = first + NANOS_PER_HOUR - 1;
        s->first = r->filter.is_newest_first ? -last : first;
        s->last = r->filter.is_newest_first ? -first : last;
    }
    return rc;
}

smew_status windows_plan(logs_report *r, smew_error *err) {
    series_source source = files_source(&r->data, NULL);
    int64_t rows = 0;
    for (size_t i = 0; i < source.count; i++) rows += source.parts[i].rows + FILE_ROWS;
    bool is_cat = r->request->kind == LOGS_CAT,
         sorts = is_cat || (r->request->kind == LOGS_SEARCH && !r->filter.only_counts);
    if (!sorts || source.variants || source.count < 2 || rows <= FIRST_WINDOW_ROWS || r->filter.trace_id.ptr)
        return SMEW_OK;
    report_span *spans = arena_alloc(&r->memory, source.count, sizeof *spans);
    if (!spans) return err_no_memory(err);
    for (size_t i = 0; i < source.count; i++) spans[i].part = source.parts[i];
    smew_status rc = is_cat ? measure_arrivals(r, spans, err) : measure_times(r, spans, source.count, err);
    qsort(spans, source.count, sizeof *spans, by_start);
    r->windows = (report_windows){spans, spans + source.count, r->filter, .rows = FIRST_WINDOW_ROWS};
    return rc;
}

bool windows_remain(const logs_report *r) {
    return r->windows.next < r->windows.end && (int64_t)r->rows_given != r->windows.whole.limit;
}

/* The windows also share out the staged rows, so each runs up to where the next starts. */
static void bound_window(logs_report *r, const report_span *first, const report_span *next) {
    report_filter *f = &r->filter;
    if (r->request->kind == LOGS_CAT) {
        r->windows.first_arrival = first ? first->first : 0;
        r->windows.next_arrival = next ? next->first : 0;
    } else if (f->is_newest_first) {
        if (first) f->last_time = (int64_t)-first->first;
        if (next) f->first_time = (int64_t)-next->first + 1;
    } else {
        if (first) f->first_time = (int64_t)first->first;
        if (next) f->last_time = (int64_t)next->first - 1;
    }
}

smew_status windows_advance(logs_report *r, smew_error *err) {
    report_windows *w = &r->windows;
    const report_span *first = w->next;
    buf parts = {0};
    int128 last = first->last;
    for (int64_t rows = 0; w->next < w->end && (rows < w->rows || w->next->first <= last); w->next++) {
        buf_write(&parts, &w->next->part, sizeof w->next->part);
        rows += w->next->part.rows + FILE_ROWS;
        if (w->next->last > last) last = w->next->last;
    }
    r->filter = w->whole;
    if (r->filter.limit > 0) r->filter.limit -= (int64_t)r->rows_given;
    bound_window(r, w->has_begun ? first : NULL, w->next < w->end ? w->next : NULL);
    w->has_begun = true;
    if (w->rows < MOST_WINDOW_ROWS) w->rows *= 2;
    smew_status rc = buf_status(&parts, err);
    if (!rc) rc = files_adopt(&r->data, BUF_ITEMS(parts, lake_part), BUF_COUNT(parts, lake_part), err);
    buf_free(&parts);
    return rc;
}

static void put_bound(sqlbuf *sql, str comparison, int128 arrival) {
    char digits[NUMBER_TEXT_MAX];
    if (arrival)
        sqlbuf_format(sql, " AND " ARRIVAL " $q $q", comparison,
                      (str){digits, number_write_integer(digits, arrival)});
}

void windows_put_condition(sqlbuf *sql, const logs_report *r) {
    if (!r->data.has_staging) return;
    put_bound(sql, STR(">="), r->windows.first_arrival);
    put_bound(sql, STR("<"), r->windows.next_arrival);
}
