/* plugin.c: decides what becomes of a statement that names a mapped table, and ties the backends' transaction
 * to the session's. DuckDB's transaction runs beside it, but only one of the two may write. */

#include "base/clock.h"
#include "query/dialect/state.h"
#include "query/error_kinds.h"
#include "query/merge/merge.h"
#include "query/mysql/state.h"
#include "query/postgres/types.h"
#include "query/session_internal.h"
#include "query/sharded/job.h"
#include "shard/allowed.h"

static sharded_state *state_of(const query_session *session) {
    return session->remote || !store_cluster(session->store) ? NULL : dialect_state(session, &sharded_plugin);
}

shard_client *sharded_client(const query_session *session) {
    const sharded_state *state = state_of(session);
    return state ? state->client : NULL;
}

static void close_state(void *context) {
    sharded_state *state = context;
    shard_client_close(state->client);
    smew_sql_emitter_free(state->emitter);
    smew_sql_parser_free(state->parser);
}

/* ---- A job ---- */

/* DuckDB calls an offset GMT+05:30. */
static const char *zone_of(query_session *session) {
    session_refresh_zone(session);
    const char *zone = caster_zone(session->link.caster);
    if (!strcmp(zone, "UTC")) return NULL;
    return !strncmp(zone, "GMT", 3) && strchr(zone, ':') ? zone + 3 : zone;
}

static bool skips_foreign_keys(const query_session *session) {
    if (query_dialect(session) != SMEW_SQL_MYSQL) return false;
    const char *checks = mysql_state_of(session)->settings[VARIABLE_foreign_key_checks];
    return checks && *checks == '0';
}

static smew_status open_state(sharded_state *state, query_session *session, smew_error *err) {
    if (!state->emitter) state->emitter = smew_sql_emitter_new();
    if (!state->parser) state->parser = smew_sql_parser_new(query_dialect(session));
    if (!state->emitter || !state->parser) return err_no_memory(err);
    return state->client ? SMEW_OK : shard_client_open(store_cluster(session->store), &state->client, err);
}

smew_status job_open(sharded_job *job, query_statement *s, smew_error *err) {
    sharded_state *state = state_of(s->session);
    if (open_state(state, s->session, err)) return shard_failure(err);
    *job = (sharded_job){s, state, state->client, client_cluster(state->client),
                         .dialect = query_dialect(s->session)};
    return SMEW_OK;
}

smew_status job_start(sharded_job *job, query_statement *s, const smew_sql_statement *parsed,
                      smew_error *err) {
    query_session *session = s->session;
    sharded_state *state = state_of(session);
    if (!query_may_read(session->rights))
        return err_set(err, SMEW_DENIED, -1, "a token with the rights \"%s\" cannot use tables on backends",
                       query_rights_name(session->rights));
    if (transaction_admit(s, err) || job_open(job, s, err)) return shard_failure(err);
    job->parsed = parsed;
    if (s->binding)
        job->constants = (shard_constants){.values = s->binding->values, .count = s->binding->count};
    job->constants.dialect = parsed->dialect;

    int64_t limit = session->time_limit_ms;
    shard_user user = {.is_read_only = !query_may_change(session->rights) ||
                                       (session->in_transaction && session->transaction.is_read_only),
                       .counts_found_rows =
                           job->dialect != SMEW_SQL_MYSQL || session->dialect->counts_found_rows,
                       .skips_foreign_keys = skips_foreign_keys(session),
                       .zone = zone_of(session),
                       .isolation = state->next_isolation ? state->next_isolation : state->isolation,
                       .cancelled = &session->run.cancelled,
                       .deadline = limit > 0 ? clock_micros() + limit * CLOCK_MILLISECOND : 0};
    client_start_statement(job->client, &user, job->dialect == SMEW_SQL_MYSQL);
    if (session->in_transaction)
        client_begin(job->client);
    else
        state->next_isolation = NULL;
    return SMEW_OK;
}

