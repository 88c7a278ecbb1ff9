"""Seeded random documents for model.py, and the ways in which people print them."""

import json
import os
import random

from model import Number, Object

# SMEW_SEEDS=100 searches further than a routine run has time for.
SEEDS = range(int(os.environ.get("SMEW_SEEDS", 3)))

KEYS = ["a", "A", "b", "a.b", "a_1", "id", "Id", "_extra", "value", "rowid", "é", "É", "x y", 'q"', "n\0", "", "_empty"]
KEYS += ["a_rather_long_key_that_goes_on", "a_rather_long_key_that_goes_off", "\\", "/*", "😀"]
PIECES = [
    "a",
    "text ",
    "é",
    "€",
    "😀",
    '"',
    "\\",
    "\n",
    "\t",
    "\0",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "//",
    "/*",
    "*/",
    "7",
]
PIECES += ['{"a":1}', "}{", "\u2028", "\x7f", "\ufeff", "x" * 40]


def digits(r, count):
    return r.choice(["", "-"]) + str(r.randrange(10 ** (count - 1), 10**count))


def date(r, years=(1700, 2250)):
    return f"{r.randint(*years):04}-{r.randint(1, 12):02}-{r.randint(1, 28):02}"


def time(r, places=(0, 6), years=(1700, 2250)):
    clock = f"{r.randrange(24):02}:{r.randrange(60):02}:{r.randrange(60):02}"
    fraction = "".join(r.choices("0123456789", k=r.randint(*places)))
    zone = r.choice(["", "Z", "Z", "+00:00", "-00", "+0530", "-11:45", "+14"])
    return date(r, years) + r.choice("T ") + clock + ("." + fraction if fraction else "") + zone


NUMBER_MAKERS = [
    lambda r: Number(str(r.randint(-99, 999))),
    lambda r: Number(r.choice([digits(r, r.randint(1, 15)), str(2**53), str(-(2**53)), str(10**15)])),
    lambda r: Number(r.choice([digits(r, 18), str(2**53 + 1), str(2**63 - 1), str(-(2**63))])),
    lambda r: Number(r.choice([digits(r, r.randint(20, 38)), str(2**63), "9" * 38])),
    lambda r: Number(r.choice([digits(r, 39), "1e999", "-1.5E+400"])),
    lambda r: Number(f"{r.uniform(-999, 999):.{r.randint(1, 9)}f}"),
    lambda r: Number(repr(r.random() * 10.0 ** r.choice([r.randint(-8, 22), r.randint(-320, 308)]))),
    lambda r: Number(r.choice(["1E2", "1e15", "1e16", "0.0001", "0.00001", "-0.0", "10.0", "NaN", "-Infinity"])),
    lambda r: Number(r.choice([f"0.{digits(r, 24).lstrip('-')}1", "1e-999"])),
]
TIME_MAKERS = [
    date,
    time,
    lambda r: time(r, (7, 9)),
    lambda r: time(r, (0, 6), (2, 9998)),
    lambda r: date(r, (1, 9999)),
]
OTHER_MAKERS = [
    lambda r: r.random() < 0.5,
    lambda r: "".join(r.choices(PIECES, k=r.randrange(6))),
    lambda r: r.choice(["GET", "POST", "007", "1.0", "true", "null", "2025-02-30", "2025-01-01T24:00:00"]),
    lambda r: time(r, (9, 9), (3000, 4000)),
]


def mixture(r, makers):
    """Mostly one maker, so that the others turn up late."""
    common, *rare = r.choices(makers, k=r.choice([1, 2, 2, 3]))
    return lambda r: r.choice(rare)(r) if rare and r.random() < 0.1 else common(r)


def scalar_maker(r):
    return mixture(r, r.choice([NUMBER_MAKERS, TIME_MAKERS, NUMBER_MAKERS + TIME_MAKERS + OTHER_MAKERS * 3]))


def list_maker(r, element):
    return lambda r: [None if r.random() < 0.1 else element(r) for _ in range(r.randrange(4))]


def object_maker(r, depth, keys):
    makers = {key: value_maker(r, depth + 1) for key in keys}
    fill = r.choice([0.1, 0.5, 0.9])

    def make(r):
        chosen = [key for key in keys if r.random() < fill]
        if r.random() < 0.1:
            chosen += r.choices(keys, k=2)
            r.shuffle(chosen)
        return Object([(key, None if r.random() < 0.1 else makers[key](r)) for key in chosen])

    return make


def value_maker(r, depth):
    shape = r.random()
    if shape < 0.2 and depth < 4:
        return object_maker(r, depth, r.sample(KEYS, r.randint(1, 5)))
    if shape < 0.3 and depth < 4:
        return mixture(r, [value_maker(r, depth + 1) for _ in range(3)])
    if shape < 0.35 and depth < 4:
        return list_maker(r, value_maker(r, depth + 1))
    if shape < 0.55:
        return list_maker(r, scalar_maker(r))
    return (lambda r: None) if shape < 0.58 else scalar_maker(r)


def record_maker(r, width=60):
    named = [key for key in KEYS if key and key != "a.b"]
    return object_maker(r, 0, [*r.sample(named, min(width // 2, len(named))), *(f"f{i}" for i in range(width // 2))])


def dumps(value, r, indent=None, level=0):
    """`indent` is None for one line. The spelling of each string, and spaces within a line, are left to chance."""
    if isinstance(value, Number):
        return value.literal
    if not isinstance(value, Object | list):
        return json.dumps(value, ensure_ascii=r.random() < 0.2)
    colon, comma = (": ", ", ") if indent is not None or r.random() < 0.2 else (":", ",")
    if isinstance(value, Object):
        brackets, items = "{}", [dumps(k, r) + colon + dumps(v, r, indent, level + 1) for k, v in value.members]
    else:
        brackets, items = "[]", [dumps(element, r, indent, level + 1) for element in value]
    if indent is None or not items:
        return comma.join(items).join(brackets)
    start = "\n" + indent * (level + 1)
    return (start + ("," + start).join(items) + "\n" + indent * level).join(brackets)


LAYOUTS = {
    "lines": lambda records, r: "".join(dumps(record, r) + "\n" for record in records),
    "windows": lambda records, r: "\ufeff" + "\r\n".join(dumps(record, r) for record in records),
    "old_mac": lambda records, r: "".join(dumps(record, r) + "\r" for record in records),
    "joined": lambda records, r: r.choice(["", " "]).join(dumps(record, r) for record in records),
    "pretty": lambda records, r: "\n".join(dumps(record, r, "  ") for record in records),
    "array": lambda records, r: dumps(records, r),
    "pretty_array": lambda records, r: dumps(records, r, r.choice(["\t", "    ", ""])),
    "array_of_lines": lambda records, r: "[\n" + ",\n".join(dumps(record, r) for record in records) + "\n]\n",
}


def seeded(seed, purpose):
    return random.Random(f"{purpose} {seed}")
