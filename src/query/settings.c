#include "query/settings.h"

#include "query/functions.h"
#include "query/session_internal.h"
#include "store/duckdb_newer.h"
#include "store/guest.h"

#define NO_EFFECT "Has no effect: it tunes RawDuck's threads"

static const struct setting {
    const char *names[2];
    duckdb_type type;
    const char *fallback, *help;
} settings[] = {
#define SETTING(name, type, fallback, help)                                                                  \
    {{"smew_" #name, "rawduck_" #name}, DUCKDB_TYPE_##type, fallback, help},
#include "query/settings.def"
#undef SETTING
};

static duckdb_state register_name(duckdb_connection con, const struct setting *setting, const char *name) {
    duckdb_config_option option = duckdb_create_config_option();
    duckdb_logical_type type = duckdb_create_logical_type(setting->type);
    duckdb_value fallback = functions_make_value(setting->type, str_of(setting->fallback));
    duckdb_config_option_set_name(option, name);
    duckdb_config_option_set_type(option, type);
    duckdb_config_option_set_default_value(option, fallback);
    duckdb_config_option_set_default_scope(option, DUCKDB_CONFIG_OPTION_SCOPE_SESSION);
    duckdb_config_option_set_description(option, setting->help);
    duckdb_state state = duckdb_register_config_option(con, option);
    duckdb_destroy_value(&fallback);
    duckdb_destroy_logical_type(&type);
    duckdb_destroy_config_option(&option);
    return state;
}

smew_status settings_register(duckdb_connection con, smew_error *err) {
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        for (size_t j = 0; j < COUNT_OF(settings[i].names); j++)
            if (register_name(con, &settings[i], settings[i].names[j]))
                return functions_refused(settings[i].names[j], err);
    return SMEW_OK;
}

static str read_name(query_statement *s, const char *name) {
    str text = functions_take_text(duckdb_client_context_get_config_option(s->session->context, name, NULL),
                                   &s->memory);
    return text.ptr ? text : STR("");
}

/* A host's SET changes only the name that it gives, so a guest takes the one that has left its default. */
str settings_read(query_statement *s, const char *name) {
    str text = read_name(s, name);
    for (size_t i = 0; store_guest(s->session->store) && i < COUNT_OF(settings); i++)
        if (strcmp(name, settings[i].names[0]) == 0 && str_equal(text, str_of(settings[i].fallback)))
            return read_name(s, settings[i].names[1]);
    return text;
}

static const char *other_name(str name) {
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        for (size_t j = 0; j < COUNT_OF(settings[i].names); j++)
            if (str_equal_fold(name, str_of(settings[i].names[j]))) return settings[i].names[1 - j];
    return NULL;
}

/* Keeps a setting's two names equal, by running the statement for each. */
smew_status settings_change(query_statement *s, smew_error *err) {
    smew_sql_token name = s->head.name;
    const char *other = s->head.object_type.text ? NULL : other_name(query_unquote(s, name));
    if (!other) return SMEW_OK;
    smew_status rc = query_give_text(s, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "$q$i$q", query_text_before(s, name), str_of(other), query_text_after(s, name));
    return db_run(s->con, &sql, err);
}
