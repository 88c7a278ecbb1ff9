"""Whatever stops a load, the database is as it was or wholly loaded, and the exit status tells which."""

import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
from documents import SEEDS
from harness import Smew

# More seeds make each sweep finer.
STEPS = 4 * len(SEEDS)

STATE = """
    SELECT count(*), sum(hash(t))::VARCHAR FROM t;
    SELECT list(column_name || column_type) FROM (DESCRIBE t);
    SELECT count(*), sum(hash(c))::VARCHAR FROM _smew.columns AS c;
    SELECT count(*) FROM _smew.rejects"""


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class Load:
    """A load that widens, pins, adds columns and has a reject. A large one spills, and bypasses the log."""

    def __init__(self, folder, rows):
        self.smew = smew = Smew(folder)
        smew.run("ingest", "-", "--table", "t", stdin='{"n":1,"pinned":"2","at":"2025-01-01"}\n{"pinned":"x"}')
        line = '{{"n":{0}.5,"pinned":{0},"at":"soon","id":"{1:032x}"}}\n'
        smew.write("input", "".join(line.format(i, i * 3**81 % 2**128) for i in range(rows)) + "bad\n")
        self.args = ["ingest", "input", "--table", "t", "--type", "pinned=INTEGER", "--memory-limit", "48MB"]
        self.args += ["--threads", "2"]
        self.before = smew.rows(STATE)
        shutil.copy(smew.db, folder / "before")
        started = time.monotonic()
        smew.run(*self.args)
        self.seconds = time.monotonic() - started
        self.after = smew.rows(STATE)
        self.size = smew.db.stat().st_size
        assert self.after[0][0] == rows + 2

    def start(self, **options):
        self.smew.db.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        shutil.copy(self.smew.folder / "before", self.smew.db)
        return self.smew.start(*self.args, stderr=subprocess.PIPE, text=True, **options)

    def outcome(self, process):
        """Whether the load is there, and what it said."""
        message = process.communicate(timeout=120)[1]
        state = self.smew.rows(STATE)
        assert state in (self.before, self.after), message
        assert set(self.smew.files()) <= {"before", "input", "test.duckdb", "test.duckdb.wal"}
        return state == self.after, message


@pytest.fixture(scope="module", params=[2000, 250000], ids=["small", "large"])
def load(request, tmp_path_factory):
    return Load(tmp_path_factory.mktemp("load"), request.param)


def test_a_full_disk(load):
    outcomes = set()
    for step in range(STEPS + 1):
        size = round(1000 * (2 * load.size / 1000) ** ((step / STEPS) ** 0.5))
        process = load.start(preexec_fn=limit_files_to(size))
        is_loaded, message = load.outcome(process)
        assert process.returncode == (0 if is_loaded else 1), (size, message)
        assert is_loaded or "File too large" in message
        outcomes.add(is_loaded)
    assert outcomes == {False, True}


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_a_signal(load, signal_number):
    for step in range(STEPS // 2):
        process = load.start()
        time.sleep(load.seconds * (step + 1) / (STEPS // 2))
        process.send_signal(signal_number)
        is_loaded, message = load.outcome(process)
        if signal_number == signal.SIGINT or process.returncode == 0:
            assert process.returncode in ([0] if is_loaded else [1, -signal.SIGINT]), message


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_a_signal_during_the_commit(load, signal_number):
    log = load.smew.db.with_suffix(".duckdb.wal")
    for step in range(STEPS // 6):
        process = load.start()
        while process.poll() is None and not log.exists():
            pass
        time.sleep(step / 1000)
        process.send_signal(signal_number)
        is_loaded, message = load.outcome(process)
        assert process.returncode in (-signal.SIGKILL, 0 if is_loaded else 1), message


def test_a_commit_stands_though_its_checkpoint_fails(smew):
    """The log is long enough to ask for a checkpoint, and the file cannot grow."""
    smew.run("sql", "CREATE TABLE ballast AS SELECT hash(range) FROM range(3000000)")
    limit = limit_files_to(smew.db.stat().st_size - 2**20)
    smew.write("t", "".join(f'{{"s":"{os.urandom(1000).hex()}"}}\n' for _ in range(9000)))
    smew.run("ingest", "t", preexec_fn=limit)
    assert smew.db.with_suffix(".duckdb.wal").stat().st_size > 2**24
    smew.run("ingest", "-", "--table", "t", stdin="{}", preexec_fn=limit)
    assert smew.rows("SELECT count(*) FROM t") == [[9001]]


@pytest.mark.parametrize("size", [5000, 13000, 400000])
def test_a_full_disk_leaves_no_new_database(smew, size):
    smew.write("t", "".join(f'{{"n":{i * 3**30}}}\n' for i in range(3000)))
    process = smew.start("ingest", "t", stderr=subprocess.PIPE, text=True, preexec_fn=limit_files_to(size))
    message = process.communicate()[1]
    if process.returncode == 0:
        assert smew.rows("SELECT count(*) FROM t") == [[3000]]
    else:
        assert (process.returncode, os.listdir(smew.folder)) == (1, ["t"]), message


def test_a_failed_conversion_leaves_the_earlier_file(smew):
    smew.run("convert", "-", "-o", "out.parquet", stdin='{"n":1}\nbad')
    files = {path: path.read_bytes() for path in smew.folder.iterdir()}
    records = "".join(f'{{"n":{i**3}}}\n' for i in range(9999))
    failed = smew.run("convert", "-", "-o", "out.parquet", stdin=records, status=1, preexec_fn=limit_files_to(2000))
    assert "File too large" in failed.stderr
    with smew.start("convert", "-", "-o", "out.parquet", stdin=subprocess.PIPE) as process:
        process.stdin.write(records.encode() * 20)
        process.kill()
    assert {path: path.read_bytes() for path in smew.folder.iterdir()} == files


@pytest.mark.threads
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_wait_for_input(smew, signal_number):
    with smew.start("ingest", "-", stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b'{"n":1}\n' * 400000)
        process.stdin.flush()
        process.send_signal(signal_number)
        assert process.wait(60) == 1
        assert b"interrupted" in process.stderr.read()
    assert os.listdir(smew.folder) == []
