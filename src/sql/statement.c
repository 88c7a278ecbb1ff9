/* statement.c: which statement this is, and those that are neither queries nor changes. */
#include "sql/pattern.h"

#define SCOPES "GLOBAL | SESSION | LOCAL | @m PERSIST | @m PERSIST_ONLY | @d VARIABLE"

static bool is_assignment_sign(const sql_token *token) {
    return token->id == TK_EQ || token->id == KW_TO || token->id == TK_ASSIGN || token->id == TK_DOT;
}

bool sql_starts_setting_assignment(const sql_parser *p) {
    const sql_token *token = p->token;
    if (token->id == TK_USER_VARIABLE || token->id == TK_SYSTEM_VARIABLE) return true;
    if (is_label(token) && is_assignment_sign(token + 1)) return true;
    return is_label(token + 1) && is_assignment_sign(token + 2) &&
           is_word(p, token, "GLOBAL SESSION LOCAL PERSIST PERSIST_ONLY VARIABLE");
}

static sql_node *setting(sql_parser *p) {
    p->result.has_user_variables |= at(p, TK_USER_VARIABLE);
    if (!is_label(p->token)) return leaf(p, N_VARIABLE);
    sql_node *node = begin(p, N_SETTING);
    if (!is_assignment_sign(p->token + 1)) {
        str scope = sql_phrase(p, in(p, IN_POSTGRESQL) ? "SESSION | LOCAL" : SCOPES);
        if (scope.ptr) set_text(node, scope);
    }
    add(node, sql_name(p));
    sql_add_name_parts(p, node);
    return finish(p, node);
}

sql_node *sql_setting_assignment(sql_parser *p) {
    bool user = at(p, TK_USER_VARIABLE), mysql = in(p, IN_MYSQL);
    sql_node *target = setting(p), *node = begin_with(p, N_ASSIGNMENT, target);
    if (!p->object) p->object = target;
    if (!take(p, mysql ? TK_ASSIGN : KW_TO)) expect(p, TK_EQ, mysql ? "\"=\"" : "\"=\" or TO");
    if (user) return finish_with(p, node, sql_expression(p));
    if (at(p, KW_DEFAULT) && !ahead(p, 1, TK_LPAREN)) return finish_with(p, node, leaf(p, N_DEFAULT));
    bool is_last_word = ahead(p, 1, TK_END) || ahead(p, 1, TK_COMMA);
    if (mysql && is_last_word && (at(p, KW_ON) || at(p, KW_ALL) || at(p, KW_BINARY)))
        return finish_with(p, node, leaf(p, N_NAME));
    sql_match(p, node, "@m expr | @p {setting_value}+ | @d {expr}+");
    return finish(p, node);
}

/* A row with no node kind only checks the statement, which stays classified. The first row that fits is
 * taken; `objects` limits it to some of the object types. */
typedef struct {
    smew_sql_kind kind;
    unsigned dialects;
    const char *objects;
    unsigned node_kind;
    const char *pattern;
} statement_syntax;

#define CHECKED .node_kind = 0, .pattern =
#define WORK " [WORK | @pd TRANSACTION]"
#define MYSQL_CHAIN " [AND CHAIN | AND NO CHAIN] [RELEASE | NO RELEASE]"

