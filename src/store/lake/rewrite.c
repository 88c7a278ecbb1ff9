/* rewrite.c: parts whose rows come from a query, and sealing. */
#include <stdlib.h>
#include <sys/stat.h>

#include "store/lake/partition.h"
#include "store/lake/table.h"
#include "store/retype.h"
#include "store/times.h"
#include "store/transcode.h"

/* DuckDB holds whole row groups in memory, with room for every NULL, so wide or large rows get short ones. */
static int64_t group_rows(const lake_table *t, const lake_part *like) {
    enum { GROUP_CELLS = 8 << 20, GROUP_FILE_BYTES = 8 << 20, LEAST = 2048 };
    int64_t rows = GROUP_CELLS / (int64_t)t->schema.count;
    int64_t by_size = like->rows ? GROUP_FILE_BYTES / (like->bytes / like->rows + 1) : rows;
    if (by_size < rows) rows = by_size;
    return rows > STORE_ROW_GROUP_ROWS ? STORE_ROW_GROUP_ROWS : rows < LEAST ? LEAST : rows;
}

static void put_copy(sqlbuf *sql, const lake_table *t, str query, int fd, int64_t rows_in_group) {
    bool has_text = false;
    sqlbuf_raw(sql, "COPY (SELECT *");
    for (const lake_column *c = t->schema.columns; c < t->schema.columns + t->schema.count; c++) {
        if (!lake_stores_as_text(c->type)) continue;
        sqlbuf_format(sql, "$q$i::VARCHAR AS $i", has_text ? STR(", ") : STR(" REPLACE ("), c->name, c->name);
        has_text = true;
    }
    sqlbuf_format(
        sql,
        "$q FROM ($q)) TO '/proc/self/fd/$d' (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, "
        "ROW_GROUP_SIZE $d, PRESERVE_ORDER true, USE_TMP_FILE false)",
        has_text ? STR(")") : STR(""), query, (int64_t)fd, rows_in_group);
}

/* The encoder has only smew's own types, so DuckDB writes a part that has another. */
static smew_status write_rows(lake_table *t, str query, const lake_part *like, int fd, int64_t *rows,
                              smew_error *err) {
    parquet_field *fields = calloc(t->schema.count, sizeof *fields);
    if (!fields) return err_no_memory(err);
    bool is_native = true;
    for (size_t i = 0; i < t->schema.count; i++) {
        fields[i].name = t->schema.columns[i].name;
        is_native &= retype_is_native(t->schema.columns[i].type, &fields[i].type);
    }
    sqlbuf sql = {0};
    parquet_schema schema = {.fields = fields, .count = t->schema.count};
    if (!is_native) put_copy(&sql, t, query, fd, group_rows(t, like));
    smew_status rc = is_native ? store_transcode(t->job.con, query, &schema, fd, t->job.run, rows, err)
                               : db_number(t->job.con, &sql, rows, err);
    free(fields);
    return rc;
}

smew_status lake_copy(lake_table *t, str query, const lake_part *like, int64_t *rows, smew_error *err) {
    lake_part part;
    lake_file out = {0};
    struct stat info;
    if (t->job.run->cancelled) return err_set(err, SMEW_CANCELLED, -1, "interrupted");
    smew_status rc = lake_begin_part(t, like->folder, like->position, &part, &out, err);
    if (!rc) rc = write_rows(t, query, like, out.file.fd, &part.rows, err);
    if (!rc && fstat(out.file.fd, &info)) rc = err_errno(err, "could not write \"%s\"", out.full_path);
    if (!rc && part.rows) rc = file_publish(&out.file, out.full_path, err);
    if (!rc && part.rows) {
        part.bytes = info.st_size;
        lake_add_part(t, &part);
    }
    *rows = rc ? 0 : part.rows;
    ledger_close_file(&out);
    return rc;
}

static void put_key(sqlbuf *sql, const lake_table *t) {
    const table_partitioning *by = &t->job.table.partitioning;
    const lake_column *c = t->schema.columns, *end = c + t->schema.count;
    while (c < end && !str_equal(c->name, by->column)) c++;
    if (c < end)
        times_put_periods(sql, c->name, c->type, by->seconds * 1000000);
    else
        sqlbuf_raw(sql, "NULL::BIGINT");
}

smew_status lake_copy_by_partition(lake_table *t, str query, lake_part like, int64_t *rows, smew_error *err) {
    const table_partitioning *by = &t->job.table.partitioning;
    like.folder = t->folder;
    if (!by->seconds) return lake_copy(t, query, &like, rows, err);
    sqlbuf key = {0}, sql = {0};
    db_rows keys;
    put_key(&key, t);
    sqlbuf_format(&sql, "SELECT DISTINCT $q FROM ($q) ORDER BY 1 NULLS FIRST", sqlbuf_part(&sql, &key),
                  query);
    smew_status rc = db_query(t->job.con, &sql, &t->memory, &keys, err);
    *rows = 0;
    for (size_t i = 0; !rc && i < keys.rows; i++) {
        str value = keys.cells[i];
        int64_t copied = 0;
        like.folder =
            partition_folder(by, t->folder, value.ptr ? db_int(value) : PARTITION_NO_TIME, &t->memory);
        sql.text.len = 0;
        sqlbuf_format(&sql, "FROM ($q) WHERE $q IS NOT DISTINCT FROM $q", query, buf_str(&key.text),
                      value.ptr ? value : STR("NULL"));
        rc = buf_status(&sql.text, err);
        if (!rc) rc = lake_copy(t, buf_str(&sql.text), &like, &copied, err);
        *rows += copied;
    }
    sqlbuf_free(&sql);
    sqlbuf_free(&key);
    return rc;
}

/* Rows that others commit meanwhile are not in this snapshot, and stay. */
smew_status lake_seal(lake_table *t, int64_t *rows, smew_error *err) {
    sqlbuf sql = {0}, query = {0};
    str staging = table_quote_name(&t->job.table.storage, &t->memory);
    sqlbuf_format(&query, "FROM $q", staging);
    sqlbuf_format(&sql, "SELECT count(*) $q", sqlbuf_part(&sql, &query));
    smew_status rc = db_number(t->job.con, &sql, rows, err);
    if (!rc && *rows) {
        rc = lake_copy_by_partition(t, buf_str(&query.text), (lake_part){.position = ++t->last_position},
                                    rows, err);
        sqlbuf_format(&sql, "DELETE FROM $q;", staging);
    }
    sqlbuf_format(&sql, "DELETE FROM $i._smew.staged", t->job.table.name.catalog);
    table_put_key(&sql, &t->job.table.name);
    if (!rc) rc = db_run(t->job.con, &sql, err);
    sqlbuf_free(&sql);
    sqlbuf_free(&query);
    return rc;
}
