/* change.c: UPDATE and DELETE. One whose work stays within each shard goes to each as it is. Any other is
 * done in two steps: a query over all shards finds the rows and computes what a shard cannot, and then each
 * shard changes its rows by their identity: the keys, and every column that the query looked at. Invariant: a
 * row that changed between the two steps no longer matches, and the statement then fails. */
#include "base/lookup.h"
#include "query/sharded/job.h"
#include "sql/keywords.h"
#include "sql/tree.h"

enum { BATCH_ROWS = 250, MOST_ROWS_WITHOUT_KEY = 5000, MOST_FOUND_BYTES = 1 << 30 };

typedef struct {
    const smew_sql_node *node;
    const smew_sql_node *assigned;   /* the column, if the node is all of its new value */
    const smew_sql_node *assignment; /* that it lies in; NULL in RETURNING */
} computed_value;

typedef struct {
    sharded_job *job;
    const shard_routed_table *target;
    const shard_table *table;
    const smew_sql_node *tree, *set, *new_key;
    const smew_sql_node *name; /* that qualifies its columns */
    bool has_primary_key, returns_others;

    bool *identifies; /* for each column */
    size_t identity_count, key_place;
    buf computed; /* computed_value */
    size_t new_key_place;

    lookup seen;
    buf identity;
    uint64_t found;
    buf rows[SHARD_MAX_BACKENDS];   /* const job_value *: the identity, and then what was computed */
    buf strays[SHARD_MAX_BACKENDS]; /* job_value: new keys that belong elsewhere */
} changer;

/* ---- The target ---- */

static const smew_sql_node *name_of(const smew_sql_node *table) {
    const smew_sql_node *alias =
        smew_sql_child(smew_sql_child(table, SMEW_SQL_NODE_ALIAS), SMEW_SQL_NODE_NAME);
    return alias ? alias : job_last_child(table->child);
}

static const smew_sql_node *qualifier_of(const smew_sql_node *col) {
    const smew_sql_node *name = col->child->next ? col->child : NULL;
    while (name && name->next->next) name = name->next;
    return name;
}

static bool same_name(const sharded_job *job, const smew_sql_node *a, const smew_sql_node *b) {
    return str_equal_fold(job_name(job, a), job_name(job, b));
}

/* Among joined sources: the table with this name, or else the first mapped one that has this column. */
static const smew_sql_node *find_source(const sharded_job *job, const smew_sql_node *node,
                                        const smew_sql_node *name, const smew_sql_node *col) {
    if (node->kind == SMEW_SQL_NODE_TABLE) {
        const shard_routed_table *routed = job_routed(job, node);
        return (name ? same_name(job, name, name_of(node))
                     : routed && shard_find_column(routed->table, job_name(job, col)))
                   ? node
                   : NULL;
    }
    bool holds_sources = node->kind == SMEW_SQL_NODE_JOIN || node->kind == SMEW_SQL_NODE_NESTED_JOIN ||
                         node->kind == SMEW_SQL_NODE_LIST || node->kind == SMEW_SQL_NODE_FROM ||
                         node->kind == SMEW_SQL_NODE_USING || node->kind == SMEW_SQL_NODE_UPDATE;
    const smew_sql_node *found = NULL;
    for (const smew_sql_node *child = holds_sources ? node->child : NULL; child && !found;
         child = child->next)
        found = find_source(job, child, name, col);
    return found;
}

static const smew_sql_node *target_of_update(const sharded_job *job, const smew_sql_node *tree) {
    const smew_sql_node *only = smew_sql_child(tree, SMEW_SQL_NODE_TABLE), *found = NULL;
    if (only && !only->after_comma && only->next->kind == SMEW_SQL_NODE_SET) return only;
    for (const smew_sql_node *a = smew_sql_child(tree, SMEW_SQL_NODE_SET)->child; a; a = a->next) {
        const smew_sql_node *table = find_source(job, tree, qualifier_of(a->child), job_last_child(a->child));
        if (!table || (found && found != table)) return NULL;
        found = table;
    }
    return found;
}

