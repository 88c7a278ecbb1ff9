/* delete.c: DELETE on a Parquet table. The condition may sample, read a pipe or read the table itself, so one
 * query evaluates it for all rows, and the parts are then rewritten from a bitmap of its matches. */
#include "store/lake/table.h"

enum { BLOCK_ROWS = 4096, BLOCK_DIGITS = BLOCK_ROWS / 4 };
enum { BLOCK_START, BLOCK_MATCHES, BLOCK_BITMAP };

/* The staging table counts as the part after the last. */
typedef struct {
    lake_table table;
    str staging;
    bool hides_places; /* a column has the name of one of read_parquet's own */
    db_rows blocks;    /* those with a match, in order. The bitmap is in hex, and NULL if all rows match. */
} deletion;

/* Old parts may hold a column that the table has since lost. */
static smew_status check_names(deletion *d, smew_error *err) {
    const lake_table *t = &d->table;
    sqlbuf sql = {0};
    int64_t found;
    sqlbuf_format(&sql,
                  "SELECT count(*) FROM (SELECT column_name FROM (DESCRIBE $q) UNION ALL "
                  "SELECT column_name FROM $i._smew.column_changes",
                  d->staging, t->job.table.name.catalog);
    table_put_key(&sql, &t->job.table.name);
    sqlbuf_raw(&sql, ") WHERE lower(column_name) IN ('file_index', 'file_row_number')");
    smew_status rc = db_number(t->job.con, &sql, &found, err);
    d->hides_places = !rc && found;
    return rc;
}

/* Counting gives the same places as the reader, but no filter can skip rows beneath it. */
static void put_counted(sqlbuf *sql, const deletion *d, size_t part, int64_t first_place) {
    const lake_table *t = &d->table;
    sqlbuf_format(sql, "SELECT *, row_number() OVER () - 1 + $d AS " LAKE_PLACE " FROM (", first_place);
    if (part < t->part_count)
        lake_put_rows(sql, &t->schema, &t->parts[part], 1, t->root);
    else
        sqlbuf_format(sql, "FROM $q", d->staging);
    sqlbuf_raw(sql, ")");
}

static void put_all_rows(sqlbuf *sql, const deletion *d) {
    const lake_table *t = &d->table;
    size_t placed = d->hides_places ? 0 : t->part_count;
    lake_put_placed_rows(sql, &t->schema, t->parts, placed, t->root);
    for (size_t i = placed; i <= t->part_count; i++) {
        if (i) sqlbuf_raw(sql, " UNION ALL ");
        put_counted(sql, d, i, (int64_t)i * LAKE_PART_PLACES);
    }
}

/* DuckDB offers the place among the columns that an unknown name could mean. */
static void hide_place(smew_error *err) {
    static const char *const mentions[] = {", " LAKE_PLACE, LAKE_PLACE ", ",
                                           "\nCandidate bindings: " LAKE_PLACE};
    for (size_t i = 0; i < COUNT_OF(mentions); i++) {
        char *at = strstr(err->message, mentions[i]);
        size_t len = strlen(mentions[i]);
        if (at) memmove(at, at + len, strlen(at + len) + 1);
    }
}

/* A column with the alias's name stands for the whole row, as in to_json(t), and leaves the place out. */
static smew_status find_matches(deletion *d, const row_filter *filter, smew_error *err) {
    lake_table *t = &d->table;
    int64_t size = BLOCK_ROWS;
    sqlbuf sql = {0};
    sqlbuf_format(
        &sql,
        "$q SELECT block * $d, bit_count(bits)::BIGINT AS matches, CASE WHEN matches < $d THEN "
        "hex(bits::BLOB) END FROM (SELECT place // $d AS block, bitstring_agg(place % $d, 0, $d) AS bits "
        "FROM (SELECT " LAKE_PLACE " AS place FROM (SELECT *",
        filter->ctes, size, size, size, size, size - 1);
    if (filter->may_use_row) {
        for (size_t i = 0; i < t->schema.count; i++)
            sqlbuf_format(&sql, "$q$i", i ? STR(", ") : STR(", struct_pack("), t->schema.columns[i].name);
        sqlbuf_format(&sql, ") AS $q", filter->alias);
    }
    sqlbuf_raw(&sql, " FROM (");
    put_all_rows(&sql, d);
    sqlbuf_format(&sql, ")) AS $q$q$q\nWHERE $q\n) GROUP BY 1) ORDER BY 1", filter->alias,
                  filter->others.len ? STR(",\n") : STR(""), filter->others, filter->condition);
    smew_status rc = db_query(t->job.con, &sql, &t->memory, &d->blocks, err);
    if (rc) hide_place(err);
    return rc;
}