// clang-format off
static const statement_syntax syntaxes[] = {
    {SMEW_SQL_BEGIN, IN_MYSQL, NULL, N_TRANSACTION,
     "BEGIN [WORK] | START TRANSACTION [{READ ONLY | READ WRITE | WITH CONSISTENT SNAPSHOT}+]"},
    {SMEW_SQL_BEGIN, IN_POSTGRESQL_FAMILY, NULL, N_TRANSACTION,
     "BEGIN" WORK " [transaction_modes] | START TRANSACTION [transaction_modes] | @d START [WORK]"},
    {SMEW_SQL_COMMIT, IN_MYSQL, NULL, N_TRANSACTION, "COMMIT [WORK]" MYSQL_CHAIN},
    {SMEW_SQL_COMMIT, IN_POSTGRESQL_FAMILY, NULL, N_TRANSACTION,
     "@p COMMIT PREPARED string | {COMMIT | END}" WORK " [@p AND CHAIN | @p AND NO CHAIN]"},
    {SMEW_SQL_ROLLBACK, IN_MYSQL, NULL, N_TRANSACTION, "ROLLBACK [WORK] [TO savepoint |" MYSQL_CHAIN "]"},
    {SMEW_SQL_ROLLBACK, IN_POSTGRESQL_FAMILY, NULL, N_TRANSACTION,
     "@p ROLLBACK PREPARED string | ROLLBACK" WORK " [@p TO savepoint | @p AND CHAIN | @p AND NO CHAIN] | "
     "ABORT" WORK " [@p AND CHAIN | @p AND NO CHAIN]"},
    {SMEW_SQL_SAVEPOINT, IN_ALL, NULL, N_TRANSACTION, "SAVEPOINT name"},
    {SMEW_SQL_RELEASE, IN_ALL, NULL, N_TRANSACTION, "@m RELEASE SAVEPOINT name | @p RELEASE savepoint"},
    {SMEW_SQL_XA, IN_MYSQL, NULL, N_TRANSACTION,
     "{XA START | XA BEGIN} xid [JOIN | RESUME] | XA END xid [SUSPEND [FOR MIGRATE]] | XA PREPARE xid | "
     "XA COMMIT xid [ONE PHASE] | XA ROLLBACK xid | XA RECOVER [CONVERT XID | FORMAT = text_name]"},

    {SMEW_SQL_EXPLAIN, IN_MYSQL, NULL, N_EXPLAIN,
     "{EXPLAIN | DESCRIBE | DESC} [ANALYZE | EXTENDED | PARTITIONS] [FORMAT = text_name] "
     "{FOR CONNECTION expr | statement}"},
    {SMEW_SQL_EXPLAIN, IN_POSTGRESQL_FAMILY, NULL, N_EXPLAIN,
     "EXPLAIN [ANALYZE | ANALYSE] [@p VERBOSE] {query | [({label [setting_value]}+)] statement}"},
    {SMEW_SQL_DESCRIBE, IN_MYSQL, NULL, N_DESCRIBE, "{EXPLAIN | DESCRIBE | DESC} table [text_name]"},
    {SMEW_SQL_DESCRIBE, IN_DUCKDB, NULL, N_DESCRIBE, "{DESCRIBE | DESC} [query | table]"},
    {SMEW_SQL_SUMMARIZE, IN_DUCKDB, NULL, N_DESCRIBE, "SUMMARIZE {query | table}"},
    {SMEW_SQL_CALL, IN_ALL, NULL, N_CALL, "CALL procedure"},
    {SMEW_SQL_DO, IN_MYSQL, NULL, N_DO, "DO {expr}+"},
    {SMEW_SQL_DO, IN_POSTGRESQL, NULL, N_DO, "DO {LANGUAGE text_name string | string [LANGUAGE text_name]}"},
    {SMEW_SQL_LOAD_DATA, IN_MYSQL, NULL, N_LOAD_DATA,
     "{LOAD DATA | LOAD XML} [LOW_PRIORITY | CONCURRENT] [LOCAL] INFILE string [REPLACE | IGNORE] "
     "INTO TABLE table [ROWS IDENTIFIED BY string] file_format [IGNORE integer {LINES | ROWS}] "
     "[([{column | variable}+])] [set]"},

    {SMEW_SQL_CREATE, IN_ALL, "TABLE", N_CREATE_TABLE, "create_table"},
    {SMEW_SQL_CREATE, IN_ALL, "VIEW", N_CREATE_VIEW, "create_view"},
    {SMEW_SQL_CREATE, IN_DUCKDB, "MACRO FUNCTION", N_CREATE_MACRO, "create_macro"},

    {SMEW_SQL_CREATE, IN_DUCKDB, "SCHEMA SEQUENCE INDEX TYPE", N_STATEMENT, "create_other"},
    {SMEW_SQL_ALTER, IN_DUCKDB, "TABLE VIEW SCHEMA SEQUENCE", N_STATEMENT, "alter"},
    {SMEW_SQL_DROP, IN_DUCKDB, "TABLE VIEW MACRO FUNCTION SCHEMA SEQUENCE INDEX TYPE", N_STATEMENT,
     "DROP object_type [IF EXISTS] {object}+ [CASCADE | RESTRICT]"},
    {SMEW_SQL_COMMENT, IN_DUCKDB, NULL, N_STATEMENT, "COMMENT ON {COLUMN | object_type} object IS {NULL | string}"},
    {SMEW_SQL_TRUNCATE, IN_DUCKDB, NULL, N_STATEMENT, "TRUNCATE [TABLE] table [CASCADE | RESTRICT]"},
    {SMEW_SQL_ANALYZE, IN_DUCKDB, NULL, N_STATEMENT, "{ANALYZE | ANALYSE} [table [({name}+)]]"},
    {SMEW_SQL_VACUUM, IN_DUCKDB, NULL, N_STATEMENT,
     "VACUUM [FULL] [FREEZE] [VERBOSE] [ANALYZE | ANALYSE | ({label}+)] [table [({name}+)]]"},
    {SMEW_SQL_CHECKPOINT, IN_DUCKDB, NULL, N_STATEMENT, "{FORCE CHECKPOINT | CHECKPOINT} [name]"},
    {SMEW_SQL_USE, IN_DUCKDB, NULL, N_STATEMENT, "USE object"},
    {SMEW_SQL_RESET, IN_DUCKDB, NULL, N_STATEMENT, "RESET [GLOBAL | SESSION | LOCAL | VARIABLE] name"},
    {SMEW_SQL_PRAGMA, IN_DUCKDB, NULL, N_STATEMENT, "PRAGMA label [= {expr}+ | ^([{argument}+])]"},
    {SMEW_SQL_PREPARE, IN_DUCKDB, NULL, N_STATEMENT, "PREPARE text_name [({type}+)] {AS} statement"},
    {SMEW_SQL_EXECUTE, IN_DUCKDB, NULL, N_STATEMENT, "EXECUTE text_name [^([{argument}+])]"},
    {SMEW_SQL_DEALLOCATE, IN_DUCKDB, NULL, N_STATEMENT, "DEALLOCATE [PREPARE] text_name"},

    {SMEW_SQL_USE, IN_MYSQL, NULL, CHECKED "USE name"},
    {SMEW_SQL_DROP, IN_MYSQL | IN_POSTGRESQL, "TABLE TABLES VIEW SEQUENCE SCHEMA", CHECKED
     "DROP [@m TEMPORARY | @p FOREIGN | @p MATERIALIZED] label [IF EXISTS] {path}+ "
     "[@m NOWAIT | @m WAIT number] [CASCADE | RESTRICT]"},
    {SMEW_SQL_TRUNCATE, IN_MYSQL | IN_POSTGRESQL, NULL, CHECKED
     "TRUNCATE [TABLE] {@m path [NOWAIT | WAIT number] | "
     "@p {table}+ [RESTART IDENTITY | CONTINUE IDENTITY] [CASCADE | RESTRICT]}"},
    {SMEW_SQL_DEALLOCATE, IN_MYSQL | IN_POSTGRESQL, NULL, CHECKED
     "DEALLOCATE PREPARE {name | @p ALL} | @p DEALLOCATE {name | ALL}"},
    {SMEW_SQL_EXECUTE, IN_MYSQL | IN_POSTGRESQL, NULL, CHECKED
     "{@m EXECUTE IMMEDIATE expr | EXECUTE name} [@m USING {value}+ | @p ({expr}+)]"},
    {SMEW_SQL_PREPARE, IN_MYSQL | IN_POSTGRESQL, NULL, CHECKED
     "PREPARE name {@m FROM expr | @p string | @p [({type}+)] AS statement}"},
    {SMEW_SQL_SHOW, IN_POSTGRESQL, NULL, CHECKED "SHOW setting_name"},
    {SMEW_SQL_RESET, IN_POSTGRESQL, NULL, CHECKED "RESET setting_name"},
    {SMEW_SQL_UNLOCK, IN_MYSQL, NULL, CHECKED "UNLOCK {TABLES | TABLE | INSTANCE}"},
};
// clang-format on

