/* extended.c: Parse, Bind, Describe, Execute and Close. A driver sends them in one packet, so the messages
 * that have already come tell whether a statement is alone, and whether describing it may as well start it.
 */
#include "server/postgres/binary.h"
#include "server/postgres/connection.h"

enum { UNKNOWN_OID = 705 };

/* Takes a message off the bytes that have come. False if it has not come whole. */
static bool peek(pg_reader *unread, pg_request *out) {
    char type = (char)pg_take_int(unread, 1);
    str body = pg_take_bytes(unread, pg_take_int(unread, 4) - 4);
    return !unread->is_broken && pg_read_request(type, body, out);
}

static bool is_sync_next(pg_reader unread) {
    pg_request next;
    while (peek(&unread, &next))
        if (next.type != 'H' && next.type != 'C') return next.type == 'S';
    return false;
}

smew_status pg_on_parse(pg_connection *c, const pg_request *request, smew_error *err) {
    smew_status rc = pg_check_text(request->text, err);
    if (!rc) rc = pg_prepare(c, request->statement, request->text, request->types, err);
    if (!rc) pg_put_message(&c->wire.out, '1', STR(""));
    return pg_locate(c, request->text, 0, rc, err);
}

static bool is_undeclared(uint32_t oid) { return !oid || oid == UNKNOWN_OID; }

smew_status pg_describe(pg_connection *c, pg_statement *s, arena *a, pg_column **columns, size_t *count,
                        smew_error *err) {
    *count = 0;
    if (s->head.kind == SMEW_SQL_FETCH || s->head.kind == SMEW_SQL_EXECUTE)
        return pg_describe_source(c, s, a, columns, count, err);
    query_description d = {0};
    smew_status rc = pg_set_aside(c, err);
    if (!rc && s->prepared) rc = query_describe(s->prepared, &d, err);
    if (rc) return pg_locate(c, s->text, 0, rc, err);
    for (size_t i = 0; i < s->parameter_count; i++)
        if (is_undeclared(s->parameter_oids[i]))
            s->parameter_oids[i] = i < d.parameter_count ? pg_type_oid(pg_type_of(d.parameters[i])) : PG_TEXT;
    if (s->head.kind == SMEW_SQL_DECLARE) return SMEW_OK;
    if (!(*columns = pg_make_columns(d.columns, d.column_count, a))) return err_no_memory(err);
    *count = d.column_count;
    return SMEW_OK;
}

/* ---- Bind ---- */

static smew_status infer_parameters(pg_connection *c, pg_statement *s, smew_error *err) {
    arena scratch = {0};
    pg_column *columns;
    size_t count;
    smew_status rc = pg_describe(c, s, &scratch, &columns, &count, err);
    arena_free(&scratch);
    return rc;
}

static smew_status take_value(pg_connection *c, pg_portal *p, size_t index, str bytes, bool is_binary,
                              smew_error *err) {
    smew_sql_value *out = &p->values[index];
    if (!bytes.ptr) return SMEW_OK;
    const uint32_t *oid = &p->statement->parameter_oids[index];
    if (is_binary && is_undeclared(*oid) && infer_parameters(c, p->statement, err)) return err->code;
    pg_type type = pg_type_with_oid(*oid);
    out->type = is_binary && *oid == PG_BYTEA ? SMEW_SQL_VALUE_BLOB : SMEW_SQL_VALUE_STRING;
    if (is_binary && out->type == SMEW_SQL_VALUE_STRING) {
        if (!type.base)
            return pg_fail(c, "0A000", err, "parameter %zu has a type, %u, that smew lacks", index + 1, *oid);
        c->scratch.len = 0;
        if (!pg_binary_to_text(&c->scratch, type, bytes))
            return pg_fail(c, "22P03", err, "incorrect binary data format in bind parameter %zu", index + 1);
        bytes = buf_str(&c->scratch);
    }
    out->text = arena_copy(&p->memory, bytes).ptr;
    out->length = bytes.len;
    if (!out->text || c->scratch.failed) return err_no_memory(err);
    return out->type == SMEW_SQL_VALUE_STRING ? pg_check_text(bytes, err) : SMEW_OK;
}

