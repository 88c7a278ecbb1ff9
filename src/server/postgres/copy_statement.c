/* copy_statement.c: COPY, with its options in parentheses or in the older form that psql's users type. */
#include "query/tokens.h"
#include "server/postgres/copy_format.h"
#include "server/postgres/words.h"

static bool accept_string(words *w, const char *value) {
    words ahead = *w;
    if (w->token.kind != SMEW_SQL_TOKEN_STRING) return words_accept(w, value);
    if (!str_equal_fold(words_string(&ahead), str_of(value))) return false;
    *w = ahead;
    return true;
}

static bool take_flag(words *w) {
    if (accept_string(w, "false") || accept_string(w, "off")) return false;
    bool is_zero = w->token.kind == SMEW_SQL_TOKEN_NUMBER && *w->token.text == '0';
    if (w->token.kind == SMEW_SQL_TOKEN_NUMBER)
        words_step(w);
    else if (!accept_string(w, "true"))
        accept_string(w, "on");
    return !is_zero;
}

static char take_character(words *w) {
    words_accept(w, "AS");
    words ahead = *w;
    str text = words_string(&ahead);
    if (text.len != 1 || strchr("\r\n", *text.ptr) || (uint8_t)*text.ptr >= 0x80) {
        words_fail(w, "one ASCII character, in quotes");
        return 0;
    }
    *w = ahead;
    return *text.ptr;
}

static void take_columns(words *w, copy_columns *out) {
    if ((out->is_all = words_accept(w, "*"))) return;
    bool is_enclosed = words_accept(w, "(");
    do {
        str name = words_name(w);
        buf_write(&out->names, name.ptr, name.len + 1);
    } while (words_accept(w, ","));
    if (is_enclosed) words_expect(w, ")");
    w->memory->failed |= out->names.failed;
}

static bool accept_format(words *w, copy_statement *copy) {
    static const char *const names[] = {[COPY_TEXT] = "text", [COPY_CSV] = "csv", [COPY_BINARY] = "binary"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!accept_string(w, names[i])) continue;
        copy->format = (copy_format)i;
        return true;
    }
    return false;
}

static void take_force(words *w, copy_statement *copy) {
    if (words_accept(w, "QUOTE")) return take_columns(w, &copy->force_quote);
    copy_columns *columns = words_accept(w, "NOT") ? &copy->force_not_null : &copy->force_null;
    words_expect(w, "NULL");
    take_columns(w, columns);
}

static void take_option(words *w, copy_statement *copy) {
    if (words_accept(w, "FORMAT")) {
        if (!accept_format(w, copy)) words_fail(w, "text, csv or binary");
    } else if (words_accept(w, "DELIMITER")) {
        copy->delimiter = take_character(w);
    } else if (words_accept(w, "QUOTE")) {
        copy->quote = take_character(w);
    } else if (words_accept(w, "ESCAPE")) {
        copy->escape = take_character(w);
    } else if (words_accept(w, "NULL")) {
        words_accept(w, "AS");
        copy->null = words_string(w);
    } else if (words_accept(w, "HEADER")) {
        copy->header_must_match = accept_string(w, "match");
        copy->has_header = copy->header_must_match || take_flag(w);
    } else if (words_accept(w, "FREEZE")) {
        take_flag(w);
    } else if (words_accept(w, "ENCODING")) {
        if (!accept_string(w, "utf8") && !accept_string(w, "utf-8"))
            words_fail(w, "'UTF8', smew's only encoding");
    } else if (words_accept(w, "FORCE_QUOTE")) {
        take_columns(w, &copy->force_quote);
    } else if (words_accept(w, "FORCE_NOT_NULL")) {
        take_columns(w, &copy->force_not_null);
    } else if (words_accept(w, "FORCE_NULL")) {
        take_columns(w, &copy->force_null);
    } else if (words_accept(w, "FORCE")) {
        take_force(w, copy);
    } else if (!accept_format(w, copy)) {
        words_fail(w, "an option of COPY");
    }
}

static void take_table(words *w, copy_statement *copy) {
    const char *start = w->taken_end;
    do {
        copy->schema = copy->name;
        copy->name = words_name(w);
    } while (words_accept(w, "."));
    copy->table = str_between(start, w->taken_end);
    if (!words_accept(w, "(")) return;
    start = w->taken_end;
    do words_name(w);
    while (words_accept(w, ","));
    copy->columns = str_between(start, w->taken_end);
    words_expect(w, ")");
}

static bool is_given(const copy_columns *columns) { return columns->is_all || columns->names.len; }

static smew_status settle_options(copy_statement *copy, smew_error *err) {
    bool is_csv = copy->format == COPY_CSV;
    const char *fault = NULL;
    if (copy->format == COPY_BINARY && (copy->delimiter || copy->null.ptr || copy->has_header))
        fault = "the binary format takes no DELIMITER, NULL or HEADER";
    if (!is_csv && (copy->quote || copy->escape || is_given(&copy->force_quote) ||
                    is_given(&copy->force_null) || is_given(&copy->force_not_null)))
        fault = "QUOTE, ESCAPE and FORCE need the format csv";
    if (!copy->delimiter) copy->delimiter = is_csv ? ',' : '\t';
    if (!copy->null.ptr) copy->null = is_csv ? STR("") : STR("\\N");
    if (!copy->quote) copy->quote = '"';
    if (!copy->escape) copy->escape = copy->quote;
    if (is_csv ? copy->delimiter == copy->quote
               : strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", copy->delimiter) != NULL)
        fault = "this DELIMITER has another meaning in the format";
    if (strchr(copy->null.ptr, copy->delimiter) || strpbrk(copy->null.ptr, "\r\n"))
        fault = "NULL cannot hold the delimiter or a line break";
    return fault ? err_set(err, SMEW_INVALID, -1, "invalid value for an option of COPY: %s", fault) : SMEW_OK;
}

smew_status copy_read_statement(str text, copy_statement *out, smew_error *err) {
    *out = (copy_statement){0};
    words w = words_start(text, &out->memory, err);
    words_expect(&w, "COPY");
    if (words_accept(&w, "BINARY")) out->format = COPY_BINARY;
    if (!(out->query = words_group(&w)).ptr) take_table(&w, out);
    out->is_in = !out->query.ptr && words_accept(&w, "FROM");
    if (!out->is_in) words_expect(&w, "TO");
    if (w.token.kind == SMEW_SQL_TOKEN_STRING || smew_sql_token_is(w.token, "PROGRAM")) {
        err_fill(err, SMEW_DENIED, -1, "a client cannot COPY to or from the server's files or programs");
        err_hint(err, "Use STDIN or STDOUT, as psql's \\copy does.");
        return SMEW_DENIED;
    }
    words_expect(&w, out->is_in ? "STDIN" : "STDOUT");
    words_accept(&w, "WITH");
    if (words_accept(&w, "(")) {
        do take_option(&w, out);
        while (words_accept(&w, ","));
        words_expect(&w, ")");
    }
    while (w.token.kind == SMEW_SQL_TOKEN_WORD) take_option(&w, out);
    smew_status rc = words_finish(&w);
    return rc ? rc : settle_options(out, err);
}

void copy_statement_free(copy_statement *copy) {
    buf_free(&copy->force_quote.names);
    buf_free(&copy->force_not_null.names);
    buf_free(&copy->force_null.names);
    arena_free(&copy->memory);
}

bool copy_columns_include(const copy_columns *columns, str name) {
    bool more;
    for (str rest = buf_str(&columns->names); rest.len;)
        if (str_equal_fold(str_take_until(&rest, '\0', &more), name)) return true;
    return columns->is_all;
}
