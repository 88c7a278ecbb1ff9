/* define.c: DDL on mapped tables, which goes to each of their backends. The parser gives a tree only for
 * CREATE TABLE, so each action of an ALTER is checked as the part of a CREATE TABLE that says the same. */
#include "query/session_internal.h"
#include "query/sharded/job.h"
#include "shard/allowed.h"
#include "sql/keywords.h"

typedef struct {
    const shard_map *map;
    const char *start, *end; /* where the text names it */
    smew_sql_token name;
} mention;

typedef struct {
    sharded_job job;
    const shard_cluster *cluster;
    smew_sql_dialect dialect;
    smew_sql_dialect other_dialect; /* of some backend; `dialect` if all speak that */
    smew_sql_lexer lexer;
    const shard_map *map; /* the first that it names */
    buf mentions;
    buf cascades; /* const char *: where the text asks to drop or empty what depends on a thing */
    bool names_others;
} definer;

#define refuse(err, d, format, ...)                                                                          \
    job_refuse(err, format " on the mapped table %.*s", __VA_ARGS__, STR_ARG((d)->map->name))

static str text_of(const smew_sql_node *node) { return (str){node->text, node->length}; }
static str token_text(smew_sql_token token) { return (str){token.text ? token.text : "", token.length}; }
static bool is_word(smew_sql_token token, const char *list) {
    return token.kind == SMEW_SQL_TOKEN_WORD && sql_word_in(token_text(token), list);
}

/* Takes the next token if it is one of these words or symbols. */
static bool accept(smew_sql_lexer *lexer, const char *list) {
    smew_sql_lexer ahead = *lexer;
    smew_sql_token token = smew_sql_next_token(&ahead);
    bool is_listed = (token.kind == SMEW_SQL_TOKEN_WORD || token.kind == SMEW_SQL_TOKEN_SYMBOL) &&
                     sql_word_in(token_text(token), list);
    if (is_listed) *lexer = ahead;
    return is_listed;
}

static void skip_condition(smew_sql_lexer *lexer) {
    if (accept(lexer, "IF")) accept(lexer, "NOT"), accept(lexer, "EXISTS");
}

static bool is_at_end(smew_sql_lexer lexer) { return smew_sql_next_token(&lexer).kind == SMEW_SQL_TOKEN_END; }

static str unquote(smew_sql_dialect dialect, str typed, char out[static SHARD_MAX_NAME]) {
    return (str){out, typed.len > SHARD_MAX_NAME ? 0 : smew_sql_unquote(dialect, typed.ptr, typed.len, out)};
}

static bool is_key(const definer *d, str typed) {
    char text[SHARD_MAX_NAME];
    return d->map->method && str_equal_fold(unquote(d->dialect, typed, text), d->map->key);
}

/* Tokens are set apart, so that no two can join into a comment, or into a string with a prefix. */
static bool touches(const char *last_end, smew_sql_token token) {
    return token.text == last_end &&
           (smew_sql_token_is(token, "(") || smew_sql_token_is(token, ".") || last_end[-1] == '.');
}

/* Whether a dot and a last name come next. */
static bool is_before_column(smew_sql_lexer lexer) {
    if (!accept(&lexer, ".")) return false;
    smew_sql_next_token(&lexer);
    return !accept(&lexer, ".");
}

/* With `has_column`, a column's name follows the table's, and is left. */
static void take_table(definer *d, bool has_column) {
    char text[SHARD_MAX_NAME];
    accept(&d->lexer, "ONLY");
    smew_sql_token first = smew_sql_next_token(&d->lexer), name = first;
    bool is_default = true;
    while (!(has_column && is_before_column(d->lexer)) && accept(&d->lexer, ".")) {
        is_default = name.text == first.text &&
                     shard_is_default_schema(d->dialect, unquote(d->dialect, token_text(name), text));
        name = smew_sql_next_token(&d->lexer);
    }
    const shard_map *map =
        is_default ? cluster_find_map(d->cluster, unquote(d->dialect, token_text(name), text)) : NULL;
    d->names_others |= !map;
    if (!d->map) d->map = map;
    if (map)
        buf_write(&d->mentions, &(mention){map, first.text, name.text + name.length, name}, sizeof(mention));
}

