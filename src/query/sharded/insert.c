/* insert.c: an INSERT, split by shard. smew computes only what a shard cannot: a key that is no constant, a
 * subquery, and what may not be sent. */
#include "query/sharded/job.h"

enum { BATCH_BYTES = 512 << 10 };

typedef struct {
    sharded_job *job;
    const shard_table *table;
    const smew_sql_node *tree, *with, *query;
    size_t key_place; /* among a row's values */
    const smew_sql_node
        *lacks_key; /* the list of columns, if it omits the key, so that each row adds the key's default */
    key_maker keys;
    buf replacements; /* job_replacement, for one row */
    buf key;
    row_batches batches;
    buf order; /* the backend of each row, as a byte, if RETURNING needs it */
    bool is_returning;
} inserter;

/* ---- Batches ---- */

static smew_status send_batch(row_batches *batches, unsigned backend, smew_error *err) {
    sharded_job *job = batches->job;
    sqlbuf sql = {0}, *list = &batches->lists[backend];
    smew_status rc =
        batches->frame(batches, job_dialect_of(job, backend), sqlbuf_part(&sql, list), &sql, err);
    if (!rc) rc = job_write(job, backend, &sql, err);
    while (!batches->arrivals.failed && batches->arrivals.len < BUF_COUNT(job->returned, str *))
        buf_put(&batches->arrivals, (char)backend);
    sqlbuf_free(&sql);
    list->text.len = 0;
    return rc;
}

smew_status batches_add(row_batches *batches, unsigned backend, sqlbuf **out, smew_error *err) {
    sqlbuf *list = *out = &batches->lists[backend];
    if (list->text.len >= BATCH_BYTES) {
        client_make_atomic(batches->job->client);
        if (send_batch(batches, backend, err)) return shard_failure(err);
    }
    sqlbuf_trusted(list, list->text.len ? STR(", ") : STR("VALUES "));
    return SMEW_OK;
}

smew_status batches_finish(row_batches *batches, smew_status rc, smew_error *err) {
    shard_set waiting = 0;
    for (unsigned i = 0; i < SHARD_MAX_BACKENDS; i++)
        if (batches->lists[i].text.len || batches->lists[i].text.failed) waiting |= shard_only(i);
    if (!rc && shard_is_several(waiting)) client_make_atomic(batches->job->client);
    for (; waiting; waiting &= waiting - 1) {
        if (!rc) rc = send_batch(batches, shard_first(waiting), err);
        sqlbuf_free(&batches->lists[shard_first(waiting)]);
    }
    return rc;
}

static job_spelling spelling_for(const inserter *in, smew_sql_dialect dialect,
                                 const job_replacement *replacements, size_t count) {
    return (job_spelling){dialect, .sole = dialect == in->job->dialect ? NULL : in->table,
                          .replacements = replacements, .replacement_count = count};
}

/* Makes room for one more member of the list in parentheses that the text ends with. */
static void reopen(sqlbuf *sql) {
    if (sql->text.failed) return;
    sql->text.len--;
    sqlbuf_raw(sql, ", ");
}

static smew_status frame_rows(row_batches *batches, smew_sql_dialect dialect, str values, sqlbuf *sql,
                              smew_error *err) {
    const inserter *in = batches->context;
    job_replacement replacements[] = {{in->query, values}, {in->with, STR("")}, {0}};
    if (in->lacks_key) {
        sqlbuf list = {0};
        job_spelling plain = spelling_for(in, dialect, NULL, 0);
        if (job_spell(in->job, in->lacks_key, &plain, &list, err))
            return sqlbuf_free(&list), shard_failure(err);
        reopen(&list);
        job_put_column(&list, dialect, in->table, in->table->key);
        sqlbuf_raw(&list, ")");
        replacements[2] = (job_replacement){in->lacks_key, buf_keep(&list.text, &in->job->s->memory)};
    }
    job_spelling how = spelling_for(in, dialect, replacements, COUNT_OF(replacements));
    return job_spell(in->job, in->tree, &how, sql, err);
}

