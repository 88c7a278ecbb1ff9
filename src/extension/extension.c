#include "extension/extension.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "ingest/writers.h"

#define API_VERSION "v1.5.6"

/* Global, since the process's exit has to find them. */
static struct {
    pthread_mutex_t lock;
    extension *first;
    pid_t process; /* whose exit is watched; only its main thread uses this */
} loaded = {.lock = PTHREAD_MUTEX_INITIALIZER};

smew_status extension_enter(extension *e, query_session **out, smew_error *err) {
    *out = NULL;
    pthread_mutex_lock(&e->lock);
    return query_session_open(e->store, out, err);
}

static bool has_work(extension *e) {
    return servers_are_running(&e->servers) ||
           (store_annex_of(e->store)->writers && writers_count(e->store).queued_loads);
}

/* The caller's own connection keeps the database, and so `e`, alive throughout. */
void extension_leave(extension *e, query_session *session) {
    query_session_close(session);
    if (!has_work(e)) {
        store_let_go(e->store);
        duckdb_disconnect(&e->hold);
    } else if (!e->hold) {
        duckdb_connect((duckdb_database)e->handle.wrapper, &e->hold);
    }
    pthread_mutex_unlock(&e->lock);
}

/* `hold` stays: to close the database could run a host's code, such as Python's, that has already ended. */
static void finish_work(extension *e) {
    if (pthread_mutex_trylock(&e->lock)) return;
    smew_error err;
    bool was_running;
    if (e->hold) {
        for (query_server_kind kind = 0; kind < QUERY_SERVER_COUNT && servers_are_running(&e->servers);
             kind++)
            if (e->servers.host.stop(&e->servers.host, kind, &was_running, &err)) terminal_report(&err);
        store_let_go(e->store);
        duckdb_query(e->hold, "CHECKPOINT", NULL); /* if it cannot, the log has every commit */
    }
    pthread_mutex_unlock(&e->lock);
}

static void *finish_all(void *unused) {
    pthread_mutex_lock(&loaded.lock);
    for (extension *e = loaded.first; e; e = e->next) finish_work(e);
    pthread_mutex_unlock(&loaded.lock);
    return unused;
}

/* On a new thread, since DuckDB's variables of this one may be gone. The child of a fork has nothing to end.
 */
static void at_exit(void *unused) {
    pthread_t thread;
    if (loaded.process == getpid() && !pthread_create(&thread, NULL, finish_all, unused))
        pthread_join(thread, NULL);
}

/* glibc's way to a thread_local destructor. The main thread's run first at exit, while by the time of an
 * atexit handler DuckDB has destroyed its statics, and a query crashes. */
int call_at_thread_exit(void (*run)(void *), void *argument,
                        void *in_library) __asm__("__cxa_thread_atexit_impl");

void extension_watch_for_exit(void) {
    if (gettid() != getpid() || loaded.process) return;
    loaded.process = getpid();
    call_at_thread_exit(at_exit, NULL, &loaded);
}

static void enlist(extension *e) {
    pthread_mutex_lock(&loaded.lock);
    e->next = loaded.first;
    loaded.first = e;
    pthread_mutex_unlock(&loaded.lock);
}

static void free_extension(void *data) {
    extension *e = data, **link = &loaded.first;
    pthread_mutex_lock(&loaded.lock);
    while (*link != e) link = &(*link)->next;
    *link = e->next;
    pthread_mutex_unlock(&loaded.lock);
    store_close(e->store);
    arena_free(&e->servers.memory);
    free(e);
}

static void give_version(duckdb_function_info info, duckdb_data_chunk arguments, duckdb_vector output) {
    (void)info;
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(arguments); row++)
        duckdb_vector_assign_string_element(output, row, SMEW_VERSION);
}

/* DuckDB tells an extension that the database has closed only by freeing a function's data. So smew_version()
 * owns `e`, also after a failure. */
static smew_status hand_over(extension *e, duckdb_database database, smew_error *err) {
    enlist(e);
    extension_watch_for_exit();
    duckdb_scalar_function function = functions_start_scalar(NULL, "smew_version", 0, give_version);
    duckdb_scalar_function_set_extra_info(function, e, free_extension);
    duckdb_connection con = NULL;
    duckdb_connect(database, &con); /* with none, registering fails */
    smew_status rc = functions_register_scalar(con, function, err);
    duckdb_disconnect(&con);
    return rc;
}

static smew_status load(duckdb_extension_info info, duckdb_database lent, smew_error *err) {
    if (db_is_older()) /* where a load after an ALTER can invalidate the database */
        return err_set(err, SMEW_INVALID, -1, "smew needs DuckDB 2.0 or later, and this is %s",
                       duckdb_library_version());
    extension *e = malloc(sizeof *e);
    if (!e) return err_no_memory(err);
    *e = (extension){.guest = {extension_bind, extension_define}, .lock = PTHREAD_MUTEX_INITIALIZER};
    duckdb_database database;
    smew_status rc = extension_keep_database(info, lent, &e->handle, &database, err);
    if (rc) free(e);
    if (!rc) rc = hand_over(e, database, err);
    if (!rc) rc = store_open_guest(database, &e->guest, &e->store, err);
    if (rc) return rc;
    query_session *first = NULL; /* registers the functions, so it comes after the replay */
    rc = writers_replay(e->store, err);
    if (!rc) rc = query_session_open(e->store, &first, err);
    query_session_close(first);
    if (store_annex_of(e->store)->writers) store_let_go(e->store);
    return rc;
}

/* DuckDB finds this by the file's name. */
__attribute__((visibility("default"))) bool smew_init_c_api(duckdb_extension_info info,
                                                            struct duckdb_extension_access *access);

bool smew_init_c_api(duckdb_extension_info info, struct duckdb_extension_access *access) {
    const void *table = access->get_api(info, API_VERSION);
    duckdb_database lent = table ? (duckdb_database)access->get_database(info) : NULL;
    if (!lent) return false; /* DuckDB has noted why */
    smew_error err;
    if (!extension_take_api(table, &err) && !load(info, lent, &err)) return true;
    access->set_error(info, functions_message(&err));
    return false;
}
