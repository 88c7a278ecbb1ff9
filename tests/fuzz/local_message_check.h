/* Whatever the bytes, they are refused as a result, or give one that can be sent on unchanged. */
#pragma once
#include <assert.h>

#include "server/local/message.h"

/* Reads a head and a chunk, and appends them again. False if they were refused. */
static inline bool relay_result(str bytes, buf *out) {
    message_reader in = {.rest = bytes};
    query_result result = {0};
    smew_error err;
    bool is_read = !message_take_head(&in, &result, &err) && !message_take_chunk(&in, &result, true, &err);
    if (is_read) {
        message_put_head(out, &result);
        message_put_chunk(out, &result, true);
    }
    arena_free(&result.memory);
    arena_free(&result.chunk_memory);
    return is_read;
}

static inline bool check_local_message(str bytes) {
    buf once = {0}, twice = {0};
    bool is_read = relay_result(bytes, &once);
    assert(!is_read || (relay_result(buf_str(&once), &twice) && str_equal(buf_str(&once), buf_str(&twice))));
    buf_free(&once);
    buf_free(&twice);

    smew_error err;
    arena memory = {0};
    db_rows rows;
    if (!message_take_rows(&(message_reader){.rest = bytes}, &memory, &rows, &err))
        for (size_t i = 0; i < rows.rows * rows.columns; i++)
            assert(!rows.cells[i].ptr || !rows.cells[i].ptr[rows.cells[i].len]);
    arena_free(&memory);
    assert(message_take_error(&(message_reader){.rest = bytes}, &err) != SMEW_OK);
    return is_read;
}