static smew_status start_row(inserter *in, unsigned backend, sqlbuf **out, smew_error *err) {
    if (in->is_returning) buf_put(&in->order, (char)backend);
    return batches_add(&in->batches, backend, out, err);
}

/* One server returns rows in the order of VALUES, and drivers rely on it. Each shard has kept the order of
 * its own. */
static smew_status restore_order(inserter *in, smew_error *err) {
    buf *returned = &in->job->returned, *arrivals = &in->batches.arrivals, sorted = {0};
    if (in->order.failed || arrivals->failed) return err_no_memory(err);
    size_t next[SHARD_MAX_BACKENDS] = {0};
    for (size_t i = 0; i < in->order.len; i++) {
        size_t *at = &next[(uint8_t)in->order.ptr[i]];
        while (*at < arrivals->len && arrivals->ptr[*at] != in->order.ptr[i]) ++*at;
        if (*at < arrivals->len)
            buf_write(&sorted, (const void *)&BUF_ITEMS(*returned, str *)[(*at)++], sizeof(str *));
    }
    buf_free(returned);
    *returned = sorted;
    return buf_status(returned, err);
}

/* ---- Values that smew computes ---- */

typedef struct {
    job_value *value;
    arena *memory;
} value_keeper;

static smew_status keep_value(void *context, const job_value *row, size_t columns, smew_error *err) {
    (void)columns;
    value_keeper *into = context;
    *into->value = row[0];
    if (row[0].text.ptr) into->value->text = arena_copy(into->memory, row[0].text);
    return into->memory->failed ? err_no_memory(err) : SMEW_OK;
}

static smew_status start_query(const inserter *in, sqlbuf *sql, smew_error *err) {
    return in->with ? job_spell(in->job, in->with, &(job_spelling){in->job->dialect, .is_as_typed = true},
                                sql, err)
                    : SMEW_OK;
}

static smew_status compute(inserter *in, const smew_sql_node *node, job_value *out, smew_error *err) {
    sharded_job *job = in->job;
    sqlbuf sql = {0};
    *out = (job_value){0};
    smew_status rc = start_query(in, &sql, err);
    sqlbuf_raw(&sql, " SELECT ");
    if (!rc) rc = job_spell(job, node, &(job_spelling){job->dialect, .is_as_typed = true}, &sql, err);
    value_keeper into = {out, &job->s->memory};
    if (!rc) rc = job_select(job, &sql, keep_value, &into, err);
    sqlbuf_free(&sql);
    return rc;
}

static smew_status replace(inserter *in, const smew_sql_node *node, job_value value, unsigned backend,
                           smew_error *err) {
    sqlbuf literal = {0};
    const char *text;
    job_put_value(&literal, job_dialect_of(in->job, backend), value, true);
    smew_status rc = sqlbuf_finish(&literal, &text, err);
    job_replacement replacement = {node, buf_keep(&literal.text, &in->job->s->memory)};
    buf_write(&in->replacements, &replacement, sizeof replacement);
    return rc ? rc : buf_status(&in->replacements, err);
}

static bool has_subquery(const smew_sql_node *node) {
    if (node->kind == SMEW_SQL_NODE_SUBQUERY) return true;
    for (const smew_sql_node *child = node->child; child; child = child->next)
        if (has_subquery(child)) return true;
    return false;
}

static bool is_plain(const inserter *in, const smew_sql_node *node, shard_set backends) {
    return !node || (!has_subquery(node) && job_can_send(in->job, node, backends));
}

/* ---- Rows ---- */

/* A ROW's members are values, and those of MySQL's SET are assignments. */
static const smew_sql_node *value_of(const smew_sql_node *member) {
    return member->kind == SMEW_SQL_NODE_ASSIGNMENT ? member->child->next : member;
}

static const smew_sql_node *key_of(const inserter *in, const smew_sql_node *row) {
    const smew_sql_node *member = in->table->key ? row->child : NULL;
    for (size_t i = 0; member && i < in->key_place; i++) member = member->next;
    return member ? value_of(member) : NULL;
}

