"""A consumer's memory over 10,000 commits into a DuckLake. It takes about a quarter of an hour."""

import statistics
import subprocess
import sys
import time

import lakes
from measure import Bench
from suite_kafka import pipeline
from suite_soak import resident_mb

COMMITS = 10_000


def run(bench: Bench) -> None:
    samples = []
    with pipeline(bench, COMMITS) as p:
        with subprocess.Popen(p.smew(*p.topic.options, "--until-end", "--flush-size", "1B")) as consumer:
            while consumer.poll() is None:
                samples += [resident_mb(consumer.pid)]
                time.sleep(1)
        ((rows, files),) = lakes.run_stock([*p.attach(), "SELECT count(*), count(DISTINCT filename) FROM t"])
    if consumer.returncode or rows != COMMITS or files != COMMITS:
        sys.exit(f"the consumer stored {rows} rows in {files} commits")
    fifth = len(samples) // 5
    early, late = statistics.median(samples[fifth : 2 * fifth]), statistics.median(samples[-fifth:])
    print(f"\n- {COMMITS:,} commits in {len(samples)} s: {early:.0f} MB in the second fifth, {late:.0f} MB in the last")
    bench.target("growth in resident memory", late / early, at_most=1.1)
