/* sources.c: the columns of tables and of other queries, which DuckDB tells by preparing them. A session
 * keeps each answer until store/watch.h says that some definition may have changed, and then asks again. */
#include <stdlib.h>

#include "query/dialect/notes.h"
#include "query/dialect/translator.h"
#include "query/guard/guard.h"
#include "query/session_internal.h"
#include "store/watch.h"

enum { MOST_SOURCES = 512, MOST_KEYS = 64 };

void dialect_drop_sources(dialect_session *d) {
    for (size_t i = 0; i < BUF_COUNT(d->source_list, void *); i++) {
        dialect_source *source = BUF_ITEMS(d->source_list, void *)[i];
        arena_free(&source->memory);
        free(source);
    }
    buf_free(&d->source_list);
    lookup_free(&d->sources);
    d->sources = (lookup){0};
    d->era++;
}

void dialect_begin_check(dialect_session *d) {
    d->checks++;
    if (BUF_COUNT(d->source_list, void *) > MOST_SOURCES) dialect_drop_sources(d);
}

/* ---- Asking DuckDB ---- */

static uint64_t mix(uint64_t hash, str text) {
    return hash * 31 + (text.ptr ? smew_sql_hash(text.ptr, text.len) : 0);
}

static smew_status read_columns(query_statement *s, dialect_source *source, smew_error *err) {
    duckdb_prepared_statement prepared;
    smew_status rc = SMEW_OK;
    if (duckdb_prepare(s->con, source->query.ptr, &prepared)) {
        const char *problem = duckdb_prepare_error(prepared);
        rc = err_set(err, s->run->cancelled ? SMEW_CANCELLED : SMEW_INVALID, -1, "%s",
                     problem ? problem : "interrupted");
    }
    arena *a = &source->memory;
    source->count = rc ? 0 : duckdb_prepared_statement_column_count(prepared);
    source->columns = arena_alloc(a, source->count, sizeof *source->columns);
    for (size_t i = 0; source->columns && i < source->count; i++) {
        source_column *c = &source->columns[i];
        const char *name = duckdb_prepared_statement_column_name(prepared, i);
        c->name = arena_copy(a, str_of(name ? name : ""));
        c->type = dialect_type_of(duckdb_prepared_statement_column_logical_type(prepared, i), a);
        source->columns_hash =
            mix(mix(source->columns_hash, c->name), c->type.name ? str_of(c->type.name) : STR(""));
        source->columns_hash = mix(source->columns_hash, dialect_type_sql(c->type, a));
        duckdb_free((void *)name);
    }
    duckdb_destroy_prepare(&prepared);
    return !rc && a->failed ? err_no_memory(err) : rc;
}

#define FOUND_TABLE                                                                                          \
    "WITH found AS (SELECT database_oid, table_oid FROM system.main.duckdb_tables() WHERE $q ORDER BY "      \
    "temporary DESC, schema_name = current_schema() DESC LIMIT 1) "

/* A row for the table, and for each rule: its kind, its column's name, and its text or its key's name. */
static smew_status read_rules(query_statement *s, dialect_source *source, db_rows *out, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql,
                  FOUND_TABLE
                  "SELECT 'TABLE', '', '' FROM found"
                  " UNION ALL SELECT constraint_type, unnest(constraint_column_names), coalesce(expression, "
                  "constraint_index::VARCHAR)"
                  " FROM system.main.duckdb_constraints() JOIN found USING (database_oid, table_oid)",
                  source->table_filter);
    sqlbuf_raw(
        &sql,
        " UNION ALL SELECT unnest(['NOTE', 'REMARK']), column_name, unnest([" SQL_NOTE(
            "comment") ", " SQL_REMARK("comment") "])"
                                                  " FROM system.main.duckdb_columns() JOIN found USING "
                                                  "(database_oid, table_oid) WHERE comment IS NOT NULL");
    if (source->wants_rules)
        sqlbuf_raw(
            &sql,
            " UNION ALL SELECT if(is_generated, 'GENERATED', 'DEFAULT'), column_name, column_default"
            " FROM " DB_COLUMNS " JOIN found USING (database_oid, table_oid) WHERE "
            "column_default IS NOT NULL"
            " UNION ALL SELECT 'UNIQUE', trim(unnest(try_cast(expressions AS VARCHAR[])), '\"'), 'index ' || "
            "index_name"
            " FROM system.main.duckdb_indexes() JOIN found USING (database_oid, table_oid) WHERE is_unique");
    sqlbuf_raw(&sql, " ORDER BY 1, 3, 2");
    return db_query(s->con, &sql, &source->memory, out, err);
}

