"""A filter before and after raw_optimize, a GROUP BY before and after raw_project, and what observing costs."""

from measure import Bench

FILTER = "FROM events WHERE session = '1e2feb89414c343c'"  # the first record's
GROUPS = 'SELECT service, "http.status", count(*), max("http.duration_ms") FROM events GROUP BY ALL'
POINT = 'SELECT "http.status", "user.plan" FROM events WHERE id = 4242'


def show(what: str, before: float, after: float, call: float) -> None:
    print(f"| {what} | {before * 1000:.2f} | {after * 1000:.2f} | {call:.2f} |", flush=True)


def adapt(bench: Bench, engine: str) -> None:
    bench.clear()
    bench.run_smew("ingest", bench.workload("events"), "--table", "events", "--engine", engine)
    print(f"\n| events, {engine} engine | Before, ms | After, ms | The call, s |\n| --- | ---: | ---: | ---: |")
    gains = {}
    for what, query, function in ("Selective filter", FILTER, "raw_optimize"), ("GROUP BY", GROUPS, "raw_project"):
        before = bench.query_seconds(query, 20)
        call = bench.run_smew("sql", f"CALL {function}('events')").wall
        after = bench.query_seconds(query, 60)
        show(f"{what}, {function}", before, after, call)
        gains[function] = before / after
    print()
    for function, gain in gains.items():
        bench.target(f"times as fast after {function}", gain, at_least=2)


def overheads(bench: Bench) -> None:
    bench.clear()
    bench.run_smew(
        "sql", 'CREATE TABLE events AS SELECT i AS id, i AS "http.status", i AS "user.plan" FROM range(9999) r(i)'
    )
    unobserved = bench.query_seconds(POINT, 500, "SET smew_observe = false;")
    observed = bench.query_seconds(POINT, 500, "SET smew_observe = true;")
    unquoted = bench.query_seconds(POINT.replace('"', ""), 200, "SET smew_observe = true;")
    print("\n| A point query | ms |\n| --- | ---: |")
    for what, seconds in ("Not observed", unobserved), ("Observed", observed), ("With no quotes", unquoted):
        print(f"| {what} | {seconds * 1000:.3f} |")
    print()
    bench.target("time when observed, as a multiple", observed / unobserved, at_most=1.1)


def run(bench: Bench) -> None:
    for engine in ("duckdb", "parquet"):
        adapt(bench, engine)
    overheads(bench)
