"""The rules of loading, written again in plain Python, to hold the real thing against.

A document is made of None, bool, str, list, Number and Object, which keep what Python's own types would lose:
a number's literal, and a key that comes twice.
"""

import datetime
import functools
import json
import math
import re
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

NUMBERS = ["BIGINT", "DECIMAL(38,0)", "DOUBLE"]
TIMES = ["DATE", "TIMESTAMP", "TIMESTAMP_NS"]
TIME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d(?::?[0-5]\d)?)?)?", re.ASCII)
EPOCH = datetime.datetime(1970, 1, 1)
FIRST_NS, LAST_NS = -106751 * 86400 * 10**9, 2**63 - 2000


class Number(NamedTuple):
    literal: str


class Object(NamedTuple):
    members: list


class Text(str):
    """A string that is stored as one, even if it looks like a time."""


parse = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=Number, object_pairs_hook=Object).decode


@functools.lru_cache(4096)
def nanoseconds(text):
    """Since 1970, or None if the text is no real time."""
    if not (found := TIME.fullmatch(text)):
        return None
    try:
        local = datetime.datetime.fromisoformat(f"{found[1]}T{found[2] or '00:00:00'}{found[4] or 'Z'}")
    except ValueError:
        return None
    since = local.replace(tzinfo=None) - EPOCH - local.utcoffset()
    return (since.days * 86400 + since.seconds) * 10**9 + int((found[3] or "").ljust(9, "0"))


def is_integer(number):
    return number.literal.lstrip("-").isdigit()


def is_rounded(value):
    """Whether it is, or holds, a number with more digits than a double gives back."""
    if isinstance(value, list):
        return any(map(is_rounded, value))
    if not isinstance(value, Number) or is_integer(value):
        return False
    exact = Decimal(value.literal)
    digits = "".join(map(str, exact.as_tuple().digits)).strip("0")
    return exact.is_finite() and (len(digits) > 17 or bool(digits) and float(exact) == 0)


def scalar_type(value):
    if isinstance(value, bool):
        return "BOOLEAN"
    if isinstance(value, Number):
        if is_integer(value):
            size = int(value.literal)
            return "BIGINT" if -(2**63) <= size < 2**63 else "DECIMAL(38,0)" if abs(size) < 10**38 else "VARCHAR"
        return "VARCHAR" if math.isinf(float(value.literal)) and "Inf" not in value.literal else "DOUBLE"
    if isinstance(value, Text) or (instant := nanoseconds(value)) is None:
        return "VARCHAR"
    if instant % 1000:
        return "TIMESTAMP_NS" if FIRST_NS <= instant <= LAST_NS else "VARCHAR"
    return "DATE" if len(value) == 10 else "TIMESTAMP"


def scalars_type(values):
    types = set(map(scalar_type, values))
    for ladder in (NUMBERS, TIMES):
        if types <= set(ladder):
            widest = max(types, key=ladder.index)
            if widest == "DOUBLE" and any(is_integer(v) and abs(int(v.literal)) > 2**53 for v in values):
                return "VARCHAR"
            if widest == "TIMESTAMP_NS" and not all(FIRST_NS <= nanoseconds(v) <= LAST_NS for v in values):
                return "VARCHAR"
            return widest
    return "BOOLEAN" if types == {"BOOLEAN"} else "VARCHAR"


def column_type(values):
    shapes = set(map(type, values))
    if not shapes & {list, Object}:
        return scalars_type(values) if values else "VARCHAR"
    if shapes != {list}:
        return "JSON"
    elements = [element for value in values for element in value if element is not None]
    if all(isinstance(element, str) for element in elements):
        return "VARCHAR[]"
    if set(map(type, elements)) not in ({bool}, {Number}):
        return "JSON"
    return (scalars_type(elements) + "[]").replace("VARCHAR[]", "JSON")


def number_text(number):
    if is_integer(number):
        return str(int(number.literal))
    if scalar_type(number) == "VARCHAR" or is_rounded(number):
        return number.literal
    return json.dumps(float(number.literal)).removesuffix(".0")


