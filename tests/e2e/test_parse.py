"""smew parse, and the parser as a library of its own."""

import gzip
import json
import re
import subprocess

import pytest
from harness import PROGRAM, ROOT


def parse(smew, *args, **options):
    return smew.run("parse", "--dialect", "postgresql", *args, **options)


def test_a_script_is_shown_as_sql_digests_or_trees(smew):
    smew.write("a b.sql", "\ufeff-- two\r\nselect a\r\nfrom t where b=1;;\r\nvacuum  t")
    assert parse(smew, "a b.sql").stdout == "SELECT a FROM t WHERE b = 1;\nvacuum t;\n"
    digests = parse(smew, "a b.sql", "--show", "digest").stdout
    assert re.fullmatch(r"[0-9a-f]{16}  SELECT a FROM t WHERE b = \?\n[0-9a-f]{16}  VACUUM t\n", digests)
    tree = parse(smew, "-", "--show", "tree", stdin="table t; vacuum t").stdout
    assert tree.splitlines() == [
        "QUERY [0, 7)",
        "  TABLE_QUERY [0, 7)",
        "    TABLE [6, 7)",
        "      PATH [6, 7)",
        "        NAME t [6, 7)",
        "VACUUM (classified) t",
    ]
    assert not smew.db.exists()


def test_each_error_has_its_line_and_column_and_the_rest_is_still_read(smew):
    result = parse(smew, stdin="select 'é' + ;\nselect 2;\n  selec 3", status=1)
    assert result.stdout == "SELECT 2;\n"
    first, second = result.stderr.splitlines()
    assert first.endswith("standard input, line 1, column 13: expected an expression, found the end of the statement")
    assert second.endswith('standard input, line 3, column 3: expected a statement, found "selec"')


def test_jsonl_gives_one_object_for_each_line(smew):
    statements = ["select 1", "drop table t", "select 1 +", "begin; select 'a'", "select 1; oops", "", "table t -- \0"]
    lines = [json.dumps({"sql": sql, "id": 10**30}) for sql in statements] + ["", '{"query": "x"}', "{oops"]
    results = [json.loads(line) for line in parse(smew, "--jsonl", stdin="\r\n".join(lines)).stdout.splitlines()]
    assert [(r["status"], r["kind"], r["sql"], r["digest"]) for r in results] == [
        ("ok", "SELECT", "SELECT 1", "SELECT ?"),
        ("classified", "DROP", "drop table t", "DROP TABLE t"),
        ("error", "SELECT", None, None),
        ("ok", "BEGIN", "BEGIN; SELECT 'a'", "BEGIN; SELECT ?"),
        ("error", "SELECT", None, None),
        ("ok", "EMPTY", "", ""),
        ("error", "SELECT", None, None),
        ("error", "UNKNOWN", None, None),
        ("error", "UNKNOWN", None, None),
    ]
    assert [result["error"] is None for result in results] == [result["sql"] is not None for result in results]
    assert results[4]["offset"] == 10
    assert results[6]["error"].endswith("holds a NUL byte")
    assert results[7]["error"].startswith("line 9 of the input is not a JSON object")


def test_the_summary_counts_by_kind(smew):
    lines = "".join(json.dumps({"sql": sql}) + "\n" for sql in ["select 1", "values (1)", "select (", "drop view v"])
    rows = [line.split() for line in parse(smew, "--jsonl", "--summary", stdin=lines).stdout.splitlines()]
    assert rows == [
        ["kind", "ok", "classified", "error"],
        ["SELECT", "2", "0", "1"],
        ["DROP", "0", "1", "0"],
        ["total", "2", "1", "1"],
    ]


def test_a_compressed_file_is_read_and_a_cut_one_is_an_error(smew):
    packed = gzip.compress(b"".join(b'{"sql": "select %d"}\n' % n for n in range(5000)))
    assert parse(smew, smew.write("a.gz", packed), "--jsonl", "--summary").stdout.split()[-3:] == ["5000", "0", "0"]
    assert "cut.gz" in parse(smew, smew.write("cut.gz", packed[:-100]), "--jsonl", status=1).stderr


def test_misuse_names_its_cause(smew):
    assert "needs --dialect" in smew.run("parse", status=2).stderr
    assert "mysql" in smew.run("parse", "--dialect", "oracle", status=2).stderr
    assert 'could not open "missing.sql"' in parse(smew, "missing.sql", status=1).stderr
    assert "Is a directory" in parse(smew, ".", status=1).stderr


@pytest.mark.unsanitized
def test_the_example_in_the_docs_runs_on_the_library_and_libc_alone(smew):
    library = PROGRAM.with_name("libsmew_sql.so")

    def output(*command):
        return subprocess.run(command, cwd=smew.folder, check=True, capture_output=True, text=True).stdout

    assert re.findall(r"NEEDED.*\[(\w+)", output("readelf", "--dynamic", library)) == ["libc"]
    exported = output("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert [name for name in exported if not name.startswith("smew_sql_")] == []

    example, expected = re.search(
        r"```c\n(.*?)```.*?```text\n(.*?)```", (ROOT / "docs/sql-parser.md").read_text(), re.DOTALL
    ).groups()
    smew.write("example.c", example)
    output(
        "cc",
        "-std=c11",
        "-pedantic",
        "-Wall",
        "-Werror",
        f"-I{ROOT}/include",
        "example.c",
        library,
        f"-Wl,-rpath,{library.parent}",
    )
    assert output("./a.out") == expected