/* ---- A table's parts ---- */

static smew_status refuse_unique(const definer *d, smew_error *err) {
    smew_status rc =
        job_refuse(err, "a unique key of the sharded table %.*s must include its shard key, %.*s",
                   STR_ARG(d->map->name), STR_ARG(d->map->key));
    err_hint(err, "Each shard could check only its own rows.");
    return rc;
}

static smew_status refuse_counter(const definer *d, smew_error *err) {
    smew_status rc =
        job_refuse(err, "the sharded table %.*s cannot have an auto-increment column", STR_ARG(d->map->name));
    err_hint(err, "Each shard would count by itself. Have the client make the values.");
    return rc;
}

/* Where the list has the whole key, from 1; or 0. */
static size_t place_of(const definer *d, const smew_sql_node *list, str key) {
    char text[SHARD_MAX_NAME];
    size_t place = 1;
    for (const smew_sql_node *item = list ? list->child : NULL; item; item = item->next, place++) {
        const smew_sql_node *name = item->kind == SMEW_SQL_NODE_ITEM ? item->child : item;
        if (name->kind == SMEW_SQL_NODE_NAME && !smew_sql_child(item, SMEW_SQL_NODE_ARGUMENTS) &&
            str_equal_fold(unquote(d->dialect, text_of(name), text), key))
            return place;
    }
    return 0;
}

static const smew_sql_node *first_list(const smew_sql_node *node) {
    const smew_sql_node *found = node->kind == SMEW_SQL_NODE_LIST ? node : NULL;
    for (const smew_sql_node *child = node->child; child && !found; child = child->next)
        found = first_list(child);
    return found;
}

/* A row and its parent have to lie on one backend. */
static smew_status check_reference(const definer *d, const smew_sql_node *part, const smew_sql_node *clause,
                                   smew_error *err) {
    const shard_map *parent = shard_map_of(d->cluster, d->dialect, clause->child);
    bool is_sound = parent && shard_maps_agree(d->map, parent);
    if (is_sound && parent->method) {
        size_t place = part->kind == SMEW_SQL_NODE_COLUMN_DEFINITION
                           ? is_key(d, text_of(part->child))
                           : place_of(d, first_list(part), d->map->key);
        bool is_listed = clause->next && clause->next->kind == SMEW_SQL_NODE_LIST;
        is_sound = place && (!is_listed || place == place_of(d, clause->next, parent->key));
    }
    if (is_sound) return SMEW_OK;
    return job_refuse(
        err, "a foreign key of %.*s must join it to a table that is mapped alike, and by their shard keys",
        STR_ARG(d->map->name));
}

static bool says(const smew_sql_node *node, const char *word) {
    return memmem(node->text, node->length, word, strlen(word));
}

static smew_status check_expression(const definer *d, const smew_sql_node *node, smew_error *err) {
    const smew_sql_node *forbidden = shard_find_forbidden(d->job.cluster, d->dialect, node);
    if (!forbidden) forbidden = shard_find_forbidden(d->job.cluster, d->other_dialect, node);
    if (!forbidden) return SMEW_OK;
    const smew_sql_node *name = forbidden->child && forbidden->child->kind == SMEW_SQL_NODE_PATH
                                    ? job_last_child(forbidden->child)
                                    : forbidden;
    return err_set(err, SMEW_DENIED, -1,
                   "\"%.*s\" is not among the functions and types that smew sends to a backend",
                   STR_ARG(text_of(name)));
}