smew_status job_end(sharded_job *job, smew_status rc, smew_error *err) {
    query_statement *s = job->s;
    rc = client_end_statement(job->client, rc, err);
    if (!rc && !s->result && !job->has_declined) rc = job_give_outcome(job, err);
    buf_free(&job->returned);
    /* A MySQL client that hears of a deadlock takes its transaction for over, and its next BEGIN would
     * commit. */
    if (rc && job->dialect == SMEW_SQL_MYSQL && query_error_kind_of(err).mysql_number == SHARD_MYSQL_DEADLOCK)
        transaction_abandon(s->session);
    return rc;
}

smew_status sharded_refuse_mixing(smew_error *err) {
    err_fill(
        err, SMEW_INVALID, -1,
        "Not implemented Error: one transaction cannot write both to smew's own tables and to a backend");
    err_hint(err, "Commit the one before you write to the other.");
    return SMEW_INVALID;
}

smew_status job_check_writing(const sharded_job *job, smew_error *err) {
    const query_session *session = job->s->session;
    if (!query_may_change(session->rights))
        return err_set(err, SMEW_DENIED, -1, "a token with the rights \"%s\" cannot change tables",
                       query_rights_name(session->rights));
    return session->in_transaction && session->transaction.writes && !job->explanation
               ? sharded_refuse_mixing(err)
               : SMEW_OK;
}

smew_status job_check_keys(const shard_table *table, smew_error *err) {
    if (!table->write_fault) return SMEW_OK;
    return job_refuse(err, "the sharded table %.*s cannot be written: %s", STR_ARG(table->name),
                      table->write_fault);
}

/* ---- Statements ---- */

static bool is_unsharded(const sharded_job *job) {
    for (size_t i = 0; i < job->route.table_count; i++)
        if (job->route.tables[i].table->key) return false;
    return true;
}

static bool can_forward(const sharded_job *job) {
    const shard_routing *route = &job->route;
    const smew_sql_node *targets =
        smew_sql_child(smew_sql_child(job->parsed->tree, SMEW_SQL_NODE_SELECT), SMEW_SQL_NODE_TARGETS);
    if (targets && !targets->child) return false; /* a result cannot have rows and no columns */
    return route->is_confined && !route->names_other_tables &&
           job_dialect_of(job, shard_first(route->backends)) == job->dialect &&
           job_can_send(job, job->parsed->tree, route->backends);
}

static smew_status merge(sharded_job *job, smew_error *err) {
    const smew_sql_statement *parsed = job->parsed;
    if (parsed->parameter_count) return job_decline(job);
    if (parsed->tree->kind != SMEW_SQL_NODE_QUERY ||
        smew_sql_child(smew_sql_child(parsed->tree, SMEW_SQL_NODE_SELECT), SMEW_SQL_NODE_INTO))
        return job->explanation ? job_refuse(err, "only the query in this statement can be explained")
                                : merge_statement(job->s, parsed, err);
    return job->explanation ? merge_explain(job->s, parsed, parsed->tree, err)
                            : merge_select(job->s, parsed, false, err);
}

static bool names_a_key(const sharded_job *job, const smew_sql_node *node) {
    for (size_t i = 0; node->kind == SMEW_SQL_NODE_NAME && i < job->route.table_count; i++) {
        const shard_column *key = job->route.tables[i].table->key;
        if (key && str_equal_fold(key->name, job_name(job, node))) return true;
    }
    for (const smew_sql_node *child = node->child; child; child = child->next)
        if (names_a_key(job, child)) return true;
    return false;
}

/* Whether it could leave a row on a shard that is not the row's. */
static bool may_misplace_rows(const sharded_job *job, const smew_sql_node *node) {
    if (node->kind == SMEW_SQL_NODE_ASSIGNMENT && names_a_key(job, node->child)) return true;
    const smew_sql_node *into = smew_sql_child(node, SMEW_SQL_NODE_INTO);
    const shard_routed_table *filled = job_routed(job, smew_sql_child(into, SMEW_SQL_NODE_TABLE));
    if (node->kind == SMEW_SQL_NODE_MERGE || (into && (!filled || filled->table->key))) return true;
    for (const smew_sql_node *child = node->child; child; child = child->next)
        if (may_misplace_rows(job, child)) return true;
    return false;
}

