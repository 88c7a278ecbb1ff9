/* map.c: the value of --shard: TABLE:KEY[:METHOD]:ENTRIES, or TABLE:BACKEND. A backend's name may hold
 * colons. */
#include "shard/keys.h"

typedef struct {
    const shard_backend *backends;
    size_t backend_count;
    shard_map *map;
    shard_entry *entries;
} map_reader;

#define fail(err, ...) err_set(err, SMEW_INVALID, -1, __VA_ARGS__)

static const shard_backend *find_backend(const map_reader *r, str name) {
    for (size_t i = 0; i < r->backend_count; i++)
        if (str_equal(name, str_of(r->backends[i].address.name))) return &r->backends[i];
    return NULL;
}

static smew_status refuse_backend(const map_reader *r, str name, smew_error *err) {
    buf known = {0};
    for (size_t i = 0; i < r->backend_count; i++)
        buf_printf(&known, "%s%s", i ? ", " : "", r->backends[i].address.name);
    err_fill(err, SMEW_INVALID, -1, "no --backend is named \"%.*s\"", STR_ARG(name));
    if (known.len) err_hint(err, "The backends are %s.", buf_cstr(&known));
    buf_free(&known);
    return SMEW_INVALID;
}

static smew_status read_bound(const map_reader *r, shard_entry *entry, smew_error *err) {
    int128 bound;
    if (!keys_read_integer(entry->value, &bound) || bound < INT64_MIN || bound > INT64_MAX)
        return fail(err, "the bound \"%.*s\" is no 64-bit integer", STR_ARG(entry->value));
    entry->bound = (int64_t)bound;
    return entry > r->entries && entry[-1].bound >= bound ? fail(err, "the bounds must rise") : SMEW_OK;
}

static smew_status read_entry(map_reader *r, str text, smew_error *err) {
    shard_method method = r->map->method;
    shard_entry *entry = &r->entries[r->map->entry_count++];
    if (method == SHARD_RANGE || method == SHARD_LIST) {
        const char *sign = memrchr(text.ptr, '=', text.len);
        if (!sign) return fail(err, "\"%.*s\" is not VALUE=BACKEND", STR_ARG(text));
        entry->value = keys_trim(str_between(text.ptr, sign));
        text = str_between(sign + 1, text.ptr + text.len);
    }
    const shard_backend *backend = find_backend(r, keys_trim(text));
    if (!backend) return refuse_backend(r, keys_trim(text), err);
    entry->backend = backend->index;
    r->map->backends |= shard_only(backend->index);
    return method == SHARD_RANGE ? read_bound(r, entry, err) : SMEW_OK;
}

static shard_method take_method(str *text) {
    static const char *const names[] = {
        [SHARD_HASH] = "hash", [SHARD_RANGE] = "range", [SHARD_LIST] = "list"};
    bool found;
    str rest = *text, word = keys_trim(str_take_until(&rest, ':', &found));
    for (shard_method method = SHARD_HASH; found && method <= SHARD_LIST; method++) {
        if (!str_equal_fold(word, str_of(names[method]))) continue;
        *text = rest;
        return method;
    }
    return SHARD_HASH;
}

smew_status shard_parse_map(str text, const shard_backend *backends, size_t backend_count, arena *a,
                            shard_map *out, smew_error *err) {
    map_reader r = {backends, backend_count, .map = out};
    size_t commas = 0;
    for (size_t i = 0; i < text.len; i++) commas += text.ptr[i] == ',';
    text = arena_copy(a, text);
    *out = (shard_map){.entries = r.entries = arena_alloc(a, commas + 1, sizeof *r.entries)};
    if (a->failed) return err_no_memory(err);

    bool more;
    out->name = keys_trim(str_take_until(&text, ':', &more));
    if (more && !find_backend(&r, keys_trim(text))) {
        out->key = keys_trim(str_take_until(&text, ':', &more));
        if (!more && !commas) return refuse_backend(&r, out->key, err);
        out->method = take_method(&text);
    }
    if (!more || !out->name.len) {
        err_fill(err, SMEW_INVALID, -1, "it must name a table, its key and its backends");
        err_hint(err, "For example: users:id:s1,s2  users:id:range:100=s1,200=s2  "
                      "users:region:list:eu=s1,us=s2  countries:s1");
        return SMEW_INVALID;
    }
    while (more)
        if (read_entry(&r, str_take_until(&text, ',', &more), err)) return err->code;
    if (!shard_is_several(out->backends)) out->method = SHARD_UNSHARDED;
    return out->method && !out->key.len ? fail(err, "it names no key") : SMEW_OK;
}

bool shard_maps_agree(const shard_map *a, const shard_map *b) {
    if (a->method != b->method || a->backends != b->backends) return false;
    if (a->method == SHARD_UNSHARDED) return true;
    for (size_t i = 0; i < a->entry_count && i < b->entry_count; i++)
        if (a->entries[i].backend != b->entries[i].backend ||
            !str_equal(a->entries[i].value, b->entries[i].value))
            return false;
    return a->entry_count == b->entry_count;
}

const shard_column *shard_find_column(const shard_table *table, str name) {
    const shard_column *found = NULL;
    for (const shard_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        if (!str_equal_fold(column->name, name)) continue;
        if (!found || str_equal(column->name, name)) found = column;
    }
    return found;
}