/* False if the key is no plain constant. */
static bool place_constant(inserter *in, const smew_sql_node *row, unsigned *backend) {
    const smew_sql_node *key = key_of(in, row);
    str text = {0};
    smew_error ignored;
    if (in->table->key && (!key || in->lacks_key)) return false;
    return (!key || key->kind == SMEW_SQL_NODE_NULL ||
            shard_key_text(in->table, key, &in->job->constants, &in->key, &text)) &&
           !shard_place(in->table, text, backend, &ignored);
}

static smew_status make_key(inserter *in, const smew_sql_node *node, job_value *out, unsigned *backend,
                            smew_error *err) {
    if (!node && !in->lacks_key) return keys_refuse_missing(in->table, err);
    bool is_default = !node || node->kind == SMEW_SQL_NODE_DEFAULT;
    smew_status rc = is_default ? keys_take_default(&in->keys, out, err) : compute(in, node, out, err);
    return rc ? rc : keys_place_new(&in->keys, out, backend, err);
}

/* Finds the row's backend, and what to replace in it. *key is set unless the key is a plain constant. */
static smew_status settle_row(inserter *in, const smew_sql_node *row, unsigned *backend, job_value *key,
                              smew_error *err) {
    const smew_sql_node *computed = NULL;
    job_value value;
    in->replacements.len = 0;
    *backend = 0;
    if (!place_constant(in, row, backend)) {
        computed = in->lacks_key ? NULL : key_of(in, row);
        if (make_key(in, computed, key, backend, err) ||
            (computed && replace(in, computed, *key, *backend, err)))
            return shard_failure(err);
    }
    for (const smew_sql_node *member = row->child; member; member = member->next) {
        const smew_sql_node *node = value_of(member);
        if (node == computed || is_plain(in, node, shard_only(*backend))) continue;
        if (compute(in, node, &value, err) || replace(in, node, value, *backend, err))
            return shard_failure(err);
    }
    return SMEW_OK;
}

static job_spelling spelling_of_row(const inserter *in, unsigned backend) {
    return spelling_for(in, job_dialect_of(in->job, backend), BUF_ITEMS(in->replacements, job_replacement),
                        BUF_COUNT(in->replacements, job_replacement));
}

static void add_key(const inserter *in, unsigned backend, job_value key, sqlbuf *list) {
    reopen(list);
    job_put_value(list, job_dialect_of(in->job, backend), key, false);
    sqlbuf_raw(list, ")");
}

static smew_status split_rows(inserter *in, const smew_sql_node *first, smew_error *err) {
    for (const smew_sql_node *row = first; row; row = row->next) {
        unsigned backend;
        sqlbuf *list;
        job_value key = {0};
        if (settle_row(in, row, &backend, &key, err) || start_row(in, backend, &list, err))
            return shard_failure(err);
        job_spelling how = spelling_of_row(in, backend);
        if (job_spell(in->job, row, &how, list, err)) return shard_failure(err);
        if (in->lacks_key) add_key(in, backend, key, list);
    }
    return SMEW_OK;
}

static smew_status add_selected(void *context, const job_value *row, size_t columns, smew_error *err) {
    inserter *in = context;
    bool has_key = in->table->key && !in->lacks_key;
    if (has_key && in->key_place >= columns) return keys_refuse_missing(in->table, err);
    job_value key = has_key ? row[in->key_place] : (job_value){0};
    unsigned backend;
    sqlbuf *list;
    if ((in->lacks_key && keys_take_default(&in->keys, &key, err)) ||
        keys_place_new(&in->keys, &key, &backend, err) || start_row(in, backend, &list, err))
        return shard_failure(err);
    for (size_t i = 0; i < columns; i++) {
        sqlbuf_trusted(list, i ? STR(", ") : STR("("));
        job_put_value(list, job_dialect_of(in->job, backend), has_key && i == in->key_place ? key : row[i],
                      true);
    }
    sqlbuf_raw(list, ")");
    if (in->lacks_key) add_key(in, backend, key, list);
    return SMEW_OK;
}

