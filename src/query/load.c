#include "query/load.h"

#include <sys/stat.h>

#include "ingest/transform.h"
#include "ingest/writers.h"
#include "query/session_internal.h"
#include "query/settings.h"
#include "store/engine.h"

enum { MOST_PARTS = 4 }; /* one more than a name may have, so that the store sees the excess */

/* A part that is not wholly in double quotes is taken as it is. Returns the new count of parts. */
static size_t split_name(query_statement *s, str text, str *parts, size_t count) {
    for (bool more = true; more && count < MOST_PARTS;) {
        smew_sql_lexer lexer = query_lex(text);
        smew_sql_token token = smew_sql_next_token(&lexer);
        bool is_quoted = token.kind == SMEW_SQL_TOKEN_QUOTED_NAME && token.text == text.ptr &&
                         (token.length == text.len || text.ptr[token.length] == '.');
        if (is_quoted) text = str_skip(text, token.length);
        str part = str_take_until(&text, '.', &more);
        parts[count++] = is_quoted ? query_unquote(s, token) : part;
    }
    return count;
}

bool query_is_temporary(query_statement *s, str name) {
    duckdb_client_context context = s->session->context;
    duckdb_catalog catalog = duckdb_client_context_get_catalog(context, "temp");
    duckdb_catalog_entry entry =
        catalog
            ? duckdb_catalog_get_entry(catalog, context, DUCKDB_CATALOG_ENTRY_TYPE_TABLE, "main", name.ptr)
            : NULL;
    bool exists = entry != NULL;
    duckdb_destroy_catalog_entry(&entry);
    duckdb_destroy_catalog(&catalog);
    return exists;
}

/* SQL would find such a table first, and so would not show what was loaded. */
static smew_status refuse_temporary(query_statement *s, str name, smew_error *err) {
    if (!query_is_temporary(s, name)) return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "\"%s\" is temporary, and only a lasting table takes loads", name.ptr);
    err_hint(err,
             "For a table that is not kept, ATTACH ':memory:' AS scratch, and load into scratch.<table>.");
    return SMEW_INVALID;
}

smew_status query_resolve_bare_target(query_statement *s, str name, store_name *out, smew_error *err) {
    str parts[MOST_PARTS + 1], prefix = settings_read(s, "smew_ingest_prefix");
    size_t count = prefix.len ? split_name(s, prefix, parts, 0) : 0;
    parts[count++] = name;
    smew_status rc = table_resolve_parts(s->con, parts, count, &s->memory, out, err);
    if (rc == SMEW_INVALID && prefix.len) err_hint(err, "smew_ingest_prefix is \"%s\".", prefix.ptr);
    return rc || prefix.len ? rc : refuse_temporary(s, out->name, err);
}

smew_status query_resolve_target(query_statement *s, str text, store_name *out, smew_error *err) {
    str parts[MOST_PARTS];
    size_t count = split_name(s, text, parts, 0);
    if (count == 1) return query_resolve_bare_target(s, parts[0], out, err);
    return table_resolve_parts(s->con, parts, count, &s->memory, out, err);
}

/* The journal takes a payload whole, so one that is streamed is gathered first. */
static smew_status gather(input_source *source, buf *bytes, smew_error *err) {
    enum { STEP = 64 << 10 };
    smew_status rc = SMEW_OK;
    for (size_t got = 1; source->read && got && !rc; bytes->len += got) {
        got = 0;
        rc = buf_reserve(bytes, STEP)
                 ? source->read(source->context, bytes->ptr + bytes->len, STEP, &got, err)
                 : err_no_memory(err);
    }
    if (source->read) *source = (input_source){.name = source->name, .bytes = buf_str(bytes)};
    return rc;
}

static uint64_t positive_setting(query_statement *s, const char *name) {
    int64_t value = db_int(settings_read(s, name));
    return value > 0 ? (uint64_t)value : 1;
}

static smew_status read_default_engine(query_statement *s, ingest_request *request, smew_error *err) {
    str name = settings_read(s, "smew_engine");
    if ((request->default_engine = engine_named(name))) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1, "smew_engine must be duckdb or parquet, and not \"%.*s\"",
                   STR_ARG(name));
}

