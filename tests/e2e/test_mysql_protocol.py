"""MySQL's protocol: logins, commands, prepared statements, limits, and clients that misbehave."""

import datetime
import random
import socket
import struct
import threading
from decimal import Decimal
from pathlib import Path

import pymysql
import pytest
from mysql_wire import Prepared, command, connect, failure, fresh_database, mariadb_program, one, run
from pymysql.constants import CLIENT
from serving import TOKEN, make_certificate, raw_socket, read_to_end, wait_until

ENDLESS = "SELECT max(n) FROM generate_series(1, 10000000000000) AS t (n)"
MANY_ROWS = "SELECT *, repeat('x', 100) FROM generate_series(1, {})"


@pytest.fixture
def link(mysql_server):
    with connect(mysql_server, database=fresh_database(mysql_server)) as connection:
        yield connection


def frame(payload, sequence):
    return struct.pack("<I", len(payload) | sequence << 24) + payload


def error_number(reply):
    assert reply[4] == 0xFF, reply
    return struct.unpack_from("<H", reply, 5)[0]


# ---- Logins ----


@pytest.mark.parametrize("plugin", ["caching_sha2_password", "mysql_native_password"])
def test_each_plugin_takes_a_token_and_nothing_else(mysql_server, plugin):
    options = (f"--default-auth={plugin}", "--user=somebody", "-N", "-e", "SELECT CURRENT_USER()")
    assert mariadb_program(mysql_server, *options) == "somebody@%\n"
    for password in [TOKEN + "x", ""]:
        assert "ERROR 1045 (28000)" in mariadb_program(mysql_server, *options, password=password, status=1)


def test_an_unknown_database_refuses_the_login(mysql_server):
    with pytest.raises(pymysql.OperationalError, match="1049.*unknown database 'nowhere'"):
        connect(mysql_server, database="nowhere")


def test_a_server_with_a_certificate_takes_only_tls(serve, tmp_path):
    certificate, key = make_certificate(tmp_path)
    server = serve("--tls-cert", certificate, "--tls-key", key, listeners=("mysql",))
    with connect(server, ssl_ca=str(certificate), ssl_verify_cert=True, ssl_verify_identity=True) as secure:
        assert len(run(secure, MANY_ROWS.format(5000))) == 5000
    assert "Cipher in use is" in mariadb_program(server, f"--ssl-ca={certificate}", "-e", "status")
    assert "ERROR 3159" in mariadb_program(server, "--skip-ssl", "-e", "SELECT 1", status=1)


def test_a_token_keeps_its_rights_until_it_is_revoked(smew, serve):
    server = serve(listeners=("mysql",))
    read, ingest = (smew.run("token", "create", r, "--rights", r).stdout.strip() for r in ["read", "ingest"])
    smew.write("secret.csv", "a\n1\n")
    owner, reader, loader = connect(server), connect(server, password=read), connect(server, password=ingest)
    assert Prepared(loader, "SELECT * FROM raw_ingest('events', ?)")('{"n": 1}')
    assert Prepared(reader, "SELECT n FROM events WHERE n = ?")(1) == [(1,)]
    for who, statement in [
        (reader, "DELETE FROM events"),
        (reader, f"KILL {owner.thread_id()}"),
        (reader, "SET @x = (SELECT count(*) FROM raw_ingest('events', '{}'))"),
        (loader, "SELECT * FROM events"),
        (loader, "SHOW TABLES"),
        (loader, "DESCRIBE events"),
        (loader, "SHOW CREATE TABLE events"),
        (owner, "SELECT * FROM read_csv('secret.csv')"),
        (owner, "SELECT * FROM `secret.csv`"),
        (owner, "SET GLOBAL time_zone = '+01:00'"),
    ]:
        assert failure(who, statement)[0] == 1227, statement
    for who, text in [(loader, "SELECT * FROM events"), (reader, "DELETE FROM events WHERE n = ?")]:
        with pytest.raises(pymysql.MySQLError, match="1227"):
            Prepared(who, text)(1)
    with pytest.raises(pymysql.MySQLError, match="1227"):
        command(loader, 0x04, "events\0")
    assert [row[1] for row in run(reader, "SHOW PROCESSLIST")] == ["read"]
    smew.run("token", "revoke", "read")
    assert "revoked" in failure(reader, "SELECT 1")[1]
    assert one(owner, "SELECT count(*) FROM events") == 1


