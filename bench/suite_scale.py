"""Time and memory at ten times the size."""

from measure import Bench


def compare(bench: Bench, name: str, command: list[str], most_mb: float, rounds: int) -> None:
    small, large = bench.workload(name), bench.workload(name, times=10)
    once, tenfold = bench.compare(
        f"{name}: {' '.join(command)}",
        {
            "The workload": lambda: bench.run_smew(*command, small),
            "Ten times over": lambda: bench.run_smew(*command, large),
        },
        rounds,
    )
    bench.target("growth in time", tenfold.wall / once.wall, at_most=11)
    bench.target("peak memory, MB", tenfold.peak_mb, at_most=most_mb)


def run(bench: Bench) -> None:
    for name in ("events", "wide"):
        compare(bench, name, ["convert", "-o", "out.parquet"], 500, rounds=3)
        compare(bench, name, ["ingest", "--memory-limit", "1GB"], 1500, rounds=3 if name == "events" else 1)
