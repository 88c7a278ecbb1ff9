/* commands.c: starting a portal and ending it with its tag. As in PostgreSQL, the statements of one query, or
 * of one run of messages up to Sync, take effect together or not at all. One that is alone needs no BEGIN. */
#include <inttypes.h>
#include <stdio.h>

#include "query/tokens.h"
#include "server/postgres/connection.h"

enum { MOST_COLUMNS = INT16_MAX };

static query_transaction state_of(const pg_connection *c) { return query_transaction_state(pg_session(c)); }

static smew_status run_plain(pg_connection *c, str sql, smew_error *err) {
    query_result *result;
    smew_status rc = query_run(pg_session(c), sql, &result, err);
    if (!rc) query_result_free(result);
    if (rc) err->pos = -1;
    return rc;
}

/* ---- Tags ---- */

void pg_set_tag(pg_portal *p, const char *tag) { snprintf(p->tag, sizeof p->tag, "%s", tag); }

static void put_upper(pg_portal *p, smew_sql_token word) {
    size_t len = strlen(p->tag);
    if (!word.length || len + word.length + 2 > sizeof p->tag) return;
    if (len) p->tag[len++] = ' ';
    for (size_t i = 0; i < word.length; i++) p->tag[len++] = (char)(word.text[i] & ~0x20);
    p->tag[len] = '\0';
}

static void choose_tag(pg_portal *p) {
    static const struct {
        const char *text;
        bool has_count;
    } tags[SMEW_SQL_KIND_COUNT] = {
        [SMEW_SQL_SELECT] = {"SELECT", true},     [SMEW_SQL_INSERT] = {"INSERT 0", true},
        [SMEW_SQL_UPDATE] = {"UPDATE", true},     [SMEW_SQL_DELETE] = {"DELETE", true},
        [SMEW_SQL_MERGE] = {"MERGE", true},       [SMEW_SQL_COPY] = {"COPY", true},
        [SMEW_SQL_COMMIT] = {"COMMIT"},           [SMEW_SQL_ROLLBACK] = {"ROLLBACK"},
        [SMEW_SQL_TRUNCATE] = {"TRUNCATE TABLE"}, [SMEW_SQL_DECLARE] = {"DECLARE CURSOR"},
        [SMEW_SQL_CLOSE] = {"CLOSE CURSOR"},      [SMEW_SQL_COMMENT] = {"COMMENT"},
    };
    const smew_sql_class *head = &p->statement->head;
    smew_sql_kind kind = p->is_cursor ? SMEW_SQL_SELECT : head->kind;
    p->tag_has_count = tags[kind].has_count || kind == SMEW_SQL_FETCH;
    if (tags[kind].text) return pg_set_tag(p, tags[kind].text);
    if (smew_sql_token_is(head->verb, "START")) return pg_set_tag(p, "START TRANSACTION");
    put_upper(p, head->verb);
    if (kind == SMEW_SQL_CREATE || kind == SMEW_SQL_ALTER || kind == SMEW_SQL_DROP)
        put_upper(p, head->object_type);
    if (kind == SMEW_SQL_DISCARD) put_upper(p, head->name);
}

/* ---- Statements ---- */

smew_status pg_start_query(pg_connection *c, pg_portal *p, smew_error *err) {
    const pg_statement *s = p->statement;
    query_result *result;
    smew_status rc = s->prepared ? query_execute(s->prepared, p->values, s->parameter_count, &result, err)
                                 : query_run(pg_session(c), s->text, &result, err);
    if (rc) return rc;
    p->count = result->changed_rows;
    if (s->head.kind == SMEW_SQL_CREATE && result->kind == QUERY_CHANGES && p->count) {
        pg_set_tag(p, "SELECT");
        p->tag_has_count = true;
    }
    if (!result->column_count) {
        query_result_free(result);
        return SMEW_OK;
    }
    p->result = result;
    c->streaming = p;
    if (result->column_count > MOST_COLUMNS)
        return err_set(err, SMEW_LIMIT, -1, "a result may have at most %d columns", MOST_COLUMNS);
    if (!(p->columns = pg_make_columns(result->labels, result->column_count, &p->memory)))
        return err_no_memory(err);
    p->column_count = result->column_count;
    return SMEW_OK;
}

static smew_status start_begin(pg_connection *c, pg_portal *p, smew_error *err) {
    if (state_of(c) == QUERY_IN_TRANSACTION && !c->is_implicit)
        pg_put_warning(c, "25001", "there is already a transaction in progress");
    smew_status rc = pg_start_query(c, p, err);
    if (!rc) c->is_implicit = false;
    return rc;
}

static smew_status start_end(pg_connection *c, pg_portal *p, smew_error *err) {
    if (state_of(c) == QUERY_IDLE || c->is_implicit)
        pg_put_warning(c, "25P01", "there is no transaction in progress");
    c->is_implicit = false;
    if (state_of(c) != QUERY_ABORTED || p->statement->head.kind == SMEW_SQL_ROLLBACK)
        return pg_start_query(c, p, err);
    pg_set_tag(p, "ROLLBACK");
    return run_plain(c, STR("ROLLBACK"), err);
}

