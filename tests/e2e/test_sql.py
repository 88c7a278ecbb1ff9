"""How `smew sql` runs statements: scripts, streaming, failures and the database file."""

import ctypes
import os
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

NDJSON = ("sql", "--format", "ndjson")
ENDLESS = "FROM range(1000000000000000)"

SCRIPT = """-- a comment; with a semicolon
CREATE TABLE t (a VARCHAR);
INSERT INTO t VALUES ('x;
y'), ($$it's;$$); /* ; */ ;
FROM t"""


@pytest.mark.parametrize("saved", [SCRIPT, "\ufeff" + SCRIPT.replace("\n", "\r\n") + "\r\n"])
@pytest.mark.parametrize("args", [[], ["-"], ["--file", "script.sql"]])
def test_a_script_gives_the_same_however_it_was_saved(smew, saved, args):
    smew.write("script.sql", saved)
    result = smew.run(*NDJSON, *args, stdin="" if "--file" in args else saved)
    assert (result.stdout, result.stderr) == ('{"a":"x;\\ny"}\n{"a":"it\'s;"}\n', "")


def test_a_carriage_return_among_plain_line_ends_is_data(smew):
    assert smew.run(*NDJSON, stdin="SELECT 'a\r\nb' AS v;\n").stdout == '{"v":"a\\r\\nb"}\n'


def test_files_run_in_order_in_one_session(smew):
    first, second = smew.write("a.sql", "SET VARIABLE n = 5"), smew.write("b.sql", "SELECT getvariable('n') AS n")
    assert smew.run(*NDJSON, "-f", first, "-f", second).stdout == '{"n":5}\n'


def test_a_script_stops_at_its_first_error_and_names_the_line(smew):
    smew.write("s.sql", "CREATE TABLE t AS SELECT 1;" + "\n" * 9 + "SELECT a\nFROM nope;\nDROP TABLE t;")
    message = smew.run("sql", "--file", "s.sql", status=1).stderr
    assert "error: s.sql, line 11: " in message
    assert "LINE 11: FROM nope\n              ^" in message
    assert smew.rows("FROM t") == [[1]]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("SELECT 1;".encode("utf-16"), "is UTF-16"),
        (b"\nSELECT 'caf\xe9';", "line 2: Parser Error: Invalid UTF-8"),
        (b"SELECT 'a\0b';", "NUL"),
        (b"SELECT 1;\n\nSELECT 'open;\n", "line 3"),
        (b"SELECT 1;\n/* open\nSELECT 2;", "line 2"),
    ],
)
def test_a_script_that_is_not_sql_says_why(smew, script, expected):
    assert expected in smew.run("sql", stdin=script, status=1).stderr


def test_a_script_that_cannot_be_read_says_why(smew):
    assert 'could not open "no.sql": No such file' in smew.run("sql", "-f", "no.sql", status=1).stderr
    assert "Is a directory" in smew.run("sql", "-f", ".", status=1).stderr
    assert "use --file" in smew.run("sql", smew.write("s.sql", "SELECT 1"), status=1).stderr


def test_statements_longer_than_a_read_arrive_whole(smew):
    script = f"SELECT length('{'a;' * 2000000}') AS n;\n" * 2
    assert smew.run(*NDJSON, stdin=script).stdout == '{"n":4000000}\n' * 2


