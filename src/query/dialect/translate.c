/* translate.c: the way into a translation, and the text that it is built from. */
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "query/dialect/translator.h"
#include "query/guard/guard.h"
#include "query/session_internal.h"

/* Each level of a tree takes some stack here, and becomes several of DuckDB's 1,000. */
enum { MOST_HEIGHT = 400, LONGEST_REPEATED_ARGUMENT = 600, BASE_MEMORY = 128 << 20, MEMORY_PER_BYTE = 400 };

query_statement *dialect_statement_of(translator *t) { return t->s; }
void dialect_use_once(translator *t) { t->is_for_one_run = true; }

/* ---- Failures ---- */

expr dialect_fail(translator *t, const node *at, const char *format, ...) {
    if (t->status) return tr_null();
    t->status = err_set(t->err, SMEW_INVALID, at ? (int64_t)at->start : -1, "%s", "");
    va_list args;
    va_start(args, format);
    vsnprintf(t->err->message, sizeof t->err->message, format, args);
    va_end(args);
    return tr_null();
}

expr tr_refuse(translator *t, const node *n) {
    const char *text = t->parsed->text + n->start;
    int all = (int)(n->end - n->start), shown = all < 60 ? all : 60;
    while (shown && shown < all && (text[shown] & 0xC0) == 0x80) shown--;
    return dialect_fail(t, n, "Not implemented Error: %.*s%s is not supported", shown, text,
                        shown < all ? "..." : "");
}

void tr_adopt_failure(translator *t, const smew_error *failure, const node *n) {
    if (t->status) return;
    *t->err = *failure;
    t->err->pos = n ? (int64_t)n->start : -1;
    t->status = failure->code;
}

/* ---- Text ---- */

void *tr_grow(translator *t, void *items, size_t count, size_t size) {
    if (count && (count < 4 || count & (count - 1))) return items;
    void *room = arena_raw(&t->memory, count ? 2 * count : 4, size);
    if (!room) dialect_fail(t, NULL, "out of memory");
    return room && count ? memcpy(room, items, count * size) : room;
}

static str keep(translator *t, buf *text) {
    if (t->memory.used + text->len > t->most_memory && !t->status)
        t->status = err_set(t->err, SMEW_LIMIT, -1, "the statement is too complex to translate");
    if (t->status) text->len = 0;
    return buf_keep(text, &t->memory);
}

str dialect_template(translator *t, const char *template, ...) {
    sqlbuf sql = {0};
    va_list args;
    va_start(args, template);
    if (!t->status) sqlbuf_vtemplate(&sql, template, args);
    va_end(args);
    if (sql.has_nul) dialect_fail(t, NULL, "a name in SQL cannot contain a NUL character");
    return keep(t, &sql.text);
}

static void put_joined(buf *out, const str *parts, size_t count, const char *separator) {
    for (size_t i = 0; i < count; i++) {
        if (i) buf_append(out, str_of(separator));
        buf_append(out, parts[i]);
    }
}

str tr_join(translator *t, texts parts, const char *separator) {
    buf text = {0};
    put_joined(&text, parts.items, parts.count, separator);
    return keep(t, &text);
}

bool tr_is_volatile(str sql) {
    static const char *const calls[] = {"random", "uuid", "nextval(", "setval("};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const char *found = sql.len ? memmem(sql.ptr, sql.len, calls[i], strlen(calls[i])) : NULL;
        if (found && memchr(found, '(', (size_t)(sql.ptr + sql.len - found))) return true;
    }
    return false;
}

/* DuckDB's now() is when the transaction began. */
static void put_this_instant(translator *t, buf *out) {
    if (t->is_stored) return buf_append(out, STR("now()"));
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    buf_printf(out, "make_timestamptz(%lld)", now.tv_sec * 1000000LL + now.tv_nsec / 1000);
    dialect_use_once(t);
}

