"""Runs statements in a peer, in the current folder, and prints the wall and CPU seconds that they took."""

import sys
import time
from collections.abc import Callable
from typing import Any


def duckdb_runner() -> Callable[[list[str]], None]:
    import duckdb

    def run(statements: list[str]) -> None:
        unsigned = "true" if "smew.duckdb_extension" in statements[0] else "false"
        config: dict[str, Any] = {"autoinstall_known_extensions": "false", "allow_unsigned_extensions": unsigned}
        with duckdb.connect("peer.duckdb", config=config) as connection:
            for statement in statements:
                connection.execute(statement)

    return run


def clickhouse_runner() -> Callable[[list[str]], None]:
    from chdb import session

    connection = session.Session("peer.chdb")
    connection.query("CREATE DATABASE bench")

    def run(statements: list[str]) -> None:
        for statement in statements:
            connection.query(statement)

    return run


def main() -> None:
    run = {"duckdb": duckdb_runner, "clickhouse": clickhouse_runner}[sys.argv[1]]()
    wall, cpu = time.perf_counter(), time.process_time()
    run(sys.argv[2:])
    print(time.perf_counter() - wall, time.process_time() - cpu)


if __name__ == "__main__":
    main()