static smew_status check_part(const definer *d, const smew_sql_node *part, smew_error *err) {
    bool is_column = part->kind == SMEW_SQL_NODE_COLUMN_DEFINITION, is_sharded = d->map->method;
    if (!is_column && part->kind != SMEW_SQL_NODE_CONSTRAINT)
        return refuse(err, d, "%.*s cannot be used", STR_ARG(text_of(part)));
    assert(part->child || !is_column);
    bool is_unique = says(part, "UNIQUE") || says(part, "PRIMARY"), is_exclusive = says(part, "EXCLUDE");
    for (const smew_sql_node *child = part->child; child; child = child->next) {
        bool is_clause = child->kind == SMEW_SQL_NODE_CLAUSE;
        bool is_serial =
            child->kind == SMEW_SQL_NODE_TYPE && !child->child->child->next &&
            sql_word_in(text_of(child->child->child), "serial bigserial smallserial serial2 serial4 serial8");
        if (is_sharded && (is_serial || (is_clause && (says(child, "AUTO_INCREMENT") ||
                                                       says(child, "IDENTITY") || says(child, "SERIAL")))))
            return refuse_counter(d, err);
        if (is_clause && says(child, "REFERENCES") && check_reference(d, part, child, err))
            return shard_failure(err);
        if (!is_serial && check_expression(d, child, err)) return shard_failure(err);
        is_unique |= is_clause && (says(child, "UNIQUE") || says(child, "PRIMARY") ||
                                   (is_column && smew_sql_node_is(child, "KEY")));
        is_exclusive |= is_clause && says(child, "EXCLUDE");
    }
    bool has_key = is_column ? is_key(d, text_of(part->child)) : place_of(d, first_list(part), d->map->key);
    return is_sharded && (is_exclusive || (is_unique && !has_key)) ? refuse_unique(d, err) : SMEW_OK;
}

static bool is_harmless_option(const smew_sql_node *option) {
    static const char *const harmless[] = {"TABLE",      "IF NOT EXISTS",  "UNLOGGED", "DEFAULT",
                                           "CHARSET",    "CHARACTER SET",  "COLLATE",  "COMMENT",
                                           "ROW_FORMAT", "AUTO_INCREMENT", "WITH"};
    for (size_t i = 0; option->kind == SMEW_SQL_NODE_CLAUSE && i < COUNT_OF(harmless); i++)
        if (smew_sql_node_is(option, harmless[i])) return true;
    return smew_sql_node_is(option, "ENGINE") && option->child && smew_sql_node_is(option->child, "InnoDB");
}

static smew_status check_table(const definer *d, const smew_sql_node *tree, bool is_whole, smew_error *err) {
    const smew_sql_node *parts = smew_sql_child(tree, SMEW_SQL_NODE_LIST);
    if (smew_sql_child(tree, SMEW_SQL_NODE_QUERY)) {
        smew_status rc = refuse(err, d, "%s cannot be used", "CREATE TABLE ... AS");
        err_hint(err, "Make it with its columns, and then use INSERT ... SELECT.");
        return rc;
    }
    for (const smew_sql_node *option = tree->child; option; option = option->next)
        if (option != parts && option->kind != SMEW_SQL_NODE_PATH && !is_harmless_option(option))
            return refuse(err, d, "the option \"%.*s\" cannot be used", STR_ARG(text_of(option)));
    bool has_key = !d->map->method || !is_whole;
    for (const smew_sql_node *part = parts ? parts->child : NULL; part; part = part->next) {
        if (check_part(d, part, err)) return shard_failure(err);
        has_key |= part->kind == SMEW_SQL_NODE_COLUMN_DEFINITION && is_key(d, text_of(part->child));
    }
    if (has_key) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1,
                   "the table %.*s needs the column %.*s, which --shard gives as its key",
                   STR_ARG(d->map->name), STR_ARG(d->map->key));
}

/* ---- ALTER TABLE ---- */

/* Takes the tokens before a comma, or one of these words, outside all parentheses. They come with no
 * comments. */
static str take_until(definer *d, const char *words) {
    buf text = {0};
    const char *last_end = NULL;
    for (int depth = 0;;) {
        smew_sql_lexer ahead = d->lexer;
        smew_sql_token token = smew_sql_next_token(&ahead);
        if (token.kind == SMEW_SQL_TOKEN_END ||
            (!depth && (smew_sql_token_is(token, ",") || (text.len && is_word(token, words)))))
            break;
        depth += smew_sql_token_is(token, "(") + smew_sql_token_is(token, "[") -
                 smew_sql_token_is(token, ")") - smew_sql_token_is(token, "]");
        if (last_end && !touches(last_end, token)) buf_put(&text, ' ');
        buf_append(&text, token_text(token));
        last_end = token.text + token.length;
        d->lexer = ahead;
    }
    return buf_keep(&text, &d->job.s->memory);
}

