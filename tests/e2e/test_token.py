"""smew token, and the rights of its tokens on a real server."""

import contextlib
import subprocess

import pytest
from serving import Client, Server


@contextlib.contextmanager
def serving(smew, **options):
    server = Server(smew, **options)
    try:
        yield server
    finally:
        server.stop()


def create(smew, name, rights):
    return smew.run("token", "create", name, "--rights", rights).stdout.strip()


def listed(smew):
    return [line.split()[:2] for line in smew.run("token", "list").stdout.splitlines()[1:]]


def test_a_running_server_honours_each_token_and_each_change(smew):
    smew.write("secret.csv", "a\n1\n")
    with serving(smew) as server:
        ingest, read, everything = (Client(server.port, create(smew, r, r)) for r in ["ingest", "read", "all"])
        ingest.insert("events", {"n": 1})
        assert ingest.query("FROM events").status == 403
        assert read.post("/v1/tables/events", {"n": 2}).status == 403
        assert read.query("DELETE FROM events").status == 403
        assert everything.query("FROM 'secret.csv'").status == 403
        assert everything.query("UPDATE events SET n = n + 10").status == 200
        assert read.rows("FROM events") == [[11]]

        smew.run("token", "revoke", "read")
        assert read.query("SELECT 1").status == 401
        assert everything.rows("FROM events") == [[11]]
        assert listed(smew) == [["ingest", "ingest"], ["all", "all"]]


def test_only_hashes_are_kept_and_only_for_the_owner(smew):
    token = create(smew, "app", "all")
    (kept,) = smew.folder.iterdir()
    assert kept.name == "test.duckdb.tokens" and kept.stat().st_mode & 0o777 == 0o600
    assert token.removeprefix("smew_") not in kept.read_text()
    with serving(smew) as server:
        kept.chmod(0o640)
        assert server.query("SELECT 1", token=token).status == 401
        assert "other users can reach it" in smew.run("token", "list", status=1).stderr
        kept.chmod(0o600)
        assert server.query("SELECT 1", token=token).status == 200


def test_the_servers_own_token_is_generated_once_unless_one_is_given(smew):
    path = smew.folder / "test.duckdb.token"
    smew.env.pop("SMEW_TOKEN", None)
    with serving(smew, token=None) as server:
        token = path.read_text().strip()
        assert path.stat().st_mode & 0o777 == 0o600 and token not in server.log
    path.write_bytes(b"\xef\xbb\xbf" + token.encode() + b"\r\n")  # as an editor may save it
    with serving(smew, token=None) as server:
        assert server.query("SELECT 1", token=token).status == 200
    smew.env["SMEW_TOKEN"] = "from-the-environment"
    with serving(smew, token=None) as server:
        assert server.query("SELECT 1", token=token).status == 401
        assert server.query("SELECT 1", token="from-the-environment").status == 200


def test_commands_at_the_same_time_lose_no_token(smew):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    running = [smew.start("token", "create", f"t{i}", "--rights", "read", **quiet) for i in range(8)]
    assert [process.wait(timeout=60) for process in running] == [0] * 8
    assert sorted(listed(smew)) == [[f"t{i}", "read"] for i in range(8)]


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["create", "new"], 2, "--rights"),
        (["create", "new", "--rights", "owner"], 2, "--rights"),
        (["create", "app", "--rights", "all"], 1, "already a token named"),
        (["create", "default", "--rights", "all"], 1, "server's own token"),
        (["create", "a read\nb", "--rights", "all"], 1, "letters, digits"),
        (["revoke", "other"], 1, 'no token named "other"'),
        (["show"], 2, "expected"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(smew, args, status, cause):
    create(smew, "app", "read")
    assert cause in smew.run("token", *args, status=status).stderr
    assert listed(smew) == [["app", "read"]]
