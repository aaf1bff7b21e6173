"""Chosen records of a topic, read again from outside the group. Every method blocks."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from streams.config import Settings
from streams.errors import Interrupted
from streams.spine.messages import Fetch
from streams.transport.kafka_access import client_options
from streams.transport.kafka_reader import ASK_TIMEOUT_S, log_of

SEEK_PAST_RECORDS = 2000  # over a shorter gap, reading on is quicker
PIECE_BYTES = 4 << 20
PATIENCE_S = 30


class KafkaRereader:
    def __init__(self, settings: Settings, topic: str) -> None:
        self._topic = topic
        self.log = log_of(AdminClient(client_options(settings)), topic)
        self._consumer: Any = Consumer(
            client_options(settings)
            | {
                "group.id": settings.prefix,  # which it never joins, nor commits for
                "enable.auto.commit": False,
                "isolation.level": "read_committed",
                "auto.offset.reset": "earliest",
                "enable.partition.eof": True,
                "check.crcs": True,
                "fetch.wait.max.ms": 10,
                "fetch.queue.backoff.ms": 10,
                "queued.max.messages.kbytes": PIECE_BYTES >> 10,
            }
        )

    def read(self, partition: int, offsets: np.ndarray) -> Iterator[Fetch]:
        """Those of the rising `offsets` that Kafka still has, a few megabytes at a time."""
        found: dict[int, bytes] = {}
        size = 0
        try:
            first, _ = self._consumer.get_watermark_offsets(
                TopicPartition(self._topic, partition), timeout=ASK_TIMEOUT_S
            )
            offsets = offsets[offsets >= first]
            for run in np.split(offsets, np.flatnonzero(np.diff(offsets) > SEEK_PAST_RECORDS) + 1):
                for offset, value in self._run(partition, set(run.tolist())):
                    found[offset] = value
                    if (size := size + len(value)) > PIECE_BYTES:
                        yield _fetch(partition, found)
                        found, size = {}, 0
        except KafkaException as error:
            raise Interrupted(f"Kafka, topic {self._topic}: {error.args[0].str()}") from None
        if found:
            yield _fetch(partition, found)

    def close(self) -> None:
        self._consumer.close()

    def _run(self, partition: int, wanted: set[int]) -> Iterator[tuple[int, bytes]]:
        if not wanted:
            return
        self._consumer.assign([TopicPartition(self._topic, partition, min(wanted))])
        last, heard_s = max(wanted), time.monotonic()
        while time.monotonic() - heard_s < PATIENCE_S:
            for record in self._consumer.consume(500, 0.02):
                if (error := record.error()) and error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
                if not error and record.offset() in wanted:
                    yield record.offset(), record.value() or b""
                if error or record.offset() >= last:
                    return
                heard_s = time.monotonic()
        raise Interrupted(f"Kafka, topic {self._topic}: no answer for {PATIENCE_S} seconds")


def _fetch(partition: int, found: dict[int, bytes]) -> Fetch:
    return Fetch(
        list(found.values()), np.full(len(found), partition, np.int32), np.array(list(found), np.int64)
    )
