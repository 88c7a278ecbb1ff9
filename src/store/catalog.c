#include "store/catalog.h"

#include "base/file.h"
#include "store/retype.h"
#include "store/store.h"
#include "store/times.h"

smew_status catalog_create(duckdb_connection con, const store_name *name, smew_error *err) {
    sqlbuf sql = {0};
    str db = name->catalog;
    sqlbuf_format(&sql, "CREATE SCHEMA IF NOT EXISTS $i._smew;", db);
    /* Keyed unlike the other notes, because it must outlive its table. */
    sqlbuf_format(&sql, "CREATE TABLE $i._smew.journal (target VARCHAR[], last_stored BIGINT);", db);
    sqlbuf_format(&sql, "CREATE TABLE $i._smew.format AS SELECT $d AS version;", db,
                  (int64_t)STORE_FORMAT_VERSION);
    sqlbuf_format(&sql,
                  "CREATE TABLE $i._smew.tables (schema_name VARCHAR, table_name VARCHAR, max_depth BIGINT, "
                  "max_columns BIGINT, keep_types BOOLEAN, revision BIGINT, created_at TIMESTAMP);",
                  db);
    sqlbuf_format(
        &sql,
        "CREATE TABLE $i._smew.columns (schema_name VARCHAR, table_name VARCHAR, column_name VARCHAR, "
        "path VARCHAR[], type VARCHAR, is_pinned BOOLEAN, is_untyped BOOLEAN, is_map BOOLEAN, "
        "is_user_made BOOLEAN, has_wide_value BOOLEAN);",
        db);
    sqlbuf_format(
        &sql,
        "CREATE TABLE $i._smew.rejects (table_name VARCHAR, source VARCHAR, line BIGINT, reason VARCHAR, "
        "record BLOB, stored BOOLEAN, schema_name VARCHAR, loaded_at TIMESTAMP)",
        db);
    return db_run(con, &sql, err);
}

table_options catalog_overlay(table_options given, table_options base) {
    return (table_options){given.max_depth ? given.max_depth : base.max_depth,
                           given.max_columns ? given.max_columns : base.max_columns,
                           given.keep_types || base.keep_types};
}

smew_status catalog_read_options(duckdb_connection con, const store_table *table, table_options *out,
                                 smew_error *err) {
    *out = TABLE_DEFAULTS;
    if (!table->exists || !table->has_own_schema) return SMEW_OK;
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows stored;
    sqlbuf_format(&sql, "SELECT max_depth, max_columns, keep_types FROM $i._smew.tables",
                  table->name.catalog);
    table_put_key(&sql, &table->name);
    smew_status rc = db_query(con, &sql, &scratch, &stored, err);
    if (!rc && stored.rows)
        *out = (table_options){(uint32_t)db_int(stored.cells[0]), (uint32_t)db_int(stored.cells[1]),
                               db_true(stored.cells[2])};
    arena_free(&scratch);
    return rc;
}

smew_status catalog_write_options(duckdb_connection con, const store_name *name, table_options options,
                                  bool is_new, smew_error *err) {
    sqlbuf sql = {0};
    arena scratch = {0};
    db_rows old;
    sqlbuf_format(&sql, "SELECT created_at::VARCHAR FROM $i._smew.tables", name->catalog);
    table_put_key(&sql, name);
    smew_status rc = db_query(con, &sql, &scratch, &old, err);
    if (!rc) {
        sqlbuf_format(&sql, "DELETE FROM $i._smew.tables", name->catalog);
        table_put_key(&sql, name);
        sqlbuf_format(&sql, "; INSERT INTO $i._smew.tables VALUES ($s, $s, $d, $d, $d, $d, ", name->catalog,
                      name->schema, name->name, (int64_t)options.max_depth, (int64_t)options.max_columns,
                      (int64_t)options.keep_types, (int64_t)(file_random_tag() >> 1));
        if (is_new)
            sqlbuf_format(&sql, "make_timestamp($d))", times_now());
        else
            sqlbuf_format(&sql, "nullif($s, '')::TIMESTAMP)",
                          old.rows && old.cells[0].ptr ? old.cells[0] : STR(""));
        rc = db_run(con, &sql, err);
    }
    arena_free(&scratch);
    return rc;
}

