"""`smew kafka` against librdkafka's mock cluster. tests/interop has real Kafka, lakes and several processes.
None is marked `threads`: librdkafka starts C11 threads, which crash GCC 12's ThreadSanitizer."""

import json
import socket
import struct
import time
from pathlib import Path

import pytest
from serving import raw_socket, wait_until
from streaming import Cluster, Consumer, millpond_variables

REJECTS = "SELECT source, line, reason, record::VARCHAR, stored FROM _smew.rejects ORDER BY source, line"
SHAPE = "SELECT column_name, column_type FROM (DESCRIBE t)"
MILLPOND = ("--millpond", "--engine", "duckdb")


@pytest.fixture(scope="module")
def cluster():
    return Cluster()


@pytest.fixture
def topic(cluster):
    return cluster.topic()


def drain(smew, topic, *options):
    return smew.run("kafka", *topic.options, "--until-end", *options)


def run_millpond(smew, topic, status=0, **variables):
    env = {**smew.env, **millpond_variables(topic, **variables)}
    return smew.run("kafka", *MILLPOND, "--until-end", "--http", "127.0.0.1:0", env=env, status=status)


@pytest.mark.parametrize("engine", ["duckdb", "parquet"])
def test_each_run_stores_only_what_is_new_and_kafka_follows(smew, topic, engine):
    topic.send([{"id": n, "user": {"plan": "pro"}} for n in range(10)], range(4))
    drain(smew, topic, "--engine", engine)
    topic.send([{"id": 10.5, "at": "2026-01-02T03:04:05Z"}], 3)
    drain(smew, topic, "--table", "T")
    assert smew.rows("SELECT count(*), count(DISTINCT id) FROM t") == [[11, 11]]
    assert smew.rows(SHAPE) == [["id", "DOUBLE"], ["user.plan", "VARCHAR"], ["at", "TIMESTAMP"]]
    assert topic.committed(f"smew-{topic.name}-T") == [3, 3, 2, 3]


def test_a_dropped_table_is_filled_again(smew, topic):
    topic.send([{"id": 1}, {"id": 2}])
    drain(smew, topic)
    smew.run("sql", "DROP TABLE t")
    drain(smew, topic)
    assert smew.rows("SELECT id FROM t") == [[1], [2]]


def test_a_message_stands_or_falls_whole_and_alone(smew, topic):
    good = [
        b'\xef\xbb\xbf{\r\n "id": 1\r\n}\r\n',
        b'[{"id":2},{"id":3}]',
        b'{"id":4}\n{"id":5}',
        b'{"id":6,"s":"\xff"}',
    ]
    bad = [b'{"id":', b"7}", b"", b'[{"id":8},oops]', b"\0\0\0\0\1avro", b"404 not found", b"[" * 600, b'{"id":9}\0']
    topic.send([*bad, None, *good], 2)
    assert '"event":"rejected"' in drain(smew, topic).stderr
    assert smew.rows("SELECT id FROM t") == [[n] for n in range(1, 7)]
    rejects = smew.rows(REJECTS)
    assert [row[:2] for row in rejects] == [[f"{topic.name}/2", offset] for offset in [*range(8), 12]]
    assert [row[4] for row in rejects] == [False] * 8 + [True]
    assert rejects[0][2:4] == ["the record is cut short", "{\\x22id\\x22:"]
    assert "Avro" in rejects[4][2] and "nesting" in rejects[6][2]


def send_broken_gzip(topic, count):
    """A batch of `count` messages that no client would make, in a Produce request of version 3."""
    body = struct.pack(">ibIhiqqqhii", 0, 2, 0, 1, count - 1, 0, 0, -1, -1, -1, count) + b"not gzip at all"
    batch, name = struct.pack(">qi", 0, len(body)) + body, topic.name.encode()
    request = struct.pack(">hhihhhiih", 0, 3, 1, -1, -1, 1, 60_000, 1, len(name)) + name
    request += struct.pack(">iii", 1, 0, len(batch)) + batch
    with raw_socket(int(topic.cluster.brokers.split(":")[1])) as link:
        link.sendall(struct.pack(">i", len(request)) + request)
        assert link.recv(4)


