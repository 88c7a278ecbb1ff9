"""Benchmarks smew beside its peers, and says which targets hold.

A suite is a file suite_NAME.py here, with a function run(bench).
"""

import argparse
import importlib
import sys
from pathlib import Path

from measure import BENCH, Bench


def main() -> int:
    names = sorted(path.stem.removeprefix("suite_") for path in BENCH.glob("suite_*.py"))
    build = BENCH.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each contender")
    parser.add_argument("--data", type=Path, default=build / "bench", help="where workloads are kept")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(names):
        parser.error(f"unknown suite: {', '.join(unknown)}")

    args.data.mkdir(parents=True, exist_ok=True)
    bench = Bench(build / "smew", args.data.resolve(), build / "bench/scratch", args.rounds)
    sys.path.append(str(BENCH.parent / "tests"))  # for the servers that the tests start
    for name in args.suites or names:
        print(f"\n## {name}", flush=True)
        bench.clear()
        importlib.import_module(f"suite_{name}").run(bench)
    bench.clear()
    print(f"\n{bench.missed} targets missed")
    return int(bench.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
