/* sources.c: files and staged rows as one query, whose columns are the same whoever wrote the files. */
#include "logs/series.h"

static void put_type(sqlbuf *sql, const parquet_field *f) {
    static const char *const names[] = {
        [PARQUET_INT32] = "INTEGER",  [PARQUET_UINT8] = "UTINYINT",   [PARQUET_UINT32] = "UINTEGER",
        [PARQUET_UINT64] = "UBIGINT", [PARQUET_UTC_NANOS] = "BIGINT", [PARQUET_FLOAT] = "FLOAT",
        [PARQUET_BINARY] = "BLOB",    [PARQUET_FIXED] = "BLOB",       [PARQUET_UUID] = "UUID"};
    if (f->kind == PARQUET_LIST) {
        put_type(sql, f->children);
        sqlbuf_raw(sql, "[]");
    } else if (f->kind == PARQUET_STRUCT) {
        for (size_t i = 0; i < f->child_count; i++) {
            sqlbuf_format(sql, "$q$i ", i ? STR(", ") : STR("STRUCT("), f->children[i].name);
            put_type(sql, &f->children[i]);
        }
        sqlbuf_raw(sql, ")");
    } else {
        sqlbuf_trusted(sql, str_of(f->kind == PARQUET_TYPED ? column_type_name(f->type) : names[f->kind]));
    }
}

void series_put_create_staging(sqlbuf *sql, const log_series *series) {
    sqlbuf_format(sql, "CREATE TABLE _smew.$i (", str_of(series->staging));
    for (size_t i = 0; i < series->schema.count; i++) {
        sqlbuf_format(sql, "$q$i ", i ? STR(", ") : STR(""), series->schema.fields[i].name);
        put_type(sql, &series->schema.fields[i]);
    }
    sqlbuf_raw(sql, ");");
}

static bool is_wanted(const series_source *source, str name) {
    for (const char *at = source->columns; at && (at = strstr(at, name.ptr)); at += name.len)
        if (at[-1] == ' ' && at[name.len] == ' ') return true;
    return !source->columns;
}

static bool lacks(const log_series *series, series_variant variant, str name) {
    size_t i = 0;
    while (!str_equal(series->schema.fields[i].name, name)) i++;
    return variant >> i & 1;
}

/* DuckDB takes the largest time for infinity, which has no number. */
static void put_nanos(sqlbuf *sql, str name) {
    sqlbuf_format(sql, "coalesce(epoch_ns($i), CASE WHEN $i IS NOT NULL THEN $d END)", name, name, INT64_MAX);
}

static void put_file_value(sqlbuf *sql, const log_series *series, const parquet_field *f,
                           series_variant variant, bool is_foreign) {
    bool is_missing = lacks(series, variant, f->name);
    if (is_foreign && series->places && str_equal(f->name, str_of(series->time))) {
        sqlbuf_raw(sql, "coalesce(nullif(");
        put_nanos(sql, STR("time_unix_nano"));
        sqlbuf_raw(sql, ", 0), ");
        if (!lacks(series, variant, STR("observed_time_unix_nano"))) {
            put_nanos(sql, STR("observed_time_unix_nano"));
            sqlbuf_raw(sql, ", ");
        }
        sqlbuf_raw(sql, "0)");
    } else if (!is_missing && f->kind == PARQUET_UTC_NANOS) {
        put_nanos(sql, f->name);
    } else if (is_missing || is_foreign) {
        sqlbuf_format(sql, "$q::", is_missing ? STR("NULL") : f->name);
        put_type(sql, f);
    } else {
        sqlbuf_ident(sql, f->name);
    }
}

static void put_files(sqlbuf *sql, const log_series *series, const series_source *source, size_t from,
                      size_t to) {
    for (const parquet_field *f = series->schema.fields; f < series->schema.fields + series->schema.count;
         f++) {
        if (!is_wanted(source, f->name)) continue;
        put_file_value(sql, series, f, source->variants ? source->variants[from] : 0, source->variants);
        sqlbuf_format(sql, " AS $i, ", f->name);
    }
    if (source->has_time) sqlbuf_format(sql, "$i::TIMESTAMPTZ AS time, ", str_of(series->time));
    if (source->has_place)
        sqlbuf_format(sql, "(file_index::BIGINT + $d) * $d + file_row_number AS place ", (int64_t)from,
                      LAKE_PART_PLACES);
    sqlbuf_raw(sql, "FROM read_parquet(");
    lake_put_files(sql, source->parts + from, to - from, source->root);
    sqlbuf_raw(sql, ", hive_partitioning = false)");
}

/* The staged rows, or with no staging table none, in the same columns. */
static void put_staged(sqlbuf *sql, const log_series *series, const series_source *source) {
    for (const parquet_field *f = series->schema.fields; f < series->schema.fields + series->schema.count;
         f++) {
        if (!is_wanted(source, f->name)) continue;
        if (!source->has_staging) {
            sqlbuf_raw(sql, "NULL::");
            put_type(sql, f);
            sqlbuf_raw(sql, " AS ");
        }
        sqlbuf_format(sql, "$i, ", f->name);
    }
    if (source->has_time) /* rounded, as the cast is */
        sqlbuf_format(sql, "make_timestamptz(($i // 500 + 1) // 2) AS time, ", str_of(series->time));
    if (source->has_place) sqlbuf_raw(sql, "NULL::BIGINT AS place ");
    if (source->has_staging)
        sqlbuf_format(sql, "FROM _smew.$i", str_of(series->staging));
    else
        sqlbuf_raw(sql, "WHERE false");
}

/* One list of files takes its first file's columns, so each run of one variant is read apart. */
void series_put_rows(sqlbuf *sql, const log_series *series, const series_source *source) {
    for (size_t from = 0, to = 0; from < source->count; from = to) {
        while (to < source->count && (!source->variants || source->variants[to] == source->variants[from]))
            to++;
        sqlbuf_trusted(sql, from ? STR(" UNION ALL SELECT ") : STR("SELECT "));
        put_files(sql, series, source, from, to);
    }
    if (source->count && !source->has_staging) return;
    sqlbuf_trusted(sql, source->count ? STR(" UNION ALL SELECT ") : STR("SELECT "));
    put_staged(sql, series, source);
}
