/* The miner by itself. tests/e2e follows its rows into the lake's files. */
#include <stdio.h>

#include "fuzz/miner_check.h"
#include "mine/digest.h"
#include "unit/unit.h"

typedef struct {
    mine_tree *tree;
    uint64_t next_id;
} miner;

static miner miner_with(mine_settings settings) {
    miner m = {.next_id = 1};
    smew_error err;
    assert_int_equal(mine_new(&settings, &m.tree, &err), SMEW_OK);
    return m;
}

static mine_row mine(miner *m, const char *line) {
    mine_row row;
    smew_error err;
    assert_int_equal(mine_line(m->tree, (mine_origin){0}, str_of(line), &m->next_id, &row, &err), SMEW_OK);
    return row;
}

static void values_are_masked_and_names_stay(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"sshd[81]: login  user=bob (from 10.0.0.7).", "sshd[ <*> ]: login user= bob (from <*> )."},
        {"wrote 6.0 KB to /var/x at Mon 9:15 PM", "wrote <*> to <*> at <*> <*>"},
        {"p99=12 job_48213=ok", "p99= <*> <*> ok"},
        {"{\"id\":7,\"at\":\"http://a/b?c=d\"}", "{\"id\": <*> , \"at\": \" <*> \"}"},
        {"ask db.example.com of java.io.IOException", "ask <*> of java.io.IOException"},
        {"a <*> and <NUM>", "a <*> and <NUM>"},
        {"用户12登录　café", "用户 <*> 登录 café"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        miner m = miner_with(mine_defaults);
        assert_str_equal(mine(&m, cases[i][0]).events[0].new_template, cases[i][1]);
        mine_free(m.tree);
    }
}

static void each_value_gets_its_type(void **state) {
    (void)state;
    miner m = miner_with(mine_defaults);
    mine_row row =
        mine(&m, "at 1.2.3.4 123e4567-E89b-12d3-a456-426614174000 -7 0x1f 2026-01-02T03:04:05Z ./a 1.2.3.04");
    const uint8_t tags[] = {MINE_IP, MINE_UUID, MINE_NUM, MINE_HEX, MINE_TS, MINE_PATH, MINE_STR};
    assert_int_equal(row.param_count, COUNT_OF(tags));
    assert_memory_equal(row.tags, tags, sizeof tags);
    mine_free(m.tree);
}

