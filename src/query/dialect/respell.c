/* respell.c: statements that the parser gives no tree for, such as ALTER and DROP. They are read a token at a
 * time. A column's definition in one is parsed as that of a table of its own. */
#include "query/dialect/translator.h"
#include "query/session_internal.h"
#include "sql/keywords.h"

typedef smew_sql_token token;

static str text_of(token k) { return (str){k.text, k.length}; }
static bool is_end(token k) { return k.kind == SMEW_SQL_TOKEN_END; }

static void put_token(sqlbuf *out, smew_sql_dialect dialect, token k, token next, int64_t *parameters) {
    bool is_mysql = dialect == SMEW_SQL_MYSQL;
    buf value = {0};
    if (buf_reserve(&value, k.length)) value.len = smew_sql_unquote(dialect, k.text, k.length, value.ptr);
    out->text.failed |= value.failed;
    for (size_t i = 0; !is_mysql && k.kind == SMEW_SQL_TOKEN_WORD && i < value.len; i++)
        value.ptr[i] = ascii_lower(value.ptr[i]);
    if (!is_mysql && tokens_is_name(k) && str_equal(buf_str(&value), STR("public")) &&
        smew_sql_token_is(next, "."))
        sqlbuf_raw(out, "main");
    else if (k.kind == SMEW_SQL_TOKEN_STRING)
        sqlbuf_string(out, buf_str(&value));
    else if (k.kind == SMEW_SQL_TOKEN_QUOTED_NAME)
        sqlbuf_ident(out, buf_str(&value));
    else if (k.kind == SMEW_SQL_TOKEN_PARAMETER && is_mysql)
        sqlbuf_format(out, "$$d", ++*parameters);
    else if (is_mysql && TOKEN_IS(k, "||", "&&"))
        sqlbuf_trusted(out, *k.text == '|' ? STR(" OR ") : STR(" AND "));
    else
        sqlbuf_trusted(out, buf_str(&value));
    buf_free(&value);
}

void dialect_respell(sqlbuf *out, smew_sql_dialect dialect, str text) {
    smew_sql_lexer lexer = smew_sql_lex(dialect, text.ptr, text.len);
    int64_t parameters = 0;
    for (token last = {0}, k; !is_end(k = smew_sql_next_token(&lexer)); last = k) {
        if (last.text && last.text + last.length != k.text) sqlbuf_raw(out, " ");
        put_token(out, dialect, k, tokens_peek(lexer), &parameters);
    }
}

/* ---- Reading ---- */

typedef struct {
    translator *t;
    smew_sql_lexer lexer;
    texts table;
    str table_sql;
    column_definition retyped;  /* by the last action of that kind */
    bool needs_bare_table;      /* an action is one that DuckDB refuses on a table with an index */
    texts old_names, new_names; /* of columns */
    str last_column;
    const dialect_source *source; /* as it was before the statement; NULL if there is no such table */
} reader;

static str respelt(translator *t, str text) {
    sqlbuf sql = {0};
    dialect_respell(&sql, t->parsed->dialect, text);
    if (sql.has_nul) dialect_fail(t, NULL, "a name in SQL cannot contain a NUL character");
    return buf_keep(&sql.text, &t->memory);
}

static bool accept_words(reader *r, const char *const *words) {
    smew_sql_lexer ahead = r->lexer;
    for (; *words; words++)
        if (!smew_sql_token_is(smew_sql_next_token(&ahead), *words)) return false;
    r->lexer = ahead;
    return true;
}
#define ACCEPT(r, ...) accept_words(r, (const char *const[]){__VA_ARGS__, NULL})

static str take_part(reader *r) {
    token k = smew_sql_next_token(&r->lexer);
    if (!tokens_is_name(k))
        dialect_fail(r->t, NULL, "syntax error: expected a name, found \"%.*s\"", STR_ARG(text_of(k)));
    return dialect_name(r->t, &(node){.text = k.text ? k.text : "", .length = (uint32_t)k.length});
}

/* A column's may have dots. */
static str take_name(reader *r) {
    translator *t = r->t;
    texts parts = {0};
    do PUSH(parts, take_part(r));
    while (ACCEPT(r, ".") && !t->status);
    return tr_join(t, parts, ".");
}

static void take_path(reader *r) {
    translator *t = r->t;
    r->table = (texts){0};
    do PUSH(r->table, take_part(r));
    while (ACCEPT(r, ".") && !t->status);
    if (!t->is_mysql && r->table.count > 1 && str_equal(r->table.items[r->table.count - 2], STR("public")))
        r->table.items[r->table.count - 2] = STR("main");
    r->table_sql = tr_path_sql(t, r->table);
}

