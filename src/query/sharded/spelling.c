/* spelling.c: a client's tree as a backend's SQL. The text is always written from the tree, so a backend
 * reads only what smew's parser did, and no comment. For a backend of the other dialect, only what means the
 * same in both is sent. */
#include "query/sharded/job.h"
#include "shard/allowed.h"
#include "sql/keywords.h"

enum { LONGEST_MYSQL_ALIAS = 64 };

static str text_of(const smew_sql_node *node) { return (str){node->text, node->length}; }

str job_name(const sharded_job *job, const smew_sql_node *name) {
    char *text = arena_alloc(&job->s->memory, name->length + 1, 1);
    if (!text) return STR("");
    size_t length = smew_sql_unquote(job->dialect, name->text, name->length, text);
    bool folds =
        job->dialect == SMEW_SQL_POSTGRESQL && name->kind == SMEW_SQL_NODE_NAME && length == name->length;
    for (size_t i = 0; folds && i < length; i++) text[i] = ascii_lower(text[i]);
    return (str){text, length};
}

const smew_sql_node *job_last_child(const smew_sql_node *node) {
    for (node = node->child; node->next;) node = node->next;
    return node;
}

const shard_routed_table *job_routed(const sharded_job *job, const smew_sql_node *table) {
    for (size_t i = 0; i < job->route.table_count; i++)
        if (job->route.tables[i].node == table) return &job->route.tables[i];
    return NULL;
}

/* The mapped table that a qualifier names, by its alias if it has one. */
static const shard_routed_table *find_qualifier(const sharded_job *job, const smew_sql_node *qualifier,
                                                bool *has_alias) {
    str name = job_name(job, qualifier);
    for (const shard_routed_table *t = job->route.tables; t < job->route.tables + job->route.table_count;
         t++) {
        const smew_sql_node *alias =
            smew_sql_child(smew_sql_child(t->node, SMEW_SQL_NODE_ALIAS), SMEW_SQL_NODE_NAME);
        *has_alias = alias;
        if (str_equal_fold(name, alias ? job_name(job, alias) : t->table->name)) return t;
    }
    return NULL;
}

/* ---- What may be sent ---- */

static bool is_numeral(str text) {
    size_t i = text.len && *text.ptr == '-', digits = 0;
    for (bool has_point = false; i < text.len; i++) {
        if (!ascii_is_digit(text.ptr[i]) && (text.ptr[i] != '.' || has_point)) return false;
        has_point |= text.ptr[i] == '.';
        digits += text.ptr[i] != '.';
    }
    return digits;
}

/* PostgreSQL's drivers write a typed value as a cast of a string. */
static bool read_cast(const sharded_job *job, const smew_sql_node *cast, job_value *out) {
    const smew_sql_node *type = cast->child->next->child;
    if (job->dialect != SMEW_SQL_POSTGRESQL || cast->child->kind != SMEW_SQL_NODE_STRING || type->next ||
        type->child->next)
        return false;
    static const struct {
        const char *names;
        dialect_kind kind;
    } kinds[] = {{"int2 int4 int8 smallint int integer bigint", DIALECT_BIGINT},
                 {"numeric", DIALECT_DECIMAL},
                 {"float8", DIALECT_DOUBLE},
                 {"bool boolean", DIALECT_BOOLEAN},
                 {"bytea", DIALECT_BLOB},
                 {"text varchar uuid json jsonb date time timestamp", DIALECT_TEXT}};
    *out = (job_value){job_name(job, cast->child), .dialect = job->dialect};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (sql_word_in(text_of(type->child), kinds[i].names)) out->type.kind = kinds[i].kind;
    switch (out->type.kind) {
    case DIALECT_BIGINT: return is_numeral(out->text) && !memchr(out->text.ptr, '.', out->text.len);
    case DIALECT_DECIMAL:
    case DIALECT_DOUBLE: return is_numeral(out->text);
    case DIALECT_BOOLEAN: return str_equal(out->text, STR("t")) || str_equal(out->text, STR("f"));
    case DIALECT_BLOB: return str_starts_with(out->text, STR("\\x"));
    default: return out->type.kind;
    }
}

