"""Parquet tables as files: the same rows as a DuckDB table, in a folder that can be moved and survives a crash."""

import json
import os
import shutil
import subprocess

import pytest
from documents import LAYOUTS, SEEDS, record_maker, seeded
from documents import time as random_time
from harness import Smew, driver

LARGE = 9000  # rows that become a part at once
PINS = ["BIGINT", "DOUBLE", "VARCHAR", "TIMESTAMP", "JSON", "INTEGER", "DECIMAL(12,2)", "TIMESTAMPTZ", "BIGINT[]"]


def ids(start, count=LARGE, more=""):
    return "".join(f'{{"id":{i}{more}}}\n' for i in range(start, start + count))


def load(smew, text, *options, table="t"):
    return smew.run("ingest", "-", "--table", table, "--engine", "parquet", *options, stdin=text)


def lake(smew):
    return smew.db.with_name(smew.db.name + ".lake")


def files(smew):
    return sorted(str(path.relative_to(lake(smew))) for path in lake(smew).rglob("*") if path.is_file())


def listed(smew):
    return sorted(path for (path,) in smew.rows("SELECT path FROM _smew.parts"))


def contents(smew, table, order="ORDER BY n"):
    """Types, then each distinct row with its first place and its count."""
    numbered = f"SELECT t::VARCHAR AS text, row_number() OVER () AS place FROM {table} AS t"
    place = "min(place)" if order == "ORDER BY n" else "text"
    return smew.rows(
        f"SELECT column_name, column_type FROM (DESCRIBE {table});"
        f"SELECT text, {place} AS n, count(*) AS copies FROM ({numbered}) GROUP BY text ORDER BY n"
    )


@pytest.mark.threads
@pytest.mark.parametrize("seed", SEEDS)
def test_any_series_of_loads_gives_the_same_table_on_both_engines(smew, seed):
    partitioned = seed % 3 == 2
    r = seeded(seed, f"engines {partitioned}")
    make, order = record_maker(r, 60), "ORDER BY text" if partitioned else "ORDER BY n"
    engine = ["--partition-by", "when"] if partitioned else ["--engine", "parquet"]
    for step, count in enumerate([1, 1, 2, 3, 6, 12, 30]):
        records = [make(r) for _ in range(count)]
        for record in records:
            record.members.append(("when", random_time(r, (0, 9), (1969, 1970)) if step < 5 else r.choice([1, "soon"])))
        # The padding makes a load large, so that its records go straight to a part.
        text = LAYOUTS["lines"](records, r) + "{}\n" * r.choice([0, LARGE, LARGE])
        pins = [f"--type=f{r.randrange(30)}={r.choice(PINS)}" for _ in range(r.choice([0, 0, 0, 3]))]
        receipts = []
        for options in (["--table", "plain"], ["--table", "lake", *engine]):
            process = smew.start("ingest", smew.write("input", text), "--json", *pins, *options, stdout=subprocess.PIPE)
            receipt = json.loads(process.communicate()[0] or "{}")
            receipts.append({**receipt, "table": None, "seconds": None, "status": process.returncode})
        assert receipts[0] == receipts[1]
        assert receipts[0]["status"] == 0 or pins
        if step in (3, 5):
            assert contents(smew, "lake", order) == contents(smew, "plain", order)
        if step == 3:
            where = f"hash(t::VARCHAR) % 3 = {r.randrange(3)}"
            smew.run("sql", f"DELETE FROM plain t WHERE {where}; DELETE FROM lake t WHERE {where}")
    expected = contents(smew, "plain", order)
    assert contents(smew, "lake", order) == expected
    smew.run("maintain")
    assert contents(smew, "lake", order) == expected
    assert files(smew) == listed(smew) != []


