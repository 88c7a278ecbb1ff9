/* sort.c: sorts a Parquet table's rows into one new part for each partition. */
#include "store/sort.h"

#include "store/lake/table.h"

/* Sorts the parts from `first` on that share its folder, and takes them off the list by clearing their
 * folders. */
static smew_status sort_folder(lake_table *t, lake_part *first, str key, smew_error *err) {
    buf parts = {0};
    lake_part whole = {.folder = first->folder, .position = ++t->last_position};
    smew_status rc = SMEW_OK;
    for (lake_part *part = first; !rc && part < t->parts + t->part_count; part++) {
        if (!part->folder.ptr || !str_equal(part->folder, whole.folder)) continue;
        buf_write(&parts, part, sizeof *part);
        whole.rows += part->rows;
        whole.bytes += part->bytes;
        rc = lake_remove_part(t, part, err);
        part->folder = (str){0};
    }
    sqlbuf query = {.text.failed = parts.failed};
    int64_t rows;
    sqlbuf_raw(&query, "FROM (");
    lake_put_rows(&query, &t->schema, BUF_ITEMS(parts, lake_part), BUF_COUNT(parts, lake_part), t->root);
    sqlbuf_format(&query, ") ORDER BY $q, row_number() OVER ()", key);
    if (!rc) rc = buf_status(&query.text, err);
    if (!rc) rc = lake_copy(t, buf_str(&query.text), &whole, &rows, err);
    sqlbuf_free(&query);
    buf_free(&parts);
    return rc;
}

static smew_status seal(const table_job *job, smew_error *err) {
    lake_table t;
    int64_t rows = 0;
    smew_status rc = lake_open(&t, job, err);
    if (!rc) rc = lake_seal(&t, &rows, err);
    if (!rc && rows) rc = lake_publish(&t, err);
    lake_close(&t);
    return rc;
}

/* A part that compaction has made of sorted rows and later ones is sorted whole. */
smew_status lake_sort(const table_job *job, sort_job *sorting, smew_error *err) {
    smew_status rc = seal(job, err);
    if (rc) return rc;
    lake_table t;
    rc = lake_open(&t, job, err);
    size_t i = 0;
    int64_t kept = 0;
    for (; !rc && i < t.part_count && kept + t.parts[i].rows <= sorting->kept_rows; i++)
        kept += t.parts[i].rows;
    sorting->kept_rows = kept;
    for (; !rc && i < t.part_count; i++)
        if (t.parts[i].folder.ptr) rc = sort_folder(&t, &t.parts[i], sorting->key, err);
    if (!rc) rc = lake_publish(&t, err);
    lake_close(&t);
    return rc;
}
