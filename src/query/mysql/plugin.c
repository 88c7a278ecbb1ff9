#include <stdlib.h>

#include "query/mysql/state.h"
#include "query/session_internal.h"
#include "sql/keywords.h"

void mysql_attach_client(query_session *session, const mysql_client *client) {
    mysql_state_of(session)->client = client;
}

str mysql_database(const query_session *session) { return buf_str(&mysql_state_of(session)->database); }

static void put_quoted(buf *out, char quote, str text) {
    buf_put(out, quote);
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == quote || (text.ptr[i] == '\\' && quote == '\'')) buf_put(out, text.ptr[i]);
        buf_put(out, text.ptr[i]);
    }
    buf_put(out, quote);
}

void mysql_put_name(buf *out, str name) { put_quoted(out, '`', name); }
void mysql_put_string(buf *out, str text) { put_quoted(out, '\'', text); }

str mysql_unquote(query_statement *s, str typed) {
    char *text = arena_alloc(&s->memory, typed.len + 1, 1);
    return text ? (str){text, smew_sql_unquote(SMEW_SQL_MYSQL, typed.ptr, typed.len, text)} : STR("");
}

void mysql_drop_result(query_statement *s) {
    query_result_free(s->result);
    s->result = NULL;
}

smew_status mysql_give_query(query_statement *s, buf *text, smew_error *err) {
    mysql_state *state = mysql_state_of(s->session);
    str kept = buf_keep(text, &s->memory);
    if (!state->parser) state->parser = smew_sql_parser_new(SMEW_SQL_MYSQL);
    smew_sql_allow_table_functions(state->parser);
    if (!state->parser || s->memory.failed) return err_no_memory(err);
    const smew_sql_statement *parsed = smew_sql_parse(state->parser, kept.ptr, kept.len);
    if (parsed->status == SMEW_SQL_ERROR)
        return err_set(err, parsed->over_limit ? SMEW_LIMIT : SMEW_INVALID, -1, "syntax error: %s",
                       parsed->error);
    smew_status rc = sharded_plugin.statement(s, parsed, err);
    if (!rc && !s->result) rc = dialect_give_tree(s, parsed, NULL, err);
    if (rc) err->pos = -1;
    return rc;
}

/* ---- Statements ---- */

smew_status mysql_find_database(query_statement *s, str name, str *out, smew_error *err) {
    *out = INFORMATION_SCHEMA;
    if (str_equal_fold(name, *out)) return SMEW_OK;
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql, "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()");
    smew_status rc = db_query(s->con, &sql, &s->memory, &found, err);
    for (size_t i = 0; !rc && i < found.rows; i++)
        if (str_equal_fold(name, *out = found.cells[i])) return SMEW_OK;
    if (rc) return rc;
    err_fill(err, SMEW_INVALID, -1, "unknown database '%.*s'", STR_ARG(name));
    err_hint(err, "smew's tables are in the database main, unless they were put in another schema.");
    return SMEW_INVALID;
}

static smew_status use_database(query_statement *s, smew_sql_token typed, smew_error *err) {
    str name;
    store_name place;
    smew_status rc = transaction_admit(s, err);
    if (!rc) rc = mysql_find_database(s, mysql_unquote(s, (str){typed.text, typed.length}), &name, err);
    if (!rc) rc = adapt_find_place(s, &place, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "USE $i.$i", place.catalog, str_equal(name, INFORMATION_SCHEMA) ? STR("main") : name);
    if ((rc = dialect_give_sql(s, &sql, err))) return rc;
    buf *database = &mysql_state_of(s->session)->database;
    database->len = 0;
    buf_append(database, name);
    bool is_main = str_equal(name, INFORMATION_SCHEMA) || str_equal(name, STR("main"));
    str path = is_main ? STR("") : (str){buf_cstr(database), name.len + 1};
    return buf_status(database, err) ? err->code : dialect_set_path(s->session, path, err);
}

