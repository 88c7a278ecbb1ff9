/* attach.c: opens a lake. Passwords and keys go to DuckDB as secrets, which it never prints. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/catalog.h"
#include "store/ducklake/address.h"
#include "store/ducklake/internal.h"

enum { DEFAULT_RETRY_COUNT = 100, INLINED_NOTES = 4096 };

typedef struct {
    duckdb_connection con;
    const ducklake_options *options;
    ducklake_address address;
    str data_path; /* as it was given, made absolute */
    bool has_s3;
    arena memory;
} opening;

static const char *first_set(const char *name, const char *other) {
    const char *value = getenv(name);
    if ((!value || !*value) && other) value = getenv(other);
    return value && *value ? value : NULL;
}

void ducklake_read_environment(ducklake_s3 *s3) {
    *s3 = (ducklake_s3){.key_id = first_set("AWS_ACCESS_KEY_ID", NULL),
                        .secret = first_set("AWS_SECRET_ACCESS_KEY", NULL),
                        .session_token = first_set("AWS_SESSION_TOKEN", NULL),
                        .region = first_set("AWS_REGION", "AWS_DEFAULT_REGION"),
                        .endpoint = first_set("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")};
}

/* An extension fits one build of DuckDB, so it lives beside that library. */
static smew_status load_extension(opening *o, const char *name, smew_error *err) {
    Dl_info library;
    if (!dladdr(duckdb_library_version(), &library))
        return err_set(err, SMEW_INTERNAL, -1, "could not find DuckDB's library");
    const char *slash = strrchr(library.dli_fname, '/');
    buf text = {0};
    buf_printf(&text, "%.*sextensions/%s.duckdb_extension", slash ? (int)(slash + 1 - library.dli_fname) : 0,
               library.dli_fname, name);
    str path = buf_keep(&text, &o->memory);
    if (o->memory.failed) return err_no_memory(err);
    if (access(path.ptr, R_OK)) {
        err_fill_errno(err, "a lake needs DuckDB's extension \"%s\"", path.ptr);
        err_hint(err, "Install the package smew-lake, or in a clone run \"make ducklake\".");
        return SMEW_IO;
    }
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "LOAD $s", path);
    return db_run(o->con, &sql, err);
}

/* DuckDB's message would quote the statement. */
static smew_status create_secret(opening *o, sqlbuf *sql, const char *what, smew_error *err) {
    smew_status rc = db_run(o->con, sql, err);
    return rc ? err_set(err, rc, -1, "DuckDB did not accept %s", what) : SMEW_OK;
}

static void put_s3_option(sqlbuf *sql, const char *name, const char *value) {
    if (value) sqlbuf_format(sql, ", $q $s", str_of(name), str_of(value));
}

static smew_status open_s3(opening *o, smew_error *err) {
    if (o->has_s3) return SMEW_OK;
    o->has_s3 = true;
    ducklake_s3 s3 = o->options->s3;
    const char *host = s3.endpoint ? strstr(s3.endpoint, "://") : NULL;
    if (host && !s3.use_ssl)
        s3.use_ssl = str_starts_with(str_of(s3.endpoint), STR("http:")) ? "false" : "true";
    if (host && !s3.url_style) s3.url_style = "path";
    if (s3.endpoint) {
        str endpoint = str_of(host ? host + 3 : s3.endpoint);
        if (strchr(endpoint.ptr, '@'))
            return err_set(err, SMEW_INVALID, -1, "S3's endpoint may hold no password");
        while (endpoint.len && endpoint.ptr[endpoint.len - 1] == '/') endpoint.len--;
        if (!(s3.endpoint = arena_copy(&o->memory, endpoint).ptr)) return err_no_memory(err);
    }
    smew_status rc = load_extension(o, "httpfs", err);
    /* The extension copies AWS's variables into settings, which queries can read. */
    if (!rc)
        rc = db_run_text(o->con,
                         "SET GLOBAL s3_access_key_id = ''; SET GLOBAL s3_secret_access_key = ''; "
                         "SET GLOBAL s3_session_token = ''",
                         err);
    if (rc) return rc;
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "CREATE TEMPORARY SECRET smew_s3 (TYPE s3, PROVIDER config");
    put_s3_option(&sql, "KEY_ID", s3.key_id);
    put_s3_option(&sql, "SECRET", s3.secret);
    put_s3_option(&sql, "SESSION_TOKEN", s3.session_token);
    put_s3_option(&sql, "REGION", s3.region);
    put_s3_option(&sql, "ENDPOINT", s3.endpoint);
    put_s3_option(&sql, "URL_STYLE", s3.url_style);
    put_s3_option(&sql, "USE_SSL", s3.use_ssl);
    sqlbuf_raw(&sql, ")");
    return create_secret(o, &sql, "the settings for S3", err);
}