static smew_status check_as_part(definer *d, const char *before, str text, const char *after,
                                 smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "CREATE TABLE t ($q $q $q)", str_of(before), text, str_of(after));
    text = buf_keep(&sql.text, &d->job.s->memory);
    const smew_sql_statement *parsed = smew_sql_parse(d->job.state->parser, text.ptr, text.len);
    if (parsed->tree) return check_table(d, parsed->tree, false, err);
    return err_set(err, SMEW_INVALID, -1, "syntax error: %s",
                   parsed->error ? parsed->error : "expected a column or a constraint");
}

static smew_status check_definition(definer *d, smew_error *err) {
    str text = take_until(d, "FIRST AFTER");
    if (accept(&d->lexer, "AFTER")) smew_sql_next_token(&d->lexer);
    accept(&d->lexer, "FIRST");
    return check_as_part(d, "", text, "", err);
}

/* Takes a column's name. */
static smew_status spare_key(definer *d, bool takes_it, smew_error *err) {
    accept(&d->lexer, "COLUMN");
    skip_condition(&d->lexer);
    smew_sql_lexer ahead = d->lexer;
    if (is_key(d, token_text(smew_sql_next_token(takes_it ? &d->lexer : &ahead))))
        return job_refuse(err, "the shard key of %.*s cannot be dropped, renamed or given another type",
                          STR_ARG(d->map->name));
    return SMEW_OK;
}

static smew_status check_column_change(definer *d, smew_error *err) {
    smew_sql_lexer *lexer = &d->lexer, at_name = *lexer;
    accept(lexer, "COLUMN");
    smew_sql_next_token(lexer);
    bool sets = accept(lexer, "SET");
    if (sets && accept(lexer, "DEFAULT"))
        return check_as_part(d, "smew_column int DEFAULT (", take_until(d, ""), ")", err);
    if (sets && accept(lexer, "DATA")) sets = false;
    if (sets || accept(lexer, "DROP")) {
        while (accept(lexer, "NOT NULL DEFAULT")) continue;
        return SMEW_OK;
    }
    if (!accept(lexer, "TYPE")) return SMEW_OK;
    smew_sql_lexer at_type = *lexer;
    *lexer = at_name;
    if (spare_key(d, true, err)) return shard_failure(err);
    *lexer = at_type;
    if (check_as_part(d, "smew_column", take_until(d, "USING"), "", err)) return shard_failure(err);
    return accept(lexer, "USING") ? check_as_part(d, "CHECK (", take_until(d, ""), ")", err) : SMEW_OK;
}

/* Takes as much as it knows to be harmless. */
static smew_status check_action(definer *d, smew_error *err) {
    smew_sql_lexer *lexer = &d->lexer, start = *lexer;
    if (accept(lexer, "ADD")) {
        accept(lexer, "COLUMN");
        skip_condition(lexer);
        return check_definition(d, err);
    }
    if (accept(lexer, "MODIFY")) return spare_key(d, false, err) ? err->code : check_definition(d, err);
    if (accept(lexer, "CHANGE")) return spare_key(d, true, err) ? err->code : check_definition(d, err);
    if (accept(lexer, "ALTER")) return check_column_change(d, err);
    if (accept(lexer, "DROP")) {
        if (accept(lexer, "PRIMARY")) return accept(lexer, "KEY"), SMEW_OK;
        accept(lexer, "FOREIGN");
        if (!accept(lexer, "CONSTRAINT INDEX KEY CHECK")) return spare_key(d, true, err);
        skip_condition(lexer);
        smew_sql_next_token(lexer);
    } else if (accept(lexer, "RENAME")) {
        if (accept(lexer, "CONSTRAINT INDEX KEY"))
            smew_sql_next_token(lexer);
        else if (spare_key(d, true, err))
            return shard_failure(err);
        if (accept(lexer, "TO"))
            smew_sql_next_token(lexer);
        else
            *lexer = start; /* the table itself would leave the map */
    } else if (accept(lexer, "DISABLE ENABLE")) {
        if (!accept(lexer, "KEYS")) *lexer = start;
    } else if (accept(lexer, "VALIDATE")) {
        accept(lexer, "CONSTRAINT");
        smew_sql_next_token(lexer);
    } else if (accept(lexer, "ALGORITHM LOCK COMMENT")) {
        accept(lexer, "=");
        smew_sql_next_token(lexer);
    }
    return SMEW_OK;
}

