#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "shard/client_internal.h"
#include "shard/driver.h"

smew_status shard_client_open(shard_cluster *cluster, shard_client **out, smew_error *err) {
    shard_client *client = *out = calloc(1, sizeof *client + cluster->backend_count * sizeof(client_branch));
    if (!client) return err_no_memory(err);
    client->cluster = cluster;
    client->user.client = ++cluster->last_number;
    return SMEW_OK;
}

void shard_client_close(shard_client *client) {
    if (!client) return;
    client_rollback(client);
    for (size_t i = 0; i < client->cluster->backend_count; i++)
        backend_forget_client(&client->cluster->backends[i], client->user.client);
    free(client);
}

shard_cluster *client_cluster(const shard_client *client) { return client->cluster; }

static bool is_mysql(const shard_client *client, unsigned backend) {
    return client->cluster->backends[backend].address.dialect == SMEW_SQL_MYSQL;
}

/* ---- Tables ---- */

static str unquote(smew_sql_dialect dialect, const smew_sql_node *name, char out[static SHARD_MAX_NAME]) {
    return (str){
        out, name->length > SHARD_MAX_NAME ? 0 : smew_sql_unquote(dialect, name->text, name->length, out)};
}

bool shard_is_default_schema(smew_sql_dialect dialect, str name) {
    return str_equal_fold(name, STR("main")) ||
           (dialect == SMEW_SQL_POSTGRESQL && str_equal_fold(name, STR("public")));
}

const shard_map *shard_map_of(const shard_cluster *cluster, smew_sql_dialect dialect,
                              const smew_sql_node *path) {
    char text[SHARD_MAX_NAME];
    const smew_sql_node *name = path ? path->child : NULL;
    if (name && name->next) {
        bool is_default = shard_is_default_schema(dialect, unquote(dialect, name, text));
        name = is_default && !name->next->next ? name->next : NULL;
    }
    return name ? cluster_find_map(cluster, unquote(dialect, name, text)) : NULL;
}

smew_status shard_describe(shard_client *client, const shard_map *map, const shard_table **out,
                           smew_error *err) {
    shard_cluster *cluster = client->cluster;
    size_t index = (size_t)(map - cluster->maps);
    shard_set pinned = client->has_defined ? schema_sources(cluster, map) & client->written : 0;
    if (!pinned) return schema_find(cluster, map, &cluster->slots[index], out, err);
    if (!client->own_tables &&
        !(client->own_tables = arena_alloc(&client->memory, cluster->map_count, sizeof(void *))))
        return err_no_memory(err);
    if (!(*out = client->own_tables[index]) &&
        schema_read(cluster, client->branches[shard_first(pinned)].link, map, &client->memory, out, err))
        return shard_failure(err);
    client->own_tables[index] = *out;
    return SMEW_OK;
}

void client_note_definition(shard_client *client) {
    client->has_defined = client->in_transaction;
    client->own_tables = NULL;
    cluster_forget_tables(client->cluster);
}

/* ---- Links ---- */

static void doom(shard_client *client, unsigned backend, const char *cause) {
    if (client->is_doomed) return;
    client->is_doomed = true;
    err_fill(&client->doom, SMEW_INVALID, -1, "the transaction was rolled back, because backend \"%s\" %s",
             client->cluster->backends[backend].address.name, cause);
}

static smew_status check_doom(const shard_client *client, smew_error *err) {
    if (!client->is_doomed) return SMEW_OK;
    *err = client->doom;
    err_hint(err, "End it with ROLLBACK.");
    return shard_failure(err);
}

void client_put_branch(const shard_client *client, unsigned backend, const char *verb, const char *rest,
                       sqlbuf *sql) {
    char suffix[NUMBER_TEXT_MAX];
    sqlbuf_format(sql, "$q ", str_of(verb));
    coordinator_put_branch(sql, client->cluster->backends[backend].address.dialect, str_of(client->id),
                           (str){suffix, number_write_integer(suffix, backend)});
    sqlbuf_trusted(sql, str_of(rest));
}

static smew_status take_from_pool(shard_client *client, unsigned index, shard_link **out, smew_error *err) {
    shard_backend *backend = &client->cluster->backends[index];
    if (backend->arrears && recovery_catch_up(client->cluster, backend, err)) return shard_failure(err);
    return backend_take(backend, &client->user, out, err);
}

