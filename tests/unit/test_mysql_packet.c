#include "fuzz/mysql_packet_check.h"
#include "unit/unit.h"

enum { ROUNDS = 500, VALUES = 3 };

typedef struct {
    int16_t number;
    str bytes;
    bool is_null;
} sample;

static sample make_sample(uint64_t *seed, buf *packet) {
    static const char bytes[70000] = "\xff";
    sample s = {(int16_t)random_next(seed),
                {bytes, 1 + random_below(seed, random_below(seed, 9) ? 300 : 69999)},
                random_below(seed, 2)};
    packet->len = 0;
    buf_put(packet, VALUES);
    buf_put(packet, (char)(s.is_null << 1));
    buf_append(packet, STR("\1\x02\0\x0c\0\xfd\0"));
    packet_put_integer(packet, (uint16_t)s.number, 2);
    if (!s.is_null) packet_put_text(packet, STR("\xea\x07\x01\x1f\x17\x3b\x01\x20\0\0\0"));
    packet_put_text(packet, s.bytes);
    return s;
}

static void values_arrive_as_they_were_sent_and_a_cut_packet_is_refused(void **state) {
    (void)state;
    buf packet = {0};
    arena memory = {0};
    for (uint64_t seed = 1, round = 0; round < ROUNDS; round++, arena_reset(&memory)) {
        sample sent = make_sample(&seed, &packet);
        smew_sql_value values[CHECKED_PARAMETERS] = {0};
        assert_true(check_mysql_values(buf_str(&packet), values, &memory));
        assert_int_equal(values[0].integer, sent.number);
        assert_str_equal((str){values[1].text, values[1].length},
                         sent.is_null ? "" : "2026-01-31 23:59:01.000032");
        assert_true(str_equal((str){values[2].text, values[2].length}, sent.bytes));
        assert_false(
            check_mysql_values((str){packet.ptr, 1 + random_below(&seed, packet.len - 1)}, values, &memory));
        for (int i = 0; i < 8; i++) {
            packet.ptr[random_below(&seed, packet.len < 40 ? packet.len : 40)] = (char)random_next(&seed);
            check_mysql_packet(buf_str(&packet));
        }
    }
    buf_free(&packet);
    arena_free(&memory);
}

static void a_long_payload_is_cut_into_frames(void **state) {
    (void)state;
    for (size_t extra = 0; extra < 2; extra++) {
        buf out = {0};
        uint8_t sequence = 255;
        size_t start = packet_begin(&out);
        for (int frame = 0; frame < 2; frame++)
            memset(buf_push(&out, MYSQL_FRAME_BYTES), 'a' + frame, MYSQL_FRAME_BYTES);
        buf_write(&out, "c", extra);
        packet_end(&out, start, &sequence);
        packet_reader in = {.rest = buf_str(&out)};
        for (int frame = 0; frame < 3; frame++) {
            uint64_t length = packet_take_integer(&in, 3);
            assert_int_equal(length, frame < 2 ? MYSQL_FRAME_BYTES : extra);
            assert_int_equal(packet_take_integer(&in, 1), (uint8_t)(255 + frame));
            str payload = packet_take(&in, length);
            assert_true(!length || (*payload.ptr == 'a' + frame && payload.ptr[length - 1] == 'a' + frame));
        }
        assert_true(!in.is_short && !in.rest.len && sequence == 2);
        buf_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_arrive_as_they_were_sent_and_a_cut_packet_is_refused),
        cmocka_unit_test(a_long_payload_is_cut_into_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