static smew_status split_query(inserter *in, smew_error *err) {
    sqlbuf sql = {0};
    smew_status rc = start_query(in, &sql, err);
    sqlbuf_trusted(&sql, in->with ? STR(" (") : STR(""));
    if (!rc)
        rc = job_spell(in->job, in->query, &(job_spelling){in->job->dialect, .is_as_typed = true}, &sql, err);
    sqlbuf_trusted(&sql, in->with ? STR(")") : STR(""));
    if (!rc) rc = job_select(in->job, &sql, add_selected, in, err);
    sqlbuf_free(&sql);
    return rc;
}

/* With no rows, only a backend can say what RETURNING's columns are. */
static smew_status insert_nothing(inserter *in, smew_error *err) {
    unsigned backend = shard_first(in->table->map->backends);
    const smew_sql_node *columns = smew_sql_child(in->tree, SMEW_SQL_NODE_LIST);
    job_replacement replacements[] = {{in->query, STR("")}, {in->with, STR("")}, {columns, STR("")}};
    sqlbuf query = {0};
    sqlbuf_raw(&query, "SELECT * FROM ");
    shard_put_name(&query, in->job->dialect, in->table->name);
    sqlbuf_raw(&query, " LIMIT 0");
    replacements[0].sql = buf_keep(&query.text, &in->job->s->memory);
    job_spelling how = spelling_for(in, in->job->dialect, replacements, COUNT_OF(replacements));
    return job_write_whole(in->job, shard_only(backend), &how, err);
}

/* ---- The statement ---- */

static bool names_key(const inserter *in, const smew_sql_node *col) {
    return col->kind == SMEW_SQL_NODE_COLUMN &&
           shard_find_column(in->table, job_name(in->job, job_last_child(col))) == in->table->key;
}

static smew_status find_key(inserter *in, const smew_sql_node *named, smew_error *err) {
    const shard_table *table = in->table;
    if (!table->key) return SMEW_OK;
    if (!named || !named->child) {
        for (const shard_column *col = table->columns; col != table->key; col++)
            in->key_place += !col->is_invisible;
        return table->key->is_invisible ? keys_refuse_missing(table, err) : SMEW_OK;
    }
    for (const smew_sql_node *member = named->child; member; member = member->next, in->key_place++)
        if (names_key(in, member->kind == SMEW_SQL_NODE_ASSIGNMENT ? member->child : member)) return SMEW_OK;
    if (named->kind != SMEW_SQL_NODE_LIST) return keys_refuse_missing(table, err);
    in->lacks_key = named;
    return SMEW_OK;
}

/* The new row's key equals the old one's, so assigning that moves nothing. */
static bool assigns_new_key(const inserter *in, const smew_sql_node *col, const smew_sql_node *value) {
    if (value && value->kind == SMEW_SQL_NODE_FUNCTION && value->child->next && value->child->next->child &&
        (smew_sql_node_is(value->child->child, "values") || smew_sql_node_is(value->child->child, "value")))
        value = value->child->next->child;
    return names_key(in, col) && !(value && names_key(in, value));
}

static bool changes_key(const inserter *in, const smew_sql_node *node) {
    if (node->kind == SMEW_SQL_NODE_ASSIGNMENT) {
        const smew_sql_node *value = node->child->next;
        if (node->child->kind != SMEW_SQL_NODE_LIST) return assigns_new_key(in, node->child, value);
        value = value->kind == SMEW_SQL_NODE_ROW ? value->child : NULL;
        for (const smew_sql_node *col = node->child->child; col;
             col = col->next, value = value ? value->next : NULL)
            if (assigns_new_key(in, col, value)) return true;
        return false;
    }
    for (const smew_sql_node *child = node->child; child; child = child->next)
        if (changes_key(in, child)) return true;
    return false;
}

