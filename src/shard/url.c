/* url.c: the value of --backend. A slip can put the password anywhere in it, so no message repeats a value.
 */
#include <ctype.h>
#include <stdlib.h>

#include "shard/backend.h"

enum { MOST_SECONDS = 86400, MOST_LINKS = 10000 };

typedef struct {
    shard_address address;
    const char *ssl_mode, *password_env;
} url_settings;

#define AT(member) offsetof(url_settings, member)
static const struct {
    const char *name;
    size_t offset;
    unsigned most; /* of a number; 0 for text */
} parameters[] = {
    {"name", AT(address.name), 0},
    {"password_env", AT(password_env), 0},
    {"ssl_mode", AT(ssl_mode), 0},
    {"ssl_ca", AT(address.ssl_ca), 0},
    {"ssl_cert", AT(address.ssl_cert), 0},
    {"ssl_key", AT(address.ssl_key), 0},
    {"pool_size", AT(address.pool_size), MOST_LINKS},
    {"connect_timeout", AT(address.connect_timeout), MOST_SECONDS},
    {"read_timeout", AT(address.read_timeout), MOST_SECONDS},
    {"write_timeout", AT(address.write_timeout), MOST_SECONDS},
    {"lock_timeout", AT(address.lock_timeout), MOST_SECONDS},
    {"phase_timeout", AT(address.phase_timeout), MOST_SECONDS},
};

#define fail(err, ...) err_set(err, SMEW_INVALID, -1, __VA_ARGS__)

