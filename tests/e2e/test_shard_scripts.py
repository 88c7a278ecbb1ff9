"""What applications send, through smew over three shards and on one server."""

import concurrent.futures
import ipaddress

import psycopg
import pytest
from merging import ICU, Twins, fetch
from mysql_wire import Prepared
from psycopg.types.range import Range
from shard_scripts import differences
from sharding import FAILURES, Front, Relay, run, shard_of

TYPES = {
    "inet": ["10.0.0.1", "10.1.0.0/16", "::1", "2001:db8::/33"],
    "cidr": ["10.0.0.0/8", "2001:db8::/32"],
    "inet[]": ["{10.0.0.1,NULL,::1}"],
    "macaddr": ["08:00:2b:01:02:ff"],
    "macaddr8": ["08:00:2b:01:02:03:04:05"],
    "bit(9)": ["100000001"],
    "varbit": ["", "10101010", "1"],
    "timetz": ["10:00+02", "23:59:59.5-03:30", "00:00-04:56:02"],
    "point": ["(1.5,-2e+100)"],
    "money": ["1,234.56", "-0.05"],
    "int4range": ["[1,10)", "empty", "(,)", "(,5)"],
    "int8range": ["[5000000000,)"],
    "numrange": ["(1.50,2]"],
    "daterange": ["[2026-01-01,infinity]"],
    "tsrange": ["[2026-01-01 10:00,2026-01-02)"],
    "tstzrange": ["(2026-01-01 10:00+02,)"],
}


@pytest.mark.parametrize(("kind", "database"), [("postgres", ICU), ("mariadb", "")], ids=["postgres", "mariadb"])
def test_each_statement_has_the_outcome_that_it_has_on_one_server(smew, request, kind, database):
    found = list(differences(smew, request.getfixturevalue(f"{kind}_server"), database))
    assert not found, "\n".join(found)


@pytest.mark.parametrize(("kind", "default"), [("postgres", "gen_random_uuid()"), ("mariadb", "uuid()")])
def test_each_row_lies_where_its_default_key_says(smew, request, kind, default):
    with Twins(smew, request.getfixturevalue(f"{kind}_server"), ["t:id:s1,s2,s3"]) as twins:
        twins.change(f"CREATE TABLE t (id uuid PRIMARY KEY DEFAULT {default}, n int)")
        fetch(twins.ours, "INSERT INTO t (n) VALUES " + ", ".join(f"({n})" for n in range(600)))
        fetch(twins.ours, "INSERT INTO t (n) SELECT n + 600 FROM t")
        assert twins.rows("SELECT count(DISTINCT n), max(n) FROM t") == [(1200, 1199)]
        for i, shard in enumerate(twins.shards):
            assert {shard_of(str(key), 3) for (key,) in shard.run("SELECT id FROM t")} == {i}


def test_a_date_key_is_read_as_the_backend_reads_it(smew, postgres_server):
    with Twins(smew, postgres_server, ["t:day:s1,s2,s3"]) as twins:
        days = "('2026-01-01 +01'), ('Jan 2 2026'), ('20260103'), (timestamp '2026-01-04 23:00')"
        twins.change("CREATE TABLE t (day date)", f"INSERT INTO t VALUES {days}")
        for day in range(1, 5):
            assert twins.check(f"SELECT count(*) FROM t WHERE day = '2026-01-0{day}'") == [(1,)]