/* The catalog keeps the data path as it is given, for processes in any folder. */
static smew_status make_absolute(str *path, arena *a, smew_error *err) {
    if (*path->ptr == '/') return SMEW_OK;
    const char *home = str_starts_with(*path, STR("~/")) ? getenv("HOME") : NULL;
    char *here = home ? NULL : getcwd(NULL, 0);
    if (!home && !here) return err_errno(err, "could not find the current folder");
    buf full = {0};
    buf_printf(&full, "%s/%s", home ? home : here,
               path->ptr + (home || str_starts_with(*path, STR("./")) ? 2 : 0));
    free(here);
    *path = buf_keep(&full, a);
    return a->failed ? err_no_memory(err) : SMEW_OK;
}

static smew_status read_data_path(opening *o, smew_error *err) {
    if (!o->options->data_path) return SMEW_OK;
    o->data_path = str_of(o->options->data_path);
    if (!ducklake_is_remote(o->data_path)) return make_absolute(&o->data_path, &o->memory, err);
    if (!str_starts_with(o->data_path, STR("s3://")) || strpbrk(o->data_path.ptr, "?@")) {
        err_fill(err, SMEW_INVALID, -1,
                 "the data path must be a folder or s3://BUCKET/PREFIX, with no key in it");
        err_hint(
            err,
            "Keys go in $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, and a server in $AWS_ENDPOINT_URL.");
        return SMEW_INVALID;
    }
    return open_s3(o, err);
}

static smew_status prepare_catalog(opening *o, smew_error *err) {
    ducklake_address *address = &o->address;
    if (address->kind == CATALOG_POSTGRES) {
        smew_status rc = load_extension(o, "postgres_scanner", err);
        if (rc || !address->password.len) return rc;
        sqlbuf sql = {0};
        sqlbuf_format(&sql, "CREATE TEMPORARY SECRET smew_catalog (TYPE postgres, PASSWORD $s)",
                      address->password);
        return create_secret(o, &sql, "the catalog's password", err);
    }
    smew_status rc = make_absolute(&address->place, &o->memory, err);
    if (rc) return rc;
    bool is_new = access(address->place.ptr, F_OK) && errno == ENOENT;
    if (is_new && o->options->must_exist) {
        err_fill(err, SMEW_INVALID, -1, "there is no lake \"%s\"", address->place.ptr);
        err_hint(err, "\"smew ingest FILE --lake ...\" makes it.");
        return SMEW_INVALID;
    }
    if (is_new && !o->data_path.len) {
        buf path = {0};
        buf_printf(&path, "%s.files", address->place.ptr);
        o->data_path = buf_keep(&path, &o->memory);
    }
    if (o->memory.failed) return err_no_memory(err);
    return address->kind == CATALOG_SQLITE ? load_extension(o, "sqlite_scanner", err) : SMEW_OK;
}

/* Users' rows are not inlined unless the lake says so: a catalog's tables take fewer names and values than
 * Parquet does. */
