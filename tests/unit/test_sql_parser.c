/* The parser's trees, errors and limits. Conformance is tested against real parsers, in tests/e2e. */
#include "unit/unit.h"

#include <ctype.h>

#include "sql/forms.h"
#include "sql/pattern_graph.h"
#include "unit/sql_examples.h"
#include "unit/sql_invariants.h"

static void check(const example *examples, size_t count,
                  void (*describe)(const smew_sql_statement *, buf *)) {
    for (size_t i = 0; i < count; i++) {
        smew_sql_parser *parser = smew_sql_parser_new(examples[i].dialect);
        buf actual = {0};
        describe(smew_sql_parse(parser, examples[i].text, strlen(examples[i].text)), &actual);
        assert_str_equal(buf_str(&actual), examples[i].expected);
        buf_free(&actual);
        smew_sql_parser_free(parser);
    }
}

/* KIND:text(children). A name is only its text. */
static void put_node(const smew_sql_node *node, buf *out) {
    if (node->kind != N_NAME)
        buf_printf(out, "%s%s", smew_sql_node_kind_name(node->kind), node->length ? ":" : "");
    buf_write(out, node->text, node->length);
    for (const smew_sql_node *child = node->child; child; child = child->next) {
        buf_put(out, child == node->child ? '(' : ' ');
        put_node(child, out);
    }
    if (node->child) buf_put(out, ')');
}

static void describe_tree(const smew_sql_statement *s, buf *out) {
    if (!s->tree) fail_msg("%s: %s", s->text, s->error);
    put_node(s->tree, out);
}

static void statements_have_their_documented_shape(void **state) {
    (void)state;
    static const example examples[] = {
        {POSTGRESQL, "select a b from s.t u where c order by 1 desc limit 2",
         "QUERY(SELECT(TARGETS(TARGET(COLUMN(a) ALIAS(b))) FROM(TABLE(PATH(s t) ALIAS(u))) WHERE(COLUMN(c))) "
         "ORDER_BY(SORT_KEY(NUMBER:1 CLAUSE:DESC)) LIMIT:LIMIT(NUMBER:2))"},
        {DUCKDB, "from 'f' select e.* exclude (a)",
         "QUERY(SELECT(FROM(TABLE(PATH(STRING:'f'))) TARGETS(TARGET(STAR(e "
         "CLAUSE:EXCLUDE(LIST(COLUMN(a))))))))"},
        {MYSQL, "table a union table b union table c union all table d limit 1, 2",
         "QUERY(SET_OPERATION:UNION ALL(SET_OPERATION:UNION(TABLE_QUERY(TABLE(PATH(a))) "
         "TABLE_QUERY(TABLE(PATH(b))) "
         "TABLE_QUERY(TABLE(PATH(c)))) TABLE_QUERY(TABLE(PATH(d)))) OFFSET:,(NUMBER:1) LIMIT:,(NUMBER:2))"},
        {MYSQL, "update a join b join c on x set y = 1",
         "UPDATE(JOIN:JOIN(JOIN:JOIN(TABLE(PATH(a)) TABLE(PATH(b))) TABLE(PATH(c)) ON(COLUMN(x))) "
         "SET(ASSIGNMENT(COLUMN(y) NUMBER:1)))"},
        {MYSQL, "insert t (a) values row(1) as n on duplicate key update a = n.a",
         "INSERT:INSERT(INTO:INTO(TABLE(PATH(t))) LIST(COLUMN(a)) QUERY(VALUES(ROW:ROW(NUMBER:1))) ALIAS(n) "
         "ON_CONFLICT:ON DUPLICATE KEY UPDATE(ASSIGNMENT(COLUMN(a) COLUMN(n a))))"},
        {POSTGRESQL, "set local a.b to 1, c", "SET(ASSIGNMENT(SETTING:LOCAL(a b) NUMBER:1 c))"},
        {POSTGRESQL, "create table t (a int not null, primary key (a))",
         "CREATE_TABLE:CREATE(CLAUSE:TABLE PATH(t) LIST(COLUMN_DEFINITION(a TYPE(PATH(INT)) CLAUSE:NOT NULL) "
         "CONSTRAINT:PRIMARY KEY(LIST(a))))"},
    };
    check(examples, COUNT_OF(examples), describe_tree);
}

