"""Who may use the server, and from where."""

import http.client
import os
import socket
import ssl
import stat
import subprocess

import pytest
from serving import TOKEN, make_certificate, wait_until

# Each route, and the rights that it takes besides "all".
ROUTES = {
    ("POST", "/v1/tables/t"): "ingest",
    **{("POST", f"{base}/v1/{signal}"): "ingest" for base in ("", "/otlp") for signal in ("traces", "logs", "metrics")},
    ("POST", "/v1/query"): "read",
    ("GET", "/v1/tables"): "read",
    ("GET", "/v1/tables/t"): "read",
    ("GET", "/metrics"): "read",
    ("DELETE", "/v1/tables/other"): "all",
}
APP = "https://app.example"


def call(server, method, path, **options):
    body = {"/v1/query": {"sql": "SELECT 1"}, "/v1/tables/t": {"n": 1}}.get(path, {})
    return server.request(method, path, body if method == "POST" else None, **options)


def make_token(smew, rights):
    return smew.run("token", "create", rights + "er", "--rights", rights).stdout.strip()


def test_every_route_but_health_needs_the_token(server):
    for method, path in [*ROUTES, ("GET", "/v1/keys"), ("GET", "/unknown")]:
        for value in (
            None,
            "Bearer",
            "Bearer wrong",
            f"Bearer {TOKEN}x",
            f"Bearer {TOKEN[:-1]}",
            f"Basic {TOKEN}",
            TOKEN,
        ):
            reply = call(server, method, path, token=None, headers={"Authorization": value} if value else {})
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), (method, path, value)
            assert TOKEN[:-1].encode() not in reply.body
    assert server.get("/v1/tables", token=None, headers={"authorization": f"bearer  {TOKEN} "}).json["tables"] == []


def test_a_token_has_only_its_rights_and_loses_them_when_revoked(smew, serve):
    tokens = {rights: make_token(smew, rights) for rights in ("ingest", "read", "all")}
    server = serve()
    for rights, token in tokens.items():
        for route, needed in ROUTES.items():
            assert call(server, *route, token=token).status == (200 if rights in (needed, "all") else 403), route
    assert server.query("DELETE FROM t", token=tokens["read"]).status == 403
    assert server.rows("SELECT count(*) FROM t") == [[2]]

    connection = server.connect()
    assert server.get("/v1/tables", token=tokens["read"], connection=connection).status == 200
    assert server.get("/v1/tables", token=None, connection=connection).status == 401
    smew.run("token", "revoke", "reader")
    assert server.get("/v1/tables", token=tokens["read"], connection=connection).status == 401


def test_sql_from_the_network_reaches_no_file_and_starts_no_listener(server, smew):
    secret = smew.write("secret.json", '{"a":1}')
    for sql in f"FROM '{secret}'", f"CALL raw_ingest_file('t', '{secret}')", "CALL raw_serve(port := 0)":
        assert server.query(sql).status == 403, sql


def test_the_start_up_lines_work_when_pasted_and_show_no_token(smew, serve):
    folder = smew.folder / "it's $HOME"
    folder.mkdir()
    server = serve("--db", folder / "a.duckdb", "--log-requests", token=None)
    token_file = folder / "a.duckdb.token"
    token = token_file.read_text().strip()
    assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
    lines = [line for line in server.log.splitlines() if line.startswith(("  export ", "  curl "))]
    script = "\n".join([*lines, 'echo "$OTEL_EXPORTER_OTLP_ENDPOINT $OTEL_EXPORTER_OTLP_HEADERS"'])
    output = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
    assert output.stdout.startswith('{"inserted":1}') and '{"user.name":"ada","ms":12}' in output.stdout
    assert output.stdout.endswith(f"http://127.0.0.1:{server.port} authorization=Bearer%20{token}\n")
    server.stop()
    assert token not in server.log


def test_the_token_can_come_from_the_environment(smew, serve):
    server = serve(token=None, env={**smew.env, "SMEW_TOKEN": "from-the-environment"})
    assert server.get("/v1/tables", token="from-the-environment").status == 200
    assert server.get("/v1/tables").status == 401 and "from-the-environment" not in server.log


def test_logs_keep_users_text_as_text_and_hold_no_token(serve):
    server = serve("--log-requests")
    server.insert(f"a%0A%22%1B%5B2J%C2%9B%E2%80%AE?token={TOKEN}", {"n": 1})
    server.post("/v1/tables/%FF", {"n": 1})
    server.get(f"/{TOKEN}", token="a-wrong-token")
    server.query(f"SELECT '{TOKEN}'::INT")
    wait_until(lambda: len(server.events("request")) == 4, "the log")
    logged = {(entry["route"], entry["table"], entry["status"]) for entry in server.events("request")}
    insert = "/v1/tables/*"
    assert logged == {
        (insert, 'a\n"\x1b[2J\x9b\u202e', 200),
        (insert, "\ufffd", 400),
        ("", "", 401),
        ("/v1/query", "", 400),
    }
    assert server.log.isascii() and "\x1b" not in server.log
    assert TOKEN not in server.log and "a-wrong-token" not in server.log