/* A row of _smew.columns. A map with no column of its own has no name. */
typedef struct column_record {
    str name, type;
    const str *path;
    size_t path_len;
    bool is_pinned, is_untyped, is_map, is_user_made, has_wide_value;
} column_record;

static smew_status read_records(duckdb_connection con, const store_name *name, arena *a, column_record **out,
                                size_t *count, smew_error *err) {
    enum { NAME, TYPE, PINNED, UNTYPED, MAP, USER_MADE, WIDE, PATH_LEN, KEY };
    sqlbuf sql = {0};
    db_rows keys; /* a row for each key of each path */
    sqlbuf_format(&sql,
                  "SELECT column_name, type, is_pinned, is_untyped, is_map, is_user_made, has_wide_value, "
                  "len(path), unnest(path) "
                  "FROM $i._smew.columns",
                  name->catalog);
    table_put_key(&sql, name);
    smew_status rc = db_query(con, &sql, a, &keys, err);
    if (rc) return rc;
    str *paths = arena_raw(a, keys.rows, sizeof *paths);
    column_record *records = *out = arena_raw(a, keys.rows, sizeof *records);
    if (!paths || !records) return err_no_memory(err);
    for (size_t i = 0; i < keys.rows; i++) paths[i] = db_cell(&keys, i, KEY);
    for (size_t i = 0; i < keys.rows; i += records[(*count)++].path_len) {
        const str *row = &keys.cells[i * keys.columns];
        records[*count] = (column_record){row[NAME],
                                          row[TYPE],
                                          paths + i,
                                          (size_t)db_int(row[PATH_LEN]),
                                          db_true(row[PINNED]),
                                          db_true(row[UNTYPED]),
                                          db_true(row[MAP]),
                                          db_true(row[USER_MADE]),
                                          db_true(row[WIDE])};
    }
    return SMEW_OK;
}

enum { TABLE_NAME, TABLE_TYPE, TABLE_DEFAULT, TABLE_GENERATED, TABLE_FIXED };

/* DuckDB cannot change a type under a key, a check, a generated column or any index, nor in a table that a
 * foreign key refers to. Asking costs far more than listing the columns, so it is done only for a table that
 * has such things. */
static smew_status read_table_columns(duckdb_connection con, const store_table *table, arena *a, db_rows *out,
                                      smew_error *err) {
    sqlbuf sql = {0}, part = {0};
    const store_name *name = &table->storage;
    if (table->has_rules) {
        table_put_key(&part, name);
        sqlbuf_format(&part, " AND database_name = $s", name->catalog);
        str where = sqlbuf_part(&sql, &part);
        sqlbuf_format(
            &sql,
            "WITH c AS (FROM duckdb_columns() $q) SELECT column_name, data_type, column_default, "
            "is_generated, "
            "EXISTS (FROM duckdb_indexes() $q) "
            "OR EXISTS (FROM duckdb_constraints() WHERE database_name = $s AND schema_name = $s "
            "AND lower(referenced_table) = lower($s)) "
            "OR column_name IN (SELECT unnest(constraint_column_names) FROM duckdb_constraints() $q "
            "AND constraint_type <> 'NOT NULL') "
            "OR EXISTS (FROM c AS g WHERE g.is_generated AND contains(lower(g.column_default), "
            "lower(c.column_name)) "
            "AND regexp_matches(g.column_default, '(^|\\W)' || regexp_escape(c.column_name) || '(\\W|\\z)', "
            "'i')) "
            "FROM c ORDER BY column_index",
            where, where, name->catalog, name->schema, name->name, where);
    } else {
        table_put_name(&part, name);
        sqlbuf_format(&sql, "SELECT column_name, column_type, \"default\", false, false FROM (DESCRIBE $q)",
                      sqlbuf_part(&sql, &part));
    }
    sqlbuf_free(&part);
    return db_query(con, &sql, a, out, err);
}

