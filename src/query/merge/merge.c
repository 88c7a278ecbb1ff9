/* merge.c: plans, reads the fragments, and has the translator run the merge over them. */
#include "query/merge/merge.h"

#include <stdlib.h>

#include "query/merge/state.h"
#include "query/sharded/sharded.h"
#include "query/spell.h"

enum { MOST_SPOOLED_BYTES = 64 << 20, MOST_REHEARSALS = 8 };

/* A statement has one of these for each outermost query that is planned. */
typedef struct {
    plan_request request;
    shard_plan plan;
} planned_query;

typedef struct {
    query_statement *s;
    const smew_sql_statement *parsed;
    shard_client *client;
    query_merge *merge;
    planned_query *queries;
    size_t query_count;
    bool is_whole; /* the one query is the result */
    bool is_written;

    plan_fragment *fragments; /* of all the queries, whose columns they share */
    merge_table *tables;
    size_t fragment_count;
    shard_set backends;
} merger;

static void free_merge(void *state) {
    query_merge *merge = state;
    if (!merge) return;
    fetch_free(&merge->rows);
    for (size_t i = 0; i < merge->collator_count; i++) collator_free(&merge->collators[i]);
    arena_free(&merge->memory);
    free(merge);
}

/* ---- SQL that is written here, in the session's dialect ---- */

typedef struct {
    smew_sql_parser *parser;
    const smew_sql_statement *parsed;
    buf replacements;
    dialect_options options;
    const merger *m;
} merge_sql;

static smew_sql_walk_step replace_fragment(const smew_sql_visit *visit, void *context) {
    merge_sql *sql = context;
    const smew_sql_node *name = visit->node->kind == SMEW_SQL_NODE_TABLE ? visit->node->child->child : NULL;
    for (size_t i = 0; name && !name->next && i < sql->m->fragment_count; i++) {
        if (!str_equal((str){name->text, name->length}, sql->m->fragments[i].name)) continue;
        const merge_table *table = &sql->m->tables[i];
        dialect_replacement replacement = {visit->node, table->sql, table->columns,
                                           sql->m->fragments[i].column_count};
        buf_write(&sql->replacements, &replacement, sizeof replacement);
    }
    return SMEW_SQL_WALK_ON;
}

static bool needs_keys(const query_merge *merge, collation_purpose purpose) {
    for (size_t i = 0; i < merge->collator_count; i++)
        if (merge->collators[i].methods[purpose] != COLLATE_BY_BYTES) return true;
    return false;
}

static smew_status read_sql(const merger *m, str text, merge_sql *out, smew_error *err) {
    *out = (merge_sql){.parser = smew_sql_parser_new(m->parsed->dialect), .m = m};
    if (!out->parser) return err_no_memory(err);
    out->parsed = smew_sql_parse(out->parser, text.ptr, text.len);
    if (out->parsed->status != SMEW_SQL_OK)
        return err_set(err, out->parsed->over_limit ? SMEW_LIMIT : SMEW_INTERNAL, -1,
                       "could not write the merge: %s",
                       out->parsed->error ? out->parsed->error : "it has no tree");
    if (m->tables) smew_sql_walk(out->parsed->tree, replace_fragment, out);
    out->options = (dialect_options){
        .replacements = BUF_ITEMS(out->replacements, dialect_replacement),
        .replacement_count = BUF_COUNT(out->replacements, dialect_replacement),
        .text_key = needs_keys(m->merge, COLLATE_TO_MATCH) ? "smew_text_key($1, $2)" : NULL,
        .order_key = needs_keys(m->merge, COLLATE_TO_SORT) ? "smew_order_key($1, $2)" : NULL,
        .like_key = needs_keys(m->merge, COLLATE_FOR_LIKE) ? "smew_like_key($1, $2)" : NULL};
    return buf_status(&out->replacements, err);
}

static void free_sql(merge_sql *sql) {
    smew_sql_parser_free(sql->parser);
    buf_free(&sql->replacements);
}

/* ---- Planning ---- */

static smew_status list_columns(void *context, str table, const str **names, size_t *count, smew_error *err) {
    const merger *m = context;
    sqlbuf text = {0};
    merge_sql sql = {0};
    dialect_translation translation = {0};
    sqlbuf_format(&text, "SELECT * FROM $q", table);
    smew_status rc = buf_status(&text.text, err);
    if (!rc) rc = read_sql(m, buf_str(&text.text), &sql, err);
    if (!rc) rc = dialect_translate_tree(m->s, sql.parsed, &sql.options, &translation, err);
    str *list = arena_raw(&m->merge->memory, translation.column_count, sizeof *list);
    for (size_t i = 0; !rc && list && i < translation.column_count; i++)
        list[i] = arena_copy(&m->merge->memory, translation.columns[i].name);
    *names = list, *count = translation.column_count;
    free_sql(&sql);
    sqlbuf_free(&text);
    if (rc) err->pos = -1;
    return !rc && m->merge->memory.failed ? err_no_memory(err) : rc;
}

