"""What every benchmark suite shares: workloads, timed runs, and the report."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
RECORDS = {"events": 1_000_000, "wide": 200_000, "traces": 1_000_000}


@dataclass
class Timing:
    wall: float
    cpu: float
    peak_mb: float
    output_mb: float = 0


class Timed:
    """A running process. GNU time starts it, since a child of this one would inherit this one's peak memory."""

    def __init__(self, command: Sequence[str | Path], folder: Path, env: dict[str, str] | None = None) -> None:
        self.command = command
        self.peak = os.fdopen(os.memfd_create("peak"))
        timer = ["/usr/bin/time", "--format=%M", f"--output=/proc/{os.getpid()}/fd/{self.peak.fileno()}"]
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [*timer, *command], cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def finish(self) -> tuple[Timing, str]:
        """Gives its standard output and error too. A failure ends the benchmark."""
        with self.process, self.peak:
            output = self.process.stdout.read() if self.process.stdout else ""
            _, status, usage = os.wait4(self.process.pid, 0)
            wall = time.perf_counter() - self.started
            if status:
                sys.exit(f"{self.command} failed:\n{output}")
            return Timing(wall, usage.ru_utime + usage.ru_stime, int(self.peak.read()) * 1024 / 1e6), output


@dataclass
class Bench:
    smew: Path
    data: Path  # workloads, kept from run to run
    scratch: Path  # emptied before each timed run
    rounds: int
    missed: int = 0

    def workload(self, name: str, times: int = 1) -> Path:
        """The seeded NDJSON file. A larger one repeats it, since generating takes minutes."""
        path = self.data / (f"{name}.ndjson" if times == 1 else f"{name}_x{times}.ndjson")
        if not path.exists():
            print(f"Generating {path}", file=sys.stderr)
            generate = [sys.executable, str(BENCH / "generate.py"), name, str(RECORDS[name])]
            command = generate if times == 1 else ["cat", *[str(self.workload(name))] * times]
            partial = path.with_suffix(".partial")
            with partial.open("wb") as out:
                subprocess.run(command, stdout=out, check=True)
            partial.rename(path)
        return path

    def run(self, command: Sequence[str | Path]) -> tuple[Timing, str]:
        """Times a whole process, in the scratch folder, and gives its output too."""
        timing, output = Timed(command, self.scratch).finish()
        timing.output_mb = sum(path.stat().st_size for path in self.scratch.rglob("*") if path.is_file()) / 1e6
        return timing, output

    def run_smew(self, *args: str | Path) -> Timing:
        return self.run([self.smew, "--db", "bench.duckdb", *args])[0]

    def run_peer(self, peer: str, *statements: str) -> Timing:
        """A peer times itself, so that starting Python and loading its library are not held against it."""
        timing, output = self.run([sys.executable, BENCH / "peer.py", peer, *statements])
        timing.wall, timing.cpu = map(float, output.split()[-2:])
        return timing

    def clear(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)
        os.sync()

    def compare(self, title: str, contenders: dict[str, Callable[[], Timing]], rounds: int = 0) -> list[Timing]:
        """Runs the contenders in turn, round after round, and prints each one's median run."""
        runs: dict[str, list[Timing]] = {name: [] for name in contenders}
        for _ in range(min(rounds or self.rounds, self.rounds)):
            for name, contender in contenders.items():
                self.clear()
                runs[name].append(contender())
        print(f"\n| {title} | Wall, s | CPU, s | Peak, MB | Output, MB |\n| --- | ---: | ---: | ---: | ---: |")
        medians = []
        for name, timings in runs.items():
            wall = statistics.median_low(timing.wall for timing in timings)
            t = next(timing for timing in timings if timing.wall == wall)
            print(f"| {name} | {t.wall:.2f} | {t.cpu:.2f} | {t.peak_mb:.0f} | {t.output_mb:.1f} |")
            medians.append(t)
        print(flush=True)
        return medians

    def query_seconds(self, query: str, repeats: int, setup: str = "") -> float:
        """One warm run of a query on the scratch database: a script of many, less a script of one."""

        def script(count: int) -> float:
            return min(self.run_smew("sql", "--format", "csv", setup + f"{query};" * count).wall for _ in range(3))

        return (script(repeats + 1) - script(1)) / repeats

    def target(self, what: str, value: float, *, at_least: float | None = None, at_most: float | None = None) -> None:
        is_met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        goal = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
        self.missed += not is_met
        print(f"- {what}: {value:.2f} ({goal}: {'met' if is_met else 'MISSED'})", flush=True)