def test_a_batch_that_cannot_be_decoded_wedges_nothing(smew, topic):
    topic.send([{"id": 0}])
    send_broken_gzip(topic, 40)
    send_broken_gzip(topic, 1)
    topic.send([{"id": n} for n in range(42, 90)])
    assert drain(smew, topic).stderr.count("fetch_failed") < 12
    assert smew.rows("SELECT id FROM t") == [[0], *([n] for n in range(42, 90))]
    assert [(row[1], "compress" in row[2].lower()) for row in smew.rows(REJECTS)] == [(n, True) for n in range(1, 42)]


def test_a_restart_just_past_such_a_batch_loses_nothing(smew, topic):
    topic.send([{"id": 0}])
    send_broken_gzip(topic, 1)
    drain(smew, topic)
    with Consumer(smew, *topic.options, "--flush-ms", 20) as consumer:
        consumer.wait_for_event("assigned")
        time.sleep(0.1)  # a silence, after which the last message is read again
        topic.send([{"id": 2}])
        consumer.wait_for(lambda: consumer.metric("last_committed_offset") == 3, "the message")
        consumer.stop()
    assert smew.rows("SELECT id FROM t") == [[0], [2]]


def test_rejects_before_the_table_exists_are_kept_once(smew, topic):
    topic.send(["not json"])
    drain(smew, topic)
    topic.send([{"id": 1}], 1)
    drain(smew, topic)
    drain(smew, topic)
    assert smew.rows("SELECT (SELECT count(*) FROM t), count(*) FROM _smew.rejects") == [[1, 1]]


def test_rows_that_the_table_refuses_wedge_nothing(smew, topic):
    check = "CASE WHEN name = 'odd' THEN error('no such name') ELSE name <> 'Transaction conflict' END"
    smew.run("sql", f"CREATE TABLE t (id BIGINT PRIMARY KEY, name VARCHAR NOT NULL CHECK ({check}))")
    records = [{"id": n, "name": "a"} for n in range(20)]
    records[3], records[9], records[12] = {"id": 3}, {"id": 1, "name": "b"}, {"id": 12, "name": "odd"}
    records[19]["name"] = "Transaction conflict"
    topic.send(records, 1)
    drain(smew, topic)
    assert smew.rows("SELECT id FROM t ORDER BY id") == [[n] for n in range(19) if n not in (3, 9, 12)]
    rejects = smew.rows(REJECTS)
    assert [row[1] for row in rejects] == [3, 9, 12, 19]
    assert "NOT NULL" in rejects[0][2] and "no such name" in rejects[2][2]


def test_a_table_that_takes_no_rows_is_an_error_and_no_record_is_blamed(smew, topic):
    smew.run("sql", "CREATE VIEW t AS SELECT 1 AS id")
    topic.send([{"id": 1}, {"id": 2}])
    assert "the table takes no rows" in smew.run("kafka", *topic.options, "--until-end", status=1).stderr
    smew.run("sql", "DROP VIEW t")
    drain(smew, topic)
    assert smew.rows("SELECT (SELECT count(*) FROM t), count(*) FROM _smew.rejects") == [[2, 0]]


@pytest.mark.parametrize("first", [{"at": "never"}, {}, {"at": None}, {"at": {"day": 1}}, {"at": [1]}])
def test_no_first_message_wedges_a_partitioned_table(smew, topic, first):
    topic.send([{"id": 0, **first}, {"id": 1, "at": "2026-01-01T00:00:00Z"}, {"id": 2, **first}])
    said = drain(smew, topic, "--engine", "parquet", "--partition-by", "at", "--flush-size", "1B").stderr
    assert "pinned_to_timestamp" in said
    assert smew.rows('SELECT id, year("at") FROM t ORDER BY id') == [[0, None], [1, 2026], [2, None]]


