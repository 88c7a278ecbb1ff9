"""A MySQL session's transactions, variables, SHOW statements and information_schema, often beside a real MariaDB."""

import datetime
import random

import pymysql
import pytest
from mysql_wire import Prepared, connect, failure, fresh_database, one, run


@pytest.fixture
def database(mysql_server):
    return fresh_database(mysql_server)


@pytest.fixture
def link(mysql_server, database):
    with connect(mysql_server, database=database) as connection:
        yield connection


@pytest.fixture
def other(mysql_server, database):
    with connect(mysql_server, database=database) as connection:
        yield connection


def outcome(link, statement):
    try:
        return run(link, statement)
    except pymysql.MySQLError as error:
        return error.args[0]


def assert_alike(link, mariadb, *statements):
    with mariadb.connect() as real:
        for statement in statements:
            assert outcome(link, statement) == outcome(real, statement), statement


# ---- Transactions ----


def test_without_autocommit_a_write_waits_for_a_commit(link, other):
    run(link, "CREATE TABLE t (a int)", "SET autocommit = 0")
    for ending, count in [
        ("ROLLBACK", 0),
        ("COMMIT", 1),
        ("BEGIN", 2),
        ("CREATE TABLE u (a int)", 3),
        ("SET autocommit = 1", 4),
    ]:
        before = one(other, "SELECT count(*) FROM t")
        Prepared(link, "INSERT INTO t VALUES (?)")(1)
        assert failure(link, "CREATE TABLE (")[0] == 1064
        assert one(other, "SELECT count(*) FROM t") == before
        run(link, ending)
        assert one(other, "SELECT count(*) FROM t") == count, ending
    assert run(other, "SELECT * FROM u") == []


def test_the_status_tells_of_the_transaction(link):
    run(link, "CREATE TABLE t (a int)")
    for statement, status in [
        ("SET autocommit = 0", 0),
        ("DELETE FROM t", 1),
        ("COMMIT", 0),
        ("SET autocommit = 1", 2),
        ("BEGIN", 3),
    ]:
        run(link, statement)
        assert link.server_status == status, statement


def test_a_failure_that_would_lose_a_write_aborts_the_transaction(link):
    run(link, "CREATE TABLE t (a int PRIMARY KEY)", "INSERT INTO t VALUES (1)", "BEGIN")
    assert failure(link, "INSERT INTO t VALUES (1)")[0] == 1062
    run(link, "INSERT INTO t VALUES (2)")
    assert failure(link, "SELECT nope")[0] == 1054
    assert one(link, "SELECT count(*) FROM t") == 2
    assert failure(link, "INSERT INTO t VALUES (3), (1)")[0] == 1062
    assert "aborted" in failure(link, "INSERT INTO t VALUES (4)")[1]
    assert "rolled back" in failure(link, "COMMIT")[1]
    assert run(link, "SELECT * FROM t") == [(1,)]


def test_rollback_to_undoes_nothing_or_everything_or_else_aborts(link):
    run(link, "CREATE TABLE t (a int)", "BEGIN", "SAVEPOINT a", "INSERT INTO t VALUES (1)", "ROLLBACK TO A")
    run(link, "INSERT INTO t VALUES (2)", "SAVEPOINT b", "SELECT * FROM t", "ROLLBACK TO SAVEPOINT b", "COMMIT")
    assert run(link, "SELECT * FROM t") == [(2,)]
    load = "SELECT * FROM raw_ingest(CONCAT(DATABASE(), '.t'), '{\"a\": 4}')"
    run(link, "BEGIN", "INSERT INTO t VALUES (3)", "SAVEPOINT a", load)
    assert "wrote both before and after" in failure(link, "ROLLBACK TO a")[1]
    assert "rolled back" in failure(link, "COMMIT")[1]
    assert run(link, "SELECT * FROM t") == [(2,)]


def test_random_transactions_end_as_in_mariadb_or_are_refused(link, mariadb):
    """Where smew gives a transaction up, both roll it back."""
    generator, refusals = random.Random(6), 0
    moves = [
        *["INSERT INTO t VALUES ({n})", "SELECT * FROM t ORDER BY a", "SAVEPOINT s{m}", "ROLLBACK TO s{m}"] * 3,
        *["DELETE FROM t WHERE a = {n}", "RELEASE SAVEPOINT s{m}", "SELECT nope FROM t", "BEGIN", "COMMIT", "ROLLBACK"],
        "SET autocommit = {m}",
    ]
    with mariadb.connect() as real:
        for server in [real, link]:
            run(server, "CREATE TABLE t (a int PRIMARY KEY)")
        for _ in range(600):
            statement = generator.choice(moves).format(n=generator.randrange(80), m=generator.randrange(2))
            ours = outcome(link, statement)
            if ours in (1180, 1235):
                refusals += 1
                run(link, "ROLLBACK"), run(real, "ROLLBACK", f"SET autocommit = {one(link, 'SELECT @@autocommit')}")
            else:
                assert ours == outcome(real, statement), statement
    assert 0 < refusals < 40


