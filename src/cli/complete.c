#include "cli/complete.h"

#include <stdlib.h>
#include <strings.h>

#include "cli/catalog.h"
#include "cli/terminal.h"
#include "smew_sql.h"

typedef struct {
    arena *memory;
    db_rows keywords; /* each in lower case, and whether a name like it needs quotes */
    str prefix;       /* what was typed, without quotes */
    bool in_quotes;
    buf choices; /* of str */
} completer;

static bool is_word_byte(char c) {
    return ascii_is_digit(c) || c == '_' || (c & 0x80) || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z');
}

static bool matches(const completer *c, str name) {
    return name.len >= c->prefix.len && str_equal_fold((str){name.ptr, c->prefix.len}, c->prefix);
}

/* Its row in `keywords`, or their count if it is none. */
static size_t find_keyword(const completer *c, str word) {
    size_t row = 0;
    while (row < c->keywords.rows && !str_equal_fold(word, db_cell(&c->keywords, row, 0))) row++;
    return row;
}

static void put_name(const completer *c, sqlbuf *sql, str name) {
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_DUCKDB, name.ptr, name.len);
    smew_sql_token token = smew_sql_next_token(&lexer);
    bool plain = !c->in_quotes && token.kind == SMEW_SQL_TOKEN_WORD && token.length == name.len;
    size_t keyword = find_keyword(c, name);
    if (plain && (keyword == c->keywords.rows || !db_true(db_cell(&c->keywords, keyword, 1))))
        sqlbuf_trusted(sql, name);
    else
        sqlbuf_ident(sql, name);
}

/* A name that a terminal cannot show as it is cannot be edited either, so it is not offered. */
static void offer(completer *c, str choice) {
    buf shown = {0};
    terminal_put(&shown, choice);
    if (str_equal(buf_str(&shown), choice)) {
        str copy = arena_copy(c->memory, choice);
        buf_write(&c->choices, &copy, sizeof copy);
    }
    buf_free(&shown);
}

static void offer_name(completer *c, const str *parts, size_t count) {
    sqlbuf sql = {0};
    for (size_t i = 0; i < count; i++) {
        if (i) sqlbuf_raw(&sql, ".");
        put_name(c, &sql, parts[i]);
    }
    offer(c, buf_str(&sql.text));
    sqlbuf_free(&sql);
}

static void offer_tables(completer *c, const catalog *known) {
    for (size_t i = 0; i < known->count; i++) {
        const catalog_table *table = &known->tables[i];
        size_t count = 1 + table->needs_schema + table->needs_database;
        const str parts[] = {table->database, table->schema, table->name};
        if (matches(c, table->label) && (c->prefix.len || !table->is_smews))
            offer_name(c, parts + COUNT_OF(parts) - count, count);
    }
}

/* In the case of the first letter typed. */
static void offer_keywords(completer *c) {
    if (c->in_quotes || c->prefix.len == 0) return;
    bool upper = *c->prefix.ptr != ascii_lower(*c->prefix.ptr);
    for (size_t i = 0; i < c->keywords.rows; i++)
        if (matches(c, db_cell(&c->keywords, i, 0))) offer(c, db_cell(&c->keywords, i, upper ? 2 : 0));
}

static bool is_mentioned(str statement, str name, char *scratch) {
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_DUCKDB, statement.ptr, statement.len);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (token.kind != SMEW_SQL_TOKEN_WORD && token.kind != SMEW_SQL_TOKEN_QUOTED_NAME) continue;
        size_t len = smew_sql_unquote(SMEW_SQL_DUCKDB, token.text, token.length, scratch);
        if (str_equal_fold(name, (str){scratch, len})) return true;
    }
    return false;
}

/* The columns of the tables that the text around the word names, or else of all the user's tables. */
static smew_status read_columns(cli_database *db, const catalog *known, str before, str after, arena *a,
                                db_rows *out, smew_error *err) {
    char *scratch = arena_raw(a, before.len + after.len, 1);
    if (!scratch) return err_no_memory(err);
    sqlbuf sql = {0};
    size_t mentions = 0;
    sqlbuf_raw(&sql, "SELECT DISTINCT column_name FROM duckdb_columns() WHERE NOT internal AND (false");
    for (size_t i = 0; i < known->count; i++) {
        const catalog_table *table = &known->tables[i];
        if (!is_mentioned(before, table->name, scratch) && !is_mentioned(after, table->name, scratch))
            continue;
        if (table->is_smews && !is_mentioned(before, table->schema, scratch) &&
            !is_mentioned(after, table->schema, scratch))
            continue;
        sqlbuf_format(&sql, " OR (schema_name = $s AND table_name = $s)", table->schema, table->name);
        mentions++;
    }
    sqlbuf_trusted(&sql, mentions ? STR(")") : STR(" OR schema_name <> '_smew')"));
    return query_fetch(db->session, &sql, a, out, err);
}

static void offer_columns(completer *c, const db_rows *columns) {
    for (size_t i = 0; i < columns->rows; i++)
        if (matches(c, columns->cells[i])) offer_name(c, &columns->cells[i], 1);
}

static int compare_choices(const void *a, const void *b) {
    return strcasecmp(((const str *)a)->ptr, ((const str *)b)->ptr);
}

/* What all the choices start with, in whole characters. A quote in it is left open. */
static str shared_start(const str *choices, size_t count) {
    str shared = choices[0];
    for (size_t i = 1; i < count; i++) {
        size_t len = 0;
        while (len < shared.len && ascii_lower(shared.ptr[len]) == ascii_lower(choices[i].ptr[len])) len++;
        while (len > 0 && (shared.ptr[len] & 0xC0) == 0x80) len--;
        shared.len = len;
    }
    return shared;
}

