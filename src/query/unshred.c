#include "query/unshred.h"

#include <stdlib.h>

#include "base/json_text.h"
#include "shred/numeral.h"
#include "shred/plan.h"
#include "shred/record.h"

enum { PIECE_BYTES = 64 << 10, GUESSED_LEVELS = 15 };

/* A key of the output. The columns' keys stay; those that only _extra names last for one row. */
typedef struct member {
    struct member *parent;
    str key, quoted;

    uint64_t row; /* the rest is about this row */
    struct member *first, *last, *next;
    const query_values *column;
    str extra;
} member;

struct unshredder {
    query_result *result;
    size_t next_row;
    uint64_t row_stamp;
    member root, **leaves; /* a leaf for each column; NULL for _extra */
    lookup by_key, by_name, row_keys;
    arena memory, row_memory;
    shred_builder builder;
    json_reader reader;
    buf scratch, extra, prefix;
};

void unshred_free(unshredder *u) {
    if (!u) return;
    query_result_free(u->result);
    lookup_free(&u->by_key);
    lookup_free(&u->by_name);
    lookup_free(&u->row_keys);
    arena_free(&u->memory);
    arena_free(&u->row_memory);
    builder_free(&u->builder);
    buf *buffers[] = {&u->reader.string, &u->reader.compact, &u->scratch, &u->extra, &u->prefix};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    free(u);
}

static member *find_or_add(unshredder *u, member *parent, str key, bool for_one_row) {
    lookup *keys = for_one_row ? &u->row_keys : &u->by_key;
    arena *memory = for_one_row ? &u->row_memory : &u->memory;
    member *m = lookup_get(&u->by_key, parent, key);
    if (m || (m = lookup_get(&u->row_keys, parent, key))) return m;
    u->scratch.len = 0;
    json_put_string(&u->scratch, key);
    if (!(m = arena_raw(memory, 1, sizeof *m))) return NULL;
    *m = (member){
        .parent = parent, .key = arena_copy(memory, key), .quoted = arena_copy(memory, buf_str(&u->scratch))};
    if (memory->failed || u->scratch.failed || !lookup_add(keys, parent, m->key, m)) memory->failed = true;
    return memory->failed ? NULL : m;
}

/* Also lists the leaf and the objects above it by their dotted names, which is how _extra knows them. */
static member *add_path(unshredder *u, const str *path, size_t len) {
    member *m = &u->root;
    u->prefix.len = 0;
    for (size_t i = 0; i < len && (m = find_or_add(u, m, path[i], false)); i++) {
        if (i) buf_put(&u->prefix, '.');
        buf_append(&u->prefix, path[i]);
        if (lookup_get(&u->by_name, NULL, buf_str(&u->prefix))) continue;
        u->memory.failed |= !lookup_add(&u->by_name, NULL, arena_copy(&u->memory, buf_str(&u->prefix)), m);
    }
    return m;
}

static smew_status read_paths(query_session *session, const store_name *table, arena *a, lookup *paths,
                              smew_error *err) {
    sqlbuf sql = {0};
    db_rows found, keys = {0};
    sqlbuf_format(&sql,
                  "SELECT table_name FROM duckdb_tables() WHERE database_name = $s AND schema_name = '_smew'",
                  table->catalog);
    smew_status rc = query_fetch(session, &sql, a, &found, err);
    if (rc || !found.rows) return rc;
    sqlbuf_format(&sql, "SELECT column_name, unnest(path) FROM $i._smew.columns", table->catalog);
    table_put_key(&sql, table);
    sqlbuf_raw(&sql, " AND column_name IS NOT NULL");
    rc = query_fetch(session, &sql, a, &keys, err);
    str *flat = arena_raw(a, keys.rows, sizeof *flat);
    db_rows *path = NULL;
    for (size_t i = 0; !rc && flat && i < keys.rows; i++) {
        str name = db_cell(&keys, i, 0);
        if (!path || !str_equal(name, db_cell(&keys, i - 1, 0))) {
            if (!(path = arena_alloc(a, 1, sizeof *path)) || !lookup_add(paths, NULL, name, path))
                return err_no_memory(err);
            path->cells = &flat[i];
        }
        path->cells[path->rows++] = db_cell(&keys, i, 1);
    }
    return !rc && !flat ? err_no_memory(err) : rc;
}

