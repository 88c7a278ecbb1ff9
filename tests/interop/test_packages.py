"""What `make package` builds, and a fresh clone, each installed under a scratch root and used from there."""

import configparser
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT
from serving import Client, wait_until

PACKAGES = PROGRAM.parent / "packages"
EVENTS = '{"service": "api", "http": {"ms": 3}}\n{"service": "api", "http": {"ms": 4.5}}\n'


def run(*command, cwd=None, stdin=None, **environment):
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "HOME": cwd or os.environ["HOME"], **environment}
    done = subprocess.run(command, cwd=cwd, env=env, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def package(pattern):
    [found] = PACKAGES.glob(pattern.replace("VERSION", run(PROGRAM, "--version").split()[1]))
    return found


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def deb(scratch):
    for name in ("smew", "smew-lake"):
        run("dpkg-deb", "--extract", package(f"{name}_VERSION_*.deb"), scratch / "root")
    return scratch / "root/usr"


@pytest.fixture(scope="module")
def archive(scratch):
    for name in ("smew", "smew-lake"):
        run("tar", "-xf", package(f"{name}-VERSION-*.tar.gz"), "-C", scratch)
    [unpacked] = scratch.glob("smew-*")
    return unpacked.rename(scratch / "moved")


@pytest.fixture(scope="module")
def clone(scratch):
    """Of the last commit. It shares the downloads, and is not optimised. Only what it installs is kept."""
    source = scratch / "clone"
    run("git", "clone", "--quiet", ROOT.as_uri(), source)
    (source / ".deps").symlink_to((ROOT / ".deps").resolve())
    run("make", "-C", source, CMAKE_BUILD_TYPE="None")
    run("cmake", "--install", source / "build", "--prefix", scratch / "local")
    shutil.rmtree(source)
    return scratch / "local"


@pytest.fixture(params=["deb", "archive", "clone"])
def prefix(request):
    return request.getfixturevalue(request.param)


def check_own_duckdb(program, prefix):
    library = re.search(r"libduckdb\.so => (\S+)", run("ldd", program.resolve()))[1]
    assert Path(library).resolve().is_relative_to(prefix)


def test_it_loads_a_file_and_answers_a_query(prefix, tmp_path):
    (tmp_path / "events.ndjson").write_text(EVENTS)
    run(prefix / "bin/smew", "ingest", "events.ndjson", cwd=tmp_path)
    query = "SELECT service, sum(http.ms) AS ms FROM events GROUP BY 1"
    assert run(prefix / "bin/smew", "sql", query, "--format", "csv", cwd=tmp_path) == "service,ms\napi,7.5\n"
    check_own_duckdb(prefix / "bin/smew", prefix)


def test_its_extension_loads(prefix, tmp_path):
    (tmp_path / "events.ndjson").write_text(EVENTS)
    [extension] = prefix.glob("lib*/**/smew/smew.duckdb_extension")
    session = Path(__file__).with_name("stock_session.py")
    query = "SELECT sum(\"http.ms\") FROM raw_read('events.ndjson')\0"
    assert json.loads(run(sys.executable, session, ":memory:", extension, cwd=tmp_path, stdin=query))["rows"] == [
        ["7.5"]
    ]


def test_a_program_builds_against_its_libraries(prefix, tmp_path):
    source = """#include <duckdb.h>
        #include <smew.h>
        #include <smew_sql.h>
        #include <stdio.h>
        int main(void) {
            printf("smew %s (DuckDB %s)\\n", smew_version(), duckdb_library_version());
            return smew_sql_classify(SMEW_SQL_DUCKDB, "SELECT 1", 8).kind != SMEW_SQL_SELECT;
        }"""
    [folder] = prefix.glob("lib*/**/pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "smew-duckdb", "smew-sql", PKG_CONFIG_LIBDIR=folder).split()
    run("cc", "-x", "c", "-", *flags, "-o", "user", cwd=tmp_path, stdin=source)
    assert run(tmp_path / "user") == run(prefix / "bin/smew", "--version")
    check_own_duckdb(tmp_path / "user", prefix)


@pytest.mark.parametrize("kind", ["deb", "archive"])
def test_the_lake_package_opens_a_lake(request, kind, tmp_path):
    prefix = request.getfixturevalue(kind)
    lake = (prefix / "bin/smew-lake", "--lake", "sqlite:catalog.db")
    run(*lake, "ingest", "-", "--table", "t", cwd=tmp_path, stdin=EVENTS)
    count = ("sql", "SELECT count(*) AS n FROM t", "--format", "csv")
    assert run(prefix / "bin/smew", *lake[1:], *count, cwd=tmp_path) == "n\n2\n"
    check_own_duckdb(lake[0], prefix)


def test_the_deb_depends_on_what_it_links(deb):
    depends = run("dpkg-deb", "--field", package("smew_VERSION_*.deb"), "Depends")
    needed = re.findall(r"NEEDED.*\[(?!libduckdb)(.*)\]", run("readelf", "--dynamic", deb / "bin/smew"))
    owners = run("dpkg-query", "--search", *(f"*/{name}" for name in needed)).splitlines()
    assert len(needed) > 5
    for name in needed:
        assert any(line.split(":")[0] in depends for line in owners if line.endswith(name)), name


def commands_and_options(smew):
    overview = run(smew, "--help").split("Commands:")[1].split("Options")[0]
    for command in re.findall(r"^  (\w+) ", overview, re.MULTILINE):
        text = run(smew, command, "--help").split("\nOptions:\n")[1].split("\nExamples:\n")[0]
        yield command, set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.MULTILINE))


