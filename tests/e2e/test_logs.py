"""`smew logs`: text in, templates and the same bytes out."""

import bz2
import csv
import datetime
import gzip
import hashlib
import json
import lzma
import random
import shutil
import subprocess
import time

import pytest
from grouping import grouping_accuracy
from harness import Smew, sample
from log_lake import Logs
from serving import wait_until

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
SHOP = [
    "2026-01-01T10:15:00Z INFO order 17 was shipped",
    f"2026-01-01T10:45:00Z ERROR payment 9 failed badly trace_id={TRACE}",
    "    at Pay.run(Pay.java:12)",
    "2026-01-01T11:30:00.5Z INFO order 18 was shipped",
    "2026-01-01T12:59:59Z WARN Disk is 91% full",
    "2026-01-01T10:00:00Z INFO order 19 was shipped",
]


@pytest.fixture
def logs(smew):
    return Logs(smew)


def odd_lines(rng, count):
    pieces = ["get", "user=bob", "17", "-3", "10.0.0.1", "<*>", "<NUM>", "a<*>", "é", "日本", "(x)", "k:", "x" * 300]
    pieces += [" ", " ", " ", "  ", "\t", "\u00a0", "\u2003", "\u3000", "\x0b", "\x85", "\r", "\ufeff", "\x1b[2J"]
    raw = [piece.encode() for piece in pieces] + [b"\0", b"\xff", b"\xc3"]
    weights = [10] * len(pieces) + [1] * 3
    lines = (b"".join(rng.choices(raw, weights, k=rng.randrange(12))) for _ in range(count))
    return b"".join(line + rng.choice([b"\n", b"\n", b"\r\n"]) for line in lines)


# ---- The miner, through the files ----


def test_any_bytes_come_back_from_the_files_alone(smew, logs):
    inputs = [
        b"\xef\xbb\xbf" + "\r\n".join(SHOP).encode(),
        odd_lines(random.Random(1), 3000),
        b"\n\n\r\n \n",
        b"",
        b"long " * 200_000 + b"\n" + b"y" * 3_000_000,
        b"old\rMac 1\r",
        b"\xef\xbb\xbf",
        "wide text\n".encode("utf-16"),
    ]
    paths = [smew.write(f"{i}.log", content) for i, content in enumerate(inputs)]
    smew.run("logs", "ingest", *paths[:2])
    assert "--encoding" in smew.run("logs", "ingest", *paths[2:]).stderr
    assert logs.cat() == b"".join(inputs)

    by_command = [row["line"] for row in logs.read("cat") if "line_base64" not in row]
    by_view = smew.rows(
        "SELECT line FROM logs WHERE try(decode(coalesce(body, ''))) IS NOT NULL ORDER BY load_number, record_number"
    )
    assert [line for (line,) in by_view] == by_command

    smew.run("maintain")
    copy = shutil.copytree(logs.folder, smew.folder / "a [copy]")
    smew.db.unlink()
    assert logs.cat("--from", copy) == b"".join(inputs)
    assert logs.read("check", "--from", copy)[0]["lines"] > 3000
    assert not smew.db.exists()


@pytest.mark.unsanitized
def test_the_samples_come_back_and_are_grouped_accurately(smew, logs):
    accuracies = []
    for path in sorted(sample("loghub").glob("*.csv.gz")):
        with gzip.open(path, "rt", newline="") as file:
            labelled = list(csv.DictReader(file))
        logs.ingest([row["Content"] for row in labelled], "--tenant", path.name)
        mined = logs.read("cat", "--from", logs.folder, "--tenant", path.name)
        assert [row["line"] for row in mined] == [row["Content"] for row in labelled]
        accuracies.append(grouping_accuracy([row["EventId"] for row in labelled], [r["template_id"] for r in mined]))
    assert len(accuracies) == 8
    assert sum(accuracies) / 8 >= 0.9


def test_a_line_in_the_lossy_zone_gets_a_template_and_keeps_its_body(logs):
    logs.ingest(["door 4 opened", "door 4 closed"])
    assert logs.rows("template_id, decode(body), lossy_flag, round(confidence::DOUBLE, 3), rebuilt") == [
        [1, None, False, 1, True],
        [2, "door 4 closed", False, round(2 / 3 / 0.7, 3), True],
    ]


