/* What a server relies on: bodies in memory, counts of rejected records, and envelope detection. */
#include "base/base64.h"
#include "ingest/transform.h"
#include "unit/unit.h"

typedef struct {
    smew_status status;
    uint64_t rows, rejected;
    smew_error err;
} outcome;

static outcome load(otlp_signal signal, otlp_encoding encoding, str body, size_t slice_bytes) {
    input_source source = {.name = "the request", .bytes = body};
    ingest_request request = {.sources = &source, .source_count = 1, .slice_bytes = slice_bytes};
    transform_apply_otlp(signal, encoding, &request);
    load_run run = {.threads = 1};
    store_rows rows = {0};
    ingest_receipt receipt = {0};
    outcome out = {0};
    out.status = ingest_shred(&request, SHRED_DEFAULT_MAX_DEPTH, ".", &run, &rows, &receipt, &out.err);
    out.rows = receipt.rows;
    out.rejected = receipt.rejected.count;
    rows_free(&rows);
    ingest_receipt_free(&receipt);
    return out;
}

/* A resource with one attribute, and a histogram of two points, one with packed counts. */
#define RESOURCE                                                                                             \
    "\x0a\x2f\x0a\x09\x0a\x07\x0a\x01k\x12\x02\x18\x05\x12\x22\x12\x20\x0a\x01m\x4a\x1b"                     \
    "\x0a\x09\x19\x01\0\0\0\0\0\0\0\x0a\x0c\x32\x08\x07\0\0\0\0\0\0\0\x50\x01\x10\x02"

static void every_cut_of_protobuf_is_an_error_unless_between_requests(void **state) {
    (void)state;
    const struct {
        otlp_encoding encoding;
        str two;
    } inputs[] = {{OTLP_PROTOBUF, STR(RESOURCE RESOURCE)},
                  {OTLP_PROTOBUF_FRAMED, STR("\0\0\0\x31" RESOURCE "\0\0\0\x31" RESOURCE)}};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        size_t one = inputs[i].two.len / 2;
        for (size_t len = 0; len <= 2 * one; len++) {
            for (size_t slice_bytes = 1; slice_bytes < 200; slice_bytes *= 3) {
                outcome out =
                    load(OTLP_METRICS, inputs[i].encoding, (str){inputs[i].two.ptr, len}, slice_bytes);
                assert_int_equal(out.status, len % one ? SMEW_INVALID : SMEW_OK);
                if (len % one)
                    assert_non_null(strstr(out.err.message, "cut short"));
                else
                    assert_int_equal(out.rows, 2 * len / one);
            }
            /* The first two bytes of a request are also white space and a stray character in JSON. */
            outcome guessed = load(OTLP_METRICS, OTLP_ANY_ENCODING, (str){inputs[i].two.ptr, len}, 0);
            if (len > 1) assert_int_equal(guessed.status, len % one ? SMEW_INVALID : SMEW_OK);
        }
    }
}

static void a_json_body_fails_whole_or_counts_its_bad_records(void **state) {
    (void)state;
    str body =
        STR("{\"resourceSpans\":[{\"scopeSpans\":[{\"spans\":[{\"kind\":true},{\"name\":\"\\u00e9\xff\"},\n"
            "{\"startTimeUnixNano\":\"x\"},{\"flags\":1e2}]}]}]}");
    for (size_t slice_bytes = 1; slice_bytes < body.len + 2; slice_bytes++) {
        outcome whole = load(OTLP_TRACES, OTLP_JSON, body, slice_bytes);
        assert_int_equal(whole.status, SMEW_OK);
        assert_int_equal(whole.rows, 2);
        assert_int_equal(whole.rejected, 2);
    }
    for (size_t len = 1; len < body.len; len++)
        assert_int_equal(load(OTLP_TRACES, OTLP_JSON, (str){body.ptr, len}, 0).status, SMEW_INVALID);
    assert_int_equal(load(OTLP_LOGS, OTLP_JSON, body, 0).status, SMEW_INVALID);
    assert_int_equal(load(OTLP_LOGS, OTLP_JSON, STR("{}"), 0).status, SMEW_OK);
}

static void only_a_top_level_key_shows_the_signal(void **state) {
    (void)state;
    assert_int_equal(otlp_detect_signal(STR(" {\"resourceSpans\" : [")), OTLP_TRACES);
    assert_int_equal(otlp_detect_signal(STR("{\"a\":[{\"b\":\"}\\\"\"}],\"resourceLogs\":[]}")), OTLP_LOGS);
    assert_int_equal(otlp_detect_signal(STR("[{\"resourceMetrics\":[]}]")), OTLP_METRICS);
    const str others[] = {STR(""),
                          STR("{\"a\":{\"resourceSpans\":[]}}"),
                          STR("{\"a\":\"resourceSpans\"}"),
                          STR("{\"resourceSpans\":3}"),
                          STR("{\"myresourceSpans\":[]}"),
                          STR("{\"a\\"),
                          STR("{} {\"resourceSpans\":[]}"),
                          STR("[\"resourceSpans\":[")};
    for (size_t i = 0; i < COUNT_OF(others); i++) assert_int_equal(otlp_detect_signal(others[i]), OTLP_NONE);
}

static void a_line_feed_and_a_brace_may_start_either_encoding(void **state) {
    (void)state;
    assert_int_equal(otlp_detect_encoding(STR("\n{\n \"resourceSpans\":[]}")), OTLP_JSON);
    assert_int_equal(otlp_detect_encoding(STR("\n{\n \n\x1e\n\x0cservice.name\x12")), OTLP_PROTOBUF);
    assert_int_equal(otlp_detect_encoding(STR("\0\0\0{\n\"resourceSpans\":[]}")), OTLP_JSON);
    assert_int_equal(otlp_detect_encoding(STR("\0\0\0{\ny\x12w")), OTLP_PROTOBUF_FRAMED);
}

static void base64_reads_back_what_it_writes_and_no_other_text(void **state) {
    (void)state;
    buf text = {0}, back = {0};
    str bytes = STR("\xfb\xff\x00smew");
    for (size_t len = 0; len <= bytes.len; len++) {
        text.len = back.len = 0;
        base64_encode(&text, (str){bytes.ptr, len});
        assert_true(base64_decode(&back, buf_str(&text)) && str_equal(buf_str(&back), (str){bytes.ptr, len}));
    }
    assert_str_equal(buf_str(&text), "+/8Ac21ldw==");
    const char *const bad[] = {"A", "AB==", "AA=", "A===", "AA==AAAA", "AA A"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) assert_false(base64_decode(&back, str_of(bad[i])));
    buf_free(&text);
    buf_free(&back);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_of_protobuf_is_an_error_unless_between_requests),
        cmocka_unit_test(a_json_body_fails_whole_or_counts_its_bad_records),
        cmocka_unit_test(only_a_top_level_key_shows_the_signal),
        cmocka_unit_test(a_line_feed_and_a_brace_may_start_either_encoding),
        cmocka_unit_test(base64_reads_back_what_it_writes_and_no_other_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
