/* compact.c: merges parts. Parts never change, so they are read and written with no transaction open, and a
 * short one then swaps them in, unless another writer has taken one away. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/lake/table.h"

enum {
    SMALL_PART_BYTES = 64 << 20,
    MERGED_BYTES = 128 << 20,
    MOST_MERGED_AT_ONCE = 1000,
    SWAP_BYTES = 1 << 30, /* bounds the work that a conflict or a crash can waste */
};

typedef struct {
    const table_job *job;
    lake_table table;
    int64_t sealed_rows;
} compactor;

static smew_status has_view(const table_job *job, int64_t *count, smew_error *err) {
    sqlbuf sql = {0};
    const store_name *name = &job->table.name;
    sqlbuf_format(&sql,
                  "SELECT count(*) FROM duckdb_views() WHERE database_name = $s AND schema_name = $s AND "
                  "view_name = $s",
                  name->catalog, name->schema, name->name);
    return db_number(job->con, &sql, count, err);
}

/* It also puts back a view that another program dropped. */
static smew_status seal(const table_job *job, void *context, smew_error *err) {
    compactor *c = context;
    lake_table t;
    int64_t views = 0;
    smew_status rc = lake_open(&t, job, err);
    if (!rc) rc = lake_seal(&t, &c->sealed_rows, err);
    if (!rc && !t.added.len) rc = has_view(job, &views, err);
    if (!rc && !views) rc = lake_publish(&t, err);
    lake_close(&t);
    return rc;
}

static smew_status open_table(const table_job *job, void *context, smew_error *err) {
    compactor *c = context;
    lake_close(&c->table);
    return lake_open(&c->table, job, err);
}

static smew_status swap(const table_job *job, void *context, smew_error *err) {
    (void)job;
    return lake_publish(&((compactor *)context)->table, err);
}

static smew_status swap_merged(compactor *c, compaction *done, smew_error *err) {
    lake_table *t = &c->table;
    smew_status rc = t->removed.len ? engine_transact(c->job, swap, c, err) : SMEW_OK;
    if (rc) return rc;
    done->merged_parts += BUF_COUNT(t->removed, lake_part);
    done->new_parts += BUF_COUNT(t->added, lake_part);
    t->removed.len = t->added.len = 0;
    return SMEW_OK;
}

static int by_folder(const void *left, const void *right) {
    const lake_part *a = left, *b = right;
    size_t shorter = a->folder.len < b->folder.len ? a->folder.len : b->folder.len;
    int order = memcmp(a->path.ptr, b->path.ptr, shorter + 1);
    if (!order && a->position != b->position) order = a->position < b->position ? -1 : 1;
    return order ? order : strcmp(a->path.ptr, b->path.ptr);
}

static bool is_small(const lake_layout *layout, const lake_part *part) {
    return layout ? part->bytes < layout->small_bytes && part->version != LAKE_PART_IS_FULL
                  : part->bytes < SMALL_PART_BYTES;
}

/* Only neighbours merge, so that the order holds. *whole is the first of them, with the size of all. */
static size_t take_neighbours(const lake_table *t, const lake_part *parts, size_t count, lake_part *whole) {
    const lake_layout *layout = t->job.layout;
    size_t taken = 1;
    *whole = parts[0];
    for (; taken < count && taken < MOST_MERGED_AT_ONCE && is_small(layout, parts); taken++) {
        const lake_part *next = &parts[taken];
        if (!str_equal(next->folder, whole->folder) || !is_small(layout, next) ||
            whole->bytes + next->bytes > (layout ? layout->merged_bytes : MERGED_BYTES))
            break;
        whole->bytes += next->bytes;
        whole->rows += next->rows;
    }
    return taken > 1 && layout && !layout->is_worth_merging(t, parts, taken) ? 1 : taken;
}

static smew_status copy_rows(lake_table *t, const lake_part *parts, size_t count, const lake_part *whole,
                             int64_t *rows, smew_error *err) {
    sqlbuf query = {0};
    lake_put_rows(&query, &t->schema, parts, count, t->root);
    smew_status rc = buf_status(&query.text, err);
    if (!rc) rc = lake_copy(t, buf_str(&query.text), whole, rows, err);
    sqlbuf_free(&query);
    return rc;
}

static smew_status merge(lake_table *t, const lake_part *parts, size_t count, const lake_part *whole,
                         smew_error *err) {
    int64_t rows = 0;
    smew_status rc = t->job.layout ? t->job.layout->copy(t, parts, count, &rows, err)
                                   : copy_rows(t, parts, count, whole, &rows, err);
    if (!rc && rows != whole->rows)
        rc = err_set(err, SMEW_IO, -1, "the parts in \"%s/%.*s\" do not hold the rows that _smew.parts lists",
                     t->root.ptr, STR_ARG(whole->folder));
    for (size_t i = 0; i < count && !rc; i++) rc = lake_remove_part(t, &parts[i], err);
    return rc;
}

static smew_status check_parts_are_whole(const lake_table *t, smew_error *err) {
    buf path = {0};
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < t->part_count && !rc; i++, path.len = 0) {
        buf_printf(&path, "%.*s/%.*s", STR_ARG(t->root), STR_ARG(t->parts[i].path));
        struct stat info;
        if (access(buf_cstr(&path), R_OK) || stat(buf_cstr(&path), &info))
            rc = err_errno(err, "could not read the part \"%s\"", buf_cstr(&path));
        else if (info.st_size != t->parts[i].bytes)
            rc = err_set(err, SMEW_IO, -1, "the part \"%s\" has %lld bytes, but was written with %lld",
                         buf_cstr(&path), (long long)info.st_size, (long long)t->parts[i].bytes);
        if (rc) err_hint(err, "Queries on the table fail until it is put back.");
    }
    buf_free(&path);
    return rc;
}

static smew_status merge_all(compactor *c, compaction *done, smew_error *err) {
    lake_table *t = &c->table;
    smew_status rc = engine_transact(c->job, open_table, c, err);
    if (!rc) rc = check_parts_are_whole(t, err);
    if (!rc && t->part_count) qsort(t->parts, t->part_count, sizeof *t->parts, by_folder);
    int64_t unswapped = 0;
    for (size_t i = 0, count; !rc && i < t->part_count; i += count) {
        lake_part whole;
        count = take_neighbours(t, t->parts + i, t->part_count - i, &whole);
        if (count == 1 && (t->job.layout || whole.version == t->schema.version)) continue;
        rc = merge(t, t->parts + i, count, &whole, err);
        if (rc || (unswapped += whole.bytes) < SWAP_BYTES) continue;
        rc = swap_merged(c, done, err);
        unswapped = 0;
    }
    return rc ? rc : swap_merged(c, done, err);
}

smew_status lake_merge(const table_job *job, compaction *done, smew_error *err) {
    enum { TRIES = 3 };
    compactor c = {.job = job};
    smew_status rc;
    for (int tries = 1; (rc = merge_all(&c, done, err)) == SMEW_BUSY && tries < TRIES; tries++) continue;
    lake_close(&c.table);
    return rc;
}

smew_status lake_compact(const table_job *job, compaction *done, smew_error *err) {
    compactor c = {.job = job};
    store_visit visit = {0};
    visit_begin(store_visits(job->store), &visit);
    smew_status rc = engine_transact(job, seal, &c, err);
    if (!rc) {
        done->sealed_rows = (uint64_t)c.sealed_rows;
        rc = lake_merge(job, done, err);
    }
    visit_end(store_visits(job->store), &visit);
    return rc;
}
