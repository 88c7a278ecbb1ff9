/* Compacting appends nothing when it refuses, and otherwise gives one line that it leaves as it is. */
#include <assert.h>

#include "base/json_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    buf once = {0}, twice = {0};
    if (json_put_compact(&once, (str){(const char *)data, size})) {
        bool accepted = json_put_compact(&twice, buf_str(&once));
        assert(accepted && str_equal(buf_str(&once), buf_str(&twice)));
        assert(!memchr(buf_str(&once).ptr, '\n', once.len));
    } else {
        assert(once.len == 0);
    }
    buf_free(&once);
    buf_free(&twice);
    return 0;
}
