/* classify.c: a statement's kind and object, from its first words. It reads no more than it must, and
 * assumes nothing about the rest, so it also serves for syntax that the parser does not know. */
#include "sql/dialect.h"
#include "sql/token.h"

typedef struct {
    smew_sql_lexer lexer;
    smew_sql_token token;
    smew_sql_class result;
} reader;

static void advance(reader *r) { r->token = smew_sql_next_token(&r->lexer); }
static bool at_end(const reader *r) { return r->token.id == TK_END || r->token.id == TK_SEMICOLON; }

static smew_sql_token lookahead(const reader *r) {
    smew_sql_lexer ahead = r->lexer;
    return smew_sql_next_token(&ahead);
}

static bool at_one_of(const reader *r, const char *words) {
    return r->token.kind == SMEW_SQL_TOKEN_WORD && sql_word_in(sql_token_text(r->token), words);
}

static bool accept(reader *r, const char *words) { return at_one_of(r, words) && (advance(r), true); }

/* Steps over one token, or over a parenthesis and all that it holds. */
static void skip_item(reader *r) {
    size_t depth = 0;
    do {
        depth += r->token.id == TK_LPAREN;
        depth -= r->token.id == TK_RPAREN && depth;
        advance(r);
    } while (depth && !at_end(r));
}

static bool skip_past(reader *r, const char *words) {
    while (!at_end(r) && !at_one_of(r, words)) skip_item(r);
    return accept(r, words);
}

static bool is_name(smew_sql_token token) {
    return token.kind == SMEW_SQL_TOKEN_WORD || token.kind == SMEW_SQL_TOKEN_QUOTED_NAME ||
           token.kind == SMEW_SQL_TOKEN_VARIABLE || token.id == TK_STRING;
}

static void read_name(reader *r) {
    smew_sql_class *c = &r->result;
    while (is_name(r->token)) {
        c->catalog = c->schema;
        c->schema = c->name;
        c->name = r->token;
        advance(r);
        if (r->token.id != TK_DOT) break;
        advance(r);
    }
}

/* Steps over any of these words, unless one is the name itself, as `data` is in DROP TABLE data. */
static void skip_modifiers(reader *r, const char *words) {
    while (at_one_of(r, words) && (is_name(lookahead(r)) || lookahead(r).id == TK_LPAREN)) advance(r);
}

static void skip_existence_test(reader *r) {
    if (r->token.id != KW_IF || (lookahead(r).id != KW_NOT && lookahead(r).id != KW_EXISTS)) return;
    advance(r);
    accept(r, "NOT");
    accept(r, "EXISTS");
}

static void read_query_table(reader *r) {
    unsigned verb = r->result.verb.id;
    if (verb == KW_VALUES || (verb == KW_SELECT && !skip_past(r, "FROM"))) return;
    accept(r, "ONLY");
    read_name(r);
    if (r->token.id == TK_LPAREN) r->result.catalog = r->result.schema = r->result.name = (smew_sql_token){0};
}

static void read_written_table(reader *r) {
    if (r->lexer.dialect == SMEW_SQL_MYSQL)
        skip_modifiers(r, "LOW_PRIORITY HIGH_PRIORITY DELAYED QUICK IGNORE");
    if (accept(r, "OR")) advance(r);
    accept(r, "INTO FROM TABLE TABLES");
    if (r->lexer.dialect != SMEW_SQL_MYSQL) accept(r, "ONLY");
    read_name(r);
}

static void read_update(reader *r) {
    bool extensions = r->lexer.dialect == SMEW_SQL_DUCKDB && at_one_of(r, "EXTENSIONS") &&
                      !is_name(lookahead(r)) && lookahead(r).id != TK_DOT;
    if (extensions) r->result.kind = SMEW_SQL_INSTALL;
    if (!extensions) read_written_table(r);
}

static void read_setting(reader *r) {
    skip_modifiers(r, "GLOBAL SESSION LOCAL PERSIST PERSIST_ONLY");
    if (at_one_of(r, "VARIABLE") && is_name(lookahead(r)) && lookahead(r).id != KW_TO) {
        r->result.object_type = r->token;
        advance(r);
    }
    read_name(r);
}

