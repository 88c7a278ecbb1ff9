#include <inttypes.h>

#include "fuzz/dialect_check.h"
#include "unit.h"

/* Each is valid in one dialect or both. Tokens have spaces between them. */
// clang-format off
static const char *const statements[] = {
    "SELECT n / 2 , avg ( price ) , 'a''; --' FROM t WHERE s LIKE 'a%' AND id IN ( 1 , '2' , NULL ) GROUP BY 1 HAVING count ( * ) > 1 ORDER BY 2 DESC LIMIT 3",
    "SELECT * FROM t a LEFT JOIN u USING ( id ) , ( SELECT 1.5 AS \"x\"\"; y\" UNION SELECT 2 ) q WHERE ( a . id , a . n ) < ( 1 , 2 )",
    "WITH RECURSIVE r ( i ) AS ( SELECT 1 UNION ALL SELECT i + 1 FROM r ) SELECT lag ( i , 1 , 0 ) OVER w , CASE i WHEN 1 THEN 2.5 END FROM r WINDOW w AS ( ORDER BY i )",
    "SELECT doc -> 'a' ->> 0 , tags [ 1 ] , $1 = ANY ( tags ) , to_char ( at , 'FMDay \"x' ) , n :: int , row_to_json ( u ) , extract ( year FROM at ) FROM u",
    "SELECT date_format ( s , '%Y%' ) , s + INTERVAL '1:2' HOUR_MINUTE , group_concat ( DISTINCT n ORDER BY 1 SEPARATOR '\\'' ) , round ( ? , -1 ) , 0x41 FROM t",
    "INSERT INTO t ( id , s ) VALUES ( NULL , 'a' ) , ( 5 , DEFAULT ) ON DUPLICATE KEY UPDATE n = VALUES ( n ) + 1",
    "INSERT INTO u ( id , n ) SELECT id , price FROM t ON CONFLICT ( id ) DO UPDATE SET ( n , ok ) = ( excluded . n , true ) RETURNING *",
    "UPDATE t JOIN u ON t . id = u . id SET s = trim ( LEADING 'a' FROM email ) , price = coalesce ( price , 0 ) WHERE ok",
    "DELETE FROM t WHERE EXISTS ( SELECT 1 FROM u WHERE substring ( email FROM 2 ) = s ) ORDER BY id LIMIT 1",
    "CREATE TABLE w ( a serial PRIMARY KEY , b varchar ( 3 ) NOT NULL DEFAULT 'x' CHECK ( b <> '' ) , c numeric ( 5 , 2 ) , UNIQUE ( b , c ) )",
    "ALTER TABLE t ADD COLUMN z decimal ( 5 , 2 ) DEFAULT 1 , CHANGE n m bigint , ADD INDEX i ( s ( 2 ) )",
};
// clang-format on

static str random_token(uint64_t *seed) {
    str rest = str_of(statements[random_below(seed, COUNT_OF(statements))]), token = {0};
    bool has_more = true;
    for (uint64_t i = random_below(seed, 40) + 1; i && has_more; i--)
        token = str_take_until(&rest, ' ', &has_more);
    return token;
}

static void changed_statements_translate_whole_or_fail_with_a_reason(void **state) {
    (void)state;
    dialect_bench bench = {0};
    assert_true(dialect_bench_open(&bench));
    uint64_t seed = 6, translated = 0;
    for (int round = 0; round < 4000; round++) {
        buf text = {0};
        str rest = str_of(statements[random_below(&seed, COUNT_OF(statements))]);
        for (bool has_more = true; has_more; buf_put(&text, ' ')) {
            str token = str_take_until(&rest, ' ', &has_more);
            uint64_t change = random_below(&seed, 60);
            if (change != 0) buf_append(&text, change == 1 ? random_token(&seed) : token);
        }
        for (size_t i = 0; i < COUNT_OF(bench.sessions); i++) {
            bool is_translated;
            const char *fault = dialect_check_text(bench.sessions[i], buf_str(&text), &is_translated);
            if (fault) fail_msg("%s: %s", fault, buf_cstr(&text));
            translated += is_translated;
        }
        buf_free(&text);
    }
    assert_true(translated > 1000);
    dialect_bench_close(&bench);
}

static void helpers_make_text_of_any_text(void **state) {
    (void)state;
    static const char *const pieces[] = {";",        ";",    "1",          "0",    "99999999999999999999",
                                         ".",        "-",    "e",          "e399", "{",
                                         "}",        "[",    "]",          "\"",   "\\",
                                         "\\u",      "d83d", ":",          ",",    "$",
                                         "*",        "a",    " ",          "FM",   "9",
                                         "\xc3\xa9", "last", "2026-01-31", "%Y",   "%D",
                                         "YYYY",     "IW",   "PM",         "day",  "P",
                                         "T",        "?(@",  "==",         ")",    "**",
                                         "rc",       "+"};
    uint64_t seed = 7;
    for (int round = 0; round < 3000; round++) {
        buf text = {0};
        for (uint64_t i = random_below(&seed, 14); i; i--)
            buf_append(&text, str_of(pieces[random_below(&seed, COUNT_OF(pieces))]));
        if (!dialect_call_helpers(buf_str(&text))) fail_msg("not UTF-8, from %s", buf_cstr(&text));
        buf_free(&text);
    }
}

static str computed(helper *run, str a, str b, arena *memory) {
    buf out = {0};
    helper_call call = {(str[]){a, b}, 2, .out = &out};
    run(&call);
    assert_string_equal(call.failure, "");
    return buf_keep(&out, memory);
}

static str random_decimal(uint64_t *seed, arena *memory) {
    buf text = {0};
    buf_printf(&text, "%s%" PRIu64 ".%" PRIu64 "1", random_below(seed, 2) ? "-" : "",
               random_next(seed) >> random_below(seed, 64), random_next(seed) >> random_below(seed, 64));
    return buf_keep(&text, memory);
}

static void long_decimals_divide_back_exactly(void **state) {
    (void)state;
    uint64_t seed = 8;
    for (int round = 0; round < 2000; round++) {
        arena memory = {0};
        str a = random_decimal(&seed, &memory), b = random_decimal(&seed, &memory);
        str back = computed(numeric_divide, computed(numeric_multiply, a, b, &memory), b, &memory);
        assert_str_equal(computed(numeric_trim, back, b, &memory), a.ptr);
        back = computed(numeric_subtract, computed(numeric_add, a, b, &memory), b, &memory);
        assert_str_equal(computed(numeric_trim, back, b, &memory), a.ptr);
        arena_free(&memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changed_statements_translate_whole_or_fail_with_a_reason),
        cmocka_unit_test(helpers_make_text_of_any_text),
        cmocka_unit_test(long_decimals_divide_back_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