def test_facts_of_a_message_become_columns(smew, topic):
    topic.send([{"id": 1, "_offset": "mine"}], 3, key="k", timestamp=1767225600123)
    topic.send([{"id": 2}], 3, key=b"\0\0\0\7", timestamp=1)
    topic.send([None], 3, key="gone", timestamp=2)
    drain(smew, topic, "--columns", "partition, offset,key,time")
    assert smew.rows("SELECT id, _partition, _offset, _key, _key_base64, epoch_ms(_time), _extra FROM t") == [
        [1, 3, 0, "k", None, 1767225600123, {"_offset": "mine"}],
        [2, 3, 1, None, "AAAABw==", 1, None],
        [None, 3, 2, "gone", None, 2, None],
    ]


def test_static_shares_and_where_a_new_table_starts(smew, topic):
    topic.send([{"id": n} for n in range(8)], range(4))
    topic.commit("old", [1, 1, 1, 1])
    drain(smew, topic, "--replicas", 2, "--ordinal", "smew-1", "--group", "old")
    assert smew.rows("SELECT id FROM t ORDER BY id") == [[5], [7]]
    drain(smew, topic, "--start", "latest")
    topic.send([{"id": 8}])
    drain(smew, topic, "--start", "latest")
    assert smew.rows("SELECT id FROM t ORDER BY id") == [[5], [7], [8]]
    refused = smew.run("kafka", *topic.options, "--replicas", 9, "--ordinal", 4, status=1)
    assert "4 partitions, so ordinal 4 would own none" in refused.stderr


def test_a_new_log_that_has_outgrown_the_offsets_is_read_from_its_start(smew, cluster, topic):
    topic.send([{"id": n} for n in range(4)], range(2))
    drain(smew, topic)
    anew = cluster.topic()
    anew.send([{"id": n} for n in range(4, 10)])
    anew.send([{"id": 10}], 1)
    smew.run("sql", f"UPDATE _smew.kafka_offsets SET topic = '{anew.name}'")
    assert drain(smew, anew).stderr.count("log_changed") == 2
    assert "log_changed" not in drain(smew, anew).stderr
    assert smew.rows("SELECT id FROM t ORDER BY id") == [[n] for n in range(11)]


@pytest.mark.parametrize("engine", ["duckdb", "parquet"])
def test_kills_neither_lose_nor_repeat(smew, topic, engine):
    for start in range(0, 4000, 1000):
        topic.send([{"id": n, f"field{n // 700}": n} for n in range(start, start + 1000)], range(4))
        with Consumer(smew, *topic.options, "--engine", engine, "--flush-size", "8KiB") as consumer:
            consumer.wait_for_rows(1)
    drain(smew, topic)
    assert smew.rows("SELECT count(*), count(DISTINCT id) FROM t") == [[4000, 4000]]


def test_flushes_by_size_by_time_and_at_a_stop(smew, topic):
    with Consumer(smew, *topic.options, "--flush-size", "1KB", "--flush-ms", 3_600_000) as consumer:
        topic.send([{"pad": "x" * 1000}, {"pad": "y"}])
        consumer.wait_for(lambda: consumer.metric("records_consumed_total") == 2, "both messages")
        assert consumer.metric("batches_flushed_total", trigger="size") == consumer.metric("consumer_lag") == 1
        assert smew.rows("SELECT count(*) FROM t") == [[1]]
        consumer.stop()
    assert smew.rows("SELECT count(*) FROM t") == [[2]]
    with Consumer(smew, *topic.options, "--flush-ms", 20) as consumer:
        topic.send([{"pad": "z"}])
        consumer.wait_for(lambda: consumer.metric("batches_flushed_total", trigger="time"), "a flush")


def test_a_server_consumes_in_a_group_beside_its_listeners(serve, topic):
    server = serve(*topic.options, "--group", "g", "--flush-ms", 20)
    topic.send([{"id": n} for n in range(8)], range(4))
    server.insert("t", {"id": 8, "over": "http"})
    wait_until(lambda: server.metric("kafka_records_written_total") == 8, "the topic")
    assert server.rows("SELECT count(*), count(DISTINCT id) FROM t") == [[9, 9]]
    wait_until(lambda: topic.committed("g") == [2, 2, 2, 2], "Kafka's offsets")


