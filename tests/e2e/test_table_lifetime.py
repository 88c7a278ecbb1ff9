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
