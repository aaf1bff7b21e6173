"""Kafka as an outside client sees it: make topics, send a file, follow a topic."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import cycle
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError, TopicAlreadyExistsError

from streams.config import Settings
from streams.errors import UserError
from streams.transport.kafka_access import python_client_options, why_unreachable

ANSWER_WITHIN_MS = 5000
NEW_INPUT_PARTITIONS = 4


class KafkaTopics:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._brokers = settings, str(settings.kafka.brokers)
        self._options = python_client_options(settings) | {"bootstrap_timeout_ms": ANSWER_WITHIN_MS}

    def ensure(self, topics: dict[str, tuple[int, dict[str, str]]]) -> dict[str, int]:
        """Make those that are missing, with these partitions and configs. Returns the partitions each has."""
        with self._client(KafkaAdminClient) as admin:
            existing = set(admin.list_topics())
            for name in topics.keys() - existing:
                options = {"num_partitions": topics[name][0], "configs": topics[name][1]}
                with suppress(TopicAlreadyExistsError):  # another worker was quicker
                    admin.create_topics({name: options}, wait_for_metadata=True)
            return {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics(list(topics))}

    def send(self, topic: str, values: Iterable[bytes]) -> None:
        """Without keys, to each partition in turn, so that all advance through time together."""
        partitions = self.ensure({topic: (NEW_INPUT_PARTITIONS, {})})[topic]
        with self._client(KafkaProducer, linger_ms=20, batch_size=1 << 18) as producer:
            failures: list[Exception] = []
            for sent, (value, partition) in enumerate(zip(values, cycle(range(partitions))), 1):
                producer.send(topic, value, partition=partition).add_errback(failures.append)
                if sent % 1000 == 0:  # the client's buffer has no limit of its own
                    producer.flush()
                if failures:
                    break
            producer.flush()
            if failures:
                raise failures[0]

    def read(self, topic: str, *, from_start: bool, follow: bool) -> Iterator[bytes]:
        with self._client(
            KafkaConsumer, isolation_level="read_committed", allow_auto_create_topics=False
        ) as consumer:
            if topic not in consumer.topics():
                raise UserError(f"Kafka at {self._brokers} has no topic {topic}. `railpulse run` makes ours.")
            partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            (consumer.seek_to_beginning if from_start else consumer.seek_to_end)()
            ends = consumer.end_offsets(partitions)
            while follow or any(consumer.position(one) < ends[one] for one in partitions):
                for records in consumer.poll(timeout_ms=500, max_records=5000).values():
                    yield from (record.value for record in records if record.value)

    @contextmanager
    def _client(self, kind: Any, **options: Any) -> Iterator[Any]:
        try:
            client = kind(**self._options, **options)
        except (KafkaError, ValueError, OSError):
            raise UserError(why_unreachable(self._settings)) from None
        try:
            with closing(client):
                yield client
        except KafkaError as error:
            raise UserError(
                f"Kafka at {self._brokers} refused: {type(error).__name__}. Check it and our rights."
            ) from None
