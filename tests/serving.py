"""A real `smew serve` on free loopback ports, which it learns from the start-up message."""

import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TOKEN = "a-token-for-the-tests"
OWN = object()
ENDLESS = "SELECT sum(hash(range)) FROM range(10_000_000_000_000)"


def wait_until(condition, what, seconds=60):
    """Gives the first true value of condition()."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body, parse_constant=lambda name: 1 / 0)  # NaN is not JSON


class Client:
    """Speaks HTTP to a server. `tls` is an SSL context."""

    def __init__(self, port, token, tls=None):
        self.port, self.token, self.tls = port, token, tls

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=120, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def send(self, connection, method, path, body=None, headers=(), token=OWN):
        """A dict or a list is sent as JSON."""
        token = self.token if token is OWN else token
        body = json.dumps(body) if isinstance(body, dict | list) else body
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **dict(headers)}
        connection.request(method, path, body.encode() if isinstance(body, str) else body, headers)

    def request(self, *args, connection=None, **options):
        link = connection or self.connect()
        try:
            self.send(link, *args, **options)
            response = link.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            if not connection:
                link.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body, **options):
        return self.request("POST", path, body, **options)

    def insert(self, table, body, **options):
        reply = self.post(f"/v1/tables/{table}", body, **options)
        assert reply.status in (200, 202), reply
        return reply.json

    def query(self, sql, **options):
        return self.post("/v1/query", {"sql": sql}, **options)

    def records(self, sql):
        reply = self.query(sql, headers={"Accept": "application/x-ndjson"})
        assert reply.status == 200, reply
        return [json.loads(line) for line in reply.body.split(b"\n") if line]

    def rows(self, sql):
        return [list(record.values()) for record in self.records(sql)]

    def graphql(self, query, **variables):
        reply = self.post(
            "/graphql", {"query": query, "variables": variables}, headers={"Content-Type": "application/json"}
        )
        return reply.json

    def data(self, query, **variables):
        """The data of a GraphQL query that must succeed."""
        answer = self.graphql(query, **variables)
        assert "errors" not in answer, answer["errors"]
        return answer["data"]

    def metric(self, name, connection=None, **labels):
        """The sum of the samples that have these labels."""
        text = self.get("/metrics", connection=connection).body.decode()
        lines = re.findall(rf"^smew_{name}(\{{.*\}})? (\S+)$", text, re.M)
        assert lines, f"there is no metric {name}"
        return sum(float(value) for found, value in lines if all(f'{k}="{v}"' in found for k, v in labels.items()))


class Server(Client):
    """`ports` has the port of each of `listeners`. With token=None, the server is given no --token."""

    def __init__(self, smew, *options, listeners=("http",), token=TOKEN, tls=None, command="serve", **popen):
        addresses = [word for name in listeners for word in (f"--{name}", "127.0.0.1:0")]
        with tempfile.NamedTemporaryFile(dir=smew.folder.parent, prefix="serve-", suffix=".log", delete=False) as log:
            self.log_path = Path(log.name)
            self.process = smew.start(
                *(command, *addresses, *(("--token", token) if token else ()), *options),
                **{"stdin": subprocess.DEVNULL, "stderr": log, **popen},
            )
        self.has_ended = False
        try:
            wait_until(lambda: "\nReady.\n" in self.log or self.process.poll() is not None, "the server to start")
            assert self.process.poll() is None, f"the server did not start: {self.log}"
        except BaseException:
            self.kill()
            raise
        self.ports = {name: int(port) for name, port in re.findall(r"^  (\w+) +127\.0\.0\.1:(\d+) ", self.log, re.M)}
        super().__init__(self.ports.get("http"), token, tls)

    @property
    def log(self):
        return self.log_path.read_text()

    def events(self, name):
        entries = [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [entry for entry in entries if entry["event"] == name]

    def kill(self):
        self.has_ended = True
        self.process.kill()
        self.process.wait()

    def wait(self):
        """For a server that has been told to stop."""
        try:
            assert self.process.wait(timeout=120) == 0, self.log
        finally:
            self.kill()

    def stop(self):
        if not self.has_ended:
            self.process.send_signal(signal.SIGTERM)
            self.wait()


def raw_socket(port):
    return socket.create_connection(("127.0.0.1", port), timeout=60)


def read_to_end(link):
    """All that arrives until the server closes or resets the connection."""
    received = b""
    with contextlib.suppress(ConnectionError):
        while part := link.recv(65536):
            received += part
    return received


def make_certificate(folder, name="server"):
    """A certificate for 127.0.0.1 that signs itself, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=smew-test"
    names = "subjectAltName=IP:127.0.0.1,DNS:localhost"
    subprocess.run(
        [*command.split(), "-addext", names, "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    return certificate, key