static smew_status kill_connection(query_statement *s, smew_error *err) {
    const mysql_client *client = mysql_state_of(s->session)->client;
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_MYSQL, s->text.ptr, s->text.len);
    smew_sql_next_token(&lexer);
    smew_sql_token token = smew_sql_next_token(&lexer);
    bool is_query = smew_sql_token_is(token, "QUERY");
    if (is_query || smew_sql_token_is(token, "CONNECTION")) token = smew_sql_next_token(&lexer);
    str digits = mysql_unquote(s, (str){token.text, token.length});
    if (!digits.len || strspn(digits.ptr, "0123456789") != digits.len ||
        smew_sql_next_token(&lexer).kind != SMEW_SQL_TOKEN_END)
        return err_set(err, SMEW_INVALID, -1,
                       "syntax error: expected KILL [QUERY | CONNECTION] and a number");
    if (!client)
        return err_set(err, SMEW_INVALID, -1, "unknown connection %s: this is no server", digits.ptr);
    smew_status rc = client->kill(client->context, strtoull(digits.ptr, NULL, 10), !is_query, err);
    return rc ? rc : query_give_nothing(s, err);
}

static bool is_write(smew_sql_kind kind, str text) {
    switch (kind) {
    case SMEW_SQL_SELECT:
    case SMEW_SQL_CALL: return query_calls_writer(text);
    case SMEW_SQL_INSERT:
    case SMEW_SQL_REPLACE:
    case SMEW_SQL_UPDATE:
    case SMEW_SQL_DELETE:
    case SMEW_SQL_CREATE:
    case SMEW_SQL_ALTER:
    case SMEW_SQL_DROP:
    case SMEW_SQL_RENAME:
    case SMEW_SQL_TRUNCATE: return true;
    default: return false;
    }
}

static smew_status apply_modes(query_statement *s, smew_error *err) {
    mysql_state *state = mysql_state_of(s->session);
    const char *setting = state->settings[VARIABLE_transaction_read_only];
    smew_sql_kind kind = s->head.kind;
    bool is_read_only = state->next_is_read_only || (setting && *setting == '1');
    bool is_alone = !s->session->in_transaction && (kind == SMEW_SQL_SELECT || is_write(kind, s->text));
    const char *level = state->settings[VARIABLE_transaction_isolation];
    s->session->transaction.wants_snapshot =
        state->next_wants_snapshot || (level && sql_word_in(str_of(level), "REPEATABLE-READ"));
    if (is_alone || kind == SMEW_SQL_COMMIT || kind == SMEW_SQL_ROLLBACK)
        state->next_is_read_only = state->next_wants_snapshot = false;
    if (!is_read_only || !is_write(kind, s->text)) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1, "cannot write in a read-only transaction");
}

static smew_sql_walk_step stop_at_assignment(const smew_sql_visit *visit, void *context) {
    (void)context;
    bool assigns = visit->node->kind == SMEW_SQL_NODE_BINARY && smew_sql_node_is(visit->node, ":=");
    return assigns ? SMEW_SQL_WALK_STOP : SMEW_SQL_WALK_ON;
}

static smew_status refuse(const char *what, const char *hint, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "%s is not supported", what);
    err_hint(err, "%s", hint);
    return SMEW_INVALID;
}