def meaning(value):
    """What a JSON value says, whatever its spelling."""
    if isinstance(value, Number):
        if is_integer(value):
            return ("number", int(value.literal))
        exact = Decimal(number_text(value))
        return ("number", exact if exact.is_finite() else str(exact))
    if isinstance(value, Object):
        return ("object", [(key, meaning(member)) for key, member in value.members])
    return list(map(meaning, value)) if isinstance(value, list) else value


def convert(value, to):
    """The value as a column of the type holds it."""
    if value is None or to == "JSON":
        return value
    if to.endswith("[]"):
        return [convert(element, to[:-2]) for element in value]
    if to == "VARCHAR":
        return Text(
            number_text(value) if isinstance(value, Number) else value if isinstance(value, str) else json.dumps(value)
        )
    if to == "DOUBLE":
        return Number(json.dumps(float(int(value.literal) if is_integer(value) else value.literal)))
    if to in TIMES[1:]:
        seconds, nanos = divmod(nanoseconds(value), 10**9)
        return (EPOCH + datetime.timedelta(seconds=seconds)).isoformat() + f".{nanos:09}".rstrip("0").rstrip(".") + "Z"
    return value


def leaves(value, depth, path=()):
    """An object's values that are not flattened further, with the keys that lead to each."""
    for key, member in value.members:
        if isinstance(member, Object) and member.members and len(path) + 1 < depth:
            yield from leaves(member, depth, (*path, key))
        else:
            yield (*path, key), member


def is_null(value):
    return value is None or (isinstance(value, Object) and not value.members)


def explode(value, keys, outers=()):
    """Rows, each an element and then the objects around it."""
    if not isinstance(value, Object):
        yield [Object([("value", value)])]
        return
    inner = [member for key, member in value.members if keys and key == keys[0] and member is not None]
    rest = Object([member for member in value.members if not keys or member[0] != keys[0]])
    if not inner:
        yield [rest, *outers]
    for member in inner:
        for element in member if isinstance(member, list) else [member]:
            yield from explode(element, keys[1:], (rest, *outers))


def place(parts, depth):
    """A row's leaves, each with whether it keeps its field or is displaced."""
    cells, hidden_keys, hidden_names = [], set(), set()
    for part in parts:
        own = [(".".join(path), path, value) for path, value in leaves(part, depth)]
        last = {name: i for i, (name, path, _) in enumerate(own) if path[0] not in hidden_keys}
        for i, (name, path, value) in enumerate(own):
            keeps = last.get(name) == i and name not in hidden_names
            if keeps or not is_null(value):
                cells.append((name, path, value, keeps))
        hidden_keys |= {key for key, _ in part.members}
        hidden_names |= last.keys()
    return cells


def outermost_map(name, maps):
    return min((m for m in maps if name == m or name.startswith(m + ".")), key=len, default=None)