static bool is_portable(const sharded_job *job, const smew_sql_node *node) {
    str text = text_of(node);
    switch (node->kind) {
    case SMEW_SQL_NODE_NAME:
    case SMEW_SQL_NODE_STRING:
    case SMEW_SQL_NODE_BOOLEAN:
    case SMEW_SQL_NODE_NULL:
    case SMEW_SQL_NODE_DEFAULT:
    case SMEW_SQL_NODE_LIST:
    case SMEW_SQL_NODE_PATH:
    case SMEW_SQL_NODE_ALIAS:
    case SMEW_SQL_NODE_COLUMN:
    case SMEW_SQL_NODE_PARENS:
    case SMEW_SQL_NODE_ROW:
    case SMEW_SQL_NODE_AND:
    case SMEW_SQL_NODE_OR:
    case SMEW_SQL_NODE_IN:
    case SMEW_SQL_NODE_CASE:
    case SMEW_SQL_NODE_WHEN:
    case SMEW_SQL_NODE_ELSE:
    case SMEW_SQL_NODE_ARGUMENTS:
    case SMEW_SQL_NODE_QUERY:
    case SMEW_SQL_NODE_VALUES:
    case SMEW_SQL_NODE_INTO:
    case SMEW_SQL_NODE_TABLE:
    case SMEW_SQL_NODE_FROM:
    case SMEW_SQL_NODE_WHERE:
    case SMEW_SQL_NODE_UPDATE:
    case SMEW_SQL_NODE_DELETE:
    case SMEW_SQL_NODE_SET:
    case SMEW_SQL_NODE_TYPE:
    case SMEW_SQL_NODE_NUMBER: return true;
    case SMEW_SQL_NODE_ASSIGNMENT: return node->child->kind == SMEW_SQL_NODE_COLUMN;
    case SMEW_SQL_NODE_INSERT:
        return smew_sql_node_is(node, "INSERT") && !smew_sql_child(node, SMEW_SQL_NODE_SET);
    case SMEW_SQL_NODE_UNARY: return sql_word_in(text, "- NOT");
    case SMEW_SQL_NODE_BINARY: return sql_word_in(text, "+ - * = <> != < <= > >=");
    case SMEW_SQL_NODE_POSTFIX:
        return smew_sql_node_is(node, "IS NULL") || smew_sql_node_is(node, "IS NOT NULL");
    case SMEW_SQL_NODE_LIKE: return smew_sql_node_is(node, "LIKE") || smew_sql_node_is(node, "NOT LIKE");
    case SMEW_SQL_NODE_BETWEEN: return !memmem(text.ptr, text.len, "SYM", 3);
    case SMEW_SQL_NODE_CAST: return read_cast(job, node, &(job_value){0});
    case SMEW_SQL_NODE_TYPED_LITERAL:
        return sql_word_in(text_of(node->child->child->child), "date time timestamp");
    case SMEW_SQL_NODE_FUNCTION:
        return !node->child->child->next &&
               sql_word_in(text_of(node->child->child),
                           "coalesce nullif abs lower upper now current_date current_timestamp");
    default: return false;
    }
}

static bool has_column(const sharded_job *job, const shard_table *table, str name) {
    const shard_column *known = shard_find_column(table, name);
    return known && (table->dialect != job->dialect || str_equal(known->name, name));
}

/* PostgreSQL takes t.f for the call f(t) if t has no such column. A subquery's other columns are left to the
 * planner, which resolves every name. */
static bool hides_call(const sharded_job *job, const smew_sql_node *col) {
    if (job->dialect != SMEW_SQL_POSTGRESQL || col->kind != SMEW_SQL_NODE_COLUMN || !col->child->next)
        return false;
    const smew_sql_node *qualifier = col->child;
    while (qualifier->next->next) qualifier = qualifier->next;
    bool has_alias;
    const shard_routed_table *found = find_qualifier(job, qualifier, &has_alias);
    str name = job_name(job, qualifier->next);
    if (found) return !has_column(job, found->table, name);
    for (size_t i = 0; i < job->route.table_count; i++)
        if (has_column(job, job->route.tables[i].table, name)) return false;
    return true;
}

static bool is_own_dialect(const sharded_job *job, shard_set backends) {
    return cluster_speaking(job->cluster, backends, job->dialect) == backends;
}

