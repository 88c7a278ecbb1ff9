/* schema.c: three queries describe a table, and give rows of the same shape on both kinds of backend. */
#include "shard/schema.h"

#include <stdlib.h>

#include "base/clock.h"
#include "shard/keys.h"

#define KEPT_FOR (5 * CLOCK_SECOND)

typedef struct schema_version {
    struct schema_version *older;
    const shard_table *table;
    arena memory;
} schema_version;

enum { TABLE_NAME, TABLE_HAS_DEPENDENTS, TABLE_HAS_TRANSACTIONS };
enum {
    NAME,
    TYPE,
    CHARSET,
    COLLATION,
    LOCALE,
    NONDETERMINISTIC,
    NULLABLE,
    GENERATED,
    INVISIBLE,
    AUTO_INCREMENT,
    PRIMARY,
    DEFAULT_SQL,
    IS_ENUM
};
enum { INDEX_NAME, INDEX_IS_UNIQUE, INDEX_HAS_KEY };

/* $q is a string: the table's name, after the key's where there are two. */
typedef struct {
    const char *table, *columns, *indexes;
} schema_queries;

static const schema_queries postgres_queries = {
    "SELECT relname, EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)"
    " OR EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid), true FROM pg_class c, (SELECT $q::text) "
    "w(name)"
    " WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(relname) = lower(w.name) AND "
    "pg_table_is_visible(c.oid)"
    " ORDER BY relname = w.name DESC, relname DESC LIMIT 1",

    "SELECT attname, format_type(atttypid, atttypmod), '', coalesce(collname, ''),"
    " CASE coalesce(nullif(collprovider::text, 'd'), d->>'datlocprovider', 'c')"
    "  WHEN 'i' THEN 'icu:' || coalesce(to_jsonb(k)->>'colliculocale', to_jsonb(k)->>'colllocale', "
    "d->>'daticulocale',"
    "   d->>'datlocale', collcollate) WHEN 'b' THEN 'C' ELSE coalesce(nullif(collcollate, ''), "
    "d->>'datcollate') END,"
    " NOT collisdeterministic, NOT attnotnull, attgenerated <> '', false,"
    " attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE '%nextval(%',"
    " EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY "
    "(indkey[0:indnkeyatts - 1])), pg_get_expr(adbin, adrelid),"
    " EXISTS (SELECT FROM pg_enum WHERE enumtypid = atttypid)"
    " FROM pg_attribute LEFT JOIN pg_collation k ON k.oid = attcollation"
    " LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum"
    " LEFT JOIN (SELECT to_jsonb(b) FROM pg_database b WHERE datname = current_database()) b(d) ON "
    "collprovider = 'd'"
    " WHERE attrelid = quote_ident($q)::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",

    "SELECT relname, indisunique OR indisexclusion, NOT indisexclusion AND EXISTS (SELECT FROM pg_attribute"
    "  WHERE attrelid = indrelid AND attname = $q AND attnum = ANY (indkey[0:indnkeyatts - 1]))"
    " FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = quote_ident($q)::regclass ORDER "
    "BY 1"};

static const schema_queries mysql_queries = {
    "SELECT t.table_name, EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = "
    "DATABASE()"
    "  AND event_object_table = t.table_name) OR EXISTS (SELECT 1 FROM "
    "information_schema.referential_constraints"
    "  WHERE constraint_schema = DATABASE() AND referenced_table_name = t.table_name), coalesce(e.xa, 'YES') "
    "= 'YES'"
    " FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine, "
    "(SELECT $q AS name) w"
    " WHERE t.table_schema = DATABASE() AND lower(t.table_name) = lower(w.name)"
    " ORDER BY CAST(t.table_name AS BINARY) = CAST(w.name AS BINARY) DESC, 1 LIMIT 1",

    "SELECT column_name, column_type, character_set_name, collation_name, '', 0, is_nullable = 'YES',"
    " generation_expression <> '', extra LIKE '%INVISIBLE%', extra LIKE '%auto_increment%' OR column_default "
    "LIKE 'nextval(%',"
    " column_key = 'PRI', IF(column_default IS NULL OR VERSION() LIKE '%MariaDB%' OR extra LIKE "
    "'%DEFAULT_GENERATED%',"
    " column_default, QUOTE(column_default)), 0 FROM information_schema.columns WHERE table_schema = "
    "DATABASE() "
    "AND table_name = $q"
    " ORDER BY ordinal_position",

    "SELECT index_name, min(non_unique) = 0, max(column_name = $q AND sub_part IS NULL) FROM "
    "information_schema.statistics"
    " WHERE table_schema = DATABASE() AND table_name = $q GROUP BY index_name ORDER BY 1"};

typedef struct {
    shard_link *link;
    shard_table *table;
    const schema_queries *queries;
    arena *memory;
} schema_reader;