static void values_share_a_template_and_events_do_not(void **state) {
    (void)state;
    static const struct {
        const char *first, *second;
        bool is_shared;
    } cases[] = {{"User alice logged in", "User test logged in", true},
                 {"state=on", "state=off", true},
                 {"Job red was put in its queue", "Job blue was put in its queue", true},
                 {"peer 1.2.3.4 () left", "peer 1.2.3.4 (a.example.com) left", true},
                 {"peer 1.2.3.4 (a.example.com) left", "peer 1.2.3.4 () left", true},
                 {"the main pump 4 has started", "the main pump 4 has stopped", false},
                 {"pull nginx:1a done", "pull redis:x7 done", true},
                 {"1 2 3 up", "1 2 3 down", false},
                 {"took 5 s to create the volume", "took 5 s to delete the volume", false},
                 {"moved from NEW to READY today", "moved from NEW to GONE today", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        miner m = miner_with(mine_defaults);
        uint64_t first = mine(&m, cases[i].first).template_id, second = mine(&m, cases[i].second).template_id;
        if (!first || !second || (first == second) != cases[i].is_shared) fail_msg("%s", cases[i].second);
        mine_free(m.tree);
    }
}

static void a_field_with_many_values_stops_making_templates(void **state) {
    (void)state;
    miner m = miner_with(mine_defaults);
    uint64_t first = mine(&m, "sent the code AA").template_id;
    for (int i = 0; i < 26 * 26; i++) {
        char line[32];
        snprintf(line, sizeof line, "sent the code X%c%c", 'A' + i / 26, 'A' + i % 26);
        assert_int_not_equal(mine(&m, line).template_id, 0);
    }
    assert_int_equal(mine_template_count(m.tree), 13);
    assert_int_equal(mine(&m, "sent the code AA").template_id, first);
    mine_free(m.tree);
}

static void widening_comes_before_a_new_type(void **state) {
    (void)state;
    miner m = miner_with(mine_defaults);
    mine(&m, "job (4) done on node alpha");
    mine_row row = mine(&m, "job (0x4) done on node beta");
    assert_int_equal(row.template_version, 3);
    assert_int_equal(row.event_count, 2);
    assert_int_equal(row.events[0].kind, MINE_WIDENED);
    assert_int_equal(row.events[0].positions[0], 7);
    assert_str_equal(row.events[1].old_template, "job ( <*> ) done on node <*>");
    assert_int_equal(row.events[1].expansions[0].types_added, 1 << MINE_HEX);
    mine_free(m.tree);
}

static void the_zones_keep_what_they_must(void **state) {
    (void)state;
    miner m = miner_with(mine_defaults);
    mine(&m, "door 4 opened");
    mine_row row = mine(&m, "door 4 closed");
    assert_true(row.template_id == 2 && row.keeps_body && !row.failure);
    assert_float_equal(row.confidence, 2.0F / 3 / 0.7F, 1e-6);
    mine(&m, "1 2 3 red");
    row = mine(&m, "1 2 3 blue");
    assert_int_equal(row.failure, MINE_DEGENERATE);
    assert_str_equal(row.events[0].reason,
                     "{\"would_be_template\":\"<*> <*> <*> <*>\",\"would_be_positions\":[3]}");
    assert_int_equal(mine(&m, "1 2 3 blue").template_id, 4);
    assert_int_equal(mine(&m, "caf\xe9").failure, MINE_NOT_TEXT);
    assert_int_equal(mine(&m, " \t").failure, MINE_NO_TOKENS);
    mine_free(m.tree);
}

static void a_long_value_leaves_its_hash(void **state) {
    (void)state;
    mine_settings settings = mine_defaults;
    settings.param_byte_limit = 2;
    miner m = miner_with(settings);
    mine_row row = mine(&m, "got 12 123");
    assert_true(row.keeps_body && row.tags[0] == MINE_NUM && row.tags[1] == MINE_OVERFLOW);
    assert_str_equal(row.params[1], "OVERFLOW(length=3,sha256=a665a45920422f9d)");
    mine_free(m.tree);
}

static void random_lines_come_back_exactly(void **state) {
    (void)state;
    static const char *const pieces[] = {
        " ",   " ",  " ", " ", "\n", "\n", "\t",   "a",        "up",      "user", "zed",      "7",
        "0x1", "=",  ":", ",", "(",  ")",  "\"",   ".",        "<*>",     "/",    "KB",       "Mon",
        "é",   "户", "<", ">", "*",  "\r", "\xff", "\xc2\xa0", "1.2.3.4", "INFO", "12:00:00", "PM"};
    uint64_t seed = 11;
    for (int round = 0; round < 1500; round++) {
        buf text = {0};
        size_t first = random_below(&seed, COUNT_OF(pieces) - 6),
               kinds = 1 + random_below(&seed, COUNT_OF(pieces) - first);
        for (int i = 0; i < 600; i++)
            buf_append(&text, str_of(pieces[random_below(&seed, 2) ? random_below(&seed, 8)
                                                                   : first + random_below(&seed, kinds)]));
        check_lines(buf_str(&text));
        buf_free(&text);
    }
}

static void a_damaged_state_is_refused_or_harmless(void **state) {
    (void)state;
    miner m = miner_with(mine_defaults);
    mine(&m, "job (4) done");
    buf saved = {0};
    uint64_t id;
    smew_error err;
    assert_true(mine_next_changed(m.tree, &id, &saved));
    for (size_t at = 0; at < saved.len; at++) {
        miner other = miner_with(mine_defaults);
        assert_int_equal(mine_restore(other.tree, id, (str){saved.ptr, at}, &err), SMEW_INVALID);
        saved.ptr[at] ^= 0x41;
        smew_status rc = mine_restore(other.tree, id, buf_str(&saved), &err);
        saved.ptr[at] ^= 0x41;
        assert_true(rc == SMEW_OK || rc == SMEW_INVALID);
        assert_int_not_equal(mine(&other, "job (5) done").template_id, 0);
        mine_free(other.tree);
    }
    buf_free(&saved);
    mine_free(m.tree);
}

static void heads_give_their_time_and_severity(void **state) {
    (void)state;
    const int64_t second = 1000000000, at = 1767323045 * second; /* 2026-01-02 03:04:05 UTC */
    const struct {
        const char *line;
        int64_t nanos;
        int severity;
    } cases[] = {{"2026-01-02T03:04:05.123456789Z INFO up", at + 123456789, 9},
                 {"2026-01-02 05:04:05,5 +0200 [main] WARN up", at + second / 2, 13},
                 {"2026-01-02 03:04:05 -12 degrees, an error", at, 0},
                 {"2026-01-02 03:04:05.000 UTC [7] FATAL:  no", at, 21},
                 {"2026/01/02 03:04:05 [error] 7#7: no", at, 17},
                 {"[Fri Jan 02 03:04:05.25 2026] [core:warn] no", at + second / 4, 13},
                 {"10.0.0.1 - bob [01/Jan/2026:20:04:05 -0700] \"GET /\"", at, 0},
                 {"Jan  2 03:04:05 box sshd[8]: ok", at, 0},
                 {"Dec 31 03:04:05 box sshd[8]: ok", at - 2 * 86400 * second, 0},
                 {"<11>1 2026-01-02T03:04:05Z box app", at, 17},
                 {"E0102 03:04:05.000001 7 main.go:1] no", at + 1000, 17},
                 {"26/01/02 03:04:05 DEBUG x", at, 5},
                 {"01/02/26 03:04:05 x", 0, 0},
                 {"01/02/19 03:04:05 x", 0, 0},
                 {"15/12/25 03:04:05 x", 0, 0},
                 {"17/06/09 00:00:00 x", 1496966400 * second, 0},
                 {"\x1b[2m2026-01-02T03:04:05Z\x1b[0m \x1b[1;33m WARN\x1b[0m x", at, 13},
                 {"2026-01-02T03:04:05Z\u00a0[\x1b[31merror\x1b[0m]\u00a0x", at, 17},
                 {"260102 030405 7 INFO x", at, 9},
                 {"1:M 02 Jan 2026 03:04:05.001 * ready", at + 1000000, 0},
                 {"2026-01-01 03:04:05 PM -1200 WARN x", at, 13},
                 {"2026-01-02 12:04:05 AM x", at - 3 * 3600 * second, 0},
                 {"2026-01-02 03:04:05 PMD ran", at, 0},
                 {"Jan 02, 2026 3:04:05 AM org.example.Main run", at, 0},
                 {"Jan 02,\u00a02026 3:04:05\u202fPM x", at + 12 * 3600 * second, 0},
                 {"2026-01-02  3:04:05 0 [Warning] x", at, 13},
                 {"02.01.2026 03:04:05 INFO x", at, 9},
                 {"Fri Jan  2 03:04:05 UTC 2026: backup done", at, 0},
                 {"1767323045.5 hit", at + second / 2, 0},
                 {"[1767323045] hit", at, 0},
                 {"ts=1767323045001 hit", at + 1000000, 0},
                 {"1767323045 is an order", 0, 0},
                 {"level=warn ts=2026-01-02T03:04:05Z msg=x", at, 13},
                 {"{\"time\":\"2026-01-02T03:04:05Z\",\"level\":\"error\"}", at, 17},
                 {"ERROR [2026-01-02 03:04:05] no", at, 17},
                 {"error: no such file", 0, 17},
                 {"expires on 2026-01-02 03:04:05 with ERROR", 0, 0},
                 {"2026-02-30 03:04:05 x", 0, 0},
                 {"9999-01-02 03:04:05 x", 0, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        line_head head = line_head_read(str_of(cases[i].line), at + 60 * second);
        if (head.time_nanos != cases[i].nanos || head.severity != cases[i].severity)
            fail_msg("%s", cases[i].line);
    }
}

/* From BLAKE3's published vectors, whose input counts from 0 to 250 again and again. */
static void blake3_agrees_with_its_vectors(void **state) {
    (void)state;
    static const struct {
        size_t length;
        const char *start;
    } vectors[] = {{0, "\xaf\x13\x49\xb9"},
                   {1, "\x2d\x3a\xde\xdf"},
                   {1024, "\x42\x21\x47\x39"},
                   {1025, "\xd0\x02\x78\xae"},
                   {3073, "\x71\x24\xb4\x95"}};
    char input[3073];
    for (size_t i = 0; i < sizeof input; i++) input[i] = (char)(i % 251);
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        uint8_t digest[DIGEST_BYTES];
        digest_blake3((str){input, vectors[i].length}, digest);
        assert_memory_equal(digest, vectors[i].start, 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_masked_and_names_stay),
        cmocka_unit_test(each_value_gets_its_type),
        cmocka_unit_test(values_share_a_template_and_events_do_not),
        cmocka_unit_test(a_field_with_many_values_stops_making_templates),
        cmocka_unit_test(widening_comes_before_a_new_type),
        cmocka_unit_test(the_zones_keep_what_they_must),
        cmocka_unit_test(a_long_value_leaves_its_hash),
        cmocka_unit_test(random_lines_come_back_exactly),
        cmocka_unit_test(a_damaged_state_is_refused_or_harmless),
        cmocka_unit_test(heads_give_their_time_and_severity),
        cmocka_unit_test(blake3_agrees_with_its_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