def test_widening_and_new_types_raise_the_version_across_restarts(logs):
    lines = ["job done on node alpha", "job done on node beta", "job done on node 7"]
    for line in lines:
        logs.ingest([line])
    assert logs.rows("template_id, template_version, line") == [[1, i + 1, line] for i, line in enumerate(lines)]
    wide = "job done on node <*>"
    assert logs.events("event_kind, event_type, old_template, new_template, positions_widened, slots_expanded") == [
        [6, "template_created", "", lines[0], [], []],
        [0, "template_widened", lines[0], wide, [4], []],
        [1, "template_type_expanded", wide, wide, [], [{"slot_index": 0, "types_added": [2]}]],
    ]


def test_a_widening_that_would_leave_no_fixed_token_is_refused(logs):
    logs.ingest(["1 2 3 red", "1 2 3 blue", "4 5 6 red"])
    assert logs.rows("template_id, template_version, lossy_flag") == [[1, 1, False], [0, 0, True], [1, 1, False]]
    _, (kind, old, new, reason) = logs.events("event_kind, old_template, new_template, reason")
    assert (kind, old, new) == (2, "<*> <*> <*> red", "<*> <*> <*> red")
    assert json.loads(reason) == {"would_be_template": "<*> <*> <*> <*>", "would_be_positions": [3]}


def test_a_parameter_past_the_limit_overflows(smew, logs):
    fits, overflows = "7" * 256, "7" * 257
    receipt = smew.run("logs", "ingest", "-", stdin=f"key {fits}\nkey {overflows}\n").stderr
    assert "kept 1 line whole, over 1%" in receipt
    digest = hashlib.sha256(overflows.encode()).hexdigest()[:16]
    first, second = logs.read("search")
    assert (first["params"][0]["value"], first["rebuilt"]) == (fits, True)
    assert second["params"] == [{"type": "OVERFLOW", "value": f"OVERFLOW(length=257,sha256={digest})"}]
    assert (second["line"], second["rebuilt"], second["lossy_flag"]) == (f"key {overflows}", False, False)
    assert logs.rows("body IS NULL") == [[True], [False]]
    for command in (["logs", "ingest", "-"], ["serve", "--log-lake", "--http", "127.0.0.1:0"]):
        assert "1024" in smew.run(*command, "--param-byte-limit", "1025", status=2).stderr


def test_tenants_and_severities_share_no_template(logs):
    logs.ingest(["cache was cleared"], "--tenant", "a")
    logs.ingest(["cache was cleared"], "--tenant", "b")
    logs.ingest(["<11>cache was cleared", "<14>cache was cleared"], "--tenant", "b")
    assert logs.rows("tenant_id, template_id, severity_number") == [["a", 1, 0], ["b", 2, 0], ["b", 3, 17], ["b", 4, 9]]
    assert [row["template_id"] for row in logs.read("templates", "--tenant", "a")] == [1]
    assert logs.read("search") == []


def test_at_the_limit_known_shapes_match_and_new_ones_are_kept_whole(smew, logs):
    logs.ingest(["read 1 block", "the queue is empty now"], "--max-templates", "2")
    novel = [" ".join(["word"] * count) for count in range(6, 50)]
    receipt = logs.ingest([*novel, "read 2 block"])
    assert (receipt["templates"], receipt["parse_failures"]) == (2, {"too_many_templates": len(novel)})
    assert logs.rows("template_id, line")[2:] == [*([0, line] for line in novel), [1, "read 2 block"]]
    assert smew.rows("SELECT count(*) FROM _smew.log_leaves") == [[2]]
    assert logs.ingest(novel, "--tenant", "other")["new_templates"] == len(novel)

    stats = logs.read("stats", "--tenant", "default")[0]
    assert (stats["lines"], stats["templates"], stats["merges"], stats["overflows"]) == (47, 2, 0, 0)
    assert (stats["parse_failures"], stats["body_share"]) == ({"too_many_templates": 44}, pytest.approx(44 / 47))
    assert (stats["confidence_median"], stats["confidence_p1"]) == (0, 0)