static str expand(translator *t, const char *p, const str *args, size_t count) {
    buf out = {0};
    for (; *p; p++) {
        size_t helper = *p == '#' ? strspn(p + 1, "abcdefghijklmnopqrstuvwxyz_") : 0;
        if (helper && p[helper + 1] == '(') {
            buf_printf(&out, "smew_dialect('%.*s', ", (int)helper, p + 1);
            p += helper + 1;
        } else if (*p != '$' || !p[1] || !strchr("0123456789*|", p[1])) {
            buf_put(&out, *p);
        } else if (*++p == '0') {
            put_this_instant(t, &out);
        } else if (*p == '*' || *p == '|') {
            put_joined(&out, args, count, *p == '*' ? ", " : " || ");
        } else {
            buf_append(&out, (size_t)(*p - '1') < count ? args[*p - '1'] : STR("NULL"));
        }
    }
    return keep(t, &out);
}

static bool must_compute_once(const char *template, const str *args, size_t count) {
    for (size_t i = 0; i < count && count <= 9; i++) {
        const char mark[] = {'$', (char)('1' + i), '\0'}, *first = strstr(template, mark);
        if (first && strstr(first + 2, mark) &&
            (args[i].len > LONGEST_REPEATED_ARGUMENT || tr_is_volatile(args[i])))
            return !strstr(template, "SELECT") && !strstr(template, "unnest(");
    }
    return false;
}

str tr_fill(translator *t, const char *template, const str *args, size_t count) {
    if (t->status) return STR("");
    if (!must_compute_once(template, args, count)) return expand(t, template, args, count);
    str names[9], row = tr_made_up(t, STR("once"));
    texts members = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_short_literal = args[i].len <= LONGEST_REPEATED_ARGUMENT && args[i].len &&
                                (*args[i].ptr == '\'' || ascii_is_digit(*args[i].ptr));
        names[i] = is_short_literal ? args[i] : SQL("$q.a$d", row, (int64_t)i);
        PUSH(members, SQL("a$d := $q", (int64_t)i, args[i]));
    }
    return SQL("list_transform([struct_pack($q)], lambda $q: $q)[1]", tr_join(t, members, ", "), row,
               expand(t, template, names, count));
}

bool tr_is_listed(const char *names, str name) {
    str rest = str_of(names);
    for (bool has_more = true; has_more;)
        if (str_equal_fold(str_take_until(&rest, ',', &has_more), name)) return true;
    return false;
}

str tr_quoted(translator *t, str name) { return SQL("$i", name); }
str tr_made_up(translator *t, str stem) { return tr_quoted(t, SQL("$q#$d", stem, ++t->serial)); }

str tr_unquote(translator *t, str typed) {
    char *text = arena_alloc(&t->memory, typed.len + 1, 1);
    return text ? (str){text, smew_sql_unquote(t->parsed->dialect, typed.ptr, typed.len, text)} : STR("");
}

str dialect_name(translator *t, const node *n) {
    str name = tr_unquote(t, tr_text(n));
    return !t->is_mysql && name.len == n->length ? tokens_lower(&t->memory, name) : name;
}

const dialect_replacement *tr_replacement(translator *t, const node *n) {
    for (size_t i = 0; i < t->options->replacement_count; i++)
        if (t->options->replacements[i].node == n) return &t->options->replacements[i];
    return NULL;
}

/* ---- Statements ---- */

void tr_add_step(translator *t, str sql) { PUSH(t->steps, (dialect_step){.sql = sql}); }

static void translate_tree(translator *t, const node *tree);

static void translate_explain(translator *t, const node *explain) {
    const node *inner = explain->child;
    bool runs = smew_sql_clause(explain, "ANALYZE") || smew_sql_clause(explain, "ANALYSE");
    EACH_CHILD (option, CHILD(explain, LIST)) {
        const node *setting = option->next && !option->next->after_comma ? option->next : NULL;
        if (smew_sql_node_is(option, "ANALYZE"))
            runs = !setting || !tr_is_listed("false,off,0", tr_text(setting));
    }
    if (!inner) return (void)tr_refuse(t, explain);
    while (inner->next) inner = inner->next;
    translate_tree(t, inner);
    dialect_step *step = t->steps.items;
    if (t->steps.count != 1 || (runs && step->kind != STEP_PLAIN)) return (void)tr_refuse(t, explain);
    *step = (dialect_step){.sql = SQL("EXPLAIN $q$q", runs ? STR("ANALYZE ") : STR(""), step->sql)};
    t->columns.count = 0;
    if (!t->is_mysql)
        PUSH(t->columns, (field){STR("QUERY PLAN"), .value = tr_typed(STR("NULL"), TYPE(TEXT))});
}