/* Of table.column. It has no ptr if there is only one name. */
static str take_column(reader *r) {
    take_path(r);
    if (r->table.count < 2) return (str){0};
    if (--r->table.count > 1 && str_equal(r->table.items[r->table.count - 2], STR("public")))
        r->table.items[r->table.count - 2] = STR("main");
    return r->table.items[r->table.count];
}

static void take_table(reader *r) {
    take_path(r);
    r->table = tr_locate(r->t, r->table);
    r->table_sql = tr_path_sql(r->t, r->table);
}

/* The text up to the next comma, or one of the words, outside parentheses. */
static str take_until(reader *r, const char *words) {
    const char *start = r->lexer.next;
    for (int depth = 0;; smew_sql_next_token(&r->lexer)) {
        token k = tokens_peek(r->lexer);
        bool is_stop =
            smew_sql_token_is(k, ",") || (words && r->lexer.next != start && sql_word_in(text_of(k), words));
        if (is_end(k) || (!depth && is_stop)) return str_between(start, r->lexer.next);
        depth += TOKEN_IS(k, "(", "[") - TOKEN_IS(k, ")", "]");
    }
}

static str rest_of(const reader *r) { return str_between(r->lexer.next, r->lexer.end); }

/* A key of an index. Its column gets quotes, since DuckDB reserves more words, such as `at`. */
static str key_sql(translator *t, str key) {
    reader r = {t, .lexer = smew_sql_lex(t->parsed->dialect, key.ptr, key.len)};
    if (!tokens_is_name(tokens_peek(r.lexer))) return respelt(t, key);
    str name = take_name(&r);
    return smew_sql_token_is(tokens_peek(r.lexer), "(") ? respelt(t, key)
                                                        : SQL("$i $q", name, respelt(t, rest_of(&r)));
}

/* ---- ALTER TABLE ---- */

static column_definition read_definition(reader *r, str text) {
    translator *t = r->t;
    column_definition c = {STR(""), STR(""), .rest = STR("")};
    str whole = SQL("CREATE TABLE t ($q\n)", text);
    smew_sql_parser *parser = smew_sql_parser_new(t->parsed->dialect);
    smew_sql_allow_dotted_names(parser);
    const smew_sql_statement *parsed = parser ? smew_sql_parse(parser, whole.ptr, whole.len) : NULL,
                             *outer = t->parsed;
    const node *definition = parsed ? CHILD(CHILD(parsed->tree, LIST), COLUMN_DEFINITION) : NULL;
    if (definition) {
        t->parsed = parsed;
        c = tr_column_definition(t, definition, r->table);
        t->parsed = outer;
    } else {
        dialect_fail(t, NULL, "syntax error: %s",
                     parsed && parsed->error ? parsed->error : "expected a column's definition");
    }
    smew_sql_parser_free(parser);
    if (t->status) t->err->pos = -1;
    return c;
}

static void alter(reader *r, str action) {
    translator *t = r->t;
    bool is_easy = str_starts_with(action, STR("ADD COLUMN ")) && !strstr(action.ptr, " NOT NULL") &&
                   !strstr(action.ptr, " UNIQUE");
    r->needs_bare_table |= !is_easy;
    tr_add_step(t, SQL("ALTER TABLE $q $q", r->table_sql, action));
}

static void do_nothing(translator *t) { PUSH(t->steps, (dialect_step){STEP_OWN, .sql = STR("SELECT 1")}); }

static void rename_column(reader *r, str old, str name) {
    translator *t = r->t;
    alter(r, SQL("RENAME COLUMN $i TO $i", old, name));
    PUSH(r->old_names, old);
    PUSH(r->new_names, name);
}

static void rename_table(reader *r) {
    translator *t = r->t;
    str name = take_name(r);
    alter(r, SQL("RENAME TO $i", name));
    if (r->table.count) r->table.items[r->table.count - 1] = name;
    r->table_sql = tr_path_sql(t, r->table);
}

static void refuse_action(reader *r, const char *what, const char *why) {
    dialect_fail(r->t, NULL, "Not implemented Error: %s is not supported: %s", what, why);
    take_until(r, NULL);
}

static const source_column *find_column(const dialect_source *source, str name) {
    for (size_t i = 0; source && i < source->count; i++)
        if (str_equal_fold(source->columns[i].name, name)) return &source->columns[i];
    return NULL;
}

