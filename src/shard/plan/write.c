/* write.c: the planner's tree as SQL. The parser's emitter does the writing, and these take over the nodes
 * that binding resolved and, in the merge, those that a fragment stands for. */
#include "shard/plan/planner.h"

typedef struct {
    planner *p;
    smew_sql_emitter *emitter;
    smew_sql_dialect dialect;
    const plan_fragment_sql *fragment; /* NULL for the merge */
    sql_node start;                    /* stands for all of a fragment */
    sqlbuf scratch;
} writer;

static void put_text(writer *w, str text) { smew_sql_write_text(w->emitter, text.ptr, text.len); }
static void put(writer *w, const char *text) { put_text(w, str_of(text)); }
static void put_node(writer *w, const plan_node *node) { smew_sql_write_node(w->emitter, &node->sql); }

static void put_name(writer *w, const char *before, str name) {
    w->scratch.text.len = 0;
    shard_put_name(&w->scratch, w->dialect, name);
    put(w, before);
    put_text(w, buf_str(&w->scratch.text));
}

static void put_number(writer *w, const char *before, uint64_t number) {
    put(w, before);
    put_text(w, plan_printf(w->p, "%llu", (unsigned long long)number));
}

static void put_clause(writer *w, const plan_node *clause) {
    put(w, " ");
    put_node(w, clause);
}

/* ---- Sources ---- */

static void put_alias(writer *w, const plan_relation *relation) {
    put_name(w, " AS ", relation->alias);
    if (!relation->columns.needs_names || relation->cte) return;
    for (size_t i = 0; i < relation->columns.count; i++) {
        const plan_column *column = &relation->columns.items[i];
        put_name(w, i ? ", " : " (", column->spelling);
        if (column->declared.len) put(w, " "), put_text(w, column->declared);
    }
    put(w, ")");
}

static void put_table(writer *w, const plan_node *node) {
    const plan_relation *relation = node->relation;
    const plan_node *option = node_next(node_first(node));
    if (relation->table)
        put_name(w, node->sql.length && w->dialect == SMEW_SQL_POSTGRESQL ? "ONLY " : "",
                 relation->table->name);
    else if (relation->cte)
        put_text(w, relation->cte->alias);
    else
        put_node(w, node_first(node));
    for (; option && (node_is(option, N_CLAUSE, "PARTITION") || node_is(option, N_CLAUSE, "FOR SYSTEM_TIME"));
         option = node_next(option))
        put_clause(w, option);
    if (!relation->table || !str_equal(relation->alias, relation->table->name)) put_alias(w, relation);
    for (; option; option = node_next(option)) put_clause(w, option);
}

static void put_conditions(writer *w, const char *before, const plan_condition *first) {
    for (const plan_condition *c = first; c; c = c->next) {
        const plan_node *expr = c->expr;
        bool is_loose = first->next && (expr->sql.kind == N_OR || node_is(expr, N_BINARY, "XOR"));
        put(w, c == first ? before : " AND ");
        if (is_loose) put(w, "(");
        put_node(w, expr);
        if (is_loose) put(w, ")");
    }
}

static void put_merged_source(writer *w, const plan_source *source, bool is_nested) {
    if (source->fragment) return put_text(w, source->fragment->name);
    if (source->kind == SOURCE_RELATION) return smew_sql_write_node(w->emitter, &source->node->sql);
    if (is_nested) put(w, "(");
    if (source->kind == SOURCE_INNER && !source->parts->next)
        put(w, "(SELECT 1 AS smew_one) AS smew_one JOIN ");
    for (const plan_source *part = source->parts; part; part = part->next) {
        if (part != source->parts)
            put(w, source->kind == SOURCE_LEFT   ? " LEFT JOIN "
                   : source->kind == SOURCE_FULL ? " FULL JOIN "
                   : part->next                  ? " CROSS JOIN "
                                                 : " JOIN ");
        put_merged_source(w, part, true);
    }
    put_conditions(w, " ON ", source->conditions);
    if (!source->conditions) put(w, " ON TRUE");
    if (is_nested) put(w, ")");
}

/* FROM and WHERE. A fragment's parts are written as they were typed. */
static void put_sources(writer *w, const plan_source *source) {
    bool is_list = source->kind == SOURCE_INNER && (w->fragment || !source->fragment);
    const plan_source *first = is_list ? source->parts : source;
    for (const plan_source *part = first; part; part = is_list ? part->next : NULL) {
        put(w, part == first ? " FROM " : ", ");
        if (w->fragment)
            put_node(w, part->node);
        else
            put_merged_source(w, part, false);
    }
    if (is_list) put_conditions(w, " WHERE ", source->conditions);
}

/* ---- The merge ---- */

