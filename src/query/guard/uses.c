/* uses.c: the rules for each name that a statement uses, whichever parser found it. */
#include <ctype.h>

#include "query/guard/check.h"
#include "store/ducklake/ducklake.h"

#define OWN_SCHEMA STR("_smew")

smew_status guard_require(guard_reading *r, guard_need need, const char *what, str name) {
    query_rights rights = r->guard->asker.rights;
    r->verdict.writes |= need >= GUARD_INGESTS;
    if (need == GUARD_READS     ? query_may_read(rights)
        : need == GUARD_INGESTS ? query_may_ingest(rights)
        : need == GUARD_CHANGES ? query_may_change(rights)
                                : rights != QUERY_RIGHTS_NONE)
        return SMEW_OK;
    return guard_deny(r, "this token may only %s, so it may not %s %.*s", query_rights_name(rights), what,
                      STR_ARG(name));
}

/* A lake's catalog says which files the server reads, and may share its database with other tables. DuckDB
 * drops the quotes in a name that it reads from a string. */
static smew_status refuse_lake_catalog(guard_reading *r, str text) {
    const str prefix = STR(DUCKLAKE_METADATA_PREFIX);
    for (size_t start = 0; start + prefix.len <= text.len; start++) {
        size_t matched = 0;
        for (size_t i = start; i < text.len && matched < prefix.len; i++) {
            if (ascii_lower(text.ptr[i]) == prefix.ptr[matched])
                matched++;
            else if (text.ptr[i] != '"' || !matched)
                break;
        }
        if (matched == prefix.len) return guard_deny(r, "only the server's owner may use a lake's catalog");
    }
    return SMEW_OK;
}

smew_status guard_add_part(guard_reading *r, guard_name *name, str part) {
    if (name->count == GUARD_MOST_PARTS)
        return guard_deny(r, "over the network, a name may have %d parts", GUARD_MOST_PARTS);
    name->parts[name->count++] = part;
    return refuse_lake_catalog(r, part);
}

smew_status guard_add_condition(guard_reading *r, guard_condition_kind kind, str name, str sql_name) {
    const void *scope = (const char *)r + kind;
    if (lookup_get(&r->seen, scope, sql_name.len ? sql_name : name)) return SMEW_OK;
    arena *memory = &r->statement->memory;
    guard_condition *added = arena_raw(memory, 1, sizeof *added);
    if (!added) return err_no_memory(r->err);
    *added = (guard_condition){kind, arena_copy(memory, name), arena_copy(memory, sql_name),
                               r->verdict.conditions};
    if (memory->failed || !lookup_add(&r->seen, scope, sql_name.len ? added->sql_name : added->name, added))
        return err_no_memory(r->err);
    r->verdict.conditions = added;
    return SMEW_OK;
}

static bool is_word_part(char c) { return isalnum((unsigned char)c) || c == '_'; }

/* DuckDB drops the quotes in a name that it reads from a string, wherever they stand. */
static bool mentions_own_schema(str text) {
    size_t length = 0; /* of the word so far */
    bool matches = true;
    for (size_t i = 0; i <= text.len; i++) {
        char c = i < text.len ? ascii_lower(text.ptr[i]) : ' ';
        if (c == '"') continue;
        if (is_word_part(c)) {
            matches = matches && length < OWN_SCHEMA.len && c == OWN_SCHEMA.ptr[length];
            length++;
        } else if (matches && length == OWN_SCHEMA.len) {
            return true;
        } else {
            length = 0, matches = true;
        }
    }
    return false;
}

smew_status guard_use_target(guard_reading *r, str name) {
    if (!mentions_own_schema(name)) return refuse_lake_catalog(r, name);
    return guard_deny(r, "the schema _smew is smew's own: a client may read its tables, and nothing else");
}

static smew_status require_no_secret(guard_reading *r, guard_condition_kind kind, str name, str shown) {
    if (!r->is_lasting) return guard_add_condition(r, kind, name, STR(""));
    return guard_deny(r, "%.*s could later show a secret, so a client may not store it in a definition",
                      STR_ARG(shown));
}

smew_status guard_use_setting(guard_reading *r, str name) {
    return guard_is_secret_setting(name) ? require_no_secret(r, CONDITION_NO_SECRET_SETTING, name, name)
                                         : SMEW_OK;
}

/* In a macro a bare name may be a parameter, and anywhere current_schema stands for its value. */
static bool is_plain_table_name(const guard_reading *r, str name) {
    for (size_t i = 0; i < name.len; i++)
        if (!is_word_part(name.ptr[i])) return false;
    return name.len && !r->is_lasting &&
           !(name.len > 8 && str_equal_fold((str){name.ptr, 8}, STR("current_"))) &&
           !guard_is_owners_view(name) && !guard_find_view(name);
}

smew_status guard_refuse_on_lake(guard_reading *r, str name) {
    return guard_deny(r, "a client may not use %.*s on a lake", STR_ARG(name));
}