static void add_column(reader *r) {
    translator *t = r->t;
    str if_missing = ACCEPT(r, "IF", "NOT", "EXISTS") ? STR("IF NOT EXISTS ") : STR("");
    column_definition c = read_definition(r, take_until(r, t->is_mysql ? "AFTER FIRST )" : NULL));
    if (ACCEPT(r, "FIRST") || (ACCEPT(r, "AFTER") && !str_equal_fold(take_name(r), r->last_column)))
        refuse_action(r, "placing a column", "a new one comes last");
    r->last_column = c.name;
    alter(r, SQL("ADD COLUMN $q$i $q$q$q$q", if_missing, c.name, c.type,
                 c.default_sql.ptr ? SQL(" DEFAULT $q", c.default_sql) : STR(""),
                 c.is_required ? STR(" NOT NULL") : STR(""), c.rest));
    str note = tr_note_of(t, c.declared);
    if (note.len && r->source && !(if_missing.len && find_column(r->source, c.name)))
        tr_add_step(t, tr_comment_sql(t, r->table, c.name, note, STR("")));
}

/* Whether some value of the old type would be cut, or be too long. */
static bool narrows(dialect_type old, dialect_type to) {
    if (dialect_is_between(to, DIALECT_TIMESTAMP, DIALECT_TIME))
        return to.scale >= 0 && (old.scale < 0 || old.scale > to.scale);
    return to.length && !to.dimensions && (!old.length || old.length > to.length || old.oid != to.oid);
}

/* `value` has no ptr if the statement gives none. DuckDB cannot change or drop a CHECK that holds a length.
 */
static void retype(reader *r, str col, const column_definition *to, str value) {
    translator *t = r->t;
    const source_column *old =
        r->source ? find_column(tr_describe_table(t, r->table, true, NULL), col) : NULL;
    bool is_checked = old && old->type.length && !old->note.len;
    bool is_alike = old && !old->type.name && str_equal(dialect_type_sql(old->type, &t->memory), to->type);
    if (is_checked &&
        (!is_alike || old->type.length != to->declared.length || old->type.oid != to->declared.oid))
        dialect_fail(t, NULL,
                     "Not implemented Error: changing the type of \"%.*s\" is not supported, since it "
                     "was created with a length: copy it to a new column",
                     STR_ARG(col));
    bool is_narrowed = old && !value.ptr && narrows(old->type, to->declared);
    if (is_narrowed || (old && !value.ptr && !is_alike && old->type.kind != DIALECT_OTHER))
        value = tr_as_declared(t, tr_from_duckdb(t, tr_quoted(t, col), old->type), to->declared);
    if (is_narrowed && is_alike && to->declared.oid == DIALECT_OID_VARCHAR) /* this works beside an index */
        tr_add_step(t, SQL("UPDATE $q SET $i = $q WHERE length($i) > $d", tr_path_sql(t, r->table), col,
                           value, col, (int64_t)to->declared.length));
    else if (!is_alike || value.ptr)
        alter(r,
              SQL("ALTER COLUMN $i TYPE $q$q", col, to->type, value.ptr ? SQL(" USING $q", value) : STR("")));
    str note = is_checked ? STR("") : tr_note_of(t, to->declared);
    if (r->source && (note.len || !old || old->note.len))
        tr_add_step(t, tr_comment_sql(t, r->table, col, note, old ? old->remark : STR("")));
}

static void redefine_column(reader *r, bool renames) {
    translator *t = r->t;
    ACCEPT(r, "COLUMN");
    str old = renames ? take_name(r) : STR("");
    column_definition c = read_definition(r, take_until(r, NULL));
    if (c.rest.len)
        dialect_fail(t, NULL,
                     "Not implemented Error: adding a constraint in MODIFY or CHANGE is not supported");
    if (!renames) old = c.name;
    retype(r, old, &c, (str){0});
    if (!str_equal(old, c.name)) rename_column(r, old, c.name);
    alter(r, c.default_sql.ptr ? SQL("ALTER COLUMN $i SET DEFAULT $q", c.name, c.default_sql)
                               : SQL("ALTER COLUMN $i DROP DEFAULT", c.name));
    alter(r, SQL("ALTER COLUMN $i $q NOT NULL", c.name, c.is_required ? STR("SET") : STR("DROP")));
    str sequence = tr_sequence_of(t, &(source_column){.default_sql = c.default_sql});
    if (sequence.ptr) /* it counts on from the rows that are there */
        PUSH(t->steps,
             (dialect_step){
                 STEP_OWN,
                 .sql =
                     SQL("SELECT setval($s, top) FROM (SELECT max($i)::BIGINT AS top FROM $q) WHERE top > 0",
                         sequence, c.name, tr_path_sql(t, r->table))});
}

/* The rest of the action is an expression over the table's row. Gives it as a column of that type stores it.
 */
