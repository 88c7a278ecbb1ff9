"""Queries over several shards, each beside one server that holds all the rows."""

import concurrent.futures
from decimal import Decimal

import databases
import psycopg
import pytest
from harness import Smew
from merging import FAILURES, ICU, Twins, compare_seeded, fetch, fold

MAPS = [
    "t:id:range:3=s1,6=s2,9=s3",
    "uneven:id:range:4=s1,6=s2",
    "users:id:s1,s2,s3",
    "orders:user_id:s1,s2,s3",
    "teams:id:s3",
    "odd:id:range:2=s1,4=s2,9=s3",
]
EXAMPLE = "(1, 'a', 1), (2, 'A', 2), (3, 'B', NULL), (4, 'a ', 2), (5, 'é', 10), (6, 'e', NULL)"
TABLES = [
    *(f"CREATE TABLE {name} (id int PRIMARY KEY, s varchar(9), n int)" for name in ("t", "uneven")),
    *(f"INSERT INTO {name} VALUES {EXAMPLE}" for name in ("t", "uneven")),
    "CREATE TABLE users (id int PRIMARY KEY, name varchar(20), team int)",
    "CREATE TABLE orders (user_id int, total decimal(8, 2))",
    "CREATE TABLE teams (id int, title varchar(20))",
    "INSERT INTO users VALUES " + ", ".join(f"({i}, 'user {i}', {i % 4})" for i in range(36, 48)),
    "INSERT INTO orders VALUES " + ", ".join(f"({34 + i * 7 % 12}, {i}.25)" for i in range(30)),
    "INSERT INTO teams VALUES (1, 'red'), (2, 'blue'), (7, 'none')",
]


def open_twins(folders, server, database=""):
    with Twins(Smew(folders.mktemp("merge")), server, MAPS, database=database) as twins:
        twins.change(*TABLES)
        yield twins


@pytest.fixture(scope="module")
def on_postgres(tmp_path_factory, postgres_server):
    for twins in open_twins(tmp_path_factory, postgres_server, ICU):
        for database in (twins.whole, *twins.shards):
            database.run("CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad')")
        yield twins


@pytest.fixture(scope="module")
def on_mariadb(tmp_path_factory, mariadb_server):
    yield from open_twins(tmp_path_factory, mariadb_server)


@pytest.fixture(params=["on_postgres", "on_mariadb"])
def twins(request):
    return request.getfixturevalue(request.param)


def make_odd(twins, column, *values):
    """The table odd (id, v), with its rows spread over the shards."""
    rows = ", ".join(f"({i + 1}, {value})" for i, value in enumerate(values))
    twins.change("DROP TABLE IF EXISTS odd")
    for database in (twins.whole, *twins.shards):
        database.run(f"CREATE TABLE odd (id int, v {column})")
    twins.change(f"INSERT INTO odd VALUES {rows}")


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
def test_seeded_queries_equal_those_of_one_server(smew, request, kind):
    compare_seeded(smew, request.getfixturevalue(f"{kind}_server"), 0, 150)


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        ("SELECT avg(n) FROM uneven", [(Decimal("3.75"),)]),
        ("SELECT count(DISTINCT n) FROM t", [(3,)]),
        ("SELECT n FROM t WHERE n IS NOT NULL GROUP BY n HAVING count(*) > 1", [(2,)]),
        ("SELECT id FROM t ORDER BY id LIMIT 2 OFFSET 3", [(4,), (5,)]),
        ("SELECT n FROM t WHERE n IS NOT NULL GROUP BY n ORDER BY sum(id) DESC LIMIT 1", [(2,)]),
        ("SELECT sum(n), count(n) FROM t WHERE id > 9", [(None, 0)]),
        ("SELECT sum(n), count(n) FROM t WHERE id + 0 > 9", [(None, 0)]),
        ("SELECT id FROM t WHERE id NOT IN (SELECT n FROM t)", []),
        ("SELECT name FROM users WHERE id = '42'", [("user 42",)]),
    ],
)
def test_what_a_naive_merge_gets_wrong(twins, sql, answer):
    assert twins.check(sql) == answer


