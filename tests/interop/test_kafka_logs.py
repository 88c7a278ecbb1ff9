"""Logs that are not what the stored offsets say, and logs that only look so, on Apache Kafka."""

import json
import os
import signal

import pytest
from confluent_kafka import Producer, TopicPartition
from serving import wait_until
from streaming import Cluster, Consumer, Topic, millpond_variables

NOON = 1767268800000


def send(topic, ids, times=None, **options):
    """From a new producer, since an old one may still know a deleted topic."""
    fresh = Topic(Cluster(topic.cluster.brokers), topic.name)
    for n in ids if times else []:
        fresh.send([{"id": n}], timestamp=NOON + times(n), **options)
    if not times:
        fresh.send([{"id": n} for n in ids], **options)


def send_transactions(topic, ids):
    """Each message is followed by a marker. A negative id is aborted."""
    producer = Producer({"bootstrap.servers": topic.cluster.brokers, "transactional.id": topic.name, "log_level": 3})
    producer.init_transactions(120)
    for n in ids:
        producer.begin_transaction()
        producer.produce(topic.name, json.dumps({"id": n}))
        producer.flush(120)
        (producer.abort_transaction if n < 0 else producer.commit_transaction)(120)


def drain(smew, topic, *options):
    """Gives the number of changes that it found."""
    return smew.run("kafka", *topic.options, "--until-end", *options).stderr.count('"event":"log_changed"')


def stored(smew):
    return [n for (n,) in smew.rows("SELECT id FROM t ORDER BY id")]


def expire(kafka, topic, offset):
    for done in kafka.admin.delete_records([TopicPartition(topic.name, 0, offset)]).values():
        done.result(120)


@pytest.mark.parametrize(("count", "times"), [(3, None), (5, None), (20, None), (20, lambda n: -n)])
def test_a_topic_made_anew_is_read_from_its_start(smew, kafka, count, times):
    topic = kafka.topic(1)
    send(topic, range(5))
    drain(smew, topic)
    send(kafka.topic(1, topic.name), range(5, 5 + count), times)
    assert [drain(smew, topic), drain(smew, topic)] == [1, 0]
    assert stored(smew) == list(range(5 + count))


@pytest.mark.parametrize("past", ["skipped", "expired"])
def test_so_is_one_of_which_nothing_was_read(smew, kafka, past):
    topic = kafka.topic(1)
    send(topic, range(-5, 0))
    if past == "expired":
        expire(kafka, topic, 5)
    drain(smew, topic, *(["--start", "latest"] if past == "skipped" else []))
    send(kafka.topic(1, topic.name), range(9))
    assert drain(smew, topic) == 1
    assert stored(smew) == list(range(9))


def test_millponds_offsets_do_not_hide_a_new_topic(smew, kafka):
    topic = kafka.topic(1)
    words, env = "kafka --millpond --engine duckdb --until-end --http 127.0.0.1:0".split(), millpond_variables(topic)
    send(topic, range(5))
    smew.run(*words, env=smew.env | env)
    send(kafka.topic(1, topic.name), range(5, 15))
    topic.commit(f"millpond-{topic.name}-t", [5])
    smew.run(*words, env=smew.env | env)
    assert stored(smew) == list(range(15))


@pytest.mark.parametrize("assignment", [(), ("--group", "anew")])
def test_a_topic_is_made_anew_under_a_running_consumer(smew, kafka, assignment):
    """It also loses a partition, after which librdkafka 2.0 cannot shut down."""
    topic = kafka.topic(2)
    send(topic, range(5))
    with Consumer(smew, *topic.options, *assignment, "--flush-ms", 20) as consumer:
        consumer.wait_for_rows(5)
        consumer.process.send_signal(signal.SIGSTOP)
        send(kafka.topic(1, topic.name), range(5, 25))
        consumer.process.send_signal(signal.SIGCONT)
        consumer.wait_for_rows(25)
        send(kafka.topic(1, topic.name), range(25, 60))
        consumer.wait_for_rows(60)
        consumer.stop()
        assert len(consumer.events("log_changed")) == 2
    assert stored(smew) == list(range(60))


def test_markers_are_no_change_and_hide_none(smew, kafka):
    topic = kafka.topic(1)
    send_transactions(topic, [0, 1, -1])
    drain(smew, topic)
    send_transactions(topic, [-2, 2])
    assert [drain(smew, topic), drain(smew, topic)] == [0, 0]
    send(kafka.topic(1, topic.name), [])
    send_transactions(topic, [-3, -4])
    send(topic, [3])
    send_transactions(topic, range(4, 9))  # so each mark is on a marker, or on an aborted message
    assert drain(smew, topic) == 1
    assert stored(smew) == list(range(9))


def test_retention_and_compaction_are_no_change(smew, kafka):
    eager = {"segment.ms": "1", "min.cleanable.dirty.ratio": "0", "cleanup.policy": "compact,delete"}
    topic = kafka.topic(1, **eager)
    for n, key in enumerate("abca"):
        send(topic, [n], lambda n: n * 10, key=key)
    drain(smew, topic)
    for n, key in enumerate("aef", 4):
        send(topic, [n], lambda n: n * 10, key=key)
    segments = kafka.folder / "data" / f"{topic.name}-0"

    def is_compacted():
        try:
            return not any(b'{"id": 3}' in path.read_bytes() for path in segments.glob("*.log"))
        except FileNotFoundError:
            return False

    wait_until(is_compacted, "the cleaner", 300)
    assert drain(smew, topic) == 0
    expire(kafka, topic, 7)
    send(topic, [7], key="g")
    assert drain(smew, topic) == 0
    assert stored(smew) == list(range(8))


def test_a_broker_that_loses_the_end_of_its_logs(smew, kafka):
    """As after a power cut or an unclean election. One restart serves every case, each in a table of its own."""
    cases = {
        "outgrown": (lambda n: n, range(100, 130)),
        "shorter": (lambda n: n, range(100, 102)),
        "earlier": (lambda n: n if n < 100 else -n, range(100, 130)),
        "shuffled": (lambda n: n * 7 % 20, range(100, 130)),
        "running": (lambda n: n, range(100, 130)),
    }
    topics, sizes = {name: kafka.topic(1) for name in cases}, {}

    def segment(name):
        return next((kafka.folder / "data" / f"{topics[name].name}-0").glob("*.log"))

    for name, topic in topics.items():
        topic.options[-1] = name
        send(topic, range(12), cases[name][0])
        sizes[name] = segment(name).stat().st_size
        send(topic, range(12, 20), cases[name][0])
        drain(smew, topic)
    with Consumer(smew, *topics["running"].options, "--flush-ms", 20, "-X", "reconnect.backoff.max.ms=500") as consumer:
        consumer.wait_for_event("assigned")
        consumer.process.send_signal(signal.SIGSTOP)
        kafka.kill()
        for name, size in sizes.items():
            os.truncate(segment(name), size)
        kafka.start()
        for name, (times, ids) in cases.items():
            send(topics[name], ids, times)
        consumer.process.send_signal(signal.SIGCONT)
        consumer.wait_for_rows(30)
        consumer.stop()
    for name, (_, ids) in cases.items():
        assert drain(smew, topics[name]) == (name != "running")
        found = [n for (n,) in smew.rows(f"SELECT id FROM {name} ORDER BY id")]
        assert (sorted(set(found)) if name == "shuffled" else found) == [*range(20), *ids], name
