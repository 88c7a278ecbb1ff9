"""The same messages go to smew and to a real PostgreSQL, and must get the same replies."""

import datetime
import decimal
import random
import struct
import uuid

import psycopg
import pytest
from pgwire import FLUSH, SYNC, Link, bind, close, describe, execute, message, parse, query, texts

SETUP = "CREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t VALUES (1, 'a'), (2, NULL), (3, 'é')"
IDS = "SELECT id FROM t ORDER BY id"
MANY = "SELECT n, repeat('x', 100) AS s FROM generate_series(1, 6000) AS g(n) ORDER BY n"


def run(text, *values, **options):
    return parse(text) + bind(*values, **options) + describe("P") + execute()


def copy_in(text, *parts, end="c"):
    ending = message("c") if end == "c" else message("f", texts(end))
    return query(text) + b"".join(message("d", part) for part in parts) + ending


# A text is a simple query. Each step is answered up to ReadyForQuery.
CONVERSATIONS = {
    "empty": ["", "-- ping", ";;", run("") + SYNC],
    "tags": [
        "INSERT INTO t VALUES (4, 'b'), (5, 'c')", "UPDATE t SET s = 'z' WHERE id > 3", "DELETE FROM t WHERE id = 5",
        "INSERT INTO t VALUES (6, 'r') RETURNING id", "CREATE TABLE u AS SELECT * FROM t", "CREATE INDEX i ON u (id)",
        "CREATE VIEW v AS SELECT 1 AS a", "DROP VIEW v", "ALTER TABLE t ADD COLUMN n int", "TRUNCATE u", "DROP TABLE u",
    ],
    "errors": [
        "SELEC 1", "SELECT * FROM missing", "SELECT missing FROM t", "SELECT 1 / (id - id) FROM t",
        "INSERT INTO t VALUES (1, 'a')",
        "INSERT INTO t VALUES (NULL, 'a')", "CREATE TABLE t (a int)", "SELECT s::int FROM t", "SET no_such = 1",
        "SHOW no_such", "SET server_version = '1'", query(b"SELECT '\xff'"),
    ],
    "one query is one transaction": ["INSERT INTO t VALUES (4, 'a'); INSERT INTO t VALUES (1, 'a')", IDS],
    "a query may hold transactions": [
        "INSERT INTO t VALUES (4, 'a'); COMMIT; INSERT INTO t VALUES (5, 'a'); SELECT * FROM missing", IDS,
        "INSERT INTO t VALUES (6, 'a'); BEGIN; INSERT INTO t VALUES (7, 'a')", "ROLLBACK", IDS,
    ],
    "transaction status": [
        "COMMIT", "ROLLBACK", "BEGIN", "BEGIN", "DELETE FROM t", "SELEC", "SELECT 1", "SHOW TimeZone", "COMMIT", IDS,
        "START TRANSACTION", "END", "BEGIN", bind(statement="missing") + SYNC, "SELECT 1", "ABORT",
    ],
    "savepoints": ["BEGIN", "SAVEPOINT a", "SELECT * FROM missing", "ROLLBACK TO a", "RELEASE a", IDS, "COMMIT"],
    "read only": [
        "BEGIN READ ONLY", "DELETE FROM t", "ROLLBACK", "BEGIN", "SET TRANSACTION READ ONLY",
        "SHOW transaction_read_only", "DROP TABLE t", "ROLLBACK", "SHOW transaction_read_only",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY", "DELETE FROM t", "BEGIN READ WRITE",
        "DELETE FROM t WHERE id = 1", "COMMIT", "RESET ALL", "DELETE FROM t",
    ],
    "variables": [
        "SET application_name = 'one'", "BEGIN", "SET application_name TO two", "ROLLBACK", "SHOW application_name",
        "BEGIN", "SET app.user_id = 7", "SET LOCAL app.user_id = 8", "SELECT current_setting('app.user_id')", "COMMIT",
        "SHOW app.user_id", "SELECT set_config('app.a', 'it''s', false), current_setting('app.b', true)", "SHOW app.a",
        run("SELECT set_config($1, $2, false)", b"app.c", b"x") + SYNC, "SHOW app.c", "RESET application_name",
        "SHOW search_path", "SHOW DateStyle", run("SHOW standard_conforming_strings") + SYNC,
    ],
    "zones": [
        "SET TIME ZONE 'america/new_york'", "SELECT '2026-01-01 02:00+00'::timestamptz AS t",
        "BEGIN; SET LOCAL TimeZone = 'Asia/Kolkata'; SELECT '2026-01-01 02:00+00'::timestamptz AS t; COMMIT",
        "SELECT '2026-07-01 02:00+00'::timestamptz AS t", "SET TIME ZONE 'Nowhere/Land'", "RESET TimeZone",
    ],
    "search path": [
        "SET search_path = later, public", "SELECT current_schema()::text AS s", "CREATE SCHEMA later",
        "CREATE TABLE w (a int)", "SELECT * FROM later.w", "SELECT current_schemas(false)::text AS s", IDS,
        "SHOW search_path", "RESET search_path", "SELECT * FROM w", "SELECT count(*) FROM public.t",
    ],
    "named statements": [
        parse("SELECT id, s FROM t WHERE id = $1 OR s = $2", "q") + describe("S", "q") + SYNC,
        bind(b"1", None, statement="q") + execute() + bind(b"9", "é".encode(), statement="q") + execute() + SYNC,
        bind(struct.pack(">i", 2), b"", statement="q", formats=[1], result_formats=[1, 0])
        + describe("P") + execute() + SYNC,
        parse("SELECT 1", "q") + SYNC, bind(b"1", statement="q") + SYNC,
        close("S", "q") + close("S", "q") + close("P", "none") + SYNC,
        describe("S", "q") + SYNC, execute("none") + SYNC,
        parse("INSERT INTO t VALUES ($1, $2)") + describe("S") + SYNC, parse("SELECT 1; SELECT 2") + SYNC,
    ],
    "a pool's reset": ["CLOSE ALL; UNLISTEN *; RESET ALL"],
    "an unused parameter": [parse("SELECT $2 AS n", types=[23, 23]) + bind(b"1", b"2") + execute() + SYNC],
    "a pipeline is one transaction": [
        run("INSERT INTO t VALUES (4, 'a')") + parse("INSERT INTO t VALUES (1, 'a')") + bind() + execute()
        + run(IDS) + query("DELETE FROM t") + SYNC,
        IDS, run("INSERT INTO t VALUES (4, 'a')") + FLUSH + run("INSERT INTO t VALUES (5, 'a')") + SYNC, IDS,
    ],
    "row limits": [
        parse(IDS) + bind() + execute(limit=2) + execute(limit=1) + execute(limit=1) + execute() + SYNC,
        parse(IDS) + bind(portal="p") + execute("p", 1) + SYNC, execute("p") + SYNC,
        parse("INSERT INTO t VALUES (4, 'a'), (5, 'b') RETURNING id") + bind() + execute(limit=1) + SYNC, IDS,
    ],
    "portals take turns": [
        "BEGIN", parse(MANY) + bind(portal="a") + bind(portal="b", result_formats=[1]) + execute("a", 5) + SYNC,
        execute("b", 2500) + SYNC, "DELETE FROM t", execute("a", 3000) + execute("b") + execute("a") + SYNC,
        "COMMIT", execute("a") + SYNC,
    ],
    "cursors": [
        f"DECLARE c CURSOR FOR {IDS}", "BEGIN", f"DECLARE c CURSOR FOR {IDS}", "FETCH c", "DELETE FROM t WHERE id = 3",
        f"DECLARE h NO SCROLL CURSOR WITH HOLD FOR {MANY}", "MOVE FORWARD 5990 IN h", run("FETCH 5 FROM c") + SYNC,
        "FETCH ALL c", "COMMIT", "FETCH 3 FROM h", "FETCH c", "FETCH ALL FROM h", "CLOSE h", "CLOSE h", "BEGIN",
        run("DECLARE d CURSOR FOR SELECT id FROM t WHERE id > $1", b"1") + describe("P", "d") + SYNC,
        "FETCH ALL d", "END",
    ],
    "prepare in SQL": [
        "PREPARE q (int, text) AS SELECT id FROM t WHERE id = $1 OR s = $2 ORDER BY id", "EXECUTE q(1 + 1, 'a')",
        run("EXECUTE q(3, NULL)") + SYNC, "EXECUTE q(1)", "PREPARE w AS DELETE FROM t WHERE id = $1", "EXECUTE w(1)",
        "DEALLOCATE q", "EXECUTE q(1, 'a')", "DEALLOCATE ALL", "DEALLOCATE w",
    ],
    "copy out": [
        "UPDATE t SET s = E'a\\t\"b\",\\\\\\n' WHERE id = 1", "INSERT INTO t VALUES (4, ''), (5, '\\.')",
        *(f"COPY (SELECT * FROM t ORDER BY id) TO STDOUT {options}" for options in (
            "", "(FORMAT binary)", "CSV HEADER", "(DELIMITER '|', NULL 'nil', HEADER)",
            "(FORMAT csv, FORCE_QUOTE *, QUOTE '''', ESCAPE '\\')", "WITH CSV FORCE QUOTE s",
        )),
        "COPY (SELECT * FROM t WHERE false) TO STDOUT BINARY", "COPY missing TO STDOUT", "DELETE FROM t WHERE id > 1",
        run("COPY t (s) TO STDOUT") + SYNC,
    ],
    "copy in": [
        copy_in("COPY t FROM STDIN", b"4\ta\\tb\\\\\\101\\x42\\q\n5\t\\", b"N\n6", b"\t\n\\.\n"),
        copy_in("COPY t (s, id) FROM STDIN CSV HEADER", b's,id\r\n"a\r\n""b""",7\r', b'\n,8\r\n"",9'),
        copy_in("COPY t FROM STDIN (FORMAT csv, FORCE_NULL (s))", b'10,""\n'),
        copy_in("COPY t FROM STDIN (FORMAT csv, FORCE_NOT_NULL (s), HEADER match)", b"id,s\n11,\n"),
        copy_in("COPY t FROM STDIN", b"20\ta\n21\n"), copy_in("COPY t FROM STDIN", b"20\ta\tb\n"),
        copy_in("COPY t FROM STDIN", b"20\ta\nx\ta\n"), copy_in("COPY t FROM STDIN", b"20\ta\n1\ta\n"),
        copy_in("COPY t FROM STDIN", b"20.5\ta\n"), copy_in("COPY t FROM STDIN", b"20\t\xff\n"),
        copy_in("COPY t FROM STDIN CSV", b'20,"a\n'), copy_in("COPY t FROM STDIN", b"20\ta\n", end="changed my mind"),
        copy_in("COPY t FROM STDIN BINARY", b"this is not the signature"), "SELECT * FROM t ORDER BY id",
    ],
}  # fmt: skip