static str read_value(reader *r, const dialect_source *source, dialect_type type) {
    translator *t = r->t;
    str whole = SQL("SELECT $q\n", take_until(r, NULL)), sql = STR("");
    smew_sql_parser *parser = smew_sql_parser_new(t->parsed->dialect);
    smew_sql_allow_dotted_names(parser);
    const smew_sql_statement *parsed = parser ? smew_sql_parse(parser, whole.ptr, whole.len) : NULL,
                             *outer = t->parsed;
    const node *select = parsed ? CHILD(parsed->tree, SELECT) : NULL;
    const node *targets = CHILD(select, TARGETS), *target = CHILD(targets, TARGET);
    if (select && targets && target && !target->child->next && !targets->next && !select->next) {
        scope row = {0}, *around = t->scope;
        t->scope = &row;
        t->parsed = parsed;
        relation table = {.name = r->table.items[r->table.count - 1]};
        for (const source_column *c = source->columns; c < source->columns + source->count; c++)
            PUSH(table.fields, (field){c->name, .value = tr_from_duckdb(t, tr_quoted(t, c->name), c->type)});
        tr_add_relation(t, table, true);
        sql = SQL("$q", tr_stored_value(t, target->child, type));
        t->parsed = outer;
        t->scope = around;
    } else {
        dialect_fail(t, NULL, "syntax error: %s",
                     parsed && parsed->error ? parsed->error : "expected one expression");
    }
    smew_sql_parser_free(parser);
    if (t->status) t->err->pos = -1;
    return sql;
}

static void set_default(reader *r, str name) {
    translator *t = r->t;
    const dialect_source *source = tr_describe_table(t, r->table, false, NULL);
    if (!source) return;
    const source_column *c = find_column(source, name); /* an earlier action may add it */
    dialect_type type = c ? c->type : TYPE(OTHER);
    if (str_equal_fold(name, r->retyped.name)) type = r->retyped.declared;
    alter(r, SQL("ALTER COLUMN $i SET DEFAULT $q", name, read_value(r, source, type)));
}

static void alter_column(reader *r) {
    translator *t = r->t;
    ACCEPT(r, "COLUMN");
    str name = take_name(r);
    if (ACCEPT(r, "SET", "DEFAULT")) return set_default(r, name);
    if (ACCEPT(r, "ADD", "GENERATED")) {
        column_definition c = read_definition(r, SQL("$i bigint GENERATED $q", name, take_until(r, NULL)));
        return alter(
            r, SQL("ALTER COLUMN $i SET DEFAULT $q", name, c.default_sql.ptr ? c.default_sql : STR("")));
    }
    if (!ACCEPT(r, "TYPE") && !ACCEPT(r, "SET", "DATA", "TYPE"))
        return alter(r, SQL("ALTER COLUMN $i $q", name, respelt(t, take_until(r, NULL))));
    r->retyped = read_definition(r, SQL("c $q", take_until(r, "USING")));
    r->retyped.name = name;
    const dialect_source *source = ACCEPT(r, "USING") ? tr_describe_table(t, r->table, false, NULL) : NULL;
    retype(r, name, &r->retyped, source ? read_value(r, source, r->retyped.declared) : (str){0});
}

/* From its optional name, or from its list. */
static void add_index(reader *r, str start, str name) {
    translator *t = r->t;
    if (ACCEPT(r, "USING")) take_name(r);
    texts keys = {0}, stems = {0};
    bool is_open = ACCEPT(r, "(");
    do {
        smew_sql_lexer first = r->lexer;
        str key = take_until(r, ")");
        token col = smew_sql_next_token(&first);
        bool has_prefix =
            t->is_mysql && ACCEPT(&(reader){.lexer = first}, "(") && !strstr(start.ptr, "UNIQUE");
        bool has_class = !t->is_mysql && tokens_is_name(col) && tokens_is_name(tokens_peek(first)) &&
                         memmem(key.ptr, key.len, "_ops", 4); /* of operators, which only helps a search */
        PUSH(keys, key_sql(t, has_prefix || has_class ? text_of(col) : key));
        PUSH(stems, tr_unquote(t, text_of(col)));
    } while (ACCEPT(r, ","));
    if (!is_open || !ACCEPT(r, ")"))
        dialect_fail(t, NULL, "syntax error: expected an index's columns in parentheses");
    if (ACCEPT(r, "INCLUDE")) take_until(r, "NULLS WITH WHERE");
    if (ACCEPT(r, "WITH")) take_until(r, "WHERE");
    if (!strstr(start.ptr, "UNIQUE") && ACCEPT(r, "WHERE"))
        take_until(r, NULL); /* an index of all rows serves too */
    str rest = take_until(r, NULL), own = r->table.count ? r->table.items[r->table.count - 1] : STR("");
    if (!name.len) name = SQL("$q_$q_idx", own, tokens_lower(&t->memory, tr_join(t, stems, "_")));
    tr_add_step(t, SQL("$q $i ON $q ($q) $q", start, name, r->table_sql, tr_join(t, keys, ", "),
                       t->is_mysql ? STR("") : respelt(t, rest)));
}

