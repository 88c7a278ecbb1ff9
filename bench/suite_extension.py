"""The extension beside read_json, both in PyPI's duckdb."""

import peers_sql
from measure import Bench


def run(bench: Bench) -> None:
    path = bench.workload("events")
    load = f"LOAD '{bench.smew.parent}/smew.duckdb_extension'"
    query = "CREATE TABLE answer AS SELECT service, count(*) FROM {} GROUP BY 1"

    ingested, _, duckdb, _ = bench.compare(
        "events into a table",
        {
            "raw_ingest_file": lambda: bench.run_peer("duckdb", load, f"CALL raw_ingest_file('t', '{path}')"),
            "raw_read": lambda: bench.run_peer("duckdb", load, f"CREATE TABLE t AS FROM raw_read('{path}')"),
            "read_json": lambda: bench.run_peer("duckdb", peers_sql.duckdb_table(path)),
            "smew ingest": lambda: bench.run_smew("ingest", path),
        },
    )
    bench.target("raw_ingest_file, times as fast as read_json", duckdb.wall / ingested.wall, at_least=1.5)

    read, duckdb = bench.compare(
        "An aggregate over the file",
        {
            "raw_read": lambda: bench.run_peer("duckdb", load, query.format(f"raw_read('{path}')")),
            "read_json": lambda: bench.run_peer("duckdb", query.format(peers_sql.duckdb_json(path))),
        },
    )
    bench.target("raw_read, times as fast as read_json", duckdb.wall / read.wall, at_least=1)
