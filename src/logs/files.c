#include "logs/files.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

static smew_status add_file(const log_series *series, lake_part part, arena *a, buf *out, smew_error *err) {
    log_file file = {.part = part};
    smew_status rc = series_read_path(series, part.path, a, &file.place, err);
    if (!rc) buf_write(out, &file, sizeof file);
    return rc ? rc : buf_status(out, err);
}

smew_status files_list_own(const log_series *series, const db_rows *parts, arena *a, buf *out,
                           smew_error *err) {
    smew_status rc = SMEW_OK;
    for (const str *row = parts->cells; !rc && row < parts->cells + parts->rows * parts->columns;
         row += parts->columns)
        if (str_equal(row[0], str_of(series->view)))
            rc = add_file(series, (lake_part){row[1], .rows = db_int(row[2]), .bytes = db_int(row[3])}, a,
                          out, err);
    return rc;
}

static int by_name(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

static smew_status visit_entry(const log_series *series, const FTSENT *entry, str root, arena *a, buf *out,
                               smew_error *err) {
    str name = str_of(entry->fts_name), suffix = STR(PART_SUFFIX);
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
        errno = entry->fts_errno;
        return errno == ENOENT ? SMEW_OK : err_errno(err, "could not read \"%s\"", entry->fts_path);
    }
    bool is_file = entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE;
    if (!is_file || *name.ptr == '.' || name.len <= suffix.len ||
        !str_equal(str_skip(name, name.len - suffix.len), suffix))
        return SMEW_OK;
    str path = arena_copy(a, str_of(entry->fts_path + root.len + 1));
    return path.ptr ? add_file(series, (lake_part){path, .rows = -1, .bytes = -1}, a, out, err)
                    : err_no_memory(err);
}

smew_status files_list_folder(const log_series *series, str root, arena *a, buf *out, smew_error *err) {
    buf top = {0};
    buf_printf(&top, "%.*s/%s", STR_ARG(root), series->folder);
    char *tops[] = {(char *)buf_keep(&top, a).ptr, NULL};
    if (a->failed) return err_no_memory(err);
    FTS *walk = fts_open(tops, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk) return err_errno(err, "could not read \"%s\"", *tops);
    smew_status rc = SMEW_OK;
    for (const FTSENT *entry; !rc && (entry = fts_read(walk));)
        rc = visit_entry(series, entry, root, a, out, err);
    fts_close(walk);
    return rc;
}

smew_status files_put_next_numbers(sqlbuf *sql, str root, smew_error *err) {
    arena scratch = {0};
    buf files = {0}, parts = {0};
    smew_status rc = files_list_folder(&series_data, root, &scratch, &files, err);
    if (!rc) rc = files_list_folder(&series_audit, root, &scratch, &files, err);
    for (size_t i = 0; i < BUF_COUNT(files, log_file); i++)
        buf_write(&parts, &BUF_ITEMS(files, log_file)[i].part, sizeof(lake_part));
    sqlbuf_raw(sql, "SELECT max(template_id)::BIGINT + 1, max(load_number)::BIGINT + 1 "
                    "FROM (SELECT 0 AS template_id, 0 AS load_number");
    if (parts.len) {
        sqlbuf_raw(sql, " UNION ALL BY NAME FROM read_parquet(");
        lake_put_files(sql, BUF_ITEMS(parts, lake_part), BUF_COUNT(parts, lake_part), root);
        sqlbuf_raw(sql, ", hive_partitioning = false, union_by_name = true)");
    }
    sqlbuf_raw(sql, ")");
    if (!rc) rc = buf_status(&parts, err);
    buf_free(&files);
    buf_free(&parts);
    arena_free(&scratch);
    return rc;
}

/* ---- Columns ---- */

enum { SCHEMA_NAME, SCHEMA_CHILDREN, SCHEMA_TYPE, SCHEMA_CELLS };

/* A file's schema is a tree, in depth-first order. Gives the row after this node's subtree. */
static size_t skip_node(const db_rows *schema, size_t row) {
    for (int64_t left = 1; left && row < schema->rows; row++)
        left += db_int(db_cell(schema, row, SCHEMA_CHILDREN)) - 1;
    return row;
}

static smew_status read_variant(const log_files *files, const lake_part *part, const db_rows *schema,
                                size_t *row, series_variant *out, smew_error *err) {
    const parquet_schema *known = &files->series->schema;
    size_t end = skip_node(schema, *row);
    *out = (UINT64_C(1) << known->count) - 1;
    for (++*row; *row < end; *row = skip_node(schema, *row)) {
        for (size_t i = 0; i < known->count; i++) {
            if (!str_equal(db_cell(schema, *row, SCHEMA_NAME), known->fields[i].name)) continue;
            *out &= ~(UINT64_C(1) << i);
            if (known->fields[i].kind == PARQUET_UUID &&
                !str_equal(db_cell(schema, *row, SCHEMA_TYPE), STR("UUID")))
                *out |= VARIANT_HAS_BARE_TRACE_ID;
        }
    }
    for (size_t i = 0; i < known->count; i++)
        if (*out >> i & 1 && known->fields[i].is_required)
            return err_set(err, SMEW_INVALID, -1, "the required column %s is missing from \"%s/%s\"",
                           known->fields[i].name.ptr, files->root.ptr, part->path.ptr);
    return SMEW_OK;
}

static smew_status read_variants(log_files *files, const lake_part *parts, size_t count, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows schema;
    sqlbuf_raw(&sql, "SELECT name, num_children::BIGINT, duckdb_type FROM parquet_schema(");
    lake_put_files(&sql, parts, count, files->root);
    sqlbuf_raw(&sql, ")");
    smew_status rc = db_query(files->con, &sql, &scratch, &schema, err);
    series_variant *variants = buf_push(&files->variants, count * sizeof *variants);
    if (!rc && !variants) rc = err_no_memory(err);
    for (size_t i = 0, row = 0; !rc && i < count; i++)
        rc = read_variant(files, &parts[i], &schema, &row, &variants[i], err);
    arena_free(&scratch);
    return rc;
}

