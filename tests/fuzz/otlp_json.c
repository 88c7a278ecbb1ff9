/* OTLP/JSON gives sound batches, and the same ones wherever a slice ends. The first byte picks the signal and
 * the second the cut. */
#include "fuzz/otlp_check.h"
#include "otlp/json.h"
#include "otlp/schema.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static otlp_digest read_in_two(otlp_signal signal, str text, size_t cut) {
    str key = otlp_field_name(otlp_resources(signal));
    shred_options options = {&key, 1, .max_depth = 3, .whole_bytes = 400, .format = otlp_json_format(signal)};
    shredder *s = shredder_new(&options);
    shred_output out = {0};
    otlp_digest digest = {0};
    buf copy = {0};
    smew_error err;
    for (int is_last = 0; is_last < 2; is_last++) {
        str part = is_last ? str_skip(text, out.consumed) : (str){text.ptr, cut};
        shred_slice slice = {otlp_padded(&copy, part), '\n', .is_last = is_last};
        smew_status rc = shred(s, &slice, out.state, &out, &err);
        assert(!rc);
        otlp_check_output(&out, slice.text, &digest);
    }
    shredder_free(s);
    shred_output_free(&out);
    buf_free(&copy);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    otlp_signal signal = OTLP_TRACES + data[0] % 3;
    str text = {(const char *)data + 2, size - 2};
    otlp_detect_signal(text);
    otlp_digest whole = read_in_two(signal, text, 0),
                cut = read_in_two(signal, text, text.len * data[1] / 255);
    assert(memcmp(&whole, &cut, sizeof whole) == 0);
    return 0;
}