/* ---- CREATE INDEX ---- */

static smew_status check_index(definer *d, bool is_unique, smew_error *err) {
    smew_sql_lexer *lexer = &d->lexer;
    bool has_key = false, is_first_list = true;
    int depth = 0;
    for (smew_sql_token token, before = {0}; (token = smew_sql_next_token(lexer)).kind != SMEW_SQL_TOKEN_END;
         before = token) {
        smew_sql_lexer ahead = *lexer;
        smew_sql_token next = smew_sql_next_token(&ahead);
        depth += smew_sql_token_is(token, "(") - smew_sql_token_is(token, ")");
        is_first_list &= depth || !smew_sql_token_is(token, ")");
        bool starts_item = depth == 1 && (smew_sql_token_is(before, "(") || smew_sql_token_is(before, ","));
        bool ends_item =
            smew_sql_token_is(next, ",") || smew_sql_token_is(next, ")") || is_word(next, "ASC DESC");
        has_key |= is_first_list && starts_item && ends_item && is_key(d, token_text(token));
        bool is_call = tokens_is_name(token) && smew_sql_token_is(next, "(") && !is_word(before, "USING") &&
                       !is_word(token, "INCLUDE WITH WHERE AND OR NOT IN CAST") &&
                       !(d->dialect == SMEW_SQL_MYSQL && d->other_dialect == d->dialect && starts_item);
        bool is_type = smew_sql_token_is(before, "::") || is_word(before, "AS");
        bool (*allows)(smew_sql_dialect, str) = is_type ? shard_allows_type : shard_allows_function;
        if (smew_sql_token_is(token, ".") || is_word(token, "TABLESPACE") ||
            ((is_type || is_call) &&
             !(allows(d->dialect, token_text(token)) && allows(d->other_dialect, token_text(token)))))
            return refuse(err, d, "\"%.*s\" cannot be used in an index", STR_ARG(token_text(token)));
    }
    return is_unique && d->map->method && !has_key ? refuse_unique(d, err) : SMEW_OK;
}

/* PostgreSQL's DROP INDEX does not name the table. */
static smew_status find_index(definer *d, query_statement *s, smew_error *err) {
    char text[SHARD_MAX_NAME];
    accept(&d->lexer, "CONCURRENTLY");
    skip_condition(&d->lexer);
    str name = unquote(d->dialect, token_text(smew_sql_next_token(&d->lexer)), text);
    size_t count;
    const shard_map *maps = cluster_maps(d->cluster, &count);
    if (!query_may_change(s->session->rights)) return SMEW_OK;
    if (job_open(&d->job, s, err)) return shard_failure(err);
    for (size_t i = 0; i < count && !d->map; i++) {
        const shard_table *table;
        smew_status rc = shard_describe(d->job.client, &maps[i], &table, err);
        if (rc && rc != SMEW_INVALID) return rc;
        for (size_t j = 0; !rc && j < table->index_count; j++)
            if (str_equal_fold(name, table->indexes[j])) d->map = &maps[i];
    }
    return SMEW_OK;
}

/* ---- Sending ---- */