def test_a_read_only_transaction_refuses_writes(link, mariadb):
    insert = "INSERT INTO t VALUES (1)"
    assert_alike(
        link,
        mariadb,
        "CREATE TABLE t (a int)",
        *["SET SESSION TRANSACTION READ ONLY", insert, "SELECT @@tx_read_only", "SET SESSION TRANSACTION READ WRITE"],
        *["SET TRANSACTION READ ONLY", "BEGIN", insert, "COMMIT", insert],
        *["START TRANSACTION READ ONLY", insert, insert, "ROLLBACK", "SELECT * FROM t"],
    )


# ---- Variables ----


def test_variables_behave_as_in_mariadb(link, mariadb):
    assert_alike(
        link,
        mariadb,
        "CREATE TABLE t (a int, s text)",
        "INSERT INTO t VALUES (1, 'x'), (2, 'y'), (3, NULL)",
        "SELECT ROW_COUNT()",
        "SET @a = 1, @B := 'it''s \\\\ \\0', @`c d` = 1.50, @e = 2e0, @f = NULL, @g = x'00ff'",
        "SELECT @a + 1, @b, @'c d' * 2, @e, @f, @g, @never",
        "SET @a = @a + 1, @h = @a",
        "SELECT @a, @h",
        "SET @a = (SELECT max(a) FROM t), @b = DATE '2026-01-31'",
        "SELECT @b, s FROM t WHERE a = @a",
        "SELECT a, s INTO @a, @b FROM t WHERE a = 2",
        "SELECT a FROM t WHERE a > 9 INTO @a",
        "SET @a = 7, no_such_variable = 1",
        "SELECT @a, @b",
        "SET NAMES utf8mb4 COLLATE utf8mb4_bin",
        "SET CHARACTER SET utf8mb4",
        "SET NAMES 'utf8mb4', character_set_results = NULL, sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')",
        "SET @@session.net_write_timeout = 77, SESSION sql_notes = OFF",
        "SELECT @@net_write_timeout, @@global.net_write_timeout, @@SESSION.sql_notes",
        "SHOW VARIABLES LIKE 'SQL\\_notes'",
        "SHOW SESSION VARIABLES WHERE Variable_name IN ('autocommit', 'net_write_timeout')",
        "SET sql_select_limit = 2",
        "SELECT a FROM t ORDER BY a",
        "SELECT a FROM t ORDER BY a LIMIT 3",
        "SET sql_select_limit = DEFAULT, time_zone = '+02:30'",
        "SELECT @@time_zone, FROM_UNIXTIME(0), count(*) FROM t",
    )


@pytest.mark.parametrize(
    "statement",
    [
        "SET NAMES latin1",
        "SET sql_mode = 'ANSI_QUOTES'",
        "SET sql_mode = 'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES'",
        "SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE",
        "SET div_precision_increment = 8",
        "SET sql_safe_updates = 1",
    ],
)
def test_a_setting_that_smew_would_not_honour_is_refused(link, statement):
    assert failure(link, statement)[0] in (1231, 1238)


def test_a_time_is_sent_in_the_zone_of_the_session(link):
    run(link, "CREATE TABLE t (at timestamp)", "INSERT INTO t VALUES ('2026-01-01 00:00:00')")
    run(link, "SET time_zone = 'Asia/Tokyo'")
    assert run(link, "SELECT * FROM t") == Prepared(link, "SELECT * FROM t")() == [(datetime.datetime(2026, 1, 1, 9),)]
    assert "Nowhere" in failure(link, "SET time_zone = 'Nowhere'")[1]
    assert one(link, "SELECT @@time_zone") == "Asia/Tokyo"


# ---- The catalog ----

SCHEMA = [
    "CREATE TABLE parent (id bigint AUTO_INCREMENT PRIMARY KEY, code int unsigned NOT NULL UNIQUE, "
    "price decimal(8,2) DEFAULT 1.25, note varchar(30), born date, flag tinyint(1) NOT NULL DEFAULT 1)",
    "CREATE TABLE `odd ``child'` (a bigint NOT NULL, `b c` int NOT NULL, x double, PRIMARY KEY (a, `b c`), "
    "FOREIGN KEY (a) REFERENCES parent (id))",
    "CREATE VIEW seen AS SELECT code FROM parent",
]


