/* variables.c: a variable's value is written into each translation that reads it. As in MySQL, SET works out
 * and checks all of its values before it assigns any. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/codes.h"
#include "base/suggest.h"
#include "query/mysql/state.h"
#include "query/session_internal.h"
#include "sql/keywords.h"

#define MYSQL_MODES                                                                                          \
    "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO"

enum { MOST_USER_VARIABLES = 4096, MOST_USER_BYTES = 256 << 20 };

typedef enum { IS_TEXT, IS_CHARSET, IS_NUMBER, IS_SWITCH } variable_type;
typedef enum { SET_FIXED, SET_KEPT, SET_IGNORED } variable_rule;

static const struct {
    const char *name, *fallback;
    variable_type type;
    variable_rule rule;
} variables[] = {
#define VARIABLE(name, type, fallback, rule) {#name, fallback, IS_##type, SET_##rule},
#include "query/mysql/variables.def"
#undef VARIABLE
};

typedef struct {
    enum { OF_USER, OF_SYSTEM, OF_SMEW } owner;
    bool is_global;
    str name; /* in lower case */
    mysql_variable_id id;
} variable_name;

/* ---- Names ---- */

static smew_status find_system(query_statement *s, str typed, variable_name *out, smew_error *err) {
    str name = out->name = tokens_lower(&s->memory, mysql_unquote(s, typed));
    out->owner = str_starts_with(name, STR("smew_")) ? OF_SMEW : OF_SYSTEM;
    if (str_equal(name, STR("tx_isolation"))) name = STR("transaction_isolation");
    if (str_equal(name, STR("tx_read_only"))) name = STR("transaction_read_only");
    suggestion near = {.typed = name};
    for (out->id = 0; out->id < VARIABLE_COUNT; out->id++)
        if (out->owner == OF_SMEW || str_equal(name, str_of(variables[out->id].name))) return SMEW_OK;
    for (size_t i = 0; i < VARIABLE_COUNT; i++) suggest_consider(&near, str_of(variables[i].name));
    err_fill(err, SMEW_INVALID, -1, "unknown system variable '%s'", name.ptr);
    if (near.best.ptr) err_hint(err, "Did you mean %s?", near.best.ptr);
    return SMEW_INVALID;
}

static bool is_global_scope(str scope) { return sql_word_in(scope, "GLOBAL PERSIST PERSIST_ONLY"); }

/* Of a VARIABLE or a SETTING. */
static smew_status read_name(query_statement *s, const smew_sql_node *node, variable_name *out,
                             smew_error *err) {
    str text = {node->text, node->length};
    *out = (variable_name){.owner = OF_USER};
    if (node->kind == SMEW_SQL_NODE_SETTING) {
        out->is_global = is_global_scope(text);
        return find_system(s, (str){node->child->text, node->child->length}, out, err);
    }
    if (!str_starts_with(text, STR("@@"))) {
        out->name = tokens_lower(&s->memory, mysql_unquote(s, str_skip(text, 1)));
        return s->memory.failed ? err_no_memory(err) : SMEW_OK;
    }
    bool has_scope;
    str whole = str_skip(text, 2), rest = whole, scope = str_take_until(&rest, '.', &has_scope);
    out->is_global = has_scope && is_global_scope(scope);
    return find_system(s, out->is_global || (has_scope && sql_word_in(scope, "SESSION LOCAL")) ? rest : whole,
                       out, err);
}

static mysql_user_variable *find_user(const mysql_state *state, str name) {
    for (size_t i = 0; i < BUF_COUNT(state->user_variables, mysql_user_variable); i++) {
        mysql_user_variable *known = &BUF_ITEMS(state->user_variables, mysql_user_variable)[i];
        if (str_equal(str_of(known->name), name)) return known;
    }
    return NULL;
}

void variables_free(mysql_state *state) {
    for (size_t i = 0; i < VARIABLE_COUNT; i++) free(state->settings[i]);
    for (size_t i = 0; i < BUF_COUNT(state->user_variables, mysql_user_variable); i++) {
        free(BUF_ITEMS(state->user_variables, mysql_user_variable)[i].name);
        free(BUF_ITEMS(state->user_variables, mysql_user_variable)[i].value.text);
    }
    buf_free(&state->user_variables);
}