def test_no_auth_refuses_foreign_hosts_and_origins(serve):
    server = serve("--no-auth", "--cors-origin", APP, token=None)
    for host in "localhost", f"LOCALHOST:{server.port}", "127.0.0.1:80", "[::1]:4318":
        server.insert("t", {"n": 1}, headers={"Host": host})
    server.insert("t", {"n": 1}, headers={"Origin": APP})
    foreign = [{"Host": host} for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:80", "")]
    foreign += [{"Origin": origin} for origin in ("https://site.example", "null", "http://localhost:3000", APP + ".x")]
    for headers in foreign:
        for route in [*ROUTES, ("OPTIONS", "/v1/query")]:
            assert call(server, *route, headers=headers).status == 403, (route, headers)
    assert server.rows("SELECT count(*) FROM t") == [[5]]


def test_cors_is_off_until_an_origin_is_named(serve):
    def allowed(server, origin):
        replies = [
            server.request("OPTIONS", "/v1/query", token=None, headers={"Origin": origin}),
            server.get("/v1/tables", headers={"Origin": origin}),
            server.get("/v1/tables", token=None, headers={"Origin": origin}),
        ]
        assert [reply.status for reply in replies] == [204, 200, 401]
        [value] = {reply.headers["Access-Control-Allow-Origin"] for reply in replies}
        return value

    memory = "--db", ":memory:"
    assert allowed(serve(*memory), APP) is None
    assert allowed(serve(*memory, "--cors-origin", "*"), APP) == "*"
    server = serve(*memory, "--cors-origin", "http://localhost:3000", "--cors-origin", APP)
    assert (allowed(server, APP), allowed(server, "https://site.example")) == (APP, None)
    headers = server.request("OPTIONS", "/v1/traces", headers={"Origin": APP}).headers
    assert (headers["Access-Control-Allow-Methods"], headers["Vary"]) == ("GET, POST, DELETE, OPTIONS", "Origin")
    routing = {
        f"x-{maker}-{part}table" for maker in ("rawduck", "rawtree") for part in ("", "traces-", "logs-", "metrics-")
    }
    assert routing | {"Authorization", "Content-Type"} <= set(headers["Access-Control-Allow-Headers"].split(", "))


def test_tls_is_then_the_only_way_in(smew, serve):
    certificate, key = make_certificate(smew.folder)
    server = serve("--tls-cert", certificate, "--tls-key", key, tls=ssl.create_default_context(cafile=certificate))
    assert server.insert("t", [{"n": n} for n in range(100_000)]) == {"inserted": 100_000}
    assert len(server.rows("FROM t")) == 100_000 and f"https://127.0.0.1:{server.port}/v1/query" in server.log
    assert server.post("/v1/tables/t", b" " * 20_000_000, token="wrong").status == 401
    server.tls = None
    with pytest.raises((OSError, http.client.HTTPException)):
        server.get("/health")


def test_a_wrong_start_says_why_and_leaves_nothing(smew):
    certificate, key = make_certificate(smew.folder)
    other_key = make_certificate(smew.folder, "other")[1]
    before = set(smew.folder.iterdir())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, status, cause in [
            (["--no-auth", "--grpc", "0.0.0.0:0"], 1, "only on loopback"),
            (["--no-auth", "--token", TOKEN], 2, "not both"),
            (["--no-auth", "--cors-origin", "*"], 2, "every web page"),
            (["--cors-origin", APP + "/"], 2, "with no path"),
            (["--cors-origin", "app.example"], 2, "a scheme"),
            (["--tls-cert", certificate], 2, "--tls-key"),
            (["--tls-cert", "missing.pem", "--tls-key", key], 1, "No such file"),
            (["--tls-cert", key, "--tls-key", key], 1, "not a usable certificate"),
            (["--tls-cert", certificate, "--tls-key", other_key], 1, "not a usable key"),
            (["--grpc", "127.0.0.1:99999"], 1, "not an address"),
            (["--grpc", "http://127.0.0.1:0"], 1, "not an address"),
            (["--grpc", taken.getsockname()[1]], 1, "Address already in use"),
        ]:
            assert cause in smew.run("serve", "--http", "127.0.0.1:0", *options, status=status).stderr
    assert set(smew.folder.iterdir()) == before