static const statement_syntax *find_syntax(const sql_parser *p, const smew_sql_class *about) {
    for (const statement_syntax *row = syntaxes; row < syntaxes + COUNT_OF(syntaxes); row++)
        if (row->kind == about->kind && in(p, row->dialects) &&
            (!row->objects || sql_word_in(sql_token_text(about->object_type), row->objects)))
            return row;
    return NULL;
}

/* A statement that has no grammar here must still be more than its first word, and name its kind of object.
 */
static void check_head(sql_parser *p, const smew_sql_class *about) {
    smew_sql_kind kind = about->kind;
    if (kind == SMEW_SQL_UNKNOWN) return sql_expected(p, "a statement");
    bool typed = kind == SMEW_SQL_CREATE || kind == SMEW_SQL_ALTER || kind == SMEW_SQL_DROP;
    bool may_be_bare =
        is_word(p, p->token, "CHECKPOINT VACUUM ANALYZE ANALYSE CLUSTER SHUTDOWN RESTART CONNECT DISCONNECT");
    bool lacks_name =
        typed && !about->name.text && p->end_token[-1].start == about->object_type.text - p->text;
    p->token++;
    if (typed && !about->object_type.text) return sql_expected(p, "a kind of object, such as TABLE");
    if (lacks_name) p->token = p->end_token;
    if (at(p, TK_END) && !may_be_bare) return sql_expected(p, "a name");
    p->token = p->end_token;
}

