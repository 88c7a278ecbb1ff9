"""A day of a web shop's log, from a seed: python generate_logs.py LINES > app.log

There are 168 kinds of line, a few common and most rare. About one in ten names its trace, which has three lines.
"""

import itertools
import random
import sys
import time
from collections.abc import Callable

START, DAY_MILLIS = 1_767_225_600_000, 86_400_000
NOUNS = "order invoice cart payment shipment coupon review refund".split()
USERS = [f"{name}{n}" for name in "ada bo cyd dee eli fay gus hal ivy jo".split() for n in range(500)]
r = random.Random(7)
bits, chance = r.getrandbits, r.random
open_traces: list[str] = []


def trace() -> str:
    if not open_traces:
        open_traces.extend([f"{bits(128):032x}" for _ in range(8)] * 3)
    return open_traces.pop()


def ip() -> str:
    return f"10.{bits(3)}.{bits(6)}.{bits(8)}"


def user() -> str:
    return USERS[int(chance() ** 3 * len(USERS))]


def millis() -> int:
    return int(3 / (chance() + 0.002))


KINDS: list[tuple[str, Callable[[str], str]]] = [
    ("INFO", lambda n: f"GET /api/v2/{n}s/{bits(20)} from {ip()} returned 200 with {bits(14)} bytes in {millis()} ms"),
    ("DEBUG", lambda n: f"cache lookup for key {n}:{bits(18)} finished, shard {bits(4)}, age {bits(10)} s"),
    ("INFO", lambda n: f"saved {n} {bits(24)} for user={user()} in {millis()} ms trace_id={trace()}"),
    ("DEBUG", lambda n: f"connection pool of {n} database has {bits(5)} active and {bits(4)} idle connections"),
    ("INFO", lambda n: f"published {n} event to partition {bits(4)} at offset {bits(27)}"),
    ("INFO", lambda n: f"query on table {n}s returned {bits(7)} rows in {millis()} ms"),
    ("INFO", lambda n: f"session opened for user={user()} from {ip()} port {1024 + bits(15)}"),
    ("DEBUG", lambda n: f"heartbeat from {n} worker {bits(6)} received, queue depth {bits(8)}"),
    ("INFO", lambda n: f"POST /api/v2/{n}s from {ip()} accepted with body of {bits(12)} bytes"),
    ("WARN", lambda n: f"slow {n} request took {1000 + bits(12)} ms, the budget is 1000 ms trace_id={trace()}"),
    ("INFO", lambda n: f"uploaded /var/spool/{n}s/{bits(32):08x}.pdf with checksum {bits(64):016x}"),
    ("WARN", lambda n: f"retrying call to {n} service at {ip()}:8443, attempt {1 + bits(2)} of 5"),
    ("INFO", lambda n: f"garbage collection freed {bits(10)} MB in {chance() * 40:.2f} ms"),
    ("INFO", lambda n: f"scheduled {n} job {bits(32):08x}-{bits(16):04x}-4a1c-9d2e-{bits(48):012x} to run later"),
    ("WARN", lambda n: f"rate limit reached for client {ip()}, dropped {bits(6)} {n} requests"),
    ("ERROR", lambda n: f"could not validate {n} {bits(24)}: checksum mismatch at byte {bits(11)}"),
    ("INFO", lambda n: f"reloaded {n} configuration, revision {bits(12)}"),
    ("ERROR", lambda n: f"timeout after {5000 + bits(6)} ms while waiting for {n} lock trace_id={trace()}"),
    ("WARN", lambda n: f"disk /dev/nvme{bits(2)}n1 is {80 + bits(4)}% full"),
    ("ERROR", lambda n: f"connection to {ip()}:5432 was reset while writing {n} batch {bits(16)}"),
    ("FATAL", lambda n: f"{n} worker {bits(6)} ran out of memory with {bits(13)} MB in use"),
]


def main(count: int) -> None:
    shapes = [(f"{level} [{noun}-service]", say, noun) for level, say in KINDS for noun in NOUNS]
    weights = list(itertools.accumulate(1 / (k + 1) ** 1.3 / (n + 1) for k in range(len(KINDS)) for n in range(8)))
    now, second, prefix = float(START), 0, ""
    for done in range(0, count, 10_000):
        lines = []
        for head, say, noun in r.choices(shapes, cum_weights=weights, k=min(10_000, count - done)):
            now += chance() * 2 * DAY_MILLIS / count
            whole, fraction = divmod(int(now), 1000)
            if whole != second:
                second, prefix = whole, time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(whole))
            lines.append(f"{prefix}.{fraction:03}Z {head} {say(noun)}\n")
        sys.stdout.write("".join(lines))


if __name__ == "__main__":
    main(int(sys.argv[1]))
