"""From the Kafka client's messages to fetches."""

from bisect import bisect
from collections import defaultdict
from itertools import groupby
from typing import Any

import numpy as np
from confluent_kafka import KafkaError, Message

from streams.engine.messages import Fetch, RecordFingerprint
from streams.ingest.binary import Unreadable
from streams.ingest.outcomes import Reason

_UNREADABLE = (KafkaError._BAD_COMPRESSION, KafkaError._BAD_MSG, KafkaError._NOT_IMPLEMENTED)


def is_unreadable_batch(event: Any) -> bool:
    """The client could not decompress it, or its checksum is wrong. The event has the batch's first offset."""
    return bool(event.error()) and event.error().code() in _UNREADABLE and (event.offset() or 0) >= 0


def stamp_of(record: Any) -> RecordFingerprint:
    epoch = record.leader_epoch()
    return RecordFingerprint(record.offset(), -1 if epoch is None else epoch, record.timestamp()[1])


class FetchBuilder:
    """Collects one poll's messages, and gives a `Fetch` for each topic."""

    def __init__(self) -> None:
        self._values: defaultdict[str, list[Any]] = defaultdict(list)
        self._partitions = defaultdict[str, list[np.ndarray]](lambda: [np.empty(0, np.int32)])
        self._offsets = defaultdict[str, list[np.ndarray]](lambda: [np.empty(0, np.int64)])
        self._last: defaultdict[str, dict[int, Any]] = defaultdict(dict)

    def add(self, records: list[Any]) -> None:
        for topic, of_topic in groupby(records, Message.topic):
            some = list(of_topic)
            partitions = list(map(Message.partition, some))
            offsets = np.fromiter(map(Message.offset, some), np.int64, len(some))
            self._add(str(topic), list(map(Message.value, some)), np.array(partitions, np.int32), offsets)
            self._last[str(topic)].update(zip(partitions, some, strict=True))  # type: ignore[arg-type]

    def add_gapless(self, records: list[Any]) -> None:
        """Where no partition skips an offset, the two ends of a run tell where all of its records are from."""
        start = 0
        while start < len(records):
            topic, partition, shift = run = _run_of(records, start)
            end = bisect(range(len(records)), False, start, key=lambda at: _run_of(records, at) != run)
            partitions = np.full(end - start, partition, np.int32)
            values = list(map(Message.value, records[start:end]))
            self._add(topic, values, partitions, np.arange(start + shift, end + shift))
            self._last[topic][partition], start = records[end - 1], end

    def add_unreadable(self, topic: str, partition: int, offsets: range) -> None:
        """Each offset stands for a record, so that each is accounted for."""
        partitions = np.full(len(offsets), partition, np.int32)
        values = [Unreadable(Reason.UNREADABLE_BATCH)] * len(offsets)
        self._add(topic, values, partitions, np.arange(offsets.start, offsets.stop))

    def next_offsets(self) -> list[tuple[tuple[str, int], int]]:
        """Each topic and partition that has records, with the offset after its last."""
        return [
            ((topic, n), last.offset() + 1) for topic, some in self._last.items() for n, last in some.items()
        ]

    def fetch(self, topic: str, ends: dict[int, int]) -> Fetch:
        partitions, offsets = np.concatenate(self._partitions[topic]), np.concatenate(self._offsets[topic])
        stamps = {partition: stamp_of(record) for partition, record in self._last[topic].items()}
        return Fetch(self._values[topic], partitions, offsets, ends, stamps)

    def _add(self, topic: str, values: list[Any], partitions: np.ndarray, offsets: np.ndarray) -> None:
        self._values[topic] += values if all(values) else [b"" if one is None else one for one in values]
        self._partitions[topic].append(partitions)
        self._offsets[topic].append(offsets)


def _run_of(records: list[Any], at: int) -> tuple[str, int, int]:
    record = records[at]
    return record.topic(), record.partition(), record.offset() - at