static const char object_types[] =
    "TABLE TABLES VIEW INDEX SCHEMA DATABASE SEQUENCE FUNCTION MACRO PROCEDURE ROUTINE TRIGGER TYPE DOMAIN "
    "EVENT USER ROLE GROUP SECRET EXTENSION AGGREGATE OPERATOR CAST COLLATION CONVERSION LANGUAGE POLICY "
    "RULE "
    "SERVER STATISTICS TABLESPACE PUBLICATION SUBSCRIPTION TRANSFORM METHOD WRAPPER CONFIGURATION DICTIONARY "
    "PARSER TEMPLATE PRIVILEGES OWNED SYSTEM OBJECT COLUMN CONSTRAINT RESOURCE INSTANCE PACKAGE PREPARE";

/* CREATE OR REPLACE TEMPORARY VIEW IF NOT EXISTS name, and its like. */
static void read_object(reader *r) {
    bool mysql = r->lexer.dialect == SMEW_SQL_MYSQL;
    for (;;) {
        bool qualifies = at_one_of(r, "EVENT CONSTRAINT AGGREGATE") &&
                         smew_sql_token_is(lookahead(r), mysql ? "FUNCTION" : "TRIGGER");
        if (mysql && accept(r, "ALGORITHM DEFINER SECURITY")) {
            if (r->token.id == TK_EQ) advance(r);
            advance(r);
            if (r->token.id == TK_LPAREN || r->token.id == TK_USER_VARIABLE) skip_item(r);
        } else if (qualifies) {
            advance(r);
        } else if (!accept(r, "ON OR REPLACE GLOBAL LOCAL TEMP TEMPORARY PERSISTENT UNLOGGED UNIQUE FULLTEXT "
                              "SPATIAL MATERIALIZED RECURSIVE SECURE FOREIGN DATA ACCESS TEXT SEARCH DEFAULT "
                              "TRUSTED PROCEDURAL LARGE EXTERNAL SQL ONLINE IGNORE LOGFILE UNDO REFERENCE")) {
            break;
        }
    }
    if (!at_one_of(r, object_types)) return;
    r->result.object_type = r->token;
    advance(r);
    skip_modifiers(r, "CONCURRENTLY");
    if (smew_sql_token_is(r->result.object_type, "MACRO")) accept(r, "TABLE");
    skip_existence_test(r);
    if (!mysql) accept(r, "ONLY");
    if (r->token.id != KW_ON) read_name(r);
}

static void read_attachment(reader *r) {
    if (accept(r, "OR")) advance(r);
    skip_existence_test(r);
    skip_modifiers(r, "DATABASE");
    skip_existence_test(r);
    read_name(r);
}

static void read_privilege_object(reader *r) {
    if (!skip_past(r, "ON")) return;
    skip_modifiers(r, object_types);
    read_name(r);
}

static void read_show(reader *r) {
    if (r->lexer.dialect == SMEW_SQL_MYSQL && accept(r, "CREATE")) return read_object(r);
    skip_modifiers(r, "FULL EXTENDED GLOBAL SESSION ALL");
    smew_sql_token subject = r->token;
    read_name(r);
    if (!accept(r, "FROM IN")) return;
    r->result = (smew_sql_class){.kind = r->result.kind, .verb = r->result.verb, .object_type = subject};
    read_name(r);
}

static void read_load(reader *r) {
    if (r->lexer.dialect != SMEW_SQL_MYSQL) return read_name(r);
    if (at_one_of(r, "DATA XML")) r->result.kind = SMEW_SQL_LOAD_DATA;
    if (skip_past(r, "TABLE")) read_name(r);
}

static void read_savepoint(reader *r) {
    if (r->result.kind == SMEW_SQL_ROLLBACK && !skip_past(r, "TO")) return;
    skip_modifiers(r, "SAVEPOINT PREPARE");
    read_name(r);
}

