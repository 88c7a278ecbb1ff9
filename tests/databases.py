"""Debian's PostgreSQL and MariaDB, each in a private folder and on a free loopback port, for tests and benchmarks.

    with Postgres() as server:
        database = server.database()
        database.run("CREATE TABLE t (a int)")

Commits survive the death of a server's processes but are not synced, unless `durable` is set.
"""

import contextlib
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self
from urllib.parse import quote

import psycopg
import pymysql

HOST = "127.0.0.1"
USER = "smew"
PASSWORD = "open-sesame"


class Database:
    """A database of its own on a server."""

    def __init__(self, server: "DatabaseServer", name: str) -> None:
        self.server, self.name, self.dialect = server, name, server.dialect
        self.host, self.port, self.user, self.password = HOST, server.port, USER, PASSWORD
        self.url = f"{server.dialect}://{USER}:{quote(PASSWORD)}@{HOST}:{server.port}/{name}"

    def connect(self, **options: Any) -> Any:
        """A psycopg or PyMySQL connection, in autocommit mode unless the options say otherwise."""
        return self.server.connect(self.name, **options)

    def run(self, *statements: str) -> list[tuple[Any, ...]]:
        """Runs the statements on a new connection, and returns the rows of the last."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []


class DatabaseServer:
    dialect: ClassVar[str]
    first_database: ClassVar[str]

    def __init__(self, *options: str, durable: bool = False) -> None:
        """The options go to the server's program, after the defaults."""
        self.options, self.durable = options, durable
        self.process: subprocess.Popen[bytes] | None = None
        self.numbers = itertools.count(1)
        # PostgreSQL refuses to run as root.
        self.owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix=f"smew-{self.dialect}-", dir="/tmp"))
        try:
            if self.owner:
                os.chown(self.folder, self.owner.pw_uid, self.owner.pw_gid)
            with socket.create_server((HOST, 0)) as probe:
                self.port: int = probe.getsockname()[1]
            self._initialize()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """Starts the server, or starts it again with its data and its port. Returns once it answers."""
        deadline = time.monotonic() + 180
        while True:
            # A start fails while the processes of a killed server are still going.
            if self.process is None or self.process.poll() is not None:
                self.process = self._spawn([*self._command(), *self.options])
            try:
                self.connect(self.first_database).close()
                return
            except (psycopg.OperationalError, pymysql.OperationalError):
                if time.monotonic() > deadline:
                    raise RuntimeError(f"{self.dialect} did not start: {self.log()[-4000:]}") from None
                time.sleep(0.05 if self.process.poll() is None else 0.5)

    def kill(self) -> None:
        """Ends the server as a crash would."""
        if self.process:
            self._crash(self.process)
            self.process.wait()
            self.process = None

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def database(self, options: str = "") -> Database:
        """A new, empty database. The options follow CREATE DATABASE and its name."""
        name = f"db{next(self.numbers)}"
        Database(self, self.first_database).run(f"CREATE DATABASE {name} {options}")
        return Database(self, name)

    def _spawn(self, command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        if self.owner:
            options.update(user=self.owner.pw_uid, group=self.owner.pw_gid, extra_groups=[])
        with open(self.folder / "log", "ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
            return subprocess.Popen(command, cwd=self.folder, env={"PATH": os.defpath, "TZ": "UTC"}, **options)

    def _prepare(self, command: Sequence[str], script: str = "") -> None:
        with self._spawn(command, stdin=subprocess.PIPE) as process:
            process.communicate(script.encode())
        if process.returncode:
            raise RuntimeError(f"{command[0]} failed: {self.log()[-4000:]}")

    def connect(self, database: str, **options: Any) -> Any:
        raise NotImplementedError

    def _initialize(self) -> None:
        raise NotImplementedError

    def _command(self) -> list[str]:
        raise NotImplementedError

    def _crash(self, process: "subprocess.Popen[bytes]") -> None:
        process.kill()


class Postgres(DatabaseServer):
    """UTF-8 with the collation C.UTF-8, in UTC, with prepared transactions on."""

    dialect = "postgresql"
    first_database = "postgres"

    @staticmethod
    def program(name: str) -> str:
        versions = Path("/usr/lib/postgresql").glob("*/bin/postgres")
        return str(max(versions, key=lambda path: float(path.parts[-3])).with_name(name))

    def connect(self, database: str, **options: Any) -> Any:
        settings: dict[str, Any] = {"user": USER, "password": PASSWORD, "autocommit": True, **options}
        return psycopg.connect(host=HOST, port=self.port, dbname=database, **settings)

    def _initialize(self) -> None:
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        settings = f"--no-sync --encoding=UTF8 --locale=C.UTF-8 --auth=md5 --username={USER} --pwfile=password"
        self._prepare([self.program("initdb"), "--pgdata=data", *settings.split()])

    def _command(self) -> list[str]:
        settings = f"""listen_addresses={HOST} port={self.port} unix_socket_directories= timezone=UTC jit=off
            max_prepared_transactions=100 max_connections=200 dynamic_shared_memory_type=mmap"""
        if not self.durable:
            settings += " fsync=off full_page_writes=off autovacuum=off shared_buffers=32MB"
        return [self.program("postgres"), "-D", "data", *(f"--{setting}" for setting in settings.split())]

    def _crash(self, process: "subprocess.Popen[bytes]") -> None:
        """An immediate shutdown ends every process without a checkpoint, so the next start replays the log."""
        with contextlib.suppress(ProcessLookupError):
            process.send_signal(signal.SIGQUIT)


class MariaDB(DatabaseServer):
    """InnoDB with utf8mb4_general_ci, in UTC."""

    dialect = "mysql"
    first_database = "mysql"

    def connect(self, database: str, **options: Any) -> Any:
        settings: dict[str, Any] = {"user": USER, "password": PASSWORD, "autocommit": True, **options}
        return pymysql.connect(host=HOST, port=self.port, database=database, charset="utf8mb4", **settings)

    def _initialize(self) -> None:
        self._prepare(["mkdir", "data"])
        tables = next(Path("/usr/share").glob("m*/m*_system_tables.sql")).read_text()
        script = f"""CREATE DATABASE mysql;\nUSE mysql;\n{tables}\nFLUSH PRIVILEGES;
            CREATE USER {USER} IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON *.* TO {USER} WITH GRANT OPTION;\n"""
        self._prepare([*self._command(), "--bootstrap"], script)

    def _command(self) -> list[str]:
        settings = f"""no-defaults datadir={self.folder}/data socket={self.folder}/socket tmpdir={self.folder}
            bind-address={HOST} port={self.port} skip-name-resolve max-connections=500 character-set-server=utf8mb4
            collation-server=utf8mb4_general_ci innodb-use-native-aio=0 innodb-log-file-size=32M"""
        if not self.durable:
            settings += " innodb-flush-log-at-trx-commit=2 innodb-flush-method=nosync innodb-buffer-pool-size=32M"
            settings += " innodb-doublewrite=0 skip-sync-frm aria-pagecache-buffer-size=8M key-buffer-size=1M"
        return ["/usr/sbin/mariadbd", *(f"--{setting}" for setting in settings.split())]
