"""`smew kafka` against Apache Kafka itself: logins, transactions, codecs, retention and outages."""

import ctypes
import json
import mmap
import signal
from pathlib import Path

import confluent_kafka
import pytest
from confluent_kafka import Producer, TopicPartition
from kafka_server import PASSWORD, USER
from serving import make_certificate
from streaming import Cluster, Consumer, Topic

COUNTS = "SELECT count(*), count(DISTINCT id) FROM t"


def test_sasl_over_tls(smew, kafka):
    topic = kafka.topic()
    lines = f"bootstrap.servers={kafka.secure_brokers}\nsecurity.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
    smew.write("client.properties", f"{lines}sasl.username={USER}\nssl.ca.location={kafka.certificate}\n")

    def run(password, *options, status, **variables):
        words = "kafka --kafka-config client.properties --table t --until-end -X debug=security,conf".split()
        env = {**smew.env, "SMEW_KAFKA_PASSWORD": password, **variables}
        said = smew.run(*words, "--topic", topic.name, *options, env=env, status=status).stderr
        assert password not in said
        return said

    assert "could not log in to Kafka" in run("not-the-password", status=1)
    stranger, _ = make_certificate(smew.folder)
    assert "certificate verify failed" in run(PASSWORD, "-X", f"ssl.ca.location={stranger}", status=1)
    topic.send([{"id": 1}])
    run(PASSWORD, status=0)

    # Kafka refuses the SCRAM of librdkafka before 2.6.1, so that runs on the one in confluent-kafka's wheel.
    scram = ("-X", "sasl.mechanism=SCRAM-SHA-512")
    if ctypes.CDLL("librdkafka.so.1").rd_kafka_version() < 0x02060100:
        said = run(PASSWORD, *scram, status=1)
        assert "scram_refused" in said and "repeats its nonce" in said.split("hint: ")[1]
        assert "librdkafka 2.6.1 or later" in said
    (newer,) = Path(confluent_kafka.__file__).parent.with_name("confluent_kafka.libs").glob("librdkafka*")
    topic.send([{"id": 2}])
    run(PASSWORD, *scram, status=0, LD_PRELOAD=str(newer))
    assert smew.rows(COUNTS) == [[2, 2]]


def test_a_missing_topic_is_named(smew, kafka):
    said = smew.run("kafka", "--brokers", kafka.brokers, "--topic", "evnets", status=1).stderr
    assert 'Kafka has no topic "evnets"' in said


def test_every_codec_and_only_committed_transactions(smew, kafka):
    topic = kafka.topic(1)
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        compressing = Topic(Cluster(kafka.brokers, **{"compression.type": codec}), topic.name)
        compressing.send([{"id": number, "pad": "x" * 900_000}])
    producer = Producer({"bootstrap.servers": kafka.brokers, "transactional.id": topic.name, "log_level": 3})
    producer.init_transactions(120)
    for number, end in ((4, producer.commit_transaction), (-1, producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(topic.name, json.dumps({"id": number}))
        producer.flush(120)
        end(120)
    with Consumer(smew, *topic.options, "--flush-ms", 50) as consumer:
        consumer.wait_for(lambda: consumer.metric("last_committed_offset") == 8, "the last marker")
        consumer.stop()
    assert smew.rows("SELECT id FROM t") == [[n] for n in range(5)]
    assert topic.committed(f"smew-{topic.name}-t", [0]) == [8]


@pytest.mark.parametrize("assignment", [(), ("--group", "g")])
def test_records_that_retention_took_are_reported_and_passed(smew, kafka, assignment):
    topic = kafka.topic(1)
    topic.send([{"id": 0}])
    smew.run("kafka", *topic.options, *assignment, "--until-end")
    topic.send([{"id": n} for n in range(1, 5)])
    for done in kafka.admin.delete_records([TopicPartition(topic.name, 0, 3)]).values():
        done.result(120)
    assert '"stored":1,"first":3' in smew.run("kafka", *topic.options, *assignment, "--until-end").stderr
    assert smew.rows("SELECT id FROM t") == [[0], [3], [4]]


def test_ten_thousand_commits_keep_little_memory(smew, kafka):
    """A database file's log is in memory too, so it grows until the first checkpoint. bench/ has a lake's consumer."""
    topic, resident = kafka.topic(12), []
    topic.send([{"id": n} for n in range(10_000)], range(12))
    with Consumer(smew, *topic.options, "--flush-size", "1B", "--threads", 1, "--memory-limit", "64MB") as consumer:
        for commits in range(1000, 10_001, 1000):
            consumer.wait_for_rows(commits)
            pages = int(Path(f"/proc/{consumer.process.pid}/statm").read_text().split()[1])
            resident.append(pages * mmap.PAGESIZE)
        consumer.wait_for(lambda: consumer.metric("batches_flushed_total") == 10_000, "the last commit")
        consumer.stop()
    assert resident[-1] - resident[1] < 8000 * 4096, resident
    assert smew.rows(COUNTS) == [[10_000, 10_000]]
    assert smew.rows("SELECT count(*) <= 112 FROM _smew.kafka_offsets") == [[True]]


def test_offsets_do_not_queue_up_for_a_slow_broker(smew, kafka):
    topic = kafka.topic(1)
    topic.send([{"id": n} for n in range(10_000)])
    with Consumer(smew, *topic.options, "--flush-size", "1B", "-X", "debug=protocol") as consumer:
        consumer.wait_for_rows(1)
        kafka.process.send_signal(signal.SIGSTOP)
        try:
            sent = consumer.log.count("Sent OffsetCommitRequest")
            consumer.wait_for_rows(consumer.metric("records_written_total") + 50)
            assert consumer.log.count("Sent OffsetCommitRequest") <= sent + 2
        finally:
            kafka.process.send_signal(signal.SIGCONT)
        consumer.stop()
        assert "Sent OffsetCommitRequest" in consumer.log
    assert [topic.committed(f"smew-{topic.name}-t", [0])] == smew.rows("SELECT count(*) FROM t")


def test_it_outlives_a_broker_restart(smew, kafka):
    topic = kafka.topic()
    with Consumer(
        smew, *topic.options, "--group", topic.name, "--flush-ms", 50, "-X", "reconnect.backoff.max.ms=500"
    ) as consumer:
        topic.send([{"id": n} for n in range(100)], range(4))
        consumer.wait_for_rows(100)
        kafka.kill()
        kafka.start()
        topic.send([{"id": n} for n in range(100, 200)], range(4))
        consumer.wait_for_rows(200)
        consumer.stop()
    assert smew.rows(COUNTS) == [[200, 200]]
