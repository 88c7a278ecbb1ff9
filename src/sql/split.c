/* split.c: where statements end. A semicolon ends one, except in the body of a stored routine or a rule. */
#include "sql/token.h"

/* Follows the nesting in a statement that may have a body. */
typedef struct {
    smew_sql_dialect dialect;
    enum { HEAD, BODY, NO_BODY } part;
    smew_sql_token previous;
    size_t words, parentheses;
    size_t blocks;   /* open BEGIN and CASE */
    size_t controls; /* MySQL's IF, LOOP, WHILE and REPEAT that are open outside any block */
    bool rule;
} nesting;

static bool is_one_of(smew_sql_token token, const char *words) {
    return token.kind == SMEW_SQL_TOKEN_WORD && sql_word_in(sql_token_text(token), words);
}

static void follow_head(nesting *n, smew_sql_token token) {
    bool mysql = n->dialect == SMEW_SQL_MYSQL;
    if (n->words++ == 0) {
        bool may = token.id == KW_CREATE || (mysql && (token.id == KW_BEGIN || is_one_of(token, "ALTER")));
        if (!may) n->part = NO_BODY;
    } else if (n->words == 2 && n->previous.id == KW_BEGIN) { /* MariaDB's BEGIN NOT ATOMIC */
        n->blocks = token.id == KW_NOT;
        n->part = n->blocks ? BODY : NO_BODY;
    } else if (is_one_of(token, mysql ? "PROCEDURE FUNCTION TRIGGER EVENT" : "PROCEDURE FUNCTION RULE")) {
        n->rule = is_one_of(token, "RULE");
        n->part = BODY;
    } else if (token.kind == SMEW_SQL_TOKEN_WORD && n->previous.id != TK_EQ &&
               !is_one_of(token, "OR REPLACE DEFINER AGGREGATE")) {
        n->part = NO_BODY;
    }
}

static bool opens_control(const nesting *n, smew_sql_token token, smew_sql_token next) {
    if (is_one_of(token, "LOOP WHILE")) return true;
    if (is_one_of(token, "REPEAT")) return next.id != TK_LPAREN;
    if (token.id != KW_IF) return false; /* as a statement, not as a function or in IF NOT EXISTS */
    unsigned before = n->previous.id;
    return before == TK_SEMICOLON || before == TK_RPAREN ||
           is_one_of(n->previous, "ROW DO THEN ELSE LOOP REPEAT");
}

static void follow_body(nesting *n, smew_sql_token token, smew_sql_lexer ahead) {
    if (token.id == TK_LPAREN) n->parentheses++;
    if (token.id == TK_RPAREN && n->parentheses) n->parentheses--;
    if (token.kind != SMEW_SQL_TOKEN_WORD || n->parentheses || n->previous.id == KW_END) return;
    ahead.keep_comments = false;
    smew_sql_token next = smew_sql_next_token(&ahead);
    bool mysql = n->dialect == SMEW_SQL_MYSQL;
    if (token.id == KW_BEGIN ? mysql || is_one_of(next, "ATOMIC") : token.id == KW_CASE) {
        n->blocks++;
    } else if (token.id == KW_END && mysql && is_one_of(next, "IF LOOP WHILE REPEAT")) {
        if (!n->blocks && n->controls) n->controls--;
    } else if (token.id == KW_END) {
        if (n->blocks) n->blocks--;
    } else if (mysql && !n->blocks) {
        n->controls += opens_control(n, token, next);
    }
}

static smew_sql_ending ending_inside(unsigned id) {
    switch (id) {
    case TK_OPEN_STRING: return SMEW_SQL_ENDS_IN_STRING;
    case TK_OPEN_NAME: return SMEW_SQL_ENDS_IN_NAME;
    case TK_OPEN_COMMENT: return SMEW_SQL_ENDS_IN_COMMENT;
    default: return SMEW_SQL_ENDS_IN_STATEMENT;
    }
}

smew_sql_piece smew_sql_split(smew_sql_dialect dialect, const char *text, size_t length, size_t from) {
    smew_sql_lexer lexer = smew_sql_lex(dialect, text, length);
    lexer.next += from;
    lexer.keep_comments = true; /* the marks around a comment that holds code belong to its statement */
    smew_sql_piece piece = {length, length, length, SMEW_SQL_ENDS_EMPTY};
    nesting n = {.dialect = dialect, .part = dialect == SMEW_SQL_DUCKDB ? NO_BODY : HEAD};
    bool started = false;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).id != TK_END;) {
        if (token.id == TK_COMMENT) continue;
        bool nested = n.blocks || n.controls || (n.rule && n.parentheses) || lexer.in_code_comment;
        if (token.id == TK_SEMICOLON && !nested) {
            if (!started) continue;
            piece.next = lexer.next - lexer.start;
            piece.ending = SMEW_SQL_ENDS_AT_SEMICOLON;
            break;
        }
        if (!started) piece.start = token.text - lexer.start;
        started = true;
        piece.end = lexer.next - lexer.start;
        if (piece.ending <= SMEW_SQL_ENDS_IN_STATEMENT) piece.ending = ending_inside(token.id);
        if (token.id == TK_CODE_MARK) continue;
        if (n.part == BODY) follow_body(&n, token, lexer);
        if (n.part == HEAD) follow_head(&n, token);
        n.previous = token;
    }
    return piece;
}
