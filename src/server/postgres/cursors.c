/* cursors.c: SQL's own names for portals and statements: DECLARE, FETCH, MOVE and CLOSE; PREPARE, EXECUTE and
 * DEALLOCATE. A cursor moves only forward. */
#include <stdlib.h>

#include "server/postgres/connection.h"
#include "server/postgres/words.h"

/* ---- Cursors ---- */

typedef struct {
    str name, query;
    bool is_binary, is_holdable;
} declaration;

static smew_status read_declaration(str text, arena *a, declaration *out, smew_error *err) {
    words w = words_start(text, a, err);
    words_expect(&w, "DECLARE");
    *out = (declaration){.name = words_name(&w)};
    out->is_binary = words_accept(&w, "BINARY");
    if (!words_accept(&w, "INSENSITIVE")) words_accept(&w, "ASENSITIVE");
    words_accept(&w, "NO");
    words_accept(&w, "SCROLL");
    words_expect(&w, "CURSOR");
    out->is_holdable = words_accept(&w, "WITH");
    if (out->is_holdable || words_accept(&w, "WITHOUT")) words_expect(&w, "HOLD");
    words_expect(&w, "FOR");
    if (smew_sql_classify(SMEW_SQL_POSTGRESQL, w.taken_end, (size_t)(w.lexer.end - w.taken_end)).kind !=
        SMEW_SQL_SELECT)
        words_fail(&w, "a query");
    out->query = words_rest(&w);
    return words_finish(&w);
}

smew_status pg_read_declare(str text, str *query, smew_error *err) {
    arena scratch = {0};
    declaration d;
    smew_status rc = read_declaration(text, &scratch, &d, err);
    *query = d.query;
    arena_free(&scratch);
    return rc;
}

smew_status pg_start_declare(pg_connection *c, pg_portal *p, smew_error *err) {
    declaration d;
    pg_statement *s = p->statement;
    smew_status rc = read_declaration(s->text, &p->memory, &d, err);
    if (!rc && !d.is_holdable && query_transaction_state(pg_session(c)) == QUERY_IDLE)
        rc = pg_fail(c, "25P01", err, "DECLARE CURSOR can only be used in transaction blocks");
    if (!rc && !s->prepared) rc = query_prepare(pg_session(c), d.query, &s->prepared, err);
    pg_portal *cursor = rc ? NULL : pg_new_portal(d.name, s);
    if (!cursor) return rc ? rc : err_no_memory(err);
    memcpy(cursor->values, p->values, s->parameter_count * sizeof *p->values); /* read only at its start */
    cursor->is_cursor = true;
    cursor->is_holdable = d.is_holdable;
    cursor->formats = d.is_binary ? (pg_formats){STR("\0\1")} : p->formats;
    rc = pg_keep_portal(c, cursor, err);
    if (!rc) rc = pg_start_portal(c, cursor, true, err);
    if (rc) err->pos = -1;
    return rc;
}

static smew_status read_fetch(pg_connection *c, str text, arena *a, pg_portal **cursor, uint64_t *count,
                              smew_error *err) {
    words w = words_start(text, a, err);
    words_step(&w);
    if (!words_accept(&w, "NEXT")) words_accept(&w, "FORWARD");
    *count = words_accept(&w, "ALL") ? UINT64_MAX : 1;
    if (w.token.kind == SMEW_SQL_TOKEN_NUMBER) {
        *count = strtoull(w.token.text, NULL, 10);
        words_step(&w);
    }
    if (!words_accept(&w, "FROM")) words_accept(&w, "IN");
    str name = words_name(&w);
    smew_status rc =
        *count ? words_finish(&w) : err_set(err, SMEW_INVALID, -1, "a count of 0 is not supported");
    if (rc) err_hint(err, "A cursor moves only forward: NEXT, ALL, or FORWARD and a count.");
    return rc ? rc : pg_find_portal(c, name, cursor, err);
}

static bool has_same_formats(const pg_portal *cursor, pg_formats formats) {
    for (size_t i = 0; i < cursor->column_count; i++)
        if (pg_is_binary(cursor->formats, i) != pg_is_binary(formats, i)) return false;
    return true;
}

static smew_status adopt_columns(pg_portal *p, const pg_portal *source, smew_error *err) {
    p->columns = arena_alloc(&p->memory, source->column_count, sizeof *p->columns);
    for (size_t i = 0; p->columns && i < source->column_count; i++) {
        p->columns[i] = source->columns[i];
        p->columns[i].name = arena_copy(&p->memory, source->columns[i].name);
    }
    if (p->memory.failed) return err_no_memory(err);
    p->column_count = source->column_count;
    return SMEW_OK;
}

