/* parts.c: a Parquet table's notes in _smew: its parts, and the history of its columns. */
#include <inttypes.h>

#include "store/lake/home.h"
#include "store/lake/table.h"

static void put_notes(sqlbuf *sql, str catalog) {
    static const char *const tables[][2] = {
        {"parquet_tables", "partition_column VARCHAR, partition_seconds BIGINT"},
        {"parts", "path VARCHAR, position BIGINT, version BIGINT, rows BIGINT, bytes BIGINT"},
        {"column_changes", "version BIGINT, column_name VARCHAR, old_type VARCHAR, new_type VARCHAR"},
        {"staged", "rows BIGINT, bytes BIGINT, staged_at TIMESTAMP"},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        sqlbuf_format(sql, "CREATE TABLE $i._smew.$q (schema_name VARCHAR, table_name VARCHAR, $q);", catalog,
                      str_of(tables[i][0]), str_of(tables[i][1]));
}

smew_status lake_create_notes(const table_job *job, smew_error *err) {
    if (job->table.has_lake) return SMEW_OK;
    arena scratch = {0};
    sqlbuf sql = {0};
    str catalog = job->table.name.catalog, root;
    smew_status rc = home_find(job->con, catalog, &scratch, &root, err);
    if (!rc) {
        put_notes(&sql, catalog);
        home_put_macros(&sql, catalog, root);
        rc = db_run(job->con, &sql, err);
    }
    arena_free(&scratch);
    return rc;
}

smew_status lake_register(const table_job *job, smew_error *err) {
    const store_table *table = &job->table;
    sqlbuf sql = {0};
    smew_status rc = lake_create_notes(job, err);
    sqlbuf_format(&sql, "INSERT INTO $i._smew.parquet_tables VALUES ($s, $s, nullif($s, ''), nullif($d, 0));",
                  table->name.catalog, table->name.schema, table->name.name, table->partitioning.column,
                  table->partitioning.seconds);
    /* The real view replaces this one, which fails if a view of the user's has the name. */
    sqlbuf_raw(&sql, "CREATE VIEW ");
    table_put_name(&sql, &table->name);
    sqlbuf_raw(&sql, " AS SELECT 1");
    if (!rc) rc = db_run(job->con, &sql, err);
    lake_note_table(job->store, table->name.name);
    sqlbuf_free(&sql);
    return rc;
}

static smew_status read_notes(lake_table *t, str columns, str notes, str order, db_rows *out,
                              smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SELECT $q FROM $i._smew.$q", columns, t->job.table.name.catalog, notes);
    table_put_key(&sql, &t->job.table.name);
    sqlbuf_format(&sql, " ORDER BY $q", order);
    return db_query(t->job.con, &sql, &t->memory, out, err);
}

static smew_status read_history(lake_table *t, lake_schema *schema, smew_error *err) {
    db_rows found;
    smew_status rc = read_notes(t, STR("column_name, version, old_type, new_type"), STR("column_changes"),
                                STR("version"), &found, err);
    if (rc) return rc;
    lake_change *changes = arena_raw(&t->memory, found.rows, sizeof *changes);
    if (!changes) return err_no_memory(err);
    for (size_t i = 0; i < found.rows; i++) {
        const str *row = &found.cells[i * found.columns];
        changes[i] = (lake_change){schema->version = db_int(row[1]), row[2], row[3], NULL};
        lake_change *last = lookup_get(&schema->history, NULL, row[0]);
        while (last && last->next) last = last->next;
        if (last)
            last->next = &changes[i];
        else if (!lookup_add(&schema->history, NULL, row[0], &changes[i]))
            return err_no_memory(err);
    }
    return SMEW_OK;
}

static smew_status read_columns(lake_table *t, lake_schema *schema, smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql, "SELECT column_name, column_type FROM (DESCRIBE $q)",
                  table_quote_name(&t->job.table.storage, &t->memory));
    smew_status rc = db_query(t->job.con, &sql, &t->memory, &found, err);
    if (rc) return rc;
    if (!(schema->columns = arena_raw(&t->memory, found.rows, sizeof *schema->columns)))
        return err_no_memory(err);
    for (schema->count = 0; schema->count < found.rows; schema->count++)
        schema->columns[schema->count] =
            (lake_column){db_cell(&found, schema->count, 0), db_cell(&found, schema->count, 1)};
    return SMEW_OK;
}

static smew_status read_parts(lake_table *t, lake_part **out, size_t *count, smew_error *err) {
    db_rows found;
    smew_status rc = read_notes(t, STR("path, position, version, rows, bytes"), STR("parts"),
                                STR("position, path"), &found, err);
    if (rc) return rc;
    lake_part *parts = *out = arena_raw(&t->memory, found.rows, sizeof *parts);
    if (!parts) return err_no_memory(err);
    for (*count = 0; *count < found.rows; ++*count) {
        const str *row = &found.cells[*count * found.columns];
        const char *slash = strrchr(row[0].ptr, '/');
        str folder = slash ? str_between(row[0].ptr, slash) : t->folder;
        parts[*count] =
            (lake_part){row[0], folder, db_int(row[1]), db_int(row[2]), db_int(row[3]), db_int(row[4])};
    }
    return SMEW_OK;
}

smew_status lake_open(lake_table *t, const table_job *job, smew_error *err) {
    *t = (lake_table){.job = *job};
    t->folder = table_folder_name(&job->table.name, &t->memory);
    smew_status rc = home_find(job->con, job->table.name.catalog, &t->memory, &t->root, err);
    t->ledger = (lake_ledger){.desk = store_lake(job->store), .root = t->root.ptr};
    if (!rc && !job->layout) rc = read_columns(t, &t->schema, err);
    if (!rc && !job->layout) rc = read_history(t, &t->schema, err);
    if (!rc) rc = read_parts(t, &t->parts, &t->part_count, err);
    if (!rc && t->part_count) t->last_position = t->parts[t->part_count - 1].position;
    return !rc && t->memory.failed ? err_no_memory(err) : rc;
}