static const smew_sql_node *target_of_delete(const sharded_job *job, const smew_sql_node *tree) {
    const smew_sql_node *listed = smew_sql_child(tree, SMEW_SQL_NODE_TABLE),
                        *sources = smew_sql_child(tree, SMEW_SQL_NODE_FROM);
    if (!listed) {
        listed = sources->child;
        sources = job->dialect == SMEW_SQL_MYSQL ? smew_sql_child(tree, SMEW_SQL_NODE_USING) : NULL;
    }
    if (listed->kind != SMEW_SQL_NODE_TABLE || (listed->next && listed->next->kind == SMEW_SQL_NODE_TABLE))
        return NULL;
    return sources ? find_source(job, sources, name_of(listed), NULL) : listed;
}

const smew_sql_node *job_target(const sharded_job *job) {
    const smew_sql_node *tree = job->parsed->tree;
    if (tree->kind == SMEW_SQL_NODE_UPDATE) return target_of_update(job, tree);
    if (tree->kind == SMEW_SQL_NODE_DELETE) return target_of_delete(job, tree);
    return smew_sql_child(smew_sql_child(tree, SMEW_SQL_NODE_INTO), SMEW_SQL_NODE_TABLE);
}

/* The target's column that a COLUMN names, or NULL. */
static const shard_column *column_of(const changer *c, const smew_sql_node *node) {
    if (node->kind != SMEW_SQL_NODE_COLUMN) return NULL;
    const smew_sql_node *qualifier = qualifier_of(node);
    if (qualifier && !same_name(c->job, qualifier, c->name)) return NULL;
    return shard_find_column(c->table, job_name(c->job, job_last_child(node)));
}

static bool mentions(const changer *c, const smew_sql_node *node, const shard_column *col) {
    if (col && column_of(c, node) == col) return true;
    for (const smew_sql_node *child = node->child; child; child = child->next)
        if (mentions(c, child, col)) return true;
    return false;
}

/* MySQL assigns from left to right, so a value can see what an earlier assignment stored. */
static bool reads_assigned(const changer *c, const smew_sql_node *assignment, const smew_sql_node *value) {
    for (const smew_sql_node *earlier = c->set->child; earlier != assignment; earlier = earlier->next)
        if (mentions(c, value, column_of(c, earlier->child))) return true;
    return false;
}

static smew_status refuse_order(const changer *c, smew_error *err) {
    return job_refuse(
        err, "this UPDATE of %.*s reads a column that it has already assigned, which cannot be done here",
        STR_ARG(c->table->name));
}

static smew_status read_assignments(changer *c, smew_error *err) {
    shard_set backends = c->target->shards;
    bool is_foreign = cluster_speaking(c->job->cluster, backends, c->job->dialect) != backends;
    for (const smew_sql_node *a = c->set ? c->set->child : NULL; a; a = a->next) {
        if (is_foreign && reads_assigned(c, a, a->child->next)) return refuse_order(c, err);
        if (!mentions(c, a->child, c->table->key)) continue;
        if (a->child->kind != SMEW_SQL_NODE_COLUMN || a->child->next->kind == SMEW_SQL_NODE_DEFAULT ||
            c->new_key)
            return job_refuse(err,
                              "the shard key of %.*s can only be assigned once, alone, and not its default",
                              STR_ARG(c->table->name));
        c->new_key = a->child->next;
    }
    /* An ORM assigns every column, the key too. */
    unsigned backend;
    if (c->new_key && (column_of(c, c->new_key) == c->table->key ||
                       (shard_locate(c->table, c->new_key, &c->job->constants, &backend) &&
                        shard_only(backend) == backends)))
        c->new_key = NULL;
    return c->new_key ? job_check_keys(c->table, err) : SMEW_OK;
}

/* ---- The first step ---- */

static bool is_expression(const smew_sql_node *node) {
    return node->kind >= SMEW_SQL_NODE_COLUMN && node->kind <= SMEW_SQL_NODE_FUNCTION &&
           node->kind != SMEW_SQL_NODE_ROW && node->kind != SMEW_SQL_NODE_QUANTIFIED &&
           node->kind != SMEW_SQL_NODE_WHEN && node->kind != SMEW_SQL_NODE_ELSE &&
           node->kind != SMEW_SQL_NODE_TYPE && node->kind != SMEW_SQL_NODE_INTERVAL &&
           node->kind != SMEW_SQL_NODE_BOUND && node->kind != SMEW_SQL_NODE_SLICE &&
           node->kind != SMEW_SQL_NODE_STAR;
}

