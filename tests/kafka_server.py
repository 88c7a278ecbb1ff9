"""Apache Kafka in KRaft mode, from the jars that scripts/deps.sh fetches, on free loopback ports.

with KafkaServer() as kafka:
    topic = kafka.topic(partitions=12)
"""

import contextlib
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic
from serving import make_certificate, wait_until
from streaming import Cluster, Topic

JARS = Path(__file__).resolve().parent.parent / ".deps/kafka"
USER, PASSWORD = "smew", "kafka-s3cret"

SETTINGS = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{control}
controller.listener.names=CONTROL
inter.broker.listener.name=OPEN
listeners=OPEN://127.0.0.1:{plain},SECURE://127.0.0.1:{secure},CONTROL://127.0.0.1:{control}
listener.security.protocol.map=OPEN:PLAINTEXT,SECURE:SASL_SSL,CONTROL:PLAINTEXT
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
  user_{user}="{password}";
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
ssl.keystore.type=PEM
ssl.keystore.location=keystore.pem
log.dirs=data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=4000000
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class KafkaServer(Cluster):
    """`brokers` asks for nothing. `secure_brokers` asks for TLS, under `certificate`, and SASL."""

    def __init__(self):
        self.process, self.topics = None, 0

    def __enter__(self):
        assert (JARS / "pom.xml").exists(), "Kafka is missing: run scripts/deps.sh kafka"
        self.folder = Path(tempfile.mkdtemp(prefix="smew-kafka-"))
        try:
            self._format()
            self.start()
            super().__init__(self.brokers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.producer = self.admin = None
        self.kill()
        shutil.rmtree(self.folder)

    def _java(self, *args):
        light = "-Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        with (self.folder / "log").open("ab") as log:
            command = ["java", *light.split(), "-cp", f"{JARS}/*", *args]
            return subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def _format(self):
        self.port, secure, control = free_ports(3)
        self.brokers, self.secure_brokers = f"127.0.0.1:{self.port}", f"127.0.0.1:{secure}"
        self.certificate, key = make_certificate(self.folder)
        (self.folder / "keystore.pem").write_text(key.read_text() + self.certificate.read_text())
        (self.folder / "server.properties").write_text(
            SETTINGS.format(plain=self.port, secure=secure, control=control, user=USER, password=PASSWORD)
        )
        words = "kafka.tools.StorageTool format --config server.properties --cluster-id c21ldy10ZXN0LWNsdXN0ZQ"
        tool = self._java(*words.split(), "--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]")
        assert tool.wait() == 0, self.log()

    def start(self):
        """Starts the broker, or starts it again with its data and its ports."""
        self.process = self._java("kafka.Kafka", "server.properties")
        self.admin = AdminClient({"bootstrap.servers": self.brokers, "log_level": 0, "reconnect.backoff.max.ms": 200})

        def answers():
            assert self.process.poll() is None, self.log()
            with contextlib.suppress(KafkaException):
                return self.admin.list_topics(timeout=1).brokers

        wait_until(answers, "Kafka to start", 300)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def log(self):
        return (self.folder / "log").read_text(errors="replace")[-4000:]

    def topic(self, partitions=4, name=None, **settings):
        """A topic that has this name is deleted first."""
        self.topics += 1
        if name:
            self.admin.delete_topics([name])[name].result(120)
        name = name or f"events{self.topics}"
        config = {"retention.ms": "-1", **settings}
        self.admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result(120)
        wait_until(lambda: not self.admin.list_topics(name, timeout=60).topics[name].error, "the topic")
        return Topic(self, name)