def test_the_manual_page_has_every_command_and_option(deb):
    page = deb / "share/man/man1/smew.1"
    warnings = subprocess.run(["groff", "-man", "-ww", "-z", page], capture_output=True, text=True, check=True).stderr
    assert warnings == ""
    common, *sections = re.split(r"^   smew (?=\w)", run("man", "-M", deb / "share/man", "smew"), flags=re.MULTILINE)
    sections = {section.split()[0]: section for section in sections}
    for command, options in commands_and_options(deb / "bin/smew"):
        assert "--db" in options
        assert options <= set(re.findall(r"--[\w-]+", common + sections[command]))
    assert "smew sql 'FROM events' --format csv > events.csv" in sections["sql"]


def test_bash_completes_commands_options_and_choices(deb):
    def complete(*words):
        script = 'source "$0"; COMP_WORDS=(smew "$@"); COMP_CWORD=$#; _smew; echo "${COMPREPLY[@]}"'
        return set(run("bash", "-c", script, deb / "share/bash-completion/completions/smew", *words).split())

    known = dict(commands_and_options(deb / "bin/smew"))
    assert complete("") == complete("--db", "sql", "") == complete("help", "") == set(known)
    for command, options in known.items():
        assert complete(command, "--") == options
    assert complete("sql", "--format", "n") == complete("sql", "--format", "=", "n") == {"ndjson"}
    assert complete("token", "") == {"create", "list", "revoke"}
    assert complete("token", "create", "") == complete("ingest", "--table", "") == complete("ingest", "a") == set()


def test_the_deb_makes_the_services_user(deb, tmp_path):
    run("dpkg-deb", "--control", package("smew_VERSION_*.deb"), tmp_path)
    (deb.parent / "etc").mkdir()
    run("fakeroot", tmp_path / "postinst", "configure", DPKG_ROOT=deb.parent)
    assert re.search(r"^smew:.*:/var/lib/smew:", (deb.parent / "etc/passwd").read_text(), re.MULTILINE)


def test_the_units_command_serves_and_stops(deb, tmp_path):
    """No systemd runs here, so it only reads the unit, and the test starts the command."""
    text = (deb / "lib/systemd/system/smew.service").read_text().replace("/var/lib/smew", str(tmp_path))
    text = text.replace("ExecStart=smew", f"ExecStart={deb}/bin/smew")
    (tmp_path / "smew.service").write_text(text)
    verify = ["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", tmp_path / "smew.service"]
    verdict = subprocess.run(verify, capture_output=True, text=True, check=False)
    assert (verdict.returncode, "smew.service" in verdict.stderr) == (0, False), verdict.stderr

    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(text)
    command = unit["Service"]["ExecStart"].replace("$SMEW_OPTIONS", "--http 127.0.0.1:0").split()
    log = tmp_path / "log"
    with log.open("w") as stderr:
        server = subprocess.Popen(command, env=dict([unit["Service"]["Environment"].split("=")]), stderr=stderr)
    try:
        port = wait_until(lambda: re.search(r"127\.0\.0\.1:(\d+).*Ready", log.read_text(), re.DOTALL), "the start")[1]
        client = Client(int(port), (tmp_path / "smew.duckdb.token").read_text().strip())
        client.insert("t", EVENTS)
        assert client.rows("SELECT count(*) FROM t") == [[2]]
    finally:
        server.terminate()
    assert server.wait(timeout=60) == 0