/* A literal would not bring its column's collation to it. */
static bool compares(const smew_sql_node *node) {
    if (node->kind == SMEW_SQL_NODE_BINARY)
        return sql_word_in(sql_node_text(node), "= <> != < <= > >= <=>") ||
               memmem(node->text, node->length, "DISTINCT", 8);
    return node->kind == SMEW_SQL_NODE_LIKE || node->kind == SMEW_SQL_NODE_BETWEEN ||
           node->kind == SMEW_SQL_NODE_IN || node->kind == SMEW_SQL_NODE_CASE;
}

/* Lists the smallest expressions that hold all that a shard cannot compute. False if the node itself is, or
 * lies in, one of them. */
static bool find_computed(changer *c, const smew_sql_node *node) {
    if (node->kind == SMEW_SQL_NODE_COLUMN && !column_of(c, node)) return false;
    if (node->kind == SMEW_SQL_NODE_SUBQUERY || !job_can_send_node(c->job, node, c->table->map->backends))
        return false;
    size_t before = c->computed.len;
    for (const smew_sql_node *child = node->child; child; child = child->next) {
        if (find_computed(c, child) && (c->computed.len == before || !compares(node))) continue;
        bool is_set = child->kind == SMEW_SQL_NODE_SUBQUERY &&
                      (node->kind == SMEW_SQL_NODE_EXISTS || node->kind == SMEW_SQL_NODE_QUANTIFIED ||
                       node->kind == SMEW_SQL_NODE_ARRAY_QUERY || node->kind == SMEW_SQL_NODE_IN);
        /* A branch that is not taken must not be computed, since it may fail. */
        if (is_set || compares(node) || !is_expression(child) || node->kind == SMEW_SQL_NODE_WHEN ||
            node->kind == SMEW_SQL_NODE_ELSE) {
            c->computed.len = before;
            return false;
        }
        buf_write(&c->computed, &(computed_value){.node = child}, sizeof(computed_value));
    }
    return true;
}

static smew_status plan_values(changer *c, smew_error *err) {
    for (const smew_sql_node *a = c->set ? c->set->child : NULL; a; a = a->next) {
        const smew_sql_node *value = a->child->next;
        size_t first = BUF_COUNT(c->computed, computed_value);
        if (!column_of(c, a->child))
            return job_refuse(err, "this UPDATE can only assign to single columns of %.*s",
                              STR_ARG(c->table->name));
        if (value == c->new_key) c->new_key_place = first;
        if (value == c->new_key || !find_computed(c, value))
            buf_write(&c->computed, &(computed_value){value, .assigned = a->child}, sizeof(computed_value));
        for (size_t i = first; i < BUF_COUNT(c->computed, computed_value); i++)
            BUF_ITEMS(c->computed, computed_value)[i].assignment = a;
        for (size_t i = first;
             c->job->dialect == SMEW_SQL_MYSQL && i < BUF_COUNT(c->computed, computed_value); i++)
            if (reads_assigned(c, a, BUF_ITEMS(c->computed, computed_value)[i].node))
                return refuse_order(c, err);
    }
    return buf_status(&c->computed, err);
}

static bool is_looked_at(const changer *c, const shard_column *col) {
    for (const smew_sql_node *part = c->tree->child; part; part = part->next) {
        if (part == c->set || part->kind == SMEW_SQL_NODE_RETURNING) continue;
        /* USING and NATURAL name no COLUMN. */
        if (mentions(c, part, col) || (!c->has_primary_key && (part->kind == SMEW_SQL_NODE_JOIN ||
                                                               smew_sql_child(part, SMEW_SQL_NODE_JOIN))))
            return true;
    }
    for (size_t i = 0; i < BUF_COUNT(c->computed, computed_value); i++)
        if (mentions(c, BUF_ITEMS(c->computed, computed_value)[i].node, col)) return true;
    return false;
}

