/* emit_tokens.c: a statement that has no tree, as text. The digest follows the same rules as a tree's, as
 * far as tokens alone can show them. */
#include "sql/emitter.h"

static bool is_literal(unsigned id) {
    return (id >= TK_STRING && id <= TK_PARAMETER) || id == TK_OPEN_STRING || id == TK_HOLDS_NUL ||
           id == KW_TRUE || id == KW_FALSE;
}

static bool is_closer(unsigned id) { return id == TK_RPAREN || id == TK_RBRACKET || id == TK_RBRACE; }

/* After "IN (": if only literals follow, leaves the lexer before the closing parenthesis. */
static bool skip_literal_list(smew_sql_lexer *lexer) {
    for (smew_sql_lexer ahead = *lexer, before = ahead;; before = ahead) {
        unsigned id = smew_sql_next_token(&ahead).id;
        if (id == TK_RPAREN && before.next != lexer->next) return *lexer = before, true;
        if (!is_literal(id) && id != TK_COMMA && id != TK_MINUS && id != KW_NULL) return false;
    }
}

static void skip_further_rows(smew_sql_lexer *lexer) {
    for (smew_sql_lexer ahead = *lexer; smew_sql_next_token(&ahead).id == TK_COMMA; *lexer = ahead) {
        if (smew_sql_next_token(&ahead).id != TK_LPAREN) return;
        for (size_t depth = 1; depth && ahead.next < ahead.end;) {
            unsigned id = smew_sql_next_token(&ahead).id;
            depth += (id == TK_LPAREN) - (id == TK_RPAREN);
        }
    }
}

static bool digest_has_space(unsigned before, unsigned id) {
    if (before == TK_LPAREN || before == TK_LBRACKET || before == TK_LBRACE || is_closer(id)) return false;
    if (before == TK_DOT || id == TK_DOT || before == TK_DOUBLE_COLON || id == TK_DOUBLE_COLON) return false;
    return id != TK_COMMA && id != TK_SEMICOLON;
}

static bool is_sign(smew_sql_lexer ahead, unsigned before, unsigned id) {
    bool after_operand =
        is_literal(before) || is_closer(before) || before == TK_NAME || before == TK_QUOTED_NAME;
    return id == TK_MINUS && !after_operand && smew_sql_next_token(&ahead).kind == SMEW_SQL_TOKEN_NUMBER;
}

static void write_digest(sql_emitter *e, smew_sql_lexer *lexer) {
    size_t depth = 0, row_depth = 0; /* the second is not 0 inside the first row of a VALUES */
    unsigned before = TK_END;
    for (smew_sql_token token; (token = smew_sql_next_token(lexer)).id != TK_END;) {
        unsigned id = token.id;
        if (is_sign(*lexer, before, id) || id == TK_OPEN_COMMENT) continue;
        if (digest_has_space(before, id)) emit_space(e);
        if (is_literal(id))
            emit_text(e, STR("?"));
        else if (id >= TK_KEYWORD && before != TK_DOT)
            emit_upper_case(e, sql_token_text(token));
        else
            emit_text(e, sql_token_text(token));
        if (id == TK_LPAREN) {
            depth++;
            if (before == KW_VALUES && !row_depth) row_depth = depth;
            if (before == KW_IN && skip_literal_list(lexer)) emit_text(e, STR("?"));
        } else if (id == TK_RPAREN && depth && depth-- == row_depth) {
            row_depth = 0;
            skip_further_rows(lexer);
        }
        before = id;
    }
}

void sql_emit_tokens(sql_emitter *e, const smew_sql_statement *statement) {
    smew_sql_lexer lexer =
        smew_sql_lex(e->dialect, statement->text + statement->start, statement->end - statement->start);
    if (e->options.mode == SMEW_SQL_DIGEST) return write_digest(e, &lexer);
    unsigned unnumbered = 0;
    const char *previous_end = lexer.start; /* tokens that touched still do: 'user'@'host' */
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).id != TK_END;) {
        bool binds = token.id == TK_PARAMETER && e->options.mode == SMEW_SQL_BINDINGS;
        if (token.text != previous_end || binds) emit_space(e);
        if (binds)
            sql_emit_value(e, sql_parameter_number(sql_token_text(token), &unnumbered), PLACE_TIGHT);
        else
            emit_text(e, sql_token_text(token));
        previous_end = token.text + token.length;
        if (binds) emit_space(e);
    }
}
