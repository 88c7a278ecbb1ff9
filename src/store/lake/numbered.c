#include "store/lake/numbered.h"

#include <stdlib.h>

#include "store/lake/table.h"

struct lake_numbering {
    lake_table table;
    arena memory;
    bool hides_row_numbers; /* a column has taken the name of DuckDB's own */
};

smew_status numbered_open(store *s, duckdb_connection con, store_name name, lake_numbering **out,
                          smew_error *err) {
    lake_numbering *n = calloc(1, sizeof *n);
    if (!n) return err_no_memory(err);
    table_job job = {.store = s, .con = con};
    smew_status rc = table_find(con, name, &n->memory, &job.table, err);
    if (!rc) rc = lake_open(&n->table, &job, err);
    for (size_t i = 0; !rc && i < n->table.schema.count; i++)
        n->hides_row_numbers |= str_equal_fold(n->table.schema.columns[i].name, STR("file_row_number"));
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

/* Each part is read by itself, so that a filter on the index reaches its row groups. */
void numbered_put_rows(sqlbuf *sql, const lake_numbering *n, const lookup *wanted, str alias) {
    const lake_table *t = &n->table;
    int64_t first = 0;
    for (size_t i = 0; i <= t->part_count; i++) {
        const lake_part *part = i < t->part_count ? &t->parts[i] : NULL;
        sqlbuf_trusted(sql, i ? STR(" UNION ALL SELECT ") : STR("SELECT "));
        for (const lake_column *c = t->schema.columns; c < t->schema.columns + t->schema.count; c++) {
            if (!lookup_get(wanted, NULL, c->name)) continue;
            if (part) lake_put_column(sql, &t->schema, c, part->version);
            if (!part) sqlbuf_ident(sql, c->name);
            sqlbuf_raw(sql, ", ");
        }
        bool has_numbers = part && !n->hides_row_numbers;
        sqlbuf_format(sql, "$q + $d AS $i FROM ",
                      has_numbers ? STR("file_row_number") : STR("row_number() OVER ()"),
                      first - !has_numbers, alias);
        if (part) lake_put_scan(sql, part, 1, t->root);
        if (!part) table_put_name(sql, &t->job.table.storage);
        first += part ? part->rows : 0;
    }
}

void numbered_put_layout(buf *out, const lake_numbering *n, int64_t rows) {
    const lake_table *t = &n->table;
    for (size_t i = 0; t->job.table.partitioning.seconds && i < t->part_count && rows > 0;
         rows -= t->parts[i++].rows)
        buf_append(out, t->parts[i].path);
}
