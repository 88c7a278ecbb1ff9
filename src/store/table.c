#include "store/table.h"

#include <inttypes.h>
#include <xxhash.h>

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
    store_table plain = {.name.name = whole ? *whole : (str){0}};
    /* A table with a dot in its name keeps that name when a schema is made that would fit it too. */
    if (whole && count > 1 && match_schema(&schemas, parts, 0, &plain.name) &&
        (rc = table_find(con, plain.name, a, &plain, err)))
        return rc;
    if (plain.exists || count > MOST_PARTS || !out->name.len ||
        !match_schema(&schemas, parts, count - 1, out)) {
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

/* Other bytes become %XX, as in Hive. So does a first _, since readers skip such folders. A long name is cut
 * and ends in a hash, which like DuckDB ignores ASCII case. */
void table_put_path_text(buf *out, str text) {
    enum { MOST_BYTES = 96 };
    size_t start = out->len, i = 0;
    for (; i < text.len && (out->len - start < MOST_BYTES || (text.ptr[i] & 0xC0) == 0x80); i++) {
        char c = text.ptr[i], lower = ascii_lower(c);
        bool is_safe = ascii_is_digit(c) || (lower >= 'a' && lower <= 'z') || (uint8_t)c >= 0x80 ||
                       (i && (c == '_' || c == '-'));
        buf_printf(out, is_safe ? "%c" : "%%%02X", (uint8_t)c);
    }
    if (i == text.len) return;
    uint64_t hash = 0;
    for (i = 0; i < text.len; i++) hash = XXH64(&(char){ascii_lower(text.ptr[i])}, 1, hash);
    buf_printf(out, "~%016" PRIx64, hash);
}

static str prefixed_folder_name(str prefix, const store_name *name, arena *a) {
    buf text = {0};
    buf_append(&text, prefix);
    if (!str_equal(name->schema, STR("main"))) {
        table_put_path_text(&text, name->schema);
        buf_put(&text, '.');
    }
    table_put_path_text(&text, name->name);
    str copy = arena_copy(a, buf_str(&text));
    a->failed |= text.failed;
    buf_free(&text);
    return copy;
}

str table_folder_name(const store_name *name, arena *a) { return prefixed_folder_name(STR(""), name, a); }

void table_use_parquet(store_table *table, arena *a) {
    table->engine = ENGINE_PARQUET;
    table->storage = (store_name){table->name.catalog, STR("_smew"),
                                  prefixed_folder_name(STR(TABLE_STAGING_PREFIX), &table->name, a)};
}

static smew_status find_parquet(duckdb_connection con, arena *a, store_table *table, smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql,
                  "SELECT table_name, partition_column, partition_seconds FROM $i._smew.parquet_tables "
                  "WHERE schema_name = $s AND lower(table_name) = lower($s)",
                  table->name.catalog, table->name.schema, table->name.name);
    smew_status rc = db_query(con, &sql, a, &found, err);
    for (size_t i = 0; !rc && i < found.rows; i++) {
        if (!str_equal_fold(db_cell(&found, i, 0), table->name.name)) continue;
        table->exists = table->is_plain = true;
        table->name.name = db_cell(&found, i, 0);
        table->partitioning = (table_partitioning){db_cell(&found, i, 1), db_int(db_cell(&found, i, 2))};
        table_use_parquet(table, a);
    }
    return rc;
}

smew_status table_find(duckdb_connection con, store_name name, arena *a, store_table *out, smew_error *err) {
    enum { SCHEMA, NAME, INDEXES, CHECKS, DEFINITION, COMMENT };
    sqlbuf sql = {0};
    db_rows found;
    /* Every load asks, and DuckDB takes longer to plan further conditions than smew takes to test them. */
    sqlbuf_format(&sql,
                  "SELECT schema_name, table_name, index_count, check_constraint_count, sql, comment "
                  "FROM duckdb_tables() WHERE database_name = $s UNION ALL SELECT '', '', 0, 0, '', '' "
                  "FROM duckdb_databases() WHERE database_name = $s AND type = 'ducklake'",
                  name.catalog, name.catalog);
    smew_status rc = db_query(con, &sql, a, &found, err);
    *out = (store_table){.name = name, .engine = ENGINE_DUCKDB, .storage = name};
    str staging = prefixed_folder_name(STR(TABLE_STAGING_PREFIX), &name, a);
    bool has_staging = false;
    str definition = {0};
    for (size_t i = 0; !rc && i < found.rows; i++) {
        if (!db_cell(&found, i, SCHEMA).len) out->engine = ENGINE_DUCKLAKE;
        if (!is_own_or(db_cell(&found, i, SCHEMA), name.schema)) continue;
        bool is_own = str_equal(db_cell(&found, i, SCHEMA), STR("_smew"));
        out->has_own_schema |= is_own;
        out->has_lake |= is_own && str_equal(db_cell(&found, i, NAME), STR("parts"));
        out->has_retentions |= is_own && str_equal(db_cell(&found, i, NAME), STR("retention"));
        has_staging |= is_own && str_equal_fold(db_cell(&found, i, NAME), staging);
        if (is_own || !str_equal_fold(db_cell(&found, i, NAME), name.name)) continue;
        out->exists = true;
        definition = db_cell(&found, i, DEFINITION);
        out->name.name = out->storage.name = db_cell(&found, i, NAME);
        out->has_rules = db_int(db_cell(&found, i, INDEXES)) || db_int(db_cell(&found, i, CHECKS)) ||
                         mentions(db_cell(&found, i, DEFINITION), "GENERATED ALWAYS");
        out->is_plain = !out->has_rules && !db_cell(&found, i, COMMENT).ptr &&
                        !has_trimmings(db_cell(&found, i, DEFINITION));
    }
    if (out->engine == ENGINE_DUCKLAKE)
        out->is_plain = !mentions(definition, " NOT NULL"); /* all have a DEFAULT */
    if (!rc && !out->exists && has_staging) rc = find_parquet(con, a, out, err);
    return !rc && a->failed ? err_no_memory(err) : rc;
}

str table_quote_name(const store_name *name, arena *a) {
    sqlbuf sql = {0};
    table_put_name(&sql, name);
    str text = arena_copy(a, buf_str(&sql.text));
    a->failed |= sql.text.failed;
    sqlbuf_free(&sql);
    return text;
}