def test_mariadb_ignores_case_accents_and_padding(on_mariadb):
    groups = on_mariadb.rows("SELECT s, count(*) FROM t GROUP BY s")
    assert [(fold(text), count) for text, count in groups] == [("A", 3), ("B", 1), ("E", 2)]
    assert on_mariadb.check("SELECT count(DISTINCT s) FROM t") == [(3,)]
    assert on_mariadb.check("SELECT count(*) FROM t x JOIN t y ON x.s = y.s") == [(14,)]
    assert [row[0] for row in on_mariadb.check("SELECT id FROM t ORDER BY s, id")] == [1, 2, 4, 3, 5, 6]


def test_postgres_sorts_by_its_own_collation(on_postgres):
    assert [row[0] for row in on_postgres.check("SELECT id FROM t ORDER BY s, id")] == [1, 2, 4, 3, 6, 5]
    assert [row[0] for row in on_postgres.check('SELECT id FROM t ORDER BY s COLLATE "C"')] == [2, 3, 1, 4, 6, 5]
    on_postgres.check("SELECT x.s || y.s, min(x.s) OVER () FROM t x JOIN t y ON x.s < y.s ORDER BY 1")


WORDS = ["'b'", "'A'", "'a '", "'ß'", "'ss'", "'Ä'", "'a\t'", "'ch'", "'cz'", "'_'", "'ÿ'", "''", "NULL", "'s'"]


@pytest.mark.parametrize(
    "collation",
    """utf8mb4_general_ci utf8mb4_general_nopad_ci utf8mb4_unicode_ci utf8mb4_bin utf8mb4_nopad_bin utf8mb3_general_ci
    latin1_swedish_ci latin1_bin latin1_german2_ci utf8mb4_czech_ci utf8mb4_uca1400_ai_ci
    utf8mb4_uca1400_as_cs""".split(),
)
def test_mariadb_collations(on_mariadb, collation):
    beyond = ["'😀'", "'😎'", "'日本'"] * collation.startswith("utf8mb4")
    make_odd(on_mariadb, f"varchar(9) COLLATE {collation}", *WORDS, *beyond)
    on_mariadb.check("SELECT min(id), count(*) FROM odd GROUP BY v ORDER BY 1")
    on_mariadb.check("SELECT x.id, y.id FROM odd x JOIN odd y ON x.v <= y.v ORDER BY 1, 2")
    on_mariadb.check("SELECT odd.id, t.id FROM odd, t ORDER BY t.s, t.id, odd.v DESC, odd.id")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("numeric", ["1.50", "1.5", "-0.000001", "123456789012345678.125", "NULL", "7"]),
        ("char(4)", ["'a'", "'a '", "'b c'", "''", "NULL", "'é'"]),
        ("real", ["0.1", "16777216", "-1e30", "'NaN'", "0.1"]),
        ("double precision", ["0.1", "1e300", "'-Infinity'", "0.30000000000000004", "0.1"]),
        ("boolean", ["true", "false", "NULL", "true", "false"]),
        ("bytea", [r"'\x00ff'", "''", r"'\x80'", "'abc'", r"'\x80'"]),
        ("timestamptz", ["'2026-03-08 01:30:00.5-05'", "'1999-12-31 23:59:59+14'", "NULL", "'2026-03-08 06:30:00.5Z'"]),
        ("interval", ["'1 year 2 months'", "'-3 days 04:05:06.7'", "'25 hours'", "NULL", "'1 day -1 second'"]),
        ("uuid", [f"'{digit * 32}'" for digit in "f0871"]),
        ("mood", ["'glad'", "'sad'", "'calm'", "NULL", "'sad'"]),
        ("text", [r"E'a\tb'", r"E'\\N'", r"E'line\r\n\\'", r"E'\\.'", "repeat('long', 100)", "NULL", "''"]),
        ("int[]", ["'{10}'", "'{9,NULL}'", "'{}'", "NULL", "'{10}'"]),
        ("jsonb", ["'{\"a\": 1}'", "'[10]'", "'[9]'", "'null'", "'[10]'"]),
    ],
)
def test_postgres_types(on_postgres, column, values):
    make_odd(on_postgres, column, *values)
    on_postgres.check("SELECT * FROM odd ORDER BY id")
    on_postgres.check("SELECT v FROM odd ORDER BY v, id")
    on_postgres.check("SELECT coalesce(v, v) FROM odd ORDER BY id")
    on_postgres.check("SELECT min(id), count(*) FROM odd GROUP BY v ORDER BY 1")
    on_postgres.check("SELECT x.id, y.id FROM odd x JOIN odd y ON x.v = y.v ORDER BY 1, 2")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("enum('z', 'it''s', 'a')", ["'a'", "'z'", "'it''s'", "NULL", "'a'"]),
        ("float", ["1.0000001", "1.0000002", "0.1", "NULL", "1.0000001"]),
        ("double", ["0.1", "1e300", "0.30000000000000004", "NULL", "0.1"]),
        ("bigint unsigned", ["18446744073709551615", "0", "9223372036854775808", "NULL", "0"]),
        ("decimal(65, 30)", ["1.5", "-0.000001", "NULL", "1.5", "7"]),
        ("varbinary(9)", ["x'00ff'", "''", "x'80'", "'a'", "'A'", "x'80'"]),
        ("datetime(3)", ["'2026-03-08 01:30:00.5'", "'1999-12-31 23:59:59'", "NULL", "'2026-03-08 01:30:00.5'"]),
        ("timestamp NULL", ["'2026-03-08 01:30:00'", "'1999-12-31 23:59:59'", "NULL", "'2026-03-08 01:30:00'"]),
        ("time", ["'10:00:00'", "'09:30:00'", "NULL", "'10:00:00'"]),
        ("year", ["2026", "1999", "NULL", "2026"]),
    ],
)
def test_mariadb_types(on_mariadb, column, values):
    make_odd(on_mariadb, column, *values)
    on_mariadb.check("SELECT * FROM odd ORDER BY id")
    on_mariadb.check("SELECT v, id FROM odd ORDER BY v, id")
    on_mariadb.check("SELECT v, count(*) FROM odd GROUP BY v")
    on_mariadb.check("SELECT min(v), max(v) FROM odd")
    on_mariadb.check("SELECT x.id, y.id FROM odd x JOIN odd y ON x.v = y.v ORDER BY 1, 2")


