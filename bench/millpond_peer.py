"""A Python loop in Millpond's style: confluent-kafka, orjson, pyarrow, and DuckDB into a DuckLake.

millpond_peer.py BROKERS TOPIC TABLE ORDINAL REPLICAS STATEMENT...

The statements attach the lake. It stops at the topic's end, and prints the wall and CPU seconds that it took
after its imports.
"""

import sys
import time
from typing import Any

import duckdb
import orjson
import pyarrow as pa
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

FLUSH_BYTES = 100 << 20
POLL_SIZE = 1000


def to_arrow(messages: list[Any]) -> Any:
    records = [orjson.loads(message.value()) for message in messages]
    names: dict[str, None] = {}
    for record in records:
        for key, value in record.items():
            names[key] = None
            if isinstance(value, dict | list):
                record[key] = orjson.dumps(value).decode()
    return pa.table({name: pa.array([record.get(name) for record in records]) for name in names})


def write(lake: Any, table: str, pending: list[Any]) -> None:
    lake.register("batch", pa.concat_tables(pending, promote_options="permissive"))
    rows = "SELECT *, now() AS _inserted_at FROM batch"
    known = {name for name, *_ in lake.sql(f"DESCRIBE {table}").fetchall()}
    for name, kind, *_ in lake.sql(f"DESCRIBE {rows}").fetchall():
        if name not in known:
            lake.execute(f'ALTER TABLE {table} ADD COLUMN IF NOT EXISTS "{name}" {kind}')
    lake.execute(f"INSERT INTO {table} BY NAME {rows}")
    lake.unregister("batch")


def main() -> None:
    brokers, topic, table, ordinal, replicas, *statements = sys.argv[1:]
    wall, cpu = time.perf_counter(), time.process_time()
    lake = duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})
    for statement in statements:
        lake.execute(statement)
    settings = {"fetch.min.bytes": 1 << 20, "fetch.wait.max.ms": 500, "queued.max.messages.kbytes": 16384}
    # librdkafka otherwise sleeps for a second whenever its queue has been full.
    settings["fetch.queue.backoff.ms"] = 10
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": table, "enable.auto.commit": False, **settings})
    count = len(consumer.list_topics(topic).topics[topic].partitions)
    share = [TopicPartition(topic, p, OFFSET_BEGINNING) for p in range(int(ordinal), count, int(replicas))]
    left = sum(consumer.get_watermark_offsets(partition)[1] for partition in share)
    consumer.assign(share)
    pending: list[Any] = []
    pending_bytes = 0
    while left:
        if messages := consumer.consume(min(POLL_SIZE, left), 1):
            pending.append(to_arrow(messages))
            pending_bytes += pending[-1].nbytes
            left -= len(messages)
        if pending_bytes >= FLUSH_BYTES or not left:
            write(lake, table, pending)
            consumer.commit(asynchronous=False)
            pending, pending_bytes = [], 0
    consumer.close()
    print(time.perf_counter() - wall, time.process_time() - cpu)


if __name__ == "__main__":
    main()
