"""The log lake: ingest beside drain3, searches beside `zstdcat | grep`, size beside zstd, and grouping accuracy."""

import csv
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from grouping import grouping_accuracy
from measure import BENCH, Bench
from suite_serve import serving

LINES = 5_000_000
PEER_LINES = 200_000  # drain3's pace is steady, and all the lines would take it minutes
SLOW_ZSTD_LINES = 200_000  # likewise for zstd -19


def make(path: Path, command: Sequence[str | Path]) -> Path:
    if not path.exists():
        print(f"Generating {path}", file=sys.stderr)
        with path.with_suffix(".partial").open("wb") as out:
            subprocess.run(command, stdout=out, check=True)
        path.with_suffix(".partial").rename(path)
    return path


def compare_ingest(bench: Bench, text: Path) -> None:
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    alone, _ = bench.compare(
        f"{LINES:,} lines to durable Parquet",
        {
            "smew logs ingest, on one core": lambda: bench.run(
                [*one_core, bench.smew, "--db", "bench.duckdb", "logs", "ingest", text]
            )[0],
            "smew logs ingest": lambda: bench.run_smew("logs", "ingest", text),
        },
        rounds=3,
    )
    print(f"smew mines and stores {LINES / alone.wall:,.0f} lines a second on one core.")
    for name, options in (("drain3 with no masks", []), ("drain3 with six masks", ["masks"])):
        seconds = float(bench.run([sys.executable, BENCH / "peer_drain.py", text, str(PEER_LINES), *options])[1])
        print(f"{name} mines {PEER_LINES / seconds:,.0f}.")
        bench.target(f"times as fast as {name}", LINES / alone.wall / (PEER_LINES / seconds), at_least=20)


def median_run(bench: Bench, command: Sequence[str | Path]) -> tuple[float, str]:
    runs = [bench.run(command) for _ in range(3 if command[0] == "sh" else 7)]
    return statistics.median(timing.wall for timing, _ in runs), runs[0][1]


def compare_searches(bench: Bench, text: Path, packed: Path) -> None:
    smew: list[str | Path] = [bench.smew, "--db", "bench.duckdb", "logs"]
    with serving(bench):
        bench.run([*smew, "ingest", text])
        templates = json.loads(bench.run([*smew, "templates", "--format", "json"])[1])
        [template] = (row["template_id"] for row in templates if " session opened " in row["template"])
        with text.open("rb") as file:
            file.seek(text.stat().st_size * 3 // 5)
            trace = re.findall(r"trace_id=(\w{32})", file.read(100_000).decode())[0]
        searches = {
            "Count a template": (["--template", str(template), "--count"], "-c ' session opened '"),
            "Find a trace": (["--trace-id", trace], trace),
        }
        served = {name: median_run(bench, [*smew, "search", *options]) for name, (options, _) in searches.items()}
    print()
    for name, (options, pattern) in searches.items():
        cold = median_run(bench, [*smew, "search", *options])
        peer = median_run(bench, ["sh", "-c", f"zstdcat '{packed}' | LC_ALL=C grep -F {pattern}"])
        if not served[name][1] == cold[1] == peer[1]:
            sys.exit(f"{name}: the answers differ: {served[name][1]!r}, {cold[1]!r} and {peer[1]!r}")
        times = f"{served[name][0] * 1e3:.0f} ms beside a server, {cold[0] * 1e3:.0f} ms with none"
        print(f"{name}: {times}, and {peer[0] * 1e3:.0f} ms with zstdcat and grep.")
        bench.target("times as fast, beside a server", peer[0] / served[name][0], at_least=20)
        bench.target("times as fast, starting DuckDB too", peer[0] / cold[0], at_least=20)


def compare_sizes(bench: Bench, text: Path, packed: Path) -> None:
    lake = sum(path.stat().st_size for path in bench.scratch.rglob("*.parquet"))
    head = make(bench.data / "logs_head.log", ["head", "-n", str(SLOW_ZSTD_LINES), text])
    small = make(bench.data / "logs_head.log.zst", ["zstd", "-19", "--stdout", head])
    sizes = {"text": text.stat().st_size / LINES, "smew": lake / LINES, "zstd -3": packed.stat().st_size / LINES}
    sizes["zstd -19"] = small.stat().st_size / SLOW_ZSTD_LINES
    print("\nBytes a line: " + ", ".join(f"{name} {size:.2f}" for name, size in sizes.items()))
    bench.target("size, as a share of zstd -3", sizes["smew"] / sizes["zstd -3"], at_most=1)


def measure_accuracy(bench: Bench) -> None:
    """The LogPAI team collected and labelled these samples: https://github.com/logpai/loghub"""
    samples = sorted(Path(os.environ.get("SMEW_SAMPLES", "."), "loghub").glob("*_structured.csv.gz"))
    if not samples:
        print("\nNo accuracy was measured: $SMEW_SAMPLES/loghub has no samples.")
        return
    print("\n| Loghub sample | Grouping accuracy |\n| --- | ---: |")
    accuracies = []
    for path in samples:
        with gzip.open(path, "rt", newline="") as file:
            labelled = list(csv.DictReader(file))
        bench.clear()
        (bench.scratch / "in.log").write_text("".join(row["Content"] + "\n" for row in labelled))
        bench.run_smew("logs", "ingest", "in.log")
        mined = json.loads(bench.run([bench.smew, "--db", "bench.duckdb", "logs", "cat", "--format", "json"])[1])
        accuracies.append(grouping_accuracy([row["EventId"] for row in labelled], [r["template_id"] for r in mined]))
        print(f"| {path.name.split('_')[0]} | {accuracies[-1]:.3f} |")
    print()
    bench.target("mean grouping accuracy", statistics.mean(accuracies), at_least=0.9)


def run(bench: Bench) -> None:
    text = make(bench.data / "logs.log", [sys.executable, BENCH / "generate_logs.py", str(LINES)])
    packed = make(bench.data / "logs.log.zst", ["zstd", "-3", "--stdout", text])
    compare_ingest(bench, text)
    compare_searches(bench, text, packed)
    compare_sizes(bench, text, packed)
    measure_accuracy(bench)
