/* rows.c: a result's rows, from DuckDB's vectors to the client, a block at a time. */
#include "base/hash.h"
#include "server/postgres/binary.h"
#include "server/postgres/connection.h"

enum { SPOOL_MEMORY_BYTES = 256 << 10 };

pg_column *pg_make_columns(const dialect_column *columns, size_t count, arena *a) {
    pg_column *made = arena_alloc(a, count, sizeof *made);
    for (size_t i = 0; made && i < count; i++)
        made[i] = (pg_column){arena_copy(a, columns[i].name), pg_type_of(columns[i].type),
                              pg_type_modifier(columns[i].type)};
    return a->failed ? NULL : made;
}

uint64_t pg_hash_columns(const pg_column *columns, size_t count) {
    uint64_t hash = hash_seed();
    for (size_t i = 0; i < count; i++) hash = hash_text(hash + pg_type_oid(columns[i].type), columns[i].name);
    return hash | 1;
}

void pg_put_description(pg_connection *c, const pg_column *columns, size_t count, pg_formats formats) {
    buf *out = &c->wire.out;
    if (!count) return pg_put_message(out, 'n', STR(""));
    size_t start = pg_begin(out, 'T');
    pg_put_int(out, count, 2);
    for (size_t i = 0; i < count; i++) {
        pg_type type = columns[i].type;
        pg_put_text(out, columns[i].name);
        pg_put_int(out, 0, 6); /* of no table */
        pg_put_int(out, pg_type_oid(type), 4);
        pg_put_int(out, (uint64_t)(type.is_array ? -1 : type.base->length), 2);
        pg_put_int(out, (uint64_t)columns[i].modifier, 4);
        pg_put_int(out, pg_formats_fit(formats, count) && pg_is_binary(formats, i), 2);
    }
    pg_end(out, start);
}

smew_status pg_put_fields(pg_connection *c, buf *out, const query_result *result, const pg_column *columns,
                          pg_formats formats, size_t row, smew_error *err) {
    pg_put_int(out, result->column_count, 2);
    for (size_t i = 0; i < result->column_count; i++) {
        const query_values *values = &result->columns[i];
        if (values_is_null(values, row)) {
            pg_put_int(out, UINT32_MAX, 4);
            continue;
        }
        size_t start = pg_begin_value(out);
        if (!pg_is_binary(formats, i))
            buf_append(out, values_text(values, row, &c->scratch));
        else if (!pg_put_binary(out, columns[i].type, values, row, &c->scratch))
            return pg_fail(
                c, "22P03", err, "a value of the column \"%s\" has no binary form as %s%s: ask for text",
                columns[i].name.ptr, columns[i].type.base->sql_name, columns[i].type.is_array ? "[]" : "");
        pg_end_value(out, start);
    }
    return c->scratch.failed || out->failed ? err_no_memory(err) : SMEW_OK;
}

void pg_drop_result(pg_connection *c) {
    if (!c->streaming) return;
    query_result_free(c->streaming->result);
    c->streaming->result = NULL;
    c->streaming = NULL;
}

/* Appends rows of the open result until `out` holds a block, *count reaches `limit`, or the result ends. */
static smew_status put_rows(pg_connection *c, buf *out, uint64_t limit, uint64_t *count, smew_error *err) {
    pg_portal *p = c->streaming;
    query_result *result = p->result;
    smew_status rc = SMEW_OK;
    while (!rc && *count < limit && out->len < WIRE_BLOCK_BYTES) {
        if (p->next_row == result->rows) {
            p->next_row = 0;
            if ((rc = query_result_next(result, err)) || result->rows) continue;
            pg_drop_result(c);
            break;
        }
        size_t before = out->len, start = pg_begin(out, 'D');
        rc = pg_put_fields(c, out, result, p->columns, p->formats, p->next_row++, err);
        pg_end(out, start);
        if (rc) out->len = before;
        ++*count;
    }
    return rc;
}

smew_status pg_set_aside(pg_connection *c, smew_error *err) {
    pg_portal *p = c->streaming;
    if (!p) return SMEW_OK;
    p->spool = (spool){.folder = store_spill_folder(c->wire.lease.store), .budget = SPOOL_MEMORY_BYTES};
    smew_status rc = SMEW_OK;
    for (uint64_t count = 0; !rc && c->streaming;) {
        p->block.len = 0;
        rc = put_rows(c, &p->block, UINT64_MAX, &count, err);
        if (rc || !p->block.len) break;
        spool_block *block = buf_push(&p->blocks, sizeof *block);
        rc = block ? spool_add(&p->spool, buf_str(&p->block), block, err) : err_no_memory(err);
    }
    if (rc)
        p->is_holdable = p->has_outlived_transaction = false; /* it lacks rows, so it ends with the failure */
    return rc;
}

static smew_status put_kept_rows(pg_portal *p, buf *out, uint64_t limit, uint64_t *count, smew_error *err) {
    if (!p->unsent.len) {
        spool_block block = BUF_ITEMS(p->blocks, spool_block)[p->next_block];
        const void *bytes;
        smew_status rc = spool_read(&p->spool, block, block.len, &p->block, &bytes, err);
        if (rc) return rc;
        p->unsent = (str){bytes, block.len};
        p->next_block++;
    }
    pg_reader r = {.rest = p->unsent};
    for (; r.rest.len && *count < limit; ++*count) {
        pg_take_int(&r, 1);
        pg_take_bytes(&r, pg_take_int(&r, 4) - 4);
    }
    buf_write(out, p->unsent.ptr, p->unsent.len - r.rest.len);
    p->unsent = r.rest;
    return SMEW_OK;
}

smew_status pg_send_rows(pg_connection *c, pg_portal *p, uint64_t limit, bool is_passing, uint64_t *count,
                         smew_error *err) {
    buf passed = {0}, *out = is_passing ? &passed : &c->wire.out;
    smew_status rc = SMEW_OK;
    for (*count = 0; !rc && *count < limit; passed.len = 0) {
        if (p->result)
            rc = put_rows(c, out, limit, count, err);
        else if (p->unsent.len || p->next_block < BUF_COUNT(p->blocks, spool_block))
            rc = put_kept_rows(p, out, limit, count, err);
        else
            break;
        if (!rc && !wire_flush_if_full(&c->wire))
            rc = err_set(err, SMEW_CANCELLED, -1, "the client has gone");
    }
    buf_free(&passed);
    return rc;
}
