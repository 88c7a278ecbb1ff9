"""Topics on a Kafka cluster, and `smew kafka` processes that read them."""

import itertools
import json
import signal
import subprocess
import time
import urllib.error
import urllib.request

from confluent_kafka import Consumer as KafkaConsumer
from confluent_kafka import Producer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families
from serving import wait_until

_numbers = itertools.count(1)


class Cluster:
    """With no address, librdkafka's mock cluster, where a topic has four partitions of about 5 MB each."""

    def __init__(self, brokers=None, **settings):
        where = {"bootstrap.servers": brokers} if brokers else {"test.mock.num.brokers": 1}
        self.producer = Producer({**where, "log_level": 3, "acks": 1, **settings})
        (broker,) = self.producer.list_topics(timeout=60).brokers.values()
        self.brokers = brokers or f"127.0.0.1:{broker.port}"

    def topic(self):
        topic = Topic(self, f"topic{next(_numbers)}")
        self.producer.list_topics(topic.name, timeout=60)
        return topic


class Topic:
    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.options = ["--brokers", cluster.brokers, "--topic", name, "--table", "t"]

    def send(self, values, partition=0, **options):
        """A dict or a list is sent as JSON. With a list of partitions, they take turns."""
        turns = itertools.cycle(partition if isinstance(partition, range | list) else [partition])
        failures = []

        def note(failure, _):
            if failure:
                failures.append(failure)

        for value in values:
            value = json.dumps(value) if isinstance(value, dict | list) else value
            self.cluster.producer.produce(self.name, value, partition=next(turns), on_delivery=note, **options)
        assert self.cluster.producer.flush(120) == 0 and not failures, failures

    def _ask(self, group, question):
        client = KafkaConsumer({"bootstrap.servers": self.cluster.brokers, "group.id": group})
        try:
            return question(client)
        finally:
            client.close()

    def committed(self, group, partitions=range(4)):
        places = [TopicPartition(self.name, partition) for partition in partitions]
        return [place.offset for place in self._ask(group, lambda client: client.committed(places, 60))]

    def commit(self, group, offsets):
        places = [TopicPartition(self.name, partition, offset) for partition, offset in enumerate(offsets)]
        self._ask(group, lambda client: client.commit(offsets=places, asynchronous=False))


class Consumer:
    """A running `smew kafka`, with its health routes on a free loopback port."""

    def __init__(self, smew, *options, env=()):
        self.log_path = smew.folder / f"consumer{next(_numbers)}.log"
        with self.log_path.open("wb") as log:
            self.process = smew.start(
                *("kafka", "--http", "127.0.0.1:0", *options),
                **{"stdin": subprocess.DEVNULL, "stderr": log, "env": {**smew.env, **dict(env)}},
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        return self.log_path.read_text()

    def events(self, name):
        entries = [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [entry for entry in entries if entry["event"] == name]

    def wait_for(self, condition, what, seconds=300):
        started = time.monotonic()

        def check():
            assert self.process.poll() is None, f"it ended while waiting for {what}: {self.log}"
            return condition() or time.sleep(min(0.02 + (time.monotonic() - started) / 10, 1))

        try:
            return wait_until(check, what, seconds)
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n{self.log[-3000:]}") from None

    def wait_for_event(self, name, count=1):
        return self.wait_for(lambda: self.events(name)[count - 1 :], name)[-1]

    def get(self, path):
        address = self.wait_for_event("listening")["address"]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://{address}{path}", timeout=60) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as reply:
            return reply.code, reply.read().decode()

    def samples(self):
        return [
            sample for family in text_string_to_metric_families(self.get("/metrics")[1]) for sample in family.samples
        ]

    def metric(self, name, **labels):
        """The sum of the samples that have these labels. The name is without its prefix."""
        names = (f"smew_kafka_{name}", f"millpond_{name}")
        return sum(s.value for s in self.samples() if s.name in names and labels.items() <= s.labels.items())

    def wait_for_rows(self, count):
        self.wait_for(lambda: self.metric("records_written_total") >= count, f"{count} rows")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(timeout=120) == 0, self.log


def millpond_variables(topic, **more):
    return {
        "KAFKA_BOOTSTRAP_SERVERS": topic.cluster.brokers,
        "KAFKA_TOPIC": topic.name,
        "REPLICA_COUNT": "1",
        "POD_NAME": "millpond-0",
        "DUCKLAKE_TABLE": "t",
        "FETCH_MAX_WAIT_MS": "20",
        **more,
    }