static smew_status run_attach(opening *o, smew_error *err) {
    static const char *const prefixes[] = {"duckdb", "sqlite", "postgres"};
    buf path = {0};
    buf_printf(&path, "ducklake:%s:%.*s", prefixes[o->address.kind], STR_ARG(o->address.place));
    sqlbuf sql = {.text.failed = path.failed};
    sqlbuf_format(&sql, "ATTACH IF NOT EXISTS $s AS " DUCKLAKE_CATALOG " (DATA_INLINING_ROW_LIMIT 0",
                  buf_str(&path));
    if (o->address.password.len) sqlbuf_raw(&sql, ", META_SECRET 'smew_catalog'");
    if (o->data_path.len) sqlbuf_format(&sql, ", DATA_PATH $s", o->data_path);
    if (o->options->must_exist) sqlbuf_raw(&sql, ", CREATE_IF_NOT_EXISTS false");
    sqlbuf_raw(&sql, ")");
    buf_free(&path);
    return db_run(o->con, &sql, err);
}

static smew_status explain_refusal(smew_error *err) {
    if (strstr(err->message, "data_path is not set") || strstr(err->message, "creating a new DuckLake is")) {
        err_fill(err, SMEW_INVALID, -1, "there is no lake in this catalog yet");
        err_hint(err, "To make one, say where its files go: --data-path FOLDER, or s3://BUCKET/PREFIX.");
    } else if (strstr(err->message, "does not match existing data path")) {
        *strchrnul(err->message, '\n') = '\0';
        err_hint(err, "Leave --data-path out, since the lake remembers it.");
    } else if (strstr(err->message, "Conflicting lock")) {
        err->code = SMEW_BUSY;
        err_hint(
            err,
            "One process at a time can use a catalog in a DuckDB file. SQLite and PostgreSQL allow many.");
    }
    return err->code;
}

/* Processes that start together all try to make the lake, and all but one fail. */
static smew_status attach(opening *o, smew_error *err) {
    for (unsigned tries = 0;;) {
        smew_status rc = run_attach(o, err);
        if (!rc) return rc;
        if (!o->has_s3 && strstr(err->message, "httpfs")) { /* the catalog names a data path on S3 */
            if ((rc = open_s3(o, err))) return rc;
            continue;
        }
        bool has_rival = rc == SMEW_BUSY || strstr(err->message, "Failed to initialize DuckLake");
        if (!has_rival || strstr(err->message, "permission denied") || !ducklake_pause(&tries, NULL))
            return explain_refusal(err);
    }
}

static smew_status read_settings(opening *o, ducklake_desk *desk, bool *is_prepared, smew_error *err) {
    enum { NAME, VALUE, SCOPE };
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql, "SELECT option_name, value, scope_entry FROM ducklake_options('" DUCKLAKE_CATALOG "') "
                     "UNION ALL SELECT '', data_path, NULL FROM ducklake_settings('" DUCKLAKE_CATALOG "')");
    smew_status rc = db_query(o->con, &sql, &desk->memory, &found, err);
    for (size_t i = 0; !rc && i < found.rows; i++) {
        str name = db_cell(&found, i, NAME), value = db_cell(&found, i, VALUE),
            scope = db_cell(&found, i, SCOPE);
        bool is_encrypted = str_equal(name, STR("encrypted")) && db_true(value);
        if (is_encrypted) rc = open_s3(o, err); /* whose extension also has the ciphers */
        bool inlines = str_equal(name, STR("data_inlining_row_limit")) && db_int(value) > 0;
        if (!name.len) desk->data_path = value;
        bool is_own = scope.ptr && (str_equal(scope, STR("_smew")) || str_starts_with(scope, STR("_smew.")));
        if (inlines && !is_own && o->address.kind == CATALOG_FILE &&
            (uint64_t)db_int(value) > desk->inlined_variants)
            desk->inlined_variants = (uint64_t)db_int(value);
        if (is_own)
            *is_prepared |= str_equal(scope, STR("_smew.rejects"));
        else
            desk->has_writer_options |= inlines || str_starts_with(name, STR("parquet_")) || is_encrypted;
    }
    return rc;
}

