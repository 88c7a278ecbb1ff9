#include "ingest/offer.h"

#include "shred/shredder.h"

/* False if --explode cannot name the node. */
static bool put_path(buf *path, const batch_header *batch, uint32_t node, unsigned depth) {
    const batch_node *n = &batch_nodes(batch)[node];
    str key = batch_key(batch, node);
    if (n->is_bare || depth > SHRED_MAX_EXPLODE || !key.len || memchr(key.ptr, '.', key.len) ||
        memchr(key.ptr, 0, key.len) || (n->parent && !put_path(path, batch, n->parent, depth + 1)))
        return false;
    if (n->parent) buf_put(path, '.');
    buf_append(path, key);
    return true;
}

smew_status offer_explode(const store_rows *rows, arena *a, str *path, smew_error *err) {
    if (rows->count != 1) return SMEW_OK;
    buf scratch = {0}, text = {0};
    arena memory = {0};
    const batch_header *batch;
    smew_status rc = rows_read_batch(rows, 0, &scratch, &batch, err);
    size_t total = 0, largest = 0;
    uint32_t largest_node = 0;
    for (uint32_t i = 0; !rc && i < batch->lane_count; i++) {
        const batch_lane *lane = &batch_lanes(batch)[i];
        batch_values read;
        if (!batch_read_values(batch, lane, &memory, &read)) break;
        text.len = 0;
        if (!kind_has_text(lane->kind)) shred_value_put_json(&text, read.values, read.elements);
        str value = kind_has_text(lane->kind) ? shred_value_text(read.values) : buf_str(&text);
        total += value.len;
        if (lane->kind != KIND_JSON || !str_starts_with(value, STR("[{")) || value.len <= largest) continue;
        largest = value.len;
        largest_node = lane->node;
    }
    text.len = 0;
    if (2 * largest > total && put_path(&text, batch, largest_node, 1)) *path = arena_copy(a, buf_str(&text));
    if (!rc && (memory.failed || text.failed || a->failed)) rc = err_no_memory(err);
    arena_free(&memory);
    buf_free(&scratch);
    buf_free(&text);
    return rc;
}