def test_an_enum_is_never_taken_for_the_wrong_number(on_mariadb):
    make_odd(on_mariadb, "enum('z', 'a')", "'a'", "'z'", "'a'")
    on_mariadb.check("SELECT sum(v), count(DISTINCT v) FROM odd")
    on_mariadb.check("SELECT v FROM odd GROUP BY v HAVING v > 'b'")
    with pytest.raises(FAILURES, match="ENUM"):
        on_mariadb.rows("SELECT 1 FROM odd JOIN t ON v = n")


def test_json_can_be_taken_apart_in_the_merge(on_postgres):
    make_odd(on_postgres, "jsonb", """'{"a": 1, "b": [1.50]}'""", """'{"a": "x"}'""", "NULL")
    on_postgres.check("SELECT v ->> 'a', v FROM teams LEFT JOIN odd USING (id) ORDER BY id")


@pytest.mark.parametrize(
    ("kind", "column", "value"),
    [
        ("on_postgres", "numeric", "'NaN'"),
        ("on_postgres", "numeric", "9" * 60),
        ("on_mariadb", "date", "'0000-00-00'"),
        ("on_mariadb", "time", "'-100:00:00'"),
        ("on_mariadb", "decimal(60)", "9" * 60),
        ("on_mariadb", "bit(9)", "b'100000001'"),
    ],
)
def test_a_value_that_duckdb_lacks_is_passed_on_but_not_computed_with(request, kind, column, value):
    twins = request.getfixturevalue(kind)
    make_odd(twins, column, value, "NULL", value)
    twins.check("SELECT * FROM odd ORDER BY id")
    with pytest.raises(FAILURES, match='computing with the column "v" is not supported'):
        twins.rows("SELECT coalesce(x.v, y.v) FROM odd x, odd y")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM users JOIN t USING (id) ORDER BY id",
        "SELECT * FROM t x NATURAL JOIN (SELECT n, id + 2 AS id FROM t) y ORDER BY 1, 2",
        "SELECT * FROM t RIGHT JOIN teams USING (id) ORDER BY id",
        "SELECT teams.*, t.id FROM teams LEFT JOIN t ON t.n = teams.id ORDER BY 1, 3",
        "SELECT count(*), 1 + 1, max(n)+1, 'x', CASE WHEN count(n) > 1 THEN 1 END, (SELECT max(id) FROM teams) FROM t",
        "SELECT u.name, count(*) FROM users u JOIN t ON t.n = u.team GROUP BY u.id ORDER BY u.id",
        "SELECT count(DISTINCT user_id), count(DISTINCT total) FROM orders",
        "SELECT 1 FROM t HAVING 1 = 1",
        "SELECT count(*) FROM teams WHERE EXISTS ((SELECT id FROM t) EXCEPT (SELECT id FROM t WHERE id < 6))",
        "SELECT n AS id, count(*) FROM t GROUP BY n ORDER BY id",
        "SELECT id FROM t WHERE EXISTS (SELECT 1 FROM teams t WHERE t.id = n) ORDER BY id",
        "SELECT sum(n) / 4, sum(n) / count(n), sum(id) % 4 FROM t",
        "SELECT 5 AS five, count(*) FROM t WHERE n > 99 GROUP BY five",
        "SELECT NULL AS v FROM t WHERE n = 1 UNION SELECT n FROM t ORDER BY 1",
        "(SELECT id FROM t ORDER BY id DESC LIMIT 2) UNION ALL (SELECT id FROM users ORDER BY id LIMIT 1) ORDER BY id",
        "SELECT id, sum(n) OVER w, lag(id) OVER w FROM t WINDOW w AS (ORDER BY id) ORDER BY id",
        "SELECT id FROM t ORDER BY id DESC OFFSET 1 ROWS FETCH FIRST 2 ROWS ONLY",
        "WITH t (a, b) AS (SELECT id, n FROM uneven) SELECT x.a, y.a FROM t x JOIN t y ON x.b = y.a ORDER BY 1",
        """WITH RECURSIVE chain (id, depth) AS (SELECT id, 0 FROM t WHERE id = 4
        UNION ALL SELECT t.n, depth + 1 FROM t JOIN chain ON t.id = chain.id WHERE depth < 3)
        SELECT * FROM chain ORDER BY depth""",
    ],
)
def test_names_and_shapes(twins, sql):
    twins.check(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t FULL JOIN teams USING (id) ORDER BY id",
        "SELECT DISTINCT ON (n) n, id FROM t ORDER BY n, id DESC",
        "SELECT t.id, x.* FROM t, LATERAL (SELECT max(id) FROM users WHERE team = t.n) x ORDER BY 1",
        "SELECT g, count(t.id) FROM generate_series(1, 3) g LEFT JOIN t ON t.n = g GROUP BY g ORDER BY g",
        "SELECT * FROM (VALUES (2, 'two'), (3, 'three')) v (k, word) JOIN t ON t.n = k ORDER BY id",
        "SELECT n, grouping(n), count(*) FROM t GROUP BY GROUPING SETS ((n), ()) ORDER BY 2, 1",
        "SELECT string_agg(s, ',' ORDER BY id), array_agg(n ORDER BY id), bool_or(n > 9) FROM t",
        "SELECT * FROM (SELECT 1 + 1, 2 + 2, id FROM t) x ORDER BY id",
        "SELECT n::text, CAST(n + 1 AS bigint), trim(s) FROM t ORDER BY id",
    ],
)
def test_postgres_shapes(on_postgres, sql):
    on_postgres.check(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT n, count(*) AS c FROM t GROUP BY n HAVING c > 1 LIMIT 1, 5",
        "SELECT n, sum(id) FROM t WHERE n > 0 GROUP BY n DESC",
        "SELECT n + 1 AS m FROM t ORDER BY -m, id",
        "SELECT count(DISTINCT s, n), group_concat(id ORDER BY s, id) FROM t",
        "SELECT v * y.id * 3 FROM (SELECT n / 3 AS v, id FROM t) x JOIN teams y ON y.id = x.id ORDER BY x.id",
        "SELECT id FROM t WHERE id = (SELECT n / 3 FROM t WHERE id = 1) * 3",
        "SELECT v * 3 FROM (SELECT avg(n / 3) AS v FROM t GROUP BY id) x, teams ORDER BY 1",
        "SELECT sum(n / 3), avg(n / 7), sum(n / 3) * 3 FROM t",
        "SELECT x.id, y.id FROM t x JOIN t y ON x.s LIKE concat(y.s, '%') ORDER BY 1, 2",
        "SELECT count(DISTINCT s COLLATE utf8mb4_bin), count(DISTINCT BINARY s) FROM t",
    ],
)
def test_mariadb_shapes(on_mariadb, sql):
    on_mariadb.check(sql)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT missing FROM t", "missing"),
        ("SELECT id FROM t, users", "mbiguous"),
        ("SELECT id FROM t ORDER BY 2", "position 2"),
        ("SELECT (SELECT id FROM t) FROM users", "ore than one row"),
    ],
)
def test_a_mistake_is_an_error_as_on_one_server(twins, sql, message):
    with pytest.raises(FAILURES):
        fetch(twins.theirs, sql)
    with pytest.raises(FAILURES, match=message):
        twins.rows(sql)


