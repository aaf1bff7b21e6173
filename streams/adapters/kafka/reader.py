"""One member of the consumer group, on librdkafka. Every method blocks."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import compress
from operator import not_
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from streams.adapters.kafka.access import client_options
from streams.adapters.kafka.offsets import ASK_TIMEOUT_S, KafkaOffsets, asking_about
from streams.adapters.kafka.records import FetchBuilder, is_unreadable_batch
from streams.adapters.kafka.rereader import KafkaRereader
from streams.adapters.stage import Bounds
from streams.core.config import Settings
from streams.core.errors import Interrupted, UserError
from streams.engine.messages import Fetch, Log

MAX_RECORDS, MAX_BYTES = 64_000, 16 << 20  # of one poll
CACHED_RECORDS, CACHED_BYTES = 2000, 1 << 20  # as much as stays in the processor's cache
GATHER_S = 0.01  # after the first record, so that a trickle is not committed record by record
STALL_S = 1.0

log = logging.getLogger("railpulse")


class KafkaReader:
    """A worker's member of the consumer group. After each rebalance, it fetches nothing until `seek` is called."""

    def __init__(self, settings: Settings) -> None:
        timeout_ms = settings.kafka.session_timeout_s * 1000
        self._settings, self._offsets = settings, KafkaOffsets(settings)
        self._was_cut_off = False
        self._consumer: Any = Consumer(
            client_options(settings)
            | {
                "group.id": settings.prefix,
                "partition.assignment.strategy": "roundrobin",
                "session.timeout.ms": timeout_ms,
                "heartbeat.interval.ms": timeout_ms // 6,
                "isolation.level": "read_committed",
                "auto.offset.reset": "error",
                # Offsets in Kafka are only for its lag tools; those that count are in Redis.
                "enable.auto.offset.store": False,
                "auto.commit.interval.ms": 1000,
                "enable.partition.eof": True,
                "check.crcs": True,
                "fetch.wait.max.ms": 250,
                "fetch.queue.backoff.ms": 10,
                "queued.min.messages": MAX_RECORDS,
                "topic.metadata.refresh.interval.ms": 5000,
                "error_cb": self._note_error,
            }
        )
        self.assignment: dict[str, list[int]] = {}
        self.rebalanced = False  # set by `poll`; whoever acts on it clears it
        self._topics: list[str] = []
        self._sought: list[TopicPartition] = []
        self._ends: dict[tuple[str, int], int] = {}
        self._polled_at_s = self._stalled_at_s = 0.0
        self._missing: set[str] = set()

    def join(self, topics: list[str]) -> None:
        self._topics = topics
        self._consumer.subscribe(topics, on_assign=self._assigned, on_revoke=self._revoked)

    def rejoin(self) -> None:
        """Makes the whole group rebalance."""
        self._consumer.unsubscribe()
        self.join(self._topics)

    def log_of(self, topic: str) -> Log:
        return self._offsets.log_of(topic)

    def bounds_of(self, topic: str, partitions: int) -> Bounds:
        with asking_about(topic):
            self._consumer.assign([])  # or each question would queue behind a waiting fetch
            return {
                n: self._consumer.get_watermark_offsets(TopicPartition(topic, n), timeout=ASK_TIMEOUT_S)
                for n in range(partitions)
            }

    def seek(self, offsets: dict[str, dict[int, int]]) -> None:
        """Also discards whatever had been fetched ahead."""
        self._ends.clear()
        self._was_cut_off = False
        self._sought = [TopicPartition(t, n, at) for t, some in offsets.items() for n, at in some.items()]
        self._consumer.assign(self._sought)

    def poll(self, timeout_s: float) -> dict[str, Fetch]:
        """A fetch for each assigned topic; or none, if partitions have moved and must be sought again."""
        if time.monotonic() - self._polled_at_s > STALL_S:
            self._stalled_at_s = time.monotonic()
        builder, reached = FetchBuilder(), self._sum_of_positions()
        for messages in self._consume_batches(timeout_s):
            records, unreadable = self._separate(messages)
            before, reached = reached, self._sum_of_positions()
            is_gapless = reached - before == len(records) and not unreadable
            (builder.add_gapless if is_gapless else builder.add)(records)
            for event in unreadable:
                builder.add_unreadable(event.topic(), event.partition(), self._skip_unreadable(event))
            if unreadable:
                break
        self._polled_at_s = time.monotonic()
        # The brokers may have come back with less than they had.
        if self._was_cut_off and self.assignment and not self.rebalanced:
            raise Interrupted("Kafka: no broker could be reached")
        # The client tells of an end only after a fetch that finds nothing, which a busy partition never has.
        self._ends |= {
            place: max(offset, self._ends.get(place, 0)) for place, offset in builder.next_offsets()
        }
        topics = () if self.rebalanced else self.assignment
        return {topic: builder.fetch(topic, self._ends_of(topic)) for topic in topics}

    def note_done(self, topic: str, offsets: dict[int, int]) -> None:
        try:
            if offsets:
                self._consumer.store_offsets(
                    offsets=[TopicPartition(topic, n, at) for n, at in offsets.items()]
                )
        except KafkaException as error:
            log.debug("Offsets not noted: %s", error)

    def close(self) -> None:
        self._consumer.close()

    def _consume_batches(self, timeout_s: float) -> Iterator[list[Message]]:
        first = self._consumer.poll(timeout_s)
        if first is None:
            return
        yield [first]
        records, size, taken_bytes = 1, len(first), 0
        while records < MAX_RECORDS and taken_bytes < MAX_BYTES:
            wanted = min(CACHED_RECORDS, CACHED_BYTES // (size + 1) + 1)
            yield (messages := self._consumer.consume(wanted, GATHER_S))
            if len(messages) < wanted:
                return
            sample = messages[::16]
            size = sum(map(len, sample)) // len(sample)
            records, taken_bytes = records + wanted, taken_bytes + wanted * size

    def _sum_of_positions(self) -> int:
        """It grows by one for each record, and by more past a gap, such as a transaction's marker."""
        return sum(one.offset for one in self._consumer.position(self._sought))

    def _separate(self, messages: list[Any]) -> tuple[list[Message], list[Any]]:
        """The records, and each partition's first unreadable batch. Errors and ends come mixed in with them."""
        if not any(map(Message.error, messages)):
            return messages, []
        errors = list(map(Message.error, messages))
        if bad := next(filter(is_unreadable_batch, compress(messages, errors)), None):
            at = messages.index(bad)
            others = [one for one in messages[at:] if _topic_partition(one) != _topic_partition(bad)]
            records, unreadable = self._separate(messages[:at] + others)
            return records, [bad, *unreadable]
        self._ends.update(filter(None, map(self._end_of, compress(messages, errors))))
        return list(compress(messages, map(not_, errors))), []

    def _skip_unreadable(self, event: Any) -> range:
        """Seeks past an unreadable batch, or past as much of it as one poll holds. Returns those offsets."""
        topic, partition = _topic_partition(event)
        sought = {(one.topic, one.partition): one for one in self._sought}
        if self.rebalanced or not (place := sought.get((topic, partition))):
            return range(0)
        with closing(KafkaRereader(self._settings, topic)) as rereader:
            end = rereader.end_of_unreadable_batch(partition, event.offset())
        offsets = range(start := max(event.offset(), place.offset), max(start, min(end, start + MAX_RECORDS)))
        if offsets:
            log.error(
                "Offsets %d to %d of %s, partition %d, cannot be read, and are rejected: %s",
                *(offsets[0], offsets[-1], topic, partition, event.error().str()),
            )
        place.offset = offsets.stop
        with asking_about(topic):
            self._consumer.seek(place)
        return offsets

    def _note_error(self, error: KafkaError) -> None:
        self._was_cut_off |= error.code() == KafkaError._ALL_BROKERS_DOWN

    def _ends_of(self, topic: str) -> dict[int, int]:
        if time.monotonic() - self._stalled_at_s <= STALL_S:
            return {}  # what the client knows of the ends is as old as the stall
        ends = {n: end for (name, n), end in self._ends.items() if name == topic}
        return {n: end for n, end in ends.items() if self._known_end(topic, n) <= end}

    def _known_end(self, topic: str, partition: int) -> int:
        return self._consumer.get_watermark_offsets(TopicPartition(topic, partition), cached=True)[1]

    def _end_of(self, event: Any) -> tuple[tuple[str, int], int] | None:
        error = event.error()
        if error.code() == KafkaError._PARTITION_EOF:
            return (event.topic(), event.partition()), event.offset()
        if error.code() in (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED):
            raise UserError(
                f"Kafka refused access: {error.str()}. Grant railpulse the right to read, or disable that input."
            )
        if error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
            raise Interrupted(f"Kafka: {error.str()}")  # the client may have skipped records: seek again
        if event.topic() not in self._missing:
            log.info("Topic %s does not exist; it will be read as soon as it does", event.topic())
            self._missing.add(event.topic())
        return None

    def _assigned(self, consumer: Any, partitions: list[TopicPartition]) -> None:
        self.assignment = {}
        for one in partitions:
            self.assignment.setdefault(one.topic, []).append(one.partition)
        self.rebalanced = True
        consumer.assign([])  # nothing is fetched until `seek`

    def _revoked(self, consumer: Any, partitions: list[TopicPartition]) -> None:
        self.assignment, self.rebalanced = {}, True


def _topic_partition(message: Any) -> tuple[str, int]:
    return message.topic(), message.partition()
