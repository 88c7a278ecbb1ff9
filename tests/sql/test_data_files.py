"""Runs the *.test files under this folder: sqllogictest, plus `ingest`. Blank lines part the records.

case NAME                      starts a test of its own, on a new database; `pytest -k` finds it by name
statement ok                   then SQL
statement error                then SQL, a line of ----, and patterns for the message
query TYPES [rowsort]          then SQL, ----, and the rows; TYPES has a letter for each column
ingest [error] TABLE [OPTIONS] then the input and, optionally, ---- and patterns for the receipt or error
maintain [error] [ARGUMENTS]   runs that command; then, optionally, ---- and patterns for what it says
only ENGINE                    the case applies to one engine; any other runs on each, as the default for new tables
restart                        closes the database and opens it again

Statements share one connection, until `ingest` or `maintain`, the real commands, which need the file, or `restart`.
A row has tabs between its values, which are spelt as in CSV but for NULL, (empty), \\t, \\n and \\0.
Each pattern is a regular expression that must be found, or must not if it starts with `!`.
In input, \\xFF is a byte, `repeat 3 TEXT` is three lines and `$(3 TEXT)` three pieces with commas between;
in both, $i counts from 0.
"""

import json
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import driver

HERE = Path(__file__).parent


@dataclass
class Record:
    place: str
    words: list[str]
    body: list[str]
    expected: list[str]


def read_records(path):
    text = path.read_text()
    for block in re.finditer(r"^(?:#.*\n)*([^#\n].*(?:\n.+)*)", text, re.MULTILINE):
        head, *lines = block[1].split("\n")
        divider = lines.index("----") if "----" in lines else len(lines)
        line = text.count("\n", 0, block.start(1)) + 1
        words = head.split() if head.startswith("case ") else shlex.split(head)
        yield Record(f"{path.name}:{line}", words, lines[:divider], lines[divider + 1 :])


def read_cases():
    for path in sorted(HERE.rglob("*.test")):
        name = stem = str(path.relative_to(HERE).with_suffix(""))
        cases = {}
        for record in read_records(path):
            if record.words[0] == "case":
                name = "_".join([stem, *record.words[1:]])
                assert name not in cases and not record.body, f"{record.place}: a case is a new name on its own"
            else:
                cases.setdefault(name, []).append(record)
        for name, records in cases.items():
            engines = records.pop(0).words[1:] if records[0].words[0] == "only" else ["duckdb", "parquet"]
            yield from (pytest.param(engine, records, id=f"{name}-{engine}") for engine in engines)


def expand(lines):
    def repeater(separator):
        return lambda found: separator.join(found[2].replace("$i", str(i)) for i in range(int(found[1])))

    text = re.sub(r"\$\((\d+) (.*?)\)", repeater(","), "".join(line + "\n" for line in lines))
    text = re.sub(r"^repeat (\d+) (.*)", repeater("\n"), text, flags=re.MULTILINE)
    return re.sub(rb"\\x([0-9A-F]{2})", lambda found: bytes([int(found[1], 16)]), text.encode())


def spell(value):
    if value is None:
        return "NULL"
    return value.translate({0: "\\0", 9: "\\t", 10: "\\n"}) or "(empty)"


def check_patterns(patterns, text):
    for pattern in patterns:
        assert bool(re.search(pattern.removeprefix("!"), text)) != pattern.startswith("!"), f"{pattern} in: {text}"


class Runner:
    def __init__(self, smew, engine):
        self.smew = smew
        self.engine = engine
        self.session = None
        self.command = [driver("sql_session"), smew.db]

    def run(self, records):
        for record in records:
            try:
                getattr(self, record.words[0])(record)
            except AssertionError as failure:
                raise pytest.fail.Exception(f"{record.place}: {failure}", pytrace=False) from None

    def ask(self, record):
        return self.send("\n".join(record.body))

    def send(self, sql):
        if not self.session:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self.session = subprocess.Popen(self.command, cwd=self.smew.folder, env=self.smew.env, **pipes)
            if self.engine != "duckdb":
                assert "error" not in self.send(f"SET smew_engine = '{self.engine}'")
        self.session.stdin.write(sql.encode() + b"\0")
        self.session.stdin.flush()
        line = self.session.stdout.readline()
        assert line, "the session died"
        return json.loads(line.decode(errors="replace"))

    def restart(self, _record=None):
        session, self.session = self.session, None
        if session:
            session.communicate(timeout=60)
            assert session.returncode == 0

    def statement(self, record):
        error = self.ask(record).get("error")
        if record.words[1:] == ["ok"]:
            assert error is None, error
        else:
            assert record.words[1:] == ["error"] and record.expected, "say `ok`, or `error` and a pattern"
            assert error is not None, "the statement succeeded"
            check_patterns(record.expected, error)

    def query(self, record):
        answer = self.ask(record)
        assert "error" not in answer, answer["error"]
        assert answer["columns"] == len(record.words[1])
        rows = ["\t".join(map(spell, row)) for row in answer["rows"]]
        order = sorted if "rowsort" in record.words else list
        assert order(rows) == order(record.expected)

    def ingest(self, record):
        self.restart()
        fails = record.words[1] == "error"
        assert record.expected or not fails, "an error needs a pattern"
        table, *options = record.words[1 + fails :]
        if self.engine != "duckdb" and "--engine" not in options:
            options += ["--engine", self.engine]
        self.smew.write("input.json", expand(record.body))
        load = self.smew.run("ingest", "input.json", "--table", table, *options, status=int(fails))
        check_patterns(record.expected, load.stdout + load.stderr)

    def maintain(self, record):
        self.restart()
        fails = record.words[1:2] == ["error"]
        check_patterns(record.expected, self.smew.run("maintain", *record.words[1 + fails :], status=int(fails)).stderr)


@pytest.mark.parametrize(("engine", "records"), list(read_cases()))
def test(smew, engine, records):
    runner = Runner(smew, engine)
    try:
        runner.run(records)
    finally:
        runner.restart()
