#include "query/calls.h"

/* Enough for the names that smew looks for, which hold no quotes. */
static str name_of(smew_sql_token token) {
    size_t quotes = token.kind == SMEW_SQL_TOKEN_QUOTED_NAME;
    return (str){token.text + quotes, token.length - 2 * quotes};
}

static smew_sql_token peek(const calls_finder *f) { return tokens_peek(f->lexer); }

static smew_sql_token advance(calls_finder *f) {
    smew_sql_token token = f->before = smew_sql_next_token(&f->lexer);
    if (token.kind != SMEW_SQL_TOKEN_SYMBOL) return token;
    f->depth += TOKEN_IS(token, "(", "[", "{");
    f->depth -= f->depth && TOKEN_IS(token, ")", "]", "}");
    return token;
}

static bool runs_its_queries(const smew_sql_class *head) {
    switch (head->kind) {
    case SMEW_SQL_SELECT:
    case SMEW_SQL_CALL:
    case SMEW_SQL_INSERT:
    case SMEW_SQL_UPDATE:
    case SMEW_SQL_DELETE:
    case SMEW_SQL_MERGE:
    case SMEW_SQL_COPY:
    case SMEW_SQL_SUMMARIZE: return true;
    case SMEW_SQL_CREATE: return smew_sql_token_is(head->object_type, "TABLE");
    case SMEW_SQL_SET: return smew_sql_token_is(head->object_type, "VARIABLE");
    default: return false;
    }
}

calls_finder calls_start(str statement, const smew_sql_class *head) {
    bool may_call = runs_its_queries(head) && memchr(statement.ptr, '_', statement.len);
    return (calls_finder){.lexer = query_lex(may_call ? statement : STR(""))};
}

/* Steps over the rest of the query in hand, up to the parenthesis that ends it. */
static void skip_query(calls_finder *f) {
    for (size_t depth = f->depth; f->depth >= depth && advance(f).kind != SMEW_SQL_TOKEN_END;) continue;
}

bool calls_next(calls_finder *f, query_call *out) {
    for (;;) {
        smew_sql_token before = f->before, token = advance(f);
        if (token.kind == SMEW_SQL_TOKEN_END) return false;
        if (!tokens_is_name(token)) continue;
        if (TOKEN_IS(token, "DESCRIBE", "DESC", "SHOW") && (TOKEN_IS(before, "(") || !f->in_query) &&
            TOKEN_IS(peek(f), "SELECT", "FROM", "WITH", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "(")) {
            skip_query(f);
            continue;
        }
        /* Within a query those words are aliases. A parenthesis may have ended it, as it ends a CTE. */
        f->in_query = TOKEN_IS(token, "SELECT", "FROM") || (f->in_query && !TOKEN_IS(before, ")"));
        f->has_common_tables |= TOKEN_IS(token, "WITH");
        while (TOKEN_IS(peek(f), ".")) {
            advance(f);
            token = advance(f);
        }
        if (!tokens_is_name(token) || token.length < 4 ||
            !str_equal_fold((str){name_of(token).ptr, 4}, STR("raw_")) || !TOKEN_IS(peek(f), "("))
            continue;
        *out = (query_call){name_of(token), before, advance(f).text + 1, f->has_common_tables,
                            TOKEN_IS(before, "CALL", "FROM", "JOIN", "LATERAL", "USING", ",", "(",
                                     "SUMMARIZE", "PIVOT", "PIVOT_WIDER", "UNPIVOT", "PIVOT_LONGER")};
        return true;
    }
}

typedef struct {
    smew_sql_token label; /* of a named argument */
    smew_sql_token first;
    str text;
    size_t token_count;
    bool has_query;
} argument;

/* Stops at the comma or the parenthesis after the argument, or at the end of the text. */
static argument read_argument(calls_finder *f) {
    argument found = {0};
    calls_finder ahead = *f;
    smew_sql_token label = advance(&ahead);
    if (tokens_is_name(label) && TOKEN_IS(advance(&ahead), ":=", "=>", "=")) {
        found.label = label;
        *f = ahead;
    }
    for (size_t depth = f->depth;; found.token_count++) {
        smew_sql_token token = advance(f);
        if (token.kind == SMEW_SQL_TOKEN_END || f->depth < depth ||
            (f->depth == depth && TOKEN_IS(token, ",")))
            return found;
        if (!found.token_count) found.first = token;
        found.text = str_between(found.first.text, token.text + token.length);
        found.has_query |= TOKEN_IS(token, "SELECT", "FROM", "TABLE");
    }
}

