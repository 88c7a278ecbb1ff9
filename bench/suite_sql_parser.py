"""The SQL parser beside PostgreSQL's raw parser. bench/sql_parser.c does the timing."""

import os
import statistics
from pathlib import Path

from measure import BENCH, Bench


def compare(bench: Bench, statements: Path) -> None:
    output = bench.run([bench.smew.with_name("bench_sql_parser"), statements])[1]
    print(f"\n| {statements.name} | libpg_query, ns | smew as MySQL, ns | smew as PostgreSQL, ns |")
    print("| --- | ---: | ---: | ---: |")
    ratios: dict[str, list[float]] = {"MySQL": [], "PostgreSQL": []}
    allocations = 0
    for line in output.splitlines():
        peer, mysql, postgresql, calls, sql = line.split(maxsplit=4)
        print(f"| `{sql[:50]}` | {float(peer):.0f} | {float(mysql):.0f} | {float(postgresql):.0f} |")
        ratios["MySQL"].append(float(peer) / float(mysql))
        ratios["PostgreSQL"].append(float(peer) / float(postgresql))
        allocations += int(calls)
    print()
    for dialect, values in ratios.items():
        bench.target(f"{dialect}, times as fast by geometric mean", statistics.geometric_mean(values), at_least=5)
    bench.target("calls to malloc once warm", allocations, at_most=0)


def run(bench: Bench) -> None:
    compare(bench, BENCH / "sql_statements.sql")
    hot_path = Path(os.environ.get("SMEW_SAMPLES", BENCH.parents[1] / "shared/data")).resolve() / "sql/hot-path.sql"
    if hot_path.exists():
        compare(bench, hot_path)
    else:
        print("\nThe sample sql/hot-path.sql is not here; SMEW_SAMPLES names its folder.")