/* MySQL's index belongs to a table, and DuckDB's to a schema, where the name may be another table's. */
static void drop_index(reader *r, str name, bool may_be_missing) {
    translator *t = r->t;
    if (!tr_describe_table(t, r->table, false, NULL)) return;
    str table = r->table.items[r->table.count - 1];
    str schema = r->table.count > 1 ? r->table.items[r->table.count - 2] : (str){0};
    str others =
        SQL("SELECT error('the index ' || index_name || ' belongs to the table ' || table_name) FROM "
            "system.main.duckdb_indexes() WHERE lower(index_name) = lower($s) AND lower(table_name) <> "
            "lower($s) AND $q",
            name, table,
            schema.ptr ? SQL("lower(schema_name) = lower($s)", schema)
                       : STR("in_search_path(database_name, schema_name)"));
    PUSH(t->steps, (dialect_step){STEP_OWN, .sql = others});
    tr_add_step(t, SQL("DROP INDEX $q$q$i", may_be_missing ? STR("IF EXISTS ") : STR(""),
                       schema.ptr ? SQL("$i.", schema) : STR(""), name));
}

static void drop_index_on_table(reader *r) {
    bool may_be_missing = ACCEPT(r, "IF", "EXISTS");
    str name = take_name(r);
    ACCEPT(r, "ON");
    take_table(r);
    drop_index(r, name, may_be_missing);
}

/* ADD PRIMARY KEY or UNIQUE. */
static void add_key(reader *r) {
    translator *t = r->t;
    ACCEPT(r, "ADD");
    if (ACCEPT(r, "CONSTRAINT")) take_name(r);
    bool is_primary = ACCEPT(r, "PRIMARY", "KEY");
    if (!is_primary && ACCEPT(r, "UNIQUE") && !ACCEPT(r, "KEY")) ACCEPT(r, "INDEX");
    if (!ACCEPT(r, "("))
        return refuse_action(r, "this constraint", "only PRIMARY KEY and UNIQUE can be added");
    texts keys = {0};
    do PUSH(keys, tr_quoted(t, take_name(r)));
    while (ACCEPT(r, ",") && !t->status);
    ACCEPT(r, ")");
    alter(r, SQL("ADD $q ($q)", is_primary ? STR("PRIMARY KEY") : STR("UNIQUE"), tr_join(t, keys, ", ")));
}