/* A statement that changes several tables, or one inside WITH, can only go to the shards as it is. */
static smew_status write_several(sharded_job *job, smew_error *err) {
    const shard_routing *route = &job->route;
    const smew_sql_node *tree = job->parsed->tree;
    shard_set each = route->is_confined ? route->backends : route->is_local_to_each ? route->each : 0;
    if (!each || route->names_other_tables || may_misplace_rows(job, tree) ||
        cluster_speaking(job->cluster, each, job->dialect) != each || !job_can_send(job, tree, each)) {
        if (tree->kind == SMEW_SQL_NODE_MERGE)
            return job_refuse(err, "MERGE needs unsharded tables on one backend");
        return job_refuse(err,
                          "a change to several tables, or one inside WITH, must stay within a shard, and can "
                          "neither insert into a sharded table nor assign a shard key");
    }
    for (size_t i = 0; i < route->table_count; i++)
        if (job_check_keys(route->tables[i].table, err)) return shard_failure(err);
    if (!shard_is_several(each)) return job_forward(job, shard_first(each), true, err);
    return job->parsed->parameter_count ? job_decline(job)
                                        : job_write_whole(job, each, &(job_spelling){0}, err);
}

static smew_status write_mapped(sharded_job *job, const shard_routed_table *target, smew_error *err) {
    smew_sql_node_kind kind = job->parsed->tree->kind;
    if (job_check_writing(job, err)) return shard_failure(err);
    if (is_unsharded(job) && can_forward(job))
        return job_forward(job, shard_first(job->route.backends), true, err);
    if (!target || job->route.has_nested_change || kind == SMEW_SQL_NODE_MERGE)
        return write_several(job, err);
    if (target->table->key && kind == SMEW_SQL_NODE_UPDATE && job_check_keys(target->table, err))
        return shard_failure(err);
    return kind == SMEW_SQL_NODE_INSERT ? job_insert(job, target->table, err) : job_change(job, target, err);
}

/* DuckDB does not know a backend's own function, and cannot say why it was asked. */
static void explain_function(const sharded_job *job, smew_error *err) {
    const smew_sql_node *forbidden = shard_find_forbidden(job->cluster, job->dialect, job->parsed->tree);
    if (forbidden && (strstr(err->message, "unction") || strstr(err->message, "Type with name")))
        err_hint(err, "A backend is sent only the built-in functions and types on smew's list.");
}

static smew_status run_routed(sharded_job *job, smew_error *err) {
    const smew_sql_node *tree = job->parsed->tree;
    bool is_change = tree->kind == SMEW_SQL_NODE_INSERT || tree->kind == SMEW_SQL_NODE_UPDATE ||
                     tree->kind == SMEW_SQL_NODE_DELETE || tree->kind == SMEW_SQL_NODE_MERGE;
    const smew_sql_node *target = is_change ? job_target(job) : NULL;
    const shard_routed_table *routed = job_routed(job, target);
    bool writes_mapped = routed || (is_change && !target) || job->route.has_nested_change;
    smew_status rc;
    if (writes_mapped)
        rc = write_mapped(job, routed, err);
    else if (tree->kind == SMEW_SQL_NODE_QUERY && can_forward(job))
        rc = job_forward(job, shard_first(job->route.backends), false, err);
    else
        rc = merge(job, err);
    if (rc && !*err->hint) explain_function(job, err);
    if (writes_mapped)
        job->s->head.kind = SMEW_SQL_DESCRIBE; /* to the session: none of its own tables was written */
    return rc;
}

static smew_status give_explanation(query_statement *s, const buf *lines, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "FROM (VALUES ('', '', '')");
    for (const str *line = BUF_ITEMS(*lines, str); line < BUF_ITEMS(*lines, str) + BUF_COUNT(*lines, str);
         line += 2)
        sqlbuf_format(&sql, ", ('forward', $s, $s)", line[0], line[1]);
    sqlbuf_raw(&sql, ") AS plan (step, backend, sql) OFFSET 1");
    return dialect_give_sql(s, &sql, err);
}