def test_a_server_without_tokens_takes_any_password(serve):
    server = serve("--no-auth", "--max-connections", "2", listeners=("mysql",), token=None)
    with connect(server, password="") as first, connect(server, password="anything") as second:
        assert one(first, "SELECT 1") == one(second, "SELECT 1") == 1
        with pytest.raises(pymysql.MySQLError, match="1040"):
            connect(server)


# ---- Commands ----


def test_the_mariadb_program_lists_describes_and_reports(mysql_server):
    name = fresh_database(mysql_server)
    script = f"use {name}\nCREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t VALUES (1, 'é');\n"
    output = mariadb_program(mysql_server, stdin=script + "SELECT * FROM t; SHOW TABLES; DESCRIBE t;\nstatus\n")
    for line in ["1\té", f"Tables_in_{name}\nt", "id\tint\tNO\tPRI\tNULL", f"Current database:\t{name}", "Threads:"]:
        assert line in output


def test_statements_run_in_order_until_one_fails(mysql_server):
    with connect(mysql_server, database=fresh_database(mysql_server), client_flag=CLIENT.MULTI_STATEMENTS) as many:
        cursor = many.cursor()
        cursor.execute("/*!40101 SET @a = ';' */; SELECT @a; CREATE TABLE t (a int); SELECT nope; INSERT t VALUES (1);")
        assert cursor.nextset() and cursor.fetchall() == ((";",),)
        assert cursor.nextset()
        with pytest.raises(pymysql.MySQLError, match="1054"):
            cursor.nextset()
        assert one(many, "SELECT count(*) FROM t; -- the end") == 0
        assert command(many, 0x1B, b"\1\0").is_eof_packet()
        assert failure(many, "SELECT 1; DROP TABLE t")[0] == 1064


def test_a_reset_forgets_all_but_the_database(link):
    database = one(link, "SELECT DATABASE()")
    run(link, "CREATE TABLE t (a int)", "SET @x = 1, autocommit = 0", "INSERT INTO t VALUES (1)")
    statement = Prepared(link, "SELECT 1")
    assert command(link, 0x1F).is_ok_packet()
    assert run(link, "SELECT @x, @@autocommit, DATABASE(), count(*) FROM t") == [(None, 1, database, 0)]
    with pytest.raises(pymysql.MySQLError, match="1243"):
        statement()


def test_ping_statistics_and_field_lists(link):
    link.ping(reconnect=False)
    assert command(link, 0x09).get_all_data().startswith(b"Uptime: ")
    run(link, "CREATE TABLE `a``b` (id int, name text, nap date)")
    link._execute_command(0x04, "a`b\0N_%e")
    assert link._read_packet(pymysql.protocol.FieldDescriptorPacket).name == "name"
    assert link._read_packet().is_eof_packet()
    with pytest.raises(pymysql.MySQLError, match="1047"):
        command(link, 0x12)
    assert one(link, "SELECT 1") == 1


@pytest.mark.parametrize("size", [2**24 - 6, 2**24 - 5, 2**24 + 10])
@pytest.mark.unsanitized
def test_a_packet_may_fill_a_frame_or_pass_it(link, size):
    """At the middle size the row fills one frame exactly, so an empty one has to follow."""
    assert one(link, f"SELECT repeat('x', {size})") == "x" * size
    assert one(link, "SELECT 7 /*" + "x" * (size - 10) + "*/") == 7