def test_a_template_among_hundreds_of_its_length_is_found_widened_and_found_again(logs):
    rng = random.Random(3)
    lines = [["".join(rng.choices("ghjklmnpqrtvwxz", k=6)) for _ in range(9)] for _ in range(300)]

    def varied(*places):
        return [" ".join(["pump", *(w[::-1] + "o" if i in places else w for i, w in enumerate(x))]) for x in lines]

    logs.ingest(varied() + varied(4) + varied(4, 6))
    logs.ingest(varied(4, 6, 8))
    assert [row["template_id"] for row in logs.read("cat")] == list(range(1, 301)) * 4


def test_a_log_with_more_shapes_than_the_cache_is_grouped_the_same_way_each_time(logs):
    rng = random.Random(4)
    words = ["".join(rng.choices("ghjklmnpqr", k=4)) for _ in range(3)]
    lines = [" ".join(["pump", *rng.choices([*words, "7"], k=6)]) for _ in range(12000)]
    groupings = []
    for tenant in "ab":
        logs.ingest(lines, "--tenant", tenant)
        ids = [row["template_id"] for row in logs.read("cat", "--tenant", tenant)]
        groupings.append([i - ids[0] for i in ids])
    assert groupings[0] == groupings[1]


def test_the_hash_of_a_triggering_line_is_b3sums(smew, logs):
    lines = ["short", "é" * 127 + " ab" * 400, "z " * 500 + "7" * 4000]
    logs.ingest(lines)
    sums = [subprocess.run(["b3sum", "-l", "16"], input=line.encode(), capture_output=True).stdout for line in lines]
    assert logs.events("lower(hex(triggering_line_hash)), triggering_line_sample") == [
        [digest[:32].decode(), line.encode()[:256].decode(errors="ignore")]
        for digest, line in zip(sums, lines, strict=True)
    ]


# ---- Crashes ----


def spread_lines(load, hours):
    start = datetime.datetime(2026, 1, 1)
    return "".join(
        f"{start + datetime.timedelta(hours=hour):%FT%T}Z load {load} of{' kind' * load} sent {hour}\n"
        for hour in range(hours)
    ).encode()


def kill_at_new_file(smew, logs, *args):
    """Kills a command once it has named a data file."""
    before = set(logs.files())
    with smew.start(*args, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: process.poll() is not None or set(logs.files()) - before, "a file")
        process.kill()
    assert process.returncode == -9


def test_a_killed_load_reissues_no_id_and_leaves_no_row_without_its_template(smew, logs):
    stored = spread_lines(1, 3)
    logs.ingest(stored)
    kill_at_new_file(smew, logs, "logs", "ingest", smew.write("many.log", spread_lines(2, 2000)))
    assert logs.cat() == stored
    in_folder = logs.read("cat", "--from", logs.folder)
    assert {row["template_id"] for row in in_folder} == {1, 2}
    logs.read("check", "--from", logs.folder)

    logs.ingest(spread_lines(3, 1))
    assert [row["template_id"] for row in logs.read("cat")] == [1, 1, 1, 3]
    assert logs.cat("--from", logs.folder) == stored + spread_lines(3, 1)
    logs.read("check")


def test_a_killed_merge_loses_and_repeats_nothing(smew, logs):
    loads = [spread_lines(load, 40) for load in (1, 2)]
    for load in loads:
        logs.ingest(load)
    kill_at_new_file(smew, logs, "maintain")
    assert logs.cat() == b"".join(loads)
    assert "is there twice" in logs.failure("cat", "--from", logs.folder)
    assert "merged 82 parts into 41" in smew.run("maintain").stderr
    assert len(logs.files()) == 40
    assert logs.cat("--from", logs.folder) == b"".join(loads)


def test_a_load_that_fails_stores_none_of_its_lines(smew, logs):
    cut = smew.write("cut.gz", gzip.compress(spread_lines(1, 500))[:-20])
    assert "cut short" in logs.failure("ingest", smew.write("good.log", "fine\n"), cut)
    assert not smew.db.exists()


