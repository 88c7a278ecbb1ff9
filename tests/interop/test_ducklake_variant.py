"""VARIANT dual-write, and the contract with DuckLake that its guard relies on."""

import hashlib
import json
import platform

import lakes
import pytest
from harness import Lake
from serving import Server, wait_until

HAZARD = 9223372036854775999
REFUSED = [str(2**63), str(HAZARD), str(2**64 - 1), f'{{"a":{{"b":{2**63}}}}}', f"[1,{2**63}]"]
ACCEPTED = [str(n) for n in (2**63 - 1, 2**64, 10**30, -(2**63), -(2**63) - 1, 1723526400000000000)]
ACCEPTED += ["1234567890123456789", "9.3e18", "9223372036854775808.5"]
COMPANIONS = "SELECT nullif(p_variant::JSON::VARCHAR, 'null') FROM t ORDER BY n"
INLINE = "CALL set_option('data_inlining_row_limit', 10)"
FLUSH = "CALL ducklake_flush_inlined_data('lake')"

# The guard is a function of smew's, so the owner's macro can take its place.
NO_GUARD = "CREATE MACRO smew_guard(document, ticket, source) AS document"


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)


def unguarded(*documents, table="raw"):
    rows = ", ".join(f"({n}, '{document}')" for n, document in enumerate(documents))
    return f"CREATE OR REPLACE TABLE {table} AS SELECT n, p::JSON::VARIANT AS p FROM (VALUES {rows}) AS v(n, p)"


def test_the_contract_was_checked_against_this_build(lake):
    """A new build needs the tests below run, and src/shred/variant.h reread, before this is changed."""
    assert lake.rows("SELECT extension_version FROM ducklake_settings('lake')") == [["d8a1881e"]]
    if platform.machine() == "x86_64":
        digest = hashlib.sha256((lakes.DUCKDB / "extensions/ducklake.duckdb_extension").read_bytes()).hexdigest()
        assert digest == "e51bf9e8d933d0e83780ae096455501b542cf962569a2ce5613532d702c08302"


def test_the_engine_refuses_exactly_what_the_guard_rewrites(lake):
    server = Server(lake)
    try:
        replies = {probe: server.query(unguarded(probe)) for probe in REFUSED + ACCEPTED}
    finally:
        server.stop()
    assert [probe for probe, reply in replies.items() if reply.status != 200] == REFUSED
    for probe in REFUSED:
        assert b"can't be cast" in replies[probe].body
        assert b"out of range for the destination type" in replies[probe].body

    def load(probes, table):
        return lake.load([{"n": n, "p": probe} for n, probe in enumerate(probes)], "--variant", "p", table=table)

    counts = load(REFUSED, "refused")["variant"]
    assert (counts["coerced"], counts["fallbacks"]) == (len(REFUSED), 0)
    assert "variant" not in load(ACCEPTED, "t")
    lake.run("sql", unguarded(*ACCEPTED))
    assert lake.rows(COMPANIONS) == lake.rows("SELECT p::JSON::VARCHAR FROM raw ORDER BY n")


def test_the_engine_fails_late_on_an_inlined_value(lake):
    lake.run("sql", f"{INLINE}; CREATE TABLE raw (p VARIANT); INSERT INTO raw SELECT '{HAZARD}'::JSON::VARIANT")
    assert "INT128" in lake.run("sql", FLUSH, status=1).stderr


def test_documents_that_the_engine_cannot_hold_lose_only_their_companion(lake):
    for key in ("", "a\\u0000"):
        assert "Could not parse type" in lake.run("sql", unguarded(f'{{"{key}":1}}'), status=1).stderr
    rivals = unguarded('{"a":1}', '{"A":2}')
    assert lake.rows(f"{rivals}; SELECT p::JSON::VARCHAR FROM raw WHERE n = 1")[-1] == ["{}"]

    texts = ['{"a":1}', '{"\\u0041":2}', '{"":1}', '{"b":{"\\u0000":1}}', "[" * 400 + "]" * 400, "{no", '{"b":{"A":3}}']
    receipt = lake.load([{"n": n, "p": text} for n, text in enumerate(texts)], "--variant", "p")
    assert receipt["variant"]["skipped"] == 4
    assert lake.rows(COMPANIONS) == [['{"a":1}'], *[[None]] * 5, ['{"b":{"A":3}}']]
    assert lake.rows("SELECT p FROM t ORDER BY n") == [[text] for text in texts]