static smew_status add_stored(const str *row, const column_record *record, arena *a, shred_plan *plan,
                              smew_error *err) {
    catalog_column *facts = arena_alloc(a, 1, sizeof *facts);
    if (!facts) return err_no_memory(err);
    shred_column c = {.name = row[TABLE_NAME],
                      .stored_type_name = row[TABLE_TYPE],
                      .stored.typing = TYPING_KNOWN,
                      .is_fixed = db_true(row[TABLE_FIXED]),
                      .owner = facts};
    if (!str_equal(row[TABLE_DEFAULT], STR("NULL"))) facts->default_sql = row[TABLE_DEFAULT];
    facts->has_wide_value = record && record->has_wide_value;
    facts->is_native = retype_is_native(row[TABLE_TYPE], &c.stored.type);
    facts->is_recorded = record && str_equal(record->type, row[TABLE_TYPE]);
    if (!facts->is_native) c.foreign_type = row[TABLE_TYPE];

    if (db_true(row[TABLE_GENERATED])) {
        c.role = ROLE_RESERVED;
    } else if (str_equal_fold(c.name, SHRED_EXTRA)) {
        c.role = ROLE_EXTRA;
    } else if (facts->is_recorded) {
        c.is_pinned = facts->was_pinned = record->is_pinned;
        c.is_user_made = record->is_user_made;
        c.holds_objects = record->is_map;
        if (record->is_untyped) c.stored.typing = c.stored.type.list ? TYPING_EMPTY_LISTS : TYPING_NONE;
    } else { /* the user made it, or has changed its type */
        c.is_user_made = true;
        c.is_unclaimed = !record;
        c.holds_objects = retype_takes_objects(row[TABLE_TYPE]) && (!record || record->is_map);
    }
    return plan_add_stored(plan, &c, record ? record->path : NULL, record ? record->path_len : 0, err);
}

smew_status catalog_list_columns(duckdb_connection con, const store_table *table, arena *a,
                                 catalog_listing *out, smew_error *err) {
    smew_status rc = read_table_columns(con, table, a, &out->columns, err);
    return rc || !table->has_own_schema
               ? rc
               : read_records(con, &table->name, a, &out->records, &out->record_count, err);
}

smew_status catalog_add_columns(const catalog_listing *listing, arena *a, shred_plan *plan, bool *is_stale,
                                smew_error *err) {
    db_rows columns = listing->columns;
    column_record *records = listing->records;
    size_t count = listing->record_count, used = 0;
    lookup by_name = {0};
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < count && !rc; i++) {
        column_record *record = &records[i];
        if (record->name.ptr) {
            if (!lookup_add(&by_name, NULL, record->name, record)) rc = err_no_memory(err);
            continue;
        }
        shred_field *map = fields_declare(&plan->fields, record->path, record->path_len);
        if (!map) rc = err_no_memory(err);
        if (map) map->is_map = map->has_columns = true;
        used++;
    }
    for (size_t i = 0; i < columns.rows && !rc; i++) {
        const str *row = &columns.cells[i * columns.columns];
        const column_record *record = lookup_get(&by_name, NULL, row[TABLE_NAME]);
        used += record && str_equal(record->type, row[TABLE_TYPE]);
        rc = add_stored(row, record, a, plan, err);
    }
    *is_stale = used < count;
    lookup_free(&by_name);
    return rc;
}

static duckdb_state append_text(duckdb_appender appender, str text) {
    return text.ptr ? duckdb_append_varchar_length(appender, text.ptr, text.len)
                    : duckdb_append_null(appender);
}

static duckdb_state append_path(duckdb_appender appender, const str *path, size_t len, arena *a) {
    duckdb_value *keys = arena_raw(a, len, sizeof *keys);
    if (!path || !keys) return DuckDBError;
    for (size_t i = 0; i < len; i++) keys[i] = duckdb_create_varchar_length(path[i].ptr, path[i].len);
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_value list = duckdb_create_list_value(text, keys, len);
    duckdb_state state = list ? duckdb_append_value(appender, list) : DuckDBError;
    duckdb_destroy_value(&list);
    duckdb_destroy_logical_type(&text);
    for (size_t i = 0; i < len; i++) duckdb_destroy_value(&keys[i]);
    return state;
}

