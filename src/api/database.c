/* database.c: databases and connections. */
#include <stdlib.h>
#include <sys/stat.h>

#include "api/api.h"
#include "base/file.h"
#include "ingest/writers.h"

struct smew_db {
    store *store;
    bool is_file;
    struct stat file;
    size_t holders; /* the caller's handle, and each connection */
    smew_db *next;
};

/* A file's lock does not keep out the process that holds it, and two writers would corrupt the file. So this
 * list is global, as the locks are. Its mutex also guards `holders`. */
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static smew_db *open_databases;

const char *smew_version(void) { return SMEW_VERSION; }

static bool is_open(const struct stat *file) {
    for (const smew_db *db = open_databases; db; db = db->next)
        if (db->is_file && file_is_same(&db->file, file)) return true;
    return false;
}

static smew_status open_once(smew_db *db, const store_options *options, smew_error *err) {
    bool on_disk = strcmp(options->path, ":memory:") != 0;
    if (on_disk && stat(options->path, &db->file) == 0 && is_open(&db->file)) {
        err_fill(err, SMEW_BUSY, -1, "this process has the database \"%s\" open already", options->path);
        err_hint(err, "Share that handle, and call smew_connect for each thread.");
        return SMEW_BUSY;
    }
    smew_status rc = writers_open_store(options, &db->store, err);
    if (rc) return rc;
    db->is_file = on_disk && stat(options->path, &db->file) == 0;
    db->holders = 1;
    db->next = open_databases;
    open_databases = db;
    return SMEW_OK;
}

smew_status smew_open(const char *path, const smew_options *options, smew_db **out, smew_error *err) {
    *out = NULL;
    if (!path || !*path) return err_set(err, SMEW_INVALID, -1, "a database needs a path, or \":memory:\"");
    smew_options given = options ? *options : (smew_options){0};
    store_options chosen = {.path = path,
                            .read_only = given.read_only,
                            .threads = given.threads,
                            .memory_limit = given.memory_limit};
    smew_db *db = calloc(1, sizeof *db);
    if (!db) return err_no_memory(err);
    pthread_mutex_lock(&open_lock);
    smew_status rc = open_once(db, &chosen, err);
    pthread_mutex_unlock(&open_lock);
    if (rc) free(db);
    if (!rc) *out = db;
    return rc;
}

void smew_close(smew_db *db) {
    if (!db) return;
    pthread_mutex_lock(&open_lock);
    if (--db->holders == 0) {
        store_close(db->store);
        smew_db **link = &open_databases;
        while (*link != db) link = &(*link)->next;
        *link = db->next;
        free(db);
    }
    pthread_mutex_unlock(&open_lock);
}

smew_status smew_connect(smew_db *db, smew_connection **out, smew_error *err) {
    *out = NULL;
    query_session *session;
    smew_status rc = query_session_open(db->store, &session, err);
    if (rc) return rc;
    if (!(*out = malloc(sizeof **out))) {
        query_session_close(session);
        return err_no_memory(err);
    }
    **out = (smew_connection){.db = db, .session = session};
    pthread_mutex_lock(&open_lock);
    db->holders++;
    pthread_mutex_unlock(&open_lock);
    return SMEW_OK;
}

void smew_disconnect(smew_connection *con) {
    if (!con) return;
    if (con->streaming) api_orphan_result(con->streaming);
    query_session_close(con->session);
    smew_close(con->db);
    free(con);
}

void smew_interrupt(smew_connection *con) { query_interrupt(con->session); }

duckdb_connection smew_duckdb_connection(smew_connection *con) {
    con->is_lent = true;
    return query_lend_connection(con->session);
}

smew_status api_claim(smew_connection *con, smew_error *err) {
    if (con->streaming) {
        err_fill(err, SMEW_INVALID, -1, "the connection is still streaming a result");
        err_hint(err, "Read it to its end, free it, or use another connection.");
        return SMEW_INVALID;
    }
    if (con->is_lent) query_catch_up(con->session);
    return SMEW_OK;
}
