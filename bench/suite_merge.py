"""Queries over three PostgreSQL shards, beside postgres_fdw on the same shards, and a merge of ten million rows.

SMEW_BENCH_MERGE=queries or memory runs one half.
"""

import os
import statistics
import subprocess
import time
from typing import Any

import psycopg
from databases import Database, Postgres
from measure import Bench
from suite_serve import TOKEN, serving

MEMORY_LIMIT_MB = 300
# Each has its rows, its columns, and their values for the number n, which is also the shard key.
TABLES = {
    "orders": (
        1_500_000,
        "id bigint, customer int, status text, amount numeric(10, 2)",
        "n, n * 7919 % 150000, 'status-' || n % 20, n * 31 % 100000 / 100.0",
    ),
    "customers": (150_000, "id int, country text", "n, 'country-' || n % 50"),
    "readings": (10_000_000, "id bigint, value int, sensor text", "n, n * 7919 % 1000003, 'sensor-' || n % 1000"),
}
QUERIES = {
    "GROUP BY": "SELECT status, count(*), sum(amount), avg(amount) FROM orders GROUP BY status ORDER BY status",
    "Cross-shard join": """SELECT c.country, count(*), sum(o.amount) FROM orders o JOIN customers c ON c.id = o.customer
        GROUP BY c.country ORDER BY c.country""",
}


def bounds(table: str) -> list[tuple[int, int]]:
    rows = TABLES[table][0]
    return [(rows * i // 3, rows * (i + 1) // 3) for i in range(3)]


def fill(shards: list[Database], *tables: str) -> list[str]:
    """Gives smew's options."""
    options = [f"--backend={shard.url}?name=s{i}" for i, shard in enumerate(shards)]
    for table in tables:
        _, columns, values = TABLES[table]
        for shard, (low, high) in zip(shards, bounds(table), strict=True):
            rows = f"SELECT {values} FROM generate_series({low}::bigint, {high - 1}) n"
            shard.run(
                f"CREATE UNLOGGED TABLE {table} ({columns})", f"INSERT INTO {table} {rows}", f"VACUUM ANALYZE {table}"
            )
        options.append(f"--shard={table}:id:range:" + ",".join(f"{b[1] - 1}=s{i}" for i, b in enumerate(bounds(table))))
    return options


def federate(hub: Database, shards: list[Database], *tables: str) -> None:
    """postgres_fdw at its best: partitions, asynchronous scans, large fetches, statistics and ample memory."""
    statements, tuning = ["CREATE EXTENSION postgres_fdw"], "async_capable 'on', fetch_size '10000'"
    statements += [f"CREATE TABLE {table} ({TABLES[table][1]}) PARTITION BY RANGE (id)" for table in tables]
    for i, shard in enumerate(shards):
        where = f"host '{shard.host}', port '{shard.port}', dbname '{shard.name}'"
        login = f"user '{shard.user}', password '{shard.password}'"
        statements += [
            f"CREATE SERVER s{i} FOREIGN DATA WRAPPER postgres_fdw OPTIONS ({where}, {tuning})",
            f"CREATE USER MAPPING FOR {hub.user} SERVER s{i} OPTIONS ({login})",
        ]
        for table in tables:
            part = f"PARTITION OF {table} FOR VALUES FROM ({bounds(table)[i][0]}) TO ({bounds(table)[i][1]})"
            statements.append(f"CREATE FOREIGN TABLE {table}{i} {part} SERVER s{i} OPTIONS (table_name '{table}')")
    settings = ["enable_partitionwise_aggregate = on", "enable_partitionwise_join = on", "work_mem = '256MB'"]
    hub.run(*statements, f"ANALYZE {', '.join(tables)}", *(f"ALTER DATABASE {hub.name} SET {s}" for s in settings))


def timed(connection: Any, query: str) -> tuple[float, str]:
    started = time.perf_counter()
    rows = connection.execute(query, prepare=False).fetchall()
    return time.perf_counter() - started, repr(rows)


def compare_queries(bench: Bench, server: Postgres, shards: list[Database]) -> None:
    options, hub = fill(shards, "orders", "customers"), server.database()
    federate(hub, shards, "orders", "customers")
    with (
        serving(bench, *options, listener="postgres") as (port, _),
        psycopg.connect(f"postgresql://smew:{TOKEN}@127.0.0.1:{port}/smew", autocommit=True) as ours,
        hub.connect() as theirs,
    ):
        medians = {}
        for name, query in QUERIES.items():
            rounds = [[timed(side, query) for side in (ours, theirs)] for _ in range(bench.rounds + 1)][1:]
            if len({rows for pair in rounds for _, rows in pair}) != 1:
                raise SystemExit(f"smew and postgres_fdw differ on: {query}")
            medians[name] = [statistics.median(seconds for seconds, _ in side) for side in zip(*rounds, strict=True)]
    print("\n| Three shards | smew, s | postgres_fdw, s |\n| --- | ---: | ---: |")
    print("".join(f"| {name} | {mine:.2f} | {peer:.2f} |\n" for name, (mine, peer) in medians.items()))
    for name, (mine, peer) in medians.items():
        bench.target(f"{name}, times as fast as postgres_fdw", peer / mine, at_least=1)


def merge_ten_million(bench: Bench, shards: list[Database]) -> None:
    options = [f"--memory-limit={MEMORY_LIMIT_MB}MB", *fill(shards, "readings"), "--dialect=postgresql", "--format=csv"]
    query = "SELECT value, id, sensor FROM readings ORDER BY value, id"
    bench.clear()
    timing, _ = bench.run(["sh", "-c", 'exec "$@" > sorted.csv', "sh", bench.smew, "sql", *options, query])
    check = "tail -n +2 sorted.csv | sort --check --unique -t, -k1,1n -k2,2n && wc -l < sorted.csv"
    lines = subprocess.run(
        check, shell=True, cwd=bench.scratch, env={"LC_ALL": "C"}, stdout=subprocess.PIPE, check=True
    )
    if int(lines.stdout) != TABLES["readings"][0] + 1:
        raise SystemExit("the merge lost rows")
    print(f"\nTen million rows, sorted into {timing.output_mb:.0f} MB of CSV: {timing.wall:.1f} s\n")
    bench.target("smew's peak memory, MB", timing.peak_mb, at_most=MEMORY_LIMIT_MB)


def run(bench: Bench) -> None:
    wanted = os.environ.get("SMEW_BENCH_MERGE", "queries memory").split()
    with Postgres("--shared_buffers=256MB", "--max_parallel_workers_per_gather=0") as server:
        shards = [server.database() for _ in range(3)]
        if "queries" in wanted:
            compare_queries(bench, server, shards)
        if "memory" in wanted:
            merge_ten_million(bench, shards)
