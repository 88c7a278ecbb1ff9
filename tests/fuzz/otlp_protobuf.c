/* OTLP protobuf gives sound batches or an error, and the same wherever a slice ends. The first byte picks the
 * signal and the second the cut. */
#include "fuzz/otlp_check.h"
#include "otlp/protobuf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Gives the offset of the fault, or -1. */
static int64_t read_in_two(otlp_signal signal, str text, size_t wanted, otlp_digest *digest) {
    otlp_position at[2] = {{.is_framed = otlp_detect_encoding(text) == OTLP_PROTOBUF_FRAMED}};
    bool is_bad;
    at[1] = at[0];
    size_t cut = otlp_protobuf_cut((str){text.ptr, wanted}, &at[1], &is_bad);
    otlp_protobuf *d = otlp_protobuf_new(signal, 3);
    shred_output out = {0};
    buf copy = {0};
    smew_error err = {.pos = -1};
    for (int is_last = 0; is_last < 2; is_last++) {
        str part = is_last ? str_skip(text, cut) : (str){text.ptr, cut};
        shred_slice slice = {otlp_padded(&copy, part), .is_last = is_last};
        if (otlp_protobuf_decode(d, &slice, at[is_last], &out, &err)) break;
        otlp_check_output(&out, slice.text, digest);
    }
    assert(err.code ? err.code == SMEW_INVALID && err.pos >= 0 && err.pos <= (int64_t)text.len : !is_bad);
    otlp_protobuf_free(d);
    shred_output_free(&out);
    buf_free(&copy);
    return err.pos;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    otlp_signal signal = OTLP_TRACES + data[0] % 3;
    str text = {(const char *)data + 2, size - 2};
    otlp_digest whole = {0}, cut = {0};
    int64_t fault = read_in_two(signal, text, 0, &whole);
    int64_t fault_when_cut = read_in_two(signal, text, text.len * data[1] / 255, &cut);
    assert(fault == fault_when_cut && (fault >= 0 || memcmp(&whole, &cut, sizeof whole) == 0));
    return 0;
}
