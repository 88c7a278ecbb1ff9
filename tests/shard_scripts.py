"""Runs a file of tests/shard_scripts/ through smew and on one whole server. A line is a statement, and may end in
`-- with [values]`. The two must agree on the error's code, or on the row count, the columns' names and types and the
text of every value; and after a write, on what the tables hold. A line after `-- direct:` goes straight to every
database, and one that ends in `-- refused: words` must fail with those words and is not sent to the whole server."""

import ast
import re
from pathlib import Path

from merging import FAILURES, Twins
from psycopg.types.string import TextLoader
from sharding import code_of

MAPS = [
    *("users:id:s1,s2,s3", "orders:user_id:s1,s2,s3", "odd:id:s1,s2,s3", "visits:user_id:s3,s1", "countries:s2"),
    *("items:id:range:100=s1,200=s2,300=s3", "stock:region:list:eu=s1,us=s2,asia=s3"),
]
FIRST_OWN_OID, TEXT, TSVECTOR = 16384, 25, 3614
MYSQL_KINDS = [(1, 2, 3, 8, 9), (7, 12), (15, 245, *range(249, 255))]  # integers, instants and texts


def keep_text(connection):
    if hasattr(connection, "decoders"):
        connection.decoders = {}
        return
    for info in connection.adapters.types:
        for oid in info.oid, info.array_oid:
            connection.adapters.register_loader(oid, TextLoader)


def kind_of(code, is_mysql):
    """A type as far as drivers tell it from others. The oid of a type of the users differs from server to server."""
    if is_mysql:
        return next((kind for kind in MYSQL_KINDS if code in kind), code)
    return TEXT if code >= FIRST_OWN_OID or code == TSVECTOR else code


def outcome(connection, sql, values=None):
    with connection.cursor() as cursor:
        try:
            cursor.execute(sql, values)
        except FAILURES as error:
            return {"error": code_of(error)}, str(error)
        if not cursor.description:
            return {"count": max(cursor.rowcount, 0)}, ""
        rows = list(cursor.fetchall())
        is_ordered = re.search(r"ORDER BY (\([^()]*\)|[^()])*$|^INSERT.*VALUES", sql)
        columns = [(column[0], kind_of(column[1], hasattr(connection, "decoders"))) for column in cursor.description]
        return {"columns": columns, "rows": rows if is_ordered else sorted(rows, key=repr)}, ""


def compare(twins, sql, values=None):
    (ours, message), (theirs, their_message) = (outcome(c, sql, values) for c in (twins.ours, twins.theirs))
    if ours == theirs:
        return None
    if ours.keys() == theirs.keys() == {"columns", "rows"}:
        part = "columns" if ours["rows"] == theirs["rows"] else "rows"
        mine, other = ours[part], theirs[part]
        ours, theirs = [x for x in mine if x not in other] or mine, [x for x in other if x not in mine] or other
    return f"{sql}\n    ours {ours} {message}\n    theirs {theirs} {their_message}"


def differences(smew, server, database=""):
    with Twins(smew, server, MAPS, database=database) as twins:
        keep_text(twins.ours)
        keep_text(twins.theirs)
        for line in (Path(__file__).with_suffix("") / f"{server.dialect}.sql").read_text().splitlines():
            sql, _, note = line.partition(" -- ")
            if line.startswith("-- direct:"):
                for each in twins.whole, *twins.shards:
                    each.run(line.removeprefix("-- direct:"))
            elif note.startswith("refused: "):
                if note.removeprefix("refused: ") not in (found := outcome(twins.ours, sql))[1]:
                    yield f"{sql}\n    was not refused so: {found}"
            elif not line.startswith("--"):
                values = ast.literal_eval(note.removeprefix("with ")) if note else None
                written = re.search(r"\b(?:INTO|UPDATE|DELETE (?:\w+ )?FROM) \W?(\w+)", sql)
                found = compare(twins, sql, values)
                if (
                    not found
                    and written
                    and any(text.startswith(f"{written[1]}:") for text in MAPS)
                    and "now(" not in sql
                ):
                    found = (after := compare(twins, f"SELECT * FROM {written[1]}")) and f"after {sql}: {after}"
                if found:
                    yield found