def test_settings_files_as_people_save_them(smew, topic):
    topic.send([{"id": 1}])
    text = f"\ufeff# Ours\r\n\r\n bootstrap.servers = {topic.cluster.brokers} \r\nclient.id=a=b"
    smew.write("client.properties", text)
    smew.run("kafka", "--kafka-config", "client.properties", "--topic", topic.name, "--until-end")
    assert smew.rows(f"SELECT id FROM {topic.name}") == [[1]]
    smew.write("client.properties", text.encode("utf-16"))
    assert "UTF-16" in smew.run("kafka", "--kafka-config", "client.properties", "--topic", "t", status=1).stderr


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("sasl.password hunter2", "line 1: expected NAME=VALUE"),
        ("sasl.password=hunter2", "needs the Kafka setting security.protocol"),
        ("sasl.jaas.config=Module required password='hunter2';", "sasl.jaas.config was refused"),
        ("ssl.key.password=hunter2\nsecurity.protocol=hunter2", 'Invalid value "***"'),
    ],
)
def test_errors_show_no_secret(smew, topic, lines, message):
    smew.write("client.properties", lines)
    said = smew.run("kafka", *topic.options, "--kafka-config", "client.properties", status=1).stderr
    assert message in said and "hunter2" not in said
    assert smew.files() == ["client.properties"]


def test_it_is_not_ready_until_it_reaches_a_broker(smew):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        brokers = f"127.0.0.1:{silent.getsockname()[1]}"
        with Consumer(smew, "--brokers", brokers, "--topic", "t", "-X", "ssl.key.password=hunter2") as consumer:
            assert consumer.get("/readyz") == (503, "not ready poll=never flush=never\n")
            assert consumer.get("/healthz")[1].startswith("unhealthy")
            assert "hunter2" not in Path(f"/proc/{consumer.process.pid}/cmdline").read_text()
            consumer.stop()


def test_millponds_table_shape(smew, topic):
    first = '{"n":1,"day":"2026-01-01","o":{"b": [1.50, "\\u00e9"]},"list":[1, 2],"ok":true,"x":0.5,"none":null}'
    topic.send([first, {"n": 2, "a-b": 1, "_inserted_at": "mine"}, "[1]", "7", None])
    run_millpond(smew, topic)
    shape = {
        "n": "BIGINT",
        "ok": "BOOLEAN",
        "x": "DOUBLE",
        "_inserted_at": "TIMESTAMP WITH TIME ZONE",
        "_extra": "JSON",
    }
    assert dict(smew.rows(SHAPE)) == shape | dict.fromkeys(["day", "o", "list", "none"], "VARCHAR")
    assert smew.rows("SELECT o, list, _extra, now() - _inserted_at < INTERVAL 1 HOUR FROM t") == [
        ['{"b": [1.50, "\\u00e9"]}', "[1, 2]", None, True],
        [None, None, {"a-b": 1, "_inserted_at": "mine"}, True],
    ]
    assert [row[1] for row in smew.rows(REJECTS)] == [2, 3]