static void describe_first_target(const smew_sql_statement *s, buf *out) {
    if (!s->tree) fail_msg("%s: %s", s->text, s->error);
    const smew_sql_node *targets =
        smew_sql_child(smew_sql_child(s->tree, SMEW_SQL_NODE_SELECT), SMEW_SQL_NODE_TARGETS);
    put_node(smew_sql_child(targets, SMEW_SQL_NODE_TARGET)->child, out);
}

static void expressions_have_their_documented_shape(void **state) {
    (void)state;
    static const example examples[] = {
        {MYSQL, "select a || b && c or d", "OR:OR(COLUMN(a) AND:AND(COLUMN(b) COLUMN(c)) COLUMN(d))"},
        {POSTGRESQL, "select a || b", "BINARY:||(COLUMN(a) COLUMN(b))"},
        {MYSQL, "select a->>'$.b' member of (c)",
         "BINARY:MEMBER OF(BINARY:->>(COLUMN(a) STRING:'$.b') PARENS(COLUMN(c)))"},
        {MYSQL, "select extract(day from a)",
         "FUNCTION(PATH(extract) ARGUMENTS(CLAUSE:DAY CLAUSE:FROM(COLUMN(a))))"},
        {POSTGRESQL, "select sum(distinct a) over (w order by b)",
         "FUNCTION(PATH(sum) ARGUMENTS(DISTINCT:DISTINCT COLUMN(a)) OVER:OVER(WINDOW(w "
         "ORDER_BY(SORT_KEY(COLUMN(b))))))"},
        {POSTGRESQL, "select -1::numeric(2)[]",
         "UNARY:-(CAST:::(NUMBER:1 TYPE(PATH(NUMERIC) ARGUMENTS(NUMBER:2) BOUND)))"},
        {DUCKDB, "select http.request.from", "COLUMN(http request from)"},
        {DUCKDB, "select a.b.f(k := 1).g()[:2]",
         "SUBSCRIPT(METHOD(FUNCTION(PATH(a b f) ARGUMENTS(NAMED_ARGUMENT::=(k NUMBER:1))) FUNCTION(PATH(g) "
         "ARGUMENTS)) "
         "SLICE(EMPTY NUMBER:2))"},
        {DUCKDB, "select {k: lambda x: [x]}", "STRUCT(PAIR(k LAMBDA(ITEM(x) ARRAY(COLUMN(x)))))"},
    };
    check(examples, COUNT_OF(examples), describe_first_target);
}

typedef struct {
    const char *text;
    buf *out;
} span_list;

static smew_sql_walk_step put_span(const smew_sql_visit *visit, void *context) {
    const span_list *list = context;
    const smew_sql_node *node = visit->node;
    if (node->kind == N_LIMIT) return SMEW_SQL_WALK_STOP;
    if (node->kind == N_COLUMN || node->kind == N_BINARY || node->kind == N_JOIN ||
        node->kind == N_SET_OPERATION)
        buf_printf(list->out, "<%.*s>", (int)(node->end - node->start), list->text + node->start);
    return node->kind == N_SUBQUERY ? SMEW_SQL_WALK_SKIP_CHILDREN : SMEW_SQL_WALK_ON;
}

static void describe_spans(const smew_sql_statement *s, buf *out) {
    if (!smew_sql_walk(s->tree, put_span, &(span_list){s->text, out})) buf_append(out, STR(" stopped"));
}

static void a_walk_gives_the_source_of_each_node(void **state) {
    (void)state;
    static const example examples[] = {
        {DUCKDB, "; /* c */ select (a . \"é\") /* d */ + 1 x, (select hidden) limit n offset m",
         "<(a . \"é\") /* d */ + 1><a . \"é\"> stopped"},
        {MYSQL, "select 1 from a join b  join c on x", "<a join b  join c on x><a join b><x>"},
        {DUCKDB, "from a union from b except from c",
         "<from a union from b except from c><from a union from b>"},
    };
    check(examples, COUNT_OF(examples), describe_spans);
}