static sql_node *by_syntax(sql_parser *p, const smew_sql_class *about) {
    const statement_syntax *syntax = find_syntax(p, about);
    sql_node *node = begin(p, syntax && syntax->node_kind ? syntax->node_kind : N_ITEM);
    p->classified |= !syntax || !syntax->node_kind;
    if (syntax)
        sql_match(p, node, syntax->pattern);
    else
        check_head(p, about);
    return finish(p, node);
}

static sql_node *set_statement(sql_parser *p) {
    sql_node *node = begin_after(p, N_SET);
    if (sql_starts_setting_assignment(p)) {
        add(node, sql_setting_assignment(p));
    } else if (!sql_try(p, node, SET_NAMES)) {
        sql_match(p, node, "set_statement");
        return finish(p, node);
    }
    if (at(p, TK_COMMA) && in(p, IN_MYSQL)) sql_match(p, node, ", {set_item}+");
    return finish(p, node);
}

/* The commonest statements are known by their first token, and the rest go through the classifier. */
sql_node *sql_statement(sql_parser *p) {
    smew_sql_class *about = &p->result.about;
    unsigned id = p->token->id;
    bool changes = id == KW_INSERT || id == KW_DELETE || (id == KW_UPDATE && !in(p, IN_DUCKDB));
    if (id == KW_SELECT || changes || id == KW_WITH || id == TK_LPAREN) return sql_query_or_change(p);
    if (id == KW_SET) {
        sql_set_verb(p, SMEW_SQL_SET);
        return set_statement(p);
    }
    if (ahead(p, 1, TK_END) && (id == KW_BEGIN || id == KW_COMMIT || id == KW_ROLLBACK)) {
        sql_set_verb(p, id == KW_BEGIN    ? SMEW_SQL_BEGIN
                        : id == KW_COMMIT ? SMEW_SQL_COMMIT
                                          : SMEW_SQL_ROLLBACK);
        return set_text(leaf(p, N_TRANSACTION), id == KW_BEGIN    ? STR("BEGIN")
                                                : id == KW_COMMIT ? STR("COMMIT")
                                                                  : STR("ROLLBACK"));
    }
    /* The first word may be inside one of MySQL's comments of code, whose end would be lost without its
     * start. */
    size_t start = in(p, IN_MYSQL) && p->token->start == p->result.start ? 0 : p->token->start;
    *about = smew_sql_classify(p->result.dialect, p->text + start, p->end_token->start - start);
    if (about->inner) about->inner += start;
    bool is_query_or_change = about->kind >= SMEW_SQL_SELECT && about->kind <= SMEW_SQL_MERGE;
    return is_query_or_change ? sql_query_or_change(p) : by_syntax(p, about);
}

sql_node *sql_inner_statement(sql_parser *p) {
    smew_sql_class outer = p->result.about;
    sql_node *node = descend(p) ? sql_statement(p) : &p->spare_node;
    p->result.about = outer;
    return ascend(p, node);
}
