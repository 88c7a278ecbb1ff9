"""Random documents, layouts and damage, held to the model in tests/model.py."""

import json
import re

import pytest
from documents import LAYOUTS, SEEDS, dumps, record_maker, seeded
from model import Number, Object, Table, parse

pytestmark = pytest.mark.parametrize("seed", SEEDS)


def slicings(r):
    yield []
    yield ["--threads", 1, "--slice-size", f"{r.randint(300, 3000)}B"]
    yield ["--threads", r.randint(2, 8), "--slice-size", f"{r.randint(3000, 60000)}B", "--memory-limit", "200MB"]


def load_every_way(smew, r, files, *options):
    """Loads t0, checks that other slices and threads give the same, and returns the rejects."""
    receipts = []
    for i, slicing in enumerate(slicings(r)):
        receipt = json.loads(smew.run("ingest", *files, "--table", f"t{i}", "--json", *slicing, *options).stdout)
        receipts.append({**receipt, "table": None, "seconds": None})
    assert receipts[0] == receipts[1] == receipts[2]
    digests = [f"SELECT md5(string_agg(t::VARCHAR, '\n')) FROM t{i} AS t" for i in range(3)]
    rejects = "SELECT table_name, source, line, hex(record), stored, reason FROM _smew.rejects"
    first, second, third, *rejected = smew.rows(";".join([*digests, rejects]))
    assert first == second == third
    by_table = [[row[1:] for row in rejected if row[0] == f"t{i}"] for i in range(3)]
    assert by_table[0] == by_table[1] == by_table[2]
    return [(source, line, bytes.fromhex(record), stored) for source, line, record, stored, _ in by_table[0]]


def check(smew, records, keys=(), depth=16):
    table = Table(depth)
    table.load(records, keys)
    table.check(smew, "t0")


@pytest.mark.threads
def test_no_value_is_lost_in_any_layout(smew, seed):
    r = seeded(seed, "layouts")
    make, records, depth = record_maker(r), [], r.choice([16, 2, 3])
    for name, layout in LAYOUTS.items():
        some = [make(r) for _ in range(40)]
        for record in some:
            record.members.append(("by", Object([(f"u{r.randrange(9999)}", r.choice(["x", None, [True]]))])))
            record.members[-1][1].members.append(("", Object([("hits", Number(str(r.randrange(9))))])))
        smew.write(name, layout(some, r))
        records += some
    assert load_every_way(smew, r, LAYOUTS, "--max-depth", depth) == []
    check(smew, records, depth=depth)


def test_later_loads_widen_by_the_same_rules(smew, seed):
    r = seeded(seed, "loads")
    make, table = record_maker(r, 200), Table()
    for count in (1, 3, 6, 12, 40):
        records = [make(r) for _ in range(count)]
        smew.run("ingest", "-", "--table", "t", stdin=LAYOUTS["lines"](records, r))
        table.load(records)
    table.check(smew, "t")


def wrapper(r, make, keys, count):
    """An object on the explode path, with fields on both sides of it and every odd thing at the path."""
    if not keys:
        return make(r) if r.random() < 0.95 else r.choice([Number("7"), "text", None, [Number("1")], Object([])])
    members = make(r).members
    inner = [wrapper(r, make, keys[1:], count[1:]) for _ in range(count[0])]
    if count[0] < 4 and r.random() < 0.3:
        inner = r.choice([None, [], "text", *(value for value in inner if isinstance(value, Object))])
    if count[0] > 3 or r.random() < 0.9:
        members.insert(r.randint(0, len(members)), (keys[0], inner))
    return Object(members)


@pytest.mark.threads
def test_exploding_is_the_same_whole_or_streamed(smew, seed):
    r = seeded(seed, "explode")
    make, keys, records = record_maker(r, 10), ["outer", "inner"], []
    for name, layout in LAYOUTS.items():
        some = [wrapper(r, make, keys, [r.randrange(4), r.randrange(4)]) for _ in range(6)]
        smew.write(name, layout(some, r))
        records += some

    def make_long(r):
        return Object([*make(r).members, ("padding", "p" * 4000)])

    for name, count in {"long_outer": [90, 2], "long_inner": [2, 160]}.items():
        records += [wrapper(r, make_long, keys, count), wrapper(r, make, keys, [2, 2])]
        smew.write(name, LAYOUTS[r.choice(list(LAYOUTS))](records[-2:], r))
    assert load_every_way(smew, r, [*LAYOUTS, "long_outer", "long_inner"], "--explode", "outer.inner") == []
    check(smew, records, keys)


def is_json(line):
    """Whether the line starts with a whole document, which would rightly be a row."""
    try:
        json.JSONDecoder().raw_decode(line.lstrip())
    except ValueError:
        return False
    return line.lstrip()[0] in "{[" or not re.search(r"[:,\]}]", line)