static smew_status plan_queries(merger *m, const smew_sql_node *const *roots, size_t count, smew_error *err) {
    if (m->parsed->parameter_count)
        return err_set(err, SMEW_INVALID, -1,
                       "a parameter with no value is not supported in a query over several shards");
    if (!(m->merge = calloc(1, sizeof *m->merge))) return err_no_memory(err);
    arena *a = &m->merge->memory;
    m->client = sharded_client(m->s->session);
    if (!(m->queries = arena_alloc(a, count, sizeof *m->queries))) return err_no_memory(err);
    buf fragments = {0};
    smew_status rc = SMEW_OK;
    for (; m->query_count < count && !rc; m->query_count++) {
        planned_query *q = &m->queries[m->query_count];
        q->request = (plan_request){.client = m->client,
                                    .parsed = m->parsed,
                                    .root = roots[m->query_count],
                                    .is_result = m->is_whole,
                                    .is_written = m->is_written,
                                    .fragments_before = BUF_COUNT(fragments, plan_fragment),
                                    .list_columns = list_columns,
                                    .context = m};
        if (!(rc = plan_query_over_shards(&q->request, a, &q->plan, err)))
            buf_write(&fragments, q->plan.fragments, q->plan.fragment_count * sizeof *q->plan.fragments);
    }
    m->fragment_count = BUF_COUNT(fragments, plan_fragment);
    m->fragments = (void *)buf_keep(&fragments, a).ptr;
    if (!rc && a->failed) rc = err_no_memory(err);
    for (size_t i = 0; i < m->fragment_count && !rc; i++) m->backends |= m->fragments[i].backends;
    return rc;
}

/* ---- Reading ---- */

/* Constants, and smew's own text, compare as they would on the backends. */
static plan_collation default_collation(const merger *m) {
    shard_cluster *cluster = client_cluster(m->client);
    shard_set same = cluster_speaking(cluster, m->backends, m->parsed->dialect);
    plan_collation found = {
        .dialect = cluster_backend(cluster, shard_first(same ? same : m->backends))->address.dialect};
    found.backends = cluster_speaking(cluster, m->backends, found.dialect);
    found.name = found.dialect == SMEW_SQL_MYSQL ? STR("utf8mb4_general_ci") : STR("default");
    found.charset = STR("utf8mb4");
    for (size_t i = 0; i < m->query_count; i++)
        for (const plan_collation *c = m->queries[i].plan.collations; c; c = c->next)
            if (str_equal(c->name, found.name)) return *c;
    return found;
}

static smew_status read_fragments(merger *m, smew_error *err) {
    query_merge *merge = m->merge;
    uint64_t share = store_memory_limit(m->s->store) / 8;
    fetch_options options = {m->client, store_spill_folder(m->s->store),
                             share && share < MOST_SPOOLED_BYTES ? share : MOST_SPOOLED_BYTES,
                             &m->s->run->cancelled};
    smew_status rc = fetch_fragments(m->fragments, m->fragment_count, &options, &merge->rows, err);
    merge_table *tables = arena_alloc(&merge->memory, m->fragment_count, sizeof *tables);
    merge->is_binary = arena_alloc(&merge->memory, m->fragment_count, sizeof *merge->is_binary);
    if (!rc && merge->memory.failed) rc = err_no_memory(err);
    if (!rc && m->backends) {
        plan_collation collation = default_collation(m);
        collator_init(&merge->collators[merge->collator_count++], &collation);
    }
    for (size_t i = 0; i < m->fragment_count && !rc; i++)
        rc = merge_type_fragment(merge, m->parsed->dialect, &m->fragments[i], i, m->is_written, &tables[i],
                                 err);
    m->tables = tables;
    return rc;
}

/* ---- Collations ---- */

static smew_status load_weights(const merger *m, smew_error *err) {
    store_annex *annex = store_annex_of(m->s->store);
    pthread_mutex_lock(&annex->lock);
    if (!annex->collations) annex->collations = collation_cache_new();
    annex->close_collations = collation_cache_free;
    collation_cache *cache = annex->collations;
    pthread_mutex_unlock(&annex->lock);
    smew_status rc = cache ? SMEW_OK : err_no_memory(err);
    for (size_t i = 0; i < m->merge->collator_count && !rc; i++)
        rc = collator_load_weights(&m->merge->collators[i], cache, m->client, m->backends, err);
    return rc;
}

