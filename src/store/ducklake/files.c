/* files.c: writes a load with smew's own encoder and registers the files, which spares DuckDB a pass over
 * every cell. Each file has every column, so that DuckLake has statistics for all of them. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "store/ducklake/internal.h"
#include "store/encode.h"
#include "store/times.h"

#define LAYOUT_LIFETIME (30 * CLOCK_SECOND)
enum { FILE_BATCH_BYTES = 256 << 20 }; /* a file for S3 is all in memory while it is sent */

static bool can_encode(const loader *l) {
    for (size_t i = 0; i < plan_column_count(&l->plan); i++) {
        const shred_column *c = plan_column(&l->plan, i);
        const catalog_column *facts = c->owner;
        if (c->is_dropped) continue;
        if ((facts && facts->default_sql.ptr) || loader_fits_in_sql(c) ||
            (c->foreign_type.ptr && !str_equal(c->foreign_type, ENCODE_ZONED_TYPE)))
            return false;
    }
    return true;
}

/* DuckDB's catalog does not show whether a table is partitioned or sorted, so this asks the lake's, outside
 * the load's transaction. DuckLake records the wrong keys for an added file with several of them. */
static smew_status read_layout(loader *l, smew_error *err) {
    load_findings *found = l->found;
    if (found->layout_read_at && clock_micros() - found->layout_read_at < LAYOUT_LIFETIME) return SMEW_OK;
    duckdb_connection con;
    smew_status rc = store_connect(l->store, &con, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    int64_t count;
    str own = STR(DUCKLAKE_METADATA_PREFIX DUCKLAKE_CATALOG);
    sqlbuf_format(
        &sql,
        "SELECT count(*) FROM (SELECT table_id FROM $i.ducklake_partition_column WHERE partition_id IN "
        "(SELECT partition_id FROM $i.ducklake_partition_info WHERE end_snapshot IS NULL) "
        "UNION ALL SELECT table_id FROM $i.ducklake_sort_info WHERE end_snapshot IS NULL) "
        "JOIN $i.ducklake_table USING (table_id) WHERE table_name = $s AND end_snapshot IS NULL",
        own, own, own, own, l->table.name.name);
    rc = db_number(con, &sql, &count, err);
    duckdb_disconnect(&con);
    found->has_layout = count > 0;
    found->layout_read_at = rc ? 0 : clock_micros();
    return rc;
}

static smew_status make_folders(buf *path, smew_error *err) {
    for (char *slash = path->ptr; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        bool is_new = mkdir(path->ptr, 0777) == 0;
        if (is_new ? file_sync_name(path->ptr) : errno != EEXIST && access(path->ptr, F_OK))
            return err_errno(err, "could not make the folder \"%s\"", path->ptr);
    }
    return SMEW_OK;
}

static smew_status encode(const loader *l, const store_rows *rows, int64_t now, int fd, smew_error *err) {
    return store_encode_stamped(rows, &l->plan, l->stamp, now, fd, l->run, err);
}

static smew_status write_local(loader *l, const store_rows *rows, int64_t now, buf *path, smew_error *err) {
    unnamed_file file = UNNAMED_FILE_NONE;
    smew_status rc = make_folders(path, err);
    if (!rc) rc = file_open_unnamed(path->ptr, &file, err);
    if (!rc) rc = encode(l, rows, now, file.fd, err);
    if (!rc) rc = file_publish(&file, path->ptr, err);
    if (!rc) buf_write(&l->added_files, path->ptr, path->len + 1);
    file_close(&file);
    return rc;
}

static smew_status write_remote(loader *l, const store_rows *rows, int64_t now, str path, smew_error *err) {
    int fd = -1;
    smew_status rc = file_open_scratch(store_spill_folder(l->store), &fd, err);
    if (!rc) rc = encode(l, rows, now, fd, err);
    if (!rc) {
        sqlbuf sql = {0};
        sqlbuf_format(&sql, "COPY (SELECT content FROM read_blob('/proc/self/fd/$d')) TO $s (FORMAT blob)",
                      (int64_t)fd, path);
        rc = db_run(l->con, &sql, err);
    }
    if (fd >= 0) close(fd);
    return rc;
}

/* Appends its path to the list in *sql. The time in a name keeps a folder's files in order. */
static smew_status write_file(loader *l, const store_rows *rows, int64_t now, sqlbuf *sql, smew_error *err) {
    str root = store_ducklake(l->store)->data_path;
    buf path = {0};
    buf_append(&path, root);
    table_put_path_text(&path, l->table.name.schema);
    buf_put(&path, '/');
    table_put_path_text(&path, l->table.name.name);
    buf_printf(&path, "/smew-%014" PRIx64 "-%016" PRIx64 ".parquet", (uint64_t)times_now(),
               file_random_tag());
    buf_cstr(&path);
    sqlbuf_format(sql, "$s,", buf_str(&path));
    smew_status rc = buf_status(&path, err);
    if (!rc)
        rc = ducklake_is_remote(root) ? write_remote(l, rows, now, buf_str(&path), err)
                                      : write_local(l, rows, now, &path, err);
    buf_free(&path);
    return rc;
}

store_rows ducklake_take_rows(const store_rows *all, size_t *next, uint64_t most_rows, size_t most_bytes) {
    store_rows rows = {.spool = all->spool, .batches.ptr = (char *)rows_batch_at(all, *next)};
    for (size_t bytes = 0; *next < rows_batch_count(all) && rows.count < most_rows && bytes < most_bytes;
         ++*next) {
        bytes += rows_batch_at(all, *next)->block.len;
        rows.count += rows_batch_at(all, *next)->rows;
        rows.batches.len += sizeof(rows_batch);
    }
    return rows;
}

static smew_status add_files(loader *l, smew_error *err) {
    const store_name *name = &l->table.name;
    sqlbuf sql = {0};
    int64_t now = times_now();
    smew_status rc = SMEW_OK;
    sqlbuf_format(&sql, "CALL ducklake_add_data_files($s, $s, [", name->catalog, name->name);
    for (size_t next = 0; next < rows_batch_count(l->rows) && !rc;) {
        store_rows rows = ducklake_take_rows(l->rows, &next, UINT64_MAX, FILE_BATCH_BYTES);
        if (rows.count) rc = write_file(l, &rows, now, &sql, err);
    }
    sqlbuf_format(&sql, "], schema => $s, hive_partitioning => false)", name->schema);
    if (!rc) rc = db_run(l->con, &sql, err);
    sqlbuf_free(&sql);
    if (rc == SMEW_INVALID && strstr(err->message, "invalid partition value"))
        return err_set(err, SMEW_BUSY, -1, "the table was partitioned meanwhile");
    return rc;
}

/* A caller's own transaction may have changed the layout unseen. DuckDB takes a path for a pattern. */
smew_status ducklake_add_files(loader *l, bool *is_done, smew_error *err) {
    const ducklake_desk *desk = store_ducklake(l->store);
    if (!desk->data_path.len || !str_equal(l->table.name.catalog, STR(DUCKLAKE_CATALOG)) ||
        desk->has_writer_options || strpbrk(desk->data_path.ptr, "*?[") || l->request->in_transaction ||
        !can_encode(l))
        return SMEW_OK;
    if (!l->table.exists && (l->table.partitioning.seconds || l->request->lake.partition_sql.len))
        return SMEW_OK;
    if (l->table.exists) {
        smew_status rc = read_layout(l, err);
        if (rc || l->found->has_layout || !l->table.is_plain) return rc;
    }
    *is_done = true;
    return add_files(l, err);
}

void ducklake_remove_files(loader *l) {
    const buf *paths = &l->added_files;
    for (size_t at = 0; at < paths->len; at += strlen(paths->ptr + at) + 1) unlink(paths->ptr + at);
}
