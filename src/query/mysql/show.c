/* show.c: a SHOW becomes a query in MySQL's own SQL, so that its WHERE means what it would anywhere else:
 *
 *   SELECT * FROM (SELECT <columns> FROM information_schema.<table> WHERE <its object>) AS shown WHERE
 * <filter> */
#include "query/error_kinds.h"
#include "query/mysql/state.h"
#include "query/session_internal.h"
#include "shred/scan.h"
#include "sql/keywords.h"

typedef struct {
    query_statement *statement;
    smew_sql_lexer lexer;
    smew_sql_token token;
    bool is_full, is_global;
    str database, table, pattern, condition; /* each has no ptr unless it was given */
} show;

typedef enum { OF_SERVER, OF_DATABASE, OF_TABLE } show_scope;

typedef struct {
    const char *words; /* any of them */
    show_scope scope;
    const char *source, *database_column;
    const char *key; /* the column that LIKE tests, which is the first */
    const char *key_label, *columns, *full_columns, *order;
} show_form;

// clang-format off
static const show_form forms[] = {
    {"DATABASES SCHEMAS", OF_SERVER, "SCHEMATA", NULL, "SCHEMA_NAME", "Database", "", .order = "1"},
    {"TABLES", OF_DATABASE, "TABLES", "TABLE_SCHEMA", "TABLE_NAME", NULL, "", ", TABLE_TYPE AS Table_type", "1"},
    {"TABLE", OF_DATABASE, "TABLES", "TABLE_SCHEMA", "TABLE_NAME", "Name",
     ", ENGINE AS Engine, VERSION AS Version, ROW_FORMAT AS Row_format, TABLE_ROWS AS `Rows`, "
     "AVG_ROW_LENGTH AS Avg_row_length, DATA_LENGTH AS Data_length, MAX_DATA_LENGTH AS Max_data_length, "
     "INDEX_LENGTH AS Index_length, DATA_FREE AS Data_free, AUTO_INCREMENT AS Auto_increment, "
     "CREATE_TIME AS Create_time, UPDATE_TIME AS Update_time, CHECK_TIME AS Check_time, "
     "TABLE_COLLATION AS Collation, CHECKSUM AS Checksum, CREATE_OPTIONS AS Create_options, "
     "TABLE_COMMENT AS Comment", .order = "1"},
    {"COLUMNS FIELDS", OF_TABLE, "COLUMNS", "TABLE_SCHEMA", "COLUMN_NAME", "Field",
     ", COLUMN_TYPE AS Type, IS_NULLABLE AS `Null`, COLUMN_KEY AS `Key`, COLUMN_DEFAULT AS `Default`, EXTRA AS Extra",
     ", COLUMN_TYPE AS Type, COLLATION_NAME AS Collation, IS_NULLABLE AS `Null`, COLUMN_KEY AS `Key`, "
     "COLUMN_DEFAULT AS `Default`, EXTRA AS Extra, PRIVILEGES AS Privileges, COLUMN_COMMENT AS Comment",
     "ORDINAL_POSITION"},
    {"INDEX INDEXES KEYS", OF_TABLE, "STATISTICS", "TABLE_SCHEMA", "TABLE_NAME", "Table",
     ", NON_UNIQUE AS Non_unique, INDEX_NAME AS Key_name, SEQ_IN_INDEX AS Seq_in_index, COLUMN_NAME AS Column_name, "
     "COLLATION AS Collation, CARDINALITY AS Cardinality, SUB_PART AS Sub_part, PACKED AS Packed, "
     "NULLABLE AS `Null`, INDEX_TYPE AS Index_type, COMMENT AS Comment, INDEX_COMMENT AS Index_comment, "
     "IS_VISIBLE AS Visible, EXPRESSION AS Expression",
     .order = "INDEX_NAME <> 'PRIMARY', NON_UNIQUE, INDEX_NAME, SEQ_IN_INDEX"},
    {"VARIABLES", OF_SERVER, "_VARIABLES", NULL, "VARIABLE_NAME", "Variable_name", ", VARIABLE_VALUE AS Value",
     .order = "1"},
    {"STATUS", OF_SERVER, "_STATUS", NULL, "VARIABLE_NAME", "Variable_name", ", VARIABLE_VALUE AS Value",
     .order = "1"},
    {"COLLATION", OF_SERVER, "COLLATIONS", NULL, "COLLATION_NAME", "Collation",
     ", CHARACTER_SET_NAME AS Charset, ID AS Id, IS_DEFAULT AS `Default`, IS_COMPILED AS Compiled, "
     "SORTLEN AS Sortlen, PAD_ATTRIBUTE AS Pad_attribute", .order = "1"},
    {"CHARSET CHARACTER CHAR", OF_SERVER, "CHARACTER_SETS", NULL, "CHARACTER_SET_NAME", "Charset",
     ", DESCRIPTION AS Description, DEFAULT_COLLATE_NAME AS `Default collation`, MAXLEN AS Maxlen", .order = "1"},
    {"ENGINES", OF_SERVER, "ENGINES", NULL, "ENGINE", "Engine",
     ", SUPPORT AS Support, COMMENT AS Comment, TRANSACTIONS AS Transactions, XA, SAVEPOINTS AS Savepoints",
     .order = "1"},
    {"PLUGINS", OF_SERVER, "PLUGINS", NULL, "PLUGIN_NAME", "Name",
     ", PLUGIN_STATUS AS Status, PLUGIN_TYPE AS Type, PLUGIN_LIBRARY AS Library, PLUGIN_LICENSE AS License",
     .order = "1"},
    {"PROCESSLIST", OF_SERVER, "PROCESSLIST", NULL, "ID", "Id",
     ", USER AS User, HOST AS Host, DB AS db, COMMAND AS Command, TIME AS Time, STATE AS State, INFO AS Info",
     .order = "1"},
    {"TRIGGERS", OF_DATABASE, "TRIGGERS", "TRIGGER_SCHEMA", "TRIGGER_NAME", "Trigger",
     ", EVENT_MANIPULATION AS Event, EVENT_OBJECT_TABLE AS `Table`, ACTION_STATEMENT AS Statement, "
     "ACTION_TIMING AS Timing, CREATED AS Created, SQL_MODE AS sql_mode, DEFINER AS Definer", .order = "1"},
    {"EVENTS", OF_DATABASE, "EVENTS", "EVENT_SCHEMA", "EVENT_NAME", "Name",
     ", EVENT_SCHEMA AS Db, DEFINER AS Definer, EVENT_TYPE AS Type, STATUS AS Status", .order = "1"},
    {"PROCEDURE FUNCTION", OF_SERVER, "ROUTINES", NULL, "ROUTINE_NAME", "Name",
     ", ROUTINE_SCHEMA AS Db, ROUTINE_TYPE AS Type, DEFINER AS Definer, LAST_ALTERED AS Modified, "
     "CREATED AS Created, SECURITY_TYPE AS Security_type, ROUTINE_COMMENT AS Comment", .order = "1"},
};
// clang-format on

