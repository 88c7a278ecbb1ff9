"""A smew in front of real backends, and a relay that can hold a statement on its way to one."""

import contextlib
import socket
import threading

import psycopg
import pymysql
from serving import Server

FAILURES = (psycopg.Error, pymysql.Error)


def shard_of(key, count):
    """64-bit FNV-1a of an integer's 8 bytes or a text's, as the docs give it."""
    value = 0xCBF29CE484222325
    for byte in key.encode() if isinstance(key, str) else (key % 2**64).to_bytes(8, "little"):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value % count


def shard_options(urls, maps):
    """The backends are named s1, s2 and so on."""
    named = [f"{url}{'&' if '?' in url else '?'}name=s{i + 1}" for i, url in enumerate(urls)]
    return [*(f"--backend={url}" for url in named), *(f"--shard={text}" for text in maps)]


def run(connection, sql, values=None):
    """The rows, or how many were changed."""
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return list(cursor.fetchall()) if cursor.description else cursor.rowcount


def code_of(error):
    return error.sqlstate if isinstance(error, psycopg.Error) else error.args[0]


def prepared(database):
    """How many prepared transactions its server holds."""
    return len(database.run("XA RECOVER" if database.dialect == "mysql" else "SELECT gid FROM pg_prepared_xacts"))


class Front(Server):
    def __init__(self, smew, urls, maps, *options):
        super().__init__(smew, *shard_options(urls, maps), *options, listeners=("postgres", "mysql"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def log_in(self, dialect, token=None, **options):
        login = {"host": "127.0.0.1", "user": "smew", "password": token or self.token, "autocommit": True, **options}
        if dialect == "mysql":
            return pymysql.connect(port=self.ports["mysql"], charset="utf8mb4", **login)
        return psycopg.connect(port=self.ports["postgres"], dbname="smew", **login)


class Relay:
    """Passes bytes to a database's server. After hold(words), the next request that has them is held back: either
    the request itself, or with `reply` its answer. `is_holding` is then set, and cut() drops every connection."""

    def __init__(self, database):
        self.port = database.port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = database.url.replace(f":{database.port}/", f":{self.listener.getsockname()[1]}/")
        self.words, self.holds_reply, self.is_holding = None, False, threading.Event()
        self.sockets, self.held, self.muted = [], None, None
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.cut()

    def hold(self, words, reply=False):
        self.is_holding.clear()
        self.words, self.holds_reply = words.encode(), reply

    def wait(self):
        assert self.is_holding.wait(60), "the statement never came"

    def release(self):
        receiver, data = self.held
        self.muted = None
        receiver.sendall(data)

    def cut(self, keeping=None):
        self.words = None
        for link in [link for link in self.sockets if link is not keeping]:
            self.sockets.remove(link)
            with contextlib.suppress(OSError), link:
                link.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                try:
                    far = socket.create_connection(("127.0.0.1", self.port))
                except OSError:
                    near.close()
                    continue
                self.sockets += [near, far]
                for ends in (near, far, True), (far, near, False):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, sender, receiver, is_request):
        with contextlib.suppress(OSError):
            while data := sender.recv(65536):
                is_wanted = is_request and self.words is not None and self.words in data
                if is_wanted:
                    self.words, self.muted = None, receiver
                if sender is self.muted or (is_wanted and not self.holds_reply):
                    self.held = receiver, data
                    self.is_holding.set()
                else:
                    receiver.sendall(data)
        # A connection whose traffic is held stays open at the server, as it would behind a broken network.
        if receiver is not self.muted:
            with contextlib.suppress(OSError):
                receiver.shutdown(socket.SHUT_RDWR)
