"""Ways to reach a PostgreSQL server, smew or the real one: psycopg, psql, and bare messages."""

import base64
import hashlib
import hmac
import os
import struct
import subprocess

import psycopg
from databases import Postgres
from serving import Server, raw_socket


class PostgresDoor:
    """A smew with the members of databases.Database, so that a test can put either behind the same client."""

    host, user, name = "127.0.0.1", "smew", "test"

    def __init__(self, smew, *options, **settings):
        self.smew, self.http = smew, Server(smew, *options, listeners=("http", "postgres"), **settings)
        self.port, self.password = self.http.ports["postgres"], self.http.token

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.stop()

    def connect(self, **options):
        return psycopg.connect(**{**address(self), "autocommit": True, **options})

    def run(self, *statements):
        with self.connect() as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def clear(self):
        listing = """SELECT kind, name FROM (
            SELECT 'SCHEMA' AS kind, schema_name AS name, 1 AS turn, oid FROM duckdb_schemas()
                WHERE NOT internal AND schema_name NOT IN ('_smew', 'main')
            UNION ALL SELECT 'TABLE', table_name, 2, table_oid FROM duckdb_tables() WHERE schema_name = 'main'
            UNION ALL SELECT CASE WHEN contains(sql, '_smew.') THEN 'TABLE' ELSE 'VIEW' END, view_name, 0, view_oid
                FROM duckdb_views() WHERE NOT internal AND schema_name = 'main'
            UNION ALL SELECT 'SEQUENCE', sequence_name, 3, sequence_oid FROM duckdb_sequences()
                WHERE schema_name = 'main'
        ) ORDER BY turn, oid DESC"""
        drops = [f"DROP {kind} IF EXISTS {quoted(name)} CASCADE" for kind, name in self.http.rows(listing)]
        if drops:
            assert self.http.query(";".join(drops)).status == 200


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def address(database):
    return {
        "host": database.host,
        "port": database.port,
        "user": database.user,
        "password": database.password,
        "dbname": database.name,
    }


def psql(database, *commands, stdin=b"", options=(), status=0):
    """Runs psql with each command after -c. Gives its output, or after a failure its errors."""
    where = address(database)
    environment = {"PGPASSWORD": where.pop("password"), "LC_ALL": "C.UTF-8", "PATH": os.defpath}
    words = [word for command in commands for word in ("-c", command)]
    target = " ".join(f"{key}={value}" for key, value in where.items())
    done = subprocess.run(
        [Postgres.program("psql"), "-X", "-v", "ON_ERROR_STOP=1", *options, *words, target],
        input=stdin, capture_output=True, env=environment, timeout=300, check=False,
    )  # fmt: skip
    assert done.returncode == status, done.stderr.decode()
    return (done.stderr if status else done.stdout).decode()


def message(kind, body=b""):
    return kind.encode() + struct.pack(">i", len(body) + 4) + body


def texts(*values):
    return b"".join((value.encode() if isinstance(value, str) else value) + b"\0" for value in values)


def query(text):
    return message("Q", texts(text))


def parse(text, name="", types=()):
    return message("P", texts(name, text) + struct.pack(f">h{len(types)}i", len(types), *types))


def bind(*values, statement="", portal="", formats=(), result_formats=()):
    def codes(items):
        return struct.pack(f">h{len(items)}h", len(items), *items)

    fields = b"".join(b"\xff" * 4 if value is None else struct.pack(">i", len(value)) + value for value in values)
    body = codes(formats) + struct.pack(">h", len(values)) + fields + codes(result_formats)
    return message("B", texts(portal, statement) + body)


def describe(target, name=""):
    return message("D", target.encode() + texts(name))


def execute(portal="", limit=0):
    return message("E", texts(portal) + struct.pack(">i", limit))


def close(target, name=""):
    return message("C", target.encode() + texts(name))


def startup(version=3 << 16, **parameters):
    body = struct.pack(">i", version) + texts(*(text for pair in parameters.items() for text in pair), "")
    return struct.pack(">i", len(body) + 4) + body