smew_status guard_use_rule(guard_reading *r, const guard_rule *rule, str name, str first) {
    smew_status rc = guard_require(r, rule->need, "use", name);
    if (rc) return rc;
    switch (rule->catch) {
    case FUNCTION_PLAIN: break;
    case FUNCTION_TAKES_SEQUENCE:
        if (first.ptr) return guard_use_target(r, first);
        return guard_deny(r, "over the network, %.*s takes its sequence as a plain string", STR_ARG(name));
    case FUNCTION_NOT_ON_LAKE:
        return store_is_lake(r->statement->store) ? guard_refuse_on_lake(r, name) : SMEW_OK;
    case FUNCTION_DESCRIBES_TABLE:
        if (!store_is_lake(r->statement->store)) break;
        if (first.ptr && !r->is_lasting) return refuse_lake_catalog(r, first);
        return guard_deny(r,
                          "on a lake, %.*s takes its table as a plain string, and no definition may call it",
                          STR_ARG(name));
    case FUNCTION_TAKES_TABLE:
        r->verdict.uses_catalog = true;
        if (is_plain_table_name(r, first)) break;
        return guard_deny(r,
                          "over the network, %.*s takes a table's plain name, and no definition may call it",
                          STR_ARG(name));
    case FUNCTION_TAKES_SETTING:
        if (first.ptr) return guard_use_setting(r, first);
        /* fall through */
    case FUNCTION_LISTS_SETTINGS: return require_no_secret(r, CONDITION_NO_SECRET_SETTING, STR(""), name);
    case FUNCTION_LISTS_DATABASES: return require_no_secret(r, CONDITION_NO_SECRET_PATH, STR(""), name);
    case FUNCTION_SLEEPS:
        if (!r->guard->asker.has_time_limit && !r->is_lasting) break;
        return guard_deny(r, "%.*s is refused, since it could outlast the server's time limit",
                          STR_ARG(name));
    }
    return SMEW_OK;
}

smew_status guard_use_function(guard_reading *r, const guard_call *call) {
    str name = call->name.parts[call->name.count - 1];
    smew_status rc = SMEW_OK;
    for (size_t i = 0; !rc && i + 1 < call->name.count; i++) rc = guard_use_target(r, call->name.parts[i]);
    if (rc) return rc;
    /* In x.f(y), x may be the first argument. */
    str first = call->name.count == 1 ? call->first : (str){0};
    const guard_rule *rule = guard_find_function(name, call->is_table);
    if (!rule) rule = guard_find_function(name, !call->is_table); /* which DuckDB will explain */
    if (rule) return guard_use_rule(r, rule, name, first);
    r->verdict.uses_catalog = true;
    rc = guard_require(r, GUARD_READS, "use", name);
    return rc ? rc : guard_add_condition(r, CONDITION_SAFE_MACRO, name, STR(""));
}

/* If no table has the name, DuckDB joins its parts with dots and reads the file of that name. */
static smew_status use_possible_file(guard_reading *r, const guard_name *name, buf *path, sqlbuf *quoted) {
    bool has_dot = false;
    for (size_t i = 0; i < name->count; i++) {
        has_dot |= name->parts[i].len && memchr(name->parts[i].ptr, '.', name->parts[i].len);
        if (i) buf_put(path, '.');
        if (i) sqlbuf_raw(quoted, ".");
        buf_append(path, name->parts[i]);
        sqlbuf_ident(quoted, name->parts[i]);
    }
    bool is_path = strpbrk(buf_cstr(path), "/\\:~?*[") || guard_has_file_suffix(buf_str(path));
    if (path->failed || quoted->text.failed) return err_no_memory(r->err);
    if (is_path && r->is_lasting)
        return guard_deny(
            r, "\"%s\" could name a file on the server, so a client may not store it in a definition",
            path->ptr);
    if (!is_path && !has_dot && name->count == 1) return SMEW_OK;
    return guard_add_condition(r, is_path ? CONDITION_TABLE : CONDITION_TABLE_IF_FILE, buf_str(path),
                               buf_str(&quoted->text));
}

smew_status guard_use_relation(guard_reading *r, const guard_name *name) {
    str last = name->parts[name->count - 1];
    r->verdict.uses_catalog = true;
    smew_status rc = guard_require(r, GUARD_READS, "read", last);
    if (!rc && guard_is_owners_view(last))
        rc = guard_deny(r, "only the server's owner may read %.*s", STR_ARG(last));
    const guard_rule *view = guard_find_view(last);
    if (!rc && view) rc = guard_use_rule(r, view, last, (str){0});
    buf path = {0};
    sqlbuf quoted = {0};
    if (!rc) rc = use_possible_file(r, name, &path, &quoted);
    buf_free(&path);
    sqlbuf_free(&quoted);
    return rc;
}