static int64_t block_start(const deletion *d, size_t block) {
    return db_int(db_cell(&d->blocks, block, BLOCK_START));
}

/* The rows of a part that its blocks [from, to) leave. A plain filter keeps their order with no sort. */
static void put_kept_rows(sqlbuf *sql, const deletion *d, size_t part, size_t from, size_t to) {
    const lake_table *t = &d->table;
    int64_t covered = 0;
    sqlbuf_raw(sql, "SELECT * EXCLUDE (" LAKE_PLACE ") FROM (");
    if (part < t->part_count && !d->hides_places)
        lake_put_placed_rows(sql, &t->schema, &t->parts[part], 1, t->root);
    else
        put_counted(sql, d, part, 0);
    sqlbuf_raw(sql, ") WHERE get_bit(unhex('");
    for (size_t i = from; i < to; i++, covered += BLOCK_ROWS) {
        str bitmap = db_cell(&d->blocks, i, BLOCK_BITMAP);
        for (int64_t start = block_start(d, i) % LAKE_PART_PLACES; covered < start; covered += 4)
            buf_put(&sql->text, '0');
        if (bitmap.ptr) sqlbuf_trusted(sql, bitmap);
        for (int digit = 0; !bitmap.ptr && digit < BLOCK_DIGITS; digit++) buf_put(&sql->text, 'F');
    }
    /* All later rows read the zero at the end. */
    sqlbuf_format(sql, "00')::BIT, least(" LAKE_PLACE ", $d)::INTEGER) = 0", covered);
}

static smew_status rewrite_part(deletion *d, const lake_part *part, size_t from, size_t to, smew_error *err) {
    sqlbuf sql = {0};
    int64_t kept;
    put_kept_rows(&sql, d, (size_t)(part - d->table.parts), from, to);
    smew_status rc = buf_status(&sql.text, err);
    if (!rc) rc = lake_copy(&d->table, buf_str(&sql.text), part, &kept, err);
    sqlbuf_free(&sql);
    return rc;
}

/* Staged rows are few, and a column may hide their rowid, so those that stay are put back. */
static smew_status rewrite_staging(deletion *d, size_t from, size_t to, smew_error *err) {
    str kept = STR("temp.main.\"smew kept rows 6c1f0e\"");
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "CREATE TEMP TABLE $q AS ", kept);
    put_kept_rows(&sql, d, d->table.part_count, from, to);
    sqlbuf_format(&sql, "; DELETE FROM $q; INSERT INTO $q FROM $q; DROP TABLE $q", d->staging, d->staging,
                  kept, kept);
    return db_run(d->table.job.con, &sql, err);
}

static smew_status remove_matches(deletion *d, uint64_t *count, smew_error *err) {
    lake_table *t = &d->table;
    smew_status rc = SMEW_OK;
    for (size_t from = 0, to = 0; from < d->blocks.rows && !rc; from = to) {
        int64_t index = block_start(d, from) / LAKE_PART_PLACES, matches = 0;
        for (; to < d->blocks.rows && block_start(d, to) / LAKE_PART_PLACES == index; to++)
            matches += db_int(db_cell(&d->blocks, to, BLOCK_MATCHES));
        *count += (uint64_t)matches;
        if ((size_t)index == t->part_count) return rewrite_staging(d, from, to, err);
        if (matches < t->parts[index].rows) rc = rewrite_part(d, &t->parts[index], from, to, err);
        if (!rc) rc = lake_remove_part(t, &t->parts[index], err);
    }
    return rc;
}

smew_status lake_delete_rows(const table_job *job, const row_filter *filter, uint64_t *count,
                             smew_error *err) {
    deletion d = {0};
    *count = 0;
    smew_status rc = lake_open(&d.table, job, err);
    d.staging = table_quote_name(&job->table.storage, &d.table.memory);
    if (!rc) rc = check_names(&d, err);
    if (!rc) rc = find_matches(&d, filter, err);
    if (!rc) rc = remove_matches(&d, count, err);
    if (!rc && job->run->cancelled) rc = err_set(err, SMEW_CANCELLED, -1, "interrupted");
    if (!rc && d.table.removed.len) rc = lake_publish(&d.table, err);
    lake_close(&d.table);
    return rc;
}
