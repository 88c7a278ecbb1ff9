/* prepared.c: the dialect keeps the tree and the translation. This keeps DuckDB's statement, for as long as
 * the text that reaches DuckDB stays the same, and gives it the values. */
#include "query/prepared.h"

#include <stdlib.h>

#include "query/dialect/helpers.h"
#include "query/guard/guard.h"
#include "query/session_internal.h"
#include "query/sharded/sharded.h"
#include "shred/scan.h"
#include "store/lake/lake.h"

struct query_prepared {
    query_session *session;
    dialect_statement *statement;
    buf declared;            /* dialect_type */
    bool may_bind;           /* as far as its text shows */
    uint64_t checked_serial; /* of the translation that `has_gap` is about */
    bool has_gap;
    query_binding binding;
    arena description;
};

static str text_of(const smew_sql_statement *parsed) {
    return str_between(parsed->text + parsed->start, parsed->text + parsed->end);
}

/* smew itself reads the arguments of raw_*, the rows for the schema ingest, and what goes into a variable. */
static bool may_bind(const smew_sql_statement *parsed) {
    smew_sql_kind kind = parsed->about.kind;
    if (kind != SMEW_SQL_SELECT && kind != SMEW_SQL_INSERT && kind != SMEW_SQL_REPLACE &&
        kind != SMEW_SQL_UPDATE && kind != SMEW_SQL_DELETE && kind != SMEW_SQL_MERGE)
        return false;
    str text = text_of(parsed);
    smew_sql_lexer lexer = smew_sql_lex(parsed->dialect, text.ptr, text.len);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (!tokens_is_name(token)) continue;
        size_t quotes = token.kind == SMEW_SQL_TOKEN_QUOTED_NAME;
        str name = {token.text + quotes, token.length - 2 * quotes};
        smew_sql_token next = tokens_peek(lexer);
        if (str_equal_fold(name, STR("ingest")) && smew_sql_token_is(next, ".")) return false;
        if (str_equal_fold(name, STR("set_config")) && smew_sql_token_is(next, "(")) return false;
        if (name.len > 4 && str_equal_fold((str){name.ptr, 4}, STR("raw_")) && smew_sql_token_is(next, "("))
            return false;
    }
    return !parsed->has_user_variables;
}

smew_status query_prepare(query_session *session, str text, query_prepared **out, smew_error *err) {
    query_prepared *p = *out = calloc(1, sizeof *p);
    if (!p) return err_no_memory(err);
    p->session = session;
    smew_status rc = dialect_parse(session, text, &p->statement, err);
    if (!rc) {
        p->may_bind = may_bind(dialect_parsed(p->statement));
        return SMEW_OK;
    }
    query_prepared_free(p);
    *out = NULL;
    query_statement s; /* so that this failure aborts a transaction, as any other does */
    session_open_statement(session, &s);
    return session_close_statement(&s, rc, err);
}

void query_prepared_free(query_prepared *p) {
    if (!p) return;
    dialect_statement_free(p->statement);
    duckdb_destroy_prepare(&p->binding.statement);
    buf_free(&p->binding.sql);
    buf_free(&p->declared);
    arena_free(&p->description);
    free(p);
}

const smew_sql_statement *query_prepared_parsed(const query_prepared *p) {
    return dialect_parsed(p->statement);
}

void query_declare_parameters(query_prepared *p, const dialect_type *types, size_t count) {
    p->declared.len = 0;
    buf_write(&p->declared, types, count * sizeof *types);
    dialect_set_parameters(p->statement, types, count);
}

/* ---- Describing ---- */

static void keep_column(dialect_column *c, arena *a) {
    c->name = arena_copy(a, c->name);
    c->table = arena_copy(a, c->table);
    c->origin = arena_copy(a, c->origin);
    if (c->type.name) c->type.name = arena_copy(a, str_of(c->type.name)).ptr;
}

static void keep_columns(query_prepared *p, const dialect_column *columns, size_t count,
                         query_description *out) {
    dialect_column *kept = arena_raw(&p->description, count, sizeof *kept);
    for (size_t i = 0; kept && i < count; i++) {
        kept[i] = columns[i];
        keep_column(&kept[i], &p->description);
    }
    out->columns = kept;
    out->column_count = count;
}