static smew_status append_record(duckdb_appender appender, const store_name *name, const shred_field *field,
                                 column_record r, smew_error *err) {
    arena scratch = {0};
    r.path = fields_path(field, &scratch, &r.path_len);
    bool failed = append_text(appender, name->schema) || append_text(appender, name->name) ||
                  append_text(appender, r.name) || append_path(appender, r.path, r.path_len, &scratch) ||
                  append_text(appender, r.type) || duckdb_append_bool(appender, r.is_pinned) ||
                  duckdb_append_bool(appender, r.is_untyped) || duckdb_append_bool(appender, r.is_map) ||
                  duckdb_append_bool(appender, r.is_user_made) ||
                  duckdb_append_bool(appender, r.has_wide_value) || duckdb_appender_end_row(appender);
    arena_free(&scratch);
    return failed ? db_appender_failure(appender, err) : SMEW_OK;
}

smew_status catalog_write_columns(duckdb_connection con, const store_name *name, const shred_plan *plan,
                                  smew_error *err) {
    sqlbuf sql = {0};
    duckdb_appender appender = NULL;
    sqlbuf_format(&sql, "DELETE FROM $i._smew.columns", name->catalog);
    table_put_key(&sql, name);
    smew_status rc = db_run(con, &sql, err);
    if (!rc) rc = db_open_appender(con, name->catalog.ptr, "_smew", "columns", &appender, err);
    for (size_t i = 0; i < plan_column_count(plan) && !rc; i++) {
        const shred_column *c = plan_column(plan, i);
        if (!c->field || c->is_dropped || c->is_unclaimed) continue;
        const catalog_column *facts = c->owner;
        column_record record = {.name = c->name,
                                .type = plan_type_name(c),
                                .is_pinned = c->is_pinned,
                                .is_untyped = c->typing != TYPING_KNOWN,
                                .is_map = c->holds_objects,
                                .is_user_made = c->is_user_made,
                                .has_wide_value = c->field->wide_kinds || (facts && facts->has_wide_value)};
        rc = append_record(appender, name, c->field, record, err);
    }
    for (size_t i = 0; i < BUF_COUNT(plan->fields.all, shred_field *) && !rc; i++) {
        const shred_field *field = BUF_ITEMS(plan->fields.all, shred_field *)[i];
        if (plan_is_split_map(field))
            rc = append_record(appender, name, field, (column_record){.is_map = true}, err);
    }
    return db_close_appender(appender, rc, err);
}

typedef struct {
    duckdb_appender appender;
    const store_name *name;
    duckdb_timestamp now;
} reject_writer;

static smew_status append_reject(void *context, const rows_reject *reject, smew_error *err) {
    const reject_writer *w = context;
    duckdb_appender out = w->appender;
    bool failed = append_text(out, w->name->name) || append_text(out, reject->source) ||
                  duckdb_append_int64(out, (int64_t)reject->line) || append_text(out, reject->reason) ||
                  duckdb_append_blob(out, reject->record.ptr, reject->record.len) ||
                  duckdb_append_bool(out, reject->stored) || append_text(out, w->name->schema) ||
                  duckdb_append_timestamp(out, w->now) || duckdb_appender_end_row(out);
    return failed ? db_appender_failure(out, err) : SMEW_OK;
}

smew_status catalog_write_rejects(duckdb_connection con, const store_name *name, const store_rows *rows,
                                  smew_error *err) {
    if (!rows->rejected && !rows->repaired) return SMEW_OK;
    reject_writer writer = {.name = name, .now = {times_now()}};
    smew_status rc = db_open_appender(con, name->catalog.ptr, "_smew", "rejects", &writer.appender, err);
    if (!rc) rc = rows_visit_rejects(rows, append_reject, &writer, err);
    return db_close_appender(writer.appender, rc, err);
}

/* With a new name, moves the table's rows to it. Otherwise deletes them. */
static smew_status change_notes(duckdb_connection con, const store_name *name, bool with_rejects,
                                str new_name, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows notes;
    sqlbuf_format(&sql,
                  "SELECT table_name FROM duckdb_tables() WHERE database_name = $s AND schema_name = '_smew' "
                  "AND NOT table_name ^@ '" TABLE_STAGING_PREFIX "' AND contains(sql, 'schema_name VARCHAR') "
                  "AND contains(sql, 'table_name VARCHAR') AND ($d = 1 OR table_name NOT IN ('rejects', "
                  "'kafka_offsets'))",
                  name->catalog, (int64_t)with_rejects);
    smew_status rc = db_query(con, &sql, &scratch, &notes, err);
    for (size_t i = 0; !rc && i < notes.rows; i++) {
        if (new_name.ptr)
            sqlbuf_format(&sql, "UPDATE $i._smew.$i SET table_name = $s", name->catalog, notes.cells[i],
                          new_name);
        else
            sqlbuf_format(&sql, "DELETE FROM $i._smew.$i", name->catalog, notes.cells[i]);
        table_put_key(&sql, name);
        sqlbuf_raw(&sql, ";");
    }
    if (!rc && notes.rows) rc = db_run(con, &sql, err);
    arena_free(&scratch);
    return rc;
}

