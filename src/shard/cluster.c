#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "shard/coordinator.h"

#define CALM_PAUSE (5 * CLOCK_SECOND)
#define BUSY_PAUSE (500 * CLOCK_MILLISECOND)

static smew_status add_backend(shard_cluster *cluster, const char *url, smew_error *err) {
    shard_address a;
    if (shard_parse_url(str_of(url), &cluster->memory, &a, err)) return err->code;
    for (size_t i = 0; i < cluster->backend_count; i++) {
        const shard_address *known = &cluster->backends[i].address;
        if (!strcmp(known->name, a.name))
            return err_set(err, SMEW_INVALID, -1, "another is named \"%s\" too; add ?name=NAME", a.name);
        if (known->port == a.port && !strcmp(known->host, a.host) && !strcmp(known->database, a.database))
            return err_set(err, SMEW_INVALID, -1, "it is the same database as \"%s\"", known->name);
    }
    /* With the address in the log, another server under the same name cannot make a decision look complete.
     */
    buf name = {0};
    buf_printf(&name, "%s:%u/%s", a.host, a.port, a.database);
    uint32_t address = (uint32_t)smew_sql_hash(name.ptr, name.len);
    name.len = 0;
    buf_printf(&name, "%s@%08" PRIx32, a.name, address);
    unsigned index = (unsigned)cluster->backend_count++;
    cluster->participants[index] = buf_keep(&name, &cluster->memory).ptr;
    backend_init(&cluster->backends[index], &a, index);
    return SMEW_OK;
}

static smew_status add_map(shard_cluster *cluster, const char *text, smew_error *err) {
    shard_map *map = &cluster->maps[cluster->map_count];
    if (shard_parse_map(str_of(text), cluster->backends, cluster->backend_count, &cluster->memory, map, err))
        return err->code;
    if (cluster_find_map(cluster, map->name))
        return err_set(err, SMEW_INVALID, -1, "the table is mapped twice");
    cluster->slots[cluster->map_count++] = (schema_slot){.lock = PTHREAD_MUTEX_INITIALIZER};
    return SMEW_OK;
}

static smew_status read_options(shard_cluster *cluster, const shard_options *options, smew_error *err) {
    arena *a = &cluster->memory;
    if (options->url_count > SHARD_MAX_BACKENDS)
        return err_set(err, SMEW_LIMIT, -1, "there may be at most %d backends", SHARD_MAX_BACKENDS);
    cluster->backends = arena_alloc(a, options->url_count, sizeof *cluster->backends);
    cluster->participants = arena_alloc(a, options->url_count, sizeof *cluster->participants);
    cluster->maps = arena_alloc(a, options->map_count, sizeof *cluster->maps);
    cluster->slots = arena_alloc(a, options->map_count, sizeof *cluster->slots);
    if (options->log_path) cluster->log_path = arena_copy(a, str_of(options->log_path)).ptr;
    for (size_t i = 0; !a->failed && i < options->url_count; i++) {
        if (!add_backend(cluster, options->urls[i], err)) continue;
        err_prefix(err, "--backend number %zu: ", i + 1);
        return err->code;
    }
    for (size_t i = 0; !a->failed && i < options->map_count; i++) {
        if (strstr(options->maps[i], "://"))
            return err_set(err, SMEW_INVALID, -1, "--shard takes names of backends, and no URL");
        if (!add_map(cluster, options->maps[i], err)) continue;
        err_prefix(err, "--shard %.200s: ", options->maps[i]);
        return err->code;
    }
    return a->failed ? err_no_memory(err) : SMEW_OK;
}

smew_status cluster_open(const shard_options *options, shard_cluster **out, smew_error *err) {
    shard_cluster *cluster = *out = malloc(sizeof *cluster);
    if (!cluster) return err_no_memory(err);
    *cluster = (shard_cluster){.report = options->report,
                               .run = file_random_tag(),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .enum_lock = PTHREAD_MUTEX_INITIALIZER};
    clock_init_condition(&cluster->has_work);
    smew_status rc = read_options(cluster, options, err);
    if (rc) cluster_close(cluster);
    if (rc) *out = NULL;
    return rc;
}

void cluster_close(shard_cluster *cluster) {
    if (!cluster) return;
    cluster->is_stopping = true;
    coordinator_hand_off(cluster, 0);
    if (cluster->has_keeper) pthread_join(cluster->keeper, NULL);
    decisions_close(cluster->log);
    for (size_t i = 0; i < cluster->backend_count; i++) backend_close(&cluster->backends[i]);
    for (size_t i = 0; i < cluster->map_count; i++) schema_close(&cluster->slots[i]);
    arena_free(&cluster->memory);
    lookup_free(&cluster->enums);
    arena_free(&cluster->enum_names);
    free(cluster);
}

/* ---- The log and the keeper ---- */

smew_status coordinator_open_log(shard_cluster *cluster, decisions_mode mode, smew_error *err) {
    if (cluster->log) return SMEW_OK;
    if (!cluster->log_path) {
        err_fill(err, SMEW_INVALID, -1, "a database in memory has no decision log");
        err_hint(err, "Name one with --decision-log FILE.");
        return SMEW_INVALID;
    }
    decision_log *log = NULL;
    pthread_mutex_lock(&cluster->lock);
    smew_status rc = cluster->log ? SMEW_OK : decisions_open(cluster->log_path, mode, &log, err);
    if (log) cluster->log = log;
    pthread_mutex_unlock(&cluster->lock);
    for (size_t i = 0; log && i < cluster->backend_count; i++) cluster->backends[i].arrears++;
    return rc;
}