static void keep_parameters(query_prepared *p, const dialect_translation *translation,
                            query_description *out) {
    size_t count = query_prepared_parsed(p)->parameter_count;
    const dialect_type *known = translation ? translation->parameters : BUF_ITEMS(p->declared, dialect_type);
    size_t known_count = translation ? translation->parameter_count : BUF_COUNT(p->declared, dialect_type);
    dialect_type *kept = arena_raw(&p->description, count, sizeof *kept);
    for (size_t i = 0; kept && i < count; i++) {
        bool is_known = i < known_count && known[i].kind != DIALECT_UNTYPED;
        kept[i] = is_known ? known[i] : (dialect_type){.kind = DIALECT_TEXT};
        if (kept[i].name) kept[i].name = arena_copy(&p->description, str_of(kept[i].name)).ptr;
    }
    out->parameters = kept;
    out->parameter_count = count;
}

/* Each parameter is cast to its type, so a NULL can stand for it. */
static void put_with_nulls(sqlbuf *sql, str text) {
    smew_sql_lexer lexer = query_lex(text);
    const char *copied = text.ptr;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (token.kind != SMEW_SQL_TOKEN_PARAMETER) continue;
        sqlbuf_format(sql, "$q NULL ", str_between(copied, token.text));
        copied = token.text + token.length;
    }
    sqlbuf_trusted(sql, str_between(copied, text.ptr + text.len));
}

static smew_status ask_duckdb(query_statement *s, query_prepared *p, query_description *out,
                              smew_error *err) {
    duckdb_prepared_statement prepared;
    if (duckdb_prepare(s->con, s->text.ptr, &prepared)) {
        err_fill(err, SMEW_INVALID, -1, "%s", duckdb_prepare_error(prepared));
        duckdb_destroy_prepare(&prepared);
        return SMEW_INVALID;
    }
    size_t count = duckdb_prepared_statement_column_count(prepared);
    dialect_column *columns = arena_alloc(&p->description, count, sizeof *columns);
    for (size_t i = 0; columns && i < count; i++) {
        const char *name = duckdb_prepared_statement_column_name(prepared, i);
        columns[i].name = arena_copy(&p->description, str_of(name ? name : ""));
        columns[i].type =
            dialect_type_of(duckdb_prepared_statement_column_logical_type(prepared, i), &p->description);
        duckdb_free((void *)name);
    }
    duckdb_destroy_prepare(&prepared);
    out->columns = columns;
    out->column_count = count;
    return SMEW_OK;
}

static smew_status describe_translation(query_statement *s, query_prepared *p, query_description *out,
                                        smew_error *err) {
    const smew_sql_statement *parsed = query_prepared_parsed(p);
    bool is_described;
    smew_status rc = sharded_describe(s, parsed, BUF_ITEMS(p->declared, dialect_type),
                                      BUF_COUNT(p->declared, dialect_type), out, &is_described, err);
    if (!rc && is_described) {
        keep_columns(p, out->columns, out->column_count, out);
        keep_parameters(
            p, &(dialect_translation){.parameters = out->parameters, .parameter_count = out->parameter_count},
            out);
    }
    const dialect_translation *translation;
    if (rc || is_described || (rc = dialect_translate(s, p->statement, &translation, err))) return rc;
    keep_parameters(p, translation, out);
    keep_columns(p, translation->columns, translation->column_count, out);
    smew_sql_kind kind = parsed->about.kind;
    bool gives_rows = kind == SMEW_SQL_SELECT || kind == SMEW_SQL_CALL || kind == SMEW_SQL_EXPLAIN ||
                      smew_sql_child(parsed->tree, SMEW_SQL_NODE_RETURNING);
    if (!gives_rows) return SMEW_OK;
    sqlbuf sql = {0};
    put_with_nulls(&sql, translation->sql);
    rc = query_rewrite(s, &sql, err);
    if (!rc) rc = guard_check(s, err);
    if (!rc && !translation->column_count) rc = ask_duckdb(s, p, out, err);
    return rc;
}

