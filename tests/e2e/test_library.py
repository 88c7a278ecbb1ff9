"""The C library as its users get it: installed, found by pkg-config, and linked into the examples."""

import os
import re
import subprocess

import pytest
from harness import PROGRAM, ROOT


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    output("cmake", "--install", PROGRAM.parent, "--prefix", folder / "staged")
    return (folder / "staged").rename(folder / "moved")


def compile_example(prefix, name, package):
    folder = next(prefix.rglob("smew.pc")).parent
    flags = output("pkg-config", "--cflags", "--libs", package, env={**os.environ, "PKG_CONFIG_PATH": str(folder)})
    sanitizer = re.search(r"^SMEW_SANITIZE:\w+=(\w*)", (PROGRAM.parent / "CMakeCache.txt").read_text(), re.MULTILINE)[1]
    options = ["-std=c11", "-Wall", "-Wextra", "-Werror", *([f"-fsanitize={sanitizer}"] if sanitizer else [])]
    output("cc", *options, ROOT / f"examples/{name}.c", *flags.split(), "-o", prefix / name)
    return prefix / name


def test_the_example_loads_bytes_and_files_and_queries_them(prefix, smew):
    embed = compile_example(prefix, "embed", "smew")
    assert output(embed, smew.db) == "loaded 3 rows and 2 new columns\napi: 2 requests, the slowest 30.5 ms\n"
    more = smew.write("more.json", '{"service": "web", "http": {"ms": 99}, "ok": false}')
    assert output(embed, smew.db, more, more).splitlines() == [
        "loaded 2 rows and 1 new columns",
        "api: 2 requests, the slowest 30.5 ms",
        "web: 2 requests, the slowest 99 ms",
    ]
    failed = subprocess.run([embed, smew.db, more, "missing.json"], capture_output=True, text=True, check=False)
    assert failed.returncode == 1 and "missing.json" in failed.stderr
    assert smew.rows("SELECT count(*) FROM events") == [[5]]


def test_a_caller_can_add_a_table_source(prefix):
    assert output(compile_example(prefix, "table_source", "smew-duckdb")).splitlines() == [
        '{"sensor":"door","open":true,"celsius":null}',
        '{"sensor":"attic","open":null,"celsius":31.5}',
    ]


def test_the_library_exports_what_its_header_declares_and_no_more(prefix):
    symbols = output("nm", "--dynamic", "--defined-only", "--format=just-symbols", next(prefix.rglob("libsmew.so")))
    declared = re.findall(r"\b(smew_\w+)\(", (prefix / "include/smew.h").read_text())
    assert set(symbols.split()) == set(declared)