/* A lake's VARIANT companion only repeats its source. */
static smew_status put_select(sqlbuf *sql, query_session *session, const store_name *table, arena *a,
                              smew_error *err) {
    sqlbuf query = {0};
    db_rows companions;
    str name = table_quote_name(table, a);
    sqlbuf_format(
        &query,
        "WITH c AS (FROM (DESCRIBE $q)) SELECT column_name FROM c WHERE column_type = 'VARIANT' AND "
        "lower(column_name) IN (SELECT lower(column_name) || '_variant' FROM c) AND "
        "$s IN (SELECT database_name FROM duckdb_databases() WHERE type = 'ducklake')",
        name, table->catalog);
    smew_status rc = query_fetch(session, &query, a, &companions, err);
    sqlbuf_raw(sql, "SELECT *");
    for (size_t i = 0; !rc && i < companions.rows; i++)
        sqlbuf_format(sql, "$q$i$q", i ? STR(", ") : STR(" EXCLUDE ("), companions.cells[i],
                      i + 1 == companions.rows ? STR(")") : STR(""));
    sqlbuf_format(sql, " FROM $q", name);
    return rc;
}

static smew_status open_table(unshredder *u, query_session *session, const store_name *table, lookup *paths,
                              smew_error *err) {
    sqlbuf sql = {0};
    const char *text;
    smew_status rc = read_paths(session, table, &u->memory, paths, err);
    if (!rc) rc = put_select(&sql, session, table, &u->memory, err);
    if (!rc) rc = sqlbuf_finish(&sql, &text, err);
    if (!rc) rc = query_run(session, str_of(text), &u->result, err);
    sqlbuf_free(&sql);
    if (rc) return rc;

    u->leaves = arena_alloc(&u->memory, u->result->column_count, sizeof *u->leaves);
    for (size_t i = 0; u->leaves && i < u->result->column_count; i++) {
        const query_values *c = &u->result->columns[i];
        const db_rows *path = lookup_get(paths, NULL, c->name);
        if (str_equal(c->name, SHRED_EXTRA) && c->kind == VALUES_JSON) continue;
        u->leaves[i] = path ? add_path(u, path->cells, path->rows) : add_path(u, &c->name, 1);
    }
    return u->memory.failed || u->prefix.failed ? err_no_memory(err) : SMEW_OK;
}

smew_status unshred_open(query_session *session, const store_name *table, unshredder **out, smew_error *err) {
    unshredder *u = calloc(1, sizeof *u);
    if (!u) return err_no_memory(err);
    u->reader = (json_reader){.builder = &u->builder, .scan = scan_best()};
    lookup paths = {0};
    smew_status rc = open_table(u, session, table, &paths, err);
    lookup_free(&paths);
    if (rc) unshred_free(u);
    *out = rc ? NULL : u;
    return rc;
}

/* Puts the member, and the objects above it, in this row's record. */
static member *use(unshredder *u, member *m) {
    if (m->row == u->row_stamp) return m;
    *m = (member){m->parent, m->key, m->quoted, .row = u->row_stamp};
    if (!m->parent) return m;
    member *parent = use(u, m->parent);
    *(parent->last ? &parent->last->next : &parent->first) = m;
    return parent->last = m;
}

/* Goes as far as the columns show the way, and takes each further dot for a level of nesting. */
static member *place_of(unshredder *u, str name) {
    member *m = NULL;
    str known = name;
    for (const char *dot;
         !(m = lookup_get(&u->by_name, NULL, known)) && (dot = memrchr(known.ptr, '.', known.len));)
        known = str_between(known.ptr, dot);
    if (m && known.len == name.len) return m;
    str rest = m ? str_skip(name, known.len + 1) : name;
    if (!m) m = &u->root;
    bool more = true;
    for (int depth = 0; more && m && depth < GUESSED_LEVELS; depth++)
        m = find_or_add(u, m, str_take_until(&rest, '.', &more), true);
    return more && m ? find_or_add(u, m, rest, true) : m;
}

/* False if it is not an object, which only an UPDATE can cause. */
static bool put_back(unshredder *u, const char *p) {
    json_reader *r = &u->reader;
    if (*p != '{') return false;
    for (p++; *p == '"'; p += *p == ',') {
        str name;
        const char *value = json_read_key(r, p, &name);
        member *m = value ? place_of(u, name) : NULL;
        if (!m || !(p = json_read_compact(r, value, 0, NULL))) return false;
        use(u, m)->extra = str_between(value, p);
    }
    return true;
}

/* Whether _extra has the column's own value, with the digits that a DOUBLE could not hold. */
static bool has_more_digits(unshredder *u, const member *m, str stored) {
    shred_builder *b = &u->builder;
    b->cells.len = b->elements.len = 0;
    if (!record_read_value(&u->reader, m->extra.ptr, b->bare, 0) || !b->cells.len) return false;
    shred_kind kind = BUF_ITEMS(b->cells, shred_cell)->value.kind;
    if (kind == KIND_LONG_DOUBLE_LIST) return m->column->type == DUCKDB_TYPE_LIST;
    return kind == KIND_LONG_DOUBLE && m->column->type == DUCKDB_TYPE_DOUBLE &&
           numeral_nearest_double(m->extra) == numeral_nearest_double(stored);
}