/* ---- Reading ---- */

static str token_text(const show *at) { return (str){at->token.text, at->token.length}; }

static bool accept(show *at, const char *words) {
    if (!sql_word_in(token_text(at), words)) return false;
    at->token = smew_sql_next_token(&at->lexer);
    return true;
}

static bool take(show *at, bool is_wanted, str *out) {
    if (!is_wanted) return false;
    *out = mysql_unquote(at->statement, token_text(at));
    at->token = smew_sql_next_token(&at->lexer);
    return true;
}

static bool take_name(show *at, str *out) { return take(at, tokens_is_name(at->token), out); }

static bool take_table(show *at) {
    if (!take_name(at, &at->table)) return false;
    if (!accept(at, ".")) return true;
    at->database = at->table;
    return take_name(at, &at->table);
}

static smew_status unexpected(const show *at, smew_error *err) {
    if (at->token.kind == SMEW_SQL_TOKEN_END)
        return err_set(err, SMEW_INVALID, -1, "syntax error: this SHOW ends too soon");
    return err_set(err, SMEW_INVALID, -1, "syntax error: SHOW did not expect %.*s", STR_ARG(token_text(at)));
}

static bool read_rest(show *at, const show_form *form) {
    if (form->scope == OF_TABLE && !(accept(at, "FROM IN") && take_table(at))) return false;
    if (form->scope != OF_SERVER && accept(at, "FROM IN") && !take_name(at, &at->database)) return false;
    if (accept(at, "WHERE")) {
        at->condition = str_of(at->token.text);
        return at->token.kind != SMEW_SQL_TOKEN_END;
    }
    if (accept(at, "LIKE") && !take(at, at->token.kind == SMEW_SQL_TOKEN_STRING, &at->pattern)) return false;
    return at->token.kind == SMEW_SQL_TOKEN_END;
}