static void alter_action(reader *r) {
    translator *t = r->t;
    bool is_unique = t->is_mysql && ACCEPT(r, "ADD", "UNIQUE");
    if (is_unique || (t->is_mysql && (ACCEPT(r, "ADD", "INDEX") || ACCEPT(r, "ADD", "KEY")))) {
        if (!ACCEPT(r, "INDEX")) ACCEPT(r, "KEY");
        return add_index(r, is_unique ? STR("CREATE UNIQUE INDEX") : STR("CREATE INDEX"),
                         tokens_is_name(tokens_peek(r->lexer)) ? take_name(r) : STR(""));
    }
    smew_sql_lexer start = r->lexer;
    if (ACCEPT(r, "ADD", "CONSTRAINT") && !TOKEN_IS(tokens_peek(r->lexer), "FOREIGN", "CHECK"))
        smew_sql_next_token(&r->lexer);
    if (ACCEPT(r, "ADD", "FOREIGN") || ACCEPT(r, "FOREIGN") || ACCEPT(r, "ADD", "CHECK") ||
        ACCEPT(r, "CHECK"))
        return refuse_action(r, "adding a foreign key or a check to a table", "put it in CREATE TABLE");
    r->lexer = start;
    if (ACCEPT(r, "ADD", "COLUMN") ||
        (ACCEPT(r, "ADD") && !TOKEN_IS(tokens_peek(r->lexer), "CONSTRAINT", "PRIMARY", "UNIQUE"))) {
        bool is_list = t->is_mysql && ACCEPT(r, "(");
        do add_column(r);
        while (is_list && !t->status && !ACCEPT(r, ")") && ACCEPT(r, ","));
        return;
    }
    r->lexer = start;
    if (t->is_mysql && (ACCEPT(r, "DROP", "INDEX") || ACCEPT(r, "DROP", "KEY")))
        return drop_index(r, take_name(r), false);
    if (t->is_mysql && TOKEN_IS(tokens_peek(r->lexer), "MODIFY", "CHANGE"))
        return redefine_column(r, smew_sql_token_is(smew_sql_next_token(&r->lexer), "CHANGE"));
    if (ACCEPT(r, "ALTER")) return alter_column(r);
    if (ACCEPT(r, "DROP", "CONSTRAINT") || ACCEPT(r, "DROP", "PRIMARY") || ACCEPT(r, "DROP", "FOREIGN") ||
        ACCEPT(r, "DROP", "CHECK"))
        return refuse_action(r, "dropping a constraint", "copy the rows to a new table");

    if (ACCEPT(r, "DROP", "COLUMN") || ACCEPT(r, "DROP")) {
        str if_there = ACCEPT(r, "IF", "EXISTS") ? STR("IF EXISTS ") : STR("");
        return alter(r, SQL("DROP COLUMN $q$q", if_there, key_sql(t, take_until(r, NULL))));
    }
    if (smew_sql_token_is(tokens_peek(r->lexer), "ADD")) return add_key(r);
    if (ACCEPT(r, "RENAME", "TO") || (t->is_mysql && ACCEPT(r, "RENAME", "AS"))) return rename_table(r);
    if (ACCEPT(r, "RENAME", "COLUMN") || (!t->is_mysql && ACCEPT(r, "RENAME"))) {
        str old = take_name(r);
        return ACCEPT(r, "TO") ? rename_column(r, old, take_name(r))
                               : refuse_action(r, "this RENAME", "only a table or a column can be renamed");
    }
    if (ACCEPT(r, "RENAME")) return rename_table(r);
    /* These concern an owner, storage or how the server goes about it. */
    if (sql_word_in(text_of(tokens_peek(r->lexer)),
                    t->is_mysql ? "ENGINE ROW_FORMAT ALGORITHM LOCK" : "OWNER") ||
        ACCEPT(r, "DISABLE", "KEYS") || ACCEPT(r, "ENABLE", "KEYS"))
        return (void)take_until(r, NULL);
    alter(r, respelt(t, take_until(r, NULL)));
}

/* ---- Indexes around ALTER TABLE. DuckDB refuses most changes to a table that has one. ---- */

/* Its keys under their new names. */
static str index_keys(reader *r, str definition) {
    translator *t = r->t;
    smew_sql_lexer lexer = query_lex(definition);
    texts parts = {0};

    for (token k; !is_end(k = smew_sql_next_token(&lexer)) && !smew_sql_token_is(k, ";");) {
        if (!parts.count && !smew_sql_token_is(k, "(")) continue;
        str text = text_of(k);
        for (size_t i = 0; i < r->old_names.count && i < r->new_names.count && tokens_is_name(k) &&
                           !smew_sql_token_is(tokens_peek(lexer), "(");
             i++) {
            if (str_equal_fold(*text.ptr == '"' ? tokens_unquote(&t->memory, text) : text,
                               r->old_names.items[i]))
                text = tr_quoted(t, r->new_names.items[i]);
        }
        PUSH(parts, text);
    }
    return tr_join(t, parts, " ");
}

static bool has_step(const translator *t, size_t first, str start, str end) {
    for (size_t i = first; i < t->steps.count; i++) {
        str sql = t->steps.items[i].sql;
        if (str_starts_with(sql, start) && sql.len >= end.len &&
            str_equal_fold(str_skip(sql, sql.len - end.len), end))
            return true;
    }
    return false;
}

/* Runs `change`, whose steps are one transaction with dropping the indexes and making them again. */
static void change_table(reader *r, void (*change)(reader *)) {
    translator *t = r->t;
    const dialect_source *source = r->source = tr_describe_if_there(t, r->table);
    size_t first = t->steps.count;
    r->last_column = source && source->count ? source->columns[source->count - 1].name : STR("");
    change(r);
    /* PostgreSQL's ALTER TABLE may also name a sequence. */
    if (t->steps.count == first && t->is_mysql && !str_starts_with(r->table_sql, STR("IF ")))
        tr_describe_table(t, r->table, false, NULL);
    if (t->steps.count == first) do_nothing(t);
    dialect_forget(t->s->session); /* a note may change while DuckDB's type stays */
    db_rows indexes = source && r->needs_bare_table && !t->status ? tr_list_indexes(t, source) : (db_rows){0};
    for (size_t row = 0; row < indexes.rows && !t->status; row++) {
        str place = SQL("$i.$i", db_cell(&indexes, row, 0), db_cell(&indexes, row, 1));
        str name = tr_quoted(t, db_cell(&indexes, row, 2)), definition = db_cell(&indexes, row, 3);
        if (has_step(t, first, STR("DROP INDEX "), name)) continue;
        tr_add_step(t, STR(""));
        if (t->status) break;
        memmove(t->steps.items + first + 1, t->steps.items + first,
                (t->steps.count - first - 1) * sizeof *t->steps.items);
        t->steps.items[first++] = (dialect_step){.sql = SQL("DROP INDEX $q.$q", place, name)};

        tr_add_step(t, SQL("CREATE $qINDEX $q ON $q.$i $q",
                           str_starts_with(definition, STR("CREATE UNIQUE")) ? STR("UNIQUE ") : STR(""), name,
                           place, r->table.items[r->table.count - 1], index_keys(r, definition)));
    }
}