static void read_start(reader *r) {
    if (!at_one_of(r, "TRANSACTION") && r->lexer.dialect == SMEW_SQL_MYSQL) r->result.kind = SMEW_SQL_OTHER;
}

static void read_begin(reader *r) {
    if (r->token.id == KW_NOT && r->lexer.dialect == SMEW_SQL_MYSQL) r->result.kind = SMEW_SQL_OTHER;
}

static void read_prepare(reader *r) {
    read_name(r);
    if (skip_past(r, "AS") && !at_end(r)) r->result.inner = r->token.text - r->lexer.start;
}

static void read_maintained_table(reader *r) {
    if (r->token.id == TK_LPAREN) skip_item(r);
    while (accept(r, "FULL FREEZE VERBOSE ANALYZE ANALYSE NO_WRITE_TO_BINLOG TABLE TABLES")) continue;
    read_name(r);
}

static void read_explain(reader *r);

// clang-format off
static const struct verb {
    const char *words;
    smew_sql_kind kind;
    unsigned dialects;
    void (*read_rest)(reader *r);
} verbs[] = {
    {"SELECT VALUES TABLE", SMEW_SQL_SELECT, IN_ALL, read_query_table},
    {"INSERT", SMEW_SQL_INSERT, IN_ALL, read_written_table},
    {"UPDATE", SMEW_SQL_UPDATE, IN_ALL, read_update},
    {"DELETE", SMEW_SQL_DELETE, IN_ALL, read_written_table},
    {"FROM PIVOT PIVOT_WIDER UNPIVOT PIVOT_LONGER", SMEW_SQL_SELECT, IN_DUCKDB, read_query_table},
    {"REPLACE", SMEW_SQL_REPLACE, IN_MYSQL, read_written_table},
    {"MERGE", SMEW_SQL_MERGE, IN_POSTGRESQL_FAMILY, read_written_table},
    {"SET", SMEW_SQL_SET, IN_ALL, read_setting},
    {"RESET", SMEW_SQL_RESET, IN_ALL, read_setting},
    {"BEGIN", SMEW_SQL_BEGIN, IN_ALL, read_begin},
    {"START", SMEW_SQL_BEGIN, IN_ALL, read_start},
    {"COMMIT", SMEW_SQL_COMMIT, IN_ALL, NULL},
    {"END", SMEW_SQL_COMMIT, IN_POSTGRESQL_FAMILY, NULL},
    {"ROLLBACK", SMEW_SQL_ROLLBACK, IN_ALL, read_savepoint},
    {"ABORT", SMEW_SQL_ROLLBACK, IN_POSTGRESQL_FAMILY, NULL},
    {"SAVEPOINT", SMEW_SQL_SAVEPOINT, IN_MYSQL | IN_POSTGRESQL, read_name},
    {"RELEASE", SMEW_SQL_RELEASE, IN_MYSQL | IN_POSTGRESQL, read_savepoint},
    {"CREATE", SMEW_SQL_CREATE, IN_ALL, read_object},
    {"ALTER", SMEW_SQL_ALTER, IN_ALL, read_object},
    {"DROP", SMEW_SQL_DROP, IN_ALL, read_object},
    {"EXPLAIN", SMEW_SQL_EXPLAIN, IN_ALL, read_explain},
    {"DESCRIBE DESC", SMEW_SQL_DESCRIBE, IN_MYSQL | IN_DUCKDB, read_explain},
    {"SUMMARIZE", SMEW_SQL_SUMMARIZE, IN_DUCKDB, read_explain},
    {"SHOW", SMEW_SQL_SHOW, IN_ALL, read_show},
    {"CALL", SMEW_SQL_CALL, IN_ALL, read_name},
    {"DO", SMEW_SQL_DO, IN_MYSQL | IN_POSTGRESQL, NULL},
    {"LOAD", SMEW_SQL_LOAD, IN_ALL, read_load},
    {"COPY", SMEW_SQL_COPY, IN_POSTGRESQL_FAMILY, read_written_table},
    {"XA", SMEW_SQL_XA, IN_MYSQL, NULL},
    {"USE", SMEW_SQL_USE, IN_MYSQL | IN_DUCKDB, read_name},
    {"PREPARE", SMEW_SQL_PREPARE, IN_ALL, read_prepare},
    {"EXECUTE", SMEW_SQL_EXECUTE, IN_ALL, read_name},
    {"DEALLOCATE", SMEW_SQL_DEALLOCATE, IN_ALL, read_savepoint},
    {"TRUNCATE", SMEW_SQL_TRUNCATE, IN_ALL, read_written_table},
    {"RENAME", SMEW_SQL_RENAME, IN_MYSQL, read_object},
    {"COMMENT", SMEW_SQL_COMMENT, IN_POSTGRESQL_FAMILY, read_object},
    {"GRANT", SMEW_SQL_GRANT, IN_MYSQL | IN_POSTGRESQL, read_privilege_object},
    {"REVOKE", SMEW_SQL_REVOKE, IN_MYSQL | IN_POSTGRESQL, read_privilege_object},
    {"LOCK", SMEW_SQL_LOCK, IN_MYSQL | IN_POSTGRESQL, read_written_table},
    {"UNLOCK", SMEW_SQL_UNLOCK, IN_MYSQL, NULL},
    {"ATTACH", SMEW_SQL_ATTACH, IN_DUCKDB, read_attachment},
    {"DETACH", SMEW_SQL_DETACH, IN_DUCKDB, read_attachment},
    {"EXPORT", SMEW_SQL_EXPORT, IN_DUCKDB, read_attachment},
    {"IMPORT", SMEW_SQL_IMPORT, IN_POSTGRESQL_FAMILY, read_object},
    {"INSTALL", SMEW_SQL_INSTALL, IN_MYSQL | IN_DUCKDB, read_name},
    {"PRAGMA", SMEW_SQL_PRAGMA, IN_DUCKDB, read_name},
    {"CHECKPOINT", SMEW_SQL_CHECKPOINT, IN_POSTGRESQL_FAMILY, read_name},
    {"VACUUM", SMEW_SQL_VACUUM, IN_POSTGRESQL_FAMILY, read_maintained_table},
    {"ANALYZE ANALYSE", SMEW_SQL_ANALYZE, IN_ALL, read_maintained_table},
    {"DECLARE", SMEW_SQL_DECLARE, IN_POSTGRESQL, read_name},
    {"FETCH MOVE", SMEW_SQL_FETCH, IN_POSTGRESQL, NULL},
    {"CLOSE", SMEW_SQL_CLOSE, IN_POSTGRESQL, read_name},
    {"DISCARD", SMEW_SQL_DISCARD, IN_POSTGRESQL, read_name},
    {"KILL", SMEW_SQL_KILL, IN_MYSQL, NULL},
    {"REINDEX REFRESH", SMEW_SQL_OTHER, IN_POSTGRESQL, read_object},
    {"CLUSTER LISTEN NOTIFY UNLISTEN", SMEW_SQL_OTHER, IN_POSTGRESQL, read_maintained_table},
    {"REASSIGN SECURITY", SMEW_SQL_OTHER, IN_POSTGRESQL, NULL},
    {"CHECK CHECKSUM OPTIMIZE REPAIR HANDLER", SMEW_SQL_OTHER, IN_MYSQL, read_maintained_table},
    {"BACKUP BINLOG CACHE CHANGE CLONE FLUSH GET HELP IMPORT PURGE RESIGNAL RESTART SHUTDOWN SIGNAL STOP "
     "UNINSTALL", SMEW_SQL_OTHER, IN_MYSQL, NULL},
    {"CONNECT DISCONNECT REGISTER DESTROY", SMEW_SQL_OTHER, IN_DUCKDB, NULL},
};
// clang-format on