static void describe_result(const smew_sql_statement *s, buf *out) {
    static const char *const statuses[] = {"ok", "classified", "error"};
    buf_printf(out, "%s %s", statuses[s->status], smew_sql_kind_name(s->about.kind));
    if (s->about.schema.text) buf_printf(out, " %.*s", (int)s->about.schema.length, s->about.schema.text);
    if (s->about.name.text) buf_printf(out, " %.*s", (int)s->about.name.length, s->about.name.text);
    if (s->parameter_count) buf_printf(out, " parameters=%u", s->parameter_count);
    if (s->has_user_variables) buf_append(out, STR(" variables"));
    if (s->text[s->next]) buf_printf(out, " rest=%s", s->text + s->next);
}

static void a_result_names_the_kind_the_object_and_the_rest(void **state) {
    (void)state;
    static const example examples[] = {
        {POSTGRESQL, " -- ping", "ok EMPTY"},
        {POSTGRESQL, "select 1; ; -- done", "ok SELECT"},
        {POSTGRESQL, "with c as (select from x) update s.t set a = $3; b",
         "ok UPDATE s t parameters=3 rest= b"},
        {MYSQL, "select (select ? from x), @a from `t` where ?", "ok SELECT `t` parameters=2 variables"},
        {MYSQL, "set @@session.a = 1", "ok SET @@session.a"},
        {MYSQL, "explain delete from t", "ok EXPLAIN t"},
        {POSTGRESQL, "explain declare c cursor for select 1", "classified EXPLAIN"},
        {MYSQL, "drop table if exists d.t", "classified DROP d t"},
        {MYSQL, "create procedure p() begin a; end; b", "classified CREATE p rest= b"},
        {MYSQL, "show tables like ?", "classified SHOW tables parameters=1"},
        {POSTGRESQL, "delete from t where; b", "error DELETE t rest= b"},
    };
    check(examples, COUNT_OF(examples), describe_result);
}

static void describe_error(const smew_sql_statement *s, buf *out) {
    assert_int_equal(s->status, SMEW_SQL_ERROR);
    assert_false(s->over_limit);
    buf_printf(out, "%zu: %s", s->error_offset, s->error);
}

static void an_error_says_where_and_what_was_expected(void **state) {
    (void)state;
    static const example examples[] = {
        {MYSQL, "SELECT 1 +", "10: expected an expression, found the end of the statement"},
        {MYSQL, "selec 1", "0: expected a statement, found \"selec\""},
        {MYSQL, "select a from t b c", "18: expected the end of the statement, found \"c\""},
        {MYSQL, "select t. from t", "8: expected the end of the statement, found \".\""},
        {MYSQL, "select 1 /*! + 1", "16: a comment has no closing \"*/\""},
        {MYSQL, "select 1 /*! ; drop table t */", "13: expected the end of the statement, found \";\""},
        {POSTGRESQL, "select 'a", "7: a string has no closing quote"},
        {POSTGRESQL, "select 12ab", "7: \"12ab\" is not a valid number"},
        {POSTGRESQL, "select \x01", "7: expected an expression, found the byte 0x01"},
        {POSTGRESQL, "select a from t order by a nulls",
         "32: expected FIRST or LAST, found the end of the statement"},
        {POSTGRESQL, "select * from a join b", "22: expected ON or USING, found the end of the statement"},
        {POSTGRESQL, "create banana b", "7: expected a kind of object, such as TABLE, found \"banana\""},
        {POSTGRESQL, "drop table a b", "13: expected the end of the statement, found \"b\""},
        {POSTGRESQL, "alter table", "11: expected a name, found the end of the statement"},
        {POSTGRESQL, "create index i on t (a]", "22: expected a closing bracket, found \"]\""},
        {POSTGRESQL, "grant all on t to u ) (", "20: expected the end of the statement, found \")\""},
    };
    check(examples, COUNT_OF(examples), describe_error);
}

