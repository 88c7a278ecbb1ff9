import csv
import gzip
import io
import json
import re
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from harness import sample

TIME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d(?::?\d\d)?)?)?")


def round_trip(smew, *loads, options=()):
    for text in loads:
        smew.run("ingest", "-", "--table", "t", *options, stdin=text)
    return smew.run("export", "t").stdout.split("\n")[:-1]


def test_records_come_back_as_they_were_written(smew):
    lines = [
        '{"id":1,"user":{"name":"é\\n","tags":["a",null]},"a.b":{"c":true},"at":"2026-01-02T03:04:05.5Z"}',
        '{"id":2,"Id":123456789012345678901234567890,"":{"\\u0000":[{"x":1.50}]},"_extra":"mine","on":"2026-01-02"}',
        "{}",
    ]
    assert round_trip(smew, "\n".join(lines)) == lines


def test_extra_is_put_back(smew):
    lines = [
        '{"tag":"x","tag":"y","n":{"code":"none"}}',
        '{"n":{"code":5},"pi":3.14159265358979323846,"list":[0.1234567890123456789012]}',
        '{"pi":2.718281828459045235360,"pi":1.5,"late":{"deep":{"er":1}}}',
    ]
    assert round_trip(smew, "\n".join(lines), options=("--type", "n.code=BIGINT", "--max-columns", "5")) == lines


def test_a_map_with_columns_gets_its_further_keys_back(smew):
    wide = json.dumps({"by": {f"u{i}": {"hits": i} for i in range(300)}})
    lines = round_trip(smew, '{"by":{"u1":{"hits":7}}}', wide)
    assert [json.loads(line) for line in lines] == [{"by": {"u1": {"hits": 7}}}, json.loads(wide)]


def test_a_key_with_a_value_and_members_loses_neither(smew):
    assert round_trip(smew, '{"a":{"b":{"c":1}}}\n{"a":2,"a.b.c":3}')[1] == '{"a":2,"a.b":{"c":3}}'


def test_any_table_exports_by_its_column_names(smew):
    smew.run("sql", """CREATE TABLE "my t" AS SELECT 1 AS "a.b", {'x': 2} AS s, '[3]'::JSON AS _extra""")
    assert smew.run("export", "my t").stdout == '{"a.b":1,"s":{"x":2},"_extra":[3]}\n'


def test_csv_and_parquet_go_by_the_extension(smew):
    smew.run("ingest", "-", "--table", "t", stdin='{"u":{"id":1},"f":"=A1"}')
    smew.run("sql", "ALTER TABLE t ADD COLUMN big HUGEINT DEFAULT 123456789012345678901234567891")
    smew.run("export", "t", "-o", "out.csv")
    smew.run("export", "t", "-o", "out.parquet")
    rows = list(csv.reader(io.StringIO((smew.folder / "out.csv").read_text())))
    assert rows == [["u.id", "f", "big"], ["1", "'=A1", "123456789012345678901234567891"]]
    assert smew.rows("FROM 'out.parquet'") == [[1, "=A1", 123456789012345678901234567891]]


def test_no_output_replaces_a_database(smew):
    smew.run("ingest", "-", "--table", "events", stdin='{"n":1}')
    for command in [("export", "events"), ("convert", "-")]:
        assert "is a database" in smew.run(*command, "-o", smew.db, stdin='{"n":2}', status=1).stderr
    assert smew.rows("FROM events") == [[1]]


def test_a_failed_export_leaves_files_alone(smew):
    smew.run("ingest", "-", "--table", "events", stdin='{"n":1}')
    kept = smew.write("out.ndjson", "kept")
    assert "events" in smew.run("export", "event", "-o", kept, status=1).stderr
    assert "-o" in smew.run("export", "events", "--format", "parquet", status=2).stderr
    assert kept.read_text() == "kept"
    assert smew.rows("FROM events") == [[1]]


def leaves(value, name=None):
    if not isinstance(value, dict):
        return {} if value is None else {name: value}
    found = {}
    for key, inner in value.items():
        found |= leaves(inner, key if name is None else f"{name}.{key}")
    return found


def instant(text):
    day, clock, fraction, zone = TIME.fullmatch(text).groups()
    return datetime.fromisoformat(f"{day}T{clock or '00:00'}{zone or 'Z'}").astimezone(UTC), (fraction or "").rstrip(
        "0"
    )


def is_same(original, exported):
    if original == exported and isinstance(original, bool) == isinstance(exported, bool):
        return True
    if not isinstance(exported, str):
        return False
    if isinstance(original, str):
        return bool(TIME.fullmatch(original)) and instant(original) == instant(exported)
    return json.loads(exported, parse_float=Decimal) == original  # widened to text