/* ---- Rows ---- */

static void put_data_faults(sqlbuf *sql) {
    sqlbuf_raw(sql, "WHEN body_kind IS NULL OR body_kind > 2 THEN concat('its body_kind is ', body_kind, ', "
                    "which is unknown') "
                    "WHEN template_id IS NULL OR template_version IS NULL OR time_unix_nano IS NULL OR "
                    "lossy_flag IS NULL "
                    "OR params IS NULL OR separators IS NULL THEN 'a required column is NULL' "
                    "WHEN body_kind <> 0 THEN NULL "
                    "WHEN lossy_flag THEN CASE WHEN body IS NULL THEN 'it is lossy, and has no body' END "
                    "WHEN len(separators) <= len(params) THEN 'it has no more separators than parameters' "
                    "WHEN body IS NULL AND 7 IN list_transform(params, lambda p: p.type_tag) "
                    "THEN 'a parameter has overflowed, and it has no body' ");
}

static void put_fault_query(sqlbuf *sql, const log_files *files, str periods) {
    const log_series *series = files->series;
    series_source source = files_source(files, NULL);
    source.has_staging = false;
    source.has_place = true;
    str time = str_of(series->time);
    sqlbuf_format(sql,
                  "SELECT min(place), arg_min(fault, place) FROM (SELECT place, CASE WHEN tenant_id IS "
                  "DISTINCT FROM $s "
                  "THEN concat('its tenant_id is \"', tenant_id, '\", and the path has \"', $s, '\"') "
                  "WHEN $i IS NULL OR $i < 0 OR $i // $d <> period THEN concat('its time is ', "
                  "make_timestamp($i // 1000), "
                  "', and the path has the $q from ', make_timestamp(period * $d)) ",
                  files->tenant, files->tenant, time, time, time, series->period, time,
                  series == &series_data ? STR("hour") : STR("day"), series->period / 1000);
    if (series == &series_data) put_data_faults(sql);
    sqlbuf_format(sql, "END AS fault FROM (SELECT *, ('[$q]'::BIGINT[])[place // $d + 1] AS period FROM (",
                  periods, LAKE_PART_PLACES);
    series_put_rows(sql, series, &source);
    sqlbuf_raw(sql, "))) WHERE fault IS NOT NULL");
}

static smew_status check_rows(const log_files *files, const lake_part *parts, size_t count, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0}, periods = {0};
    db_rows found;
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < count && !rc; i++) {
        series_place place;
        rc = series_read_path(files->series, parts[i].path, &scratch, &place, err);
        sqlbuf_format(&periods, "$q$d", i ? STR(",") : STR(""), place.period);
    }
    put_fault_query(&sql, files, sqlbuf_part(&sql, &periods));
    if (!rc) rc = db_query(files->con, &sql, &scratch, &found, err);
    if (!rc && found.cells[0].ptr) {
        int64_t place = db_int(found.cells[0]);
        rc = err_set(err, SMEW_INVALID, -1, "row %" PRId64 ": %s, in \"%s/%s\"", place % LAKE_PART_PLACES + 1,
                     found.cells[1].ptr, files->root.ptr, parts[place / LAKE_PART_PLACES].path.ptr);
    }
    sqlbuf_free(&sql);
    sqlbuf_free(&periods);
    arena_free(&scratch);
    return rc;
}

static smew_status are_as_written(const log_files *files, const lake_part *parts, size_t count, bool *out,
                                  smew_error *err) {
    buf path = {0};
    smew_status rc = SMEW_OK;
    *out = !files->is_strict;
    for (size_t i = 0; i < count && !rc; i++, path.len = 0) {
        struct stat info;
        buf_printf(&path, "%.*s/%.*s", STR_ARG(files->root), STR_ARG(parts[i].path));
        if (stat(buf_cstr(&path), &info))
            rc = err_errno(err, "could not read \"%s\"", buf_cstr(&path));
        else
            *out &= info.st_size == parts[i].bytes;
    }
    buf_free(&path);
    return rc;
}

smew_status files_adopt(log_files *files, const lake_part *parts, size_t count, smew_error *err) {
    bool is_trusted;
    files->parts.len = files->variants.len = 0;
    buf_write(&files->parts, parts, count * sizeof *parts);
    smew_status rc = buf_status(&files->parts, err);
    if (!rc) rc = are_as_written(files, parts, count, &is_trusted, err);
    if (rc || is_trusted || !count) return rc;
    rc = read_variants(files, parts, count, err);
    return rc ? rc : check_rows(files, parts, count, err);
}

series_source files_source(const log_files *files, const char *columns) {
    return (series_source){BUF_ITEMS(files->parts, lake_part),
                           files->variants.len ? BUF_ITEMS(files->variants, series_variant) : NULL,
                           BUF_COUNT(files->parts, lake_part),
                           files->root,
                           files->has_staging,
                           .columns = columns};
}

void files_free(log_files *files) {
    buf_free(&files->parts);
    buf_free(&files->variants);
}

int64_t files_size(const log_files *files, size_t index) {
    const lake_part *part = &BUF_ITEMS(files->parts, lake_part)[index];
    if (part->bytes >= 0) return part->bytes;
    buf path = {0};
    struct stat info;
    buf_printf(&path, "%.*s/%.*s", STR_ARG(files->root), STR_ARG(part->path));
    int64_t size = stat(buf_cstr(&path), &info) ? 0 : info.st_size;
    buf_free(&path);
    return size;
}
