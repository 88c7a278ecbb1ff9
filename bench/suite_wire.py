"""smew's PostgreSQL and MySQL listeners beside the real servers: a million rows, and a prepared point query.

SMEW_BENCH_WIRE=mysql or postgresql runs one half.
"""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from databases import Database, MariaDB, Postgres
from measure import Bench
from suite_serve import TOKEN, serving

ROWS = 1_000_000
TABLE = "CREATE TABLE points (id bigint PRIMARY KEY, name varchar(40), amount double precision, seen {}, status int)"
# Every engine reads this alike, given a source of the numbers n and its own way to add seconds to a time.
FILL = """INSERT INTO points SELECT n, concat('customer-', n % 100003 * 7919 % 100003),
    (n % 9973) * 0.25, {at}, 200 + n % 5
    FROM {numbers}"""
SERIES = {"at": "TIMESTAMP '2026-01-01' + n * INTERVAL '1 second'", "numbers": f"generate_series(0, {ROWS - 1}) s(n)"}
SEQUENCE = {
    "at": "TIMESTAMP '2026-01-01 00:00:00' + INTERVAL n SECOND",
    "numbers": f"(SELECT seq AS n FROM seq_0_to_{ROWS - 1}) s",
}


def fill(real: Database) -> None:
    if real.dialect == "mysql":
        real.run(TABLE.format("datetime"), FILL.format(**SEQUENCE))
    else:
        real.run(TABLE.format("timestamp"), FILL.format(**SERIES), "VACUUM ANALYZE points")


def stream(url: str, output: Path, query: str = "SELECT * FROM points") -> float:
    """The seconds that the dialect's own program takes to write every row to a file."""
    at = urlsplit(url)
    command = [Postgres.program("psql"), "--no-psqlrc", "--no-align", "--tuples-only", "-c", query, url]
    if at.scheme == "mysql":
        login = [f"-h{at.hostname}", f"-P{at.port}", f"-u{at.username}", f"-p{at.password}", at.path[1:]]
        command = ["mariadb", "--no-defaults", "--quick", "--batch", "--skip-column-names", *login, "-e", query]
    with output.open("wb") as out:
        started = time.perf_counter()
        subprocess.run(command, stdout=out, check=True)
        return time.perf_counter() - started


def peak_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def compare(bench: Bench, port: str, pid: int, real: Database, peer: str, copy: Path, read_token: str) -> None:
    database = "main" if real.dialect == "mysql" else "smew"
    ours, reader = (f"{real.dialect}://smew:{token}@127.0.0.1:{port}/{database}" for token in (TOKEN, read_token))
    outputs = {ours: copy.with_name("ours.txt"), real.url: copy.with_name("theirs.txt")}
    rounds = [[stream(url, path) for url, path in outputs.items()] for _ in range(bench.rounds + 1)][1:]
    if len({path.read_bytes() for path in outputs.values()}) != 1:
        raise SystemExit(f"smew and {peer} sent different rows")
    mine, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    before = peak_mb(pid)
    stream(ours, Path(os.devnull), "SELECT p.* FROM points p, (SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3) n")
    growth = peak_mb(pid) - before
    output = bench.run([bench.smew.with_name("bench_point_query"), str(ROWS), copy, ours, reader, real.url])[1]
    engine, point, read_point, peer_point = map(int, output.split())

    print(f"\n| {real.dialect} | A million rows, s | Point query, µs |\n| --- | ---: | ---: |")
    print(f"| smew | {mine:.2f} | {point} |\n| smew, read token | | {read_point} |")
    print(f"| {peer} | {theirs:.2f} | {peer_point} |\n| DuckDB's C API | | {engine} |\n")
    bench.target(f"a million rows, times as fast as {peer}", theirs / mine, at_least=1)
    bench.target("MB that the server's peak grows by for three times the rows", growth, at_most=20)
    bench.target("µs that a point query adds to DuckDB's", point - engine, at_most=150)


def run(bench: Bench) -> None:
    wanted = os.environ.get("SMEW_BENCH_WIRE", "postgresql mysql").split()
    peers = [
        ("PostgreSQL", Postgres("--shared_buffers=256MB"), "postgres"),
        ("MariaDB", MariaDB("--innodb-buffer-pool-size=256M"), "mysql"),
    ]
    with tempfile.TemporaryDirectory(dir=bench.data) as folder:
        db = f"{folder}/smew.duckdb"
        bench.run([bench.smew, "--db", db, "sql", f"{TABLE.format('timestamp(0)')}; {FILL.format(**SERIES)}"])
        copy = Path(shutil.copy(db, f"{folder}/copy.duckdb"))
        create = [str(bench.smew), "--db", db, "token", "create", "reader", "--rights", "read"]
        read_token = subprocess.run(create, capture_output=True, text=True, check=True).stdout.strip()
        for name, peer, listener in peers:
            if peer.dialect in wanted:
                with peer, serving(bench, listener=listener, db=db) as (port, pid):
                    real = peer.database()
                    fill(real)
                    compare(bench, port, pid, real, name, copy, read_token)