@pytest.mark.parametrize(
    "name", ["github-archive", "github-webhooks", "kubernetes-audit", "mongod", "spark-events", "chrome-trace"]
)
def test_real_events_survive(smew, name):
    path = sample(f"events/{name}.{'json' if name == 'chrome-trace' else 'ndjson'}.gz")
    text = gzip.decompress(path.read_bytes()).decode()
    smew.run("ingest", path, "--table", "t")
    originals = [text] if name == "chrome-trace" else text.rstrip("\n").split("\n")
    exported = smew.run("export", "t").stdout.split("\n")[:-1]
    for pair in zip(originals, exported, strict=True):
        before, after = (leaves(json.loads(line, parse_float=Decimal)) for line in pair)
        assert before.keys() == after.keys()
        assert not [(key, value, after[key]) for key, value in before.items() if not is_same(value, after[key])]


@pytest.mark.parametrize("engine", ["duckdb", "parquet"])
def test_a_misfit_joins_what_extra_has_under_its_name(smew, engine):
    load = ("ingest", "-", "--table", "t", "--engine", engine)
    smew.run(
        *load, "--type", "new=INTEGER", stdin='{"new":1,"new":"a","o\\"ld":2,"o\\"ld":"b","pi":3.14159265358979323846}'
    )
    smew.run(*load, "--type", 'o"ld=BIGINT', "--type", "pi=BIGINT")
    assert json.loads(smew.run("export", "t").stdout, parse_float=str) == {
        "new": [1, "a"],
        'o"ld': [2, "b"],
        "pi": "3.14159265358979323846",
    }


@pytest.mark.parametrize(("edited", "kept"), [("[1]", {"_extra": [1]}), (' { "k" : 1 } ', {"k": 1})])
def test_a_misfit_joins_an_extra_that_was_edited(smew, edited, kept):
    smew.run("ingest", "-", "--table", "t", stdin='{"n":"none","k":1,"k":2}')
    smew.run("sql", f"UPDATE t SET _extra = '{edited}'")
    smew.run("ingest", "-", "--table", "t", "--type", "n=BIGINT")
    assert smew.rows("SELECT _extra FROM t") == [[{**kept, "n": "none"}]]


def test_no_output_replaces_a_database_or_its_files(smew):
    smew.run("ingest", "-", "--table", "t", "--engine", "parquet", stdin='{"n":1}')
    smew.run("maintain")
    [part] = smew.folder.glob("*.lake/t/*.parquet")
    other = smew.write("other.duckdb", smew.db.read_bytes())
    for target in (smew.db, other, f"{smew.db}.wal", part):
        for command in (
            ("export", "t", "-o", target),
            ("convert", "-", "-o", target),
            ("sql", f"COPY (FROM t) TO '{target}'"),
        ):
            assert "database" in smew.run(*command, stdin='{"n":2}', status=1).stderr
    assert "is a database" in smew.run("sql", "COPY t TO other.duckdb", status=1).stderr
    smew.run("sql", f"COPY t TO '{smew.db}.csv'")
    assert smew.rows(f"FROM t UNION ALL FROM '{smew.db}.csv'") == [[1], [1]]


def test_an_output_goes_through_a_link_and_leaves_it(smew):
    smew.run("ingest", "-", "--table", "t", stdin='{"n":1}')
    link, stream, file = (smew.folder / name for name in ("latest.parquet", "stream", "real.parquet"))
    link.symlink_to(file)
    stream.symlink_to("/proc/self/fd/1")
    assert "could not follow" in smew.run("export", "t", "-o", link, status=1).stderr
    file.touch()
    for command, n in ((("export", "t"), 1), (("convert", "-"), 2)):
        smew.run(*command, "-o", link, stdin='{"n":2}')
        assert link.is_symlink() and smew.rows(f"FROM '{file}'") == [[n]]
        assert "standard stream" in smew.run(*command, "-o", stream, status=1).stderr


def test_an_output_holds_what_its_name_promises(smew):
    smew.run("ingest", "-", "--table", "t", stdin='{"n":1}')
    assert "gzip" in smew.run("export", "t", "-o", "t.csv.gz", status=1).stderr
    assert ".xlsx" in smew.run("export", "t", "-o", "t.xlsx", status=1).stderr
    smew.write("a.json", "{}")
    smew.write("b.json", "{}")
    assert "Parquet" in smew.run("convert", "-o", "a.json", "b.json", status=1).stderr
    assert (smew.folder / "a.json").read_text() == "{}"
