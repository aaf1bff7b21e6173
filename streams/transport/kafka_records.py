"""From the Kafka client's messages to fetches."""

from bisect import bisect
from collections import defaultdict
from itertools import groupby
from typing import Any

import numpy as np
from confluent_kafka import Message

from streams.spine.messages import Fetch


class Gathered:
    """One poll's records, by topic."""

    def __init__(self) -> None:
        self._values: defaultdict[str, list[Any]] = defaultdict(list)
        self._partitions = defaultdict[str, list[np.ndarray]](lambda: [np.empty(0, np.int32)])
        self._offsets = defaultdict[str, list[np.ndarray]](lambda: [np.empty(0, np.int64)])

    def add(self, records: list[Any]) -> None:
        for topic, of_topic in groupby(records, Message.topic):
            some = list(of_topic)
            self._add(
                str(topic),
                some,
                np.fromiter(map(Message.partition, some), np.int32, len(some)),
                np.fromiter(map(Message.offset, some), np.int64, len(some)),
            )

    def add_gapless(self, records: list[Any]) -> None:
        """Where no partition skips an offset, the two ends of a run tell where all of its records are from."""
        start = 0
        while start < len(records):
            topic, partition, shift = run = _run_of(records, start)
            end = bisect(range(len(records)), False, start, key=lambda at: _run_of(records, at) != run)
            partitions = np.full(end - start, partition, np.int32)
            self._add(topic, records[start:end], partitions, np.arange(start + shift, end + shift))
            start = end

    def fetch(self, topic: str, ends: dict[int, int]) -> Fetch:
        partitions, offsets = np.concatenate(self._partitions[topic]), np.concatenate(self._offsets[topic])
        return Fetch(self._values[topic], partitions, offsets, ends)

    def _add(self, topic: str, records: list[Any], partitions: np.ndarray, offsets: np.ndarray) -> None:
        values = list(map(Message.value, records))
        self._values[topic] += values if all(values) else [value or b"" for value in values]
        self._partitions[topic].append(partitions)
        self._offsets[topic].append(offsets)


def _run_of(records: list[Any], at: int) -> tuple[str, int, int]:
    record = records[at]
    return record.topic(), record.partition(), record.offset() - at
