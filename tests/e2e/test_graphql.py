"""/graphql over the tables."""

import json
import random
import re

import pytest

JSON = {"Content-Type": "application/json"}
PAGE = """query ($first: Int, $last: Int, $after: String, $before: String,
    $order: [EventsOrder!], $filter: EventsFilter) {
  events(first: $first, last: $last, after: $after, before: $before, orderBy: $order, filter: $filter) {
    edges { cursor node { id } } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } }"""


def events(rng, first, count):
    return [
        {
            "id": first + i,
            "name": rng.choice(["a", "b", "é", "a%", "", None]),
            "http": {"status": rng.choice([200, 404, None]), "ms": rng.choice([0.1, 1e300, 2.5, None])},
            "at": f"2026-01-0{rng.randrange(1, 4)}T00:00:00Z",
        }
        for i in range(count)
    ]


def lines(records):
    return "\n".join(map(json.dumps, records))


def ids(page):
    return [int(edge["node"]["id"]) for edge in page["edges"]]


def message(server, query, **variables):
    return server.graphql(query, **variables)["errors"][0]["message"]


def test_values_come_back_exactly_in_nested_objects(server):
    assert server.data("{ _tables }") == {"_tables": []}
    server.insert(
        "t",
        {
            "big": 2**63 - 1,
            "huge": 10**30,
            "a": {"b": {"c": True}},
            "ms": 0.1,
            "day": "2026-01-02",
            "list": [2**60, None],
            "at": "2026-01-02T03:04:05.123456789Z",
            "any": [{"x": 1}],
            "text": '"\u0000\n',
        },
    )
    assert server.data("{ t { nodes { big huge a { b { c __typename } } ms day at list any text } } }")["t"][
        "nodes"
    ] == [
        {
            "big": str(2**63 - 1),
            "huge": str(10**30),
            "a": {"b": {"c": True, "__typename": "T_a_b"}},
            "ms": 0.1,
            "day": "2026-01-02",
            "at": "2026-01-02T03:04:05.123456789Z",
            "list": [str(2**60), None],
            "any": [{"x": 1}],
            "text": '"\u0000\n',
        }
    ]
    query = "query ($f: TFilter) { t(filter: $f) { totalCount } }"
    for count, test in [
        (1, {"big": {"eq": 2**63 - 1}}),
        (0, {"big": {"eq": str(2**63 - 2)}}),
        (1, {"big": {"lt": str(10**30)}}),
        (1, {"huge": {"in": [str(10**30)]}}),
        (1, {"at": {"gt": "2026-01-02T05:04:05.123456788+02:00"}}),
        (0, {"at": {"gt": "2026-01-02T03:04:05.123456789Z"}}),
        (1, {"at": {"gte": "2026-01-02"}}),
        (1, {"day": {"eq": "2026-01-02"}}),
        (1, {"text": {"eq": '"\u0000\n'}}),
        (0, {"text": {"eq": "' OR true --"}}),
        (1, {"any": {"is": "NOT_NULL"}}),
    ]:
        assert server.data(query, f=test) == {"t": {"totalCount": count}}, test
    assert "is: NULL" in message(server, query, f={"big": {"eq": None}})
    assert "2026-01-02" in message(server, query, f={"day": {"eq": "2026-02-30"}})


def test_any_column_gets_a_name_that_lasts(server):
    names = [
        "a-b",
        "a_x2d_b",
        "a b",
        "1st",
        "__typename",
        "_",
        "_-",
        "é",
        "and",
        "or",
        "x.not",
        "a",
        "a.b",
        "c.d",
        "c",
        "c.",
        ".c",
        "c..d",
        '"; --',
        "rowid",
        ".".join("abcdefghijklmnopqrstuvwxyz"[3:]),
    ]
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    server.rows(
        f"CREATE TABLE query AS SELECT 0 AS {quoted[0]}; CREATE TABLE _tables AS SELECT 1;"
        'CREATE TABLE "_" AS SELECT 1 AS "a.b"'
    )

    def paths():
        types = server.data("{ __schema { types { name fields { name description type { ofType { name } } } } } }")[
            "__schema"
        ]["types"]
        fields = {kind["name"]: kind["fields"] for kind in types}

        def walk(kind, above):
            for field in fields[kind]:
                assert re.fullmatch(r"(?!__)[_A-Za-z]\w*", field["name"], re.ASCII)
                path = [*above, field["name"]]
                yield from (
                    [(field["description"].removesuffix(" INTEGER"), path)]
                    if field["description"]
                    else walk(field["type"]["ofType"]["name"], path)
                )

        return dict(walk("Query_", []))

    known = paths()
    for number, name in enumerate(quoted[1:], 1):
        server.rows(f"ALTER TABLE query ADD {name} INTEGER DEFAULT {number}")
        assert known.items() < (known := paths()).items()
    for number, name in enumerate(names):
        selection, test = "", f"{{ eq: {number} }}"
        for part in reversed(known[name]):
            selection, test = f"{{ value: {part} {selection} }}", f"{{ {part}: {test} }}"
        value = server.data(f"{{ query(filter: {test}) {{ nodes {selection} edges {{ cursor }} }} }}")["query"][
            "nodes"
        ][0]
        while isinstance(value, dict):
            value = value["value"]
        assert value == number, name
    assert len(set(server.data("{ _tables }")["_tables"])) == 3