static smew_status set_inlining(opening *o, str scope, int64_t rows, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql,
                  "CALL ducklake_set_option('" DUCKLAKE_CATALOG
                  "', 'data_inlining_row_limit', $d, schema => '_smew'$q)",
                  rows, scope);
    return db_run(o->con, &sql, err);
}

/* A note or an offset should not cost a file. Field names and rejects are users' bytes, so they do. The
 * option precedes the tables, because DuckLake can fail a commit that has an older table's first inlined row.
 */
static smew_status make_own_schema(opening *o, smew_error *err) {
    store_table own;
    store_name name = {STR(DUCKLAKE_CATALOG), STR("_smew"), STR("format")};
    smew_status rc = db_run_text(o->con, "CREATE SCHEMA IF NOT EXISTS _smew", err);
    if (!rc) rc = set_inlining(o, STR(""), INLINED_NOTES, err);
    if (!rc) rc = db_run_text(o->con, "BEGIN", err);
    if (!rc) rc = table_find(o->con, name, &o->memory, &own, err);
    if (!rc && !own.has_own_schema) rc = catalog_create(o->con, &name, err);
    if (!rc) rc = db_run_text(o->con, "COMMIT", err);
    if (rc) duckdb_query(o->con, "ROLLBACK", NULL);
    if (!rc) rc = set_inlining(o, STR(", table_name => 'columns'"), 0, err);
    return rc ? rc : set_inlining(o, STR(", table_name => 'rejects'"), 0, err);
}

static smew_status open_lake(opening *o, store *s, smew_error *err) {
    const ducklake_options *options = o->options;
    bool is_prepared = false;
    smew_status rc = ducklake_read_address(options->url, &o->memory, &o->address, err);
    if (!rc) rc = db_run_text(o->con, "SET GLOBAL autoload_known_extensions = false", err);
    if (!rc) rc = load_extension(o, "ducklake", err);
    if (!rc) rc = read_data_path(o, err);
    if (!rc) rc = prepare_catalog(o, err);
    if (!rc) rc = attach(o, err);
    if (rc) return rc;
    /* Without the database in memory, no write can go there by mistake and vanish. */
    sqlbuf sql = {0};
    sqlbuf_format(&sql,
                  "USE " DUCKLAKE_CATALOG "; DETACH memory; SET GLOBAL ducklake_max_retry_count = $d; "
                  "SET GLOBAL ducklake_retry_wait_ms = 20; SET GLOBAL ducklake_retry_backoff = 1.04",
                  (int64_t)(options->max_retry_count ? options->max_retry_count : DEFAULT_RETRY_COUNT));
    /* DuckLake forgets a column's bounds after a file that has none, as for text with a NUL in it, and starts
     * them afresh. The optimiser would trust those, and drop rows. Each file's own bounds still prune it. */
    sqlbuf_raw(&sql, "; SET GLOBAL disabled_optimizers = 'statistics_propagation'");
    rc = db_run(o->con, &sql, err);
    if (!rc) rc = read_settings(o, store_ducklake(s), &is_prepared, err);
    if (!rc) rc = store_check_format(o->con, STR(DUCKLAKE_CATALOG), DUCKLAKE_CATALOG, err);
    if (rc) return rc;
    unsigned tries = 0;
    while (!is_prepared && !options->must_exist && (rc = make_own_schema(o, err)) == SMEW_BUSY &&
           ducklake_pause(&tries, NULL))
        continue;
    return rc ? rc : ducklake_register_guard(store_feeds(s), o->con, err);
}

smew_status ducklake_attach(store *s, duckdb_connection con, const ducklake_options *options,
                            smew_error *err) {
    opening o = {.con = con, .options = options};
    smew_status rc = open_lake(&o, s, err);
    arena_free(&o.memory);
    return rc;
}
