"""Several `smew kafka` processes on one lake, with real Kafka, PostgreSQL and S3, and all that can go wrong."""

import contextlib
import random
import select
import signal
import socket
import socketserver
import threading
import time

import lakes
import pytest
from harness import Lake
from streaming import Consumer, millpond_variables

PARTITIONS = range(12)
QUICK = "--flush-ms 100 --threads 1 -X session.timeout.ms=2000 -X heartbeat.interval.ms=200".split()
COMMIT = b"ducklake_snapshot VALUES"


class Relay(socketserver.ThreadingTCPServer):
    """Stands before a port. `trap(data)` sees what a client sends, and may wait or give an action for it."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.port, self.trap = port, self.server_address[1], None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as server:
            for link in (client, server):
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 20)
                action = self.trap(data) if self.trap and source is client else None
                if not data or action == "cut":
                    return
                (server if source is client else client).sendall(data)
                if action == "lose the reply":
                    server.recv(1 << 20)
                    return


def record(n):
    """Fields keep appearing, and `amount` and `at` are promoted on the way."""
    at = "2026-01-01" if n < 900 else "2026-01-01T10:00:00Z"
    return {"id": n, f"field{n // 500}": {"n": n}, "amount": n if n < 1500 else n + 0.5, "at": at}


class Stream:
    """Sends numbered records to all partitions, with one bad message in each call."""

    def __init__(self, topic):
        self.topic, self.good, self.bad = topic, 0, 0

    def send(self, count=240):
        self.topic.send([*map(record, range(self.good, self.good + count)), "{bad"], PARTITIONS)
        self.good, self.bad = self.good + count, self.bad + 1

    def check(self, lake):
        amounts = sum(record(n)["amount"] for n in range(self.good))
        counts = "count(*), count(DISTINCT id), count(DISTINCT (_partition, _offset)), sum(amount)::DOUBLE"
        assert lake.rows(f"SELECT {counts} FROM t") == [[self.good, self.good, self.good, amounts]]
        assert lake.rows("SELECT count(*), count(DISTINCT (source, line)) FROM _smew.rejects") == [[self.bad] * 2]

    def wait(self, consumers):
        def is_stored():
            offsets = {}
            for sample in (sample for consumer in consumers for sample in consumer.samples()):
                if sample.name.endswith("last_committed_offset"):
                    offsets[sample.labels["partition"]] = sample.value
            return sum(offsets.values()) == self.good + self.bad

        consumers[0].wait_for(is_stored, "every offset")


@pytest.fixture
def lake(tmp_path, postgres):
    return Lake(tmp_path, postgres.url)


@pytest.fixture
def start(lake, postgres):
    with contextlib.ExitStack() as stack:

        def start_consumer(topic, *options, port=postgres.port, lake=lake):
            url = lake.url.replace(f":{postgres.port}/", f":{port}/")
            options = (*topic.options, *QUICK, "--columns", "partition,offset", "--lake", url, *options)
            return stack.enter_context(Consumer(lake, *options))

        yield start_consumer


def owned(consumer):
    return {s.labels["partition"] for s in consumer.samples() if s.name.endswith("last_committed_offset")}


def test_every_record_once_through_kills_a_pause_and_a_catalog_restart(lake, start, kafka, postgres):
    stream, chance = Stream(kafka.topic(12)), random.Random(8)
    with Relay(postgres.port) as relay:
        consumers = [start(stream.topic) for _ in range(3)]
        for _ in range(20):
            consumers[0].wait_for(lambda: all(map(owned, consumers)), "a share for each")
            stream.send()
            time.sleep(chance.random() * 0.3)
            consumers.pop(chance.randrange(3)).kill()
            consumers.append(start(stream.topic))

        # This one is stopped with its epoch checked, its file written, and its commit on the way.
        consumers.pop().kill()
        sleeper, is_stopped, may_go_on = start(stream.topic, port=relay.port), threading.Event(), threading.Event()
        sleeper.wait_for(lambda: [len(owned(c)) for c in (sleeper, *consumers)] == [4, 4, 4], "even shares")
        stream.wait([sleeper, *consumers])

        def stop_at_commit(data):
            if COMMIT in data and b"ducklake_data_file" in data and not is_stopped.is_set():
                sleeper.process.send_signal(signal.SIGSTOP)
                is_stopped.set()
                may_go_on.wait()

        relay.trap = stop_at_commit
        while not is_stopped.wait(0.5):
            assert stream.bad < 200, sleeper.log
            stream.send()
        stream.wait(consumers)
        sleeper.process.send_signal(signal.SIGCONT)
        may_go_on.set()
        assert sleeper.wait_for_event("fenced")["dropped_messages"] > 0
        assert sleeper.metric("errors_total", type="ducklake_commit_contention") > 0
        consumers.append(sleeper)

        stream.send()
        postgres.server.kill()
        try:
            stream.send()
            sleeper.wait_for(lambda: any(c.metric("errors_total", type="write_retry") for c in consumers), "a failure")
        finally:
            postgres.server.start()
        stream.send()
        stream.wait(consumers)
        for consumer in consumers:
            consumer.stop()
            assert postgres.password not in consumer.log
    stream.check(lake)
    shape = dict(lake.rows("SELECT column_name, column_type FROM (DESCRIBE t)"))
    assert (shape["amount"], shape["at"], shape["field9.n"]) == ("DOUBLE", "TIMESTAMP", "BIGINT")
    group = sleeper.events("consuming")[0]["group"]
    assert sum(stream.topic.committed(group, PARTITIONS)) == stream.good + stream.bad


@pytest.mark.parametrize(("action", "is_remote"), [("cut", False), ("lose the reply", False), ("lose the reply", True)])
def test_a_commit_with_no_answer_happens_once(start, kafka, postgres, s3, tmp_path, action, is_remote):
    """DuckLake writes a partitioned table's files itself, and would delete them after such a commit."""
    stream, seen = Stream(kafka.topic(12)), []
    lake = Lake(tmp_path, postgres.url, s3=s3 if is_remote else None)

    def break_one_commit(data):
        if COMMIT in data and b"ducklake_data_file" in data and not seen:
            seen.append("rows")
        elif seen == ["rows"] and b"COMMIT" in data:
            seen.append("commit")
            return action

    with Relay(postgres.port) as relay:
        consumer = start(stream.topic, "--partition-by", "at", port=relay.port, lake=lake)
        consumer.wait_for_event("assigned")
        relay.trap = break_one_commit
        stream.send()
        stream.wait([consumer])
        assert seen == ["rows", "commit"] and consumer.metric("errors_total", type="write_retry")
        consumer.stop()
    stream.check(lake)


