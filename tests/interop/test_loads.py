"""Stock DuckDB and pyarrow read what `ingest` and `convert` wrote, and find the same table."""

import json
import resource

import duckdb
import pyarrow.parquet as pq
import pytest
from documents import LAYOUTS, SEEDS, record_maker, seeded


def connect(path):
    return duckdb.connect(path, config={"autoinstall_known_extensions": False})


def cells(connection, source):
    described = connection.sql(f"SELECT column_name, column_type FROM (DESCRIBE FROM {source})").fetchall()
    return described, connection.sql(f"SELECT COLUMNS(*)::VARCHAR FROM {source}").fetchall()


def load_both_ways(smew, *options):
    """Returns what pyarrow reads."""
    smew.run("ingest", "input", "--table", "t", *options)
    smew.run("convert", "input", "-o", "t.parquet", *options, "--slice-size", "20KB")
    arrow = pq.read_table(smew.folder / "t.parquet")
    with connect(smew.db) as connection:
        table = cells(connection, "t")
        assert cells(connection, f"'{smew.folder}/t.parquet'") == table
        connection.register("arrow", arrow)
        assert cells(connection, "arrow")[1] == table[1]
    return arrow


@pytest.mark.parametrize("seed", SEEDS)
def test_convert_gives_what_ingest_gives(smew, seed):
    r = seeded(seed, "convert")
    make = record_maker(r, 120)
    smew.write("input", LAYOUTS["lines"]([make(r) for _ in range(500)], r))
    options = [[], ["--keep-types", "--max-columns", 50], ["--type", "f1=TIMESTAMP", "--type", "f2=DOUBLE[]"]]
    assert load_both_ways(smew, *options[seed % 3]).num_rows == 500


def test_a_file_has_one_schema_when_columns_appear_or_widen_late(smew):
    early = "".join(f'{{"n":{i},"at":"2025-01-01T00:00:{i % 60:02}+01","l":[]}}\n' for i in range(130000))
    smew.write("input", early + '{"n":0.5,"at":"never","l":[1],"late":true}')
    arrow = load_both_ways(smew)
    assert pq.ParquetFile(smew.folder / "t.parquet").num_row_groups > 1
    assert arrow.take([129999, 130000]).to_pylist() == [
        {"n": 129999.0, "at": "2025-01-01T00:00:39+01", "l": [], "late": None},
        {"n": 0.5, "at": "never", "l": [1], "late": True},
    ]


def test_convert_keeps_its_rejects_beside_the_file(smew):
    rejects = smew.folder / "t.parquet.rejects.ndjson"
    smew.run("convert", "-", "-o", "t.parquet", stdin=b'{"n":1}\n{"n":\n{"s":"\xff"}')
    kept = [json.loads(line) for line in rejects.read_text().splitlines()]
    assert [(r["line"], r["stored"], r.get("record"), r.get("record_hex")) for r in kept] == [
        (2, False, '{"n":', None),
        (3, True, None, b'{"s":"\xff"}'.hex()),
    ]
    smew.run("convert", "-", "-o", "t.parquet")
    assert pq.read_table(smew.folder / "t.parquet").num_rows == 0 and not rejects.exists()


@pytest.mark.parametrize("new_columns", [1, 100])
@pytest.mark.parametrize("pins", [[], ["--type", "pinned=INTEGER", "--type", "point=STRUCT(x INTEGER)"]])
def test_stock_duckdb_replays_a_load_that_reached_only_the_log(smew, new_columns, pins):
    def leave_no_room_for_a_checkpoint():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    first = '{"n":1.0,"at":"2025-01-01 10:00:00","l":[1],"pinned":"2","gone":null,"point":[{}]}\n{"pinned":"x"}'
    second = {"n": "x", "at": [1], "l": "x", "pinned": 3, "gone": {"a": 1}} | {f"k{i}": i for i in range(new_columns)}
    whole = smew.folder / "whole.duckdb"
    for db, limit in ((whole, None), (smew.db, leave_no_room_for_a_checkpoint)):
        smew.run("ingest", "-", "--table", "t", "--db", db, stdin=first)
        smew.run("ingest", "-", "--table", "t", "--db", db, *pins, stdin=json.dumps(second) + "\nbad", preexec_fn=limit)
    assert smew.db.with_suffix(".duckdb.wal").stat().st_size > 0
    with connect(smew.db) as replayed, connect(whole) as expected:
        for source in ("t", "_smew.columns", "(SELECT record FROM _smew.rejects)"):
            assert cells(replayed, source) == cells(expected, source)
        assert replayed.sql("SELECT list(n) FROM t").fetchall() == [(["1", None, "x"],)]