static bool is_true(str cell) { return cell.len && (*cell.ptr == 't' || *cell.ptr == '1'); }
static str or_empty(str cell) { return cell.ptr ? cell : STR(""); }

/* The serial is a hash of every answer. */
static smew_status ask(const schema_reader *r, const char *query, str first, str second, shard_rows *out,
                       smew_error *err) {
    sqlbuf sql = {0}, strings[2] = {0};
    shard_put_string(&strings[0], r->table->dialect, first);
    shard_put_string(&strings[1], r->table->dialect, second);
    sqlbuf_template(&sql, query, sqlbuf_part(&sql, &strings[0]), sqlbuf_part(&sql, &strings[1]));
    sqlbuf_free(&strings[0]);
    sqlbuf_free(&strings[1]);
    if (link_fetch(r->link, &sql, r->memory, out, err)) return shard_failure(err);
    for (size_t i = 0; i < out->rows * out->columns; i++)
        r->table->serial =
            r->table->serial * 31 + smew_sql_hash(or_empty(out->cells[i]).ptr, out->cells[i].len);
    return SMEW_OK;
}

/* The query is not run, since even with LIMIT 0 a view may call its functions. Frees *sql. */
static smew_status read_fields(const schema_reader *r, sqlbuf *sql, shard_column *columns, size_t count,
                               smew_error *err) {
    const char *text;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc) rc = link_describe(r->link, str_of(text), NULL, 0, err);
    sqlbuf_free(sql);
    if (rc) return rc;
    const shard_reply *reply = link_reply(r->link);
    const shard_field *fields = shard_copy_fields(reply->fields, reply->field_count, r->memory);
    for (size_t i = 0; fields && i < count && i < reply->field_count; i++) columns[i].field = fields[i];
    return fields ? SMEW_OK : err_no_memory(err);
}

static smew_status read_columns(const schema_reader *r, smew_error *err) {
    shard_table *table = r->table;
    shard_rows found;
    if (ask(r, r->queries->columns, table->name, STR(""), &found, err)) return shard_failure(err);
    shard_column *columns = arena_alloc(r->memory, found.rows, sizeof *columns);
    if (!columns) return err_no_memory(err);
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "SELECT ");
    for (size_t i = 0; i < found.rows; i++) {
        const str *row = shard_row(&found, i);
        columns[i] = (shard_column){.name = row[NAME],
                                    .type = or_empty(row[TYPE]),
                                    .default_sql = or_empty(row[DEFAULT_SQL]),
                                    .charset = or_empty(row[CHARSET]),
                                    .collation = or_empty(row[COLLATION]),
                                    .locale = or_empty(row[LOCALE]),
                                    .is_nondeterministic = is_true(row[NONDETERMINISTIC]),
                                    .is_nullable = is_true(row[NULLABLE]),
                                    .is_generated = is_true(row[GENERATED]),
                                    .is_invisible = is_true(row[INVISIBLE]),
                                    .is_auto_increment = is_true(row[AUTO_INCREMENT]),
                                    .is_enum = is_true(row[IS_ENUM]),
                                    .is_primary = is_true(row[PRIMARY])};
        if (i) sqlbuf_raw(&sql, ", ");
        shard_put_name(&sql, table->dialect, row[NAME]);
    }
    sqlbuf_raw(&sql, " FROM ");
    shard_put_name(&sql, table->dialect, table->name);
    if (read_fields(r, &sql, columns, found.rows, err)) return shard_failure(err);
    table->columns = columns;
    table->column_count = found.rows;
    return SMEW_OK;
}

static void note_fault(const schema_reader *r, const char *before, str name, const char *after) {
    if (!r->table->key) return;
    buf fault = {0};
    buf_printf(&fault, "%s%.*s%s", before, STR_ARG(name), after);
    r->table->write_fault = buf_keep(&fault, r->memory).ptr;
}

static smew_status read_indexes(const schema_reader *r, smew_error *err) {
    shard_table *table = r->table;
    shard_rows found;
    if (ask(r, r->queries->indexes, table->key ? table->key->name : STR(""), table->name, &found, err))
        return shard_failure(err);
    str *names = arena_alloc(r->memory, found.rows, sizeof *names);
    for (size_t i = 0; names && i < found.rows; i++) {
        const str *row = shard_row(&found, i);
        names[i] = row[INDEX_NAME];
        if (is_true(row[INDEX_IS_UNIQUE]) && !is_true(row[INDEX_HAS_KEY]))
            note_fault(r, "its unique key ", names[i],
                       " omits the shard key, so it would hold only within each shard");
    }
    table->indexes = names;
    table->index_count = found.rows;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].is_auto_increment)
            note_fault(r, "its column ", table->columns[i].name,
                       " is auto-increment, so shards would give the same values");
    return r->memory->failed ? err_no_memory(err) : SMEW_OK;
}

