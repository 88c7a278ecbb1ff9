"""A topic of 12 partitions into a DuckLake whose catalog is in PostgreSQL, with one, two and three consumers."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import lakes
from databases import Postgres
from kafka_server import KafkaServer
from measure import BENCH, RECORDS, Bench, Timed, Timing

PARTITIONS = 12
CONSUMERS = (1, 2, 3)
MESSAGES = 3 * RECORDS["events"]  # the workload three times over, so that starting up counts for little
COLUMNS = """id BIGINT, ts VARCHAR, type VARCHAR, "user" VARCHAR, session VARCHAR, service VARCHAR, http VARCHAR,
    cached BOOLEAN, tags VARCHAR, "order" VARCHAR, error VARCHAR, _inserted_at TIMESTAMPTZ"""
DIGEST = "SELECT count(*), sum(hash(*COLUMNS(* EXCLUDE _inserted_at))) FROM {}"

Launch = tuple[Sequence[str | Path], dict[str, str]]


def run_together(launches: list[Launch], folder: Path) -> Timing:
    """CPU is the sum, and memory the largest. A peer times itself."""
    total = Timing(0, 0, 0)
    for process in [Timed(command, folder, {**lakes.quiet_environment(), **env}) for command, env in launches]:
        timing, output = process.finish()
        if process.command[0] == sys.executable:
            timing.wall, timing.cpu = map(float, output.split()[-2:])
        total = Timing(max(total.wall, timing.wall), total.cpu + timing.cpu, max(total.peak_mb, timing.peak_mb))
    return total


@dataclass
class Pipeline:
    """Each run fills a new table of the one lake."""

    bench: Bench
    topic: Any
    url: str
    numbers: Iterator[int] = field(default_factory=itertools.count)
    digests: set[str] = field(default_factory=set)

    def attach(self) -> list[str]:
        preamble: list[str] = lakes.stock_preamble(self.url, options=f"(DATA_PATH '{self.bench.scratch}/')")
        return preamble

    def smew(self, *options: str) -> list[str | Path]:
        program = self.bench.smew.parent / "ducklake/smew"
        return [program, "kafka", "--lake", self.url, "--data-path", f"{self.bench.scratch}/", *options]

    def finish(self, table: str, launches: list[Launch], digest: str = DIGEST) -> Timing:
        timing = run_together(launches, self.bench.scratch)
        timing.output_mb = sum(path.stat().st_size for path in self.bench.scratch.rglob("*.parquet")) / 1e6
        ((count, *rest),) = lakes.run_stock([*self.attach(), digest.format(table)])
        self.digests.update(map(str, rest))
        if count != MESSAGES or len(self.digests) > 1:
            sys.exit(f"{table} has {count} rows, or differs from an earlier table: {self.digests}")
        return timing

    def new_table(self) -> str:
        table = f"t{next(self.numbers)}"
        lakes.run_stock([*self.attach(), f"CREATE TABLE {table} ({COLUMNS})"])
        return table

    def python(self, count: int) -> Timing:
        table = self.new_table()
        peer = [sys.executable, str(BENCH / "millpond_peer.py"), self.topic.cluster.brokers, self.topic.name, table]
        env = {"PYTHONPATH": str(lakes.DUCKDB / "python")}
        return self.finish(table, [([*peer, str(n), str(count), *self.attach()], env) for n in range(count)])

    def millpond(self, count: int) -> Timing:
        table = self.new_table()
        env = {"KAFKA_BOOTSTRAP_SERVERS": self.topic.cluster.brokers, "KAFKA_TOPIC": self.topic.name}
        env |= {"DUCKLAKE_TABLE": table, "REPLICA_COUNT": str(count)}
        command = self.smew("--millpond", "--until-end", "--http", "127.0.0.1:0")
        return self.finish(table, [(command, env | {"POD_NAME": f"smew-{n}"}) for n in range(count)])

    def shredded(self, count: int) -> Timing:
        table = f"t{next(self.numbers)}"
        command = self.smew(*self.topic.options, "--table", table, "--until-end", "--replicas", str(count))
        launches: list[Launch] = [([*command, "--ordinal", str(n)], {}) for n in range(count)]
        return self.finish(table, launches, "SELECT count(*) FROM {}")


@contextmanager
def pipeline(bench: Bench, records: int) -> Iterator[Pipeline]:
    with KafkaServer() as kafka, Postgres(durable=True) as catalog:
        topic = kafka.topic(PARTITIONS)
        with bench.workload("events", 3).open("rb") as lines:
            messages = (line.rstrip() for line in itertools.islice(lines, records))
            while part := list(itertools.islice(messages, 5000 * PARTITIONS)):
                topic.send(part, range(PARTITIONS))
        yield Pipeline(bench, topic, catalog.database().url)


def run(bench: Bench) -> None:
    with pipeline(bench, MESSAGES) as p:
        p.millpond(1)  # warms the broker up
        for count in CONSUMERS:
            smew, python, shredded = bench.compare(
                f"Consumers: {count}",
                {
                    "smew kafka --millpond": partial(p.millpond, count),
                    "Python": partial(p.python, count),
                    "smew kafka, every field typed": partial(p.shredded, count),
                },
                rounds=3,
            )
            print(f"- records per CPU second: {MESSAGES / smew.cpu:,.0f}")
            bench.target("times Python's records per CPU second", python.cpu / smew.cpu, at_least=3)
            bench.target("peak memory of a consumer, MB", max(smew.peak_mb, shredded.peak_mb), at_most=512)
