/* view.c: reads old parts as the current columns. A value goes through every widening since its part was
 * written, as it would have in a DuckDB table: the BIGINT 1 that became VARCHAR and then JSON is "1". */
#include "store/lake/home.h"
#include "store/lake/table.h"
#include "store/retype.h"

bool lake_stores_as_text(str type) {
    static const char *const lossy[] = {"HUGEINT", "INTERVAL", "TIME WITH TIME ZONE", "UNION("};
    for (size_t i = 0; i < COUNT_OF(lossy); i++)
        if (memmem(type.ptr, type.len, lossy[i], strlen(lossy[i]))) return true;
    return false;
}

static const lake_change *changes_after(const lake_schema *schema, const lake_column *c, int64_t version) {
    const lake_change *change = lookup_get(&schema->history, NULL, c->name);
    while (change && change->version <= version) change = change->next;
    return change;
}

static bool was_added(const lake_change *change) {
    while (change && change->old_type.ptr) change = change->next;
    return change != NULL;
}

void lake_put_column(sqlbuf *sql, const lake_schema *schema, const lake_column *c, int64_t version) {
    const lake_change *change = changes_after(schema, c, version);
    if (was_added(change)) {
        sqlbuf_format(sql, "NULL::$q AS $i", c->type, c->name);
        return;
    }
    sqlbuf value = {0};
    column_type type;
    str first_type = change ? change->old_type : c->type;
    bool is_native = retype_is_native(first_type, &type);
    sqlbuf_ident(&value, c->name);
    if (!is_native) sqlbuf_format(&value, "::$q", first_type);
    for (const lake_change *step = change; step; step = step->next) {
        sqlbuf wider = {0};
        retype_is_native(step->new_type, &type);
        sqlbuf_raw(&wider, "(");
        retype_put_widened(&wider, sqlbuf_part(&wider, &value), step->old_type, type);
        sqlbuf_format(&wider, ")::$q", step->new_type);
        sqlbuf_free(&value);
        value = wider;
    }
    sqlbuf_trusted(sql, sqlbuf_part(sql, &value));
    if (change || !is_native) sqlbuf_format(sql, " AS $i", c->name);
    sqlbuf_free(&value);
}

/* A view is parsed and stored anew for each part, so it names no more columns than it must. */
static bool is_as_written(const lake_schema *schema, int64_t version) {
    column_type ignored;
    for (size_t i = 0; i < schema->count; i++)
        if (!retype_is_native(schema->columns[i].type, &ignored)) return false;
    return version == schema->version;
}

void lake_put_files(sqlbuf *sql, const lake_part *parts, size_t count, str root) {
    buf path = {0};
    if (root.ptr) home_put_pattern(&path, root);
    if (root.ptr) buf_put(&path, '/');
    size_t root_len = path.len;
    sqlbuf_trusted(sql, root.ptr ? STR("([") : STR("_smew.lake_files(["));
    for (size_t i = 0; i < count; i++) {
        path.len = root_len;
        buf_append(&path, parts[i].path);
        sqlbuf_format(sql, "$s,", buf_str(&path));
    }
    sqlbuf_raw(sql, "])");
    sql->text.failed |= path.failed;
    buf_free(&path);
}

void lake_put_scan(sqlbuf *sql, const lake_part *parts, size_t count, str root) {
    sqlbuf_raw(sql, "read_parquet(");
    lake_put_files(sql, parts, count, root);
    sqlbuf_raw(sql, ", hive_partitioning = false)");
}

/* One list of files silently takes its first file's types, so each run of one version is read apart. */
static void put_rows(sqlbuf *sql, const lake_schema *schema, const lake_part *parts, size_t count, str root,
                     bool has_place) {
    for (size_t from = 0, to = 0; from < count; from = to) {
        int64_t version = parts[from].version;
        while (to < count && parts[to].version == version) to++;
        sqlbuf_trusted(sql, from ? STR(" UNION ALL SELECT ") : STR("SELECT "));
        bool is_plain = is_as_written(schema, version);
        if (is_plain) sqlbuf_raw(sql, "*");
        for (size_t i = 0; i < schema->count && !is_plain; i++) {
            if (i) sqlbuf_raw(sql, ", ");
            lake_put_column(sql, schema, &schema->columns[i], version);
        }
        if (has_place)
            sqlbuf_format(sql, ", (file_index::BIGINT + $d) * $d + file_row_number AS " LAKE_PLACE,
                          (int64_t)from, LAKE_PART_PLACES);
        sqlbuf_raw(sql, " FROM ");
        lake_put_scan(sql, parts + from, to - from, root);
    }
}

void lake_put_rows(sqlbuf *sql, const lake_schema *schema, const lake_part *parts, size_t count, str root) {
    put_rows(sql, schema, parts, count, root, false);
}

void lake_put_placed_rows(sqlbuf *sql, const lake_schema *schema, const lake_part *parts, size_t count,
                          str root) {
    put_rows(sql, schema, parts, count, root, true);
}