@pytest.mark.parametrize(
    ("kind", "sql", "message"),
    [
        ("on_postgres", "SELECT s, count(*) FROM t GROUP BY n", '"t.s" must appear in the GROUP BY'),
        ("on_postgres", "SELECT DISTINCT s FROM t ORDER BY n", "must appear in the select list"),
        ("on_postgres", "SELECT count(t) FROM t", "a whole row as a value is not supported"),
        ("on_postgres", 'SELECT max(s) COLLATE "C" FROM t', "COLLATE .* is not supported"),
        ("on_mariadb", "SELECT instr(x.s, y.s) FROM t x, t y", "INSTR .* is not supported"),
        ("on_mariadb", "SELECT 1 FROM t x, t y WHERE x.s COLLATE utf8mb4_unicode_ci = y.s", "two collations"),
    ],
)
def test_what_the_merge_would_get_wrong_is_refused(request, kind, sql, message):
    with pytest.raises(FAILURES, match=message):
        request.getfixturevalue(kind).rows(sql)


@pytest.mark.parametrize(
    ("sql", "backends", "each"),
    [
        ("SELECT s FROM t WHERE n > 1", "s1 s2 s3", "SELECT t.s FROM t WHERE t.n > 1"),
        ("SELECT s FROM t WHERE id BETWEEN 3 AND 6", "s1 s2", "SELECT t.s FROM t WHERE t.id BETWEEN 3 AND 6"),
        ("SELECT s FROM t WHERE id IN (1, 7) OR id > 6", "s1 s3", "SELECT t.s FROM t WHERE t.id IN (1, 7) OR t.id > 6"),
        ("SELECT id FROM t ORDER BY id LIMIT 2 OFFSET 3", "s1 s2 s3", "SELECT t.id FROM t ORDER BY 1 LIMIT 5"),
        (
            "SELECT n, avg(id) FROM t GROUP BY n HAVING count(id) > 1 LIMIT 1",
            "s1 s2 s3",
            "SELECT t.n, count(t.id), sum(t.id) FROM t GROUP BY 1",
        ),
        ("SELECT count(DISTINCT id) FROM t", "s1 s2 s3", "SELECT count(DISTINCT t.id) FROM t"),
        (
            "SELECT sum(total) FROM users JOIN orders ON id = user_id",
            "s1 s2 s3",
            "SELECT sum(orders.total) FROM users, orders WHERE users.id = orders.user_id",
        ),
        (
            "SELECT id FROM users WHERE EXISTS (SELECT * FROM orders WHERE user_id = id)",
            "s1 s2 s3",
            "SELECT users.id FROM users WHERE EXISTS (SELECT 1 AS one FROM orders WHERE orders.user_id = users.id)",
        ),
    ],
)
def test_explain_shows_what_each_shard_gets(twins, sql, backends, each):
    plan = twins.plan(sql)
    assert "smew_fragment_1" in plan.pop("smew")[0]
    assert plan == {backend: [each] for backend in backends.split()}


