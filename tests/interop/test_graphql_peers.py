"""graphql-js and the graphql-http audits judge both GraphQL endpoints."""

import json
import os
import subprocess

import pytest
from harness import ROOT


@pytest.fixture
def tables(server):
    server.insert(
        "events",
        {"id": 1, "http": {"ms": 0.5, "user-agent": "x"}, "at": "2026-01-02T03:04:05Z", "tags": ["a"], "ok": True},
    )
    server.insert("2%20odd", {"and": [{"a": 1}]})
    return server


@pytest.fixture
def arweave(smew, serve):
    return serve("--parquet", smew.folder, "--no-index", command="arweave", token=None)


def judge(task, server):
    command = [
        "node",
        ROOT / "tests/interop/node/graphql_peer.cjs",
        task,
        f"http://127.0.0.1:{server.port}/graphql",
        str(server.token),
    ]
    env = {**os.environ, "NODE_PATH": str(ROOT / ".deps/node/node_modules")}
    return json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True, timeout=600).stdout)


@pytest.mark.parametrize(
    ("endpoint", "line"), [("tables", "user_x2d_agent: StringFilter"), ("arweave", "sort: SortOrder = HEIGHT_DESC")]
)
def test_graphql_js_builds_the_schema_and_agrees_on_what_is_valid(request, endpoint, line):
    outcome = judge("verdicts", request.getfixturevalue(endpoint))
    assert line in outcome["schema"]
    assert sorted(outcome["differences"], key=lambda difference: len(difference[0]))[:3] == []
    assert min(outcome["valid"], outcome["invalid"]) > 750


def failed_audits(server):
    results = judge("audits", server)
    assert len(results) > 50
    return [result["name"] for result in results if result["status"] in ("error", "warn")]


def test_the_audits_pass_at_must_and_should(tables):
    assert failed_audits(tables) == []


def test_arweave_differs_from_the_audits_only_in_the_gateways_400(arweave):
    for name in failed_audits(arweave):
        assert name.startswith("SHOULD") and "200" in name and name.endswith("failure when accepting application/json")
