"""The server's memory over ten minutes of steady load.

DuckDB caches the blocks that it writes, up to its memory limit, so a low limit lets the cache fill early.
"""

import re
import statistics
import time
from pathlib import Path

from measure import Bench
from suite_serve import EVENTS, event_bodies, post, serving

SECONDS = 600


def resident_mb(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def run(bench: Bench) -> None:
    _, bodies = event_bodies(bench)
    samples = []
    with serving(bench, "--memory-limit", "64MB") as (port, pid):
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            post(bench, port, "/v1/tables/events", "application/json", bodies)
            samples.append(resident_mb(pid))
    fifth = max(len(samples) // 5, 1)
    early, late = statistics.median(samples[fifth : 2 * fifth]), statistics.median(samples[-fifth:])
    print(f"\n- {len(samples) * EVENTS:,} events: {early:.0f} MB in the second fifth, {late:.0f} MB in the last")
    bench.target("growth in resident memory", late / early, at_most=1.1)