static void alter_actions(reader *r) {
    do alter_action(r);
    while (ACCEPT(r, ",") && !r->t->status);
}

/* ---- Statements ---- */

static void alter_table(reader *r) {
    str if_exists = ACCEPT(r, "IF", "EXISTS") ? STR("IF EXISTS ") : STR("");
    translator *t = r->t;
    ACCEPT(r, "ONLY");
    take_table(r);
    r->table_sql = SQL("$q$q", if_exists, r->table_sql);
    change_table(r, alter_actions);
}

static void create_index(reader *r, bool is_unique) {
    translator *t = r->t;
    ACCEPT(r, "CONCURRENTLY");
    str start = SQL("CREATE $qINDEX$q", is_unique ? STR("UNIQUE ") : STR(""),
                    ACCEPT(r, "IF", "NOT", "EXISTS") ? STR(" IF NOT EXISTS") : STR(""));
    str name = smew_sql_token_is(tokens_peek(r->lexer), "ON") ? STR("") : take_name(r);
    if (ACCEPT(r, "USING")) take_name(r);
    ACCEPT(r, "ON");
    take_table(r);
    add_index(r, start, name);
}

static void restart_counters(reader *r) {
    translator *t = r->t;
    const dialect_source *source = tr_describe_table(t, r->table, true, NULL);
    for (size_t i = 0; source && i < source->count; i++) {
        str sequence = tr_sequence_of(t, &source->columns[i]);
        if (!sequence.ptr) continue;
        sqlbuf sql = {0};
        sqlbuf_format(&sql, "SELECT setval($s, $q, false)", sequence,
                      t->is_mysql ? STR("1") : STR("start_value"));
        dialect_put_from_sequence(t->s, &sql, sequence);
        PUSH(t->last_steps, (dialect_step){STEP_OWN, .sql = buf_keep(&sql.text, &t->memory)});
    }
}

/* Each of the objects that DROP or TRUNCATE names. */
static void for_each_object(reader *r, str start, bool empties) {
    translator *t = r->t;
    if (ACCEPT(r, "IF", "EXISTS")) start = SQL("$q IF EXISTS", start);
    bool cascades = false, restarts = empties && t->is_mysql;
    for (smew_sql_lexer ahead = r->lexer; !is_end(tokens_peek(ahead));) {
        token k = smew_sql_next_token(&ahead);
        cascades |= smew_sql_token_is(k, "CASCADE");
        restarts |= empties && smew_sql_token_is(k, "RESTART");
    }
    do {
        ACCEPT(r, "ONLY");
        (strstr(start.ptr, "SCHEMA") ? take_path : take_table)(r);
        tr_add_step(t, SQL("$q $q$q", start, r->table_sql,
                           !empties && (cascades || (t->is_mysql && strstr(start.ptr, "SCHEMA")))
                               ? STR(" CASCADE")
                               : STR("")));
        if (restarts) restart_counters(r);
    } while (ACCEPT(r, ",") && !t->status);
    while (ACCEPT(r, "CASCADE") || ACCEPT(r, "RESTRICT") || ACCEPT(r, "RESTART", "IDENTITY") ||
           ACCEPT(r, "CONTINUE", "IDENTITY"))
        continue;
}

static void rename_tables(reader *r) {
    translator *t = r->t;
    do {
        take_table(r);
        ACCEPT(r, "TO");
        change_table(r, rename_table);
    } while (ACCEPT(r, ",") && !t->status);
}

/* DuckDB's sequences are all of 64 bits, and keep no values in reserve. */
static void create_sequence(reader *r) {
    translator *t = r->t;
    texts parts = {0};
    while (!is_end(tokens_peek(r->lexer)) && !smew_sql_token_is(tokens_peek(r->lexer), ",")) {
        PUSH(parts, respelt(t, take_until(r, "AS CACHE")));
        if (ACCEPT(r, "AS") || ACCEPT(r, "CACHE")) smew_sql_next_token(&r->lexer);
        while (ACCEPT(r, "CACHE")) smew_sql_next_token(&r->lexer);
    }
    tr_add_step(t, SQL("CREATE SEQUENCE $q", tr_join(t, parts, " ")));
}