/* define.c writes these, for what a column's type in DuckDB does not tell. */
static void apply_check(source_column *c, str check) {
    bool is_char = str_starts_with(check, STR("(char_length("));
    const char *bound = strstr(check.ptr, ") <= ");
    char *end = NULL;
    unsigned long length = bound ? strtoul(bound + strlen(") <= "), &end, 10) : 0;
    if (length && strcmp(end, ")") == 0 && (is_char || str_starts_with(check, STR("(length(")))) {
        c->type.oid = is_char ? DIALECT_OID_CHAR : DIALECT_OID_VARCHAR;
        c->type.length = (uint32_t)length;
    }
    if (c->type.kind == DIALECT_JSON && str_starts_with(check, STR("json_valid(")))
        c->type.oid = DIALECT_OID_JSON;
    if (c->type.kind == DIALECT_TINYINT && strstr(check.ptr, "'tinyint(1)'")) c->type.precision = 1;
    c->is_stamped |= strstr(check.ptr, "'on update'") != NULL;
}

static void apply_rules(dialect_source *source, const db_rows *rules) {
    size_t key = 0;
    str key_name = {0};
    for (size_t row = 0; row < rules->rows; row++) {
        str kind = db_cell(rules, row, 0), name = db_cell(rules, row, 1), text = db_cell(rules, row, 2);
        source->rules_hash = mix(mix(mix(source->rules_hash, kind), name), text);
        source->has_checks |= text.ptr && tr_is_listed("CHECK,NOTE", kind);
        if (tr_is(kind, "UNIQUE") && !str_equal(text, key_name)) key++;
        if (tr_is(kind, "UNIQUE")) key_name = text;
        for (source_column *c = source->columns; text.ptr && c < source->columns + source->count; c++) {
            if (!str_equal_fold(c->name, name)) continue;
            if (tr_is(kind, "CHECK")) apply_check(c, text);
            if (tr_is(kind, "NOTE")) notes_apply(c->note = text, &c->type);
            if (tr_is(kind, "REMARK")) c->remark = text;
            if (tr_is(kind, "PRIMARY KEY")) c->keys |= 1;
            if (tr_is(kind, "UNIQUE") && key < MOST_KEYS) c->keys |= UINT64_C(1) << key;
            if (tr_is(kind, "DEFAULT")) c->default_sql = text;
            c->is_generated |= tr_is(kind, "GENERATED");
        }
    }
}

/* Whether a CHECK or a note could change how a column is described to the client. */
static bool may_have_declared_type(const dialect_source *source, bool is_mysql) {
    for (const source_column *c = source->columns; c < source->columns + source->count; c++)
        if (is_mysql ? dialect_is(c->type, DIALECT_TINYINT) ||
                           dialect_is_between(c->type, DIALECT_TIMESTAMP, DIALECT_TIME)
                     : dialect_is(c->type, DIALECT_TEXT) || dialect_is(c->type, DIALECT_JSON))
            return true;
    return false;
}

/* Preparing can read a file, so the guard sees the query first. A table that is to be written needs no right
 * to read. */