smew_status pg_on_bind(pg_connection *c, const pg_request *request, smew_error *err) {
    pg_statement *s;
    smew_status rc = pg_find_statement(c, request->statement, &s, err);
    if (rc) return rc;
    if (request->value_count != s->parameter_count)
        return pg_fail(c, "08P01", err,
                       "bind message supplies %zu parameters, but prepared statement \"%s\" requires %zu",
                       request->value_count, s->name.ptr, s->parameter_count);
    pg_portal *p = pg_new_portal(request->portal, s);
    if (!p) return err_no_memory(err);
    rc = pg_keep_portal(c, p, err);
    if (rc) return rc;
    p->formats.codes = arena_copy(&p->memory, request->result_formats.codes);
    if (!p->formats.codes.ptr) return err_no_memory(err);
    pg_reader values = {.rest = request->values};
    for (size_t i = 0; !rc && i < request->value_count; i++)
        rc = take_value(c, p, i, pg_take_value(&values), pg_is_binary(request->value_formats, i), err);
    if (!rc) pg_put_message(&c->wire.out, '2', STR(""));
    return rc;
}

/* ---- Describe and Execute ---- */

/* Tables here gain columns by themselves, and a client would misread rows that are not as it was told. */
static smew_status start(pg_connection *c, pg_portal *p, bool is_last, smew_error *err) {
    smew_status rc = pg_locate(c, p->statement->text, 0, pg_start_portal(c, p, is_last, err), err);
    if (rc || !p->column_count) return rc;
    uint64_t told = p->statement->described;
    if ((told && told != pg_hash_columns(p->columns, p->column_count)) ||
        !pg_formats_fit(p->formats, p->column_count)) {
        if (told) return pg_fail(c, "0A000", err, "cached plan must not change result type");
        return pg_fail(c, "08P01", err, "bind message has %zu result formats but query has %zu columns",
                       p->formats.codes.len / 2, p->column_count);
    }
    return SMEW_OK;
}

static void tell_columns(pg_connection *c, pg_statement *s, const pg_column *columns, size_t count,
                         pg_formats formats) {
    s->described = count ? pg_hash_columns(columns, count) : 0;
    pg_put_description(c, columns, count, formats);
}

static smew_status describe_unstarted(pg_connection *c, pg_statement *s, const pg_portal *p,
                                      smew_error *err) {
    arena scratch = {0};
    pg_column *columns = NULL;
    size_t count;
    smew_status rc = pg_describe(c, s, &scratch, &columns, &count, err);
    if (!rc && !p) {
        size_t at = pg_begin(&c->wire.out, 't');
        pg_put_int(&c->wire.out, s->parameter_count, 2);
        for (size_t i = 0; i < s->parameter_count; i++) pg_put_int(&c->wire.out, s->parameter_oids[i], 4);
        pg_end(&c->wire.out, at);
    }
    if (!rc) tell_columns(c, s, columns, count, p ? p->formats : (pg_formats){0});
    arena_free(&scratch);
    return rc;
}

smew_status pg_on_describe(pg_connection *c, const pg_request *request, smew_error *err) {
    pg_statement *s;
    if (request->target == 'S')
        return pg_find_statement(c, request->statement, &s, err) ? err->code
                                                                 : describe_unstarted(c, s, NULL, err);
    pg_portal *p;
    smew_status rc = pg_find_portal(c, request->portal, &p, err);
    if (rc) return rc;
    s = p->statement;
    pg_reader unread = {.rest = wire_unread(&c->wire)};
    pg_request next;
    if (!p->has_started) {
        if (s->head.kind == SMEW_SQL_COPY || !peek(&unread, &next) || next.type != 'E' ||
            !str_equal(next.portal, p->name))
            return describe_unstarted(c, s, p, err);
        s->described = 0;
        rc = start(c, p, is_sync_next(unread), err);
    }
    if (!rc) tell_columns(c, s, p->columns, p->column_count, p->formats);
    return rc;
}

smew_status pg_on_execute(pg_connection *c, const pg_request *request, smew_error *err) {
    pg_portal *p;
    smew_status rc = pg_find_portal(c, request->portal, &p, err);
    if (!rc && !p->has_started)
        rc = start(c, p, is_sync_next((pg_reader){.rest = wire_unread(&c->wire)}), err);
    return rc ? rc : pg_run_portal(c, p, request->row_limit, err);
}

smew_status pg_on_close(pg_connection *c, const pg_request *request, smew_error *err) {
    pg_portal *p = NULL;
    if (request->target == 'S')
        pg_close_statement(c, request->statement);
    else if (pg_find_portal(c, request->portal, &p, err))
        c->sqlstate = NULL; /* closing what is not there is no error */
    pg_close_portal(c, p);
    pg_put_message(&c->wire.out, '3', STR(""));
    return SMEW_OK;
}
