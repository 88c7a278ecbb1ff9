"""Other people's files, held to the model in tests/model.py."""

import gzip
import json
import tarfile

import pytest
from harness import sample
from model import Table, parse

EVENTS = [
    ("github-webhooks.ndjson.gz", 273),
    ("github-archive.ndjson.gz", 50),
    ("kubernetes-audit.ndjson.gz", 37),
    ("chrome-trace.json.gz", 3108),
    ("mongod.ndjson.gz", 27995),
    pytest.param("spark-events.ndjson.gz", 27321, marks=pytest.mark.unsanitized),
]


@pytest.mark.parametrize("name, count", EVENTS)
def test_every_value_of_real_events_is_in_the_table(smew, name, count):
    path = sample(f"events/{name}")
    text = gzip.decompress(path.read_bytes()).decode()
    keys = [] if "ndjson" in name else ["traceEvents"]
    options = [f"--explode={key}" for key in keys]
    assert json.loads(smew.run("ingest", path, "--table", "t", "--strict", "--json", *options).stdout)["rows"] == count
    table = Table()
    table.load(map(parse, [text] if keys else text.strip().split("\n")), keys)
    table.check(smew, "t")


def test_all_that_a_json_parser_must_accept(smew):
    with tarfile.open(sample("json-conformance/jsontestsuite-must-accept.tar.gz")) as archive:
        texts = [archive.extractfile(member).read().decode() for member in archive]
    assert len(texts) == 95
    records = []
    for number, text in enumerate(texts):
        wrapped = f'{{"case{number}":{text}}}'
        smew.write(f"{number:02}-bare.json", text)
        smew.write(f"{number:02}-wrapped.json", wrapped)
        records += [*(document if isinstance(document := parse(text), list) else [document]), parse(wrapped)]
    smew.run("ingest", "*.json", "--table", "t", "--strict")
    table = Table()
    table.load(records)
    table.check(smew, "t")