def test_errors_have_the_numbers_that_mariadb_gives(link, mariadb):
    setup = [
        "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL)",
        "CREATE TABLE c (id int, FOREIGN KEY (id) REFERENCES t (id))",
        "INSERT INTO t VALUES (1, 1), (2, 2)",
        "INSERT INTO c VALUES (1)",
    ]
    with mariadb.connect() as real:
        for statement in setup:
            run(real, statement), run(link, statement)
        for statement in [
            "SELEC 1",
            "SELECT * FROM nowhere",
            "SELECT nope FROM t",
            "SELECT id FROM t, c",
            "SELECT (SELECT id FROM t)",
            "SELECT * FROM t WHERE count(*) > 1",
            "SELECT no_such_function(1)",
            "SELECT 9223372036854775807 + 1",
            "SELECT @@no_such_variable",
            "INSERT INTO t VALUES (1, 1)",
            "INSERT INTO t VALUES (3, NULL)",
            "INSERT INTO t VALUES (3)",
            "INSERT INTO c VALUES (9)",
            "DELETE FROM t WHERE id = 1",
            "CREATE TABLE t (a int)",
            "USE nowhere",
            "DESCRIBE nowhere",
            "SET version = 'x'",
            "SET autocommit = 7",
            "KILL 999999",
            "ROLLBACK TO nowhere",
        ]:
            assert failure(link, statement)[0] == failure(real, statement)[0], statement


def test_a_failure_after_some_rows_is_an_error_and_not_an_end(link):
    late = "SELECT n + 9223372036854700000 FROM generate_series(1, 80000) AS t (n)"
    assert failure(link, late)[0] == 1690
    assert one(link, "SELECT 1") == 1


@pytest.mark.threads
def test_kill_query_stops_the_statement_and_kill_the_connection(mysql_server, link):
    with connect(mysql_server) as victim:
        outcome = []
        thread = threading.Thread(target=lambda: outcome.append(failure(victim, ENDLESS)))
        thread.start()

        def is_stopped():
            run(link, f"KILL QUERY {victim.thread_id()}")
            thread.join(0.1)
            return outcome

        assert wait_until(is_stopped, "the query to stop")[0][0] == 1317
        assert one(victim, "SELECT CONNECTION_ID()") == victim.thread_id()
        run(link, f"KILL {victim.thread_id()}")
        assert failure(victim, "SELECT 1")[0] in (2006, 2013)


def test_a_client_can_lower_the_time_limit_and_not_lift_it(link):
    most = one(link, "SELECT @@max_execution_time")
    assert one(link, "SET max_execution_time = 0", "SELECT @@max_execution_time") == most > 0
    run(link, "SET max_execution_time = 50")
    assert failure(link, ENDLESS)[0] == 3024


# ---- Prepared statements ----

TYPES = (
    "id int PRIMARY KEY, t tinyint, s smallint unsigned, b bigint, u bigint unsigned, d decimal(20,4), f float, "
    "r double, v varchar(400), x blob, day date, at datetime(6), clock time(6)"
)


def random_row(generator, number):
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=generator.randrange(-(2**52), 2**52))
    values = [
        generator.randint(-128, 127),
        generator.randint(0, 65535),
        generator.choice([-(2**63), 2**63 - 1, generator.randint(-999, 999)]),
        generator.choice([2**64 - 1, 2**63, 5]),
        Decimal(generator.randint(-(10**19), 10**19)).scaleb(-4),
        generator.randint(-999, 999) / 8,
        generator.uniform(-1, 1) * 10.0 ** generator.randint(-200, 200),
        "".join(generator.choices("a'\\\"é?\0😀 ", k=generator.choice([0, 3, 300]))),
        generator.randbytes(generator.choice([0, 2, 300])),
        moment.date(),
        moment,
        datetime.timedelta(microseconds=generator.randrange(86400 * 10**6)),
    ]
    return (number, *(None if generator.random() < 0.15 else value for value in values))