SYNC, FLUSH = message("S"), message("H")


def fields_of(body):
    return {chr(field[0]): field[1:].decode() for field in body.split(b"\0") if field}


def gist(kind, body):
    """What two servers must agree on: no wording, and nothing of where a column comes from."""
    if kind in "EN":
        return kind, fields_of(body)["C"]
    if kind != "T":
        return kind, body
    columns, rest = [], body[2:]
    while rest:
        name, rest = rest.split(b"\0", 1)
        columns.append((name, *struct.unpack(">6xihih", rest[:18])))
        rest = rest[18:]
    return kind, columns


class Link:
    """A connection that sends bare messages."""

    def __init__(self, database, log_in=True):
        self.where = address(database)
        self.socket = raw_socket(self.where["port"])
        self.stream = self.socket.makefile("rb")
        if log_in:
            self.send(startup(user=self.where["user"], database=self.where["dbname"]))
            self.greeting = self.authenticate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def send(self, *messages):
        self.socket.sendall(b"".join(messages))

    def receive(self):
        """A message's type and body, or None once the server has hung up."""
        try:
            head = self.stream.read(5)
            return (chr(head[0]), self.stream.read(struct.unpack(">i", head[1:])[0] - 4)) if head else None
        except ConnectionError:
            return None

    def until(self, last="Z"):
        received = []
        while reply := self.receive():
            received.append(reply)
            if reply[0] in last:
                break
        return received

    def ask(self, *messages, last="Z"):
        self.send(*messages)
        return [gist(*reply) for reply in self.until(last)]

    def authenticate(self, alter=lambda text: text):
        """SCRAM-SHA-256, or MD5 for the real server. `alter` may spoil the client's last message."""
        request = self.receive()[1]
        if request.startswith(b"\0\0\0\5"):
            secret = hashlib.md5((self.where["password"] + self.where["user"]).encode()).hexdigest()
            self.send(message("p", texts("md5" + hashlib.md5(secret.encode() + request[4:]).hexdigest())))
            return self.until()
        assert request.startswith(b"\0\0\0\nSCRAM-SHA-256\0")
        first = b"n=,r=" + base64.b64encode(os.urandom(18))
        self.send(message("p", texts("SCRAM-SHA-256") + struct.pack(">i", len(first) + 3) + b"n,," + first))
        challenge = self.receive()[1][4:]
        nonce, salt, rounds = (part[2:] for part in challenge.split(b","))
        salted = hashlib.pbkdf2_hmac("sha256", self.where["password"].encode(), base64.b64decode(salt), int(rounds))
        key, last = hmac.digest(salted, b"Client Key", "sha256"), b"c=biws,r=" + nonce
        signature = hmac.digest(hashlib.sha256(key).digest(), b",".join((first, challenge, last)), "sha256")
        proof = base64.b64encode(bytes(a ^ b for a, b in zip(key, signature, strict=True)))
        self.send(message("p", alter(last + b",p=" + proof)))
        return self.until()


# What the tests of the catalog ask about, on both servers.
SHOP = """
CREATE TABLE customers (
    id int PRIMARY KEY, name varchar(40) NOT NULL, email text UNIQUE, balance numeric(10, 2), visits int DEFAULT 0,
    tags text[], "Joined At" timestamptz, profile jsonb, photo bytea, ok boolean
);
CREATE TABLE orders (
    id bigint, line smallint, customer int REFERENCES customers (id), price float8 NOT NULL, day date, "user" uuid,
    PRIMARY KEY (id, line)
);
CREATE INDEX orders_by_day ON orders (day, customer);
CREATE VIEW names AS SELECT id, email FROM customers;
CREATE SEQUENCE tickets;
CREATE SCHEMA archive;
CREATE TABLE archive."Old Orders" (id bigint, note text);
COMMENT ON TABLE archive."Old Orders" IS 'It''s old';
COMMENT ON COLUMN archive."Old Orders".note IS 'Free text'
"""