@pytest.mark.parametrize("engine", ["duckdb", "parquet"])
def test_paging_equals_sql_in_both_directions(smew, serve, engine):
    rng = random.Random(5)
    smew.run("ingest", "-", "--table", "events", "--engine", engine, stdin=lines(events(rng, 0, 20)))
    smew.run("maintain")
    server = serve()
    server.insert("events", events(rng, 20, 15))
    orders = {
        "id": None,
        "name NULLS LAST, id": [{"name": "ASC"}],
        '"http.ms" DESC NULLS FIRST, "at" DESC, id': [{"http": {"ms": "DESC_NULLS_FIRST"}}, {"at": "DESC"}],
        '"http.status" NULLS FIRST, name DESC NULLS LAST, id': [
            {"http": {"status": "ASC_NULLS_FIRST"}, "name": "DESC"}
        ],
    }
    filters = {
        "true": None,
        "name LIKE 'a%' OR \"http.status\" IS NULL": {
            "or": [{"name": {"like": "a%"}}, {"http": {"status": {"is": "NULL"}}}]
        },
        "name <> 'a%' AND id > 2": {"not": {"name": {"like": "a\\%"}}, "and": [{"id": {"gt": 2}}]},
        '"http.ms" IN (0.1, 2.5) AND id <= 30': {"http": {"ms": {"in": [0.1, 2.5]}}, "id": {"lte": "30", "neq": -1}},
    }
    for (order_sql, order), (filter_sql, test) in zip(orders.items(), filters.items(), strict=True):
        expected = [row[0] for row in server.rows(f"SELECT id FROM events WHERE {filter_sql} ORDER BY {order_sql}")]
        for size, cursor, edge, ahead, behind in (
            ("first", "after", "endCursor", "hasNextPage", "hasPreviousPage"),
            ("last", "before", "startCursor", "hasPreviousPage", "hasNextPage"),
        ):
            seen, place, more = [], None, True
            while more:
                page = server.data(PAGE, order=order, filter=test, **{size: 6, cursor: place})["events"]
                assert page["pageInfo"][behind] == bool(seen)
                seen = seen + ids(page) if size == "first" else ids(page) + seen
                place, more = page["pageInfo"][edge], page["pageInfo"][ahead]
            assert seen == expected
        cursors = [edge["cursor"] for edge in server.data(PAGE, order=order, filter=test)["events"]["edges"]]
        assert (
            ids(
                server.data(PAGE, order=order, filter=test, after=cursors[1], before=cursors[9], first=5, last=2)[
                    "events"
                ]
            )
            == expected[5:7]
        )


@pytest.mark.parametrize("engine", ["duckdb", "parquet"])
def test_a_cursor_outlasts_loads_and_expires_with_a_rewrite(smew, serve, engine):
    smew.run(
        "ingest",
        "-",
        "--table",
        "events",
        "--engine",
        engine,
        stdin=lines({"id": i, "n": 9 - i % 10, "w": 1} for i in range(30)),
    )
    server = serve()
    order = [{"n": "ASC"}]
    place = server.data(PAGE, first=2, order=order)["events"]["pageInfo"]["endCursor"]
    server.insert("events", [{"id": 30, "n": -1, "w": 0.5}, {"id": 31, "n": 0, "later": True}])
    server.stop()
    smew.run("maintain")
    server = serve()
    assert ids(server.data(PAGE, first=3, order=order, after=place)["events"]) == [29, 31, 8]
    assert "not a cursor" in message(server, PAGE, after=place)
    assert "not a cursor" in message(server, PAGE, order=order, after=place[:-8])
    server.rows(
        "DELETE FROM events WHERE id = 3"
        if engine == "parquet"
        else "CREATE OR REPLACE TABLE events AS FROM events ORDER BY n"
    )
    answer = server.graphql(PAGE, order=order, after=place)
    assert (answer["data"], answer["errors"][0]["extensions"]["code"]) == ({"events": None}, "CURSOR_EXPIRED")


