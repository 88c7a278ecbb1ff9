/* primary.c: the expressions that operators join: literals, columns, parentheses, CASE and the like. */
#include "sql/forms.h"
#include "sql/pattern.h"

sql_node *sql_string(sql_parser *p) {
    if (!at(p, TK_STRING)) return missing(p, "a string");
    return sql_take_unicode_escape(p, leaf(p, N_STRING));
}

static sql_node *string_literal(sql_parser *p) {
    if (!ahead(p, 1, TK_STRING) || !has(p, ADJACENT_STRINGS)) return sql_string(p);
    sql_node *strings = begin(p, N_STRINGS);
    while (at(p, TK_STRING)) add(strings, leaf(p, N_STRING));
    return finish(p, strings);
}

unsigned sql_count_parameter(sql_parser *p, str text) {
    size_t number = sql_parameter_number(text, &p->unnumbered_parameters);
    if (number > SMEW_SQL_MAX_PARAMETERS) {
        sql_fail_limit(p, "parameters", SMEW_SQL_MAX_PARAMETERS);
        return 0;
    }
    if (number > p->result.parameter_count) p->result.parameter_count = number;
    return number;
}

sql_node *sql_parameter(sql_parser *p) {
    sql_node *node = leaf(p, N_PARAMETER);
    node->parameter = sql_count_parameter(p, sql_node_text(node));
    return node;
}

static sql_node *variable(sql_parser *p) {
    bool user = at(p, TK_USER_VARIABLE);
    p->result.has_user_variables |= user;
    sql_node *node = leaf(p, N_VARIABLE);
    if (!user || !take(p, TK_ASSIGN)) return node;
    sql_node *assignment = set_text(begin_with(p, N_BINARY, node), STR(":="));
    return finish_with(p, assignment, sql_expression(p));
}

/* `begun` holds the qualifiers, and the cursor is at the star. */
sql_node *sql_star(sql_parser *p, sql_node *begun) {
    begun->kind = N_STAR;
    p->token++;
    if (!sql_token_is_word(p->token->id) || at(p, KW_FROM)) return finish(p, begun);
    bool set_operation =
        at(p, KW_EXCEPT) && !(ahead(p, 1, TK_LPAREN) && is_name(p->token + 2) && !ahead(p, 2, KW_VALUES));
    if (!set_operation)
        sql_match(p, begun,
                  "[EXCEPT ({column}+) | @d EXCLUDE {({excluded}+) | excluded}] "
                  "[REPLACE ({labelled}+) | @d REPLACE labelled] [@d RENAME {({labelled}+) | labelled}]");
    return finish(p, begun);
}

sql_node *sql_indirection(sql_parser *p, sql_node *operand) {
    while (has(p, INDIRECTION) && operand->kind != N_STAR) {
        if (at(p, TK_LBRACKET)) {
            operand = sql_subscript(p, operand);
        } else if (take(p, TK_DOT)) {
            sql_node *field = begin_with(p, N_FIELD, operand);
            if (at(p, TK_STAR)) return finish_with(p, field, sql_star(p, begin(p, N_STAR)));
            sql_node *member = sql_label(p);
            if (at(p, TK_LPAREN) && has(p, CHAINED_CALLS)) {
                field->kind = N_METHOD;
                member = sql_call(p, finish(p, begin_with(p, N_PATH, member)));
            }
            operand = finish_with(p, field, member);
        } else {
            break;
        }
    }
    return operand;
}

static sql_node *typed_literal(sql_parser *p, sql_node *type) {
    sql_node *node = begin_with(p, N_TYPED_LITERAL, type);
    bool bits = (at(p, TK_BIT_STRING) || at(p, TK_BIT_NUMBER)) && in(p, IN_MYSQL);
    return finish_with(p, node, bits ? leaf(p, N_BITS) : string_literal(p));
}

/* What was read as a call, or as a name with no arguments, is the type of the string that follows. */
static sql_node *literal_of_named_type(sql_parser *p, sql_node *call) {
    call->kind = N_TYPE;
    return typed_literal(p, call);
}

static bool is_mysql_literal_prefix(const sql_parser *p, const sql_token *word) {
    if (word[1].id == TK_STRING && is_word(p, word, "DATE TIME TIMESTAMP")) return true;
    return p->text[word->start] == '_' &&
           is_word(
               p, word,
               "_armscii8 _ascii _big5 _binary _cp1250 _cp1251 _cp1256 _cp1257 _cp850 _cp852 _cp866 _cp932 "
               "_dec8 _eucjpms _euckr _gb18030 _gb2312 _gbk _geostd8 _greek _hebrew _hp8 _keybcs2 _koi8r "
               "_koi8u _latin1 _latin2 _latin5 _latin7 _macce _macroman _sjis _swe7 _tis620 _ucs2 _ujis "
               "_utf16 _utf16le _utf32 _utf8 _utf8mb3 _utf8mb4");
}

