#include "fuzz/guard_check.h"
#include "unit.h"

static void respelling_leaves_one_way_to_split_the_text(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"SELECT a.\"b\"('c''d')", "SELECT a.\"b\"('c''d')"},
        {"a /* ' /* b */ */ c -- \"\nd", "a                 c     \nd"},
        {"$t$it's $$$t$", "'it''s $$'"},
        {"E'a\\'b\\\\' -- it's\n'c\\''", "E'a''b\\\\'        \n'c'''"},
        {"date'a\\' 1e'b' U&\"c\" $1$a", "date 'a\\' 1 e'b' U& \"c\" $1 $a"},
        {"a$$ caf\xc3\xa9\xc2\xa0`b\"c`", "\"a$$\" \"caf\xc3\xa9\"  \"b\"\"c\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buf out = {0};
        smew_error err;
        assert_int_equal(guard_respell(str_of(cases[i][0]), &out, &err), SMEW_OK);
        assert_str_equal(buf_str(&out), cases[i][1]);
        buf_free(&out);
    }
}

// clang-format off
static const char *const queries[] = {
    "SELECT m ( a ) , b . n ( ) , ( c ) . o ( 1 ) FROM 'a.csv' x JOIN b . json USING ( k ) , f ( 1 ) AS y ( z )",
    "WITH w AS ( FROM \"c/d\" ) SELECT [ g ( x ) FOR x IN l IF h ( x ) ] , { a : i ( 1 ) } FROM w WHERE x IN ( TABLE 'e.csv' )",
    "FROM ( DESCRIBE 'a.csv' ) , ( SUMMARIZE b . csv ) , p : ( VALUES ( j ( 1 ) ) ) SELECT * REPLACE ( k ( a ) AS a )",
    "SELECT sum ( a ) FILTER ( m ( b ) ) OVER ( ORDER BY n ( c ) ROWS o ( 1 ) PRECEDING ) FROM t AT ( VERSION => p ( ) )",
    "PIVOT 'a.csv' ON m ( a ) IN ( 1 ) USING n ( b ) ORDER BY o ( c ) LIMIT p ( 1 )",
    "SELECT CASE WHEN m ( ) THEN date 'a.csv' END , CAST ( n ( 1 ) AS t ( 1 ) ) , INTERVAL ( o ( 1 ) ) DAY , l [ p ( 1 ) : 2 ]",
    "SELECT a 'b.csv' , ARRAY ( FROM 'c.csv' ) , EXISTS ( FROM d . csv ) FROM t GROUP BY m ( 1 ) UNION FROM 'e.csv'",
};
static const char *const intruders[] = {
    "(", ")", ",", ".", ":", "[", "]", "*", "-", "'", "\"", "--", "/*", "*/", "\n", "\r", "$$", "E'\\''", "\xc2\xa0",
    "'f.csv'", "g . csv", "q ( 1 )", "read_text", "( FROM 'h.csv' )", "FROM", "SELECT", "TABLE", "SHOW", "DESC",
    "DESCRIBE", "PIVOT_WIDER", "UNPIVOT", "AS", "IN", "ON", "JOIN", "LATERAL", "USING", "NOT", "ALL", "ANY", "MAP",
    "ROW", "ARRAY", "STRUCT", "COLUMNS", "LAMBDA", "COLLATE", "::", "->", "NEAREST", "BY", "COPY", "OPERATOR", "date",
};
// clang-format on

static void put_mutation(buf *out, uint64_t *seed) {
    str rest = str_of(queries[random_below(seed, COUNT_OF(queries))]);
    for (bool more = true; more;) {
        str token = str_take_until(&rest, ' ', &more);
        uint64_t change = random_below(seed, 100); /* 0 drops the token, 1 replaces it, 2 and 3 add one */
        if (change >= 2) buf_append(out, token);
        if (change == 2) buf_put(out, ' ');
        if (change >= 1 && change <= 3)
            buf_append(out, str_of(intruders[random_below(seed, COUNT_OF(intruders))]));
        if (random_below(seed, 50)) buf_put(out, ' ');
    }
}

static void smews_parser_finds_every_name_that_duckdbs_does(void **state) {
    (void)state;
    enum { ROUNDS = 12000 };
    store *s;
    query_session *session;
    smew_error err;
    assert_int_equal(store_open(&(store_options){.path = ":memory:"}, &s, &err), SMEW_OK);
    assert_int_equal(query_session_open_as(s, (query_access){QUERY_RIGHTS_ALL, 0}, &session, &err), SMEW_OK);
    uint64_t seed = 5, compared = 0;
    buf text = {0};
    for (int i = 0; i < ROUNDS; i++, text.len = 0) {
        put_mutation(&text, &seed);
        bool both_read;
        const char *fault = guard_check_text(session, buf_str(&text), &both_read);
        if (fault) fail_msg("%s: %s", fault, buf_cstr(&text));
        compared += both_read;
    }
    assert_true(compared > ROUNDS / 10);
    buf_free(&text);
    query_session_close(session);
    store_close(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(respelling_leaves_one_way_to_split_the_text),
        cmocka_unit_test(smews_parser_finds_every_name_that_duckdbs_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