/* Every transaction reads one snapshot, which serves the weaker levels of isolation too. */
static void translate_transaction(translator *t, const node *n) {
    smew_sql_kind kind = t->parsed->about.kind;
    EACH_CHILD (c, n) {
        if (IS(c, NAME) || tr_is_listed("AND CHAIN,RELEASE,PREPARED", tr_text(c))) tr_refuse(t, n);
    }
    if (kind != SMEW_SQL_BEGIN && kind != SMEW_SQL_COMMIT && kind != SMEW_SQL_ROLLBACK) tr_refuse(t, n);
    if (tr_mentions(n, "PREPARE")) tr_refuse(t, n);
    tr_add_step(t,
                smew_sql_clause(n, "READ ONLY") ? STR("BEGIN READ ONLY") : str_of(smew_sql_kind_name(kind)));
}

static void translate_query(translator *t, const node *query) {
    const node *into = CHILD(CHILD(query, SELECT), INTO);
    if (!into) into = CHILD(query, INTO);
    rowset rows = tr_query(t, query);
    if (!into || query == t->options->root) {
        tr_add_step(t, tr_render(t, &rows, AS_RESULT));
        t->columns = rows.fields;
    } else if (t->is_mysql || !CHILD(into, TABLE)) {
        tr_refuse(t, into);
    } else {
        dialect_forget(t->s->session); /* the new name may hide one that was located */
        bool is_temporary =
            tr_mentions(into, "TEMP") || smew_sql_clause(into, "TEMP") || smew_sql_clause(into, "TEMPORARY");
        tr_add_step(t, SQL("CREATE $qTABLE $q AS $q", is_temporary ? STR("TEMP ") : STR(""),
                           tr_path_sql(t, tr_path(t, CHILD(CHILD(into, TABLE), PATH))),
                           tr_render(t, &rows, AS_TABLE)));
    }
}

static void translate_tree(translator *t, const node *tree) {
    t->is_strict = t->is_mysql && (IS(tree, INSERT) || IS(tree, UPDATE)) && !smew_sql_clause(tree, "IGNORE");
    rowset returned = {0};
    str sql = {0}, ignored;
    switch (tree->kind) {
    case SMEW_SQL_NODE_QUERY: return translate_query(t, tree);
    case SMEW_SQL_NODE_CREATE_TABLE: return tr_create_table(t, tree);
    case SMEW_SQL_NODE_CREATE_VIEW: return tr_create_view(t, tree);
    case SMEW_SQL_NODE_EXPLAIN: return translate_explain(t, tree);
    case SMEW_SQL_NODE_TRANSACTION: return translate_transaction(t, tree);
    case SMEW_SQL_NODE_INSERT: sql = tr_insert(t, tree, AS_RESULT, &returned); break;
    case SMEW_SQL_NODE_UPDATE:
    case SMEW_SQL_NODE_DELETE:
    case SMEW_SQL_NODE_MERGE: sql = tr_change(t, tree, AS_RESULT, &returned); break;
    case SMEW_SQL_NODE_CALL: sql = SQL("CALL $q", tr_duckdb_table_call(t, tree->child, &ignored)); break;
    case SMEW_SQL_NODE_SET:
    case SMEW_SQL_NODE_DESCRIBE: return tr_respell(t);
    default: tr_refuse(t, tree);
    }
    if (sql.ptr) tr_add_step(t, sql);
    t->columns = returned.fields;
}

static void add_last_steps(translator *t) {
    for (size_t i = 0; i < t->last_steps.count; i++) PUSH(t->steps, t->last_steps.items[i]);
}