static bool all_pass(const sharded_job *job, const smew_sql_node *node, bool is_foreign) {
    if (hides_call(job, node) || (is_foreign && !is_portable(job, node))) return false;
    for (const smew_sql_node *child = node->child; child; child = child->next)
        if (!all_pass(job, child, is_foreign)) return false;
    return true;
}

bool job_can_send(const sharded_job *job, const smew_sql_node *node, shard_set backends) {
    return !node || (!shard_find_forbidden(job->cluster, job->dialect, node) &&
                     all_pass(job, node, !is_own_dialect(job, backends)));
}

bool job_can_send_node(const sharded_job *job, const smew_sql_node *node, shard_set backends) {
    return shard_allows_node(job->cluster, job->dialect, node) && !hides_call(job, node) &&
           (is_own_dialect(job, backends) || is_portable(job, node));
}

/* ---- Writing ---- */

typedef struct {
    const sharded_job *job;
    const job_spelling *how;
    smew_sql_emitter *emitter;
    sqlbuf piece;
    bool has_failed;
} speller;

static bool flush(speller *w) {
    w->has_failed |= w->piece.text.failed || w->piece.has_nul;
    smew_sql_write_text(w->emitter, buf_str(&w->piece.text).ptr, w->piece.text.len);
    w->piece.text.len = 0;
    return true;
}

static bool write_name(speller *w, str name) {
    shard_put_name(&w->piece, w->how->dialect, name);
    return flush(w);
}

/* Where a table lies on both kinds, PostgreSQL has most likely folded the name that MySQL spells in any case.
 */
void job_put_column(sqlbuf *sql, smew_sql_dialect dialect, const shard_table *table,
                    const shard_column *col) {
    size_t start = sql->text.len;
    shard_put_name(sql, dialect, col->name);
    for (size_t i = start; dialect != table->dialect && i < sql->text.len; i++)
        sql->text.ptr[i] = ascii_lower(sql->text.ptr[i]);
}

static bool write_column(speller *w, const smew_sql_node *node) {
    str name = job_name(w->job, job_last_child(node));
    const shard_column *col = shard_find_column(w->how->sole, name);
    if (!col) return write_name(w, name);
    job_put_column(&w->piece, w->how->dialect, w->how->sole, col);
    return flush(w);
}

/* A table's name matches in any case, and may have smew's schema before it, but the backend knows only its
 * own. */
static bool write_qualified(speller *w, const smew_sql_node *node, size_t names_after) {
    const smew_sql_node *names[3];
    size_t count = 0;
    for (const smew_sql_node *name = node->child; name; name = name->next) {
        if (count == COUNT_OF(names) || name->kind != SMEW_SQL_NODE_NAME) return false;
        names[count++] = name;
    }
    bool has_alias;
    const shard_routed_table *found =
        count > names_after ? find_qualifier(w->job, names[count - names_after - 1], &has_alias) : NULL;
    if (!found || has_alias) return false;
    shard_put_name(&w->piece, w->how->dialect, found->table->name);
    if (node->kind == SMEW_SQL_NODE_STAR) sqlbuf_raw(&w->piece, ".*");
    if (names_after) sqlbuf_format(&w->piece, ".$q", text_of(names[count - 1]));
    return flush(w);
}

static bool write_path(speller *w, const smew_sql_node *path) {
    const sharded_job *job = w->job;
    for (const shard_routed_table *t = job->route.tables; t < job->route.tables + job->route.table_count; t++)
        if (t->node->child == path) return write_name(w, t->table->name);
    const smew_sql_node *tree = job->parsed->tree;
    for (const smew_sql_node *t = tree->kind == SMEW_SQL_NODE_DELETE ? tree->child : NULL; t; t = t->next)
        if (t->kind == SMEW_SQL_NODE_TABLE && t->child == path) return write_qualified(w, path, 0);
    return false;
}

