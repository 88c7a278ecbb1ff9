"""`smew arweave`, against the sample cases and against brute force on a made-up gateway."""

import hashlib
import http.server
import json
import random
import threading
import time
from dataclasses import replace

import pytest
from arweave_model import NEW, PAGE, STABLE, Gateway, Row, b64, block_node, page_through
from harness import sample
from serving import wait_until

JSON = {"Content-Type": "application/json"}
OWNERS = [bytes([n]) * 32 for n in (1, 130, 250)]
TAGS = [(b"App", b"a"), (b"App", b"b"), (b"app", b"a"), (b"Kind", b""), (b"Kind", b"x' --"), (b"Raw", b"\xff\x00")]


@pytest.fixture
def gateway(smew):
    return Gateway(smew)


@pytest.fixture
def start(serve):
    def start(*options, indexed=True, **settings):
        server = serve(*options, *(() if indexed else ("--no-index",)), command="arweave", token=None, **settings)
        if indexed:
            wait_until(lambda: server.events("indexing_idle"), "the index")
        return server

    return start


def random_row(rng, height, index, parent=None, **more):
    tags = rng.choices(TAGS, k=rng.randrange(4)) + [(b"Rare", b"%d" % rng.randrange(40))]
    target = rng.choice([b"", b"", None, *OWNERS])
    return Row(
        rng.randbytes(32),
        height,
        index,
        rng.choice(OWNERS),
        parent is not None,
        target,
        parent,
        rng.randrange(5),
        tags[: rng.randrange(6)],
        **more,
    )


def random_block(rng, height, source=NEW, items=6):
    rows = [random_row(rng, height, index, source=source) for index in range(rng.randrange(1, 3))]
    return rows + [
        random_row(rng, height, root.index, root.id, source=source)
        for root in rows
        for _ in range(rng.randrange(items))
    ]


def fill(gateway, rng):
    exported = [
        row
        for height in (0, 1, 2, 5, 9, 10, 14, 30)
        for row in random_block(rng, height, items=60 if height == 5 else 6)
    ]
    items = [row for row in exported if row.is_item]
    stale = [replace(row, index=0, indexed_at=0) for row in items if row.index and row.indexed_at][::3]
    gateway.export(0, 9, [row for row in exported + stale if row.height <= 9])
    gateway.export(5, 14, [row for row in exported if 5 < row.height <= 14])
    gateway.export(15, 19, [])
    gateway.export(30, 30, [row for row in exported if row.height == 30])
    late = [random_row(rng, 2, 0, exported[0].id, source=STABLE) for _ in range(3)]
    again = [replace(row, source=STABLE, index=row.index + 1) for row in exported[::9]]
    stable, new = (
        random_block(rng, 31, STABLE) + random_block(rng, 32, STABLE),
        random_block(rng, 33) + random_block(rng, 34),
    )
    twice = replace(items[1], height=33, index=new[0].index, parent=new[0].id)
    pending = [random_row(rng, None, 0, parent) for parent in [None, new[0].id] * 3]
    announced = [replace(row, height=None, source=NEW) for row in (items[2], stable[0])]
    for row in [*late, *again, *stable, *new, twice, *pending, *announced]:
        gateway.add(row)
    for height in range(30, 35):
        gateway.add_block(height, NEW if height > 32 else STABLE)
    gateway.commit()


def random_filters(rng, rows):
    parents = sorted({b64(row.parent) for row in rows if row.parent})
    tags = [
        {"name": "App", "values": ["a", "b"]},
        {"name": "App", "values": ["a"]},
        {"name": "Kind", "values": ["", "x' --"]},
        {"name": "Rare", "values": [str(n) for n in rng.sample(range(40), 9)]},
    ]
    choices = {
        "ids": [b64(row.id) for row in rng.sample(rows, 40)] + ["not an id"],
        "owners": [b64(owner) for owner in rng.sample(OWNERS, 1)],
        "recipients": rng.sample(["", b64(OWNERS[0]), b64(OWNERS[1])], 1),
        "tags": rng.sample(tags, rng.randrange(1, 3)),
        "bundledIn": rng.choice([None, rng.sample(parents, 4)]),
        "block": rng.choice([{"min": 5}, {"max": 5}, {"min": 6, "max": 33}, {"max": 0}, {"min": 0, "max": -1}]),
    }
    return {name: choices[name] for name in rng.sample(sorted(choices), rng.randrange(1, 3))}


