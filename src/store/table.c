#include "store/table.h"

#include "shred/scan.h"

enum { MOST_PARTS = 3 };

static bool is_own_or(str schema, str wanted) {
    return str_equal(schema, STR("_smew")) || str_equal(schema, wanted);
}

static bool mentions(str definition, const char *words) {
    return definition.len && memmem(definition.ptr, definition.len, words, strlen(words));
}

static bool has_trimmings(str definition) {
    return mentions(definition, " DEFAULT") || mentions(definition, " NOT NULL") ||
           mentions(definition, " COLLATE") || mentions(definition, " USING COMPRESSION");
}

/* Finds the schema that the parts before the table's name mean, from the rows of resolve's query. */
static bool match_schema(const db_rows *schemas, const str *parts, size_t count, store_name *out) {
    enum { CATALOG, SCHEMA, CURRENT_CATALOG, CURRENT_SCHEMA };
    int best = 0;
    for (size_t i = 0; i < schemas->rows; i++) {
        str catalog = db_cell(schemas, i, CATALOG), schema = db_cell(schemas, i, SCHEMA);
        if (str_equal(catalog, STR("system")) || str_equal(catalog, STR("temp"))) continue;
        bool is_current = str_equal_fold(catalog, db_cell(schemas, i, CURRENT_CATALOG));
        int score;
        if (count == 0)
            score = is_current && str_equal_fold(schema, db_cell(schemas, i, CURRENT_SCHEMA));
        else if (count == 2)
            score = str_equal_fold(catalog, parts[0]) && str_equal_fold(schema, parts[1]);
        else if (str_equal_fold(catalog, parts[0]) && str_equal(schema, STR("main")))
            score = 2;
        else
            score = is_current && str_equal_fold(schema, parts[0]);
        if (score <= best) continue;
        best = score;
        *out = (store_name){catalog, schema, out->name};
    }
    return best > 0;
}

static smew_status check_name(str name, smew_error *err) {
    if (name.len && !memchr(name.ptr, '\0', name.len) && scan_scalar.is_utf8(name)) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1, "a table's name must be UTF-8 text, and not empty");
}

static smew_status refuse_unplaced(const str *parts, size_t count, smew_error *err) {
    buf name = {0};
    for (size_t i = 0; i < count; i++) buf_printf(&name, "%s%.*s", i ? "." : "", STR_ARG(parts[i]));
    err_fill(err, SMEW_INVALID, -1, "there is no catalog or schema for the table \"%s\"", buf_cstr(&name));
    buf_free(&name);
    return SMEW_INVALID;
}

/* `whole`, if set, is the name to take when the parts find no schema. */
static smew_status resolve(duckdb_connection con, const str *parts, size_t count, const str *whole, arena *a,
                           store_name *out, smew_error *err) {
    sqlbuf sql = {0};
    db_rows schemas;
    sqlbuf_raw(
        &sql,
        "SELECT database_name, schema_name, current_database(), current_schema() FROM duckdb_schemas()");
    smew_status rc = db_query(con, &sql, a, &schemas, err);
    if (rc) return rc;
    *out = (store_name){.name = parts[count - 1]};
    if (count > MOST_PARTS || !out->name.len || !match_schema(&schemas, parts, count - 1, out)) {
        if (!whole || !match_schema(&schemas, parts, 0, out)) return refuse_unplaced(parts, count, err);
        out->name = *whole;
    }
    if (str_equal_fold(out->schema, STR("_smew")))
        return err_set(err, SMEW_INVALID, -1, "the schema _smew is smew's own");
    out->name = arena_copy(a, out->name);
    return a->failed ? err_no_memory(err) : SMEW_OK;
}

smew_status table_resolve(duckdb_connection con, str text, bool may_be_plain, arena *a, store_name *out,
                          smew_error *err) {
    str parts[MOST_PARTS + 1], rest = text;
    size_t count = 0;
    bool more = true;
    while (more && count < MOST_PARTS) parts[count++] = str_take_until(&rest, '.', &more);
    if (more) parts[count++] = rest;
    smew_status rc = check_name(text, err);
    return rc ? rc : resolve(con, parts, count, may_be_plain ? &text : NULL, a, out, err);
}

smew_status table_resolve_parts(duckdb_connection con, const str *parts, size_t count, arena *a,
                                store_name *out, smew_error *err) {
    smew_status rc = check_name(parts[count - 1], err);
    return rc ? rc : resolve(con, parts, count, NULL, a, out, err);
}

smew_status table_find(duckdb_connection con, store_name name, arena *a, store_table *out, smew_error *err) {
    enum { SCHEMA, NAME, INDEXES, CHECKS, DEFINITION, COMMENT, ROWS };
    sqlbuf sql = {0};
    db_rows found;
    /* Every load asks, and DuckDB takes longer to plan further conditions than smew takes to test them. */
    sqlbuf_format(&sql,
                  "SELECT schema_name, table_name, index_count, check_constraint_count, sql, comment, "
                  "estimated_size FROM duckdb_tables() WHERE database_name = $s",
                  name.catalog);
    smew_status rc = db_query(con, &sql, a, &found, err);
    *out = (store_table){.name = name, .engine = ENGINE_DUCKDB, .storage = name};
    for (size_t i = 0; !rc && i < found.rows; i++) {
        if (!is_own_or(db_cell(&found, i, SCHEMA), name.schema)) continue;
        bool is_own = str_equal(db_cell(&found, i, SCHEMA), STR("_smew"));
        out->has_own_schema |= is_own;
        if (is_own || !str_equal_fold(db_cell(&found, i, NAME), name.name)) continue;
        out->exists = true;
        out->name.name = out->storage.name = db_cell(&found, i, NAME);
        out->has_rules = db_int(db_cell(&found, i, INDEXES)) || db_int(db_cell(&found, i, CHECKS)) ||
                         mentions(db_cell(&found, i, DEFINITION), "GENERATED ALWAYS");
        out->is_plain = !out->has_rules && !db_cell(&found, i, COMMENT).ptr &&
                        !has_trimmings(db_cell(&found, i, DEFINITION));
        out->estimated_rows = (uint64_t)db_int(db_cell(&found, i, ROWS));
    }
    return rc;
}

str table_quote_name(const store_name *name, arena *a) {
    sqlbuf sql = {0};
    table_put_name(&sql, name);
    str text = arena_copy(a, buf_str(&sql.text));
    a->failed |= sql.text.failed;
    sqlbuf_free(&sql);
    return text;
}