static bool is_timestamp(duckdb_type type) {
    return type == DUCKDB_TYPE_TIMESTAMP || type == DUCKDB_TYPE_TIMESTAMP_NS ||
           type == DUCKDB_TYPE_TIMESTAMP_MS || type == DUCKDB_TYPE_TIMESTAMP_S;
}

/* Times are UTC instants, so they are written as RFC 3339 with a Z. */
static void put_stored(const unshredder *u, const query_values *c, buf *out) {
    size_t start = out->len, space = start + strlen("\"2026-01-02");
    values_put_json(out, c, u->next_row);
    if (!is_timestamp(c->type) || out->len <= space || out->ptr[space] != ' ' ||
        !ascii_is_digit(out->ptr[space + 1]))
        return;
    out->ptr[space] = 'T';
    out->ptr[out->len - 1] = 'Z';
    buf_put(out, '"');
}

static void put_key(const unshredder *u, const member *m, size_t prefix_start, buf *out) {
    if (out->len && out->ptr[out->len - 1] != '{') buf_put(out, ',');
    if (u->prefix.len > prefix_start) {
        buf_put(out, '"');
        buf_append(out, str_skip(buf_str(&u->prefix), prefix_start));
    }
    buf_append(out, str_skip(m->quoted, u->prefix.len > prefix_start));
    buf_put(out, ':');
}

/* A value that another displaced comes first under the same key, as it did in the input. */
static void put_values(unshredder *u, const member *m, size_t prefix_start, buf *out) {
    if (m->extra.ptr) {
        put_key(u, m, prefix_start, out);
        buf_append(out, m->extra);
        u->scratch.len = 0;
        if (m->column) put_stored(u, m->column, &u->scratch);
        if (!m->column || has_more_digits(u, m, str_of(buf_cstr(&u->scratch)))) return;
    }
    put_key(u, m, prefix_start, out);
    put_stored(u, m->column, out);
}

/* A key that has both a value and members cannot be an object too, so its members get dotted keys. */
static void put_members(unshredder *u, const member *object, size_t prefix_start, buf *out) {
    size_t prefix_len = u->prefix.len;
    for (const member *m = object->first; m; m = m->next, u->prefix.len = prefix_len) {
        if (m->column || m->extra.ptr) {
            put_values(u, m, prefix_start, out);
            if (!m->first) continue;
            buf_write(&u->prefix, m->quoted.ptr + 1, m->quoted.len - 2);
            buf_put(&u->prefix, '.');
            put_members(u, m, prefix_start, out);
        } else {
            put_key(u, m, prefix_start, out);
            buf_put(out, '{');
            put_members(u, m, prefix_len, out);
            buf_put(out, '}');
        }
    }
}

static smew_status take_extra(unshredder *u, const query_values *extra, smew_error *err) {
    lookup_free(&u->row_keys);
    arena_reset(&u->row_memory);
    u->extra.len = 0;
    values_put_json(&u->extra, extra, u->next_row);
    str text = {NULL, u->extra.len};
    if (!buf_push(&u->extra, SCAN_PADDING)) return err_no_memory(err);
    text.ptr = u->extra.ptr;
    u->reader.end = text.ptr + text.len;
    smew_status rc = builder_begin(&u->builder, err);
    member *whole = rc || put_back(u, text.ptr) ? NULL : find_or_add(u, &u->root, SHRED_EXTRA, true);
    if (whole) use(u, whole)->extra = text;
    return !rc && u->row_memory.failed ? err_no_memory(err) : rc;
}

static smew_status put_row(unshredder *u, buf *out, smew_error *err) {
    const query_values *extra = NULL;
    u->row_stamp++;
    use(u, &u->root);
    for (size_t i = 0; i < u->result->column_count; i++) {
        const query_values *c = &u->result->columns[i];
        if (values_is_null(c, u->next_row)) continue;
        if (u->leaves[i])
            use(u, u->leaves[i])->column = c;
        else
            extra = c;
    }
    smew_status rc = extra ? take_extra(u, extra, err) : SMEW_OK;
    if (rc) return rc;
    u->prefix.len = 0;
    buf_put(out, '{');
    put_members(u, &u->root, 0, out);
    buf_append(out, STR("}\n"));
    return out->failed || u->prefix.failed || u->scratch.failed ? err_no_memory(err) : SMEW_OK;
}

smew_status unshred_next(unshredder *u, buf *out, smew_error *err) {
    smew_status rc = SMEW_OK;
    if (u->next_row == u->result->rows) {
        u->next_row = 0;
        rc = query_result_next(u->result, err);
    }
    for (size_t start = out->len; !rc && u->next_row < u->result->rows && out->len - start < PIECE_BYTES;
         u->next_row++)
        rc = put_row(u, out, err);
    return rc;
}
