"""Other programs read a Parquet table: through the database, or from its folder alone."""

import shutil
from datetime import datetime

import duckdb
import pyarrow.dataset
import pytest

ROWS = 9000  # enough to become a part at once


@pytest.fixture
def expected(smew):
    """Parts from smew's encoder in three schemas and a staged row, partitioned in `daily`. Gives the rows."""
    loads = [
        "".join(f'{{"id":{i},"at":"2025-01-0{i % 2 + 1}","n":{i},"tags":[]}}\n' for i in range(ROWS)),
        f'{{"id":{ROWS},"at":"2025-01-03T10:00:00Z","n":0.5,"tags":["a"],"big":{10**30}}}\n' * ROWS,
        f'{{"id":{ROWS + 1},"at":"2025-01-04T10:00:00Z","n":"text","user":{{"ok":true}},"any":[{{}}]}}\n' * ROWS,
        f'{{"id":{ROWS + 2}}}\n',
    ]
    for text in loads:
        smew.run("ingest", "-", "--table", "plain", stdin=text)
        smew.run("ingest", "-", "--table", "whole", "--engine", "parquet", stdin=text)
        smew.run("ingest", "-", "--table", "daily", "--partition-by", "at", stdin=text)
    with duckdb.connect(smew.db, read_only=True) as stock:
        return stock.sql("FROM plain").fetchall()


def test_stock_duckdb_reads_the_view_even_after_a_move(smew, expected):
    moved = smew.folder / "it's [new]" / "renamed.db"
    moved.parent.mkdir()
    with duckdb.connect(smew.folder / "other.db") as stock:
        stock.sql(f"ATTACH '{smew.db}' AS events (READ_ONLY)")
        assert stock.sql("FROM events.whole").fetchall() == expected
    shutil.move(smew.db, moved)
    shutil.move(f"{smew.db}.lake", f"{moved}.lake")
    with duckdb.connect(moved, read_only=True) as stock:
        assert stock.sql("FROM whole").fetchall() == expected
        assert stock.sql("FROM daily ORDER BY id").fetchall() == expected

    smew.run("--db", moved, "maintain")
    with duckdb.connect() as stock:
        stock.sql("ATTACH '" + str(moved).replace("'", "''") + "' AS events")
        assert stock.sql("FROM events.whole").fetchall() == expected


def test_the_folder_is_one_dataset_after_maintain(smew, expected):
    smew.run("maintain")
    lake = f"{smew.db}.lake"
    assert duckdb.sql(f"FROM '{lake}/whole/*.parquet'").fetchall() == expected
    assert duckdb.sql(f"SELECT * EXCLUDE at_day FROM '{lake}/daily/*/*.parquet' ORDER BY id").fetchall() == expected

    whole = pyarrow.dataset.dataset(f"{lake}/whole").to_table()
    assert [tuple(row.values()) for row in whole.to_pylist()] == expected
    daily = pyarrow.dataset.dataset(f"{lake}/daily", partitioning="hive").to_table().sort_by("id")
    assert daily.drop_columns("at_day").to_pylist() == whole.to_pylist()
    for at, day in zip(daily["at"].to_pylist(), daily["at_day"].to_pylist(), strict=True):
        assert day == (at and datetime.strftime(at, "%Y-%m-%d"))


def test_maintain_puts_back_a_view_that_another_program_dropped(smew, expected):
    smew.run("maintain")
    with duckdb.connect(smew.db) as stock:
        stock.sql("DROP VIEW whole")
    smew.run("maintain")
    assert smew.rows("SELECT count(id) FROM whole") == [[len(expected)]]
