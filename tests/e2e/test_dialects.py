"""smew answers as a real PostgreSQL and a real MariaDB do, or refuses."""

import os
import random
import select
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import psycopg
import pymysql
import pytest
from databases import PASSWORD, USER
from dialect_queries import Generator, tables
from differing import ask, compare
from harness import Smew
from serving import Server

SCRIPTS = Path(__file__).parent / "dialects"
SEED = int(os.environ.get("SMEW_SEED", "1"))
BINARY = "utf8mb4_nopad_bin"


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    server = Server(Smew(tmp_path_factory.mktemp("dialects")), listeners=("http", "postgres", "mysql"))
    yield server
    server.stop()


def connect(front, dialect):
    where = {"host": "127.0.0.1", "user": "smew", "password": front.token, "autocommit": True}
    if dialect == "mysql":
        return pymysql.connect(port=front.ports["mysql"], charset="utf8mb4", **where)
    return psycopg.connect(port=front.ports["postgres"], dbname="test", **where)


@pytest.fixture(params=["postgresql", "mysql"])
def pair(request, front):
    """The dialect, and a connection to smew and to the real server, whose text compares by bytes."""
    dialect = request.param
    if dialect == "mysql":
        theirs = request.getfixturevalue("mariadb_server").database(f"CHARACTER SET utf8mb4 COLLATE {BINARY}").connect()
        assert not ask(theirs, f"SET NAMES utf8mb4 COLLATE {BINARY}").error
    else:
        theirs = request.getfixturevalue("postgres").connect()
    with theirs, connect(front, dialect) as ours:
        yield dialect, ours, theirs
    for (name,) in front.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'"):
        assert front.query(f'DROP TABLE "{name}"').status == 200


@pytest.mark.parametrize("scripts", ["shared {}", "{}_types {}_tools"], ids=["people", "tools"])
def test_everyday_statements_give_the_servers_answers(pair, scripts):
    dialect, ours, theirs = pair
    paths = [SCRIPTS / f"{name}.sql" for name in scripts.replace("{}", dialect).split()]
    lines = [line for path in paths for line in path.read_text().splitlines()]
    different, refused, answered = compare(dialect, ours, theirs, [(line, True) for line in lines])
    assert not different + refused, "\n".join(different + refused)
    assert answered > 0.8 * len(lines)


@pytest.mark.unsanitized
def test_seeded_queries_give_the_servers_rows(pair):
    dialect, ours, theirs = pair
    for statement in tables(dialect, SEED):
        assert not ask(theirs, statement).error + ask(ours, statement).error
    generator = Generator(dialect, SEED)
    different, refused, answered = compare(dialect, ours, theirs, [generator.query() for _ in range(1050)])
    assert not different, "\n".join(different)
    assert answered >= 1000
    assert len(refused) <= 0.02 * answered, "\n".join(refused)


def texts_of_times(dialect, chance):
    """Expressions that read a time or a duration from text, which is well formed or nearly so."""
    when = datetime(1950, 1, 1) + timedelta(seconds=chance.randrange(4 * 10**9), microseconds=chance.randrange(10**6))
    if dialect == "mysql":
        for form in "%d/%m/%y %T", "%W %M %D %Y %r", "%x%v %a", "%X %V %w", "%Y %j %k.%i.%s.%f":
            yield f"STR_TO_DATE(DATE_FORMAT('{when}', '{form}'), '{form}')"
        clock = f"{chance.choice(['', '-'])}{chance.randrange(400)}:{when:%M:%S}"
        yield f"TIME_TO_SEC('{clock}'), HOUR('{clock}'), ADDTIME('{clock}', '{chance.randrange(9)} {when:%H:%M}')"
        return
    day = when.strftime(
        chance.choice(["%Y-%m-%d", "%m/%d/%y", "%d-%b-%Y", "%a, %d %B %Y", "%b %-d, %y", "%Y%m%d", "%d/%m/%Y"])
    )
    clock = when.strftime(chance.choice(["%H:%M", "%I:%M:%S %p", "%H:%M:%S.%f7", "%H%M%S", "%H:%M %p"]))
    zone = chance.choice(["", "Z", "-03", "+0530", "PST", "cest", "Asia/Tokyo", "UTC+2"])
    yield ", ".join(f"'{day} {clock} {zone}'::{name}" for name in ("timestamptz", "timestamp", "date"))
    for form in "DD Mon YY HH:MI PM", "IYYY-IW-ID", "YYYYDDD HH24MISS.MS", "FMDay, FMMonth FMDDth YYYY":
        yield f"to_timestamp(to_char(timestamp '{when}', '{form}'), '{form}')"
    units = chance.sample(["years", "mon", "w", "days", "h", "min", "secs"], 3)
    yield "interval '{}'".format(" ".join(f"{chance.randrange(-400, 400) / 8} {unit}" for unit in units))


