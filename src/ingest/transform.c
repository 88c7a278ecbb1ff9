#include "ingest/transform.h"

#include "shred/scan.h"
#include "store/transforms.h"

#define BUILTIN(name, explode)                                                                               \
    { {name, sizeof(name) - 1}, {explode, sizeof(explode) - 1}, true }

/* The last are in the order of otlp_signal. */
static const transform builtins[] = {
    BUILTIN("cloudwatch-logs", "logEvents"),
    BUILTIN("cloudtrail", "Records"),
    BUILTIN("firehose", "records"),
    BUILTIN("otlp-traces", "resourceSpans.scopeSpans.spans"),
    BUILTIN("otlp-logs", "resourceLogs.scopeLogs.logRecords"),
    BUILTIN("otlp-metrics", "resourceMetrics.scopeMetrics.metrics"),
};

smew_status transform_split_path(str path, str *keys, uint32_t *count, smew_error *err) {
    str rest = path;
    for (bool more = path.len > 0; more; ++*count) {
        if (*count == SHRED_MAX_EXPLODE)
            return err_set(err, SMEW_LIMIT, -1, "the path to explode has more than the limit of %d keys",
                           SHRED_MAX_EXPLODE);
        if (!(keys[*count] = str_take_until(&rest, '.', &more)).len)
            return err_set(err, SMEW_INVALID, -1, "the path to explode, \"%.*s\", has an empty key",
                           STR_ARG(path));
    }
    return SMEW_OK;
}

static const transform *search(const transform *all, size_t count, str name) {
    for (size_t i = 0; i < count; i++)
        if (str_equal_fold(all[i].name, name)) return &all[i];
    return NULL;
}

smew_status transform_list(duckdb_connection con, arena *a, const transform **out, size_t *count,
                           smew_error *err) {
    db_rows stored = {0};
    smew_status rc = con ? transforms_read(con, a, &stored, err) : SMEW_OK;
    if (rc) return rc;
    *count = COUNT_OF(builtins) + stored.rows;
    transform *all = arena_raw(a, *count, sizeof *all);
    if (!all) return err_no_memory(err);
    memcpy(all, builtins, sizeof builtins);
    for (size_t i = 0; i < stored.rows; i++)
        all[COUNT_OF(builtins) + i] =
            (transform){db_cell(&stored, i, TRANSFORMS_NAME), db_cell(&stored, i, TRANSFORMS_EXPLODE), false};
    *out = all;
    return SMEW_OK;
}

smew_status transform_find(duckdb_connection con, str name, arena *a, transform *out, smew_error *err) {
    const transform *all = builtins;
    size_t count = COUNT_OF(builtins);
    smew_status rc = search(all, count, name) ? SMEW_OK : transform_list(con, a, &all, &count, err);
    const transform *found = rc ? NULL : search(all, count, name);
    *out = found ? *found : (transform){0};
    return rc;
}

/* Checks the path. That of an OTLP transform tells the signal by its last key. */
static smew_status read_path(const transform *t, otlp_signal *signal, smew_error *err) {
    str keys[SHRED_MAX_EXPLODE];
    uint32_t count = 0;
    *signal = OTLP_NONE;
    smew_status rc = transform_split_path(t->explode, keys, &count, err);
    if (rc || !str_starts_with(t->name, STR("otlp-"))) return rc;
    if (count > 1 && (*signal = otlp_signal_of_keys(keys[count - 2], keys[count - 1]))) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1,
                   "the transform \"%.*s\" reads OTLP, so its path must end in scopeSpans.spans, "
                   "scopeLogs.logRecords or scopeMetrics.metrics",
                   STR_ARG(t->name));
}

static bool is_usable(str text) {
    return text.len && !memchr(text.ptr, '\0', text.len) && scan_scalar.is_utf8(text);
}

smew_status transform_define(duckdb_connection con, str name, str explode, smew_error *err) {
    if (!is_usable(name) || !is_usable(explode))
        return err_set(err, SMEW_INVALID, -1,
                       "a transform's name and path must be text, and may not be empty");
    if (search(builtins, COUNT_OF(builtins), name))
        return err_set(err, SMEW_INVALID, -1, "cannot redefine the built-in transform \"%.*s\"",
                       STR_ARG(name));
    buf lower = {0};
    for (size_t i = 0; i < name.len; i++) buf_put(&lower, ascii_lower(name.ptr[i]));
    otlp_signal signal;
    smew_status rc = buf_status(&lower, err);
    if (!rc) rc = read_path(&(transform){buf_str(&lower), explode, false}, &signal, err);
    if (!rc) rc = transforms_write(con, buf_str(&lower), explode, err);
    buf_free(&lower);
    return rc;
}

static smew_status refuse_unknown(bool has_database, str name, smew_error *err) {
    buf names = {0};
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        buf_printf(&names, "%s%s", i ? ", " : "", builtins[i].name.ptr);
    err_fill(err, SMEW_INVALID, -1, "unknown transform \"%.*s\"", STR_ARG(name));
    err_hint(err, "The built-in ones are %s. %s", buf_cstr(&names),
             has_database ? "raw_transforms() also lists yours."
                          : "Without a database, give any other path to --explode.");
    buf_free(&names);
    return SMEW_INVALID;
}

smew_status transform_apply_among(const transform *all, size_t count, str name, ingest_request *request,
                                  smew_error *err) {
    if (!name.len) return SMEW_OK;
    if (request->explode.len)
        return err_set(err, SMEW_INVALID, -1, "give either transform or explode, and not both");
    const transform *found = search(all, count, name);
    if (!found) return refuse_unknown(all != builtins, name, err);
    request->explode = found->explode;
    return read_path(found, &request->otlp, err);
}

smew_status transform_apply(duckdb_connection con, str name, arena *a, ingest_request *request,
                            smew_error *err) {
    const transform *all = builtins;
    size_t count = COUNT_OF(builtins);
    bool needs_users = con && name.len && !search(all, count, name);
    smew_status rc = needs_users ? transform_list(con, a, &all, &count, err) : SMEW_OK;
    return rc ? rc : transform_apply_among(all, count, name, request, err);
}

void transform_apply_otlp(otlp_signal signal, otlp_encoding encoding, ingest_request *request) {
    request->explode = builtins[COUNT_OF(builtins) - OTLP_SIGNAL_COUNT + signal].explode;
    request->otlp = signal;
    request->otlp_body = encoding;
}
