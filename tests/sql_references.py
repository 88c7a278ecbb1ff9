"""The real parsers that smew's is held against: PostgreSQL's, as libpg_query, and a MariaDB server."""

import contextlib
import ctypes
import getpass
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pymysql


class _PgError(ctypes.Structure):
    _fields_ = [("message", ctypes.c_char_p)]


class _PgResult(ctypes.Structure):
    _fields_ = [("tree", ctypes.c_char_p), ("log", ctypes.c_char_p), ("error", ctypes.POINTER(_PgError))]


class PostgreSQL:
    def __init__(self):
        self.library = ctypes.CDLL("libpg_query.so")
        self.library.pg_query_parse.restype = _PgResult
        self.library.pg_query_free_parse_result.argtypes = [_PgResult]

    def parse(self, sql):
        """The tree as JSON without its positions, and the error. One of them is None."""
        result = self.library.pg_query_parse(sql.encode())
        try:
            if result.error:
                return None, result.error.contents.message.decode(errors="replace")
            tree = result.tree.decode(errors="replace")
            return re.sub(r',?"(?:stmt_)?(?:location|len)":-?\d+', "", tree), None
        finally:
            self.library.pg_query_free_parse_result(result)

    def is_bad_syntax(self, sql):
        return (self.parse(sql)[1] or "").startswith(("syntax error", "unterminated", "trailing junk"))


class MariaDB:
    SYNTAX_ERRORS = (1064, 1149)

    def __init__(self, connection):
        self.cursor = connection.cursor()

    def prepare_error(self, sql):
        """The number of the error that preparing gives, or 0. Nothing is run."""
        try:
            self.cursor.execute("PREPARE checked FROM %s", (sql,))
        except pymysql.MySQLError as error:
            if 2000 <= error.args[0] < 3000:  # the client's own: the server is gone
                raise
            return error.args[0]
        return 0

    def is_bad_syntax(self, sql):
        return self.prepare_error(sql) in self.SYNTAX_ERRORS

    def outcome(self, sql):
        """The first row, or the number of the error."""
        try:
            self.cursor.execute(sql)
        except pymysql.MySQLError as error:
            return error.args[0]
        return self.cursor.fetchone()


@contextlib.contextmanager
def mariadb_server():
    """An empty server that listens only on a socket in a private folder. It needs no system tables."""
    with tempfile.TemporaryDirectory(prefix="smew-mariadb-") as name:
        folder = Path(name)
        (folder / "data/test").mkdir(parents=True)
        command = [
            "/usr/sbin/mariadbd",
            "--no-defaults",
            f"--datadir={folder}/data",
            f"--socket={folder}/socket",
            f"--tmpdir={folder}",
            f"--user={getpass.getuser()}",
            f"--log-error={folder}/log",
            "--skip-networking",
            "--skip-grant-tables",
            "--skip-innodb",
            "--default-storage-engine=MyISAM",
            "--character-set-server=utf8mb4",
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                with _connect(server, folder) as connection:
                    yield MariaDB(connection)
            finally:
                server.kill()


def _connect(server, folder):
    deadline = time.monotonic() + 60
    while True:
        try:
            return pymysql.connect(unix_socket=str(folder / "socket"), database="test")
        except pymysql.OperationalError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"MariaDB did not start: {(folder / 'log').read_text()}") from None
            time.sleep(0.05)
