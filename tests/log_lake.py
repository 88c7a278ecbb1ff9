"""Helpers for the log lake's tests."""

import json
import random
import subprocess

import otlp_model

HOUR = 3600 * 10**9
NOON = 1_767_268_800 * 10**9  # 2026-01-01T12:00:00Z


class Logs:
    """`smew logs` on a test's database."""

    def __init__(self, smew):
        self.smew = smew
        self.folder = smew.folder / "test.duckdb.lake/_logs"

    def ingest(self, text, *options):
        """Gives the receipt. A list is its lines."""
        text = "".join(f"{line}\n" for line in text) if isinstance(text, list) else text
        return json.loads(self.smew.run("logs", "ingest", "-", "--format", "json", *options, stdin=text).stdout)

    def read(self, *args):
        output = self.smew.run("logs", *args, "--format", "ndjson").stdout
        return [json.loads(line) for line in output.split("\n") if line]

    def cat(self, *options):
        with self.smew.start("logs", "cat", *options, stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
        assert process.returncode == 0
        return output

    def failure(self, *args, status=1, **options):
        """Gives the message of a command that fails and prints no result."""
        result = self.smew.run("logs", *args, status=status, **options)
        assert result.stdout == ""
        return result.stderr

    def files(self, series="data"):
        return sorted((self.folder / series).rglob("*.parquet"))

    def rows(self, columns):
        return self.smew.rows(f"SELECT {columns} FROM logs ORDER BY load_number, record_number")

    def events(self, columns):
        return self.smew.rows(f"SELECT {columns} FROM log_audit ORDER BY template_id, new_version, event_kind DESC")


def text_record(body, **fields):
    return {"body": {"stringValue": body}, **fields}


def export(*records, scope=None, resource=None):
    scoped = {"logRecords": list(records), **({"scope": scope} if scope else {})}
    return {"resourceLogs": [{"scopeLogs": [scoped], **({"resource": resource} if resource else {})}]}


def send(server, request, tenant=None, encoding="protobuf", seed=0, **options):
    """Posts an export request, given as otlp_model has it."""
    write = otlp_model.to_protobuf if encoding == "protobuf" else otlp_model.to_json
    headers = {"Content-Type": "application/x-protobuf" if encoding == "protobuf" else "application/json"}
    headers |= {"X-Scope-OrgID": tenant.encode()} if tenant else {}
    return server.post("/v1/logs", write(random.Random(seed), "logs", request), headers=headers, **options)
