/* The tokenizer, the splitter and the classifier, which work on any text. */
#include "unit/unit.h"

#include <stdlib.h>

#include "base/buf.h"
#include "unit/sql_examples.h"

static void check(const example *examples, size_t count, void (*describe)(const example *, buf *)) {
    for (size_t i = 0; i < count; i++) {
        buf actual = {0};
        describe(&examples[i], &actual);
        assert_str_equal(buf_str(&actual), examples[i].expected);
        buf_free(&actual);
    }
}

static void describe_tokens(const example *e, buf *out) {
    smew_sql_lexer lexer = smew_sql_lex(e->dialect, e->text, strlen(e->text));
    for (smew_sql_token t; (t = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;)
        buf_printf(out, "%s%c<%.*s>", out->len ? " " : "", " wqsnpvoc!"[t.kind], (int)t.length, t.text);
}

static void each_dialect_has_its_own_tokens(void **state) {
    (void)state;
    static const example examples[] = {
        {MYSQL, "\"a\\\"b\" `c``d` @x @@global.y ? #c", "s<\"a\\\"b\"> q<`c``d`> v<@x> v<@@global.y> p<?>"},
        {MYSQL, "1--2 -- c\n2nd t.1e5 0x1F .5", "n<1> o<-> o<-> n<2> w<2nd> w<t> o<.> w<1e5> n<0x1F> n<.5>"},
        {MYSQL, "/*!40101 a */ /*!99999 b */ /* /* */ c<=>-1", "w<a> w<c> o<<=>> o<-> n<1>"},
        {POSTGRESQL, "'a\\' E'b\\'' $x$ $$ $x$ $1", "s<'a\\'> s<E'b\\''> s<$x$ $$ $x$> p<$1>"},
        {POSTGRESQL, "a<-1 b@-1 c?|d /* /* */ */", "w<a> o<<> o<-> n<1> w<b> o<@-> n<1> w<c> o<?|> w<d>"},
        {POSTGRESQL, "'a'\n 'b' 'c' 1x \"\"", "s<'a'\n 'b'> s<'c'> !<1x> !<\"\">"},
        {DUCKDB, "a=? $n 1_000 `b` x:=1::int",
         "w<a> o<=> p<?> p<$n> n<1_000> q<`b`> w<x> o<:=> n<1> o<::> w<int>"},
        {DUCKDB, "\xef\xbb\xbfx\xc2\xa0\xc3\xa9 'a", "w<x> w<\xc3\xa9> !<'a>"},
    };
    check(examples, COUNT_OF(examples), describe_tokens);
}

static void describe_value(const example *e, buf *out) {
    assert_true(buf_reserve(out, strlen(e->text)));
    out->len = smew_sql_unquote(e->dialect, e->text, strlen(e->text), out->ptr);
}

static void unquoting_gives_the_value(void **state) {
    (void)state;
    static const example examples[] = {
        {MYSQL, "'a''b\\n\\'\\%\\q'", "a'b\n'\\%q"},
        {MYSQL, "`a\\``b`", "a\\`b"},
        {POSTGRESQL, "'a\\n' -- it's\n'b'", "a\\nb"},
        {POSTGRESQL, "E'\\x41\\101\\u00e9\\ud83d\\ude00\\t'", "AA\xc3\xa9\xf0\x9f\x98\x80\t"},
        {POSTGRESQL, "U&\"d!0061t!+000061!!\" UESCAPE '!'", "data!"},
        {DUCKDB, "$q$it's$q$", "it's"},
        {DUCKDB, "''", ""},
        {DUCKDB, "Plain", "Plain"},
    };
    check(examples, COUNT_OF(examples), describe_value);
}

static void describe_pieces(const example *e, buf *out) {
    static const char *const endings[] = {"", ";", "...", " in string", " in name", " in comment"};
    smew_sql_piece piece = {0};
    while ((piece = smew_sql_split(e->dialect, e->text, strlen(e->text), piece.next)).ending)
        buf_printf(out, "[%.*s]%s", (int)(piece.end - piece.start), e->text + piece.start,
                   endings[piece.ending]);
}

static void statements_end_only_at_their_own_semicolons(void **state) {
    (void)state;
    static const example examples[] = {
        {DUCKDB, " ;; -- a;\n", ""},
        {DUCKDB, "a ';' /*;*/; b $$;$$ -- c", "[a ';'];[b $$;$$]..."},
        {DUCKDB, "select (1; select 'x", "[select (1];[select 'x] in string"},
        {DUCKDB, "a; \"b;", "[a];[\"b;] in name"},
        {DUCKDB, "a; /* /* */ ;", "[a];[/* /* */ ;] in comment"},
        {POSTGRESQL, "begin; end", "[begin];[end]..."},
        {POSTGRESQL, "create rule r as on x do (a; b); c;", "[create rule r as on x do (a; b)];[c];"},
        {POSTGRESQL, "create function f() begin atomic select case when a then 1 end; end; c",
         "[create function f() begin atomic select case when a then 1 end; end];[c]..."},
        {MYSQL, "/*!40101 SET a=1 */; 'b\\';'", "[/*!40101 SET a=1 */];['b\\';']..."},
        {MYSQL,
         "create definer=a@b procedure p() begin if a then b; end if; case when c then d; end case; end; e",
         "[create definer=a@b procedure p() begin if a then b; end if; case when c then d; end case; "
         "end];[e]..."},
        {MYSQL, "create trigger t before insert on x for each row if a then set b = if(c,1,2); end if; e;",
         "[create trigger t before insert on x for each row if a then set b = if(c,1,2); end if];[e];"},
        {MYSQL, "create table event (begin int); begin; a",
         "[create table event (begin int)];[begin];[a]..."},
    };
    check(examples, COUNT_OF(examples), describe_pieces);
}

static void describe_class(const example *e, buf *out) {
    smew_sql_class c = smew_sql_classify(e->dialect, e->text, strlen(e->text));
    buf_printf(out, "%s", smew_sql_kind_name(c.kind));
    const smew_sql_token parts[] = {c.object_type, c.catalog, c.schema, c.name};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].text) buf_printf(out, " %c=%.*s", "tcsn"[i], (int)parts[i].length, parts[i].text);
    if (c.inner) buf_printf(out, " [%s]", e->text + c.inner);
}

