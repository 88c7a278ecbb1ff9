"""The HTTP API's routes."""


def test_health_needs_no_token(server):
    reply = server.get("/health", token=None)
    assert (reply.status, reply.body, reply.headers["Content-Type"]) == (200, b'{"status":"ok"}', "application/json")


def test_an_insert_can_be_queried_at_once_and_survives_a_kill(server, smew):
    assert server.insert("events", [{"id": 1, "user": {"name": "ada"}}, {"id": 2}]) == {"inserted": 2}
    assert server.rows("FROM events") == [[1, "ada"], [2, None]]
    server.kill()
    assert smew.rows("FROM events") == [[1, "ada"], [2, None]]