static smew_status check_frame(const inserter *in, smew_error *err) {
    shard_set backends = in->table->map->backends;
    const smew_sql_node *conflict = smew_sql_child(in->tree, SMEW_SQL_NODE_ON_CONFLICT);
    if (conflict && in->table->key && changes_key(in, conflict))
        return job_refuse(err, "an upsert cannot change the shard key of %.*s", STR_ARG(in->table->name));
    bool is_sound = job_can_send_node(in->job, in->tree, backends);
    for (const smew_sql_node *part = in->tree->child; is_sound && part; part = part->next)
        is_sound = part == in->with || part == in->query || part->kind == SMEW_SQL_NODE_SET ||
                   is_plain(in, part->kind == SMEW_SQL_NODE_INTO ? part->child : part, backends);
    if (is_sound) return SMEW_OK;
    if (cluster_speaking(in->job->cluster, backends, in->job->dialect) != backends)
        return job_refuse(err, "%.*s is on a backend of the other dialect, which is sent only a plain INSERT",
                          STR_ARG(in->table->name));
    return job_refuse(err,
                      "an upsert or a RETURNING on %.*s can have no subquery, and only the functions that "
                      "smew sends to backends",
                      STR_ARG(in->table->name));
}

/* The backend of every row, if the statement can go there as it is; otherwise the empty set. */
static shard_set find_sole_backend(inserter *in, const smew_sql_node *first, bool is_list) {
    shard_set found = 0;
    for (const smew_sql_node *row = first; row; row = is_list ? row->next : NULL) {
        unsigned backend;
        if (!place_constant(in, row, &backend)) return 0;
        found |= shard_only(backend);
        if (shard_is_several(found) || !is_plain(in, row, found)) return 0;
    }
    return in->with ? 0 : cluster_speaking(in->job->cluster, found, in->job->dialect);
}

static smew_status run(inserter *in, smew_error *err) {
    sharded_job *job = in->job;
    const smew_sql_node *set = smew_sql_child(in->tree, SMEW_SQL_NODE_SET),
                        *body = in->query ? in->query->child : NULL;
    const smew_sql_node *first = set                                                         ? set
                                 : body && body->kind == SMEW_SQL_NODE_VALUES && !body->next ? body->child
                                                                                             : NULL;
    if (job_check_keys(in->table, err) || check_frame(in, err) ||
        find_key(in, set ? set : smew_sql_child(in->tree, SMEW_SQL_NODE_LIST), err))
        return shard_failure(err);
    if (!first && !body)
        return in->table->key ? keys_refuse_missing(in->table, err)
                              : job_refuse(err, "this INSERT has no values");
    shard_set sole = find_sole_backend(in, first, !set);
    if (sole) return job_forward(job, shard_first(sole), true, err);
    if (job->parsed->parameter_count) return job_decline(job);
    if (set) {
        unsigned backend;
        if (settle_row(in, set, &backend, &(job_value){0}, err)) return shard_failure(err);
        job_spelling how = spelling_of_row(in, backend);
        return job_write_whole(job, shard_only(backend), &how, err);
    }
    if (batches_finish(&in->batches, first ? split_rows(in, first, err) : split_query(in, err), err))
        return shard_failure(err);
    if (!in->is_returning) return SMEW_OK;
    return in->order.len ? restore_order(in, err) : insert_nothing(in, err);
}

smew_status job_insert(sharded_job *job, const shard_table *table, smew_error *err) {
    const smew_sql_node *tree = job->parsed->tree;
    inserter in = {job,
                   table,
                   tree,
                   smew_sql_child(tree, SMEW_SQL_NODE_WITH),
                   smew_sql_child(tree, SMEW_SQL_NODE_QUERY),
                   .keys = {job, .table = table},
                   .is_returning = smew_sql_child(tree, SMEW_SQL_NODE_RETURNING)};
    in.batches = (row_batches){job, frame_rows, .context = &in};
    smew_status rc = run(&in, err);
    buf_free(&in.replacements);
    buf_free(&in.key);
    arena_free(&in.keys.memory);
    buf_free(&in.order);
    buf_free(&in.batches.arrivals);
    return rc;
}