static void put_output(writer *w, const char *before, const plan_output *output, const char *after) {
    put(w, before);
    put_text(w, output->fragment->name);
    put_name(w, ".", output->column.name);
    put(w, after);
}

static void put_combined(writer *w, const plan_node *call) {
    const plan_output *part = call->output;
    const plan_fragment_column *column = &part->fragment->public->columns[part->position];
    if (call->count) {
        put_output(w, column->average_places ? "round(sum(" : "(sum(", part, ") / ");
        put_output(w, "nullif(sum(", call->count, "), 0)");
        if (column->average_places) put_number(w, ", ", column->average_places);
        return put(w, ")");
    }
    if (strcmp(part->aggregate, "count") == 0)
        return put_output(w, "CAST(coalesce(sum(", part,
                          w->dialect == SMEW_SQL_MYSQL ? "), 0) AS SIGNED)" : "), 0) AS bigint)");
    bool is_integer = column->is_integer || (part->expr->column && part->expr->column->kind == KIND_INTEGER);
    if (strcmp(part->aggregate, "sum") == 0 && is_integer && w->dialect == SMEW_SQL_POSTGRESQL)
        return put_output(w, "CAST(sum(", part, ") AS bigint)");
    put(w, part->aggregate);
    put_output(w, "(", part, ")");
}

static void put_merged_block(writer *w, const plan_block *block) {
    put_node(w, node_find(block->node, N_TARGETS));
    put_sources(w, block->source);
    EACH_CHILD (clause, block->is_finished ? NULL : block->node) {
        unsigned kind = clause->sql.kind;
        if (kind != N_TARGETS && kind != N_FROM && kind != N_WHERE) put_clause(w, clause);
    }
}

static bool put_merged(writer *w, const plan_node *node) {
    if (node->is_partial)
        put_combined(w, node);
    else if (node->output)
        put_output(w, "", node->output, "");
    else if (node->block)
        put_merged_block(w, node->block);
    else
        return node->sql.kind == N_LOCKING;
    return true;
}

/* ---- Fragments ---- */

static void put_value(writer *w, const plan_output *output) {
    plan_fragment_column *column = &output->fragment->public->columns[output->position];
    bool widens = w->dialect == SMEW_SQL_MYSQL && (column->is_operand || w->p->request->is_written) &&
                  output->expr->column && output->expr->column->kind == KIND_SINGLE &&
                  (!output->aggregate || plan_name_in(str_of(output->aggregate), " min max "));
    bool multiplies = w->dialect == SMEW_SQL_POSTGRESQL && output->is_for_average;
    const plan_node *filter = node_find(output->call, N_FILTER);
    column->is_widened |= widens;
    if (output->aggregate) {
        put(w, output->aggregate);
        put(w, node_find(node_find(output->call, N_ARGUMENTS), N_DISTINCT) ? "(DISTINCT " : "(");
    }
    if (multiplies) put(w, "(");
    put_node(w, output->expr);
    put(w, multiplies ? ") * CAST(1 AS numeric)" : widens ? " + 0e0" : "");
    if (output->aggregate) put(w, ")");
    if (filter) put_clause(w, filter);
}

static const plan_output *output_of(const plan_fragment_sql *fragment, const plan_node *expr) {
    const plan_output *output = node_bare(expr)->output;
    if (output) return output;
    for (output = fragment->outputs; output && (output->aggregate || !node_equal(output->expr, expr));)
        output = output->next;
    return output;
}

static bool puts_nulls_first(smew_sql_dialect dialect, bool is_descending) {
    return dialect == SMEW_SQL_MYSQL ? !is_descending : dialect == SMEW_SQL_POSTGRESQL && is_descending;
}

static void put_order(writer *w, const plan_node *order_by) {
    const char *before = " ORDER BY ";
    EACH_CHILD (key, order_by) {
        const plan_output *output = node_bare(node_first(key))->output;
        if (!output) continue; /* a constant */
        bool is_descending = smew_sql_clause(&key->sql, "DESC"),
             nulls_first = smew_sql_clause(&key->sql, "NULLS FIRST") ||
                           (!smew_sql_clause(&key->sql, "NULLS LAST") &&
                            puts_nulls_first(w->p->dialect, is_descending)),
             is_usual = nulls_first == puts_nulls_first(w->dialect, is_descending);
        if (!is_usual && w->dialect == SMEW_SQL_MYSQL) {
            put(w, before);
            put_node(w, output->expr);
            before = nulls_first ? " IS NOT NULL, " : " IS NULL, ";
        }
        put_number(w, before, output->position + 1);
        if (is_descending) put(w, " DESC");
        if (!is_usual && w->dialect == SMEW_SQL_POSTGRESQL)
            put(w, nulls_first ? " NULLS FIRST" : " NULLS LAST");
        before = ", ";
    }
}