smew_status pg_start_fetch(pg_connection *c, pg_portal *p, smew_error *err) {
    pg_portal *cursor;
    smew_status rc = read_fetch(c, p->statement->text, &p->memory, &cursor, &p->rows_left, err);
    if (!rc && cursor->statement->head.kind != SMEW_SQL_SELECT && !cursor->is_cursor)
        rc = pg_fail(c, "55000", err, "portal \"%s\" is not a query's", cursor->name.ptr);
    if (!rc && !cursor->has_started) rc = pg_start_portal(c, cursor, true, err);
    if (rc) return rc;
    if (smew_sql_token_is(p->statement->head.verb, "MOVE"))
        return pg_send_rows(c, cursor, p->rows_left, true, &p->count, err);
    if (!p->statement->prepared) p->formats = cursor->formats;
    if (!pg_formats_fit(p->formats, cursor->column_count))
        return pg_fail(c, "08P01", err, "FETCH has the wrong number of formats");
    if (!has_same_formats(cursor, p->formats)) {
        if (cursor->blocks.len)
            return pg_fail(c, "0A000", err, "this cursor can no longer change between text and binary");
        cursor->formats.codes = arena_copy(&cursor->memory, p->formats.codes);
        if (!cursor->formats.codes.ptr) return err_no_memory(err);
    }
    p->source = cursor;
    return adopt_columns(p, cursor, err);
}

smew_status pg_start_close(pg_connection *c, pg_portal *p, smew_error *err) {
    words w = words_start(p->statement->text, &p->memory, err);
    words_step(&w);
    str name = words_accept(&w, "ALL") ? (str){0} : words_name(&w);
    pg_portal *cursor = NULL;
    smew_status rc = words_finish(&w);
    if (!rc && name.ptr) rc = pg_find_portal(c, name, &cursor, err);
    if (!name.ptr) pg_set_tag(p, "CLOSE CURSOR ALL");
    if (!rc && !name.ptr) pg_close_portals(c, PG_ALL_PORTALS, p);
    if (cursor != p) pg_close_portal(c, cursor);
    return rc;
}

/* ---- Prepared statements ---- */

/* Starts SELECT with this list, which gives one row. */
static smew_status select_list(pg_connection *c, sqlbuf *sql, query_result **out, smew_error *err) {
    smew_status rc = buf_status(&sql->text, err);
    *out = NULL;
    if (!rc) rc = query_run(pg_session(c), buf_str(&sql->text), out, err);
    if (!rc) rc = query_result_next(*out, err);
    if (!rc && !(*out)->rows) rc = err_set(err, SMEW_INVALID, -1, "the values for the statement give no row");
    if (rc) err->pos = -1;
    sqlbuf_free(sql);
    return rc;
}

static smew_status find_oids(pg_connection *c, str types, arena *a, buf *oids, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "SELECT NULL::");
    for (words w = words_start(types, a, err); w.token.kind != SMEW_SQL_TOKEN_END;) {
        const char *start = w.taken_end;
        bool is_comma = smew_sql_token_is(w.token, ",");
        if (!words_group(&w).ptr) words_step(&w);
        sqlbuf_trusted(&sql, is_comma ? STR(", NULL::") : str_between(start, w.taken_end));
    }
    query_result *result;
    smew_status rc = select_list(c, &sql, &result, err);
    for (size_t i = 0; !rc && i < result->column_count; i++)
        pg_put_int(oids, pg_type_oid(pg_type_of(result->labels[i].type)), 4);
    query_result_free(result);
    return rc ? rc : buf_status(oids, err);
}

smew_status pg_start_prepare(pg_connection *c, pg_portal *p, smew_error *err) {
    words w = words_start(p->statement->text, &p->memory, err);
    words_step(&w);
    str name = words_name(&w), types = words_group(&w);
    words_expect(&w, "AS");
    smew_sql_kind kind =
        smew_sql_classify(SMEW_SQL_POSTGRESQL, w.taken_end, (size_t)(w.lexer.end - w.taken_end)).kind;
    if (kind < SMEW_SQL_SELECT || kind > SMEW_SQL_MERGE) words_fail(&w, "a query or a change");
    str text = words_rest(&w);
    buf oids = {0};
    smew_status rc = words_finish(&w);
    if (!rc && types.len) rc = find_oids(c, types, &p->memory, &oids, err);
    if (!rc && (rc = pg_prepare(c, name, text, buf_str(&oids), err)) && err->pos >= 0)
        err->pos += text.ptr - p->statement->text.ptr;
    buf_free(&oids);
    return rc;
}

