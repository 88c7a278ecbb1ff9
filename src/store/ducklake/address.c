#include "store/ducklake/address.h"

#include <libpq-fe.h>

#include "base/buf.h"

static bool take_prefix(str *text, str prefix) {
    if (text->len < prefix.len || !str_equal_fold((str){text->ptr, prefix.len}, prefix)) return false;
    *text = str_skip(*text, prefix.len);
    return true;
}

static void put_option(buf *out, const char *keyword, const char *value) {
    buf_printf(out, "%s%s='", out->len ? " " : "", keyword);
    for (; *value; value++) {
        if (*value == '\'' || *value == '\\') buf_put(out, '\\');
        buf_put(out, *value);
    }
    buf_put(out, '\'');
}

/* A password that was not escaped spills into these, which errors would then show. */
static bool has_spilt(const PQconninfoOption *option) {
    if (strcmp(option->keyword, "port") == 0) return option->val[strspn(option->val, "0123456789,")];
    if (strcmp(option->keyword, "host") == 0) return *option->val && strchr(option->val + 1, '@');
    if (strcmp(option->keyword, "dbname") == 0) return strpbrk(option->val, "@=");
    return false;
}

static smew_status refuse_postgres(smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "the lake's address is not a PostgreSQL URL or connection string");
    err_hint(err,
             "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, where @ / ? # and %% in a password are "
             "%%40 %%2F %%3F %%23 and %%25. $PGPASSWORD can give the password instead.");
    return SMEW_INVALID;
}

static smew_status read_postgres(const char *text, arena *a, ducklake_address *out, smew_error *err) {
    PQconninfoOption *options = PQconninfoParse(text, NULL);
    if (!options) return refuse_postgres(err);
    buf place = {0};
    smew_status rc = SMEW_OK;
    for (const PQconninfoOption *option = options; option->keyword && !rc; option++) {
        /* Or a host that drops packets would hold up each attempt for minutes. */
        if (!option->val && strcmp(option->keyword, "connect_timeout") == 0)
            put_option(&place, option->keyword, "10");
        if (!option->val) continue;
        if (has_spilt(option))
            rc = refuse_postgres(err);
        else if (strcmp(option->keyword, "password") == 0)
            out->password = arena_copy(a, str_of(option->val));
        else if (*option->dispchar == '*')
            rc = err_set(err, SMEW_INVALID, -1,
                         "%s is a secret that errors could show; give it in a PostgreSQL service file",
                         option->keyword);
        else
            put_option(&place, option->keyword, option->val);
    }
    PQconninfoFree(options);
    out->kind = CATALOG_POSTGRES;
    out->place = buf_keep(&place, a);
    return !rc && a->failed ? err_no_memory(err) : rc;
}

static bool has_scheme(str text) {
    size_t letters = 0;
    while (letters < text.len &&
           (ascii_is_digit(text.ptr[letters]) ||
            (ascii_lower(text.ptr[letters]) >= 'a' && ascii_lower(text.ptr[letters]) <= 'z')))
        letters++;
    return letters < text.len && text.ptr[letters] == ':';
}

smew_status ducklake_read_address(const char *url, arena *a, ducklake_address *out, smew_error *err) {
    str text = str_of(url);
    *out = (ducklake_address){.kind = CATALOG_FILE};
    take_prefix(&text, STR("ducklake:"));
    if (str_starts_with(text, STR("postgres://")) || str_starts_with(text, STR("postgresql://")) ||
        take_prefix(&text, STR("postgres:")) || take_prefix(&text, STR("postgresql:")))
        return read_postgres(text.ptr, a, out, err);

    if (take_prefix(&text, STR("sqlite:"))) out->kind = CATALOG_SQLITE;
    bool is_typed = out->kind == CATALOG_SQLITE || take_prefix(&text, STR("duckdb:"));
    bool is_file =
        is_typed ? !str_starts_with(text, STR("//")) : !has_scheme(text) && !strpbrk(text.ptr, "=@");
    if (text.len && is_file) {
        out->place = text;
        return SMEW_OK;
    }
    err_fill(err, SMEW_INVALID, -1, "the lake's address names no kind of catalog that smew knows");
    err_hint(err, "Give FILE, duckdb:FILE, sqlite:FILE, postgresql://USER@HOST/DATABASE or "
                  "'postgres:host=HOST dbname=DATABASE'. S3 belongs in --data-path.");
    return SMEW_INVALID;
}