/* ---- Objects ---- */

static smew_status find_database(show *at, smew_error *err) {
    query_statement *s = at->statement;
    if (!at->database.ptr) at->database = mysql_database(s->session);
    if (at->database.len) return mysql_find_database(s, at->database, &at->database, err);
    store_name place;
    smew_status rc = adapt_find_place(s, &place, err);
    at->database = rc ? STR("") : arena_copy(&s->memory, place.schema);
    return rc;
}

static smew_status find_table(show *at, bool *is_view, smew_error *err) {
    if (str_equal(at->database, INFORMATION_SCHEMA) || str_equal(at->database, STR("_smew")))
        return err_set(err, SMEW_INVALID, -1, "describing a table of %s is not supported", at->database.ptr);
    query_statement *s = at->statement;
    sqlbuf sql = {0};
    mysql_put_table_search(&sql, at->database, at->table);
    smew_status rc = dialect_give_sql(s, &sql, err);
    if (!rc) rc = query_result_next(s->result, err);
    bool exists = !rc && s->result->rows;
    *is_view = exists && values_is_null(s->result->columns, 0);
    mysql_drop_result(s);
    if (rc || exists) return rc;
    return err_set(err, SMEW_INVALID, -1,
                   "Catalog Error: Table with name %s does not exist in the database %s", at->table.ptr,
                   at->database.ptr);
}

/* ---- Answers ---- */

static void put_label(const show *at, const show_form *form, buf *text) {
    buf label = {0};
    buf_append(&label, form->key_label ? str_of(form->key_label) : STR("Tables_in_"));
    if (!form->key_label) buf_append(&label, at->database);
    if (at->pattern.ptr && (!form->key_label || form == forms)) buf_printf(&label, " (%s)", at->pattern.ptr);
    mysql_put_name(text, buf_str(&label));
    text->failed |= label.failed;
    buf_free(&label);
}

static void put_test(buf *text, const char *tested, const char *comparison, str value) {
    buf_printf(text, " AND LOWER(%s) %s LOWER(", tested, comparison);
    mysql_put_string(text, value);
    buf_put(text, ')');
}

static smew_status give_form(show *at, const show_form *form, smew_error *err) {
    bool is_view;
    smew_status rc = form->scope == OF_SERVER ? SMEW_OK : find_database(at, err);
    if (!rc && form->scope == OF_TABLE) rc = find_table(at, &is_view, err);
    if (rc) return rc;
    buf text = {0};
    if (at->condition.ptr) buf_append(&text, STR("SELECT * FROM ("));
    buf_printf(&text, "SELECT %s AS ", form->key);
    put_label(at, form, &text);
    const char *scope = *form->source != '_' ? "" : at->is_global ? "GLOBAL" : "SESSION";
    buf_printf(&text, "%s FROM information_schema.%s%s WHERE TRUE",
               at->is_full && form->full_columns ? form->full_columns : form->columns, scope, form->source);
    if (form->scope != OF_SERVER) put_test(&text, form->database_column, "=", at->database);
    if (form->scope == OF_TABLE) put_test(&text, "TABLE_NAME", "=", at->table);
    if (at->pattern.ptr) put_test(&text, form->key, "LIKE", at->pattern);
    buf_printf(&text, " ORDER BY %s", form->order);
    if (at->condition.ptr) buf_printf(&text, ") AS shown WHERE %s", at->condition.ptr);
    return mysql_give_query(at->statement, &text, err);
}

