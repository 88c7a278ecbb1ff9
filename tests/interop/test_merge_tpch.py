"""The 22 queries of TPC-H over three PostgreSQL shards. DuckDB's tpch extension makes the data and has the queries."""

import re

import pytest
from harness import Smew
from lakes import DUCKDB, run_stock
from merging import Twins, fetch

SCALE = 0.02  # the least at which every query gives rows
KEYS = {
    "customer": "c_custkey",
    "orders": "o_orderkey",
    "lineitem": "l_orderkey",
    "part": "p_partkey",
    "partsupp": "ps_partkey",
    "supplier": "s_suppkey",
}
WHOLE = {"nation": "n_nationkey:s1", "region": "r_regionkey:s2"}
# Without these, PostgreSQL takes minutes over the correlated subqueries.
INDEXES = ["lineitem (l_orderkey)", "lineitem (l_partkey)", "orders (o_custkey)", "partsupp (ps_partkey)"]


def shard_of(key):
    """FNV-1a, as the documentation gives it."""
    digest = 0xCBF29CE484222325
    for byte in key.to_bytes(8, "little", signed=True):
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest % 3


def load(database, table, lines):
    with database.connect() as connection, connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
        copy.write("".join(lines))


@pytest.fixture(scope="module")
def tpch(tmp_path_factory, postgres_server):
    folder = tmp_path_factory.mktemp("tpch")
    statements = [f"LOAD '{DUCKDB}/extensions/tpch.duckdb_extension'", f"CALL dbgen(sf = {SCALE})"]
    statements += [f"COPY {table} TO '{folder}/{table}.csv' (HEADER false)" for table in KEYS | WHOLE]
    listing = (
        "SELECT table_name, sql FROM duckdb_tables() UNION ALL SELECT query_nr::VARCHAR, query FROM tpch_queries()"
    )
    sql = dict(run_stock([*statements, listing]))
    maps = [f"{table}:{key}:s1,s2,s3" for table, key in KEYS.items()] + [f"{t}:{where}" for t, where in WHOLE.items()]
    with Twins(Smew(folder), postgres_server, maps) as twins:
        for table in KEYS | WHOLE:
            twins.change(sql[table])
            lines = (folder / f"{table}.csv").read_text().splitlines(keepends=True)
            load(twins.whole, table, lines)
            homes = [
                shard_of(int(re.match(r"\d+", line)[0])) if table in KEYS else int(WHOLE[table][-1]) - 1
                for line in lines
            ]
            for number in set(homes):
                load(
                    twins.shards[number],
                    table,
                    (line for line, home in zip(lines, homes, strict=True) if home == number),
                )
        for database in (twins.whole, *twins.shards):
            database.run(*(f"CREATE INDEX ON {index}" for index in INDEXES), "ANALYZE")
        yield twins, sql


@pytest.mark.parametrize("number", range(1, 23))
def test_query_equals_that_of_one_server(tpch, number):
    twins, sql = tpch
    query = sql[str(number)]
    assert any(value is not None for row in fetch(twins.theirs, query)[1] for value in row), "it would prove nothing"
    twins.check(query)