/* What a plugin answers has no columns until it has run, and these only read. */
static smew_status describe_answer(query_prepared *p, query_description *out, smew_error *err) {
    size_t count = query_prepared_parsed(p)->parameter_count;
    smew_sql_value *blanks = arena_alloc(&p->description, count, sizeof *blanks);
    if (!blanks) return err_no_memory(err);
    for (size_t i = 0; i < count; i++) blanks[i].type = SMEW_SQL_VALUE_STRING;
    query_result *result;
    smew_status rc = query_execute(p, blanks, count, &result, err);
    if (!rc) keep_columns(p, result->labels, result->column_count, out);
    query_result_free(result);
    return rc;
}

smew_status query_describe(query_prepared *p, query_description *out, smew_error *err) {
    *out = (query_description){0};
    arena_reset(&p->description);
    keep_parameters(p, NULL, out);
    smew_status rc = SMEW_OK;
    query_statement s;
    switch (query_prepared_parsed(p)->about.kind) {
    case SMEW_SQL_SHOW:
    case SMEW_SQL_DESCRIBE: rc = describe_answer(p, out, err); break;
    case SMEW_SQL_SELECT:
    case SMEW_SQL_INSERT:
    case SMEW_SQL_REPLACE:
    case SMEW_SQL_UPDATE:
    case SMEW_SQL_DELETE:
    case SMEW_SQL_MERGE:
    case SMEW_SQL_CALL:
    case SMEW_SQL_EXPLAIN:
        rc = transaction_make_ready(p->session, STR(""), err);
        session_open_statement(p->session, &s);
        if (!rc) rc = describe_translation(&s, p, out, err);
        s.head.kind = SMEW_SQL_DESCRIBE; /* which writes nothing */
        rc = session_close_statement(&s, rc, err);
        break;
    default: break;
    }
    return !rc && p->description.failed ? err_no_memory(err) : rc;
}

/* ---- Values for DuckDB ---- */

static duckdb_state bind_value(duckdb_prepared_statement statement, idx_t index, const smew_sql_value *v) {
    const char *text = v->text ? v->text : "";
    switch (v->type) {
    case SMEW_SQL_VALUE_NULL: return duckdb_bind_null(statement, index);
    case SMEW_SQL_VALUE_BOOLEAN: return duckdb_bind_boolean(statement, index, v->integer != 0);
    case SMEW_SQL_VALUE_INTEGER: return duckdb_bind_int64(statement, index, v->integer);
    case SMEW_SQL_VALUE_FLOAT: return duckdb_bind_float(statement, index, (float)v->real);
    case SMEW_SQL_VALUE_DOUBLE: return duckdb_bind_double(statement, index, v->real);
    case SMEW_SQL_VALUE_BLOB: return duckdb_bind_blob(statement, index, text, v->length);
    default: return duckdb_bind_varchar_length(statement, index, text, v->length);
    }
}

smew_status prepared_bind(const query_binding *binding, smew_error *err) {
    duckdb_prepared_statement statement = binding->statement;
    for (idx_t i = 1; i <= duckdb_nparams(statement); i++) {
        const char *name = duckdb_parameter_name(statement, i);
        size_t number = name ? strtoul(name, NULL, 10) : 0;
        duckdb_free((void *)name);
        if (!number || number > binding->count || bind_value(statement, i, &binding->values[number - 1]))
            return err_set(err, SMEW_INVALID, -1, "the parameter $%zu cannot take its value", number);
    }
    return SMEW_OK;
}

static bool is_whole_number(str text) {
    size_t sign = text.len && *text.ptr == '-';
    for (size_t i = sign; i < text.len; i++)
        if (!ascii_is_digit(text.ptr[i])) return false;
    return text.len > sign;
}

