"""The real parsers that smew's is held against: PostgreSQL's, as libpg_query, and a MariaDB server."""

import ctypes
import re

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