/* In DuckDB a sequence belongs to a table, and not to its column. */
static void alter_sequence(reader *r) {
    translator *t = r->t;
    take_path(r);
    str sequence = r->table_sql;
    if (ACCEPT(r, "OWNER", "TO")) {
        take_name(r);
        return do_nothing(t);
    }
    if (!ACCEPT(r, "OWNED", "BY"))
        return tr_add_step(t, SQL("ALTER SEQUENCE $q $q", sequence, respelt(t, take_until(r, NULL))));
    if (!take_column(r).ptr) return refuse_action(r, "OWNED BY NONE", "a sequence keeps its owner");
    tr_add_step(t, SQL("ALTER SEQUENCE $q OWNED BY $q", sequence, tr_path_sql(t, r->table)));
}

static void create_database(reader *r) {
    translator *t = r->t;
    str if_missing = ACCEPT(r, "IF", "NOT", "EXISTS") ? STR("IF NOT EXISTS ") : STR("");
    tr_add_step(t, SQL("CREATE SCHEMA $q$i", if_missing, take_name(r)));
    take_until(r, NULL); /* its character set and collation */
}

static void comment_on_column(reader *r) {
    translator *t = r->t;
    str col = take_column(r), remark = STR("");
    if (!col.ptr || !ACCEPT(r, "IS"))
        return (void)dialect_fail(t, NULL, "syntax error: expected table.column IS and a string");
    r->table = tr_locate(t, r->table);
    if (tokens_peek(r->lexer).kind == SMEW_SQL_TOKEN_STRING)
        remark = tr_unquote(t, text_of(smew_sql_next_token(&r->lexer)));
    else if (!ACCEPT(r, "NULL"))
        dialect_fail(t, NULL, "syntax error: expected a string or NULL");
    const source_column *c = find_column(tr_describe_table(t, r->table, true, NULL), col);
    tr_add_step(t, tr_comment_sql(t, r->table, col, c ? c->note : STR(""), remark));
}

void tr_respell(translator *t) {
    const smew_sql_statement *parsed = t->parsed;
    reader all = {t, .lexer = smew_sql_lex(parsed->dialect, parsed->text + parsed->start,
                                           parsed->end - parsed->start)},
           *r = &all;
    str text = rest_of(r);
    if (ACCEPT(r, "ALTER", "TABLE"))
        alter_table(r);
    else if (ACCEPT(r, "CREATE", "INDEX"))
        create_index(r, false);
    else if (ACCEPT(r, "CREATE", "UNIQUE", "INDEX"))
        create_index(r, true);
    else if (ACCEPT(r, "COMMENT", "ON", "COLUMN"))
        comment_on_column(r);
    else if (ACCEPT(r, "ALTER", "SEQUENCE"))
        alter_sequence(r);
    else if (ACCEPT(r, "CREATE", "SEQUENCE"))
        create_sequence(r);
    else if (ACCEPT(r, "TRUNCATE", "TABLE") || ACCEPT(r, "TRUNCATE"))
        for_each_object(r, STR("TRUNCATE"), true);
    else if (ACCEPT(r, "DROP", "TABLE") || ACCEPT(r, "DROP", "TEMPORARY", "TABLE"))
        for_each_object(r, STR("DROP TABLE"), false);
    else if (ACCEPT(r, "DROP", "VIEW"))
        for_each_object(r, STR("DROP VIEW"), false);
    else if (t->is_mysql && ACCEPT(r, "DROP", "INDEX"))
        drop_index_on_table(r);
    else if (ACCEPT(r, "DROP", "INDEX", "CONCURRENTLY") || ACCEPT(r, "DROP", "INDEX"))
        for_each_object(r, STR("DROP INDEX"), false);
    else if (t->is_mysql && (ACCEPT(r, "DROP", "DATABASE") || ACCEPT(r, "DROP", "SCHEMA")))
        for_each_object(r, STR("DROP SCHEMA"), false);
    else if (t->is_mysql && (ACCEPT(r, "CREATE", "DATABASE") || ACCEPT(r, "CREATE", "SCHEMA")))
        create_database(r);
    else if (t->is_mysql && ACCEPT(r, "RENAME", "TABLE"))
        rename_tables(r);
    else
        return tr_add_step(t, respelt(t, text));
    token left = tokens_peek(r->lexer);
    if (!is_end(left))
        dialect_fail(t, NULL, "syntax error: expected the end of the statement, found \"%.*s\"",
                     STR_ARG(text_of(left)));
}