def converse(database, steps):
    with Link(database) as link:
        link.ask(query(SETUP))
        return [link.ask(query(step) if isinstance(step, str) else step) for step in steps]


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_replies_are_those_of_postgresql(door, postgres, name):
    steps = CONVERSATIONS[name]
    for step, ours, theirs in zip(steps, converse(door, steps), converse(postgres, steps), strict=True):
        assert ours == theirs, step


def test_a_statement_whose_columns_changed_is_refused_until_described_again(door):
    with Link(door) as link:
        link.ask(query(SETUP))
        link.ask(parse("SELECT * FROM t WHERE id = 1", "q"), describe("S", "q"), SYNC)
        door.run("ALTER TABLE t ADD COLUMN n int")
        assert ("E", "0A000") in link.ask(bind(statement="q"), execute(), SYNC)
        assert ("C", b"SELECT 1\0") in link.ask(bind(statement="q"), describe("P"), execute(), SYNC)


def test_discard_all_gives_a_fresh_session(door):
    with door.connect(options="-c app.mode=kept\\ so") as connection:
        connection.execute("CREATE TEMP TABLE scratch (a int); SET app.mode = 'other'; PREPARE q AS SELECT 1")
        connection.execute("DISCARD ALL", prepare=True)
        assert connection.execute("SHOW app.mode").fetchone() == ("kept so",)
        for text, state in (("TABLE scratch", "42P01"), ("EXECUTE q", "26000"), ("BEGIN; DISCARD ALL", "25001")):
            with pytest.raises(psycopg.Error) as failure:
                connection.execute(text)
            assert failure.value.sqlstate == state


