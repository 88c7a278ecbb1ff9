import subprocess

import pytest
from harness import ROOT, Smew
from serving import Server


@pytest.fixture
def smew(tmp_path):
    return Smew(tmp_path)


@pytest.fixture
def serve(smew):
    """Starts servers on smew's database: serve("--async"). Each must then stop cleanly, unless it was killed."""
    started = []

    def start(*options, **settings):
        started.append(Server(smew, *options, **settings))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="session")
def java():
    """Runs a one-file program of tests/interop/java/ with the JDBC drivers, and gives its output: java("A.java", url)."""

    def run(name, *args):
        quick_start = (
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Dfile.encoding=UTF-8",
            "-Dstdout.encoding=UTF-8",
        )
        command = ["java", *quick_start, "-cp", f"{ROOT}/.deps/java/*", ROOT / "tests/interop/java" / name]
        done = subprocess.run([*command, *map(str, args)], capture_output=True, text=True, timeout=600, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
