"""librdkafka's mock cluster, in a process of its own, so that the benchmark's stays small.

python -m bench.peers.kafka_peer serve RECORDS      prints its URL; when its input ends, writes the topic to the file
python -m bench.peers.kafka_peer produce RECORDS    measures sending that file's records to a new cluster

The file has a line for each record: the key, a tab and the value.
"""

import importlib
import sys
from pathlib import Path

from confluent_kafka import Producer

from bench.databases import TABLE
from bench.measure import Stopwatch

# By name, because that module and those it imports have no complete types.
KafkaCluster = importlib.import_module("tests.support.kafka").KafkaCluster


def serve(file: Path) -> None:
    cluster = KafkaCluster()
    print(cluster.url, flush=True)
    sys.stdin.read()
    with file.open("wb") as records:
        records.writelines(b"%s\t%s\n" % record for record in cluster.messages(TABLE))


def produce(file: Path) -> None:
    """With the compression and the guarantees that Spile uses."""
    records = [line.split(b"\t") for line in file.read_bytes().splitlines()]
    options = {"transactional.id": "bench", "compression.type": "lz4", "queue.buffering.max.messages": 0}
    producer = Producer(KafkaCluster().properties | options)
    producer.list_topics(TABLE)
    producer.init_transactions()
    stopwatch = Stopwatch()
    producer.begin_transaction()
    for key, value in records:
        producer.produce(TABLE, value, key)
    producer.commit_transaction()
    stopwatch.print()


if __name__ == "__main__":
    {"serve": serve, "produce": produce}[sys.argv[1]](Path(sys.argv[2]))