def test_seeded_times_are_read_as_the_server_reads_them(pair):
    dialect, ours, theirs = pair
    chance = random.Random(SEED)
    queries = [(f"SELECT {text}", True) for _ in range(40) for text in texts_of_times(dialect, chance)]
    different, refused, answered = compare(dialect, ours, theirs, queries)
    assert not different + refused, "\n".join(different + refused)
    assert answered > 0.8 * len(queries)


def test_nanoseconds_and_long_numbers_of_events_compare_exactly(front):
    time, number = "2026-01-15 10:30:45.123456789", 10**30
    front.insert("exact", f'{{"at": "{time}", "n": {number}}}\n{{"at": "{time[:-1]}8", "n": 6}}')
    with connect(front, "postgresql") as ours:
        assert ask(ours, f"SELECT n FROM exact WHERE at = '{time}'").rows == [(b"%d" % number,)]
        assert ask(ours, "SELECT n / 2 > 5 FROM exact ORDER BY n / 2").rows == [(b"f",), (b"t",)]
    front.query("DROP TABLE exact")


@pytest.mark.parametrize(
    ("dialect", "show"), [("postgresql", "SHOW transaction_isolation"), ("mysql", "SELECT @@transaction_isolation")]
)
def test_repeatable_read_is_reported_only_where_the_snapshot_is_kept(front, dialect, show):
    def go_back_over_a_failure():
        for sql in "BEGIN", "SELECT count(*) FROM kept", "SAVEPOINT a":
            assert not ask(ours, sql).error
        assert "duplicate key" in ask(ours, "INSERT INTO kept VALUES (1), (1)").error
        error = ask(ours, "ROLLBACK TO SAVEPOINT a").error
        assert not ask(ours, "ROLLBACK").error
        return ask(ours, show).rows[0][0].lower().replace(b"-", b" "), "lose its snapshot" in error

    front.query("CREATE OR REPLACE TABLE kept (n INTEGER PRIMARY KEY)")
    with connect(front, dialect) as ours:
        assert go_back_over_a_failure() == (b"read committed", False)
        session = "SESSION" if dialect == "mysql" else "SESSION CHARACTERISTICS AS"
        assert not ask(ours, f"SET {session} TRANSACTION ISOLATION LEVEL REPEATABLE READ").error
        assert go_back_over_a_failure() == (b"repeatable read", True)


@pytest.mark.parametrize("dialect", ["postgresql", "mysql"])
def test_a_cached_translation_follows_its_table(front, dialect):
    query = "SELECT *, v / 2 FROM grown ORDER BY v"
    with connect(front, dialect) as ours:
        front.insert("grown", '{"v": 7}')
        for _ in range(2):
            assert ask(ours, query).rows == [(b"7", b"3.5000" if dialect == "mysql" else b"3")]
        front.insert("grown", '{"v": 8.5, "w": "x"}')
        assert ask(ours, query).rows == [(b"7", None, b"3.5"), (b"8.5", b"x", b"4.25")]
        front.query("DROP TABLE grown")
        assert "grown" in ask(ours, query).error


