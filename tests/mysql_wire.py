"""Clients of smew's MySQL listener: PyMySQL, the mariadb program, and the commands that PyMySQL lacks."""

import datetime
import decimal
import itertools
import os
import struct
import subprocess

import pymysql
import pytest
from serving import TOKEN

NUMBERS = itertools.count(1)
INTEGERS = {13: "h", 1: "b", 2: "h", 3: "i", 8: "q", 4: "f", 5: "d"}
DATE, TIME, DATETIME, TIMESTAMP, DECIMAL, BLOB, STRING, UNSIGNED = 10, 11, 12, 7, 246, 252, 253, 32


def connect(server, **options):
    settings = {"user": "anyone", "password": TOKEN, "autocommit": True, "read_timeout": 120, **options}
    return pymysql.connect(host="127.0.0.1", port=server.ports["mysql"], **settings)


def fresh_database(server):
    name = f"db{next(NUMBERS)}"
    with connect(server) as link:
        run(link, f"CREATE DATABASE {name}")
    return name


def run(link, *statements):
    """The rows of the last."""
    with link.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return list(cursor.fetchall())


def one(link, *statements):
    [(value,)] = run(link, *statements)
    return value


def failure(link, statement):
    """The error's number and message."""
    with pytest.raises(pymysql.MySQLError) as caught:
        run(link, statement)
    return caught.value.args


def mariadb_program(server, *args, password=TOKEN, stdin="", status=0):
    command = [
        "mariadb",
        "--no-defaults",
        "--default-character-set=utf8mb4",
        "-h127.0.0.1",
        f"-P{server.ports['mysql']}",
    ]
    environment = {**os.environ, "MYSQL_PWD": password}
    done = subprocess.run([*command, *args], input=stdin, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def command(link, code, body=b""):
    """Sends any command, and gives the first packet of the reply."""
    link._execute_command(code, body)
    return link._read_packet()


def read_columns(link, count):
    columns = [link._read_packet(pymysql.protocol.FieldDescriptorPacket) for _ in range(count)]
    assert not count or link._read_packet().is_eof_packet()
    return columns


def counted(data):
    return pymysql.connections._lenenc_int(len(data)) + data


def encode(value):
    """A parameter's type and bytes."""
    match value:
        case None:
            return 6, b""
        case int() if value >= 2**63:
            return 8 | 0x8000, struct.pack("<Q", value)
        case int():
            return 8, struct.pack("<q", value)
        case float():
            return 5, struct.pack("<d", value)
        case bytes():
            return BLOB, counted(value)
        case decimal.Decimal():
            return DECIMAL, counted(str(value).encode())
        case datetime.datetime():
            return DATETIME, counted(struct.pack("<HBBBBBI", *value.timetuple()[:6], value.microsecond))
        case datetime.date():
            return DATE, counted(struct.pack("<HBB", *value.timetuple()[:3]))
        case datetime.timedelta():
            minutes, seconds = divmod(value.seconds, 60)
            return TIME, counted(
                struct.pack("<BIBBBI", 0, value.days, *divmod(minutes, 60), seconds, value.microseconds)
            )
    return STRING, counted(value.encode())


def decode(packet, column):
    kind = column.type_code
    if layout := INTEGERS.get(kind):
        return packet.read_struct("<" + (layout.upper() if column.flags & UNSIGNED else layout))[0]
    data = packet.read_length_coded_string()
    if kind in (DATE, DATETIME, TIMESTAMP):
        moment = datetime.datetime(*struct.unpack("<HBBBBBI", data.ljust(11, b"\0")))
        return moment.date() if kind == DATE else moment
    if kind == TIME:
        sign, days, hours, minutes, seconds, micros = struct.unpack("<BIBBBI", data.ljust(12, b"\0"))
        return (-1) ** sign * datetime.timedelta(days, seconds, micros, minutes=minutes, hours=hours)
    if kind == DECIMAL:
        return decimal.Decimal(data.decode())
    return data if kind == BLOB and column.charsetnr == 63 else data.decode()


class Prepared:
    """A server-side prepared statement on a PyMySQL connection, to smew or to a real server."""

    def __init__(self, link, text):
        self.link = link
        _, self.id, columns, parameters = command(link, 0x16, text).read_struct("<BIHH")
        self.parameters = read_columns(link, parameters)
        self.columns = read_columns(link, columns)

    def stream(self, index, data):
        self.link._execute_command(0x18, struct.pack("<IH", self.id, index) + data)

    def close(self):
        self.link._execute_command(0x19, struct.pack("<I", self.id))

    def __call__(self, *values, streamed=()):
        """The rows, or else the count of changed rows and the insert id."""
        body = struct.pack("<IBI", self.id, 0, 1)
        if values:
            nulls = sum(1 << i for i, value in enumerate(values) if value is None)
            encoded = [encode(value) for value in values]
            body += nulls.to_bytes((len(values) + 7) // 8, "little") + b"\1"
            body += b"".join(struct.pack("<H", kind) for kind, _ in encoded)
            body += b"".join(data for i, (_, data) in enumerate(encoded) if i not in streamed)
        first = command(self.link, 0x17, body)
        if first.is_ok_packet():
            ok = pymysql.protocol.OKPacketWrapper(first)
            return ok.affected_rows, ok.insert_id
        columns, rows = read_columns(self.link, first.read_length_encoded_integer()), []
        while not (packet := self.link._read_packet()).is_eof_packet():
            nulls = int.from_bytes(packet.read(1 + (len(columns) + 9) // 8)[1:], "little") >> 2
            rows.append(tuple(None if nulls >> i & 1 else decode(packet, c) for i, c in enumerate(columns)))
        return rows
