#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "store/db.h"
#include "store/ducklake/ducklake.h"
#include "store/extra_function.h"
#include "store/feed.h"
#include "store/findings.h"
#include "store/fit_function.h"
#include "store/guest.h"
#include "store/lake/lake.h"
#include "store/spill.h"
#include "store/voucher_file.h"
#include "store/workload.h"

enum { DUCKDB_HEADER_BYTES = 3 * 4096 };

struct store {
    duckdb_database database;
    char *path, *log_path, *folder;
    off_t created_size; /* of the empty file, if this store made it */
    struct shard_cluster *cluster;
    unsigned threads;
    uint64_t memory_limit;
    store_annex annex;
    _Atomic int64_t plan_counter;
    bool is_read_only;
    feed_desk feeds;
    char *real_path; /* NULL in memory */
    watch *watch;
    voucher_file vouchers;
    workload *workload;
    visit_book visits;
    lake_desk lake;
    ducklake_desk ducklake;
    struct query_guest *guest;
    store_visit hosts_visit; /* a guest's, which never ends */
};

static bool is_in_memory(const store_options *options) { return strcmp(options->path, ":memory:") == 0; }

/* 0 if it is missing. */
static off_t file_size(const char *path) {
    struct stat info;
    return path && stat(path, &info) == 0 ? info.st_size : 0;
}

char *store_choose_spill_folder(const store_options *options) {
    const char *temporary = getenv("TMPDIR");
    return options->lake.url ? strdup(temporary && *temporary ? temporary : "/tmp")
                             : file_folder_of(options->path);
}

/* Several processes may use one lake from one folder. */
static void spill_apart(duckdb_config config, const char *folder) {
    buf path = {0};
    buf_printf(&path, "%s/smew-%016" PRIx64 ".tmp", folder, file_random_tag());
    duckdb_set_config(config, "temp_directory", buf_cstr(&path));
    buf_free(&path);
}

/* With backends, the limit also has to hold the rows that they send, and the program itself. */
static uint64_t share_of_duckdb(const store_options *options) {
    uint64_t limit = options->memory_limit, others = options->cluster ? limit / 8 + (80 << 20) : 0;
    return limit - (others < limit / 2 ? others : limit / 2);
}

static smew_status open_database(const store_options *options, const char *folder, duckdb_database *out,
                                 smew_error *err) {
    if (db_is_older() &&
        !is_in_memory(options)) { /* where a load after an ALTER can invalidate the database */
        err_fill(err, SMEW_INVALID, -1, "this smew runs on DuckDB %s, so it opens only lakes",
                 duckdb_library_version());
        err_hint(err, "Name one with --lake, or use the ordinary build of smew.");
        return SMEW_INVALID;
    }
    duckdb_config config;
    if (duckdb_create_config(&config)) return err_no_memory(err);
    char text[32];
    /* A default 2.0 file does not open in DuckDB 1.5, and the older layout costs nothing. */
    duckdb_set_config(config, "storage_compatibility_version", "v1.5.0");
    duckdb_set_config(config, "autoinstall_known_extensions", "false");
    /* It knows files by path, and every load's staging file has much the same one. */
    duckdb_set_config(config, "enable_external_file_cache", "false");
    /* So that a session can try a statement out. It aborts the transaction itself when one fails. */
    if (!db_is_older())
        duckdb_set_config(config, "default_transaction_invalidation_policy",
                          "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE");
    if (options->read_only) duckdb_set_config(config, "access_mode", "READ_ONLY");
    snprintf(text, sizeof text, "%u", options->threads);
    if (options->threads) duckdb_set_config(config, "threads", text);
    snprintf(text, sizeof text, "%" PRIu64 "B", share_of_duckdb(options));
    if (options->memory_limit) duckdb_set_config(config, "memory_limit", text);

    if (!is_in_memory(options)) spill_configure(config, options->path, options->read_only);
    if (options->lake.url) spill_apart(config, folder);

    /* Left to guess, DuckDB takes events.json for an in-memory database with a view of that file, whose
     * writes vanish, and md:logs or ~logs for something other than a file of that name. */
    buf path = {0};
    if (!is_in_memory(options)) buf_append(&path, *options->path == '/' ? STR("duckdb:") : STR("duckdb:./"));
    buf_append(&path, str_of(options->path));
    char *message = NULL;
    smew_status rc = SMEW_OK;
    if (path.failed) {
        rc = err_no_memory(err);
    } else if (duckdb_open_ext(buf_cstr(&path), out, config, &message)) {
        smew_status code = message && strstr(message, "Conflicting lock") ? SMEW_BUSY : SMEW_IO;
        rc = err_set(err, code, -1, "could not open the database \"%s\": %s", options->path,
                     message ? message : "unknown error");
        if (code == SMEW_BUSY)
            err_hint(err, "One process at a time can write a database. Wait for that one to end.");
    }
    duckdb_free(message);
    buf_free(&path);
    duckdb_destroy_config(&config);
    return rc;
}