def test_each_statement_on_a_pipe_is_answered_at_once(smew):
    with smew.start(*NDJSON, stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        for n in range(2):
            process.stdin.write(b"SELECT %d AS n;\n" % n)
            assert process.stdout.readline() == b'{"n":%d}\n' % n
    assert process.returncode == 0


def test_changes_are_counted_on_standard_error(smew):
    result = smew.run("sql", "CREATE TABLE t (a INT); INSERT INTO t FROM range(1200)")
    assert (result.stdout, result.stderr) == ("", "1,200 rows affected\n")


def test_an_open_transaction_is_rolled_back_with_a_warning(smew):
    assert "rolled back" in smew.run("sql", "CREATE TABLE t (a INT); BEGIN; INSERT INTO t VALUES (1)").stderr
    assert smew.rows("FROM t") == []


def test_statements_that_duckdb_expands_give_their_rows(smew):
    assert smew.records("PIVOT (VALUES (1, 'a'), (2, 'b')) t(n, k) ON k USING sum(n)") == [{"a": 1, "b": 2}]


def test_sessions_start_in_utc(smew):
    query = "SELECT TIMESTAMPTZ '2025-02-03 05:00:00Z' AS t"
    result = smew.run(*NDJSON, query, env={**smew.env, "TZ": "Asia/Tokyo"})
    assert result.stdout == '{"t":"2025-02-03 05:00:00+00"}\n'


def test_an_error_after_some_rows_still_fails(smew):
    result = smew.run(*NDJSON, "SELECT if(i < 900000, i, error('late')) FROM range(1000000) t(i)", status=1)
    assert result.stdout
    assert "late" in result.stderr


@pytest.mark.parametrize("form", ["table", "csv", "json", "ndjson"])
def test_a_closed_pipe_ends_quietly(smew, form):
    with smew.start("sql", "--format", form, f"{ENDLESS}; SELECT 2", stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")
    assert list(smew.folder.iterdir()) == []


def test_a_closed_pipe_neither_undoes_nor_silently_skips_a_write(smew):
    insert = "INSERT INTO t FROM range(500000) RETURNING *"
    smew.run("sql", "CREATE TABLE t (a BIGINT)")
    for script, status in [(insert, 0), (f"WITH x AS ({insert}) FROM x", 0), (f"{ENDLESS}; DELETE FROM t", 1)]:
        with smew.start(*NDJSON, script, stdout=PIPE, stderr=PIPE) as process:
            process.stdout.readline()
            process.stdout.close()
            assert process.wait(60) == status
            assert (b"output was closed" in process.stderr.read()) == bool(status)
    assert smew.rows("SELECT count(*) FROM t") == [[1000000]]


@pytest.mark.parametrize("args", [["sql", "SELECT 1"], [*NDJSON, "SELECT 1"], ["describe"], ["--help"]])
def test_a_full_disk_is_an_error(smew, args):
    with open("/dev/full", "wb") as full, smew.start(*args, stdout=full, stderr=PIPE) as process:
        assert b"No space left on device" in process.stderr.read()
    assert process.returncode == 1


@pytest.mark.unsanitized
@pytest.mark.parametrize("form", ["table", "ndjson"])
def test_memory_stays_flat(smew, form):
    def peak_after(megabytes):
        for _ in range(megabytes):
            assert len(process.stdout.read(1 << 20)) == 1 << 20
        return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    with smew.start("sql", "--format", form, ENDLESS, stdout=PIPE) as process:
        early = peak_after(30)
        assert peak_after(200) < early + 20


def test_ctrl_c_cancels_and_cleans_up(smew):
    script = f"SELECT 1; CREATE TABLE t AS SELECT sum(range) {ENDLESS}"
    with smew.start(*NDJSON, script, stdout=PIPE, stderr=PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1
        assert b"interrupted" in process.stderr.read()
    assert list(smew.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("SELECT 1", 0),
        ("-- nothing", 0),
        ("SET threads = 1; CREATE TEMP TABLE t AS SELECT 1; FROM t", 0),
        ("BEGIN; CREATE TABLE t (a INT); ROLLBACK", 0),
        ("CREATE TABLE t AS SELECT error('no')", 1),
    ],
)
def test_no_empty_database_is_left_behind(smew, script, status):
    smew.run("sql", script, status=status)
    assert list(smew.folder.iterdir()) == []


@pytest.mark.parametrize("create", ["CREATE MACRO m() AS 7", "CREATE MACRO m() AS 7; CHECKPOINT"])
def test_anything_written_is_kept(smew, create):
    smew.run("sql", f"SELECT 1; {create}")
    assert smew.rows("SELECT m()") == [[7]]


@pytest.mark.parametrize("query", ["FROM events", "DELETE FROM events"])
def test_a_missing_table_points_at_the_missing_database(smew, query):
    message = smew.run("sql", query, status=1).stderr
    assert f'There is no database "{smew.db}" yet' in message
    assert "Did you mean" not in message
    assert "There is no database" not in smew.run("sql", f"CREATE TABLE t (a INT); {query}", status=1).stderr


def test_queries_share_the_file_and_a_writer_is_told_to_wait(smew):
    smew.run("sql", "CREATE TABLE t AS SELECT 7")
    with smew.start(*NDJSON, ENDLESS, stdout=PIPE) as reader:
        reader.stdout.readline()
        assert smew.rows("FROM t") == [[7]]
        assert "One process at a time" in smew.run("sql", "DELETE FROM t", status=1).stderr


def test_a_query_that_writes_takes_the_file(smew):
    smew.run("sql", "CREATE SEQUENCE ids")
    assert [smew.rows("SELECT nextval('ids')") for _ in range(2)] == [[[1]], [[2]]]


def test_a_seed_outlives_the_change_from_reading_to_writing(smew):
    script = "SELECT setseed(0.5); CREATE OR REPLACE TABLE t AS SELECT random(); FROM t"
    assert smew.rows(script) == smew.rows(script)


def test_a_read_only_file_can_be_queried(smew):
    smew.run("sql", "CREATE TABLE t AS SELECT 7 AS a")
    smew.db.chmod(0o444)

    def obey_permissions():
        """Root would write the file regardless, so it gives up that power."""
        capbset_drop, dac_override = 24, 1
        if os.geteuid() == 0 and ctypes.CDLL(None).prctl(capbset_drop, dac_override, 0, 0, 0) != 0:
            raise OSError("could not drop the capability")

    script = "SET threads = 1; CREATE TEMP TABLE u AS FROM t; FROM u"
    assert smew.run(*NDJSON, script, preexec_fn=obey_permissions).stdout == '{"a":7}\n'
    assert "no permission" in smew.run("sql", "DELETE FROM t", status=1, preexec_fn=obey_permissions).stderr
