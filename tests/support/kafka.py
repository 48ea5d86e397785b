"""librdkafka's mock cluster on loopback, in this process, and a consumer of it."""

import ctypes
import json
import sys
import time
from pathlib import Path
from typing import Any, Self

from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition

from tests.support.appended import AppendedDatabase, Record
from tests.support.waiting import TIMEOUT_SECONDS

POSITIONS = "_spile_positions"
OPERATIONS = {"r": "L", "c": "I", "u": "U", "d": "X"}
PRODUCE, INIT_PRODUCER_ID, END_TRANSACTION = 0, 22, 26

_library = ctypes.CDLL(str(Path(sys.prefix) / "lib" / "librdkafka.so.1"))
for _name in ("conf_new", "new", "mock_cluster_new"):
    getattr(_library, f"rd_kafka_{_name}").restype = ctypes.c_void_p
_library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p


class KafkaCluster(AppendedDatabase):
    """One broker, which makes topics of four partitions. It shows aborted records, and keeps 5 MB a partition."""

    def __init__(self) -> None:
        configuration = ctypes.c_void_p(_library.rd_kafka_conf_new())
        _library.rd_kafka_conf_set(configuration, b"log_level", b"0", None, 0)
        self._handle = ctypes.c_void_p(_library.rd_kafka_new(0, configuration, None, 0))
        self._cluster = ctypes.c_void_p(_library.rd_kafka_mock_cluster_new(self._handle, 1))
        self.address: str = _library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        self.port = int(self.address.split(":")[1])
        self.url = f"kafka://{self.address}"
        self.properties: dict[str, Any] = {"bootstrap.servers": self.address, "log_level": 0}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.drop()

    def drop(self) -> None:
        _library.rd_kafka_mock_cluster_destroy(self._cluster)
        _library.rd_kafka_destroy(self._handle)

    def control(self, function: str, *arguments: Any) -> None:
        """Calls rd_kafka_mock_`function`."""
        getattr(_library, f"rd_kafka_mock_{function}")(self._cluster, *arguments)

    def crash(self) -> None:
        """Takes the broker down for a moment."""
        self.control("broker_set_down", 1)
        time.sleep(0.3)
        self.control("broker_set_up", 1)

    def fail_next(self, request: int, error: int) -> None:
        self.control("push_request_errors_array", request, ctypes.c_size_t(1), ctypes.byref(ctypes.c_int(error)))

    def send(self, topic: str, key: bytes | None, value: bytes | None, times: int = 1) -> None:
        producer = Producer({**self.properties, "partitioner": "murmur2_random"})
        for _ in range(times):
            producer.produce(topic, key=key, value=value, **({"partition": 0} if topic == POSITIONS else {}))
        producer.list_topics(topic, TIMEOUT_SECONDS)
        assert producer.flush(TIMEOUT_SECONDS) == 0

    def messages(self, topic: str) -> list[tuple[Any, Any]]:
        """Keys and values, those of one partition in order."""
        options = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = Consumer({**self.properties, **options, "fetch.wait.max.ms": 1})
        try:
            known = consumer.list_topics(timeout=TIMEOUT_SECONDS).topics
            unfinished = set(known[topic].partitions) if topic in known else set()
            consumer.assign([TopicPartition(topic, partition, 0) for partition in unfinished])
            found = []
            while unfinished:
                message = consumer.poll(TIMEOUT_SECONDS)
                assert message is not None, f"{topic} has no end"
                if error := message.error():
                    assert error.code() == KafkaError._PARTITION_EOF, error
                    unfinished.discard(message.partition())
                else:
                    found.append((message.key(), message.value()))
            return found
        finally:
            consumer.close()

    def tables(self) -> list[str]:
        return sorted({key.decode() for key, _ in self.messages(POSITIONS)})

    def receipt(self, table: str) -> Any:
        return json.loads(dict(self.messages(POSITIONS))[table.encode()])

    def records(self, table: str) -> list[Record]:
        records = []
        last: dict[bytes, Any] = {}
        for key, value in self.messages(table):
            event = value and json.loads(value)
            assert (event is None) == (last.get(key) == "d"), "a tombstone follows each delete, and nothing else"
            last[key] = event and event["op"]
            if event:
                row = event["before" if event["op"] == "d" else "after"]
                assert json.loads(key).items() <= row.items()
                operation = "M" if event["source"]["operation"] == "M" else OPERATIONS[event["op"]]
                records.append((operation, {**row, "#": int(event["source"]["sequence"] or 0)}))
        assert "d" not in last.values(), "a delete lacks its tombstone"
        return records

    def copy(self) -> Self:
        raise NotImplementedError("the mock cluster has no backups")

    def restore(self, backup: Self) -> None:
        raise NotImplementedError("the mock cluster has no backups")