static smew_status ask(query_statement *s, dialect_source *source, const dialect_source *old,
                       smew_error *err) {
    db_rows rules = {0};
    smew_status rc = source->wants_rules ? read_rules(s, source, &rules, err) : SMEW_OK;
    if (!rc && !(rules.rows && s->session->rights != QUERY_RIGHTS_READ && s->head.kind == SMEW_SQL_INSERT))
        rc = guard_check_variant(s, source->query, err);
    if (!rc) rc = read_columns(s, source, err);
    bool is_as_before = old->is_known && !old->has_checks && old->era == source->era &&
                        old->columns_hash == source->columns_hash;
    if (!rc && !source->wants_rules && source->table_filter.len && !is_as_before &&
        may_have_declared_type(source, query_dialect(s->session) == SMEW_SQL_MYSQL))
        rc = read_rules(s, source, &rules, err);
    if (!rc) apply_rules(source, &rules);
    source->is_table = rules.rows > 0;
    if (!source->wants_rules && !source->has_checks) source->rules_hash = 0;
    return rc;
}

static smew_status refresh(query_statement *s, dialect_source *source, smew_error *err) {
    dialect_session *d = s->session->dialect;
    if (source->is_known && source->era == d->era &&
        (source->checked_in == d->checks ||
         (!store_is_lake(s->store) && watch_shapes_hold(store_watch(s->store), source->since)))) {
        source->checked_in = d->checks;
        return SMEW_OK;
    }
    dialect_source old = *source;
    *source = (dialect_source){.version = old.version,
                               .query = old.query,
                               .table_filter = old.table_filter,
                               .wants_rules = old.wants_rules,
                               .since = adapt_of(s)->since,
                               .era = d->era,
                               .checked_in = d->checks};
    smew_status rc = ask(s, source, &old, err);
    source->is_known = !rc;
    source->version += source->columns_hash != old.columns_hash || source->rules_hash != old.rules_hash;
    arena_adopt(&s->memory, &old.memory); /* the translation under way may still point there */
    return rc;
}

bool dialect_basis_holds(query_statement *s, dialect_basis *basis) {
    bool holds = !basis->is_for_one_run, was_reading = s->session->is_reading;
    smew_error ignored; /* translating again meets it again */
    s->session->dialect->checks++;
    for (const dialect_use *use = basis->uses; holds && use < basis->uses + basis->count; use++)
        holds = !refresh(s, use->source, &ignored) && use->source->version == use->version;
    if (!was_reading) guard_end_reading(s->session);
    return holds;
}

/* ---- For the translator ---- */

static dialect_source *find_source(translator *t, str query, str table_filter, bool with_rules) {
    dialect_session *d = t->session;
    const void *variety = with_rules ? d : NULL;
    dialect_source *source = lookup_get(&d->sources, variety, query);
    if (source) return source;
    if (!buf_reserve(&d->source_list, sizeof(void *)) ||
        !(source = calloc(1, sizeof *source + query.len + table_filter.len + 1)))
        return NULL;
    char *text = (char *)(source + 1);
    source->query = (str){memcpy(text, query.ptr, query.len), query.len};
    source->table_filter =
        (str){memcpy(text + query.len + 1, table_filter.ptr, table_filter.len), table_filter.len};
    source->wants_rules = with_rules;
    buf_write(&d->source_list, (const void *)&source, sizeof(void *));
    return lookup_add(&d->sources, variety, source->query, source) ? source : NULL;
}

typedef enum { OF_CATALOG, OF_CATALOG_WITH_RULES, OF_OUTSIDE } source_variety;

static dialect_source *describe(translator *t, str query, str table_filter, source_variety variety,
                                const node *at) {
    if (t->status) return NULL;
    smew_error failure;
    dialect_source *source = find_source(t, query, table_filter, variety == OF_CATALOG_WITH_RULES);
    bool is_noted = source && source->checked_in == t->session->checks;
    if (source && !is_noted && variety == OF_OUTSIDE) source->is_known = false;
    if (source ? refresh(t->s, source, &failure) : err_no_memory(&failure)) {
        tr_adopt_failure(t, &failure, at);
        return NULL;
    }
    if (!is_noted) PUSH(t->uses, (dialect_use){source, source->version});
    return source;
}

dialect_source *tr_describe(translator *t, str query, const node *at) {
    return describe(t, query, STR(""), OF_CATALOG, at);
}