void lake_close(lake_table *t) {
    ledger_close(&t->ledger);
    lookup_free(&t->schema.history);
    buf_free(&t->added);
    buf_free(&t->removed);
    arena_free(&t->memory);
}

/* Names sort in the table's order, which is how other readers of the folder take them. */
smew_status lake_begin_part(lake_table *t, str folder, int64_t position, lake_part *part, lake_file *file,
                            smew_error *err) {
    buf path = {0};
    buf_printf(&path, "%.*s/", STR_ARG(folder));
    if (t->job.layout)
        t->job.layout->put_name(&path);
    else
        buf_printf(&path, "part-%09" PRId64 "-%016" PRIx64, position, file_random_tag());
    buf_append(&path, STR(PART_SUFFIX));
    *part = (lake_part){arena_copy(&t->memory, buf_str(&path)), folder, position, t->schema.version, 0, 0};
    bool failed = path.failed || t->memory.failed;
    buf_free(&path);
    return failed ? err_no_memory(err) : ledger_open_file(&t->ledger, part->path, file, err);
}

smew_status lake_remove_part(lake_table *t, const lake_part *part, smew_error *err) {
    buf_write(&t->removed, part, sizeof *part);
    return t->removed.failed ? err_no_memory(err) : ledger_add(&t->ledger, part->path, err);
}

static smew_status unlist_parts(lake_table *t, smew_error *err) {
    sqlbuf sql = {0};
    int64_t count = (int64_t)BUF_COUNT(t->removed, lake_part), found;
    sqlbuf_format(&sql, "DELETE FROM $i._smew.parts WHERE path IN (", t->job.table.name.catalog);
    for (int64_t i = 0; i < count; i++) sqlbuf_format(&sql, "$s,", BUF_ITEMS(t->removed, lake_part)[i].path);
    sqlbuf_raw(&sql, ")");
    smew_status rc = db_number(t->job.con, &sql, &found, err);
    if (!rc && found != count)
        rc = err_set(err, SMEW_BUSY, -1, "another writer has changed the table's parts meanwhile");
    return rc ? rc
              : ledger_sync(&t->ledger, err); /* or a power cut could leave their rows in the folder twice */
}

static smew_status list_parts(lake_table *t, smew_error *err) {
    const store_name *name = &t->job.table.name;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "INSERT INTO $i._smew.parts SELECT $s, $s, * FROM (VALUES ", name->catalog,
                  name->schema, name->name);
    for (size_t i = 0; i < BUF_COUNT(t->added, lake_part); i++) {
        const lake_part *part = &BUF_ITEMS(t->added, lake_part)[i];
        sqlbuf_format(&sql, "($s, $d, $d, $d, $d),", part->path, part->position, part->version, part->rows,
                      part->bytes);
    }
    sqlbuf_raw(&sql, ")");
    return db_run(t->job.con, &sql, err);
}

static smew_status replace_view(lake_table *t, smew_error *err) {
    const store_table *table = &t->job.table;
    lake_schema schema = {.columns = t->schema.columns, .count = t->schema.count};
    lake_part *parts = NULL;
    size_t count = 0;
    smew_status rc = read_parts(t, &parts, &count, err);
    if (!rc && count && !t->job.layout) rc = read_history(t, &schema, err);
    if (!rc && count && schema.version != t->schema.version) rc = read_columns(t, &schema, err);
    if (!rc) {
        sqlbuf sql = {0};
        sqlbuf_raw(&sql, "CREATE OR REPLACE VIEW ");
        table_put_name(&sql, &table->name);
        sqlbuf_raw(&sql, " AS ");
        if (t->job.layout) {
            t->job.layout->put_view(&sql, t, parts, count);
        } else {
            lake_put_rows(&sql, &schema, parts, count, (str){0});
            /* With no catalog in the name, the file can be renamed. */
            sqlbuf_format(&sql, "$qSELECT * FROM _smew.$i", count ? STR(" UNION ALL ") : STR(""),
                          table->storage.name);
        }
        rc = db_run(t->job.con, &sql, err);
    }
    lookup_free(&schema.history);
    return rc;
}

smew_status lake_publish(lake_table *t, smew_error *err) {
    smew_status rc = buf_status(&t->added, err);
    if (!rc && t->removed.len) rc = unlist_parts(t, err);
    if (!rc && t->added.len) rc = list_parts(t, err);
    return rc ? rc : replace_view(t, err);
}

/* The caller clears the notes. */
static smew_status drop_table(const table_job *job, smew_error *err) {
    lake_table t;
    smew_status rc = lake_open(&t, job, err);
    for (size_t i = 0; i < t.part_count && !rc; i++) rc = lake_remove_part(&t, &t.parts[i], err);
    if (!rc && t.part_count) rc = unlist_parts(&t, err);
    if (!rc) {
        sqlbuf sql = {0};
        sqlbuf_format(&sql, "DROP VIEW IF EXISTS $q; DROP TABLE $q",
                      table_quote_name(&job->table.name, &t.memory),
                      table_quote_name(&job->table.storage, &t.memory));
        rc = db_run(job->con, &sql, err);
    }
    lake_close(&t);
    return rc;
}

const table_engine lake_engine = {"parquet",  lake_write, lake_delete_rows,
                                  drop_table, lake_sort,  lake_compact};
