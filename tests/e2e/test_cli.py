"""The frame that all commands share: options, help, exit status and the choice of database."""

import os
import re

import pytest


def test_every_command_has_help_with_examples(smew):
    overview = smew.run("--help").stdout
    commands = re.findall(r"^  (\w+) ", overview.split("Commands:")[1].split("Options")[0], re.MULTILINE)
    assert {"sql", "describe"} <= set(commands)
    for command in commands:
        text = smew.run(command, "--help").stdout
        assert text.startswith(f"Usage: smew {command} ")
        assert f"smew {command}" in text.split("Examples:")[1]
        assert "--db PATH" in text
        assert smew.run("help", command).stdout == text


def test_version_names_the_engine(smew):
    assert re.fullmatch(r"smew \d+\.\d+\.\d+ \(DuckDB v\S+\)\n", smew.run("--version").stdout)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ([], "Usage: smew"),
        (["descibe"], 'Did you mean "smew describe"?'),
        (["slq"], 'Did you mean "smew sql"?'),
        (["sql", "--fromat", "csv"], "Did you mean --format?"),
        (["sql", "-format", "csv"], "Did you mean --format?"),
        (["sql", "--zzz"], 'See "smew sql --help"'),
        (["--format", "csv", "sql"], "go after its name"),
        (["sql", "--format"], "--format needs a value"),
        (["sql", "--db", "--format", "csv"], "--db needs a value"),
        (["sql", "--db="], "--db needs a value"),
        (["sql", "--format", "xml"], 'takes table, csv, json or ndjson, not "xml"'),
        (["sql", "--verbatim=yes"], "takes no value"),
        (["sql", "SELECT", "1"], 'unexpected argument "1"'),
        (["sql", "SELECT 1", "--file", "x.sql"], "not both"),
        *[(["--threads", count, "sql"], "from 1 to 1024") for count in ("0", "-1", "2x", "9" * 30)],
        *[(["--memory-limit", size, "sql"], "a size with its unit") for size in ("512", "0GB", "-1GB", "infGB", "1XB")],
    ],
)
def test_usage_errors_exit_2_and_say_why(smew, args, expected):
    result = smew.run(*args, status=2)
    assert expected in result.stderr
    assert result.stdout == ""
    assert list(smew.folder.iterdir()) == []


@pytest.mark.parametrize(
    "args",
    [
        ["--threads", "3", "sql", "--format", "ndjson", "QUERY"],
        ["sql", "QUERY", "--format=ndjson", "--threads=3"],
        ["sql", "--threads=1", "--format=csv", "--threads=3", "--format", "NDJSON", "--", "QUERY"],
    ],
)
def test_options_go_anywhere_and_the_last_wins(smew, args):
    query = "-- a comment, not an option\nSELECT current_setting('threads') AS n"
    assert smew.run(*[query if arg == "QUERY" else arg for arg in args]).stdout == '{"n":3}\n'


@pytest.mark.parametrize(("size", "shown"), [("1GB", "953.6 MiB"), ("1.5 gib", "1.5 GiB"), ("256MiB", "256.0 MiB")])
def test_memory_limit_reaches_the_engine(smew, size, shown):
    assert shown in smew.run("sql", "--memory-limit", size, "SELECT current_setting('memory_limit')").stdout


def test_database_is_the_option_then_the_environment_then_the_default(smew):
    create = ("sql", "CREATE TABLE t (a INT)")
    smew.run(*create, "--db", "option.duckdb")
    assert smew.files() == ["option.duckdb"]
    smew.run(*create)
    smew.run(*create, env={**smew.env, "SMEW_DB": ""})
    assert smew.files() == ["option.duckdb", "smew.duckdb", "test.duckdb"]


@pytest.mark.parametrize("path", ["md:logs", "new.json", "it's here.db", "~/home.duckdb"])
def test_any_path_names_a_database_file(smew, path):
    smew.run("sql", f"--db={path}", "CREATE TABLE t AS SELECT 7 AS a")
    assert smew.files() == [path.removeprefix("~/")]
    assert smew.run("sql", f"--db={path}", "--format=ndjson", "FROM t").stdout == '{"a":7}\n'


@pytest.mark.parametrize("path", ["what?.duckdb", "a\\b.duckdb", "link/test.duckdb", "new/", "new/../test.duckdb"])
def test_a_path_that_duckdb_misreads_is_refused(smew, path):
    (smew.folder / "a").mkdir()
    (smew.folder / "why?").mkdir()
    (smew.folder / "link").symlink_to("why?")
    message = smew.run("ingest", "-", f"--db={path}", stdin='{"a":1}', status=1).stderr
    assert any(cause in message for cause in ["path cannot have", "names a folder", "No such file"])
    assert not [path for path in smew.folder.rglob("*") if path.is_file()]


def test_no_library_is_loaded_from_the_working_folder(smew):
    smew.write("libzstd.so.1", "not a library")
    assert smew.run("--version").stdout.startswith("smew ")


def test_a_link_to_a_new_database_stays(smew):
    (smew.folder / "link.duckdb").symlink_to("real.duckdb")
    smew.run("sql", "--db=link.duckdb", "CREATE TABLE t AS SELECT 7 AS a")
    assert smew.run("sql", "--db=link.duckdb", "--format=ndjson", "FROM t").stdout == '{"a":7}\n'


def test_a_data_file_is_not_taken_for_a_database(smew):
    events = smew.write("events.json", '{"a": 1}\n')
    assert "not a valid" in smew.run("--db", events, "sql", "CREATE TABLE t (a INT)", status=1).stderr
    assert events.read_text() == '{"a": 1}\n'


def test_closed_standard_streams_do_not_damage_the_database(smew):
    process = smew.start("sql", "CREATE TABLE t AS SELECT 7; FROM t", preexec_fn=lambda: os.closerange(0, 3))
    assert process.wait() == 1
    assert smew.rows("FROM t") == [[7]]


def test_errors_show_control_characters_without_obeying_them(smew):
    for args, status in [(["\x1b[2J\x9b"], 2), (["sql", 'FROM "\x1b[2J\x9b"'], 1)]:
        message = smew.run(*args, status=status).stderr
        assert "\\u001B[2J\\u009B" in message
        assert "\x1b" not in message