static const struct verb *find_verb(const reader *r) {
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (verbs[i].dialects & 1u << r->lexer.dialect && at_one_of(r, verbs[i].words)) return &verbs[i];
    return NULL;
}

static bool at_query_or_change(const reader *r) {
    const struct verb *verb = find_verb(r);
    return verb && verb->kind >= SMEW_SQL_SELECT && verb->kind <= SMEW_SQL_MERGE;
}

static bool at_inner_statement(const reader *r) {
    return r->token.id == TK_LPAREN || r->token.id == KW_WITH || at_query_or_change(r);
}

/* MySQL spells both of these with any of EXPLAIN, DESCRIBE and DESC. */
static void read_explain(reader *r) {
    bool mysql = r->lexer.dialect == SMEW_SQL_MYSQL;
    if (mysql) {
        reader after = *r;
        while (accept(&after, "ANALYZE EXTENDED PARTITIONS")) continue;
        if (at_one_of(&after, "FORMAT") && lookahead(&after).id == TK_EQ)
            for (int i = 0; i < 3; i++) advance(&after);
        bool explains = at_inner_statement(&after) || after.token.id == KW_FOR;
        if (explains) *r = after;
        r->result.kind = explains ? SMEW_SQL_EXPLAIN : SMEW_SQL_DESCRIBE;
    } else if (r->result.kind == SMEW_SQL_EXPLAIN) {
        while (accept(r, "ANALYZE ANALYSE VERBOSE")) continue;
        reader inside = *r;
        advance(&inside);
        if (r->token.id == TK_LPAREN && !at_inner_statement(&inside)) skip_item(r);
    }
    if (r->result.kind != SMEW_SQL_EXPLAIN) {
        if (!at_inner_statement(r)) read_name(r);
    } else if (!at_end(r) && r->token.id != KW_FOR) {
        r->result.inner = r->token.text - r->lexer.start;
    }
}

