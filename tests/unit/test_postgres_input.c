#include "fuzz/postgres_input_check.h"
#include "unit/unit.h"

enum { ROUNDS = 2000 };

static str random_text(uint64_t *seed, char *room, size_t most, str alphabet) {
    size_t len = random_below(seed, most + 1);
    for (size_t i = 0; i < len; i++) room[i] = alphabet.ptr[random_below(seed, alphabet.len)];
    return (str){room, len};
}

static void a_damaged_message_is_refused_or_whole(void **state) {
    (void)state;
    str bind = STR("p\0s\0\0\2\0\1\0\0\0\2\0\0\0\1x\xff\xff\xff\xff\0\1\0\1");
    assert_true(check_message('B', bind));
    size_t refused = 0;
    for (uint64_t seed = 1, round = 0; round < ROUNDS; round++) {
        char body[64];
        memcpy(body, bind.ptr, bind.len);
        body[random_below(&seed, bind.len)] = (char)(random_next(&seed) >> random_below(&seed, 64));
        refused += !check_message('B', (str){body, bind.len});
        check_message("QPDCEf"[round % 6], random_text(&seed, body, 8, STR("\0\0\0\1SP")));
    }
    assert_in_range(refused, ROUNDS / 4, ROUNDS - 1);
}

static void a_binary_value_survives_its_text(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(checked_oids); i += 2) {
        pg_type type = pg_type_with_oid(checked_oids[i]);
        size_t taken = 0;
        for (uint64_t seed = i, round = 0; round < ROUNDS; round++) {
            char bytes[64];
            taken += check_value(type, random_text(&seed, bytes, 16, STR("\0\0\0\0\0\1\1\x7f\x80\xff")));
        }
        assert_true(taken > 0);
    }
}

static void texts_survive_their_binary_form(void **state) {
    (void)state;
    static const struct {
        uint32_t oid;
        const char *text;
    } cases[] = {{PG_NUMERIC, "0.00"},
                 {PG_NUMERIC, "-0.00001"},
                 {PG_NUMERIC, "10000"},
                 {PG_NUMERIC, "123456789.123450"},
                 {PG_NUMERIC, "NaN"},
                 {PG_DATE, "-infinity"},
                 {PG_DATE, "0044-03-15 (BC)"},
                 {PG_OID, "4294967295"},
                 {1007, "{{\"1\",NULL},{\"3\",\"4\"}}"},
                 {1009, "{\"a\\\"\\\\\",\"NULL\",\"\"}"},
                 {1009, "{}"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buf binary = {0}, text = {0};
        assert_true(pg_binary_from_text(&binary, pg_type_with_oid(cases[i].oid), str_of(cases[i].text)));
        assert_true(pg_binary_to_text(&text, pg_type_with_oid(cases[i].oid), buf_str(&binary)));
        assert_str_equal(buf_str(&text), cases[i].text);
        assert_false(pg_binary_from_text(&binary, pg_type_with_oid(1007), STR("{{1},{2,3}}")));
        buf_free(&binary);
        buf_free(&text);
    }
}

static const char *const statements[] = {"COPY t FROM STDIN", "COPY t FROM STDIN CSV",
                                         "COPY t FROM STDIN (DELIMITER ',', NULL 'N')",
                                         "COPY t FROM STDIN (FORMAT csv, ESCAPE '\\', NULL 'N')"};

static void copy_reads_back_what_it_wrote_wherever_it_is_cut(void **state) {
    (void)state;
    for (uint64_t seed = 3, round = 0; round < ROUNDS; round++) {
        copy_statement copy;
        smew_error err;
        assert_int_equal(copy_read_statement(str_of(statements[round % COUNT_OF(statements)]), &copy, &err),
                         SMEW_OK);
        buf data = {0}, written = {0}, read = {0};
        for (size_t cell = 0; cell < 6; cell++) {
            char room[8];
            str value = random_text(&seed, room, sizeof room, STR("aN1x.,\"\\\t\r\n"));
            bool is_null = !random_below(&seed, 5);
            pg_put_int(&written, is_null ? UINT32_MAX : value.len, 4);
            buf_append(is_null ? &data : &written, is_null ? copy.null : value);
            if (!is_null) copy_put_field(&data, &copy, value, false);
            buf_append(&data, cell % 2 ? STR("\r\n") : (str){&copy.delimiter, 1});
        }
        assert_true(read_copy(&copy, buf_str(&data), random_below(&seed, data.len), &read));
        assert_true(str_equal(buf_str(&written), buf_str(&read)));
        data.ptr[random_below(&seed, data.len)] = "\"\\\r\n,"[round % 5];
        check_copy(str_of(statements[round % COUNT_OF(statements)]), buf_str(&data),
                   random_below(&seed, data.len));
        buf_free(&data);
        buf_free(&written);
        buf_free(&read);
        copy_statement_free(&copy);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_message_is_refused_or_whole),
        cmocka_unit_test(a_binary_value_survives_its_text),
        cmocka_unit_test(texts_survive_their_binary_form),
        cmocka_unit_test(copy_reads_back_what_it_wrote_wherever_it_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
