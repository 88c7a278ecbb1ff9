"""DuckLakes for tests and benchmarks: smew on a lake, SeaweedFS as its S3, and stock DuckDB as another reader."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parent.parent
DUCKDB = ROOT / ".deps/duckdb-1.5.5"
HOST = "127.0.0.1"
KEY_ID = "smew-key"
SECRET = "s3-open-sesame"

STOCK = """
import json, sys, duckdb
connection = duckdb.connect(config={"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"})
for statement in json.load(sys.stdin):
    result = connection.execute(statement)
json.dump(result.fetchall(), sys.stdout, default=str)
"""


def quiet_environment() -> dict[str, str]:
    """Without whatever could lead a client to another host."""
    return {k: v for k, v in os.environ.items() if not k.startswith("AWS_") and not k.lower().endswith("_proxy")}


class SeaweedFS:
    """One process on free loopback ports, with telemetry off. `env` leads smew to it."""

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="smew-s3-", dir="/tmp"))
        self.process: subprocess.Popen[bytes] | None = None
        self.numbers = itertools.count(1)
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        probes = {name: socket.create_server((HOST, 0)) for name in names}
        self.ports = {name: probe.getsockname()[1] for name, probe in probes.items()}
        for probe in probes.values():
            probe.close()
        self.endpoint = f"{HOST}:{self.ports['s3.port']}"
        self.env = {
            "AWS_ENDPOINT_URL": f"http://{self.endpoint}",
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
        }
        identity = {"name": "smew", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """Starts it, or starts it again with its data and its ports. Returns once it stores a file."""
        options = f"""-ip={HOST} -ip.bind={HOST} -dir=. -master.telemetry=false -master.peers=none
            -master.volumeSizeLimitMB=1024 -volume.max=64 -volume.minFreeSpace=0 -filer -filer.localSocket=filer.sock
            -s3 -s3.config=s3.json -s3.localSocket=s3.sock -s3.port.iceberg=0 -s3.iam=false"""
        command = [str(ROOT / ".deps/seaweedfs/bin/weed"), "-logtostderr", "server", *options.split()]
        command += [f"-{name}={port}" for name, port in self.ports.items()]
        with open(self.folder / "log", "ab") as log:
            env = {"HOME": str(self.folder), "TMPDIR": str(self.folder)}
            self.process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)
        deadline = time.monotonic() + 180
        while not self._is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"SeaweedFS did not start: {(self.folder / 'log').read_text()[-4000:]}")
            time.sleep(0.1)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def data_path(self) -> str:
        """A new, empty prefix."""
        return f"s3://lakes/{next(self.numbers)}/"

    def _is_ready(self) -> bool:
        url = f"http://{HOST}:{self.ports['filer.port']}/buckets/lakes/ready"
        try:
            socket.create_connection((HOST, self.ports["s3.port"]), timeout=10).close()
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            opener.open(urllib.request.Request(url, b"x" * 4096, method="PUT"), timeout=30).close()
        except OSError:
            return False
        return True


def stock_preamble(url: str, s3: SeaweedFS | None = None, options: str = "") -> list[str]:
    """The statements that make a lake stock DuckDB's default catalog. `url` is as smew takes it."""
    catalog = f"postgres:{url}" if url.startswith("postgresql://") else url
    names = ["ducklake", *(f"{kind}_scanner" for kind in ("postgres", "sqlite") if catalog.startswith(f"{kind}:"))]
    statements = [f"LOAD '{DUCKDB}/extensions/{name}.duckdb_extension'" for name in names + ["httpfs"] * bool(s3)]
    if s3:
        statements.append(
            f"CREATE SECRET (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}', ENDPOINT '{s3.endpoint}', "
            "USE_SSL false, URL_STYLE 'path')"
        )
    statements.append("SET enable_progress_bar = false")
    return [*statements, f"ATTACH 'ducklake:{catalog}' AS lake {options}", "USE lake", "SET TimeZone = 'UTC'"]


def run_stock(statements: list[str]) -> list[list[Any]]:
    """The last statement's rows. DuckDB 1.5.5 runs in a process of its own, since this one may have 2.0."""
    env = {**quiet_environment(), "PYTHONPATH": str(DUCKDB / "python")}
    script = json.dumps(statements)
    done = subprocess.run([sys.executable, "-c", STOCK], input=script, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    rows: list[list[Any]] = json.loads(done.stdout)
    return rows
