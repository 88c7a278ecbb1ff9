#include "gateway/arweave/live.h"

#include <openssl/sha.h>
#include <sqlite3.h>

#include "base/clock.h"
#include "base/sqlbuf.h"

enum { BUSY_MILLISECONDS = 5000, STEPS_BETWEEN_CHECKS = 100000 };
/* Up to this many rows, it is quicker to start from a tag than to walk the rows in order and test each. */
enum { RARE_TAG_ROWS = 2000 };

typedef struct {
    row_source source;
    bool is_item;
    const char *file, *table, *tags, *tag_owner, *tag_index;
    const char *root; /* of a new table: the id whose index its rows take */
} live_table;

static const live_table tables[] = {
    {SOURCE_NEW, false, "main", "new_transactions", "new_transaction_tags", "transaction_id",
     "transaction_tag_index", "id"},
    {SOURCE_NEW, true, "bundles", "new_data_items", "new_data_item_tags", "data_item_id",
     "data_item_tag_index", "root_transaction_id"},
    {SOURCE_STABLE, false, "main", "stable_transactions", "stable_transaction_tags", "transaction_id",
     "transaction_tag_index", NULL},
    {SOURCE_STABLE, true, "bundles", "stable_data_items", "stable_data_item_tags", "data_item_id",
     "data_item_tag_index", NULL},
};

/* What follows ROW_INDEXED_AT, in the order of a row, for base transactions and for data items. */
static const char *const columns[2] = {
    "NULL, NULL, NULL, NULL, NULL, t.id, owner_address, target, NULL, NULL, last_tx, signature, quantity, "
    "reward, "
    "data_size, content_type",
    "signature_type, signature_offset, signature_size, owner_offset, owner_size, t.id, owner_address, "
    "target, "
    "parent_id, NULL, anchor, signature, NULL, NULL, data_size, content_type"};
static const char *const key_columns[ROW_KEYS] = {"t.id", "owner_address", "target", "parent_id"};

/* A statement being built. Numbers are smew's own, and go in its text. */
typedef struct {
    sqlbuf sql;
    buf blobs; /* str */
} live_sql;

static smew_status fail(const live_files *l, smew_error *err) {
    if (sqlite3_errcode(l->db) == SQLITE_INTERRUPT)
        return err_set(err, SMEW_CANCELLED, -1, "the query ran past its time limit");
    return err_set(err, SMEW_IO, -1, "could not read the gateway's SQLite files: %s", sqlite3_errmsg(l->db));
}

static int is_late(void *l) { return clock_micros() > ((const live_files *)l)->deadline; }

static smew_status prepare(live_files *l, live_sql *s, sqlite3_stmt **out, smew_error *err) {
    const char *text;
    *out = NULL;
    smew_status rc =
        s->blobs.failed || l->memory->failed ? err_no_memory(err) : sqlbuf_finish(&s->sql, &text, err);
    if (!rc && sqlite3_prepare_v2(l->db, text, -1, out, NULL)) rc = fail(l, err);
    const str *blobs = BUF_ITEMS(s->blobs, str);
    for (size_t i = 0; !rc && i < BUF_COUNT(s->blobs, str); i++)
        if (sqlite3_bind_blob64(*out, (int)i + 1, blobs[i].ptr, blobs[i].len, SQLITE_STATIC))
            rc = fail(l, err);
    sqlbuf_free(&s->sql);
    buf_free(&s->blobs);
    return rc;
}

/* Whether there is a row. If not, *rc says whether that is a failure. */
static bool step(live_files *l, sqlite3_stmt *statement, smew_status *rc, smew_error *err) {
    int outcome = *rc ? SQLITE_DONE : sqlite3_step(statement);
    if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) *rc = fail(l, err);
    return outcome == SQLITE_ROW;
}

