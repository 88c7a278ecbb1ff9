"""sysbench's point selects through smew to three shards, beside the same straight to one table on that server."""

import re
import statistics
import subprocess
from collections.abc import Sequence

from databases import DatabaseServer, MariaDB, Postgres
from measure import Bench
from suite_serve import TOKEN, serving

ROWS = 30_000
SECONDS = 2
THREADS = (1, 4)


def sysbench(driver: str, port: int, password: str, database: str, *words: str) -> str:
    login = {"host": "127.0.0.1", "port": port, "user": "smew", "password": password, "db": database}
    command = ["sysbench", "oltp_point_select", f"--db-driver={driver}", f"--table-size={ROWS}", "--auto-inc=off"]
    command += [f"--{driver}-{name}={value}" for name, value in login.items()]
    done = subprocess.run([*command, "--rand-type=uniform", *words], text=True, capture_output=True)
    if done.returncode or "FATAL" in done.stdout:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout


def rate(target: tuple[str, int, str, str], threads: int) -> float:
    report = sysbench(*target, f"--threads={threads}", f"--time={SECONDS}", "run")
    return float(re.findall(r"queries: +\d+ +\(([\d.]+) per sec", report)[0])


def compare(bench: Bench, name: str, targets: Sequence[tuple[str, int, str, str]]) -> None:
    for threads in THREADS:
        rounds = [[rate(target, threads) for target in targets] for _ in range(min(bench.rounds, 3))]
        direct, through = (statistics.median(rates) for rates in zip(*rounds, strict=True))
        what = f"{name}, {threads} threads: {through:,.0f} a second through smew over {direct:,.0f} direct"
        bench.target(what, through / direct, at_least=0.5)


def run_on(bench: Bench, server: DatabaseServer, driver: str, listener: str) -> None:
    whole, shards = server.database(), [server.database() for _ in range(3)]
    options = [f"--backend={shard.url}?name=s{i + 1}" for i, shard in enumerate(shards)]
    with serving(bench, *options, "--shard=sbtest1:id:s1,s2,s3", listener=listener) as (port, _pid):
        direct = driver, whole.port, whole.password, whole.name
        through = driver, int(port), TOKEN, "main" if driver == "mysql" else "smew"
        for target in direct, through:
            sysbench(*target, "prepare")
        counts = [shard.run("SELECT count(*) FROM sbtest1")[0][0] for shard in shards]
        if sum(counts) != ROWS or not all(counts):
            raise RuntimeError(f"the shards hold {counts} rows")
        compare(bench, type(server).__name__, [direct, through])


def run(bench: Bench) -> None:
    with Postgres() as postgres:
        run_on(bench, postgres, "pgsql", "postgres")
    with MariaDB() as mariadb:
        run_on(bench, mariadb, "mysql", "mysql")