void coordinator_hand_off(shard_cluster *cluster, shard_set backends) {
    for (; backends; backends &= backends - 1) cluster->backends[shard_first(backends)].arrears++;
    pthread_mutex_lock(&cluster->lock);
    cluster->is_wanted = true;
    pthread_cond_signal(&cluster->has_work);
    pthread_mutex_unlock(&cluster->lock);
}

static void *keep(void *context) {
    shard_cluster *cluster = context;
    for (int64_t pause = BUSY_PAUSE;; pause = recovery_run(cluster) ? CALM_PAUSE : BUSY_PAUSE) {
        int64_t deadline = clock_micros() + pause;
        pthread_mutex_lock(&cluster->lock);
        while (!cluster->is_wanted && !clock_wait(&cluster->has_work, &cluster->lock, deadline)) continue;
        cluster->is_wanted = false;
        pthread_mutex_unlock(&cluster->lock);
        if (cluster->is_stopping) return NULL;
    }
}

smew_status cluster_start(shard_cluster *cluster, bool is_server, smew_error *err) {
    decisions_mode mode = is_server && cluster->backend_count > 1 ? DECISIONS_CREATE : DECISIONS_EXISTING;
    smew_status rc = cluster->log_path ? coordinator_open_log(cluster, mode, err) : SMEW_OK;
    if (rc && (is_server || rc != SMEW_BUSY)) return rc;
    if (is_server || cluster->log) recovery_run(cluster);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&cluster->keeper, NULL, keep, cluster);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    cluster->has_keeper = !failure;
    return failure ? err_set(err, SMEW_LIMIT, -1, "could not start a thread: %s", strerror(failure))
                   : SMEW_OK;
}

smew_status cluster_recover(shard_cluster *cluster, smew_error *err) {
    if (coordinator_open_log(cluster, DECISIONS_EXISTING, err)) return err->code;
    recovery_run(cluster);
    return SMEW_OK;
}

/* ---- Looking things up ---- */

size_t cluster_size(const shard_cluster *cluster) { return cluster->backend_count; }
shard_backend *cluster_backend(shard_cluster *cluster, unsigned index) { return &cluster->backends[index]; }

const shard_map *cluster_maps(const shard_cluster *cluster, size_t *count) {
    *count = cluster->map_count;
    return cluster->maps;
}

const shard_map *cluster_find_map(const shard_cluster *cluster, str name) {
    for (size_t i = 0; i < cluster->map_count; i++)
        if (str_equal_fold(cluster->maps[i].name, name)) return &cluster->maps[i];
    return NULL;
}

shard_set cluster_speaking(const shard_cluster *cluster, shard_set set, smew_sql_dialect dialect) {
    for (shard_set rest = set; rest; rest &= rest - 1)
        if (cluster->backends[shard_first(rest)].address.dialect != dialect)
            set &= ~shard_only(shard_first(rest));
    return set;
}

smew_status cluster_take_any(shard_cluster *cluster, shard_set set, shard_link **out, smew_error *err) {
    *out = NULL;
    while (set) {
        shard_set up = set;
        while (up && cluster->backends[shard_first(up)].is_down) up &= up - 1;
        unsigned index = shard_first(up ? up : set);
        if (!backend_take(&cluster->backends[index], &(shard_user){0}, out, err)) return SMEW_OK;
        set &= ~shard_only(index);
    }
    return err->code;
}

static bool ask_for_enum(shard_cluster *cluster, str name) {
    shard_set all = ~(shard_set)0 >> (SHARD_MAX_BACKENDS - cluster->backend_count),
              able = cluster_speaking(cluster, all, SMEW_SQL_POSTGRESQL);
    shard_link *link;
    smew_error ignored;
    if (!able || cluster_take_any(cluster, able, &link, &ignored)) return false;
    sqlbuf sql = {0};
    arena scratch = {0};
    shard_rows found;
    sqlbuf_format(&sql, "SELECT 1 FROM pg_type WHERE oid = to_regtype($s) AND typtype = 'e'", name);
    bool is_enum = !link_fetch(link, &sql, &scratch, &found, &ignored) && found.rows;
    arena_free(&scratch);
    backend_give_back(link);
    return is_enum;
}

bool cluster_has_enum(shard_cluster *cluster, str name) {
    enum { MOST_KEPT = 4096 };
    pthread_mutex_lock(&cluster->enum_lock);
    bool is_known = lookup_get(&cluster->enums, NULL, name);
    pthread_mutex_unlock(&cluster->enum_lock);
    if (is_known || !ask_for_enum(cluster, name)) return is_known;
    pthread_mutex_lock(&cluster->enum_lock);
    bool has_room = cluster->enums.count < MOST_KEPT && !lookup_get(&cluster->enums, NULL, name);
    str kept = has_room ? arena_copy(&cluster->enum_names, name) : (str){0};
    if (kept.len) (void)!lookup_add(&cluster->enums, NULL, kept, cluster); /* or it is asked for again */
    pthread_mutex_unlock(&cluster->enum_lock);
    return true;
}

void cluster_forget_tables(shard_cluster *cluster) {
    for (size_t i = 0; i < cluster->map_count; i++) schema_forget(&cluster->slots[i]);
}