def test_two_processes_with_one_ordinal_repeat_nothing(lake, start, kafka):
    stream = Stream(kafka.topic(12))
    twins = [start(stream.topic, "--replicas", 1, "--ordinal", 0) for _ in range(2)]
    for twin in twins:
        twin.wait_for_event("assigned")
    for _ in range(4):
        stream.send()
        stream.wait(twins[:1])
    assert any(twin.events("fenced") for twin in twins)
    for twin in twins:
        twin.stop()
    stream.check(lake)


def test_commits_leave_nothing_growing(lake, start, kafka, postgres):
    topic = kafka.topic(1)
    topic.send([{"id": n, **{f"field{k}": k for k in range(100 + min(n, 60))}} for n in range(105)])
    consumer = start(topic, "--flush-size", "1B")
    consumer.wait_for_rows(105)
    consumer.wait_for_event("database_reopened")
    consumer.stop()
    assert lake.rows("SELECT count(*), count(DISTINCT id) FROM t") == [[105, 105]]
    ((inlined,),) = postgres.run(
        "SELECT i.table_name FROM ducklake_inlined_data_tables i JOIN ducklake_table t USING (table_id) "
        "WHERE t.table_name = 'kafka_offsets'"
    )
    assert postgres.run(f"SELECT count(*) FROM {inlined}") == [(6,)]


def test_awkward_records_wedge_nothing(lake, start, kafka):
    topic = kafka.topic(1)
    awkward = [
        {"text": "\0"},
        {"text": "{DATA_PATH} deadlock detected"},
        {"a\0b": 1, "": 2, "it's": 3, "{SNAPSHOT_ID}": "{DATA_PATH}", "x" * 3000: 4},
        {"row_id": 1, "begin_snapshot": 2, "_ducklake_internal_row_id": 3, "year": 4, "month": "m", "filename": 5},
        {"text": "é" * 100_000, "real": 1e308},
        '{"real": NaN, "at": "0001-01-01T00:00:00Z"}',
        {"at": "never", "text": [1, {"a": 2}]},
        {"doc": {"n": 9223372036854775999, "A": 1, "a": 2, "": 3, "\0": "\0"}},
        {f"wide{n}": n for n in range(300)},
    ]
    topic.send([{"at": "2026-01-01T00:00:00Z"}, *awkward, {"last": True}])
    consumer = start(topic, "--flush-size", "1B", "--until-end", "--partition-by", "at", "--variant", "doc")
    assert consumer.process.wait(300) == 0, consumer.log
    places = "SELECT _offset FROM t UNION ALL SELECT line FROM _smew.rejects WHERE NOT stored ORDER BY 1"
    assert lake.rows(places) == [[n] for n in range(len(awkward) + 2)]
    assert lake.rows("SELECT count(last), count(*) FILTER (text LIKE '{DATA_PATH} %') FROM t") == [[1, 1]]


