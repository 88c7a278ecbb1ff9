"""Logins, rights, limits, cancels and loads on the PostgreSQL listener."""

import json
import random
import signal
import struct
import threading

import psycopg
import pytest
from pgwire import SYNC, Link, PostgresDoor, bind, execute, fields_of, message, parse, psql, query, startup
from serving import make_certificate, wait_until

ENDLESS = "SELECT sum(hash(n)) FROM generate_series(1, 10000000000000) AS g(n)"
FLOOD = "SELECT n, repeat('x', 200) FROM generate_series(1, 10000000000000) AS g(n)"


def state_of(connection, text):
    with pytest.raises(psycopg.Error) as failure:
        connection.execute(text)
    return failure.value.sqlstate


def last_words(link):
    """The SQLSTATE with which the server ends the connection."""
    kind, body = link.until(last="")[-1]
    assert (kind, fields_of(body)["S"]) == ("E", "FATAL")
    return fields_of(body)["C"]


def wait_for_connections(door, count):
    wait_until(lambda: door.http.metric("connections", listener="postgres") == count, "connections to end")


def test_any_user_and_database_name_will_do_with_the_token(door):
    with door.connect(user="Ada L", dbname="whatever") as connection:
        assert connection.execute("SELECT current_user, current_database()").fetchone() == ("Ada L", "test")
        assert connection.info.server_version == 150000


def test_a_wrong_password_is_refused_and_counted(door):
    before = (
        door.http.metric("requests_total", listener="postgres", outcome="denied")
        if "denied" in door.http.get("/metrics").body.decode()
        else 0
    )
    with pytest.raises(psycopg.OperationalError, match="must be a token"):
        door.connect(password="wrong")
    assert door.http.metric("requests_total", listener="postgres", outcome="denied") == before + 1


@pytest.mark.parametrize(
    "alter",
    [lambda m: m.replace(b",r=", b",r=x"), lambda m: m.replace(b"biws", b"eSws"), lambda m: m[:-50], lambda m: b""],
)
def test_a_spoilt_proof_gets_no_session(door, alter):
    with Link(door, log_in=False) as link:
        link.send(startup(user="a"))
        assert [kind for kind, _ in link.authenticate(alter)] == ["E"]


@pytest.mark.parametrize(
    ("sent", "state"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "08P01"),
        (struct.pack(">i", 3), "08P01"),
        (startup(2 << 16, user="a"), "0A000"),
        (struct.pack(">ii", 12, 3 << 16) + b"user", "08P01"),
        (startup(user="a") + query("SELECT 1"), "08P01"),
        (startup(user="a") + b"p" + struct.pack(">i", 1 << 20), "08P01"),
    ],
)
def test_a_bad_start_ends_that_connection_alone(door, sent, state):
    with door.connect() as bystander, Link(door, log_in=False) as link:
        link.send(sent)
        assert last_words(link) == state
        assert bystander.execute("SELECT 1").fetchone() == (1,)


def test_a_newer_client_is_told_the_version(door):
    with Link(door, log_in=False) as link:
        link.send(startup(3 << 16 | 2, user="a", **{"_pq_.new": "1"}))
        assert link.receive() == ("v", struct.pack(">ii", 3 << 16, 1) + b"_pq_.new\0")
        assert link.authenticate()[-1] == ("Z", b"I")


@pytest.mark.parametrize(
    ("sent", "state"),
    [
        (message("?"), "08P01"),
        (message("Q", b"no end"), "08P01"),
        (message("B", b"\0\0\0\0\0\5"), "08P01"),
        (b"Q" + struct.pack(">i", -7), "08P01"),
        (b"Q" + struct.pack(">i", 2**31 - 1), "54000"),
    ],
)
def test_a_bad_message_ends_that_connection_alone_and_rolls_back(door, sent, state):
    with door.connect() as bystander, Link(door) as link:
        link.ask(query("BEGIN; CREATE TABLE lost (a int)"))
        link.send(sent)
        assert last_words(link) == state
        assert state_of(bystander, "TABLE lost") == "42P01"