static smew_status conclude(completer *c, completion *out, smew_error *err) {
    str *choices = (str *)(void *)arena_copy(c->memory, buf_str(&c->choices)).ptr;
    size_t offered = BUF_COUNT(c->choices, str);
    bool failed = c->memory->failed || c->choices.failed;
    buf_free(&c->choices);
    if (failed) return err_no_memory(err);
    qsort(choices, offered, sizeof *choices, compare_choices);
    out->choices = choices;
    for (size_t i = 0; i < offered; i++)
        if (i == 0 || compare_choices(&choices[i], &choices[out->count - 1]))
            choices[out->count++] = choices[i];
    str shared = out->count ? shared_start(choices, out->count) : STR("");
    if (out->count == 1 || shared.len > out->typed.len) out->replacement = shared;
    return SMEW_OK;
}

smew_status complete_word(str typed, const char *const *words, arena *a, completion *out, smew_error *err) {
    completer c = {.memory = a, .prefix = typed};
    *out = (completion){.typed = typed};
    for (; *words; words++)
        if (matches(&c, str_of(*words))) offer(&c, str_of(*words));
    return conclude(&c, out, err);
}

/* Finds the word at the end of the text: an open quoted name, or a run of letters and dots, since people
 * type attr.ns for "attr.ns". Returns false inside a string or a comment. */
static bool find_word(str text, str *word, smew_sql_token *previous) {
    const char *end = text.ptr + text.len, *start = end;
    while (start > text.ptr && (is_word_byte(start[-1]) || start[-1] == '.')) start--;
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_DUCKDB, text.ptr, text.len);
    lexer.keep_comments = true;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (token.text >= start) break;
        if (token.text + token.length == end && token.kind == SMEW_SQL_TOKEN_INVALID && *token.text == '"') {
            start = token.text;
            break;
        }
        if (token.text + token.length == end && token.kind != SMEW_SQL_TOKEN_SYMBOL) return false;
        if (token.kind != SMEW_SQL_TOKEN_COMMENT) *previous = token;
    }
    *word = str_between(start, end);
    return true;
}

static bool comes_before_table(smew_sql_token token) {
    static const char *const words[] = {"FROM",   "JOIN",     "INTO",      "TABLE",   "VIEW",
                                        "UPDATE", "DESCRIBE", "SUMMARIZE", "TRUNCATE"};
    for (size_t i = 0; token.text && i < COUNT_OF(words); i++)
        if (smew_sql_token_is(token, words[i])) return true;
    return false;
}

/* After a value or a name comes a keyword, seldom another name. */
static bool ends_operand(const completer *c, smew_sql_token token) {
    if (token.kind == SMEW_SQL_TOKEN_WORD)
        return find_keyword(c, (str){token.text, token.length}) == c->keywords.rows;
    return token.kind != SMEW_SQL_TOKEN_SYMBOL || smew_sql_token_is(token, ")");
}

static smew_status read_keywords(cli_database *db, completer *c, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "SELECT lower(keyword_name), keyword_category NOT IN ('unreserved', 'column_name'),"
                     " upper(keyword_name) FROM duckdb_keywords()");
    return query_fetch(db->session, &sql, c->memory, &c->keywords, err);
}

/* The text after an opening quote, with doubled quotes made single. */
static str unquote_open_name(str typed, arena *a) {
    char *plain = arena_raw(a, typed.len, 1);
    size_t len = 0;
    for (size_t i = 1; plain && i < typed.len; i += typed.ptr[i] == '"' ? 2 : 1) plain[len++] = typed.ptr[i];
    return (str){plain, len};
}

smew_status complete_sql(cli_database *db, str text, size_t cursor, arena *a, completion *out,
                         smew_error *err) {
    *out = (completion){0};
    smew_sql_token previous = {0};
    if (!find_word((str){text.ptr, cursor}, &out->typed, &previous)) return SMEW_OK;
    completer c = {.memory = a, .in_quotes = str_starts_with(out->typed, STR("\""))};
    c.prefix = c.in_quotes ? unquote_open_name(out->typed, a) : out->typed;
    bool wants_table = comes_before_table(previous), starts = !previous.text || *previous.text == ';';
    catalog known;
    db_rows columns = {0};
    smew_status rc = catalog_read(db, a, &known, err);
    if (!rc) rc = read_keywords(db, &c, err);
    if (!rc && !wants_table && !starts)
        rc = read_columns(db, &known, str_between(text.ptr, out->typed.ptr), str_skip(text, cursor), a,
                          &columns, err);
    if (rc) return rc;

    /* Each kind is offered only if the likelier kinds before it have no match. */
    if (ends_operand(&c, previous)) offer_keywords(&c);
    if (!c.choices.len) offer_columns(&c, &columns);
    if (previous.text && smew_sql_token_is(previous, "*")) offer_keywords(&c); /* a product, or SELECT * */
    const char *dot = c.in_quotes ? NULL : memchr(c.prefix.ptr, '.', c.prefix.len);
    if (!c.choices.len && dot && columns.rows) { /* the alias in e.attr.ns */
        out->typed = c.prefix = str_between(dot + 1, text.ptr + cursor);
        offer_columns(&c, &columns);
    }
    if (wants_table) offer_tables(&c, &known);
    if (!c.choices.len && !dot) offer_keywords(&c);
    if (!c.choices.len && !starts) offer_tables(&c, &known);
    return conclude(&c, out, err);
}