/* OF lists only the tables that this fragment has. */
static void put_lock(writer *w, const plan_node *lock) {
    if (!smew_sql_clause(&lock->sql, "OF")) return put_clause(w, lock);
    bool has_begun = false;
    for (const plan_relation *r = w->fragment->block->relations; r; r = r->next) {
        if (r->fragment != w->fragment || !lock_covers(w->p, lock, r)) continue;
        if (!has_begun) put_text(w, plan_printf(w->p, " %.*s", (int)lock->sql.length, lock->sql.text));
        put_name(w, has_begun ? ", " : " OF ", r->alias);
        has_begun = true;
    }
    EACH_CHILD (option, has_begun ? lock : NULL)
        if (!node_is(option, N_CLAUSE, "OF")) put_clause(w, option);
}

static void put_fragment(writer *w, const plan_fragment_sql *fragment) {
    const plan_block *block = fragment->block;
    put(w, block->is_finished && node_find(node_find(block->node, N_TARGETS), N_DISTINCT) ? "SELECT DISTINCT "
                                                                                          : "SELECT ");
    for (const plan_output *output = fragment->outputs; output; output = output->next) {
        if (output->position) put(w, ", ");
        put_value(w, output);
    }
    put_sources(w, fragment->source);
    const char *before = " GROUP BY ";
    for (const plan_output *output = fragment->outputs; output; output = output->next)
        if (output->is_group_key) put_number(w, before, output->position + 1), before = ", ";
    EACH_CHILD (clause, block->is_finished ? block->node : NULL) {
        unsigned kind = clause->sql.kind;
        if (kind != N_TARGETS && kind != N_FROM && kind != N_WHERE) put_clause(w, clause);
    }
    if (fragment->is_limited) {
        put_order(w, node_find(block->query, N_ORDER_BY));
        put_number(w, " LIMIT ", fragment->limit);
    }
    for (const plan_node *lock = node_find(block->query, N_LOCKING); lock; lock = node_next(lock))
        put_lock(w, lock);
}

/* The fragment has its own list of targets, so a position in its GROUP BY changes. */
static bool put_position(writer *w, const plan_node *node) {
    EACH_CHILD (target, node->target ? node_find(w->fragment->block->node, N_TARGETS) : NULL) {
        if (target != node->target) continue;
        put_number(w, "", output_of(w->fragment, node)->position + 1);
        return true;
    }
    return false;
}

/* ---- Both ---- */

static bool rewrite(smew_sql_emitter *emitter, const sql_node *sql, void *context) {
    writer *w = context;
    const plan_node *node = (const plan_node *)sql;
    if (sql == &w->start) return put_fragment(w, w->fragment), true;
    if (w->fragment ? put_position(w, node) : put_merged(w, node)) return true;
    if (sql->kind == N_TARGET && node->column) {
        put_node(w, node_first(node));
        put_name(w, " AS ", node->column->spelling);
    } else if (!node->relation) {
        return false;
    } else if (sql->kind == N_COLUMN) {
        put_name(w, "", node->relation->alias);
        put_name(w, ".", node->column->spelling);
    } else if (sql->kind == N_TABLE) {
        put_table(w, node);
    } else {
        smew_sql_write_default(emitter, sql);
        put_alias(w, node->relation);
    }
    return true;
}

static str write_tree(writer *w, const sql_node *tree, bool is_bound) {
    smew_sql_statement statement = {.dialect = w->dialect, .tree = tree};
    smew_sql_emit_options options = {.rewrite = is_bound ? rewrite : NULL, .context = w};
    smew_sql_output output = {0};
    if ((w->emitter = smew_sql_emitter_new())) output = smew_sql_emit(w->emitter, &statement, &options);
    if (!output.text || w->scratch.text.failed) w->p->memory->failed = true;
    if (w->scratch.has_nul) plan_fail(w->p, NULL, "a name cannot contain a NUL character");
    str text = arena_copy(w->p->memory, (str){output.text, output.length});
    smew_sql_emitter_free(w->emitter);
    sqlbuf_free(&w->scratch);
    return text;
}

str write_fragment(planner *p, const plan_fragment_sql *fragment, smew_sql_dialect dialect) {
    writer w = {.p = p, .dialect = dialect, .fragment = fragment};
    return write_tree(&w, &w.start, true);
}

str write_merge(planner *p) {
    return write_tree(&(writer){.p = p, .dialect = p->dialect}, &p->root->sql, true);
}

str write_node(planner *p, const sql_node *node) {
    return write_tree(&(writer){.p = p, .dialect = p->dialect}, node, false);
}