# ---- Reading ----


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    logs = Logs(Smew(tmp_path_factory.mktemp("shop")))
    packed = subprocess.run(["zstd"], input="".join(f"{line}\n" for line in SHOP).encode(), capture_output=True).stdout
    logs.ingest(packed)
    return logs


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ([], [5, 0, 1, 2, 3, 4]),
        (["--since", "2026-01-01T10:45:00Z", "--until", "2026-01-01 11:30:00.5"], [1, 2]),
        (["--since", "2026-01-01T13:30+01:00"], [4]),
        (["--since", "2026-01-02"], []),
        (["--since", "2026-01-01T11:00", "--until", "1960-01-01"], []),
        (["--severity", "Warn"], [1, 4]),
        (["--template", "1", "--newest-first", "--limit", "2"], [3, 0]),
        (["--limit", "3"], [5, 0, 1]),
        (["--trace-id", TRACE.upper()], [1]),
        (["--trace-id", "0" * 32], []),
        (["r 18 was"], [3]),
        (["disk"], []),
        (["--text", "disk", "--ignore-case"], [4]),
        (["' OR true --"], []),
    ],
)
def test_search(shop, options, found):
    assert shop.smew.run("logs", "search", *options).stdout == "".join(f"{SHOP[i]}\n" for i in found)
    assert shop.read("search", "--count", *options) == [{"count": len(found)}]


def test_templates_are_counted_over_time(shop):
    window = "--since", "2026-01-01T10:00", "--until", "2026-01-01T14:00", "--buckets", "4"
    first, *rest = shop.read("templates", *window)
    assert (first["count"], first["sparkline"]) == (3, [2, 1, 0, 0])
    assert (first["template"], first["last_time"]) == ("<*> INFO order <*> was shipped", "2026-01-01T11:30:00.500Z")
    assert (first["sparkline_start"], first["sparkline_step_nanos"]) == ("2026-01-01T10:00:00Z", 3600 * 10**9)
    assert [row["sparkline"] for row in rest] == [[1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]]
    assert "3  █▄    <*> INFO order" in shop.smew.run("logs", "templates", *window).stdout
    assert shop.read("templates", "--buckets", "1", "--limit", "1")[0]["sparkline"] == [3]
    assert shop.smew.rows("SELECT lines FROM log_templates ORDER BY template_id") == [[3], [1], [1], [1]]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["serach"], 'Did you mean "smew logs search"'),
        (["search", "--since", "yesterday"], "since takes a time"),
        (["search", "--since", "5m"], "30min"),
        (["search", "--trace-id", "abc"], "32 hex digits"),
        (["drift", "--severity", "warn"], '"drift" does not take severity'),
        (["cat", "--tenant", "a\nb"], "no control characters"),
        (["cat", "extra"], "unexpected argument"),
        (["ingest"], "needs FILE"),
        (["ingest", "-", "--prefix-depth", "1.5"], "whole number"),
    ],
)
def test_a_bad_argument_is_named(logs, args, message):
    assert message in logs.failure(*args, status=2)


def test_drift_lists_what_is_new_or_changed_in_a_window(logs):
    logs.ingest(["2020-01-01T00:00:00Z job done on node alpha", "2020-01-01T00:00:01Z all is quiet"])
    between = datetime.datetime.now(datetime.UTC).isoformat()
    logs.ingest(["2020-01-02T00:00:00Z job done on node beta", "2020-01-03T00:00:00Z something unheard of went on"])

    def drift(*options):
        return [(row["template_id"], row["change"], row["old_template"]) for row in logs.read("drift", *options)]

    assert drift("--since", between) == [(1, "changed", "<*> job done on node alpha"), (3, "new", None)]
    assert drift("--until", between) == [(1, "new", None), (2, "new", None)]
    assert drift("--line-time", "--since", "2020-01-03", "--until", "2020-01-04") == [(3, "new", None)]
    assert "was  <*> job done on node alpha" in logs.smew.run("logs", "drift", "--since", between).stdout


def test_lines_cannot_command_a_terminal(smew, logs):
    logs.ingest(["clear \x1b[J now \x9b"], "--tenant", "\u202eevil")
    for report in (
        ["templates"],
        ["drift"],
        ["stats"],
        ["cat", "--escape"],
        ["search", "--escape", "--format", "json"],
    ):
        output = smew.run("logs", *report, "--tenant", "\u202eevil").stdout
        assert "evil" in output or "clear" in output
        assert not {"\x1b", "\x9b", "\u202e"} & set(output)


# ---- SQL, and upkeep ----


