"""tests/drivers/sql_session.c for stock DuckDB with smew's extension: stock_session.py DATABASE EXTENSION

It has its own process, so that a crash or a hang at exit fails one test. "@close" closes the database, and leaves
the process running; "@threads N SQL" runs a statement on that many connections at once, with $i for each one's number.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb

NESTED = {"list", "array", "struct", "map"}


def run(connection, sql):
    relation = connection.sql(sql)
    if relation is None:
        return {"rows": [], "columns": 0}
    kinds = enumerate(relation.types, 1)
    texts = [f"to_json(#{i})::VARCHAR" if kind.id in NESTED else f"#{i}::VARCHAR" for i, kind in kinds]
    return {"rows": relation.project(", ".join(texts)).fetchall(), "columns": len(texts)}


def answer(connection, sql):
    if sql == "@close":
        connection.close()
        return {"rows": []}
    if not sql.startswith("@threads "):
        return run(connection, sql)
    _, count, sql = sql.split(" ", 2)

    def one(i):
        with connection.cursor() as own:
            return own.execute(sql.replace("$i", str(i))).fetchone()

    with ThreadPoolExecutor(int(count)) as pool:
        return {"rows": list(pool.map(one, range(int(count))))}


def main(database, extension):
    config = {"allow_unsigned_extensions": True, "autoinstall_known_extensions": False}
    connection = duckdb.connect(database, config=config)
    connection.load_extension(extension)
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    statement = bytearray()
    while byte := sys.stdin.buffer.read(1):
        if byte != b"\0":
            statement += byte
            continue
        try:
            reply = answer(connection, statement.decode())
        except duckdb.Error as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
        statement.clear()


if __name__ == "__main__":
    main(*sys.argv[1:])
