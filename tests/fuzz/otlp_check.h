/* otlp_check.h: what the OTLP fuzz targets hold any output to. */
#pragma once
#include <assert.h>

#include "base/hash.h"
#include "base/json_text.h"
#include "shred/scan.h"
#include "shred/shredder.h"

/* The same for two readings of one input, wherever it was cut. */
typedef struct {
    uint64_t rows, rejects, values_hash;
} otlp_digest;

static inline str otlp_padded(buf *copy, str text) {
    copy->len = 0;
    buf_append(copy, text);
    buf_push(copy, SCAN_PADDING);
    return (str){copy->ptr, text.len};
}

/* Every value reads back as JSON in UTF-8. */
static inline void otlp_check_batch(const batch_header *batch, otlp_digest *digest) {
    arena memory = {0};
    buf json = {0}, compact = {0};
    for (const batch_lane *lane = batch_lanes(batch); lane < batch_lanes(batch) + batch->lane_count; lane++) {
        batch_values read;
        str key = batch_key(batch, lane->node);
        bool has_memory = batch_read_values(batch, lane, &memory, &read);
        assert(has_memory && scan_scalar.is_utf8(key));
        for (uint32_t i = 0; i < read.count; i++) {
            json.len = compact.len = 0;
            shred_value_put_json(&json, &read.values[i], read.elements);
            bool is_json = json_put_compact(&compact, buf_str(&json));
            assert(is_json && scan_scalar.is_utf8(buf_str(&json)));
            digest->values_hash += hash_text(hash_text(digest->rows + read.rows[i], key), buf_str(&json));
        }
    }
    digest->rows += batch->rows;
    arena_free(&memory);
    buf_free(&json);
    buf_free(&compact);
}

/* Rejects lie within the slice, in order, since line numbers are counted from one to the next. */
static inline void otlp_check_output(const shred_output *out, str slice, otlp_digest *digest) {
    for (size_t i = 0; i < BUF_COUNT(out->pieces, shred_piece); i++) {
        const shred_piece *piece = &BUF_ITEMS(out->pieces, shred_piece)[i];
        assert(piece->kind != SHRED_FIELDS);
        if (piece->kind == SHRED_ROWS)
            otlp_check_batch((const void *)(out->batches.ptr + piece->offset), digest);
    }
    const char *earliest = slice.ptr;
    for (size_t i = 0; i < BUF_COUNT(out->rejects, shred_reject); i++, digest->rejects++) {
        str record = BUF_ITEMS(out->rejects, shred_reject)[i].record;
        assert(record.ptr >= earliest && record.ptr + record.len <= slice.ptr + slice.len);
        earliest = record.ptr;
    }
}