dialect_source *tr_describe_anew(translator *t, str query, const node *at) {
    dialect_use_once(t);
    return describe(t, query, STR(""), OF_OUTSIDE, at);
}

dialect_source *tr_describe_table(translator *t, texts names, bool with_rules, const node *at) {
    if (t->status || !names.count) return NULL;
    const str *last = &names.items[names.count - 1];
    str place =
        names.count == 1 ? STR("in_search_path(database_name, schema_name)")
        : names.count == 2
            ? FILL("(lower(schema_name) = lower($1) AND database_name IN (current_database(), 'temp') OR"
                   " lower(database_name) = lower($1) AND schema_name = 'main')",
                   SQL("$s", last[-1]))
            : SQL("lower(database_name) = lower($s) AND lower(schema_name) = lower($s)", last[-2], last[-1]);
    return describe(t, SQL("SELECT * FROM $q", tr_path_sql(t, names)),
                    SQL("lower(table_name) = lower($s) AND $q", *last, place),
                    with_rules ? OF_CATALOG_WITH_RULES : OF_CATALOG, at);
}

static dialect_source *look_for(translator *t, texts names) {
    if (t->status) return NULL;
    dialect_source *source = tr_describe_table(t, names, false, NULL);
    if (t->status == SMEW_INVALID) t->status = SMEW_OK;
    return source;
}

dialect_source *tr_describe_if_there(translator *t, texts names) {
    dialect_use_once(t);
    return look_for(t, names);
}

static texts in_schema(translator *t, const char *schema, str name) {
    texts names = {0};
    PUSH(names, str_of(schema));
    PUSH(names, name);
    return names;
}

texts tr_locate(translator *t, texts names) {
    const buf *path = &t->session->path;
    if (names.count != 1 || !path->len) return names;
    texts found = in_schema(t, "temp", names.items[0]);
    for (const char *schema = path->ptr; !look_for(t, found); schema += strlen(schema) + 1) {
        if (schema == path->ptr + path->len) {
            dialect_use_once(t);
            return in_schema(t, path->ptr, names.items[0]);
        }
        if (schema != path->ptr) dialect_use_once(t); /* an earlier schema may yet get such a table */
        found = in_schema(t, schema, names.items[0]);
    }
    return found;
}

db_rows tr_list_indexes(translator *t, const dialect_source *table) {
    sqlbuf sql = {0};
    db_rows found = {0};
    smew_error failure;
    sqlbuf_format(&sql,
                  FOUND_TABLE
                  "SELECT database_name, schema_name, index_name, sql FROM system.main.duckdb_indexes() JOIN "
                  "found USING (database_oid, table_oid) WHERE sql IS NOT NULL",
                  table->table_filter);
    dialect_use_once(t);
    if (!db_query(t->s->con, &sql, &t->memory, &found, &failure)) return found;
    tr_adopt_failure(t, &failure, NULL);
    return (db_rows){0};
}

str tr_sequence_of(translator *t, const source_column *c) {
    str given = c->default_sql;
    if (!str_starts_with(given, STR("nextval('")) || given.ptr[given.len - 1] != ')') return (str){0};
    return tokens_unquote(&t->memory, (str){given.ptr + strlen("nextval("), given.len - strlen("nextval()")});
}

texts tr_path(translator *t, const node *path) {
    texts names = {0};
    EACH_CHILD (name, path) {
        PUSH(names, dialect_name(t, name));
    }
    str *schema = names.count > 1 && !t->is_mysql ? &names.items[names.count - 2] : NULL;
    if (schema && str_equal(*schema, STR("public"))) *schema = STR("main");
    if (schema && str_equal(*schema, STR("pg_temp"))) *schema = STR("temp");
    return names;
}

str tr_path_sql(translator *t, texts names) {
    texts quoted = {0};
    for (size_t i = 0; i < names.count; i++) PUSH(quoted, tr_quoted(t, names.items[i]));
    return tr_join(t, quoted, ".");
}
