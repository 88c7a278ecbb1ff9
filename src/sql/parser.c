/* parser.c: one statement from text to result: its tokens, its memory, and what becomes of a statement
 * that gets no tree. */
#include "sql/parser.h"

#include <stdlib.h>

enum { NODES_AT_ONCE = 200, TOKENS_AT_FIRST = 256, KEPT_BYTES_MAX = 4 << 20 };

smew_sql_parser *smew_sql_parser_new(smew_sql_dialect dialect) {
    sql_parser *p = calloc(1, sizeof *p);
    if (!p) return NULL;
    p->dialect = &sql_dialects[dialect];
    p->features = p->dialect->features;
    p->dialect_bit = 1u << dialect;
    p->result.dialect = dialect;
    if (buf_reserve(&p->tokens, TOKENS_AT_FIRST * sizeof(sql_token))) return p;
    free(p);
    return NULL;
}

void smew_sql_allow_table_functions(smew_sql_parser *p) {
    if (p) p->features |= TABLE_FUNCTIONS;
}

void smew_sql_allow_dotted_names(smew_sql_parser *p) {
    if (p) p->features |= DOTTED_NAMES;
}

void smew_sql_parser_free(smew_sql_parser *p) {
    if (!p) return;
    buf_free(&p->tokens);
    arena_free(&p->nodes);
    arena_free(&p->pattern_memory);
    free(p);
}

sql_node *sql_more_nodes(sql_parser *p) {
    sql_node *nodes = p->failed ? NULL : arena_raw(&p->nodes, NODES_AT_ONCE, sizeof *nodes);
    if (!nodes) {
        sql_fail_memory(p);
        return &p->spare_node;
    }
    p->free_nodes = nodes + 1;
    p->free_nodes_end = nodes + NODES_AT_ONCE;
    return nodes;
}

/* Keeps the memory of an ordinary statement, and gives back that of a huge one. */
static void reset_memory(sql_parser *p) {
    p->free_nodes = p->first_nodes;
    p->free_nodes_end = p->first_nodes + COUNT_OF(p->first_nodes);
    if (p->nodes.used > KEPT_BYTES_MAX) arena_free(&p->nodes);
    if (p->tokens.capacity > KEPT_BYTES_MAX || p->tokens.failed) {
        buf smaller = {0};
        if (buf_reserve(&smaller, TOKENS_AT_FIRST * sizeof(sql_token))) {
            buf_free(&p->tokens);
            p->tokens = smaller;
        }
    }
    if (p->nodes.used) arena_reset(&p->nodes);
}

/* Fills p->tokens with one END, the statement's tokens, and SQL_LOOKAHEAD more. Returns where it stopped. */
static size_t tokenize(sql_parser *p, size_t length) {
    size_t seen = length > SMEW_SQL_MAX_BYTES ? SMEW_SQL_MAX_BYTES + 1 : length, count = 1;
    smew_sql_lexer lexer = smew_sql_lex(p->result.dialect, p->text, seen);
    sql_token *tokens, last;
    for (;;) {
        tokens = BUF_ITEMS(p->tokens, sql_token);
        size_t room = p->tokens.capacity / sizeof *tokens - SQL_LOOKAHEAD - count;
        tokens[0] = (sql_token){0};
        count += (p->reads_dots ? sql_scan_dotted_tokens : sql_scan_tokens)(&lexer, tokens + count, room);
        last = tokens[count - 1];
        if (last.id == TK_SEMICOLON && count == 2 && !lexer.in_code_comment) {
            count = 1;
            continue;
        }
        if (last.id < TK_SPACE || last.id == TK_SEMICOLON || count > SMEW_SQL_MAX_TOKENS + 1) break;
        p->tokens.len = count * sizeof *tokens;
        if (!buf_reserve(&p->tokens, p->tokens.len)) break;
    }
    bool ended = last.id == TK_END || (last.id == TK_SEMICOLON && !lexer.in_code_comment);
    count -= ended;
    uint32_t end = count > 1 ? tokens[count - 1].end : last.start;
    for (size_t i = 0; i < SQL_LOOKAHEAD; i++) tokens[count + i] = (sql_token){.start = end, .end = end};
    p->token = tokens + 1;
    p->end_token = tokens + count;
    p->result.start = p->token->start;
    p->result.end = end;
    if (last.end > SMEW_SQL_MAX_BYTES) sql_fail_limit(p, "bytes", SMEW_SQL_MAX_BYTES);
    if (count > SMEW_SQL_MAX_TOKENS + 1) sql_fail_limit(p, "tokens", SMEW_SQL_MAX_TOKENS);
    if (p->tokens.failed) sql_fail_memory(p);
    return last.end;
}