static smew_status plan_identity(changer *c, smew_error *err) {
    const shard_table *table = c->table;
    if (!(c->identifies = arena_alloc(&c->job->s->memory, table->column_count, sizeof(bool))))
        return err_no_memory(err);
    for (size_t i = 0; i < table->column_count; i++) c->has_primary_key |= table->columns[i].is_primary;
    for (size_t i = 0; i < table->column_count; i++) {
        const shard_column *col = &table->columns[i];
        if (col == table->key) c->key_place = c->identity_count;
        c->identity_count += c->identifies[i] = col->is_primary || col == table->key || is_looked_at(c, col);
    }
    return SMEW_OK;
}

static smew_status put_typed(const changer *c, const char *before, const smew_sql_node *node, sqlbuf *sql,
                             smew_error *err) {
    if (!node) return SMEW_OK;
    sqlbuf_trusted(sql, str_of(before));
    return job_spell(c->job, node, &(job_spelling){c->job->dialect, .is_as_typed = true}, sql, err);
}

static smew_status put_sources(const changer *c, sqlbuf *sql, smew_error *err) {
    const char *before = " FROM ";
    bool is_update = c->tree->kind == SMEW_SQL_NODE_UPDATE;
    bool lists_targets = c->job->dialect == SMEW_SQL_MYSQL && smew_sql_child(c->tree, SMEW_SQL_NODE_USING);
    for (const smew_sql_node *part = c->tree->child; part; part = part->next) {
        bool is_source = is_update && part->kind >= SMEW_SQL_NODE_TABLE && part->kind <= SMEW_SQL_NODE_JOIN;
        bool is_list =
            part->kind == SMEW_SQL_NODE_USING || (part->kind == SMEW_SQL_NODE_FROM && !lists_targets);
        for (const smew_sql_node *source = is_list     ? part->child
                                           : is_source ? part
                                                       : NULL;
             source; source = is_list ? source->next : NULL) {
            if (put_typed(c, before, source, sql, err)) return shard_failure(err);
            before = ", ";
        }
    }
    return SMEW_OK;
}

static smew_status put_query(const changer *c, sqlbuf *sql, smew_error *err) {
    smew_status rc = put_typed(c, "", smew_sql_child(c->tree, SMEW_SQL_NODE_WITH), sql, err);
    sqlbuf_raw(sql, " SELECT 1 AS smew_row");
    for (size_t i = 0; i < c->table->column_count; i++) {
        if (!c->identifies[i]) continue;
        sqlbuf_format(sql, ", $q.", (str){c->name->text, c->name->length});
        shard_put_name(sql, c->job->dialect, c->table->columns[i].name);
    }
    for (size_t i = 0; !rc && i < BUF_COUNT(c->computed, computed_value); i++) {
        rc = put_typed(c, ", ", BUF_ITEMS(c->computed, computed_value)[i].node, sql, err);
        sqlbuf_format(sql, " AS smew_value_$d", (int64_t)i);
    }
    if (!rc) rc = put_sources(c, sql, err);
    static const smew_sql_node_kind clauses[] = {SMEW_SQL_NODE_WHERE, SMEW_SQL_NODE_ORDER_BY,
                                                 SMEW_SQL_NODE_LIMIT};
    for (size_t i = 0; !rc && i < COUNT_OF(clauses); i++)
        rc = put_typed(c, " ", smew_sql_child(c->tree, clauses[i]), sql, err);
    return rc;
}

static smew_status note_stray(changer *c, const job_value *row, unsigned backend, smew_error *err) {
    const job_value *key = &row[c->identity_count + c->new_key_place];
    unsigned home;
    if (shard_place(c->table, key->text, &home, err)) return shard_failure(err);
    if (home != backend) buf_write(&c->strays[backend], key, sizeof *key);
    if (home != backend && c->table->has_dependents)
        return job_refuse(err,
                          "a row of %.*s cannot move to another shard, since a trigger or a foreign key "
                          "would see it deleted",
                          STR_ARG(c->table->name));
    return buf_status(&c->strays[backend], err);
}