@pytest.mark.threads
@pytest.mark.parametrize("memory", ["48MB", "1GB"])
def test_partitions_keep_input_order(smew, memory):
    line = '{{"id":{0},"_at":"2025-01-{1:02}T23:59:59Z","tags":["{2}"]}}\n'
    days = [i // 9000 + 1 if i < 60000 else i * 5 % 28 + 1 for i in range(120000)]
    text = "".join(line.format(i, day, f"{i * 3**81 % 2**128:x}" * 4) for i, day in enumerate(days))
    load(smew, text, "--partition-by", "_at", "--memory-limit", memory, "--slice-size", "100KB")
    found = smew.rows("SELECT parse_dirpath(filename), list(id) FROM read_parquet('*.lake/t/*/*') GROUP BY 1")
    assert {folder.rsplit("/")[-1]: sorted(rows) for folder, rows in found} == {
        f"%5Fat_day=2025-01-{day:02}": [i for i, d in enumerate(days) if d == day] for day in range(1, 29)
    }
    assert [i for (i,) in smew.rows("SELECT id FROM t")] == sorted(range(len(days)), key=days.__getitem__)


def test_names_stay_text_in_paths(smew):
    names = ["../up", "/etc", "a/b", "a%2Fb", ".", "k=v", "*", "[a]", "a", "it's", 'q"', "a b\n", "\\", "é", "É"]
    names += ["x" * 300 + "1", "x" * 300 + "2", "é" * 300, "_smew", "parts"]
    for number, name in enumerate(names):
        load(smew, ids(number, more=',"k":"row"'), table=name)
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    queries = ";".join(f"SELECT min(id), count(*), min(k) FROM {name}" for name in quoted)
    assert smew.rows(queries) == [[number, LARGE, "row"] for number in range(len(names))]
    assert smew.files() == ["test.duckdb", "test.duckdb.lake"]
    assert len({path.split("/")[0] for path in files(smew) if path.count("/") == 1}) == len(names)
    smew.run("sql", ";".join(f"DROP TABLE {name}" for name in quoted))
    assert not lake(smew).exists()


def move(smew, name, how=shutil.move):
    moved = Smew(smew.folder)
    moved.db = smew.folder / name
    moved.env["SMEW_DB"] = name
    moved.db.parent.mkdir(exist_ok=True)
    how(smew.db, moved.db)
    (shutil.move if how is shutil.move else shutil.copytree)(lake(smew), lake(moved))
    return moved


@pytest.mark.parametrize("name", ["renamed.db", "id=7 it's [a] */x.duckdb"])
def test_a_moved_database_works_at_once(smew, name):
    load(smew, ids(0))
    load(smew, ids(LARGE, 1, ',"more":1'))
    moved = move(smew, name)
    before = moved.db.read_bytes()
    assert moved.rows("SELECT count(*), max(id) FROM t") == [[LARGE + 1, LARGE]]
    attach = "ATTACH '" + name.replace("'", "''") + "' AS far (READ_ONLY); SELECT count(*) FROM far.t"
    assert smew.rows(attach) == [[LARGE + 1]]
    assert moved.db.read_bytes() == before
    moved.run("sql", "DELETE FROM t WHERE id = 5")
    moved.run("maintain")
    assert moved.rows("SELECT count(*) FROM t") == [[LARGE]]
    assert files(moved) == listed(moved)


def test_a_link_to_the_database_finds_its_lake(smew):
    load(smew, ids(0))
    moved = move(smew, "elsewhere/real.duckdb")
    smew.db.symlink_to(moved.db)
    assert smew.rows("SELECT count(*) FROM t") == [[LARGE]]
    load(smew, ids(LARGE))
    assert len(files(moved)) == 2


def test_a_copy_and_its_original_keep_to_their_own_files(smew):
    load(smew, ids(0))
    load(smew, ids(LARGE))
    copy = move(smew, "backup/test.duckdb", shutil.copy)
    smew.run("sql", f"DELETE FROM t WHERE id > {LARGE}")
    both = "ATTACH '{}' AS other (READ_ONLY); SELECT (SELECT count(id) FROM t), count(id) FROM other.t"
    assert smew.rows(both.format(copy.db)) == [[LARGE + 1, 2 * LARGE]]
    assert copy.rows(both.format(smew.db)) == [[2 * LARGE, LARGE + 1]]
    copy.run("sql", "DROP TABLE t")
    assert smew.rows("SELECT count(id) FROM t") == [[LARGE + 1]]


def test_a_private_database_has_a_private_lake(smew):
    load(smew, ids(0, 1))
    smew.db.chmod(0o640)
    load(smew, ids(1))
    assert lake(smew).stat().st_mode & 0o777 == 0o750


def test_maintain_reports_files_that_it_does_not_know_and_leaves_them(smew):
    load(smew, ids(0))
    stranger = lake(smew) / "t/part-000000009-0000000000000000.parquet"
    shutil.copy(lake(smew) / files(smew)[0], stranger)
    outside = smew.write("outside.parquet", "mine")
    (lake(smew) / "notes\x1b.txt").write_text("mine")
    (lake(smew) / ".ledger-0").write_text(f"../outside.parquet\n{listed(smew)[0]}\nt/{stranger.name}")
    report = smew.run("maintain").stderr
    assert f"unknown to smew, and were left alone:\n  {lake(smew)}/notes\\x1B.txt\n  {stranger}\n" in report
    assert smew.rows("SELECT count(id) FROM t") == [[LARGE]]
    smew.run("sql", "DROP TABLE t")
    assert stranger.exists() and outside.exists()


def test_a_missing_part_is_an_error_and_the_table_can_be_dropped(smew):
    load(smew, ids(0))
    load(smew, ids(LARGE))
    first, second = files(smew)
    (lake(smew) / first).unlink()
    assert first in smew.run("sql", "SELECT count(id) FROM t", status=1).stderr
    assert first in smew.run("maintain", status=1).stderr
    assert files(smew) == [second]
    smew.run("sql", "DROP TABLE t")
    assert not lake(smew).exists()


def test_a_failed_load_leaves_nothing(smew):
    lake(smew).write_text("in the way")
    assert "Not a directory" in smew.run("ingest", "-", "--engine", "parquet", stdin=ids(0), status=1).stderr
    assert os.listdir(smew.folder) == ["test.duckdb.lake"]


def test_describe(smew):
    load(smew, ids(0))
    load(smew, '{"name":"x"}')
    smew.run("sql", "CREATE VIEW v AS FROM t")
    assert smew.run("describe", "--format", "csv").stdout.splitlines()[1:] == [
        "t,parquet table,9001,2",
        "v,view,9001,2",
    ]
    assert "name,VARCHAR,1,0.1,x" in smew.run("describe", "t", "--format", "csv").stdout


@pytest.mark.unsanitized
def test_a_wide_load_into_a_duckdb_table_suggests_this_engine(smew):
    text = "".join(f'{{"c{i % 250}":1}}\n' for i in range(80000))
    assert "--engine parquet" in smew.run("ingest", "-", "--table", "slow", stdin=text).stderr
    assert "--engine" not in smew.run("ingest", "-", "--table", "small", stdin=text[:20000]).stderr
    assert "--engine" not in load(smew, text).stderr


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["maintain", "t", "--retain", "6m"], "90min"),
        (["maintain", "t", "--retain", "0d"], "such as 30d"),
        (["maintain", "t", "--retain", "30"], "such as 30d"),
        (["maintain", "t", "--retain", "99999999999999999999y"], "100y at most"),
        (["maintain", "--retain", "30d"], "name of a table"),
        (["maintain", "t", "--time-column", "at"], "needs --retain"),
        (["ingest", "-", "--engine", "orc"], "duckdb or parquet"),
    ],
)
def test_usage_errors(smew, arguments, says):
    assert says in smew.run(*arguments, status=2).stderr