/* What can be checked without a grammar: that each token is sound, and that the brackets pair up. */
static void check_tokens(sql_parser *p, smew_sql_piece piece) {
    uint8_t closers[SMEW_SQL_MAX_DEPTH];
    size_t depth = 0;
    smew_sql_lexer lexer = smew_sql_lex(p->result.dialect, p->text + piece.start, piece.end - piece.start);
    p->result.parameter_count = p->unnumbered_parameters = 0;
    while (!p->failed) {
        smew_sql_token token = smew_sql_next_token(&lexer);
        unsigned id = token.id, closer = depth ? closers[depth - 1] : TK_END;
        if (id == TK_LPAREN || id == TK_LBRACKET || id == TK_LBRACE) {
            if (depth == SMEW_SQL_MAX_DEPTH)
                return sql_fail_limit(p, "levels of nesting", SMEW_SQL_MAX_DEPTH);
            closers[depth++] = id + 1;
        } else if (id == closer) {
            if (depth-- == 0) return;
        } else if (id == TK_END || id == TK_RPAREN || id == TK_RBRACKET || id == TK_RBRACE ||
                   sql_token_is_invalid(id)) {
            sql_fail_token(p, id, sql_token_text(token),
                           depth ? "a closing bracket" : "the end of the statement");
        } else if (id == TK_PARAMETER) {
            sql_count_parameter(p, sql_token_text(token));
        }
        p->result.has_user_variables |= id == TK_USER_VARIABLE;
    }
}

/* For a statement with no tree, whose end may lie past a semicolon in a routine's body. */
static void describe_unparsed(sql_parser *p, size_t length) {
    smew_sql_statement *result = &p->result;
    smew_sql_piece piece = smew_sql_split(result->dialect, p->text, length, 0);
    result->about = smew_sql_classify(result->dialect, p->text, piece.end);
    result->start = piece.start;
    result->end = piece.end;
    result->next = piece.next;
    if (piece.end > SMEW_SQL_MAX_BYTES) sql_fail_limit(p, "bytes", SMEW_SQL_MAX_BYTES);
    check_tokens(p, piece);
    result->status = p->failed ? SMEW_SQL_ERROR : SMEW_SQL_CLASSIFIED;
    result->error = p->failed ? p->message : NULL;
}

static smew_sql_token token_of(const sql_node *part) {
    smew_sql_token token = {.text = part->text, .length = part->length, .kind = SMEW_SQL_TOKEN_WORD};
    if (*part->text == '"' || *part->text == '`') token.kind = SMEW_SQL_TOKEN_QUOTED_NAME;
    if (part->kind != N_NAME)
        token.kind = part->kind == N_STRING ? SMEW_SQL_TOKEN_STRING : SMEW_SQL_TOKEN_VARIABLE;
    return token;
}

/* The object is a variable, or a node whose children are the parts of a name. */
static void name_object(const sql_node *object, smew_sql_class *about) {
    const sql_node *part = object->child ? object->child : object;
    for (; object->child && part->next; part = part->next) {
        about->catalog = about->schema;
        about->schema = token_of(part);
    }
    about->name = token_of(part);
}

static bool has_statement(smew_sql_dialect dialect, const char *text, size_t length) {
    smew_sql_lexer lexer = smew_sql_lex(dialect, text, length);
    unsigned id;
    while ((id = smew_sql_next_token(&lexer).id) == TK_SEMICOLON) continue;
    return id != TK_END;
}

/* Field by field, since one block clear of this size is an instruction that is slow to start. */
static void clear_result(smew_sql_statement *result) {
    smew_sql_class *about = &result->about;
    about->kind = SMEW_SQL_EMPTY;
    about->verb = about->object_type = about->catalog = about->schema = about->name = (smew_sql_token){0};
    about->inner = result->error_offset = result->parameter_count = 0;
    result->status = SMEW_SQL_OK;
    result->tree = NULL;
    result->error = NULL;
    result->has_user_variables = result->over_limit = false;
}

static const smew_sql_statement *parse(sql_parser *p, const char *text, size_t length) {
    smew_sql_statement *result = &p->result;
    smew_sql_dialect dialect = result->dialect;
    clear_result(result);
    result->text = p->text = text ? text : "";
    p->failed = p->classified = p->parentheses_marked = false;
    p->depth = p->subqueries = p->unnumbered_parameters = 0;
    p->object = NULL;
    reset_memory(p);
    result->next = tokenize(p, length);

    const sql_node *tree = at(p, TK_END) ? NULL : sql_statement(p);
    if (!at(p, TK_END)) sql_expected(p, "the end of the statement");
    if (p->failed || p->classified) {
        describe_unparsed(p, length);
    } else {
        result->tree = tree;
        if (p->object && !result->about.name.text) name_object(p->object, &result->about);
    }
    if (result->next < length && !has_statement(dialect, p->text + result->next, length - result->next))
        result->next = length;
    return result;
}

/* Dotted names come second, so that no valid statement changes its meaning. */
const smew_sql_statement *smew_sql_parse(smew_sql_parser *p, const char *text, size_t length) {
    const smew_sql_statement *result = parse(p, text, length);
    if (!p->failed || !has(p, DOTTED_NAMES) || result->over_limit) return result;
    p->reads_dots = true;
    result = parse(p, text, length);
    p->reads_dots = false;
    return result;
}
