"""Runs the real program, in a folder of its own, for the SQL, end-to-end and interop tests."""

import json
import os
import subprocess
from pathlib import Path

import lakes
import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("SMEW", ROOT / "build/smew")).resolve()


def driver(name):
    """A program from tests/drivers/, built beside the smew under test."""
    return PROGRAM.parent / "tests" / name


def sample(name):
    """Other people's data, which the project may not contain. Its absence skips the test."""
    path = Path(os.environ.get("SMEW_SAMPLES", ROOT.parent / "shared/data")) / name
    if not path.exists():
        pytest.skip(f"the sample {name} is not here; SMEW_SAMPLES names its folder")
    return path


class Smew:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.db = self.folder / "test.duckdb"
        self.env = {**os.environ, "SMEW_DB": str(self.db), "HOME": str(self.folder), "LC_ALL": "C.UTF-8"}
        self.env.pop("XDG_STATE_HOME", None)
        self.env["TSAN_OPTIONS"] = f"suppressions='{ROOT}/tests/tsan.supp'"

    def start(self, *args, **options):
        return subprocess.Popen([PROGRAM, *map(str, args)], **{"cwd": self.folder, "env": self.env, **options})

    def run(self, *args, stdin=b"", status=0, **options):
        """Runs to the end and checks the exit status. The result's stdout and stderr are text."""
        pipe = subprocess.PIPE
        with self.start(*args, stdin=pipe, stdout=pipe, stderr=pipe, **options) as process:
            try:
                streams = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout=300)
            finally:
                process.kill()
        out, err = (stream.decode(errors="replace") for stream in streams)
        assert process.returncode == status, f"smew {args} exited {process.returncode}: {err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def files(self):
        """The names in the folder, less the counts that any statement leaves beside a database."""
        names = os.listdir(self.folder)
        return sorted(name for name in names if not name.endswith(".workload") or Path(name).stem not in names)

    def records(self, sql):
        lines = self.run("sql", "--format", "ndjson", sql).stdout.split("\n")
        return [json.loads(line) for line in lines if line]

    def rows(self, sql):
        return [list(record.values()) for record in self.records(sql)]


class Lake(Smew):
    """The build for lakes, with --lake on every command. By default the catalog is a file in the folder."""

    def __init__(self, folder, url=None, data_path=None, s3=None):
        super().__init__(folder)
        self.url, self.s3 = url or str(self.folder / "test.ducklake"), s3
        self.data_path = data_path or (s3.data_path() if s3 else f"{self.folder}/data/")
        self.options = ["--lake", self.url, "--data-path", self.data_path]
        self.env = {**lakes.quiet_environment(), "HOME": str(self.folder), **(s3.env if s3 else {})}

    def start(self, *args, **options):
        command = [PROGRAM.parent / "ducklake/smew", *self.options, *map(str, args)]
        return subprocess.Popen(command, **{"cwd": self.folder, "env": self.env, **options})

    def load(self, records, *options, table="t"):
        """Gives the receipt. A record that is text is taken as it is."""
        lines = "\n".join(record if isinstance(record, str) else json.dumps(record) for record in records)
        return json.loads(self.run("ingest", "-", "--table", table, "--json", *options, stdin=lines).stdout)

    def stock(self, *statements):
        """Runs them in stock DuckDB, and gives the last one's rows."""
        options = f"(DATA_PATH '{self.data_path}')"
        return lakes.run_stock([*lakes.stock_preamble(self.url, self.s3, options), *statements])
