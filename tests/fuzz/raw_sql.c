/* Any text may be searched for calls. And a value that passes the check for INSERT INTO ingest.<table> must
 * shred with no reject, also when another value follows it. */
#include <stdlib.h>

#include "ingest/slicer.h"
#include "query/document.h"
#include "query/session.h"
#include "shred/shredder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void shred_twice_over(str value) {
    static const shred_options options = {.max_depth = SHRED_DEFAULT_MAX_DEPTH,
                                          .whole_bytes = SHRED_DEFAULT_WHOLE_BYTES};
    buf text = {0};
    for (int i = 0; i < 2; i++) {
        buf_append(&text, value);
        buf_put(&text, '\n');
    }
    shredder *s = shredder_new(&options);
    shred_output output = {0};
    smew_error err;
    if (!s || !slicer_pad(&text)) abort();
    shred_slice slice = {.text = buf_str(&text), .line_end = '\n', .is_last = true};
    if (shred(s, &slice, (shred_state){0}, &output, &err) || output.rejects.len) abort();
    shred_output_free(&output);
    shredder_free(s);
    buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    str text = {(const char *)data, size};
    query_calls_writer(text);
    document_check check = {0};
    if (document_is_valid(&check, text)) shred_twice_over(check.text);
    document_check_free(&check);
    return 0;
}
