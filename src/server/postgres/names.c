/* names.c: a connection's statements and portals. A portal keeps its statement alive after that is closed. */
#include <stdlib.h>

#include "server/postgres/connection.h"

static smew_status refuse_more(const char *what, smew_error *err) {
    return err_set(err, SMEW_LIMIT, -1, "a connection may have at most %d %s", PG_MOST_NAMES, what);
}

/* One block holds a thing and its texts, since an arena's first block would cost more than most statements.
 */
static str place_text(char **room, str text) {
    if (text.len) memcpy(*room, text.ptr, text.len);
    *room += text.len + 1;
    return (str){*room - text.len - 1, text.len};
}

/* ---- Statements ---- */

pg_statement *pg_new_statement(str name, str text) {
    pg_statement *s = calloc(1, sizeof *s + name.len + text.len + 2);
    if (!s) return NULL;
    char *room = (char *)(s + 1);
    s->users = 1;
    s->name = place_text(&room, name);
    s->text = place_text(&room, text);
    s->head = smew_sql_classify(SMEW_SQL_POSTGRESQL, s->text.ptr, s->text.len);
    return s;
}

void pg_release_statement(pg_statement *s) {
    if (!s || --s->users) return;
    query_prepared_free(s->prepared);
    free(s->parameter_oids);
    free(s);
}

static smew_status declare_parameters(pg_statement *s, str oids, smew_error *err) {
    size_t declared = oids.len / 4, used = query_prepared_parsed(s->prepared)->parameter_count;
    s->parameter_count = declared > used ? declared : used;
    s->parameter_oids = calloc(s->parameter_count + 1, sizeof *s->parameter_oids);
    dialect_type *types = calloc(declared + 1, sizeof *types);
    pg_reader r = {.rest = oids};
    for (size_t i = 0; types && s->parameter_oids && i < declared; i++) {
        s->parameter_oids[i] = (uint32_t)pg_take_int(&r, 4);
        types[i] = pg_dialect_type(pg_type_with_oid(s->parameter_oids[i]));
    }
    if (types) query_declare_parameters(s->prepared, types, declared);
    smew_status rc = types && s->parameter_oids ? SMEW_OK : err_no_memory(err);
    free(types);
    return rc;
}

/* What is found moves to the front. */
static pg_statement *find_statement(pg_connection *c, str name) {
    pg_statement **link = &c->statements, *s;
    while ((s = *link) && !str_equal(s->name, name)) link = &s->next;
    if (!s) return NULL;
    *link = s->next;
    s->next = c->statements;
    return c->statements = s;
}

smew_status pg_prepare(pg_connection *c, str name, str text, str oids, smew_error *err) {
    if (!name.len) pg_close_statement(c, name);
    if (find_statement(c, name))
        return pg_fail(c, "42P05", err, "prepared statement \"%.*s\" already exists", STR_ARG(name));
    if (c->statement_count == PG_MOST_NAMES) return refuse_more("prepared statements", err);
    pg_statement *s = pg_new_statement(name, text);
    if (!s) return err_no_memory(err);
    smew_status rc = s->head.kind == SMEW_SQL_DECLARE ? pg_read_declare(text, &text, err) : SMEW_OK;
    if (!rc) rc = query_prepare(pg_session(c), text, &s->prepared, err);
    if (!rc) rc = declare_parameters(s, s->head.kind == SMEW_SQL_PREPARE ? STR("") : oids, err);
    if (rc) {
        pg_release_statement(s);
        return rc;
    }
    if (s->head.kind == SMEW_SQL_PREPARE) s->parameter_count = 0; /* they are the inner statement's */
    s->next = c->statements;
    c->statements = s;
    c->statement_count++;
    return SMEW_OK;
}

smew_status pg_find_statement(pg_connection *c, str name, pg_statement **out, smew_error *err) {
    if ((*out = find_statement(c, name))) return SMEW_OK;
    return pg_fail(c, "26000", err, "prepared statement \"%.*s\" does not exist", STR_ARG(name));
}

void pg_close_statement(pg_connection *c, str name) {
    pg_statement *s = find_statement(c, name);
    if (!s) return;
    c->statements = s->next;
    c->statement_count--;
    pg_release_statement(s);
}

/* ---- Portals ---- */

pg_portal *pg_new_portal(str name, pg_statement *statement) {
    size_t value_bytes = statement->parameter_count * sizeof(smew_sql_value);
    pg_portal *p = calloc(1, sizeof *p + value_bytes + name.len + 1);
    if (!p) return NULL;
    char *room = (char *)(p + 1) + value_bytes;
    p->values = (smew_sql_value *)(p + 1);
    p->name = place_text(&room, name);
    p->statement = statement;
    statement->users++;
    return p;
}

void pg_free_portal(pg_connection *c, pg_portal *p) {
    if (!p) return;
    if (c->streaming == p) pg_drop_result(c);
    if (p->owns_source) pg_free_portal(c, p->source);
    pg_release_statement(p->statement);
    spool_free(&p->spool);
    buf_free(&p->blocks);
    buf_free(&p->block);
    arena_free(&p->memory);
    free(p);
}

static pg_portal *find_portal(const pg_connection *c, str name) {
    pg_portal *p = c->portals;
    while (p && !str_equal(p->name, name)) p = p->next;
    return p;
}

smew_status pg_keep_portal(pg_connection *c, pg_portal *p, smew_error *err) {
    if (!p->name.len) pg_close_portal(c, find_portal(c, p->name));
    smew_status rc = c->portal_count == PG_MOST_NAMES ? refuse_more("portals and cursors", err) : SMEW_OK;
    if (find_portal(c, p->name)) rc = pg_fail(c, "42P03", err, "cursor \"%s\" already exists", p->name.ptr);
    if (rc) {
        pg_free_portal(c, p);
        return rc;
    }
    p->next = c->portals;
    c->portals = p;
    c->portal_count++;
    return SMEW_OK;
}

smew_status pg_find_portal(pg_connection *c, str name, pg_portal **out, smew_error *err) {
    if ((*out = find_portal(c, name))) return SMEW_OK;
    return pg_fail(c, "34000", err, "portal or cursor \"%.*s\" does not exist", STR_ARG(name));
}

void pg_close_portal(pg_connection *c, pg_portal *closing) {
    if (!closing) return;
    for (pg_portal **link = &c->portals, *p; (p = *link);) {
        if (p->source == closing) p->source = NULL;
        if (p == closing)
            *link = p->next;
        else
            link = &p->next;
    }
    c->portal_count--;
    pg_free_portal(c, closing);
}

void pg_close_portals(pg_connection *c, pg_closing which, const pg_portal *spared) {
    for (pg_portal *p = c->portals, *next; p; p = next) {
        next = p->next;
        if (which == PG_AT_COMMIT) p->has_outlived_transaction = p->is_holdable;
        if (p != spared && (which == PG_ALL_PORTALS || !p->has_outlived_transaction)) pg_close_portal(c, p);
    }
}
