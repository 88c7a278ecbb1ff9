#include "store/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/db.h"

struct store {
    duckdb_database database;
};

static smew_status open_database(const store_options *options, duckdb_database *out, smew_error *err) {
    duckdb_config config;
    if (duckdb_create_config(&config)) return err_no_memory(err);
    char text[32];
    /* A default 2.0 file does not open in DuckDB 1.5, and the older layout costs nothing. */
    duckdb_set_config(config, "storage_compatibility_version", "v1.5.0");
    duckdb_set_config(config, "autoinstall_known_extensions", "false");
    if (options->read_only) duckdb_set_config(config, "access_mode", "READ_ONLY");
    snprintf(text, sizeof text, "%u", options->threads);
    if (options->threads) duckdb_set_config(config, "threads", text);
    snprintf(text, sizeof text, "%" PRIu64 "B", options->memory_limit);
    if (options->memory_limit) duckdb_set_config(config, "memory_limit", text);

    /* Left to guess, DuckDB takes events.json for an in-memory database with a view of that file, whose
     * writes vanish, and md:logs or ~logs for something other than a file of that name. */
    buf path = {0};
    bool in_memory = strcmp(options->path, ":memory:") == 0;
    buf_printf(&path, "%s%s",
               in_memory               ? ""
               : *options->path == '/' ? "duckdb:"
                                       : "duckdb:./",
               options->path);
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

static smew_status check_format(duckdb_connection con, const char *path, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql, "SELECT max(version)::BIGINT FROM _smew.format");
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

smew_status store_open(const store_options *options, store **out, smew_error *err) {
    duckdb_connection con = NULL;
    store *s = calloc(1, sizeof *s);
    if (!s) return err_no_memory(err);
    smew_status rc = open_database(options, &s->database, err);
    if (!rc) rc = store_connect(s, &con, err);
    if (!rc) rc = check_format(con, options->path, err);
    duckdb_disconnect(&con);
    if (rc) store_close(s);
    *out = rc ? NULL : s;
    return rc;
}

void store_close(store *s) {
    if (!s) return;
    duckdb_close(&s->database);
    free(s);
}

smew_status store_connect(store *s, duckdb_connection *out, smew_error *err) {
    if (duckdb_connect(s->database, out))
        return err_set(err, SMEW_INTERNAL, -1, "could not connect to DuckDB");
    smew_status rc = db_run_text(*out, "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'", err);
    if (rc) duckdb_disconnect(out);
    return rc;
}