class Table:
    """A row is a dict by dotted name. Its "_extra", and each map, is a list of names with values."""

    EXTRA = ("_extra",)  # a key that no dotted name can equal

    def __init__(self, depth=16):
        self.depth, self.types, self.maps, self.rows = depth, {}, set(), []

    def load(self, records, keys=()):
        rows = [place(parts, self.depth) for record in records for parts in explode(record, keys)]
        paths = dict.fromkeys(path for row in rows for _, path, _, _ in row)
        members = defaultdict(set)
        for path in paths:
            for i in range(1, len(path)):
                members[".".join(path[:i])].add(path[i])
        self.maps |= {name for name, seen in members.items() if len(seen) > 256}
        homes = {name: outermost_map(name, self.maps) for name in map(".".join, paths)}
        objects = {name[: dot.start()] for name in [*homes, *self.types] for dot in re.finditer(r"\.", name)}

        values, was_empty_object = defaultdict(list), set()
        for row in rows:
            for name, _, value, keeps in row:
                found = values[homes[name] or name]
                if keeps and not is_null(value):
                    found.append(value)
                elif keeps and value is not None:
                    was_empty_object.add(name)
        nulls = {name for row in rows for name, _, value, keeps in row if keeps and value is None}
        for name, found in values.items():
            if name in self.maps:
                self.types[name] = "JSON"
            elif found or name in self.types or (name in nulls and name not in was_empty_object):
                self.widen(name, found)
        for name in objects & (self.types.keys() - self.maps):
            if not values.get(name) and not any(name in row for row in self.rows):
                del self.types[name]
        self.rows += [self.store(row, homes) for row in rows]

    def widen(self, name, values):
        rows = [row for row in self.rows if name in row]
        before = self.types.get(name)
        stored = [row[name] for row in rows]
        if stored and before == "JSON":
            return
        self.types[name] = column_type(stored + values)
        if stored and before in TIMES and self.types[name] in TIMES:
            self.types[name] = max(before, self.types[name], key=TIMES.index)
        for row in rows:
            row[name] = convert(row[name], self.types[name])

    def store(self, cells, homes):
        row, extra = {}, []
        for name, _, value, keeps in cells:
            if keeps and homes[name] not in (None, name):
                row.setdefault(homes[name], []).append((name, value))
            elif keeps and not is_null(value):
                row[name] = convert(value, self.types[name])
            if not keeps or (not homes[name] and self.types.get(name, "").startswith("DOUBLE") and is_rounded(value)):
                extra.append((name, value))
        return {**row, self.EXTRA: extra} if extra else row

    def column_names(self):
        taken = {"_extra"}
        for name in self.types:
            natural = ("_empty" if name[:1] in ("", ".") else "") + name.replace("\0", "\\u0000")
            choices = (f"{natural}_{i}" if i else natural for i in range(len(taken) + 1))
            chosen = next(choice for choice in choices if choice.encode().lower().decode() not in taken)
            taken.add(chosen.encode().lower().decode())
            yield chosen

    def check(self, smew, table):
        """Holds smew's table to this one: names, order, types, and every cell."""
        described = smew.rows(f"SELECT column_name, column_type FROM (DESCRIBE {table})")
        expected = [list(column) for column in zip(self.column_names(), self.types.values(), strict=True)]
        assert [column for column in described if column[0] != "_extra"] == expected
        assert (len(described) > len(expected)) == (not expected or any(self.EXTRA in row for row in self.rows))
        fields = dict(zip(self.column_names(), self.types, strict=True)) | {"_extra": self.EXTRA}

        rows = defaultdict(dict)
        count, cells = read_cells(smew, table, described)
        for number, index, text in cells:
            rows[number][fields[described[index][0]]] = text
        assert count == len(self.rows)
        for number, row in enumerate(self.rows):
            assert rows[number].keys() == row.keys(), f"row {number}"
            for name, value in row.items():
                self.check_cell(name, value, rows[number][name])

    def check_cell(self, name, value, text):
        if name == self.EXTRA:
            grouped = defaultdict(list)
            for key, member in value:
                grouped[key].append(member)
            found, value = parse(text), Object([(k, v[0] if len(v) == 1 else v) for k, v in grouped.items()])
        elif name in self.maps:
            members = leaves(parse(text), self.depth - name.count(".") - 1)
            found, value = Object([(".".join((name, *path)), member) for path, member in members]), Object(value)
        elif self.types[name] == "VARCHAR":
            found = text
        else:
            found = read_text(text, self.types[name])
        assert meaning(found) == meaning(value), f"{name!r} is {text!r}"


def read_text(text, of_type):
    if text is None or of_type in ("VARCHAR", "DATE"):
        return text
    if of_type.endswith("[]"):
        return [read_text(element, of_type[:-2]) for element in json.loads(text)]
    if of_type in TIMES:
        return text.replace(" ", "T") + "Z"
    return parse(text.replace("nan", "NaN").replace("inf", "Infinity") if of_type == "DOUBLE" else text)


def read_cells(smew, table, described):
    """The number of rows, and each cell that is not NULL as its row, its column and its text."""
    texts = ", ".join(
        f'to_json(#{i + 1}::VARCHAR[])::VARCHAR AS "{i}"' if of_type.endswith("[]") else f'#{i + 1}::VARCHAR AS "{i}"'
        for i, (_, of_type) in enumerate(described)
    )
    script = f"""SELECT count(*) FROM {table};
        SELECT n, name::INTEGER, value FROM (
            UNPIVOT (SELECT row_number() OVER () - 1 AS n, {texts} FROM {table}) ON COLUMNS(* EXCLUDE n))"""
    lines = smew.run("sql", "--format", "ndjson", stdin=script).stdout.split("\n")
    (count,), *cells = (json.loads(line).values() for line in lines if line)
    return count, cells
