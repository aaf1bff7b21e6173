"""Writing to Kafka, and waiting until it is safe there."""

from collections.abc import Iterable

from confluent_kafka import KafkaError, KafkaException, Producer

from streams.config import Settings
from streams.errors import Interrupted
from streams.transport.kafka_access import client_options

MOST_CHUNK_BYTES = 64 << 20


class KafkaWriter:
    def __init__(self, settings: Settings) -> None:
        self._failures: list[KafkaError] = []
        self._options = client_options(settings) | {
            "enable.idempotence": True,
            "message.timeout.ms": 20_000,
            "message.max.bytes": MOST_CHUNK_BYTES,
            "batch.size": 500_000,  # within a default broker's limit
            "partitioner": "murmur2_random",  # as Java clients do
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: self._failures.append(error),
        }
        self._producer = Producer(self._options)

    def publish(self, topic: str, letters: Iterable[tuple[str, bytes]]) -> None:
        self._write(topic, ((key, value, -1) for key, value in letters))

    def deal(self, topic: str, rounds: Iterable[list[bytes]]) -> None:
        """Each round has one value for each partition."""
        self._write(
            topic, ((None, value, partition) for values in rounds for partition, value in enumerate(values))
        )

    def _write(self, topic: str, records: Iterable[tuple[str | None, bytes, int]]) -> None:
        try:
            for key, value, partition in records:
                try:
                    self._producer.produce(topic, value, key, partition)
                except BufferError:
                    self._producer.flush()
                    self._producer.produce(topic, value, key, partition)
            self._producer.flush()
        except KafkaException as error:
            self._failures.append(error.args[0])
        if self._failures:
            why = self._failures[0].str()
            self._producer.purge()
            self._producer.poll(0)
            self._producer = Producer(self._options)  # an idempotent producer may not survive its failure
            self._failures.clear()
            raise Interrupted(f"Kafka, topic {topic}: {why}")