smew_status store_check_format(duckdb_connection con, str catalog, const char *path, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql, "SELECT max(version)::BIGINT FROM ");
    if (catalog.len) sqlbuf_format(&sql, "$i.", catalog);
    sqlbuf_raw(&sql, "_smew.format");
    smew_status rc = db_query(con, &sql, &scratch, &found, err);
    if (rc == SMEW_INVALID && strstr(err->message, "Catalog Error")) {
        rc = SMEW_OK; /* nothing was ever loaded */
    } else if (!rc && db_int(db_cell(&found, 0, 0)) > STORE_FORMAT_VERSION) {
        rc = err_set(err, SMEW_INVALID, -1,
                     "\"%s\" is in format version %s, and this smew reads up to version %d", path,
                     db_cell(&found, 0, 0).ptr, STORE_FORMAT_VERSION);
        err_hint(err, "A newer smew wrote it. Upgrade smew to open it.");
    }
    arena_free(&scratch);
    return rc;
}

static smew_status take_options(store *s, const store_options *options, smew_error *err) {
    s->cluster = options->cluster;
    s->threads = options->threads;
    s->memory_limit = options->memory_limit;
    s->annex = (store_annex){.lock = PTHREAD_MUTEX_INITIALIZER};
    s->visits = (visit_book){.lock = PTHREAD_MUTEX_INITIALIZER};
    s->lake = (lake_desk){.lock = PTHREAD_MUTEX_INITIALIZER};
    s->path = strdup(options->path);
    s->is_read_only = options->read_only;
    s->folder = store_choose_spill_folder(options);
    if (asprintf(&s->log_path, "%s.wal", options->path) < 0) s->log_path = NULL;
    return s->path && s->folder && s->log_path ? SMEW_OK : err_no_memory(err);
}

static smew_status take_up_database(store *s, duckdb_connection con, bool is_new, smew_error *err) {
    smew_status rc = is_new ? SMEW_OK : store_check_format(con, STR(""), s->path, err);
    if (!rc && !is_new && !s->is_read_only && store_path(s)) rc = lake_locate(s, con, false, err);
    if (!rc) rc = feed_register(&s->feeds, con, err);
    if (!rc) rc = fit_function_register(con, err);
    if (!rc) rc = extra_function_register(con, err);
    return rc ? rc : findings_register(&s->plan_counter, con, err);
}

/* smew and DuckDB must mean the same files. DuckDB drops a last slash, reads a backslash as a slash, and puts
 * its log elsewhere if the absolute path has a question mark. */
static smew_status check_path(const store *s, smew_error *err) {
    if (!*basename(s->path))
        return err_set(err, SMEW_INVALID, -1, "the database \"%s\" names a folder", s->path);
    char *file = realpath(s->path, NULL), *folder = file ? NULL : realpath(s->folder, NULL);
    const char *const paths[] = {s->path, file, folder};
    smew_status rc = file || folder ? SMEW_OK : err_errno(err, "could not open the database \"%s\"", s->path);
    for (size_t i = 0; i < COUNT_OF(paths) && !rc; i++) {
        const char *found = paths[i] ? strpbrk(paths[i], "?\\") : NULL;
        if (!found) continue;
        rc = err_set(err, SMEW_INVALID, -1, "a database's path cannot have \"%c\", as \"%s\" does", *found,
                     paths[i]);
        err_hint(err, "Choose another place with --db.");
    }
    free(file);
    free(folder);
    return rc;
}