/* Each CTE ends in a parenthesis after AS or MATERIALIZED, and perhaps SEARCH and CYCLE clauses. A CTE may
 * be named like a verb, but then it follows a comma. */
static void skip_common_tables(reader *r) {
    bool had_body = false;
    while (!at_end(r)) {
        bool before_body = at_one_of(r, "AS MATERIALIZED") && lookahead(r).id == TK_LPAREN;
        bool before_name = r->token.id == TK_COMMA || at_one_of(r, "BY SET CYCLE USING");
        if (had_body && at_inner_statement(r)) return;
        if (r->token.id == TK_COMMA && lookahead(r).id != KW_SELECT && lookahead(r).id != KW_FROM) {
            advance(r);
            advance(r);
            had_body &= r->token.id != TK_LPAREN && r->token.id != KW_AS && r->token.id != KW_USING;
            continue;
        }
        if (before_body || (before_name && r->token.id != TK_COMMA)) advance(r);
        had_body |= before_body;
        skip_item(r);
    }
}

smew_sql_class smew_sql_classify(smew_sql_dialect dialect, const char *text, size_t length) {
    reader r = {.lexer = smew_sql_lex(dialect, text, length)};
    do advance(&r);
    while (r.token.id == TK_SEMICOLON);
    if (r.token.id == TK_END) return (smew_sql_class){.kind = SMEW_SQL_EMPTY};
    bool query_only = false;
    while (r.token.id == TK_LPAREN || r.token.id == KW_WITH) {
        if (r.token.id == KW_WITH) {
            skip_common_tables(&r);
        } else {
            query_only = true;
            advance(&r);
        }
    }
    if (dialect == SMEW_SQL_DUCKDB && at_one_of(&r, "FORCE")) advance(&r); /* CHECKPOINT and INSTALL */
    const struct verb *verb = find_verb(&r);
    if (!verb) return r.result;
    r.result.kind = query_only ? SMEW_SQL_SELECT : verb->kind;
    r.result.verb = r.token;
    advance(&r);
    if (verb->read_rest && verb->kind == r.result.kind) verb->read_rest(&r);
    return r.result;
}

const char *smew_sql_kind_name(smew_sql_kind kind) {
#define NAME(kind) #kind,
    static const char *const names[] = {SMEW_SQL_STATEMENT_KINDS(NAME)};
#undef NAME
    return names[kind];
}
