"""`smew arweave` beside plain DuckDB SQL over the same exports: 5 million transactions with 25 million tags."""

import base64
import hashlib
import http.client
import json
import os
import random
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from measure import Bench

PARTITIONS, HEIGHTS, ROWS_PER_HEIGHT = 50, 1000, 100
ROWS = PARTITIONS * HEIGHTS * ROWS_PER_HEIGHT
OWNERS, DRIVES = 100_000, 500_000
PAGE = 10

QUERY = """query ($ids: [ID!], $owners: [String!], $tags: [TagFilter!]) {
  transactions(ids: $ids, owners: $owners, tags: $tags) { pageInfo { hasNextPage } edges { cursor node {
    id owner { address } data { size type } block { height timestamp } tags { name value } } } } }"""


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def generate(folder: Path) -> None:
    """Each height has one bundle and its items. Owners and drives are spread evenly over all heights."""
    con = duckdb.connect()
    con.execute("CREATE MACRO digest(text) AS unhex(sha256(text))")
    for low in range(0, PARTITIONS * HEIGHTS, HEIGHTS):
        high = low + HEIGHTS - 1
        con.execute(f"""CREATE OR REPLACE TABLE t AS SELECT n, digest('tx' || n) AS id,
            (n // {ROWS_PER_HEIGHT})::UBIGINT AS height, n % {ROWS_PER_HEIGHT} > 0 AS is_data_item,
            ['image/png', 'application/json', 'text/plain'][1 + n % 3] AS content_type
            FROM range({low * ROWS_PER_HEIGHT}, {(high + 1) * ROWS_PER_HEIGHT}) r(n) ORDER BY height, id""")
        tables = {
            "blocks": f"""SELECT digest('b' || h) || unhex(md5('b' || h)) AS indep_hash, h::UBIGINT AS height,
                digest('b' || h - 1) || unhex(md5('b' || h - 1)) AS previous_block,
                1600000000 + 120 * h AS block_timestamp
                FROM range({low}, {high + 1}) r(h)""",
            "transactions": f"""SELECT id, (1700000000 + n)::UBIGINT AS indexed_at,
                0::USMALLINT AS block_transaction_index,
                is_data_item, ''::BLOB AS target, NULL::DECIMAL(20,0) AS quantity, NULL::DECIMAL(20,0) AS reward,
                digest('anchor' || n) AS anchor, hash(n) % 1000000 AS data_size, content_type, height,
                digest('owner' || hash(n, 1) % {OWNERS}) AS owner_address,
                if(is_data_item, digest('tx' || height * {ROWS_PER_HEIGHT}), NULL) AS parent,
                514::UBIGINT AS owner_offset, 512::UINTEGER AS owner_size, NULL::BLOB AS owner,
                2::UBIGINT AS signature_offset, 512::UINTEGER AS signature_size,
                1::UINTEGER AS signature_type FROM t""",
            "tags": f"""SELECT height, id, unnest(range(5))::USMALLINT AS tag_index,
                encode(unnest(['Content-Type', 'App-Name', 'App-Version', 'Unix-Time', 'Drive-Id'])) AS tag_name,
                encode(unnest([content_type, 'app-' || hash(n, 2) % 8, '1.' || hash(n, 3) % 20,
                    (1700000000 + n)::VARCHAR, md5('drive' || hash(n, 4) % {DRIVES})])) AS tag_value FROM t""",
        }
        for table, rows in tables.items():
            path = folder / table / "data" / f"height={low}-{high}" / f"{table}_{low}_{high}_1.parquet"
            path.parent.mkdir(parents=True)
            con.sql(rows).write_parquet(str(path), compression="zstd")


@contextmanager
def serving(bench: Bench, exports: Path) -> Iterator[http.client.HTTPConnection]:
    """Gives a connection once the index is complete."""
    command = [str(bench.smew), "--db", "index.duckdb", "arweave", "--parquet", str(exports), "--http", "127.0.0.1:0"]
    started, port = time.perf_counter(), 0
    with subprocess.Popen(command, cwd=bench.scratch, stderr=subprocess.PIPE, text=True) as server:
        for line in server.stderr or ():
            if found := re.search(r"127\.0\.0\.1:(\d+)", line):
                port = int(found[1])
            if "indexing_" in line:
                break
        print(f"- Building the index: {time.perf_counter() - started:.1f} s", flush=True)
        try:
            yield http.client.HTTPConnection("127.0.0.1", port)
        finally:
            server.terminate()


