/* Any input gives well-formed columns, and the same ones and the same rejects wherever it is sliced.
 * The first three bytes choose the options and the slices. */
#include <stdio.h>

#include "shredding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3) return 0;
    const str path[] = {STR("a"), STR("b"), STR("a")};
    str text = {(const char *)data + 3, size - 3};
    shred_pin pin = {.column = STR("p"), .type = {(data[1] & 15) % COLUMN_SCALAR_COUNT, data[1] & 16}};
    pin.type.list &= pin.type.scalar != COLUMN_JSON;
    shredding how = {
        .shred = {path, data[0] & 3, data[0] & 4 ? 2 : SHRED_DEFAULT_MAX_DEPTH, data[0] & 8 ? 24 : 200},
        .plan = {.max_columns = data[0] & 16 ? 3 : 100,
                 .keep_types = data[0] & 32,
                 .pins = &pin,
                 .pin_count = data[1] >> 5 & 1},
        .first_slice = text.len,
    };
    buf whole = transcribe(text, &how);
    how.first_slice = data[2];
    how.later_slices = 1 + (data[2] & 3) * 5 + text.len / 64;
    buf sliced = transcribe(text, &how);
    if (!str_equal(buf_str(&whole), buf_str(&sliced))) {
        fprintf(stderr, "whole:\n%s\nsliced:\n%s\n", buf_cstr(&whole), buf_cstr(&sliced));
        abort();
    }
    buf_free(&whole);
    buf_free(&sliced);
    return 0;
}
