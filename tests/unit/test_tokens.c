/* The SCRAM exchange is the example in RFC 7677. The MySQL scrambles are what PyMySQL's client code makes. */
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/token_file.h"
#include "unit.h"

#define NONCE STR("ABCDEFGHIJKLMNOPQRST")
#define SCRAM_NONCE "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
#define SCRAM_MESSAGE                                                                                        \
    STR("n=user,r=rOprNGfwEbeRWgbNEkqO," SCRAM_NONCE ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096,c="                 \
        "biws," SCRAM_NONCE)
#define SCRAM_HEADING "smew-tokens 1 4096 5b6d99689d12358eeca04b141236fa81\n"

typedef struct {
    char folder[32], database[48], list[64];
    token_store *tokens;
    uint8_t bytes[TOKEN_HASH_BYTES];
} fixture;

static int set_up(void **state) {
    fixture *f = *state = calloc(1, sizeof *f);
    snprintf(f->folder, sizeof f->folder, "/tmp/smew-tokens-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    snprintf(f->database, sizeof f->database, "%s/db", f->folder);
    snprintf(f->list, sizeof f->list, "%s" TOKEN_LIST_SUFFIX, f->database);
    smew_error err;
    return (int)tokens_open(f->database, "pencil", &f->tokens, &err);
}

static int tear_down(void **state) {
    fixture *f = *state;
    tokens_close(f->tokens);
    unlink(f->list);
    int failed = rmdir(f->folder);
    free(f);
    return failed;
}

static str from_hex(fixture *f, const char *hex) {
    size_t len = 0;
    assert_true(OPENSSL_hexstr2buf_ex(f->bytes, sizeof f->bytes, &len, hex, '\0'));
    return (str){(const char *)f->bytes, len};
}

static void write_list(fixture *f, str text) {
    smew_error err;
    assert_int_equal(token_file_write(f->list, &(buf){.ptr = (char *)text.ptr, .len = text.len}, &err),
                     SMEW_OK);
}

typedef bool mysql_check(token_store *tokens, str nonce, str response, token_grant *out);

static void check_mysql(fixture *f, mysql_check *check, const char *of_pencil, const char *of_another) {
    token_grant grant;
    assert_false(check(f->tokens, NONCE, from_hex(f, of_another), &grant));
    str response = from_hex(f, of_pencil);
    assert_true(check(f->tokens, NONCE, response, &grant));
    assert_int_equal(grant.rights, QUERY_RIGHTS_ALL);
    assert_false(check(f->tokens, STR("BBCDEFGHIJKLMNOPQRST"), response, &grant));
    assert_int_equal(grant.rights, QUERY_RIGHTS_NONE);
    while (response.len--) assert_false(check(f->tokens, NONCE, response, &grant));
}

static void mysql_logins_take_a_real_clients_scramble(void **state) {
    check_mysql(*state, tokens_check_mysql_native, "cdbfed26f05b0066ea4ad5040d3b5fca7b62d7b8",
                "3c07827bd182cda3e7dc5f4438ad910b5917f1cb");
    check_mysql(*state, tokens_check_mysql_sha2,
                "51bdd87eb3627ab8342e2f347881ee9d158119e5a75fb2da1aa23cce88ba2356",
                "4d81baf7f548bd103a115f32a113e09157d859c65ce07d8bb4917fb44a1f0794");
}

static void check_scram(fixture *f, const char *name, query_rights rights) {
    uint8_t signature[TOKEN_HASH_BYTES];
    token_grant grant;
    str proof = from_hex(f, "747cdb65aa56224e2352137e52d7bdcad6a0f738df30782caa69a2cfb0277554");
    assert_false(tokens_check_scram(f->tokens, str_skip(SCRAM_MESSAGE, 1), proof, signature, &grant));
    assert_false(tokens_check_scram(f->tokens, SCRAM_MESSAGE, str_skip(proof, 1), signature, &grant));
    assert_true(tokens_check_scram(f->tokens, SCRAM_MESSAGE, proof, signature, &grant));
    assert_string_equal(grant.name, name);
    assert_int_equal(grant.rights, rights);
    str expected = from_hex(f, "eabae24d1062db75a9451ff0b6ea7e98c8546549ff741e672d3251b2397de46e");
    assert_memory_equal(signature, expected.ptr, expected.len);
}

static void scram_follows_the_rfc_for_the_servers_token_and_for_a_named_one(void **state) {
    fixture *f = *state;
    write_list(f, STR(SCRAM_HEADING)); /* whose salt the running server takes over */
    check_scram(f, "default", QUERY_RIGHTS_ALL);

    token_salt salt = tokens_scram_salt(f->tokens);
    token_verifier verifier;
    assert_true(verifier_make(STR("pencil"), &salt, &verifier));
    buf text = {0};
    buf_append(&text, STR(SCRAM_HEADING "grafana read 2026-01-31T12:00:00Z "));
    for (size_t i = 0; i < sizeof verifier; i++) buf_printf(&text, "%02x", ((uint8_t *)&verifier)[i]);
    write_list(f, buf_str(&text));
    buf_free(&text);
    smew_error err;
    char other[TOKEN_TEXT_BYTES];
    tokens_close(f->tokens);
    assert_int_equal(tokens_open(f->database, "pen", &f->tokens, &err), SMEW_OK);
    assert_int_equal(token_list_create(f->list, "later", QUERY_RIGHTS_ALL, NULL, other, &err), SMEW_OK);
    check_scram(f, "grafana", QUERY_RIGHTS_READ);
}

static void each_change_holds_from_the_next_check(void **state) {
    fixture *f = *state;
    smew_error err;
    for (int i = 0; i < 10; i++) { /* quicker than a file's times tick */
        char token[TOKEN_TEXT_BYTES];
        token_grant grant, refused;
        assert_int_equal(token_list_create(f->list, "app", QUERY_RIGHTS_INGEST, NULL, token, &err), SMEW_OK);
        assert_true(tokens_check(f->tokens, str_of(token), &grant));
        assert_int_equal(grant.rights, QUERY_RIGHTS_INGEST);
        assert_false(tokens_check(f->tokens, (str){token, strlen(token) - 1}, &refused));
        assert_false(tokens_still_valid(f->tokens, &refused));
        assert_true(tokens_still_valid(f->tokens, &grant));
        assert_int_equal(token_list_revoke(f->list, "app", &err), SMEW_OK);
        assert_int_equal(token_list_create(f->list, "app", QUERY_RIGHTS_INGEST, NULL, token, &err), SMEW_OK);
        assert_false(tokens_still_valid(f->tokens, &grant));
        assert_int_equal(token_list_revoke(f->list, "app", &err), SMEW_OK);
    }
}

/* A token may survive damage to another part of the file, but never with more rights. */
static void a_damaged_file_grants_nothing_more(void **state) {
    fixture *f = *state;
    smew_error err;
    char token[TOKEN_TEXT_BYTES];
    buf text = {0};
    int fd, refusals = 0;
    assert_int_equal(token_list_create(f->list, "app", QUERY_RIGHTS_READ, NULL, token, &err), SMEW_OK);
    assert_int_equal(token_file_read(f->list, &text, &fd, &err), SMEW_OK);
    close(fd);
    for (uint64_t i = 0, seed = 1; i < 60; i++) {
        size_t at = random_below(&seed, text.len);
        char kept = text.ptr[at];
        text.ptr[at] = (char)random_next(&seed);
        write_list(f, buf_str(&text));
        text.ptr[at] = kept;
        token_grant grant;
        refusals += !tokens_check(f->tokens, str_of(token), &grant);
        assert_true(grant.rights == QUERY_RIGHTS_NONE || grant.rights == QUERY_RIGHTS_READ);
        assert_false(tokens_check(f->tokens, STR(""), &grant));
        assert_true(tokens_check(f->tokens, STR("pencil"), &grant));
    }
    assert_true(refusals > 30);
    buf_free(&text);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(mysql_logins_take_a_real_clients_scramble),
        TEST(scram_follows_the_rfc_for_the_servers_token_and_for_a_named_one),
        TEST(each_change_holds_from_the_next_check),
        TEST(a_damaged_file_grants_nothing_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