def test_millponds_pins_filters_sorting_and_metrics(smew, topic):
    uuid = "0190a6e0-7b3c-7def-8abc-0123456789ab"
    kept = [
        {"n": 0, "team": 7, "at": "2024-01-01 12:00:00.123", "id": uuid.upper()},
        {"n": 1, "team": "02", "at": "soon", "id": "none"},
        {"n": 2, "team": 7, "at": "2024-01-01 11:00:00"},
        {"n": 3, "team": 2, "at": "2025-01-01 00:00:00", "kind": 1.5},
        {"n": 4, "team": 7, "at": "2024-01-01 11:00:00"},
    ]
    skipped = [{"team": 3}, {"team": None}, {"team": 1.5}, {"team": 2, "kind": 'a "b"'}]
    topic.send([*kept, "{", *skipped])
    variables = millpond_variables(
        topic,
        MILLPOND_TYPED_COLUMNS="at:timestamptz, team:BIGINT,id:uuid",
        MILLPOND_FILTER_KEEP_FIELD_NAME="team",
        MILLPOND_FILTER_VALUES="2, 07",
        MILLPOND_FILTER_DROP_FIELD_NAME="kind",
        MILLPOND_FILTER_DROP_VALUES='a "b",c',
        MILLPOND_SORT_BY="team,at",
        FLUSH_INTERVAL_MS="500",
        STATS_INTERVAL_MS="50",
        BROKER_SOURCE='a"b',
    )
    with Consumer(smew, *MILLPOND, env=variables) as consumer:
        consumer.wait_for(lambda: consumer.metric("last_committed_offset") == 10, "the offsets")
        consumer.wait_for(lambda: consumer.metric("records_consumed_total", partition="0") == 10, "the counts")
        consumer.wait_for(lambda: any("rtt_p99" in s.name for s in consumer.samples()), "the statistics")
        assert consumer.get("/healthz")[1].startswith("ok poll=0.") and consumer.get("/readyz")[0] == 200
        samples = consumer.samples()
        assert {(s.labels["pipeline"], s.labels["broker_source"]) for s in samples} == {(f"{topic.name}-t", 'a"b')}
        assert {s.labels["reason"]: s.value for s in samples if s.name == "millpond_records_skipped_total"} == {
            "json_parse": 1,
            "filter_excluded": 1,
            "filter_field_missing": 2,
            "filter_dropped": 1,
        }
        assert consumer.metric("filter_matched_total", value="7") == 3
        assert consumer.metric("errors_total", type="column_coercion") == 2
        assert consumer.metric("flush_size_records_bucket", le="100") == 1
        consumer.stop()
    assert smew.rows('SELECT n, epoch_ms("at"), id FROM t') == [
        [3, 1735689600000, None],
        [1, None, None],
        [2, 1704106800000, None],
        [4, 1704106800000, None],
        [0, 1704110400123, uuid],
    ]
    assert json.loads(smew.rows("SELECT _extra::VARCHAR FROM t WHERE n = 1")[0][0]) == {"at": "soon", "id": "none"}


def test_it_takes_turns_with_millpond_and_passes_what_is_filtered_out(smew, topic):
    group = f"millpond-{topic.name}-t"
    denylist = {"MILLPOND_FILTER_DROP_FIELD_NAME": "id", "MILLPOND_FILTER_DROP_VALUES": "4,5"}
    topic.send([{"id": n} for n in range(3)])
    topic.commit(group, [2])
    run_millpond(smew, topic)
    topic.send([{"id": n} for n in range(3, 6)])
    topic.commit(group, [4])
    run_millpond(smew, topic, **denylist)
    assert smew.rows("SELECT id FROM t") == [[2]]
    assert topic.committed(group, [0]) == [6]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("MILLPOND_INCLUDE_VALUES_URL", "http://127.0.0.1/", "no polled allowlist"),
        ("KAFKA_CONSUMER_SASL_MECHANISMS", "OAUTHBEARER", "MSK IAM"),
        ("MILLPOND_DESTINATION", "hoglake", "only to ducklake"),
        ("KAFKA_CONSUMER_AUTO_OFFSET_RESET", "latest", "set KAFKA_AUTO_OFFSET_RESET"),
        ("KAFKA_CONSUMER_NO_SUCH", "1", "no.such was refused"),
        ("KAFKA_TOPIC", "", "KAFKA_TOPIC is not set"),
        ("POD_NAME", "millpond-1", "below REPLICA_COUNT"),
        ("POD_NAME", "laptop", "must end in an ordinal"),
        ("FLUSH_SIZE", "100MB", "FLUSH_SIZE must be a whole number"),
        ("DUCKLAKE_TABLE", 'a"; DROP', "must match"),
        ("MILLPOND_TYPED_COLUMNS", "a:date", "takes COLUMN:TYPE"),
        ("MILLPOND_FILTER_VALUES", "1", "set both"),
    ],
)
def test_millpond_settings_that_are_refused(smew, topic, name, value, message):
    assert message in run_millpond(smew, topic, status=1, **{name: value}).stderr
