"""Sessions of the owner and of each kind of client, on one database that has a secret beside it."""

import json
import subprocess

from harness import Smew, driver

CANARY = "canary-7f3a"
CLIENTS = ["all", "read", "ingest"]


class Sessions:
    """A session for the owner and for each kind of client, on one database."""

    def __init__(self, folder):
        self.smew, self.folder = Smew(folder), folder
        command, pipe = [driver("sql_session"), self.smew.db], subprocess.PIPE
        self.process = subprocess.Popen(command, cwd=folder, env=self.smew.env, stdin=pipe, stdout=pipe)

    def ask(self, who, sql):
        prefix = "" if who == "owner" else f"@{who} "
        self.process.stdin.write((prefix + sql).encode(errors="surrogateescape") + b"\0")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline().decode(errors="replace"))

    def run(self, who, *statements):
        for sql in statements:
            answer = self.ask(who, sql)
            assert "error" not in answer, (who, sql, answer["error"])
        return answer["rows"]

    def value(self, who, sql):
        return self.run(who, sql)[0][0]

    def refuse(self, who, sql, cause=""):
        answer = self.ask(who, sql)
        assert answer.get("denied") and cause in answer["error"], (who, sql, answer)
        assert CANARY not in json.dumps(answer)

    def refuse_all(self, sql, cause=""):
        for who in CLIENTS:
            self.refuse(who, sql, cause if who == "all" else "")

    def close(self):
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0


def open_sessions(folder):
    db = Sessions(folder)
    (folder / "secret.csv").write_text(f"{CANARY},b\n{CANARY},1\n")
    (folder / "secret.json").write_text(json.dumps({CANARY: CANARY}))
    db.run(
        "owner",
        "COPY (FROM 'secret.json') TO 'secret.parquet'",
        """CALL raw_ingest('events', '{"id":1,"kind":"a","n":10}\n{"id":2,"kind":"b","n":20}\nbad',
           ignore_errors := true)""",
        "CREATE TABLE t (a VARCHAR)",
        "INSERT INTO t VALUES ('x')",
        "CREATE SEQUENCE ids",
    )
    return db


def cases(text):
    return [line.strip() for line in text.strip().split("\n")]
