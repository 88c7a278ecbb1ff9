"""JSON into one Parquet file."""

import peers_sql
from measure import Bench, Timing


def compare(bench: Bench, name: str, rounds: int = 0) -> list[Timing]:
    path = bench.workload(name)
    return bench.compare(
        f"{name} into Parquet",
        {
            "smew convert": lambda: bench.run_smew("convert", path, "-o", "out.parquet"),
            "DuckDB": lambda: bench.run_peer("duckdb", peers_sql.duckdb_parquet(path)),
            "ClickHouse": lambda: bench.run_peer("clickhouse", peers_sql.clickhouse_parquet(path)),
        },
        rounds,
    )


def run(bench: Bench) -> None:
    smew, *peers = compare(bench, "events")
    bench.target("times as fast as the faster peer", min(p.wall for p in peers) / smew.wall, at_least=3)
    bench.target("size against the smaller peer", smew.output_mb / min(p.output_mb for p in peers), at_most=1.1)

    smew, duckdb, _ = compare(bench, "wide", rounds=3)
    bench.target("times as fast as DuckDB", duckdb.wall / smew.wall, at_least=10)