def test_the_catalog_answers_as_mariadb_does(link, mariadb):
    here = "WHERE table_schema = DATABASE()"
    assert_alike(
        link,
        mariadb,
        *SCHEMA,
        "CREATE INDEX by_x ON `odd ``child'` (x, `b c`)",
        "SHOW TABLES LIKE 'p_r%'",
        "SHOW FULL TABLES WHERE Table_type = 'VIEW'",
        f"SELECT table_name, table_type FROM information_schema.tables {here} ORDER BY 1",
        "SELECT table_name, column_name, ordinal_position, is_nullable, data_type, numeric_scale, column_key, extra "
        f"FROM INFORMATION_SCHEMA.COLUMNS {here} AND table_name <> 'seen' ORDER BY 1, 3",
        "SELECT table_name, seq_in_index, column_name, non_unique, nullable FROM information_schema.statistics "
        f"{here} AND index_name IN ('PRIMARY', 'by_x') ORDER BY 1, 4, 2",
        "SELECT table_name, column_name, referenced_table_name, referenced_column_name "
        f"FROM information_schema.key_column_usage {here} ORDER BY 1, 2, 3",
        f"SELECT table_name, constraint_type FROM information_schema.table_constraints {here} ORDER BY 1, 2",
        "SELECT table_name, referenced_table_name, delete_rule FROM information_schema.referential_constraints "
        "WHERE constraint_schema = DATABASE()",
        "SHOW COLUMNS FROM parent WHERE Field IN ('price', 'note', 'born')",
        "DESCRIBE parent 'PRI%'",
        "SHOW COLUMNS FROM nowhere",
        "SHOW TABLES FROM nowhere",
        "SHOW TABLES LIKE",
        "SHOW TRIGGERS",
        "SHOW PROCEDURE STATUS WHERE Db = DATABASE()",
    )


def test_show_create_table_makes_the_same_table(mysql_server, link):
    run(link, *SCHEMA, "CREATE TABLE d (s text DEFAULT 'it''s\\\\', at datetime DEFAULT NOW() ON UPDATE NOW())")
    with connect(mysql_server, database=fresh_database(mysql_server)) as copy:
        for table in ["parent", "`odd ``child'`", "d"]:
            run(copy, run(link, f"SHOW CREATE TABLE {table}")[0][1])
            assert run(copy, f"DESCRIBE {table}") == run(link, f"DESCRIBE {table}") != []
    assert "parent" in run(link, "SHOW CREATE VIEW seen")[0][1]


def test_the_catalog_shows_a_load_at_once(mysql_server, link, database):
    assert run(link, "SHOW TABLES") == []
    mysql_server.insert(f"{database}.events", {"at": "2026-01-01T00:00:00Z", "user": {"name": "a"}, "tags": [1]})
    assert run(link, "SHOW TABLES") == [("events",)]
    columns = [row[:2] for row in run(link, f"SHOW FULL COLUMNS FROM EVENTS FROM {database}")]
    assert columns == [("at", "datetime(6)"), ("user.name", "longtext"), ("tags", "json")]
    assert run(link, "SELECT * FROM events") == [(datetime.datetime(2026, 1, 1), "a", "[1]")]
    assert (database,) in run(link, "SHOW DATABASES") and ("_smew",) not in run(link, "SHOW DATABASES")


def test_every_system_table_and_show_can_be_read(link):
    run(link, *SCHEMA, "USE information_schema")
    tables = [name for (name,) in run(link, "SHOW TABLES")]
    counts = {name: len(run(link, f"SELECT * FROM {name}")) for name in tables}
    assert counts["KEYWORDS"] > 200 and counts["VIEWS"] and not counts["ROUTINES"]
    for subject in ["COLLATION", "CHARACTER SET", "ENGINES", "PLUGINS", "GLOBAL STATUS", "GRANTS", "TABLE STATUS"]:
        assert run(link, f"SHOW {subject}"), subject
    assert failure(link, "SHOW MASTER STATUS")[0] == 1235
    assert run(link, "SHOW WARNINGS")[0][1] == 1235


def test_grafana_connects_lists_and_plots(mysql_server, link, database):
    """The statements are those that Grafana's MySQL data source sends."""
    run(
        link,
        "CREATE TABLE m (at datetime, v double)",
        "INSERT INTO m VALUES ('2026-01-01 00:00:10', 1), ('2026-01-01 00:00:50', 3)",
    )
    run(link, "SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci", "SET time_zone='+00:00'", "SELECT @@max_allowed_packet")
    databases = (
        "SELECT DISTINCT TABLE_SCHEMA from information_schema.TABLES where TABLE_TYPE != 'SYSTEM VIEW' "
        "ORDER BY TABLE_SCHEMA"
    )
    assert (database,) in run(link, databases) and ("information_schema",) not in run(link, databases)
    tables = f"SELECT table_name FROM information_schema.tables WHERE table_schema = '{database}' ORDER BY table_name"
    assert run(link, tables) == [("m",)]
    assert run(
        link,
        "SELECT column_name, data_type FROM information_schema.columns WHERE table_schema = database() "
        "AND table_name = 'm' ORDER BY column_name",
    ) == [("at", "datetime"), ("v", "double")]
    assert run(
        link,
        f'SELECT UNIX_TIMESTAMP(at) DIV 60 * 60 AS "time", AVG(v) FROM {database}.m '
        "WHERE at BETWEEN FROM_UNIXTIME(1767225600) AND FROM_UNIXTIME(1767229200) GROUP BY 1 ORDER BY 1",
    ) == [(1767225600, 2.0)]