def test_a_constant_prunes_the_tables_that_are_joined_to_it(twins):
    plan = twins.plan("SELECT total FROM users JOIN orders ON id = user_id JOIN t ON n = team WHERE users.id = '42'")
    assert [backend for backend, sent in plan.items() if "orders" in " ".join(sent)] == ["s1"]


def test_sharded_tables_join_event_tables(twins):
    table = f"clicks_{twins.dialect}"
    twins.server.insert(table, [{"id": 40, "page": {"path": "/a"}}, {"id": 41}, {"id": 40}, {"id": 7}])
    joined = twins.rows(
        f"SELECT name, count(*), max(page.path) FROM users JOIN {table} USING (id) GROUP BY 1 ORDER BY 1"
    )
    assert joined == [("user 40", 2, "/a"), ("user 41", 1, None)]
    assert twins.rows(f"SELECT id FROM users WHERE id IN (SELECT id FROM {table}) ORDER BY id") == [(40,), (41,)]
    fetch(twins.ours, f"CREATE TABLE copy_{table} AS SELECT team, count(*) AS size FROM users GROUP BY team")
    fetch(twins.ours, f"DELETE FROM copy_{table} WHERE team NOT IN (SELECT id FROM teams)")
    assert twins.server.rows(f"FROM copy_{table} ORDER BY team") == [[1, 3], [2, 3]]