static void the_classifier_finds_the_kind_and_the_object(void **state) {
    (void)state;
    static const example examples[] = {
        {DUCKDB, "-- ping", "EMPTY"},
        {DUCKDB, "selec 1", "UNKNOWN"},
        {DUCKDB, "((from a.b))", "SELECT s=a n=b"},
        {DUCKDB, "select (select 1 from x) from range(3)", "SELECT"},
        {DUCKDB,
         "with a(x) as (select 1), update as materialized (from a) insert or replace into raw.ingest.\"T\" "
         "by name from a",
         "INSERT c=raw s=ingest n=\"T\""},
        {DUCKDB, "with recursive t(a) using key (a) as (select 1) (from t)", "SELECT n=t"},
        {POSTGRESQL, "with t as (select 1) search depth first by a, b set delete update only u set a = 1",
         "UPDATE n=u"},
        {DUCKDB, "create or replace temp table if not exists s.t as select 1", "CREATE t=table s=s n=t"},
        {DUCKDB, "drop table data", "DROP t=table n=data"},
        {DUCKDB, "attach if not exists 'rawduck:x' as raw", "ATTACH n='rawduck:x'"},
        {DUCKDB, "set global smew_x = 1", "SET n=smew_x"},
        {DUCKDB, "set variable x = 1", "SET t=variable n=x"},
        {DUCKDB, "explain analyze (format json) call f()", "EXPLAIN [call f()]"},
        {DUCKDB, "explain (select 1)", "EXPLAIN [(select 1)]"},
        {DUCKDB, "prepare p as delete from t", "PREPARE n=p [delete from t]"},
        {DUCKDB, "force checkpoint", "CHECKPOINT"},
        {DUCKDB, "update extensions", "INSTALL"},
        {DUCKDB, "update extensions set a = 1", "UPDATE n=extensions"},
        {DUCKDB, "abort", "ROLLBACK"},
        {POSTGRESQL, "rollback work to savepoint s", "ROLLBACK n=s"},
        {POSTGRESQL, "create unique index concurrently i on t (a)", "CREATE t=index n=i"},
        {POSTGRESQL, "grant select (a) on table s.t to u", "GRANT s=s n=t"},
        {POSTGRESQL, "use x", "UNKNOWN"},
        {MYSQL, "create algorithm=merge definer='a'@'b' sql security invoker view v as select 1",
         "CREATE t=view n=v"},
        {MYSQL, "desc format=json select 1", "EXPLAIN [select 1]"},
        {MYSQL, "explain `t`", "DESCRIBE n=`t`"},
        {MYSQL, "show full columns from d.t", "SHOW t=columns s=d n=t"},
        {MYSQL, "load data local infile 'f' into table t", "LOAD_DATA n=t"},
    };
    check(examples, COUNT_OF(examples), describe_class);
}

/* The text has an allocation of its exact size, so that a sanitizer sees any read past its end. */
static void any_text_is_covered_by_tokens_and_pieces(void **state) {
    (void)state;
    static const char *const parts[] = {
        "'",      "\"",   "`", "\\", "$", "$$",   "/*",    "*/",  "/*!",
        "--",     "\n",   " ", ";",  "e", "x",    "u&",    "1",   ".",
        "@",      "(",    ")", "<",  "-", "\xc2", "with ", "as ", "create function ",
        "begin ", "end ", ","};
    uint64_t seed = 1;
    for (int round = 0; round < 60000; round++) {
        buf built = {0};
        for (uint64_t n = 1 + random_below(&seed, 12); n; n--)
            buf_append(&built, str_of(parts[random_below(&seed, COUNT_OF(parts))]));
        size_t length = built.len;
        char *text = realloc(built.ptr, length), *value = malloc(length);
        smew_sql_lexer lexer = smew_sql_lex(round % 3, text, length);
        lexer.keep_comments = true;
        const char *covered = text;
        for (smew_sql_token t = {.kind = SMEW_SQL_TOKEN_WORD}; t.kind; covered = t.text + t.length) {
            t = smew_sql_next_token(&lexer);
            for (; covered < t.text; covered++) assert_true(*covered == ' ' || *covered == '\n');
            assert_true(smew_sql_unquote(round % 3, t.text, t.length, value) <= t.length);
        }
        assert_ptr_equal(covered, text + length);
        for (size_t from = 0; from < length;) {
            smew_sql_piece piece = smew_sql_split(round % 3, text, length, from);
            assert_true(from <= piece.start && piece.start <= piece.end && piece.end <= piece.next &&
                        piece.next > from);
            from = piece.next;
        }
        assert_true(smew_sql_classify(round % 3, text, length).inner < length);
        free(text);
        free(value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dialect_has_its_own_tokens),
        cmocka_unit_test(unquoting_gives_the_value),
        cmocka_unit_test(statements_end_only_at_their_own_semicolons),
        cmocka_unit_test(the_classifier_finds_the_kind_and_the_object),
        cmocka_unit_test(any_text_is_covered_by_tokens_and_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