smew_status query_load_payload(query_statement *s, store_name table, ingest_request request,
                               ingest_receipt *receipt, smew_error *err) {
    if (!db_true(settings_read(s, "smew_async_insert")) || !writers_can_defer(s->store, table))
        return query_load(s, table, request, receipt, err);
    writers_target target = {.name = table,
                             .is_async = true,
                             .async_bytes = positive_setting(s, "smew_async_max_data_size"),
                             .async_ms = positive_setting(s, "smew_async_busy_timeout_ms")};
    input_source source = *request.sources;
    buf bytes = {0};
    request.sources = &source;
    smew_status rc = store_check_writable(s->store, err);
    if (!rc) rc = read_default_engine(s, &request, err);
    if (!rc) rc = gather(&source, &bytes, err);
    if (!rc) rc = writers_load(s->store, &target, &request, s->run, receipt, err);
    receipt->rows = 0; /* none is stored yet */
    buf_free(&bytes);
    return rc;
}

static smew_status read_file(void *context, char *out, size_t room, size_t *got, smew_error *err);

smew_status query_load(query_statement *s, store_name table, ingest_request request, ingest_receipt *receipt,
                       smew_error *err) {
    request.memory_limit = store_memory_limit(s->store);
    smew_status rc = read_default_engine(s, &request, err);
    adapt_of(s)->must_settle = true;
    s->has_loaded = true;
    s->has_drained |= request.source_count != 1 || request.sources->path ||
                      (request.sources->read && request.sources->read != read_file);
    return rc ? rc : ingest_into_table(&request, s->store, s->con, table, true, s->run, receipt, err);
}

static smew_status file_failure(duckdb_error_data cause, smew_error *err) {
    const char *message = duckdb_error_data_message(cause);
    err_fill(err, SMEW_IO, -1, "%s", message ? message : "DuckDB could not read a file, and gave no reason");
    duckdb_destroy_error_data(&cause);
    return SMEW_IO;
}

smew_status query_open_file(duckdb_client_context context, const char *path, query_file *file,
                            input_source *out, smew_error *err) {
    *out = (input_source){.name = path, .read = read_file, .context = file};
    duckdb_file_system files = duckdb_client_context_get_file_system(context);
    duckdb_file_open_options options = duckdb_create_file_open_options();
    duckdb_file_open_options_set_flag(options, DUCKDB_FILE_FLAG_READ, true);
    smew_status rc = SMEW_OK;
    if (duckdb_file_system_open(files, path, options, &file->handle))
        rc = file_failure(duckdb_file_system_error_data(files), err);
    duckdb_destroy_file_open_options(&options);
    duckdb_destroy_file_system(&files);
    return rc;
}

void query_close_file(query_file *file) { duckdb_destroy_file_handle(&file->handle); }

static smew_status read_file(void *context, char *out, size_t room, size_t *got, smew_error *err) {
    query_file *file = context;
    if (file->run->cancelled) return err_set(err, SMEW_CANCELLED, -1, "interrupted");
    int64_t count = duckdb_file_handle_read(file->handle, out, (int64_t)room);
    if (count < 0) return file_failure(duckdb_file_handle_error_data(file->handle), err);
    *got = (size_t)count;
    return SMEW_OK;
}

/* DuckDB's wait on a pipe cannot be interrupted, so smew reads what is not a plain file itself, unless
 * DuckDB has been told to restrict files. */
static bool is_special_file(query_statement *s, const char *path) {
    struct stat info;
    return strcmp(path, "-") != 0 && db_true(settings_read(s, "enable_external_access")) &&
           !settings_read(s, "disabled_filesystems").len && stat(path, &info) == 0 && !S_ISREG(info.st_mode);
}

smew_status query_load_file(query_statement *s, store_name table, const char *path, ingest_request request,
                            ingest_receipt *receipt, smew_error *err) {
    query_file file = {.run = s->run};
    input_source source = {.name = path, .path = path};
    smew_status rc =
        is_special_file(s, path) ? SMEW_OK : query_open_file(s->session->context, path, &file, &source, err);
    request.sources = &source;
    request.source_count = 1;
    if (!rc) rc = query_load(s, table, request, receipt, err);
    query_close_file(&file);
    return rc;
}

smew_status query_ingest(query_session *session, str table, str transform_name, ingest_request request,
                         ingest_receipt *receipt, smew_error *err) {
    query_statement s;
    store_name name;
    session_open_statement(session, &s);
    smew_status rc = transaction_admit(&s, err);
    if (!rc && !query_may_ingest(session->rights))
        rc = err_set(err, SMEW_DENIED, -1, "this token may not write");
    if (!rc) rc = query_begin(&s, err);
    if (!rc) rc = query_resolve_target(&s, table, &name, err);
    if (!rc) rc = transform_apply(s.con, transform_name, &s.memory, &request, err);
    if (!rc) rc = query_load(&s, name, request, receipt, err);
    return session_close_statement(&s, rc, err);
}