/* A join may give a row more than once, and it is changed once. */
static smew_status keep_found(void *context, const job_value *row, size_t columns, smew_error *err) {
    changer *c = context;
    arena *a = &c->job->s->memory;
    row++, columns--;
    /* An outer join gives a row of NULLs where the target has none. */
    for (size_t i = 0, place = 0; i < c->table->column_count; place += c->identifies[i++])
        if (c->identifies[i] && !c->table->columns[i].is_nullable && !row[place].text.ptr) return SMEW_OK;
    c->found++;
    c->identity.len = 0;
    for (size_t i = 0; i < c->identity_count; i++) {
        size_t length = row[i].text.ptr ? row[i].text.len : SIZE_MAX;
        buf_write(&c->identity, &length, sizeof length);
        if (row[i].text.ptr) buf_append(&c->identity, row[i].text);
    }
    if (lookup_get(&c->seen, NULL, buf_str(&c->identity))) return SMEW_OK;
    job_value *kept = arena_raw(a, columns, sizeof *kept);
    if (!kept) return err_no_memory(err);
    for (size_t i = 0; i < columns; i++) {
        kept[i] = row[i];
        if (row[i].text.ptr) kept[i].text = arena_copy(a, row[i].text);
    }
    str identity = arena_copy(a, buf_str(&c->identity));
    if (a->failed || c->identity.failed || !lookup_add(&c->seen, NULL, identity, c))
        return err_no_memory(err);
    if (a->used > MOST_FOUND_BYTES)
        return err_set(err, SMEW_LIMIT, -1, "the rows that this statement must find first take over 1 GiB");
    unsigned backend;
    if (shard_place(c->table, c->table->key ? kept[c->key_place].text : (str){0}, &backend, err))
        return shard_failure(err);
    buf_write(&c->rows[backend], (const void *)&kept, sizeof kept);
    if (c->new_key && note_stray(c, kept, backend, err)) return shard_failure(err);
    return buf_status(&c->rows[backend], err);
}

/* ---- The second step ---- */

typedef struct {
    const job_value *const *rows;
    size_t count;
    job_spelling how;
} row_batch;

/* Whether the column is one of those that tell the found rows from each other. */
static bool tells_apart(const changer *c, const shard_column *col) {
    return c->has_primary_key ? col->is_primary : c->identifies[col - c->table->columns];
}

/* Its type may have no =, as json and point have none, so its text is compared. */
static bool is_found_by_text(const changer *c, const shard_column *col, smew_sql_dialect dialect) {
    dialect_kind kind = sharded_type_of(&col->field, c->table->dialect).kind;
    bool is_opaque = dialect == SMEW_SQL_POSTGRESQL && kind == DIALECT_TEXT && !col->collation.len;
    return !col->is_primary && (kind == DIALECT_JSON || is_opaque);
}

static void put_identity(const changer *c, const job_value *row, bool is_whole, smew_sql_dialect dialect,
                         sqlbuf *sql) {
    sqlbuf_trusted(sql, c->identity_count ? STR("(") : STR("(TRUE"));
    for (size_t i = 0, place = 0, written = 0; i < c->table->column_count; i++) {
        if (!c->identifies[i]) continue;
        const shard_column *col = &c->table->columns[i];
        job_value value = row[place++];
        if (!is_whole && !tells_apart(c, col)) continue;
        /* Without a key, texts that only the collation holds equal are different rows. */
        bool is_exact =
            dialect == SMEW_SQL_MYSQL && col->collation.len && !c->has_primary_key && value.text.ptr;
        if (written++) sqlbuf_raw(sql, " AND ");
        bool is_spelt = value.text.ptr && is_found_by_text(c, col, dialect);
        if (is_exact) sqlbuf_raw(sql, "CAST(CONVERT(");
        if (is_spelt) sqlbuf_raw(sql, "concat(");
        job_put_column(sql, dialect, c->table, col);
        if (is_spelt) sqlbuf_raw(sql, ")");
        if (is_exact) sqlbuf_raw(sql, " USING utf8mb4) AS BINARY)");
        sqlbuf_trusted(sql, value.text.ptr ? STR(" = ") : STR(" IS "));
        job_put_value(sql, dialect, value, false);
    }
    sqlbuf_raw(sql, ")");
}