static smew_status start_discard(pg_connection *c, pg_portal *p, smew_error *err) {
    if (!smew_sql_token_is(p->statement->head.name, "ALL")) return pg_start_query(c, p, err);
    if (state_of(c) != QUERY_IDLE)
        return pg_fail(c, "25001", err, "DISCARD ALL cannot run inside a transaction block");
    pg_close_portals(c, PG_ALL_PORTALS, p);
    while (c->statements) pg_close_statement(c, c->statements->name);
    query_prepared_free(p->statement->prepared); /* it would outlive its session */
    p->statement->prepared = NULL;
    smew_status rc = wire_renew_session(&c->wire, err);
    if (!rc) rc = pg_apply_startup(c, err);
    c->is_fatal = rc != SMEW_OK;
    return rc;
}

static pg_command *command_for(const smew_sql_class *head) {
    switch (head->kind) {
    case SMEW_SQL_BEGIN: return start_begin;
    case SMEW_SQL_COMMIT:
    case SMEW_SQL_ROLLBACK: return head->name.text || head->object_type.text ? pg_start_query : start_end;
    case SMEW_SQL_DISCARD: return start_discard;
    case SMEW_SQL_COPY: return pg_start_copy;
    case SMEW_SQL_DECLARE: return pg_start_declare;
    case SMEW_SQL_FETCH: return pg_start_fetch;
    case SMEW_SQL_CLOSE: return pg_start_close;
    case SMEW_SQL_PREPARE: return head->inner ? pg_start_prepare : pg_start_query;
    case SMEW_SQL_EXECUTE: return pg_start_execute;
    case SMEW_SQL_DEALLOCATE: return pg_start_deallocate;
    default: return pg_start_query;
    }
}

smew_status pg_start_portal(pg_connection *c, pg_portal *p, bool is_last, smew_error *err) {
    smew_sql_kind kind = p->statement->head.kind;
    pg_command *start = p->is_cursor ? pg_start_query : command_for(&p->statement->head);
    if (state_of(c) == QUERY_ABORTED && start != start_end && kind != SMEW_SQL_ROLLBACK &&
        kind != SMEW_SQL_EMPTY)
        return pg_fail(c, "25P02", err,
                       "current transaction is aborted, commands ignored until end of transaction block");
    p->has_started = true;
    if (kind == SMEW_SQL_EMPTY) return SMEW_OK;
    choose_tag(p);
    if (start == start_end) {
        bool commits = kind == SMEW_SQL_COMMIT && state_of(c) != QUERY_ABORTED;
        pg_close_portals(c, commits ? PG_AT_COMMIT : PG_AT_ROLLBACK, p);
    }
    bool uses_session = start != pg_start_fetch && start != pg_start_close && start != pg_start_deallocate;
    smew_status rc = uses_session ? pg_set_aside(c, err) : SMEW_OK;
    if (!rc && !is_last && uses_session && start != start_begin && start != start_end &&
        start != start_discard)
        rc = pg_begin_implicit(c, err);
    return rc ? rc : start(c, p, err);
}

smew_status pg_run_portal(pg_connection *c, pg_portal *p, uint32_t limit, smew_error *err) {
    buf *out = &c->wire.out;
    uint64_t count = p->count, wanted = limit ? limit : UINT64_MAX;
    if (p->source && p->rows_left < wanted) wanted = p->rows_left;
    smew_status rc =
        p->column_count ? pg_send_rows(c, p->source ? p->source : p, wanted, false, &count, err) : SMEW_OK;
    if (rc) return rc;
    p->count = 0;
    p->rows_left -= p->source ? count : 0;
    if (p->column_count && limit && count == limit) {
        /* A write takes effect only when its result has been read to the end. */
        if (p->statement->head.kind != SMEW_SQL_SELECT && !p->is_cursor) rc = pg_set_aside(c, err);
        if (!rc) pg_put_message(out, 's', STR(""));
        return rc;
    }
    size_t start = pg_begin(out, *p->tag ? 'C' : 'I');
    buf_append(out, str_of(p->tag));
    if (p->tag_has_count) buf_printf(out, " %" PRIu64, count);
    if (*p->tag) buf_put(out, '\0');
    pg_end(out, start);
    return SMEW_OK;
}

smew_status pg_begin_implicit(pg_connection *c, smew_error *err) {
    if (state_of(c) != QUERY_IDLE) return SMEW_OK;
    smew_status rc = run_plain(c, STR("BEGIN"), err);
    c->is_implicit = !rc;
    return rc;
}

smew_status pg_end_implicit(pg_connection *c, smew_error *err) {
    if (state_of(c) != QUERY_IDLE && !c->is_implicit) return SMEW_OK;
    pg_close_portals(c, PG_AT_COMMIT, NULL);
    smew_status rc = pg_set_aside(c, err);
    if (!c->is_implicit) return rc;
    c->is_implicit = false;
    if (!rc && state_of(c) == QUERY_IN_TRANSACTION) rc = run_plain(c, STR("COMMIT"), err);
    /* A cancel may stop even this, and the client believes that there is no transaction. */
    smew_error ignored;
    while (state_of(c) != QUERY_IDLE && run_plain(c, STR("ROLLBACK"), &ignored) == SMEW_CANCELLED) continue;
    return rc;
}