/* Whether the translation asks for a key that is made by this method. */
static bool uses_method(const query_merge *merge, str sql, collation_method method) {
    static const char *const calls[COLLATE_PURPOSES] = {"smew_text_key(", "smew_order_key(",
                                                        "smew_like_key("};
    for (int purpose = 0; purpose < COLLATE_PURPOSES; purpose++)
        for (size_t i = 0; i < merge->collator_count; i++)
            if (merge->collators[i].methods[purpose] == method && strstr(sql.ptr, calls[purpose]))
                return true;
    return false;
}

static smew_status rehearse(const merger *m, const merge_sql *sql, bool *is_settled, smew_error *err) {
    query_statement *s = m->s;
    query_merge *merge = m->merge;
    for (size_t i = 0; i < merge->collator_count; i++) merge->collators[i].is_rehearsing = true;
    smew_status rc = dialect_give_tree(s, sql->parsed, &sql->options, err);
    while (!rc && !(rc = query_result_skip(s->result, err)) && s->result->rows) continue;
    query_result_free(s->result);
    s->result = NULL;
    *is_settled = true;
    for (size_t i = 0; i < merge->collator_count; i++) {
        collator *c = &merge->collators[i];
        c->is_rehearsing = false;
        *is_settled &= !c->has_new_texts;
        if (!rc && c->has_new_texts) rc = collator_rank(c, m->client, m->backends, err);
    }
    return rc;
}

/* Which texts are compared can depend on how others compared, so a rehearsal is repeated until it meets no
 * more. */
static smew_status prepare_keys(const merger *m, str query, smew_error *err) {
    if (!needs_keys(m->merge, COLLATE_TO_SORT)) return SMEW_OK;
    merge_sql sql;
    dialect_translation translation;
    smew_status rc = read_sql(m, query, &sql, err);
    if (!rc) rc = dialect_translate_tree(m->s, sql.parsed, &sql.options, &translation, err);
    if (!rc && uses_method(m->merge, translation.sql, COLLATE_BY_WEIGHTS)) rc = load_weights(m, err);
    bool is_settled = rc || !uses_method(m->merge, translation.sql, COLLATE_BY_RANKS);
    for (int i = 0; i < MOST_REHEARSALS && !is_settled && !rc; i++) rc = rehearse(m, &sql, &is_settled, err);
    free_sql(&sql);
    return rc;
}

/* ---- Running ---- */

static void write_zero_filled(buf *out, const query_values *values, size_t row) {
    size_t start = out->len;
    spell_integer(out, values, row);
    size_t digits = out->len - start, zeros = values->scale > digits ? values->scale - digits : 0;
    if (!buf_reserve(out, zeros)) return;
    memmove(out->ptr + start + zeros, out->ptr + start, digits);
    memset(out->ptr + start, '0', zeros);
    out->len += zeros;
}

static smew_status label_result(const merger *m, smew_error *err) {
    query_result *result = m->s->result;
    const shard_plan *plan = &m->queries->plan;
    if (!result->labels || plan->result_count != result->column_count) return SMEW_OK;
    dialect_column *labels = arena_raw(&result->memory, result->column_count, sizeof *labels);
    for (size_t i = 0; labels && i < result->column_count; i++) {
        const plan_result *origin = &plan->results[i];
        labels[i] = (dialect_column){.name = arena_copy(&result->memory, origin->name),
                                     .type = result->labels[i].type};
        result->columns[i].name = labels[i].name;
        dialect_type shown = origin->fragment
                                 ? m->tables[origin->fragment - plan->fragments].shown[origin->column]
                                 : (dialect_type){0};
        dialect_kind held = labels[i].type.kind;
        if (shown.kind && (held == DIALECT_TEXT || held == DIALECT_BLOB)) labels[i].type = shown;

        if (!dialect_is_integer(shown) || !dialect_is_integer(result->labels[i].type)) continue;
        labels[i].type.mysql_field = shown.mysql_field;
        labels[i].type.length = shown.length;
        result->columns[i].write = write_zero_filled;
        result->columns[i].scale = shown.length;
    }
    if (result->memory.failed) return err_no_memory(err);
    result->labels = labels;
    return SMEW_OK;
}

/* Each merge stands where its query stood, unless there is only the one. */
static smew_status write_statement(const merger *m, buf *out, smew_error *err) {
    size_t done = m->parsed->start;
    for (size_t i = 0; i < m->query_count; i++) {
        const smew_sql_node *root = m->queries[i].request.root;
        str merge;
        smew_status rc = plan_write_merge(&m->queries[i].plan, &merge, err);
        if (!rc && !m->queries[i].plan.is_correlated) rc = prepare_keys(m, merge, err);
        if (rc) return rc;
        if (!m->is_whole) buf_write(out, m->parsed->text + done, root->start - done);
        buf_append(out, merge);
        done = root->end;
    }
    if (!m->is_whole) buf_write(out, m->parsed->text + done, m->parsed->end - done);
    return buf_status(out, err);
}