static bool varies(const changer *c, const row_batch *batch, size_t index) {
    size_t place = c->identity_count + index;
    str first = batch->rows[0][place].text;
    for (size_t i = 1; i < batch->count; i++) {
        str text = batch->rows[i][place].text;
        if (text.ptr && first.ptr ? !str_equal(text, first) : text.ptr != first.ptr) return true;
    }
    return false;
}

static void put_computed(sqlbuf *sql, const row_batch *batch, const computed_value *computed,
                         job_value value) {
    if (computed->assigned)
        job_put_value(sql, batch->how.dialect, value, true);
    else
        job_put_operand(sql, batch->how.dialect, value);
}

static str spell_computed(const changer *c, const row_batch *batch, size_t index) {
    const computed_value *computed = &BUF_ITEMS(c->computed, computed_value)[index];
    size_t place = c->identity_count + index;
    job_value first = batch->rows[0][place];
    bool is_constant = !varies(c, batch, index);
    sqlbuf sql = {0};
    if (!computed->assignment) sqlbuf_raw(&sql, "(SELECT "); /* which gives RETURNING the column's name */
    if (is_constant) put_computed(&sql, batch, computed, first);
    for (size_t i = 0; !is_constant && i < batch->count; i++) {
        sqlbuf_trusted(&sql, i ? STR(" WHEN ") : STR("CASE WHEN "));
        put_identity(c, batch->rows[i], false, batch->how.dialect, &sql);
        sqlbuf_raw(&sql, " THEN ");
        put_computed(&sql, batch, computed, batch->rows[i][place]);
    }
    /* The column gives its type to PostgreSQL's strings. */
    if (!is_constant && computed->assigned && dialect_is(first.type, DIALECT_TEXT)) {
        sqlbuf_raw(&sql, " ELSE ");
        job_put_column(&sql, batch->how.dialect, c->table, column_of(c, computed->assigned));
    }
    if (!is_constant) sqlbuf_raw(&sql, " END");
    if (!computed->assignment) sqlbuf_format(&sql, " AS $q)", sql_node_text(job_last_child(computed->node)));
    sql.text.failed |= sql.has_nul;
    return buf_keep(&sql.text, &c->job->s->memory);
}

static smew_status change_batch(changer *c, unsigned backend, row_batch *batch, smew_error *err) {
    sharded_job *job = c->job;
    size_t count = BUF_COUNT(c->computed, computed_value);
    job_replacement *replacements = arena_raw(&job->s->memory, count, sizeof *replacements);
    if (!replacements) return err_no_memory(err);
    for (size_t i = 0; i < count; i++)
        replacements[i] =
            (job_replacement){BUF_ITEMS(c->computed, computed_value)[i].node, spell_computed(c, batch, i)};
    batch->how.replacements = replacements;
    batch->how.replacement_count = count;

    sqlbuf sql = {0};
    sqlbuf_trusted(&sql, c->set ? STR("UPDATE ") : STR("DELETE FROM "));
    shard_put_name(&sql, batch->how.dialect, c->table->name);
    sqlbuf_raw(&sql, " ");
    smew_status rc = c->set ? job_spell(job, c->set, &batch->how, &sql, err) : SMEW_OK;
    for (size_t i = 0; i < batch->count; i++) {
        sqlbuf_trusted(&sql, i ? STR(" OR ") : STR(" WHERE "));
        put_identity(c, batch->rows[i], true, batch->how.dialect, &sql);
    }
    sqlbuf_trusted(&sql, batch->count ? STR(" ") : STR(" WHERE FALSE "));
    const smew_sql_node *returning = smew_sql_child(c->tree, SMEW_SQL_NODE_RETURNING);
    if (!rc && returning) rc = job_spell(job, returning, &batch->how, &sql, err);
    if (!rc) rc = job_write(job, backend, &sql, err);
    sqlbuf_free(&sql);
    return rc;
}

/* `end` is an assignment, or NULL for all of them. */
static bool assigns_identity_before(const changer *c, const smew_sql_node *end) {
    for (const smew_sql_node *a = c->set ? c->set->child : NULL; a && a != end; a = a->next)
        if (tells_apart(c, column_of(c, a->child))) return true;
    return false;
}