def test_every_type_comes_back_as_it_was_bound_here_and_in_mariadb(link, mariadb):
    generator = random.Random(6)
    rows = [random_row(generator, number) for number in range(40)]
    with mariadb.connect() as real:
        for server in [real, link]:
            run(server, f"CREATE TABLE t ({TYPES})")
            insert = Prepared(server, f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})")
            assert [insert(*row)[0] for row in rows] == [1] * len(rows)
            select = Prepared(server, "SELECT * FROM t WHERE id >= ? ORDER BY id LIMIT ?")
            assert [column.name for column in select.columns][:3] == ["id", "t", "s"]
            assert select(0, 100) == run(server, "SELECT * FROM t ORDER BY id") == rows
            assert select(38, 1) == rows[38:39]


def test_a_parameter_means_what_it_does_in_mariadb(link, mariadb):
    with mariadb.connect() as real:
        for text, values in [
            ("SELECT ? + 1", [(1,), (1.5,), ("10",), (Decimal("1.25"),), (None,)]),
            ("SELECT ? / ?", [(7, 2), (7.0, 2), (1, 0)]),
            ("SELECT concat(?, ?)", [("a", 1), ("a", None)]),
            ("SELECT '?', ? IS NULL, ?", [(None, "x"), (0, -5)]),
            ("SELECT ? IN (1, 2), year(?)", [(2, datetime.date(2026, 1, 31)), ("3", "2020-02-02")]),
        ]:
            ours, theirs = Prepared(link, text), Prepared(real, text)
            assert [ours(*row) for row in values] == [theirs(*row) for row in values], text


def test_a_statement_follows_its_table_through_changes(mysql_server, link):
    load = Prepared(link, "SELECT `rows` FROM raw_ingest(CONCAT(DATABASE(), '.events'), ?)")
    assert load('{"http": {"status": 200}, "n": 1}') == [(1,)]
    select = Prepared(link, "SELECT n, http.status FROM events WHERE http.status = ?")
    assert select(200) == [(1, 200)]
    assert load('{"http": {"status": 503}, "n": "it\'s \\\\ many"}') == [(1,)]
    assert (select(200), select(503)) == ([("1", 200)], [("it's \\ many", 503)])
    run(link, "DROP TABLE events")
    with pytest.raises(pymysql.MySQLError, match="1146"):
        select(200)


def test_a_statement_never_reaches_another_database(mysql_server, link):
    home = one(link, "CREATE TABLE t (a int)", "SELECT DATABASE()")
    insert = Prepared(link, "INSERT INTO t VALUES (?)")
    link.select_db(fresh_database(mysql_server))
    run(link, "CREATE TABLE t (a int)")
    with pytest.raises(pymysql.MySQLError, match="1615"):
        insert(1)
    link.select_db("information_schema")
    assert failure(link, "CREATE TABLE u (a int)")[0] == 1227
    link.select_db(home)
    assert insert(1)[0] == 1


def test_each_run_of_a_statement_is_counted(mysql_server, link):
    run(link, "CREATE TABLE counted (id int)")
    select = Prepared(link, "SELECT id FROM counted WHERE id = ?")
    assert [select(n) for n in range(3)] == [[]] * 3
    link.ping(reconnect=False)
    assert mysql_server.rows("SELECT calls FROM _smew.queries WHERE contains(digest, 'counted\" WHERE')") == [[3]]


def test_values_reach_what_smew_runs_itself(mysql_server):
    with connect(mysql_server) as main:
        run(main, "SET smew_engine = 'parquet'")
        insert = Prepared(main, "INSERT INTO ingest.bound VALUES (?)")
        assert [insert(f'{{"n": {n}, "s": "\'; --"}}')[0] for n in range(3)] == [1, 1, 1]
        assert Prepared(main, "DELETE FROM bound WHERE n = ?")(1)[0] == 1
        Prepared(main, "SET @x = ?")("a\\'b")
        assert run(main, "SELECT n, s, @x FROM bound ORDER BY n") == [(n, "'; --", "a\\'b") for n in (0, 2)]
        assert run(main, "SHOW FULL TABLES LIKE 'bound'") == [("bound", "BASE TABLE")]