def ruin_pages(path):
    """Leaves the footer, and the bloom filters and indexes before it."""
    content = bytearray(path.read_bytes())
    content[4:1000] = b"\xff" * 996
    path.write_bytes(content)


def test_the_views_skip_files_by_tenant_time_and_template(smew, logs):
    logs.ingest(["2026-01-01T10:00:00Z the first kind"], "--tenant", "a")
    logs.ingest(["2026-01-01T12:00:00Z quite another one of them"], "--tenant", "b")
    ruin_pages(logs.files()[0])
    smew.run("sql", "SELECT line FROM logs", status=1)
    for condition in ("tenant_id = 'b'", "time >= '2026-01-01 11:00'", "template_id = 2"):
        assert smew.rows(f"SELECT line FROM logs WHERE {condition}") == [
            ["2026-01-01T12:00:00Z quite another one of them"]
        ]
    assert logs.read("search", "--tenant", "a", "--since", "2026-01-01T11:00") == []
    logs.failure("check")


def test_a_table_named_logs_keeps_its_name_and_folder(smew, logs):
    smew.run("ingest", "-", "--table", "logs", "--engine", "parquet", stdin='{"a": 1}')
    logs.ingest(["a line"])
    assert "Warning" not in smew.run("maintain").stderr
    assert (smew.rows("FROM logs"), smew.rows("SELECT line FROM _smew.logs")) == ([[1]], [["a line"]])
    assert "log lake" in smew.run("maintain", "_smew.logs").stderr


@pytest.mark.parametrize("engine", ["duckdb", "parquet"])
def test_a_later_table_takes_the_short_name_from_smews_view_alone(smew, logs, engine):
    logs.ingest(["a line"])
    smew.run("ingest", "-", "--table", "Logs", "--engine", engine, stdin='{"a": 1}')
    logs.ingest(["another line"])
    assert (smew.rows("FROM logs"), smew.rows("SELECT count(line) FROM _smew.logs")) == ([[1]], [[2]])
    smew.run("sql", "CREATE OR REPLACE VIEW log_audit AS FROM _smew.log_audit WHERE event_kind = 6")
    assert "already exists" in smew.run("ingest", "-", "--table", "log_audit", stdin='{"a": 1}', status=1).stderr


def test_a_packed_file_or_a_database_in_memory_is_refused_with_the_cause(smew, logs):
    for pack, tool in (lzma.compress, "xzcat"), (bz2.compress, "bzcat"):
        (smew.folder / "packed").write_bytes(pack(b"a line\n"))
        assert f"{tool} FILE | smew logs ingest -" in logs.failure("ingest", "packed")
    assert not logs.files()
    assert "nor in memory" in logs.failure("templates", "--db", ":memory:")


def test_the_database_and_its_lake_can_move(smew, logs):
    logs.ingest(SHOP)
    smew.db.rename(smew.folder / "moved.duckdb")
    logs.folder.parent.rename(smew.folder / "moved.duckdb.lake")
    smew.env["SMEW_DB"] = "moved.duckdb"
    assert [row["line"] for row in logs.read("cat")] == [line for (line,) in logs.rows("line")] == SHOP


def test_a_new_database_reissues_no_id_of_the_files_that_it_finds(smew, logs):
    logs.ingest(["door 4 opened"])
    smew.db.unlink()
    logs.ingest(["pump 7 started"])
    assert logs.cat() == b"pump 7 started\n"
    assert logs.cat("--from", logs.folder) == b"door 4 opened\npump 7 started\n"


def test_retention_expires_rows_and_never_audit_events(smew, logs):
    def aged(seconds):
        return time.strftime(f"%FT%TZ job done in {seconds} s", time.gmtime(time.time() - seconds))

    lines = [aged(10 * 86400), aged(86400 + 200), aged(86400 - 200), aged(0), "2001-01-01T00:00:00Z an old kind"]
    logs.ingest(lines)
    assert "deleted 3 rows older than 1d" in smew.run("maintain", "logs", "--retain", "1d").stderr
    assert [row["line"] for row in logs.read("cat", "--from", logs.folder)] == lines[2:4]
    assert len(logs.read("drift")) == 2
    logs.ingest(lines[:1])
    assert "deleted 1 row " in smew.run("maintain").stderr
    logs.read("check")