/* A column, a call or a typed literal, which all start with a dotted name. */
static sql_node *named(sql_parser *p) {
    const sql_token *first = p->token;
    if (!is_label(first)) return missing(p, "an expression");
    bool calls = first[1].id == TK_LPAREN || (first[1].id == TK_STRING && has(p, TYPED_LITERALS));
    if (first->flags & (calls ? TOKEN_NOT_FUNCTION : TOKEN_NOT_NAME)) return missing(p, "an expression");
    sql_node *node = begin(p, N_COLUMN);
    add(node, sql_label(p));
    if (at(p, TK_DOT)) {
        sql_add_name_parts(p, node);
        if (at(p, TK_DOT) && ahead(p, 1, TK_STAR) && has(p, INDIRECTION))
            return p->token++, sql_star(p, node);
    }
    finish(p, node);
    switch (p->token->id) {
    case TK_LPAREN:
        node->kind = N_PATH;
        node = sql_call(p, node);
        if (!at(p, TK_STRING) || !has(p, TYPED_LITERALS) || p->failed) return node;
        if (node->child->next->next || !node->child->next->child) return node;
        return literal_of_named_type(p, node);
    case TK_STRING:
    case TK_BIT_STRING:
    case TK_BIT_NUMBER:
        if (!has(p, TYPED_LITERALS) && !is_mysql_literal_prefix(p, first)) return node;
        node->kind = N_PATH;
        return literal_of_named_type(p, finish(p, begin_with(p, N_TYPE, node)));
    case TK_LBRACKET: return sql_indirection(p, node);
    default: return node;
    }
}

static sql_node *parenthesized(sql_parser *p) {
    if (sql_opens_query(p)) return sql_indirection(p, sql_subquery(p));
    sql_node *node = begin_after(p, N_ROW);
    if (at(p, TK_RPAREN) && has(p, COLLECTION_LITERALS)) return finish_parens(p, node);
    add(node, sql_expression(p));
    if (!take(p, TK_COMMA)) {
        node->kind = N_PARENS;
        return sql_indirection(p, finish_parens(p, node));
    }
    if (at(p, TK_RPAREN) && has(p, TRAILING_COMMAS)) /* (1,) is a row, so its comma is kept */
        return finish_parens(p, set_text(node, STR("ROW")));
    do add_after_comma(node, sql_expression(p));
    while (take(p, TK_COMMA) && !(at(p, TK_RPAREN) && has(p, TRAILING_COMMAS)));
    return finish_parens(p, node);
}

static sql_node *row(sql_parser *p) {
    sql_node *node = set_text(begin_after(p, N_ROW), STR("ROW"));
    sql_match(p, node, in(p, IN_MYSQL) ? "<expr , {expr}+>" : "<[{expr}+]>");
    return finish(p, node);
}

static sql_node *case_expression(sql_parser *p) {
    sql_node *node = begin_after(p, N_CASE);
    if (!at(p, KW_WHEN)) add(node, sql_expression(p));
    do {
        sql_node *when = begin(p, N_WHEN);
        expect(p, KW_WHEN, "WHEN");
        add(when, sql_expression(p));
        expect(p, KW_THEN, "THEN");
        add(node, finish_with(p, when, sql_expression(p)));
    } while (at(p, KW_WHEN));
    if (at(p, KW_ELSE)) {
        sql_node *otherwise = begin_after(p, N_ELSE);
        add(node, finish_with(p, otherwise, sql_expression(p)));
    }
    expect(p, KW_END, "END");
    return finish(p, node);
}

sql_node *sql_interval(sql_parser *p) {
    sql_node *node = begin(p, N_INTERVAL);
    expect(p, KW_INTERVAL, "INTERVAL");
    sql_match(p, node,
              "@m expr interval_unit | @p string [interval_unit] | "
              "@d {string | number | parens} [interval_unit]");
    return finish(p, node);
}

static sql_node *interval(sql_parser *p) {
    bool parenthesis = ahead(p, 1, TK_LPAREN);
    if (in(p, IN_MYSQL)) {
        if (parenthesis) sql_mark_parentheses(p);
        if (ahead(p, 1, TK_LPAREN) && p->token[1].flags == TOKEN_HOLDS_COMMA) /* the function of this name */

            return sql_call(p, finish(p, begin_with(p, N_PATH, sql_label(p))));
        unsigned before = p->token[-1].id; /* here an interval is no value, and can only shift a time */
        sql_node *node = sql_interval(p);
        if (before != TK_PLUS && before != TK_MINUS && !at(p, TK_PLUS))
            sql_expected(p, "\"+\" after the interval");
        return node;
    }
    if (parenthesis && in(p, IN_POSTGRESQL)) return typed_literal(p, sql_literal_type(p));
    bool value = parenthesis || ahead(p, 1, TK_STRING) || ahead(p, 1, TK_INTEGER) || ahead(p, 1, TK_DECIMAL);
    return value ? sql_interval(p) : named(p);
}

static bool starts_typed_literal(const sql_parser *p) {
    if (ahead(p, 1, TK_STRING)) return true;
    if (ahead(p, 1, TK_LPAREN)) return in(p, IN_POSTGRESQL) && p->token->flags & TOKEN_NOT_FUNCTION;
    if (is_word(p, p->token + 1, "WITH WITHOUT")) return is_word(p, p->token + 2, "TIME");
    return is_word(p, p->token + 1, "VARYING PRECISION CHAR CHARACTER");
}