/* ---- Reading ---- */

static uint64_t live_number(const query_statement *s, mysql_variable_id id, bool is_global) {
    static const mysql_client nobody = {.max_packet = SMEW_SQL_MAX_BYTES, .max_connections = 1};
    const mysql_client *client = mysql_state_of(s->session)->client;
    if (!client) client = &nobody;
    switch (id) {
    case VARIABLE_autocommit: return is_global || query_autocommits(s->session);
    case VARIABLE_have_ssl: return client->has_tls;
    case VARIABLE_max_allowed_packet: return client->max_packet < 1 << 30 ? client->max_packet : 1 << 30;
    case VARIABLE_max_connections: return client->max_connections;
    case VARIABLE_max_execution_time: return client->time_limit_ms;
    case VARIABLE_port: return client->port;
    case VARIABLE_pseudo_thread_id: return client->id;
    case VARIABLE_read_only: return s->session->rights == QUERY_RIGHTS_READ;
    default: return dialect_last_insert_id(s->session);
    }
}

static str number_text(query_statement *s, uint64_t number) {
    buf digits = {0};
    buf_printf(&digits, "%" PRIu64, number);
    return buf_keep(&digits, &s->memory);
}

static str system_value(query_statement *s, mysql_variable_id id, bool is_global) {
    const char *kept = is_global ? NULL : mysql_state_of(s->session)->settings[id];
    if (kept || variables[id].fallback) return str_of(kept ? kept : variables[id].fallback);
    uint64_t number = live_number(s, id, is_global);
    if (id == VARIABLE_have_ssl) return number ? STR("YES") : STR("DISABLED");
    return number_text(s, number);
}

void variables_put_rows(query_statement *s, bool is_global, sqlbuf *sql) {
    sqlbuf_raw(sql, "VALUES ");
    for (mysql_variable_id id = 0; id < VARIABLE_COUNT; id++) {
        str value = system_value(s, id, is_global);
        if (variables[id].type == IS_SWITCH) value = str_equal(value, STR("1")) ? STR("ON") : STR("OFF");
        sqlbuf_format(sql, "$q($s, $s)", id ? STR(", ") : STR(""), str_of(variables[id].name), value);
    }
}

static dialect_expr as_literal(dialect_translator *t, str text, dialect_type type) {
    arena *a = &dialect_statement_of(t)->memory;
    str sql = dialect_sql(t, "CAST($s AS $q)", text, dialect_type_sql(type, a));
    if (type.kind == DIALECT_BLOB || memchr(text.ptr, '\0', text.len)) {
        buf hex = {0};
        hex_put(&hex, text);
        sql = dialect_sql(t, "$q(unhex($s))", type.kind == DIALECT_BLOB ? STR("") : STR("decode"),
                          buf_keep(&hex, a));
    }
    return (dialect_expr){.sql = sql, .type = type};
}

dialect_expr variables_read(dialect_translator *t, const smew_sql_node *variable) {
    query_statement *s = dialect_statement_of(t);
    variable_name name;
    smew_error err;
    dialect_use_once(t);
    if (read_name(s, variable, &name, &err))
        return dialect_fail(t, variable, "%s%s%s", err.message, *err.hint ? "\n" : "", err.hint);
    dialect_type type = {.kind = DIALECT_TEXT};
    if (name.owner == OF_SMEW)
        return (dialect_expr){.sql = dialect_sql(t, "CAST(current_setting($s) AS VARCHAR)", name.name),
                              .type = type};
    if (name.owner == OF_SYSTEM) {
        str value = system_value(s, name.id, name.is_global);
        if (variables[name.id].type >= IS_NUMBER)
            type = (dialect_type){.kind = DIALECT_BIGINT, .is_unsigned = value.len > 18};
        return as_literal(t, value, type);
    }
    const mysql_user_variable *known = find_user(mysql_state_of(s->session), name.name);
    if (!known || !known->value.text) return (dialect_expr){.sql = STR("NULL"), .is_null = true};
    return as_literal(t, (str){known->value.text, known->value.length}, known->value.type);
}

/* ---- Working out values ---- */

typedef struct {
    variable_name name;
    str value; /* a NULL has no ptr */
    dialect_type type;
    bool is_default;
} assignment;