static smew_status open_store(store *s, const store_options *options, smew_error *err) {
    if (take_options(s, options, err) || (!is_in_memory(options) && check_path(s, err))) return err->code;
    struct stat info; /* a link is never removed, even if the file at its end is new */
    bool is_new = !is_in_memory(options) && lstat(s->path, &info) && errno == ENOENT;
    smew_status rc = open_database(options, s->folder, &s->database, err);
    /* DuckDB could not open a file with half a header again. One that is locked is another process's. */
    if (rc == SMEW_IO && is_new && file_size(s->path) < DUCKDB_HEADER_BYTES) unlink(s->path);
    if (rc) return rc;
    /* Another process may have made and filled it before this one had the lock. */
    is_new = is_new && file_size(s->path) == DUCKDB_HEADER_BYTES && !file_size(s->log_path);
    if (is_new) s->created_size = DUCKDB_HEADER_BYTES;
    if (!is_in_memory(options)) spill_clear(s->path, options->read_only);
    if (!is_in_memory(options)) s->vouchers.database = s->real_path = realpath(s->path, NULL);
    if (!(s->watch = watch_new()) || !(s->workload = workload_open(s->real_path, is_new)))
        return err_no_memory(err);

    duckdb_connection con;
    if (duckdb_connect(s->database, &con))
        return err_set(err, SMEW_INTERNAL, -1, "could not connect to DuckDB");
    voucher_file_read(&s->vouchers, s->watch, con);
    rc = take_up_database(s, con, is_new, err);
    if (!rc && options->lake.url) rc = ducklake_attach(s, con, &options->lake, err);
    duckdb_disconnect(&con);
    return rc;
}

smew_status store_open(const store_options *options, store **out, smew_error *err) {
    store *s = calloc(1, sizeof *s);
    smew_status rc = s ? open_store(s, options, err) : err_no_memory(err);
    if (rc) store_close(s);
    *out = rc ? NULL : s;
    return rc;
}

/* The host's first database is the one that smew would have opened. */
static smew_status read_hosts_options(duckdb_connection con, arena *a, store_options *out, smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(
        &sql,
        "SELECT if(type = 'duckdb', nullif(path, ''), NULL), readonly, current_setting('threads')::BIGINT "
        "FROM duckdb_databases() WHERE NOT internal ORDER BY database_oid LIMIT 1");
    smew_status rc = db_query(con, &sql, a, &found, err);
    *out = (store_options){.path = ":memory:"};
    if (rc || !found.rows) return rc;
    if (found.cells[0].ptr) out->path = found.cells[0].ptr;
    out->read_only = db_true(found.cells[1]);
    out->threads = (unsigned)db_int(found.cells[2]);
    return SMEW_OK;
}

smew_status store_open_guest(duckdb_database database, struct query_guest *guest, store **out,
                             smew_error *err) {
    store *s = *out = calloc(1, sizeof *s);
    if (!s) return err_no_memory(err);
    s->database = database;
    s->guest = guest;
    duckdb_connection con;
    if (duckdb_connect(database, &con)) return err_set(err, SMEW_INTERNAL, -1, "could not connect to DuckDB");
    arena scratch = {0};
    store_options options;
    smew_status rc = read_hosts_options(con, &scratch, &options, err);
    if (!rc) rc = take_options(s, &options, err);
    if (!rc && store_path(s)) s->real_path = realpath(s->path, NULL);
    if (!rc && (!(s->watch = watch_new()) || !(s->workload = workload_open(NULL, false))))
        rc = err_no_memory(err);
    if (!rc) {
        visit_begin(&s->visits, &s->hosts_visit);
        duckdb_connection hosts = (duckdb_connection)s; /* a key that nobody settles */
        watch_mark(s->watch, hosts, WATCH_CHANGE, WATCH_EVERY_TABLE);
        watch_mark(s->watch, hosts, WATCH_UPDATE, WATCH_EVERY_TABLE);
        watch_mark(s->watch, hosts, WATCH_SHAPE, WATCH_EVERY_TABLE);
        rc = take_up_database(s, con, false, err);
    }
    arena_free(&scratch);
    duckdb_disconnect(&con);
    return rc;
}