def test_a_client_of_the_other_dialect(twins):
    other = "postgresql" if twins.dialect == "mysql" else "mysql"
    with twins.connect(other) as connection:
        first = [(1, 0)] if other == "postgresql" else [(None, None)]
        assert fetch(connection, "SELECT n, n / 2 FROM t ORDER BY n LIMIT 1")[1] == first
        sql = "SELECT team, sum(total) FROM users JOIN orders ON id = user_id WHERE team = 1 GROUP BY 1"
        assert fetch(connection, sql)[1] == fetch(twins.theirs, sql)[1]


def test_prepared_statements_and_binary_results(on_postgres):
    sql = "SELECT team, count(*), sum(total), avg(id), min(name) FROM users JOIN orders ON id = user_id + %s"
    for offset in (0, 1):
        ours, theirs = (
            side.execute(
                f"{sql} WHERE name <> %s GROUP BY 1 ORDER BY 1 LIMIT %s", (offset, "o'k", 3), prepare=True, binary=True
            ).fetchall()
            for side in (on_postgres.ours, on_postgres.theirs)
        )
        assert len(ours) == 3 and repr(ours) == repr(theirs)


def test_a_transaction_reads_its_own_writes(twins):
    both = "SELECT count(*) FROM t x JOIN t y ON x.n = y.n"
    with twins.connect() as connection:
        for statement in ("BEGIN", "UPDATE t SET n = 5 WHERE n IS NULL"):
            fetch(connection, statement)
        assert (fetch(connection, both)[1], twins.rows(both)) == ([(10,)], [(6,)])
        fetch(connection, "ROLLBACK")


def test_the_merges_functions_serve_nobody_else(on_postgres):
    for sql in ("FROM smew_fragment(0)", "SELECT smew_order_key('a', 0)"):
        assert b"smew's own use" in on_postgres.server.query(sql).body


@pytest.mark.threads
def test_sessions_merge_side_by_side(twins):
    sql = "SELECT x.id, y.id FROM t x JOIN t y ON x.s <= y.s ORDER BY 1, 2"

    def ask(_):
        with twins.connect() as connection:
            return [fetch(connection, sql) for _ in range(3)]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [[fetch(twins.theirs, sql)] * 3] * 4


@pytest.mark.unsanitized
def test_rows_past_the_budget_spill(smew, postgres_server):
    with Twins(smew, postgres_server, ["wide:id:range:9999=s1,19999=s2,29999=s3"], "--memory-limit=64MB") as twins:
        twins.change("CREATE TABLE wide (id int, body text)")
        fill = "INSERT INTO wide SELECT n, repeat(md5(n::text), n % 30) FROM generate_series({}, {}) n"
        twins.whole.run(fill.format(0, 29999))
        for i, shard in enumerate(twins.shards):
            shard.run(fill.format(i * 10000, i * 10000 + 9999))
        twins.check("SELECT sum(length(x.body || y.id)), max(x.body) FROM wide x JOIN wide y ON y.id = x.id + 1")


def test_a_shard_that_fails_is_named_and_gives_no_rows(smew, postgres_server):
    with databases.Postgres() as frail:
        shards = [postgres_server.database(), frail.database(), postgres_server.database()]
        with Twins(smew, postgres_server, MAPS[:1], shards=shards) as twins:
            twins.change(TABLES[0], TABLES[2])
            rows = []
            with pytest.raises(psycopg.Error, match="s2.*division by zero|division by zero.*s2"):
                rows.extend(twins.ours.cursor().stream("SELECT 1 / (id - 6) FROM t"))
            frail.kill()
            with pytest.raises(psycopg.Error, match="s2"):
                rows.extend(twins.ours.cursor().stream("SELECT id FROM t"))
            assert not rows
            twins.check("SELECT id FROM t WHERE id < 3 OR id > 6 ORDER BY s")
            frail.start()
            twins.check("SELECT count(*) FROM t")