static smew_status read_execute(pg_connection *c, str text, arena *a, pg_statement **statement,
                                str *arguments, smew_error *err) {
    words w = words_start(text, a, err);
    words_step(&w);
    str name = words_name(&w);
    *arguments = words_group(&w);
    smew_status rc = words_finish(&w);
    if (!rc) rc = pg_find_statement(c, name, statement, err);
    if (rc || ((*statement)->head.kind >= SMEW_SQL_SELECT && (*statement)->head.kind <= SMEW_SQL_MERGE))
        return rc;
    return pg_fail(c, "0A000", err, "EXECUTE runs only a query or a change");
}

static smew_status evaluate(pg_connection *c, str arguments, pg_portal *p, smew_error *err) {
    sqlbuf sql = {0};
    query_result *result = NULL;
    if (arguments.len) sqlbuf_format(&sql, "SELECT $q", arguments);
    smew_status rc = arguments.len ? select_list(c, &sql, &result, err) : SMEW_OK;
    size_t count = result ? result->column_count : 0;
    if (!rc && count != p->statement->parameter_count)
        rc = pg_fail(c, "42601", err, "prepared statement \"%s\" takes %zu parameters, and was given %zu",
                     p->statement->name.ptr, p->statement->parameter_count, count);
    for (size_t i = 0; !rc && i < count; i++) {
        if (values_is_null(&result->columns[i], 0)) continue;
        str text = arena_copy(&p->memory, values_text(&result->columns[i], 0, &c->scratch));
        p->values[i] = (smew_sql_value){SMEW_SQL_VALUE_STRING, .text = text.ptr, .length = text.len};
        if (!text.ptr || c->scratch.failed) rc = err_no_memory(err);
    }
    query_result_free(result);
    return rc;
}

smew_status pg_start_execute(pg_connection *c, pg_portal *p, smew_error *err) {
    pg_statement *statement;
    str arguments;
    smew_status rc = read_execute(c, p->statement->text, &p->memory, &statement, &arguments, err);
    if (rc) return rc;
    pg_portal *source = p->source = pg_new_portal(STR(""), statement);
    if (!source) return err_no_memory(err);
    p->owns_source = true;
    p->rows_left = UINT64_MAX;
    source->formats = p->formats;
    rc = evaluate(c, arguments, source, err);
    if (!rc) rc = pg_start_portal(c, source, true, err);
    if (rc) err->pos = -1;
    memcpy(p->tag, source->tag, sizeof p->tag);
    p->tag_has_count = source->tag_has_count;
    p->count = source->count;
    return rc ? rc : adopt_columns(p, source, err);
}

smew_status pg_start_deallocate(pg_connection *c, pg_portal *p, smew_error *err) {
    words w = words_start(p->statement->text, &p->memory, err);
    words_step(&w);
    words_accept(&w, "PREPARE");
    str name = words_accept(&w, "ALL") ? (str){0} : words_name(&w);
    pg_statement *found;
    smew_status rc = words_finish(&w);
    if (!rc && name.ptr) rc = pg_find_statement(c, name, &found, err);
    if (rc) return rc;
    if (name.ptr) pg_close_statement(c, name);
    if (!name.ptr) pg_set_tag(p, "DEALLOCATE ALL");
    while (!name.ptr && c->statements) pg_close_statement(c, c->statements->name);
    return SMEW_OK;
}

smew_status pg_describe_source(pg_connection *c, const pg_statement *statement, arena *a, pg_column **columns,
                               size_t *count, smew_error *err) {
    if (statement->head.kind == SMEW_SQL_EXECUTE) {
        pg_statement *inner;
        str arguments;
        smew_status rc = read_execute(c, statement->text, a, &inner, &arguments, err);
        return rc ? rc : pg_describe(c, inner, a, columns, count, err);
    }
    pg_portal *cursor;
    uint64_t rows;
    smew_status rc = read_fetch(c, statement->text, a, &cursor, &rows, err);
    *columns = rc ? NULL : cursor->columns;
    *count = rc || smew_sql_token_is(statement->head.verb, "MOVE") ? 0 : cursor->column_count;
    return rc;
}