/* Most arguments are plain literals, which need no query. As in DuckDB, CALL takes a bare name as text. */
static bool read_literal(query_statement *s, const query_call *call, const argument *given, duckdb_type type,
                         str *out) {
    smew_sql_token token = given->first;
    if (given->token_count != 1) return false;
    bool is_string = token.kind == SMEW_SQL_TOKEN_STRING && (*token.text == '\'' || *token.text == '$');
    bool is_bare_name =
        tokens_is_name(token) && TOKEN_IS(call->before, "CALL") && !TOKEN_IS(token, "NULL", "TRUE", "FALSE");
    if (type == DUCKDB_TYPE_VARCHAR && (is_string || is_bare_name))
        *out = query_unquote(s, token);
    else if (type == DUCKDB_TYPE_BOOLEAN && TOKEN_IS(token, "TRUE", "FALSE"))
        *out = TOKEN_IS(token, "TRUE") ? STR("true") : STR("false");
    else
        return false;
    return true;
}

static smew_status evaluate(query_statement *s, const query_call *call, const argument *given,
                            duckdb_type type, str *out, smew_error *err) {
    if (read_literal(s, call, given, type, out)) return s->memory.failed ? err_no_memory(err) : SMEW_OK;
    smew_status rc;
    db_rows value = {0};
    if (given->has_query && call->may_see_common_tables) { /* on its own, it could read another table */
        rc = err_set(err, SMEW_INVALID, -1, "after WITH, an argument of %.*s cannot hold a subquery",
                     STR_ARG(call->name));
    } else {
        sqlbuf sql = {0};
        str cast = type == DUCKDB_TYPE_BOOLEAN  ? STR("BOOLEAN")
                   : type == DUCKDB_TYPE_BIGINT ? STR("BIGINT")
                                                : STR("VARCHAR");
        sqlbuf_format(&sql, "SELECT ($q)::$q", given->text, cast);
        rc = db_query(s->con, &sql, &s->memory, &value, err);
        if (!rc && (value.rows != 1 || value.columns != 1))
            rc = err_set(err, SMEW_INVALID, -1, "it must be one value");
        if (rc == SMEW_INVALID) err_prefix(err, "in an argument of %.*s: ", STR_ARG(call->name));
    }
    if (!rc) *out = value.cells[0];
    if (rc == SMEW_INVALID && (!value.cells && (strstr(err->message, "Binder Error") || given->has_query)))
        err_hint(err, "Its arguments must be constant. To load the rows of a query, use INSERT INTO "
                      "ingest.<table> SELECT ...");
    return rc;
}

static smew_status refuse_call(const query_call *call, const function_field *parameters,
                               size_t positional_count, smew_error *err) {
    buf usage = {0};
    for (size_t i = 0; parameters[i].name; i++)
        buf_printf(&usage, "%s%s%s", i ? ", " : "", parameters[i].name,
                   i < positional_count ? "" : " := ...");
    err_hint(err, "Call it as %.*s(%s).", STR_ARG(call->name), buf_cstr(&usage));
    buf_free(&usage);
    return SMEW_INVALID;
}

static smew_status find_named(const argument *given, const function_field *parameters, size_t *index,
                              uint64_t *seen, smew_error *err) {
    str label = name_of(given->label);
    while (parameters[*index].name && !str_equal_fold(label, str_of(parameters[*index].name))) ++*index;
    if (!parameters[*index].name)
        return err_set(err, SMEW_INVALID, -1, "Invalid named parameter \"%.*s\"", STR_ARG(label));
    if (*seen >> *index & 1)
        return err_set(err, SMEW_INVALID, -1, "the parameter \"%.*s\" is given twice", STR_ARG(label));
    *seen |= UINT64_C(1) << *index;
    return SMEW_OK;
}

smew_status calls_read_arguments(query_statement *s, calls_finder *f, const query_call *call,
                                 const function_field *parameters, size_t positional_count, str *values,
                                 const char **end, smew_error *err) {
    size_t count = 0;
    uint64_t seen = 0;
    do {
        argument given = read_argument(f);
        bool is_last = TOKEN_IS(f->before, ")");
        if (is_last && !given.token_count && !given.label.text) break;
        if (!given.token_count || (!is_last && !TOKEN_IS(f->before, ",")))
            return err_set(err, SMEW_INVALID, -1, "Parser Error: syntax error in the arguments of %.*s",
                           STR_ARG(call->name));
        size_t index = given.label.text ? positional_count : count++;
        if (count > positional_count) break;
        if (given.label.text && find_named(&given, parameters, &index, &seen, err))
            return refuse_call(call, parameters, positional_count, err);
        smew_status rc = evaluate(s, call, &given, parameters[index].type, &values[index], err);
        if (rc) return rc;
    } while (TOKEN_IS(f->before, ","));
    *end = f->before.text;
    if (count == positional_count) return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "%.*s takes %zu arguments before its named ones", STR_ARG(call->name),
             positional_count);
    return refuse_call(call, parameters, positional_count, err);
}