static sql_node *lambda(sql_parser *p) {
    sql_node *node = begin_after(p, N_LAMBDA), *parameters = begin(p, N_ITEM);
    add_list(p, parameters, sql_name_or_string);
    add(node, finish(p, parameters));
    expect(p, TK_COLON, "\":\"");
    return finish_with(p, node, sql_expression(p));
}

static sql_node *matched(sql_parser *p, unsigned kind, const char *pattern) {
    sql_node *node = begin(p, kind);
    sql_match(p, node, pattern);
    return finish(p, node);
}

static sql_node *from_keyword(sql_parser *p) {
    bool parenthesis = ahead(p, 1, TK_LPAREN);
    switch (p->token->id) {
    case KW_NULL: return leaf(p, N_NULL);
    case KW_TRUE: return set_text(leaf(p, N_BOOLEAN), STR("TRUE"));
    case KW_FALSE: return set_text(leaf(p, N_BOOLEAN), STR("FALSE"));
    case KW_CASE: return case_expression(p);
    case KW_INTERVAL: return interval(p);
    case KW_DEFAULT:
        if (!in(p, IN_MYSQL)) return leaf(p, N_DEFAULT);
        break;
    case KW_ARRAY:
        if (has(p, INDIRECTION)) return sql_array(p);
        break;
    case KW_MAP:
        if (ahead(p, 1, TK_LBRACE) && has(p, COLLECTION_LITERALS)) return sql_struct(p);
        break;
    case KW_LAMBDA:
        if (in(p, IN_DUCKDB)) return lambda(p);
        break;
    case KW_ROW:
        if (parenthesis) return row(p);
        break;
    case KW_EXISTS:
        if (parenthesis) {
            sql_node *node = begin_after(p, N_EXISTS);
            return finish_with(p, node, sql_subquery(p));
        }
        break;
    default: break;
    }
    sql_node *node = parenthesis ? sql_cast(p) : NULL;
    if (node) return node;
    const sql_form *form = &sql_forms[p->token->flags >> TOKEN_FORM_SHIFT];
    if (form->use == FORM_TYPE)
        return starts_typed_literal(p) ? typed_literal(p, sql_literal_type(p)) : named(p);
    if (form->words && (node = sql_form_call(p))) return node;
    if (ahead(p, 1, KW_FOR) && ahead(p, 2, TK_LPAREN) && in(p, IN_POSTGRESQL) &&
        is_word(p, p->token, "COLLATION"))
        return matched(p, N_CLAUSE, "COLLATION FOR (expr)");
    if (ahead(p, 2, KW_FOR) && in(p, IN_MYSQL) && is_word(p, p->token, "NEXT PREVIOUS") &&
        is_word(p, p->token + 1, "VALUE"))
        return matched(p, N_CLAUSE, "NEXT VALUE FOR path | PREVIOUS VALUE FOR path");
    return named(p);
}

static sql_node *from_symbol(sql_parser *p) {
    if (at(p, TK_LBRACE) && in(p, IN_MYSQL)) {
        sql_node *node = begin_after(p, N_ODBC);
        sql_match(p, node, "name expr");
        expect(p, TK_RBRACE, "\"}\"");
        return finish(p, node);
    }
    if (at(p, TK_LBRACE) && has(p, COLLECTION_LITERALS)) return sql_struct(p);
    if (at(p, TK_LBRACKET) && has(p, COLLECTION_LITERALS)) return sql_array(p);
    if (at(p, TK_HASH) && ahead(p, 1, TK_INTEGER)) {
        sql_node *node = begin_after(p, N_POSITION);
        set_text(node, text_of(p, p->token++));
        return finish(p, node);
    }
    if (!at(p, TK_STAR) || !has(p, STAR_EXPRESSIONS)) return missing(p, "an expression");
    if (!is_word(p, p->token + 1, "COLUMNS") || !ahead(p, 2, TK_LPAREN)) return sql_star(p, begin(p, N_STAR));
    sql_node *unpacked = set_text(begin_after(p, N_UNARY), STR("*"));
    return finish_with(p, unpacked, named(p));
}

static inline sql_node *atom(sql_parser *p) {
    switch (p->token->id) {
    case TK_NAME:
    case TK_QUOTED_NAME: return named(p);
    case TK_INTEGER:
    case TK_DECIMAL: return leaf(p, N_NUMBER);
    case TK_STRING: return string_literal(p);
    case TK_BIT_STRING:
    case TK_BIT_NUMBER: return leaf(p, N_BITS);
    case TK_PARAMETER: return sql_indirection(p, sql_parameter(p));
    case TK_USER_VARIABLE:
    case TK_SYSTEM_VARIABLE: return variable(p);
    case TK_LPAREN: return parenthesized(p);
    default: return sql_token_is_word(p->token->id) ? from_keyword(p) : from_symbol(p);
    }
}

sql_node *sql_primary(sql_parser *p) {
    sql_node *node = atom(p);
    return has(p, CHAINED_CALLS) ? sql_indirection(p, node) : node;
}