def test_a_syntax_error_has_its_place_in_characters(door):
    with pytest.raises(psycopg.errors.SyntaxError) as failure:
        door.run("SELECT 'éé'; SELECT 1 + FROM t")
    assert failure.value.diag.statement_position == "25"


def sample_values(seed):
    r = random.Random(seed)
    moment = datetime.datetime(1, 1, 2) + datetime.timedelta(microseconds=r.randrange(3 * 10**17))
    text = "".join(r.choices("a ,\"\\{}'é\n\t😀", k=r.randrange(6)))
    return {
        "bool": r.random() < 0.5,
        "int2": r.randrange(-(2**15), 2**15),
        "int4": r.randrange(-(2**31), 2**31),
        "int8": r.randrange(-(2**63), 2**63),
        "float8": r.choice([r.uniform(-1, 1) * 10 ** r.randrange(-300, 300), float("inf"), 0.0, 1e15]),
        "numeric(30,9)": decimal.Decimal(r.randrange(-(10 ** r.randrange(28)), 10 ** r.randrange(28))).scaleb(
            -r.randrange(7, 10)
        ),
        "text": text,
        "bytea": r.randbytes(r.randrange(9)),
        "date": moment.date(),
        "time": moment.time(),
        "timestamp": moment,
        "timestamptz": moment.replace(tzinfo=datetime.UTC),
        "interval": datetime.timedelta(microseconds=r.randrange(-(10**14), 10**14)),
        "uuid": uuid.UUID(int=r.getrandbits(128)),
        "jsonb": psycopg.types.json.Jsonb({"k": [text, None, 1]}),
        "int8[]": r.choice([[], [1, None, -(2**40)]]),
        "text[]": [text, None, "NULL", ""],
    }