@pytest.mark.parametrize("dialect", ["postgresql", "mysql"])
def test_events_stay_reachable_from_the_command(smew, dialect):
    def run(sql):
        return smew.run("sql", "--dialect", dialect, "--format", "csv", sql).stdout.splitlines()[1:]

    run("""SELECT * FROM raw_ingest('events', '{"http": {"status": 503}, "userId": "a;b", "tags": [2, 1]}')""")
    run("""INSERT INTO ingest.events VALUES ('{"http": {"status": 200}}')""")
    assert run("SELECT http.status % 100, e.userId FROM events e WHERE e.http.status > 300") == ['3,"a;b"']
    assert run(
        "SELECT list_sort(tags) = tags, arg_max(http.status, 1) + 1 FROM events GROUP BY tags HAVING len(tags) = 2"
    ) == ["0,504" if dialect == "mysql" else "f,504"]


def test_the_command_keeps_its_dialect_beside_a_server(smew, server):
    assert server.rows("SELECT 7 / 2") == [[3.5]]
    shown = smew.run("sql", "--dialect", "mysql", "--format", "ndjson", r"SELECT 7/2, 'a\';' AS s").stdout
    assert shown == """{"7/2":3.5000,"s":"a';"}\n"""


@pytest.mark.parametrize(
    ("dialect", "sql", "cause"),
    [
        ("postgresql", "SELECT 'a' < 'B' COLLATE \"en_US\"", "text compares by bytes"),
        ("postgresql", "SELECT * FROM read_csv('missing.csv')", "only the server's owner"),
        ("postgresql", 'SELECT * FROM "missing.csv"', "file"),
        ("postgresql", "SELECT " + "1 + " * 500 + "1", "levels deep"),
        ("mysql", "SELECT * FROM read_csv('missing.csv')", "only the server's owner"),
        ("postgresql", "SELECT CASE WHEN n = 0 THEN n ELSE error('asked for') END FROM range(2) r(n)", "asked for"),
        ("mysql", "SELECT IF(n, n, error('asked for')) FROM (SELECT 0 AS n) r", "asked for"),
        ("mysql", "SELECT NOW() >= '2026-03'", "'2026-03' is not a whole date"),
        ("mysql", "LOAD DATA LOCAL INFILE 'a' INTO TABLE t", "LOAD DATA is not supported"),
        ("postgresql", "ALTER TABLE t ADD CONSTRAINT f FOREIGN KEY (a) REFERENCES u (a)", "put it in CREATE TABLE"),
        ("postgresql", "SELECT jsonb_path_query('[]', '$.a.size()')", "JSON path is not supported"),
        ("postgresql", "SELECT to_char(date '0044-03-15 BC', 'YYYY')", "year BC"),
        ("postgresql", "SELECT date_trunc('century', date '0044-03-15 BC')", "year BC"),
        ("postgresql", "SELECT extract(epoch FROM timestamp 'infinity')", "a part of infinity"),
        ("postgresql", "SELECT jsonb_path_query('{}', '$.a+1')", "JSON path is not supported"),
        ("mysql", "SELECT 'a' SOUNDS LIKE 'b'", "SOUNDS LIKE"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_its_cause(front, dialect, sql, cause):
    with connect(front, dialect) as ours:
        assert cause in ask(ours, sql).error


def test_each_table_counts_on_from_its_own_highest_id(front):
    with connect(front, "mysql") as ours:
        for name in ("first", "second"):
            for sql in (f"CREATE DATABASE {name}", f"USE {name}", "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)"):
                assert not ask(ours, sql).error
        for given in (9, 3, "NULL"):
            assert not ask(ours, f"INSERT INTO first.t VALUES ({given})").error
        assert not ask(ours, "INSERT INTO t VALUES (NULL)").error
        assert ask(ours, "SELECT max(a.id), max(b.id) FROM first.t a, t b").rows == [(b"10", b"1")]


def test_a_dump_of_postgresql_loads(front, postgres):
    postgres.run(
        "CREATE TABLE a (id serial PRIMARY KEY, s varchar(9) UNIQUE, at date, t text[] DEFAULT '{}', UNIQUE (at, s))",
        "CREATE TABLE b (id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, n numeric CHECK (n > 0))",
        "CREATE INDEX ON a (at DESC)",
        "INSERT INTO a (s) VALUES ('x'); INSERT INTO b (n) VALUES (1.5)",
    )
    url = f"postgresql://smew:{front.token}@127.0.0.1:{front.ports['postgres']}/test"
    dump = subprocess.run(["pg_dump", postgres.url], capture_output=True, check=True).stdout
    subprocess.run(["psql", "-X", "--set=ON_ERROR_STOP=1", url], input=dump, check=True)
    with connect(front, "postgresql") as ours, postgres.connect() as theirs:
        again = ["INSERT INTO a (s) VALUES ('y') RETURNING *", "INSERT INTO b (n) VALUES (2) RETURNING id"]
        again += ["INSERT INTO a (s) VALUES ('x')", "TABLE b", "DROP TABLE a, b"]
        assert compare("postgresql", ours, theirs, [(sql, False) for sql in again]) == ([], [], 4)
    assert b"pg_dump is not supported" in subprocess.run(["pg_dump", url], capture_output=True, check=False).stderr


def test_a_dump_of_mariadb_loads(front, mariadb_server):
    source = mariadb_server.database()
    source.run(
        "CREATE TABLE a (id INT AUTO_INCREMENT PRIMARY KEY, s VARCHAR(9) UNIQUE, at TIMESTAMP(3) NULL, j JSON, x BLOB)",
        "CREATE TABLE b (a INT, kind ENUM('x', 'y') DEFAULT 'y', FOREIGN KEY (a) REFERENCES a (id))",
        "CREATE VIEW v AS SELECT id, upper(s) AS s FROM a",
        r"INSERT INTO a VALUES (4, 'O''é\\', '2026-01-01 10:00:00.12', '[1]', x'00ff275c0a1a')",
        "INSERT INTO b (a) VALUES (4)",
    )

    def run(program, port, password, *arguments, script=None):
        command = [program, "--no-defaults", "--host=127.0.0.1", f"--port={port}", f"--user={USER}", *arguments]
        environment = {**os.environ, "MYSQL_PWD": password}
        return subprocess.run(command, input=script, env=environment, stdout=subprocess.PIPE, check=True).stdout

    dump = run("mariadb-dump", mariadb_server.port, PASSWORD, "--no-autocommit", "--databases", source.name)
    assert b"LOCK TABLES `a` WRITE" in dump
    run("mariadb", front.ports["mysql"], front.token, script=dump)
    with connect(front, "mysql") as ours, source.connect() as theirs:
        again = [f"USE {source.name}", "INSERT INTO a (s) VALUES ('y')", "INSERT INTO b (a) VALUES (9)"]
        again += [f"SELECT * FROM {name}" for name in "abv"]
        assert compare("mysql", ours, theirs, [(sql, False) for sql in again]) == ([], [], 5)


def test_nothing_may_rely_on_a_lock_of_a_table(front):
    front.query("CREATE OR REPLACE TABLE locked (n INTEGER)")
    with connect(front, "mysql") as ours:
        assert "takes no locks" in ask(ours, "LOCK TABLES locked READ").error
        assert not ask(ours, "LOCK TABLES main.locked WRITE").error + ask(ours, "INSERT INTO locked VALUES (1)").error
        for sql in (
            "SELECT max(n) FROM locked",
            "SET @n = (SELECT max(n) FROM locked)",
            "INSERT INTO locked SELECT max(n) + 1 FROM locked",
            "UPDATE locked SET n = n + 1",
        ):
            assert "takes no locks" in ask(ours, sql).error
        assert not ask(ours, "UNLOCK TABLES").error
        assert ask(ours, "SELECT n FROM locked").rows == [(b"1",)]
    front.query("DROP TABLE locked")


def test_parameters_and_copies_are_checked_as_literals_are(front):
    with connect(front, "postgresql") as ours, ours.cursor() as cursor:
        ours.execute("CREATE TABLE checked (j jsonb); ALTER TABLE checked ADD s varchar(2)")
        for row, error in (
            (("[1,]", "ab"), psycopg.errors.InvalidTextRepresentation),
            (("[1]", "abc"), psycopg.errors.StringDataRightTruncation),
        ):
            with pytest.raises(error):
                ours.execute("INSERT INTO checked VALUES (%s, %s)", row, prepare=True)
            with pytest.raises(error), cursor.copy("COPY checked FROM STDIN") as copy:
                copy.write_row(row)
        assert not ours.execute("TABLE checked").fetchall()
        ours.execute("DROP TABLE checked")


def test_a_format_may_be_a_parameter(front):
    with connect(front, "postgresql") as ours:
        for form, shown in (("YYYY", "2026"), ("Mon", "Mar")):
            assert ours.execute("SELECT to_char(date '2026-03-01', %s)", [form], prepare=True).fetchall() == [(shown,)]
        assert "parameter" in ask(ours, "SELECT to_char(date '2026-03-01', $1)").error


def test_a_plan_is_one_column_of_lines_in_postgresql(front):
    with connect(front, "postgresql") as ours:
        for sql, values in (
            ("EXPLAIN SELECT * FROM range(9)", []),
            ("EXPLAIN ANALYZE SELECT * FROM range(9) r(n) WHERE n > %s", [3]),
        ):
            cursor = ours.execute(sql, values, prepare=bool(values))
            lines = [line for (line,) in cursor]
            assert [column.name for column in cursor.description] == ["QUERY PLAN"]
            assert len(lines) > 2 and "range" in "".join(lines).lower() and "\n" not in "".join(lines)


def test_a_mysql_boolean_is_described_as_drivers_expect(front):
    with connect(front, "mysql") as ours, ours.cursor() as cursor:
        cursor.execute("CREATE TABLE flags (a BOOLEAN, b TINYINT(1), c TINYINT)")
        cursor.execute("SELECT * FROM flags")
        assert [column[3] for column in cursor.description] == [1, 1, 4]
        cursor.execute("DESCRIBE flags")
        assert [row[1] for row in cursor] == ["tinyint(1)", "tinyint(1)", "tinyint"]
        cursor.execute("SHOW CREATE TABLE flags")
        assert "CHECK" not in cursor.fetchone()[1]
        cursor.execute("DROP TABLE flags")


def test_an_idle_transaction_is_ended_only_if_it_relies_on_its_snapshot(smew):
    front = Server(smew, "--idle-timeout", "2", listeners=("http", "postgres", "mysql"))
    read = "SELECT count(*) FROM t"
    resting = [("mysql", "SET autocommit = 0", read), ("postgresql", "BEGIN", read)]
    relying = [
        ("mysql", "BEGIN", read),
        ("mysql", "SET autocommit = 0, transaction_isolation = 'REPEATABLE-READ'", read),
        ("mysql", "SET autocommit = 0", "SELECT n FROM t FOR UPDATE"),
        ("postgresql", "BEGIN ISOLATION LEVEL REPEATABLE READ", read),
        ("postgresql", "BEGIN", "INSERT INTO t VALUES (5)"),
    ]
    try:
        front.insert("t", '{"n": 1}')
        links = []
        for dialect, *statements in resting + relying:
            links.append(connect(front, dialect))
            assert not any(ask(links[-1], sql).error for sql in statements)
        front.insert("t", '{"n": 2}')
        for link in links[len(resting) :]:
            assert select.select([link if isinstance(link, psycopg.Connection) else link._sock], [], [], 120)[0]
        for link in links[: len(resting)]:
            assert ask(link, read).rows == [(b"2",)]
            assert not ask(link, "INSERT INTO t VALUES (3)").error + ask(link, "ROLLBACK").error
        assert front.rows(read) == [[2]]
        for link in links:
            link.close()
    finally:
        front.stop()