@pytest.mark.parametrize(
    ("kind", "column", "before", "after"),
    [
        ("postgres", "state", "'new'", "'taken'"),
        ("postgres", "json", "'[1]'", "'[2]'"),
        ("postgres", "real", "0.1", "0.2"),
        ("mariadb", "float", "1.0000001", "1.0000002"),
    ],
)
def test_a_row_that_another_writer_changes_in_between_is_not_overwritten(smew, request, kind, column, before, after):
    database = request.getfixturevalue(kind)
    if column == "state":
        database.run("CREATE TYPE state AS ENUM ('new', 'taken')")
    database.run(f"CREATE TABLE t (id int PRIMARY KEY, v {column}, n int)", f"INSERT INTO t VALUES (1, {before}, 0)")
    sql = "UPDATE t SET n = n + 1 WHERE v IS NOT NULL AND id IN (SELECT id FROM own)"
    with Relay(database) as relay, Front(smew, [relay.url], ["t:s1"]) as front, front.log_in(database.dialect) as link:
        run(link, "CREATE TABLE own AS SELECT 1 AS id")
        assert run(link, sql) == 1
        relay.hold("UPDATE ")
        with concurrent.futures.ThreadPoolExecutor() as pool:
            outcome = pool.submit(run, link, sql)
            relay.wait()
            database.run(f"UPDATE t SET v = {after}")
            relay.release()
            with pytest.raises(FAILURES, match="changed while the statement ran"):
                outcome.result()
    assert database.run("SELECT n FROM t") == [(1,)]


def test_the_types_of_mariadb_travel_in_binary(smew, mariadb_server):
    with Twins(smew, mariadb_server, ["t:id:s1,s2,s3"]) as twins:
        twins.change(
            "CREATE TABLE t (id int(4) zerofill, b bit(9), y year, u uuid)",
            "INSERT INTO t VALUES (1, 256, 2001, NULL), (2, 1, 0, REPEAT('a', 32)), (3, NULL, NULL, NULL)",
        )
        for sql in "SELECT * FROM t WHERE id = ?", "SELECT * FROM t WHERE id >= ? ORDER BY b":
            expected = Prepared(twins.theirs, sql)(1)
            assert expected
            assert Prepared(twins.ours, sql)(1) == expected


def binary_rows(connection, sql, values=(), types=()):
    result = connection.pgconn.exec_params(sql.encode(), values, types, [1] * len(values), 1)
    assert result.status == psycopg.pq.ExecStatus.TUPLES_OK, result.error_message
    return [(result.ftype(0), result.get_value(row, 0)) for row in range(result.ntuples)]


def test_the_types_of_a_backend_travel_in_binary(smew, postgres_server):
    with Twins(smew, postgres_server, ["t:id:s1,s2,s3"]) as twins:
        twins.change(f"CREATE TABLE t (id int, {', '.join(f'c{i} {name}' for i, name in enumerate(TYPES))})")
        for i, (name, texts) in enumerate(TYPES.items()):
            rows = ", ".join(f"({n}, '{text}')" for n, text in enumerate(texts))
            twins.change(f"INSERT INTO t (id, c{i}) VALUES {rows}")
            sql = f"SELECT c{i} FROM t WHERE c{i} IS NOT NULL ORDER BY id"
            expected = binary_rows(twins.theirs, sql)
            assert len(expected) == len(texts)
            assert binary_rows(twins.ours, sql) == expected, name
            for oid, value in expected if name != "money" else []:
                sql = f"UPDATE t SET c{i} = $1 WHERE id = 0 AND c{i} IS NOT NULL RETURNING c{i}"
                assert binary_rows(twins.ours, sql, [value], [oid]) == [(oid, value)], name
        found = twins.ours.execute(
            "SELECT count(*) FILTER (WHERE c0 = %s), count(*) FILTER (WHERE c10 && %s::int4range) FROM t",
            [ipaddress.ip_address("::1"), Range(7, 8)],
        )
        assert found.fetchall() == [(1, 1)]


def test_a_described_parameter_keeps_the_type_of_its_column(smew, postgres_server):
    with Twins(smew, postgres_server, ["t:id:s1,s2,s3"]) as twins:
        for database in twins.whole, *twins.shards:
            database.run("CREATE TYPE mood AS ENUM ('sad', 'glad')")
        twins.change("CREATE TABLE t (id int, m mood)", "INSERT INTO t VALUES (1, 'glad'), (2, 'sad'), (3, 'glad')")
        link = twins.ours.pgconn
        for where, count in ("id = 1", b"1"), ("true", b"2"):
            link.prepare(b"", f"SELECT count(*) FROM t WHERE m > $1 AND {where}".encode())
            assert link.describe_prepared(b"").nparams == 1
            result = link.exec_prepared(b"", [b"sad"], [1])
            assert result.get_value(0, 0) == count, result.error_message