static bool is_over_limit(smew_sql_parser *parser, const char *const parts[4], size_t count) {
    buf text = {0};
    for (size_t part = 0; part < 4; part++)
        for (size_t i = 0; i < (part % 2 ? count : 1); i++) buf_append(&text, str_of(parts[part]));
    const smew_sql_statement *s = smew_sql_parse(parser, text.ptr, text.len);
    if (s->error && !s->over_limit)
        fail_msg("%s%s%s%s: %s", parts[0], parts[1], parts[2], parts[3], s->error);
    buf_free(&text);
    return s->over_limit;
}

static void each_way_of_nesting_meets_the_depth_limit(void **state) {
    (void)state;
    static const struct {
        smew_sql_dialect dialect;
        const char *parts[4]; /* the second and the fourth repeat */
    } cases[] = {
        {MYSQL, {"select ", "(", "1", ")"}},
        {MYSQL, {"select ", "not ", "1", ""}},
        {MYSQL, {"select 1", "+1", "", ""}},
        {MYSQL, {"select 1", " not like 1", "", ""}},
        {MYSQL, {"select 1 from t", " join t", "", ""}},
        {MYSQL, {"select 1 from ", "(", "t", ")"}},
        {MYSQL, {"", "set statement a = 1 for ", "do 1", ""}},
        {POSTGRESQL, {"", "(", "select 1", ")"}},
        {POSTGRESQL, {"", "with a as (", "select 1", ") select 1"}},
        {POSTGRESQL, {"select 1", " union select 1 except select 1", "", ""}},
        {POSTGRESQL, {"select array", "[", "1", "]"}},
        {POSTGRESQL, {"select a", "::t collate c", "", ""}},
        {POSTGRESQL, {"select group by ", "grouping sets (", "a", ")"}},
        {POSTGRESQL, {"create index i on t ", "(", "a", ")"}},
        {DUCKDB, {"select 1::", "struct(a ", "int", ")"}},
        {DUCKDB, {"select a", ".f()", "", ""}},
        {DUCKDB, {"", "summarize ", "t", ""}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        smew_sql_parser *parser = smew_sql_parser_new(cases[i].dialect);
        assert_true(is_over_limit(parser, cases[i].parts, 100000));
        assert_false(is_over_limit(parser, cases[i].parts, 100));
        smew_sql_parser_free(parser);
    }
}

static void long_flat_statements_pass_up_to_the_size_limits(void **state) {
    (void)state;
    smew_sql_parser *parser = smew_sql_parser_new(MYSQL);
    assert_false(
        is_over_limit(parser, (const char *[]){"select 1", " or a = 1", "", " union all select 1"}, 20000));
    const char *const parameters[] = {"select ?", ",?", "", ""}, *const tokens[] = {"do 1", ",1", "", ""};
    assert_false(is_over_limit(parser, parameters, SMEW_SQL_MAX_PARAMETERS - 1));
    assert_true(is_over_limit(parser, parameters, SMEW_SQL_MAX_PARAMETERS));
    assert_true(is_over_limit(parser, tokens, SMEW_SQL_MAX_TOKENS / 2));
    const char *const bytes[] = {"select '", "0123456789abcdef", "'", ""};
    assert_false(is_over_limit(parser, bytes, SMEW_SQL_MAX_BYTES / 16 - 1));
    assert_true(is_over_limit(parser, bytes, SMEW_SQL_MAX_BYTES / 16));
    smew_sql_parser_free(parser);
}

static void running_out_of_memory_anywhere_is_an_error(void **state) {
    (void)state;
    buf text = {0};
    buf_append(&text, STR("create table t as select 1"));
    for (int i = 0; i < 30; i++)
        buf_append(
            &text,
            STR(", sum(cast(a as char(2))) over (order by b is true), (select 1 from a join b join c)"));
    for (int of_patterns = 0; of_patterns < 2; of_patterns++) {
        size_t failures = 0;
        for (size_t budget = 1;; budget += 200, failures++) {
            sql_parser *p = smew_sql_parser_new(MYSQL);
            arena *limited = of_patterns ? &p->pattern_memory : &p->nodes;
            limited->budget = budget;
            const smew_sql_statement *s = smew_sql_parse(p, text.ptr, text.len);
            bool failed = s->error;
            if (failed) assert_string_equal(s->error, "out of memory");
            limited->budget = 0;
            assert_int_equal(smew_sql_parse(p, text.ptr, text.len)->status, SMEW_SQL_OK);
            smew_sql_parser_free(p);
            if (!failed) break;
        }
        assert_true(failures > 50);
    }
    buf_free(&text);
}

/* Compiling asserts that each rule which a pattern names exists in that dialect. */
static void every_rule_and_form_compiles_in_its_dialects(void **state) {
    (void)state;
    for (smew_sql_dialect dialect = MYSQL; dialect <= DUCKDB; dialect++) {
        sql_parser *p = smew_sql_parser_new(dialect);
        const sql_rule *const tables[] = {sql_rules, sql_create_rules};
        for (size_t i = 0; i < COUNT_OF(tables); i++)
            for (const sql_rule *rule = tables[i]; rule->name; rule++)
                if (rule->pattern && in(p, rule->dialects)) assert_non_null(pattern_graph(p, rule->pattern));
        for (const sql_form *form = sql_forms + 1; form->words; form++) {
            if (form->arguments && in(p, form->dialects)) assert_non_null(pattern_graph(p, form->arguments));
            if (form->after && in(p, form->dialects)) assert_non_null(pattern_graph(p, form->after));
        }
        smew_sql_parser_free(p);
    }
}

static void damaged_statements_keep_the_invariants(void **state) {
    (void)state;
    static const char *const seeds[] = {
        "select a , - 1 , f ( b , 'x' ) c from t join ( select * from u ) v on t . k = v . k where a in ( 1 "
        ", ? ) order by 1 limit 2",
        "with w as ( select 1 ) select case when a is not null then cast ( b as char ) end , sum ( a ) over "
        "( order by b ) from w union select 1",
        "insert into t ( a , b ) values ( 1 , default ) , ( $1 , \"x\" ) returning a",
        "update t set a = a [ 1 ] :: int , b = not b where c between 1 and 2 or d like 'x' /* c */",
        "from t select [ x , { k : 1 } ] [ 1 : 2 ] . f ( y -> 1.5 ) , * exclude ( `a` ) group by all",
        "create table t ( a int not null default 1 , primary key ( a ) ) ; set @a = 1",
    };
    uint64_t seed = 7;
    for (smew_sql_dialect dialect = MYSQL; dialect <= DUCKDB; dialect++) {
        sql_check checker = sql_check_new(dialect);
        size_t parsed = 0;
        for (int round = 0; round < 20000; round++) {
            buf text = {0};
            for (const char *at = seeds[random_below(&seed, COUNT_OF(seeds))]; *at; at += *at == ' ') {
                str word = {at, strcspn(at, " ")};
                at += word.len;
                uint64_t damage = random_below(&seed, 100);
                const char *other = seeds[random_below(&seed, COUNT_OF(seeds))];
                other += random_below(&seed, strlen(other));
                if (damage < 2) buf_write(&text, other, strcspn(other, " "));
                if (damage < 1 || damage > 3) buf_append(&text, word);
                if (damage < 90 || isalnum((unsigned char)*word.ptr))
                    buf_put(&text, damage % 16 ? ' ' : '\n');
            }
            char *exact = realloc(text.ptr, text.len);
            parsed += sql_check_invariants(&checker, (str){exact, text.len}) == SMEW_SQL_OK;
            free(exact);
        }
        assert_true(parsed > 1000);
        sql_check_free(&checker);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statements_have_their_documented_shape),
        cmocka_unit_test(expressions_have_their_documented_shape),
        cmocka_unit_test(a_walk_gives_the_source_of_each_node),
        cmocka_unit_test(a_result_names_the_kind_the_object_and_the_rest),
        cmocka_unit_test(an_error_says_where_and_what_was_expected),
        cmocka_unit_test(each_way_of_nesting_meets_the_depth_limit),
        cmocka_unit_test(long_flat_statements_pass_up_to_the_size_limits),
        cmocka_unit_test(running_out_of_memory_anywhere_is_an_error),
        cmocka_unit_test(every_rule_and_form_compiles_in_its_dialects),
        cmocka_unit_test(damaged_statements_keep_the_invariants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