def ask_smew(link: http.client.HTTPConnection, variables: dict[str, object]) -> list[bytes]:
    link.request(
        "POST", "/graphql", json.dumps({"query": QUERY, "variables": variables}), {"Content-Type": "application/json"}
    )
    edges = json.loads(link.getresponse().read())["data"]["transactions"]["edges"]
    return [base64.urlsafe_b64decode(edge["node"]["id"] + "=") for edge in edges]


def ask_duckdb(con: duckdb.DuckDBPyConnection, condition: str, values: list[bytes]) -> list[bytes]:
    """It finds the page, and is spared fetching the rows' tags and blocks."""
    rows = con.execute(
        f"""SELECT id, owner_address, data_size, content_type, height FROM transactions t WHERE {condition}
        ORDER BY height DESC, block_transaction_index DESC, is_data_item DESC, id DESC LIMIT {PAGE + 1}""",
        values,
    ).fetchall()
    return [row[0] for row in rows[:PAGE]]


Case = tuple[dict[str, object], str, list[bytes]]


def by_key(argument: str, column: str, value: bytes) -> Case:
    return {argument: [base64.urlsafe_b64encode(value).decode()]}, f"{column} = ?", [value]


def by_tag(name: str, value: str) -> Case:
    exists = "EXISTS (FROM tags g WHERE g.height = t.height AND g.id = t.id AND tag_name = ? AND tag_value = ?)"
    return {"tags": [{"name": name, "values": [value]}]}, exists, [name.encode(), value.encode()]


def compare(
    link: http.client.HTTPConnection, con: duckdb.DuckDBPyConnection, make: Callable[[], Case], peer_runs: int
) -> list[float]:
    """Milliseconds: p50 and p99 of smew, and then of the peer. Every question is a new one."""
    times: list[list[float]] = [[], []]
    for run in range(200):
        variables, condition, values = make()
        started = time.perf_counter()
        ours = ask_smew(link, variables)
        middle = time.perf_counter()
        times[0].append(middle - started)
        if run < peer_runs:
            theirs = ask_duckdb(con, condition, values)
            times[1].append(time.perf_counter() - middle)
            if ours != theirs:
                raise SystemExit(f"smew and DuckDB differ on {variables}")
    return [1000 * figure for t in times for figure in (statistics.median(t), sorted(t)[len(t) * 99 // 100])]


def run(bench: Bench) -> None:
    exports = bench.data / "arweave"
    if not exports.exists():
        generate(bench.scratch / "exports")
        (bench.scratch / "exports").rename(exports)
    con = duckdb.connect()
    con.execute("SET parquet_metadata_cache = true; SET enable_progress_bar = false")
    for table in "transactions", "tags":
        con.read_parquet(f"{exports}/{table}/data/*/*.parquet", hive_partitioning=False).create_view(table)
    rng = random.Random(1)
    cases: dict[str, tuple[Callable[[], Case], int]] = {
        "By id": (lambda: by_key("ids", "id", digest(f"tx{rng.randrange(ROWS)}")), 10),
        "By owner": (lambda: by_key("owners", "owner_address", digest(f"owner{rng.randrange(OWNERS)}")), 10),
        "By a rare tag": (lambda: by_tag("Drive-Id", hashlib.md5(b"drive%d" % rng.randrange(DRIVES)).hexdigest()), 10),
        "The newest page": (lambda: ({}, "true", []), 1),
        "By a common tag": (lambda: by_tag("App-Name", f"app-{rng.randrange(8)}"), 1),
    }
    with serving(bench, exports) as link:
        figures = {name: compare(link, con, make, 3 * bench.rounds) for name, (make, _) in cases.items()}
    size = sum(path.stat().st_size for path in exports.rglob("*.parquet"))
    index_size = os.path.getsize(bench.scratch / "index.duckdb")
    print(f"- The index: {index_size / 1e6:.0f} MB, beside {size / 1e6:.0f} MB of exports")
    print("\n| Milliseconds | smew p50 | p99 | DuckDB p50 | p99 |\n| --- | ---: | ---: | ---: | ---: |")
    for name, row in figures.items():
        print(f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in row) + " |")
    print()
    for name, (_, goal) in cases.items():
        bench.target(f"{name}, times as fast", figures[name][2] / figures[name][0], at_least=goal)