/* Whether DuckDB's cast reads the value as the dialect would read it as a literal. */
static bool casts_alike(const smew_sql_value *value, dialect_type type) {
    if (value->type == SMEW_SQL_VALUE_NULL) return true;
    if (type.dimensions) return false;
    if (value->type != SMEW_SQL_VALUE_STRING && value->type != SMEW_SQL_VALUE_DECIMAL) return true;
    str text = {value->text, value->length};
    if (dialect_is_integer(type)) return is_whole_number(text);
    if (dialect_is_between(type, DIALECT_DATE, DIALECT_TIMESTAMPTZ)) return calendar_is_plain(text);
    if (type.kind == DIALECT_JSON) return jsonb_is_strict(text);
    if (type.kind == DIALECT_DECIMAL) return type.scale != DIALECT_ANY_SCALE && type.precision;
    return type.kind != DIALECT_BLOB && type.kind != DIALECT_BOOLEAN && type.kind != DIALECT_INTERVAL &&
           (type.kind != DIALECT_TIME ||
            (text.len && ascii_is_digit(text.ptr[text.len - 1]) && memchr(text.ptr, ':', text.len)));
}

/* A translation may leave a parameter out, and DuckDB's C API cannot bind those that follow it. */
static bool has_gap(const dialect_translation *translation) {
    uint8_t is_used[SMEW_SQL_MAX_PARAMETERS / 8 + 1] = {0};
    size_t count = 0, highest = 0;
    smew_sql_lexer lexer = query_lex(translation->sql);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (token.kind != SMEW_SQL_TOKEN_PARAMETER) continue;
        size_t number = strtoul(token.text + 1, NULL, 10) & SMEW_SQL_MAX_PARAMETERS;
        count += !(is_used[number / 8] >> number % 8 & 1);
        is_used[number / 8] |= (uint8_t)(1 << number % 8);
        if (number > highest) highest = number;
    }
    return count != highest;
}

static bool takes_parameters(query_statement *s, query_prepared *p, const dialect_translation *translation) {
    if (p->checked_serial != translation->serial) p->has_gap = has_gap(translation);
    p->checked_serial = translation->serial;
    if (translation->has_steps || p->has_gap) return false;
    for (size_t i = 0; i < p->binding.count && i < translation->parameter_count; i++)
        if (!casts_alike(&p->binding.values[i], translation->parameters[i])) return false;
    if (query_prepared_parsed(p)->about.kind != SMEW_SQL_DELETE) return true;
    smew_sql_class head = smew_sql_classify(SMEW_SQL_DUCKDB, translation->sql.ptr, translation->sql.len);
    return !lake_may_have_table(s->store, query_unquote(s, head.name));
}

static smew_status run_bound(query_statement *s, const dialect_translation *translation, void *context,
                             smew_error *err) {
    s->binding = context;
    return session_run_text(s, translation->sql, err);
}

/* ---- Values in the text ---- */

/* A string keeps the type that its client declared. */
static bool write_declared(smew_sql_emitter *emitter, const smew_sql_node *node, void *context) {
    const query_prepared *p = context;
    if (node->kind != SMEW_SQL_NODE_PARAMETER || !node->parameter ||
        node->parameter > BUF_COUNT(p->declared, dialect_type) || query_dialect(p->session) == SMEW_SQL_MYSQL)
        return false;
    dialect_type type = BUF_ITEMS(p->declared, dialect_type)[node->parameter - 1];
    if (p->binding.values[node->parameter - 1].type != SMEW_SQL_VALUE_STRING || type.oid ||
        type.kind == DIALECT_UNTYPED || type.kind == DIALECT_OTHER || dialect_is(type, DIALECT_TEXT))
        return false;
    static const char *const names[DIALECT_OTHER] = {
        [DIALECT_BOOLEAN] = "bool",      [DIALECT_TINYINT] = "int2",
        [DIALECT_SMALLINT] = "int2",     [DIALECT_INTEGER] = "int4",
        [DIALECT_BIGINT] = "int8",       [DIALECT_DECIMAL] = "numeric",
        [DIALECT_FLOAT] = "float4",      [DIALECT_DOUBLE] = "float8",
        [DIALECT_TEXT] = "text",         [DIALECT_BLOB] = "bytea",
        [DIALECT_DATE] = "date",         [DIALECT_TIMESTAMP] = "timestamp",
        [DIALECT_TIME] = "time",         [DIALECT_TIMESTAMPTZ] = "timestamptz",
        [DIALECT_INTERVAL] = "interval", [DIALECT_JSON] = "json",
        [DIALECT_UUID] = "uuid"};
    smew_sql_write_text(emitter, "CAST(", strlen("CAST("));
    smew_sql_write_default(emitter, node);
    smew_sql_write_text(emitter, " AS ", strlen(" AS "));
    smew_sql_write_text(emitter, names[type.kind], strlen(names[type.kind]));
    for (size_t i = 0; i < type.dimensions; i++) smew_sql_write_text(emitter, "[]", 2);
    smew_sql_write_text(emitter, ")", 1);
    return true;
}