static bool names_mapped_table(const shard_cluster *cluster, smew_sql_dialect dialect,
                               const smew_sql_node *node) {
    if (node->kind == SMEW_SQL_NODE_TABLE && shard_map_of(cluster, dialect, node->child)) return true;
    for (const smew_sql_node *child = node->child; child; child = child->next)
        if (names_mapped_table(cluster, dialect, child)) return true;
    return false;
}

bool sharded_may_take(const query_session *session, const smew_sql_statement *parsed) {
    return state_of(session) && parsed->tree && parsed->tree->kind != SMEW_SQL_NODE_DESCRIBE &&
           names_mapped_table(store_cluster(session->store), parsed->dialect, parsed->tree);
}

/* A string that was declared a float or a char(n) would not compare as the key's type does. */
static bool has_odd_parameter(const sharded_job *job) {
    for (size_t i = 0; i < job->declared_count && i < job->constants.count; i++)
        if (job->constants.values[i].type == SMEW_SQL_VALUE_STRING &&
            (dialect_is_between(job->declared[i], DIALECT_FLOAT, DIALECT_DOUBLE) ||
             job->declared[i].oid == PG_BPCHAR))
            return true;
    return false;
}

static smew_status check_explain(const smew_sql_node *explain, smew_error *err) {
    if (!explain->child->next) return SMEW_OK;
    return job_refuse(err, "EXPLAIN takes no options, such as ANALYZE, for tables on backends");
}

static smew_status take_statement(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    if (!state_of(s->session)) return SMEW_OK;
    smew_status rc = sharded_define(s, parsed, err);
    if (rc || s->result || !sharded_may_take(s->session, parsed)) return rc;
    if (parsed->parameter_count && !s->binding)
        return err_set(err, SMEW_INVALID, -1, "the statement has parameters, and was given no values");
    smew_sql_statement inner = *parsed;
    buf explanation = {0};
    bool is_explained = parsed->tree->kind == SMEW_SQL_NODE_EXPLAIN;
    if (is_explained) inner.tree = job_last_child(parsed->tree);
    sharded_job job;
    if ((is_explained && check_explain(parsed->tree, err)) || job_start(&job, s, &inner, err))
        return shard_failure(err);
    if (is_explained) job.explanation = &explanation;
    if (s->binding) job.declared = s->binding->declared, job.declared_count = s->binding->declared_count;

    rc = shard_route(job.client, &inner, &job.constants, &s->memory, &job.route, err);
    bool declines = !rc && (!job.route.table_count ||
                            (parsed->parameter_count && (is_explained || has_odd_parameter(&job))));
    if (!rc) rc = declines ? job_decline(&job) : run_routed(&job, err);
    if (!rc && is_explained && !s->result && !job.has_declined) rc = give_explanation(s, &explanation, err);
    buf_free(&explanation);
    return job_end(&job, rc, err);
}

/* ---- Describing ---- */

static smew_status read_description(sharded_job *job, const shard_reply *reply, query_description *out,
                                    smew_error *err) {
    arena *a = &job->s->memory;
    const shard_field *fields = shard_copy_fields(reply->fields, reply->field_count, a);
    dialect_column *columns = arena_raw(a, reply->field_count, sizeof *columns);
    dialect_type *parameters = arena_raw(a, out->parameter_count, sizeof *parameters);
    if (a->failed) return err_no_memory(err);
    for (size_t i = 0; i < reply->field_count; i++)
        columns[i] = (dialect_column){fields[i].name, sharded_type_of(&fields[i], job->dialect),
                                      fields[i].table, fields[i].origin};
    for (size_t i = 0; i < out->parameter_count; i++) {
        dialect_type inferred = i < reply->parameter_count
                                    ? pg_dialect_type(pg_type_with_oid(reply->parameter_types[i]))
                                    : (dialect_type){0};
        parameters[i] = inferred.kind ? inferred : out->parameters[i];
    }
    *out = (query_description){parameters, out->parameter_count, columns, reply->field_count};
    return SMEW_OK;
}