def test_spoilt_conversations_harm_no_other(door):
    talk = parse("SELECT $1::int8[], $2::numeric", "q") + bind(b"{1}", b"2", statement="q") + execute(limit=1) + SYNC
    r = random.Random(6)
    for _ in range(25):
        spoilt = bytearray(talk)
        spoilt[r.randrange(len(spoilt))] = r.choice([0, 1, 255, r.randrange(256)])
        with Link(door) as link:
            link.send(spoilt)
            link.socket.shutdown(1)
            link.until(last="")
    assert door.run("SELECT 1") == [(1,)]


@pytest.mark.parametrize("text", [ENDLESS, FLOOD, f"COPY ({FLOOD}) TO STDOUT", "COPY ingest.lost FROM STDIN"])
def test_a_client_that_vanishes_leaves_nothing_running(door, text):
    with Link(door) as link:
        link.send(query(text), message("d", b'{"a": 1}\n'))
        if text != ENDLESS:
            link.receive()
    wait_for_connections(door, 0)
    assert door.run("SELECT count(*) FROM pg_tables") == [(0,)]


def cancel(door, key):
    with Link(door, log_in=False) as link:
        link.send(struct.pack(">ii", 16, 80877102) + key)
        assert link.receive() is None


@pytest.mark.threads
def test_a_cancel_needs_the_key_and_stops_only_the_running_statement(door):
    with Link(door) as link:
        key = dict(link.greeting)["K"]
        cancel(door, key)
        link.send(query(FLOOD))
        assert link.receive()[0] == "T"
        cancel(door, key[:7] + bytes([key[7] ^ 1]))
        assert {link.receive()[0] for _ in range(100_000)} == {"D"}  # more than the sockets can have held
        cancel(door, key)
        assert link.ask()[-2:] == [("E", "57014"), ("Z", b"I")]
        assert ("C", b"SELECT 1\0") in link.ask(query("SELECT 1"))


def test_psycopg_cancels_a_query_that_gives_nothing(door):
    with door.connect() as connection:
        states = []
        runner = threading.Thread(target=lambda: states.append(state_of(connection, ENDLESS)))
        runner.start()
        wait_until(lambda: connection.cancel() or states, "the cancel")
        runner.join()
        assert states == ["57014"]


def test_statement_timeout_ends_a_query(door):
    with door.connect(options="-c statement_timeout=50ms") as connection:
        assert state_of(connection, ENDLESS) == "57014"


def test_tokens_have_their_rights_until_revoked(door):
    door.run("CREATE TABLE t AS SELECT 1 AS a")
    read, ingest = (
        door.smew.run("token", "create", f"pg-{r}", "--rights", r).stdout.strip() for r in ("read", "ingest")
    )
    with door.connect(password=read) as reader, door.connect(password=ingest) as loader:
        assert reader.execute("SELECT a FROM t").fetchall() == [(1,)]
        assert reader.execute("SELECT relname FROM pg_class WHERE oid = 't'::regclass").fetchall() == [("t",)]
        for text in ("DELETE FROM t", "COPY t FROM STDIN", "COPY ingest.t FROM STDIN"):
            assert state_of(reader, text) == "42501"
        for text in ("TABLE t", "COPY t TO STDOUT", "COPY t FROM STDIN", "SELECT * FROM pg_class"):
            assert state_of(loader, text) == "42501"
        with loader.cursor().copy("COPY ingest.t FROM STDIN") as copy:
            copy.write('{"a": 2}\n')
        assert reader.execute("SELECT count(*) FROM t").fetchone() == (2,)
        door.smew.run("token", "revoke", "pg-read")
        with pytest.raises(psycopg.OperationalError, match="revoked"):
            reader.execute("SELECT 1")
        assert reader.closed


def test_a_client_reaches_no_file_and_no_global_setting(door, tmp_path):
    door.run("CREATE TABLE t (a text)")
    path = tmp_path / "a.csv"
    path.write_text("secret\n")
    with door.connect() as connection:
        for text in (
            f"COPY t FROM '{path}'",
            f"COPY t TO '{path}'",
            f"COPY (SELECT * FROM read_csv('{path}')) TO STDOUT",
        ):
            assert state_of(connection, text) == "42501"
        for text in (
            "SET threads = 1",
            "SET max_execution_time = 0",
            "SELECT set_config('memory_limit', '1MB', false)",
        ):
            assert state_of(connection, text) == "42704"
        connection.execute("SET search_path = _smew; CREATE TABLE placed (a int)")
        assert connection.execute("SELECT count(*) FROM public.placed").fetchone() == (0,)
    assert path.read_text() == "secret\n"