/* A user variable holds a number, bytes or text. */
static void take_value(query_statement *s, size_t index, assignment *out) {
    const query_values *values = &s->result->columns[index];
    buf scratch = {0};
    out->value =
        values_is_null(values, 0) ? (str){0} : arena_copy(&s->memory, values_text(values, 0, &scratch));
    s->memory.failed |= scratch.failed;
    buf_free(&scratch);
    dialect_type type = s->result->labels[index].type;
    out->type = (dialect_type){.kind = DIALECT_TEXT};
    if (dialect_is_between(type, DIALECT_BOOLEAN, DIALECT_BIGINT))
        out->type = (dialect_type){.kind = DIALECT_BIGINT, .is_unsigned = type.is_unsigned};
    else if (dialect_is_between(type, DIALECT_FLOAT, DIALECT_DOUBLE))
        out->type.kind = DIALECT_DOUBLE;
    else if (dialect_is(type, DIALECT_BLOB))
        out->type.kind = DIALECT_BLOB;
    else if (dialect_is(type, DIALECT_DECIMAL))
        out->type = (dialect_type){.kind = DIALECT_DECIMAL, .precision = type.precision, .scale = type.scale};
}

/* Runs the query, frees *text, and fills an assignment from each column of its one row, if it has one. */
static smew_status read_row(query_statement *s, buf *text, assignment *out, size_t count, bool *has_row,
                            smew_error *err) {
    smew_status rc = mysql_give_query(s, text, err);
    if (!rc && s->result->column_count != count)
        rc = err_set(err, SMEW_INVALID, -1, "the query has %zu columns for %zu variables",
                     s->result->column_count, count);
    if (!rc) rc = query_result_next(s->result, err);
    *has_row = !rc && s->result->rows;
    for (size_t i = 0; *has_row && i < count; i++) take_value(s, i, &out[i]);
    size_t more = *has_row ? s->result->rows - 1 : 0;
    if (*has_row && !more && !(rc = query_result_skip(s->result, err))) more = s->result->rows;
    if (more) rc = err_set(err, SMEW_INVALID, -1, "Invalid Input Error: More than one row for the variables");
    mysql_drop_result(s);
    return !rc && s->memory.failed ? err_no_memory(err) : rc;
}

static smew_status evaluate(query_statement *s, const smew_sql_statement *parsed, const smew_sql_node *node,
                            assignment *out, smew_error *err) {
    if (node->kind == SMEW_SQL_NODE_COLUMN && out->name.owner != OF_USER && !node->child->next)
        node = node->child; /* a bare word, such as OFF */
    smew_sql_node_kind kind = node->kind;
    out->is_default = kind == SMEW_SQL_NODE_DEFAULT;
    out->type.kind = DIALECT_TEXT;
    if (out->is_default || kind == SMEW_SQL_NODE_NULL) return SMEW_OK;
    if (out->name.owner != OF_USER && (kind == SMEW_SQL_NODE_NAME || kind == SMEW_SQL_NODE_STRING ||
                                       kind == SMEW_SQL_NODE_NUMBER || kind == SMEW_SQL_NODE_BOOLEAN)) {
        out->value = mysql_unquote(s, (str){node->text, node->length});
        return SMEW_OK;
    }
    buf text = {0};
    bool has_row;
    buf_printf(&text, "SELECT %.*s", (int)(node->end - node->start), parsed->text + node->start);
    return read_row(s, &text, out, 1, &has_row, err);
}

/* ---- Checking ---- */

static smew_status refuse(const assignment *a, const char *reason, smew_error *err) {
    return err_set(err, SMEW_INVALID, -1, "the variable %s cannot be set to '%s': %s",
                   variables[a->name.id].name, a->value.ptr ? a->value.ptr : "NULL", reason);
}

/* The other modes would change what a statement means. */
static bool has_only_harmless_modes(str modes) {
    for (bool more = true; more;) {
        str mode = str_take_until(&modes, ',', &more);
        if (mode.len &&
            !sql_word_in(mode,
                         "ALLOW_INVALID_DATES ERROR_FOR_DIVISION_BY_ZERO IGNORE_SPACE "
                         "NO_AUTO_CREATE_USER NO_AUTO_VALUE_ON_ZERO NO_DIR_IN_CREATE NO_ENGINE_SUBSTITUTION "
                         "NO_ZERO_DATE NO_ZERO_IN_DATE ONLY_FULL_GROUP_BY STRICT_ALL_TABLES "
                         "STRICT_TRANS_TABLES TRADITIONAL"))
            return false;
    }
    return true;
}