static smew_status describe_on(sharded_job *job, shard_set backends, query_description *out,
                               smew_error *err) {
    const uint32_t *types = job_parameter_types(job);
    if (!types) return err_no_memory(err);
    sqlbuf sql = {0};
    const char *text;
    shard_link *link = NULL;
    smew_status rc =
        job_spell(job, job->parsed->tree, &(job_spelling){job->dialect, .keeps_parameters = true}, &sql, err);
    if (!rc) rc = sqlbuf_finish(&sql, &text, err);
    if (!rc) rc = shard_take_to_describe(job->client, backends, &link, err);
    if (!rc) rc = link_describe(link, buf_str(&sql.text), types, job->parsed->parameter_count, err);
    if (!rc) rc = read_description(job, link_reply(link), out, err);
    shard_give_back(job->client, link);
    sqlbuf_free(&sql);
    return rc;
}

smew_status sharded_describe(query_statement *s, const smew_sql_statement *parsed,
                             const dialect_type *declared, size_t count, query_description *out,
                             bool *is_described, smew_error *err) {
    static const dialect_column plan[] = {{.name = STR("step"), {DIALECT_TEXT}},
                                          {.name = STR("backend"), {DIALECT_TEXT}},
                                          {.name = STR("sql"), {DIALECT_TEXT}}};
    *is_described = sharded_may_take(s->session, parsed);
    if (!*is_described) return SMEW_OK;
    sharded_job job;
    s->head.kind = parsed->about.kind;
    if (job_start(&job, s, parsed, err)) return shard_failure(err);
    if (parsed->tree->kind == SMEW_SQL_NODE_EXPLAIN) {
        out->columns = plan;
        out->column_count = COUNT_OF(plan);
        return SMEW_OK;
    }
    job.declared = declared;
    job.declared_count = count;
    if (shard_route(job.client, parsed, NULL, &s->memory, &job.route, err)) return shard_failure(err);
    shard_set able = job.route.table_count && !job.route.names_other_tables ? ~(shard_set)0 : 0;
    for (size_t i = 0; i < job.route.table_count; i++) able &= job.route.tables[i].table->map->backends;
    able = cluster_speaking(job.cluster, able, job.dialect);
    if (able && job_can_send(&job, parsed->tree, able)) return describe_on(&job, able, out, err);
    *is_described = job.route.table_count && parsed->tree->kind != SMEW_SQL_NODE_QUERY &&
                    !smew_sql_child(parsed->tree, SMEW_SQL_NODE_RETURNING);
    s->has_stand_ins = true;
    return SMEW_OK;
}

/* A stand-in has no rows, so it must never serve a statement that runs. */
static bool stand_in(dialect_translator *t, const str *names, size_t count, str *query) {
    query_statement *s = dialect_statement_of(t);
    bool is_default =
        count == 1 || (count == 2 && shard_is_default_schema(query_dialect(s->session), names[0]));
    const shard_map *map = state_of(s->session) && is_default
                               ? cluster_find_map(store_cluster(s->store), names[count - 1])
                               : NULL;
    if (!map) return false;
    const shard_table *table;
    smew_error err;
    *query = STR("SELECT 1");
    dialect_use_once(t);
    if (!s->has_stand_ins) {
        dialect_fail(t, NULL, "Not implemented Error: %.*s is on a backend, and cannot be used in this place",
                     STR_ARG(map->name));
    } else if (shard_describe(sharded_client(s->session), map, &table, &err)) {
        dialect_fail(t, NULL, "%s", err.message);
    } else {
        for (size_t i = 0; i < table->column_count; i++)
            *query = dialect_sql(
                t, "$q$q CAST(NULL AS $q) AS $i", i ? *query : STR("SELECT"), i ? STR(",") : STR(""),
                sharded_engine_type(table, &table->columns[i], &s->memory), table->columns[i].name);
    }
    return true;
}