def spoil(line, r):
    """Cuts or garbles the line until it is no JSON. A comment is no damage, so none is made."""
    while True:
        at = r.randrange(1, len(line))
        spoilt = r.choice(
            [
                line[:at],
                line[:at],
                line[: line.rfind(r.choice(":,[{"), 0, at) + 1],
                line[at:],
                line[:at] + line[at + r.randint(1, 9) :],
                line[:at] + r.choice('"{}[],:x\\') + line[at:],
                "Traceback (most recent call last): " + line[:at],
            ]
        ).strip(" ")
        outside_strings = re.sub(r'"(\\.|[^"\\])*"', "", spoilt)
        if spoilt and not is_json(spoilt) and not re.search(r"/[/*]", outside_strings) and "\\ud" not in spoilt:
            return spoilt.lstrip("\ufeff") or "x"


@pytest.mark.threads
def test_a_spoilt_line_costs_that_line_alone(smew, seed):
    r = seeded(seed, "lines")
    make, records, rejects, lines = record_maker(r, 8), [], [], []
    for number in range(1, 3000):
        record = Object([("n", Number(str(number))), *make(r).members])
        lines.append(dumps(record, r))
        # A line that has lost its end and one nearby that has lost its start can make one document.
        if number % 5 == 2 or (number % 5 == 3 and r.random() < 0.5):
            lines[-1] = spoil(lines[-1], r) if number % 5 == 2 else lines[-1][: r.randrange(1, len(lines[-1]))].strip()
            rejects.append(("input", number, lines[-1].encode(), False))
        else:
            records.append(record)
    smew.write("input", r.choice(["\n", "\r\n"]).join(lines))
    assert load_every_way(smew, r, ["input"]) == rejects
    check(smew, records)


def break_document(text, r):
    """Breaks one inner line, as a slip in an editor would."""
    while True:
        lines = text.split("\n")
        i = r.randrange(1, len(lines) - 1)
        line, at = lines[i], r.randint(len(lines[i]) - len(lines[i].lstrip()), len(lines[i]))
        lines[i] = r.choice([line.rstrip(","), line[:at], line[:at] + line[at + 1 :], line[:at] + "?" + line[at:]])
        if r.random() < 0.2:
            lines = lines[: i + 1]
        try:
            parse(broken := "\n".join(lines).rstrip())
        except ValueError:
            if not is_json(broken):
                return broken


def nested_record(r, number):
    inner = [Object([("piece", Number("1")), ("list", [[Number("2")], "three"])]), Object([]), "s", Number("4")]
    members = [("n", Number(str(number))), ("items", r.sample(inner, 3)), ("o", inner[0]), ("s", "a, [b] {c}")]
    return Object(r.sample(members, 4))


# The text before, between and after the records, and how deep they lie.
SURROUNDINGS = {
    "documents": ("", "\n", "\n", 0),
    "array": ("[\n>", ",\n>", "\n]\n", 1),
    "wrapper": ('{\n>"rows": [\n>>', ",\n>>", "\n>]\n}\n", 2),
}


@pytest.mark.parametrize("surroundings", SURROUNDINGS)
def test_pieces_of_a_broken_document_are_never_rows(smew, seed, surroundings):
    r = seeded(seed, surroundings)
    *texts, level = SURROUNDINGS[surroundings]
    indent = r.choice(["  ", "\t", "    "])
    text, between, after = (part.replace(">", indent) for part in texts)
    records, broken = [], []
    for number in range(601):
        record = nested_record(r, number)
        printed = dumps(record, r, indent, level)
        text += between if number else ""
        if number % 3 and r.random() < 0.6:
            printed = break_document(printed, r)
            broken.append((text.count("\n") + 1, printed.encode().rstrip(b",")))
        else:
            records.append(record)
        text += printed
    smew.write("input", text + after)
    rejects = load_every_way(smew, r, ["input"], *(["--explode", "rows"] if level == 2 else []))
    assert [(line, record.rstrip(b",")) for _, line, record, _ in rejects] == broken
    check(smew, records)


def test_a_file_that_starts_inside_a_document_gives_only_whole_ones(smew, seed):
    r = seeded(seed, "tail")
    records = [nested_record(r, number) for number in range(100)]
    for number, record in enumerate(records):
        lines = dumps(nested_record(r, -1), r, "  ").split("\n")
        keys = [i for i, line in enumerate(lines) if ":" in line]
        smew.write(f"{number:03}.json", "\n".join([*lines[r.choice(keys) :], dumps(record, r, "  ")]))
    load_every_way(smew, r, ["*.json"])
    check(smew, records)