void store_let_go(store *s) {
    if (s->annex.writers) s->annex.close_writers(s->annex.writers);
    if (s->annex.logs) s->annex.close_logs(s->annex.logs);
    if (s->annex.guard) s->annex.close_guard(s->annex.guard);
    s->annex.writers = s->annex.logs = s->annex.guard = NULL;
}

/* A commit goes to the log, or to new blocks of the file. */
bool store_is_unwritten(const store *s) {
    return s->created_size && file_size(s->path) == s->created_size && file_size(s->log_path) == 0;
}

/* Somebody may have removed the log, and a checkpoint brings its commits to the file. */
static bool stays_unwritten(store *s) {
    duckdb_connection con;
    smew_error ignored;
    if (!store_is_unwritten(s) || duckdb_connect(s->database, &con)) return false;
    smew_status rc = db_run_text(con, "CHECKPOINT", &ignored);
    duckdb_disconnect(&con);
    return !rc && store_is_unwritten(s);
}

void store_close(store *s) {
    if (!s) return;
    store_let_go(s);
    if (stays_unwritten(s)) store_remove_if_new(s);
    if (s->watch && !s->is_read_only && !s->guest) voucher_file_write(&s->vouchers, s->watch, s->database);
    workload_close(s->workload);
    if (!s->guest) duckdb_close(&s->database);
    voucher_file_close(&s->vouchers);
    watch_free(s->watch);
    arena_free(&s->ducklake.memory);
    free(s->real_path);
    if (s->annex.collations) s->annex.close_collations(s->annex.collations);
    free(s->annex.state);
    free(s->path);
    free(s->log_path);
    free(s->folder);
    free(s);
}

void store_remove_if_new(store *s) {
    if (!s || !s->created_size) return;
    unlink(s->path); /* while the lock keeps other writers out */
    unlink(s->log_path);
    s->created_size = 0;
}

smew_status store_check_writable(const store *s, smew_error *err) {
    return s->is_read_only ? err_set(err, SMEW_INVALID, -1, "the database is open in read-only mode")
                           : SMEW_OK;
}

const char *store_path(const store *s) { return strcmp(s->path, ":memory:") ? s->path : NULL; }
const char *store_real_path(const store *s) { return s->real_path; }
const char *store_spill_folder(const store *s) { return s->folder; }
struct shard_cluster *store_cluster(const store *s) {
    return s->cluster;
}
struct query_guest *store_guest(const store *s) {
    return s->guest;
}
unsigned store_threads(const store *s) { return s->threads; }
uint64_t store_memory_limit(const store *s) { return s->memory_limit; }
store_annex *store_annex_of(store *s) { return &s->annex; }
watch *store_watch(store *s) { return s->watch; }
workload *store_workload(store *s) { return s->workload; }
feed_desk *store_feeds(store *s) { return &s->feeds; }
visit_book *store_visits(store *s) { return &s->visits; }
lake_desk *store_lake(store *s) { return &s->lake; }
ducklake_desk *store_ducklake(store *s) { return &s->ducklake; }
bool store_is_lake(const store *s) { return s->ducklake.data_path.ptr != NULL; }

smew_status store_connect(store *s, duckdb_connection *out, smew_error *err) {
    if (duckdb_connect(s->database, out))
        return err_set(err, SMEW_INTERNAL, -1, "could not connect to DuckDB");
    smew_status rc = db_run_text(*out, "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'", err);
    if (!rc && s->guest) /* as open_database has it for all */
        rc = db_run_text(
            *out,
            "SET SESSION default_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'",
            err);
    if (!rc && store_is_lake(s)) rc = db_run_text(*out, "USE " DUCKLAKE_CATALOG, err);
    if (rc) duckdb_disconnect(out);
    return rc;
}