smew_status schema_read(shard_cluster *cluster, shard_link *link, const shard_map *map, arena *a,
                        const shard_table **out, smew_error *err) {
    const shard_address *address = &link_backend(link)->address;
    shard_table *table = arena_alloc(a, 1, sizeof *table);
    if (!(*out = table)) return err_no_memory(err);
    *table = (shard_table){.map = map, .dialect = address->dialect};
    schema_reader r = {link, table, table->dialect == SMEW_SQL_MYSQL ? &mysql_queries : &postgres_queries, a};
    shard_rows found;
    if (ask(&r, r.queries->table, map->name, STR(""), &found, err)) return shard_failure(err);
    if (!found.rows)
        return err_set(err, SMEW_INVALID, -1,
                       "Catalog Error: Table with name %.*s does not exist on backend \"%s\"",
                       STR_ARG(map->name), address->name);
    table->name = found.cells[TABLE_NAME];
    table->has_dependents = is_true(found.cells[TABLE_HAS_DEPENDENTS]);
    if (read_columns(&r, err)) return shard_failure(err);
    if (map->method && !(table->key = shard_find_column(table, map->key)))
        return err_set(err, SMEW_INVALID, -1,
                       "the table %.*s on backend \"%s\" has no column %.*s, which --shard gives as its key",
                       STR_ARG(table->name), address->name, STR_ARG(map->key));
    if (!is_true(found.cells[TABLE_HAS_TRANSACTIONS]))
        note_fault(&r, "its storage engine has no XA transactions", STR(""), "");
    if (read_indexes(&r, err)) return shard_failure(err);
    return table->key ? keys_prepare(cluster, link, table, a, err) : SMEW_OK;
}

/* ---- The cache ---- */

shard_set schema_sources(const shard_cluster *cluster, const shard_map *map) {
    shard_set mysql = cluster_speaking(cluster, map->backends, SMEW_SQL_MYSQL);
    return mysql ? mysql : map->backends;
}

static smew_status read_version(shard_cluster *cluster, const shard_map *map, schema_version *version,
                                smew_error *err) {
    shard_set sources = schema_sources(cluster, map);
    shard_link *link;
    smew_error unreached;
    smew_status rc = cluster_take_any(cluster, sources, &link, err);
    bool is_second_best = rc && sources != map->backends &&
                          !cluster_take_any(cluster, map->backends & ~sources, &link, &unreached);
    if (is_second_best) unreached = *err;
    if (link) rc = schema_read(cluster, link, map, &version->memory, &version->table, err);
    backend_give_back(link);
    if (rc || !is_second_best || version->table->key_kind == SHARD_KEY_INTEGER) return rc;
    *err = unreached;
    return shard_failure(err);
}

static void free_version(schema_version *version) {
    if (version) arena_free(&version->memory);
    free(version);
}

/* Under the lock. Takes over `fresh`. */
static const shard_table *keep_version(schema_slot *slot, schema_version *fresh) {
    assert(fresh->table);
    for (const schema_version *known = slot->versions; known; known = known->older) {
        if (known->table->serial != fresh->table->serial) continue;
        free_version(fresh);
        return known->table;
    }
    fresh->older = slot->versions;
    slot->versions = fresh;
    return fresh->table;
}

smew_status schema_find(shard_cluster *cluster, const shard_map *map, schema_slot *slot,
                        const shard_table **out, smew_error *err) {
    int64_t now = clock_micros();
    pthread_mutex_lock(&slot->lock);
    uint64_t era = slot->era;
    bool is_current = (*out = slot->table) && now - slot->read_at < KEPT_FOR;
    if (!is_current) slot->read_at = now; /* so that others go on with the old one meanwhile */
    pthread_mutex_unlock(&slot->lock);
    if (is_current) return SMEW_OK;

    schema_version *fresh = calloc(1, sizeof *fresh);
    smew_status rc = fresh ? read_version(cluster, map, fresh, err) : err_no_memory(err);
    if (rc) free_version(fresh);
    if (rc && rc != SMEW_INVALID) return *out ? SMEW_OK : rc;
    pthread_mutex_lock(&slot->lock);
    *out = rc ? NULL : keep_version(slot, fresh);
    if (slot->era == era) slot->table = *out;
    pthread_mutex_unlock(&slot->lock);
    return rc;
}

void schema_forget(schema_slot *slot) {
    pthread_mutex_lock(&slot->lock);
    slot->table = NULL;
    slot->era++;
    pthread_mutex_unlock(&slot->lock);
}

void schema_close(schema_slot *slot) {
    for (schema_version *version; (version = slot->versions); free_version(version))
        slot->versions = version->older;
}
