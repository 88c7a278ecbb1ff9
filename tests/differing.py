"""Runs a statement on smew and on a real server, through one client, and compares the text that each sent."""

import math
import re
from decimal import Decimal
from typing import Any, NamedTuple

import psycopg
import pymysql

NUMERIC = 1700
REAL_TYPES = {"postgresql": {700, 701}, "mysql": {4, 5}}


class Answer(NamedTuple):
    names: list[str]
    types: list[int]
    rows: list[tuple[Any, ...]]
    changed: tuple[int, ...] = ()
    error: str = ""
    places: tuple[int, ...] = ()


def ask(connection, sql):
    try:
        return (
            ask_postgres(connection, sql) if isinstance(connection, psycopg.Connection) else ask_mysql(connection, sql)
        )
    except (psycopg.Error, pymysql.Error) as error:
        assert not (connection.closed if isinstance(connection, psycopg.Connection) else not connection.open), sql
        return Answer([], [], [], error=str(error) or "failed")


def ask_postgres(connection, sql):
    cursor = connection.execute(sql, prepare=False)
    result, columns = cursor.pgresult, cursor.description or []
    rows = [tuple(result.get_value(row, i) for i in range(result.nfields)) for row in range(result.ntuples)]
    changed = (cursor.rowcount,) if sql.split()[0].upper() in ("INSERT", "UPDATE", "DELETE", "MERGE") else ()
    return Answer([c.name for c in columns], [c.type_code for c in columns], rows, changed)


def ask_mysql(connection, sql):
    connection.decoders, connection.use_unicode = {}, False
    with connection.cursor() as cursor:
        count = cursor.execute(sql)
        columns = cursor.description or []
        changed = (count,) if sql.split()[0].upper() in ("INSERT", "UPDATE", "DELETE", "REPLACE") else ()
        return Answer(
            [c[0] for c in columns],
            [c[1] for c in columns],
            list(cursor.fetchall()),
            changed,
            places=tuple(c[5] for c in columns),
        )


def same_cell(ours, theirs, slack):
    """A sum of doubles depends on the order of its terms. `slack` is None for any other type."""
    if ours is None or theirs is None or slack is None:
        return ours == theirs
    return ours == theirs or math.isclose(float(ours), float(theirs), rel_tol=1e-11, abs_tol=slack)


def difference(dialect, ours, theirs, is_ordered):
    """Empty if both answers are the same. MySQL's clients cannot tell its many codes for one type apart."""
    if theirs.error:
        return "" if ours.error else f"answered, where the server says {theirs.error}"
    if ours.names != theirs.names or ours.changed != theirs.changed:
        return f"{ours.names} {ours.changed} for {theirs.names} {theirs.changed}"
    if dialect == "postgresql" and ours.types != theirs.types:
        return f"types {ours.types} for {theirs.types}"
    reals = [code in REAL_TYPES[dialect] for code in theirs.types]
    # MariaDB shows some doubles with a fixed number of places. 31 or more means that it does not.
    places = theirs.places or [31] * len(reals)
    slacks = [max(1e-11, 0.51 * 10.0**-count) if real else None for real, count in zip(reals, places, strict=True)]

    def key(row):
        return [
            () if cell is None else (round(float(cell), 3) if real else cell,)
            for cell, real in zip(row, reals, strict=True)
        ]

    mine, wanted = (rows if is_ordered else sorted(rows, key=key) for rows in (ours.rows, theirs.rows))
    if len(mine) != len(wanted):
        return f"{len(mine)} rows for {len(wanted)}"
    return next(
        (f"{a} for {b}" for a, b in zip(mine, wanted, strict=True) if not all(map(same_cell, a, b, slacks))), ""
    )


def without_scale(answer):
    """Either of 2 and 2.00 may come first in a set operation, or stand for both."""
    is_numeric = [code == NUMERIC for code in answer.types]
    rows = [
        tuple(
            Decimal(cell.decode()) if cell and numeric else cell for cell, numeric in zip(row, is_numeric, strict=True)
        )
        for row in answer.rows
    ]
    return answer._replace(rows=rows)


def compare(dialect, smew, server, statements):
    """Gives what differed, what smew alone refused, and how many statements the server answered."""
    different, refused, answered = [], [], 0
    for sql, is_ordered in statements:
        theirs, ours = ask(server, sql), ask(smew, sql)
        answered += not theirs.error
        if re.search(r"\b(UNION|INTERSECT|EXCEPT)\b.*ORDER BY", sql):
            theirs, ours = without_scale(theirs), without_scale(ours)
        if ours.error and not theirs.error:
            refused.append(f"{sql}\n    {ours.error}")
        elif found := difference(dialect, ours, theirs, is_ordered):
            different.append(f"{sql}\n    {found}")
    return different, refused, answered
