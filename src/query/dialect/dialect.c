/* dialect.c: a statement's way through a MySQL or PostgreSQL session, and the cache of translations. */
#include <stdio.h>
#include <stdlib.h>

#include "query/dialect/translator.h"
#include "query/remote.h"
#include "query/session_internal.h"

/* A longer text is seldom repeated, and would hold its memory. */
enum { LONGEST_CACHED_TEXT = 16 << 10, CACHED_TEXTS = 256 };

struct dialect_statement {
    const smew_sql_statement *parsed;
    smew_sql_cache *copy; /* holds `parsed`, unless the session does */
    buf declared;         /* dialect_type */

    bool is_translated;
    uint64_t era;
    dialect_translation translation;
    dialect_basis basis;
    arena memory;
};

static const dialect_plugin *const plugins[] = {
#define DIALECT_PLUGIN(name) &(name),
#include "query/dialect/plugins.def"
#undef DIALECT_PLUGIN
    NULL};

/* ---- The session ---- */

void dialect_close_session(query_session *session) {
    dialect_session *d = session->dialect;
    if (!d) return;
    for (size_t i = 0; d->plugins && d->states && d->plugins[i]; i++)
        if (d->plugins[i]->close && d->states[i]) d->plugins[i]->close(d->states[i]);
    smew_sql_cache_free(d->recent);
    smew_sql_parser_free(d->parser);
    dialect_drop_sources(d);
    buf_free(&d->path);
    arena_free(&d->memory);
    free(d);
    session->dialect = NULL;
}

static void free_plan(void *plan) { dialect_statement_free(plan); }

smew_status query_set_dialect(query_session *session, smew_sql_dialect dialect, smew_error *err) {
    if (session->remote) return session->remote->set_dialect(session->remote, dialect, err);
    dialect_close_session(session);
    if (dialect == SMEW_SQL_DUCKDB) return SMEW_OK;
    dialect_session *d = session->dialect = calloc(1, sizeof *d);
    if (!d) return err_no_memory(err);
    d->dialect = dialect;
    d->parser = smew_sql_parser_new(dialect);
    smew_sql_allow_table_functions(d->parser);
    smew_sql_allow_dotted_names(d->parser);
    d->recent = smew_sql_cache_new(CACHED_TEXTS, free_plan);
    d->plugins = arena_alloc(&d->memory, COUNT_OF(plugins), sizeof(void *));
    d->states = arena_alloc(&d->memory, COUNT_OF(plugins), sizeof(void *));
    for (size_t i = 0, count = 0; !d->memory.failed && plugins[i]; i++) {
        if (!(dialect == SMEW_SQL_MYSQL ? plugins[i]->in_mysql : plugins[i]->in_postgresql)) continue;
        d->plugins[count] = plugins[i];
        d->states[count++] = arena_alloc(&d->memory, 1, plugins[i]->state_size);
    }
    if (d->parser && d->recent && !d->memory.failed) return SMEW_OK;
    dialect_close_session(session);
    return err_no_memory(err);
}

smew_sql_dialect query_dialect(const query_session *session) {
    return session->dialect ? session->dialect->dialect : SMEW_SQL_DUCKDB;
}

uint64_t dialect_last_insert_id(const query_session *session) {
    return session->dialect ? session->dialect->last_insert_id : 0;
}

void dialect_count_found_rows(query_session *session, bool counts_found) {
    if (session->dialect) session->dialect->counts_found_rows = counts_found;
    dialect_forget(session);
}

/* DuckDB drops the minutes of UTC+05:30, but not those of GMT+05:30. */
smew_status dialect_set_zone(query_statement *s, str zone, smew_error *err) {
    str name = arena_copy(&s->memory, zone);
    if (!name.ptr) return err_no_memory(err);
    const char *sign =
        name.ptr + (strncasecmp(name.ptr, "UTC", 3) == 0 || strncasecmp(name.ptr, "GMT", 3) == 0 ? 3 : 0);
    const char *digits = sign + (*sign == '+' || *sign == '-');
    char *end = NULL;
    long hours = ascii_is_digit(*digits) ? strtol(digits, &end, 10) : 0;
    bool is_posix =
        query_dialect(s->session) == SMEW_SQL_POSTGRESQL && end && (*end == ':' || sign != name.ptr);
    long minutes = end && *end == ':' && ascii_is_digit(end[1]) ? strtol(end + 1, &end, 10) : 0;
    char offset[sizeof "GMT+00:00"];
    if (end && !*end && hours < 24 && minutes < 60) {
        snprintf(offset, sizeof offset, "GMT%c%02u:%02u", (*sign == '-') != is_posix ? '-' : '+',
                 (unsigned)hours % 24, (unsigned)minutes % 60);
        name = hours || minutes ? str_of(offset) : STR("UTC");
    }
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SET SESSION TimeZone = $s", name);
    s->session->zone_may_have_changed = true;
    return db_run(s->con, &sql, err);
}

