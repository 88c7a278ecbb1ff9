"""Observations that outlive a process, in the file beside the database."""

import shutil
import subprocess

import pytest

FILTER = "SELECT count(*) FROM t WHERE http.status = 500"


@pytest.fixture
def sidecar(smew):
    smew.run("ingest", "-", "--table", "t", stdin='{"http":{"status":500}}\n{"http":{"status":200}}')
    return smew.folder / "test.duckdb.workload"


def filters(smew):
    return smew.rows("SELECT filter_count FROM raw_stats()")


def test_one_statement_for_each_process(smew, sidecar):
    before = smew.db.read_bytes()
    smew.run("sql", FILTER)
    assert smew.rows("SELECT digest, calls, rows FROM _smew.queries") == [
        ["SELECT COUNT(*) FROM t WHERE http.status = ?", 1, 1]
    ]
    assert smew.db.read_bytes() == before
    assert sidecar.stat().st_mode & 0o777 == 0o600 and b"= 500" not in sidecar.read_bytes()
    assert smew.rows("CALL raw_optimize('t')") == [["t", '"http.status"', 2, "full"]]
    assert smew.rows("FROM t") == [[200], [500]]


def test_readers_at_once_lose_no_count(smew, sidecar):
    readers = [smew.start("sql", FILTER, stdout=subprocess.DEVNULL) for _ in range(8)]
    assert [reader.wait() for reader in readers] == [0] * 8
    assert filters(smew) == [[8]]


def test_saved_counts_travel_with_the_file(smew, sidecar):
    smew.run("sql", f"{FILTER}; {FILTER}; CALL raw_stats_save()")
    sidecar.unlink()
    assert filters(smew) == []
    for _ in range(2):
        smew.run("sql", "CALL raw_stats_load()")
        assert filters(smew) == [[2]]


def test_a_new_database_starts_afresh(smew, sidecar):
    smew.run("sql", FILTER)
    smew.db.unlink()
    smew.run("ingest", "-", "--table", "t", stdin='{"http":{"status":500}}')
    assert filters(smew) == []


def test_a_torn_record_spoils_no_other(smew, sidecar):
    smew.run("sql", FILTER)
    sidecar.write_bytes(sidecar.read_bytes() + b"\xffc\0\0main\0t\0http.status\0\0" + b"9")
    smew.run("sql", FILTER)
    assert filters(smew) == [[2]]


@pytest.mark.parametrize("kind", ["the user's", "a link", "readable by others", "a folder"])
def test_a_file_in_the_way_is_left_alone(smew, sidecar, kind):
    smew.run("sql", FILTER)
    kept = sidecar
    if kind == "the user's":
        sidecar.write_text("my notes")
    elif kind == "readable by others":
        sidecar.chmod(0o644)
    else:
        kept = smew.folder / "elsewhere"
        shutil.move(sidecar, kept)
        sidecar.symlink_to(kept) if kind == "a link" else sidecar.mkdir()
    before = kept.read_bytes()
    assert smew.rows(FILTER) == [[1]]
    assert kept.read_bytes() == before


def test_many_digests_stay_within_the_bound(smew, sidecar):
    smew.run("sql", f"{FILTER};" * 3)
    for batch in range(3):
        smew.run("sql", stdin="".join(f'SELECT 1 AS "{batch} {i} {"é" * 1500}";' for i in range(500)))
    assert sidecar.stat().st_size < 1.5e6
    assert smew.rows("SELECT max(calls), count(*) < 600, max(strlen(digest)) < 2010 FROM _smew.queries") == [
        [3, True, True]
    ]
    assert filters(smew) == [[3]]