@pytest.mark.parametrize("extra", ["plain", "file_index", "file_row_number"])
def test_paging_crosses_many_parts_and_opens_only_those_near_the_page(smew, serve, extra):
    def rows(ids, **more):
        return lines({"id": i, "at": f"2026-01-{i // 24 + 1:02}T{i % 24 // 2:02}:00:00Z", **more} for i in ids)

    options = "ingest", "-", "--table", "events", "--engine", "parquet", "--partition-by", "at:hour"
    for text in rows(range(24)), rows(range(24, 40), **{extra: 7}):
        smew.run(*options, stdin=text)
        smew.run("maintain")
    server = serve()
    server.insert("events", rows([40, 41]))
    everything = list(range(42))
    for order, test, expected in (
        (None, None, everything),
        (None, {"id": {"in": [1, 2, 23, 24, 41]}}, [1, 2, 23, 24, 41]),
        ([{"at": "DESC"}], None, sorted(everything, key=lambda i: -(i // 2))),
    ):
        for size, cursor, edge in ("first", "after", "endCursor"), ("last", "before", "startCursor"):
            seen, place = [], None
            while len(seen) < len(expected):
                page = server.data(PAGE, order=order, filter=test, **{size: len(expected) // 2, cursor: place})[
                    "events"
                ]
                seen = seen + ids(page) if size == "first" else ids(page) + seen
                place = page["pageInfo"][edge]
                assert place
            assert seen == expected
    sorted(smew.folder.rglob("*.parquet"))[10].unlink()
    ends = server.data("{ a: events(first: 1) { nodes { id } } z: events(last: 1) { nodes { id } } }")
    assert ends == {"a": {"nodes": [{"id": "0"}]}, "z": {"nodes": [{"id": "41"}]}}


def test_any_time_compares_with_nanoseconds_and_a_response_is_always_json(server):
    server.rows("""CREATE TABLE t AS SELECT '2026-01-01 00:00:00.000000001'::TIMESTAMP_NS AS plain,
        '2026-01-01 00:00:00.000000001Z'::TIMESTAMPTZ_NS AS zoned, 0.25::DECIMAL(2, 2) AS share,
        [1, 'nan'::DOUBLE] AS list, {x: '-inf'::DOUBLE} AS struct, '{"N\\"I": "NaN"}'::JSON AS fine""")
    count = "query ($f: TFilter) { t(filter: $f) { totalCount } }"
    for column in "plain", "zoned":
        for test, expected in (
            ({"gt": "0001-01-01", "lt": "9999-12-31T23:59:59Z", "eq": "2026-01-01T01:00:00.000000001+01:00"}, 1),
            ({"gte": "9999-01-01"}, 0),
            ({"lte": "2026-01-01"}, 0),
        ):
            assert server.data(count, f={column: test}) == {"t": {"totalCount": expected}}
    answer = server.graphql("{ t { nodes { share list struct fine } } }")
    [row] = answer["data"]["t"]["nodes"]
    assert (row["list"], row["struct"], row["fine"]) == (None, None, {'N"I': "NaN"})
    assert [e["message"] for e in answer["errors"]] == ["A Float cannot hold NaN.", "A JSON cannot hold -Infinity."]
    assert server.data(count, f={"share": {"eq": row["share"]}}) == {"t": {"totalCount": 1}}


def test_aggregates_cover_all_matching_rows(server):
    server.insert("t", [{"k": {"a": "xy"[i % 3 > 0]}, "n": 2**62 + i, "f": i / 2} for i in range(7)])
    query = """{ t(first: 1, filter: {f: {gt: 0}}) { totalCount aggregate { count sum { n } avg { f } max { k { a } } }
        groups { key { k { a } } count min { n } } few: groups(orderBy: KEY_ASC, first: 1) { key { k { a } } }
        all: groups { count } } }"""
    assert server.data(query)["t"] == {
        "totalCount": 6,
        "aggregate": {"count": 6, "sum": {"n": str(6 * 2**62 + 21)}, "avg": {"f": 1.75}, "max": {"k": {"a": "y"}}},
        "groups": [
            {"key": {"k": {"a": "y"}}, "count": 4, "min": {"n": str(2**62 + 1)}},
            {"key": {"k": {"a": "x"}}, "count": 2, "min": {"n": str(2**62 + 3)}},
        ],
        "few": [{"key": {"k": {"a": "x"}}}],
        "all": [{"count": 6}],
    }


def test_a_failed_field_costs_that_field_alone(server):
    server.rows("CREATE TABLE t AS SELECT 'nan'::DOUBLE AS f, 1e38::HUGEINT AS h FROM range(2)")
    answer = server.graphql("{ a: t { aggregate { sum { h } } }\n  b: t(first: 1) { nodes { f } totalCount } }")
    assert answer["data"] == {"a": None, "b": {"nodes": [{"f": None}], "totalCount": 2}}
    assert [error["path"] for error in answer["errors"]] == [["a", "aggregate"], ["b", "nodes", 0, "f"]]
    assert answer["errors"][1]["locations"] == [{"line": 2, "column": 28}]


def test_limits_refuse_before_any_work(server):
    server.insert("t", {"a": 1})
    assert "0 to 1000" in message(server, "{ t(first: 1001) { nodes { a } } }")
    assert "100 times" in message(server, "{" + "".join(f"a{i}: t {{ totalCount }}" for i in range(51)) + "}")
    assert "1000000 fields" in message(
        server, "{ t(first: 1000) { nodes {" + "".join(f"a{i}: a " for i in range(1000)) + "} } }"
    )
    assert "32 deep" in message(server, '{ __type(name: "T") {' + "ofType {" * 40 + "name" + "}" * 42)
    bomb = "".join(
        f"fragment F{i} on __Type {{ a: ofType {{ ...F{i + 1} }} b: ofType {{ ...F{i + 1} }} }}" for i in range(29)
    )
    assert (
        "large" in (said := message(server, '{ __type(name: "T") { ...F0 } } fragment F29 on __Type { name }' + bomb))
        or "parts" in said
    )
    wide = "query ($f: TFilter!) { t(filter: {or: [" + "$f " * 200 + "]}) { totalCount } }"
    assert "10000" in message(server, wide, f={"a": {"in": list(range(100))}})


def test_access_is_that_of_http(smew, server):
    server.insert("t", {"a": 1})
    for options, status in (
        (("--rights", "read"), 200),
        (("--rights", "ingest"), 403),
        (("--rights", "all", "--tenant", "x"), 403),
    ):
        token = smew.run("token", "create", options[1], *options).stdout.strip()
        assert server.post("/graphql", {"query": "{ t { totalCount } }"}, headers=JSON, token=token).status == status
    reply = server.get("/graphql?query=%7B__typename%7D", token=None)
    assert (reply.status, reply.json["errors"][0]["extensions"]["code"]) == (401, "UNAUTHENTICATED")
    assert server.data("{ _tables }") == {"_tables": ["t"]}


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM events WHERE id < 250000",
        "DELETE FROM events WHERE id < 250000 AND id % 50 > 0",
        "UPDATE events SET tags = [2] WHERE id = 7",
    ],
)
def test_a_cursor_never_skips_or_repeats_rows_that_moved(smew, serve, change):
    alike = ", ".join(f"0 AS same{i}" for i in range(14))
    smew.run("sql", f"CREATE TABLE events AS SELECT {alike}, [1] AS tags, range::INT AS id FROM range(600000)")
    server = serve()
    wanted = {"id": {"in": [7, 260000, 260001, 260002, 599999]}}
    place = server.data(PAGE, first=2, filter=wanted)["events"]["pageInfo"]["endCursor"]
    server.insert("events", [{"id": 600000}])
    assert ids(server.data(PAGE, first=9, filter=wanted, after=place)["events"]) == [260001, 260002, 599999]
    server.stop()
    smew.run("sql", f"{change}; CHECKPOINT")
    answer = serve().graphql(PAGE, first=9, filter=wanted, after=place)
    if "errors" in answer:
        assert answer["errors"][0]["extensions"]["code"] == "CURSOR_EXPIRED"
    else:
        assert ids(answer["data"]["events"]) == [260001, 260002, 599999]