static smew_status run_written(query_statement *s, query_prepared *p, smew_error *err) {
    smew_sql_emitter *emitter = smew_sql_emitter_new();
    if (!emitter) return err_no_memory(err);
    smew_sql_emit_options options = {SMEW_SQL_BINDINGS, p->binding.values, p->binding.count,
                                     .rewrite = write_declared, .context = p};
    smew_sql_output written = smew_sql_emit(emitter, query_prepared_parsed(p), &options);
    smew_status rc = written.text ? dialect_run_text(s, (str){written.text, written.length}, err)
                                  : err_set(err, SMEW_INVALID, -1, "%s", written.error);
    if (rc) err->pos = -1; /* it was a place in a text that the client has not seen */
    smew_sql_emitter_free(emitter);
    return rc;
}

/* ---- Running ---- */

static smew_status check_values(const query_prepared *p, const smew_sql_value *values, size_t count,
                                smew_error *err) {
    unsigned wanted = query_prepared_parsed(p)->parameter_count;
    if (count < wanted)
        return err_set(err, SMEW_INVALID, -1, "the statement takes %u values, and was given %zu", wanted,
                       count);
    for (size_t i = 0; i < count; i++)
        if (values[i].type == SMEW_SQL_VALUE_STRING && values[i].length &&
            !scan_best()->is_utf8((str){values[i].text, values[i].length}))
            return err_set(err, SMEW_INVALID, -1, "Conversion Error: the text of parameter %zu is not UTF-8",
                           i + 1);
    return buf_status(&p->declared, err);
}

/* A statement for one backend goes there with its values, and is never translated. */
static smew_status run_sharded(query_statement *s, query_prepared *p, smew_error *err) {
    p->binding.declared = BUF_ITEMS(p->declared, dialect_type);
    p->binding.declared_count = BUF_COUNT(p->declared, dialect_type);
    s->binding = &p->binding;
    smew_status rc = dialect_offer(s, query_prepared_parsed(p), err);
    s->binding = NULL;
    return rc || s->result ? rc : run_written(s, p, err);
}

static smew_status run(query_statement *s, query_prepared *p, smew_error *err) {
    bool binds = !query_prepared_parsed(p)->parameter_count;
    if (!binds && sharded_may_take(p->session, query_prepared_parsed(p))) return run_sharded(s, p, err);
    if (!binds && p->may_bind) {
        const dialect_translation *translation;
        smew_status rc = dialect_translate(s, p->statement, &translation, err);
        if (rc) return rc;
        binds = takes_parameters(s, p, translation);
    }
    return binds ? dialect_run(s, p->statement, p->may_bind ? run_bound : NULL, &p->binding, err)
                 : run_written(s, p, err);
}

smew_status query_execute(query_prepared *p, const smew_sql_value *values, size_t count, query_result **out,
                          smew_error *err) {
    p->binding.values = values;
    p->binding.count = count;
    query_statement s;
    smew_status rc;
    unsigned tries = 0;
    do {
        rc = transaction_make_ready(p->session, text_of(query_prepared_parsed(p)), err);
        session_open_statement(p->session, &s);
        if (!rc) rc = check_values(p, values, count, err);
        if (!rc) rc = run(&s, p, err);
        rc = session_give_result(&s, rc, out, err);
    } while (session_repeats(&s, rc, &tries));
    return rc;
}
