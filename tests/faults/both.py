"""Taps and queries, fed to the same workers and judged together."""

import json
import os
import statistics
from collections import Counter
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import Producer

from tests import oracle
from tests.feeds import as_records
from tests.servers import eventually

STREAMS = ("taps", "queries")
SHARDS, EVENTS_A_RECORD = 8, 500


class Events(NamedTuple):
    taps: pd.DataFrame
    queries: pd.DataFrame

    def parts(self, count):
        return [
            Events(*(frame[len(frame) * n // count : len(frame) * (n + 1) // count] for frame in self))
            for n in range(count)
        ]

    def plus(self, *others):
        return Events(*(pd.concat(frames, ignore_index=True) for frames in zip(self, *others, strict=True)))


class Both:
    def __init__(self, service, partitions=2):
        self.service = service
        self.topics = {"taps": service.taps_topic, "queries": service.queries_topic}
        self.partitions = dict.fromkeys(STREAMS, partitions)
        self.sent, self.ends = Counter(), Counter()  # events by stream; offsets by stream and partition
        self.make_topics()

    def make_topics(self):
        self.ends.clear()
        for stream, topic in self.topics.items():
            self.service.make_topic(topic, self.partitions[stream])
        self._connect()

    def learn_partitions(self, partitions):
        self.partitions = dict.fromkeys(STREAMS, partitions)
        self._connect()

    def _connect(self):
        options = {"enable.idempotence": True, "message.max.bytes": 16 << 20, "compression.type": "lz4"}
        self._producer = Producer({"bootstrap.servers": self.service.broker, "log_level": 2} | options)

    def send(self, events, partition=None):
        for stream, frame in zip(STREAMS, events, strict=True):
            self.send_records(stream, as_records(frame, 20), len(frame), partition)

    def send_records(self, stream, values, events=None, partition=None):
        """To each partition in turn, unless one is given."""
        failures = []

        def delivered(error, record):
            if error:
                failures.append(error)
            else:
                self.ends[stream, record.partition()] = record.offset() + 1

        for n, value in enumerate(values):
            to = n % self.partitions[stream] if partition is None else partition
            self._producer.produce(self.topics[stream], value, partition=to, on_delivery=delivered)
        assert not self._producer.flush(120) and not failures
        self.sent[stream] += len(values) if events is None else events

    def is_counted(self):
        """Every shard has committed every record that was sent."""
        for stream in STREAMS:
            keys = [f"{self.service.prefix}:{stream}:position:{n}" for n in range(SHARDS)]
            for position in self.service.redis.mget(keys):
                sources = json.loads(position or "{}").get("sources", {})
                reached = {(stream, int(source.rpartition("/")[2])): at for source, at in sources.items()}
                if any(reached.get(one, 0) < end for one, end in self.ends.items() if one[0] == stream):
                    return False
        return True

    def is_merged(self):
        return all(self.service.read_so_far(stream) >= self.sent[stream] for stream in STREAMS)

    def settled(self, within_s=120):
        """Both statuses, once each has read what was sent and no more."""
        statuses = {one: self.service.settled(self.sent[one], one, within_s) for one in STREAMS}
        assert {stream: int(status["read"]) for stream, status in statuses.items()} == dict(self.sent)
        return statuses

    def features(self):
        return oracle.features_in_hashes(self.service.hashes("queries:features"))

    def assert_exact(self, events):
        self.settled()
        oracle.assert_exact(self.service, events.taps)
        assert self.features() == oracle.features(events.queries, oracle.verdicts(events.queries))

    def lag(self):
        """As Kafka's own tools work it out."""
        with self.service.admin() as admin:
            offsets = admin.list_group_offsets(self.service.prefix)[self.service.prefix]
        committed = {(one.topic, one.partition): at.offset for one, at in offsets.items()}
        return sum(abs(end - committed.get((self.topics[s], n), 0)) for (s, n), end in self.ends.items())

    def alerts(self, kind):
        return [one for one in oracle.latest(self.service.records("alerts")) if one["kind"] == kind]

    def await_alert(self, kind, subjects=STREAMS):
        eventually(lambda: {one["subject"] for one in self.alerts(kind)} >= set(subjects), 120)
        return self.alerts(kind)


def records_of(table):
    """JSON Lines, quickly, of text that needs no escaping."""
    pieces = [
        (f'{"," if n else "{"}"{name}":"', table[name].cast(pa.string()), '"')
        for n, name in enumerate(table.column_names)
    ]
    lines = pc.binary_join_element_wise(*(one for piece in pieces for one in piece), "}", "").combine_chunks()
    starts = pa.array([*range(0, len(lines), EVENTS_A_RECORD), len(lines)], pa.int32())
    return pc.binary_join(pa.ListArray.from_arrays(starts, lines), "\n").cast(pa.binary()).to_pylist()


def spread(seconds):
    ordered = sorted(seconds)
    return (
        f"median {statistics.median(ordered):.1f} s, 90 % within {ordered[int(0.9 * len(ordered))]:.1f} s, "
        f"longest {ordered[-1]:.1f} s ({len(ordered)} times)"
    )


def machine_load():
    return f"load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores"
