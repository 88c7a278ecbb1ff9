/* The VARIANT guard stays inside any input. Valid JSON stays valid, and needs no second pass. */
#include <assert.h>

#include "base/json_text.h"
#include "shred/variant.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    variant_guard first = {.is_inlined = size % 2}, second = {0};
    buf compact = {0};
    str input = {(const char *)data, size}, output = variant_guard_apply(&first, &first, input);
    if (output.ptr && json_put_compact(&compact, input)) {
        bool is_valid = json_put_compact(&compact, output);
        str again = variant_guard_apply(&second, &second, output);
        assert(is_valid && again.ptr == output.ptr && (output.len > size) == first.coerced);
    }
    buf_free(&compact);
    variant_guard_free(&first);
    variant_guard_free(&second);
    return 0;
}
