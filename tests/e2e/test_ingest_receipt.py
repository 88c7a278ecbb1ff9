"""What a load tells people and scripts, and what it needs around it."""

import json
import re
import shutil
import subprocess

import pytest
from harness import PROGRAM
from screen import Screen

HOSTILE = "\x1b]0;title\x07\r\n\x9b2J\u202e"


def test_the_receipt_tells_what_changed(smew):
    first = smew.run("ingest", "-", stdin='{"n":1,"at":"2025-01-01"}\n' * 1200)
    assert first.stdout == ""
    assert re.fullmatch(
        r"Loaded 1,200 rows into the new table stdin: 31 kB in [\d.]+ s, [\d.]+ \w+/s\n"
        r"  New columns \(2\): n BIGINT, at DATE\n",
        first.stderr,
    )
    records = '{"n":1.5,"at":"x","s":"\\ud800","s":1}\n{"n":\n'
    second = smew.run("ingest", "-", "--json", "--type", "at=DATE", stdin=records)
    receipt = json.loads(second.stdout)
    assert second.stderr == "" and receipt.pop("seconds") > 0
    expected = {
        "table": "stdin",
        "created": False,
        "rows": 1,
        "bytes": len(records),
        "columns": 4,
        "rejected": 1,
        "repaired": 1,
        "added": [{"column": "s", "type": "BIGINT"}, {"column": "_extra", "type": "JSON"}],
        "widened": [{"column": "n", "from": "BIGINT", "type": "DOUBLE"}],
        "misfits": [{"column": "at", "count": 1}],
        "extra": {"without_column": 0, "displaced": 1, "rounded": 0, "misfits": 1},
        "explode": None,
        "transform": None,
    }
    assert {key: receipt[key] for key in expected} == expected


def test_names_cannot_steer_the_terminal(smew):
    smew.write(HOSTILE, json.dumps({HOSTILE: [{"n": 1}]}) + "\nbad")
    for args in (["ingest", HOSTILE, "--table", HOSTILE], ["convert", HOSTILE, "-o", HOSTILE + ".parquet"]):
        shown = smew.run(*args).stderr
        assert not set(shown) & set("\x1b\x07\r\x9b\u202e") and shown.count("\n") == 5, shown
        receipt = json.loads(smew.run(*args, "--json").stdout)
        assert receipt["explode"] == HOSTILE and receipt.get("table", HOSTILE) == HOSTILE


def test_names_that_are_not_utf8(smew):
    name = "caf\udce9.json"
    smew.write(name, '{"n":1}\nbad')
    smew.run("ingest", name)
    assert smew.rows("SELECT n, source FROM caf_, _smew.rejects") == [[1, "caf\\xE9.json"]]
    receipt = smew.run("convert", name, "-o", name + ".parquet", "--json").stdout
    assert json.loads(receipt)["rows"] == 1


def test_the_offer_can_be_pasted_into_a_shell(smew):
    key = "it's $(touch x) `y` \\ *"
    offer = smew.run("ingest", "-", stdin=json.dumps({key: [{"n": 1}]})).stderr.split("--explode ")[1]
    assert subprocess.check_output(f"printf %s {offer}", shell=True, text=True, cwd=smew.folder) == key


@pytest.mark.threads
def test_a_terminal_shows_progress_and_then_clears_it(smew):
    source = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with source, Screen(smew, "ingest", "/dev/fd/" + str(fd := source.stdout.fileno()), pass_fds=[fd]) as screen:
        source.stdin.write(b'{"n":1}\n' * 300000)
        source.stdin.flush()
        screen.until("\r2.4 MB at ")
        assert re.fullmatch(r"[\d.]+ \w+/s, [\d,]+ rows, [\d.]+ s\x1b\[K", screen.until("\x1b[K"))
        source.stdin.close()
        assert "\r\x1b[KLoaded 300,000 rows" in screen.finish()


def test_a_newer_format_is_refused_by_name(smew):
    smew.run("ingest", "-", stdin="{}")
    smew.run("sql", "UPDATE _smew.format SET version = 99")
    before = smew.db.read_bytes()
    for args in (["ingest", "-"], ["sql", "SELECT 1"], ["describe"]):
        assert "format version 99" in smew.run(*args, stdin="{}", status=1).stderr
    assert smew.db.read_bytes() == before


@pytest.mark.unsanitized
def test_an_installed_smew_needs_nothing_from_the_checkout(smew):
    subprocess.run(["cmake", "--install", PROGRAM.parent, "--prefix", smew.folder / "staged"], check=True)
    program = shutil.move(smew.folder / "staged", smew.folder / "moved") / "bin/smew"
    libraries = subprocess.check_output(["ldd", program], text=True)
    assert re.search(r"libduckdb\S* => (\S+)", libraries)[1].startswith(str(smew.folder / "moved"))
    subprocess.run([program, "ingest", "-"], input=b'{"n":7}', cwd="/", env=smew.env, check=True)
    assert smew.rows("FROM stdin") == [[7]]
    shutil.rmtree(smew.folder / "moved")