/* MySQL needs the id at the start, before anyone knows whether two backends will be written. */
static void name_transaction(shard_client *client) {
    shard_cluster *cluster = client->cluster;
    smew_error ignored;
    client->has_log = !coordinator_open_log(cluster, DECISIONS_CREATE, &ignored);
    snprintf(client->id, sizeof client->id, COORDINATOR_PREFIX "%s-%016" PRIx64 "-%" PRIx64,
             client->has_log ? decisions_coordinator(cluster->log) : "none", cluster->run,
             ++cluster->last_number);
}

static smew_status join(shard_client *client, unsigned backend, smew_error *err) {
    bool may_span = client->cluster->backend_count > 1 && !client->user.is_read_only;
    if (may_span && !*client->id) name_transaction(client);
    shard_link *link;
    if (take_from_pool(client, backend, &link, err)) return shard_failure(err);
    bool is_xa = may_span && is_mysql(client, backend);
    sqlbuf sql = {0};
    if (is_xa)
        client_put_branch(client, backend, "XA START", "", &sql);
    else
        sqlbuf_raw(&sql, "BEGIN");
    if (link_run_built(link, &sql, err) || (client->constraints && !is_mysql(client, backend) &&
                                            link_run(link, str_of(client->constraints), err))) {
        link_spoil(link);
        backend_give_back(link);
        return shard_failure(err);
    }
    client->branches[backend] = (client_branch){.link = link};
    client->joined |= shard_only(backend);
    if (is_xa) client->in_xa |= shard_only(backend);
    return SMEW_OK;
}

/* The savepoint 0 is the statement's. */
static smew_status run_savepoint(shard_client *client, unsigned backend, const char *verb, unsigned savepoint,
                                 smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "$q smew_$d", str_of(verb), (int64_t)savepoint);
    shard_link *link = client->branches[backend].link;
    link_watch(link, NULL, 0);
    smew_status rc = link_run_built(link, &sql, err);
    if (rc) doom(client, backend, link_is_spoiled(link) ? "lost its connection" : "lost a savepoint");
    return rc;
}

/* A backend is sent a savepoint only when it is next used. */
static smew_status update_branch(shard_client *client, unsigned backend, smew_error *err) {
    client_branch *branch = &client->branches[backend];
    while (branch->savepoints < client->savepoints)
        if (run_savepoint(client, backend, "SAVEPOINT", ++branch->savepoints, err)) return shard_failure(err);
    bool needs_guard = client->survives_failure && !client->owns_transaction &&
                       (client->is_atomic || !is_mysql(client, backend));
    if (needs_guard && !(client->guarded & shard_only(backend))) {
        if (run_savepoint(client, backend, "SAVEPOINT", 0, err)) return shard_failure(err);
        client->guarded |= shard_only(backend);
    }
    link_watch(branch->link, &client->user, 0);
    if (!link_follow_user(branch->link, &client->user, err)) return SMEW_OK;
    shard_give_back(client, branch->link);
    return shard_failure(err);
}

smew_status shard_take(shard_client *client, unsigned backend, shard_link **out, smew_error *err) {
    *out = NULL;
    if (!client->in_transaction) return take_from_pool(client, backend, out, err);
    smew_status rc = check_doom(client, err);
    if (!rc && !(client->joined & shard_only(backend))) rc = join(client, backend, err);
    if (!rc) rc = update_branch(client, backend, err);
    if (!rc) *out = client->branches[backend].link;
    return rc;
}

static smew_status refuse_without_log(shard_client *client, smew_error *err) {
    if (!coordinator_open_log(client->cluster, DECISIONS_CREATE, err))
        err_fill(err, SMEW_BUSY, -1, "the decision log was not available when the transaction began");
    err_prefix(err, "cannot write to two backends at once: ");
    return shard_failure(err);
}

smew_status shard_take_to_write(shard_client *client, unsigned backend, shard_link **out, smew_error *err) {
    *out = NULL;
    if (client->user.is_read_only)
        return err_set(err, SMEW_INVALID, -1, "cannot write in a read-only transaction");
    if (shard_is_several(client->written | shard_only(backend)) && !client->has_log)
        return refuse_without_log(client, err);
    if (shard_take(client, backend, out, err)) return shard_failure(err);
    if (client->in_transaction) client->written |= shard_only(backend);
    return SMEW_OK;
}

smew_status shard_take_any(shard_client *client, shard_set backends, shard_link **out, smew_error *err) {
    shard_set usable = backends & client->joined;
    for (shard_set rest = backends; rest && !usable; rest &= rest - 1)
        if (!client->cluster->backends[shard_first(rest)].is_down) usable = rest;
    return shard_take(client, shard_first(usable ? usable : backends), out, err);
}