static smew_status give_definition(show *at, smew_error *err) {
    query_statement *s = at->statement;
    bool is_database = accept(at, "DATABASE SCHEMA"), wants_view = smew_sql_token_is(at->token, "VIEW"),
         is_view;
    if (!is_database && !accept(at, "TABLE VIEW"))
        return err_set(err, SMEW_INVALID, -1, "SHOW CREATE %.*s is not supported", STR_ARG(token_text(at)));
    if (is_database && accept(at, "IF") && !(accept(at, "NOT") && accept(at, "EXISTS")))
        return unexpected(at, err);
    if (!(is_database ? take_name(at, &at->database) : take_table(at)) ||
        at->token.kind != SMEW_SQL_TOKEN_END)
        return unexpected(at, err);
    smew_status rc = find_database(at, err);
    if (!rc && !is_database) rc = find_table(at, &is_view, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    if (is_database)
        sqlbuf_format(
            &sql,
            "SELECT $s AS \"Database\", 'CREATE DATABASE `' || replace($s, '`', '``') || '` /*!40100 "
            "DEFAULT CHARACTER SET utf8mb4 COLLATE " MYSQL_COLLATION " */' AS \"Create Database\"",
            at->database, at->database);
    else if (wants_view && !is_view)
        return err_set(err, SMEW_INVALID, -1, "%s is a table, and no view", at->table.ptr);
    else
        mysql_put_definition(&sql, at->database, at->table, is_view);
    return dialect_give_sql(s, &sql, err);
}

/* smew gives no warnings, so this holds only the last statement's error. */
static smew_status give_warnings(query_statement *s, smew_error *err) {
    const mysql_client *client = mysql_state_of(s->session)->client;
    bool has_failed = client && client->failure.code;
    buf message = {0};
    if (has_failed) scan_append_mended(&message, str_of(client->failure.message));
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SELECT 'Error' AS \"Level\", $d AS \"Code\", $s AS \"Message\" LIMIT $d",
                  (int64_t)(has_failed ? query_error_kind_of(&client->failure).mysql_number : 0),
                  buf_keep(&message, &s->memory), (int64_t)has_failed);
    return dialect_give_sql(s, &sql, err);
}

static smew_status give_grants(query_statement *s, smew_error *err) {
    query_rights rights = s->session->rights;
    buf text = {0};
    buf_printf(&text, "SELECT CONCAT('GRANT %s ON *.* TO ', CURRENT_USER()) AS Grants",
               query_may_change(rights) ? "ALL PRIVILEGES"
               : query_may_read(rights) ? "SELECT"
                                        : "INSERT");
    return mysql_give_query(s, &text, err);
}

smew_status show_run(query_statement *s, smew_error *err) {
    smew_status rc = transaction_admit(s, err);
    if (rc) return rc;
    show at = {.statement = s, .lexer = smew_sql_lex(SMEW_SQL_MYSQL, s->text.ptr, s->text.len)};
    smew_sql_next_token(&at.lexer);
    at.token = smew_sql_next_token(&at.lexer);
    if (accept(&at, "CREATE")) return give_definition(&at, err);
    if (accept(&at, "WARNINGS ERRORS")) return give_warnings(s, err);
    if (accept(&at, "GRANTS")) return give_grants(s, err);
    accept(&at, "EXTENDED STORAGE SESSION LOCAL");
    at.is_full = accept(&at, "FULL");
    at.is_global = accept(&at, "GLOBAL");
    for (const show_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        const char *second_word = TOKEN_IS(at.token, "CHARACTER", "CHAR")                ? "SET"
                                  : TOKEN_IS(at.token, "TABLE", "PROCEDURE", "FUNCTION") ? "STATUS"
                                                                                         : NULL;
        if (!accept(&at, form->words)) continue;
        bool is_read = (!second_word || accept(&at, second_word)) && read_rest(&at, form);
        return is_read ? give_form(&at, form, err) : unexpected(&at, err);
    }
    return err_set(err, SMEW_INVALID, -1, "SHOW %.*s is not supported", STR_ARG(token_text(&at)));
}

smew_status show_describe(query_statement *s, const smew_sql_node *describe, smew_error *err) {
    const smew_sql_node *path =
        smew_sql_child(smew_sql_child(describe, SMEW_SQL_NODE_TABLE), SMEW_SQL_NODE_PATH);
    const smew_sql_node *pattern = smew_sql_child(describe, SMEW_SQL_NODE_NAME);
    if (!path) return SMEW_OK;
    show at = {.statement = s};
    for (const smew_sql_node *name = path->child; name; name = name->next) {
        at.database = at.table;
        at.table = mysql_unquote(s, (str){name->text, name->length});
    }
    if (pattern) at.pattern = mysql_unquote(s, (str){pattern->text, pattern->length});
    const show_form *form = forms;
    while (strcmp(form->source, "COLUMNS") != 0) form++;
    smew_status rc = transaction_admit(s, err);
    return rc ? rc : give_form(&at, form, err);
}