def test_copy_into_ingest_takes_ndjson_in_the_callers_transaction(door):
    records = [{"n": n, "user": {"name": f'a\\"\t{n}'}} for n in range(3000)]
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    assert psql(door, "COPY ingest.events FROM STDIN", stdin=data + b"\\.\n") == "COPY 3000\n"
    assert door.run('SELECT n, "user.name" FROM events ORDER BY n') == [(r["n"], r["user"]["name"]) for r in records]
    assert "line 2" in psql(door, "\\copy ingest.events from stdin", stdin=b'{"n": 1}\n{"n":}\n', status=1)
    psql(door, "BEGIN", "COPY ingest.events FROM STDIN", "ROLLBACK", stdin=data)
    assert door.run("SELECT count(*) FROM events") == [(3000,)]


def test_smews_settings_hold_for_a_load(door):
    psql(door, "SET smew_engine = parquet", "COPY ingest.lake FROM STDIN", stdin=b'{"a": 1}\n')
    assert door.run("SELECT table_name FROM _smew.parquet_tables") == [("lake",)]
    assert door.run("SELECT table_name, table_type FROM information_schema.tables") == [("lake", "BASE TABLE")]


@pytest.mark.parametrize(
    "data", [b"\xef\xbb\xbf1,a\r\n2,b\r\n\r\n", b"1,a\r2,b\r", b"1,a\n\n2,b", b'\xef\xbb\xbf"1",a\n2,"b"\r\n']
)
def test_copy_reads_files_as_people_save_them(door, data):
    with door.connect() as connection:
        connection.execute("CREATE TABLE t (n int, s text)")
        with connection.cursor().copy("COPY t FROM STDIN CSV") as copy:
            copy.write(data)
        assert connection.execute("SELECT * FROM t ORDER BY n").fetchall() == [(1, "a"), (2, "b")]


def test_a_server_keeps_its_limits_and_says_why_it_hangs_up(smew):
    with PostgresDoor(smew, "--max-body", "64KiB", "--max-connections", "3", "--idle-timeout", "2") as door:
        rows = b"".join(b"%d\tsome text\n" % n for n in range(20_000))
        with door.connect() as resting, Link(door) as waiting, Link(door) as last:
            with Link(door, log_in=False) as extra:
                assert last_words(extra) == "53300"
            resting.execute("CREATE TABLE t (n int, s text)")
            with pytest.raises(psycopg.Error, match="line 20001"), resting.cursor().copy("COPY t FROM STDIN") as copy:
                for at in range(0, len(rows), 8000):
                    copy.write(rows[at : at + 8000])
                copy.write(b"one field\n")
            waiting.ask(query("BEGIN; INSERT INTO t VALUES (1)"))
            assert last_words(waiting) == "25P03"
            assert resting.execute("SELECT count(*) FROM t").fetchone() == (0,)
            door.http.process.send_signal(signal.SIGTERM)
            assert last_words(last) == "57P01"
            door.http.wait()


def test_with_a_certificate_only_tls_is_served(smew, tmp_path):
    certificate, key = make_certificate(tmp_path)
    with PostgresDoor(smew, "--tls-cert", certificate, "--tls-key", key) as door:
        with door.connect(sslmode="verify-full", sslrootcert=str(certificate)) as connection:
            assert connection.execute("SELECT length(%s)", ["x" * 300_000]).fetchone() == (300_000,)
        with pytest.raises(psycopg.OperationalError, match="only TLS"):
            door.connect(sslmode="disable")
        with Link(door, log_in=False) as link:
            link.send(struct.pack(">ii", 8, 80877103) + startup(user="slipped in ahead of the handshake"))
            assert link.stream.read() == b"S"
