"""JSON into a DuckLake table, beside DuckDB's own reader and writer filling the same lake."""

import json
import sys
from pathlib import Path

import lakes
import peers_sql
from measure import Bench, Timing

PEER = """
import json, sys, time
sys.path.insert(0, sys.argv[1])
import duckdb
wall, cpu = time.perf_counter(), time.process_time()
with duckdb.connect(config={"autoinstall_known_extensions": "false"}) as connection:
    for statement in json.loads(sys.argv[2]):
        connection.execute(statement)
print(time.perf_counter() - wall, time.process_time() - cpu)
"""
CATALOG = "bench.ducklake"


def run_smew(bench: Bench, path: Path, *options: str) -> Timing:
    return bench.run([bench.smew.parent / "ducklake/smew", "--lake", CATALOG, "ingest", path, *options])[0]


def run_duckdb(bench: Bench, path: Path) -> Timing:
    script = json.dumps([*lakes.stock_preamble(CATALOG), peers_sql.duckdb_table(path)])
    timing, output = bench.run([sys.executable, "-c", PEER, lakes.DUCKDB / "python", script])
    timing.wall, timing.cpu = map(float, output.split()[-2:])
    return timing


def compare(bench: Bench, name: str, at_least: float, rounds: int = 0) -> None:
    path = bench.workload(name)
    smew, _, duckdb = bench.compare(
        f"{name} into a DuckLake",
        {
            "smew ingest --lake": lambda: run_smew(bench, path),
            "The same, with --partition-by ts": lambda: run_smew(bench, path, "--partition-by", "ts"),
            "DuckDB 1.5.5 with read_json": lambda: run_duckdb(bench, path),
        },
        rounds,
    )
    bench.target("times DuckDB's records for each CPU second", duckdb.cpu / smew.cpu, at_least=at_least)


def run(bench: Bench) -> None:
    compare(bench, "events", at_least=2)
    compare(bench, "wide", at_least=5, rounds=1)