def test_an_outage_of_s3_blames_no_record(start, kafka, postgres, s3, tmp_path):
    stream = Stream(kafka.topic(12))
    with Relay(s3.ports["s3.port"]) as relay:
        lake = Lake(tmp_path, postgres.url, s3=s3)
        lake.env["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{relay.port}"
        consumer = start(stream.topic, lake=lake)
        stream.send()
        stream.wait([consumer])
        relay.trap = lambda _: "cut"
        stream.send()
        consumer.wait_for_event("write_failed", 4)
        assert consumer.metric("records_written_total") == 240
        relay.trap = None
        stream.wait([consumer])
        consumer.stop()
        assert lakes.SECRET not in consumer.log
        stream.check(lake)


def millpond_on(lake, topic, postgres, s3, **more):
    """A consumer with nothing but Millpond's variables."""
    variables = millpond_variables(
        topic,
        DUCKLAKE_SCHEMA="raw",
        DUCKLAKE_CONNECTION=":memory:",
        DUCKLAKE_DATA_PATH=lake.data_path,
        DUCKLAKE_RDS_HOST=postgres.host,
        DUCKLAKE_RDS_PORT=str(postgres.port),
        DUCKLAKE_RDS_DATABASE=postgres.name,
        DUCKLAKE_RDS_USERNAME=postgres.user,
        DUCKLAKE_RDS_PASSWORD=postgres.password,
        DUCKDB_S3_ACCESS_KEY_ID=lakes.KEY_ID,
        DUCKDB_S3_SECRET_ACCESS_KEY=lakes.SECRET,
        DUCKDB_S3_ENDPOINT=s3.endpoint,
        DUCKDB_S3_USE_SSL="false",
        DUCKDB_S3_URL_STYLE="path",
        FLUSH_INTERVAL_MS="200",
    )
    bare = Lake(lake.folder)
    bare.options = []
    return Consumer(bare, "--millpond", env=variables | more)


def test_millponds_variables_make_its_table(kafka, postgres, s3, tmp_path):
    lake, topic = Lake(tmp_path, postgres.url, s3=s3), kafka.topic(1)
    big = '{"n":3,"year":1,"props":{"id": 9223372036854775999},"props_variant":1,"at":"2024-01-01 12:00:00.123"}'
    topic.send([big, *({"n": n, "props": {"id": n}} for n in (2, 1))])
    settings = {
        "DUCKLAKE_PARTITION_BY": "year(_inserted_at),month(_inserted_at)",
        "MILLPOND_VARIANT_COLUMNS": "props",
        "MILLPOND_SORT_BY": "n",
        "MILLPOND_TYPED_COLUMNS": "at:timestamptz",
    }
    with millpond_on(lake, topic, postgres, s3, **settings) as consumer:
        consumer.wait_for(lambda: consumer.metric("last_committed_offset") == 3, "the offsets")
        assert consumer.metric("variant_values_coerced_total") == 1
        assert consumer.metric("variant_companion_columns_dropped_total") == 1
        assert consumer.metric("variant_write_fallback_total") == 0
        consumer.stop()
    partitioned = "filename LIKE '%/year=' || year(_inserted_at) || '/month=%'"
    assert lake.stock(
        f'SELECT n, year, props, props_variant.id::VARCHAR, epoch_ms("at"), {partitioned} FROM raw.t'
    ) == [
        [1, None, '{"id": 1}', "1", None, True],
        [2, None, '{"id": 2}', "2", None, True],
        [3, 1, '{"id": 9223372036854775999}', "9223372036854775999", 1704110400123, True],
    ]


def test_it_takes_over_a_table_that_millpond_made(kafka, postgres, s3, tmp_path):
    lake, topic = Lake(tmp_path, postgres.url, s3=s3), kafka.topic(1)
    lake.stock(
        "CREATE SCHEMA raw",
        "CREATE TABLE raw.t AS SELECT 0::BIGINT AS n, '{}' AS props, 'x' AS team, now() AS _inserted_at",
    )
    topic.send([{"n": 0}, {"n": 1, "props": {"a": 1}, "team": 7, "new": True}, {"n": "two", "props": 2}])
    topic.commit(f"millpond-{topic.name}-t", [1])
    with millpond_on(lake, topic, postgres, s3, MILLPOND_TYPED_COLUMNS="team:bigint") as consumer:
        consumer.wait_for(lambda: consumer.metric("last_committed_offset") == 3, "the offsets")
        assert consumer.metric("errors_total", type="schema") == 1
        consumer.stop()
    assert lake.stock("SELECT n, props, team, new, _extra, _inserted_at IS NULL FROM raw.t ORDER BY n") == [
        [0, "{}", "x", None, None, False],
        [1, '{"a": 1}', "7", True, None, False],
        [None, "2", None, None, '{"n":"two"}', False],
    ]


def test_a_partitioning_that_cannot_work_blames_no_record(kafka, postgres, s3, tmp_path):
    lake, topic = Lake(tmp_path, postgres.url, s3=s3), kafka.topic(1)
    topic.send([{"n": 1}, {"n": 2}])
    with millpond_on(lake, topic, postgres, s3, DUCKLAKE_PARTITION_BY="year(nope)") as consumer:
        assert consumer.process.wait(300) == 1
        assert "the table takes no rows" in consumer.log and "nope" in consumer.log
    assert lake.rows("SELECT count(*) FROM _smew.rejects") == [[0]]