TYPES = list(sample_values(0))
WIDE = f"CREATE TABLE w (n int, {', '.join(f'c{i} {name}' for i, name in enumerate(TYPES))})"
ROWS = [(n, *sample_values(n).values()) for n in range(12)] + [(12, *[None] * len(TYPES))]


def raw_rows(database, binary):
    with Link(database) as link:
        return link.ask(run("SELECT * FROM w ORDER BY n", result_formats=[binary]), SYNC)


@pytest.mark.parametrize("way", ["%t", "%b", "text", "binary"])
def test_values_of_every_type_come_back_as_from_postgresql(door, postgres, way):
    for database in (door, postgres):
        with database.connect() as connection, connection.cursor() as cursor:
            cursor.execute(WIDE)
            if way.startswith("%"):
                cursor.executemany(f"INSERT INTO w VALUES ({', '.join([way] * len(ROWS[0]))})", ROWS)
                continue
            with cursor.copy(f"COPY w FROM STDIN (FORMAT {way})") as copy:
                copy.set_types(["int4", *(name.replace("(30,9)", "") for name in TYPES)])
                for row in ROWS:
                    copy.write_row(row)
    for binary in (0, 1):
        for ours, theirs in zip(raw_rows(door, binary), raw_rows(postgres, binary), strict=True):
            assert ours == theirs


@pytest.mark.parametrize("binary", [False, True])
def test_types_that_postgresql_lacks_take_the_nearest(door, binary):
    door.http.query(
        "CREATE TABLE odd AS SELECT 200::UTINYINT a, 18446744073709551615::UBIGINT b, -1::HUGEINT c, {x: 1} d, "
        "'2026-01-01 00:00:00.123456'::TIMESTAMP_NS e, 'v'::ENUM('v') f, [[1, 2], [3, 4]] g, MAP {'k': 1} h"
    )
    with door.connect() as connection:
        assert connection.execute("SELECT * FROM odd", binary=binary).fetchone() == (
            *(200, 2**64 - 1, -1, '{"x":1}', datetime.datetime(2026, 1, 1, 0, 0, 0, 123456)),
            *("v", [[1, 2], [3, 4]], '{"k":1}'),
        )