@pytest.mark.parametrize("indexed", [True, False])
def test_the_sample_cases_give_their_answers(start, indexed):
    folder = sample("arweave")
    server = start("--parquet", folder / "parquet", "--sqlite", folder / "sqlite", indexed=indexed)
    for case in json.loads((folder / "cases.json").read_text()):
        answer = server.graphql(case["query"], **case.get("variables", {}))
        if "errors" in answer:
            answer["errors"] = [{key: error[key] for key in ("message", "path")} for error in answer["errors"]]
        assert answer == case["expected"], case["name"]


@pytest.mark.parametrize(("indexed", "rounds"), [(True, 24), (False, 6)])
def test_paging_gives_each_row_once(gateway, start, indexed, rounds):
    rng = random.Random(rounds)
    fill(gateway, rng)
    server = start(*gateway.options, indexed=indexed)
    assert bool(server.events("indexed")) == indexed
    for filters in [{}, *(random_filters(rng, gateway.rows) for _ in range(rounds))]:
        for sort in "HEIGHT_ASC", "HEIGHT_DESC":
            expected = gateway.expected({**filters, "sort": sort})
            size = 1 if indexed and not filters else max(1, len(expected) // rng.randrange(1, 7))
            assert page_through(server, {**filters, "sort": sort}, size) == expected, (filters, sort, size)


def test_blocks_page_across_all_sources(gateway, start):
    fill(gateway, random.Random(1))
    server = start(*gateway.options, indexed=False)
    query = """query ($after: String, $sort: SortOrder) { blocks(first: 5, after: $after, sort: $sort) {
        pageInfo { hasNextPage } edges { cursor node { id height timestamp previous } } } }"""
    expected = [block_node(height) for height in [*range(20), *range(30, 35)]]
    for sort, order in ("HEIGHT_ASC", 1), ("HEIGHT_DESC", -1):
        pages = [server.data(query, sort=sort)["blocks"]]
        while pages[-1]["pageInfo"]["hasNextPage"]:
            pages.append(server.data(query, sort=sort, after=pages[-1]["edges"][-1]["cursor"])["blocks"])
        assert [edge["node"] for page in pages for edge in page["edges"]] == expected[::order]
        assert len(pages) == 5
    assert server.data(query, sort="HEIGHT_DESC", after=b64(b"[0]"))["blocks"]["edges"] == []
    assert server.data("query ($id: String!) { block(id: $id) { height } }", id=expected[7]["id"] + "==") == {
        "block": {"height": 7}
    }


@pytest.mark.threads
def test_rows_are_seen_once_while_they_move(gateway, start):
    rng = random.Random(4)
    for height in range(4):
        gateway.add_block(height, NEW)
        for row in random_block(rng, height):
            gateway.add(row)
    gateway.commit()
    expected = gateway.expected({})
    server = start(*gateway.options)

    def move():
        for height in range(4):
            for row in [row for row in gateway.rows if row.height == height]:
                gateway.remove(row)
                gateway.add(replace(row, source=STABLE))
                gateway.commit()
            stable = [row for row in gateway.rows if row.height == height]
            gateway.export(height, height, stable)
            for row in stable:
                gateway.remove(row)
            gateway.commit()

    mover = threading.Thread(target=move)
    mover.start()
    try:
        while mover.is_alive():
            assert page_through(server, {}, rng.randrange(3, 20)) == expected
    finally:
        mover.join()
    assert not any(row.source for row in gateway.rows)
    wait_until(
        lambda: len({event["from"] for event in server.events("indexed") if event["rows"]}) == 4,
        "the new exports' index",
    )
    assert page_through(server, {}, 7) == expected


def test_the_index_is_kept_and_follows_its_files(gateway, start):
    rng = random.Random(2)
    gateway.export(0, 4, random_block(rng, 3))
    gateway.export(5, 9, random_block(rng, 7))
    start(*gateway.options).stop()
    server = start(*gateway.options)
    assert server.events("indexed") == []
    gateway.export(5, 9, random_block(rng, 8))
    assert page_through(server, {}, 50) == gateway.expected({})
    wait_until(
        lambda: any(
            event["rows"] == len([r for r in gateway.rows if r.height > 4]) for event in server.events("indexed")
        ),
        "a new index",
    )
    assert page_through(server, {}, 50) == gateway.expected({})
    server.stop()
    assert gateway.smew.rows("SELECT low FROM _smew.arweave_pieces ORDER BY 1") == [[0], [5]]


def test_a_source_that_fails_fails_the_query(gateway, start):
    gateway.export(0, 4, random_block(random.Random(3), 3))
    server = start(*gateway.options)
    (gateway.parquet / "transactions/data/height=0-4/transactions_0_4_x.parquet").write_bytes(b"not Parquet")
    answer = server.graphql(PAGE)
    assert answer["data"] is None
    assert str(gateway.parquet) not in json.dumps(answer)
    assert "transactions_0_4_x" in server.events("source_failed")[0]["error"]


def test_it_serves_only_graphql_and_health(gateway, start):
    server = start(*gateway.options)
    assert server.get("/health").status == 200
    assert [server.get(path).status for path in ("/", "/metrics", "/v1/tables")] == [404] * 3
    assert server.query("SELECT 1").status == 404
    reply = server.get(
        "/graphql?query=%7Bblocks%7Bedges%7Bcursor%7D%7D%7D",
        headers={"Origin": "https://a.example", "Host": "b.example"},
    )
    assert (reply.json, reply.headers["Access-Control-Allow-Origin"]) == ({"data": {"blocks": {"edges": []}}}, "*")
    assert server.post("/graphql", {"query": "{ nothing }"}, headers=JSON).status == 400
    batch = server.post("/graphql", [{"query": "{ __typename }"}, {"query": "{"}], headers=JSON).json
    assert [sorted(answer) for answer in batch] == [["data"], ["errors"]]
    for cursor in b"{}", b"[1,0,false]", b'[1,null,false,"AA",0]', b'[null,null,true,"AA",null]':
        (error,) = server.graphql(PAGE, after=b64(cursor))["errors"]
        assert (error["message"], error["extensions"]["code"]) == (
            "Invalid transaction cursor",
            "GRAPHQL_VALIDATION_FAILED",
        )
    assert "negative" in server.graphql(PAGE, first=-1)["errors"][0]["message"]
    assert server.data(PAGE, after=" ", first=5000)["transactions"]["edges"] == []


def test_the_gateways_variables_configure_it(smew, gateway, start):
    assert "--parquet" in smew.run("arweave", status=2).stderr
    assert "missing" in smew.run("arweave", "--parquet", "missing", status=1).stderr
    assert "core.db" in smew.run("arweave", "--parquet", ".", "--sqlite", ".", status=1).stderr
    gateway.export(0, 0, [Row(b"a" * 32, 0, 0, OWNERS[0])])
    gateway.add(Row(b"b" * 32, None, 0, OWNERS[0]))
    gateway.commit()
    (smew.folder / "data").mkdir()
    (smew.folder / "data/sqlite").symlink_to(gateway.sqlite)
    smew.env |= {"DUCKDB_GQL_ENABLED": "true", "PARQUET_DATA_PATH": str(gateway.parquet), "PARQUET_PARTITION_SIZE": "7"}
    assert page_through(start(), {}, 5) == gateway.expected({})


def test_a_trusted_node_fills_the_gaps(gateway, start):
    key, parent, asked = b"a key.", b"p" * 32, []
    address = hashlib.sha256(key).digest()
    ids = [bytes([n]) * 32 for n in range(4)]

    class Node(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if b64(ids[3]) in self.path:
                time.sleep(5)
                return
            status, body = 200, b64(key if self.path.endswith("/owner") else b"signed").encode()
            if self.path == f"/raw/{b64(parent)}":
                first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
                status, body = 206, (b"..its sign" + key)[first : last + 1]
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    gateway.add(Row(ids[0], None, 0, address, is_item=True, parent=parent))
    gateway.add(Row(ids[1], None, 0, address))
    gateway.add(Row(ids[2], None, 0, OWNERS[0]))  # not the hash of the key that the node gives
    gateway.add(Row(ids[3], None, 0, address))
    gateway.commit()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Node) as node:
        threading.Thread(target=node.serve_forever, daemon=True).start()
        gateway.smew.env["no_proxy"] = "127.0.0.1"
        server = start(
            *gateway.options, "--trusted-node", f"http://127.0.0.1:{node.server_port}/", "--trusted-node-timeout", 3000
        )
        query = "{ transactions(sort: HEIGHT_ASC) { edges { node { signature owner { key } } } } }"
        for _ in range(2):
            nodes = [edge["node"] for edge in server.data(query)["transactions"]["edges"]]
            assert [node["signature"] for node in nodes] == [
                b64(b"its sign"),
                b64(b"signed"),
                b64(b"signed"),
                "<not-found>",
            ]
            assert [node["owner"]["key"] for node in nodes] == [b64(key), b64(key), "<not-found>", b64(key)]
            assert len(asked) == 6
        node.shutdown()