void *dialect_state(const query_session *session, const dialect_plugin *plugin) {
    const dialect_session *d = session->dialect;
    for (size_t i = 0; d && d->plugins[i]; i++)
        if (d->plugins[i] == plugin) return d->states[i];
    return NULL;
}

const smew_sql_statement *dialect_parsed_of(const dialect_translator *t) { return t->parsed; }

void dialect_forget(query_session *session) {
    if (session->dialect) session->dialect->era++;
}

void dialect_keep_zero_ids(query_session *session, bool is_on) {
    session->dialect->keeps_zero_ids = is_on;
    dialect_forget(session);
}

smew_status dialect_set_path(query_session *session, str schemas, smew_error *err) {
    buf *path = &session->dialect->path;
    path->len = 0;
    buf_append(path, schemas);
    dialect_forget(session);
    return buf_status(path, err);
}

/* ---- Statements ---- */

/* DuckDB's excerpt of the statement would show text that the client never wrote. */
static void drop_excerpt(smew_error *err) {
    char *excerpt = strstr(err->message, "\n\nLINE ");
    if (excerpt) *excerpt = '\0';
}

/* *out lives until the session parses again. */
static smew_status parse(dialect_session *d, str text, const smew_sql_statement **out, smew_error *err) {
    const smew_sql_statement *parsed = *out = smew_sql_parse(d->parser, text.ptr, text.len);
    int64_t pos = (int64_t)parsed->error_offset;
    if (parsed->over_limit) return err_set(err, SMEW_LIMIT, pos, "%s", parsed->error);
    if (parsed->status == SMEW_SQL_ERROR)
        return err_set(err, SMEW_INVALID, pos, "syntax error: %s", parsed->error);
    if (parsed->next < text.len)
        return err_set(err, SMEW_INVALID, (int64_t)parsed->next, "give one statement at a time");
    return SMEW_OK;
}

smew_status dialect_parse(query_session *session, str text, dialect_statement **out, smew_error *err) {
    const smew_sql_statement *parsed;
    *out = NULL;
    smew_status rc = parse(session->dialect, text, &parsed, err);
    if (rc) return rc;
    dialect_statement *statement = calloc(1, sizeof *statement);
    if (statement) statement->copy = smew_sql_cache_new(1, NULL);
    smew_sql_cached *kept =
        statement && statement->copy ? smew_sql_cache_store(statement->copy, "", 1, parsed) : NULL;
    if (!kept) {
        dialect_statement_free(statement);
        return err_no_memory(err);
    }
    statement->parsed = &kept->statement;
    *out = statement;
    return SMEW_OK;
}

void dialect_statement_free(dialect_statement *statement) {
    if (!statement) return;
    smew_sql_cache_free(statement->copy);
    buf_free(&statement->declared);
    arena_free(&statement->memory);
    free(statement);
}

const smew_sql_statement *dialect_parsed(const dialect_statement *statement) { return statement->parsed; }

void dialect_set_parameters(dialect_statement *statement, const dialect_type *types, size_t count) {
    const dialect_type *old = BUF_ITEMS(statement->declared, dialect_type);
    bool is_same = count == BUF_COUNT(statement->declared, dialect_type);
    for (size_t i = 0; is_same && i < count; i++) is_same = dialect_same_type(old[i], types[i]);
    if (is_same) return;
    statement->declared.len = 0;
    buf_write(&statement->declared, types, count * sizeof *types);
    statement->is_translated = false;
}

smew_status dialect_translate(query_statement *s, dialect_statement *statement,
                              const dialect_translation **out, smew_error *err) {
    dialect_session *d = s->session->dialect;
    *out = &statement->translation;
    s->head.kind = statement->parsed->about.kind;
    smew_status rc = transaction_admit(s, err);
    if (!rc) rc = buf_status(&statement->declared, err);
    if (rc) return rc;
    if (statement->is_translated && statement->era == d->era && dialect_basis_holds(s, &statement->basis))
        return SMEW_OK;
    arena_free(&statement->memory);
    dialect_options options = {.parameters = BUF_ITEMS(statement->declared, dialect_type),
                               .parameter_count = BUF_COUNT(statement->declared, dialect_type)};
    rc = translate_statement(s, statement->parsed, &options, &statement->memory, &statement->translation,
                             &statement->basis, err);
    statement->translation.serial = ++d->serial;
    statement->era = d->era;
    statement->is_translated = !rc;
    if (rc) drop_excerpt(err);
    return rc;
}

smew_status dialect_translate_tree(query_statement *s, const smew_sql_statement *parsed,
                                   const dialect_options *options, dialect_translation *out,
                                   smew_error *err) {
    dialect_basis basis;
    smew_status rc = translate_statement(s, parsed, options ? options : &(dialect_options){0}, &s->memory,
                                         out, &basis, err);
    out->serial = ++s->session->dialect->serial;
    return rc;
}

/* ---- Running ---- */

