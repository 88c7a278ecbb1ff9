/* The log lake's small readers. */
#include "fuzz/log_input_check.h"
#include "unit/unit.h"

#define ID "4bf92f3577b34da6a3ce929d0e0e4736"

static bool finds_id(const char *line) {
    char padded[128 + SCAN_PADDING] = {0}, id[TRACE_ID_BYTES];
    memcpy(padded, line, strlen(line) + 1);
    return trace_id_find(str_of(padded), id) && memcmp(id, "\x4b\xf9\x2f\x35", 4) == 0 && id[15] == 0x36;
}

static void a_trace_id_is_found_only_after_its_key(void **state) {
    (void)state;
    static const char *const with[] = {
        "trace_id=" ID, "x {\"traceId\": \"" ID "\"}", "the trace is over, Trace-ID: " ID ".",
        "traceparent: 00-" ID "-00f067aa0ba902b7-01", "trace=4BF92F3577B34DA6A3CE929D0E0E4736"};
    static const char *const without[] = {
        "md5=" ID, "trace_id=" ID "0", "trace_id=4bf92f3577b34da6a3ce929d0e0e473", "stack trace follows " ID,
        "trace_id=4bf92f3577b34da6a3ce929d0e0g4736"};
    for (size_t i = 0; i < COUNT_OF(with); i++) assert_true(finds_id(with[i]));
    for (size_t i = 0; i < COUNT_OF(without); i++) assert_false(finds_id(without[i]));
}

static void damaged_input_is_read_soundly_or_refused(void **state) {
    (void)state;
    const str seeds[] = {
        STR("{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"traceId\":\"" ID
            "\",\"severityNumber\":9,\"body\":"
            "{\"arrayValue\":{\"values\":[{\"doubleValue\":1.5},{}]}}},{\"timeUnixNano\":1}],\"scope\":{"
            "\"name\":\"s\"}}],"
            "\"resource\":{\"attributes\":[{\"key\":\"k\",\"value\":{\"bytesValue\":\"AQI=\"}}]}}]}"),
        STR("\x0a\x18\x12\x16\x12\x14\x10\x09\x2a\x04\x0a\x02hi\x32\x07\x0a\x01k\x12\x02\x18\x05\x52\x01"
            "\x07"),
        STR("data/tenant_id=a%2Fb/year=2026/month=02/day=28/hour=23/f.parquet"),
        STR("2026-01-31T12:00+01:00")};
    uint64_t random = 7;
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        assert_true(log_input_check(seeds[i]) > 0);
        for (int round = 0; round < 1000; round++) {
            char copy[512];
            memcpy(copy, seeds[i].ptr, seeds[i].len);
            for (int edit = 0; edit <= round % 3; edit++) {
                random = random * 6364136223846793005 + 1442695040888963407;
                copy[(random >> 20) % seeds[i].len] =
                    random >> 63 ? (char)(random >> 50) : seeds[i].ptr[(random >> 40) % seeds[i].len];
            }
            log_input_check((str){copy, round % 10 ? seeds[i].len : (random >> 30) % seeds[i].len});
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_trace_id_is_found_only_after_its_key),
                                       cmocka_unit_test(damaged_input_is_read_soundly_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