/* Empty text gives NULL. */
static smew_status decode(str text, arena *a, const char **out, smew_error *err) {
    char *start = arena_alloc(a, text.len + 1, 1), *next = start;
    if (!start) return err_no_memory(err);
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '%') {
            if (text.len - i < 3 || !isxdigit((uint8_t)text.ptr[i + 1]) ||
                !isxdigit((uint8_t)text.ptr[i + 2]))
                return fail(err, "a %% must start two hexadecimal digits; write %%25 for the sign itself");
            c = (char)strtol((char[]){text.ptr[i + 1], text.ptr[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        if (!c) return fail(err, "it holds a NUL character");
        *next++ = c;
    }
    *out = text.len ? start : NULL;
    return SMEW_OK;
}

static bool read_number(str text, unsigned most, unsigned *out) {
    *out = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (!ascii_is_digit(text.ptr[i]) || *out > most) return false;
        *out = *out * 10 + (unsigned)(text.ptr[i] - '0');
    }
    return *out && *out <= most;
}

static smew_status refuse_parameter(str name, bool has_value, smew_error *err) {
    buf known = {0};
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        buf_printf(&known, "%s%s", i ? ", " : "", parameters[i].name);
    if (has_value)
        err_fill(err, SMEW_INVALID, -1, "unknown parameter \"%.*s\"", STR_ARG(name));
    else
        err_fill(err, SMEW_INVALID, -1, "a parameter has no value");
    err_hint(err, "The parameters are %s.", buf_cstr(&known));
    buf_free(&known);
    return SMEW_INVALID;
}

static smew_status read_parameter(str text, arena *a, url_settings *settings, smew_error *err) {
    bool has_value;
    str name = str_take_until(&text, '=', &has_value);
    for (size_t i = 0; text.len && i < COUNT_OF(parameters); i++) {
        if (!str_equal(name, str_of(parameters[i].name))) continue;
        void *field = (char *)settings + parameters[i].offset;
        if (!parameters[i].most) return decode(text, a, field, err);
        if (read_number(text, parameters[i].most, field)) return SMEW_OK;
        return fail(err, "%s takes a number from 1 to %u", parameters[i].name, parameters[i].most);
    }
    return refuse_parameter(name, text.len, err);
}

static smew_status read_tls(const char *mode, shard_address *out, smew_error *err) {
    static const char *const modes[][2] = {[SHARD_TLS_IF_OFFERED] = {"PREFERRED", "prefer"},
                                           [SHARD_TLS_OFF] = {"DISABLED", "disable"},
                                           [SHARD_TLS_REQUIRED] = {"REQUIRED", "require"},
                                           [SHARD_TLS_VERIFY_CA] = {"VERIFY_CA", "verify-ca"},
                                           [SHARD_TLS_VERIFY_NAME] = {"VERIFY_IDENTITY", "verify-full"}};
    if (!out->ssl_cert != !out->ssl_key) return fail(err, "give both ssl_cert and ssl_key");
    out->tls = out->ssl_ca ? SHARD_TLS_VERIFY_NAME : SHARD_TLS_IF_OFFERED;
    if (!mode) return SMEW_OK;
    for (out->tls = 0; out->tls < COUNT_OF(modes); out->tls++)
        if (!strcasecmp(mode, modes[out->tls][0]) || !strcasecmp(mode, modes[out->tls][1])) return SMEW_OK;
    return fail(err, "ssl_mode takes %s",
                out->dialect == SMEW_SQL_MYSQL ? "DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"
                                               : "disable, prefer, require, verify-ca or verify-full");
}

static smew_status read_host(str text, arena *a, shard_address *out, smew_error *err) {
    bool is_bracketed = str_starts_with(text, STR("[")), found;
    if (is_bracketed) text = str_skip(text, 1);
    str host = str_take_until(&text, is_bracketed ? ']' : ':', &found);
    if (!host.len || (is_bracketed && !found)) return fail(err, "it names no host");
    if (is_bracketed && (found = text.len) && str_take_until(&text, ':', &found).len)
        text.len = 0, found = true;
    if (found && !read_number(text, UINT16_MAX, &out->port))
        return fail(err, "its port is no number from 1 to 65535");
    return decode(host, a, &out->host, err);
}

/* A name goes into maps and into the decision log, where other characters are separators. */
static smew_status settle_name(shard_address *out, arena *a, smew_error *err) {
    if (!out->name) {
        buf name = {0};
        buf_printf(&name, "%s:%u", out->host, out->port);
        out->name = buf_keep(&name, a).ptr;
        if (a->failed) return err_no_memory(err);
    }
    for (const char *c = out->name; *c; c++)
        if (c - out->name == SHARD_MAX_NAME || (!isalnum((uint8_t)*c) && !strchr("_-.:", *c)))
            return fail(err, "give it a name= of up to %d letters, digits and _-.:", SHARD_MAX_NAME);
    return SMEW_OK;
}

static smew_status read_password(const char *variable, shard_address *out, smew_error *err) {
    if (!variable) return SMEW_OK;
    if (out->password) return fail(err, "give a password or password_env, not both");
    out->password = getenv(variable);
    return out->password ? SMEW_OK : fail(err, "the variable that password_env names is not set");
}

static bool read_scheme(str *url, shard_address *out) {
    static const char *const schemes[] = {"mysql://", "mariadb://", "pgsql://", "postgres://",
                                          "postgresql://"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        str scheme = str_of(schemes[i]);
        if (url->len < scheme.len || !str_equal_fold((str){url->ptr, scheme.len}, scheme)) continue;
        *url = str_skip(*url, scheme.len);
        out->dialect = *scheme.ptr == 'm' ? SMEW_SQL_MYSQL : SMEW_SQL_POSTGRESQL;
        out->port = out->dialect == SMEW_SQL_MYSQL ? 3306 : 5432;
        return true;
    }
    return false;
}

smew_status shard_parse_url(str url, arena *a, shard_address *out, smew_error *err) {
    url_settings settings = {.address = {.pool_size = 20,
                                         .connect_timeout = 5,
                                         .read_timeout = 30,
                                         .write_timeout = 30,
                                         .lock_timeout = 10,
                                         .phase_timeout = 15}};
    shard_address *address = &settings.address;
    if (!read_scheme(&url, address)) return fail(err, "it must start with mysql:// or postgresql://");

    /* The last @ ends the password, so one with / ? or @ in it works as it is typed. */
    const char *at = memrchr(url.ptr, '@', url.len);
    bool found;
    str password = at ? str_between(url.ptr, at) : STR(""), user = str_take_until(&password, ':', &found);
    str query = at ? str_skip(url, (size_t)(at + 1 - url.ptr)) : url;
    str database = str_take_until(&query, '?', &found), host = str_take_until(&database, '/', &found);

    smew_status rc = decode(user, a, &address->user, err);
    if (!rc) rc = decode(password, a, &address->password, err);
    if (!rc) rc = read_host(host, a, address, err);
    if (!rc) rc = decode(database, a, &address->database, err);
    if (!rc && !address->database) rc = fail(err, "it names no database, as in host:port/shop");
    while (!rc && query.len) rc = read_parameter(str_take_until(&query, '&', &found), a, &settings, err);
    if (!rc) rc = read_tls(settings.ssl_mode, address, err);
    if (!rc) rc = read_password(settings.password_env, address, err);
    if (!rc) rc = settle_name(address, a, err);
    *out = *address;
    return rc;
}
