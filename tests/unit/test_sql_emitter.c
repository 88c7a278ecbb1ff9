/* The emitter's three modes and its hook, and the statement cache. */
#include "unit/unit.h"

#include <math.h>
#include <stdlib.h>

#include "base/buf.h"
#include "unit/sql_examples.h"

#define TEXT(kind, literal)                                                                                  \
    { SMEW_SQL_VALUE_##kind, .text = "" literal, .length = sizeof(literal) - 1 }

static void assert_emits(smew_sql_dialect dialect, const char *sql, smew_sql_emit_options options,
                         const char *expected) {
    smew_sql_parser *parser = smew_sql_parser_new(dialect);
    smew_sql_emitter *emitter = smew_sql_emitter_new();
    smew_sql_output out = smew_sql_emit(emitter, smew_sql_parse(parser, sql, strlen(sql)), &options);
    assert_string_equal(out.text ? out.text : out.error, expected);
    smew_sql_emitter_free(emitter);
    smew_sql_parser_free(parser);
}

static void the_round_trip_keeps_quotes_and_drops_comments(void **state) {
    (void)state;
    smew_sql_emit_options plain = {0};
    assert_emits(MYSQL, "select `a b`,\"x\"/*c*/,- -1 from T -- d", plain,
                 "SELECT `a b`, \"x\", - -1 FROM T");
    assert_emits(MYSQL, "/*!40101 grant  all on a.* to 'u'@'h' */ # c", plain, "grant all on a.* to 'u'@'h'");
    assert_emits(POSTGRESQL, "select 1+2*3=7", (smew_sql_emit_options){.parenthesize = true},
                 "SELECT (1 + (2 * 3)) = 7");
    assert_emits(POSTGRESQL, "select (", plain, "expected an expression, found the end of the statement");
}

static void a_digest_is_the_shape_of_a_statement(void **state) {
    (void)state;
    static const struct {
        smew_sql_dialect dialect;
        const char *expected, *spellings[3];
    } cases[] = {
        {MYSQL,
         "SELECT COUNT(*) FROM t AS u WHERE a = ? AND b IN (?) LIMIT ?",
         {"select count(*) from t u where a=1 and b in(1,-2,'x') limit 5",
          "SELECT /* c */ COUNT( * )\nFROM t AS u WHERE a = -1.5 && b IN (?) LIMIT ?"}},
        {POSTGRESQL,
         "SELECT a IN (SELECT ? FROM t), a IN (b, ?), (a, b) IN ((?, ?)), a IS NULL",
         {"select a in (select 1 from t), a in (b, 1, 2), (a, b) in ((1, 2), (3, 4)), a isnull"}},
        {POSTGRESQL,
         "INSERT INTO t VALUES (?, ?)",
         {"insert into t values (1, null), (2, true)", "INSERT INTO t VALUES($1,$2)"}},
        {POSTGRESQL,
         "SELECT ?::VARCHAR(5), DATE ?, \"f\"(?) GROUP BY 1 ORDER BY 2",
         {"select 'x'::varchar(5), date '2026-01-01', \"f\"(1) group by 1 order by 2"}},
        {MYSQL,
         "CREATE USER u IDENTIFIED BY ?",
         {"create user u identified by 'secret'", "CREATE  USER u/**/IDENTIFIED BY\"x\""}},
        /* Syntax that the parser lacks still has a digest, by the same rules. */
        {DUCKDB,
         "INSERT novel t VALUES (?, ?) WHERE a.from IN (?) AND b IN (SELECT ?) - ?",
         {"insert novel t values(1,-2),(3,4) where a.from in(1,2) and b in (select 1)-1"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (const char *const *sql = cases[i].spellings; *sql; sql++)
            assert_emits(cases[i].dialect, *sql, (smew_sql_emit_options){.mode = SMEW_SQL_DIGEST},
                         cases[i].expected);
}

static void the_hash_is_fnv_1a(void **state) {
    (void)state;
    assert_int_equal(smew_sql_hash("", 0), 0xcbf29ce484222325);
    assert_int_equal(smew_sql_hash("abc", 3), 0xe71fa2190541574b);
}

static void a_bound_value_stays_one_value(void **state) {
    (void)state;
    static const struct {
        smew_sql_dialect dialect;
        const char *sql;
        smew_sql_value value;
        const char *expected;
    } cases[] = {
        {MYSQL, "select ?", TEXT(STRING, "\\' or 1\0"), "SELECT '\\\\'' or 1\\0'"},
        {POSTGRESQL, "select $1, $1", TEXT(STRING, "\\'"), "SELECT E'\\\\''', E'\\\\'''"},
        {POSTGRESQL, "select $1", TEXT(STRING, "\0"), "PostgreSQL's text cannot hold a NUL byte"},
        {MYSQL,
         "select -?",
         {SMEW_SQL_VALUE_INTEGER, .integer = INT64_MIN},
         "SELECT -(-9223372036854775808)"},
        {POSTGRESQL, "select $1::text, 1-$1, $1[1]", TEXT(DECIMAL, "-1.50"),
         "SELECT (-1.50)::text, 1 - -1.50, (-1.50)[1]"},
        {POSTGRESQL, "select $1", TEXT(DECIMAL, "1 or 1"),
         "a decimal value must be digits, with at most a minus sign and a point"},
        {POSTGRESQL,
         "select a order by $1",
         {SMEW_SQL_VALUE_INTEGER, .integer = 1},
         "SELECT a ORDER BY COALESCE(1)"},
        {MYSQL, "select ?", {SMEW_SQL_VALUE_FLOAT, .real = 0.1f}, "SELECT 0.1e0"},
        {MYSQL, "select ?", {SMEW_SQL_VALUE_DOUBLE, .real = NAN}, "MySQL has no infinity and no NaN"},
        {DUCKDB,
         "select ?",
         {SMEW_SQL_VALUE_DOUBLE, .real = -INFINITY},
         "SELECT CAST('-Infinity' AS double precision)"},
        {MYSQL, "select ?", TEXT(DATETIME, "2026-01-31 12:00:00"), "SELECT TIMESTAMP '2026-01-31 12:00:00'"},
        {MYSQL, "select '?', ?", {SMEW_SQL_VALUE_NULL}, "SELECT '?', NULL"},
        {MYSQL,
         "show tables where 1-?'x'",
         {SMEW_SQL_VALUE_INTEGER, .integer = -1},
         "show tables where 1- (-1) 'x'"},
        {MYSQL,
         "select ?, ?",
         {SMEW_SQL_VALUE_NULL},
         "the number of values differs from the number of parameters"},
        {DUCKDB,
         "select $1, $a",
         {SMEW_SQL_VALUE_NULL},
         "a parameter has no number, so no value is bound to it"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_emits(
            cases[i].dialect, cases[i].sql,
            (smew_sql_emit_options){.mode = SMEW_SQL_BINDINGS, .values = &cases[i].value, .value_count = 1},
            cases[i].expected);

    const smew_sql_value two[] = {{SMEW_SQL_VALUE_INTEGER, .integer = 10},
                                  {SMEW_SQL_VALUE_INTEGER, .integer = 20}};
    smew_sql_emit_options options = {.mode = SMEW_SQL_BINDINGS, .values = two, .value_count = 2};
    assert_emits(MYSQL, "select 1 limit ?, ?", options, "SELECT 1 LIMIT 10, 20");
    assert_emits(POSTGRESQL, "select $2, $1", options, "SELECT 20, 10");
}

static bool caret_as_function(smew_sql_emitter *emitter, const smew_sql_node *node, void *context) {
    if (node->kind != SMEW_SQL_NODE_BINARY || !smew_sql_node_is(node, "^")) return false;
    smew_sql_write_text(emitter, context, strlen(context));
    smew_sql_write_node(emitter, node->child);
    smew_sql_write_text(emitter, ", ", 2);
    smew_sql_write_node(emitter, node->child->next);
    smew_sql_write_text(emitter, ")", 1);
    return true;
}

static void a_hook_can_rewrite_any_node(void **state) {
    (void)state;
    smew_sql_emit_options options = {.rewrite = caret_as_function, .context = "xor("};
    assert_emits(MYSQL, "select 1 + a ^ b ^ (c - 1)", options, "SELECT 1 + xor(xor(a, b), (c - 1))");
}

static void count_freed_plan(void *plan) { ++*(int *)plan; }

static smew_sql_cached *store(smew_sql_cache *cache, const char *key, const char *sql) {
    smew_sql_parser *parser = smew_sql_parser_new(MYSQL);
    char *text = strdup(sql);
    key = key ? key : text;
    smew_sql_cached *cached =
        smew_sql_cache_store(cache, key, strlen(key), smew_sql_parse(parser, text, strlen(text)));
    memset(text, '#', strlen(text));
    free(text);
    smew_sql_parser_free(parser);
    return cached;
}

static void a_cached_statement_outlives_its_text_and_its_parser(void **state) {
    (void)state;
    smew_sql_cache *cache = smew_sql_cache_new(SMEW_SQL_PREPARED_CAPACITY, NULL);
    smew_sql_emitter *emitter = smew_sql_emitter_new();
    const char *sql = "delete from t where a is null or b = ?;";
    store(cache, "7", sql);
    store(cache, NULL, sql);
    const smew_sql_value value = TEXT(STRING, "x");
    const smew_sql_cached *found[] = {smew_sql_cache_find(cache, "7", 1),
                                      smew_sql_cache_find(cache, sql, strlen(sql))};
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        const smew_sql_statement *statement = &found[i]->statement;
        smew_sql_emit_options options = {.mode = SMEW_SQL_BINDINGS, .values = &value, .value_count = 1};
        assert_string_equal(smew_sql_emit(emitter, statement, &options).text,
                            "DELETE FROM t WHERE a IS NULL OR b = 'x'");
        assert_true(smew_sql_token_is(statement->about.name, "t"));
    }
    smew_sql_emitter_free(emitter);
    smew_sql_cache_free(cache);
}

static void the_cache_drops_what_was_used_longest_ago(void **state) {
    (void)state;
    int freed = 0;
    smew_sql_cache *cache = smew_sql_cache_new(2, count_freed_plan);
    store(cache, "a", "do 1")->plan = &freed;
    store(cache, "b", "do 2")->plan = &freed;
    assert_non_null(smew_sql_cache_find(cache, "a", 1));
    store(cache, "c", "do 3")->plan = &freed;
    assert_null(smew_sql_cache_find(cache, "b", 1));
    store(cache, "c", "begin")->plan = &freed; /* replaces, and so drops no other */
    assert_int_equal(smew_sql_cache_find(cache, "c", 1)->statement.about.kind, SMEW_SQL_BEGIN);
    assert_int_equal(freed, 2);
    assert_true(smew_sql_cache_evict(cache, "a", 1));
    assert_false(smew_sql_cache_evict(cache, "a", 1));
    assert_null(store(cache, "c", "do"));
    assert_null(smew_sql_cache_find(cache, "c", 1));
    store(cache, "d", "do 4")->plan = &freed;
    smew_sql_cache_free(cache);
    assert_int_equal(freed, 5);

    cache = smew_sql_cache_new(0, NULL);
    assert_null(store(cache, "a", "do 1"));
    smew_sql_cache_free(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_round_trip_keeps_quotes_and_drops_comments),
        cmocka_unit_test(a_digest_is_the_shape_of_a_statement),
        cmocka_unit_test(the_hash_is_fnv_1a),
        cmocka_unit_test(a_bound_value_stays_one_value),
        cmocka_unit_test(a_hook_can_rewrite_any_node),
        cmocka_unit_test(a_cached_statement_outlives_its_text_and_its_parser),
        cmocka_unit_test(the_cache_drops_what_was_used_longest_ago),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