/* MySQL assigns from left to right, so a CASE cannot find a row by a column that has its new value. And it
 * checks a key row by row, so an ORDER BY decides whether new keys meet old ones. */
static bool goes_row_by_row(const changer *c, unsigned backend) {
    row_batch all = {BUF_ITEMS(c->rows[backend], const job_value *),
                     .count = BUF_COUNT(c->rows[backend], job_value *)};
    if (!all.count) return false;
    if (c->has_primary_key && smew_sql_child(c->tree, SMEW_SQL_NODE_ORDER_BY) &&
        assigns_identity_before(c, NULL))
        return true;
    if (c->returns_others && assigns_identity_before(c, NULL)) return true; /* RETURNING sees the new row */
    if (job_dialect_of(c->job, backend) != SMEW_SQL_MYSQL) return false;
    for (size_t i = 0; i < BUF_COUNT(c->computed, computed_value); i++)
        if (assigns_identity_before(c, BUF_ITEMS(c->computed, computed_value)[i].assignment) &&
            varies(c, &all, i))
            return true;
    return false;
}

static smew_status change_rows(changer *c, unsigned backend, smew_error *err) {
    size_t count = BUF_COUNT(c->rows[backend], job_value *);
    bool is_single = goes_row_by_row(c, backend);
    if (is_single && !c->has_primary_key) {
        smew_status rc = job_refuse(err, "for this UPDATE to tell its rows apart, %.*s needs a primary key",
                                    STR_ARG(c->table->name));
        err_hint(err, "Or assign last to the columns that its conditions read.");
        return rc;
    }
    /* With no key, a later batch could match a row that an earlier one has changed. */
    size_t most = is_single ? 1 : c->has_primary_key || !c->set ? BATCH_ROWS : MOST_ROWS_WITHOUT_KEY;
    if (most == MOST_ROWS_WITHOUT_KEY && count > most)
        return err_set(err, SMEW_LIMIT, -1,
                       "to update over %zu rows of a shard in this way, %.*s needs a primary key", most,
                       STR_ARG(c->table->name));
    for (size_t done = 0; done < count; done += most) {
        row_batch batch = {BUF_ITEMS(c->rows[backend], const job_value *) + done,
                           count - done < most ? count - done : most,
                           {job_dialect_of(c->job, backend), .sole = c->table}};
        if (change_batch(c, backend, &batch, err)) return shard_failure(err);
    }
    return SMEW_OK;
}

static smew_status refuse_returning(const changer *c, smew_error *err) {
    return job_refuse(
        err,
        "here RETURNING can use only the columns of %.*s, and single columns of the other tables, "
        "on backends of the client's dialect",
        STR_ARG(c->table->name));
}

/* Another table's column is found in the first step, and given to the shard as a value. */
static smew_status plan_returning(changer *c, smew_error *err) {
    const smew_sql_node *returning = smew_sql_child(c->tree, SMEW_SQL_NODE_RETURNING);
    bool joins = smew_sql_child(c->tree, c->set ? SMEW_SQL_NODE_FROM : SMEW_SQL_NODE_USING);
    shard_set backends = c->table->map->backends;
    size_t first = BUF_COUNT(c->computed, computed_value);
    if (returning && cluster_speaking(c->job->cluster, backends, c->job->dialect) != backends)
        return refuse_returning(c, err);
    for (const smew_sql_node *target = returning ? returning->child : NULL; target; target = target->next) {
        const smew_sql_node *star = target->child->kind == SMEW_SQL_NODE_STAR ? target->child : NULL;
        size_t before = BUF_COUNT(c->computed, computed_value);
        if (!(star ? star->child ? same_name(c->job, job_last_child(star), c->name) : !joins
                   : find_computed(c, target)))
            return refuse_returning(c, err);
        for (size_t i = before; i < BUF_COUNT(c->computed, computed_value); i++) {
            if (BUF_ITEMS(c->computed, computed_value)[i].node->kind != SMEW_SQL_NODE_COLUMN)
                return refuse_returning(c, err);
        }
    }
    c->returns_others = BUF_COUNT(c->computed, computed_value) > first;
    return buf_status(&c->computed, err);
}

