/* upkeep.c: DuckLake's own maintenance, in the order of its CHECKPOINT, but a table at a time and in steps
 * that bound its memory. The lake's options say how long snapshots and files are kept. */
#include "store/ducklake/internal.h"

enum { FILES_IN_MERGE = 32 };

/* Runs a statement in a transaction of its own, and again after a conflict. It frees *sql. */
static smew_status run_step(duckdb_connection con, const load_run *run, sqlbuf *sql, arena *a, db_rows *out,
                            smew_error *err) {
    smew_status rc;
    unsigned tries = 0;
    do {
        sqlbuf copy = {0};
        sqlbuf_trusted(&copy, sqlbuf_part(&copy, sql));
        rc = db_query(con, &copy, a, out, err);
    } while (rc == SMEW_BUSY && ducklake_pause(&tries, run));
    sqlbuf_free(sql);
    return rc;
}

/* DuckLake loses a VARIANT's key when a file has another that differs only in case, as a merged one may. */
static smew_status has_variant(duckdb_connection con, const store_name *name, int64_t *out, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "SELECT count(*) FROM (DESCRIBE ");
    table_put_name(&sql, name);
    sqlbuf_raw(&sql, ") WHERE column_type = 'VARIANT'");
    return db_number(con, &sql, out, err);
}

static smew_status compact_table(duckdb_connection con, const load_run *run, const store_name *name, arena *a,
                                 compaction *done, smew_error *err) {
    sqlbuf sql = {0};
    db_rows counts;
    int64_t variants = 0;
    sqlbuf_format(&sql,
                  "SELECT sum(rows_flushed)::BIGINT FROM ducklake_flush_inlined_data($s, schema_name => $s, "
                  "table_name => $s)",
                  name->catalog, name->schema, name->name);
    smew_status rc = run_step(con, run, &sql, a, &counts, err);
    if (!rc) done->sealed_rows += (uint64_t)db_int(counts.cells[0]);
    if (!rc) rc = has_variant(con, name, &variants, err);
    if (rc || variants) return rc;
    do {
        sqlbuf_format(
            &sql,
            "SELECT sum(files_processed)::BIGINT, count(*) FROM ducklake_merge_adjacent_files($s, $s, "
            "schema => $s, max_compacted_files => $d)",
            name->catalog, name->name, name->schema, (int64_t)FILES_IN_MERGE);
        if ((rc = run_step(con, run, &sql, a, &counts, err))) return rc;
        done->merged_parts += (uint64_t)db_int(counts.cells[0]);
        done->new_parts += (uint64_t)db_int(counts.cells[1]);
    } while (db_int(counts.cells[1]) >= FILES_IN_MERGE && !(run && run->cancelled));
    sqlbuf_format(&sql, "SELECT count(*) FROM ducklake_rewrite_data_files($s, $s, schema => $s)",
                  name->catalog, name->name, name->schema);
    return run_step(con, run, &sql, a, &counts, err);
}

static smew_status compact(const table_job *job, compaction *done, smew_error *err) {
    arena scratch = {0};
    smew_status rc = compact_table(job->con, job->run, &job->table.name, &scratch, done, err);
    arena_free(&scratch);
    return rc;
}

/* Every load reads _smew.tables, so its few rows stay in the catalog. */
smew_status ducklake_sweep(store *s, duckdb_connection con, ducklake_sweepings *out, smew_error *err) {
    if (!store_is_lake(s)) return SMEW_OK;
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows own, count;
    sqlbuf_raw(&sql,
               "SELECT database_name, schema_name, table_name FROM duckdb_tables() WHERE database_name = "
               "'" DUCKLAKE_CATALOG "' AND schema_name = '_smew' AND table_name <> 'tables'");
    smew_status rc = db_query(con, &sql, &scratch, &own, err);
    for (size_t i = 0; !rc && i < own.rows; i++) {
        store_name name = {db_cell(&own, i, 0), db_cell(&own, i, 1), db_cell(&own, i, 2)};
        rc = compact_table(con, NULL, &name, &scratch, &(compaction){0}, err);
    }
    sqlbuf_raw(&sql, "SELECT count(*) FROM ducklake_expire_snapshots('" DUCKLAKE_CATALOG "')");
    if (!rc && !(rc = run_step(con, NULL, &sql, &scratch, &count, err)))
        out->expired_snapshots += (uint64_t)db_int(count.cells[0]);
    sqlbuf_raw(&sql, "SELECT count(*) FROM ducklake_cleanup_old_files('" DUCKLAKE_CATALOG "')");
    if (!rc && !(rc = run_step(con, NULL, &sql, &scratch, &count, err)))
        out->deleted_files += (uint64_t)db_int(count.cells[0]);
    sqlbuf_free(&sql);
    arena_free(&scratch);
    return rc;
}

smew_status ducklake_find_orphans(store *s, duckdb_connection con, bool deletes, buf *out, smew_error *err) {
    if (!store_is_lake(s)) return SMEW_OK;
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows paths;
    sqlbuf_format(&sql,
                  "SELECT path FROM ducklake_delete_orphaned_files('" DUCKLAKE_CATALOG "', dry_run => $q)",
                  deletes ? STR("false") : STR("true"));
    smew_status rc = db_query(con, &sql, &scratch, &paths, err);
    for (size_t i = 0; !rc && i < paths.rows; i++) buf_write(out, paths.cells[i].ptr, paths.cells[i].len + 1);
    arena_free(&scratch);
    return rc ? rc : buf_status(out, err);
}

/* Its tables are ordinary ones to DELETE and DROP. raw_optimize refuses them, so there is no sort. */
const table_engine ducklake_engine = {"ducklake",        ducklake_write, engine_delete_rows,
                                      engine_drop_table, NULL,           compact};