@pytest.mark.parametrize("count", [1, 40000], ids=["inlined", "large"])
def test_the_hazard_becomes_a_string_in_the_companion_alone(lake, count):
    kept = {"at": 1723526400123456789, "text": f"id {HAZARD}", "digits": str(HAZARD), str(HAZARD): 1}
    first = 1 if count > 1 else "one"
    documents = [{"a": {"b": HAZARD}}, [first, HAZARD], HAZARD, kept]
    companions = [{"a": {"b": str(HAZARD)}}, [first, str(HAZARD)], str(HAZARD), kept]
    lake.run("sql", INLINE)
    receipt = lake.load([{"n": n, "p": p} for n, p in enumerate(documents)] * count, "--variant", "P")
    assert (receipt["variant"]["coerced"], receipt["variant"]["fallbacks"]) == (3 * count, 0)
    files = "SELECT count(*) > 0 FROM ducklake_list_files('lake', 't')"
    assert lake.rows(files) == [[count > 1]]
    lake.run("sql", FLUSH)
    query = "SELECT n, p::VARCHAR, p_variant::JSON::VARCHAR, count(*) FROM t GROUP BY ALL ORDER BY n"
    rows = lake.stock(query)
    assert [[json.loads(p), json.loads(companion), n] for _, p, companion, n in rows] == [
        [*pair, count] for pair in zip(documents, companions, strict=True)
    ]


def test_an_inlined_document_that_sql_would_change_has_no_companion(lake):
    lake.run("sql", f"{INLINE}; CREATE TABLE raw (p VARIANT)")
    assert (
        "Could not convert" in lake.run("sql", """INSERT INTO raw SELECT '[1,"a"]'::JSON::VARIANT""", status=1).stderr
    )
    documents = [[1, HAZARD], [1, "2"], [{"a": 1}, {"b": 2}], {"c": {}}, [1, None, 2], {"it's": [1.5], "b": True}, [[]]]
    assert lake.load([{"n": n, "p": p} for n, p in enumerate(documents)], "--variant", "p")["variant"]["skipped"] == 4
    lake.run("sql", FLUSH)
    assert [json.loads(text or "null") for [text] in lake.rows(COMPANIONS)] == [None] * 4 + documents[4:]


def test_a_companion_stays_with_its_table_and_takes_no_field(lake):
    lake.load([{"n": 0, "p": {"a": 1}, "flat": {"a": 1}, "q": 1, "q_variant": "mine"}])
    receipt = lake.load([{"n": 1, "r": {"a": 2}}], *(f"--variant={name}" for name in ("r", "q", "flat")))
    assert receipt["variant"]["schema_errors"] == 2
    assert lake.load([{"n": 2, "r": [3], "r_variant": "mine"}])["variant"]["renamed_keys"] == 1
    found = lake.rows("SELECT r_variant::JSON::VARCHAR, r_variant_1 FROM t ORDER BY n")
    assert found == [["null", None], ['{"a":2}', None], ["[3]", "mine"]]
    assert lake.run("export", "t").stdout.split("\n")[1:-1] == [
        '{"n":1,"r":{"a":2}}',
        '{"n":2,"r":[3],"r_variant":"mine"}',
    ]
    assert "companion" in lake.run("ingest", "-", "--variant", "r_variant", stdin="{}", status=1).stderr


def test_the_fallback_absorbs_the_hazard_and_nothing_else(lake):
    lake.run("sql", NO_GUARD)
    assert lake.load([{"n": 0, "p": [HAZARD]}, {"n": 1, "p": [1]}], "--variant", "p")["variant"]["fallbacks"] == 1
    assert "variant" not in lake.load([{"n": 2, "p": [2]}])
    assert "Could not parse type" in lake.run("ingest", "-", "-t", "t", stdin='{"p": {"": 1}}', status=1).stderr
    assert lake.rows(COMPANIONS) == [[None], [None], ["[2]"]]


def test_commit_contention_is_retried_with_the_companions(tmp_path, postgres):
    """The load is held at its commit while another process alters the table, so that it surely conflicts."""
    lake = Lake(tmp_path, postgres.url)
    lake.load([{"n": 0, "p": [0]}], "--variant", "p")
    postgres.run(
        "CREATE SEQUENCE commits",
        """CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
           IF nextval('commits') = 1 THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN NEW; END $$""",
        "CREATE TRIGGER hold BEFORE INSERT ON ducklake_snapshot FOR EACH ROW EXECUTE FUNCTION hold()",
    )
    with postgres.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        with open(tmp_path / "receipt", "w") as receipt:
            path = lake.write("one.json", json.dumps({"n": 1, "p": [HAZARD]}))
            load = lake.start("ingest", path, "--table", "t", "--json", stdout=receipt)
        wait_until(lambda: postgres.run("SELECT 1 FROM pg_locks WHERE NOT granted"), "the load to reach its commit")
        lake.run("sql", "ALTER TABLE t ADD COLUMN other BIGINT")
    assert load.wait(timeout=120) == 0
    counts = json.loads((tmp_path / "receipt").read_text())["variant"]
    assert (counts["coerced"], counts["fallbacks"]) == (1, 0)
    assert lake.rows(COMPANIONS) == [["[0]"], [f'["{HAZARD}"]']]
    assert postgres.run("SELECT last_value FROM commits") == [(3,)]