static smew_status check_count(const changer *c, smew_error *err) {
    uint64_t matched = c->job->matched;
    if (!c->has_primary_key && smew_sql_child(c->tree, SMEW_SQL_NODE_LIMIT) && matched > c->found)
        return job_refuse(err, "for LIMIT to tell its rows apart, %.*s needs a primary key",
                          STR_ARG(c->table->name));
    if (matched >= c->seen.count) return SMEW_OK;
    err_fill(err, SMEW_BUSY, -1,
             "a row of %.*s changed while the statement ran, or is not on the shard that its key names",
             STR_ARG(c->table->name));
    err_hint(err, "Nothing was changed. Run the transaction again.");
    return SMEW_BUSY;
}

static smew_status change_in_steps(changer *c, smew_error *err) {
    sharded_job *job = c->job;
    client_make_atomic(job->client);
    sqlbuf sql = {0};
    if (smew_sql_clause(c->tree, "IGNORE"))
        return job_refuse(err, "IGNORE needs a statement that each shard can run by itself");
    bool has_failed = plan_values(c, err) || plan_returning(c, err) || plan_identity(c, err) ||
                      put_query(c, &sql, err) || job_select(job, &sql, keep_found, c, err);
    sqlbuf_free(&sql);
    if (has_failed) return shard_failure(err);
    for (unsigned backend = 0; backend < cluster_size(job->cluster); backend++)
        if (change_rows(c, backend, err)) return shard_failure(err);
    if (!c->seen.count && smew_sql_child(c->tree, SMEW_SQL_NODE_RETURNING)) { /* for its columns */
        job_value *nulls = arena_alloc(
            &job->s->memory, c->identity_count + BUF_COUNT(c->computed, computed_value), sizeof *nulls);
        row_batch none = {(const job_value *const[]){nulls}, 0, {job->dialect, .sole = c->table}};
        return nulls ? change_batch(c, shard_first(c->target->shards), &none, err) : err_no_memory(err);
    }
    if (job->explanation) return SMEW_OK;
    if (check_count(c, err)) return shard_failure(err);
    return c->new_key ? job_move_rows(job, c->table, c->strays, err) : SMEW_OK;
}

/* ---- The statement ---- */

/* The two dialects join in an UPDATE or a DELETE with different words. */
static bool has_one_source(const changer *c) {
    return c->job->route.table_count == 1 && !(c->set ? smew_sql_child(c->tree, SMEW_SQL_NODE_FROM)
                                                      : smew_sql_child(c->tree, SMEW_SQL_NODE_TABLE));
}

static smew_status run(changer *c, smew_error *err) {
    sharded_job *job = c->job;
    const shard_routing *route = &job->route;
    if (read_assignments(c, err)) return shard_failure(err);
    shard_set each = route->is_confined ? route->backends : route->is_local_to_each ? route->each : 0;
    bool is_native = cluster_speaking(job->cluster, each, job->dialect) == each;
    bool goes_whole = each && !c->new_key && !route->names_other_tables && job_can_send(job, c->tree, each) &&
                      (is_native || has_one_source(c));
    if (goes_whole && is_native && !shard_is_several(each))
        return job_forward(job, shard_first(each), true, err);
    if (job->parsed->parameter_count) return job_decline(job);
    return goes_whole ? job_write_whole(job, each, &(job_spelling){.sole = c->table}, err)
                      : change_in_steps(c, err);
}

smew_status job_change(sharded_job *job, const shard_routed_table *target, smew_error *err) {
    const smew_sql_node *tree = job->parsed->tree;
    changer c = {job,
                 target,
                 target->table,
                 tree,
                 smew_sql_child(tree, SMEW_SQL_NODE_SET),
                 .name = name_of(target->node)};
    smew_status rc = run(&c, err);
    for (size_t i = 0; i < cluster_size(job->cluster); i++) {
        buf_free(&c.rows[i]);
        buf_free(&c.strays[i]);
    }
    buf_free(&c.computed);
    buf_free(&c.identity);
    lookup_free(&c.seen);
    return rc;
}