/* A bare name may then mean another table. */
static void note_change_of_path(query_statement *s) {
    if (s->head.kind == SMEW_SQL_SET || s->head.kind == SMEW_SQL_RESET || s->head.kind == SMEW_SQL_USE)
        dialect_forget(s->session);
}

static smew_status run_text(query_statement *s, const dialect_translation *translation, void *context,
                            smew_error *err) {
    (void)context;
    return session_run_text(s, translation->sql, err);
}

/* DuckDB gives a plan's kind and its text, and PostgreSQL a row for each line. */
static smew_status give_plan_lines(query_statement *s, smew_error *err) {
    buf plan = {0}, scratch = {0};
    smew_status rc;
    while (!(rc = query_result_next(s->result, err)) && s->result->rows)
        for (size_t row = 0; row < s->result->rows; row++)
            buf_append(&plan, values_text(&s->result->columns[1], row, &scratch));
    query_result_free(s->result);
    s->result = NULL;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SELECT unnest(string_split(rtrim($s, chr(10)), chr(10)))", buf_str(&plan));
    if (!rc) rc = buf_status(&plan, err);
    if (!rc) rc = query_give_sql(s, &sql, err);
    sqlbuf_free(&sql);
    buf_free(&plan);
    buf_free(&scratch);
    return rc;
}

static smew_status run_translation(query_statement *s, const dialect_translation *translation,
                                   dialect_runner *run_last, void *context, smew_error *err) {
    if (translation->has_steps && translation->parameter_count)
        return err_set(err, SMEW_INVALID, -1, "the statement has parameters, and was given no values");
    s->text = translation->sql;
    s->head = smew_sql_classify(SMEW_SQL_DUCKDB, s->text.ptr, s->text.len);
    smew_status rc = translation->steps ? dialect_run_steps(s, translation, run_last, context, err)
                                        : (run_last ? run_last : run_text)(s, translation, context, err);
    if (!rc && s->head.kind == SMEW_SQL_EXPLAIN && translation->column_count == 1 &&
        s->result->column_count == 2)
        rc = give_plan_lines(s, err);
    if (rc) err->pos = -1; /* it was a place in DuckDB's text */
    if (rc) drop_excerpt(err);
    note_change_of_path(s);
    return rc ? rc : dialect_label(s, translation->columns, translation->column_count, err);
}

smew_status dialect_give_sql(query_statement *s, sqlbuf *sql, smew_error *err) {
    const char *text;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc) rc = session_run_text(s, buf_str(&sql->text), err);
    sqlbuf_free(sql);
    note_change_of_path(s);
    return rc;
}

smew_status dialect_give_tree(query_statement *s, const smew_sql_statement *parsed,
                              const dialect_options *options, smew_error *err) {
    dialect_translation translation;
    smew_status rc = dialect_translate_tree(s, parsed, options, &translation, err);
    return rc ? rc : run_translation(s, &translation, NULL, NULL, err);
}

smew_status dialect_offer(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    s->text = arena_copy(&s->memory, str_between(parsed->text + parsed->start, parsed->text + parsed->end));
    s->head = (smew_sql_class){.kind = parsed->about.kind};
    smew_status rc = s->text.ptr ? SMEW_OK : err_no_memory(err);
    for (const dialect_plugin **p = s->session->dialect->plugins; *p && !rc && !s->result; p++)
        if ((*p)->statement) rc = (*p)->statement(s, parsed, err);
    if (s->result) note_change_of_path(s);
    return rc || !s->result || s->result->labels ? rc : dialect_label(s, NULL, 0, err);
}

smew_status dialect_run(query_statement *s, dialect_statement *statement, dialect_runner *run_last,
                        void *context, smew_error *err) {
    smew_status rc = dialect_offer(s, statement->parsed, err);
    if (rc || s->result) return rc;
    const dialect_translation *translation;
    rc = dialect_translate(s, statement, &translation, err);
    return rc ? rc : run_translation(s, translation, run_last, context, err);
}

smew_status dialect_run_text(query_statement *s, str text, smew_error *err) {
    dialect_session *d = s->session->dialect;
    smew_sql_cached *cached = smew_sql_cache_find(d->recent, text.ptr, text.len);
    const smew_sql_statement *parsed = cached ? &cached->statement : NULL;
    if (!cached && parse(d, text, &parsed, err)) return err->code;
    if (!cached && text.len <= LONGEST_CACHED_TEXT)
        cached = smew_sql_cache_store(d->recent, text.ptr, text.len, parsed);
    dialect_statement *statement = cached && cached->plan ? cached->plan : calloc(1, sizeof *statement);
    if (!statement) return err_no_memory(err);
    statement->parsed = cached ? &cached->statement : parsed;
    if (cached) cached->plan = statement;
    smew_status rc = dialect_run(s, statement, NULL, NULL, err);
    if (cached) return rc;
    arena_adopt(&s->memory, &statement->memory); /* s->text may lie there */
    dialect_statement_free(statement);
    return rc;
}