const dialect_plugin sharded_plugin = {.in_mysql = true,
                                       .in_postgresql = true,
                                       .state_size = sizeof(sharded_state),
                                       .close = close_state,
                                       .statement = take_statement,
                                       .relation = stand_in};

/* ---- Transactions ---- */

/* The dialects' own plugins take SET, and give every level a snapshot of DuckDB's, so this looks first. */
static void watch_isolation(query_statement *s, const smew_sql_statement *parsed) {
    sharded_state *state = state_of(s->session);
    smew_sql_kind kind = s->head.kind;
    bool resets = (kind == SMEW_SQL_RESET || kind == SMEW_SQL_DISCARD) &&
                  (strcasestr(s->text.ptr, "ALL") || strcasestr(s->text.ptr, "isolation"));
    if (resets) state->isolation = NULL;
    if ((kind != SMEW_SQL_SET && kind != SMEW_SQL_BEGIN) || !strcasestr(s->text.ptr, "isolation")) return;
    bool is_lasting = strcasestr(s->text.ptr, "default_") || strcasestr(s->text.ptr, "session") ||
                      (parsed->dialect == SMEW_SQL_MYSQL && strcasestr(s->text.ptr, "_isolation") &&
                       !strstr(s->text.ptr, "@@"));
    static const char *const levels[][2] = {{"uncommitted", "READ UNCOMMITTED"},
                                            {"committed", "READ COMMITTED"},
                                            {"repeatable", "REPEATABLE READ"}};
    for (size_t i = COUNT_OF(levels); i--;)
        if (strcasestr(s->text.ptr, levels[i][0]))
            *(is_lasting ? &state->isolation : &state->next_isolation) = levels[i][1];
}

static smew_status watch_constraints(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    smew_sql_lexer lexer = smew_sql_lex(parsed->dialect, s->text.ptr, s->text.len);
    smew_sql_next_token(&lexer);
    if (!smew_sql_token_is(smew_sql_next_token(&lexer), "CONSTRAINTS")) return SMEW_OK;
    if (!smew_sql_token_is(smew_sql_next_token(&lexer), "ALL"))
        return job_refuse(err, "with backends, SET CONSTRAINTS takes only ALL");
    sharded_job job;
    if (job_start(&job, s, parsed, err)) return shard_failure(err);
    return client_set_constraints(job.client, smew_sql_token_is(smew_sql_next_token(&lexer), "DEFERRED"),
                                  err);
}

static smew_status watch_settings(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    if (!state_of(s->session)) return SMEW_OK;
    watch_isolation(s, parsed);
    bool may_defer =
        s->head.kind == SMEW_SQL_SET && parsed->dialect == SMEW_SQL_POSTGRESQL && s->session->in_transaction;
    return may_defer ? watch_constraints(s, parsed, err) : SMEW_OK;
}

const dialect_plugin sharded_watcher = {.in_mysql = true, .in_postgresql = true, .statement = watch_settings};

bool sharded_has_written(const query_session *session) {
    const shard_client *client = sharded_client(session);
    return client && client_has_written(client);
}

smew_status sharded_commit(query_session *session, smew_error *err) {
    shard_client *client = sharded_client(session);
    if (!client) return SMEW_OK;
    if (!client_has_written(client) || !session->transaction.writes) return client_commit(client, err);
    client_rollback(client);
    return sharded_refuse_mixing(err);
}

void sharded_roll_back(query_session *session) {
    sharded_state *state = state_of(session);
    if (state) state->next_isolation = NULL;
    if (state && state->client) client_rollback(state->client);
}

smew_status sharded_add_savepoint(query_session *session, unsigned *out, smew_error *err) {
    sharded_state *state = state_of(session);
    if (state && open_state(state, session, err)) return shard_failure(err);
    *out = state ? client_add_savepoint(state->client) : 0;
    return SMEW_OK;
}

smew_status sharded_leave_savepoint(query_session *session, unsigned savepoint, bool undoes,
                                    smew_error *err) {
    if (!savepoint) return SMEW_OK;
    return (undoes ? client_return_to : client_release)(sharded_client(session), savepoint, err);
}
