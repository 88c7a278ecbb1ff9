"""What must end with a table or its rows, and what must not be copied without them."""

import pytest

RECORDS = '{"ts":"2020-01-01","u":"old"}\n{"ts":"2999-01-01","u":"new"}\n'
RETAIN = ("maintain", "t", "--retain", "30d", "--time-column", "ts")


def tables(smew):
    return [name for [name] in smew.rows("SHOW TABLES")]


def test_a_replaced_table_inherits_no_retention(smew):
    smew.run("ingest", "-", "--table", "t", stdin=RECORDS)
    smew.run(*RETAIN)
    smew.run("sql", "CREATE OR REPLACE TABLE t AS SELECT DATE '2001-01-01' AS ts")
    smew.run("maintain")
    assert smew.rows("FROM t") == [["2001-01-01"]]


@pytest.mark.parametrize("engine", ["duckdb", "parquet"])
@pytest.mark.parametrize(("command", "left"), [(RETAIN, ["t"]), (("sql", "DROP TABLE t"), [])])
def test_a_projection_goes_with_the_values_that_it_holds(smew, engine, command, left):
    smew.run("ingest", "-", "--table", "t", "--engine", engine, stdin=RECORDS)
    smew.run("sql", "SELECT u, count(*) FROM t GROUP BY u; CALL raw_project('t')")
    assert tables(smew) == ["t", "t__proj"]
    smew.run(*command)
    assert tables(smew) == left


@pytest.mark.parametrize("copy", ["EXPORT DATABASE 'out'", "ATTACH ':memory:' AS out; COPY FROM DATABASE test TO out"])
def test_a_database_is_not_copied_without_its_parts(smew, copy):
    smew.run("ingest", "-", "--table", "plain", stdin=RECORDS)
    smew.run("sql", copy)
    smew.run("ingest", "-", "--table", "t", "--engine", "parquet", stdin=RECORDS)
    assert "Parquet table" in smew.run("sql", copy, status=1).stderr


def test_a_partitions_folder_hides_no_field_and_a_missing_part_is_reported(smew):
    smew.run("ingest", "-", "--table", "t", "--partition-by", "ts", stdin='{"ts":"2024-01-01","ts_day":"mon"}')
    smew.run("maintain")
    [part] = smew.folder.glob("*.lake/t/*/*.parquet")
    assert smew.records(f"FROM '{part}'") == [{"ts": "2024-01-01", "ts_day_1": "mon", "ts_day": "2024-01-01"}]
    part.unlink()
    assert part.name in smew.run("maintain", status=1).stderr


def test_a_retention_follows_its_column_and_not_the_name(smew):
    smew.run("ingest", "-", "--table", "t", stdin='{"ts":"2999-01-01","born":"1980-01-01"}')
    smew.run(*RETAIN)
    smew.run("sql", "ALTER TABLE t RENAME TS TO seen; ALTER TABLE t RENAME COLUMN born TO ts")
    smew.run("ingest", "-", "--table", "t", stdin='{"seen":"2020-01-01","ts":"2999-01-01"}')
    smew.run("maintain")
    assert smew.records("FROM t") == [{"seen": "2999-01-01", "ts": "1980-01-01"}]


def test_a_pin_follows_its_column(smew):
    smew.run("ingest", "-", "--table", "t", "--type", "a.x=BIGINT", stdin='{"a":{"x":"1"},"y":true}')
    smew.run("sql", 'ALTER TABLE t DROP y; ALTER TABLE t RENAME "a.x" TO y')
    smew.run("ingest", "-", "--table", "t", stdin='{"y":"2"}{"y":"none"}')
    assert smew.rows("FROM t") == [[1, None], [2, None], [None, {"y": "none"}]]


def test_a_part_that_is_cut_or_missing_is_named(smew):
    smew.run("ingest", "-", "--table", "t", "--engine", "parquet", stdin='{"n":1}')
    smew.run("maintain")
    [part] = smew.folder.glob("*.lake/t/*.parquet")
    part.write_bytes(part.read_bytes()[:20])
    assert f'{part.name}" has 20 bytes' in smew.run("maintain", status=1).stderr
    part.unlink()
    for command in (("sql", "FROM t"), ("sql", "DELETE FROM t WHERE n = 1"), ("ingest", "-", "--table", "t")):
        message = smew.run(*command, stdin='{"n":"wider"}', status=1).stderr
        assert part.name in message and "restored together" in message and "read_parquet" not in message


@pytest.mark.parametrize("write", ["INSERT INTO t FROM range(5000)", "BEGIN; INSERT INTO t FROM range(5000); COMMIT"])
def test_a_durable_commit_is_no_failure_though_its_checkpoint_fails(smew, write):
    setup = "CREATE TABLE t (n INT); SET debug_checkpoint_abort = 'before_header'; SET wal_autocheckpoint = '1KB'"
    smew.run("sql", f"{setup}; {write}")
    assert smew.rows("SELECT count(*) FROM t") == [[5000]]


def test_large_parts_stay_and_keep_their_neighbours_apart(smew):
    for count in (9000, 9000, 9000, 1):
        smew.run("ingest", "-", "--table", "t", "--engine", "parquet", stdin='{"n":1}' * count)
    [[path]] = smew.rows("SELECT path FROM _smew.parts WHERE position = 2")
    [part] = smew.folder.glob(f"*.lake/{path}")
    content, size = part.read_bytes(), 100_000_000
    with part.open("r+b") as file:  # a copy at the end supplies the footer, and a hole fills the rest
        file.seek(size - len(content))
        file.write(content)
    smew.run("sql", f"UPDATE _smew.parts SET bytes = {size} WHERE position = 2")
    assert "merged 2 parts into 1" in smew.run("maintain").stderr
    assert smew.rows("SELECT position, rows FROM _smew.parts ORDER BY position") == [[1, 9000], [2, 9000], [3, 9001]]