smew_status live_open(live_files *l, const char *folder, smew_error *err) {
    if (!folder) return SMEW_OK;
    buf path = {0};
    buf_printf(&path, "%s/core.db", folder);
    bool is_open =
        !sqlite3_open_v2(buf_cstr(&path), &l->db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
    path.len = 0;
    buf_printf(&path, "%s/bundles.db", folder);
    sqlbuf sql = {0};
    const char *text;
    /* A transaction takes its snapshot of a file when it first reads it. */
    sqlbuf_format(&sql,
                  "ATTACH $s AS bundles; BEGIN; SELECT 1 FROM bundles.wallets LIMIT 1; SELECT 1 FROM "
                  "main.wallets LIMIT 1",
                  buf_str(&path));
    smew_status rc = path.failed ? err_no_memory(err) : sqlbuf_finish(&sql, &text, err);
    if (!rc && (!is_open || sqlite3_busy_timeout(l->db, BUSY_MILLISECONDS) ||
                sqlite3_exec(l->db, text, NULL, NULL, NULL)))
        rc = fail(l, err);
    if (!rc) sqlite3_progress_handler(l->db, STEPS_BETWEEN_CHECKS, is_late, l);
    sqlbuf_free(&sql);
    buf_free(&path);
    return rc;
}

void live_close(live_files *l) {
    sqlite3_close(l->db);
    l->db = NULL;
}

static str view(sqlite3_stmt *statement, int column) {
    if (sqlite3_column_type(statement, column) == SQLITE_NULL) return (str){0};
    const char *bytes = sqlite3_column_blob(statement, column);
    return bytes ? (str){bytes, (size_t)sqlite3_column_bytes(statement, column)} : STR("");
}

static str keep(live_files *l, sqlite3_stmt *statement, int column) {
    str bytes = view(statement, column);
    return bytes.ptr ? arena_copy(l->memory, bytes) : bytes;
}

static void put_blob(live_sql *s, str bytes) {
    sqlbuf_raw(&s->sql, "?");
    buf_write(&s->blobs, &bytes, sizeof bytes);
}

static str hash_of(live_files *l, str bytes) {
    uint8_t *hash = arena_raw(l->memory, SHA_DIGEST_LENGTH, 1);
    return hash ? (str){(char *)SHA1((const uint8_t *)bytes.ptr, bytes.len, hash), SHA_DIGEST_LENGTH}
                : STR("");
}

static void put_set(live_files *l, live_sql *s, const char *column, const value_set *set, bool is_hashed) {
    if (!set->is_given) return;
    sqlbuf_format(&s->sql, " AND $q IN (", str_of(column));
    for (size_t i = 0; i < set->count; i++) {
        if (i) sqlbuf_raw(&s->sql, ", ");
        put_blob(s, is_hashed ? hash_of(l, set->values[i]) : set->values[i]);
    }
    sqlbuf_raw(&s->sql, ")");
}

/* A plus keeps SQLite from starting at the tag. */
static void put_tag_rows(live_files *l, live_sql *s, const live_table *t, const arweave_query *q,
                         const tag_filter *tag, bool starts_at_tag) {
    sqlbuf_format(&s->sql, " FROM $q.$q AS tag WHERE true", str_of(t->file), str_of(t->tags));
    put_set(l, s, starts_at_tag ? "tag_name_hash" : "+tag_name_hash", &(value_set){true, &tag->name, 1},
            true);
    put_set(l, s, starts_at_tag ? "tag_value_hash" : "+tag_value_hash", &tag->values, true);
    if (starts_at_tag && !t->root)
        sqlbuf_format(&s->sql, " AND tag.height BETWEEN $d AND $d", q->low, q->high);
}

static smew_status find_rare_tag(live_files *l, const live_table *t, const arweave_query *q,
                                 const tag_filter **out, smew_error *err) {
    smew_status rc = SMEW_OK;
    *out = NULL;
    for (size_t i = 0; i < q->tag_count && !rc && !*out && !q->keys[ROW_ID].is_given; i++) {
        live_sql s = {0};
        sqlite3_stmt *statement;
        sqlbuf_raw(&s.sql, "SELECT 1");
        put_tag_rows(l, &s, t, q, &q->tags[i], true);
        sqlbuf_format(&s.sql, " LIMIT 1 OFFSET $d", (int64_t)RARE_TAG_ROWS);
        rc = prepare(l, &s, &statement, err);
        if (!step(l, statement, &rc, err)) *out = &q->tags[i];
        sqlite3_finalize(statement);
    }
    return rc;
}

static void put_filters(live_files *l, live_sql *s, const live_table *t, const arweave_query *q,
                        const tag_filter *rare) {
    for (size_t i = 0; i < ROW_KEYS; i++) put_set(l, s, key_columns[i], &q->keys[i], false);
    if (rare) {
        sqlbuf_format(&s->sql, " AND t.id IN (SELECT $q", str_of(t->tag_owner));
        put_tag_rows(l, s, t, q, rare, true);
        sqlbuf_raw(&s->sql, ")");
    }
    for (const tag_filter *tag = q->tags; tag < q->tags + q->tag_count; tag++) {
        sqlbuf_raw(&s->sql, " AND EXISTS (SELECT 1");
        put_tag_rows(l, s, t, q, tag, false);
        sqlbuf_format(&s->sql, " AND $q = t.id$q)", str_of(t->tag_owner),
                      t->root ? STR("") : STR(" AND +tag.height = t.height"));
    }
}

static void put_source(live_sql *s, const live_table *t, bool is_pending) {
    bool looks_up_index = t->root && !is_pending;
    sqlbuf_raw(&s->sql, "SELECT t.height, ");
    if (looks_up_index)
        sqlbuf_format(
            &s->sql,
            "coalesce(mined.position, (SELECT block_transaction_index FROM main.stable_transactions "
            "AS root WHERE root.id = t.$q), 0)",
            str_of(t->root));
    else
        sqlbuf_trusted(&s->sql, is_pending ? STR("0") : STR("block_transaction_index"));
    sqlbuf_format(&s->sql, " AS place, $d, $q, $q FROM $q.$q AS t", (int64_t)t->is_item,
                  t->root || t->is_item ? STR("indexed_at") : STR("0"), str_of(columns[t->is_item]),
                  str_of(t->file), str_of(t->table));
    /* That table has no index on the id. After a fork it can hold one id twice, and the higher block counts.
     */
    if (looks_up_index)
        sqlbuf_format(
            &s->sql,
            " LEFT JOIN (SELECT transaction_id AS mined_id, block_transaction_index AS position, max(height) "
            "FROM main.new_block_transactions GROUP BY 1) AS mined ON mined_id = t.$q",
            str_of(t->root));
}

static void put_place(live_sql *s, const live_table *t, const arweave_query *q, bool is_pending,
                      bool starts_at_ids) {
    str beyond = q->is_descending ? STR("<") : STR(">"),
        direction = q->is_descending ? STR("DESC") : STR("ASC");
    str height = starts_at_ids ? STR("+t.height") : STR("t.height");
    if (is_pending)
        sqlbuf_format(&s->sql, " AND $q IS NULL", height);
    else
        sqlbuf_format(&s->sql, " AND $q BETWEEN $d AND $d", height, q->low, q->high);
    if (q->after && row_is_pending(q->after) == is_pending) {
        const int64_t *at = q->after->numbers;
        if (is_pending)
            sqlbuf_format(&s->sql, " AND (indexed_at, t.id) $q ($d, ", beyond, at[ROW_INDEXED_AT]);
        else
            sqlbuf_format(&s->sql, " AND ($q, place, $d, t.id) $q ($d, $d, $d, ", height, (int64_t)t->is_item,
                          beyond, at[ROW_HEIGHT], at[ROW_INDEX], at[ROW_IS_ITEM]);
        put_blob(s, q->after->texts[ROW_ID]);
        sqlbuf_raw(&s->sql, ")");
    }
    if (is_pending)
        sqlbuf_format(&s->sql, " ORDER BY indexed_at $q", direction);
    else
        sqlbuf_format(&s->sql, " ORDER BY $q $q, place $q", height, direction, direction);
    sqlbuf_format(&s->sql, ", t.id $q LIMIT $d", direction, (int64_t)q->limit);
}

static smew_status read_table(live_files *l, const live_table *t, const arweave_query *q,
                              const tag_filter *rare, bool is_pending, buf *rows, smew_error *err) {
    live_sql s = {0};
    put_source(&s, t, is_pending);
    sqlbuf_raw(&s.sql, " WHERE true");
    put_filters(l, &s, t, q, rare);
    put_place(&s, t, q, is_pending, rare || q->keys[ROW_ID].is_given);
    sqlite3_stmt *statement;
    smew_status rc = prepare(l, &s, &statement, err);
    while (step(l, statement, &rc, err)) {
        arweave_row row = {.source = t->source, .may_have_twin = true};
        for (int i = 0; i < ROW_STORED_NUMBERS; i++)
            row.numbers[i] = sqlite3_column_type(statement, i) == SQLITE_NULL
                                 ? ROW_NONE
                                 : sqlite3_column_int64(statement, i);
        for (int i = 0; i < ROW_STORED_TEXTS; i++) row.texts[i] = keep(l, statement, ROW_STORED_NUMBERS + i);
        buf_write(rows, &row, sizeof row);
    }
    sqlite3_finalize(statement);
    return rc;
}

smew_status live_transactions(live_files *l, const arweave_query *q, buf *rows, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (const live_table *t = tables; l->db && !rc && t < tables + COUNT_OF(tables); t++) {
        if (t->is_item ? q->is_base_only : q->keys[ROW_PARENT].is_given) continue;
        const tag_filter *rare;
        rc = find_rare_tag(l, t, q, &rare, err);
        if (!rc && q->low <= q->high) rc = read_table(l, t, q, rare, false, rows, err);
        if (!rc && q->has_pending && t->root) rc = read_table(l, t, q, rare, true, rows, err);
    }
    return rc;
}

smew_status live_blocks(live_files *l, const arweave_query *q, buf *rows, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (row_source source = SOURCE_STABLE; l->db && !rc && source <= SOURCE_NEW; source++) {
        live_sql s = {0};
        sqlbuf_format(&s.sql,
                      "SELECT height, block_timestamp, min(indep_hash), previous_block FROM main.$q_blocks "
                      "WHERE height BETWEEN $d AND $d",
                      source == SOURCE_NEW ? STR("new") : STR("stable"), q->low, q->high);
        put_set(l, &s, "indep_hash", &q->keys[ROW_ID], false);
        for (size_t i = 0; i < q->height_count; i++)
            sqlbuf_format(&s.sql, "$q$d", i ? STR(", ") : STR(" AND height IN ("), q->heights[i]);
        sqlbuf_format(&s.sql, "$q GROUP BY height ORDER BY height $q LIMIT $d",
                      q->height_count ? STR(")") : STR(""), q->is_descending ? STR("DESC") : STR("ASC"),
                      (int64_t)q->limit);
        sqlite3_stmt *statement;
        rc = prepare(l, &s, &statement, err);
        while (step(l, statement, &rc, err)) {
            arweave_row row = {
                .numbers = {[ROW_HEIGHT] = sqlite3_column_int64(statement, 0),
                            [ROW_BLOCK_TIME] = sqlite3_column_int64(statement, 1)},
                .texts =
                    {[ROW_BLOCK_ID] = keep(l, statement, 2), [ROW_BLOCK_PREVIOUS] = keep(l, statement, 3)},
                .source = source};
            buf_write(rows, &row, sizeof row);
        }
        sqlite3_finalize(statement);
    }
    return rc;
}

static smew_status start_for(live_files *l, sqlite3_stmt *statement, str key, smew_error *err) {
    sqlite3_reset(statement);
    return sqlite3_bind_blob64(statement, 1, key.ptr, key.len, SQLITE_STATIC) ? fail(l, err) : SMEW_OK;
}

/* An item that was announced before its bundle has each tag twice. */
static smew_status prepare_tags(live_files *l, const live_table *t, sqlite3_stmt **out, smew_error *err) {
    live_sql s = {0};
    str file = str_of(t->file), index = str_of(t->tag_index);
    sqlbuf_format(
        &s.sql,
        "SELECT (SELECT name FROM $q.tag_names WHERE hash = tag_name_hash), (SELECT value FROM $q.tag_values "
        "WHERE hash = tag_value_hash) FROM $q.$q WHERE $q = ?1 AND (+height = ?2 OR $d) GROUP BY $q ORDER BY "
        "$q",
        file, file, file, str_of(t->tags), str_of(t->tag_owner), (int64_t)(t->root != NULL), index, index);
    return prepare(l, &s, out, err);
}

smew_status live_add_tags(live_files *l, arweave_row *rows, size_t count, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (const live_table *t = tables; !rc && t < tables + COUNT_OF(tables); t++) {
        sqlite3_stmt *statement = NULL;
        for (arweave_row *row = rows; !rc && row < rows + count; row++) {
            if (row->source != t->source || row->numbers[ROW_IS_ITEM] != t->is_item) continue;
            if (!statement) rc = prepare_tags(l, t, &statement, err);
            if (!rc) rc = start_for(l, statement, row->texts[ROW_ID], err);
            if (!rc && sqlite3_bind_int64(statement, 2, row->numbers[ROW_HEIGHT])) rc = fail(l, err);
            buf tags = {0};
            while (step(l, statement, &rc, err)) {
                row_put_text(&tags, view(statement, 0));
                row_put_text(&tags, view(statement, 1));
            }
            row->texts[ROW_TAGS] = buf_keep(&tags, l->memory);
        }
        sqlite3_finalize(statement);
    }
    return rc;
}

smew_status live_add_keys(live_files *l, arweave_row *rows, size_t count, smew_error *err) {
    if (!l->db) return SMEW_OK;
    live_sql s = {0};
    sqlbuf_raw(&s.sql,
               "SELECT public_modulus FROM main.wallets WHERE address = ?1 AND length(public_modulus) "
               "UNION ALL SELECT public_modulus FROM bundles.wallets WHERE address = ?1");
    sqlite3_stmt *statement;
    smew_status rc = prepare(l, &s, &statement, err);
    for (arweave_row *row = rows; !rc && row < rows + count; row++) {
        if (row->texts[ROW_OWNER_KEY].len) continue;
        rc = start_for(l, statement, row->texts[ROW_OWNER_ADDRESS], err);
        if (step(l, statement, &rc, err)) row->texts[ROW_OWNER_KEY] = keep(l, statement, 0);
    }
    sqlite3_finalize(statement);
    return rc;
}