def test_a_streamed_value_serves_once_and_ids_are_reported(link):
    run(link, "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, x blob)")
    insert = Prepared(link, "INSERT INTO t (x) VALUES (?)")
    insert.stream(0, b"\xff\0"), insert.stream(0, b"more")
    assert insert(b"", streamed=[0]) == (1, 1)
    assert insert(b"plain") == (1, 2)
    run(link, "INSERT INTO t (x) VALUES ('a'), ('b')")
    assert link.insert_id() == one(link, "SELECT LAST_INSERT_ID()") == 3
    assert run(link, "SELECT x FROM t WHERE id < 3 ORDER BY id") == [(b"\xff\0more",), (b"plain",)]
    insert.close()
    with pytest.raises(pymysql.MySQLError, match="1243"):
        insert(b"")


# ---- Clients that misbehave ----


@pytest.mark.parametrize(
    "sent",
    [b"GET / HTTP/1.1\r\n\r\n", frame(b"\0\2", 1), frame(b"\xff" * 33, 1), frame(b"", 7), b"\xff\xff\xff\1"],
    ids=["http", "short", "no_password", "out_of_order", "huge"],
)
def test_a_malformed_login_ends_that_connection_alone(mysql_server, link, sent):
    with raw_socket(mysql_server.ports["mysql"]) as stranger:
        stranger.recv(1024)
        stranger.sendall(sent)
        assert error_number(read_to_end(stranger)) == 1043
    assert one(link, "SELECT 1") == 1


@pytest.mark.parametrize(
    "sent",
    [frame(b"", 0), frame(b"\3SELECT 1", 5), frame(b"\x17\1", 0), frame(b"\x17\1\0\0\0\0\1\0\0\0\0\1\xfd\0\xfe", 0)],
    ids=["empty", "out_of_order", "no_statement", "cut_value"],
)
def test_a_malformed_command_ends_that_connection_alone(mysql_server, link, sent):
    with connect(mysql_server) as other:
        Prepared(other, "SELECT ?")
        other._sock.sendall(sent)
        assert error_number(read_to_end(other._sock)) == 1835
    assert one(link, "SELECT 1") == 1


def test_an_oversized_packet_ends_that_connection_alone(serve):
    server = serve("--max-body", "100KiB", listeners=("mysql",))
    with connect(server) as bystander, connect(server) as sender:
        assert one(sender, "SELECT @@max_allowed_packet") == 100 << 10
        statement = Prepared(sender, "SELECT length(?)")
        for _ in range(3):
            statement.stream(0, b"x" * 50_000)
        with pytest.raises(pymysql.MySQLError, match="--max-body"):
            statement("", streamed=[0])
        assert statement("abc") == [(3,)]
        assert failure(sender, "SELECT 1 /*" + "x" * 5_000_000 + "*/")[0] == 1153
        assert failure(sender, "SELECT 1")[0] in (2006, 2013)
        assert one(bystander, "SELECT 1") == 1


@pytest.mark.parametrize("statement", [MANY_ROWS.format(10**12), ENDLESS], ids=["streaming", "computing"])
def test_a_client_that_vanishes_ends_its_statement_and_its_transaction(mysql_server, link, statement):
    run(link, "CREATE TABLE t (id int PRIMARY KEY)")
    other = connect(mysql_server, database=one(link, "SELECT DATABASE()"))
    run(other, "BEGIN", "INSERT INTO t VALUES (1)")
    other._execute_command(0x03, statement)
    state = f"SELECT command FROM information_schema.processlist WHERE id = {other.thread_id()}"
    wait_until(lambda: run(link, state) == [("Query",)], "the statement to start")
    other._sock.shutdown(socket.SHUT_RDWR)
    other._force_close()
    wait_until(lambda: not run(link, state), "the connection to end")
    assert one(link, "INSERT INTO t VALUES (1)", "SELECT count(*) FROM t") == 1


@pytest.mark.unsanitized
def test_a_large_result_streams_in_flat_memory(serve):
    server = serve(listeners=("mysql",))

    def peak_after(rows):
        assert mariadb_program(server, "--quick", "-N", "-e", MANY_ROWS.format(rows)).count("\n") == rows
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) << 10

    small = peak_after(50_000)
    assert peak_after(500_000) - small < 25 << 20