smew_status catalog_forget(duckdb_connection con, const store_name *name, bool with_rejects,
                           smew_error *err) {
    return change_notes(con, name, with_rejects, (str){0}, err);
}

smew_status catalog_rename(duckdb_connection con, const store_name *name, str new_name, smew_error *err) {
    if (str_equal(name->name, new_name)) return SMEW_OK;
    smew_status rc = catalog_forget(con, &(store_name){name->catalog, name->schema, new_name}, false, err);
    return rc ? rc : change_notes(con, name, true, new_name, err);
}

/* As DuckDB compares names, which lower() does not: it also changes letters outside ASCII. */
#define FOLDED(name) "translate(" name ", 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')"

/* A column with no pin needs no note: it counts as the user's, and takes the field of its new name. */
smew_status catalog_rename_column(duckdb_connection con, const store_table *table, str old, str new_name,
                                  smew_error *err) {
    const store_name *name = &table->name;
    sqlbuf sql = {0}, pinned = {0};
    table_put_key(&pinned, name);
    sqlbuf_format(&pinned, " AND is_pinned AND " FOLDED("column_name") " = $s", old);
    sqlbuf_format(&sql, "DELETE FROM $i._smew.columns", name->catalog);
    table_put_key(&sql, name);
    sqlbuf_format(
        &sql,
        " AND column_name = $s AND " FOLDED("column_name") " <> $s AND EXISTS (FROM $i._smew.columns $q);",
        new_name, old, name->catalog, sqlbuf_part(&sql, &pinned));
    sqlbuf_format(&sql, "UPDATE $i._smew.columns SET column_name = $s, path = [$s] $q;", name->catalog,
                  new_name, new_name, sqlbuf_part(&sql, &pinned));
    if (table->has_retentions) {
        sqlbuf_format(&sql, "UPDATE $i._smew.retention SET time_column = $s", name->catalog, new_name);
        table_put_key(&sql, name);
        sqlbuf_format(&sql, " AND " FOLDED("time_column") " = $s", old);
    }
    sqlbuf_free(&pinned);
    return db_run(con, &sql, err);
}

smew_status catalog_drop_projection(duckdb_connection con, const store_name *name, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql,
                  "SELECT table_name FROM duckdb_tables() WHERE database_name = $s AND schema_name = $s "
                  "AND table_name = $s || '" PROJECTION_SUFFIX "' AND comment ^@ '" PROJECTION_COMMENT "'",
                  name->catalog, name->schema, name->name);
    smew_status rc = db_query(con, &sql, &scratch, &found, err);
    if (!rc && found.rows) {
        sqlbuf_format(&sql, "DROP TABLE $i.$i.$i", name->catalog, name->schema, found.cells[0]);
        rc = db_run(con, &sql, err);
    }
    arena_free(&scratch);
    return rc;
}

smew_status catalog_drop_alias(duckdb_connection con, const store_name *name, smew_error *err) {
    if (!str_equal(name->schema, STR("main"))) return SMEW_OK;
    sqlbuf sql = {0};
    int64_t views = 0;
    sqlbuf_format(
        &sql,
        "SELECT count(*) FROM duckdb_views() WHERE database_name = $s AND view_name = lower($s) AND "
        "(schema_name = '_smew' OR schema_name = 'main' AND "
        "ends_with(sql, ' AS SELECT * FROM _smew.' || view_name || ';'))",
        name->catalog, name->name);
    smew_status rc = db_number(con, &sql, &views, err);
    if (rc || views < 2) return rc;
    sqlbuf_raw(&sql, "DROP VIEW ");
    table_put_name(&sql, name);
    return db_run(con, &sql, err);
}
