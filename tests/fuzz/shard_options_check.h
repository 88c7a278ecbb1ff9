/* shard_options_check.h: what holds for any text as a --backend or a --shard, for the fuzz target and the
 * seeded test.
 *   - A URL that is accepted is whole, and its name is safe in the decision log.
 *   - The text, percent-encoded as a password, comes back exactly.
 *   - A map that is accepted names only known backends, and its bounds rise. */
#pragma once
#include "shard/map.h"

static inline bool shard_url_holds(str text, arena *a) {
    shard_address address;
    smew_error err;
    if (shard_parse_url(text, a, &address, &err)) return err.code == SMEW_INVALID && *err.message;
    return *address.host && *address.database && address.port && address.port <= UINT16_MAX &&
           address.pool_size && *address.name && !strpbrk(address.name, "\t\n,@");
}

static inline bool shard_password_holds(str text, arena *a) {
    buf url = {0};
    buf_append(&url, STR("mysql://u:"));
    for (size_t i = 0; i < text.len; i++) buf_printf(&url, "%%%02x", (uint8_t)text.ptr[i]);
    buf_append(&url, STR("@127.0.0.1/d"));
    shard_address address;
    smew_error err;
    smew_status rc = shard_parse_url(buf_keep(&url, a), a, &address, &err);
    if (text.len && memchr(text.ptr, '\0', text.len)) return rc == SMEW_INVALID;
    return !rc && str_equal(str_of(address.password ? address.password : ""), text);
}

static inline bool shard_map_holds(str text, arena *a) {
    static const shard_backend backends[] = {{.address.name = "a", .index = 0},
                                             {.address.name = "h:1", .index = 1}};
    shard_map map;
    smew_error err;
    if (shard_parse_map(text, backends, COUNT_OF(backends), a, &map, &err))
        return err.code == SMEW_INVALID && *err.message;
    shard_set used = 0;
    for (size_t i = 0; i < map.entry_count; i++) {
        used |= shard_only(map.entries[i].backend);
        if (i && map.method == SHARD_RANGE && map.entries[i - 1].bound >= map.entries[i].bound) return false;
    }
    return map.name.len && used && used == map.backends && used < 4 &&
           (map.method == SHARD_UNSHARDED) == !shard_is_several(used) && (map.key.len || !map.method);
}

static inline bool shard_options_hold(str text) {
    arena a = {0};
    bool holds = shard_url_holds(text, &a) && shard_password_holds(text, &a) && shard_map_holds(text, &a);
    arena_free(&a);
    return holds;
}
