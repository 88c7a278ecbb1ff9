"""The shell, on a real pseudo-terminal."""

import time
from contextlib import contextmanager

import pytest
from screen import Screen

PROMPT, CTRL_C, CTRL_D, UP = "smew> ", "\x03", "\x04", "\x1b[A"


@contextmanager
def open_shell(smew, **options):
    with Screen(smew, "sql", "--format", "ndjson", **options) as screen:
        screen.until(PROMPT)
        yield screen
        screen.type(CTRL_D)
        screen.finish()


@pytest.fixture
def shell(smew):
    smew.run(
        "sql",
        """CREATE TABLE mongod AS SELECT 'db.a' AS "attr.ns", 5 AS "attr.millis", 6 AS "order", 7 AS größe;
        CREATE TABLE "page views" AS SELECT 8 AS visitor""",
    )
    with open_shell(smew) as screen:
        yield screen


def enter(screen, keys, prompt=PROMPT):
    screen.type(keys + "\r")
    return screen.until("\n") + screen.until(prompt)


def test_a_statement_runs_when_it_is_whole(shell):
    enter(shell, "SELECT 'a;", " ..'> ")
    enter(shell, ".quit' AS v -- ;", " ...> ")
    assert '{"v":"a;\\n.quit"}\n{"w":2}\n' in enter(shell, "; SELECT 1 + 1 AS w; -- done")


def test_an_error_does_not_end_the_shell(shell):
    assert "Table with name nope does not exist" in enter(shell, "FROM nope;")
    assert '{"visitor":8}' in enter(shell, 'FROM "page views";')


def test_ctrl_c_drops_the_statement_being_typed(shell):
    enter(shell, "DROP TABLE", " ...> ")
    shell.type("mongod;" + CTRL_C)
    shell.until(PROMPT)
    shell.type(CTRL_C)
    shell.until(PROMPT)
    assert '{"order":6}' in enter(shell, 'SELECT "order" FROM mongod;')


@pytest.mark.parametrize("select", ["sum(range)", "range"])
def test_ctrl_c_cancels_the_running_query_and_the_rest_of_its_line(shell, select):
    shell.type(f"SELECT 1 AS started; SELECT {select} FROM range(1000000000000000); DROP TABLE mongod;\r")
    shell.until('{"started":1}')
    time.sleep(0.2)
    shell.type(CTRL_C)
    assert "interrupted" in shell.until(PROMPT)
    assert '{"order":6}' in enter(shell, 'SELECT "order" FROM mongod;')


def test_tab_completes_tables_columns_and_keywords(shell):
    for keys, expected in {
        "SELEC\t visi\t FROM pa\t;": '{"visitor":8}',
        'SELECT "attr.n\t FROM mon\t;': '{"attr.ns":"db.a"}',
        "SELECT at\tm\t FROM mongod;": '{"attr.millis":5}',
        "SELECT m.attr.n\t FROM mongod m;": '{"attr.ns":"db.a"}',
        "FROM mongod SELECT ord\t, grö\t;": '{"order":6,"größe":7}',
        "FROM mongod SELECT größe orde\t BY 1;": '{"größe":7}',
        "SELECT 'mon\t' AS v;": '{"v":"mon"}',
        ".desc\t pa\t": '"column":"visitor"',
    }.items():
        assert expected in enter(shell, keys), keys


def test_tab_lists_the_columns_of_the_table_in_the_statement(shell):
    enter(shell, "FROM mongod", " ...> ")
    shell.type("SELECT \t")
    assert shell.until(" ...> ").split("\n")[1].split() == ['"attr.millis"', '"attr.ns"', '"order"', "größe"]
    shell.type(CTRL_C)
    shell.until(PROMPT)


def test_a_pasted_tab_is_only_a_tab(shell):
    assert '{"mon":1}' in enter(shell, "\x1b[200~SELECT 1 AS mon\t;\x1b[201~")


def test_commands(shell):
    assert ".describe" in enter(shell, ".help")
    assert '{"table":"page views","kind":"table","rows":1,"columns":1}' in enter(shell, ".tables")
    assert '"column":"visitor"' in enter(shell, ".describe page views;")
    assert "Did you mean .tables?" in enter(shell, ".tabels")
    assert "takes table, csv" in enter(shell, ".format xml")
    for command in (".format table", ".max-rows 2", ".timer on"):
        enter(shell, command)
    shown = enter(shell, "FROM range(5);")
    assert "5 rows, 2 shown" in shown
    assert " s\n" in shown


def test_read_runs_a_script(smew, shell):
    smew.write("my script.sql", "SELECT 6 * 7 AS n")
    assert '{"n":42}' in enter(shell, ".read my script.sql")


@pytest.mark.parametrize("command", [".quit", "exit;"])
def test_leaving_makes_no_database(smew, command):
    with Screen(smew, "sql") as screen:
        assert "does not exist yet" in screen.until(PROMPT)
        enter(screen, "SELECT 1;")
        screen.type(command + "\r")
        screen.finish()
    assert not smew.db.exists()


def test_a_transaction_shows_in_the_prompt(smew):
    with open_shell(smew) as screen:
        enter(screen, "BEGIN; CREATE TABLE t AS SELECT 1;", "smew*> ")
        assert '"table":"t"' in enter(screen, ".tables", "smew*> ")
        enter(screen, "COMMIT;")
    assert smew.rows("FROM t") == [[1]]


def test_a_shell_that_only_queried_does_not_block_a_writer(smew, shell):
    enter(shell, "FROM mongod;")
    smew.run("sql", "CREATE TABLE later AS SELECT 9 AS n")
    assert '{"n":9}' in enter(shell, "FROM lat\t;")


def test_history_is_private_and_shared_between_shells(smew):
    with open_shell(smew) as first, open_shell(smew) as second:
        enter(first, "SELECT 'é' -- note", " ...> ")
        enter(first, "AS v;")
        enter(second, "SELECT 2 AS w;")
        enter(second, "CREATE OR REPLACE SECRET s (TYPE http, BEARER_TOKEN 'hunter2');")
    path = smew.folder / ".local/state/smew/history"
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert "hunter2" not in path.read_text()
    with open_shell(smew) as screen:
        screen.type(UP + UP + "\r")
        screen.until('{"v":"é"}')
        screen.until(PROMPT)


def test_results_can_be_redirected(smew):
    with (smew.folder / "out").open("wb") as out, open_shell(smew, stdout=out) as screen:
        enter(screen, "SELEC\t 1 AS n;")
    assert (smew.folder / "out").read_text() == '{"n":1}\n'