smew_status shard_take_to_describe(shard_client *client, shard_set backends, shard_link **out,
                                   smew_error *err) {
    shard_set pinned = client->has_defined ? backends & client->written : 0;
    return pinned ? shard_take(client, shard_first(pinned), out, err)
                  : cluster_take_any(client->cluster, backends, out, err);
}

void shard_give_back(shard_client *client, shard_link *link) {
    if (!link) return;
    unsigned backend = link->backend->index;
    if (client->branches[backend].link != link) return backend_give_back(link);
    smew_error err;
    /* Stopping the statement could abort the branch, so its rows are read. */
    if (link_skip_rows(link, &err) == SMEW_LIMIT) link_spoil(link);
    if (link->error_number == SHARD_MYSQL_DEADLOCK) doom(client, backend, "found a deadlock");
    if (link->is_spoiled) doom(client, backend, "lost its connection");
}

/* ---- Statements ---- */

void client_start_statement(shard_client *client, const shard_user *user, bool survives_failure) {
    uint64_t self = client->user.client;
    client->user = *user;
    client->user.client = self;
    client->survives_failure = survives_failure;
}

void client_make_atomic(shard_client *client) {
    client->is_atomic = true;
    client->owns_transaction |= !client->in_transaction;
    client->in_transaction = true;
}

static void end_guards(shard_client *client, bool has_failed) {
    smew_error ignored;
    for (; client->guarded && !client->is_doomed; client->guarded &= client->guarded - 1) {
        unsigned backend = shard_first(client->guarded);
        if (has_failed && run_savepoint(client, backend, "ROLLBACK TO SAVEPOINT", 0, &ignored)) break;
        /* MySQL replaces a savepoint of the same name, where PostgreSQL would pile them up. */
        if (!is_mysql(client, backend) && run_savepoint(client, backend, "RELEASE SAVEPOINT", 0, &ignored))
            break;
    }
    client->guarded = 0;
}

smew_status client_end_statement(shard_client *client, smew_status rc, smew_error *err) {
    bool owns_transaction = client->owns_transaction;
    client->is_atomic = client->owns_transaction = false;
    end_guards(client, rc);
    if (!owns_transaction) return rc ? rc : check_doom(client, err);
    if (!rc) return client_commit(client, err);
    client_rollback(client);
    return rc;
}

/* ---- Transactions ---- */

void client_begin(shard_client *client) { client->in_transaction = true; }
bool client_is_in_transaction(const shard_client *client) { return client->in_transaction; }
bool client_has_written(const shard_client *client) { return client->written; }

void client_end_transaction(shard_client *client) {
    for (; client->joined; client->joined &= client->joined - 1) {
        client_branch *branch = &client->branches[shard_first(client->joined)];
        backend_give_back(branch->link);
        branch->link = NULL;
    }
    if (client->has_defined) cluster_forget_tables(client->cluster);
    arena_free(&client->memory);
    *client = (shard_client){.cluster = client->cluster, .user = client->user};
}

smew_status client_set_constraints(shard_client *client, bool are_deferred, smew_error *err) {
    client->constraints = are_deferred ? "SET CONSTRAINTS ALL DEFERRED" : "SET CONSTRAINTS ALL IMMEDIATE";
    smew_status rc = SMEW_OK;
    for (shard_set rest = cluster_speaking(client->cluster, client->joined, SMEW_SQL_POSTGRESQL); rest && !rc;
         rest &= rest - 1) {
        shard_link *link;
        rc = shard_take(client, shard_first(rest), &link, err);
        if (!rc) rc = link_run(link, str_of(client->constraints), err);
        shard_give_back(client, link);
    }
    return rc;
}

unsigned client_add_savepoint(shard_client *client) { return ++client->savepoints; }

static smew_status leave_savepoints(shard_client *client, const char *verb, unsigned savepoint, unsigned kept,
                                    smew_error *err) {
    if (check_doom(client, err)) return shard_failure(err);
    client->savepoints = kept;
    for (shard_set rest = client->joined; rest; rest &= rest - 1) {
        client_branch *branch = &client->branches[shard_first(rest)];
        if (branch->savepoints < savepoint) continue;
        branch->savepoints = kept;
        if (run_savepoint(client, shard_first(rest), verb, savepoint, err)) return shard_failure(err);
    }
    return SMEW_OK;
}

smew_status client_return_to(shard_client *client, unsigned savepoint, smew_error *err) {
    client->own_tables = NULL;
    return leave_savepoints(client, "ROLLBACK TO SAVEPOINT", savepoint, savepoint, err);
}

smew_status client_release(shard_client *client, unsigned savepoint, smew_error *err) {
    return leave_savepoints(client, "RELEASE SAVEPOINT", savepoint, savepoint - 1, err);
}