/* Also gives a switch or a number its one spelling. */
static smew_status check_type(query_statement *s, assignment *a, smew_error *err) {
    variable_type type = variables[a->name.id].type;
    if (!a->value.ptr)
        return a->name.id == VARIABLE_character_set_results ? SMEW_OK : refuse(a, "it needs a value", err);
    if (type == IS_SWITCH) {
        if (!sql_word_in(a->value, "0 1 OFF ON FALSE TRUE")) return refuse(a, "it is ON or OFF", err);
        a->value = sql_word_in(a->value, "1 ON TRUE") ? STR("1") : STR("0");
    } else if (type == IS_NUMBER) {
        errno = 0;
        uint64_t number = strtoull(a->value.ptr, NULL, 10);
        if (errno || !a->value.len || strspn(a->value.ptr, "0123456789") != a->value.len)
            return refuse(a, "it is a whole number", err);
        a->value = number_text(s, number);
    } else if (type == IS_CHARSET && strncasecmp(a->value.ptr, "utf8", strlen("utf8")) != 0 &&
               !(a->name.id == VARIABLE_character_set_results && sql_word_in(a->value, "binary"))) {
        return refuse(a, "smew reads and writes only UTF-8", err);
    }
    return SMEW_OK;
}

static smew_status check(query_statement *s, assignment *a, smew_error *err) {
    mysql_variable_id id = a->name.id;
    if (a->name.is_global) return err_set(err, SMEW_DENIED, -1, "a variable can be set only for the session");
    if (a->name.owner != OF_SYSTEM) return SMEW_OK;
    if (a->is_default) a->value = system_value(s, id, true);
    smew_status rc = check_type(s, a, err);
    if (rc) return rc;
    if (variables[id].rule == SET_FIXED && !str_equal_fold(a->value, system_value(s, id, false)))
        return err_set(err, SMEW_INVALID, -1, "the variable %s cannot be changed", variables[id].name);
    if (id == VARIABLE_sql_mode && !has_only_harmless_modes(a->value))
        return refuse(a, "smew takes only the modes that decide which statements are errors", err);
    if (id == VARIABLE_transaction_isolation &&
        !sql_word_in(a->value, "READ-UNCOMMITTED READ-COMMITTED REPEATABLE-READ"))
        return refuse(a, "smew's strictest level is REPEATABLE-READ", err);
    if (id == VARIABLE_sql_select_limit && !a->is_default && !mysql_state_of(s->session)->client)
        return refuse(a, "only a server applies it", err);
    return SMEW_OK;
}

/* ---- Assigning ---- */

static smew_status assign_user(mysql_state *state, const assignment *a, smew_error *err) {
    mysql_user_variable *known = find_user(state, a->name.name);
    size_t count = BUF_COUNT(state->user_variables, mysql_user_variable),
           bytes = a->value.len + a->name.name.len;
    for (const mysql_user_variable *v = BUF_ITEMS(state->user_variables, mysql_user_variable); count--; v++)
        if (v != known) bytes += v->value.length + strlen(v->name);
    if (bytes > MOST_USER_BYTES ||
        (!known && BUF_COUNT(state->user_variables, mysql_user_variable) == MOST_USER_VARIABLES))
        return err_set(err, SMEW_LIMIT, -1, "a session may have %d user variables, of %d MiB in all",
                       MOST_USER_VARIABLES, MOST_USER_BYTES >> 20);
    char *name = known ? NULL : strdup(a->name.name.ptr),
         *text = a->value.ptr ? malloc(a->value.len + 1) : NULL;
    bool has_text = text || !a->value.ptr;
    if (name && has_text && (known = buf_push(&state->user_variables, sizeof *known))) known->name = name;
    if (!known || !has_text) {
        free(name);
        free(text);
        return err_no_memory(err);
    }
    free(known->value.text);
    known->value =
        (mysql_value){text ? memcpy(text, a->value.ptr, a->value.len) : NULL, a->value.len, a->type};
    return SMEW_OK;
}

