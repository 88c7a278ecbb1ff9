#include "store/lake/numbered.h"

#include <stdlib.h>

#include "store/lake/table.h"

struct lake_numbering {
    lake_table table;
    arena memory;
    bool hides_row_numbers; /* a column has taken the name of DuckDB's own */
    bool hides_file_indexes;
};

smew_status numbered_open(store *s, duckdb_connection con, store_name name, lake_numbering **out,
                          smew_error *err) {
    lake_numbering *n = calloc(1, sizeof *n);
    if (!n) return err_no_memory(err);
    table_job job = {.store = s, .con = con};
    smew_status rc = table_find(con, name, &n->memory, &job.table, err);
    if (!rc) rc = lake_open(&n->table, &job, err);
    for (size_t i = 0; !rc && i < n->table.schema.count; i++) {
        n->hides_row_numbers |= str_equal_fold(n->table.schema.columns[i].name, STR("file_row_number"));
        n->hides_file_indexes |= str_equal_fold(n->table.schema.columns[i].name, STR("file_index"));
    }
    if (rc) numbered_close(n);
    *out = rc ? NULL : n;
    return rc;
}

void numbered_close(lake_numbering *n) {
    if (!n) return;
    lake_close(&n->table);
    arena_free(&n->memory);
    free(n);
}

size_t numbered_part_of(const lake_numbering *n, int64_t index) {
    size_t i = 0;
    while (i < n->table.part_count && index >= n->table.parts[i].rows) index -= n->table.parts[i++].rows;
    return i;
}

static bool is_chosen(const numbered_span *spans, size_t count, size_t part) {
    for (size_t i = 0; i < count; i++)
        if (part >= spans[i].first && part <= spans[i].last) return true;
    return !count;
}

/* Reads parts of one version, or with NULL the staged rows. `first` is the index of their first row. */
static void put_run(sqlbuf *sql, const lake_numbering *n, const lake_part *parts, size_t count, int64_t first,
                    const lookup *wanted, str alias) {
    const lake_table *t = &n->table;
    for (const lake_column *c = t->schema.columns; c < t->schema.columns + t->schema.count; c++) {
        if (!lookup_get(wanted, NULL, c->name)) continue;
        if (parts) lake_put_column(sql, &t->schema, c, parts->version);
        if (!parts) sqlbuf_ident(sql, c->name);
        sqlbuf_raw(sql, ", ");
    }
    if (!parts || n->hides_row_numbers) {
        sqlbuf_format(sql, "row_number() OVER () + $d", first - 1);
    } else if (count == 1) {
        sqlbuf_format(sql, "file_row_number + $d", first);
    } else {
        for (size_t i = 0; i < count; first += parts[i++].rows)
            sqlbuf_format(sql, "$q$d", i ? STR(",") : STR("file_row_number + ('["), first);
        sqlbuf_raw(sql, "]'::BIGINT[])[file_index::BIGINT + 1]");
    }
    sqlbuf_format(sql, " AS $i FROM ", alias);
    if (parts) lake_put_scan(sql, parts, count, t->root);
    if (!parts) table_put_name(sql, &t->job.table.storage);
}

/* A filter on the index reaches the row groups of a part that is read by itself. But DuckDB is slow to plan
 * many scans, so beyond a few, neighbours share one. */
void numbered_put_rows(sqlbuf *sql, const lake_numbering *n, const numbered_span *spans, size_t span_count,
                       const lookup *wanted, str alias) {
    enum { FEW_PARTS = 16 };
    const lake_table *t = &n->table;
    size_t chosen = 0;
    for (size_t i = 0; i < t->part_count; i++) chosen += is_chosen(spans, span_count, i);
    bool shares = chosen > FEW_PARTS && (n->hides_row_numbers || !n->hides_file_indexes);
    str select = STR("SELECT ");
    int64_t first = 0;
    for (size_t from = 0, to; from <= t->part_count; from = to) {
        const lake_part *parts = from < t->part_count ? &t->parts[from] : NULL;
        to = from + 1;
        if (is_chosen(spans, span_count, from)) {
            while (shares && to < t->part_count && t->parts[to].version == t->parts[from].version &&
                   is_chosen(spans, span_count, to))
                to++;
            sqlbuf_trusted(sql, select);
            select = STR(" UNION ALL SELECT ");
            put_run(sql, n, parts, to - from, first, wanted, alias);
        }
        for (size_t i = 0; parts && i < to - from; i++) first += parts[i].rows;
    }
}

void numbered_put_layout(buf *out, const lake_numbering *n, int64_t rows) {
    const lake_table *t = &n->table;
    for (size_t i = 0; t->job.table.partitioning.seconds && i < t->part_count && rows > 0;
         rows -= t->parts[i++].rows)
        buf_append(out, t->parts[i].path);
}