@pytest.mark.threads
def test_maintenance_runs_beside_queries_and_loads(smew):
    command = [driver("lake_threads"), smew.db, "40"]
    output = subprocess.run(command, env=smew.env, stdout=subprocess.PIPE, check=True, timeout=240)
    did = json.loads(output.stdout)
    assert did["queries"] and did["merged_parts"] and did["deleted_files"]
    assert smew.rows("SELECT count(*), count(DISTINCT id) FROM t") == [[did["rows"]] * 2]
    assert files(smew) == listed(smew)


@pytest.mark.parametrize(
    "command",
    [
        ["ingest", "input", "--table", "t"],
        ["sql", "DELETE FROM t WHERE id % 3 = 0"],
        ["maintain"],
        ["sql", "DROP TABLE t"],
    ],
    ids=["load", "delete", "merge", "drop"],
)
def test_a_kill_neither_loses_nor_repeats_a_row(smew, command):
    """Each kill waits for one more change in the folder than the last, so the kills fall where it matters."""

    def rows(start, count):
        return "".join(f'{{"id":{i},"at":"2025-01-0{i % 4 + 1}"}}\n' for i in range(start, start + count))

    def state():
        if not smew.rows("FROM duckdb_views() SELECT 1 WHERE view_name = 't'"):
            return None
        return smew.rows("SELECT count(*), sum(hash(id))::VARCHAR FROM t")

    for start, count in ((0, LARGE), (LARGE, LARGE), (2 * LARGE, 10)):
        load(smew, rows(start, count), "--partition-by", "at")
    smew.write("input", rows(10**6, LARGE))
    saved, before = move(smew, "saved/test.duckdb", shutil.copy), state()
    smew.run(*command)
    after, leftovers = state(), 0
    for changes in (1, 2, 3, 5, 8):
        shutil.rmtree(lake(smew), ignore_errors=True)
        move(saved, "test.duckdb", shutil.copy)
        seen = list(os.walk(lake(smew)))
        with smew.start(*command, stderr=subprocess.DEVNULL) as process:
            while changes and process.poll() is None:
                now = list(os.walk(lake(smew)))
                changes, seen = changes - (now != seen), now
            process.kill()
        survived = state()
        assert survived in (before, after)
        leftovers += files(smew) != listed(smew)
        assert "unknown" not in smew.run("maintain").stderr
        assert state() == survived
        assert files(smew) == listed(smew)
    assert leftovers