static smew_status take_statement(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    if (parsed->has_user_variables && parsed->tree && !smew_sql_walk(parsed->tree, stop_at_assignment, NULL))
        return refuse(":= inside an expression", "Use SET, SELECT ... INTO, or a window function.", err);
    if (mysql_is_in_information_schema(mysql_state_of(s->session)) && is_write(s->head.kind, s->text) &&
        !parsed->about.schema.text && !TOKEN_IS(parsed->about.object_type, "DATABASE", "SCHEMA"))
        return err_set(err, SMEW_DENIED, -1, "information_schema cannot be changed");
    smew_status rc = apply_modes(s, err);
    if (!rc) rc = locks_take_statement(s, parsed, err);
    if (rc || s->result) return rc;
    switch (s->head.kind) {
    case SMEW_SQL_SET: return variables_set(s, parsed, err);
    case SMEW_SQL_SHOW: return show_run(s, err);
    case SMEW_SQL_DESCRIBE: return show_describe(s, parsed->tree, err);
    case SMEW_SQL_USE: return use_database(s, parsed->about.name, err);
    case SMEW_SQL_LOAD_DATA:
        return refuse("LOAD DATA", "Use INSERT, smew ingest, or COPY over PostgreSQL's protocol.", err);
    case SMEW_SQL_PREPARE:
    case SMEW_SQL_EXECUTE:
    case SMEW_SQL_DEALLOCATE: return refuse("PREPARE in SQL", "Use the driver's prepared statements.", err);
    case SMEW_SQL_KILL: return kill_connection(s, err);
    case SMEW_SQL_SELECT: {
        const smew_sql_node *into = smew_sql_child(parsed->tree, SMEW_SQL_NODE_INTO);
        if (!into)
            into = smew_sql_child(smew_sql_child(parsed->tree, SMEW_SQL_NODE_SELECT), SMEW_SQL_NODE_INTO);
        return into ? variables_select_into(s, parsed, into, err) : SMEW_OK;
    }
    default: return SMEW_OK;
    }
}

/* ---- Expressions ---- */

static bool read_function(dialect_translator *t, str name, dialect_expr *out) {
    const mysql_state *state = mysql_state_of(dialect_statement_of(t)->session);
    const mysql_client *client = state->client;
    *out = (dialect_expr){.type.kind = DIALECT_TEXT};
    if (sql_word_in(name, "DATABASE SCHEMA")) {
        out->sql =
            mysql_is_in_information_schema(state) ? STR("'information_schema'") : STR("current_schema()");
    } else if (sql_word_in(name, "VERSION")) {
        out->sql = STR("'" MYSQL_VERSION "'");
    } else if (sql_word_in(name, "USER CURRENT_USER SESSION_USER SYSTEM_USER")) {
        out->sql = dialect_sql(t, "($s || '@%')", str_of(client ? client->user : "owner"));
    } else if (sql_word_in(name, "CURRENT_ROLE")) {
        out->sql = STR("'NONE'");
    } else if (client && sql_word_in(name, "CONNECTION_ID ROW_COUNT")) {
        bool is_count = sql_word_in(name, "ROW_COUNT");
        if (is_count) dialect_use_once(t);
        out->sql = dialect_sql(t, "CAST($d AS BIGINT)", is_count ? client->row_count : (int64_t)client->id);
        out->type.kind = DIALECT_BIGINT;
    }
    return out->sql.ptr != NULL;
}

static bool take_expression(dialect_translator *t, const smew_sql_node *node, dialect_expr *out) {
    if (node->kind == SMEW_SQL_NODE_VARIABLE) {
        *out = variables_read(t, node);
        return true;
    }
    const smew_sql_node *path = smew_sql_child(node, SMEW_SQL_NODE_PATH);
    const smew_sql_node *arguments = smew_sql_child(node, SMEW_SQL_NODE_ARGUMENTS);
    if (node->kind != SMEW_SQL_NODE_FUNCTION || !path || path->child->next || (arguments && arguments->child))
        return false;
    return read_function(t, (str){path->child->text, path->child->length}, out);
}

static void close_state(void *context) {
    mysql_state *state = context;
    variables_free(state);
    smew_sql_parser_free(state->parser);
    buf_free(&state->database);
}

const dialect_plugin mysql_plugin = {.in_mysql = true,
                                     .state_size = sizeof(mysql_state),
                                     .close = close_state,
                                     .statement = take_statement,
                                     .relation = mysql_relation,
                                     .expression = take_expression};