static str name_of(definer *d, const mention *m) {
    const shard_table *table;
    smew_error ignored;
    if (!shard_describe(d->job.client, m->map, &table, &ignored)) return table->name;
    return job_name(&d->job, &(smew_sql_node){.text = m->name.text,
                                              .length = (uint32_t)m->name.length,
                                              .kind = SMEW_SQL_NODE_NAME});
}

/* Migrations say CASCADE whether or not anything depends on what they drop. It could reach tables that are
 * not mapped, so the backend is sent RESTRICT, and refuses if it would have made a difference. */
static void take_cascade(definer *d) {
    smew_sql_lexer ahead = d->lexer;
    const char *start = smew_sql_next_token(&ahead).text;
    if (accept(&d->lexer, "RESTRICT CASCADE")) buf_write(&d->cascades, (const void *)&start, sizeof start);
}

static bool is_cascade(const definer *d, smew_sql_token token) {
    for (size_t i = 0; i < BUF_COUNT(d->cascades, char *); i++)
        if (BUF_ITEMS(d->cascades, const char *)[i] == token.text) return true;
    return false;
}

/* Of a list of tables, the backend is given those that it holds. */
static void put_statement(definer *d, unsigned backend, sqlbuf *sql) {
    smew_sql_dialect dialect = job_dialect_of(&d->job, backend);
    const smew_sql_statement *parsed = d->job.parsed;
    const mention *mentions = BUF_ITEMS(d->mentions, mention);
    size_t count = BUF_COUNT(d->mentions, mention);
    smew_sql_lexer lexer =
        smew_sql_lex(d->dialect, parsed->text + parsed->start, parsed->end - parsed->start);
    const char *last_end = NULL;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;
         last_end = token.text + token.length) {
        if (last_end && !touches(last_end, token)) sqlbuf_raw(sql, " ");
        bool is_quoted = token.kind == SMEW_SQL_TOKEN_STRING || token.kind == SMEW_SQL_TOKEN_QUOTED_NAME;
        if (count && token.text >= mentions[0].start && token.text < mentions[count - 1].end) {
            for (size_t i = 0, written = 0; token.text == mentions[0].start && i < count; i++) {
                if (!(mentions[i].map->backends & shard_only(backend))) continue;
                if (written++) sqlbuf_raw(sql, ", ");
                shard_put_name(sql, dialect, name_of(d, &mentions[i]));
            }
        } else if (is_cascade(d, token)) {
            sqlbuf_raw(sql, "RESTRICT");
        } else if (is_quoted && dialect != d->dialect) {
            str value = job_name(&d->job, &(smew_sql_node){.text = token.text,
                                                           .length = (uint32_t)token.length,
                                                           .kind = SMEW_SQL_NODE_STRING});
            (token.kind == SMEW_SQL_TOKEN_STRING ? shard_put_string : shard_put_name)(sql, dialect, value);
        } else {
            sqlbuf_trusted(sql, token_text(token));
        }
    }
}

/* MySQL cannot undo DDL, so each backend is tried, and the message says where things stand. */
static smew_status send_to_each(definer *d, shard_set backends, smew_error *err) {
    sharded_job *job = &d->job;
    str texts[SHARD_MAX_BACKENDS];
    for (shard_set rest = backends; rest; rest &= rest - 1) {
        sqlbuf sql = {0};
        put_statement(d, shard_first(rest), &sql);
        sql.text.failed |= sql.has_nul;
        texts[shard_first(rest)] = buf_keep(&sql.text, &job->s->memory);
    }
    if (job->s->memory.failed || d->mentions.failed || d->cascades.failed) return err_no_memory(err);
    bool is_atomic = job->s->session->in_transaction;
    buf outcomes[2] = {0}; /* the names of those that failed, and of the rest */
    smew_error later;
    for (shard_set rest = backends; rest && !(is_atomic && outcomes[0].len); rest &= rest - 1) {
        sqlbuf sql = {0};
        sqlbuf_trusted(&sql, texts[shard_first(rest)]);
        buf *names = &outcomes[!job_write(job, shard_first(rest), &sql, outcomes[0].len ? &later : err)];
        buf_printf(names, "%s%s", names->len ? ", " : "",
                   cluster_backend(job->cluster, shard_first(rest))->address.name);
    }
    client_note_definition(job->client);
    smew_status rc = outcomes[0].len ? err->code : SMEW_OK;
    if (rc && !is_atomic && shard_is_several(backends)) {
        later = *err;
        err_fill(err, rc, -1, "%.600s; it failed on %s, and took effect on %s", later.message,
                 buf_cstr(&outcomes[0]), outcomes[1].len ? buf_cstr(&outcomes[1]) : "none");
        if (outcomes[1].len)
            err_hint(err, "The shards now differ. Run it again with IF EXISTS or IF NOT EXISTS, or on those "
                          "backends directly.");
    }
    buf_free(&outcomes[0]);
    buf_free(&outcomes[1]);
    return rc;
}

