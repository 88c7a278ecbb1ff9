"""JSON into a DuckDB table, and a query on it."""

import peers_sql
from measure import Bench, Timing


def compare(bench: Bench, name: str, rounds: int = 0) -> list[Timing]:
    path = bench.workload(name)
    ready = bench.data / f"{name}.parquet"
    bench.run_smew("convert", path, "-o", ready)
    floor = f"CREATE TABLE t AS FROM {peers_sql.quoted(ready)}"
    return bench.compare(
        f"{name} into a table",
        {
            "smew ingest": lambda: bench.run_smew("ingest", path),
            "DuckDB": lambda: bench.run_peer("duckdb", peers_sql.duckdb_table(path)),
            "ClickHouse": lambda: bench.run_peer("clickhouse", peers_sql.clickhouse_table(path)),
            "Floor: DuckDB from ready-made Parquet": lambda: bench.run_peer("duckdb", floor),
        },
        rounds,
    )


def errors_by_service(bench: Bench) -> None:
    path = bench.workload("events")
    bench.clear()
    bench.run_smew("ingest", path, "--table", "events")
    bench.run_smew("sql", f"CREATE TABLE raw AS FROM read_ndjson_objects({peers_sql.quoted(path)})")
    typed = bench.query_seconds('SELECT service, count(*) FROM events WHERE "http.status" >= 500 GROUP BY 1', 100)
    untyped = bench.query_seconds(
        "SELECT json->>'service', count(*) FROM raw WHERE (json->>'$.http.status')::INT >= 500 GROUP BY 1", 5
    )
    print(f"\nErrors by service: {typed * 1000:.1f} ms on smew's table, {untyped * 1000:.0f} ms on a JSON column\n")
    bench.target("times as fast as on a JSON column", untyped / typed, at_least=30)


def run(bench: Bench) -> None:
    smew, duckdb, clickhouse, _ = compare(bench, "events")
    bench.target("times as fast as DuckDB", duckdb.wall / smew.wall, at_least=1.4)
    bench.target("times as fast as ClickHouse", clickhouse.wall / smew.wall, at_least=1)

    smew, duckdb, *_ = compare(bench, "wide", rounds=3)
    bench.target("times as fast as DuckDB", duckdb.wall / smew.wall, at_least=1.2)
    errors_by_service(bench)