static smew_status run(merger *m, const smew_sql_node *const *roots, size_t count, smew_error *err) {
    query_statement *s = m->s;
    buf text = {0};
    merge_sql sql = {0};
    smew_status rc = plan_queries(m, roots, count, err);
    if (!rc) rc = read_fragments(m, err);
    if (rc) goto done;
    s->merge = m->merge;
    rc = write_statement(m, &text, err);
    if (!rc) rc = read_sql(m, buf_str(&text), &sql, err);
    if (!rc && !m->is_whole && needs_keys(m->merge, COLLATE_TO_SORT)) rc = load_weights(m, err);
    if (!rc) rc = dialect_give_tree(s, sql.parsed, &sql.options, err);
    if (!rc && m->is_whole) rc = label_result(m, err);
    s->merge = NULL;
    if (rc) err->pos = -1; /* which is in the merge, and not in the client's text */
    if (s->result) s->result->held = m->merge, s->result->release = free_merge, m->merge = NULL;
done:
    free_merge(m->merge);
    free_sql(&sql);
    buf_free(&text);
    return rc;
}

smew_status merge_select(query_statement *s, const smew_sql_statement *parsed, bool is_written,
                         smew_error *err) {
    return run(&(merger){.s = s, .parsed = parsed, .is_whole = true, .is_written = is_written}, &parsed->tree,
               1, err);
}

typedef struct {
    const merger *m;
    shard_cluster *cluster;
    buf roots;
    const smew_sql_node *stray; /* a mapped table outside any query */
} root_finder;

static smew_sql_walk_step stop_at_mapped_table(const smew_sql_visit *visit, void *context) {
    const root_finder *finder = context;
    bool is_mapped = visit->node->kind == SMEW_SQL_NODE_TABLE &&
                     shard_map_of(finder->cluster, finder->m->parsed->dialect, visit->node->child);
    return is_mapped ? SMEW_SQL_WALK_STOP : SMEW_SQL_WALK_ON;
}

static smew_sql_walk_step find_root(const smew_sql_visit *visit, void *context) {
    root_finder *finder = context;
    if (stop_at_mapped_table(visit, context) == SMEW_SQL_WALK_STOP) finder->stray = visit->node;
    if (visit->node->kind != SMEW_SQL_NODE_QUERY) return SMEW_SQL_WALK_ON;
    if (!smew_sql_walk(visit->node, stop_at_mapped_table, context))
        buf_write(&finder->roots, &visit->node, sizeof(void *));
    return SMEW_SQL_WALK_SKIP_CHILDREN;
}

smew_status merge_statement(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    merger m = {.s = s, .parsed = parsed};
    root_finder finder = {.m = &m, .cluster = client_cluster(sharded_client(s->session))};
    smew_sql_walk(parsed->tree, find_root, &finder);
    smew_status rc = buf_status(&finder.roots, err);
    if (finder.stray || parsed->tree->kind == SMEW_SQL_NODE_CREATE_VIEW) {
        rc = err_set(err, SMEW_INVALID, finder.stray ? (int64_t)finder.stray->start : -1,
                     "a mapped table is not supported in this place");
        err_hint(err, "A change to one of smew's own tables can read a mapped one in a subquery.");
    }
    if (!rc)
        rc = run(&m, BUF_ITEMS(finder.roots, const smew_sql_node *), BUF_COUNT(finder.roots, void *), err);
    buf_free(&finder.roots);
    return rc;
}

smew_status merge_explain(query_statement *s, const smew_sql_statement *parsed, const smew_sql_node *query,
                          smew_error *err) {
    merger m = {.s = s, .parsed = parsed, .is_whole = true};
    str merge;
    sqlbuf sql = {0};
    smew_status rc = plan_queries(&m, &query, 1, err);
    if (!rc) rc = plan_write_merge(&m.queries->plan, &merge, err);
    if (rc) return free_merge(m.merge), rc;
    sqlbuf_raw(&sql, "FROM (VALUES ");
    for (size_t i = 0; i < m.fragment_count; i++) {
        for (shard_set left = m.fragments[i].backends; left; left &= left - 1) {
            const shard_address *address =
                &cluster_backend(client_cluster(m.client), shard_first(left))->address;
            sqlbuf_format(&sql, "($s, $s, $s), ", m.fragments[i].name, str_of(address->name),
                          m.fragments[i].sql[address->dialect]);
        }
    }
    sqlbuf_format(&sql, "('merge', 'smew', $s)) AS plan (step, backend, sql)", merge);
    free_merge(m.merge);
    return dialect_give_sql(s, &sql, err);
}