/* ---- The statement ---- */

typedef enum { OF_TABLE, OF_ACTIONS, OF_INDEX, OF_UNIQUE_INDEX, OF_COMMENT, OF_NOTHING } checked_rest;

static void take_tables(definer *d) {
    skip_condition(&d->lexer);
    do take_table(d, false);
    while (accept(&d->lexer, ","));
}

static void take_commented(definer *d) {
    bool is_column = accept(&d->lexer, "COLUMN");
    if (is_column || accept(&d->lexer, "TABLE")) take_table(d, is_column);
    if (is_column && accept(&d->lexer, ".")) smew_sql_next_token(&d->lexer);
}

static bool skip_to_table(definer *d) {
    while (!accept(&d->lexer, "ON"))
        if (smew_sql_next_token(&d->lexer).kind == SMEW_SQL_TOKEN_END) return false;
    take_table(d, false);
    return true;
}

/* Reads as far as the tables. d->map stays NULL if the statement is not for a backend. */
static smew_status read_head(definer *d, query_statement *s, const smew_sql_statement *parsed,
                             checked_rest *rest, smew_error *err) {
    smew_sql_lexer *lexer = &d->lexer;
    smew_sql_kind kind = parsed->about.kind;
    smew_sql_next_token(lexer);
    *rest = OF_NOTHING;
    if (kind == SMEW_SQL_CREATE) {
        bool is_unique = accept(lexer, "UNIQUE");
        while (accept(lexer, "OR REPLACE UNLOGGED FULLTEXT SPATIAL TEMP TEMPORARY LOCAL GLOBAL")) continue;
        *rest = accept(lexer, "TABLE") ? OF_TABLE : is_unique ? OF_UNIQUE_INDEX : OF_INDEX;
        if (*rest == OF_TABLE) skip_condition(lexer), take_table(d, false);
        if (*rest != OF_TABLE && accept(lexer, "INDEX")) skip_to_table(d);
    } else if (kind == SMEW_SQL_COMMENT) {
        *rest = OF_COMMENT;
        if (accept(lexer, "ON")) take_commented(d);
    } else if (kind == SMEW_SQL_ALTER && accept(lexer, "TABLE")) {
        *rest = OF_ACTIONS;
        skip_condition(lexer);
        take_table(d, false);
    } else if (kind == SMEW_SQL_DROP && accept(lexer, "INDEX")) {
        if (d->dialect == SMEW_SQL_POSTGRESQL) return find_index(d, s, err);
        skip_to_table(d);
    } else if (kind == SMEW_SQL_DROP ? accept(lexer, "TABLE") : kind != SMEW_SQL_ALTER) {
        while (accept(lexer, "TABLE ANALYZE")) continue;
        take_tables(d);
    }
    return SMEW_OK;
}