/* MySQL names a column after its text as it was typed. */
static bool write_target(speller *w, const smew_sql_node *target) {
    const smew_sql_node *value = target->child;
    while (value->kind == SMEW_SQL_NODE_PARENS) value = value->child;
    str typed = str_between(w->job->parsed->text + target->start, w->job->parsed->text + target->end);
    bool has_own_name =
        value->kind == SMEW_SQL_NODE_COLUMN || (!value->child && value->kind != SMEW_SQL_NODE_PARAMETER);
    if (w->job->dialect != SMEW_SQL_MYSQL || target->child->next || has_own_name ||
        value->kind == SMEW_SQL_NODE_STAR)
        return false;
    if (typed.len > 4 * LONGEST_MYSQL_ALIAS - 1) return false;
    for (size_t i = 0; i < typed.len; i++)
        if (!typed.ptr[i] || (uint8_t)typed.ptr[i] >= 0xf0)
            return false; /* which no name of MySQL's may hold */
    smew_sql_write_default(w->emitter, target);
    sqlbuf_raw(&w->piece, " AS ");
    return write_name(w, typed);
}

/* MySQL would compute with a string as a double. */
static bool write_arithmetic(speller *w, const smew_sql_node *node) {
    if (!sql_word_in(text_of(node), "+ - *")) return false;
    for (const smew_sql_node *operand = node->child; operand; operand = operand->next) {
        str text = operand->kind == SMEW_SQL_NODE_STRING ? job_name(w->job, operand) : STR("");
        sqlbuf_format(&w->piece, "$q($q", operand == node->child ? STR("") : text_of(node),
                      is_numeral(text) ? text : STR(""));
        flush(w);
        if (!is_numeral(text)) smew_sql_write_node(w->emitter, operand);
        sqlbuf_raw(&w->piece, ")");
    }
    return flush(w);
}

static bool write_foreign(speller *w, const smew_sql_node *node) {
    job_value value;
    switch (node->kind) {
    case SMEW_SQL_NODE_BINARY: return write_arithmetic(w, node);
    case SMEW_SQL_NODE_STRING:
        shard_put_string(&w->piece, w->how->dialect, job_name(w->job, node));
        return flush(w);
    case SMEW_SQL_NODE_CAST:
        w->has_failed |= !read_cast(w->job, node, &value);
        if (!w->has_failed) job_put_value(&w->piece, w->how->dialect, value, true);
        return flush(w);
    default: return false;
    }
}

static bool rewrite(smew_sql_emitter *emitter, const smew_sql_node *node, void *context) {
    speller *w = context;
    const job_spelling *how = w->how;
    for (size_t i = 0; i < how->replacement_count; i++) {
        if (how->replacements[i].node != node) continue;
        smew_sql_write_text(emitter, how->replacements[i].sql.ptr, how->replacements[i].sql.len);
        return true;
    }
    if (how->is_as_typed) return false;
    switch (node->kind) {
    case SMEW_SQL_NODE_PATH: return write_path(w, node);
    case SMEW_SQL_NODE_COLUMN: return how->sole ? write_column(w, node) : write_qualified(w, node, 1);
    case SMEW_SQL_NODE_STAR:
        if (how->sole) smew_sql_write_text(emitter, "*", 1);
        return how->sole || write_qualified(w, node, 0);
    case SMEW_SQL_NODE_TABLE: return how->sole && write_name(w, how->sole->name);
    case SMEW_SQL_NODE_TARGET: return write_target(w, node);
    default: return how->dialect != w->job->dialect && write_foreign(w, node);
    }
}

smew_status job_spell(const sharded_job *job, const smew_sql_node *node, const job_spelling *how, sqlbuf *sql,
                      smew_error *err) {
    speller w = {job, how, .emitter = job->state->emitter};
    smew_sql_statement part = *job->parsed;
    part.tree = node;
    bool binds = part.parameter_count && !how->keeps_parameters;
    smew_sql_emit_options options = {binds ? SMEW_SQL_BINDINGS : SMEW_SQL_ROUND_TRIP,
                                     job->constants.values,
                                     job->constants.count,
                                     how->dialect != job->dialect,
                                     rewrite,
                                     &w};
    smew_sql_output written = smew_sql_emit(w.emitter, &part, &options);
    bool has_nul = w.piece.has_nul;
    sqlbuf_free(&w.piece);
    if (has_nul) return err_set(err, SMEW_INVALID, -1, "PostgreSQL's text cannot hold a NUL byte");
    if (w.has_failed || job->s->memory.failed) return err_no_memory(err);
    if (!written.text) return err_set(err, SMEW_INVALID, -1, "%s", written.error);
    sqlbuf_trusted(sql, (str){written.text, written.length});
    return buf_status(&sql->text, err);
}
