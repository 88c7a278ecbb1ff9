"""JSON into a Parquet table, beside DuckDB loading it into a table of its own."""

import peers_sql
from measure import Bench


def compare(bench: Bench, name: str, at_least: float, rounds: int = 0) -> None:
    path = bench.workload(name)
    smew, _, _, duckdb = bench.compare(
        f"{name} into a Parquet table",
        {
            "smew ingest --engine parquet": lambda: bench.run_smew("ingest", path, "--engine", "parquet"),
            "smew ingest --partition-by ts:hour": lambda: bench.run_smew("ingest", path, "--partition-by", "ts:hour"),
            "Floor: smew convert": lambda: bench.run_smew("convert", path, "-o", "out.parquet"),
            "DuckDB into a table": lambda: bench.run_peer("duckdb", peers_sql.duckdb_table(path)),
        },
        rounds,
    )
    bench.target("times as fast as DuckDB", duckdb.wall / smew.wall, at_least=at_least)


def run(bench: Bench) -> None:
    compare(bench, "events", at_least=4)
    compare(bench, "wide", at_least=10, rounds=3)