static smew_status check_rest(definer *d, checked_rest rest, smew_error *err) {
    const smew_sql_statement *parsed = d->job.parsed;
    if (d->names_others)
        return job_refuse(err, "one statement cannot name both mapped tables and smew's own");
    if (rest == OF_TABLE)
        return parsed->tree ? check_table(d, parsed->tree, true, err)
                            : refuse(err, d, "%s cannot be used", "this form of CREATE TABLE");
    if (rest == OF_INDEX || rest == OF_UNIQUE_INDEX) return check_index(d, rest == OF_UNIQUE_INDEX, err);
    for (bool more = rest == OF_ACTIONS; more; more = accept(&d->lexer, ",")) {
        if (check_action(d, err)) return shard_failure(err);
        take_cascade(d);
    }
    if (rest == OF_COMMENT && accept(&d->lexer, "IS")) smew_sql_next_token(&d->lexer);
    while (accept(&d->lexer, "RESTART CONTINUE IDENTITY")) continue;
    take_cascade(d);
    if (is_at_end(d->lexer)) return SMEW_OK;
    str word = token_text(smew_sql_next_token(&d->lexer));
    return refuse(err, d, "\"%.*s\" cannot be used", STR_ARG(word));
}

/* One dialect's operator or name can start a comment or a quotation in the other. */
static smew_status check_foreign_tokens(const definer *d, smew_error *err) {
    const smew_sql_statement *parsed = d->job.parsed;
    smew_sql_lexer lexer =
        smew_sql_lex(d->dialect, parsed->text + parsed->start, parsed->end - parsed->start);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        bool is_alike = token.kind == SMEW_SQL_TOKEN_WORD ? !memchr(token.text, '$', token.length)
                        : token.kind == SMEW_SQL_TOKEN_SYMBOL
                            ? sql_word_in(token_text(token), "( ) , . + - * / % = <> != < <= > >=")
                            : token.kind == SMEW_SQL_TOKEN_STRING ||
                                  token.kind == SMEW_SQL_TOKEN_QUOTED_NAME ||
                                  token.kind == SMEW_SQL_TOKEN_NUMBER;
        if (!is_alike)
            return job_refuse(
                err, "%.*s is on a backend of the other dialect, which would not read \"%.*s\" alike",
                STR_ARG(d->map->name), STR_ARG(token_text(token)));
    }
    return SMEW_OK;
}

static smew_status define(definer *d, checked_rest rest, smew_error *err) {
    sharded_job *job = &d->job;
    shard_set backends = d->map->backends;
    for (size_t i = 0; i < BUF_COUNT(d->mentions, mention); i++)
        backends |= BUF_ITEMS(d->mentions, mention)[i].map->backends;
    shard_set foreign = backends & ~cluster_speaking(job->cluster, backends, d->dialect);
    d->other_dialect = foreign ? job_dialect_of(job, shard_first(foreign)) : d->dialect;
    if (job_check_writing(job, err) || (foreign && check_foreign_tokens(d, err)) || check_rest(d, rest, err))
        return shard_failure(err);
    if (job->s->session->in_transaction && cluster_speaking(job->cluster, backends, SMEW_SQL_MYSQL))
        return job_refuse(err, "MySQL cannot change the definition of %.*s inside a transaction",
                          STR_ARG(d->map->name));
    if (send_to_each(d, backends, err)) return shard_failure(err);
    job->s->head.kind = SMEW_SQL_DESCRIBE; /* to the session: none of its own tables was written */
    return query_give_nothing(job->s, err);
}

smew_status sharded_define(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    smew_sql_kind kind = parsed->about.kind;
    if (kind != SMEW_SQL_CREATE && kind != SMEW_SQL_ALTER && kind != SMEW_SQL_DROP &&
        kind != SMEW_SQL_TRUNCATE && kind != SMEW_SQL_ANALYZE && kind != SMEW_SQL_VACUUM &&
        kind != SMEW_SQL_RENAME && kind != SMEW_SQL_COMMENT)
        return SMEW_OK;
    definer d = {
        .cluster = store_cluster(s->store),
        .dialect = parsed->dialect,
        .lexer = smew_sql_lex(parsed->dialect, parsed->text + parsed->start, parsed->end - parsed->start)};
    checked_rest rest;
    smew_status rc = read_head(&d, s, parsed, &rest, err);
    if (!rc && d.map && !(rc = job_start(&d.job, s, parsed, err)))
        rc = job_end(&d.job, define(&d, rest, err), err);
    buf_free(&d.mentions);
    buf_free(&d.cascades);
    return rc;
}