/* A client can lower the server's limit, and never lift it. */
static smew_status limit_time(query_statement *s, assignment *a, smew_error *err) {
    uint64_t wanted = strtoull(a->value.ptr, NULL, 10), most = live_number(s, a->name.id, true);
    if (wanted > INT32_MAX) wanted = 0;
    if (most && (!wanted || wanted > most)) wanted = most;
    a->value = number_text(s, wanted);
    s->session->time_limit_ms = (int64_t)wanted;
    if (s->session->own_time_limit) {
        s->session->own_time_limit = (int64_t)wanted * CLOCK_MILLISECOND;
        return SMEW_OK;
    }
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SET SESSION max_execution_time = $d", (int64_t)wanted);
    return db_run(s->con, &sql, err);
}

static smew_status assign_smew(query_statement *s, const assignment *a, smew_error *err) {
    sqlbuf sql = {0};
    if (a->value.ptr)
        sqlbuf_format(&sql, "SET $i = $s", a->name.name, a->value);
    else
        sqlbuf_format(&sql, "RESET $i", a->name.name);
    smew_status rc = dialect_give_sql(s, &sql, err);
    mysql_drop_result(s);
    return rc;
}

static smew_status assign(query_statement *s, assignment *a, smew_error *err) {
    mysql_state *state = mysql_state_of(s->session);
    mysql_variable_id id = a->name.id;
    if (a->name.owner == OF_USER) return assign_user(state, a, err);
    if (a->name.owner == OF_SMEW) return assign_smew(s, a, err);
    if (id == VARIABLE_autocommit) query_set_autocommit(s->session, *a->value.ptr == '1');
    if (variables[id].rule != SET_KEPT || id == VARIABLE_autocommit) return SMEW_OK;
    smew_status rc = SMEW_OK;
    if (id == VARIABLE_max_execution_time) rc = limit_time(s, a, err);
    if (id == VARIABLE_sql_mode) { /* it shows what smew does in fact */
        bool keeps_zero = strcasestr(a->value.ptr, "NO_AUTO_VALUE_ON_ZERO");
        dialect_keep_zero_ids(s->session, keeps_zero);
        a->value = keeps_zero ? STR("NO_AUTO_VALUE_ON_ZERO," MYSQL_MODES) : STR(MYSQL_MODES);
    }
    if (id == VARIABLE_time_zone)
        rc = dialect_set_zone(s, sql_word_in(a->value, "SYSTEM") ? STR("UTC") : a->value, err);
    char *copy = rc ? NULL : strdup(a->value.ptr);
    if (!copy) return rc ? rc : err_no_memory(err);
    free(state->settings[id]);
    state->settings[id] = copy;
    return SMEW_OK;
}

/* ---- Statements ---- */

/* NAMES, CHARACTER SET and the modes of a transaction each stand for a variable. Other nodes leave no name.
 */
static smew_status read_clause(query_statement *s, const smew_sql_node *node, assignment *out,
                               smew_error *err) {
    str words = {node->text, node->length};
    const smew_sql_node *value = node->child ? node->child : node;
    out->name.owner = OF_SYSTEM;
    out->value = mysql_unquote(s, (str){value->text, value->length});
    if (smew_sql_node_is(node, "ISOLATION LEVEL")) {
        out->name.id = VARIABLE_transaction_isolation;
        for (char *space; (space = strchr(out->value.ptr, ' '));) *space = '-';
    } else if (str_starts_with(words, STR("READ "))) {
        out->name.id = VARIABLE_transaction_read_only;
        out->value = smew_sql_node_is(node, "READ ONLY") ? STR("1") : STR("0");
    } else if (node->kind != SMEW_SQL_NODE_CLAUSE || sql_word_in(words, "NAMES COLLATE") ||
               str_starts_with(words, STR("CHAR"))) {
        out->name.id = VARIABLE_character_set_client;
        out->is_default =
            value == node ? node->kind != SMEW_SQL_NODE_NAME : smew_sql_node_is(value, "DEFAULT");
    } else {
        return err_set(err, SMEW_INVALID, node->start, "SET %.*s is not supported", STR_ARG(words));
    }
    return SMEW_OK;
}