static str keep_text(arena *a, str text) { return text.ptr ? arena_copy(a, text) : text; }

static void keep_translation(translator *t, arena *a, dialect_translation *out, dialect_basis *basis) {
    dialect_column *columns = arena_alloc(a, t->columns.count, sizeof *columns);
    dialect_step *items = arena_alloc(a, t->steps.count, sizeof *items);
    struct dialect_steps *steps = arena_alloc(a, 1, sizeof *steps);
    dialect_use *uses = arena_alloc(a, t->uses.count, sizeof *uses);
    if (!columns || !items || !steps || !uses) return;
    for (size_t i = 0; i < t->columns.count; i++) {
        const field *f = &t->columns.items[i];
        columns[i] = (dialect_column){arena_copy(a, f->name), f->value.type, arena_copy(a, f->table),
                                      arena_copy(a, f->origin)};
        columns[i].type.name = NULL;
    }
    for (size_t i = 0; i < t->steps.count; i++) {
        dialect_step step = t->steps.items[i];
        items[i] = (dialect_step){step.kind,
                                  arena_copy(a, step.sql),
                                  keep_text(a, step.after_round),
                                  keep_text(a, step.rounds),
                                  keep_text(a, step.sequence),
                                  step.generates};
    }
    for (size_t i = 0; i < t->uses.count; i++) uses[i] = t->uses.items[i];
    for (size_t i = 0; i < t->parsed->parameter_count; i++) {
        dialect_type *type = &t->parameters[i];
        if (!type->kind) *type = TYPE(TEXT);
        if (type->name) type->name = arena_copy(a, str_of(type->name)).ptr;
    }
    *steps = (struct dialect_steps){items, t->steps.count};
    const dialect_step *last = &items[steps->count - 1];
    while (last > items && last->kind == STEP_OWN) last--;
    *out = (dialect_translation){.sql = last->sql,
                                 .columns = columns,
                                 .column_count = t->columns.count,
                                 .parameters = t->parameters,
                                 .parameter_count = t->parsed->parameter_count,
                                 .steps = steps->count > 1 || last->kind != STEP_PLAIN ? steps : NULL,
                                 .has_steps = steps->count > 1 || last->after_round.ptr || t->needs_values};
    *basis = (dialect_basis){uses, t->uses.count, t->is_for_one_run};
}

smew_status translate_statement(query_statement *s, const smew_sql_statement *parsed,
                                const dialect_options *options, arena *memory, dialect_translation *out,
                                dialect_basis *basis, smew_error *err) {
    scope outermost = {0};
    translator t = {s,
                    s->session->dialect,
                    parsed,
                    options,
                    query_dialect(s->session) == SMEW_SQL_MYSQL,
                    .most_memory = BASE_MEMORY + MEMORY_PER_BYTE * (parsed->end - parsed->start),
                    .err = err,
                    .scope = &outermost};
    const node *tree = options->root ? options->root : parsed->tree;
    *out = (dialect_translation){0};
    *basis = (dialect_basis){0};
    if (tree && tree->child && tree->height > MOST_HEIGHT)
        return err_set(err, SMEW_LIMIT, -1, "the statement nests more than %d levels deep", MOST_HEIGHT);
    if (!(t.parameters = arena_alloc(memory, parsed->parameter_count, sizeof *t.parameters)))
        return err_no_memory(err);
    for (size_t i = 0; i < parsed->parameter_count && i < options->parameter_count; i++)
        t.parameters[i] = options->parameters[i];

    bool was_reading = s->session->is_reading;
    dialect_begin_check(t.session);
    if (tree)
        translate_tree(&t, tree);
    else
        tr_respell(&t);
    add_last_steps(&t);
    if (!was_reading) guard_end_reading(s->session); /* the statement itself may write */
    if (!t.status && !t.memory.failed) keep_translation(&t, memory, out, basis);
    if (t.memory.failed || memory->failed) t.status = err_no_memory(err);
    lookup_free(&t.aliases);
    arena_free(&t.memory);
    return t.status;
}
