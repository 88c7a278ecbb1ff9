#include "fuzz/shard_options_check.h"
#include "unit/unit.h"

static void a_url_gives_its_parts(void **state) {
    (void)state;
    arena a = {0};
    shard_address address;
    smew_error err;
    assert_int_equal(shard_parse_url(STR("postgres://a%20b:p@/s?s@[::1]:7/d%2fb?ssl_ca=x&pool_size=3"), &a,
                                     &address, &err),
                     SMEW_OK);
    assert_string_equal(address.user, "a b");
    assert_string_equal(address.password, "p@/s?s");
    assert_string_equal(address.name, "::1:7");
    assert_string_equal(address.database, "d/b");
    assert_int_equal(address.tls, SHARD_TLS_VERIFY_NAME);
    assert_int_equal(address.pool_size, 3);
    assert_int_equal(shard_parse_url(STR("MySQL://db/shop"), &a, &address, &err), SMEW_OK);
    assert_string_equal(address.name, "db:3306");
    assert_null(address.user);
    arena_free(&a);
}

static void any_text_is_read_soundly_or_refused(void **state) {
    (void)state;
    static const char *const starts[] = {
        "mysql://u:p@h:1/d", "pgsql://[::1]/d?name=", "t:id:a,h:1", "t:id:range:1=a,", "t:", ""};
    static const char *const pieces[] = {":",          ",",
                                         "=",          "@",
                                         "/",          "?",
                                         "&",          "%",
                                         "%00",        "%09",
                                         "[",          "]",
                                         " ",          "a",
                                         "h:1",        "2=h:1",
                                         "-9",         "99999999999999999999",
                                         "list:",      "name=",
                                         "pool_size=", "ssl_mode=require",
                                         "\xff"};
    for (uint64_t seed = 1, round = 0; round < 50000; round++) {
        buf text = {0};
        buf_append(&text, str_of(starts[random_below(&seed, COUNT_OF(starts))]));
        if (!random_below(&seed, 3)) text.len = random_below(&seed, text.len + 1);
        for (uint64_t i = random_below(&seed, 6); i; i--)
            buf_append(&text, str_of(pieces[random_below(&seed, COUNT_OF(pieces))]));
        if (!shard_options_hold(buf_str(&text))) fail_msg("%s", buf_cstr(&text));
        buf_free(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_url_gives_its_parts),
                                       cmocka_unit_test(any_text_is_read_soundly_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