static smew_status read_assignments(query_statement *s, const smew_sql_statement *parsed, buf *list,
                                    smew_error *err) {
    const smew_sql_node *node = parsed->tree->child;
    bool is_global = smew_sql_node_is(node, "GLOBAL TRANSACTION");
    if (node->kind == SMEW_SQL_NODE_CLAUSE &&
        memmem(node->text, node->length, "TRANSACTION", strlen("TRANSACTION")))
        node = node->child ? node->child : node->next;
    smew_status rc = SMEW_OK;
    for (; node && !rc; node = node->next) {
        assignment a = {.name.is_global = is_global};
        if (node->kind != SMEW_SQL_NODE_ASSIGNMENT)
            rc = read_clause(s, node, &a, err);
        else if (!(rc = read_name(s, node->child, &a.name, err)))
            rc = evaluate(s, parsed, node->child->next, &a, err);
        if (!rc) rc = s->memory.failed ? err_no_memory(err) : check(s, &a, err);
        buf_write(list, &a, sizeof a);
    }
    return rc ? rc : buf_status(list, err);
}

static smew_status assign_all(query_statement *s, buf *list, smew_status rc, smew_error *err) {
    bool was_manual = !query_autocommits(s->session);
    for (size_t i = 0; !rc && i < BUF_COUNT(*list, assignment); i++)
        rc = assign(s, &BUF_ITEMS(*list, assignment)[i], err);
    buf_free(list);
    if (rc) return rc;
    if (!was_manual || !query_autocommits(s->session) || !s->session->in_transaction)
        return query_give_nothing(s, err);
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "COMMIT");
    return dialect_give_sql(s, &sql, err);
}

smew_status variables_set(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    buf list = {0};
    smew_status rc = read_assignments(s, parsed, &list, err);
    if (!smew_sql_node_is(parsed->tree->child, "TRANSACTION")) return assign_all(s, &list, rc, err);
    for (size_t i = 0; !rc && i < BUF_COUNT(list, assignment); i++) {
        const assignment *a = &BUF_ITEMS(list, assignment)[i];
        if (a->name.id == VARIABLE_transaction_read_only)
            mysql_state_of(s->session)->next_is_read_only = *a->value.ptr == '1';
        if (a->name.id == VARIABLE_transaction_isolation)
            mysql_state_of(s->session)->next_wants_snapshot = sql_word_in(a->value, "REPEATABLE-READ");
    }
    buf_free(&list);
    return rc ? rc : query_give_nothing(s, err);
}

smew_status variables_select_into(query_statement *s, const smew_sql_statement *parsed,
                                  const smew_sql_node *into, smew_error *err) {
    buf list = {0}, text = {0};
    smew_status rc = SMEW_OK;
    for (const smew_sql_node *node = into->child; node && !rc; node = node->next) {
        assignment a = {0};
        if (node->kind == SMEW_SQL_NODE_VARIABLE) rc = read_name(s, node, &a.name, err);
        if (!rc && (!a.name.name.ptr || a.name.owner != OF_USER))
            rc = err_set(err, SMEW_INVALID, node->start, "INTO anything but user variables is not supported");
        buf_write(&list, &a, sizeof a);
    }
    if (!rc) rc = buf_status(&list, err);
    bool has_row = false;
    if (!rc) {
        buf_append(&text, str_between(parsed->text, parsed->text + into->start));
        buf_put(&text, ' ');
        buf_append(&text, str_between(parsed->text + into->end, parsed->text + parsed->next));
        rc = read_row(s, &text, BUF_ITEMS(list, assignment), BUF_COUNT(list, assignment), &has_row, err);
    }
    if (!has_row) list.len = 0;
    return assign_all(s, &list, rc, err);
}

uint64_t mysql_row_limit(const query_session *session, str statement) {
    const char *limit = mysql_state_of(session)->settings[VARIABLE_sql_select_limit];
    if (!limit || smew_sql_classify(SMEW_SQL_MYSQL, statement.ptr, statement.len).kind != SMEW_SQL_SELECT)
        return UINT64_MAX;
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_MYSQL, statement.ptr, statement.len);
    int depth = 0;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        depth += smew_sql_token_is(token, "(") - smew_sql_token_is(token, ")");
        if (!depth && TOKEN_IS(token, "LIMIT", "FETCH")) return UINT64_MAX;
    }
    return strtoull(limit, NULL, 10);
}
